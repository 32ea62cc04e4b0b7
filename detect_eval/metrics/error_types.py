"""TIDE's six error types (Bolya et al., 2020), as labels on the protocol's own matches."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats, Rows
from detect_eval.kernels.nearest import keep_nearest
from detect_eval.matching import Matcher, Outcomes
from detect_eval.metrics import selection
from detect_eval.overlap import Overlap
from detect_eval.overlap.boundaries import BoundaryOverlap
from detect_eval.threads import map_groups

Codes: TypeAlias = NDArray[np.int8]
"""Indexes into ERROR_TYPES, or NO_ERROR."""

ERROR_TYPES = ("localization", "classification", "both", "duplicate", "background", "missed")
NO_ERROR, LOCALIZATION, CLASSIFICATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(-1, 6)
BACKGROUND_IOU = 0.1

_NAMES = np.array([*ERROR_TYPES, None], object)


def error_names(codes: Codes) -> NDArray[np.object_]:
    """Each code's name, and None for NO_ERROR."""
    return _NAMES.take(codes)


@dataclass(frozen=True, eq=False)
class ErrorLabels:
    """Each error once: an object that a localization or classification error aims at is not also missed."""

    of_predictions: Codes
    """Every false positive has a type."""
    of_objects: Codes
    """MISSED or NO_ERROR."""
    target: Rows
    """For each prediction, the object that its error is about. -1 for background errors and for no error."""

    def __post_init__(self) -> None:
        for column in vars(self).values():
            column.flags.writeable = False


def count_errors(outcomes: Outcomes, labels: ErrorLabels) -> NDArray[np.intp]:
    """(classes, types) by the predicted class, and for a miss by the true one."""
    counts = np.zeros((len(outcomes.truth.classes), len(ERROR_TYPES)), np.intp)
    for boxes, codes in [(outcomes.predictions, labels.of_predictions), (outcomes.truth, labels.of_objects)]:
        rows = np.flatnonzero(codes >= 0)
        cells = boxes.label.take(rows).astype(np.intp) * len(ERROR_TYPES) + codes.take(rows)
        counts += np.bincount(cells, minlength=counts.size).reshape(counts.shape)
    return counts


def nearness(matcher: Matcher) -> Overlap:
    """What tells a near miss from background. Two outlines can be far apart on masks that mostly agree."""
    overlap = matcher.overlap_across_classes
    return overlap.masks if isinstance(overlap, BoundaryOverlap) else overlap


def type_false_positives(matcher: Matcher, outcomes: Outcomes) -> tuple[Codes, Rows]:
    """Each prediction's type and target, neither of which depends on a score threshold."""
    foreground = float(matcher.least_overlaps([outcomes.iou_threshold])[0])
    background = min(BACKGROUND_IOU, foreground)
    overlap, near = matcher.overlap_across_classes, nearness(matcher)
    nearest, (same_near, other_near) = _nearest(near, outcomes, background)
    same, other = same_near, other_near
    if near is not overlap:
        passing, passing_iou = _nearest(overlap, outcomes, foreground)
        nearest, (same, other) = np.where(passing >= 0, passing, nearest), passing_iou
    rules = {  # the first that holds decides
        NO_ERROR: ~outcomes.false,
        LOCALIZATION: (same_near >= background) & (same <= foreground),
        CLASSIFICATION: other >= foreground,
        DUPLICATE: same >= foreground,
        BOTH: other_near > background,
    }
    codes = np.select(list(rules.values()), [np.int8(code) for code in rules], np.int8(BACKGROUND))
    target = np.where((codes == CLASSIFICATION) | (codes == BOTH), nearest[1], nearest[0])
    return codes, target


def _nearest(overlap: Overlap, outcomes: Outcomes, least: float) -> tuple[Rows, Floats]:
    """(2, predictions) Each false positive's closest object of its class and of any other, and how close."""
    predictions, by_image, false = outcomes.predictions, outcomes.ranking.by_image, outcomes.false
    true_label = np.where(outcomes.counted, outcomes.truth.label, np.int32(-1))
    nearest, nearest_iou = np.full((2, len(predictions)), -1, np.int32), np.full((2, len(predictions)), -1.0)

    def search_images(first: int, last: int) -> None:
        rows = by_image.span(first, last)
        for candidates in overlap.candidates(rows[false.take(rows)], least):
            keep_nearest(*candidates, predictions.label, true_label, nearest, nearest_iou)

    map_groups(search_images, by_image.starts)
    return nearest, nearest_iou


def label_errors(outcomes: Outcomes, codes: Codes, target: Rows, score: float | None) -> ErrorLabels:
    """Predictions under the score are no errors, and explain no miss."""
    is_shown = selection.shown(outcomes, score)
    codes, target = np.where(is_shown, codes, np.int8(NO_ERROR)), np.where(is_shown, target, np.int32(-1))
    missed = selection.missed(outcomes, is_shown)
    missed[target[(codes == LOCALIZATION) | (codes == CLASSIFICATION)]] = False
    return ErrorLabels(codes, np.where(missed, np.int8(MISSED), np.int8(NO_ERROR)), target)
