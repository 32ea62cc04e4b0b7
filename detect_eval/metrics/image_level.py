"""Detection as classification: is a class present in an image? Its best prediction there is the answer."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detect_eval.cases import among, cases, distinct
from detect_eval.dataset import Flags
from detect_eval.grouping import group_rows
from detect_eval.kernels.sorting import rank_in_class
from detect_eval.matching import Matcher, Outcomes
from detect_eval.metrics import curves
from detect_eval.metrics.counts import Counts
from detect_eval.metrics.curves import PRCurve, ROCCurve, RunningCounts
from detect_eval.metrics.selection import considered, valid_score


def running_counts(matcher: Matcher, outcomes: Outcomes, label: int | None) -> RunningCounts:
    """Over the cases (image, class) that have a prediction. One with only ignored objects is left out."""
    truth, predictions = outcomes.truth, outcomes.predictions
    of_class = np.ones(len(truth), bool) if label is None else truth.label == label
    present = distinct(cases(truth, of_class & outcomes.counted))
    annotated = distinct(cases(truth, of_class & ~matcher.roles.is_dropped))
    unclear = annotated[~among(annotated, present)]

    rows = outcomes.ranking.by_image.rows if label is None else outcomes.ranking.by_class[label]
    is_considered = considered(outcomes)
    if matcher.roles.complete_cases is not None:
        is_considered |= _in_positive_images(outcomes, present)
    by_image = group_rows(predictions.image, len(truth.images), rows[is_considered.take(rows)])
    rank, seen = np.empty(len(predictions), np.int32), np.zeros(len(truth.classes), np.int32)
    rank_in_class(by_image.rows, by_image.starts, predictions.label, seen, rank)
    best = by_image.rows[rank.take(by_image.rows) == 0]
    scored = cases(predictions, best)
    is_judged, is_present = np.zeros((2, len(predictions)), bool)
    is_judged[best], is_present[best] = ~among(scored, unclear), among(scored, present)

    ranked = outcomes.ranking.ranked(label)
    true, false = is_judged & is_present, is_judged & ~is_present
    counts = curves.count_down(ranked, predictions.scores, true, false, len(present))
    return replace(counts, negatives=_negatives(matcher, label, annotated))


def _in_positive_images(outcomes: Outcomes, present: NDArray[np.int64]) -> Flags:
    """Where not all objects are labelled, a stray box cannot be judged, but it still rightly says yes."""
    area, (_, low, high) = outcomes.predictions.area, outcomes.matches.sizes[outcomes.size]
    fits = outcomes.ranking.within_cap & (area > 0) & (area >= low) & (area <= high)
    fits[fits] = among(cases(outcomes.predictions, fits), present)
    return fits


def _negatives(matcher: Matcher, label: int | None, annotated: NDArray[np.int64]) -> int:
    """How many cases are known to hold no object."""
    images, classes = len(matcher.truth.images), len(matcher.truth.classes)
    if (complete := matcher.roles.complete_cases) is None:
        return images * (classes if label is None else 1) - len(annotated)
    empty = complete[~among(complete, annotated)]
    return len(empty) if label is None else int(np.count_nonzero(empty % classes == label))


def _with_unscored(counts: RunningCounts) -> RunningCounts:
    """Adds the cases without a prediction as a last point, at minus infinity."""
    rest = counts.first(len(counts.score))
    if not rest.fn and not rest.tn:
        return counts
    return replace(
        counts,
        score=np.append(counts.score, -np.inf),
        tp=np.append(counts.tp, counts.objects),
        fp=np.append(counts.fp, counts.negatives),
    )


def count(counts: RunningCounts, score: float | None) -> Counts:
    """With None, any prediction says yes."""
    if score is not None:
        counts = _with_unscored(counts)
    return counts.first(int(np.count_nonzero(counts.score >= valid_score(score))))


def pr_curve(counts: RunningCounts) -> PRCurve:
    nothing = counts.first(0)
    return replace(curves.pr_curve(_with_unscored(counts)), always_yes=nothing.always_yes, always_no=nothing)


def roc_curve(counts: RunningCounts) -> ROCCurve:
    nothing = counts.first(0)
    return replace(curves.roc_curve(_with_unscored(counts)), always_yes=nothing.always_yes, always_no=nothing)
