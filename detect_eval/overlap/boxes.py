"""Intersection over union of axis-aligned boxes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import NOT_NUMBERS, as_floats
from detect_eval.dataset import LARGEST_COORDINATE, TO_XYWH, Dataset, Floats, Rows
from detect_eval.errors import InputError, choose
from detect_eval.grouping import Groups, group_rows
from detect_eval.kernels.box_overlap import Sweep, measure_bands, pairwise_iou
from detect_eval.threads import map_groups, stop_if_abandoned

PAIRS_PER_BATCH = 1 << 15
PAIRS_PER_ROW = 8  # the work that threads.ROWS_PER_TASK counts as one row
FEWEST_IN_A_BAND = 32
OBJECTS_IN_CACHE = 30_000

_Search = Callable[[Rows], tuple[int, Rows, Rows, Floats]]
"""How many of the rows were searched, and for each pair its place among them, its object and its IoU."""


def iou(boxes_a: ArrayLike, boxes_b: ArrayLike, box_format: str = "xyxy") -> Floats:
    """The area that two boxes share, divided by the area that they cover, for every pair.

    Args:
        boxes_a: (N, 4), or (4,) for one box.
        boxes_b: (M, 4), or (4,) for one box.
        box_format: "xyxy" (corners), "xywh" (top left and size) or "cxcywh" (centre and size).

    Returns:
        (N, M). A box without area, or of negative size, overlaps nothing.

    >>> iou([[0, 0, 10, 10]], [[0, 0, 10, 5], [20, 20, 30, 30]])
    array([[0.5, 0. ]])
    """
    to_xywh = choose(TO_XYWH, box_format, "box_format")
    first = np.ascontiguousarray(to_xywh(_box_array(boxes_a, "boxes_a")))
    second = np.ascontiguousarray(to_xywh(_box_array(boxes_b, "boxes_b")))
    overlaps = np.empty((len(first), len(second)))
    work = np.arange(len(first) + 1) * len(second) // PAIRS_PER_ROW
    map_groups(lambda start, end: pairwise_iou(first[start:end], second, overlaps[start:end]), work)
    return overlaps


def _box_array(boxes: ArrayLike, parameter: str) -> Floats:
    try:
        array = as_floats(boxes)
    except NOT_NUMBERS as error:
        raise InputError(f"{parameter} must be numbers of shape (N, 4): {error}") from None
    if array.shape not in [(0,), (4,)] and array.shape[1:] != (4,):
        raise InputError(f"{parameter} must have shape (N, 4), not {array.shape}.")
    array = array.reshape(-1, 4)
    usable = (np.abs(array) <= LARGEST_COORDINATE).all(axis=1)
    if not usable.all():
        row = np.argmin(usable)
        limits = f"finite and within {LARGEST_COORDINATE:g}"
        raise InputError(f"{parameter}[{row}] is {array[row].tolist()}. Coordinates must be {limits}.")
    return array


class BoxOverlap:
    """Box IoU for the matcher. With a crowd, the union is the prediction's own area."""

    def __init__(self, truth: Dataset, predictions: Dataset) -> None:
        self.predictions = predictions
        self.shelves = 2 * len(truth.classes)
        shelf = 2 * truth.label + truth.is_crowd
        by_shelf = group_rows(shelf, self.shelves)
        by_image = group_rows(truth.image, len(truth.images), by_shelf.rows)
        rows, shelf = by_image.rows, shelf.take(by_image.rows)
        is_first = np.zeros(len(truth) + 1, bool)
        is_first[1:-1] = shelf[1:] != shelf[:-1]
        is_first[by_image.starts] = True
        bands = _in_bands(Groups(rows, np.flatnonzero(is_first)), truth.boxes).sort(truth.boxes[:, 0])
        boxes, extents = truth.boxes.take(rows, axis=0), np.empty((len(bands.starts) - 1, 3))
        measure_bands(bands.starts, (~is_first.take(bands.starts)).view(np.uint8), boxes, extents)
        image_bands = np.searchsorted(bands.starts, by_image.starts)
        self.index = rows, boxes, bands.starts, shelf.take(bands.starts[:-1]), extents, image_bands
        self.most_objects = int(by_image.sizes.max(initial=0))

    def candidates(self, rows: Rows, least_iou: float) -> Iterator[tuple[Rows, Rows, Floats]]:
        sweep = Sweep(*self.index, np.zeros((self.shelves, 2), np.int32))
        is_vast = self.most_objects > OBJECTS_IN_CACHE
        room = PAIRS_PER_BATCH + self.most_objects * (4 if is_vast else 1)
        batch = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
        columns = self.predictions.image, self.predictions.label, self.predictions.boxes

        def search(rows: Rows) -> tuple[int, Rows, Rows, Floats]:
            stop_if_abandoned()
            done, found = sweep.find(rows, *columns, least_iou, *batch)
            return done, batch[0][:found], batch[1][:found], batch[2][:found]

        search_first = partial(self._search_top_down, search) if is_vast else search
        step = len(rows)
        while len(rows):
            done, place, candidate, overlap = search_first(rows[:step])
            yield rows.take(place), candidate, overlap
            rows, step = rows[done:], 2 * done if is_vast else step

    def _search_top_down(self, search: _Search, rows: Rows) -> tuple[int, Rows, Rows, Floats]:
        """The same answer as `search`. Going down a vast image keeps the nearby objects in the cache."""
        while True:
            image = self.predictions.image.take(rows)
            starts = np.flatnonzero(np.diff(image, prepend=-1, append=-1))
            top = self.predictions.boxes[rows, 1]
            order = Groups(np.arange(len(rows), dtype=np.int32), starts).sort(top).rows
            done, visit, candidate, overlap = search(rows.take(order))
            if done == len(rows):
                place = order.take(visit)
                back = group_rows(place, len(rows)).rows
                return done, place.take(back), candidate.take(back), overlap.take(back)
            rows = rows[: (done + 1) // 2]  # their pairs overflowed the batch


def _in_bands(shelves: Groups, boxes: Floats) -> Groups:
    """Cut long shelves into bands a few objects high, so that a search along x stays short."""
    cuts = []
    for shelf in np.flatnonzero(shelves.sizes > 8 * FEWEST_IN_A_BAND).tolist():
        shelves.sort_span(shelf, shelf + 1, boxes[:, 1], descending=False)
        places = np.arange(shelves.starts[shelf], shelves.starts[shelf + 1], FEWEST_IN_A_BAND)
        _, top, _, height = boxes[shelves.rows[places]].T
        level = top // max(3 * np.sort(height)[len(height) // 2], 1 / LARGEST_COORDINATE)
        cuts.append(places[1:][level[1:] > level[:-1]])
    return Groups(shelves.rows, np.sort(np.concatenate([shelves.starts, *cuts]))) if cuts else shelves
