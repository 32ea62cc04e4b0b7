"""A view is one model at one IoU threshold. The slider's stops are shared by all views."""

from collections.abc import Sequence
from math import ceil, floor, log10

import numpy as np

from detect_eval.evaluation import Evaluation
from detect_eval.metrics.confusion import Confusion
from detect_eval.metrics.operating_points import shortest_equivalent
from detect_eval.structs import struct
from detect_eval.visual.common.confusion_grid import ConfusionGrid

MOST_SHOWN_WHOLE, SHOWN_OF_MANY = 40, 24


@struct
class View:
    model: int
    result: Evaluation
    iou: float
    best: float | None
    """The threshold with the best F1, if there is any prediction."""
    score: float | None
    """The threshold that the gallery is chosen for."""
    confusion: Confusion
    """At that threshold."""
    grid: ConfusionGrid

    @classmethod
    def of(cls, model: int, result: Evaluation, iou: float, score: float | None) -> "View":
        point = result.best_threshold(iou=iou)
        best = shortest_equivalent(point.score, result.predictions) if point.reached else None
        score = best if score is None else score
        confusion = result.confusion(iou, score)
        grid = ConfusionGrid.of(confusion, result.confusion(iou), MOST_SHOWN_WHOLE, SHOWN_OF_MANY)
        return cls(model, result, iou, best, score, confusion, grid)


def slider_stops(views: Sequence[View]) -> list[float]:
    """Round numbers that span the scores, and each view's own thresholds. Large inputs get fewer."""
    scores = [view.result.predictions.scores for view in views if len(view.result.predictions)]
    work = sum(len(view.result.predictions) + 500 * len(view.result.truth.classes) for view in views)
    count = 100 if work <= 500_000 else 50 if work <= 2_000_000 else 20
    low, high = float(min(map(np.min, scores), default=0)), float(max(map(np.max, scores), default=1))
    if low >= 0 and 0.5 <= high <= 1:
        low, high = 0, 1
    own = {value for view in views for value in (view.best, view.score) if value is not None}
    return sorted({*_round_numbers(low, high, count), *own})


def _round_numbers(low: float, high: float, count: int) -> list[float]:
    least_step = high / count - low / count
    if least_step < 1e-300:
        return [low]
    power = floor(log10(least_step))
    unit = next(unit for unit in (1, 2, 5, 10) if unit * 10.0**power >= least_step * (1 - 1e-9))
    step = unit * 10.0**power
    stops = [float(f"{at * unit}e{power}") for at in range(floor(low / step), ceil(high / step) + 1)]
    return [min(stops[0], low), *stops[1:]]
