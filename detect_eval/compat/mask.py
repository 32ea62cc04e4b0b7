"""pycocotools' functions for run-length masks.

They run on our kernels, since its own codec trusts its input, and overruns its buffer even on some sound
large masks. It only gives the overlap of boxes.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, cast

import numpy as np
import pycocotools.mask

from detect_eval.arrays import as_array, as_floats
from detect_eval.compat import runs
from detect_eval.compat.runs import Measured, Runs
from detect_eval.dataset import Flags, Floats
from detect_eval.errors import InputError, show
from detect_eval.overlap.masks import shared_area

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox"]

Arguments = ParamSpec("Arguments")

_codec = cast(Any, pycocotools.mask)  # bound here before `install` can take its name


class MaskError(InputError, TypeError, IndexError, AssertionError):
    """Also the errors that code written for pycocotools catches."""


def _refusing(function: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Any:
        try:
            return function(*arguments, **keywords)
        except (MemoryError, Warning):
            raise
        except Exception as error:  # the codec raises even Exception itself
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise MaskError(f"mask.{function.__name__} cannot use its input: {cause}.") from None

    return call


@_refusing
def encode(bimask: Any) -> Any:
    """An RLE from a (height, width) array of uint8 or bool, or a list of them from (height, width, N)."""
    pixels = as_array(bimask)
    if pixels.ndim not in (2, 3) or pixels.dtype not in (np.uint8, np.bool_):
        raise ValueError(f"it must be uint8 of shape (height, width[, N]), not {pixels.dtype} {pixels.shape}")
    if pixels.ndim == 2:
        return Runs.of_pixels(pixels).rle()
    return [Runs.of_pixels(plane).rle() for plane in np.moveaxis(pixels, 2, 0)]


@_refusing
def decode(rleObjs: Any) -> Any:
    """A (height, width) array from an RLE, or (height, width, N) from a list of them."""
    masks = list(map(Measured.of, rleObjs if type(rleObjs) is list else [rleObjs]))
    height, width = runs.common_size(mask.size for mask in masks)
    planes = np.zeros((len(masks), width, height), np.uint8)
    for mask, plane in zip(masks, planes, strict=True):
        mask.fill(plane)
    return planes.T if type(rleObjs) is list else planes[0].T


@_refusing
def area(rleObjs: Any) -> Any:
    """The pixels in an RLE, or in each of a list."""
    if type(rleObjs) is list:
        return np.array([Measured.of(rle).area for rle in rleObjs], np.uint32)
    return np.uint32(Measured.of(rleObjs).area)


@_refusing
def toBbox(rleObjs: Any) -> Any:
    """x, y, width and height of an RLE, or of each of a list."""
    if type(rleObjs) is list:
        return np.array([Measured.of(rle).box for rle in rleObjs]).reshape(-1, 4)
    return np.array(Measured.of(rleObjs).box)


@_refusing
def merge(rleObjs: Any, intersect: Any = 0) -> Any:
    """The union or the intersection of RLEs."""
    if not (rles := list(rleObjs)):
        return {"size": [0, 0], "counts": b""}
    if len(rles) == 1:
        size, text, *_ = Measured.of(rles[0])
        return {"size": list(size), "counts": text}
    return Runs.covered_by(list(map(Runs.of_rle, rles)), len(rles) if intersect else 1).rle()


@_refusing
def iou(dt: Any, gt: Any, pyiscrowd: Any) -> Any:
    """(dt, gt) IoU of RLEs or of boxes, or [] if either side is empty. A crowd's is the share of dt in it."""
    is_crowd = as_floats(pyiscrowd) != 0
    if _holds_rles(dt) and _holds_rles(gt):
        return _mask_iou(list(map(Measured.of, dt)), list(map(Measured.of, gt)), is_crowd)
    if _holds_rles(dt) or _holds_rles(gt):
        if len(dt) and len(gt):
            raise ValueError("both sides must be RLEs, or both boxes")
        return []
    return _codec.iou(
        *(_boxes(side) if isinstance(side, np.ndarray) and len(side) else list(side) for side in (dt, gt)),
        is_crowd,
    )


@_refusing
def frPyObjects(pyobj: Any, h: Any, w: Any) -> Any:
    """RLEs from an (N, 4) array of boxes, a list of polygons, or one or a list of uncompressed RLEs."""
    if isinstance(pyobj, dict):
        return Runs.of_lengths(pyobj).rle()
    if isinstance(pyobj, np.ndarray):
        rings = [[x, y, x, y + dy, x + dx, y + dy, x + dx, y] for x, y, dx, dy in _boxes(pyobj).tolist()]
        return runs.filled(rings, (h, w))
    if isinstance(pyobj[0], dict):
        return [Runs.of_lengths(given).rle() for given in pyobj]
    if len(pyobj[0]) <= 4:
        raise ValueError(f"the polygon {show(pyobj[0])} has under 3 corners. Give boxes as an (N, 4) array")
    return runs.filled(pyobj, (h, w))


def _holds_rles(given: Any) -> bool:
    return type(given) is list and len(given) > 0 and isinstance(given[0], dict)


def _mask_iou(ours: list[Measured], theirs: list[Measured], is_crowd: Flags) -> Floats:
    """-1 where masks of different sizes meet, as in pycocotools."""
    (first, first_boxes), (second, second_boxes) = map(runs.joined, (ours, theirs))
    overlap: Floats = _codec.iou(first_boxes, second_boxes, is_crowd)
    column, row = overlap.T.nonzero()
    overlap[row, column] = -1
    fits = (first.sizes[row] == second.sizes[column]).all(axis=1)
    row, column = row[fits], column[fits]
    first, second = first[row], second[column]
    shared, own = shared_area(first, second), cast(Floats, first.area)
    overlap[row, column] = shared / np.where(is_crowd[column], own, own + cast(Floats, second.area) - shared)
    return overlap


def _boxes(given: Any) -> Any:
    """In C order, which the codec takes for granted."""
    if given.shape[1:] != (4,):
        raise ValueError(f"an array must hold boxes, as (N, 4), not {given.shape}")
    return as_floats(given)
