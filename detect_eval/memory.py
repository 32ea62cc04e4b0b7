"""Large arrays that are quick to fill."""

from math import prod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Number = TypeVar("Number", bound=np.generic)

HUGE_PAGE = 2 << 20


def empty(shape: int | tuple[int, ...], dtype: type[Number]) -> NDArray[Number]:
    """As np.empty, but on huge pages where the system has them.

    Touching small pages for the first time took a fifth of a COCO evaluation. numpy asks for huge pages only
    from twice their size, and gets none for an array's unaligned ends. The margins are never touched.
    """
    size = np.dtype(dtype).itemsize * (prod(shape) if isinstance(shape, tuple) else shape)
    if size < HUGE_PAGE // 2:
        return np.empty(shape, dtype)
    block: NDArray[Any] = np.empty(size + 2 * HUGE_PAGE, np.uint8)
    start = -block.__array_interface__["data"][0] % HUGE_PAGE
    return block[start : start + size].view(dtype).reshape(shape)
