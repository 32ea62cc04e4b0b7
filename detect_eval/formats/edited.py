"""Checks a Dataset that a user has built or changed, since the kernels trust their columns."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import NOT_NUMBERS, as_array
from detect_eval.dataset import LARGEST_COORDINATE, Dataset, Flags, Origin
from detect_eval.errors import InputError, show

_CHOOSING = "To choose rows, use dataset[rows]."


def checked(dataset: Dataset) -> Dataset:
    """With every column in the type and the layout that a reader gives it."""
    name, images = dataset.origin.name, dataset.images
    rows = len(_column(f"{name}: image", dataset.image, None))
    origin = dataset.origin
    if any(places is not None and len(places) != rows for places in (origin.number, origin.file)):
        origin = Origin(name)  # the rows are no longer those of the file

    def numbers(key: str, *row_shape: int) -> Any:
        return _column(f"{name}: {key}", getattr(dataset, key), (rows, *row_shape))

    def require(key: str, column: NDArray[Any], is_sound: Flags, wanted: str) -> Any:
        if not is_sound.all():
            row = np.argmin(is_sound.reshape(rows, -1).all(axis=1))
            raise origin.error(row, f"{key} is {column[row].tolist()}. It must be {wanted}.")
        return column

    columns = {}
    for key, listed, count in [("image", "images", len(images)), ("label", "classes", len(dataset.classes))]:
        index = numbers(key)
        is_index = (index >= 0) & (index < count) & (index == index.round())
        columns[key] = require(key, index, is_index, f"an index into its {count} {listed}").astype(np.int32)
    boxes = numbers("boxes", 4)
    is_sound = np.abs(boxes) <= LARGEST_COORDINATE
    if dataset.shapes is not None or {"truth", "predictions"} <= dataset.unfit.keys():
        is_sound |= np.isnan(boxes).all(axis=1, keepdims=True)  # a shape needs no box
    columns["boxes"] = require("the box", boxes, is_sound, f"finite and within {LARGEST_COORDINATE:g}")
    if dataset.score is not None:
        columns["score"] = require("score", score := numbers("score"), np.isfinite(score), "finite")
    if dataset.stated_area is not None:
        area = numbers("stated_area")
        columns["stated_area"] = require("stated_area", area, ~np.isinf(area), "finite, or NaN for none")
    for key in ("crowd", "ignore"):
        if getattr(dataset, key) is not None:
            columns[key] = require(key, flags := numbers(key), (flags == 0) | (flags == 1), "0 or 1") == 1
    if dataset.ids is not None:
        columns["ids"] = _column(f"{name}: ids", dataset.ids, (rows,), dtype=None)
    if dataset.shapes is not None and len(dataset.shapes) != rows:
        raise InputError(f"{name} has {rows} boxes and {len(dataset.shapes)} shapes. {_CHOOSING}")
    if images.sizes is not None:
        sizes = _column(f"{name}: images.sizes", images.sizes, (len(images), 2))
        is_known = ((sizes > 0) & (sizes <= LARGEST_COORDINATE)).all(axis=1, keepdims=True)
        images = replace(images, sizes=np.where(is_known, sizes, np.nan))
    return replace(dataset, origin=origin, images=images, **columns)


def _column(place: str, value: Any, shape: tuple[int, ...] | None, dtype: Any = float) -> NDArray[Any]:
    """Of that shape, or without one, of any length."""
    try:
        column = np.require(as_array(value), dtype, ["C", "ALIGNED"])
    except NOT_NUMBERS:
        raise InputError(f"{place} must be an array of numbers, not {show(value)}.") from None
    if column.shape != (shape or (column.size,)):
        raise InputError(f"{place} must have shape {shape or '(N,)'}, not {column.shape}. {_CHOOSING}")
    return column
