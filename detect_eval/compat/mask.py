"""pycocotools' functions for run-length masks.

Its codec trusts its input. So it reads only text that `runs` has checked and written anew, and writes none:
on a large mask, even a sound one, it overruns its buffer.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, cast

import numpy as np
import pycocotools.mask

from detect_eval.arrays import as_array, as_floats
from detect_eval.compat import runs
from detect_eval.compat.runs import Runs
from detect_eval.errors import InputError, show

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
    rles = _readable(rleObjs)
    if type(rles) is list:
        runs.common_size(rle["size"] for rle in rles)
    return _codec.decode(rles)


@_refusing
def area(rleObjs: Any) -> Any:
    """The pixels in an RLE, or in each of a list."""
    return _codec.area(_readable(rleObjs))


@_refusing
def toBbox(rleObjs: Any) -> Any:
    """x, y, width and height of an RLE, or of each of a list."""
    return _codec.toBbox(_readable(rleObjs))


@_refusing
def merge(rleObjs: Any, intersect: Any = 0) -> Any:
    """The union or the intersection of RLEs."""
    if not (masks := list(map(Runs.of_rle, rleObjs))):
        return {"size": [0, 0], "counts": b""}
    return Runs.covered_by(masks, len(masks) if intersect else 1).rle()


@_refusing
def iou(dt: Any, gt: Any, pyiscrowd: Any) -> Any:
    """(dt, gt) IoU of RLEs or of boxes, or [] if either side is empty. A crowd's is the share of dt in it."""
    return _codec.iou(_regions(dt), _regions(gt), as_floats(pyiscrowd) != 0)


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


def _readable(given: Any) -> Any:
    return [Runs.of_rle(rle).for_codec() for rle in given] if type(given) is list else _readable([given])[0]


def _regions(given: Any) -> Any:
    if isinstance(given, np.ndarray):
        return _boxes(given) if len(given) else []
    return _readable(given) if type(given) is list and given and isinstance(given[0], dict) else given


def _boxes(given: Any) -> Any:
    """In C order, which the codec takes for granted."""
    if given.shape[1:] != (4,):
        raise ValueError(f"an array must hold boxes, as (N, 4), not {given.shape}")
    return as_floats(given)
