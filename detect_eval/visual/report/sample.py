"""Ranks a view's examples, so that a small gallery has some for every class, error type and cell."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Flags, Floats, Rows
from detect_eval.grouping import group_rows
from detect_eval.metrics import selection
from detect_eval.metrics.error_types import ERROR_TYPES
from detect_eval.visual.report.view import View

KINDS = len(ERROR_TYPES) + 1
FIRST_OF_KIND = 18
"""This many of each error type, over all classes, count as much as the first of one class or cell."""
OUT_OF_SIGHT = 6
"""The handicap of an example that only appears once the slider is moved."""
HIT = 2
"""The handicap of a hit, since mistakes teach more."""


class Sample(NamedTuple):
    predictions: Rows
    """Hits and false alarms, the most confident first."""
    objects: Rows
    """Objects, which are misses at some score, the largest first."""


def candidates(view: View, most: int) -> tuple[Sample, Floats]:
    """At most that many predictions and objects, and the turn of each: the lower, the more it is wanted."""
    result, (of_predictions, of_objects) = view.result, view.confusion.entries
    outcomes, types = result.outcomes(view.iou), result.error_labels(view.iou)
    is_shown, cells = selection.shown(outcomes, view.score), view.grid.cells(view.confusion)

    rows = outcomes.ranking.ranked()
    rows = rows[(outcomes.true | outcomes.false).take(rows)]
    cell = np.zeros(len(result.predictions) + 1, np.intp)
    cell[of_predictions] = cells + 1
    kind = types.of_predictions.take(rows) + 1
    turns = _turns(result.predictions.label.take(rows), kind, cell.take(rows), is_shown.take(rows))
    turns[outcomes.true.take(rows)] *= HIT

    objects = np.flatnonzero(outcomes.counted).astype(np.int32)
    objects = objects[np.argsort(-result.truth.area[objects], kind="stable")]
    cell = np.zeros(len(result.truth) + 1, np.intp)
    cell[of_objects] = np.where(of_predictions < 0, cells + 1, 0)
    kind = result.error_labels(view.iou, view.score).of_objects[objects] + 1
    is_missed = selection.missed(outcomes, is_shown)[objects]
    object_turns = _turns(result.truth.label[objects], kind, cell[objects], is_missed)

    first, first_objects = _earliest(turns, most), _earliest(object_turns, most)
    return Sample(rows[first], objects[first_objects]), np.append(turns[first], object_turns[first_objects])


def _turns(label: Rows, kind: NDArray[np.int8], cell: NDArray[np.intp], in_sight: Flags) -> Floats:
    """The groups take turns. Cell 0 is none."""
    of_class = _place_in((label * KINDS + kind) * 2 + in_sight)
    of_kind = _place_in(kind * 2 + in_sight) / FIRST_OF_KIND
    turns = np.minimum(np.minimum(of_class, of_kind), np.where(cell > 0, _place_in(cell), np.inf))
    handicapped: Floats = np.where(in_sight, turns, (turns + 1) * OUT_OF_SIGHT)
    return handicapped


def _place_in(group: NDArray[np.integer]) -> Floats:
    """Each row's place in its group, plus a fraction that lets the larger groups go first."""
    grouped = group_rows(group.astype(np.int32), int(group.max(initial=0)) + 1)
    sizes, place = grouped.sizes, np.empty(len(group))
    place[grouped.rows] = np.arange(len(group)) + (1 / (sizes + 1) - grouped.starts[:-1]).repeat(sizes)
    return place


def _earliest(turns: Floats, most: int) -> NDArray[np.intp]:
    return np.sort(np.argpartition(turns, most)[:most]) if len(turns) > most else np.arange(len(turns))
