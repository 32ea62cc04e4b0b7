"""Turns what users pass as models into evaluations on one ground truth."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from detect_eval.comparison.naming import names_of
from detect_eval.comparison.weighted import WeightedMetrics, Weights
from detect_eval.dataset import Dataset, Floats
from detect_eval.errors import InputError, show
from detect_eval.evaluation import Evaluation
from detect_eval.formats import Source, read
from detect_eval.pipeline import evaluate, rules_for
from detect_eval.protocols import find_threshold

Run: TypeAlias = Source | Evaluation
Models: TypeAlias = Mapping[str, Run | Sequence[Run]] | Sequence[str | os.PathLike[str]]


class Model:
    """The mean of one or more training runs, each at a score threshold of its own."""

    def __init__(self, runs: list[Evaluation], iou: float, score: float | None, beta: float) -> None:
        self.runs = runs
        self.scores = [best_score(run, iou, beta) if score is None else score for run in runs]
        self.metrics = [
            WeightedMetrics(run, iou, at, beta) for run, at in zip(runs, self.scores, strict=True)
        ]
        self.of_runs = np.stack([metrics.estimate() for metrics in self.metrics])
        self.value: Floats = self.of_runs.mean(axis=0)

    def deviations(self, weights: Weights, count: int) -> Floats:
        """(metrics, classes with objects + 1, count) How far each resample lies from `value`."""
        mean = sum(metrics(weights)[..., :count] for metrics in self.metrics) / len(self.runs)
        deviations: Floats = mean - self.value[..., None]
        return deviations


def best_score(result: Evaluation, iou: float, beta: float) -> float | None:
    best = result.best_threshold(beta, iou=iou)
    return best.score if best.reached else None


def rate_iou(result: Evaluation, wanted: float | None) -> float:
    """The IoU of the metrics that take a single one: by default 0.5, if the evaluation has it."""
    thresholds = result.protocol.iou
    default = thresholds[find_threshold(thresholds, 0.5) or 0]
    return result.outcomes(default if wanted is None else wanted).iou_threshold


def evaluate_models(
    truth: Source | None, models: Models, rules: Mapping[str, Any]
) -> dict[str, list[Evaluation]]:
    task, _ = rules_for(rules.get("task"), rules.get("protocol", "coco"), None, None)

    @cache
    def ground() -> Dataset:
        if truth is None:
            raise InputError("The ground truth may be None only if every model is a result of evaluate().")
        return read(truth, task=task, role="truth", name="the ground truth")

    def evaluated(name: str, run: Run) -> Evaluation:
        if not isinstance(run, Evaluation):
            return evaluate(
                ground(),
                read(run, task=task, truth=ground(), name=f"the predictions of {show(name)}"),
                **rules,
            )
        if rules:
            raise InputError(
                f"{show(name)} is already evaluated, so {', '.join(rules)} must go to evaluate()."
            )
        return run

    results = {name: [evaluated(name, run) for run in _runs(model)] for name, model in _named(models).items()}
    first_name, (first, *_) = next(iter(results.items()))
    for name, runs in results.items():
        for run in runs:
            require_same_rules(first, run, f"{show(first_name)} and {show(name)}")
            if not _same_truth(first.truth, run.truth):
                raise InputError(
                    f"{show(first_name)} and {show(name)} were not evaluated on the same images and objects. "
                    "Use one ground truth, or gap() for two splits."
                )
    return results


def require_same_rules(one: Evaluation, other: Evaluation, names: str) -> None:
    ours, theirs = (getattr(result.truth.shapes, "sigmas", ()) for result in (one, other))
    if (one.task, one.protocol) != (other.task, other.protocol) or not np.array_equal(ours, theirs):
        raise InputError(
            f"{names} were evaluated under different rules. Use one task, protocol, iou, max_dets and sigmas."
        )


def _same_truth(one: Dataset, other: Dataset) -> bool:
    def columns(truth: Dataset) -> tuple[Any, ...]:
        return (
            truth.images.ids,
            truth.image,
            truth.label,
            truth.boxes,
            truth.area,
            truth.is_crowd,
            truth.ignore,
        )

    return all(map(np.array_equal, columns(one), columns(other)))


def _named(models: Models) -> dict[str, Any]:
    if isinstance(models, list | tuple) and all(isinstance(path, str | os.PathLike) for path in models):
        models = dict(zip(names_of(models), models, strict=True))
    if not isinstance(models, Mapping) or not models or not all(isinstance(name, str) for name in models):
        raise InputError(
            f'models must be a dict such as {{"ours": predictions}}, or a list of paths, not {show(models)}.'
        )
    return dict(models)


def _runs(model: Any) -> list[Run]:
    """A list holds training runs, unless its items are single predictions."""

    def is_run(item: object) -> bool:
        if isinstance(item, Mapping):
            return "annotations" in item
        if isinstance(item, list | tuple):
            return not item or isinstance(item[0], Mapping)
        return isinstance(item, str | os.PathLike | Dataset | Evaluation) or getattr(item, "ndim", 0) == 2

    return list(model) if isinstance(model, list | tuple) and model and all(map(is_run, model)) else [model]
