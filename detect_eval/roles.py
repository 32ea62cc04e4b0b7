"""What a protocol makes of each object and prediction before any matching: crowds, flags, verified labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Flags, Floats, Rows
from detect_eval.errors import InputError, show
from detect_eval.ids import as_id, id_array, locate
from detect_eval.protocols import Protocol
from detect_eval.shapes import Poses

ABSENT_CLASSES, PRESENT_CLASSES = "neg_category_ids", "pos_category_ids"
PARTLY_LABELLED_CLASSES = "not_exhaustive_category_ids"


@dataclass(frozen=True, eq=False)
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
    """Sorted image * classes + class, where an image is fully labelled for a class. None if all are."""

    @classmethod
    def under(cls, protocol: Protocol, truth: Dataset, predictions: Dataset) -> "Roles":
        none = np.zeros(len(truth), bool)

        def crowds_as(*kinds: str) -> Flags:
            return truth.is_crowd if protocol.crowds in kinds else none

        flagged = truth.ignore if protocol.ignore_flags and truth.ignore is not None else none
        is_dropped = crowds_as("dropped") | (truth.area == 0 if protocol.drop_empty else none)
        can_be_false = predictions.area > 0 if protocol.drop_empty else np.ones(len(predictions), bool)
        complete = (
            None if protocol.verified_labels == "unused" else _complete_cases(protocol, truth[~is_dropped])
        )
        if complete is not None:
            can_be_false &= np.isin(
                predictions.image * np.int64(len(truth.classes)) + predictions.label, complete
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
    return any(ABSENT_CLASSES in image or PRESENT_CLASSES in image for image in truth.images.attributes())


def _complete_cases(protocol: Protocol, truth: Dataset) -> NDArray[np.int64] | None:
    """The images and classes that were checked, with every such object marked."""
    if not has_verified_labels(truth):
        if protocol.verified_labels == "required" and len(truth.images):
            raise InputError(
                f'The {protocol.name} protocol needs "{ABSENT_CLASSES}" for the images, and '
                f"{truth.origin.name} has none. Use LVIS ground truth, or coco for fully labelled images."
            )
        return None
    classes = np.int64(len(truth.classes))
    checked = [
        truth.image * classes + truth.label,
        _listed(truth, ABSENT_CLASSES),
        _listed(truth, PRESENT_CLASSES),
    ]
    return np.setdiff1d(np.concatenate(checked), _listed(truth, PARTLY_LABELLED_CLASSES))


def _listed(truth: Dataset, key: str) -> NDArray[np.int64]:
    """image * classes + class, for each class that an image lists under the key."""
    images, codes = [], []
    code_of: dict[object, int] = {}
    for image, record in enumerate(truth.images.attributes()):
        listed = [] if record.get(key) is None else record[key]
        ids = (
            [id_ if type(id_) is int else as_id(id_) for id_ in listed]
            if isinstance(listed, list | tuple)
            else [None]
        )
        if None in ids:
            place = f"{truth.origin.name}: image {show(truth.images.ids.item(image))}"
            raise InputError(f'{place}: "{key}" is {show(listed)}. It must be a list of category ids.')
        images += [image] * len(ids)
        codes += [code_of.setdefault(id_, len(code_of)) for id_ in ids]
    labels = locate(id_array(list(code_of)), truth.classes.ids)[np.array(codes, np.intp)]  # type: ignore[arg-type]
    # A class that neither side has cannot affect any number.
    pairs: NDArray[np.int64] = (np.array(images, np.int64) * len(truth.classes) + labels)[labels >= 0]
    return pairs
