"""Boundary IoU (Cheng et al., 2021): the lower of mask IoU and the IoU of the bands along both outlines."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from detect_eval.dataset import Dataset, Floats, Rows
from detect_eval.kernels.masks import band_iou
from detect_eval.overlap.masks import MaskOverlap, longest_text
from detect_eval.threads import interruptibly, stop_if_abandoned

BAND_SHARE_OF_DIAGONAL = 0.02
WORDS_PER_STEP = 1 << 22  # a few hundredths of a second, between which Ctrl-C is heard


class BoundaryOverlap:
    """A crowd has no meaningful outline, so it keeps its mask overlap."""

    def __init__(self, truth: Dataset, predictions: Dataset) -> None:
        self.truth, self.predictions = truth, predictions
        self.masks = MaskOverlap(truth, predictions)

    def candidates(self, rows: Rows, least_iou: float) -> Iterator[tuple[Rows, Rows, Floats]]:
        for prediction, candidate, iou in self.masks.candidates(rows, least_iou):
            pairs = np.flatnonzero((iou > 0) & ~self.truth.is_crowd[candidate])
            iou[pairs] = np.minimum(iou[pairs], self._band_iou(prediction[pairs], candidate[pairs]))
            enough = iou >= least_iou
            yield prediction[enough], candidate[enough], iou[enough]

    def _band_iou(self, prediction: Rows, candidate: Rows) -> Floats:
        ours, theirs = self.masks.predicted_masks[prediction], self.masks.object_masks[candidate]
        reach = (BAND_SHARE_OF_DIAGONAL * np.hypot(*ours.sizes.T)).round().clip(min=1).astype(np.int64)
        boxes = np.stack([self.predictions.boxes[prediction], self.truth.boxes[candidate]])
        corner = boxes[..., :2].min(axis=0)
        extent = (boxes[..., :2] + boxes[..., 2:]).max(axis=0) - corner
        windows = np.hstack([corner, np.ceil(extent / [1, 64])]).astype(np.int64)
        most_words = int((windows[:, 2] * windows[:, 3]).max(initial=1))
        scratch = np.empty(max(longest_text(ours.spans), longest_text(theirs.spans)) + 1, np.int64)
        bits, iou = np.empty((3, most_words), np.uint64), np.empty(len(prediction))
        step = WORDS_PER_STEP // most_words + 1
        for first in range(0, len(iou), step):
            stop_if_abandoned()
            part = slice(first, first + step)
            masks = ours.text, ours.spans[part], theirs.text, theirs.spans[part], ours.sizes[part]
            erode = partial(band_iou, *masks, reach[part], windows[part], scratch, bits, iou[part])
            interruptibly(erode, is_long=most_words > WORDS_PER_STEP)
        return iou
