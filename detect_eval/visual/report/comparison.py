"""The comparison section: each model's AP and each pair's difference, with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import isnan
from typing import Any

import numpy as np

from detect_eval.comparison import Interval, compare
from detect_eval.comparison.results import p_text
from detect_eval.evaluation import Evaluation
from detect_eval.output import printable

SIGNIFICANCE = 0.05


def compare_models(models: Mapping[str, Evaluation]) -> dict[str, Any]:
    """Raises an InputError unless all were evaluated on one ground truth under the same rules."""
    table = compare(None, models)
    ap = {name: result.metrics["AP"] for name, result in models.items()}
    pairs = [(b, a) if ap[b] > ap[a] else (a, b) for a, b in table.pairs]
    intervals, differences = (
        [table.interval(name) for name in models],
        [table.difference(*pair) for pair in pairs],
    )
    first = next(iter(models.values()))
    return {
        "best": {
            metric: max(result.metrics[metric] for result in models.values())
            for metric, value in first.metrics.items()
            if metric == "AP" or not isnan(value)
        },
        "method": f"{table.bootstrap} of the images, the same for every model. The p-values have Holm's "
        f"correction, and a difference is bold where p is under {SIGNIFICANCE}.",
        "intervals": [
            asdict(row) | {"bar": bar} for row, bar in zip(intervals, _bars(intervals), strict=True)
        ],
        "differences": [
            asdict(row)
            | {"first": printable(a), "second": printable(b), "bar": bar}
            | {"p_text": p_text(row.p_value), "is_significant": row.p_value < SIGNIFICANCE}
            for (a, b), row, bar in zip(pairs, differences, _bars(differences, with_zero=True), strict=True)
        ],
        "notices": table.notices,
    }


def _bars(intervals: Sequence[Interval], with_zero: bool = False) -> list[dict[str, float | None]]:
    """Where each interval lies on a scale that they share, in percent."""
    points = np.array([(row.low, row.value, row.high) for row in intervals])
    points = np.where(np.isnan(points), points[:, 1:2], points)
    known = np.append(points[~np.isnan(points)], [0] * with_zero)
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    *places, zero = ((np.append(points, 0) - low) / (high - low or 1) * 100).round(1).tolist()
    return [
        {"left": left, "width": round(right - left, 1), "middle": None if isnan(middle) else middle}
        | {"zero": zero if with_zero else None}
        for left, middle, right in np.reshape(places, (-1, 3)).tolist()
    ]
