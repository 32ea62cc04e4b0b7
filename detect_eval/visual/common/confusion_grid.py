"""A confusion matrix cut down to as many classes as can be read."""

import numpy as np
from numpy.typing import NDArray

from detect_eval.metrics.confusion import Confusion
from detect_eval.structs import struct


@struct
class ConfusionGrid:
    labels: list[str]
    """The classes that are shown, then "N others" if some are pooled, then the background."""
    place: NDArray[np.intp]
    """For each label of the whole matrix, its index into `labels`."""
    pooled: int

    @classmethod
    def of(cls, table: Confusion, fullest: Confusion, most_whole: int, of_many: int) -> "ConfusionGrid":
        """The classes that occur in `fullest`. Of more than `most_whole`, the most confused in `table`."""
        background = len(table.labels) - 1
        used = np.flatnonzero(_entries_per_class(fullest)[:background])
        shown = used if len(used) <= most_whole else np.sort(_most_confused(table)[:of_many])
        pooled = len(used) - len(shown)
        others = [f"{pooled:,} other{'s' * (pooled > 1)}"] * bool(pooled)
        labels = [*(table.labels[index] for index in shown), *others, table.labels[background]]
        place = np.full(background + 1, len(shown))
        place[shown], place[background] = np.arange(len(shown)), len(labels) - 1
        return cls(labels, place, pooled)

    def cells(self, table: Confusion) -> NDArray[np.intp]:
        """Each entry's cell, counted row by row."""
        return self.place.take(table.row) * len(self.labels) + self.place.take(table.column)

    def counts(self, table: Confusion) -> NDArray[np.intp]:
        side = len(self.labels)
        return np.bincount(self.cells(table), minlength=side * side).reshape(side, side)


def _entries_per_class(table: Confusion) -> NDArray[np.intp]:
    return np.bincount(np.append(table.row, table.column), minlength=len(table.labels))


def _most_confused(table: Confusion) -> list[int]:
    """The classes of the fullest cells between two classes, and after them those with the most entries."""
    background = len(table.labels) - 1
    mixed_up = (table.row != table.column) & (table.row != background) & (table.column != background)
    pairs, sizes = np.unique([table.row[mixed_up], table.column[mixed_up]], axis=1, return_counts=True)
    by_entries = np.argsort(-_entries_per_class(table), kind="stable")
    ranked = np.append(pairs.T[np.argsort(-sizes, kind="stable")], by_entries)
    return list(dict.fromkeys(ranked[ranked != background].tolist()))
