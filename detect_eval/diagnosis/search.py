"""Tries other readings, on a sample first, and ends with the real AP50 of the best one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from math import isnan, nan

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Role
from detect_eval.diagnosis.bias import is_bias
from detect_eval.diagnosis.classes import ClassReading, class_readings
from detect_eval.diagnosis.finding import STRICT_IOU, Finding, Scorer
from detect_eval.diagnosis.layouts import AS_WRITTEN, BoxReading, box_readings, corner_reading
from detect_eval.matching import Matcher, Pairs
from detect_eval.protocols import COCO, NO_CAP

LEAST_AP50, LEAST_FACTOR = 0.1, 2
CERTAIN_AP50, CLOSE_IOU = 0.7, 0.85
STRICT_FACTOR = 1.5
SAMPLE_OBJECTS = 600

Readings = Callable[[Dataset, Dataset], Iterable[BoxReading]]

_ANY_CLASS = replace(COCO, iou=(0.5,), max_dets=(NO_CAP,), sizes=COCO.sizes[:1])


@dataclass(frozen=True)
class _Candidate:
    boxes: BoxReading
    classes: ClassReading | None
    hits: int
    least_gain: int

    def apply(self, truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
        truth, predictions = self.boxes.apply(truth, predictions)
        if self.classes is None:
            return truth, predictions
        label = self.classes.table[predictions.label]
        return truth, replace(predictions, label=label)[label >= 0]


@dataclass(frozen=True)
class _Evidence:
    candidate: _Candidate
    better: float
    written: float


def any_misreading(matcher: Matcher, ap50: float, score: Scorer) -> Finding | None:
    if not (found := _evident(matcher, box_readings, 0.5, score, ap50)):
        return None
    return _finding(found, f"AP50 would be {found.better:.2f}, not {found.written:.2f}")


def misread_corners(matcher: Matcher, roles: list[Role], score: Scorer, strict: Scorer) -> Finding | None:
    """The corners of large objects match at IoU 0.5 either way, so this goes by a stricter IoU."""
    truth, predictions = matcher.truth, matcher.predictions
    corners = [corner_reading(truth if role == "truth" else predictions, role) for role in roles]
    if not (found := _evident(matcher, lambda *_: corners, STRICT_IOU, strict, nan)):
        return None
    better, written = score(*found.candidate.apply(truth, predictions)), score(truth, predictions)
    return _finding(
        found,
        f"AP50 would be {better:.2f}, not {written:.2f}, and "
        f"AP{100 * STRICT_IOU:.0f} {found.better:.2f}, not {found.written:.2f}",
    )


def _evident(
    matcher: Matcher, readings: Readings, iou: float, score: Scorer, written: float
) -> _Evidence | None:
    truth, predictions = matcher.truth, matcher.predictions
    objects = np.bincount(truth.image[~truth.is_crowd], minlength=len(truth.images))
    images = np.flatnonzero((objects > 0) & (matcher.ranking.by_image.sizes > 0))
    step = max(1, int(objects[images].sum()) // SAMPLE_OBJECTS)
    candidate = _best_candidate(matcher, images[::step], objects, readings, iou)
    if candidate and step > 1:
        candidate = _best_candidate(matcher, images, objects, readings, iou)
    if candidate is None or _is_bias(truth, predictions, candidate.boxes, iou):
        return None

    written = score(truth, predictions) if isnan(written) else written
    truth, predictions = candidate.apply(truth, predictions)
    better = score(truth, predictions)
    if not better >= max(LEAST_AP50, (STRICT_FACTOR if iou == STRICT_IOU else LEAST_FACTOR) * written):
        return None
    if (better < CERTAIN_AP50 and len(images) > 1) or candidate.boxes.is_fitted:
        # A detector that knows only where objects tend to be does as well on the wrong images.
        following = np.arange(len(truth.images), dtype=np.int32)
        following[images] = np.roll(images, max(1, len(images) // 2))
        if better < LEAST_FACTOR * score(truth, replace(predictions, image=following[predictions.image])):
            return None
    return _Evidence(candidate, better, written)


def _is_bias(truth: Dataset, predictions: Dataset, reading: BoxReading, iou: float) -> bool:
    if reading is AS_WRITTEN or reading.scales or reading.moves_images:
        return False
    truth = truth[~truth.is_crowd]
    reread = reading.apply(truth, predictions)
    pairs = _pairs(*reread, 0.5)
    before, after = (
        (first.boxes[pairs.object], second.boxes[pairs.prediction])
        for first, second in [(truth, predictions), reread]
    )
    # Boxes that already match, or a reading that was fitted, get no benefit of the doubt.
    needs_margin = iou != STRICT_IOU and not reading.is_fitted
    return is_bias(before, after, needs_margin=needs_margin, is_proportional=reading.moves_by_half)


def _pairs(truth: Dataset, predictions: Dataset, iou: float) -> Pairs:
    """Matches without regard to class."""
    matcher = Matcher(truth.as_one_class(), predictions.as_one_class(), "bbox", _ANY_CLASS)
    return matcher.match((iou,), _ANY_CLASS.sizes).pairs


def _finding(found: _Evidence, numbers: str) -> Finding:
    boxes = found.candidate.boxes
    parts = [part for part in (boxes, found.candidate.classes) if part and part is not AS_WRITTEN]
    options = " ".join(part.remedy for part in parts if part.remedy)
    remedy = ", and ".join(filter(None, [boxes.correction, options and f"pass {options}"]))
    kept = " ".join(part.as_written for part in parts if part.as_written)
    return Finding(
        f"{'; '.join(part.cause for part in parts)}: {numbers}",
        f"{remedy}. To score the input as it is, pass {kept}." if kept else f"{remedy}.",
        all(part.is_settled for part in parts),
    )


def _objects_in(truth: Dataset, images: NDArray[np.integer]) -> Dataset:
    is_chosen = np.zeros(len(truth.images), bool)
    is_chosen[images] = True
    return truth[is_chosen[truth.image] & ~truth.is_crowd]


def _best_candidate(
    matcher: Matcher, images: NDArray[np.intp], objects: NDArray[np.intp], readings: Readings, iou: float
) -> _Candidate | None:
    """The reading under which most of these images' best predictions hit an object of their class."""
    by_image = matcher.ranking.by_image
    taken = np.minimum(by_image.sizes[images], objects[images] + 1)
    places = np.repeat(by_image.starts[images] - (np.cumsum(taken) - taken), taken) + np.arange(taken.sum())
    predictions = matcher.predictions[by_image.rows[places]]
    truth = _objects_in(matcher.truth, images)

    candidates, written = [], 0
    for boxes in [AS_WRITTEN, *readings(truth, predictions)]:
        first, second = boxes.apply(truth, predictions)
        first = _objects_in(matcher.truth, second.image) if boxes.moves_images else first
        pairs = _pairs(first, second, iou)
        predicted, actual = second.label[pairs.prediction], first.label[pairs.object]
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
