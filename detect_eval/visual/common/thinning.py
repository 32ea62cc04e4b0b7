"""Picks the few points of a long curve that draw the same picture."""

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats


def outline(x: Floats, y: Floats, columns: int) -> NDArray[np.intp]:
    """The first, lowest, highest and last point in each of that many columns. x must be monotonic.

    Points that are not finite are left out.
    """
    rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(rows) <= columns:
        return rows
    x, y = x[rows], y[rows]
    column = ((x - x[0]) / (x[-1] - x[0] or 1) * columns).astype(np.intp)
    firsts = np.flatnonzero(np.diff(column, prepend=-1))
    lengths = np.diff(firsts, append=len(rows))
    kept = [firsts, firsts + lengths - 1]
    for extreme in (np.minimum, np.maximum):
        reaches = np.flatnonzero(y == extreme.reduceat(y, firsts).repeat(lengths))
        kept.append(reaches[np.searchsorted(reaches, firsts)])
    return rows.take(np.unique(np.concatenate(kept)))
