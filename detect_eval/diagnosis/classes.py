"""Other ways to read the predictions' classes, as suggested by boxes that match without regard to class."""

import json
from collections.abc import Iterator
from math import lgamma, log

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Rows
from detect_eval.ids import id_order, locate
from detect_eval.structs import struct

LEAST_AGREEMENT = 0.5
HIGHEST_CHANCE = 1e-3
MOST_SHOWN = 100
COCO_IDS = np.array([id_ for id_ in range(1, 91) if id_ not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)])


@struct
class ClassReading:
    table: Rows
    """For each class, the one that a prediction of it means. Negative for one that the truth lacks."""
    cause: str
    remedy: str
    is_settled: bool
    as_written: str = "--class-offset 0"


def class_readings(
    truth: Dataset, predictions: Dataset, predicted: Rows, actual: Rows
) -> Iterator[ClassReading]:
    """Readings that explain the classes of the matched pairs better than a bad classifier could by chance."""
    classes = truth.classes
    listed = len(classes) - classes.unlisted
    used = np.flatnonzero(np.bincount(predictions.label, minlength=len(classes)))
    by_name = predictions.reading.paired_by_name
    stated = predictions.reading.stated | (truth.reading.stated - {"names"})
    is_settled = bool(stated & {"class_offset", "class_map"}) or ("names" in stated and by_name)
    name = predictions.origin.name
    # A prediction for a class that the truth lacks, or for an unused class 0, is itself a sign.
    is_void = (np.arange(len(classes)) >= listed) | (classes.ids == 0)
    is_void[truth.label] = False

    def is_evident(table: Rows, log_choices: float, explains_void: bool) -> bool:
        meant = table[predicted]
        agreement = np.mean(meant == actual)
        if agreement < LEAST_AGREEMENT:
            return False
        if explains_void and agreement > 0.7 and ((table >= 0) & ~is_void[table])[used].all():
            return True
        shares = [
            np.bincount(side[side >= 0], minlength=len(classes)) / len(side) for side in (meant, actual)
        ]
        return log_choices + _log_chance(len(actual), agreement, float(shares[0] @ shares[1])) < log(
            HIGHEST_CHANCE
        )

    if not by_name and classes.ids.dtype != object:
        offset = predictions.reading.class_offset
        for shift in (1, -1):
            table = locate(classes.ids + shift, classes.ids[:listed])
            if is_evident(table, log(3), is_void[used].any()):
                cause = f"{name}: these category ids look too {'low' if shift > 0 else 'high'} by 1"
                yield ClassReading(
                    table, cause, f"--class-offset {offset + shift}", is_settled, f"--class-offset {offset}"
                )
        for table, look in _renumberings(classes.ids, listed):
            if is_evident(table, log(6), is_void[used].any()):
                cause = f"{name}: these category ids look like {look}"
                table = _or_itself(table)  # as in a class map
                yield ClassReading(table, cause, _map_remedy(truth, predictions, table, used), is_settled)

    table, sources = _most_common_partners(predicted, actual, len(classes))
    choices = lgamma(max(listed, sources) + 1) - lgamma(max(listed, sources) - sources + 1)
    if is_evident(table, choices, is_void[used].all()):
        cause = f"{name}: these boxes fit, but their categories look numbered or named in another way"
        yield ClassReading(table, cause, _map_remedy(truth, predictions, table, used), is_settled)


def _log_chance(pairs: int, agreement: float, by_chance: float) -> float:
    """Chernoff's bound on the chance that so many pairs agree, if the classes on each side are unrelated."""
    if agreement <= by_chance:
        return 0
    rest = (1 - agreement) * log((1 - agreement) / (1 - by_chance)) if agreement < 1 else 0
    return -pairs * (agreement * log(agreement / by_chance) + rest)


def _or_itself(index: Rows) -> Rows:
    return np.where(index >= 0, index, np.arange(len(index))).astype(np.int32)


def _renumberings(ids: Rows, listed: int) -> Iterator[tuple[Rows, str]]:
    """Places in the truth's sorted ids written as ids, as with COCO's 80 against 91, and the reverse."""
    order = id_order(ids[:listed])
    for first in (0, 1):
        place = ids - first
        table = np.where((place >= 0) & (place < listed), order[place.clip(0, listed - 1)], -1)
        yield table, f"places from {first} in the truth's list of {listed} categories"
    extent = ids[order[[0, -1]]].tolist()
    if listed == len(COCO_IDS) and extent[1] - extent[0] == listed - 1:
        place = locate(ids, COCO_IDS)
        yield (
            np.where(place >= 0, order[place], -1),
            "COCO's ids up to 90, where the truth counts to 80",
        )


def _most_common_partners(predicted: Rows, actual: Rows, classes: int) -> tuple[Rows, int]:
    """A one-to-one pairing, commonest pairs first, and how many predicted classes it covers."""
    pairs, counts = np.unique(predicted.astype(np.int64) * classes + actual, return_counts=True)
    partner: dict[int, int] = {}
    taken = set()
    for pair in pairs[np.argsort(-counts, kind="stable")].tolist():
        source, target = divmod(pair, classes)
        if source not in partner and target not in taken:
            partner[source] = target
            taken.add(target)
    table = np.arange(classes, dtype=np.int32)
    table[list(partner)] = list(partner.values())
    return table, len(partner)


def _map_remedy(truth: Dataset, predictions: Dataset, table: Rows, used: NDArray[np.intp]) -> str:
    classes = truth.classes
    keys = (classes.labels if predictions.reading.paired_by_name else classes.ids).tolist()
    moved = [(keys[source], keys[table[source]]) for source in used.tolist() if table[source] != source]
    text = json.dumps(dict(moved[:MOST_SHOWN]), ensure_ascii=False) + (
        " and so on" if len(moved) > MOST_SHOWN else ""
    )
    names = "" if predictions.reading.paired_by_name else "--names with the detector's class names, or "
    return f"{names}--class-map with a JSON file that holds {text}"
