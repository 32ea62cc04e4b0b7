"""Tells an evident misreading of the input from a bad detector.

A misreading is evident when few boxes match as written and another reading matches well. The search starts
only if AP50 is low, runs on a sample first, and ends with that reading's real AP50.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import isnan

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset
from detect_eval.diagnosis.classes import ClassReading, class_readings
from detect_eval.diagnosis.layouts import AS_WRITTEN, BoxReading, box_readings
from detect_eval.matching import Matcher
from detect_eval.protocols import COCO, NO_CAP

GOOD_AP50 = 0.45
"""At or above this, no other reading could score enough more to be evident."""
LEAST_AP50, LEAST_FACTOR = 0.1, 2
CERTAIN_AP50, CLOSE_IOU = 0.7, 0.85
SAMPLE_OBJECTS = 600

Scorer = Callable[[Dataset, Dataset], float]
"""AP50 of joined truth and predictions."""

_ANY_CLASS = replace(COCO, iou=(0.5,), max_dets=(NO_CAP,), sizes=COCO.sizes[:1])


@dataclass(frozen=True)
class Finding:
    cause: str
    """What seems misread, and what AP50 would be. It names no option."""
    remedy: str
    is_settled: bool
    """Whether the user stated how to read this, so that the finding is a notice and no error."""

    @property
    def message(self) -> str:
        return f"{self.cause}; {self.remedy}"


@dataclass(frozen=True)
class _Candidate:
    boxes: BoxReading
    classes: ClassReading | None
    hits: int
    least_gain: int


def diagnose(matcher: Matcher, ap50: float, score: Scorer) -> Finding | None:
    """The evident misreading of a matcher's boxes, if any. `ap50` is as written, or NaN if unknown."""
    truth, predictions = matcher.truth, matcher.predictions
    if ap50 >= GOOD_AP50 or not len(truth) or not len(predictions):
        return None
    objects = np.bincount(truth.image[~truth.is_crowd], minlength=len(truth.images))
    images = np.flatnonzero((objects > 0) & (matcher.ranking.by_image.sizes > 0))
    step = max(1, int(objects[images].sum()) // SAMPLE_OBJECTS)
    candidate = _best_candidate(matcher, images[::step], objects)
    if candidate and step > 1:
        candidate = _best_candidate(matcher, images, objects)
    if candidate is None:
        return None

    ap50 = score(truth, predictions) if isnan(ap50) else ap50
    truth, predictions = candidate.boxes.apply(truth, predictions)
    if candidate.classes:
        label = candidate.classes.table[predictions.label]
        predictions = replace(predictions, label=label)[label >= 0]
    better = score(truth, predictions)
    if not better >= max(LEAST_AP50, LEAST_FACTOR * ap50):
        return None
    if better < CERTAIN_AP50 and len(images) > 1:
        # A detector that knows only where objects tend to be does as well on the wrong images.
        following = np.arange(len(truth.images), dtype=np.int32)
        following[images] = np.roll(images, max(1, len(images) // 2))
        if better < LEAST_FACTOR * score(truth, replace(predictions, image=following[predictions.image])):
            return None
    parts = [part for part in (candidate.boxes, candidate.classes) if part and part is not AS_WRITTEN]
    return Finding(
        f"{'; '.join(part.cause for part in parts)}: AP50 would be {better:.2f}, not {ap50:.2f}",
        f"pass {' '.join(part.remedy for part in parts)}. To score the input as it is, pass "
        f"{' '.join(part.as_written for part in parts)}.",
        all(part.is_settled for part in parts),
    )


def _best_candidate(
    matcher: Matcher, images: NDArray[np.intp], objects: NDArray[np.intp]
) -> _Candidate | None:
    """The reading under which most of these images' best predictions hit an object of their class."""
    by_image = matcher.ranking.by_image
    taken = np.minimum(by_image.sizes[images], objects[images] + 1)
    places = np.repeat(by_image.starts[images] - (np.cumsum(taken) - taken), taken) + np.arange(taken.sum())
    predictions = matcher.predictions[by_image.rows[places]]
    is_chosen = np.zeros(len(objects), bool)
    is_chosen[images] = True
    truth = matcher.truth[is_chosen[matcher.truth.image] & ~matcher.truth.is_crowd]

    candidates, written = [], 0
    for boxes in [AS_WRITTEN, *box_readings(truth, predictions)]:
        first, second = (side.as_one_class() for side in boxes.apply(truth, predictions))
        pairs = Matcher(first, second, "bbox", _ANY_CLASS).match(_ANY_CLASS.iou, _ANY_CLASS.sizes).pairs
        predicted, actual = predictions.label[pairs.prediction], truth.label[pairs.object]
        hits = int(np.count_nonzero(predicted == actual))
        written = hits if boxes is AS_WRITTEN else written
        candidates.append(
            _Candidate(
                boxes, None, hits, 1 if boxes.scales and (pairs.iou >= CLOSE_IOU).all() else boxes.least_gain
            )
        )
        if hits < 0.8 * len(actual):
            for classes in class_readings(matcher.truth, matcher.predictions, predicted, actual):
                candidates.append(
                    _Candidate(
                        boxes, classes, int((classes.table[predicted] == actual).sum()), boxes.least_gain
                    )
                )
    gains = [entry for entry in candidates if entry.hits >= 1.2 * written + entry.least_gain]
    # Simpler readings come first, and win unless a later one is clearly better.
    most = max((entry.hits for entry in gains), default=0)
    return next((entry for entry in gains if entry.hits >= 0.9 * most), None)
