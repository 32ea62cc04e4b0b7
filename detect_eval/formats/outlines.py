"""Rectangles, ellipses and polygons: the upright box around each, and the rings that other tasks score."""

from collections.abc import Iterable, Iterator, Sequence
from math import cos, hypot, radians, sin, tau
from typing import NamedTuple, TypeAlias

from detect_eval.dataset import Origin, Shapes
from detect_eval.errors import InputError, plural
from detect_eval.shapes import Masks, Polygons

OUTLINE_TASKS = ("segm", "boundary", "obb")
ELLIPSE_CORNERS = 128  # within 0.05% of its area

Point: TypeAlias = tuple[float, float]


class Outline(NamedTuple):
    corners: Sequence[float]
    """Of the upright box around it. Empty where they are not known."""
    rings: Sequence[Iterable[Point]] = ()
    """Each can be read once. An upright rectangle needs none, and a painted mask has none."""
    is_rectangle: bool = False


def polygon(ring: list[Point], is_rectangle: bool = False) -> Outline:
    if not ring:
        raise ValueError("it has no points")
    xs, ys = zip(*ring, strict=True)
    total = sum(xs) + sum(ys)  # NaN if any is, which min and max alone would hide
    corners = [total] * 4 if total != total else [min(xs), min(ys), max(xs), max(ys)]
    return Outline(corners, [ring], is_rectangle)


def rectangle(corners: Sequence[float]) -> Outline:
    return Outline(corners, (), True)


def turned_rectangle(corners: Sequence[float], degrees: float, x: float, y: float) -> Outline:
    if not degrees:
        return rectangle(corners)
    return polygon(list(_turned(ring_around(*corners), degrees, x, y)), is_rectangle=True)


def ellipse(x: float, y: float, across: float, down: float, degrees: float = 0) -> Outline:
    """From its centre and radii. Its ring is worked out only if it is read."""
    cosine, sine = cos(radians(degrees)), sin(radians(degrees))
    half_width, half_height = hypot(across * cosine, down * sine), hypot(across * sine, down * cosine)
    angles = (tau * at / ELLIPSE_CORNERS for at in range(ELLIPSE_CORNERS))
    ring = ((x + across * cos(angle), y + down * sin(angle)) for angle in angles)
    corners = [x - half_width, y - half_height, x + half_width, y + half_height]
    return Outline(corners, [_turned(ring, degrees, x, y)])


def union(parts: Sequence[Outline]) -> Outline:
    """It has rings only if all of the parts do."""
    around = polygon([(part.corners[at], part.corners[at + 1]) for part in parts for at in (0, 2)])
    rings = [ring for part in parts for ring in part.rings] if all(part.rings for part in parts) else []
    return Outline(around.corners, rings)


def ring_around(left: float, top: float, right: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def _turned(ring: Iterable[Point], degrees: float, x: float, y: float) -> Iterator[Point]:
    """Clockwise on the screen, about a point."""
    cosine, sine = cos(radians(degrees)), sin(radians(degrees))
    for own_x, own_y in ring:
        dx, dy = own_x - x, own_y - y
        yield x + dx * cosine - dy * sine, y + dx * sine + dy * cosine


def for_task(polygons: Polygons, task: str | None) -> Shapes:
    return polygons if task == "obb" else Masks.of_polygons(polygons)


def about_boxes(is_box: list[bool], origin: Origin, task: str | None) -> tuple[str, ...]:
    """A notice about the boxes among polygons, which count as rectangles. Boxes alone are an error."""
    if not any(is_box):
        return ()
    if all(is_box):
        raise InputError(
            f"{origin.name} has only boxes, and no polygons for the task {task}. Score it with the task bbox."
        )
    return (
        f"The task {task} takes a box without a polygon as a filled rectangle: "
        f"{plural(sum(is_box), 'box')} here, first at {origin.place(is_box.index(True))}.",
    )
