"""Rectangles, ellipses and polygons as the rings that masks and oriented boxes are scored on."""

from dataclasses import replace
from math import cos, radians, sin, tau
from typing import NamedTuple, TypeAlias

from detect_eval.dataset import Dataset, Origin, Shapes
from detect_eval.errors import InputError, plural, show
from detect_eval.shapes import Masks, Polygons

OUTLINE_TASKS = ("segm", "boundary", "obb")
ELLIPSE_CORNERS = 128  # within 0.05% of its area

Ring: TypeAlias = list[tuple[float, float]]


class Outline(NamedTuple):
    rings: list[Ring]
    is_rectangle: bool = False


def bounds(ring: Ring) -> list[float]:
    """The corners of the box around some points. NaN if any is, which min and max alone would hide."""
    xs, ys = zip(*ring, strict=True)
    if (total := sum(xs) + sum(ys)) != total:
        return [total] * 4
    return [min(xs), min(ys), max(xs), max(ys)]


def turned(ring: Ring, degrees: float, x: float, y: float) -> Ring:
    """Clockwise on the screen, about a point."""
    if not degrees:
        return ring
    across, down = cos(radians(degrees)), sin(radians(degrees))
    offsets = [(own_x - x, own_y - y) for own_x, own_y in ring]
    return [(x + dx * across - dy * down, y + dx * down + dy * across) for dx, dy in offsets]


def rectangle(left: float, top: float, right: float, bottom: float) -> Ring:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def turned_box(corners: list[float], degrees: float, x: float, y: float) -> tuple[list[float], Outline]:
    """The upright box around a rectangle that is turned about a point, and its outline."""
    ring = turned(rectangle(*corners), degrees, x, y)
    return bounds(ring) if degrees else corners, Outline([ring], is_rectangle=True)


def ellipse(x: float, y: float, across: float, down: float) -> Ring:
    """From its centre and radii."""
    angles = (tau * at / ELLIPSE_CORNERS for at in range(ELLIPSE_CORNERS))
    return [(x + across * cos(angle), y + down * sin(angle)) for angle in angles]


def for_task(polygons: Polygons, task: str | None) -> Shapes:
    return polygons if task == "obb" else Masks.of_polygons(polygons)


def with_outlines(dataset: Dataset, found: list[Outline], task: str | None) -> Dataset:
    """For an annotation tool, whose rectangles are oriented boxes even where they stand upright."""
    is_box = [] if task == "obb" else [outline.is_rectangle for outline in found]
    notes = dataset.notes + about_boxes(is_box, dataset.origin, task)
    polygons = Polygons.of_rings([outline.rings for outline in found])
    return replace(dataset, shapes=for_task(polygons, task), notes=notes)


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


def unreadable_shape(place: str, kind: str, task: str | None) -> InputError:
    """For a shape that has an area, so that leaving it out would change the result."""
    return InputError(
        f"{place}: a shape of type {show(kind)} cannot be read for the task {task}. "
        "Draw it as a polygon, or export the labels as COCO with its mask."
    )
