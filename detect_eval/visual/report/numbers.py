"""Every number that the page can show for a view, so that its script only looks them up."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.metrics import curves
from detect_eval.metrics.curves import RunningCounts
from detect_eval.metrics.error_types import ERROR_TYPES, count_errors
from detect_eval.output import printable
from detect_eval.progress import Advance
from detect_eval.threads import map_in_order
from detect_eval.visual.common.results import class_ap, mean_ap
from detect_eval.visual.common.thinning import outline
from detect_eval.visual.report.sample import Sample
from detect_eval.visual.report.view import View

POOLED_COLUMNS = 150
HIDDEN = -2


def rounded(values: ArrayLike) -> list[float | None]:
    """Python's rounding, not numpy's, so that the page agrees with the command line to the last digit."""
    return [round(value, 3) if isfinite(value) else None for value in np.asarray(values, float).tolist()]


def view_numbers(
    view: View, stops: Sequence[float], sample: Sample, class_columns: int, advance: Advance
) -> dict[str, Any]:
    """`classes` follows the model's classes, and `all` pools them."""
    result, iou = view.result, view.iou
    outcomes, labels = result.outcomes(iou), result.truth.classes.labels
    at_stops = []
    for counted in map_in_order(lambda stop: _count_at(view, stop, sample), stops):
        at_stops.append(counted)
        advance(1)
    cells, errors, states = (np.stack(part, axis=-1) for part in zip(*at_stops, strict=True))
    ap = class_ap(result, iou)

    def numbers_of(index: int | None) -> dict[str, Any]:
        running = curves.running_counts(outcomes, index)
        costs = result.errors(iou, None, None if index is None else labels[index]).cost
        return {
            "ap": rounded([mean_ap(result, iou) if index is None else ap[index]])[0],
            "errors": (errors.sum(axis=0) if index is None else errors[index]).tolist(),
            "costs": rounded([costs[kind] for kind in ERROR_TYPES]),
        } | _curve(
            running, len(result.truth.images), stops, POOLED_COLUMNS if index is None else class_columns
        )

    used = np.flatnonzero(cells.any(axis=1))
    return {
        "best": None if view.best is None else stops.index(view.best),
        "all": numbers_of(None),
        "classes": [numbers_of(index) for index in range(len(labels))],
        "confusion": {
            "labels": [printable(label) for label in view.grid.labels],
            "pooled": view.grid.pooled,
            "cells": dict(zip(map(str, used.tolist()), cells[used].tolist(), strict=True)),
        },
        "states": _changes(states),
    }


def _count_at(view: View, stop: float, sample: Sample) -> tuple[NDArray[np.intp], ...]:
    """The confusion cells, the (classes, types) errors, and each example's cell and error type."""
    result = view.result
    table, types = result.confusion(view.iou, stop), result.error_labels(view.iou, stop)
    cells, (predictions, objects) = view.grid.cells(table), table.entries
    of_predictions = np.full(len(result.predictions) + 1, HIDDEN, np.int16)  # row -1 takes the last
    of_predictions[predictions] = cells
    # A miss that is paired with a prediction appears in its cell as that prediction.
    of_objects, is_miss = np.full(len(result.truth) + 1, HIDDEN, np.int16), table.row != table.column
    of_objects[objects[is_miss]] = np.where(predictions < 0, cells, -1)[is_miss]
    states = (
        np.append(of_predictions[sample.predictions], of_objects[sample.objects]),
        np.append(types.of_predictions[sample.predictions], types.of_objects[sample.objects]),
    )
    totals = np.bincount(cells, minlength=len(view.grid.labels) ** 2)
    return totals, count_errors(result.outcomes(view.iou), types), np.column_stack(states)


def _changes(states: NDArray[np.intp]) -> list[list[list[int]]]:
    """From (examples, 2, stops) to each one's changes: [stop, cell, error type], or [stop] where hidden."""
    is_new = np.diff(states, prepend=HIDDEN - 1).any(axis=1)
    example, stop = np.nonzero(is_new)
    changes: list[list[list[int]]] = [[] for _ in states]
    for at, *change in np.column_stack([example, stop, states[example, :, stop]]).tolist():
        changes[at].append(change[:1] if change[1] == HIDDEN else change)
    return changes


def _curve(running: RunningCounts, images: int, stops: Sequence[float], columns: int) -> dict[str, Any]:
    """Columns with a row for each point, the first accepting nothing. `rows` gives each stop's."""
    froc, roc = curves.froc_curve(running, images), curves.box_roc_curve(running)
    tp, fp = np.append(0, running.tp), np.append(0, running.fp)
    rates = curves.score_curve(RunningCounts(roc.score, tp, fp, running.objects, running.negatives), 1)
    accepted = np.searchsorted(-running.score, np.negative(stops), side="right")
    kept = [np.array([0, len(tp) - 1]), accepted]
    if columns:
        kept += [outline(rates.recall, rates.precision, columns), outline(roc.fpr, roc.tpr, columns // 3 + 1)]
    rows = np.unique(np.concatenate(kept))
    return {
        "rows": np.searchsorted(rows, accepted).tolist(),
        "tp": tp[rows].tolist(),
        "fp": fp[rows].tolist(),
        "fn": (running.objects - tp[rows]).tolist(),
        "score": [None, *(float(f"{score:.5g}") for score in roc.score[rows[1:]])],
        "precision": rounded(rates.precision[rows]),
        "recall": rounded(rates.recall[rows]),
        "f1": rounded(rates.f_score[rows]),
        "fppi": rounded(froc.fppi[rows]),
        "fpr": rounded(np.nan_to_num(roc.fpr[rows])),
        "auc": rounded([roc.auc])[0],
        "lamr": rounded([froc.log_average_miss_rate])[0],
    }
