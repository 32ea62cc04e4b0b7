"""Tells a detector whose boxes are all off in one way from boxes that were misread.

Another reading can move such boxes onto their objects by luck, but the plain bias then explains them better.
"""

import numpy as np

from detect_eval.dataset import FROM_XYWH, Floats

CLOSE_ERROR = 0.04  # of the object's side, about IoU 0.85
CLEARLY_LESS, LEAST_VARIETY = 0.7, 0.1

Paired = tuple[Floats, Floats]
"""The boxes of objects, and of the predictions that match them under the other reading."""


def is_bias(written: Paired, reread: Paired, *, needs_margin: bool, is_proportional: bool) -> bool:
    """Whether the boxes are one constant guess, or a constant error explains them better than the reading.

    `is_proportional` says that the reading itself moves each box by a share of its size, as centres do.
    """
    objects, predictions = (FROM_XYWH["xyxy"](boxes) for boxes in reread)
    if _deviation(predictions).mean() < LEAST_VARIETY * _deviation(objects).mean():
        return True
    unit = np.tile(reread[0][:, 2:], 2)
    error = _typical(abs(predictions - objects) / unit)
    offsets = FROM_XYWH["xyxy"](written[1]) - FROM_XYWH["xyxy"](written[0])
    unexplained = _typical(_deviation(offsets) / unit)
    if not is_proportional and (written[0][:, 2:] > 0).all():
        unexplained = min(unexplained, _typical(_deviation(offsets / np.tile(written[0][:, 2:], 2))))
    return error > CLOSE_ERROR and unexplained < CLEARLY_LESS * error if needs_margin else unexplained < error


def _typical(errors: Floats) -> float:
    """The median over pairs, since in a crowded image some are wrong."""
    return float(np.median(errors.mean(axis=1)))


def _deviation(rows: Floats) -> Floats:
    return np.abs(rows - np.median(rows, axis=0))
