"""Draws the rows' shapes. This is the only place that knows what geometry a row has."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.kernels.paint import stroke
from detect_eval.visual import palette
from detect_eval.visual.overlay.opencv import cv2
from detect_eval.visual.overlay.pixels import Pixels
from detect_eval.visual.overlay.scene import Mark
from detect_eval.visual.overlay.style import Style, pens

Rectangles: TypeAlias = NDArray[np.int32]
"""(rows, 4) left, top, right and bottom in pixels, with the last two excluded."""

_BOTTOM_UP = [
    (outcome, emphasis) for emphasis in (-1, 0, 1) for outcome in ("ignored", "truth", "TP", "FP", "FN")
]
_LAYERS = {kind: layer for layer, kind in enumerate(_BOTTOM_UP)}
_INWARD = np.array([1, 1, -1, -1])


class View(NamedTuple):
    """A picture shows the image from this corner on, at this scale."""

    left: float = 0
    top: float = 0
    scale: float = 1


def corners(marks: Sequence[Mark]) -> NDArray[np.float64]:
    """(marks, 2, 2) The top left and bottom right of each shape in the image, even for a negative size."""
    points = np.array([mark.box for mark in marks], float).reshape(-1, 2, 2)
    points[:, 1] += points[:, 0]
    points.sort(axis=1)
    return points


def draw_shapes(picture: Pixels, marks: Sequence[Mark], style: Style, view: View) -> Rectangles:
    """Returns the outer bounds of each shape. What lies outside the picture is moved to its border."""
    height, width = picture.shape[:2]
    line = min(style.line, height, width)
    points = (corners(marks) - view[:2]) * view.scale + [[0.5 - line // 2], [0.5 + line // 2]]
    np.minimum(points, [[width - line, height - line], [width, height]], out=points)
    np.maximum(points[:, 0], 0, out=points[:, 0])
    np.maximum(points[:, 1], points[:, 0] + line, out=points[:, 1])
    bounds = points.astype(np.int32).reshape(-1, 4)

    for at, mark in enumerate(marks):
        if mark.outcome == "ignored" and not mark.is_prediction:
            _hatch(picture, bounds[at].tolist(), line)
    layers = np.array([_LAYERS[mark.outcome, mark.emphasis] for mark in marks], np.intp)
    order = layers.argsort(kind="stable")
    edgings, lines = _pen_table(line).take(layers[order], axis=1)
    # A thin line runs along the middle of where a thick one would.
    centred = bounds[order] + ((line + 1 - lines[:, :1]) // 2 * _INWARD).astype(np.int32)
    # All edgings go first, so that none covers the line of a box that nearly coincides with its own.
    stroke(picture, centred, edgings)
    stroke(picture, centred, lines)
    return bounds


@cache
def _pen_table(line: int) -> NDArray[np.int64]:
    """(2, layers, 5) Each layer's edging, and its line."""
    return np.stack([pens(outcome, line, emphasis) for outcome, emphasis in _BOTTOM_UP], axis=1).astype(
        np.int64
    )


def _hatch(picture: Pixels, bounds: Sequence[int], line: int) -> None:
    left, top, right, bottom = bounds
    region, height = picture[top:bottom, left:right], bottom - top
    starts = np.arange(0, right - left + height, 6 * max(line, 2), dtype=np.int32)
    lines = np.zeros((len(starts), 2, 2), np.int32)
    lines[:, 0, 0], lines[:, 1, 0], lines[:, 1, 1] = starts, starts - height, height
    hatched = cv2.polylines(
        region.copy(), list(lines), False, palette.rgb(palette.IGNORED)[::-1], (line + 1) // 2
    )
    region[:] = cv2.addWeighted(hatched, 0.6, region, 0.4, 0)
