"""Running counts of true and false cases, down the scores."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t


def count_down(
    ranked: cython.const[int32_t][::1],
    scores: cython.const[cython.double][:],
    is_true: cython.const[uint8_t][::1],
    is_false: cython.const[uint8_t][::1],
    point_score: cython.double[::1],
    tp: int64_t[::1],
    fp: int64_t[::1],
) -> int:
    """A point for each distinct score of the rows that are true or false. Returns how many there are."""
    points: Index = 0
    true: int64_t = 0
    false: int64_t = 0
    at: Index
    with cython.nogil:
        # Rows lie scattered. Fetching them in a loop of their own lets the cache misses overlap.
        for at in range(ranked.shape[0]):
            row: Index = ranked[at]
            point_score[at], tp[at], fp[at] = scores[row], is_true[row], is_false[row]
        for at in range(ranked.shape[0]):
            if tp[at] | fp[at]:
                true, false = true + tp[at], false + fp[at]
                points += points == 0 or point_score[at] != point_score[points - 1]
                point_score[points - 1], tp[points - 1], fp[points - 1] = point_score[at], true, false
    return points
