"""Text as coverage masks. Pillow shapes each word and digit once, and lines are put together from those."""

import re
from functools import cache, lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from detect_eval.output import printable
from detect_eval.visual.common import fonts, palette

Mask = NDArray[np.uint8]

SMALLEST_SIZE = 9
_PIECES = re.compile(r"[A-Za-z]+|.")


@cache
def paint(color: str, opacity: float = 1) -> int:
    """A colour as the kernels take it."""
    return int.from_bytes(bytes([round(255 * opacity), *palette.rgb(color)]))


def line_height(size: int) -> int:
    return round(1.3 * size)


@lru_cache(maxsize=64)
def _face(font: str | None, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font or fonts.default_font(), size)


@lru_cache(maxsize=2048)
def _shaped(text: str, size: int) -> Mask:
    height, baseline = line_height(size), size
    runs = fonts.runs(text)
    if not fonts.is_plain(text):
        # Stacked Thai and Devanagari marks reach past the Latin line, so shift it, or else shrink the text.
        extents = [_face(font, size).getbbox(part, anchor="ls") for part, font in runs]
        above, below = max(-extent[1] for extent in extents), max(extent[3] for extent in extents)
        shrink = min(1, height / max(above + below, 1))
        baseline = min(max(baseline, ceil(above * shrink)), height - int(below * shrink))
        size = max(1, int(size * shrink))
    widths = [_face(font, size).getlength(part) for part, font in runs]
    canvas = Image.new("L", (round(sum(widths)), height))
    for at, (part, font) in enumerate(runs):
        ImageDraw.Draw(canvas).text((sum(widths[:at]), baseline), part, 255, _face(font, size), anchor="ls")
    return np.array(canvas)


@lru_cache(maxsize=2048)
def line(size: int, text: str) -> Mask:
    """The text with a space at each end. `size` is the font's, in pixels."""
    pieces = _PIECES.findall(text) if fonts.is_plain(text) else [text]
    return np.concatenate([_shaped(piece, size) for piece in [" ", *pieces, " "]], axis=1)


def joined(size: int, first: str, second: str) -> Mask:
    """Two texts that each recur, such as a class and a score, on one line. The second may be empty."""
    if not second:
        return line(size, first)
    return np.concatenate([line(size, first), line(size, second)[:, _shaped(" ", size).shape[1] :]], axis=1)


@lru_cache(maxsize=4096)
def fitted(text: str, size: int, width: int) -> str:
    """A user's text, made printable and cut short so that its line is at most that wide."""
    text = printable(text[:200])
    kept, short = len(text), text
    while kept > 1 and (excess := line(size, short).shape[1] / max(width, 1)) > 1:
        kept = max(1, min(kept - 1, int(kept / excess)))
        short = text[:kept] + "…"
    return short
