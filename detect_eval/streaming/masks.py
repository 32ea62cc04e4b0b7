"""One image's masks as run-length text, which is small enough to keep for a whole epoch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import as_array, is_tensor
from detect_eval.errors import InputError
from detect_eval.overlap.masks import MOST_PIXELS
from detect_eval.shapes import run_text

Encoded = tuple[bytes, int, int]
"""The text, the height and the width."""


def encode_masks(masks: Any, place: str, letterboxed_from: tuple[int, int] | None) -> list[Encoded]:
    """From (N, H, W), from torchvision's (N, 1, H, W), or from a list of COCO's compressed RLE dicts."""
    if isinstance(masks, list | tuple) and isinstance(masks[0], Mapping):
        return [_of_rle(rle, f"{place}[{at}]") for at, rle in enumerate(masks)]
    encoded: list[Encoded] = []
    for pixels in _binary(masks, place):
        if letterboxed_from and letterboxed_from != pixels.shape:
            pixels = _without_letterbox(pixels, *letterboxed_from)
        encoded.append((_text_of(pixels), pixels.shape[0], pixels.shape[1]))
    return encoded


def _text_of(pixels: NDArray[np.bool_]) -> bytes:
    """Runs go down the columns, and turning an array is slow, so only the columns in use are turned."""
    used = np.flatnonzero(pixels.any(axis=0))
    first, last = (used[0], used[-1] + 1) if len(used) else (0, 0)
    line = np.zeros((last - first) * len(pixels) + 2, bool)
    line[1:-1].reshape(-1, len(pixels))[:] = pixels[:, first:last].T
    edges = np.flatnonzero(line[1:] != line[:-1]).astype(np.int64) + first * len(pixels)
    return run_text(np.append(edges[edges < pixels.size], pixels.size))


def _of_rle(rle: Any, place: str) -> Encoded:
    try:
        text, (height, width) = rle["counts"], map(int, rle["size"])
        if isinstance(text, str | bytes) and 0 < min(height, width) <= max(height, width) < 2**32:
            return text.encode() if isinstance(text, str) else text, height, width
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(f'{place} must have "size" and "counts" as text, as pycocotools.mask.encode gives them.')


def _binary(masks: Any, place: str) -> NDArray[np.bool_]:
    if isinstance(masks, list | tuple):
        masks = np.stack([as_array(mask) for mask in masks])
    elif not is_tensor(masks):
        masks = as_array(masks)
    shape = tuple(masks.shape)
    if not (len(shape) == 3 or (len(shape) == 4 and shape[1] == 1)) or 0 in shape:
        raise InputError(f"{place} must have shape (N, height, width), not {shape}.")
    if shape[-2] * shape[-1] > MOST_PIXELS:
        raise InputError(f"{place} has shape {shape}, past the limit of 2**32 pixels an image. Tile it.")
    if "float8" in str(masks.dtype):  # which has no arithmetic
        masks = as_array(masks)
    if "float" in str(masks.dtype):
        low, high = float(as_array(masks.min())), float(as_array(masks.max()))
        if not 0 <= low <= high <= 1:
            raise InputError(
                f"{place} runs from {low:g} to {high:g}. Give probabilities, or for logits masks > 0."
            )
        masks = masks > 0.5  # on the device, which leaves a quarter of the bytes to transfer
    pixels = as_array(masks)
    if pixels.dtype.kind not in "biu":
        raise InputError(f"{place} must hold numbers or booleans, not {pixels.dtype}.")
    if pixels.dtype.kind == "i" and pixels.min() < 0:
        raise InputError(f"{place} has negative values. Give 0 for the background, or for logits masks > 0.")
    return pixels.astype(bool, copy=False).reshape(shape[0], *shape[-2:])


def _without_letterbox(pixels: NDArray[np.bool_], height: int, width: int) -> NDArray[np.bool_]:
    """The image was scaled to fit and then centred. Each of its pixels takes the value under its centre."""
    scale = min(pixels.shape[0] / height, pixels.shape[1] / width)
    for axis, length in enumerate((height, width)):
        scaled = max(round(length * scale), 1)
        margin = (pixels.shape[axis] - scaled) // 2
        pixels = pixels.take(margin + (2 * np.arange(length) + 1) * scaled // (2 * length), axis)
    return pixels
