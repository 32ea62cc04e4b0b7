"""The records of `evalImgs`: one from a given IoU matrix, and many as input for the accumulator."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.compat.results import Annotation
from detect_eval.dataset import Flags, Floats
from detect_eval.errors import InputError
from detect_eval.grouping import group_rows
from detect_eval.kernels.assign import assign
from detect_eval.matching import HIGHEST_THRESHOLD, THRESHOLDS_PER_TABLE, Lanes
from detect_eval.metrics.average_precision import RankedVerdicts
from detect_eval.protocols import COCO, NO_CAP

Record = dict[str, Any]

RECORDS_IN_CACHE = 512  # each is visited several times

MATCH_WITH_ID_0 = 0.25
"""In `dtMatches` and `gtMatches` 0 means no match. This is true as a flag, and 0 again as an integer."""


def match_values(ids: Any) -> Floats:
    """What stands for a match with each of these annotations."""
    try:
        values = np.array(ids, float)
    except (TypeError, ValueError):
        values = np.zeros(len(ids))  # ids that are not numbers cannot be shown
    values[values == 0] = MATCH_WITH_ID_0
    return values


def unpack_lanes(words: Lanes, lanes: NDArray[np.intp]) -> Flags:
    """(lanes, words)"""
    flags: Flags = words & (np.uint64(1) << lanes.astype(np.uint64))[:, None] != 0
    return flags


def by_score(predictions: list[Annotation], cap: int) -> list[Annotation]:
    return sorted(predictions, key=lambda prediction: -prediction["score"])[:cap]


def match_image(
    objects: list[Annotation],
    ranked: list[Annotation],
    overlaps: Any,
    thresholds: Any,
    bounds: Sequence[float],
) -> Record:
    """Match one image's dicts in one size range. `overlaps` is (ranked, objects), or empty."""
    low, high = bounds
    left_out = [bool(entry["ignore"]) or not low <= entry["area"] <= high for entry in objects]
    order = sorted(range(len(objects)), key=left_out.__getitem__)
    object_ids, ids = [objects[at]["id"] for at in order], [entry["id"] for entry in ranked]
    object_ignored = np.array(sorted(left_out), int)
    object_matches, matches = (
        np.zeros((len(thresholds), len(objects))),
        np.zeros((len(thresholds), len(ranked))),
    )
    ignored = np.empty(matches.shape, bool)
    ignored[:] = [not low <= entry["area"] <= high for entry in ranked]
    if objects and ranked and len(overlaps):
        matrix = np.asarray(overlaps, float)[: len(ranked)]
        if matrix.shape != (len(ranked), len(objects)) or np.isnan(matrix).any():
            raise InputError(
                f"The IoUs of image {objects[0]['image_id']} must be numbers of shape "
                f"{len(ranked), len(objects)}, predictions by objects, without NaN, not {matrix.shape}."
            )
        crowds = np.array([bool(objects[at].get("iscrowd")) for at in order], np.uint8)
        level, prediction, target = _assign(matrix[:, order], thresholds, object_ignored, crowds)
        matches[level, prediction] = match_values(object_ids)[target]
        object_matches[level, target] = match_values(ids)[prediction]
        ignored[level, prediction] = object_ignored[target]
    return {
        "dtIds": ids,
        "gtIds": object_ids,
        "dtMatches": matches,
        "gtMatches": object_matches,
        "dtScores": [entry["score"] for entry in ranked],
        "gtIgnore": object_ignored,
        "dtIgnore": ignored,
    }


def _assign(
    matrix: Floats, thresholds: Any, ignored: NDArray[Any], crowds: NDArray[np.uint8]
) -> tuple[Any, ...]:
    """The threshold, prediction and object of every match."""
    levels = np.minimum(np.asarray(thresholds, float), HIGHEST_THRESHOLD)
    ascending = levels.argsort()
    prediction, target = (matrix >= levels[ascending[0]]).nonzero()
    if not len(prediction):
        return prediction, prediction, target
    pairs = prediction.astype(np.int32), target.astype(np.int32), matrix[prediction, target]
    counted = np.where(ignored, np.uint64(0), ~np.uint64(0))
    matched = np.empty((len(levels), len(prediction)), bool)
    for first in range(0, len(levels), THRESHOLDS_PER_TABLE):
        chosen = ascending[first : first + THRESHOLDS_PER_TABLE]
        taken, verdicts = np.zeros(len(counted), np.uint64), np.zeros((len(matrix), 2), np.uint64)
        won = np.empty(len(prediction), np.uint64)
        assign(
            *pairs,
            levels[chosen],
            COCO.next_best,
            COCO.last_of_equals,
            counted,
            counted,
            crowds,
            taken,
            verdicts,
            won,
        )
        matched[chosen] = unpack_lanes(won, np.arange(len(chosen)))
    level, pair = matched.nonzero()
    return level, prediction[pair], target[pair]


class _Columns(NamedTuple):
    """Some records, end to end."""

    counts: NDArray[np.intp]
    """Of each record's predictions."""
    scores: Floats
    matched: Flags
    ignored: Flags
    objects: int

    @classmethod
    def of(cls, records: Sequence[Record], thresholds: int) -> "_Columns":
        listed = [record["dtScores"] for record in records]
        scores = np.array(list(chain.from_iterable(listed)), float)
        if np.isnan(scores).any():
            raise InputError('In evalImgs, "dtScores" holds NaN. Correct or remove those predictions.')

        def joined(key: str) -> Flags:
            parts = [np.empty((thresholds, 0), bool), *map(itemgetter(key), records)]
            with suppress(ValueError):
                flags: Flags = np.concatenate(parts, axis=1, dtype=bool, casting="unsafe")
                if flags.shape[1] == len(scores):
                    return flags
            raise InputError(
                f'In evalImgs, "{key}" must have a row for each of the {thresholds} params.iouThrs and a '
                'column for each of "dtScores". Run evaluate() again after changing the thresholds.'
            )

        left_out = np.concatenate([[], *filter(len, map(itemgetter("gtIgnore"), records))])
        counts, objects = np.array(list(map(len, listed)), np.intp), int(np.count_nonzero(left_out == 0))
        return cls(counts, scores, joined("dtMatches"), joined("dtIgnore"), objects)


def ranked_verdicts(of_class: Sequence[Sequence[Record]], thresholds: int) -> list[RankedVerdicts]:
    """One size range's records, class by class, as tables whose thresholds follow one another."""
    blocks, objects = [_Columns.of([], thresholds)], np.zeros((len(of_class), 1), np.int64)
    for at, own in enumerate(of_class):
        for first in range(0, len(own), RECORDS_IN_CACHE):
            blocks.append(_Columns.of(own[first : first + RECORDS_IN_CACHE], thresholds))
            objects[at] += blocks[-1].objects
    counts, scores, matched, ignored = map(np.hstack, list(zip(*blocks, strict=True))[:-1])
    label = np.repeat(np.arange(len(of_class), dtype=np.int32), [len(own) for own in of_class])
    judged = ~ignored
    rank = (np.arange(len(scores)) - np.repeat(counts.cumsum() - counts, counts)).astype(np.int32)
    by_class = group_rows(np.repeat(label, counts), len(of_class)).sort(scores, descending=True)
    tables = []
    for first in range(0, thresholds, THRESHOLDS_PER_TABLE):
        levels = range(first, min(first + THRESHOLDS_PER_TABLE, thresholds))
        verdicts = np.zeros((len(scores), 2), np.uint64)
        for lane, level in enumerate(levels):
            verdicts[:, 0] |= (judged[level] & matched[level]) * np.uint64(1 << lane)
            verdicts[:, 1] |= (judged[level] & ~matched[level]) * np.uint64(1 << lane)
        tables.append(RankedVerdicts(by_class, rank, NO_CAP, scores, verdicts, objects, len(levels)))
    return tables
