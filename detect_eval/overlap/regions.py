"""What masks and polygons share: only pairs whose boxes meet, and whose areas allow it, are intersected."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from detect_eval.dataset import Dataset, Floats, Rows
from detect_eval.kernels.polygons import first_fault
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


def check_polygons(dataset: Dataset, polygons: Polygons, limit: float) -> None:
    """Every ring has pairs of coordinates, all within the limit."""
    row = first_fault(polygons.points, polygons.spans, limit)
    if row >= 0:
        numbers = polygons.points[slice(*polygons.spans[row])]
        if (np.abs(numbers) > limit).any():
            cause = f"has the coordinate {numbers[np.abs(numbers) > limit][0]}; the limit is {limit:g}"
        else:
            cause = "has an odd number of coordinates. It must be x, y, x, y and so on"
        raise dataset.origin.error(row, f"a polygon {cause}.")
