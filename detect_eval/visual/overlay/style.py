"""How thick lines and how large letters are, and what sets the outcomes apart besides colour."""

from functools import cache
from typing import NamedTuple

from detect_eval.visual.common import palette

SMALLEST_FONT = 9


@cache
def paint(color: str, opacity: float = 1) -> int:
    """A colour as the kernels take it."""
    return int.from_bytes(bytes([round(255 * opacity), *palette.rgb(color)]))


COLORS = palette.OUTCOMES | {"truth": palette.PAPER}
INK, WHITE = paint(palette.INK), paint(palette.PAPER)
# The ink and the paper of a label's head, by outcome, and of its details.
LABEL_PAINTS = {
    outcome: (WHITE if outcome == "FP" else INK, paint(color)) for outcome, color in COLORS.items()
}
DETAIL_PAINTS = WHITE, paint(palette.INK, 0.8)


class Style(NamedTuple):
    font: int
    line: int

    @classmethod
    def for_picture(cls, width: int, height: int, boxes: int = 0) -> "Style":
        """In proportion to the picture, so that it reads the same at any resolution, and finer in a crowd."""
        side = (width * height) ** 0.5 * max(0.55, min(1, 30 / max(boxes, 1)) ** 0.25)
        least_line = 2 if boxes <= 60 and side >= 150 else 1
        font = max(SMALLEST_FONT, min(round(side / 38), 11), round(side / 50))
        return cls(font, max(least_line, round(side / 270)))


class Pen(NamedTuple):
    """As the kernel takes it. Without a gap the line is solid, and `grow` widens each dash all round."""

    width: int
    dash: int
    gap: int
    grow: int
    color: int


@cache
def pens(outcome: str, line: int, emphasis: int) -> tuple[Pen, Pen]:
    """An edging that keeps the line visible on any background, and the line."""
    thin = (line + 1) // 2
    width = thin if outcome in ("truth", "ignored") or emphasis < 0 else line
    unit = max(line, 2)
    dash, gap = {"FP": (4 * unit, 2 * unit), "FN": (unit, unit), "ignored": (8 * unit, 2 * unit)}.get(
        outcome, (1, 0)
    )
    pen = Pen(width, dash, gap, 0, paint(COLORS[outcome], 0.75 if emphasis < 0 else 1))
    contrast = palette.PAPER if outcome == "FP" else palette.INK
    if emphasis > 0:
        return Pen(width, 1, 0, thin + 1, paint(contrast)), pen
    edging = paint(contrast, 0.25 if emphasis < 0 or outcome == "truth" else 0.55)
    return pen._replace(grow=(line + 2) // 4 or 1, color=edging), pen
