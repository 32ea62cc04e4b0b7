import numpy as np
import pytest
from scipy import stats

from detect_eval.comparison.student import LEAST_P, critical_t, holm, two_sided_p


@pytest.mark.parametrize("degrees", [1, 2, 4, 29, 500])
def test_agrees_with_scipy(degrees):
    t, each = np.linspace(-8, 8, 41), np.full(41, float(degrees))
    expected = np.maximum(2 * stats.t.sf(abs(t), degrees), LEAST_P)
    np.testing.assert_allclose(two_sided_p(t, each), expected, rtol=1e-3)
    assert critical_t(0.95, each)[0] == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-4)
    assert two_sided_p(critical_t(0.9, each), each)[0] == pytest.approx(0.1, abs=1e-12)


def test_holm_by_hand():
    p = np.array([[0.04, np.nan, 0.01, 0.03], [0.5, 0.6, 0.001, 0.9]])
    np.testing.assert_allclose(holm(p), [[0.06, np.nan, 0.03, 0.06], [1, 1, 0.004, 1]])
