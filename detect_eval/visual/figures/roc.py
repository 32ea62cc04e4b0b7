"""What is found against what is falsely raised: ROC, FROC and the miss rate."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter, NullLocator

from detect_eval.dataset import Floats, Id
from detect_eval.errors import choose
from detect_eval.metrics.curves import REFERENCE_FPPI, FROCCurve
from detect_eval.table import rate_text
from detect_eval.visual.common.palette import INK
from detect_eval.visual.common.results import Results, ap_name, mean_ap, named
from detect_eval.visual.figures import style
from detect_eval.visual.figures.lines import UNIT_LIMITS, Lines, caption, guide, overlap, scope

ROC_AXES = {
    "box": ("False positive rate (of unmatched predictions)", "True positive rate (of objects)"),
    "image": ("False positive rate (of images without the class)", "True positive rate (of images with it)"),
    "area": ("False positive rate (of background area)", "True positive rate (of object area)"),
}
MISS_RATE_TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1)
_PLAIN_NUMBERS = "{:g}".format


def roc(
    results: Results, *, ax: Axes | None = None, iou: float = 0.5, level: str = "box", label: Id | None = None
) -> Axes:
    """The ROC curve, with AUC in the legend. The level says what a negative is, as in `roc_curve`.

    At level "image", markers show the accuracy of always saying yes, and of always saying no.
    """
    models, axis_names = named(results), choose(ROC_AXES, level, "level")
    with style.drawing(ax) as ax:
        lines = Lines(ax)
        for at, (name, result) in enumerate(models.items()):
            curve = result.roc_curve(iou, level, label)
            # With no negative at all, the curve is the stretch of the left edge that the AUC stands for.
            fpr = np.nan_to_num(curve.fpr) if level == "box" else curve.fpr
            lines.curve(fpr, curve.tpr, style.entry(name, f"AUC {rate_text(curve.auc)}"), **style.look(at))
        if level != "box":  # chance has no fixed line where the detector makes its own negatives
            guide(ax, [0, 1], [0, 1])
        for answer, counts, shape in [("yes", curve.always_yes, "^"), ("no", curve.always_no, "v")]:
            if counts is not None:
                text = f"always {answer} (accuracy {rate_text(counts.accuracy)})"
                lines.point(counts.fpr, counts.recall, text, color=INK, marker=shape)
        ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
        measured = f"{level} level" + f", {overlap(models)} {iou:g}" * (level == "box")
        return lines.finish(*axis_names, caption(models, measured, scope(models, label)))


def froc(results: Results, *, ax: Axes | None = None, iou: float = 0.5, label: Id | None = None) -> Axes:
    """Recall against false positives per image, with AP in the legend."""
    models = named(results)
    curves = [result.froc_curve(iou, label) for result in models.values()]
    with style.drawing(ax) as ax:
        lines = _fppi_axes(ax, curves)
        for at, ((name, result), curve) in enumerate(zip(models.items(), curves, strict=True)):
            text = style.entry(name, f"{ap_name(iou)} {rate_text(mean_ap(result, iou, label))}")
            _draw_steps(lines, curve.fppi, curve.recall, text, at)
        ax.set_ylim(UNIT_LIMITS)
        text = caption(models, f"{overlap(models)} {iou:g}", scope(models, label))
        return lines.finish("False positives per image", "Recall", text)


def miss_rate(results: Results, *, ax: Axes | None = None, iou: float = 0.5, label: Id | None = None) -> Axes:
    """The miss rate against false positives per image, on logarithmic axes.

    The legend gives the log-average miss rate (LAMR), which is taken over the shaded range.
    """
    models = named(results)
    curves = [result.froc_curve(iou, label) for result in models.values()]
    lowest = min((curve.miss_rate[-1] for curve in curves if curve.miss_rate[-1] >= 0), default=0)
    floor = max((tick for tick in MISS_RATE_TICKS[:-2] if tick < lowest), default=MISS_RATE_TICKS[0])
    with style.drawing(ax) as ax:
        lines = _fppi_axes(ax, curves)
        ax.set(yscale="log", ylim=(floor, 1.03))
        steps = MISS_RATE_TICKS if floor < 0.3 else [tenths / 10 for tenths in range(1, 11)]
        ticks = [tick for tick in steps if tick >= floor]
        ax.set_yticks(ticks, map(_PLAIN_NUMBERS, ticks))
        ax.yaxis.set_minor_locator(NullLocator())
        ax.axvspan(REFERENCE_FPPI[0], REFERENCE_FPPI[-1], color=style.GRID, alpha=0.45, linewidth=0, zorder=0)
        for at, (name, curve) in enumerate(zip(models, curves, strict=True)):
            text = style.entry(name, f"LAMR {rate_text(curve.log_average_miss_rate)}")
            _draw_steps(lines, curve.fppi, curve.miss_rate.clip(min=floor / 2), text, at)
        text = caption(models, f"{overlap(models)} {iou:g}", scope(models, label))
        return lines.finish("False positives per image", "Miss rate", text)


def _fppi_axes(ax: Axes, curves: list[FROCCurve]) -> Lines:
    most = max([REFERENCE_FPPI[-1], *(curve.fppi[-1] for curve in curves)])
    ax.set(xscale="log", xlim=(REFERENCE_FPPI[0], most * 1.3))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: _PLAIN_NUMBERS(value)))
    ax.xaxis.set_minor_formatter(NullFormatter())
    return Lines(ax)


def _draw_steps(lines: Lines, fppi: Floats, rate: Floats, text: str, at: int) -> None:
    """A dot ends the curve where the model has no more predictions."""
    fppi, look = fppi.clip(min=lines.ax.get_xlim()[0]), style.look(at)
    lines.curve(fppi, rate, text, drawstyle="steps-post", **look)
    lines.point(fppi[-1], max(rate[-1], lines.ax.get_ylim()[0]), color=look["color"], markersize=4)
