"""Exact IoU of rotated boxes and other polygons.

Convex rings of up to four corners are clipped in a kernel, and everything else goes to shapely. A ring that
crosses itself covers what it encloses an odd number of times. One without area overlaps nothing.
"""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Flags, Floats, Rows
from detect_eval.errors import InputError
from detect_eval.kernels import polygons as kernel
from detect_eval.overlap.regions import RegionOverlap, checked_corners
from detect_eval.shapes import Masks, Polygons
from detect_eval.threads import interruptibly, map_rows

CORNERS_PER_STEP = 50_000  # more may keep Ctrl-C waiting
FARTHEST_CORNER = 1e50  # products of two areas stay finite
MOST_CROSSINGS = 5000


def prepare(truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
    """Both joined Datasets with each polygon's upright box as the box, and its area as the default."""
    return _prepared(truth), _prepared(predictions)


def _prepared(dataset: Dataset) -> Dataset:
    polygons = _given_polygons(dataset)
    is_convex, area, boxes = np.empty(len(dataset), bool), np.empty(len(dataset)), np.empty((len(dataset), 4))
    map_rows(
        lambda rows: kernel.measure(
            polygons.points, polygons.spans[rows], is_convex[rows].view(np.uint8), area[rows], boxes[rows]
        ),
        len(dataset),
    )
    if not is_convex.all():
        import shapely

        _refuse_tangles(dataset, polygons)
        area[~is_convex] = shapely.area(geometries(polygons[~is_convex]))
    stated = (
        area
        if dataset.stated_area is None
        else np.where(np.isnan(dataset.stated_area), area, dataset.stated_area)
    )
    return replace(
        dataset, shapes=replace(polygons, area=area, is_convex=is_convex), boxes=boxes, stated_area=stated
    )


def _refuse_tangles(dataset: Dataset, polygons: Polygons) -> None:
    """Crossings can grow as the square of the corners, and untangling them costs more still."""
    import shapely

    corners = (polygons.spans[:, 1] - polygons.spans[:, 0]) // 2
    for row in np.flatnonzero(corners * corners > 2 * MOST_CROSSINGS).tolist():
        rings = [shapely.LinearRing(ring) for ring in polygons.rings(row) if len(ring) > 2]
        if shapely.MultiLineString(rings).is_simple:
            continue
        points = [shapely.get_coordinates(ring) for ring in rings]
        ends = np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in points])
        sides = np.asarray(shapely.linestrings(ends))
        tree, crossings = shapely.STRtree(sides), 0
        for first in range(0, len(sides), 16):
            crossings += tree.query(sides[first : first + 16], "crosses").shape[1]
            if crossings > 2 * MOST_CROSSINGS:  # each is found from both of its sides
                cause = f"its outline crosses itself more than {MOST_CROSSINGS:,} times, the limit."
                raise dataset.origin.error(row, f"{cause} Are its corners in order?")


def _given_polygons(dataset: Dataset) -> Polygons:
    shapes = dataset.shapes
    if not len(dataset):
        return Polygons.of_rings([])
    if isinstance(shapes, Masks):
        if (shapes.sizes > 0).any():
            cause = "it has an RLE mask, but the task obb takes polygons. Score it with the task segm."
            raise dataset.origin.error(np.argmax(shapes.sizes[:, 0] > 0), cause)
        shapes = shapes.polygons
    if not isinstance(shapes, Polygons):
        raise InputError(
            f"{dataset.origin.name} has no rotated boxes or polygons. Score it with the task bbox."
        )
    if (blank := checked_corners(dataset, shapes, FARTHEST_CORNER) == 0).any():
        raise dataset.origin.error(
            np.argmax(blank), "it has no polygon. Give it one, or score with the task bbox."
        )
    return shapes


def geometries(polygons: Polygons) -> NDArray[Any]:
    """One valid shapely geometry a row."""
    import shapely

    lengths = polygons.spans[:, 1] - polygons.spans[:, 0]
    row = np.repeat(np.arange(len(lengths)), lengths)
    values = polygons.points[np.arange(len(row)) + (polygons.spans[:, 1] - np.cumsum(lengths))[row]]
    is_break = np.isnan(values)
    ring = (np.cumsum(is_break) + row)[~is_break][::2]
    is_used = np.bincount(ring)[ring] >= 3
    corners, row, ring = (
        values[~is_break].reshape(-1, 2)[is_used],
        row[~is_break][::2][is_used],
        ring[is_used],
    )
    _, first_corner, ring = np.unique(ring, return_index=True, return_inverse=True)

    found = np.full(len(lengths), shapely.Polygon(), dtype=object)
    if len(corners):
        parts = np.asarray(shapely.polygons(shapely.linearrings(corners, indices=ring)))
        for at in np.flatnonzero(~shapely.is_valid(parts)):
            parts[at] = _enclosed(parts[at])
        owner = row[first_corner]
        found[owner] = parts
        for shared in np.flatnonzero(np.bincount(owner) > 1):
            found[shared] = shapely.union_all(parts[slice(*np.searchsorted(owner, [shared, shared + 1]))])
    return found


def _enclosed(invalid: Any) -> Any:
    """What a ring that touches or crosses itself encloses an odd number of times.

    shapely.make_valid gives something else wherever the ring runs along one of its own sides.
    """
    import shapely

    faces = shapely.get_parts(shapely.polygonize([shapely.unary_union(invalid.exterior)]))
    inner = shapely.point_on_surface(faces)
    shapely.prepare(invalid)
    odd = shapely.contains_xy(
        invalid, shapely.get_x(inner), shapely.get_y(inner)
    )  # counts crossings of a ray
    return shapely.union_all(faces[odd]) if odd.any() else shapely.Polygon()


class PolygonOverlap(RegionOverlap):
    def __init__(self, truth: Dataset, predictions: Dataset) -> None:
        self.objects, self.predicted = cast(Polygons, truth.shapes), cast(Polygons, predictions.shapes)
        super().__init__(
            truth, predictions, cast(Floats, self.objects.area), cast(Floats, self.predicted.area)
        )

    def shared_area(self, prediction: Rows, candidate: Rows) -> Floats:
        convex = (
            cast(Flags, self.predicted.is_convex)[prediction] & cast(Flags, self.objects.is_convex)[candidate]
        )
        ours, theirs = self.predicted.spans[prediction[convex]], self.objects.spans[candidate[convex]]
        shared, clipped = np.empty(len(prediction)), np.empty(len(ours))
        kernel.shared_area(self.predicted.points, ours, self.objects.points, theirs, clipped)
        shared[convex] = clipped
        if not convex.all():
            import shapely

            sides = []
            for polygons, rows in [(self.predicted, prediction), (self.objects, candidate)]:
                distinct, place = np.unique(rows[~convex], return_inverse=True)
                sides.append(geometries(polygons[distinct])[place])
            is_long = shapely.get_num_coordinates(np.concatenate(sides)).sum() > CORNERS_PER_STEP
            common = interruptibly(lambda: shapely.intersection(sides[0], sides[1]), is_long=is_long)
            shared[~convex] = shapely.area(common)
        return shared
