"""Detection as regression: of a box's centre and size, and of the number of objects in an image."""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np

from detect_eval.dataset import Floats
from detect_eval.matching import Outcomes
from detect_eval.metrics import selection
from detect_eval.metrics.arithmetic import mean_of_defined
from detect_eval.table import Table


@dataclass(frozen=True)
class Fit:
    """How well predicted values follow true ones."""

    rmse: float
    r2: float
    """1 - (squared error) / (the truth's variance). NaN if the truth does not vary."""
    bias: float
    """The mean of predicted minus true."""


@dataclass(frozen=True)
class BoxRegression:
    """Over the true positives and their objects, in pixels."""

    pairs: int
    mean_iou: float
    center_x: Fit
    center_y: Fit
    width: Fit
    height: Fit


def fit(true: Floats, predicted: Floats) -> Fit:
    if not len(true):
        return Fit(nan, nan, nan)
    residual = predicted - true
    squared = float(np.mean(residual**2))
    variance = float(true.var()) if true.min() < true.max() else 0
    return Fit(sqrt(squared), 1 - squared / variance if variance else nan, float(residual.mean()))


def box_regression(outcomes: Outcomes, score: float | None, label: int | None) -> BoxRegression:
    hits = selection.hits(outcomes, selection.shown(outcomes, score, label))
    true = _center_and_size(outcomes.truth.boxes.take(hits.object, axis=0))
    predicted = _center_and_size(outcomes.predictions.boxes.take(hits.prediction, axis=0))
    return BoxRegression(len(hits.iou), mean_of_defined(hits.iou), *map(fit, true, predicted))


def _center_and_size(boxes: Floats) -> list[Floats]:
    x, y, width, height = boxes.T
    return [x + width / 2, y + height / 2, width, height]


def count_regression(per_image: Table) -> Fit:
    return fit(per_image["objects"].astype(float), (per_image["tp"] + per_image["fp"]).astype(float))
