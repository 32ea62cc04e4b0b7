"""The last step of every reader: applies the options to a Dataset whose boxes are still as written."""

from dataclasses import replace
from typing import Literal

import numpy as np

from detect_eval.dataset import TO_XYWH, Dataset, Floats
from detect_eval.errors import InputError
from detect_eval.formats.geometry import LARGEST_FRACTION, look_normalized, median, only_layout
from detect_eval.formats.options import Options
from detect_eval.ids import locate_images
from detect_eval.shapes import Polygons

SAMPLED_SHAPES = 50


def complete(
    dataset: Dataset,
    options: Options,
    box_format: str | None,
    normalized: bool | None = False,
    certainty: Literal["fixed", "default", "guess"] = "default",
) -> Dataset:
    """`box_format` and `normalized` are the format's own, or None to tell them from the numbers.

    A "fixed" layout cannot be overridden. A "guess" gives way to an error if the numbers contradict it.
    """
    if certainty == "fixed" and options.box_format not in (None, box_format):
        raise InputError(
            f"{dataset.origin.name} names its corners itself. Leave out {options.flag('box_format')}."
        )
    if options.normalized is not None:
        normalized = options.normalized
    elif normalized is None:
        normalized = look_normalized(dataset.boxes)
    if dataset.shapes is not None:
        _check_unit_of_shapes(dataset, options, normalized)
    keeps_area = not normalized or options.task == "keypoints"  # where it is the scale of the similarity
    dataset = replace(dataset, normalized=normalized, stated_area=dataset.stated_area if keeps_area else None)
    dataset = _with_image_options(dataset, options)
    layout = options.box_format or box_format
    if options.box_format is None and (box_format is None or certainty == "guess"):
        layout = _inferred_layout(dataset, options, box_format)
    reading = replace(
        dataset.reading, box_format=None if certainty == "fixed" else layout, normalized=normalized
    )
    dataset = replace(dataset, boxes=TO_XYWH[layout or "xywh"](dataset.boxes), reading=reading).in_pixels()

    if options.hierarchy is not None:
        from detect_eval.formats.options.hierarchy import with_hierarchy

        dataset = with_hierarchy(dataset, options.hierarchy)
    if options.names is not None or options.class_offset or options.class_map is not None:
        from detect_eval.formats.options import classes

        dataset = classes.apply(dataset, options)
    return dataset


def _with_image_options(dataset: Dataset, options: Options) -> Dataset:
    given = options.images, options.image_sizes, options.image_labels, options.only_images
    if all(option is None for option in given):
        return dataset
    from detect_eval.formats.options import images

    return images.apply(dataset, options)


def _check_unit_of_shapes(dataset: Dataset, options: Options, normalized: bool) -> None:
    """Shapes are scaled with their boxes, so both must be in one unit."""
    name, shapes = dataset.origin.name, dataset.shapes
    has_angles = isinstance(shapes, Polygons) and shapes.from_angles
    if has_angles and (normalized or options.box_format not in (None, "cxcywh")):
        raise InputError(
            f"{name}: a box with an angle must be a centre and a size in pixels. Leave out "
            f'{options.flag("normalized" if normalized else "box_format")}, or give corners under "poly".'
        )
    if shapes is None or options.normalized is False:
        return
    sample = shapes[np.arange(0, len(dataset), len(dataset) // SAMPLED_SHAPES + 1)].coordinates()
    if normalized and sample.size and median(abs(sample)) > LARGEST_FRACTION:
        raise InputError(
            f"{name}: the boxes and shapes are normalised, but the shapes' coordinates look like pixels. "
            "Write both in one unit."
        )
    if not normalized and sample.size and abs(sample).max() <= LARGEST_FRACTION and (sample % 1).any():
        raise InputError(
            f"{name}: the shapes lie within one pixel. Pass {options.flag('normalized')} if they "
            f"are fractions of the image, and else {options.flag('pixels')}."
        )


def _inferred_layout(dataset: Dataset, options: Options, guess: str | None) -> str:
    if not len(dataset):
        return "xywh"
    layout = only_layout(dataset.boxes, _extents(dataset, options))
    if guess and layout in (None, guess):
        return guess
    if layout and not guess:
        return layout
    doubt = f"fit {layout} but not {guess}" if guess else "do not show their layout"
    raise dataset.origin.error(
        0,
        f"boxes such as {dataset.boxes[0].tolist()} {doubt}. Pass {options.flag('box_format')} with "
        "xywh (top left and size), xyxy (corners) or cxcywh (centre and size).",
    )


def _extents(dataset: Dataset, options: Options) -> Floats | float:
    """The size of each box's image in the unit of the box, or NaN."""
    if dataset.normalized:
        return 1.0
    sizes = dataset.images.sizes
    if sizes is None and options.truth is not None and (known := options.truth.images.sizes) is not None:
        index = locate_images(dataset.images, options.truth.images, dataset.image)
        sizes = np.vstack([known, [np.nan] * 2])[np.maximum(index, -1)]
    return np.nan if sizes is None else sizes[dataset.image]
