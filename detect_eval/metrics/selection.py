"""The predictions and objects that a question is about: those of a class, at or above a score."""

from math import isnan
from numbers import Real

import numpy as np

from detect_eval.dataset import Flags
from detect_eval.errors import InputError, show
from detect_eval.matching import Outcomes, Pairs


def valid_score(score: float | None) -> float:
    """A score threshold as a number. None keeps every prediction."""
    if score is None:
        return -np.inf
    if isinstance(score, bool) or not isinstance(score, Real) or isnan(score):
        raise InputError(f"score must be a number, such as 0.25, not {show(score)}.")
    return float(score)


def shown(outcomes: Outcomes, score: float | None, label: int | None = None) -> Flags:
    """For each prediction, whether it reaches the score and is of the class."""
    reaches = outcomes.predictions.scores >= valid_score(score)
    return reaches if label is None else reaches & (outcomes.predictions.label == label)


def counted(outcomes: Outcomes, label: int | None) -> Flags:
    """For each object, whether it counts and is of the class."""
    return outcomes.counted if label is None else outcomes.counted & (outcomes.truth.label == label)


def hits(outcomes: Outcomes, is_shown: Flags) -> Pairs:
    """The true positives among these predictions, with their objects."""
    pairs = outcomes.pairs
    return pairs.take(np.flatnonzero(outcomes.true[pairs.prediction] & is_shown[pairs.prediction]))


def missed(outcomes: Outcomes, is_shown: Flags) -> Flags:
    """For each object, whether it counts and none of these predictions finds it."""
    is_missed = outcomes.counted.copy()
    is_missed[hits(outcomes, is_shown).object] = False
    return is_missed


def considered(outcomes: Outcomes) -> Flags:
    """For each prediction, whether the protocol judges it at all. One that lies on a crowd is judged."""
    is_considered = outcomes.true | outcomes.false
    is_considered[outcomes.pairs.prediction] = True
    return is_considered
