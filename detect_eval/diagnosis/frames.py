"""Boxes that belong to a resized image, such as the detector's input, and were never scaled back."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from detect_eval.cases import cases
from detect_eval.dataset import Dataset, Floats
from detect_eval.formats.geometry import look_normalized, median
from detect_eval.shapes import places_in

LEAST_PAIRS, MOST_COMPARISONS = 5, 20_000
HIGHEST_SPREAD, LEAST_CHANGE = 0.15, 0.1  # of the logarithm of a factor


def resized_frames(
    truth: Dataset, predictions: Dataset
) -> Iterator[tuple[Callable[[Dataset], Dataset], str]]:
    """Each change that would undo a resizing which the boxes' sides suggest, and what the boxes look like."""
    if look_normalized(truth.boxes) != look_normalized(predictions.boxes):  # a reading of its own
        return
    objects, rows = _likely_pairs(truth, predictions)
    ratios = predictions.boxes[rows, 2:] / truth.boxes[objects, 2:]
    if (factor := _common(ratios)) is not None and abs(np.log(factor)).max() > LEAST_CHANGE:
        look = f"{factor[0]:.2f} times as wide and {factor[1]:.2f} times as high"
        yield partial(_moved_back, factor=np.tile(factor, (len(truth.images), 1))), f"those of images {look}"
    if (sizes := truth.images.sizes) is None or truth.normalized:
        return
    own = sizes[truth.image[objects]]
    if (side := _common(ratios * own)) is not None:
        look = f"those of images stretched to about {side[0]:.0f}x{side[1]:.0f}"
        yield partial(_moved_back, factor=side / sizes), look
    if (side := _common(ratios * own.max(axis=1, keepdims=True))) is not None:
        longer = side.mean()
        factor = longer / sizes.max(axis=1, keepdims=True)
        look = f"those of images fitted into about {longer:.0f}x{longer:.0f}"
        yield partial(_moved_back, factor=factor), look
        yield partial(_moved_back, factor=factor, margin=(longer - sizes * factor) / 2), f"{look} and padded"


def _likely_pairs(truth: Dataset, predictions: Dataset) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Some objects, each with the prediction of its image and class that looks most like it at any scale."""
    objects, rows = (np.flatnonzero((side.boxes[:, 2:] > 1e-9).all(axis=1)) for side in (truth, predictions))
    groups, predicted = cases(truth), cases(predictions)
    rows = rows[np.argsort(predicted[rows], kind="stable")]
    starts, ends = (np.searchsorted(predicted[rows], groups[objects], side) for side in ("left", "right"))
    chosen = np.flatnonzero(ends > starts)
    chosen = chosen[:: int((ends - starts).sum()) // MOST_COMPARISONS + 1]
    counts = (ends - starts)[chosen]
    firsts = np.cumsum(counts) - counts
    objects = objects[chosen].repeat(counts)
    rows = rows[places_in(starts[chosen], counts)]
    distances = abs(_scale_free(truth.boxes[objects]) - _scale_free(predictions.boxes[rows])).sum(axis=1)
    nearest = np.lexsort((distances, objects))[firsts]
    return objects[nearest], rows[nearest]


def _scale_free(boxes: Floats) -> Floats:
    """How many of its own sides each box lies from the image's corner, on a logarithmic scale."""
    return np.log1p(abs(boxes[:, :2] / boxes[:, 2:]))


def _common(factors: Floats) -> Floats | None:
    """The factors for x and y on which most rows agree."""
    logs = np.log(factors[np.isfinite(factors).all(axis=1)])
    if len(logs) < LEAST_PAIRS:
        return None
    middle = median(logs)
    return np.exp(middle) if median(abs(logs - middle).ravel()) <= HIGHEST_SPREAD else None


def _moved_back(dataset: Dataset, factor: Floats, margin: Floats | None = None) -> Dataset:
    """`factor` and `margin` have a row an image."""
    corners = dataset.boxes[:, :2] - (0 if margin is None else margin[dataset.image])
    boxes = np.hstack([corners / factor[dataset.image], dataset.boxes[:, 2:] / factor[dataset.image]])
    return replace(dataset, boxes=np.nan_to_num(boxes))
