"""Draws resamples, a block at a time, and keeps only the sums that intervals need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from detect_eval import progress
from detect_eval.comparison.units import Units
from detect_eval.comparison.weighted import Weights
from detect_eval.dataset import Floats
from detect_eval.errors import InputError, plural, show
from detect_eval.kernels.resample import BLOCK
from detect_eval.metrics.arithmetic import ratio
from detect_eval.threads import map_in_order

DEFAULT_RESAMPLES, FEWEST_RESAMPLES, MOST_RESAMPLES = 1000, 10, 1_000_000


@dataclass(frozen=True)
class Bootstrap:
    resamples: int = DEFAULT_RESAMPLES
    seed: int = 0
    confidence: float = 0.95

    def __post_init__(self) -> None:
        for name, least, most in [("resamples", FEWEST_RESAMPLES, MOST_RESAMPLES), ("seed", 0, 2**64 - 1)]:
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
                raise InputError(
                    f"{name} must be a whole number from {least} to {most:,}, not {show(value)}."
                )
        level: object = self.confidence
        if not isinstance(level, Real) or not 0.5 <= float(level) <= 0.999:
            raise InputError(f"confidence must be from 0.5 to 0.999, such as 0.95, not {show(level)}.")

    def __str__(self) -> str:
        return (
            f"{self.level} intervals from {plural(self.resamples, 'bootstrap resample')} (seed {self.seed})"
        )

    @property
    def level(self) -> str:
        return f"{100 * self.confidence:g}%"

    def weights(self, units: Units, block: int, stream: int = 0) -> Weights:
        """Every block has a random stream of its own, so no answer depends on which thread draws it."""
        rng = np.random.default_rng([self.seed, stream, block])
        drawn = rng.integers(max(units.count, 1), size=(units.count, BLOCK)) * BLOCK + np.arange(BLOCK)
        counts = np.bincount(drawn.ravel(), minlength=units.count * BLOCK).reshape(-1, BLOCK)
        return counts.astype(np.uint8).take(units.of_image, axis=0)

    def map(self, work: Callable[[Weights, int], Floats], units: Units, stream: int = 0) -> Iterator[Floats]:
        """work(weights, count) for each block, of whose resamples the first `count` are wanted."""
        counts = [min(BLOCK, self.resamples - first) for first in range(0, self.resamples, BLOCK)]
        results = map_in_order(
            lambda block: work(self.weights(units, block, stream), counts[block]), range(len(counts))
        )
        with progress.track("Resampling", self.resamples) as advance:
            for count, result in zip(counts, results, strict=True):
                advance(count)
                yield result


def power_sums(deviations: Floats) -> Floats:
    """(3, ...) The count, sum and sum of squares along the last axis, over the values that are defined."""
    defined = ~np.isnan(deviations)
    values = np.where(defined, deviations, 0)
    return np.stack([defined.sum(axis=-1), values.sum(axis=-1), np.square(values).sum(axis=-1)])


def mean_and_variance(sums: Floats) -> tuple[Floats, Floats]:
    count, total, squares = sums
    mean = ratio(total, count)
    return mean, ratio(np.maximum(squares - mean * total, 0), np.where(count > 1, count - 1, np.nan))
