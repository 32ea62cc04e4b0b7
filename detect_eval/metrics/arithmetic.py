"""Division and means under the rule that undefined is NaN."""

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.dataset import Floats


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """part / whole, and NaN for 0 / 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        quotient: Floats = np.true_divide(part, whole)
    return quotient


def mean_of_defined(values: Floats) -> float:
    """The mean of the values that are not NaN, or NaN if there are none."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else np.nan
