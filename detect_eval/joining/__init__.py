"""Checks that two Datasets fit their roles, and gives them one list of images and one of classes."""

from dataclasses import replace

import numpy as np

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError
from detect_eval.joining.classes import mapped, share_classes
from detect_eval.joining.images import share_images


def join(truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
    """Both Datasets, with their rows in place, referring to the same Images and Classes.

    The images are the truth's, in the order that breaks ties between scores. The classes are the truth's,
    followed by any that only the predictions name. Only `only_images` makes predictions drop out.
    """
    check_truth(truth)
    if "predictions" in predictions.unfit:
        raise InputError(predictions.unfit["predictions"])
    predictions = replace(predictions, score=predictions.scores, stated_area=None, crowd=None)
    truth, predictions = share_images(mapped(truth), predictions)
    return share_classes(truth, predictions)


def check_truth(truth: Dataset) -> None:
    if "truth" in truth.unfit:
        raise InputError(truth.unfit["truth"])
    negative = (truth.boxes[:, 2] < 0) | (truth.boxes[:, 3] < 0)
    if negative.any():
        row = np.argmax(negative)
        cause = (
            f"the box {truth.boxes[row].tolist()} (as x, y, width, height) has a negative width or height."
        )
        layout = truth.reading.box_format
        remedy = (
            f"Correct it, or pass --truth-box-format if the boxes are not {layout}."
            if layout
            else "Correct it."
        )
        raise truth.origin.error(row, f"{cause} Were its corners swapped? {remedy}")
    if truth.stated_area is not None and (truth.stated_area < 0).any():
        row = np.argmax(truth.stated_area < 0)
        raise truth.origin.error(row, f"the area {truth.area[row]} is negative. Correct it or leave it out.")
