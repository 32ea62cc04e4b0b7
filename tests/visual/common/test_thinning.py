import numpy as np
import pytest

from detect_eval.visual.common.thinning import outline


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("seed", range(5))
def test_every_column_keeps_its_ends_and_extremes(seed, direction):
    rng = np.random.default_rng(seed)
    x, y = np.sort(rng.random(5000))[::direction], rng.random(5000).round(2)
    kept = outline(x, y, 20)
    assert len(kept) <= 4 * 21 and (np.diff(kept) > 0).all()
    column = np.floor(np.abs(x - x[0]) / np.ptp(x) * 20)
    for rows in (np.flatnonzero(column == at) for at in np.unique(column)):
        own = np.intersect1d(rows, kept)
        assert (own[0], own[-1], y[own].min(), y[own].max()) == (
            rows[0],
            rows[-1],
            min(y[rows]),
            max(y[rows]),
        )


def test_a_short_curve_loses_only_what_is_undefined():
    assert outline(np.array([0, 1, 2, np.inf]), np.array([np.nan, 1, 1, 1]), 10).tolist() == [1, 2]


def test_an_upright_curve_keeps_its_ends():
    assert outline(np.zeros(100), np.arange(100.0), 10).tolist() == [0, 99]
