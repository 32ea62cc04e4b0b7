"""TP, FP, FN and TN at one IoU and score threshold, and the rates that follow from them."""

from dataclasses import dataclass
from math import nan
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.arrays import as_python
from detect_eval.dataset import Flags, Floats
from detect_eval.errors import InputError, show
from detect_eval.matching import Outcomes
from detect_eval.metrics.arithmetic import mean_of_defined, ratio
from detect_eval.metrics.selection import counted, shown
from detect_eval.table import Table


def f_score(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike, beta: float) -> Floats:
    """(1 + b²) TP / ((1 + b²) TP + b² FN + FP), which is 0 when there are errors but no TP."""
    if isinstance(beta, bool) or not isinstance(beta, Real) or not 1e-100 < as_python(beta) < 1e100:
        raise InputError(f"beta must be a positive number, such as 1 or 2, not {show(beta)}.")
    weight = float(beta) ** 2
    weighted_hits = np.multiply(tp, 1 + weight)
    return ratio(weighted_hits, weighted_hits + np.multiply(fn, weight) + np.asarray(fp))


@dataclass(frozen=True)
class Counts:
    """A confusion table. A rate whose denominator is 0, or that needs an absent `tn`, is NaN.

    >>> counts = Counts(tp=8, fp=8, fn=2)
    >>> counts.precision, counts.recall, round(counts.f_score(), 3)
    (0.5, 0.8, 0.615)
    """

    tp: int
    fp: int
    fn: int
    tn: int | None = None

    def __post_init__(self) -> None:
        for name, count in vars(self).items():
            if not (isinstance(count, Integral) and int(count) >= 0) and not (name == "tn" and count is None):
                raise InputError(f"{name} must be a whole number of at least 0, not {show(count)}.")

    @property
    def precision(self) -> float:
        """TP / (TP + FP)"""
        return float(ratio(self.tp, self.tp + self.fp))

    @property
    def recall(self) -> float:
        """TP / (TP + FN)"""
        return float(ratio(self.tp, self.tp + self.fn))

    @property
    def sensitivity(self) -> float:
        """Another name for recall, as is `tpr`."""
        return self.recall

    tpr = sensitivity

    def f_score(self, beta: float = 1) -> float:
        """The harmonic mean of precision and recall, with recall `beta` times as important."""
        return float(f_score(self.tp, self.fp, self.fn, beta))

    @property
    def jaccard(self) -> float:
        """TP / (TP + FP + FN)"""
        return float(ratio(self.tp, self.tp + self.fp + self.fn))

    @property
    def accuracy(self) -> float:
        """(TP + TN) / (TP + FP + FN + TN)"""
        return (
            nan if self.tn is None else float(ratio(self.tp + self.tn, self.tp + self.fp + self.fn + self.tn))
        )

    @property
    def specificity(self) -> float:
        """TN / (TN + FP)"""
        return nan if self.tn is None else float(ratio(self.tn, self.tn + self.fp))

    @property
    def fpr(self) -> float:
        """FP / (FP + TN)"""
        return nan if self.tn is None else float(ratio(self.fp, self.fp + self.tn))

    @property
    def always_yes(self) -> "Counts | None":
        """What flagging every positive and every negative would score. None without `tn`."""
        return None if self.tn is None else Counts(self.tp + self.fn, self.fp + self.tn, 0, 0)

    @property
    def always_no(self) -> "Counts | None":
        """What flagging nothing would score. None without `tn`."""
        return None if self.tn is None else Counts(0, 0, self.tp + self.fn, self.fp + self.tn)


@dataclass(frozen=True)
class MacroAverage:
    """Unweighted means over the classes for which each rate is defined."""

    precision: float
    recall: float
    f_score: float


def count_classes(outcomes: Outcomes, score: float | None) -> NDArray[np.intp]:
    """(4, classes) TP, FP, FN and TN. A TN is a prediction that matches nothing and is under the score."""
    predictions = outcomes.predictions
    is_shown = shown(outcomes, score)

    def per_class(chosen: Flags) -> NDArray[np.intp]:
        return np.bincount(predictions.label[chosen], minlength=len(predictions.classes))

    tp = per_class(outcomes.true & is_shown)
    fp, tn = per_class(outcomes.false & is_shown), per_class(outcomes.false & ~is_shown)
    return np.stack([tp, fp, outcomes.objects_per_class - tp, tn])


def count(outcomes: Outcomes, score: float | None, label: int | None) -> Counts:
    """One class's counts, or with None their sum over the classes (the micro average)."""
    table = count_classes(outcomes, score)
    return Counts(*(table.sum(axis=1) if label is None else table[:, label]).tolist())


def _rates(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike, beta: float) -> dict[str, Floats]:
    return {
        "precision": ratio(tp, np.add(tp, fp)),
        "recall": ratio(tp, np.add(tp, fn)),
        "f_score": f_score(tp, fp, fn, beta),
    }


def class_table(outcomes: Outcomes, score: float | None, beta: float) -> Table:
    tp, fp, fn, tn = count_classes(outcomes, score)
    classes = outcomes.truth.classes
    return Table(
        {"class_id": classes.ids, "label": classes.labels, "tp": tp, "fp": fp, "fn": fn, "tn": tn}
        | _rates(tp, fp, fn, beta)
    )


def image_table(outcomes: Outcomes, score: float | None, beta: float, label: int | None) -> Table:
    images, predictions = outcomes.truth.images, outcomes.predictions
    is_shown = shown(outcomes, score, label)
    objects = np.bincount(outcomes.truth.image[counted(outcomes, label)], minlength=len(images))
    tp, fp = (
        np.bincount(predictions.image[verdict & is_shown], minlength=len(images))
        for verdict in (outcomes.true, outcomes.false)
    )
    names = np.full(len(images), None) if images.names is None else images.names
    return Table(
        {"image_id": images.ids, "file_name": names, "objects": objects}
        | {"tp": tp, "fp": fp, "fn": objects - tp}
        | _rates(tp, fp, objects - tp, beta)
    )


def macro_average(classes: Table) -> MacroAverage:
    return MacroAverage(*(mean_of_defined(classes[rate]) for rate in ("precision", "recall", "f_score")))
