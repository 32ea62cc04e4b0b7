"""Users' arrays, tensors and series as plain numpy arrays, without importing their libraries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

NOT_NUMBERS = (TypeError, ValueError, OverflowError, RuntimeError)
"""What converting the wrong thing raises, in one library or another."""

ROWS_PER_BLOCK = 16_384


def is_tensor(value: object) -> bool:
    return hasattr(value, "detach")


def is_masked(value: object) -> bool:
    """Whether it is a masked array that hides any of its entries."""
    # As bytes, since a structured array has a flag for each field.
    return isinstance(value, np.ndarray) and hasattr(value, "mask") and b"\1" in value.mask.tobytes()


def as_array(value: Any) -> NDArray[Any]:
    """May share the value's memory.

    numpy would take the number under a mask, and a number from a complex one or a time. Such entries become
    None or Python's objects, which do not pass for numbers.
    """
    if is_tensor(value):
        value = value.detach().cpu()
        try:
            value = value.numpy()
        except TypeError:  # numpy lacks bfloat16 and the 8-bit floats, all of which float32 holds exactly
            value = value.float().numpy()
    elif isinstance(value, list | tuple) and value and hasattr(value[0], "shape"):
        value = [as_array(row) for row in value]
    elif is_masked(value):
        names = value.dtype.names
        return np.array(value.tolist(), [(name, object) for name in names] if names else object)
    array = np.asarray(value)
    return array.astype(object) if array.dtype.kind in "cmM" else array


def as_floats(value: Any) -> NDArray[np.float64]:
    """A new array, with NaN for what is masked. Raises one of NOT_NUMBERS."""
    return as_array(value).astype(float, order="C")


def as_python(value: Any) -> Any:
    """An array as lists, one without axes as its value, and anything else as it is."""
    return as_array(value).tolist() if hasattr(value, "shape") else value


def as_list(given: Any, most: int | None = None) -> list[Any]:
    """For an option that takes one value or several, up to `most`. A text or a dict is one value."""
    given = as_python(given)
    is_several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    return list(islice(given, most)) if is_several else [given]


def in_blocks(columns: Sequence[NDArray[Any]]) -> Iterator[list[NDArray[Any]]]:
    """Columns of one length, some rows at a time, so that what is made of them stays small."""
    for first in range(0, len(columns[0]), ROWS_PER_BLOCK):
        yield [column[first : first + ROWS_PER_BLOCK] for column in columns]
