"""Where each row's shape lies in a picture. This is the only place that knows what geometry a row has."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import ceil, floor
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Flags, Floats
from detect_eval.overlap.masks import pixels_in_box
from detect_eval.shapes import Masks, Polygons, Poses, gathered
from detect_eval.threads import stop_if_abandoned
from detect_eval.visual.overlay.opencv import cv2
from detect_eval.visual.overlay.pixels import Mask, Pixels
from detect_eval.visual.overlay.scene import Mark

COCO_JOINTS = 17
COCO_SKELETON = np.array(
    [
        *[(0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6)],  # nose, eyes, ears and shoulders
        *[(5, 6), (5, 11), (6, 12), (11, 12)],  # trunk
        *[(5, 7), (7, 9), (6, 8), (8, 10), (11, 13), (13, 15), (12, 14), (14, 16)],  # arms and legs
    ]
)
OUTLINE_TOLERANCE = 0.8  # in pixels: smooths the steps of a mask's edge, and no more
FARTHEST_FILLED = 1e6  # OpenCV's integers overflow further out

_NO_SEGMENTS, _NO_JOINTS = np.empty((0, 4)), np.empty((0, 2))


class View(NamedTuple):
    """A picture shows the image from this corner on, at this scale."""

    left: float = 0
    top: float = 0
    scale: float = 1
    unit: tuple[int, int] = (1, 1)
    """How many of the image's pixels a coordinate of 1 is, across and down."""

    def place(self, points: Floats) -> Floats:
        placed: Floats = (points * self.unit - self[:2]) * self.scale
        return placed


class Patch(NamedTuple):
    """Some of a picture's pixels: those that are 1 in a mask with this corner."""

    mask: Mask
    left: int
    top: int


class Figure(NamedTuple):
    """A shape, in the picture's pixels."""

    segments: Floats
    """(segments, 4) Both ends of each. Without any, the box is drawn."""
    joints: Floats = _NO_JOINTS
    inside: Patch | None = None


_BOX = Figure(_NO_SEGMENTS)


def unit_of(marks: Sequence[Mark], image: Pixels) -> tuple[int, int]:
    """Coordinates are still fractions of their image if no input gave its size."""
    return (image.shape[1], image.shape[0]) if marks and marks[0].source.normalized else (1, 1)


def corners(marks: Sequence[Mark]) -> Floats:
    """(marks, 2, 2) The top left and bottom right of each shape as annotated, even for a negative size."""
    points = np.array([mark.box for mark in marks], float).reshape(-1, 2, 2)
    points[:, 1] += points[:, 0]
    points.sort(axis=1)
    if marks and isinstance(marks[0].source.shapes, Poses):
        parts = [_poses(list(own)) for _, own in groupby(marks, lambda mark: mark.source)]
        joints, is_given = map(np.concatenate, zip(*parts, strict=True))
        is_posed, where = is_given.any(axis=1), is_given[..., None]
        points[is_posed, 0] = joints.min(axis=1, where=where, initial=np.inf)[is_posed]
        points[is_posed, 1] = joints.max(axis=1, where=where, initial=-np.inf)[is_posed]
    return points


def figures_of(marks: Iterable[Mark], view: View, width: int, height: int) -> Iterator[Figure]:
    """A shape that the picture would not show has no segments, so that its box stands in."""
    for source, own in groupby(marks, lambda mark: mark.source):
        if isinstance(source.shapes, Polygons):
            yield from _polygon_figures(source.shapes, list(own), view, width, height)
        elif isinstance(source.shapes, Poses):
            yield from _pose_figures(list(own), view, width, height)
        elif isinstance(source.shapes, Masks):
            yield from (_mask_figure(mark, view, width, height) for mark in own)
        else:
            yield from (_BOX for _ in own)


def _polygon_figures(
    polygons: Polygons, marks: list[Mark], view: View, width: int, height: int
) -> Iterator[Figure]:
    spans = polygons.spans[[mark.row for mark in marks]]
    values, owner = gathered(polygons.points, spans), np.arange(len(marks)).repeat(spans[:, 1] - spans[:, 0])
    is_break = np.isnan(values)
    points, places = view.place(values[~is_break].reshape(-1, 2)), np.flatnonzero(~is_break)[::2]
    ring, owner = (is_break.cumsum() + owner)[places], owner[places]
    following = np.where(np.diff(ring, append=-1) == 0, np.arange(len(ring)) + 1, ring.searchsorted(ring))
    segments, starts = (
        np.hstack([points, points[following]]),
        owner.searchsorted(range(len(marks) + 1)).tolist(),
    )
    is_seen = np.bincount(owner, _is_inside(points, width, height), len(marks)).tolist()
    for at, mark in enumerate(marks):
        inside = (
            _enclosed(list(map(view.place, polygons.rings(mark.row))), width, height)
            if mark.is_hatched
            else None
        )
        yield Figure(segments[starts[at] : starts[at + 1]] if is_seen[at] else _NO_SEGMENTS, inside=inside)


def _pose_figures(marks: list[Mark], view: View, width: int, height: int) -> Iterator[Figure]:
    joints, is_given = _poses(marks)
    joints = view.place(joints)
    limbs = COCO_SKELETON if joints.shape[1] == COCO_JOINTS else COCO_SKELETON[:0]
    first, second = limbs.T
    has_limb, is_inside = is_given[:, first] & is_given[:, second], _is_inside(joints, width, height)
    has_limb &= (has_limb & (is_inside[:, first] | is_inside[:, second])).any(axis=1, keepdims=True)
    segments = joints.take(limbs, axis=1).reshape(len(marks), -1, 4)
    for at in range(len(marks)):
        yield Figure(segments[at][has_limb[at]], joints[at][is_given[at]])


def _is_inside(points: Floats, width: int, height: int) -> Flags:
    return np.asarray(((points >= 0) & (points <= (width, height))).all(axis=-1))


def _poses(marks: list[Mark]) -> tuple[Floats, Flags]:
    """One side's joints, and which there are: an object's labelled ones, and a prediction's unless 0, 0."""
    shapes = cast(Poses, marks[0].source.shapes)
    poses = np.array([shapes.pose(mark.row) for mark in marks])
    x, y, visibility = poses.transpose(2, 0, 1)
    return poses[..., :2], (x != 0) | (y != 0) if marks[0].is_prediction else visibility > 0


def _mask_figure(mark: Mark, view: View, width: int, height: int) -> Figure:
    stop_if_abandoned()
    x, y = (mark.box[0] - view.left) * view.scale, (mark.box[1] - view.top) * view.scale
    left, right = max(floor(x), 0), min(ceil(x + mark.box[2] * view.scale), width)
    top, bottom = max(floor(y), 0), min(ceil(y + mark.box[3] * view.scale), height)
    is_empty = not cast(Floats, cast(Masks, mark.source.shapes).area)[mark.row]
    if is_empty or left >= right or top >= bottom:
        return _BOX
    mask = cv2.transpose(pixels_in_box(mark.source, mark.row).T.view(np.uint8))
    if view.scale != 1 or mask.shape != (bottom - top, right - left):
        shift = (view.scale - 1) / 2  # OpenCV maps the centres of pixels
        zoom = np.array([[view.scale, 0, x - left + shift], [0, view.scale, y - top + shift]])
        mask = cv2.warpAffine(mask, zoom, (right - left, bottom - top), flags=cv2.INTER_LINEAR)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
    rings = [cv2.approxPolyDP(contour, OUTLINE_TOLERANCE, True)[:, 0] for contour in contours]
    return Figure(_closed(rings) + 0.5, inside=Patch(np.asarray(mask, np.uint8), left, top))


def _closed(rings: Sequence[NDArray[Any]]) -> Floats:
    segments, first = np.empty((sum(map(len, rings)), 4)), 0
    for ring in rings:
        own = segments[first : first + len(ring)]
        own[:, :2], own[:-1, 2:], own[-1, 2:] = ring, ring[1:], ring[0]
        first += len(ring)
    return segments


def _enclosed(rings: Sequence[Floats], width: int, height: int) -> Patch:
    points = np.concatenate(rings).clip(0, (width - 1, height - 1)).astype(int)
    low, high = points.min(axis=0), points.max(axis=0) + 1
    mask = np.zeros((high - low)[::-1], np.uint8)
    for ring in rings:
        cv2.fillPoly(mask, [(ring - low).clip(-FARTHEST_FILLED, FARTHEST_FILLED).astype(np.int32)], (1,))
    return Patch(mask, *low.tolist())
