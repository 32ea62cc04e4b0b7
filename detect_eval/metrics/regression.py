"""Detection as regression: of a box's centre and size, and of the number of objects in an image."""

from dataclasses import dataclass
from math import nan, sqrt
from typing import cast

import numpy as np

from detect_eval.dataset import Floats, Rows
from detect_eval.matching import Outcomes, Pairs
from detect_eval.metrics import selection
from detect_eval.metrics.arithmetic import mean_of_defined
from detect_eval.shapes import Poses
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
    """Over the true positives and their objects, in pixels, or in fractions of images of unknown size."""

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
    true, predicted = map(_center_and_size, _boxes(outcomes, hits))
    return BoxRegression(len(hits.iou), mean_of_defined(hits.iou), *map(fit, true, predicted))


def _boxes(outcomes: Outcomes, hits: Pairs) -> list[Floats]:
    """A person's box is larger than any pose, so poses give the box around the joints that are labelled."""
    sides = (outcomes.truth, hits.object), (outcomes.predictions, hits.prediction)
    if not isinstance(outcomes.truth.shapes, Poses):
        return [side.boxes.take(rows, axis=0) for side, rows in sides]
    poses = [_joints(cast(Poses, side.shapes), rows) for side, rows in sides]
    is_labelled, boxes = poses[0][..., 2:] > 0, []
    for joints in poses:
        low = joints[..., :2].min(axis=1, where=is_labelled, initial=np.inf)
        high = joints[..., :2].max(axis=1, where=is_labelled, initial=-np.inf)
        boxes.append(np.hstack([low, high - low]))
    return boxes


def _joints(poses: Poses, rows: Rows) -> Floats:
    """(rows, joints, 3)"""
    return poses.values.take(poses.starts[rows, None, None] + np.arange(3 * poses.joints).reshape(-1, 3))


def _center_and_size(boxes: Floats) -> list[Floats]:
    x, y, width, height = boxes.T
    return [x + width / 2, y + height / 2, width, height]


def count_regression(per_image: Table) -> Fit:
    return fit(per_image["objects"].astype(float), (per_image["tp"] + per_image["fp"]).astype(float))
