"""Several models on one ground truth, all scored on the same resamples."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.comparison import cautions
from detect_eval.comparison.bands import Band, curve_bands
from detect_eval.comparison.bootstrap import DEFAULT_RESAMPLES, Bootstrap, power_sums
from detect_eval.comparison.disagreement import disputed_objects, influential_images
from detect_eval.comparison.intervals import (
    Support,
    hidden_error,
    judge_difference,
    metric_bounds,
    predicting_units,
)
from detect_eval.comparison.layout import comparison_sheets
from detect_eval.comparison.models import Model, Models, evaluate_models, rate_iou
from detect_eval.comparison.results import (
    Difference,
    Interval,
    Metrics,
    Results,
    Runs,
    data_text,
    with_threshold,
)
from detect_eval.comparison.sheets import Sheet
from detect_eval.comparison.student import holm
from detect_eval.comparison.units import Grouping, Units
from detect_eval.comparison.weighted import Weights
from detect_eval.dataset import Floats, Id
from detect_eval.errors import InputError, choose, plural, show
from detect_eval.evaluation import Evaluation
from detect_eval.formats import Source
from detect_eval.metrics.operating_points import score_text
from detect_eval.table import Table


def compare(
    truth: Source | None,
    models: Models,
    *,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    confidence: float = 0.95,
    groups: Grouping = None,
    baseline: str | None = None,
    score: float | None = None,
    beta: float = 1,
    at_iou: float | None = None,
    **rules: Any,
) -> "Comparison":
    """Compare models by a paired bootstrap over the images.

    Args:
        truth: the ground truth, which is read once. May be None if the models are already evaluated.
        models: predictions or results of `evaluate` by name, or a list of paths. A list under one name
            holds the training runs of that model.
        groups: resample images in groups, named by an attribute of the images ("video_id"), by a compiled
            pattern that is searched in the file names, or by a dict from image id or file name to group.
        baseline: test each model against this one alone, rather than all pairs.
        score: the threshold of precision, recall and F-beta. By default each model's best on this data.
        at_iou: the IoU of those, of ROC AUC and of the miss rate. By default 0.5, or the lowest of `iou`.
        rules: `task`, `protocol`, `iou` and the other keywords of `evaluate`.
    """
    bootstrap = Bootstrap(resamples, seed, confidence)
    return Comparison(evaluate_models(truth, models, rules), bootstrap, groups, baseline, score, beta, at_iou)


class Comparison(Results):
    """The result of `compare`. `label` is a class's name or id, and None means overall."""

    def __init__(
        self,
        results: dict[str, list[Evaluation]],
        bootstrap: Bootstrap,
        groups: Grouping,
        baseline: str | None,
        score: float | None,
        beta: float,
        at_iou: float | None,
    ) -> None:
        self.names = list(results)
        self.pairs: list[tuple[str, str]] = list(combinations(self.names, 2))
        if baseline is not None:
            choose(results, baseline, "baseline")
            self.pairs = [(name, baseline) for name in self.names if name != baseline]
        first = results[self.names[0]][0]
        self.units = Units.of(first.truth.images, groups)
        iou = rate_iou(first, at_iou)
        self.models = {name: Model(runs, iou, score, beta) for name, runs in results.items()}
        self.score = score
        example = self.models[self.names[0]]
        self._class_rows = example.metrics[0].rows[:-1].tolist()
        super().__init__(first, first.truth.classes.labels[self._class_rows].tolist(), iou, beta, bootstrap)
        self.data = data_text(first, self.units)

        support = Support.of(example.metrics[0], example.value, self.units)
        predicting = {
            name: predicting_units(model.metrics, self.units) for name, model in self.models.items()
        }
        self._estimate(support, predicting)
        self.units_with_objects = int(support.units[0, -1])
        self.notices += cautions.about_data(support, self.labels, self.units)
        for name, own in predicting.items():
            self.notices += [f"{name}: {text}" for text in cautions.about_precision(support, own, self.units)]
        self.notices += cautions.about_resamples(bootstrap)
        for name, runs in results.items():
            self.notices += dict.fromkeys(f"{name}: {notice}" for run in runs for notice in run.notices)

    def _estimate(self, support: Support, predicting: dict[str, NDArray[np.intp]]) -> None:
        models, confidence = self.models, self.bootstrap.confidence

        def block_sums(weights: Weights, count: int) -> Floats:
            own = {name: model.deviations(weights, count) for name, model in models.items()}
            return np.stack(
                [*map(power_sums, own.values()), *(power_sums(own[a] - own[b]) for a, b in self.pairs)]
            )

        sums = np.asarray(sum(self.bootstrap.map(block_sums, self.units)))
        self._intervals = {
            name: np.stack(
                [model.value, *metric_bounds(model.value, own, support.given(predicting[name]), confidence)]
            )
            for (name, model), own in zip(models.items(), sums, strict=False)
        }
        differences = np.empty((len(self.pairs), 5, *support.units.shape))
        for entry, (a, b), own in zip(differences, self.pairs, sums[len(models) :], strict=True):
            values, both = (
                np.stack([models[a].value, models[b].value]),
                np.stack([predicting[a], predicting[b]]),
            )
            least_error, fewer = hidden_error(values, both, support), support.given(both.min(axis=0))
            entry[[0, 1, 2, 4]] = judge_difference(values[0] - values[1], own, fewer, confidence, least_error)
        # A family is what one table shows of one metric: its pairs, or its pairs in every class.
        differences[:, 3, :, -1] = holm(differences[:, 4, :, -1].T).T
        for metric in range(len(self.metrics)):
            of_classes = differences[:, 4, metric, :-1]
            differences[:, 3, metric, :-1] = holm(of_classes.ravel()).reshape(of_classes.shape)
        self._differences = dict(zip(self.pairs, differences, strict=True))

    def interval(self, model: str, metric: str = "AP", label: Id | None = None) -> Interval:
        """A model's value (the mean of its runs), with the uncertainty due to the choice of images."""
        return Interval(*choose(self._intervals, model, "A model")[self._at(metric, label)].tolist())

    def runs(self, model: str, metric: str = "AP", label: Id | None = None) -> Runs:
        """How the value varies between a model's training runs, on the same images."""
        values = choose(self.models, model, "A model").of_runs[self._at(metric, label)]
        return Runs(float(values.mean()), float(_deviation(values)), tuple(values.tolist()))

    def difference(self, model: str, other: str, metric: str = "AP", label: Id | None = None) -> Difference:
        """`model` minus `other`."""
        at = self._at(metric, label)
        self._pair(model, other)
        if (model, other) in self._differences:
            return Difference(*self._differences[model, other][at].tolist())
        if (other, model) not in self._differences:
            raise InputError(
                f"{show(model)} was not tested against {show(other)}. Name two models, and if there is "
                "a baseline, let it be one of them."
            )
        value, low, high, *p_values = self._differences[other, model][at].tolist()
        return Difference(0 - value, 0 - high, 0 - low, *p_values)

    def disagreements(self, model: str, other: str) -> Table:
        """The objects that one model finds and the other misses, each at its score threshold.

        Columns: found_by, missed_by, image_id, class_id, label, object, object_id, x, y, width and height.
        A model with several runs finds what most of them find.
        """
        return disputed_objects((model, other), self._pair(model, other), self.iou)

    def influential_images(self, model: str, other: str, count: int = 10) -> Table:
        """The images that move the difference in AP most: image_id, file_name, without and effect.

        `without` is the difference with that image left out, and `effect` what the image adds to that.
        On large data, only the images likeliest to matter are tried.
        """
        return influential_images(*self._pair(model, other), count)

    def bands(self, curve: str, label: Id | None = None) -> dict[str, Band]:
        """Each model's "pr", "roc" or "froc" curve, classes pooled, with a pointwise confidence band."""
        index = None if label is None else self._class_rows[self._at("AP", label)[2]]
        return curve_bands(self.models, curve, self.iou, index, self.bootstrap, self.units)

    def _pair(self, model: str, other: str) -> tuple[Model, Model]:
        return choose(self.models, model, "A model"), choose(self.models, other, "A model")

    @property
    def intervals(self) -> Table:
        """A row for each model, metric and class: value, low, high, and std over the training runs."""
        value, low, high = np.stack(list(self._intervals.values()), axis=1)
        std = np.stack([_deviation(model.of_runs) for model in self.models.values()])
        return self.long_table({"model": self.names}, {"value": value, "low": low, "high": high, "std": std})

    @property
    def differences(self) -> Table:
        """A row for each pair, metric and class: model minus versus, its interval and p-values."""
        shape = len(self.pairs), 5, len(self.metrics), len(self.labels) + 1
        values = np.reshape(list(self._differences.values()), shape).swapaxes(0, 1)
        names = {"model": [a for a, _ in self.pairs], "versus": [b for _, b in self.pairs]}
        return self.long_table(names, dict(zip(Difference.__match_args__, values, strict=True)))

    def table(self) -> Table:
        parts = self.intervals, self.differences
        names = ["model", "versus", "metric", "label", *Difference.__match_args__, "std"]
        columns = {
            name: np.concatenate(
                [
                    part.columns.get(name, np.full(len(part), None if name == "versus" else np.nan))
                    for part in parts
                ]
            )
            for name in names
        }
        return with_threshold(
            Table(columns), "best on this data" if self.score is None else score_text(self.score)
        )

    def to_dict(self) -> dict[str, Any]:
        models = [
            {"name": name, "runs": len(model.runs), "score_thresholds": model.scores}
            for name, model in self.models.items()
        ]
        data = {"images": len(self.units.of_image), "resampled_units": self.units.count, "data": self.data}
        return {
            "models": models,
            "intervals": self.intervals,
            "differences": self.differences,
            "notices": self.notices,
            "settings": self.settings
            | data
            | {"score": self.score, "score_chosen_on_this_data": self.score is None},
        }

    def sheets(self, metrics: Metrics = None, per_class: bool = False) -> list[Sheet]:
        sheets = comparison_sheets(self, self.chosen_metrics(metrics, per_class), per_class)
        return [self.explained(sheet, self.units.noun) for sheet in sheets]

    def __repr__(self) -> str:
        return f"<Comparison of {plural(len(self.names), 'model')} on {self.units}, {self.protocol.name}>"


def _deviation(of_runs: Floats) -> Floats:
    """The sample standard deviation, which one run does not have."""
    return np.asarray(of_runs.std(axis=0, ddof=1) if len(of_runs) > 1 else of_runs[0] * np.nan)
