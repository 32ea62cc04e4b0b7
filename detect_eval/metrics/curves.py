"""Curves over the score threshold. All come from one running count, in which tied scores form one point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Flags, Floats, Rows
from detect_eval.kernels import running
from detect_eval.matching import Outcomes
from detect_eval.metrics.arithmetic import ratio
from detect_eval.metrics.counts import Counts, f_score
from detect_eval.structs import struct

REFERENCE_FPPI = tuple(10 ** (quarter / 4) for quarter in range(-8, 1))
LEAST_MISS_RATE = 1e-10  # keeps the logarithm finite, as in the Caltech scripts


@struct
class RunningCounts:
    """TP and FP among the cases that score at least `score`, for each distinct score, descending."""

    score: Floats
    tp: NDArray[np.int64]
    fp: NDArray[np.int64]
    objects: int
    """The positives, whether or not they have a score."""
    negatives: int

    def first(self, points: int) -> Counts:
        """The counts when the highest `points` scores are accepted."""
        tp, fp = (int(self.tp[points - 1]), int(self.fp[points - 1])) if points else (0, 0)
        return Counts(tp, fp, self.objects - tp, self.negatives - fp)


@dataclass(frozen=True, eq=False)
class PRCurve:
    """Precision and recall at each distinct score, highest first. Not interpolated."""

    precision: Floats
    recall: Floats
    score: Floats
    always_yes: Counts | None = None
    """At image level, what a detector that always says yes would score."""
    always_no: Counts | None = None


@dataclass(frozen=True, eq=False)
class ROCCurve:
    """False and true positive rates. The first point, at an infinite score, is the origin."""

    fpr: Floats
    tpr: Floats
    score: Floats
    auc: float
    always_yes: Counts | None = None
    """At image level, what a detector that always says yes would score."""
    always_no: Counts | None = None


@dataclass(frozen=True, eq=False)
class FROCCurve:
    """Recall and miss rate against false positives per image. The first point accepts nothing."""

    fppi: Floats
    recall: Floats
    miss_rate: Floats
    score: Floats
    log_average_miss_rate: float
    """The geometric mean of the miss rate at nine FPPI from 0.01 to 1. Lower is better."""


@dataclass(frozen=True, eq=False)
class ScoreCurve:
    """Precision, recall and F-beta at each distinct score, highest first."""

    score: Floats
    precision: Floats
    recall: Floats
    f_score: Floats
    beta: float


def count_down(ranked: Rows, scores: Floats, true: Flags, false: Flags, positives: int) -> RunningCounts:
    """From rows in descending order of score. Those that are neither true nor false do not count."""
    score, (tp, fp) = np.empty(len(ranked)), np.empty((2, len(ranked)), np.int64)
    points = running.count_down(ranked, scores, true.view(np.uint8), false.view(np.uint8), score, tp, fp)
    return RunningCounts(
        score[:points], tp[:points], fp[:points], positives, int(fp[points - 1]) if points else 0
    )


def running_counts(outcomes: Outcomes, label: int | None) -> RunningCounts:
    """For one class, or with None for all classes pooled."""
    objects, ranked = outcomes.objects_per_class, outcomes.ranking.ranked(label)
    positives = int(objects.sum() if label is None else objects[label])
    return count_down(ranked, outcomes.predictions.scores, outcomes.true, outcomes.false, positives)


def pr_curve(counts: RunningCounts) -> PRCurve:
    precision, recall = ratio(counts.tp, counts.tp + counts.fp), ratio(counts.tp, counts.objects)
    return PRCurve(precision, recall, counts.score.copy())


def score_curve(counts: RunningCounts, beta: float) -> ScoreCurve:
    curve, f_scores = pr_curve(counts), f_score(counts.tp, counts.fp, counts.objects - counts.tp, beta)
    return ScoreCurve(curve.score, curve.precision, curve.recall, f_scores, beta)


def area_under(fpr: Floats, tpr: Floats) -> float:
    return float(np.sum(np.diff(fpr) * (tpr[1:] + tpr[:-1])) / 2)


def roc_curve(counts: RunningCounts) -> ROCCurve:
    tpr, fpr = (
        ratio(np.append(0, counts.tp), counts.objects),
        ratio(np.append(0, counts.fp), counts.negatives),
    )
    auc = area_under(fpr, tpr) if counts.negatives else np.nan
    return ROCCurve(fpr, tpr, np.append(np.inf, counts.score), auc)


def box_roc_curve(counts: RunningCounts) -> ROCCurve:
    """The negatives are the predictions that match no object. TPR is recall, so it may end below 1."""
    curve = roc_curve(counts)
    return curve if counts.negatives else ROCCurve(curve.fpr, curve.tpr, curve.score, float(curve.tpr[-1]))


def froc_curve(counts: RunningCounts, images: int) -> FROCCurve:
    fppi, recall = ratio(np.append(0, counts.fp), images), ratio(np.append(0, counts.tp), counts.objects)
    miss_rate = 1 - recall
    sampled = miss_rate[np.searchsorted(fppi, REFERENCE_FPPI, side="right") - 1]
    log_average = float(np.exp(np.log(np.maximum(sampled, LEAST_MISS_RATE)).mean()))
    return FROCCurve(fppi, recall, miss_rate, np.append(np.inf, counts.score), log_average)
