"""What masks and polygons share: only pairs whose boxes meet, and whose areas allow it, are intersected."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Floats, Rows
from detect_eval.kernels.polygons import longest_rings
from detect_eval.overlap.boxes import BoxOverlap
from detect_eval.shapes import Polygons

ANY_OVERLAP = 1e-300


class RegionOverlap(ABC):
    """Both Datasets' boxes must enclose their regions. With a crowd, the union is the prediction's area."""

    def __init__(
        self, truth: Dataset, predictions: Dataset, object_area: Floats, predicted_area: Floats
    ) -> None:
        self.truth, self.predictions = truth, predictions
        self.object_area, self.predicted_area = object_area, predicted_area
        self.boxes = BoxOverlap(truth, predictions)

    @abstractmethod
    def shared_area(self, prediction: Rows, candidate: Rows) -> Floats: ...

    def candidates(self, rows: Rows, least_iou: float) -> Iterator[tuple[Rows, Rows, Floats]]:
        for prediction, candidate, _ in self.boxes.candidates(rows, min(least_iou, ANY_OVERLAP)):
            possible = self._iou(prediction, candidate, self._most_shared(prediction, candidate))
            promising = np.flatnonzero(possible >= least_iou * (1 - 1e-9))
            prediction, candidate = prediction.take(promising), candidate.take(promising)
            iou = self._iou(prediction, candidate, self.shared_area(prediction, candidate))
            enough = iou >= least_iou
            yield prediction[enough], candidate[enough], iou[enough]

    def _most_shared(self, prediction: Rows, candidate: Rows) -> Floats:
        ours, theirs = (
            self.predictions.boxes.take(prediction, axis=0),
            self.truth.boxes.take(candidate, axis=0),
        )
        most: Floats = np.ones(len(prediction))
        for axis in range(2):
            end = np.minimum(ours[:, axis] + ours[:, axis + 2], theirs[:, axis] + theirs[:, axis + 2])
            most *= (end - np.maximum(ours[:, axis], theirs[:, axis])).clip(min=0)
        return np.minimum(most, np.minimum(self.predicted_area[prediction], self.object_area[candidate]))

    def _iou(self, prediction: Rows, candidate: Rows, shared: Floats) -> Floats:
        area = self.predicted_area[prediction]
        union = np.where(self.truth.is_crowd[candidate], area, area + self.object_area[candidate] - shared)
        iou: Floats = np.divide(shared, union, out=np.zeros(len(shared)), where=union > 0)
        return np.minimum(iou, 1)


def checked_corners(dataset: Dataset, polygons: Polygons, limit: float) -> NDArray[np.int64]:
    """The corners of each row's longest ring, if every ring is pairs of numbers within the limit."""
    corners = np.empty(len(dataset), np.int64)
    longest_rings(polygons.points, polygons.spans, limit, corners)
    is_pair_list = (corners == 1) & (polygons.spans[:, 1] - polygons.spans[:, 0] > 6)
    if (faulty := (corners < 0) | is_pair_list).any():
        row = np.argmax(faulty)
        numbers = polygons.points[slice(*polygons.spans[row])]
        if (too_far := numbers[np.abs(numbers) > limit]).size:
            raise dataset.origin.error(row, f"its polygon reaches {too_far[0]}, past the limit of {limit:g}.")
        raise dataset.origin.error(
            row, "its polygon is not a list of pairs of numbers, [[x1, y1, x2, y2, ...]]."
        )
    return corners
