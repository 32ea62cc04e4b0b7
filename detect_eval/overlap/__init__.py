"""Overlap measures, one module a task. Each lists the predictions and objects that overlap enough."""

from collections.abc import Callable, Iterator
from typing import Protocol

from detect_eval.dataset import Dataset, Floats, Rows
from detect_eval.overlap.boxes import BoxOverlap


class Overlap(Protocol):
    def candidates(self, rows: Rows, least_iou: float) -> Iterator[tuple[Rows, Rows, Floats]]:
        """Batches of (prediction, object, IoU), for pairs of one image and class with at least that IoU.

        `rows` are predictions, grouped by image. Pairs keep their order, and a batch never splits a
        prediction's. A batch's memory is reused for the next. Several threads may call this at once.
        """


TASKS: dict[str, Callable[[Dataset, Dataset], Overlap]] = {"bbox": BoxOverlap}
