"""The result of an evaluation, which delegates every question to the match table."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from detect_eval import metrics
from detect_eval.dataset import Dataset, Id
from detect_eval.errors import choose, plural
from detect_eval.joining.images import lacking_size
from detect_eval.lookup import find_class
from detect_eval.matching import Matcher, Outcomes
from detect_eval.metrics import average_precision
from detect_eval.metrics.slices import Slicer, Subset, group_images, select, value_text
from detect_eval.protocols import Protocol, find_threshold, valid_iou
from detect_eval.sharing import cached_property

if TYPE_CHECKING:
    from detect_eval.summary import Summary
    from detect_eval.table import Table

Answer = TypeVar("Answer")

KEPT_ANSWERS = 8


class Evaluation:
    """The result of `evaluate`. Undefined values are NaN.

    In every method, `iou` is any threshold from 0 to 1, `score` keeps the predictions that score at least
    that much (None keeps all), and `label` is a class's name or id (None pools all classes).
    """

    def __init__(
        self,
        truth: Dataset,
        predictions: Dataset,
        task: str,
        protocol: Protocol,
        subset: Subset | None = None,
        matcher: Matcher | None = None,
    ) -> None:
        """The Datasets must be joined and prepared. A `matcher` may bring tables matched elsewhere."""
        self.subset, self._rules_of_whole = subset or Subset(), protocol
        protocol = self.subset.rules(protocol)
        self.truth, self.predictions, self.task, self.protocol = truth, predictions, task, protocol
        self.matcher = matcher or Matcher(truth, predictions, task, protocol)
        self.tables = self.matcher.match_all(protocol.iou, protocol.sizes)
        self.class_scores = average_precision.score_classes(self.tables, protocol)
        self._class_metrics = average_precision.named_metrics(self.class_scores, protocol)
        self.metrics: dict[str, float] = average_precision.class_means(self._class_metrics)
        """AP, AP50, AP75, AP and AR by size, and AR at each cap: means over the classes with objects."""
        self._answers: dict[str, dict[Hashable, Any]] = {}

    @cached_property
    def per_class(self) -> Table:
        """A row a class: class_id, label, objects, predictions and every entry of `metrics`."""
        from detect_eval.table import Table

        classes = self.truth.classes
        totals = {
            "objects": self.tables[0].at(0).objects_per_class,
            "predictions": np.bincount(self.predictions.label, minlength=len(classes)),
        }
        return Table({"class_id": classes.ids, "label": classes.labels} | totals | self._class_metrics)

    @cached_property
    def notices(self) -> list[str]:
        """Where a number is right but may surprise. Clean input has none."""
        from detect_eval import notices

        return notices.collect(self.tables[0].at(0), self._rules_of_whole)

    def outcomes(self, iou: float = 0.5) -> Outcomes:
        """The match table's columns at one threshold. A threshold that it lacks is matched now."""
        iou = valid_iou(iou)

        def find_or_match() -> Outcomes:
            for table in self.tables:
                if (at := find_threshold(table.thresholds, iou)) is not None:
                    return table.at(at)
            return self.matcher.match([iou], self.protocol.sizes[:1]).at(0)

        return self._kept("outcomes", iou, find_or_match)

    def matches(self, iou: float = 0.5, score: float | None = None) -> Table:
        """A row for every prediction (TP, FP or ignored) in input order, then for every missed object."""
        return metrics.match_table.match_table(self.outcomes(iou), score, self.error_labels(iou, score))

    def counts(
        self, iou: float = 0.5, score: float | None = None, label: Id | None = None, level: str = "box"
    ) -> metrics.counts.Counts:
        """TP, FP, FN and TN of boxes, or at level "image" of images. Without a label, the micro average."""
        if choose({"box": False, "image": True}, level, "level"):
            return metrics.image_level.count(self._running(iou, label, level), score)
        return metrics.counts.count(self.outcomes(iou), score, self._class_index(label))

    def class_counts(self, iou: float = 0.5, score: float | None = None, beta: float = 1) -> Table:
        """A row a class: class_id, label, tp, fp, fn, tn, precision, recall and f_score."""
        return metrics.counts.class_table(self.outcomes(iou), score, beta)

    def macro(
        self, iou: float = 0.5, score: float | None = None, beta: float = 1
    ) -> metrics.counts.MacroAverage:
        """Precision, recall and F-beta, each averaged over the classes for which it is defined."""
        return metrics.counts.macro_average(self.class_counts(iou, score, beta))

    def per_image(
        self, iou: float = 0.5, score: float | None = None, label: Id | None = None, beta: float = 1
    ) -> Table:
        """A row an image: image_id, file_name, objects, tp, fp, fn, precision, recall and f_score."""
        return metrics.counts.image_table(self.outcomes(iou), score, beta, self._class_index(label))

    def pr_curve(
        self, iou: float = 0.5, label: Id | None = None, level: str = "box"
    ) -> metrics.curves.PRCurve:
        """Precision and recall at every distinct score, of boxes or at level "image" of images."""
        curve = choose(
            {"box": metrics.curves.pr_curve, "image": metrics.image_level.pr_curve}, level, "level"
        )
        return curve(self._running(iou, label, level))

    def roc_curve(
        self, iou: float = 0.5, level: str = "box", label: Id | None = None
    ) -> metrics.curves.ROCCurve:
        """The ROC curve and its AUC. The level says what a negative is.

        "box": a prediction that matches no object. "image": an image without the class.
        "area": the image area outside the class's objects, as boxes, masks or polygons.
        """
        levels = {"box": metrics.curves.box_roc_curve, "image": metrics.image_level.roc_curve, "area": None}
        if curve := choose(levels, level, "level"):
            return curve(self._running(iou, label, level))
        index, outcomes = self._class_index(label), self.outcomes(iou)
        return metrics.area_level.roc_curve(
            self._kept("area", iou, lambda: metrics.area_level.measure_coverage(self.matcher, outcomes)),
            index,
        )

    def froc_curve(self, iou: float = 0.5, label: Id | None = None) -> metrics.curves.FROCCurve:
        """Recall and miss rate against false positives per image, with the log-average miss rate."""
        return metrics.curves.froc_curve(self._running(iou, label), len(self.truth.images))

    def score_curve(
        self, iou: float = 0.5, beta: float = 1, label: Id | None = None
    ) -> metrics.curves.ScoreCurve:
        """Precision, recall and F-beta against the score threshold."""
        return metrics.curves.score_curve(self._running(iou, label), beta)

    def best_threshold(
        self,
        beta: float = 1,
        *,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fppi: float | None = None,
        iou: float = 0.5,
        label: Id | None = None,
    ) -> metrics.operating_points.OperatingPoint:
        """The score threshold with the best F-beta, or the best one within a limit.

        `min_precision` and `max_fppi` (false positives per image) maximise recall; `min_recall`, precision.
        """
        goal = metrics.operating_points.Goal(beta, min_precision, min_recall, max_fppi)
        return metrics.operating_points.best_threshold(
            self._running(iou, label), len(self.truth.images), goal
        )

    def class_thresholds(self, beta: float = 1, *, iou: float = 0.5, **limit: float | None) -> Table:
        """`best_threshold` for each class: class_id, label, score, its rates, tp, fp and fn."""
        return metrics.operating_points.class_thresholds(
            self.outcomes(iou), metrics.operating_points.Goal(beta, **limit)
        )

    def confusion(self, iou: float = 0.5, score: float | None = None) -> metrics.confusion.Confusion:
        """The confusion matrix, with a background row and column. It agrees exactly with `counts`."""
        return metrics.confusion.confuse(self.matcher, self.outcomes(iou), score)

    def error_labels(self, iou: float = 0.5, score: float | None = None) -> metrics.error_types.ErrorLabels:
        """The error type of each prediction and of each object, as arrays of codes."""
        outcomes = self.outcomes(iou)

        def label() -> metrics.error_types.ErrorLabels:
            types = self._kept(
                "error types", iou, lambda: metrics.error_types.type_false_positives(self.matcher, outcomes)
            )
            return metrics.error_types.label_errors(outcomes, *types, score)

        return self._kept("error labels", (iou, metrics.selection.valid_score(score)), label)

    def errors(
        self, iou: float = 0.5, score: float | None = None, label: Id | None = None
    ) -> metrics.error_costs.Errors:
        """How many errors there are of each of TIDE's six types, and the AP that each type costs."""
        index, labels = self._class_index(label), self.error_labels(iou, score)
        weigh = partial(metrics.error_costs.weigh_errors, self.outcomes(iou), labels, score, self.protocol)
        return self._kept("error costs", (iou, score), weigh).of(index)

    def lrp(self, iou: float = 0.5, label: Id | None = None) -> metrics.lrp.OptimalLRP:
        """Optimal LRP error and its three parts, as means over the classes and for each."""
        return metrics.lrp.optimal_lrp(self.outcomes(iou), self._class_index(label))

    def calibration(
        self, iou: float = 0.5, bins: int = 10, score: float | None = None, label: Id | None = None
    ) -> metrics.calibration.Calibration:
        """The expected calibration error and the reliability diagram. Scores must lie from 0 to 1."""
        return metrics.calibration.calibrate(self.outcomes(iou), bins, score, self._class_index(label))

    def box_regression(
        self, iou: float = 0.5, score: float | None = None, label: Id | None = None
    ) -> metrics.regression.BoxRegression:
        """Mean IoU, and RMSE and R² of centre and size, over the true positives."""
        return metrics.regression.box_regression(self.outcomes(iou), score, self._class_index(label))

    def count_regression(
        self, iou: float = 0.5, score: float | None = None, label: Id | None = None
    ) -> metrics.regression.Fit:
        """RMSE and R² of the number of predictions in an image, against its number of objects."""
        return metrics.regression.count_regression(self.per_image(iou, score, label))

    def slice(
        self,
        images: Iterable[Id] | None = None,
        *,
        where: Mapping[str, Any] | None = None,
        size: Sequence[float] | None = None,
    ) -> Evaluation:
        """The evaluation of a part, with every method of the whole. All conditions must hold.

        Args:
            images: ids or file names.
            where: attributes of the images, each with a value or a list of them: {"lighting": "dusk"}.
            size: the least and the greatest area in square pixels. Other objects are ignored.
        """
        if size is not None and self.truth.normalized:
            raise lacking_size(self.truth if len(self.truth) else self.predictions)
        subset = self.subset if size is None else self.subset.of_size(size)
        chosen, subset = select(self.truth.images, subset, images, where)
        sides = self.truth, self.predictions
        if len(chosen) < len(self.truth.images):
            sides = Slicer(*sides).keep(chosen)
        return Evaluation(*sides, self.task, self._rules_of_whole, subset)

    def slice_by(self, attribute: str) -> dict[Any, Evaluation]:
        """A slice for each value of an attribute of the images. Those that lack it are under None."""
        slicer, rules = Slicer(self.truth, self.predictions), (self.task, self._rules_of_whole)
        return {
            value: Evaluation(
                *slicer.keep(chosen), *rules, self.subset.given(f"{attribute} = {value_text(value)}")
            )
            for value, chosen in group_images(self.truth.images, attribute).items()
        }

    @property
    def summary(self) -> Summary:
        from detect_eval.summary import Summary

        lane = self.tables[0].at(0)
        return Summary(lane, self.task, self.protocol, str(self.subset), self.metrics, self.notices)

    def _class_index(self, label: Id | None) -> int | None:
        return None if label is None else find_class(self.truth.classes, label)

    def _running(self, iou: float, label: Id | None, level: str = "box") -> metrics.curves.RunningCounts:
        count = (
            metrics.curves.running_counts
            if level == "box"
            else partial(metrics.image_level.running_counts, self.matcher)
        )
        outcomes, index = self.outcomes(iou), self._class_index(label)
        return self._kept("running counts", (iou, index, level), lambda: count(outcomes, index))

    def _kept(self, kind: str, key: Hashable, compute: Callable[[], Answer]) -> Answer:
        """An answer, from among the last few of its kind if it is there."""
        answers = self._answers.get(kind, {})
        if key not in answers:
            # Replaced, not changed, so that other threads never see it half updated.
            answers = self._answers[kind] = dict([*answers.items(), (key, compute())][-KEPT_ANSWERS:])
        answer: Answer = answers[key]
        return answer

    def __str__(self) -> str:
        return self.summary.text()

    def _repr_html_(self) -> str:
        return self.summary.html(self.per_class)

    def __repr__(self) -> str:
        images = plural(len(self.truth.images), "image")
        return f"<Evaluation {self.task}, {self.protocol.name}: AP {self.metrics['AP']:.3f} on {images}>"
