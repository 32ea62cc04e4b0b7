"""The score threshold to deploy: the exact best one for a goal, among all distinct scores."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from math import inf, nan
from numbers import Real

import numpy as np

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError, show
from detect_eval.matching import Outcomes
from detect_eval.metrics.arithmetic import ratio
from detect_eval.metrics.counts import Counts, f_score
from detect_eval.metrics.curves import RunningCounts, running_counts
from detect_eval.structs import struct
from detect_eval.table import Table


@struct
class Goal:
    """The best F-beta, unless one of the three limits is set."""

    beta: float = 1
    min_precision: float | None = None
    min_recall: float | None = None
    max_fppi: float | None = None

    def __post_init__(self) -> None:
        limits = {name: limit for name, limit in vars(self).items() if name != "beta" and limit is not None}
        if len(limits) > 1:
            raise InputError(f"A threshold can serve one goal. Give only one of {' and '.join(limits)}.")
        for name, limit in limits.items():
            most, allowed = (inf, "of at least 0") if name == "max_fppi" else (1, "from 0 to 1")
            if isinstance(limit, bool) or not isinstance(limit, Real) or not 0 <= float(limit) <= most:
                raise InputError(f"{name} must be a number {allowed}, not {show(limit)}.")

    def __str__(self) -> str:
        if self.min_precision is not None:
            return f"the highest recall with a precision of at least {self.min_precision:g}"
        if self.min_recall is not None:
            return f"the highest precision with a recall of at least {self.min_recall:g}"
        if self.max_fppi is not None:
            return f"the highest recall with at most {self.max_fppi:g} false positives per image"
        return f"the best F{self.beta:g}"


@dataclass(frozen=True)
class OperatingPoint:
    """A threshold and what it gives. Where none meets the goal, `counts` is None and the rest is NaN."""

    score: float = nan
    precision: float = nan
    recall: float = nan
    f_score: float = nan
    fppi: float = nan
    counts: Counts | None = None

    @property
    def reached(self) -> bool:
        """Whether any threshold meets the goal."""
        return self.counts is not None


def best_threshold(running: RunningCounts, images: int, goal: Goal) -> OperatingPoint:
    at = _best_point(running, images, goal)
    if at is None:
        return OperatingPoint()
    counts = running.first(at + 1)
    rates = counts.precision, counts.recall, counts.f_score(goal.beta), counts.fp / images
    return OperatingPoint(float(running.score[at]), *rates, counts)


def _best_point(running: RunningCounts, images: int, goal: Goal) -> int | None:
    # A point without a new hit is never better than the one before it.
    points = np.append(0, np.flatnonzero(running.tp[1:] != running.tp[:-1]) + 1)[: len(running.tp)]
    tp, fp = running.tp.take(points), running.fp.take(points)
    if goal.min_recall is not None:
        # Of equal precisions, the last has the most recall.
        allowed = np.flatnonzero(ratio(tp, running.objects) >= goal.min_recall)[::-1]
        merit = ratio(tp, tp + fp)[allowed]
    elif goal.min_precision is not None:
        allowed = np.flatnonzero(ratio(tp, tp + fp) >= goal.min_precision)
        merit = tp[allowed].astype(float)
    elif goal.max_fppi is not None:
        allowed = np.flatnonzero(ratio(fp, images) <= goal.max_fppi)
        merit = tp[allowed].astype(float)
    else:
        allowed, merit = np.arange(len(tp)), f_score(tp, fp, running.objects - tp, goal.beta)
    return int(points[allowed[np.argmax(merit)]]) if len(allowed) else None


def class_thresholds(outcomes: Outcomes, goal: Goal) -> Table:
    classes, images = outcomes.truth.classes, len(outcomes.truth.images)
    points = [best_threshold(running_counts(outcomes, label), images, goal) for label in range(len(classes))]
    rates = {
        name: np.array([getattr(point, name) for point in points], float)
        for name in ("score", "precision", "recall", "f_score", "fppi")
    }
    counts = {
        name: np.array([getattr(point.counts, name, None) for point in points], object)
        for name in ("tp", "fp", "fn")
    }
    return Table({"class_id": classes.ids, "label": classes.labels} | rates | counts)


def shortest_equivalent(threshold: float, *predictions: Dataset) -> float:
    """A threshold that is short enough to read and type, and accepts the very same predictions."""
    next_lower = max(side.scores[side.scores < threshold].max(initial=-inf) for side in predictions)
    shorter = (float(Context(digits, ROUND_FLOOR).create_decimal(str(threshold))) for digits in range(3, 17))
    return next((value for value in shorter if value > next_lower), threshold)


def score_text(threshold: float, *predictions: Dataset) -> str:
    """A threshold as it must be typed to give the same counts. Given its predictions, it may be shorter."""
    value = shortest_equivalent(threshold, *predictions) if predictions else float(threshold)
    return str(value).removesuffix(".0")


def threshold_text(threshold: float | None, *predictions: Dataset) -> str:
    """Which predictions a threshold keeps, in words."""
    if threshold is None or threshold == -inf:
        return "any score"
    return f"score {score_text(threshold, *predictions)} or more"
