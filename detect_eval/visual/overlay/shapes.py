"""Draws boxes, masks, outlines and poses, each in the colour and line style of its outcome."""

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats
from detect_eval.kernels.paint import stamp, stroke, trace
from detect_eval.threads import stop_if_abandoned
from detect_eval.visual.common import palette
from detect_eval.visual.overlay.geometry import Figure, Patch, View, corners, figures_of
from detect_eval.visual.overlay.opencv import cv2
from detect_eval.visual.overlay.pixels import Pixels
from detect_eval.visual.overlay.scene import Mark
from detect_eval.visual.overlay.style import COLORS, Style, pens
from detect_eval.visual.overlay.text import paint

Rectangles: TypeAlias = NDArray[np.int32]
"""(rows, 4) left, top, right and bottom in pixels, with the last two excluded."""

FILL_OPACITY = 46  # out of 255
PATHS_PER_CALL = 256  # Ctrl-C is heard only between calls

_BOTTOM_UP = [
    (outcome, emphasis) for emphasis in (-1, 0, 1) for outcome in ("ignored", "truth", "TP", "FP", "FN")
]
_LAYERS = {kind: layer for layer, kind in enumerate(_BOTTOM_UP)}
_INWARD = np.array([1, 1, -1, -1])


def draw_shapes(picture: Pixels, marks: Sequence[Mark], style: Style, view: View) -> Rectangles:
    """Returns the outer bounds of each shape. What lies outside the picture is moved to its border."""
    height, width = picture.shape[:2]
    line = min(style.line, height, width)
    points = view.place(corners(marks)) + np.array([[0.5 - line // 2], [0.5 + line // 2]])
    np.minimum(points, [[width - line, height - line], [width, height]], out=points)
    np.maximum(points[:, 0], 0, out=points[:, 0])
    np.maximum(points[:, 1], points[:, 0] + line, out=points[:, 1])
    bounds: Rectangles = points.astype(np.int32).reshape(-1, 4)

    layers = np.array([_LAYERS[mark.outcome, mark.emphasis] for mark in marks], np.intp)
    order = layers.argsort(kind="stable").tolist()
    boxes: list[int] = []
    paths: list[tuple[Floats, int]] = []
    # One figure at a time, since each may hold a mask as large as the picture.
    for at, figure in zip(order, figures_of((marks[at] for at in order), view, width, height), strict=True):
        if figure is None or not len(figure.segments):
            boxes.append(at)
        if figure is not None:
            stop_if_abandoned()
            paths.append((figure.segments, layers[at]))
            if len(figure.joints):
                paths.append((np.tile(figure.joints, 2), len(_BOTTOM_UP) + layers[at]))
        _shade(picture, marks[at], figure, bounds[at], line)

    edgings, lines = _pen_table(line).take(layers[boxes], axis=1)
    # A thin line runs along the middle of where a thick one would.
    centred = bounds[boxes] + ((line + 1 - lines[:, :1]) // 2 * _INWARD).astype(np.int32)
    # All edgings go first, so that none covers the line of a box that nearly coincides with its own.
    stroke(picture, centred, edgings)
    stroke(picture, centred, lines)
    if paths:
        _trace_paths(picture, paths, line)
    return bounds


def _trace_paths(picture: Pixels, paths: Sequence[tuple[Floats, int]], line: int) -> None:
    """Each is its segments and its row of the pen table."""
    parts, kinds = zip(*paths, strict=True)
    segments, starts = np.concatenate(parts), np.cumsum([0, *map(len, parts)], dtype=np.int64)
    ink = np.zeros(picture.shape[:2], np.uint8)
    for own_pens in _pen_table(line).take(kinds, axis=1):
        for first in range(0, len(parts), PATHS_PER_CALL):
            stop_if_abandoned()
            trace(picture, ink, segments, starts[first:], own_pens[first : first + PATHS_PER_CALL])


@cache
def _pen_table(line: int) -> NDArray[np.int64]:
    """(2, 2 * layers, 5) Edgings and lines: for each layer, and then for each layer's joints."""
    lines = [pens(outcome, line, emphasis) for outcome, emphasis in _BOTTOM_UP]
    joints = [[pen._replace(width=2 * pen.width + 1, gap=0) for pen in pair] for pair in lines]
    return np.stack([*lines, *joints], axis=1).astype(np.int64)


def _shade(picture: Pixels, mark: Mark, figure: Figure | None, bounds: Rectangles, line: int) -> None:
    """Hatches an ignored object, and tints the mask of a hit or an error."""
    inside = figure and figure.inside
    if mark.outcome == "ignored" and not mark.is_prediction:
        left, top, right, bottom = bounds.tolist()
        _hatch(picture, inside or Patch(np.ones((bottom - top, right - left), np.uint8), left, top), line)
    elif inside and mark.outcome in ("TP", "FP", "FN") and mark.emphasis >= 0:
        stamp(picture, inside.mask * np.uint8(FILL_OPACITY), *inside[1:], paint(COLORS[mark.outcome]), 0)


def _hatch(picture: Pixels, patch: Patch, line: int) -> None:
    height, width = patch.mask.shape
    starts = np.arange(0, width + height, 6 * max(line, 2), dtype=np.int32)
    lines = np.zeros((len(starts), 2, 2), np.int32)
    lines[:, 0, 0], lines[:, 1, 0], lines[:, 1, 1] = starts, starts - height, height
    hatching = cv2.polylines(np.zeros_like(patch.mask), list(lines), False, (153,), (line + 1) // 2)
    stamp(picture, hatching * patch.mask, *patch[1:], paint(palette.IGNORED), 0)
