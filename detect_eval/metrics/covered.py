"""How much area of each class the predictions cover, on objects and off them, for each kind of shape.

Each function returns (classes, regions, levels). Level 0, which no prediction covers, lacks the background.
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Floats, Rows
from detect_eval.grouping import Groups, group_rows
from detect_eval.kernels.coverage import cover_quadrilaterals, cover_runs
from detect_eval.kernels.masks import decode
from detect_eval.metrics.quadrilaterals import quadrilaterals
from detect_eval.shapes import Masks
from detect_eval.threads import map_groups

LEVELS = 102
"""A prediction's level is the number of score thresholds that it reaches."""
BACKGROUND, IGNORED, OBJECT = range(3)
RUN_TEXT_PER_ROW = 8  # the work that threads.ROWS_PER_TASK counts as one row


class Stack(NamedTuple):
    """The shapes to measure: those of the predictions, then those of the objects."""

    predictions: Dataset
    truth: Dataset
    layer: Rows
    """A prediction's level, LEVELS for an ignored object, and LEVELS + 1 for one that counts."""
    sizes: Floats
    """(images, 2) Width and height."""

    @property
    def image_and_label(self) -> tuple[Rows, Rows]:
        sides = self.predictions, self.truth
        return np.concatenate([side.image for side in sides]), np.concatenate([side.label for side in sides])

    def by_case(self) -> Groups:
        """A group for each class in each image, in order of class."""
        image, label = self.image_and_label
        order = group_rows(label, len(self.truth.classes), group_rows(image, len(self.sizes)).rows).rows
        return Groups(order, _group_starts(image.take(order), label.take(order)))

    def total(self, parts: list[tuple[int, Floats]]) -> Floats:
        """From each part's first class, and its areas from that class on."""
        areas = np.zeros((len(self.truth.classes), 3, LEVELS))
        for first_class, part in parts:
            areas[first_class : first_class + len(part)] += part
        return areas


_NOTHING = 0, np.zeros((0, 3, LEVELS))


def by_outlines(stack: Stack) -> Floats:
    """For boxes and polygons."""
    (image, label), cases = stack.image_and_label, stack.by_case()

    def cover_cases(first: int, last: int) -> tuple[int, Floats]:
        chosen = cases.span(first, last)
        quads, owner = _quadrilaterals(stack, chosen)
        if not len(owner):
            return _NOTHING
        by_case = group_rows(owner, len(chosen))
        rows = chosen.take(owner.take(by_case.rows))
        starts, labels, areas = _cases_of(image.take(rows), label.take(rows))
        sizes = stack.sizes.take(image.take(rows.take(starts[:-1])), axis=0)
        cover_quadrilaterals(
            quads, stack.layer.take(chosen.take(owner)), by_case.rows, starts, labels, sizes, areas
        )
        return int(label[rows[0]]), areas

    return stack.total(map_groups(cover_cases, cases.starts))


def _quadrilaterals(stack: Stack, chosen: Rows) -> tuple[Floats, Rows]:
    """The pieces of these shapes, and for each its shape's place in `chosen`."""
    pieces, owners, predictions = [], [], len(stack.predictions)
    for side, is_own, first in [
        (stack.predictions, chosen < predictions, 0),
        (stack.truth, chosen >= predictions, predictions),
    ]:
        places = np.flatnonzero(is_own)
        quads, owner = quadrilaterals(side, chosen.take(places) - first)
        pieces.append(quads)
        owners.append(places.take(owner))
    return np.concatenate(pieces), np.concatenate(owners, dtype=np.int32)


def by_masks(stack: Stack) -> Floats:
    (image, label), cases = stack.image_and_label, stack.by_case()
    sides = [cast(Masks, side.shapes) for side in (stack.predictions, stack.truth)]
    spans = np.concatenate([masks.spans for masks in sides])
    pixels = np.concatenate([masks.sizes.prod(axis=1) for masks in sides])
    lengths, predictions = spans[:, 1] - spans[:, 0], len(stack.predictions)

    def cover_cases(first: int, last: int) -> tuple[int, Floats]:
        chosen = cases.span(first, last)
        edges, ends = np.empty(lengths[chosen].sum() + 1, np.int64), [0]
        masks = zip(chosen.tolist(), spans[chosen].tolist(), pixels[chosen].tolist(), strict=True)
        for row, (start, end), size in masks:
            ends.append(
                ends[-1] + decode(sides[row >= predictions].text, start, end, size, edges[ends[-1] :])
            )
        runs = edges[: ends[-1]].reshape(-1, 2)
        filled = np.flatnonzero(runs[:, 0] < runs[:, 1])
        if not len(filled):
            return _NOTHING
        owner, x = (
            chosen.repeat(np.diff(ends) // 2).take(filled),
            runs.take(filled, axis=0).ravel().astype(float),
        )
        starts, labels, areas = _cases_of(image.take(owner), label.take(owner))
        order = Groups(np.arange(len(x), dtype=np.int32), 2 * starts)
        order.sort_span(0, len(labels), x, descending=False)
        depth = np.zeros(LEVELS + 2, np.int32)
        cover_runs(x, order.rows, order.starts, stack.layer.take(owner), labels, depth, areas)
        return int(label[owner[0]]), areas

    work = np.append(0, lengths.take(cases.rows).cumsum()).take(cases.starts) // RUN_TEXT_PER_ROW
    return stack.total(map_groups(cover_cases, work))


def _cases_of(image: Rows, label: Rows) -> tuple[NDArray[np.int64], Rows, Floats]:
    """For rows in order of case: where each starts, its class counted from the first, and zeroed areas."""
    starts = _group_starts(image, label)
    labels = label.take(starts[:-1]) - label[0]
    return starts, labels, np.zeros((labels[-1] + 1, 3, LEVELS))


def _group_starts(image: Rows, label: Rows) -> NDArray[np.int64]:
    is_start = np.ones(len(image) + 1, bool)
    is_start[1:-1] = (image[1:] != image[:-1]) | (label[1:] != label[:-1])
    return np.flatnonzero(is_start).astype(np.int64, copy=False)
