"""Where two models differ: the objects that only one finds, and the images that decide the result."""

from numbers import Integral

import numpy as np

from detect_eval import progress
from detect_eval.comparison.models import Model
from detect_eval.comparison.weighted import WeightedAverages
from detect_eval.dataset import Flags, Floats
from detect_eval.errors import InputError, show
from detect_eval.kernels.resample import BLOCK
from detect_eval.matching import Outcomes
from detect_eval.metrics.selection import missed, shown
from detect_eval.table import Table
from detect_eval.threads import map_in_order

MOST_WORK, FEWEST_CANDIDATES = 10**9, 1024
"""Leaving out each image takes images times predictions steps. Past this, only the likeliest are left out."""
STEPS_PER_CLASS = 300  # what a class costs besides its predictions


def disputed_objects(names: tuple[str, str], models: tuple[Model, Model], iou: float) -> Table:
    first, second = (_missed(model, iou) for model in models)
    rows = np.append(np.flatnonzero(second & ~first), np.flatnonzero(first & ~second))
    truth, finder = models[0].runs[0].truth, first[rows].astype(int)
    return Table(
        {
            "found_by": np.array(names, object)[finder],
            "missed_by": np.array(names, object)[1 - finder],
            "image_id": truth.images.ids[truth.image[rows]],
            "class_id": truth.classes.ids[truth.label[rows]],
            "label": truth.classes.labels[truth.label[rows]],
            "object": rows,
            "object_id": np.full(len(rows), None) if truth.ids is None else truth.ids[rows],
        }
        | dict(zip(("x", "y", "width", "height"), truth.boxes[rows].T, strict=True))
    )


def _missed(model: Model, iou: float) -> Flags:
    lanes = [run.outcomes(iou) for run in model.runs]
    votes = [missed(lane, shown(lane, score)) for lane, score in zip(lanes, model.scores, strict=True)]
    by_half: Flags = np.mean(votes, axis=0) >= 0.5
    return by_half


def influential_images(first: Model, second: Model, count: int) -> Table:
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
        raise InputError(f"count must be a whole number of at least 1, not {show(count)}.")
    images = first.runs[0].truth.images
    candidates = np.arange(len(images))
    steps = sum(
        len(run.predictions) + STEPS_PER_CLASS * len(run.truth.classes) for run in (*first.runs, *second.runs)
    )
    if len(images) > (most := max(MOST_WORK // max(steps, 1), FEWEST_CANDIDATES, 4 * count)):
        candidates = np.sort(np.argsort(-abs(_rough_effects(first) - _rough_effects(second)))[:most])
    averages = [
        [WeightedAverages(run, headline_only=True) for run in model.runs] for model in (first, second)
    ]

    def difference_without(start: int) -> Floats:
        left_out = candidates[start : start + BLOCK]
        weights = np.ones((len(images), BLOCK), np.uint8)
        weights[left_out, np.arange(len(left_out))] = 0
        one, other = (np.mean([run(weights)["AP"][-1] for run in runs], axis=0) for runs in averages)
        return np.asarray(one - other)[: len(left_out)]

    without = np.empty(0)
    with progress.track("Leaving out images", len(candidates)) as advance:
        for part in map_in_order(difference_without, range(0, len(candidates), BLOCK)):
            without = np.append(without, part)
            advance(len(part))
    effect = first.value[0, -1] - second.value[0, -1] - without
    top = np.argsort(-abs(effect.round(12)), kind="stable")[:count]
    names = np.full(len(top), None) if images.names is None else images.names[candidates[top]]
    return Table(
        {
            "image_id": images.ids[candidates[top]],
            "file_name": names,
            "without": without[top],
            "effect": effect[top],
        }
    )


def _rough_effects(model: Model) -> Floats:
    lanes = [
        table.at(at) for run in model.runs for table in run.tables for at in range(len(table.thresholds))
    ]
    return np.asarray(sum(map_in_order(_first_order_effects, lanes)) / len(lanes))


def _first_order_effects(outcomes: Outcomes) -> Floats:
    """What each image adds to the sum over classes of uninterpolated AP, by its derivative."""
    truth, predictions, objects = outcomes.truth, outcomes.predictions, outcomes.objects_per_class
    of_prediction, ap = np.zeros(len(predictions)), np.zeros(len(objects))
    for label in np.flatnonzero(objects).tolist():
        rows = outcomes.ranking.by_class[label]
        rows = rows[outcomes.true[rows] | outcomes.false[rows]]
        is_hit, place = outcomes.true[rows], np.arange(1, len(rows) + 1)
        at_hits = is_hit * is_hit.cumsum() / place
        # A prediction lengthens the list before every later hit, and a hit also adds to that hit's count.
        lengthens, adds = (values[::-1].cumsum()[::-1] for values in (at_hits / place, is_hit / place))
        of_prediction[rows] = (at_hits + is_hit * adds - lengthens) / max(objects[label] - 1, 1)
        ap[label] = at_hits.sum() / objects[label]
    # Without its only object, a class drops out, as if it had the mean AP.
    of_object = np.where(
        objects == 1, ap.sum() / max(np.count_nonzero(objects), 1), ap / np.maximum(objects - 1, 1)
    )
    images = len(truth.images)
    lost = np.bincount(truth.image, outcomes.counted * of_object[truth.label], images)
    return np.asarray(np.bincount(predictions.image, of_prediction, images) - lost)
