"""Draws boxes, masks, outlines and poses, each in the colour and line style of its outcome."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import numpy as np

from detect_eval.dataset import Floats
from detect_eval.visual.common import palette
from detect_eval.visual.overlay.canvas import Canvas, Integers, Rectangles
from detect_eval.visual.overlay.geometry import Patch, View, corners, figures_of
from detect_eval.visual.overlay.opencv import cv2
from detect_eval.visual.overlay.pixels import Mask
from detect_eval.visual.overlay.scene import Mark
from detect_eval.visual.overlay.style import COLORS, Pen, Style, paint, pens

FILL_OPACITY = 46  # out of 255

_BOTTOM_UP = [
    (outcome, emphasis) for emphasis in (-1, 0, 1) for outcome in ("ignored", "truth", "TP", "FP", "FN")
]
_LAYERS = {kind: layer for layer, kind in enumerate(_BOTTOM_UP)}
_INWARD = np.array([1, 1, -1, -1])


def draw_shapes(canvas: Canvas, marks: Sequence[Mark], style: Style, view: View) -> Rectangles:
    """Returns the outer bounds of each shape. What lies outside the picture is moved to its border."""
    line = min(style.line, canvas.height, canvas.width)
    bounds = _bounds(view.place(corners(marks)), line, canvas.width, canvas.height)
    layers = [_LAYERS[mark.outcome, mark.emphasis] for mark in marks]
    boxes: list[int] = []
    paths: list[tuple[Floats, int]] = []
    # One figure at a time, since each may hold a mask as large as the picture.
    for at, figure in enumerate(figures_of(marks, view, canvas.width, canvas.height)):
        mark, (segments, joints, inside) = marks[at], figure
        if len(segments):
            paths.append((segments, layers[at]))
        else:
            boxes.append(at)
        if len(joints):
            paths.append((np.concatenate([joints, joints], axis=1), len(_BOTTOM_UP) + layers[at]))
        if mark.is_hatched:
            _hatch(canvas, inside or _all_of(*bounds[at].tolist()), line)
        elif inside and mark.outcome in ("TP", "FP", "FN") and mark.emphasis >= 0:
            _shade(canvas, inside, np.uint8(FILL_OPACITY), COLORS[mark.outcome])

    # All edgings go first, so that none covers the line of a shape that nearly coincides with its own.
    if boxes:
        boxes.sort(key=layers.__getitem__)
        edgings, lines = _pen_table(line).take([layers[at] for at in boxes], axis=1)
        # A thin line runs along the middle of where a thick one would.
        centred = bounds.take(boxes, axis=0) + ((line + 1 - lines[:, :1]) // 2 * _INWARD).astype(np.int32)
        canvas.stroke(centred, edgings)
        canvas.stroke(centred, lines)
    if paths:
        parts, kinds = zip(*sorted(paths, key=lambda path: path[1] % len(_BOTTOM_UP)), strict=True)
        segments, starts = np.concatenate(parts), np.array([0, *accumulate(map(len, parts))], np.int64)
        for own_pens in _pen_table(line).take(kinds, axis=1):
            canvas.trace(segments, starts, own_pens)
    return bounds


def _bounds(corners: Floats, line: int, width: int, height: int) -> Rectangles:
    points = corners + np.array([[0.5 - line // 2], [0.5 + line // 2]])
    np.minimum(points, [[width - line, height - line], [width, height]], out=points)
    np.maximum(points[:, 0], 0, out=points[:, 0])
    np.maximum(points[:, 1], points[:, 0] + line, out=points[:, 1])
    return np.asarray(points, np.int32).reshape(-1, 4)


@cache
def _pen_table(line: int) -> Integers:
    """(2, 2 * layers, 5) Edgings and lines: for each layer, and then for each layer's joints."""
    lines = [pens(outcome, line, emphasis) for outcome, emphasis in _BOTTOM_UP]
    joints = [[Pen(2 * width + 1, dash, 0, *rest) for width, dash, _, *rest in pair] for pair in lines]
    return np.array([*lines, *joints], np.int64).swapaxes(0, 1).copy()


def _all_of(left: int, top: int, right: int, bottom: int) -> Patch:
    return Patch(np.ones((bottom - top, right - left), np.uint8), left, top)


def _shade(canvas: Canvas, patch: Patch, opacity: Mask | np.uint8, color: str) -> None:
    stamp = [patch.mask.shape[1], patch.left, patch.top, paint(color), 0]
    canvas.stamp_each(patch.mask * opacity, np.array([stamp], np.int64))


def _hatch(canvas: Canvas, patch: Patch, line: int) -> None:
    height, width = patch.mask.shape
    starts = np.arange(0, width + height, 6 * max(line, 2), dtype=np.int32)
    lines = np.zeros((len(starts), 2, 2), np.int32)
    lines[:, 0, 0], lines[:, 1, 0], lines[:, 1, 1] = starts, starts - height, height
    hatching = cv2.polylines(np.zeros_like(patch.mask), list(lines), False, (153,), (line + 1) // 2)
    _shade(canvas, patch, np.asarray(hatching, np.uint8), palette.IGNORED)
