"""One key's arrays or tensors, of all images of a batch at once."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import as_array


def length(value: Any) -> int | None:
    """None for what has no rows."""
    try:
        return int(value.shape[0]) if hasattr(value, "shape") else len(value)
    except (TypeError, IndexError):
        return None


def lengths(values: Sequence[Any]) -> list[int | None]:
    try:
        return [value.shape[0] for value in values]  # a tensor's len takes several times as long
    except (AttributeError, IndexError):
        return [length(value) for value in values]


def concatenated(parts: Sequence[Any]) -> NDArray[Any]:
    """A new array. Tensors are joined where they are, so that a batch leaves its device in one transfer."""
    torch = sys.modules.get("torch")
    if torch and isinstance(parts[0], torch.Tensor):
        with suppress(AttributeError, RuntimeError):  # some are lists, or on another device
            if len({part.dtype for part in parts}) == 1:  # torch would round int64 with float16 to float16
                return as_array(torch.cat(parts))
    return np.concatenate([part if type(part) is np.ndarray else as_array(part) for part in parts])
