"""The key to a picture: a sample of each line with its count, then the protocol and the thresholds."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from detect_eval.kernels.place_labels import least_hiding
from detect_eval.visual.common import palette
from detect_eval.visual.overlay import text
from detect_eval.visual.overlay.canvas import Canvas, Rectangles
from detect_eval.visual.overlay.pixels import Pixels, filled
from detect_eval.visual.overlay.scene import Mark
from detect_eval.visual.overlay.style import WHITE, Pen, Style, paint, pens

Entry = tuple[str | None, str]
"""The outcome whose line is shown, if any, and the words."""

_LONG = {"TP": "hits", "FP": "false alarms", "FN": "misses", "ignored": "ignored"}
_GREY, _PANEL = paint("#C4C8CE"), paint(palette.INK, 0.85)


def entries(marks: Sequence[Mark], is_short: bool = False) -> tuple[Entry, ...]:
    counts = Counter(mark.outcome for mark in marks)
    listed = [
        (outcome, f"{outcome if is_short else word} {counts[outcome]}")
        for outcome, word in _LONG.items()
        if outcome != "ignored" or counts[outcome]
    ]
    return (*listed, ("truth", "truth")) if counts["truth"] and not is_short else tuple(listed)


class Legend:
    """At most as wide as the picture. `is_partial` says that not every box has its label."""

    def __init__(
        self, marks: Sequence[Mark], notes: Sequence[str], style: Style, room: int, is_partial: bool
    ) -> None:
        is_terse = room < 42 * style.font
        if is_partial and not is_terse:
            notes = [*notes, "some labels left out"]
        self._style, self._sample = style, (5 if is_terse else 8) * max(style.line, 2)
        self._placed: list[tuple[Entry, int, int, int]] = []  # with the width, left and top of the words
        line, pad = text.line_height(style.font), style.font // 4
        right, top = 0, pad - line
        for group in (entries(marks, is_terse), [(None, note) for note in notes]):
            left = room
            for outcome, words in group:
                width, indent = text.width(style.font, words), self._sample + pad if outcome else 0
                if left + indent + width > room:
                    left, top = pad, top + line
                self._placed.append(((outcome, words), width, left + indent, top))
                left += indent + width + pad
                right = max(right, left)
        self.width, self.height = min(right, room), top + line + pad

    def emptiest_corner(self, canvas: Canvas, bounds: Rectangles) -> Sequence[int]:
        """The rectangle that hides least of the boxes, and by preference the bottom left."""
        down, across = canvas.height - self.height, canvas.width - self.width
        spots = [(x, y, x + self.width, y + self.height) for y in (down, 0) for x in (0, across)]
        best: int = least_hiding(np.array(spots, np.int32), bounds)
        return spots[best]

    def draw(self, canvas: Canvas, x: int, y: int) -> None:
        rectangles = [(x, y, x + self.width, y + self.height)]
        strokes, stamps = [Pen(self.height, 1, 0, 0, _PANEL)], []
        for (outcome, _), width, left, top in self._placed:
            stamps.append((width, x + left, y + top, WHITE if outcome else _GREY, 0))
            if outcome:
                pen = pens(outcome, self._style.line, 0)[1]
                middle = y + top + (text.line_height(self._style.font) - pen.width + 1) // 2
                rectangles.append((x + left - self._sample, middle, x + left, middle + pen.width))
                strokes.append(pen)
        canvas.stroke(np.array(rectangles, np.int32), np.array(strokes, np.int64))
        masks = text.lines(self._style.font, [[words] for (_, words), *_ in self._placed])
        canvas.stamp_each(masks, np.array(stamps, np.int64))

    def below(self, picture: Pixels) -> Pixels:
        """A taller picture, with the legend on a strip of its own."""
        strip = Canvas(filled(picture.shape[1], self.height, palette.INK))
        self.draw(strip, 0, 0)
        return np.concatenate([picture, strip.painted()])
