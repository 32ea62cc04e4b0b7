"""How tables, figures and reports write their thresholds."""

from decimal import ROUND_FLOOR, Context

import numpy as np

from detect_eval.evaluation import Evaluation


def shortest_equivalent(threshold: float, result: Evaluation) -> float:
    """A threshold that is short enough to read and type, and accepts the very same predictions."""
    scores = result.predictions.scores
    next_lower = scores[scores < threshold].max(initial=-np.inf)
    shorter = (float(Context(digits, ROUND_FLOOR).create_decimal(repr(threshold))) for digits in range(3, 17))
    return next((value for value in shorter if value > next_lower), threshold)
