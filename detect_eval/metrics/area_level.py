"""ROC over area: how much of the objects' boxes, and how much of the rest, the predictions cover."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats, Images, Rows
from detect_eval.errors import InputError, plural, show
from detect_eval.grouping import Groups, group_rows
from detect_eval.kernels.coverage import cover
from detect_eval.matching import Matcher, Outcomes
from detect_eval.metrics.arithmetic import ratio
from detect_eval.metrics.curves import ROCCurve, area_under
from detect_eval.metrics.selection import cases, considered
from detect_eval.threads import map_groups

THRESHOLDS = 101
_LEVELS = THRESHOLDS + 1  # level 0 is what no prediction covers
_BACKGROUND, _IGNORED, _OBJECT = range(3)


@dataclass(frozen=True, eq=False)
class Coverage:
    thresholds: Floats
    """Ascending."""
    areas: Floats
    """(classes, regions, levels) The area whose best prediction reaches exactly `level` thresholds."""


def measure_coverage(matcher: Matcher, outcomes: Outcomes) -> Coverage:
    truth, predictions = outcomes.truth, outcomes.predictions
    sizes = _image_sizes(truth.images)
    rows, objects = np.flatnonzero(considered(outcomes)), np.flatnonzero(~matcher.roles.is_dropped)
    image_areas = sizes.prod(axis=1)
    whole = np.full(len(truth.classes), image_areas.sum())
    if (complete := matcher.roles.complete_cases) is not None:  # elsewhere, nothing is known to be background
        rows = rows[np.isin(cases(predictions, rows), complete)]
        objects = objects[np.isin(cases(truth, objects), complete)]
        whole = np.bincount(complete % len(whole), image_areas[complete // len(whole)], len(whole))
    scores = predictions.scores.take(rows)
    thresholds = _thresholds(scores)
    levels = np.searchsorted(thresholds, scores, side="right")
    layer = np.concatenate([levels, _LEVELS + outcomes.counted[objects]], dtype=np.int32)
    image = np.concatenate([predictions.image.take(rows), truth.image.take(objects)])
    label = np.concatenate([predictions.label.take(rows), truth.label.take(objects)])
    boxes = np.concatenate([predictions.boxes.take(rows, axis=0), truth.boxes.take(objects, axis=0)])
    order = group_rows(label, len(truth.classes), group_rows(image, len(sizes)).rows).rows
    starts = _group_starts(image.take(order), label.take(order))

    def cover_groups(first: int, last: int) -> tuple[int, Floats]:
        chosen = order[starts[first] : starts[last]]
        part, limits = boxes.take(chosen, axis=0), sizes.take(image.take(chosen), axis=0)
        low, high = part[:, :2].clip(0, limits), (part[:, :2] + part[:, 2:]).clip(0, limits)
        visible = np.flatnonzero((low[:, 0] < high[:, 0]) & (low[:, 1] < high[:, 1]))
        x, y = (np.column_stack([low[visible, axis], high[visible, axis]]).ravel() for axis in (0, 1))
        chosen = chosen.take(visible)
        return _cover(x, y, layer.take(chosen), image.take(chosen), label.take(chosen))

    areas = np.zeros((len(truth.classes), 3, _LEVELS))
    for first_class, part in map_groups(cover_groups, starts):
        areas[first_class : first_class + len(part)] += part
    uncovered = whole - areas.sum(axis=(1, 2))
    # Rounding must not leave a sliver of background where objects fill every image.
    areas[:, _BACKGROUND, 0] = np.where(uncovered > 1e-12 * whole, uncovered, 0)
    return Coverage(thresholds, areas)


def _cover(x: Floats, y: Floats, layer: Rows, image: Rows, label: Rows) -> tuple[int, Floats]:
    """For boxes in order of class and image: the first class, and the areas from that class on."""
    if not len(label):
        return 0, np.zeros((0, 3, _LEVELS))
    starts = _group_starts(image, label)
    labels = label.take(starts[:-1]) - label[0]
    x_order, y_order = (Groups(np.arange(len(x), dtype=np.int32), 2 * starts).sort(v).rows for v in (x, y))
    strips = 2 * int(np.diff(starts).max())
    scratch = (
        np.empty(len(y), np.int32),
        np.zeros((strips, _LEVELS + 2), np.int32),
        np.zeros(strips, np.int32),
        np.zeros(strips),
    )
    areas = np.zeros((labels[-1] + 1, 3, _LEVELS))
    cover(x, y, x_order, y_order, 2 * starts, layer, labels, *scratch, areas)
    return int(label[0]), areas


def _group_starts(image: Rows, label: Rows) -> NDArray[np.int64]:
    is_start = np.ones(len(image) + 1, bool)
    is_start[1:-1] = (image[1:] != image[:-1]) | (label[1:] != label[:-1])
    return np.flatnonzero(is_start).astype(np.int64, copy=False)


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
    background, objects = (np.append(0, areas[region, ::-1].cumsum()) for region in (_BACKGROUND, _OBJECT))
    fpr, tpr = ratio(background, background[-1]), ratio(objects, objects[-1])
    score = np.concatenate([[np.inf], coverage.thresholds[::-1], [-np.inf]])
    return ROCCurve(fpr, tpr, score, area_under(fpr, tpr))
