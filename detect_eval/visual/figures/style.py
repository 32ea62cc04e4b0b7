"""The look that all figures share. The caller's matplotlib settings never change."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import LayoutEngine
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from detect_eval.errors import InputError, show
from detect_eval.sharing import settings_lock
from detect_eval.visual.common.palette import INK, MODELS, PAPER
from detect_eval.visual.figures.text import as_text, shortened, without_ligatures

COLUMN = 3.4
"""The width of one column of a two-column paper, in inches."""
MOST_INSIDE_LEGEND = 5

DASHES = ("-", (0, (4, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (1, 1)), (0, (2.2, 1)))
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
MUTED, GUIDE, GRID = "#5A6069", "#B4B9C0", "#E9EBEE"

STYLE: dict[Any, Any] = {
    "figure.facecolor": PAPER,
    "axes.facecolor": PAPER,
    "font.size": 8,
    "axes.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.linewidth": 0.6,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.titley": 1,  # or each layout would measure all tick labels once more
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": GRID,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "text.color": INK,
}


def look(index: int) -> dict[str, Any]:
    """The colour and dashes of the model at this place, so that lines stay apart in grey print too."""
    return {"color": MODELS[index % len(MODELS)], "linestyle": DASHES[index % len(DASHES)]}


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


@contextmanager
def drawing(ax: Axes | None, height: float = 2.8, width: float = COLUMN) -> Iterator[Axes]:
    """The caller's axes in the caller's style, or else a new pyplot figure of this size in ours."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise InputError(f"ax must be one matplotlib Axes, not {show(ax)}.")
        yield ax
        return
    from matplotlib import pyplot

    with settings_lock, matplotlib.rc_context(STYLE):
        figure, own = pyplot.subplots(figsize=(width, height), layout="constrained", dpi=150)
        own.tick_params(labelsize=7, labelcolor=INK, color=MUTED, width=0.6, length=2.5, pad=2)
        own.tick_params(which="minor", color=MUTED, width=0.4, length=1.5)
        try:
            yield own
        except BaseException:
            pyplot.close(figure)
            raise
        _make_room_for_legend(figure, own)
        without_ligatures(*figure.findobj(Text))


def _make_room_for_legend(figure: Figure, ax: Axes) -> None:
    """A legend that would hide a curve goes below the axes. There it makes the figure taller."""
    # Laying out takes long and mostly enlarges the axes, so it is done only where they seem too small.
    if (box := ax.get_legend()) is not None and box.get_frame_on() and _hides_a_curve(box, ax):
        cast(LayoutEngine, figure.get_layout_engine()).execute(figure)
        if _hides_a_curve(box, ax):
            handles = cast(list[Artist], box.legend_handles)
            legend(ax, handles, [text.get_text() for text in box.get_texts()], "below")
    if (box := ax.get_legend()) is not None and not box.get_frame_on():
        figure.set_figheight(figure.get_figheight() + box.get_window_extent().height / figure.dpi)


def _hides_a_curve(box: Artist, ax: Axes) -> bool:
    extent = box.get_window_extent()
    curves = (line.get_path().transformed(line.get_transform()) for line in ax.lines)
    return any(curve.intersects_bbox(extent, filled=False) for curve in curves)


def frame(ax: Axes, x_label: str, y_label: str, caption: str, grid: Any = "both") -> None:
    """Name the axes, and say above them what was measured. `ax.set_title` replaces the caption."""
    ax.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    # Wrapped here, since matplotlib's own wrapping reads dollar signs as mathematics whatever it is told.
    letters = ax.bbox.width * 72 / ax.figure.dpi / (0.5 * matplotlib.rcParams["font.size"])
    lines = [line for part in caption.split("\n") for line in _wrapped(part, max(int(letters), 24))]
    as_text(ax.set_title("\n".join(lines), fontsize="small", color=MUTED, pad=4))
    if grid:
        ax.grid(axis=grid)


def _wrapped(text: str, letters: int) -> list[str]:
    """Broken between clauses where that is enough."""
    lines: list[str] = []
    for clause in re.split("(?<=[,:;]) ", text):
        if lines and len(lines[-1]) + len(clause) < letters:
            lines[-1] += f" {clause}"
        else:
            lines += textwrap.wrap(clause, letters)
    return lines


def legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], place: str = "best") -> None:
    """At that place in the axes, or "below" them, which is also where a long legend goes. Follows `frame`."""
    options: dict[str, Any] = {"loc": place, "framealpha": 0.85, "edgecolor": "none", "borderaxespad": 0.3}
    if place == "below" or len(labels) > MOST_INSIDE_LEGEND:
        columns = max(1, min(len(labels), 62 // (max(map(len, labels)) + 7)))
        options = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": columns, "frameon": False}
        taken = ax.xaxis.get_tightbbox() or ax.bbox
        lowered = ScaledTranslation(0, (taken.y0 - ax.bbox.y0) / ax.figure.dpi, ax.figure.dpi_scale_trans)
        options |= {"bbox_transform": ax.transAxes + lowered, "borderaxespad": 0.3, "columnspacing": 1.2}
    # The labels come afterwards, since matplotlib would hide one that starts with an underscore.
    box = ax.legend(
        handles, ["-"] * len(labels), fontsize="small", labelspacing=0.3, handletextpad=0.5, **options
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)
        as_text(text)


def entry(name: str, measure: str) -> str:
    """A legend's line, such as "ours (AUC 0.912)"."""
    return f"{shortened(name, 32)} ({measure})" if name else measure
