"""One `evaluate` on the engine, and its match tables in the shapes that pycocotools keeps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.cases import distinct
from detect_eval.compat.image_records import Record, match_values, unpack_lanes
from detect_eval.compat.params import SIZE_LABELS, Params, class_axis, numbers, snapshot
from detect_eval.compat.selection import described, select
from detect_eval.dataset import Dataset, Rows
from detect_eval.errors import InputError
from detect_eval.evaluation import Evaluation
from detect_eval.kernels.record_dicts import cut
from detect_eval.matching import SIZES_PER_TABLE, THRESHOLDS_PER_TABLE, Matcher, Matches
from detect_eval.protocols import COCO, NO_CAP, SizeRange
from detect_eval.sharing import cached_property
from detect_eval.threads import ROWS_OF_LONG_STEP, interruptibly


@dataclass(frozen=True, eq=False)
class _Cells:
    """Rows sorted by cell, which is class * images + image."""

    rows: Rows
    cell: NDArray[np.int64]
    """Of each of `rows`."""

    @classmethod
    def of(cls, dataset: Dataset, rows: Rows) -> "_Cells":
        cell = _cell_of(dataset)[rows]
        order = np.argsort(cell, kind="stable")
        return cls(rows[order], cell[order])

    def spans(self, cells: NDArray[np.int64]) -> list[slice]:
        """Where these cells lie. They must be ascending, and include all that have rows."""
        starts = [*np.searchsorted(self.cell, cells).tolist(), len(self.rows)]
        return [slice(*span) for span in pairwise(starts)]

    def places(self, count: int) -> NDArray[np.intp]:
        """For each row of the Dataset, its index in `rows`."""
        place = np.zeros(count, np.intp)
        place[self.rows] = np.arange(len(self.rows))
        return place


class Run:
    """It holds columns and a copy of the settings, so later edits leave what it hands out unchanged."""

    def __init__(self, truth: Any, results: Any, params: Params) -> None:
        self.sides, self.params = (truth, results), snapshot(params)
        self.selection = select(truth, results, params)
        self.truth, self.predictions = self.selection[:2]
        thresholds = numbers(params, "iouThrs")
        self.thresholds = sorted(set(thresholds.tolist()))
        self.levels = np.searchsorted(self.thresholds, thresholds)
        """For each of `iouThrs`, its index in `thresholds`."""
        sizes = [SizeRange("", *bounds) for bounds in numbers(params, "areaRng", (2,)).tolist()]
        rules = replace(COCO.for_task(params.iouType), max_dets=(int(min(params.maxDets[-1], NO_CAP)),))
        self.matcher = Matcher(self.truth, self.predictions, params.iouType, rules)
        self.tables = [
            self.matcher.match_all(self.thresholds, sizes[first : first + SIZES_PER_TABLE])
            for first in range(0, len(sizes), SIZES_PER_TABLE)
        ]
        """By size ranges, then by thresholds."""

    def placed_tables(self) -> Iterator[tuple[int, int, Matches]]:
        """Each table, after the indexes of its first size range and its first threshold."""
        for across, tables in enumerate(self.tables):
            for down, table in enumerate(tables):
                yield across * SIZES_PER_TABLE, down * THRESHOLDS_PER_TABLE, table

    def evaluation(self) -> Evaluation:
        params, suffixes = self.params, {label: suffix for suffix, label in SIZE_LABELS.items()}
        points = numbers(params, "recThrs")
        if points[0] != 0 or points[-1] > 1 or (np.diff(points) <= 0).any():
            raise InputError("An Evaluation needs params.recThrs to ascend from 0 to at most 1. Set them so.")
        labels = [*params.areaRngLbl, *range(len(params.areaRngLbl), SIZES_PER_TABLE)]
        sizes = tuple(
            size._replace(name=suffixes.get(label, f"_{label}"))
            for size, label in zip(self.tables[0][0].sizes, labels, strict=False)
        )
        rules = self.matcher.protocol.with_options(self.thresholds, params.maxDets)
        rules = replace(rules, sizes=sizes, recall_points=tuple(points.tolist()), size_from_box=True)
        return Evaluation(*self.described_sides(), params.iouType, rules)

    def described_sides(self) -> tuple[Dataset, Dataset]:
        return described(self.sides[0], self.truth, self.predictions)

    @cached_property
    def _cells(self) -> tuple[_Cells, _Cells]:
        objects = _Cells.of(self.truth, np.arange(len(self.truth), dtype=np.int32))
        return objects, _Cells.of(self.predictions, self.matcher.ranking.by_image.rows)

    def overlaps(self) -> dict[tuple[Any, Any], Any]:
        """`ious`: (predictions by score, objects) for each image and category, or [] if either is lacking."""
        objects, predictions = self._cells
        first_object = np.searchsorted(objects.cell, predictions.cell)
        width = np.searchsorted(objects.cell, predictions.cell, side="right") - first_object
        row_start = np.concatenate([[0], np.cumsum(width)])
        values = np.zeros(row_start[-1])
        column, row = objects.places(len(self.truth)), predictions.places(len(self.predictions))
        for prediction, candidate, iou in self.matcher.overlap.candidates(
            self.matcher.ranking.by_image.rows, 0
        ):
            at = row[prediction]
            values[row_start[at] + column[candidate] - first_object[at]] = iou

        images, categories = self.params.imgIds, class_axis(self.params)
        matrices: dict[tuple[Any, Any], Any] = {key: [] for key in product(images, categories)}
        cells = distinct(predictions.cell)
        for cell, span in zip(cells.tolist(), predictions.spans(cells), strict=True):
            if width[span.start]:
                label, image = divmod(cell, len(images))
                matrix = values[row_start[span.start] : row_start[span.stop]]
                matrices[images[image], categories[label]] = matrix.reshape(-1, width[span.start])
        return matrices

    def records(self) -> list[Record | None]:
        """`evalImgs`: by category, then size range, then image, with None where there is nothing."""
        params, (objects, predictions) = self.params, self._cells
        images, categories, ranges = params.imgIds, class_axis(params), params.areaRng
        # Predictions past the cap count here: a cap of 0 leaves records without any.
        cells = distinct(np.concatenate([objects.cell, _cell_of(self.predictions)]))
        labels, places = np.divmod(cells, max(len(images), 1))
        keys = [images[at] for at in places.tolist()], [categories[at] for at in labels.tolist()]
        layout = list(zip(*keys, objects.spans(cells), predictions.spans(cells), strict=True))
        listed = [
            column[predictions.rows].tolist() for column in (_ids(self.predictions), self.predictions.scores)
        ]

        is_long = len(self.levels) * len(predictions.rows) > ROWS_OF_LONG_STEP
        records = np.full((len(categories), len(ranges), len(images)), None)
        for size, bounds in enumerate(ranges):
            theirs, ours = interruptibly(partial(self._size_range, size), is_long=is_long)
            records[labels, size, places] = cut(layout, bounds, params.maxDets[-1], theirs, (*listed, *ours))
        return list(records.flat)

    def _size_range(self, size: int) -> tuple[Any, ...]:
        """The columns of the objects and of the predictions. In a cell, ignored objects come last."""
        truth, (objects, predictions) = self.truth, self._cells
        across, size = divmod(size, SIZES_PER_TABLE)
        tables = self.tables[across]
        left_out = ~tables[0].at(0, size).counted
        objects = replace(objects, rows=objects.rows[np.lexsort((left_out[objects.rows], objects.cell))])
        object_place, place = objects.places(len(truth)), predictions.places(len(self.predictions))
        object_values, values = match_values(_ids(truth)), match_values(_ids(self.predictions))

        object_matches = np.zeros((len(self.levels), len(truth)))
        matches = np.zeros((len(self.levels), len(predictions.rows)))
        ignored = np.empty(matches.shape, bool)
        for down, table in enumerate(tables):
            own = np.flatnonzero(self.levels // THRESHOLDS_PER_TABLE == down)
            lanes = THRESHOLDS_PER_TABLE * size + self.levels[own] % THRESHOLDS_PER_TABLE
            ignored[own] = ~unpack_lanes(np.bitwise_or(*table.verdicts[predictions.rows].T), lanes)
            level, pair = np.nonzero(unpack_lanes(table.pairs.lanes, lanes))
            prediction, target = table.pairs.prediction[pair], table.pairs.object[pair]
            matches[own[level], place[prediction]] = object_values[target]
            object_matches[own[level], object_place[target]] = values[prediction]
        object_ids = _ids(truth)[objects.rows].tolist()
        return (object_ids, object_matches, left_out[objects.rows].astype(int)), (matches, ignored)


def _cell_of(dataset: Dataset) -> NDArray[np.int64]:
    return dataset.label.astype(np.int64) * len(dataset.images) + dataset.image


def _ids(dataset: Dataset) -> NDArray[Any]:
    return np.arange(1, len(dataset) + 1) if dataset.ids is None else dataset.ids
