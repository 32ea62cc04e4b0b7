"""Words the labels, decides how much of each there is room for, and draws them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from math import inf, isnan
from typing import NamedTuple

import numpy as np

from detect_eval.dataset import Classes
from detect_eval.kernels.place_labels import place
from detect_eval.output import printable
from detect_eval.visual.common import fonts
from detect_eval.visual.overlay import text
from detect_eval.visual.overlay.canvas import Canvas, Rectangles
from detect_eval.visual.overlay.scene import Mark
from detect_eval.visual.overlay.style import DETAIL_PAINTS, LABEL_PAINTS, Style

MOST_COVERED = 0.22
"""The share of a picture that labels may hide."""

_URGENCY = {"FP": 0, "FN": 0, "TP": 1, "ignored": 2}
_ONE_LINE, _TWO_LINES = 0, 1  # the third form is the head alone


@lru_cache(maxsize=4096)
def _readable(name: str, id_: object) -> str:
    return name if fonts.can_draw(printable(name)) else f"class {id_}"


def class_name(mark: Mark) -> str:
    """The class's id stands in for a name that no installed font can draw."""
    classes = mark.source.classes
    return _readable(classes.labels[mark.label], classes.ids.item(mark.label))


def undrawable_classes(classes: Classes) -> list[str]:
    return [name for name in classes.labels.tolist() if not fonts.can_draw(printable(name))]


def wording(mark: Mark) -> tuple[str, str, str]:
    """The class, the score and the details. The last two may be empty."""
    score = format(mark.score, ".2f" if abs(mark.score) < 1000 else ".3g") if mark.is_prediction else ""
    if mark.outcome == "ignored":
        is_crowd = not mark.is_prediction and mark.source.is_crowd[mark.row]
        return class_name(mark), score, "crowd" if is_crowd else "ignored"
    overlap = "" if isnan(mark.iou) else f"{mark.overlap_name} {mark.shown_iou:.2f}"
    return class_name(mark), score, f"{overlap} {mark.error or ''}".strip()


class Label(NamedTuple):
    """A head of class and score in the outcome's colour, and a tail of IoU and error type on dark."""

    outcome: str
    head: tuple[str, str]
    head_width: int
    tail: str
    tail_width: int


class Part(NamedTuple):
    """A head or a tail in its place."""

    texts: Sequence[str]
    width: int
    left: int
    top: int
    ink: int
    paper: int


class Labels:
    """The labels of one picture: as many, and as detailed, as there is room for. Errors come first."""

    def __init__(self, marks: Sequence[Mark], bounds: Rectangles, style: Style, canvas: Canvas) -> None:
        self._style, self._canvas = style, canvas
        turns = sorted(
            (_URGENCY[mark.outcome], -mark.score if mark.is_prediction else -inf, at)
            for at, mark in enumerate(marks)
            if mark.outcome != "truth" and mark.emphasis >= 0
        )
        wanted = [turn[-1] for turn in turns]
        budget = MOST_COVERED * canvas.width * canvas.height / text.line_height(style.font)
        self._chosen = _within_budget([marks[at] for at in wanted], style.font, canvas.width, budget)
        self._boxes = bounds.take(wanted + [at for at, mark in enumerate(marks) if mark.emphasis < 0], axis=0)
        self._taken = np.zeros((1 + len(self._chosen), 4), np.int32)
        self._forms = np.zeros(len(self._chosen), np.int32)
        self._wanted = len(wanted)

    @property
    def is_partial(self) -> bool:
        """Whether some are left out: for lack of room, or once placed, of a place."""
        return len(self._chosen) < self._wanted or -1 in self._forms.tolist()

    def place(self, avoid: Sequence[int]) -> None:
        """Find each a form and a place, clear of that rectangle."""
        line, canvas = text.line_height(self._style.font), self._canvas
        forms = [
            (head + tail, line, max(head, tail), 2 * line if tail else line, head, line)
            for _, _, head, _, tail in self._chosen
        ]
        sizes, margin = np.array(forms, np.int32).reshape(-1, 3, 2), (self._style.line + 1) // 2
        self._taken[0], self._taken[1:], self._forms[:] = avoid, 0, -1
        place(self._boxes, sizes, canvas.width, canvas.height, margin, self._taken, self._forms)

    def parts(self) -> list[Part]:
        """The head goes at the end that is nearer to the box, so that it is plain whose label it is."""
        parts, line = [], text.line_height(self._style.font)
        columns = self._forms.tolist(), self._taken[1:].tolist(), self._boxes[: len(self._chosen)].tolist()
        for label, form, (left, top, right, bottom), box in zip(self._chosen, *columns, strict=True):
            outcome, head, head_width, tail, tail_width = label
            is_mirrored = box[0] - left > max(right - box[2], head_width // 2)
            if form >= 0:
                head_left = right - head_width if is_mirrored else left
                parts.append(Part(head, head_width, head_left, top, *LABEL_PAINTS[outcome]))
            if tail and form in (_ONE_LINE, _TWO_LINES):
                tail_left = right - tail_width if is_mirrored == (form == _TWO_LINES) else left
                parts.append(Part([tail], tail_width, tail_left, bottom - line, *DETAIL_PAINTS))
        return parts

    def draw(self) -> None:
        if parts := self.parts():
            masks = text.lines(self._style.font, [part.texts for part in parts])
            self._canvas.stamp_each(masks, np.array([part[1:] for part in parts], np.int64))


def _within_budget(marks: Sequence[Mark], font: int, width: int, budget: float) -> list[Label]:
    """Labels of at most that total length for the first marks. Errors get details before hits get any."""
    labels: list[Label] = []
    room = min(width - 3 * font, 16 * font)
    for is_error, group in groupby(marks, lambda mark: mark.outcome in ("FP", "FN")):
        members = list(group)
        # Where hits are too many to label all, a few show what they are without burying the picture.
        if not is_error and 5 * font * len(members) > budget:
            budget /= 3
        headed = []
        for mark in members:
            name, score, details = wording(mark)
            head = text.fitted(name, font, room), score
            budget -= (head_width := text.width(font, *head))
            if budget < 0:
                break
            headed.append((mark.outcome, head, head_width, details))
        for outcome, head, head_width, tail in headed:
            budget -= (tail_width := text.width(font, tail) if tail else 0)
            labels.append(Label(outcome, head, head_width, *((tail, tail_width) if budget >= 0 else ("", 0))))
        if len(headed) < len(members):
            break
    return labels
