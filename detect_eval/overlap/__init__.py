"""Overlap measures, one module a task. Each lists the predictions and objects that overlap enough."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.dataset import Dataset, Floats, Rows
from detect_eval.errors import InputError
from detect_eval.overlap import keypoints, masks, polygons
from detect_eval.overlap.boundaries import BoundaryOverlap
from detect_eval.overlap.boxes import BoxOverlap


class Overlap(Protocol):
    def candidates(self, rows: Rows, least_iou: float) -> Iterator[tuple[Rows, Rows, Floats]]:
        """Batches of (prediction, object, IoU), for pairs of one image and class with at least that IoU.

        `rows` are predictions, grouped by image. Pairs keep their order, and a batch never splits a
        prediction's. A batch's memory is reused for the next. Several threads may call this at once.
        """


TASKS: dict[str, Callable[[Dataset, Dataset], Overlap]] = {
    "bbox": BoxOverlap,
    "segm": masks.MaskOverlap,
    "boundary": BoundaryOverlap,
    "keypoints": keypoints.PoseOverlap,
    "obb": polygons.PolygonOverlap,
}


def prepare(
    truth: Dataset,
    predictions: Dataset,
    task: str,
    *,
    sigmas: ArrayLike | None = None,
    size_from_box: bool = False,
) -> tuple[Dataset, Dataset]:
    """Check and measure the shapes of two joined Datasets, as the task's overlap needs them."""
    if task == "keypoints":
        return keypoints.prepare(truth, predictions, sigmas)
    if sigmas is not None:
        raise InputError(f"sigmas belong to the task keypoints, but the task is {task}.")
    if task in ("segm", "boundary"):
        return masks.prepare(truth, predictions, size_from_box)
    if task == "obb":
        return polygons.prepare(truth, predictions)
    for side in (truth, predictions):
        if side.shapes is not None and (boxless := np.isnan(side.boxes[:, 0])).any():
            raise side.origin.error(
                np.argmax(boxless), "it has no box. Score it with the task of its shapes."
            )
    return replace(truth, shapes=None), replace(predictions, shapes=None)
