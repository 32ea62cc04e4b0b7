"""Pointwise confidence bands of the PR, ROC and FROC curves."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from detect_eval.comparison.bootstrap import Bootstrap
from detect_eval.comparison.intervals import FEWEST_UNITS
from detect_eval.comparison.models import Model
from detect_eval.comparison.units import Units
from detect_eval.comparison.weighted import Tally, Weights
from detect_eval.dataset import Floats
from detect_eval.errors import choose
from detect_eval.kernels.resample import BLOCK
from detect_eval.matching import Outcomes
from detect_eval.metrics.curves import REFERENCE_FPPI, running_counts
from detect_eval.metrics.selection import counted, shown

POINTS = 201
MOST_STEPS = 1000


@dataclass(frozen=True, eq=False)
class Band:
    """Precision by recall, TPR by FPR, or recall by false positives per image. Runs are averaged."""

    x: Floats
    y: Floats
    low: Floats
    high: Floats


def _pr(x: Floats, tp: Floats, fp: Floats, objects: int, images: int) -> Floats:
    """The precision where a recall is first reached, and 0 where it never is."""
    precision = np.append(tp / np.maximum(tp + fp, 1), 0)
    return precision[np.searchsorted(tp / objects, np.maximum(x, 1e-12))]


def _roc(x: Floats, tp: Floats, fp: Floats, objects: int, images: int) -> Floats:
    return np.asarray(np.interp(x * fp[-1], fp, tp / objects))


def _froc(x: Floats, tp: Floats, fp: Floats, objects: int, images: int) -> Floats:
    return tp[np.searchsorted(fp / images, x, side="right") - 1] / objects


CURVES = {"pr": _pr, "roc": _roc, "froc": _froc}


class _WeightedCurve:
    """Counts TP and FP at up to MOST_STEPS scores, spread evenly over the ranks of hits and of errors."""

    def __init__(self, outcomes: Outcomes, label: int | None) -> None:
        running, predictions, truth = running_counts(outcomes, label), outcomes.predictions, outcomes.truth
        steps = running.score
        if len(steps) > MOST_STEPS:
            by_hits = np.searchsorted(running.tp, np.linspace(0, running.tp[-1], MOST_STEPS // 2))
            by_rank = np.geomspace(1, len(steps), MOST_STEPS // 2).round().astype(int) - 1
            steps = steps[np.union1d(by_hits, by_rank)]
        step = 1 + np.searchsorted(-steps, -predictions.scores).astype(np.int32)  # step 0 accepts nothing
        of_class = shown(outcomes, None, label)
        self.true, self.false = (
            Tally.of(predictions.image, step, len(steps) + 1, verdict & of_class)
            for verdict in (outcomes.true, outcomes.false)
        )
        self.objects = Tally.of(truth.image, np.zeros(len(truth), np.int32), 1, counted(outcomes, label))

    def __call__(self, curve: str, x: Floats, weights: Weights, count: int) -> Floats:
        """(count, points) NaN for a resample without objects."""
        tp, fp = (tally(weights).T.cumsum(axis=1, dtype=float) for tally in (self.true, self.false))
        objects, images = self.objects(weights)[0], weights.sum(axis=0, dtype=np.int64)
        cases = list(zip(tp, fp, objects, images, strict=True))[:count]
        return np.array([CURVES[curve](x, *case) if case[2] else x * np.nan for case in cases])


def curve_bands(
    models: Mapping[str, Model], curve: str, iou: float, label: int | None, bootstrap: Bootstrap, units: Units
) -> dict[str, Band]:
    """The bands are percentiles of the resampled curves."""
    choose(CURVES, curve, "curve")
    curves = [[_WeightedCurve(run.outcomes(iou), label) for run in model.runs] for model in models.values()]
    images, x = len(units.of_image), np.linspace(0, 1, POINTS)
    if curve == "froc":
        most = max(len(run.false.image) for runs in curves for run in runs) / max(images, 1)
        x = np.geomspace(REFERENCE_FPPI[0], max(most, REFERENCE_FPPI[-1]), POINTS)

    def heights(weights: Weights, count: int) -> Floats:
        """(count, models, points)"""
        return np.stack(
            [np.mean([run(curve, x, weights, count) for run in runs], axis=0) for runs in curves], axis=1
        )

    y = heights(np.ones((images, BLOCK), np.uint8), 1)[0]
    low = high = y * np.nan
    if len(np.unique(units.of_image[curves[0][0].objects.image])) >= FEWEST_UNITS:
        drawn = np.concatenate(list(bootstrap.map(heights, units)))
        tail = (1 - bootstrap.confidence) / 2
        low, high = np.quantile(drawn[~np.isnan(drawn[:, 0, 0])], [tail, 1 - tail], axis=0)
    return {name: Band(x, *values) for name, *values in zip(models, y, low, high, strict=True)}
