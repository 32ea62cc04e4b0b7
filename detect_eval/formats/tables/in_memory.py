"""Data frames, dicts of arrays, and arrays. Nothing of the input is shared or changed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import as_array, as_python
from detect_eval.dataset import Dataset, Origin
from detect_eval.errors import InputError, show
from detect_eval.formats.options import Options
from detect_eval.formats.tables.box_table import read_table
from detect_eval.formats.tables.headers import find_header

# The order of pycocotools' arrays, with and without the score.
ARRAY_COLUMNS = {
    7: ["image_id", "left", "top", "w", "h", "score", "class_id"],
    6: ["image_id", "left", "top", "w", "h", "class_id"],
}


def read(source: Any, name: str, options: Options) -> Dataset:
    if isinstance(source, Mapping) or hasattr(source, "columns"):
        keys = list(
            source if isinstance(source, Mapping) else getattr(source, "column_names", source.columns)
        )
        if len(set(keys)) < len(keys):
            raise InputError(f"{name} has two columns with one name. Rename or remove one.")
        names = keys
    elif hasattr(source, "__array__") or isinstance(source, list | tuple):
        source = _cells(source)
        if source.dtype.names:
            names = keys = list(source.dtype.names)
        else:
            source = source.reshape(0, len(options.columns or range(7))) if source.shape == (0,) else source
            names = _array_columns(source, name, options)
            keys, source = list(range(source.shape[1])), source.T
    else:
        raise InputError(
            f"{name} must be a path, a dict, a list, an array, a data frame or a Dataset, "
            f"not {type(source).__name__}."
        )
    if options.columns is not None:
        if len(options.columns) != len(keys):
            raise InputError(f"{name} has {len(keys)} columns, but columns names {len(options.columns)}.")
        names = list(options.columns)
    lengths: set[int] = set()

    def column(index: int) -> NDArray[Any]:
        cells = _cells(source[keys[index]])
        cells = cells.astype(object) if cells.dtype.names else cells  # such as boxes with named sides
        lengths.add(len(cells) if cells.ndim else -1)
        if len(lengths) > 1 or not cells.ndim:
            raise InputError(
                f"{name}: {show(names[index])} must have one entry a box, like the other columns."
            )
        return cells[:, 0] if cells.shape[1:] == (1,) else cells

    # Ultralytics and Transformers give each box as a dict, whose keys are columns in their own right.
    header = find_header(names)
    at = header.get("bbox", header.get("box"))
    if at is not None and len(boxes := column(at)) and all(isinstance(box, Mapping) for box in boxes):
        others = {names[index]: column(index) for index in range(len(names)) if index != at}
        parts = {key: [box.get(key) for box in boxes] for key in boxes[0]}
        return read(others | parts, name, replace(options, columns=None))
    return read_table(names, column, Origin(name), options, normalized=False)


def _cells(values: Any) -> NDArray[Any]:
    if not isinstance(values, list | tuple):
        array = as_array(values)
        return array.astype(float) if array.dtype == np.float16 else array  # in which limits overflow
    # As objects, since numpy would turn mixed ids into text and round huge ones.
    if values and all(
        isinstance(row, list | tuple | np.ndarray) and len(row) == len(values[0]) for row in values
    ):
        return np.array([as_python(row) for row in values], object)
    return np.fromiter(values, object, len(values))


def _array_columns(array: NDArray[Any], name: str, options: Options) -> list[Any]:
    if array.ndim == 2 and options.columns is not None:
        return list(options.columns)
    usual = ARRAY_COLUMNS.get(array.shape[1]) if array.ndim == 2 else None
    if usual is None or (array.dtype.kind == "f" and (array[:, [0, -1]] != array[:, [0, -1]].round()).any()):
        raise InputError(
            f"{name}, of shape {array.shape}, does not hold rows of image id, x, y, w, h, score (for "
            'predictions) and class id. Name its columns: read(array, columns=["image_id", "x1", ...]).'
        )
    return usual
