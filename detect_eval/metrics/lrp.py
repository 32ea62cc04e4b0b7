"""Optimal Localisation Recall Precision (Oksuz et al., 2018): an error from 0 to 1, so lower is better."""

from dataclasses import dataclass
from math import nan

import numpy as np

from detect_eval.dataset import Floats
from detect_eval.matching import HIGHEST_THRESHOLD, Outcomes
from detect_eval.metrics.arithmetic import mean_of_defined
from detect_eval.metrics.curves import running_counts
from detect_eval.table import Table

_PARTS = ("value", "localization", "false_positive", "false_negative")


@dataclass(frozen=True)
class OptimalLRP:
    """Means over the classes for which each is defined, every class at its own best threshold."""

    value: float
    localization: float
    """The mean of 1 - IoU over the true positives."""
    false_positive: float
    """1 - precision"""
    false_negative: float
    """1 - recall"""
    per_class: Table
    """A row a class: class_id, label, the four fields above, and the threshold as `score`."""


def optimal_lrp(outcomes: Outcomes, label: int | None) -> OptimalLRP:
    classes = outcomes.truth.classes
    chosen = list(range(len(classes))) if label is None else [label]
    looseness = np.zeros(len(outcomes.predictions))
    looseness[outcomes.pairs.prediction] = np.maximum(1 - outcomes.pairs.iou, 0)
    rows = np.array([_optimum(outcomes, index, looseness) for index in chosen]).reshape(-1, len(_PARTS) + 1)
    table = Table(
        {"class_id": classes.ids[chosen], "label": classes.labels[chosen]}
        | dict(zip([*_PARTS, "score"], rows.T, strict=True))
    )
    return OptimalLRP(**{part: mean_of_defined(table[part]) for part in _PARTS}, per_class=table)


def _optimum(outcomes: Outcomes, label: int, looseness: Floats) -> tuple[float, ...]:
    if not outcomes.objects_per_class[label]:
        return (nan,) * 5
    running, ranked = running_counts(outcomes, label), outcomes.ranking.ranked(label)
    points = np.flatnonzero(np.diff(running.tp, prepend=0))  # only a new hit can lower the error
    if not len(points):
        return 1, nan, nan, 1, nan
    tp, fp = running.tp[points], running.fp[points]
    loose = looseness.take(ranked[outcomes.true.take(ranked)]).cumsum()[tp - 1]
    slack = 1 - min(outcomes.iou_threshold, HIGHEST_THRESHOLD)
    error = (loose / slack + fp + running.objects - tp) / (fp + running.objects)
    at = np.argmin(error)
    counts = running.first(points[at] + 1)
    return (
        error[at],
        loose[at] / counts.tp,
        1 - counts.precision,
        1 - counts.recall,
        running.score[points[at]],
    )
