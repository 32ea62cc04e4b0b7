import numpy as np
import pytest

from detect_eval.grouping import group_rows

DRAWS = {
    "uniform": lambda rng, n: rng.random(n),
    "tied": lambda rng, n: rng.integers(0, 5, n) / 4,
    "signed zeros": lambda rng, n: rng.choice([-0.0, 0.0, -1.0, 5e-324], n),
    "every magnitude": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n),
    "neighbours and an outlier": lambda rng, n: np.append(1 + rng.integers(0, 999, n - 1) * 2.0**-52, -1e300),
    "sorted": lambda rng, n: np.sort(rng.random(n)),
}


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize(("rows", "groups"), [(1, 3), (40, 1), (3000, 50), (70_000, 2)])
@pytest.mark.parametrize("descending", [False, True])
def test_same_order_as_a_stable_sort(draw, rows, groups, descending):
    rng = np.random.default_rng(rows)
    values, group = DRAWS[draw](rng, rows), rng.integers(0, groups, rows, dtype=np.int32)
    grouped = group_rows(group, groups).sort(values, descending)
    np.testing.assert_array_equal(grouped.rows, np.lexsort((-values if descending else values, group)))
    np.testing.assert_array_equal(grouped.sizes, np.bincount(group, minlength=groups))
