"""The AP that each error type costs: what fixing all errors of that type, and no others, would gain."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats
from detect_eval.matching import THRESHOLDS_PER_TABLE, Outcomes
from detect_eval.metrics import selection
from detect_eval.metrics.arithmetic import mean_of_defined
from detect_eval.metrics.average_precision import score_classes
from detect_eval.metrics.error_types import (
    CLASSIFICATION,
    ERROR_TYPES,
    LOCALIZATION,
    MISSED,
    ErrorLabels,
    count_errors,
)
from detect_eval.protocols import NO_CAP, Protocol
from detect_eval.ranking import Ranking
from detect_eval.structs import struct
from detect_eval.table import Table


@dataclass(frozen=True)
class Errors:
    """Both dicts are keyed by error type. The costs do not add up to 1 - `ap`."""

    ap: float
    """AP at this one IoU threshold, with nothing fixed."""
    counts: dict[str, int]
    cost: dict[str, float]

    @property
    def table(self) -> Table:
        """A row a type: error, count and cost."""
        counts, costs = list(self.counts.values()), list(self.cost.values())
        return Table({"error": np.array(list(self.counts), object), "count": counts, "cost": costs})


@struct
class ClassErrors:
    ap: Floats
    """(classes,)"""
    counts: NDArray[np.intp]
    """(classes, types)"""
    fixed_ap: Floats
    """(classes, types)"""

    def of(self, label: int | None) -> Errors:
        classes = slice(None) if label is None else slice(label, label + 1)
        ap = mean_of_defined(self.ap[classes])
        gains = np.maximum([mean_of_defined(fixed) - ap for fixed in self.fixed_ap[classes].T], 0)
        counts = self.counts[classes].sum(axis=0)
        return Errors(ap, *(dict(zip(ERROR_TYPES, row.tolist(), strict=True)) for row in (counts, gains)))


def weigh_errors(
    outcomes: Outcomes, labels: ErrorLabels, score: float | None, protocol: Protocol
) -> ClassErrors:
    ap, counts = _score_fixes(outcomes, labels, score, protocol), count_errors(outcomes, labels)
    return ClassErrors(ap[:, 0, MISSED], counts, np.column_stack([ap[:, 0, :MISSED], ap[:, 1, MISSED]]))


def _score_fixes(outcomes: Outcomes, labels: ErrorLabels, score: float | None, protocol: Protocol) -> Floats:
    """(classes, 2, types) AP from one match table whose lanes are the fixes.

    Lane t has the predictions of type t fixed, so lane MISSED has none. The second size range lacks the
    missed objects. A prediction that changes class does so as a copy, which counts in that lane alone.
    """
    truth, codes = outcomes.truth, labels.of_predictions
    both_sizes = 1 | 1 << THRESHOLDS_PER_TABLE
    lane = np.array([both_sizes << code for code in range(len(ERROR_TYPES))] + [0], np.uint64)
    every_lane = lane.sum()

    is_shown = selection.shown(outcomes, score)
    true, false = outcomes.true & is_shown, outcomes.false & is_shown
    rescuers = _rescuers(outcomes, labels, selection.missed(outcomes, is_shown))
    moved, renamed = (rescuers[codes[rescuers] == code] for code in (LOCALIZATION, CLASSIFICATION))
    times = (true | false).astype(np.intp)
    times[renamed] = 2
    rows = np.arange(len(times)).repeat(times)
    copies = np.searchsorted(rows, renamed)

    verdicts = np.empty((len(rows), 2), np.uint64)
    verdicts[:, 0] = true.take(rows) * every_lane
    verdicts[:, 1] = false.take(rows) * (every_lane - lane).take(codes.take(rows))
    verdicts[np.searchsorted(rows, moved), 0] = lane[LOCALIZATION]
    verdicts[copies] = lane[CLASSIFICATION], 0
    fixed = replace(outcomes.predictions, shapes=None)[rows]
    label = fixed.label.copy()
    label[copies] = truth.label[labels.target[renamed]]
    fixed = replace(fixed, label=label)

    first_size = np.uint64(2**THRESHOLDS_PER_TABLE - 1)
    counted = outcomes.counted * np.where(labels.of_objects == MISSED, every_lane & first_size, every_lane)
    uncapped = replace(protocol, max_dets=(NO_CAP,), cap_scope="image")  # the cap has done its work
    fixes = replace(
        outcomes.matches,
        predictions=fixed,
        ranking=Ranking(fixed, uncapped),
        thresholds=(outcomes.iou_threshold,) * len(ERROR_TYPES),
        sizes=protocol.sizes[:1] * 2,
        verdicts=verdicts,
        counted=counted,
    )
    return score_classes([fixes], uncapped).average_precision


def _rescuers(outcomes: Outcomes, labels: ErrorLabels, missed: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each object that was not found, the best-scoring localization or classification error on it."""
    codes = labels.of_predictions
    rows = np.flatnonzero((codes == LOCALIZATION) | (codes == CLASSIFICATION))
    rows = rows[missed[labels.target[rows]]]
    rows = rows[np.argsort(-outcomes.predictions.scores[rows], kind="stable")]
    return rows[np.unique(labels.target[rows], return_index=True)[1]]
