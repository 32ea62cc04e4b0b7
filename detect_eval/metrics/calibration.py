"""Whether scores can be read as probabilities: precision against mean score, bin by bin."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats
from detect_eval.errors import InputError, show
from detect_eval.matching import Outcomes
from detect_eval.metrics.arithmetic import ratio
from detect_eval.metrics.selection import shown
from detect_eval.threads import map_rows

MOST_BINS = 10_000


@dataclass(frozen=True, eq=False)
class Calibration:
    """A reliability diagram. A bin holds its lower edge, the last also 1. An empty bin's means are NaN."""

    ece: float
    """The mean gap between precision and mean score, with bins weighted by their predictions."""
    edges: Floats
    """(bins + 1,)"""
    count: NDArray[np.int64]
    mean_score: Floats
    precision: Floats


def calibrate(outcomes: Outcomes, bins: int, score: float | None, label: int | None) -> Calibration:
    if isinstance(bins, bool) or not isinstance(bins, Integral) or not 1 <= bins <= MOST_BINS:
        raise InputError(f"bins must be a whole number from 1 to {MOST_BINS}, not {show(bins)}.")
    predictions, true, bins = outcomes.predictions, outcomes.true, int(bins)
    _require_probabilities(outcomes)
    chosen = (true | outcomes.false) & shown(outcomes, score, label)
    edges = np.arange(bins + 1) / bins

    def totals(rows: slice) -> Floats:
        scores = predictions.scores[rows][chosen[rows]]
        # The nearest edge decides, because 0.29 * 100 falls short of 29.
        bin_of = (scores * bins + 0.5).astype(np.intp)
        bin_of -= scores < edges.take(bin_of)
        np.minimum(bin_of, bins - 1, out=bin_of)
        hits = np.bincount(bin_of[true[rows][chosen[rows]]], minlength=bins)
        return np.stack([np.bincount(bin_of, minlength=bins), hits, np.bincount(bin_of, scores, bins)])

    count, hits, score_sums = np.sum(map_rows(totals, len(predictions)), axis=0)
    ece = float(ratio(np.abs(hits - score_sums).sum(), count.sum()))
    return Calibration(ece, edges, count.astype(np.int64), ratio(score_sums, count), ratio(hits, count))


def _require_probabilities(outcomes: Outcomes) -> None:
    scores = outcomes.predictions.scores
    if scores.min(initial=0) < 0 or scores.max(initial=1) > 1:
        raise InputError(
            f"{outcomes.predictions.origin.name}: calibration needs scores from 0 to 1, but they run from "
            f"{scores.min():g} to {scores.max():g}. Turn them into probabilities, with a sigmoid for logits."
        )
