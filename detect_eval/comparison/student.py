"""Student's t distribution and Holm's correction."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.dataset import Floats

MOST_DEGREES = 500  # beyond this, the 95% point moves by less than 0.3%
LEAST_P = 1e-6
"""An approximation says little about rarer events. This still passes Holm's correction of 50,000 tests."""

_ANGLES = np.linspace(0, np.pi / 2, 4001)


@cache
def _tail(degrees: int) -> Floats:
    """P(|T| > sqrt(degrees) tan(angle)) at each of _ANGLES, over which the density is a cosine's power."""
    density = np.cos((_ANGLES[1:] + _ANGLES[:-1]) / 2) ** (degrees - 1)
    beyond = np.append(density[::-1].cumsum()[::-1], 0)
    tail: Floats = beyond / beyond[0]
    return tail


def _whole(degrees: ArrayLike) -> Floats:
    """Rounded down, which errs towards wider intervals."""
    whole: Floats = np.floor(np.clip(np.nan_to_num(degrees) + 1e-9, 1, MOST_DEGREES))
    return whole


def two_sided_p(t: Floats, degrees: Floats) -> Floats:
    whole, p = _whole(degrees), np.empty(t.shape)
    angle = np.arctan(abs(t) / np.sqrt(whole))
    for count in np.unique(whole):
        p[whole == count] = np.interp(angle[whole == count], _ANGLES, _tail(int(count)))
    return np.maximum(p, LEAST_P)


def critical_t(confidence: float, degrees: Floats) -> Floats:
    """The t at which `two_sided_p` is 1 - confidence."""
    whole, angle = _whole(degrees), np.empty(degrees.shape)
    for count in np.unique(whole):
        angle[whole == count] = np.interp(confidence - 1, -_tail(int(count)), _ANGLES)
    t: Floats = np.sqrt(whole) * np.tan(angle)
    return t


def holm(p: Floats) -> Floats:
    """Holm's adjusted p-values, with a family along the last axis. NaN is no test."""
    order = np.argsort(p, axis=-1)
    left = (~np.isnan(p)).sum(axis=-1, keepdims=True) - np.arange(p.shape[-1])
    stepped = np.maximum.accumulate(np.take_along_axis(p, order, axis=-1) * left, axis=-1)
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.minimum(stepped, 1), axis=-1)
    return adjusted
