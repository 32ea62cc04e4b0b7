"""The faults of a detector that another reading can seem to mend by luck: a constant guess, or a bias."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect_eval.dataset import FROM_XYWH, LARGEST_COORDINATE, Dataset, Floats
from detect_eval.formats.geometry import median
from detect_eval.matching import Matcher, Pairs
from detect_eval.protocols import COCO, NO_CAP

LEAST_VARIETY = 0.1
BIAS_FITS = 3

_ANY_CLASS = replace(COCO, iou=(0.5,), max_dets=(NO_CAP,), sizes=COCO.sizes[:1])


class Sides(NamedTuple):
    truth: Dataset
    predictions: Dataset

    def pairs(self, iou: float = 0.5) -> Pairs:
        """Matches without regard to class."""
        matcher = Matcher(self.truth.as_one_class(), self.predictions.as_one_class(), "bbox", _ANY_CLASS)
        return matcher.match((iou,), _ANY_CLASS.sizes).pairs

    def boxes(self, pairs: Pairs) -> tuple[Floats, Floats]:
        return self.truth.boxes[pairs.object], self.predictions.boxes[pairs.prediction]


def closeness(pairs: Pairs) -> float:
    """The number of matches, where one that barely reaches IoU 0.5, as by chance, counts for little."""
    return float(((2 * pairs.iou - 1) ** 2).sum())


def is_constant_guess(sides: Sides, pairs: Pairs) -> bool:
    objects, predictions = (FROM_XYWH["xyxy"](boxes) for boxes in sides.boxes(pairs))
    return _deviation(predictions) < LEAST_VARIETY * _deviation(objects)


def closeness_without_bias(written: Sides, first_pairs: Pairs) -> float:
    """How well the boxes as written match once their usual error is undone. `first_pairs` hint at it."""
    best = 0.0
    for undo in (_undo_pixels, _undo_shares):
        pairs = first_pairs
        for _ in range(BIAS_FITS):
            if not len(pairs.iou):
                break
            with np.errstate(all="ignore"):  # an empty box has no shares
                boxes = undo(written.predictions.boxes, *written.boxes(pairs))
            boxes = np.nan_to_num(boxes).clip(-LARGEST_COORDINATE, LARGEST_COORDINATE)
            pairs = Sides(written.truth, replace(written.predictions, boxes=boxes)).pairs()
            best = max(best, closeness(pairs))
    return best


def _undo_pixels(boxes: Floats, objects: Floats, predictions: Floats) -> Floats:
    return boxes - median(predictions - objects)


def _undo_shares(boxes: Floats, objects: Floats, predictions: Floats) -> Floats:
    """An error in proportion to the object's size."""
    sides = boxes[:, 2:] * median(objects[:, 2:] / predictions[:, 2:])
    shift = median((predictions[:, :2] - objects[:, :2]) / objects[:, 2:])
    return np.hstack([boxes[:, :2] - shift * sides, sides])


def _deviation(rows: Floats) -> float:
    return float(np.abs(rows - median(rows)).mean())
