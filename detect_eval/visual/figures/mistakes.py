"""What kind of mistakes a model makes: confusion, error types and reliability."""

from numbers import Integral

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from detect_eval.dataset import Id
from detect_eval.errors import InputError, show
from detect_eval.metrics.arithmetic import ratio
from detect_eval.metrics.error_types import ERROR_TYPES
from detect_eval.metrics.operating_points import score_text, shortest_equivalent
from detect_eval.summary import overlap_name
from detect_eval.table import rate_text
from detect_eval.visual.common.confusion_grid import ConfusionGrid
from detect_eval.visual.common.palette import INK
from detect_eval.visual.common.results import Results, ap_name, named, single
from detect_eval.visual.figures import style
from detect_eval.visual.figures.lines import UNIT_LIMITS, Lines, caption, guide, overlap, scope, titled
from detect_eval.visual.figures.text import as_text, shortened

MOST_SHOWN_WHOLE, SHOWN_OF_MANY, MOST_SHOWN = 20, 10, 200
LEAST_CELL_FOR_COUNT = 13  # points


def confusion(
    results: Results,
    *,
    ax: Axes | None = None,
    iou: float = 0.5,
    score: float | None = None,
    top: int | None = None,
) -> Axes:
    """One model's confusion matrix. Numbers are counts, and the shade is the cell's share of its row.

    Args:
        score: by default the threshold with the best F1.
        top: show this many classes, the most confused ones, and pool the rest. By default all classes
            up to 20, and of more than that 10.
    """
    name, result = single(results, "confusion")
    if top is not None and not (isinstance(top, Integral) and 1 <= top <= MOST_SHOWN):
        raise InputError(f"top must be a whole number from 1 to {MOST_SHOWN}, not {show(top)}.")
    if score is None and (best := result.best_threshold(iou=iou)).reached:
        score = shortest_equivalent(best.score, result.predictions)
    table = result.confusion(iou, score)
    grid = ConfusionGrid.of(table, table, top or MOST_SHOWN_WHOLE, top or SHOWN_OF_MANY)
    labels, counts = [shortened(label, 18) for label in grid.labels], grid.counts(table)
    side = max(style.COLUMN, 0.9 + 0.11 * len(labels))
    with style.drawing(ax, height=side - 0.15, width=side) as ax:
        shares = np.nan_to_num(ratio(counts, counts.sum(axis=1, keepdims=True)))
        edges = np.arange(len(labels) + 1) - 0.5
        shading = PowerNorm(0.6, 0, 1)  # lifts the small shares, which are the confusions
        cells = ax.pcolormesh(edges, edges, np.ma.masked_equal(shares, 0), cmap="Blues", norm=shading)
        ax.set(ylim=(edges[-1], edges[0]), aspect="equal")
        ax.vlines(edges, edges[0], edges[-1], style.GRID, linewidth=0.4)
        ax.hlines(edges, edges[0], edges[-1], style.GRID, linewidth=0.4)
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
        cell = 0.9 * min(ax.bbox.size) * 72 / ax.figure.dpi / len(labels)
        size = min(cell * 0.75, ax.get_xticklabels()[0].get_fontproperties().get_size())
        places = range(len(labels))
        ax.set_xticks(places, labels, rotation=45, ha="right", rotation_mode="anchor", fontsize=size)
        ax.set_yticks(places, labels, fontsize=size)
        as_text(*ax.get_xticklabels(), *ax.get_yticklabels())
        if cell >= LEAST_CELL_FOR_COUNT:
            for row, column in np.argwhere(counts).tolist():
                color = "white" if shares[row, column] > 0.45 else INK
                text, points = _compact(counts[row, column]), min(size, cell * 0.4)
                count = ax.text(
                    column, row, text, ha="center", va="center_baseline", color=color, size=points
                )
                count.set_in_layout(False)
        else:
            bar = ax.figure.colorbar(cells, cax=ax.inset_axes((1.03, 0, 0.03, 1)), ticks=[0, 0.1, 0.5, 1])
            bar.ax.tick_params(labelsize=size, length=0)
            bar.set_label("Share of the row", fontsize="small")
            bar.ax.spines[:].set_visible(False)
        text = titled(name, caption({name: result}, f"{overlap_name(result.task)} {iou:g}", _at_least(score)))
        text += f", the {len(labels) - 2} most confused classes" * bool(grid.pooled)
        style.frame(ax, "Predicted class", "True class", text, grid=None)
        return ax


def _at_least(score: float | None) -> str | None:
    return None if score is None else f"score ≥ {score_text(score)}"


def _compact(count: int) -> str:
    for unit, suffix in [(10**6, "M"), (10**3, "k")]:
        if count >= unit:
            return f"{count / unit:.{int(count < 9.95 * unit)}f}{suffix}"
    return str(count)


def errors(
    results: Results,
    *,
    ax: Axes | None = None,
    iou: float = 0.5,
    score: float | None = None,
    label: Id | None = None,
) -> Axes:
    """The AP that fixing each error type would gain. With one model, each bar also gives its count."""
    models = named(results)
    thickness = 0.8 / len(models)
    with style.drawing(ax, height=0.7 + len(ERROR_TYPES) * max(0.24, 0.12 * len(models))) as ax:
        lines = Lines(ax)
        for at, (name, result) in enumerate(models.items()):
            found = result.errors(iou, score, label)
            places = np.arange(len(ERROR_TYPES)) - 0.4 + thickness * (at + 0.5)
            costs = np.nan_to_num([found.cost[kind] for kind in ERROR_TYPES])
            bars = ax.barh(places, costs, thickness * 0.9, color=style.look(at)["color"], linewidth=0)
            texts = [
                rate_text(found.cost[kind]) + f"  (n = {found.counts[kind]:,})" * (len(models) == 1)
                for kind in ERROR_TYPES
            ]
            ax.bar_label(bars, texts, padding=2, fontsize="small")
            lines.add(bars[0], style.entry(name, f"{ap_name(iou)} {rate_text(found.ap)}"))
        ax.set_yticks(range(len(ERROR_TYPES)), ERROR_TYPES)
        ax.tick_params(axis="y", length=0)
        room = 1.7 if len(models) == 1 else 1.18
        ax.set(xlim=(0, max(ax.dataLim.xmax * room, 0.01)), ylim=(len(ERROR_TYPES) - 0.5, -0.5))
        ax.locator_params(axis="x", nbins=5)
        text = caption(models, f"{overlap(models)} {iou:g}", _at_least(score), scope(models, label, ""))
        style.frame(ax, f"{ap_name(iou)} gained by fixing the errors", "", text, grid="x")
        style.legend(ax, lines.handles, lines.labels, "below")
        return ax


def reliability(
    results: Results,
    *,
    ax: Axes | None = None,
    iou: float = 0.5,
    bins: int = 10,
    score: float | None = None,
    label: Id | None = None,
) -> Axes:
    """Precision against mean score in each bin, with ECE in the legend. Fuller bins have larger markers."""
    models = named(results)
    with style.drawing(ax) as ax:
        lines = Lines(ax)
        guide(ax, [0, 1], [0, 1])
        for at, (name, result) in enumerate(models.items()):
            found, look = result.calibration(iou, bins, score, label), style.look(at)
            text = style.entry(name, f"ECE {rate_text(found.ece)}")
            x, y = found.mean_score, found.precision
            lines.curve(x, y, text, linewidth=1, marker=style.marker(at), markersize=2.5, **look)
            area = 6 + 50 * np.sqrt(found.count / max(found.count.sum(), 1))
            ax.scatter(x, y, area, look["color"], marker=style.marker(at), lw=0, zorder=3, clip_on=False)
        ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
        text = caption(models, f"{overlap(models)} {iou:g}", _at_least(score), scope(models, label))
        return lines.finish(f"Mean score in each of {bins} bins", "Precision", text)
