"""`stats`, and the lines that `summarize` prints. Scripts parse them, so they are pycocotools' exactly."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detect_eval.compat.accumulation import UNDEFINED
from detect_eval.compat.params import USUAL_CAP, Params
from detect_eval.dataset import Floats

_TITLES = {"precision": "Average Precision  (AP)", "recall": "Average Recall     (AR)"}


class Statistic(NamedTuple):
    array: str
    cap: int
    size: str = "all"
    iou: float | None = None

    def value(self, column: Callable[[str, int], Floats], params: Params) -> float:
        """`column(name, at)` is eval[name][..., at]."""
        levels = slice(None) if self.iou is None else np.asarray(params.iouThrs) == self.iou
        parts = [
            column(self.array, at)[..., size][levels]
            for size, label in enumerate(params.areaRngLbl[: len(params.areaRng)])
            for at, cap in enumerate(params.maxDets)
            if label == self.size and cap == self.cap
        ]
        chosen = parts[0] if len(parts) == 1 else np.moveaxis(np.array(parts), 0, -1)
        defined = chosen[chosen > UNDEFINED]
        return float(defined.mean()) if defined.size else UNDEFINED

    def line(self, value: float, params: Params) -> str:
        iou = f"{params.iouThrs[0]:.2f}:{params.iouThrs[-1]:.2f}" if self.iou is None else f"{self.iou:.2f}"
        setting = f"IoU={iou:<9} | area={self.size:>6} | maxDets={self.cap:>3}"
        return f" {_TITLES[self.array]} @[ {setting} ] = {value:.3f}"


def statistics(params: Params) -> list[Statistic]:
    caps, usual = list(params.maxDets), USUAL_CAP[params.iouType]
    # Without the usual cap, pycocotools gives -1 here.
    headline = usual if usual in caps else max(caps)
    if params.iouType == "keypoints":
        settings = [("all", None), ("all", 0.5), ("all", 0.75), ("medium", None), ("large", None)]
        return [Statistic(array, headline, *setting) for array in _TITLES for setting in settings]
    three = [*caps, caps[-1], caps[-1]][:3]
    sizes = "small", "medium", "large"
    return [
        Statistic("precision", headline),
        *(Statistic("precision", three[2], iou=iou) for iou in (0.5, 0.75)),
        *(Statistic("precision", three[2], size) for size in sizes),
        *(Statistic("recall", cap) for cap in three),
        *(Statistic("recall", three[2], size) for size in sizes),
    ]
