"""AP for each class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from detect_eval.errors import plural
from detect_eval.metrics.arithmetic import mean_of_defined
from detect_eval.summary import thresholds_text
from detect_eval.table import rate_text
from detect_eval.visual.common.results import Results, ap_name, class_ap, named
from detect_eval.visual.figures import style
from detect_eval.visual.figures.lines import UNIT_LIMITS, Lines, caption, overlap
from detect_eval.visual.figures.text import as_text, shortened

MOST_NAMED = 91  # COCO's category ids, which fill the height of a page
LEAST_ROW = 6.5  # points
ROOMY_ROW = 9


def ap_per_class(results: Results, *, ax: Axes | None = None, iou: float | None = None) -> Axes:
    """A row for each class with objects, sorted by the first model's AP.

    Where the axes have no room for every name, all classes are drawn and evenly spaced ones are named.

    Args:
        iou: give AP at this threshold alone, not averaged over the protocol's.
    """
    models = named(results)
    by_model = []
    for result in models.values():
        ap = result.per_class["AP"] if iou is None else class_ap(result, iou)
        by_model.append({name: v for name, v in zip(result.per_class["label"], ap, strict=True) if v >= 0})
    classes = list(dict.fromkeys(name for values in by_model for name in values))
    classes.sort(key=lambda name: -by_model[0].get(name, -1))
    rows, metric = np.arange(len(classes)), "AP" if iou is None else ap_name(iou)
    inches = 0.9 + len(rows) * (0.15 if len(rows) <= 30 else 0.095) if len(rows) <= MOST_NAMED else 3.8

    with style.drawing(ax, height=max(inches, 1.6)) as ax:
        if ax.figure.get_layout_engine() is None:
            points = ax.bbox.height * 72 / ax.figure.dpi
        else:
            points = max(ax.bbox.height / 0.77 * 72 / ax.figure.dpi - 50, 20)
        row = points / max(len(rows), 1)
        lines = Lines(ax)
        for at, (name, values) in enumerate(zip(models, by_model, strict=True)):
            ap = np.array([values.get(label, np.nan) for label in classes])
            color, size = style.look(at)["color"], float(np.clip(row * 0.5, 1.3, 4.5))
            look = {"color": color, "marker": style.marker(at), "linestyle": "none", "markeredgewidth": 0}
            ax.plot(ap, rows, markersize=size, clip_on=False, zorder=4 if at == 0 else 3, **look)
            if len(models) == 1:
                ax.hlines(rows, 0, ap, color, linewidth=min(1, row * 1.5), alpha=0.45)
            mean = mean_of_defined(ap)
            ax.axvline(mean, color=color, linewidth=0.6, linestyle=(0, (3, 2)))
            lines.add(Line2D([], [], markersize=4.5, **look), style.entry(name, f"mean {rate_text(mean)}"))
        fitting = len(rows) if row >= LEAST_ROW else max(int(points / ROOMY_ROW / 1.3), 2)
        shown = np.linspace(0, len(rows) - 1, fitting).round().astype(int)
        ax.set_yticks(shown, [shortened(classes[at], 22) for at in shown])
        ax.tick_params(
            axis="y", length=0, pad=4, **({"labelsize": 6} if LEAST_ROW <= row < ROOMY_ROW else {})
        )
        as_text(*ax.get_yticklabels())
        margin = max(0.6, len(rows) / 80)
        ax.set(xlim=(0, UNIT_LIMITS[1]), ylim=(len(rows) - 1 + margin, -margin))
        used = (thresholds_text(own.protocol.iou if iou is None else [iou]) for own in models.values())
        thresholds = " and ".join(dict.fromkeys(text.partition(" in steps")[0] for text in used))
        sample = f"{plural(len(rows), 'class')}, {len(shown)} of them named" * (len(shown) < len(rows))
        style.frame(ax, metric, sample, caption(models, f"{overlap(models)} {thresholds}"))
        style.legend(ax, lines.handles, lines.labels, "below")
        return ax
