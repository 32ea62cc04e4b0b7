"""Checks that two Datasets fit their roles, and gives them one list of images and one of classes."""

from dataclasses import replace

import numpy as np

from detect_eval.dataset import Classes, Dataset, Rows
from detect_eval.errors import InputError, plural, show, show_some
from detect_eval.ids import AMBIGUOUS, UNKNOWN, id_array, id_order, locate, recoded


def join(truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
    """Both Datasets, with their rows in place, referring to the same Images and Classes.

    The images are the truth's, in the order that breaks ties between scores. The classes are the truth's,
    followed by any that only the predictions name.
    """
    _check_truth(truth)
    if "predictions" in predictions.unfit:
        raise InputError(predictions.unfit["predictions"])

    order = id_order(truth.images.ids)
    new_index = np.empty(len(order), np.int32)
    new_index[order] = np.arange(len(order))
    images = truth.images[order]
    image = recoded(predictions.image, new_index[_image_index(truth, predictions)])
    classes, class_index = _shared_classes(truth, predictions)
    return (
        replace(truth, images=images, classes=classes, image=recoded(truth.image, new_index)),
        replace(
            predictions,
            images=images,
            classes=classes,
            image=image,
            label=recoded(predictions.label, class_index),
            score=predictions.scores,
            stated_area=None,
            crowd=None,
        ),
    )


def _check_truth(truth: Dataset) -> None:
    if "truth" in truth.unfit:
        raise InputError(truth.unfit["truth"])
    negative = (truth.boxes[:, 2] < 0) | (truth.boxes[:, 3] < 0)
    if negative.any():
        row = np.argmax(negative)
        cause = (
            f"the box {truth.boxes[row].tolist()} has a negative width or height. Were its corners swapped?"
        )
        raise truth.origin.error(row, f"{cause} Correct it to [x, y, width, height].")
    if truth.stated_area is not None and (truth.stated_area < 0).any():
        row = np.argmax(truth.stated_area < 0)
        raise truth.origin.error(row, f"the area {truth.area[row]} is negative. Correct it or leave it out.")


def _image_index(truth: Dataset, predictions: Dataset) -> Rows:
    index = locate(predictions.images.ids, truth.images.ids)
    if (index < 0).any() and (strays := np.flatnonzero(index[predictions.image] < 0)).size:
        image = predictions.image[strays[0]]
        if index[image] == AMBIGUOUS:
            cause = f"does not pair with exactly one image of {truth.origin.name}. Write it exactly as there."
        else:
            cause = (
                f"is an unknown image ({plural(len(strays), 'prediction')} affected): {truth.origin.name} "
                f"lists {show_some(truth.images.ids.tolist(), 3) or 'none'}. "
                "Check that both files are of the same split."
            )
        raise predictions.origin.error(
            strays[0], f"image_id {show(predictions.images.ids.item(image))} {cause}"
        )
    return np.maximum(index, 0) if len(truth.images) else index[:0]


def _shared_classes(truth: Dataset, predictions: Dataset) -> tuple[Classes, Rows]:
    known, predicted = truth.classes, predictions.classes
    index = locate(predicted.ids, known.ids)
    if (index >= 0).all():
        return known, index
    used = np.bincount(predictions.label, minlength=len(predicted)) > 0
    if (unclear := np.flatnonzero(used & (index == AMBIGUOUS))).size:
        cause = f"does not pair with exactly one category of {truth.origin.name}. Write it exactly as there."
        row = np.argmax(predictions.label == unclear[0])
        raise predictions.origin.error(row, f"category_id {show(predicted.ids.item(unclear[0]))} {cause}")
    extra = np.flatnonzero(used & (index == UNKNOWN))
    extra = extra[id_order(predicted.ids[extra])]
    index[extra] = len(known) + np.arange(len(extra))
    names = [np.full(len(side), None) if side.names is None else side.names for side in (known, predicted)]
    ids = id_array(known.ids.tolist() + predicted.ids[extra].tolist())
    frequency = None if known.frequency is None else np.append(known.frequency, [None] * len(extra))
    return Classes(
        ids, np.concatenate([names[0], names[1][extra]]), known.listed, len(extra), frequency
    ), index
