"""What a protocol makes of each object and prediction before any matching: crowds, flags, verified labels."""

import numpy as np
from numpy.typing import NDArray

from detect_eval.cases import among, cases, distinct
from detect_eval.dataset import Dataset, Flags, Floats, Rows
from detect_eval.errors import InputError
from detect_eval.formats import class_lists
from detect_eval.protocols import Protocol
from detect_eval.shapes import Poses
from detect_eval.structs import struct
from detect_eval.threads import map_rows

ABSENT_CLASSES, PRESENT_CLASSES, PARTLY_LABELLED_CLASSES = class_lists.KEYS


@struct
class Roles:
    counts: Flags
    """For each object: whether missing it is an error."""
    is_region: Flags
    """For each object: whether overlap with it is the share of the prediction that lies inside it."""
    is_shared: Flags
    """For each object: whether it takes any number of predictions."""
    is_dropped: Flags
    """For each object: whether it is treated as not being there."""
    can_be_false: Flags
    """For each prediction: whether it is a false positive when it matches nothing."""
    complete_cases: NDArray[np.int64] | None
    """Where an image is fully labelled for a class. None if all are."""

    @classmethod
    def under(cls, protocol: Protocol, truth: Dataset, predictions: Dataset) -> "Roles":
        none = np.zeros(len(truth), bool)

        def crowds_as(*kinds: str) -> Flags:
            return truth.is_crowd if protocol.crowds in kinds else none

        flagged = truth.ignore if protocol.ignore_flags and truth.ignore is not None else none
        is_dropped = crowds_as("dropped") | (truth.area == 0 if protocol.drop_empty_objects else none)
        can_be_false = predictions.area > 0 if protocol.drop_empty else np.ones(len(predictions), bool)
        complete = (
            None if protocol.verified_labels == "unused" else _complete_cases(protocol, truth[~is_dropped])
        )
        if complete is not None:
            can_be_false &= np.concatenate(
                map_rows(lambda rows: among(cases(predictions, rows), complete), len(predictions))
            )
        unlabelled = ~truth.shapes.is_labelled if isinstance(truth.shapes, Poses) else none
        return cls(
            counts=~(crowds_as("region", "difficult") | flagged | unlabelled | is_dropped),
            is_region=crowds_as("region", "group"),
            is_shared=crowds_as("region", "group", "difficult") | (none if protocol.next_best else flagged),
            is_dropped=is_dropped,
            can_be_false=can_be_false,
            complete_cases=complete,
        )

    def without_dropped(self, prediction: Rows, candidate: Rows, iou: Floats) -> tuple[Rows, Rows, Floats]:
        kept = ~self.is_dropped.take(candidate)
        return (prediction, candidate, iou) if kept.all() else (prediction[kept], candidate[kept], iou[kept])


def has_verified_labels(truth: Dataset) -> bool:
    return class_lists.has_lists(truth.images)


def _complete_cases(protocol: Protocol, truth: Dataset) -> NDArray[np.int64] | None:
    """The images and classes that were checked, with every such object marked."""
    if not has_verified_labels(truth):
        if protocol.verified_labels == "required" and len(truth.images):
            raise InputError(
                f'The {protocol.name} protocol needs "{ABSENT_CLASSES}" for the images, and '
                f"{truth.origin.name} has none. Use LVIS ground truth, or coco for fully labelled images."
            )
        return None
    classes, lists = len(truth.classes), class_lists.lists_of(truth)
    label_of = {id_: label for label, id_ in enumerate(truth.classes.ids.tolist())}

    def listed(key: str) -> NDArray[np.int64]:
        # A class that neither side has cannot affect any number.
        found = [
            image * classes + label_of[id_]
            for image, own in enumerate(lists)
            for id_ in own.get(key, ())
            if id_ in label_of
        ]
        return np.array(found, np.int64)

    checked = distinct(np.concatenate([cases(truth), listed(ABSENT_CLASSES), listed(PRESENT_CLASSES)]))
    return checked[~among(checked, distinct(listed(PARTLY_LABELLED_CLASSES)))]
