"""An evaluation's metrics on a block of resamples, without matching or sorting again."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Flags, Floats, Rows
from detect_eval.evaluation import Evaluation
from detect_eval.grouping import Groups, group_rows
from detect_eval.kernels.resample import BLOCK, accumulate_weighted, sum_weights, sweep_scores
from detect_eval.matching import Matches, Outcomes
from detect_eval.metrics.arithmetic import ratio
from detect_eval.metrics.average_precision import ClassScores, named_metrics
from detect_eval.metrics.counts import f_score
from detect_eval.metrics.curves import LEAST_MISS_RATE, REFERENCE_FPPI
from detect_eval.metrics.selection import valid_score
from detect_eval.structs import struct
from detect_eval.threads import stop_if_abandoned

Weights: TypeAlias = NDArray[np.uint8]
"""(images, BLOCK) How often each of a block's resamples holds each image. 256 times has odds below 1e-500."""

LOWER_IS_BETTER = {"log_average_miss_rate"}
AT_THRESHOLD = ("precision", "recall", "f_score")
POOLED = (*AT_THRESHOLD, "roc_auc", "log_average_miss_rate")
"""The metrics whose overall value pools the classes. The others are means over the classes."""


@struct
class Tally:
    """Counts things in groups, each thing as often as its image occurs."""

    image: Rows
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, image: Rows, group: Rows, groups: int, chosen: Flags) -> "Tally":
        grouped = group_rows(group, groups, np.flatnonzero(chosen).astype(np.int32))
        return cls(image.take(grouped.rows), grouped.starts)

    def __call__(self, weights: Weights) -> NDArray[np.int32]:
        """(groups, BLOCK)"""
        sums = np.zeros((len(self.starts) - 1, BLOCK), np.int32)
        sum_weights(self.image, self.starts, weights, sums)
        return sums


def object_tally(outcomes: Outcomes) -> Tally:
    truth = outcomes.truth
    return Tally.of(truth.image, truth.label, len(truth.classes), outcomes.counted)


def _kept(groups: Groups, keep: Flags) -> Groups:
    """Without the rows for which `keep` is false."""
    kept = np.flatnonzero(keep.take(groups.rows))
    return Groups(groups.rows.take(kept), np.searchsorted(kept, groups.starts).astype(np.int64))


class WeightedAverages:
    """The protocol's AP and AR metrics. `headline_only` leaves out those by size."""

    def __init__(self, result: Evaluation, headline_only: bool = False) -> None:
        rules, self.frequency = result.protocol, result.truth.classes.frequency
        self.protocol = replace(rules, sizes=rules.sizes[:1]) if headline_only else rules
        ranking, caps = result.matcher.ranking, result.protocol.max_dets
        ranked = ranking.by_class.rows
        self.starts, self.image = ranking.by_class.starts, result.predictions.image.take(ranked)
        self.first_cap = np.searchsorted(caps, ranking.rank.take(ranked), side="right").astype(np.uint8)
        self.tables = [(table, table.verdicts.take(ranked, axis=0)) for table in result.tables]
        self.objects = [
            object_tally(result.tables[0].at(0, size)) for size in range(len(self.protocol.sizes))
        ]

    def scores(self, weights: Weights) -> ClassScores:
        """With a row for each class and resample, the resamples of one class together."""
        objects = np.stack([tally(weights) for tally in self.objects])
        parts = [self._accumulate(*table, weights, objects) for table in self.tables]
        averages, hits = (
            np.concatenate(part, axis=-3) if len(parts) > 1 else part[0] for part in zip(*parts, strict=True)
        )
        for cap in range(1, len(hits)):
            hits[cap] += hits[cap - 1]
        objects_or_nan = np.where(objects > 0, objects, np.nan)[:, None]
        averages += 0 * objects_or_nan
        frequency = None if self.frequency is None else self.frequency.repeat(BLOCK)
        return ClassScores(_rows_first(averages), _rows_first(hits / objects_or_nan), frequency)

    def _accumulate(
        self, table: Matches, verdicts: NDArray[np.uint64], weights: Weights, objects: NDArray[np.int32]
    ) -> tuple[Floats, NDArray[np.int32]]:
        rules = self.protocol
        averages = np.empty((len(objects), len(table.thresholds), *objects.shape[1:]))
        hits = np.zeros((len(rules.max_dets), *averages.shape), np.int32)
        points = np.array(rules.recall_points)
        ranked = self.image, self.starts, verdicts, self.first_cap
        accumulate_weighted(*ranked, weights, rules.integration, points, objects, averages, hits)
        stop_if_abandoned()
        return averages, hits

    def __call__(self, weights: Weights) -> dict[str, Floats]:
        """Each metric as (classes + 1, BLOCK). The last row is the mean over the classes that occur."""
        metrics = named_metrics(self.scores(weights), self.protocol)
        return {name: _with_class_mean(values.reshape(-1, BLOCK)) for name, values in metrics.items()}


def _rows_first(values: Floats) -> Floats:
    """(..., classes, BLOCK) as (classes * BLOCK, ...), without a copy."""
    return np.moveaxis(values.reshape(*values.shape[:-2], values.shape[-2] * BLOCK), -1, 0)


def _with_class_mean(values: Floats) -> Floats:
    defined = ~np.isnan(values)
    return np.vstack([values, ratio(np.where(defined, values, 0).sum(axis=0), defined.sum(axis=0))])


class WeightedRates:
    """The metrics at one IoU threshold: those named in POOLED."""

    def __init__(self, outcomes: Outcomes, score: float | None, beta: float) -> None:
        predictions, ranking, self.beta = outcomes.predictions, outcomes.ranking, beta
        by_class = ranking.by_class
        ranked = np.concatenate([by_class.rows, ranking.by_score])
        then_pooled = Groups(ranked, np.append(by_class.starts, len(ranked)))
        judged = _kept(then_pooled, outcomes.true | outcomes.false)
        self.ranked = (
            predictions.image.take(judged.rows),
            judged.starts,
            predictions.scores.take(judged.rows),
            outcomes.true.take(judged.rows).view(np.uint8),
        )
        shown, classes = predictions.scores >= valid_score(score), len(predictions.classes)
        self.accepted = shown & (outcomes.true | outcomes.false)
        self.tallies = [
            Tally.of(predictions.image, predictions.label, classes, shown & outcomes.true),
            Tally.of(predictions.image, predictions.label, classes, shown & outcomes.false),
            object_tally(outcomes),
        ]

    def __call__(self, weights: Weights) -> dict[str, Floats]:
        """Each metric as (classes + 1, BLOCK). The last row pools the classes."""
        counts = [tally(weights) for tally in self.tallies]
        tp, fp, objects = (np.vstack([count, count.sum(axis=0)]) for count in counts)
        budgets = _false_positives_allowed(weights.sum(axis=0, dtype=np.int64))
        totals = np.zeros((len(objects), 2, BLOCK), np.int32)
        inversions = np.zeros(objects.shape)
        hits_within = np.zeros((len(objects), *budgets.shape), np.int32)
        sweep_scores(*self.ranked, weights, budgets, totals, inversions, hits_within)
        miss_rate = np.maximum(1 - ratio(hits_within, objects[:, None]), LEAST_MISS_RATE)
        rates = (
            ratio(tp, tp + fp),
            ratio(tp, objects),
            f_score(tp, fp, objects - tp, self.beta),
            ratio(totals[:, 0] - inversions / np.maximum(totals[:, 1], 1), objects),
            miss_rate.prod(axis=1) ** (1 / len(budgets)),
        )
        return dict(zip(POOLED, rates, strict=True))


def _false_positives_allowed(images: NDArray[np.int64]) -> NDArray[np.int32]:
    """(references, BLOCK) The most for which false / images <= reference in floating point."""
    references = np.array(REFERENCE_FPPI)[:, None]
    nearest = np.rint(references * images)
    allowed: NDArray[np.int32] = (nearest - (ratio(nearest, images) > references)).astype(np.int32)
    return allowed


class WeightedMetrics:
    """Every metric of one evaluation, for each class that has objects and then overall."""

    def __init__(self, result: Evaluation, iou: float, score: float | None, beta: float) -> None:
        self.result = result
        self.names = [*result.metrics, *POOLED]
        self.averages = WeightedAverages(result)
        self.rates = WeightedRates(result.outcomes(iou), score, beta)
        self.rows = np.append(
            np.flatnonzero(result.outcomes(iou).objects_per_class), len(result.truth.classes)
        )

    def __call__(self, weights: Weights) -> Floats:
        """(metrics, classes with objects + 1, BLOCK)"""
        metrics = self.averages(weights) | self.rates(weights)
        return np.stack([metrics[name][self.rows] for name in self.names])

    def estimate(self) -> Floats:
        """(metrics, classes with objects + 1) On the data itself."""
        result = self.result
        rates = self.rates(np.ones((len(result.truth.images), BLOCK), np.uint8))
        values = [np.append(result.per_class[name], mean) for name, mean in result.metrics.items()]
        return np.stack([*values, *(rates[name][:, 0] for name in POOLED)])[:, self.rows]
