"""A confusion matrix that agrees with the counts, since it starts from the same matches."""

from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Flags, Rows
from detect_eval.errors import InputError, show, show_some
from detect_eval.kernels.assign import assign
from detect_eval.matching import Matcher, Outcomes
from detect_eval.metrics import selection
from detect_eval.sharing import cached_property
from detect_eval.table import Table
from detect_eval.threads import interruptibly, map_groups

MOST_CLASSES_IN_MATRIX = 25_000


class Entries(NamedTuple):
    """Rows of the predictions and of the ground truth, side by side. -1 stands for the background."""

    prediction: Rows
    object: Rows


@dataclass(frozen=True, eq=False, repr=False)
class Confusion:
    """Rows are true classes and columns predicted ones, with the background last.

    The diagonal holds each class's TP. Its row sums to TP + FN, and its column to TP + FP.
    """

    labels: list[str]
    entries: Entries
    """Everything that the matrix counts."""
    row: Rows
    """Each entry's true class, as an index into `labels`."""
    column: Rows

    @cached_property
    def matrix(self) -> NDArray[np.intp]:
        """(classes + 1, classes + 1)"""
        side = len(self.labels)
        if side - 1 > MOST_CLASSES_IN_MATRIX:
            raise InputError(
                f"A full matrix takes at most {MOST_CLASSES_IN_MATRIX:,} classes, not {side - 1:,}. "
                "Use `cells`, which lists those that are not empty."
            )
        cells = interruptibly(lambda: np.bincount(self._flat_cells(), minlength=side**2), is_long=side > 2000)
        return cells.reshape(side, side)

    @cached_property
    def cells(self) -> Table:
        """A row for each cell that is not empty, fullest first: truth, predicted and count."""
        cells, counts = np.unique(self._flat_cells(), return_counts=True)
        order = np.argsort(-counts, kind="stable")
        truth, predicted = np.array(self.labels, object)[np.stack(np.divmod(cells[order], len(self.labels)))]
        return Table({"truth": truth, "predicted": predicted, "count": counts[order]})

    def cell(self, truth: int | str, predicted: int | str) -> Entries:
        """What one cell counts. Name its row and column by label, or by index into `labels`."""
        chosen = (self.row == self._index(truth)) & (self.column == self._index(predicted))
        return Entries(self.entries.prediction[chosen], self.entries.object[chosen])

    def _flat_cells(self) -> NDArray[np.intp]:
        return self.row.astype(np.intp) * len(self.labels) + self.column

    def _index(self, label: int | str) -> int:
        side = len(self.labels)
        if isinstance(label, Integral) and -side <= int(label) < side:
            return int(label) % side
        if isinstance(label, str) and label in self.labels:
            return self.labels.index(label)
        known = show_some(self.labels, 30)
        raise InputError(f"A row or column is an index under {side} or one of {known}, not {show(label)}.")

    def __repr__(self) -> str:
        return f"<Confusion of {show_some(self.labels)}>"


def confuse(matcher: Matcher, outcomes: Outcomes, score: float | None) -> Confusion:
    """Keep the true positives, then pair the remaining false positives and misses of different classes."""
    truth, predictions = outcomes.truth, outcomes.predictions
    is_shown = selection.shown(outcomes, score)
    hits = selection.hits(outcomes, is_shown)
    false, missed = outcomes.false & is_shown, selection.missed(outcomes, is_shown)
    mixed_up = _pair_across_classes(matcher, outcomes, false, missed)
    false[mixed_up.prediction], missed[mixed_up.object] = False, False

    false_rows, missed_rows = np.flatnonzero(false), np.flatnonzero(missed)
    sides = [
        (hits.prediction, mixed_up.prediction, false_rows, np.broadcast_to(-1, len(missed_rows))),
        (hits.object, mixed_up.object, np.broadcast_to(-1, len(false_rows)), missed_rows),
    ]
    entries = Entries._make(np.concatenate(side, dtype=np.int32) for side in sides)
    labels, background = truth.classes.labels.tolist(), "background"
    while background in labels:
        background = f"({background})"
    row, column = _classes(truth, entries.object), _classes(predictions, entries.prediction)
    return Confusion([*labels, background], entries, row, column)


def _classes(boxes: Dataset, rows: Rows) -> Rows:
    return np.append(boxes.label, np.int32(len(boxes.classes))).take(rows)


def _pair_across_classes(matcher: Matcher, outcomes: Outcomes, false: Flags, missed: Flags) -> Entries:
    """Best score first, each false positive takes the free missed object that it overlaps most."""
    truth, predictions, by_image = outcomes.truth, outcomes.predictions, outcomes.ranking.by_image
    overlap, levels = matcher.overlap_across_classes, matcher.least_overlaps([outcomes.iou_threshold])
    last_of_equals = matcher.protocol.last_of_equals
    has_miss = np.zeros(len(truth.images), bool)
    has_miss[truth.image[missed]] = True
    counted, shared = missed.astype(np.uint64), np.zeros(len(truth), np.uint8)
    taken, verdicts = np.zeros(len(truth), np.uint64), np.zeros((len(predictions), 2), np.uint64)

    def pair_images(first: int, last: int) -> list[Entries]:
        rows = by_image.span(first, last)
        rows = rows[false.take(rows) & has_miss[first:last].repeat(by_image.sizes[first:last])]
        paired = []
        for row, target, iou in overlap.candidates(rows, levels[0]):
            fits = missed.take(target) & (truth.label.take(target) != predictions.label.take(row))
            row, target, iou = row[fits], target[fits], iou[fits]
            won = np.empty(len(row), np.uint64)
            assign(
                row, target, iou, levels, True, last_of_equals, counted, counted, shared, taken, verdicts, won
            )
            is_match = (won & 1).astype(bool)
            paired.append(Entries(row[is_match], target[is_match]))
        return paired

    batches = [batch for paired in map_groups(pair_images, by_image.starts) for batch in paired]
    return Entries._make(map(np.concatenate, zip(np.empty((2, 0), np.int32), *batches, strict=True)))
