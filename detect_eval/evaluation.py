"""The result of an evaluation, which delegates every question to the match table."""

from functools import cached_property

import numpy as np

from detect_eval import notices
from detect_eval.dataset import Dataset, Id
from detect_eval.errors import choose, plural
from detect_eval.lookup import find_class
from detect_eval.matching import Matcher, Outcomes
from detect_eval.metrics import average_precision, counts, curves
from detect_eval.metrics.counts import Counts, MacroAverage
from detect_eval.metrics.match_table import match_table
from detect_eval.protocols import Protocol, find_threshold, valid_iou
from detect_eval.summary import summary_text
from detect_eval.table import Table

KEPT_LANES = 8


class Evaluation:
    """The result of `evaluate`. Undefined values are NaN.

    In every method, `iou` is any threshold from 0 to 1, `score` keeps the predictions that score at least
    that much (None keeps all), and `label` is a class's name or id (None pools all classes).
    """

    def __init__(self, truth: Dataset, predictions: Dataset, task: str, protocol: Protocol) -> None:
        """The Datasets must be joined."""
        self.truth, self.predictions, self.task, self.protocol = truth, predictions, task, protocol
        self.matcher = Matcher(truth, predictions, task, protocol)
        self.tables = self.matcher.match_all(protocol.iou, protocol.sizes)
        self.class_scores = average_precision.score_classes(self.tables, protocol)
        self._class_metrics = average_precision.named_metrics(self.class_scores, protocol)
        self.metrics: dict[str, float] = average_precision.class_means(self._class_metrics)
        """AP, AP50, AP75, AP and AR by size, and AR at each cap: means over the classes with objects."""
        self._lanes: dict[float, Outcomes] = {}

    @cached_property
    def per_class(self) -> Table:
        """A row a class: class_id, label, objects, predictions and every entry of `metrics`."""
        classes = self.truth.classes
        totals = {
            "objects": self.tables[0].at(0).objects_per_class,
            "predictions": np.bincount(self.predictions.label, minlength=len(classes)),
        }
        return Table({"class_id": classes.ids, "label": classes.labels} | totals | self._class_metrics)

    @cached_property
    def notices(self) -> list[str]:
        """Where a number is right but may surprise. Clean input has none."""
        return notices.collect(self.tables[0].at(0), self.protocol)

    def outcomes(self, iou: float = 0.5) -> Outcomes:
        """The match table's columns at one threshold. A threshold that it lacks is matched now."""
        iou = valid_iou(iou)
        lanes = self._lanes
        if iou not in lanes:
            held = (
                table.at(at)
                for table in self.tables
                if (at := find_threshold(table.thresholds, iou)) is not None
            )
            lane = next(held, None) or self.matcher.match([iou], self.protocol.sizes[:1]).at(0)
            # Replaced, not changed, so that other threads never see it half updated.
            self._lanes = lanes = dict([*lanes.items(), (iou, lane)][-KEPT_LANES:])
        return lanes[iou]

    def matches(self, iou: float = 0.5, score: float | None = None) -> Table:
        """A row for every prediction (TP, FP or ignored) in input order, then for every missed object."""
        return match_table(self.outcomes(iou), score)

    def counts(self, iou: float = 0.5, score: float | None = None, label: Id | None = None) -> Counts:
        """TP, FP, FN and TN, with precision, recall and F-beta. Without a label, the micro average."""
        return counts.count(self.outcomes(iou), score, self._class_index(label))

    def class_counts(self, iou: float = 0.5, score: float | None = None, beta: float = 1) -> Table:
        """A row a class: class_id, label, tp, fp, fn, tn, precision, recall and f_score."""
        return counts.class_table(self.outcomes(iou), score, beta)

    def macro(self, iou: float = 0.5, score: float | None = None, beta: float = 1) -> MacroAverage:
        """Precision, recall and F-beta, each averaged over the classes for which it is defined."""
        return counts.macro_average(self.class_counts(iou, score, beta))

    def pr_curve(self, iou: float = 0.5, label: Id | None = None) -> curves.PRCurve:
        """Precision and recall at every distinct score."""
        return curves.pr_curve(self._running_counts(iou, label))

    def roc_curve(self, iou: float = 0.5, level: str = "box", label: Id | None = None) -> curves.ROCCurve:
        """The ROC curve and its AUC. At level "box", a negative is a prediction that matches no object."""
        return choose({"box": curves.box_roc_curve}, level, "level")(self._running_counts(iou, label))

    def _class_index(self, label: Id | None) -> int | None:
        return None if label is None else find_class(self.truth.classes, label)

    def _running_counts(self, iou: float, label: Id | None) -> curves.RunningCounts:
        return curves.running_counts(self.outcomes(iou), self._class_index(label))

    def __str__(self) -> str:
        return summary_text(
            self.truth, self.predictions, self.task, self.protocol, self.metrics, self.notices
        )

    def __repr__(self) -> str:
        images = plural(len(self.truth.images), "image")
        return f"<Evaluation {self.task}, {self.protocol.name}: AP {self.metrics['AP']:.3f} on {images}>"
