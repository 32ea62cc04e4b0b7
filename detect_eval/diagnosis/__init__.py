"""Tells an evident misreading of the input from a bad detector.

A misreading is evident when few boxes match as written and another reading matches well. This module only
decides whether there is anything to suspect, so that good input never loads the search.
"""

import numpy as np

from detect_eval.dataset import Dataset, Floats, Role
from detect_eval.diagnosis.finding import LEAST_FACTOR, STRICT_IOU, Finding, Scorer
from detect_eval.errors import InputError
from detect_eval.formats.geometry import FITTING_SHARE, LARGEST_FRACTION, look_normalized, median
from detect_eval.formats.options import flag
from detect_eval.matching import Matcher
from detect_eval.protocols import Integration

__all__ = ["GOOD_AP50", "STRICT_IOU", "Finding", "diagnose", "require_one_unit"]

GOOD_AP50 = 0.45
"""At or above this, no other reading could score enough more to be evident."""
WORKING_AP, FAILING_AP = 0.3, 0.15
SAMPLED_BOXES = 200


def diagnose(
    matcher: Matcher,
    ap50: float,
    score: Scorer,
    strict: Scorer | None = None,
    class_ap: Floats | None = None,
) -> Finding | None:
    """The evident misreading of a matcher's boxes, if any.

    Args:
        ap50: as written, or NaN if unknown.
        score, strict: give AP at IoU 0.5, and at STRICT_IOU.
        class_ap: each class's AP as written, at the lowest IoU.
    """
    truth, predictions = matcher.truth, matcher.predictions
    if not len(truth) or not len(predictions):
        return None
    finding = None
    if not (ap50 >= GOOD_AP50 or LEAST_FACTOR * ap50 > _highest_ap(matcher)):
        from detect_eval.diagnosis.search import any_misreading

        finding = any_misreading(matcher, ap50, score)
    sides: dict[Role, Dataset] = {"predictions": predictions, "truth": truth}
    if not finding and strict and (roles := [role for role, side in sides.items() if _may_be_corners(side)]):
        from detect_eval.diagnosis.search import misread_corners

        finding = misread_corners(matcher, roles, score, strict)
    if not finding and class_ap is not None and (class_ap >= WORKING_AP).any():
        if np.count_nonzero(is_failing := class_ap < FAILING_AP) < 2:
            return None
        from detect_eval.diagnosis.swaps import swapped_classes

        finding = swapped_classes(matcher, is_failing)
    return finding


def _highest_ap(matcher: Matcher) -> float:
    """What the cap lets any reading reach. In dense scenes it, and no misreading, keeps AP low."""
    truth, rules = matcher.truth, matcher.protocol
    objects = np.bincount(truth.label[matcher.roles.counts])
    if rules.integration != Integration.SAMPLED or not objects.any():
        return 1
    recall = np.minimum(len(truth.images) * float(rules.max_dets[-1]) / objects[objects > 0], 1)
    return float(np.searchsorted(rules.recall_points, recall, "right").mean()) / len(rules.recall_points)


def _may_be_corners(dataset: Dataset) -> bool:
    """Whether boxes that were taken for xywh would all be valid as xyxy."""
    reading = dataset.reading
    if dataset.shapes is not None or reading.box_format != "xywh" or "box_format" in reading.stated:
        return False
    boxes = _sample(dataset)
    return int(np.count_nonzero(boxes[:, 2:] < boxes[:, :2])) <= FITTING_SHARE * len(boxes)


def require_one_unit(truth: Dataset, predictions: Dataset) -> None:
    """Fractions against pixels. Without image sizes, no matching can show that they would fit."""
    if truth.normalized or predictions.shapes is not None or not len(truth) or not len(predictions):
        return
    in_truth, in_predictions = (look_normalized(_sample(side)) for side in (truth, predictions))
    role: Role = "truth" if in_truth else "predictions"
    side, other = (truth, predictions) if in_truth else (predictions, truth)
    if in_truth == in_predictions or side.reading.normalized or "normalized" in side.reading.stated:
        return
    sizes = truth.images.sizes
    lacks_sizes = sizes is None or np.isnan(sizes[side.image, 0]).mean() > 0.5
    if lacks_sizes and median(_sample(other)[:, 2:].ravel()) > 2 * LARGEST_FRACTION:
        raise InputError(
            f"{side.origin.name}: these boxes look like normalized coordinates, such as "
            f"{side.boxes[0].round(4).tolist()}, but those of {other.origin.name} are pixels; pass "
            f"{flag('normalized', role)} with --images or --image-sizes. To score the input as it is, pass "
            f"{flag('pixels', role)}."
        )


def _sample(dataset: Dataset) -> Floats:
    return dataset.boxes[:: len(dataset) // SAMPLED_BOXES + 1]
