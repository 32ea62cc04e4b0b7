"""The covered area for oriented boxes and other polygons, which shapely cuts into disjoint pieces."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Floats, Rows
from detect_eval.grouping import group_rows
from detect_eval.metrics.covered import BACKGROUND, IGNORED, LEVELS, Stack
from detect_eval.overlap.polygons import PolygonOverlap, geometries
from detect_eval.overlap.regions import ANY_OVERLAP
from detect_eval.shapes import Polygons
from detect_eval.threads import map_groups


def by_polygons(stack: Stack) -> Floats:
    cases, predictions = stack.by_case(), len(stack.predictions)

    def cover_cases(first: int, last: int) -> tuple[int, Floats]:
        chosen = np.sort(cases.span(first, last))
        rows, objects = np.split(chosen, [np.searchsorted(chosen, predictions)])
        sides = stack.predictions[rows], stack.truth[objects - predictions]
        return 0, _covered(Stack(*sides, stack.layer[chosen], stack.sizes))

    return stack.total(map_groups(cover_cases, cases.starts))


def _covered(stack: Stack) -> Floats:
    import shapely

    predictions, truth = stack.predictions, stack.truth
    level, object_layer = np.split(stack.layer, [len(predictions)])
    region = object_layer - LEVELS + IGNORED
    predicted, predicted_area = _on_top(predictions, level, stack.sizes)
    objects, object_area = _on_top(truth, region, stack.sizes)

    row, target = _overlapping(predictions, truth)
    shared = shapely.area(shapely.intersection(predicted[row], objects[target]))
    areas = stack.total([])
    np.add.at(areas, (truth.label[target], region[target], level[row]), shared)
    off_objects = _rest(predicted_area, row, shared)
    np.add.at(areas[:, BACKGROUND], (predictions.label, level), off_objects)
    np.add.at(areas[..., 0], (truth.label, region), _rest(object_area, target, shared))
    return areas


def _on_top(side: Dataset, height: Rows, sizes: Floats) -> tuple[NDArray[Any], Floats]:
    """The part of each polygon inside its image and outside the higher ones of its class, and its area."""
    import shapely

    whole = geometries(cast(Polygons, side.shapes))
    limits, low = sizes[side.image], side.boxes[:, :2]
    juts = np.flatnonzero(
        ((low < 0) | (low + side.boxes[:, 2:] > limits)).any(axis=1) & (shapely.area(whole) > 0)
    )
    # A difference leaves only polygons, where an intersection may also leave lines.
    outside = shapely.difference(shapely.envelope(whole[juts]), shapely.box(0, 0, *limits[juts].T))
    pieces = whole.copy()
    pieces[juts] = shapely.difference(whole[juts], outside)

    row, other = _overlapping(side, side)
    is_under = (height[row] < height[other]) | ((height[row] == height[other]) & (row > other))
    above, other = group_rows(row[is_under], len(side)), other[is_under]
    counts = above.sizes
    rows, turn = np.flatnonzero(counts), 0
    while len(rows):
        pieces[rows] = shapely.difference(pieces[rows], whole[other[above.rows[above.starts[rows] + turn]]])
        turn += 1
        rows = rows[(counts[rows] > turn) & ~shapely.is_empty(pieces[rows])]
    return pieces, shapely.area(pieces)


def _overlapping(one: Dataset, other: Dataset) -> tuple[Rows, Rows]:
    """The rows of each pair of one image and class that shares any area."""
    rows = group_rows(one.image, len(one.images)).rows
    batches = PolygonOverlap(replace(other, crowd=None), one).candidates(rows, ANY_OVERLAP)
    pairs = np.concatenate([np.empty((2, 0), np.int32), *(np.stack(batch[:2]) for batch in batches)], axis=1)
    return pairs[0], pairs[1]


def _rest(area: Floats, rows: Rows, taken: Floats) -> Floats:
    """Without the slivers that rounding leaves."""
    rest = area - np.bincount(rows, taken, len(area))
    return np.where(rest > 1e-12 * area, rest, 0)
