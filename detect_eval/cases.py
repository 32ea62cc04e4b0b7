"""A case is a class in an image, numbered image * classes + class. A set of them is an ascending array."""

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Flags, Indexer


def cases(boxes: Dataset, rows: Indexer | slice = slice(None)) -> NDArray[np.int64]:
    return boxes.image[rows].astype(np.int64) * len(boxes.classes) + boxes.label[rows]


def distinct(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """Ascending. Since numpy 2.3, np.unique hashes them, which takes many times as long for many."""
    ordered = np.sort(numbers)
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) > 0]


def among(wanted: NDArray[np.int64], ascending: NDArray[np.int64]) -> Flags:
    """For each wanted case, whether it is one of these."""
    if not len(ascending):
        return np.zeros(len(wanted), bool)
    is_among: Flags = ascending.take(np.searchsorted(ascending, wanted), mode="clip") == wanted
    return is_among
