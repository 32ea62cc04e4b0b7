"""ROC over area: how much of the objects, and how much of the rest, the predictions cover."""

import numpy as np

from detect_eval.cases import among, cases
from detect_eval.dataset import Floats, Images
from detect_eval.errors import InputError, plural, show
from detect_eval.matching import Matcher, Outcomes
from detect_eval.metrics import covered
from detect_eval.metrics.arithmetic import ratio
from detect_eval.metrics.covered import BACKGROUND, LEVELS, OBJECT
from detect_eval.metrics.curves import ROCCurve, area_under
from detect_eval.metrics.selection import considered
from detect_eval.structs import struct

THRESHOLDS = LEVELS - 1  # level 0 is what no prediction covers
_BY_TASK = {
    "bbox": covered.by_outlines,
    "segm": covered.by_masks,
    "boundary": covered.by_masks,
    "obb": covered.by_outlines,
}


@struct
class Coverage:
    thresholds: Floats
    """Ascending."""
    areas: Floats
    """(classes, regions, levels) The area whose best prediction reaches exactly `level` thresholds."""


def measure_coverage(matcher: Matcher, outcomes: Outcomes) -> Coverage:
    if matcher.task not in _BY_TASK:
        raise InputError(
            f"Area-level ROC has no meaning for the task {matcher.task}, whose shapes cover no area. "
            "Use the box or image level."
        )
    truth, predictions = outcomes.truth, outcomes.predictions
    sizes = _image_sizes(truth.images)
    rows, objects = np.flatnonzero(considered(outcomes)), np.flatnonzero(~matcher.roles.is_dropped)
    image_areas = sizes.prod(axis=1)
    whole = np.full(len(truth.classes), image_areas.sum())
    if (complete := matcher.roles.complete_cases) is not None:  # elsewhere, nothing is known to be background
        rows = rows[among(cases(predictions, rows), complete)]
        objects = objects[among(cases(truth, objects), complete)]
        whole = np.bincount(complete % len(whole), image_areas[complete // len(whole)], len(whole))
    scores = predictions.scores.take(rows)
    thresholds = _thresholds(scores)
    levels = np.searchsorted(thresholds, scores, side="right")
    layer = np.concatenate([levels, LEVELS + outcomes.counted[objects]], dtype=np.int32)
    areas = _BY_TASK[matcher.task](covered.Stack(predictions[rows], truth[objects], layer, sizes))
    uncovered = whole - areas.sum(axis=(1, 2))
    # Rounding must not leave a sliver of background where objects fill every image.
    areas[:, BACKGROUND, 0] = np.where(uncovered > 1e-12 * whole, uncovered, 0)
    return Coverage(thresholds, areas)


def _thresholds(scores: Floats) -> Floats:
    """0, 0.01, ..., 1, or as many steps across the scores if they are not probabilities."""
    steps = np.arange(THRESHOLDS) / (THRESHOLDS - 1)
    if scores.min(initial=0) >= 0 and scores.max(initial=1) <= 1:
        return steps
    low, high = scores.min(), scores.max()
    thresholds: Floats = np.maximum.accumulate(low * (1 - steps) + high * steps).clip(low, high)
    return thresholds


def _image_sizes(images: Images) -> Floats:
    sizes = np.full((len(images), 2), np.nan) if images.sizes is None else images.sizes
    unknown = np.flatnonzero(~((sizes > 0) & np.isfinite(sizes)).all(axis=1))
    if len(unknown):
        raise InputError(
            f"Area-level ROC needs the size of every image, and the ground truth lacks it for "
            f"{plural(len(unknown), 'image')}, first {show(images.ids.item(unknown[0]))}. "
            "Give each a width and a height, or use the box or image level."
        )
    return sizes


def roc_curve(coverage: Coverage, label: int | None) -> ROCCurve:
    """From the origin through each threshold to (1, 1), where even uncovered area is accepted."""
    areas = coverage.areas.sum(axis=0) if label is None else coverage.areas[label]
    background, objects = (np.append(0, areas[region, ::-1].cumsum()) for region in (BACKGROUND, OBJECT))
    fpr, tpr = ratio(background, background[-1]), ratio(objects, objects[-1])
    score = np.concatenate([[np.inf], coverage.thresholds[::-1], [-np.inf]])
    return ROCCurve(fpr, tpr, score, area_under(fpr, tpr))
