"""Any image array as 8-bit BGR, the one form that is drawn on."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.errors import InputError, show
from detect_eval.visual.common import palette
from detect_eval.visual.overlay.opencv import cv2

Pixels: TypeAlias = NDArray[np.uint8]
"""(height, width, 3), BGR and contiguous."""
Mask: TypeAlias = NDArray[np.uint8]
"""(height, width)"""

LONGEST_SIDE = 16_384


def as_pixels(image: NDArray[Any]) -> Pixels:
    """Grey becomes colour and alpha is dropped, as in a detector's loader. May return the array itself."""
    image = np.asarray(image)  # without a subclass's own arithmetic
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels > 4 or not image.size or image.dtype.kind not in "buif":
        raise InputError(
            "image must be numbers of shape (height, width) or (height, width, 1 to 4 channels), "
            f"not {image.dtype} of shape {image.shape}."
        )
    if image.ndim == 3:
        image = image[..., :3] if channels >= 3 else image[..., 0]
    image = np.ascontiguousarray(_eight_bits(image))
    return image if image.ndim == 3 else np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), np.uint8)


def _eight_bits(image: NDArray[Any]) -> NDArray[np.uint8]:
    """Values on a usual scale keep their brightness. Others, such as 12 bits in 16, are stretched."""
    if image.dtype == np.uint8:
        return image
    with np.errstate(over="ignore"):  # what single precision cannot hold is drawn as infinite
        values = image.astype(np.float32)
    finite = np.isfinite(values)
    low, high = values.min(where=finite, initial=np.inf), values.max(where=finite, initial=-np.inf)
    if low >= 0 and high <= 255 and image.dtype != np.uint16:
        low, high = 0, 1 if high <= 1 else 255
    elif low >= 0 and high <= 65_535 and (high - low >= 32_768 or high == low):
        low, high = 0, 65_535
    values = (values - low) * np.float32(255 / (high - low or 1)) + 0.5
    return np.asarray(np.nan_to_num(values, copy=False).clip(0, 255), np.uint8)


def read_only(image: Pixels) -> Pixels:
    view = image.view()
    view.flags.writeable = False
    return view


def valid_side(size: object) -> int:
    if not isinstance(size, int | np.integer) or not 32 <= size <= LONGEST_SIDE:
        raise InputError(
            f"size must be a whole number of pixels from 32 to {LONGEST_SIDE}, not {show(size)}."
        )
    return int(size)


def resized(image: Pixels, longer_side: int) -> Pixels:
    """A new image of the same proportions."""
    height, width = image.shape[:2]
    scale = valid_side(longer_side) / max(height, width)
    shape = max(1, round(width * scale)), max(1, round(height * scale))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, shape, interpolation=method), np.uint8)


def filled(width: int, height: int, color: str) -> Pixels:
    row = np.frombuffer(bytes(palette.rgb(color)[::-1]) * width, np.uint8)
    return row.reshape(1, width, 3).repeat(height, axis=0)
