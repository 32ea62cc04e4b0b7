"""Tries other readings, on a sample first, and ends with the real AP50 of the best one."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from math import isnan, nan

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Role
from detect_eval.diagnosis.classes import ClassReading, class_readings
from detect_eval.diagnosis.finding import LEAST_FACTOR, STRICT_IOU, Finding, Scorer
from detect_eval.diagnosis.layouts import AS_WRITTEN, BoxReading, box_readings, corner_reading
from detect_eval.diagnosis.rivals import Sides, closeness, closeness_without_bias, is_constant_guess
from detect_eval.formats.geometry import median
from detect_eval.matching import Matcher
from detect_eval.shapes import places_in
from detect_eval.structs import struct

LEAST_AP50 = 0.1
CERTAIN_AP50, CLOSE_IOU = 0.7, 0.85
STRICT_FACTOR, LEAST_GROWTH = 1.5, 1.2
BIAS_FACTOR, BIAS_BOXES = 1.2, 4
"""A bias must fit more closely than a layout by this factor, plus these boxes' worth."""
SAMPLE_OBJECTS = 600

Readings = Callable[[Dataset, Dataset], Iterable[BoxReading]]


@struct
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


@struct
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
    sample = _sample(matcher, images[::step], objects)
    candidate = _best_candidate(matcher, sample, readings, iou)
    if candidate and step > 1:
        sample = _sample(matcher, images, objects)
        candidate = _best_candidate(matcher, sample, readings, iou)
    if candidate is None or _is_luck(sample, candidate.boxes, images, iou):
        return None

    written = score(truth, predictions) if isnan(written) else written
    truth, predictions = candidate.apply(truth, predictions)
    better = score(truth, predictions)
    if not better >= max(LEAST_AP50, (STRICT_FACTOR if iou == STRICT_IOU else LEAST_FACTOR) * written):
        return None
    is_doubtful = better < CERTAIN_AP50 and len(images) > 1 and not candidate.boxes.is_fitted
    if is_doubtful and better < LEAST_FACTOR * score(truth, _in_wrong_images(predictions, images)):
        return None
    return _Evidence(candidate, better, written)


def _in_wrong_images(predictions: Dataset, images: NDArray[np.intp]) -> Dataset:
    """There, a detector that knows only where objects tend to be does just as well."""
    other = np.arange(len(predictions.images), dtype=np.int32)
    other[images] = np.roll(images, len(images) // 2)
    return replace(predictions, image=other[predictions.image])


def _is_luck(written: Sides, reading: BoxReading, images: NDArray[np.intp], iou: float) -> bool:
    """Whether a fault of the detector explains the matches under this reading as well."""
    if reading is AS_WRITTEN or reading.scales or reading.moves_images:
        return False
    reread = Sides(*reading.apply(*written))
    pairs = reread.pairs()
    if is_constant_guess(reread, pairs):
        return True
    fit = closeness(pairs)
    if reading.is_fitted and len(images) == 1 and median(pairs.iou) < CLOSE_IOU:
        return True
    if reading.is_fitted and len(images) > 1:
        elsewhere = reread._replace(predictions=_in_wrong_images(reread.predictions, images))
        if fit < LEAST_FACTOR * closeness(elsewhere.pairs()):
            return True
    # A bias is fitted to these very boxes, which flatters it. Boxes that already match get no such doubt.
    doubt = 1 if iou == STRICT_IOU or reading.is_fitted else BIAS_FACTOR + BIAS_BOXES / len(pairs.iou)
    return closeness_without_bias(written, pairs) > doubt * fit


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


def _sample(matcher: Matcher, images: NDArray[np.intp], objects: NDArray[np.intp]) -> Sides:
    """These images' objects, and about as many of their best predictions."""
    by_image = matcher.ranking.by_image
    taken = np.minimum(by_image.sizes[images], objects[images] + 1)
    places = places_in(by_image.starts[images], taken)
    return Sides(_objects_in(matcher.truth, images), matcher.predictions[by_image.rows[places]])


def _best_candidate(matcher: Matcher, sample: Sides, readings: Readings, iou: float) -> _Candidate | None:
    """The reading under which most predictions hit an object of their class."""
    truth, predictions = sample
    candidates, written = [], 0
    for boxes in chain([AS_WRITTEN], readings(truth, predictions)):
        first, second = boxes.apply(truth, predictions)
        first = _objects_in(matcher.truth, second.image) if boxes.moves_images else first
        pairs = Sides(first, second).pairs(iou)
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
        if LEAST_GROWTH * written >= len(predictions):  # no reading could hit enough more
            break
    gains = [entry for entry in candidates if entry.hits >= LEAST_GROWTH * written + entry.least_gain]
    # Simpler readings come first, and win unless a later one is clearly better.
    most = max((entry.hits for entry in gains), default=0)
    return next((entry for entry in gains if entry.hits >= 0.9 * most), None)
