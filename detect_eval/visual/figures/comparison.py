"""Figures of a comparison: curves with confidence bands, and a forest plot of the differences."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from detect_eval.comparison import Comparison
from detect_eval.dataset import Id
from detect_eval.errors import InputError, choose, show
from detect_eval.table import rate_text
from detect_eval.visual.common.results import ap_name, mean_ap
from detect_eval.visual.figures import style
from detect_eval.visual.figures.lines import UNIT_LIMITS, Lines, caption, overlap, scope
from detect_eval.visual.figures.roc import ROC_AXES
from detect_eval.visual.figures.text import as_text, shortened

CURVES = {
    "pr": (("Recall", "Precision"), "AP"),
    "roc": (ROC_AXES["box"], "roc_auc"),
    "froc": (("False positives per image", "Recall"), "log_average_miss_rate"),
}
"""Each curve's axes, and the metric in its legend."""
MOST_MARKS = 100


def bands(
    comparison: Comparison, curve: str = "pr", *, ax: Axes | None = None, label: Id | None = None
) -> Axes:
    """Every model's "pr", "roc" or "froc" curve, for one class or all pooled, with a pointwise band."""
    results = {name: model.runs[0] for name, model in _checked(comparison).models.items()}
    axis_names, metric = choose(CURVES, curve, "curve")
    curves = comparison.bands(curve, label)
    with style.drawing(ax) as ax:
        lines = Lines(ax)
        ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
        for at, (name, band) in enumerate(curves.items()):
            look = style.look(at)
            ax.fill_between(band.x, band.low, band.high, color=look["color"], alpha=0.18, linewidth=0)
            lines.curve(band.x, band.y, style.entry(name, _measure(comparison, name, metric, label)), **look)
        if curve == "froc":
            ax.set(xlim=band.x[[0, -1]], xscale="log")
            ax.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        spread = f"{comparison.bootstrap.level} bands"
        if np.isnan(band.low).all():
            spread = f"too few {comparison.units.noun}s for bands"
        text = caption(results, f"{overlap(results)} {comparison.iou:g}", scope(results, label), spread)
        return lines.finish(*axis_names, text, "lower left" if curve == "pr" else "lower right")


def _measure(comparison: Comparison, name: str, metric: str, label: Id | None) -> str:
    if metric != "AP":
        return f"{comparison.headings[metric]} {rate_text(comparison.interval(name, metric, label).value)}"
    of_runs = [mean_ap(run, comparison.iou, label) for run in comparison.models[name].runs]
    mean = "class mean " * (label is None and len(comparison.labels) > 1)  # not the pooled curve's area
    return f"{mean}{ap_name(comparison.iou)} {rate_text(float(np.mean(of_runs)))}"


def forest(
    comparison: Comparison,
    metric: str = "AP",
    *,
    ax: Axes | None = None,
    pairs: Sequence[tuple[str, str]] | None = None,
) -> Axes:
    """The difference for each class and overall, with its interval. Significant ones are filled in.

    By default every pair is drawn. Where that would take over 100 marks, the classes that differ most are.
    """
    metric, pairs = _checked(comparison).metric_named(metric), comparison.pairs if pairs is None else pairs
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError(
            f'A forest plot needs pairs of models, as in [("ours", "baseline")], not {show(pairs)}.'
        )
    labels = np.array([*comparison.labels, None], object)
    entries = [[comparison.difference(*pair, metric, label) for label in labels] for pair in pairs]
    value, low, high, p_value = (
        np.array([[getattr(entry, part) for entry in own] for own in entries])
        for part in ("value", "low", "high", "p_value")
    )
    # The bound nearer to 0 ranks the classes, or rare ones would crowd out those that are known to differ.
    evidence = np.nan_to_num(np.maximum(low, -high), nan=-2).max(axis=0)[:-1]
    kept = np.argsort(-evidence, kind="stable")[: max(MOST_MARKS // len(pairs), 5)]
    is_bare = np.isnan(low)
    if len(kept) < len(evidence) and not is_bare[:, kept].all():
        kept = kept[~is_bare[:, kept].all(axis=0)]  # which of the rare ones fit would be arbitrary
    rows = np.append(kept[np.argsort(-value[0, kept], kind="stable")], -1)
    y = np.append(np.arange(len(kept), dtype=float), len(kept) + 0.4)
    level, alpha = comparison.bootstrap.level, 1 - comparison.bootstrap.confidence

    opacity = np.where(is_bare, 0.35, 1)  # or marks without a bar would seem the most certain of all

    with style.drawing(ax, height=1 + len(rows) * (0.07 + 0.06 * len(pairs))) as ax:
        handles = []
        for at, offset in enumerate(np.linspace(-0.45, 0.45, len(pairs) + 2)[1:-1]):
            color, marker = style.look(at)["color"], style.marker(at)
            fills = np.where(p_value[at, rows] < alpha, color, "white").tolist()
            ax.hlines(y + offset, low[at, rows], high[at, rows], color=color, linewidth=1)
            ax.scatter(
                value[at, rows],
                y + offset,
                12,
                fills,
                marker=marker,
                edgecolors=[to_rgba(color, share) for share in opacity[at, rows]],
                linewidths=0.8,
                zorder=3,
            )
            handles.append(Line2D([], [], color=color, marker=marker, linewidth=1))
        ax.axvline(0, color=style.MUTED, linewidth=0.6)
        ax.axhline(y[-1] - 0.7, color=style.GUIDE, linewidth=0.5)
        ax.set_yticks(y, [*(shortened(label, 22) for label in labels[rows[:-1]]), "overall"])
        as_text(*ax.get_yticklabels())
        ax.set_ylim(y[-1] + 0.7, -0.7)
        cut = f"{len(kept)} of {len(labels) - 1} classes" if len(kept) < len(labels) - 1 else None
        results = {name: model.runs[0] for name, model in comparison.models.items()}
        text = caption(results, cut, f"{level} intervals\nfilled: p < {alpha:.3g} after Holm's correction")
        if (is_bare & ~np.isnan(value))[:, rows].any():
            text += f"\npale: too few {comparison.units.noun}s for an interval"
        style.frame(ax, f"Difference in {comparison.headings[metric]}", "", text, grid="x")
        style.legend(ax, handles, [f"{shortened(a, 20)} minus {shortened(b, 20)}" for a, b in pairs], "below")
        return ax


def _checked(comparison: Comparison) -> Comparison:
    if not isinstance(comparison, Comparison):
        raise InputError(f"This figure takes what compare() returns, not {show(comparison)}.")
    return comparison
