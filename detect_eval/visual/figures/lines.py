"""What the curve figures share: a line a model, thinned to what print can show, and the caption."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from detect_eval.dataset import Floats, Id
from detect_eval.evaluation import Evaluation
from detect_eval.lookup import find_class
from detect_eval.summary import overlap_name
from detect_eval.visual.common.thinning import outline
from detect_eval.visual.figures import style
from detect_eval.visual.figures.text import shortened

COLUMNS = 800
UNIT_LIMITS = (-0.01, 1.01)


@dataclass
class Lines:
    """Draws on one axes, and collects the legend."""

    ax: Axes
    handles: list[Artist] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)

    def curve(self, x: Floats, y: Floats, label: str, **look: Any) -> None:
        """x must be monotonic."""
        kept = outline(np.log(x) if self.ax.get_xscale() == "log" else x, y, COLUMNS)
        (line,) = self.ax.plot(x[kept], y[kept], label=label, zorder=3, **look)
        self.add(line, label)

    def point(self, x: float, y: float, label: str | None = None, **look: Any) -> None:
        look = {"marker": "o", "markeredgecolor": "white", "markeredgewidth": 0.6, "markersize": 5.5, **look}
        (dot,) = self.ax.plot([x], [y], linestyle="none", zorder=4, clip_on=False, **look)
        if label:
            self.add(dot, label)

    def add(self, handle: Artist, label: str) -> None:
        self.handles.append(handle)
        self.labels.append(label)

    def finish(self, x_label: str, y_label: str, caption: str, place: str = "best") -> Axes:
        style.frame(self.ax, x_label, y_label, caption)
        style.legend(self.ax, self.handles, self.labels, place)
        return self.ax


def guide(ax: Axes, x: Any, y: Any) -> None:
    """A faint line. Being a collection, it does not push the legend aside as a curve does."""
    points = np.column_stack([x, y])
    ax.add_collection(LineCollection([points], color=style.GUIDE, linewidth=0.5, linestyle="--", zorder=1))


def caption(models: Mapping[str, Evaluation], *parts: str | None) -> str:
    """The protocol, the task where it is not boxes, the slice, and whatever else decides the numbers."""
    rules = dict.fromkeys(
        result.protocol.name + ("" if result.task == "bbox" else f" {result.task}")
        for result in models.values()
    )
    slices = {str(result.subset) for result in models.values()}
    shared = shortened(slices.pop(), 40) if len(slices) == 1 else "different slices"
    return ", ".join([f"{' and '.join(rules)} protocol", *filter(None, [*parts, shared])])


def overlap(models: Mapping[str, Evaluation]) -> str:
    return " or ".join(dict.fromkeys(overlap_name(result.task) for result in models.values()))


def titled(name: str, text: str) -> str:
    """The caption of a figure that shows one model."""
    return f"{shortened(name, 24)}: {text}" if name else text


def scope(models: Mapping[str, Evaluation], label: Id | None, without: str = "classes pooled") -> str:
    """The class that a figure is about, or what it does with all of them."""
    classes = next(iter(models.values())).truth.classes
    if label is None and len(classes) != 1:
        return without
    return shortened(classes.labels[0 if label is None else find_class(classes, label)], 28)
