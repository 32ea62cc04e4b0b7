"""The arrays of `eval`, from the engine's tables or from the records of `evalImgs`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from detect_eval.compat.image_records import Record, ranked_verdicts
from detect_eval.compat.params import Params, class_axis, numbers
from detect_eval.compat.run import Run
from detect_eval.dataset import Floats
from detect_eval.errors import InputError
from detect_eval.matching import THRESHOLDS_PER_TABLE
from detect_eval.metrics.average_precision import RankedVerdicts, trace_envelopes
from detect_eval.protocols import NO_CAP

UNDEFINED = -1.0
EPSILON = float(
    np.finfo(float).eps
)  # pycocotools' guard against 0 / 0, which shows in the last digit of 1 / 1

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


def accumulate(tables: Tables, levels: Any, params: Params, evaluated: Params) -> dict[str, Floats]:
    """precision and scores are (thresholds, recalls, classes, sizes, caps); recall lacks the second axis.

    `levels` gives for each of `iouThrs` its index among the tables' thresholds.
    """
    recalls = numbers(params, "recThrs")
    points = np.array(sorted({0.0, *recalls.clip(0, 2).tolist()}))
    caps = [int(min(cap, NO_CAP)) for cap in params.maxDets if cap in evaluated.maxDets]
    shape = max(levels) + 1, len(points), len(class_axis(params)), len(params.areaRng), len(params.maxDets)
    precision, scores = np.zeros(shape), np.zeros(shape)
    recall = np.full(shape[:1] + shape[2:], np.nan)
    for size, level, table in tables:
        classes, sizes = table.objects.shape
        block = np.s_[level : level + table.thresholds, ..., :classes, size : size + sizes, : len(caps)]
        curves = (array[block].transpose(2, 4, 3, 0, 1) for array in (precision, scores))
        recall[block] = trace_envelopes(table, caps, points, EPSILON, *curves).transpose(3, 0, 2, 1)

    if not np.array_equal(levels, np.arange(shape[0])):
        precision, scores, recall = precision[levels], scores[levels], recall[levels]
    if not np.array_equal(recalls, points):
        # pycocotools stops at the first recall that is out of reach, even if a later one is lower.
        reached = np.maximum.accumulate(recalls)[:, None, None, None] <= recall[:, None]
        chosen = np.searchsorted(points, recalls.clip(0, 2))
        precision, scores = (
            np.where(reached, array.take(chosen, axis=1), 0) for array in (precision, scores)
        )
    undefined = ~np.isfinite(recall[0])
    recall[:, undefined] = precision[:, :, undefined] = scores[:, :, undefined] = UNDEFINED
    return {"precision": precision, "recall": recall, "scores": scores}
