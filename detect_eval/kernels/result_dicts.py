# cython: boundscheck=True
# These lists come from the user, and without the check, an index past the end of a short one would crash.
"""Adds to result dicts the keys that pycocotools' `loadRes` adds, with values of the same types.

Each function stops at the first dict that gives no area, and returns how many it has done.
"""

from math import inf

import cython
from cython import Py_ssize_t as Index
from cython.cimports.cpython.exc import PyErr_CheckSignals
from numpy import float32

_UNUSABLE = (KeyError, IndexError, TypeError, ValueError, OverflowError)


@cython.cfunc
@cython.inline
def _area(width: object, height: object) -> object:
    area = width * height
    if type(area) is float or type(area) is int:
        return area
    kind = str(getattr(area, "dtype", "")) if type(area) is not float32 else ""
    if kind.endswith(("int8", "int16", "int32")):  # whose products wrap around
        return float(width) * float(height)
    if kind.endswith("float16") and area == inf:  # and so past every size range, where nothing is false
        raise OverflowError
    return area


def from_boxes(results: list) -> Index:
    row: Index = 0
    try:
        for result in results:
            PyErr_CheckSignals()
            box = result["bbox"]
            result["id"], result["area"], result["iscrowd"] = row + 1, _area(box[2], box[3]), 0
            row += 1
    except _UNUSABLE:
        pass
    return row


@cython.cfunc
def _extent(values: object, first: Index) -> tuple:
    """The least of every third value, and the distance from it to the greatest."""
    low = high = values[first]
    at: Index
    for at in range(first + 3, len(values), 3):
        value = values[at]
        if value < low:
            low = value
        elif value > high:
            high = value
    return low, high - low


def from_keypoints(results: list) -> Index:
    row: Index = 0
    try:
        for result in results:
            PyErr_CheckSignals()
            values = result["keypoints"]
            if len(values) < 2:
                break
            (left, width), (top, height) = _extent(values, 0), _extent(values, 1)
            result["id"], result["area"], result["bbox"] = (
                row + 1,
                _area(width, height),
                [left, top, width, height],
            )
            row += 1
    except _UNUSABLE:
        pass
    return row
