import os

import numpy as np
import pytest

from detect_eval.kernels.factorize import recode


@pytest.mark.skipif(
    os.environ.get("DETECT_EVAL_CHECKED") != "1", reason="only for kernels with bounds checks"
)
def test_the_checked_build_is_the_one_under_test():
    with pytest.raises(IndexError):
        recode(np.array([1], np.int32), np.array([7], np.int32), np.empty(1, np.int32))
