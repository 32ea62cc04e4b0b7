"""Words the labels, decides how much of each there is room for, and draws them."""

from collections.abc import Sequence
from functools import lru_cache
from math import isnan
from typing import TypeAlias

import numpy as np

from detect_eval.dataset import Classes
from detect_eval.kernels.paint import stamp
from detect_eval.kernels.place_labels import place
from detect_eval.output import printable
from detect_eval.visual.overlay import fonts, text
from detect_eval.visual.overlay.pixels import Pixels
from detect_eval.visual.overlay.scene import Mark
from detect_eval.visual.overlay.shapes import Rectangles
from detect_eval.visual.overlay.style import COLORS, INK, SHADE, WHITE, Style

Label: TypeAlias = tuple[text.Mask, text.Mask | None]
"""Class and score in the outcome's colour, and then IoU and error type on dark."""

MOST_COVERED = 0.25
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
    # Rounded down, so that a false alarm at 0.499 does not seem to reach 0.5.
    overlap = "" if isnan(mark.iou) else f"IoU {int(mark.iou * 100 + 1e-9) / 100:.2f}"
    return class_name(mark), score, f"{overlap} {mark.error or ''}".strip()


def label_of(mark: Mark, font: int, width: int) -> Label:
    name, score, details = wording(mark)
    name = text.fitted(name, font, min(width - 3 * font, 16 * font))
    head = text.line(font, name, score) if score else text.line(font, name)
    return head, text.line(font, details) if details else None


def draw_labels(
    picture: Pixels,
    marks: Sequence[Mark],
    bounds: Rectangles,
    style: Style,
    avoid: Sequence[Sequence[int]] = (),
) -> Rectangles:
    """Errors come first, and the most confident among them. Returns where the labels went."""
    height, width = picture.shape[:2]
    line = text.line_height(style.font)
    wanted = [at for at, mark in enumerate(marks) if is_labelled(mark)]
    wanted.sort(
        key=lambda at: (_URGENCY[marks[at].outcome], -marks[at].score if marks[at].is_prediction else -np.inf)
    )
    labels = _within_budget(
        [marks[at] for at in wanted], style.font, width, MOST_COVERED * width * height / line
    )
    if not labels:
        return np.empty((0, 4), np.int32)

    widths = [(head.shape[1], 0 if tail is None else tail.shape[1]) for head, tail in labels]
    forms = [(head + tail, line, max(head, tail), 2 * line, head, line) for head, tail in widths]
    others = [at for at, mark in enumerate(marks) if mark.outcome != "truth" and not is_labelled(mark)]
    taken = np.zeros((len(avoid) + len(labels), 4), np.int32)
    taken[: len(avoid)] = np.reshape(avoid, (-1, 4))
    chosen = np.full(len(labels), -1, np.int32)
    sizes = np.array(forms, np.int32).reshape(-1, 3, 2)
    place(bounds[wanted + others], sizes, width, height, (style.line + 1) // 2, taken, chosen)

    spots = taken[len(avoid) :]
    for at, (head, tail), form, spot in zip(wanted, labels, chosen.tolist(), spots.tolist(), strict=False):
        if form >= 0:
            left, top = spot[:2]
            stamp_head(picture, head, marks[at].outcome, left, top)
            if tail is not None and form != _SHORT:
                corner = (left + head.shape[1], top) if form == _ONE_LINE else (left, top + line)
                stamp(picture, tail, *corner, WHITE, SHADE)
    return spots[chosen >= 0]


def is_labelled(mark: Mark) -> bool:
    return mark.outcome != "truth" and mark.emphasis >= 0


def stamp_head(picture: Pixels, head: text.Mask, outcome: str, left: int, top: int) -> None:
    stamp(picture, head, left, top, WHITE if outcome == "FP" else INK, text.paint(COLORS[outcome]))


def _within_budget(marks: Sequence[Mark], font: int, width: int, budget: float) -> list[Label]:
    """Labels of at most that total length. The last ones lose their details first, and are then left out."""
    labels = []
    for mark in marks:
        label = label_of(mark, font, width)
        if budget < label[0].shape[1]:
            break
        budget -= label[0].shape[1]
        labels.append(label)
    for at, (head, tail) in enumerate(labels):
        if tail is not None and (budget := budget - tail.shape[1]) < 0:
            labels[at] = head, None
    return labels
