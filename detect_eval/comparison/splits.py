"""One model on two splits, such as training and test, whose images are resampled apart."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any, TypeAlias

import numpy as np

from detect_eval.comparison import cautions
from detect_eval.comparison.bootstrap import DEFAULT_RESAMPLES, Bootstrap, power_sums
from detect_eval.comparison.intervals import Support, metric_bounds, predicting_units
from detect_eval.comparison.models import Model, best_score, evaluate_models, rate_iou, require_same_rules
from detect_eval.comparison.results import Interval, Metrics, Results, data_text, with_threshold
from detect_eval.comparison.sheets import Cell, Sheet
from detect_eval.comparison.units import Grouping, Units
from detect_eval.dataset import Floats, Id
from detect_eval.errors import InputError, choose, plural, show, show_some
from detect_eval.evaluation import Evaluation
from detect_eval.formats import Source
from detect_eval.metrics.operating_points import score_text, threshold_text
from detect_eval.table import Table

Split: TypeAlias = Evaluation | tuple[Source, Source]


def gap(
    train: Split,
    test: Split,
    *,
    names: Sequence[str] = ("train", "test"),
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    confidence: float = 0.95,
    groups: Grouping = None,
    score: float | None = None,
    beta: float = 1,
    at_iou: float | None = None,
    **rules: Any,
) -> "Gap":
    """One model's results on two splits, and the first minus the second, overall and for each class.

    Each split is a pair (truth, predictions) or a result of `evaluate`. Without `score`, the threshold with
    the best F-beta on the first split serves for both. The other keywords are those of `compare`.
    """
    bootstrap = Bootstrap(resamples, seed, confidence)
    if isinstance(names, str) or len({*names, "gap"}) != 3 or len(names) != 2:
        raise InputError(f'names must be two different names other than "gap", not {show(names)}.')
    results = {}
    for name, split in zip(names, (train, test), strict=True):
        pair = (None, split) if isinstance(split, Evaluation) else split
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(
                f"A split must be (truth, predictions) or a result of evaluate(), not {show(split)}."
            )
        results[name], *more_runs = evaluate_models(pair[0], {name: pair[1]}, rules)[name]
        if more_runs:
            raise InputError(
                f"{show(name)} has several training runs, and gap() takes one. Pass each in turn."
            )
    one, other = results.values()
    require_same_rules(one, other, "The two splits")
    return Gap(results, bootstrap, groups, score, beta, at_iou)


class Gap(Results):
    """The result of `gap`. Classes are paired by name, and `label` None means overall."""

    def __init__(
        self,
        results: Mapping[str, Evaluation],
        bootstrap: Bootstrap,
        groups: Grouping,
        score: float | None,
        beta: float,
        at_iou: float | None,
    ) -> None:
        self.names = list(results)
        first = results[self.names[0]]
        iou = rate_iou(first, at_iou)
        best = best_score(first, iou, beta) if score is None else None
        self.score_is_best, score = best is not None, score if best is None else best
        self.score = -np.inf if score is None else score
        sides = [result.predictions for result in results.values()] if self.score_is_best else []
        self._threshold_text = threshold_text(self.score, *sides)
        self.units = {name: Units.of(result.truth.images, groups) for name, result in results.items()}
        self.data = {name: data_text(results[name], units) for name, units in self.units.items()}
        models = {name: Model([result], iou, self.score, beta) for name, result in results.items()}
        labels = {
            name: results[name].truth.classes.labels[model.metrics[0].rows[:-1]].tolist()
            for name, model in models.items()
        }
        one, other = labels.values()
        super().__init__(first, list(dict.fromkeys(one + other)), iou, beta, bootstrap)

        self.units_with_objects = max(units.count for units in self.units.values())
        self._intervals = {name: self._estimate(name, model, labels[name]) for name, model in models.items()}
        (a, a_low, a_high), (b, b_low, b_high) = self._intervals.values()
        # Newcombe's way to join two independent intervals keeps their asymmetry.
        below, above = np.hypot(a - a_low, b_high - b), np.hypot(a_high - a, b - b_low)
        self._intervals["gap"] = np.stack([a - b, a - b - below, a - b + above])
        if lone := sorted(set(one) ^ set(other)):
            self.notices.append(
                f"Only one split has objects of {plural(len(lone), 'class')}: {show_some(lone)}. "
                "The overall values are each split's own, so their gap partly reflects that."
            )
        self.notices += cautions.about_resamples(bootstrap)

    def _estimate(self, name: str, model: Model, labels: list[str]) -> Floats:
        """(3, metrics, both splits' classes + 1)"""
        units = self.units[name]
        support = Support.of(model.metrics[0], model.value, units)
        blocks = self.bootstrap.map(
            lambda weights, count: power_sums(model.deviations(weights, count)), units, self.names.index(name)
        )
        predicting, sums = predicting_units(model.metrics, units), np.asarray(sum(blocks))
        bounds = metric_bounds(model.value, sums, support.given(predicting), self.bootstrap.confidence)
        self.units_with_objects = min(self.units_with_objects, int(support.units[0, -1]))
        intervals = np.full((3, len(self.metrics), len(self.labels) + 1), np.nan)
        intervals[..., [*map(self._columns.__getitem__, labels), -1]] = model.value, *bounds
        notices = cautions.about_data(support, labels, units) + cautions.about_precision(
            support, predicting, units
        )
        self.notices += [f"{name}: {notice}" for notice in notices + model.runs[0].notices]
        return intervals

    def interval(self, split: str, metric: str = "AP", label: Id | None = None) -> Interval:
        return Interval(*choose(self._intervals, split, "A split")[self._at(metric, label)].tolist())

    def difference(self, metric: str = "AP", label: Id | None = None) -> Interval:
        """The first split's value minus the second's."""
        return self.interval("gap", metric, label)

    def table(self) -> Table:
        values = np.stack(list(self._intervals.values()), axis=1)
        table = self.long_table(
            {"split": list(self._intervals)}, dict(zip(Interval.__match_args__, values, strict=True))
        )
        return with_threshold(
            table, f"best on {self.names[0]}" if self.score_is_best else score_text(self.score)
        )

    def to_dict(self) -> dict[str, Any]:
        splits = [
            {"name": name, "images": len(units.of_image), "resampled_units": units.count}
            for name, units in self.units.items()
        ]
        threshold = {"score": self.score, "score_chosen_on": self.names[0] if self.score_is_best else None}
        return {
            "splits": splits,
            "intervals": self.table(),
            "notices": self.notices,
            "settings": self.settings | threshold,
        }

    def sheets(self, metrics: Metrics = None, per_class: bool = False) -> list[Sheet]:
        sheets, noun = (
            self._sheets(self.chosen_metrics(metrics, per_class), per_class),
            self.units[self.names[0]].noun,
        )
        return [self.explained(sheet, noun) for sheet in sheets]

    def _sheets(self, chosen: list[str], per_class: bool) -> list[Sheet]:
        columns = list(self._intervals)
        if not per_class:
            rows = [(self.headings[metric], self._cells(metric, None)) for metric in chosen]
            return [Sheet("Metric", columns, rows, self._caption("Results", chosen))]
        return [
            Sheet(
                "Class",
                columns,
                [(label, self._cells(metric, label)) for label in self.labels],
                self._caption(f"{self.headings[metric]} for each class", [metric]),
            )
            for metric in chosen
        ]

    def _cells(self, metric: str, label: str | None) -> list[Cell]:
        difference = self.difference(metric, label)
        is_clear = not isnan(difference.low) and not difference.low <= 0 <= difference.high
        splits = [Cell(*self.interval(name, metric, label).text()) for name in self.names]
        return [*splits, Cell(*difference.text("+"), "*" if is_clear else "")]

    def _caption(self, subject: str, metrics: list[str]) -> str:
        first, second = self.names
        origin = f", chosen for the best {self.headings['f_score']} on {first}" * self.score_is_best
        sentences = (
            f"{subject} on two splits.",
            self.rules_text(" and ".join(f"{name} has {data}" for name, data in self.data.items())),
            self.rates_text(metrics, self._threshold_text + origin),
            f"The gap is {first} minus {second}; * marks an interval that leaves out 0, with no correction "
            "for the number of rows.",
        )
        return " ".join(filter(None, sentences))

    def __repr__(self) -> str:
        return f"<Gap, {self.protocol.name}: AP {self.difference().text('+')[0]}>"
