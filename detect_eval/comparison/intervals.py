"""From the resamples' mean and variance to intervals and p-values. docs/comparison.md gives the reasons.

Every array here is (metrics, classes with objects + 1), and its last column is the overall value.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detect_eval.cases import distinct
from detect_eval.comparison.bootstrap import mean_and_variance
from detect_eval.comparison.student import critical_t, two_sided_p
from detect_eval.comparison.units import Units
from detect_eval.comparison.weighted import POOLED, WeightedMetrics
from detect_eval.dataset import Flags, Floats
from detect_eval.metrics.arithmetic import mean_of_defined, ratio
from detect_eval.structs import struct

ROUNDING = 1e-12
FEWEST_UNITS = 5
"""With fewer images or groups that hold its objects, a value gets no interval."""
BIAS_ALLOWANCE = 3
"""AP on few objects is too high, and in simulation resampling reveals about a third of that."""
SHARE_SEEN_OF_SINGLES = (1 - np.exp(-1)) * np.exp(-1)
"""A class in one image varies only by dropping out of the mean, which shows this share of its variance."""


@struct
class Support:
    """How much data stands behind each value."""

    names: list[str]
    units: NDArray[np.intp]
    """The images or groups that hold its objects. For precision, no more than hold its predictions."""
    effective: Floats
    """Kish's effective number of those: fewer, where some weigh much more than others."""

    @classmethod
    def of(cls, metrics: WeightedMetrics, estimate: Floats, units: Units) -> "Support":
        result, classes = metrics.result, metrics.rows[:-1]
        column = np.zeros(len(result.truth.classes), np.intp)
        column[classes] = np.arange(len(classes))
        cell = units.of_image[result.truth.image] * len(classes) + column[result.truth.label]
        cells = {
            size.name: np.unique(cell[result.tables[0].at(0, at).counted], return_counts=True)
            for at, size in enumerate(result.protocol.sizes)
        }
        held, effective = np.empty(estimate.shape, np.intp), np.empty(estimate.shape)
        for at, name in enumerate(metrics.names):
            occupied, objects = cells.get(
                name[2:], cells[result.protocol.sizes[0].name]
            )  # APs, ARm and so on
            unit, label = np.divmod(occupied, max(len(classes), 1))
            share = objects.astype(float)
            if name not in POOLED:
                share *= ~np.isnan(estimate[at, label]) / np.bincount(label, objects)[label]
            of_unit = np.bincount(unit, share)
            group = np.append(label, np.full(len(of_unit), len(classes)))
            weight = np.append(objects, of_unit)
            held[at], total, squares = (
                np.bincount(group, values, len(classes) + 1) for values in (weight > 0, weight, weight**2)
            )
            effective[at] = np.maximum(np.nan_to_num(ratio(total**2, squares)), 2)
        return cls(metrics.names, held, effective)

    def given(self, predicting: NDArray[np.intp]) -> "Support":
        """Precision rests on the predictions too, which may lie in far fewer units than the objects."""
        at, units, effective = self.names.index("precision"), self.units.copy(), self.effective.copy()
        units[at] = np.minimum(units[at], predicting)
        effective[at] = np.minimum(effective[at], np.maximum(predicting, 2))
        return replace(self, units=units, effective=effective)

    @property
    def is_enough(self) -> Flags:
        return self.units >= FEWEST_UNITS

    def variance(self, value: Floats, resampled: Floats) -> Floats:
        """Resampling n units shows only (n - 1) / n of the variance. In a class mean, n is each class's."""
        unseen = resampled / (self.effective - 1)
        of_singles = (1 - SHARE_SEEN_OF_SINGLES) * (value - value[:, -1:]) ** 2
        of_classes = np.where(self.units == 1, of_singles, unseen)[:, :-1]
        of_mean = ratio(np.nansum(of_classes, axis=1), (~np.isnan(value[:, :-1])).sum(axis=1) ** 2)
        unseen[:, -1] = np.where(np.isin(self.names, POOLED), unseen[:, -1], of_mean)
        return np.where(self.is_enough, resampled + unseen, np.nan)


def predicting_units(runs: Sequence[WeightedMetrics], units: Units) -> NDArray[np.intp]:
    """(classes with objects + 1,) The units with a prediction at the threshold, in the run with fewest."""

    def count(run: WeightedMetrics) -> NDArray[np.intp]:
        predictions, accepted = run.result.predictions, run.rates.accepted
        classes, unit = len(predictions.classes), units.of_image[predictions.image[accepted]]
        cells = distinct(unit * classes + predictions.label[accepted])
        of_classes = np.bincount(cells % max(classes, 1), minlength=classes)
        return np.append(of_classes, np.count_nonzero(np.bincount(unit))).take(run.rows)

    return np.asarray(np.min([count(run) for run in runs], axis=0))


def hidden_error(values: Floats, predicting: NDArray[np.intp], support: Support) -> Floats:
    """The least error of a difference between two models, which are along the first axis.

    A precision of 0 or 1 never varies in resamples, however few predictions it rests on. If both models had
    one precision, resting on different numbers of units would alone make them differ by this much.
    """
    at, error = support.names.index("precision"), np.zeros(values.shape[1:])
    precision, counts = values[:, at], np.maximum(predicting, 1)
    shared = (precision * counts).sum(axis=0) / counts.sum(axis=0)
    variance = shared * (1 - shared) * abs(1 / counts[0] - 1 / counts[1])
    error[at] = np.where(np.isin(precision, (0, 1)).any(axis=0), np.sqrt(variance), 0)
    return error


def metric_bounds(value: Floats, sums: Floats, support: Support, confidence: float) -> tuple[Floats, Floats]:
    """Wilson's interval, for as many trials as give the resampled variance. It has width even at 0 and 1."""
    bias, resampled = mean_and_variance(sums)
    variance, spread = support.variance(value, resampled), np.maximum(value * (1 - value), 0)
    is_steady = (variance < ROUNDING) | (spread < ROUNDING**0.5) & ~np.isnan(variance)
    per_trial = np.where(is_steady, 1 / support.effective, ratio(variance, spread))
    pull = critical_t(confidence, support.effective - 1) ** 2 * per_trial
    middle, reach = (value + pull / 2) / (1 + pull), np.sqrt(pull * spread + pull**2 / 4) / (1 + pull)

    bias[:, -1] = [mean_of_defined(of_classes) for of_classes in bias[:, :-1]]
    is_ap = np.char.startswith(support.names, "AP")[:, None]
    allowance = np.where(is_ap, BIAS_ALLOWANCE * np.maximum(bias, 0), 0)
    return (middle - reach - allowance).clip(0, value), (middle + reach).clip(value, 1)


def judge_difference(
    value: Floats, sums: Floats, support: Support, confidence: float, least_error: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The value, Student's interval and the p-value, which is under 1 - confidence just when 0 is outside."""
    value, resampled = np.where(abs(value) < ROUNDING, 0, value), mean_and_variance(sums)[1]
    # A difference that is the same in all of n units is still not certain: the next may show none.
    error = np.maximum(np.sqrt(support.variance(value, resampled)), abs(value) / support.effective)
    error = np.maximum(error, least_error)
    if not np.nan_to_num(value).any() and not (resampled > ROUNDING**2).any():
        error = 0 * value  # identical models, on however few images
    t = ratio(value, np.where(error == 0, 1, error))
    reach = critical_t(confidence, support.effective - 1) * error
    low, high = np.clip([value - reach, value + reach], -1, 1)
    return value, low, high, two_sided_p(t, support.effective - 1)
