"""Precision against recall, and both against the score."""

import numpy as np
from matplotlib.axes import Axes

from detect_eval.dataset import Floats, Id
from detect_eval.errors import choose, plural
from detect_eval.evaluation import Evaluation
from detect_eval.metrics.curves import PRCurve, pr_curve, running_counts
from detect_eval.metrics.operating_points import score_text
from detect_eval.summary import overlap_name
from detect_eval.table import rate_text
from detect_eval.visual.common.palette import INK, MODELS
from detect_eval.visual.common.results import (
    Results,
    ap_name,
    class_ap,
    mean_ap,
    named,
    single,
)
from detect_eval.visual.figures import style
from detect_eval.visual.figures.lines import UNIT_LIMITS, Lines, caption, guide, overlap, scope, titled
from detect_eval.visual.figures.text import shortened

RECALLS = np.linspace(0, 1, 501)
ISO_F = (0.2, 0.4, 0.6, 0.8)


def pr(
    results: Results,
    *,
    ax: Axes | None = None,
    iou: float = 0.5,
    label: Id | None = None,
    average: str = "macro",
    level: str = "box",
) -> Axes:
    """Precision against recall, with lines of equal F1.

    Args:
        results: what `evaluate` returns, or a dict of those by the models' names.
        label: draw this class alone.
        average: "macro" is the mean of the classes' interpolated curves, whose area is the AP in the legend.
            "micro" pools the classes under one score threshold, as `pr_curve` does, and marks the best F1.
        level: "image" asks only whether a class is present in an image. Its classes are always pooled.
    """
    models = named(results)
    is_mean = choose({"macro": True, "micro": False}, average, "average") and label is None and level == "box"
    with style.drawing(ax) as ax:
        lines = _pr_axes(ax)
        for at, (name, result) in enumerate(models.items()):
            look = style.look(at)
            measure = f"{ap_name(iou)} {rate_text(mean_ap(result, iou, label))}"
            if is_mean:
                lines.curve(RECALLS, _mean(_envelopes(result, iou)[1]), style.entry(name, measure), **look)
                continue
            curve = result.pr_curve(iou, label=label, level=level)
            if level == "image":
                area = np.sum(np.diff(curve.recall, prepend=0) * curve.precision)
                measure = f"AP {rate_text(area if len(curve.score) else np.nan)}"
            else:
                best = result.best_threshold(iou=iou, label=label)
                measure += f", F1 {rate_text(best.f_score)}"
                lines.point(best.recall, best.precision, color=look["color"])
            recall, precision = np.append(0, curve.recall), np.append(curve.precision[:1], curve.precision)
            lines.curve(
                recall[: len(precision)], precision, style.entry(name, measure), drawstyle="steps-pre", **look
            )
        if level == "image":
            _baselines(lines, curve)
        classes = scope(models, label, "mean over classes" if is_mean else "classes pooled")
        measured = "image level" if level == "image" else f"{overlap(models)} {iou:g}"
        return lines.finish("Recall", "Precision", caption(models, measured, classes))


def pr_per_class(results: Results, *, ax: Axes | None = None, iou: float = 0.5) -> Axes:
    """One model's interpolated curve for each class. With more than 8 classes, bands show their spread."""
    name, result = single(results, "pr_per_class")
    classes, envelopes = _envelopes(result, iou)
    ap = class_ap(result, iou)
    with style.drawing(ax) as ax:
        lines = _pr_axes(ax)
        if len(classes) <= len(MODELS):
            for at, (index, envelope) in enumerate(zip(classes, envelopes, strict=True)):
                text = style.entry(shortened(result.truth.classes.labels[index], 18), rate_text(ap[index]))
                lines.curve(RECALLS, envelope, text, linewidth=1, **style.look(at))
        else:
            for share, alpha in [(90, 0.15), (50, 0.3)]:
                low, high = np.percentile(envelopes, [50 - share / 2, 50 + share / 2], axis=0)
                band = ax.fill_between(RECALLS, low, high, color=MODELS[0], alpha=alpha, linewidth=0)
                lines.add(band, f"middle {share}% of classes")
        text = f"mean ({ap_name(iou)} {rate_text(mean_ap(result, iou))})"
        lines.curve(RECALLS, _mean(envelopes), text, color=INK, linewidth=1.8)
        text = caption({name: result}, f"{overlap_name(result.task)} {iou:g}", plural(len(classes), "class"))
        return lines.finish("Recall", "Precision", titled(name, text))


def f_score(
    results: Results, *, ax: Axes | None = None, iou: float = 0.5, beta: float = 1, label: Id | None = None
) -> Axes:
    """F-beta against the score threshold, with its peak. One model also gets its precision and recall."""
    models = named(results)
    with style.drawing(ax) as ax:
        lines = Lines(ax)
        for at, (name, result) in enumerate(models.items()):
            curve = result.score_curve(iou, beta, label)
            best = result.best_threshold(beta, iou=iou, label=label)
            measure = f"F{beta:g} {rate_text(best.f_score)}"
            if best.reached:
                measure += f" at {score_text(best.score, result.predictions)}"
            look = style.look(at)
            lines.curve(
                curve.score, curve.f_score, style.entry(name, measure), drawstyle="steps-post", **look
            )
            lines.point(best.score, best.f_score, color=look["color"])
        if len(models) == 1:
            for at, (rate, values) in enumerate(
                [("precision", curve.precision), ("recall", curve.recall)], 1
            ):
                lines.curve(curve.score, values, rate, drawstyle="steps-post", linewidth=1, **style.look(at))
        if ax.dataLim.xmin >= 0 and ax.dataLim.xmax <= 1:
            ax.set_xlim(UNIT_LIMITS)
        ax.set_ylim(UNIT_LIMITS)
        rates = f"F{beta:g}" + ", precision, recall" * (len(models) == 1)
        return lines.finish(
            "Score threshold", rates, caption(models, f"{overlap(models)} {iou:g}", scope(models, label))
        )


def _pr_axes(ax: Axes) -> Lines:
    for f1 in ISO_F:
        least = f1 / (2 - f1)
        recall = np.geomspace(least, 1, 60)
        guide(ax, recall, f1 * recall / (2 * recall - f1))
        ax.annotate(
            f"F1 {f1:g}",
            (1, least),
            (3, 0),
            textcoords="offset points",
            va="center",
            fontsize="x-small",
            color=style.MUTED,
        )
    ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
    return Lines(ax)


def _baselines(lines: Lines, curve: PRCurve) -> None:
    """Always saying no has no precision, so all that can be shown is its recall of 0."""
    assert curve.always_yes is not None
    precision = curve.always_yes.precision
    guide(lines.ax, [0, 1], [precision, precision])
    lines.point(1, precision, f"always yes (precision {rate_text(precision)})", color=INK, marker="^")
    lines.point(0, 0, "always no (recall 0)", color=INK, marker="v")


def _envelopes(result: Evaluation, iou: float) -> tuple[list[int], Floats]:
    """The classes with objects, and for each the best precision at each of RECALLS or beyond."""
    outcomes = result.outcomes(iou)
    classes = np.flatnonzero(outcomes.objects_per_class).tolist()
    envelopes = np.empty((len(classes), len(RECALLS)))
    for envelope, index in zip(envelopes, classes, strict=True):
        curve = pr_curve(running_counts(outcomes, index))
        best_from = np.maximum.accumulate(np.append(curve.precision, 0)[::-1])[::-1]
        envelope[:] = best_from[np.searchsorted(curve.recall, RECALLS)]
    return classes, envelopes


def _mean(envelopes: Floats) -> Floats:
    return envelopes.mean(axis=0) if len(envelopes) else np.full(len(RECALLS), np.nan)
