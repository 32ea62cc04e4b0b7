"""The arrays of `eval`, from the engine's tables or from the records of `evalImgs`."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from detect_eval.compat.image_records import Record, ranked_verdicts
from detect_eval.compat.params import Params, class_axis, numbers
from detect_eval.compat.run import Run
from detect_eval.dataset import Floats
from detect_eval.errors import InputError
from detect_eval.matching import THRESHOLDS_PER_TABLE
from detect_eval.metrics.average_precision import RankedVerdicts, trace_envelope
from detect_eval.protocols import NO_CAP

UNDEFINED = -1.0
# pycocotools' guard against 0 / 0, which shows in the last digit of 1 / 1.
EPSILON = float(np.finfo(float).eps)

Tables = Iterable[tuple[int, int, RankedVerdicts]]
"""Each table, after the indexes of its first size range and its first threshold."""


class Places(NamedTuple):
    """Indexes along each axis of `evalImgs`."""

    classes: list[int]
    sizes: list[int]
    images: list[int]

    @classmethod
    def asked(cls, params: Params, evaluated: Params) -> "Places":
        """As in pycocotools, an id's place is the one in `params`, whatever it was in `evaluated`."""

        def places(wanted: Iterable[Any], held: Iterable[Any]) -> list[int]:
            known = set(held)
            return [at for at, entry in enumerate(wanted) if entry in known]

        return cls(*map(places, axes(params), axes(evaluated)))


def axes(params: Params) -> tuple[list[Any], list[Any], list[Any]]:
    return list(class_axis(params)), [tuple(bounds) for bounds in params.areaRng], list(params.imgIds)


def tables_of_run(run: Run) -> Tables:
    return ((size, level, RankedVerdicts.of(table)) for size, level, table in run.placed_tables())


def tables_of_records(
    records: Sequence[Record | None], params: Params, evaluated: Params
) -> Iterator[tuple[int, int, RankedVerdicts]]:
    shape = classes, sizes, images = tuple(map(len, axes(evaluated)))
    if len(records) != classes * sizes * images:
        raise InputError(
            f"evalImgs has {len(records)} entries, but _paramsEval has {shape} categories, area ranges and "
            "images. Run evaluate() first, or assign both so that they agree."
        )
    places = Places.asked(params, evaluated)
    for at, size in enumerate(places.sizes):
        starts = [(label * sizes + size) * images for label in places.classes]
        of_class = [
            [record for image in places.images if (record := records[start + image]) is not None]
            for start in starts
        ]
        for down, table in enumerate(ranked_verdicts(of_class, len(params.iouThrs))):
            yield at, down * THRESHOLDS_PER_TABLE, table


class Accumulation:
    """Precision, recall and scores, each worked out for a cap when it is wanted. A summary needs few."""

    def __init__(self, tables: Tables, levels: Any, params: Params, evaluated: Params) -> None:
        """`levels` gives for each of `iouThrs` its index among the tables' thresholds."""
        self.tables, self.levels, self.params = list(tables), levels, params
        self.recalls = numbers(params, "recThrs").copy()
        self.caps = [int(min(cap, NO_CAP)) for cap in params.maxDets if cap in evaluated.maxDets]
        axes = levels, self.recalls, class_axis(params), params.areaRng, params.maxDets
        self.counts = [len(axis) for axis in axes]
        self.date = datetime.now().isoformat(" ", "seconds")
        self._columns: dict[tuple[str, int], Floats] = {}

    def arrays(self) -> dict[str, Any]:
        """`eval`. precision and scores are (thresholds, recalls, classes, sizes, caps)."""
        shapes = {
            "precision": self.counts,
            "recall": [self.counts[0], *self.counts[2:]],
            "scores": self.counts,
        }
        arrays = {name: np.empty(shape) for name, shape in shapes.items()}
        for at in range(self.counts[-1]):
            for name in reversed(shapes):
                arrays[name][..., at] = self.column(name, at)
            self._columns = {}
        return {"params": self.params, "counts": list(self.counts), "date": self.date} | arrays

    def column(self, name: str, at: int) -> Floats:
        """eval[name][..., at]"""
        if at >= len(self.caps):
            recalls = [] if name == "recall" else [self.counts[1]]
            return np.full([self.counts[0], *recalls, *self.counts[2:4]], UNDEFINED)
        if (name, self.caps[at]) not in self._columns:
            self._trace(self.caps[at], ["precision", "scores"] if name == "scores" else ["precision"])
        return self._columns[name, self.caps[at]]

    def _trace(self, cap: int, names: list[str]) -> None:
        """Keep these curves at the cap, and recall at it and at all lower ones."""
        caps, recalls = sorted({lower for lower in self.caps if lower <= cap}), self.recalls.clip(0, 2)
        points = np.array(sorted({0.0, *recalls.tolist()}))
        shape = *self.counts[2:4], max(self.levels) + 1
        curves = [np.zeros((*shape, len(points))) for _ in names]
        recall = np.full((len(caps), *shape), np.nan)
        for size, level, table in self.tables:
            classes, sizes = table.objects.shape
            block = np.s_[:classes, size : size + sizes, level : level + table.thresholds]
            highest = trace_envelope(table, caps, points, EPSILON, *(curve[block] for curve in curves))
            recall[:, *block] = highest.swapaxes(0, 1)

        if not np.array_equal(self.levels, np.arange(shape[2])):
            curves, recall = [curve[:, :, self.levels] for curve in curves], recall[..., self.levels]
        if not np.array_equal(recalls, points):
            # pycocotools stops at the first recall that is out of reach, even if a later one is lower.
            reached = np.maximum.accumulate(recalls) <= recall[-1, ..., None]
            curves = [np.where(reached, curve[..., np.searchsorted(points, recalls)], 0) for curve in curves]
        undefined = ~np.isfinite(recall[-1, :, :, 0])
        keys = [*((name, cap) for name in names), *(("recall", lower) for lower in caps)]
        for key, values in zip(keys, [*curves, *recall], strict=True):
            values[undefined] = UNDEFINED
            self._columns[key] = np.moveaxis(values, [0, 1], [-2, -1])
