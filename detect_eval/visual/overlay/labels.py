"""Words the labels, decides how much of each there is room for, and draws them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from math import inf, isnan
from typing import NamedTuple, TypeAlias

import numpy as np

from detect_eval.dataset import Classes
from detect_eval.kernels.paint import stamp
from detect_eval.kernels.place_labels import place
from detect_eval.output import printable
from detect_eval.visual.common import fonts
from detect_eval.visual.overlay import text
from detect_eval.visual.overlay.pixels import Pixels
from detect_eval.visual.overlay.scene import Mark
from detect_eval.visual.overlay.shapes import Rectangles
from detect_eval.visual.overlay.style import COLORS, INK, SHADE, WHITE, Style

Label: TypeAlias = tuple[text.Mask, text.Mask | None]
"""Class and score in the outcome's colour, and then IoU and error type on dark."""

MOST_COVERED = 0.22
"""The share of a picture that labels may hide."""

_URGENCY = {"FP": 0, "FN": 0, "TP": 1, "ignored": 2}
_ONE_LINE, _TWO_LINES, _SHORT = range(3)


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


def label_of(mark: Mark, font: int, width: int) -> Label:
    name, score, details = wording(mark)
    name = text.fitted(name, font, min(width - 3 * font, 16 * font))
    return text.joined(font, name, score), text.line(font, details) if details else None


class Placed(NamedTuple):
    outcome: str
    head: text.Mask
    head_corner: tuple[int, int]
    tail: text.Mask | None
    tail_corner: tuple[int, int]


class Labels:
    """The labels of one picture: as many, and as detailed, as there is room for. Errors come first."""

    def __init__(self, marks: Sequence[Mark], bounds: Rectangles, style: Style, shape: Sequence[int]) -> None:
        self._style, (self._height, self._width) = style, shape[:2]
        turns = sorted(
            (_turn(mark), at)
            for at, mark in enumerate(marks)
            if mark.outcome != "truth" and mark.emphasis >= 0
        )
        self.wanted = [marks[at] for _, at in turns]
        budget = MOST_COVERED * self._width * self._height / text.line_height(style.font)
        self.chosen = _within_budget(self.wanted, style.font, self._width, budget)
        self._boxes = bounds[
            [at for _, at in turns] + [at for at, mark in enumerate(marks) if mark.emphasis < 0]
        ]

    def placed(self, avoid: Sequence[int]) -> list[Placed]:
        """Those that find a place, clear of that rectangle."""
        line, count = text.line_height(self._style.font), len(self.chosen)
        widths = [(head.shape[1], 0 if tail is None else tail.shape[1]) for head, tail in self.chosen]
        sizes = [
            (head + tail, line, max(head, tail), 2 * line if tail else line, head, line)
            for head, tail in widths
        ]
        taken, forms = np.zeros((1 + count, 4), np.int32), np.full(count, -1, np.int32)
        taken[0], margin = avoid, (self._style.line + 1) // 2
        place(
            self._boxes,
            np.array(sizes, np.int32).reshape(-1, 3, 2),
            self._width,
            self._height,
            margin,
            taken,
            forms,
        )
        columns = self.wanted, self.chosen, forms.tolist(), taken[1:].tolist(), self._boxes[:count].tolist()
        return [
            _arranged(mark.outcome, label, form, spot, box)
            for mark, label, form, spot, box in zip(*columns, strict=False)
            if form >= 0
        ]


def _turn(mark: Mark) -> tuple[int, float]:
    return _URGENCY[mark.outcome], -mark.score if mark.is_prediction else -inf


def _arranged(outcome: str, label: Label, form: int, spot: Sequence[int], box: Sequence[int]) -> Placed:
    """The coloured part goes at the end that is nearer to the box, so that it is plain whose label it is."""
    (head, tail), (left, top, right, bottom) = label, spot
    if tail is None or form == _SHORT:
        return Placed(outcome, head, (left, top), None, (left, top))
    is_mirrored = box[0] - left > max(right - box[2], head.shape[1] // 2)
    head_left = right - head.shape[1] if is_mirrored else left
    tail_left = right - tail.shape[1] if is_mirrored == (form == _TWO_LINES) else left
    return Placed(outcome, head, (head_left, top), tail, (tail_left, bottom - len(tail)))


def draw_labels(picture: Pixels, labels: Sequence[Placed]) -> None:
    for label in labels:
        stamp_head(picture, label.head, label.outcome, *label.head_corner)
        if label.tail is not None:
            stamp(picture, label.tail, *label.tail_corner, WHITE, SHADE)


def stamp_head(picture: Pixels, head: text.Mask, outcome: str, left: int, top: int) -> None:
    stamp(picture, head, left, top, WHITE if outcome == "FP" else INK, text.paint(COLORS[outcome]))


def _within_budget(marks: Sequence[Mark], font: int, width: int, budget: float) -> list[Label]:
    """Labels of at most that total length for the first marks. Errors get details before hits get any."""
    labels: list[Label] = []
    for is_error, group in groupby(marks, lambda mark: mark.outcome in ("FP", "FN")):
        members = list(group)
        # Where hits are too many to label all, a few show what they are without burying the picture.
        if not is_error and 5 * font * len(members) > budget:
            budget /= 3
        whole = []
        for mark in members:
            label = label_of(mark, font, width)
            budget -= label[0].shape[1]
            if budget < 0:
                break
            whole.append(label)
        for head, tail in whole:
            budget -= 0 if tail is None else tail.shape[1]
            labels.append((head, tail if budget >= 0 else None))
        if len(whole) < len(members):
            break
    return labels
