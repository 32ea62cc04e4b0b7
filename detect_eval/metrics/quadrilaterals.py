"""Boxes and polygons as convex pieces of four corners, which is what the coverage kernel takes."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Flags, Floats, Rows
from detect_eval.overlap.polygons import geometries
from detect_eval.shapes import Polygons, places_in

Pieces = tuple[Floats, NDArray[np.intp]]
"""(pieces, 8) Corners that turn from the x axis to the y axis, and the shape that each is part of."""


def quadrilaterals(side: Dataset, rows: Rows) -> Pieces:
    """Shapes without area have none."""
    if not isinstance(side.shapes, Polygons):
        return _of_boxes(side.boxes.take(rows, axis=0))
    polygons = side.shapes[rows]
    is_convex = cast(Flags, polygons.is_convex)
    convex, others = np.flatnonzero(is_convex), np.flatnonzero(~is_convex)
    quads = _of_convex(polygons[convex])
    if not len(others):
        return quads, convex
    trapezoids, owner = _trapezoids(geometries(polygons[others]))
    return np.concatenate([quads, trapezoids]), np.append(convex, others[owner])


def _of_boxes(boxes: Floats) -> Pieces:
    left, top, width, height = boxes.T
    right, bottom = left + width, top + height
    filled = np.flatnonzero((left < right) & (top < bottom))
    return np.column_stack([left, top, right, top, right, bottom, left, bottom]).take(filled, axis=0), filled


def _of_convex(polygons: Polygons) -> Floats:
    """A triangle repeats its last corner."""
    first, end = polygons.spans.T
    places = first[:, None] + np.arange(8)
    places[end - first < 8, 6:] -= 2
    quads: Floats = polygons.points.take(places)
    x0, y0, x1, y1, x2, y2, x3, y3 = quads.T
    is_reversed = (x2 - x0) * (y3 - y1) < (y2 - y0) * (x3 - x1)
    quads[is_reversed] = quads[is_reversed][:, [6, 7, 4, 5, 2, 3, 0, 1]]
    return quads


def _trapezoids(shapes: NDArray[Any]) -> Pieces:
    """Upright cuts through every corner leave strips, in which a shape's sides pair up from the top.

    shapely's triangulation raises an error for some valid polygons with holes.
    """
    import shapely

    parts, of_part = shapely.get_parts(shapes, return_index=True)
    rings, of_ring = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    cuts, cut = np.unique(
        np.column_stack([of_part[of_ring[ring]], points[:, 0]]), axis=0, return_inverse=True
    )
    cut, ends = cut.ravel(), np.flatnonzero(ring[:-1] == ring[1:]) + np.array([[0], [1]])
    start, end = np.where(cut[ends[0]] < cut[ends[1]], ends, ends[::-1])
    spanned = cut[end] - cut[start]
    strip = places_in(cut[start], spanned)
    (x0, y0), (x1, y1) = (points[at.repeat(spanned)].T for at in (start, end))
    x = cuts[[strip, strip + 1], 1]
    y = y0 + (y1 - y0) * ((x - x0) / (x1 - x0))
    upper, lower = np.lexsort([y.sum(axis=0), strip]).reshape(-1, 2).T
    (left, right), top = x[:, upper], y[:, upper]
    bottom = np.maximum(y[:, lower], top)  # two sides that meet must not cross by rounding
    quads = np.column_stack([left, top[0], right, top[1], right, bottom[1], left, bottom[0]])
    filled = (top < bottom).any(axis=0)
    return quads[filled], cuts[strip[upper[filled]], 0].astype(np.intp)
