"""The options of an evaluation, checked before any data arrives."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from detect_eval import overlap
from detect_eval.dataset import Classes, Dataset, Images, Origin
from detect_eval.pipeline import joined_for, rules_for
from detect_eval.protocols import Protocol
from detect_eval.shapes import Poses


@dataclass(frozen=True)
class Settings:
    task: str
    rules: Protocol
    sigmas: tuple[float, ...] | None
    """Set for the task keypoints, and for no other."""

    @classmethod
    def checked(
        cls,
        task: str | None,
        protocol: str,
        iou: float | Iterable[float] | None,
        max_dets: int | Iterable[int] | None,
        sigmas: ArrayLike | None,
    ) -> "Settings":
        task, rules = rules_for(task, protocol, iou, max_dets)
        no_ids, no_rows = np.empty(0, np.int64), np.empty(0, np.int32)
        empty = Dataset(Origin(""), Images(no_ids), Classes(no_ids), no_rows, no_rows, np.empty((0, 4)))
        poses = overlap.prepare(empty, empty, task, sigmas=sigmas)[0].shapes
        tolerances = poses.sigmas if isinstance(poses, Poses) else None
        return cls(task, rules, None if tolerances is None else tuple(tolerances.tolist()))

    def joined(self, truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
        """Both sides, ready to match."""
        return joined_for(truth, predictions, self.task, self.rules, self.sigmas)
