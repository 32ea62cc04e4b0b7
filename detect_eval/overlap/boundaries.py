"""Boundary IoU (Cheng et al., 2021): the lower of mask IoU and the IoU of the bands along both outlines."""

from collections.abc import Iterator
from functools import lru_cache, partial
from math import hypot
from typing import NamedTuple, cast

import numpy as np

from detect_eval.dataset import Dataset, Flags, Floats, Rows
from detect_eval.overlap.masks import MaskOverlap, pixels_in_box
from detect_eval.shapes import Masks
from detect_eval.threads import stop_if_abandoned

BAND_SHARE_OF_DIAGONAL = 0.02


class _Band(NamedTuple):
    left: int
    top: int
    pixels: Flags
    area: int


class BoundaryOverlap:
    """A crowd has no meaningful outline, so it keeps its mask overlap."""

    def __init__(self, truth: Dataset, predictions: Dataset) -> None:
        self.truth, self.predictions = truth, predictions
        self.masks = MaskOverlap(truth, predictions)

    def candidates(self, rows: Rows, least_iou: float) -> Iterator[tuple[Rows, Rows, Floats]]:
        predicted_band = lru_cache(1)(partial(_band, self.predictions))
        object_band = lru_cache(32)(partial(_band, self.truth))
        for prediction, candidate, iou in self.masks.candidates(rows, least_iou):
            for pair in np.flatnonzero((iou > 0) & ~self.truth.is_crowd[candidate]):
                stop_if_abandoned()
                iou[pair] = min(
                    iou[pair], _band_iou(predicted_band(prediction[pair]), object_band(candidate[pair]))
                )
            enough = iou >= least_iou
            yield prediction[enough], candidate[enough], iou[enough]


def _band(dataset: Dataset, row: int) -> _Band:
    """The mask's pixels within the band's width of a pixel outside it."""
    pixels = pixels_in_box(dataset, row)
    width = max(round(BAND_SHARE_OF_DIAGONAL * hypot(*cast(Masks, dataset.shapes).sizes[row])), 1)
    if min(pixels.shape) > 2 * width:
        pixels[width:-width, width:-width] &= ~_all_within(_all_within(pixels, width).T, width).T
    return _Band(
        int(dataset.boxes[row, 0]), int(dataset.boxes[row, 1]), pixels, int(np.count_nonzero(pixels))
    )


def _all_within(pixels: Flags, reach: int) -> Flags:
    """For each line at least `reach` from both ends, whether all lines within that reach are set."""
    covered, window = 1, 2 * reach + 1
    while covered < window:
        step = min(covered, window - covered)
        pixels, covered = pixels[:-step] & pixels[step:], covered + step
    return pixels


def _band_iou(first: _Band, second: _Band) -> float:
    left, top = max(first.left, second.left), max(first.top, second.top)
    ours, theirs = (band.pixels[top - band.top :, left - band.left :] for band in (first, second))
    height, width = min(len(ours), len(theirs)), min(ours.shape[1], theirs.shape[1])
    shared = int(np.count_nonzero(ours[:height, :width] & theirs[:height, :width]))
    return shared / (first.area + second.area - shared)
