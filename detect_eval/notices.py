"""Notices: the numbers are right, but something about the input may surprise. Clean input gets none."""

from collections.abc import Callable

import numpy as np

from detect_eval.errors import plural, show_some
from detect_eval.matching import Outcomes
from detect_eval.protocols import Protocol


def _cap_cut_predictions(outcomes: Outcomes, protocol: Protocol) -> str | None:
    truth, predictions, cap = outcomes.truth, outcomes.predictions, outcomes.ranking.cap
    first_cut = outcomes.ranking.rank == cap
    if not first_cut.any():
        return None
    classes = np.int64(len(truth.classes))
    groups, objects = np.unique((truth.image * classes + truth.label)[outcomes.counted], return_counts=True)
    cut = predictions.image[first_cut] * classes + predictions.label[first_cut]
    images = np.unique(np.intersect1d(groups[objects > cap], cut) // classes)
    if not len(images):
        return None
    return (
        f"The cap of {cap} predictions for each image and class cut some off in "
        f"{plural(len(images), 'image')} with more objects than that (up to {objects.max()}), "
        "which limits recall. Raise max_dets (--max-dets)."
    )


def _classes_without_truth(outcomes: Outcomes, protocol: Protocol) -> str | None:
    classes = outcomes.truth.classes
    if not classes.unlisted:
        return None
    affected = np.count_nonzero(outcomes.predictions.label >= len(classes) - classes.unlisted)
    return (
        f"The ground truth lacks the category of {plural(affected, 'prediction')}: "
        f"{show_some(classes.labels[-classes.unlisted :])}. "
        "They are false positives in the counts and do not affect AP."
    )


def _negative_sizes(outcomes: Outcomes, protocol: Protocol) -> str | None:
    predictions = outcomes.predictions
    empty = np.flatnonzero(predictions.area == 0)
    negative = empty[(predictions.boxes[empty, 2:] < 0).any(axis=1)]
    if not len(negative):
        return None
    return (
        "A negative width or height makes an empty box and a false positive of "
        f"{plural(len(negative), 'prediction')}, first at {predictions.origin.place(int(negative[0]))}."
    )


def _beyond_every_size(outcomes: Outcomes, protocol: Protocol) -> str | None:
    largest = protocol.sizes[0].high
    objects, predictions = (
        np.count_nonzero(side.area > largest) for side in (outcomes.truth, outcomes.predictions)
    )
    if not objects and not predictions:
        return None
    return (
        f"The {protocol.name} protocol ignores areas above {largest:g} square pixels: "
        f"{plural(objects, 'object')} and {plural(predictions, 'prediction')} here."
    )


_CHECKS: list[Callable[[Outcomes, Protocol], str | None]] = [
    _cap_cut_predictions,
    _classes_without_truth,
    _negative_sizes,
    _beyond_every_size,
]


def collect(outcomes: Outcomes, protocol: Protocol) -> list[str]:
    return [notice for check in _CHECKS if (notice := check(outcomes, protocol))]
