"""The forms in which an array can reach a public function."""

import importlib.util
import random
import warnings
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DTYPES = [*"?bBhHiIqQefdgFDO", ">f4", ">f8", ">i2", ">i8", "U24", "S24", "m8[s]", "M8[D]"]


class Form(NamedTuple):
    name: str
    value: Any
    meaning: Literal["same", "text", "void", "other"]
    """Whether it holds the same values, the same as text or times, one that is no number, or other values."""


def _strided(array: Array) -> Array:
    wide = np.zeros((*array.shape, 2), array.dtype)
    wide[..., 0] = array
    return wide[..., 0]


def _unaligned(array: Array) -> Array:
    if array.dtype == object:
        return array
    return np.frombuffer(bytearray(b"0" + array.tobytes()), array.dtype, offset=1).reshape(array.shape)


def _read_only(array: Array) -> Array:
    return np.broadcast_to(array, array.shape)


def _rows(array: Array) -> Any:
    """As numpy's scalars or arrays, if they are real numbers or text."""
    return array if array.dtype.kind in "cmMV" else list(array) if array.ndim else array[()]


def _tensor(array: Array) -> Any:
    import torch

    if array.dtype.char not in "?bBhilqefd" or not array.dtype.isnative:
        return array
    return torch.tensor(array.copy(), requires_grad=array.dtype.kind == "f")


def _frame(array: Array) -> Any:
    import pandas

    if array.ndim not in (1, 2) or array.dtype.kind in "SMV" or not array.dtype.isnative:
        return array
    kind = pandas.Series if array.ndim == 1 else pandas.DataFrame
    return kind(array, index=np.arange(len(array))[::-1])


LAYOUTS: dict[str, Callable[[Array], Any]] = {
    "plain": np.array,
    "Fortran": lambda array: np.array(array, order="F"),
    "strided": _strided,
    "reversed": lambda array: np.flip(np.flip(array).copy()) if array.ndim else array,
    "unaligned": _unaligned,
    "read-only": _read_only,
    "unmasked": np.ma.array,
    "matrix": lambda array: np.matrix(array) if array.ndim == 2 else array,
    "list": lambda array: array.tolist(),
    "rows": _rows,
    **({"tensor": _tensor} if importlib.util.find_spec("torch") else {}),
    **({"pandas": _frame} if importlib.util.find_spec("pandas") else {}),
}
RESHAPINGS: dict[str, Callable[[Array], Any]] = {
    "empty": lambda array: np.atleast_1d(array)[:0],
    "no columns": lambda array: np.atleast_1d(array)[..., :0],
    "shorter": lambda array: np.atleast_1d(array)[1:],
    "narrower": lambda array: np.atleast_1d(array)[..., 1:],
    "longer": lambda array: np.concatenate([np.atleast_1d(array)] * 2),
    "flat": np.ravel,
    "transposed": np.transpose,
    "batch of one": lambda array: array[None],
    "column": lambda array: array[..., None],
    "no axes": lambda array: np.array(array.flat[0]),
    "constant": lambda array: np.broadcast_to(array.flat[0], array.shape),
    "structured": lambda array: np.zeros(array.shape, [("a", float), ("b", int)]),
    "ragged": lambda array: np.array([array.tolist(), [1]], object),
}
VOIDS = [np.nan, np.inf, -np.inf, None, 1 + 2j, ""]
EXTREMES = [
    -1,
    0,
    0.5,
    5e-324,
    1e30,
    1e308,
    -1e308,
    2**31,
    2**32 + 1,
    2**63 - 1,
    -(2**63),
    2**64 - 1,
    10**30,
]


def random_form(rng: random.Random, clean: Array) -> Form:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # casts that lose values are intended
        name, array, meaning = _changed(rng, clean)
        if isinstance(array, np.ma.MaskedArray):
            return Form(name, array, meaning)
        layout = rng.choice(list(LAYOUTS))
        return Form(f"{name}, {layout}", LAYOUTS[layout](array), meaning)


def _changed(rng: random.Random, clean: Array) -> Form:
    place = rng.randrange(clean.size)
    match rng.randrange(8):
        case 0:
            name = rng.choice(list(RESHAPINGS))
            return Form(name, RESHAPINGS[name](clean), "other")
        case 1 | 2 as kind:
            value = rng.choice(VOIDS if kind == 1 else EXTREMES)
            array = clean.astype(np.result_type(clean, np.array(value)))
            array.flat[place] = value
            return Form(f"{value!r:.20} at {place}", array, "void" if kind == 1 else "other")
        case 3:
            array = np.ma.array(clean, copy=True)
            array.flat[place] = array.flat[place] / 2 if clean.dtype == float else array.flat[place] + 1
            array[np.unravel_index(place, clean.shape)] = np.ma.masked
            return Form(f"masked at {place}", array, "void")
        case 4:
            return Form("as it is", clean, "same")
    array = clean.astype(rng.choice(DTYPES))
    if array.dtype.kind in "SU" or (array.dtype.kind in "mM" and (clean == clean.round()).all()):
        return Form(str(array.dtype), array, "text")
    is_same = np.array_equal(array.astype(float), clean)
    return Form(str(array.dtype), array, "same" if is_same else "other")
