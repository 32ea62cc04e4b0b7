"""Curves over the score threshold. All come from one running count, in which tied scores form one point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats
from detect_eval.matching import Outcomes
from detect_eval.metrics.arithmetic import ratio
from detect_eval.metrics.counts import f_score


@dataclass(frozen=True, eq=False)
class RunningCounts:
    """TP and FP among the predictions that score at least `score`, for each distinct score, descending."""

    score: Floats
    tp: NDArray[np.int64]
    fp: NDArray[np.int64]
    objects: int


@dataclass(frozen=True, eq=False)
class PRCurve:
    """Precision and recall at each distinct score, highest first. Not interpolated."""

    precision: Floats
    recall: Floats
    score: Floats


@dataclass(frozen=True, eq=False)
class ROCCurve:
    """False and true positive rates. The first point, at an infinite score, is the origin."""

    fpr: Floats
    tpr: Floats
    score: Floats
    auc: float


def running_counts(outcomes: Outcomes, label: int | None) -> RunningCounts:
    """For one class, or with None for all classes pooled."""
    rows = outcomes.ranking.ranked(label)
    rows = rows[outcomes.true.take(rows) | outcomes.false.take(rows)]
    score = outcomes.predictions.scores.take(rows)
    last_of_tie = np.flatnonzero(score != np.append(score[1:], np.nan)) if len(rows) else np.empty(0, np.intp)
    tp = np.cumsum(outcomes.true.take(rows), dtype=np.int64)[last_of_tie]
    objects = outcomes.objects_per_class
    return RunningCounts(
        score[last_of_tie], tp, last_of_tie + 1 - tp, int(objects.sum() if label is None else objects[label])
    )


def pr_curve(counts: RunningCounts) -> PRCurve:
    return PRCurve(ratio(counts.tp, counts.tp + counts.fp), ratio(counts.tp, counts.objects), counts.score)


def box_roc_curve(counts: RunningCounts) -> ROCCurve:
    """The negatives are the predictions that match no object. TPR is recall, so it may end below 1."""
    tp, fp = np.append(0, counts.tp), np.append(0, counts.fp)
    tpr, fpr = ratio(tp, counts.objects), ratio(fp, fp[-1])
    auc = np.sum(np.diff(fpr) * (tpr[1:] + tpr[:-1])) / 2 if fp[-1] else tpr[-1]
    return ROCCurve(fpr, tpr, np.append(np.inf, counts.score), float(auc))


def best_f_score_threshold(counts: RunningCounts, beta: float = 1) -> float | None:
    """The highest score at which F-beta peaks, or None without any prediction that counts."""
    if not len(counts.score):
        return None
    return float(counts.score[np.argmax(f_score(counts.tp, counts.fp, counts.objects - counts.tp, beta))])
