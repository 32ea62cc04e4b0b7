"""The key to a picture: a sample of each line with its count, then the protocol and the thresholds."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from detect_eval.kernels.paint import stamp, stroke
from detect_eval.kernels.place_labels import least_hiding
from detect_eval.visual.common import palette
from detect_eval.visual.overlay import text
from detect_eval.visual.overlay.canvas import Canvas, Rectangles
from detect_eval.visual.overlay.pixels import Pixels, filled
from detect_eval.visual.overlay.scene import Mark
from detect_eval.visual.overlay.style import WHITE, Style, pens

Entry = tuple[str | None, str]
"""The outcome whose line is shown, if any, and the words."""

_LONG = {"TP": "hits", "FP": "false alarms", "FN": "misses", "ignored": "ignored"}
_GREY = text.paint("#C4C8CE")


def entries(marks: Sequence[Mark], is_short: bool = False) -> tuple[Entry, ...]:
    counts = Counter(mark.outcome for mark in marks)
    listed = [
        (outcome, f"{outcome if is_short else word} {counts[outcome]}")
        for outcome, word in _LONG.items()
        if outcome != "ignored" or counts[outcome]
    ]
    return (*listed, ("truth", "truth")) if counts["truth"] and not is_short else tuple(listed)


def _is_narrow(style: Style, width: int) -> bool:
    """Whether the legend must be terse."""
    return width < 42 * style.font


def legend_for(
    marks: Sequence[Mark], notes: Sequence[str], style: Style, width: int, is_partial: bool
) -> Pixels:
    """A panel that is at most that wide. `is_partial` says that not every box has its label."""
    if is_partial and not _is_narrow(style, width):
        notes = [*notes, "some labels left out"]
    return _panel(entries(marks, _is_narrow(style, width)), tuple(notes), style, width)


@lru_cache(maxsize=16)
def _panel(counts: tuple[Entry, ...], notes: tuple[str, ...], style: Style, width: int) -> Pixels:
    font, line = style.font, text.line_height(style.font)
    pad, sample = font // 4, (5 if _is_narrow(style, width) else 8) * max(style.line, 2)
    placed, right, top = [], 0, pad - line
    for group in (counts, [(None, note) for note in notes]):
        left = width
        for outcome, words in group:
            mask, indent = text.line(font, words), sample + pad if outcome else 0
            if left + indent + mask.shape[1] > width:
                left, top = pad, top + line
            placed.append((outcome, mask, left + indent, top))
            left += indent + mask.shape[1] + pad
            right = max(right, left)

    panel = filled(min(right, width), top + line + pad, palette.INK)
    samples, sample_pens = [], []
    for outcome, mask, left, top in placed:
        stamp(panel, mask, left, top, WHITE if outcome else _GREY, 0)
        if outcome:
            pen = pens(outcome, style.line, 0)[1]
            middle = top + (line - pen.width + 1) // 2
            samples.append((left - sample, middle, left, middle + pen.width))
            sample_pens.append(pen)
    stroke(panel, 0, np.array(samples, np.int32), np.array(sample_pens, np.int64))
    return panel


def emptiest_corner(panel: Pixels, canvas: Canvas, bounds: Rectangles) -> Sequence[int]:
    """The rectangle for the panel that hides least of the boxes, and by preference the bottom left."""
    height, width = panel.shape[:2]
    down, across = canvas.height - height, canvas.width - width
    spots = [(x, y, x + width, y + height) for y in (down, 0) for x in (0, across)]
    best: int = least_hiding(np.array(spots, np.int32), bounds)
    return spots[best]


def with_panel_below(picture: Pixels, panel: Pixels) -> Pixels:
    strip = filled(picture.shape[1], len(panel), palette.INK)
    strip[:, : panel.shape[1]] = panel
    return np.concatenate([picture, strip])
