"""Pairs the predictions' images with the truth's, and brings both sides' boxes to one unit."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Images, Rows
from detect_eval.errors import InputError, plural, show, show_some
from detect_eval.ids import AMBIGUOUS, UNKNOWN, id_order, locate_images, locate_names, recoded


def share_images(truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
    if predictions.images.whole is not None and truth.images.whole is None:
        raise InputError(
            "only_images chooses among the images of the ground truth. Give it when reading that."
        )
    order = id_order(truth.images.ids)
    new_index = np.empty(len(order), np.int32)
    new_index[order] = np.arange(len(order))
    images = truth.images[order]

    index = _located(truth, predictions)
    index[index >= 0] = new_index[index[index >= 0]]
    if truth.images.whole is not None:
        predictions = predictions[index[predictions.image] >= 0]
    images = _with_sizes(images, predictions.images, index)
    truth = replace(truth, images=images, image=recoded(truth.image, new_index))
    predictions = replace(predictions, images=images, image=recoded(predictions.image, index))
    return (
        _in_one_unit(truth, predictions)
        if truth.normalized or predictions.normalized
        else (truth, predictions)
    )


def _located(truth: Dataset, predictions: Dataset) -> Rows:
    """Each predicted image's index in the truth. Negative only without boxes, or outside a chosen subset."""
    whole, chosen = truth.images.whole, truth.images.whole_row
    index = locate_images(predictions.images, truth.images if whole is None else whole, predictions.image)
    # Under a subset, unknown images drop out like the others, unless no image at all is known.
    is_fault = index == AMBIGUOUS if whole is not None and (index >= 0).any() else index < 0
    if is_fault.any() and (strays := np.flatnonzero(is_fault[predictions.image])).size:
        raise _stray_error(truth, predictions, strays, index)
    if whole is None or chosen is None:
        return index
    place = np.full(len(whole) + 1, UNKNOWN, np.int32)
    place[chosen] = np.arange(len(chosen))
    return place[np.maximum(index, UNKNOWN)]


def _stray_error(truth: Dataset, predictions: Dataset, strays: NDArray[np.intp], index: Rows) -> InputError:
    wanted, known = predictions.images, truth.images
    image = predictions.image[strays[0]]
    by_name = wanted.names is not None and known.names is not None
    what = f"image {show(wanted.texts[image])}" if by_name else f"image_id {show(wanted.ids.item(image))}"
    if index[image] == AMBIGUOUS:
        cause = f"does not pair with exactly one image of {truth.origin.name}. Write it exactly as there."
        return predictions.origin.error(strays[0], f"{what} {cause}")
    some = show_some(known.texts if by_name else known.ids.tolist(), 3) or "none"
    remedy = "Check that both are of the same split, or score a subset on purpose with --only-images."
    if not known.listed:
        remedy = f"{remedy} If it is a background image, list all with --images or --image-sizes."
    elif not by_name and known.names is not None and (locate_names(wanted.texts, known.texts) >= 0).all():
        remedy = "The ids fit the stems of its file names: if they are those, pass --format ultralytics."
    has = "lists" if known.listed else "has no list of images, and has labels only for"
    cause = f"is an unknown image ({plural(len(strays), 'prediction')} affected)"
    return predictions.origin.error(strays[0], f"{what} {cause}: {truth.origin.name} {has} {some}. {remedy}")


def _with_sizes(images: Images, predicted: Images, index: Rows) -> Images:
    """With the sizes that only the predictions know."""
    if predicted.sizes is None:
        return images
    sizes = np.full((len(images), 2), np.nan)
    sizes[index[index >= 0]] = predicted.sizes[index >= 0]
    return replace(
        images, sizes=sizes if images.sizes is None else np.where(np.isnan(images.sizes), sizes, images.sizes)
    )


def _in_one_unit(truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
    """Pixels if the sizes allow. Else fractions if both sides have them, where the overlap is the same."""
    scaled = truth.in_pixels(), predictions.in_pixels()
    unscaled = next((side for side in scaled if side.normalized), None)
    if unscaled is None:
        return scaled
    needs_pixels = unscaled.reading.task in ("segm", "boundary", "keypoints")
    if not needs_pixels and all(side.normalized or not len(side) for side in (truth, predictions)):
        return replace(truth, normalized=True), replace(predictions, normalized=True)
    raise lacking_size(unscaled)


def lacking_size(dataset: Dataset) -> InputError:
    sizes = dataset.images.sizes
    row = 0 if sizes is None else int(np.argmax(np.isnan(sizes[dataset.image, 0])))
    image = show(dataset.images.texts[dataset.image[row]])
    cause = f"the coordinates are normalised, and the size of image {image} is unknown."
    return dataset.origin.error(row, f"{cause} Pass --images or --image-sizes.")
