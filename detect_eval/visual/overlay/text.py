"""Text as coverage masks. Pillow draws each plain character once, and lines are put together from those."""

from collections.abc import Iterable
from functools import lru_cache
from math import ceil

import numpy as np
from PIL import ImageFont

from detect_eval.output import printable
from detect_eval.visual.common import fonts
from detect_eval.visual.overlay.pixels import Mask

Columns = bytes
"""A mask column by column, so that adding two sets them side by side."""


def line_height(size: int) -> int:
    return round(1.3 * size)


def line(size: int, *texts: str) -> Mask:
    """The texts, less the empty ones, with a space around each. `size` is the font's, in pixels."""
    return lines(size, [texts])


def lines(size: int, each: Iterable[Iterable[str]]) -> Mask:
    """Several lines end to end."""
    parts, space = [], _letters(size)[" "]
    for texts in each:
        parts.append(space)
        for text in filter(None, texts):
            parts += _pieces(size, text)
            parts.append(space)
    return np.frombuffer(b"".join(parts), np.uint8).reshape(-1, line_height(size)).T


@lru_cache(maxsize=8192)
def width(size: int, *texts: str) -> int:
    """That of their line."""
    space = len(_letters(size)[" "])
    return (space + sum(space + sum(map(len, _pieces(size, text))) for text in texts if text)) // line_height(
        size
    )


@lru_cache(maxsize=8192)
def _pieces(size: int, text: str) -> list[Columns]:
    return list(map(_letters(size).__getitem__, text)) if fonts.is_plain(text) else [_shaped(text, size)]


class _Letters(dict[str, Columns]):
    """The plain characters at one size, each drawn on first use."""

    def __init__(self, size: int) -> None:
        self.size, self.height = size, line_height(size)
        self.face = ImageFont.truetype(fonts.default_font(), size, layout_engine=ImageFont.Layout.BASIC)

    def __missing__(self, letter: str) -> Columns:
        self[letter] = _drawn(letter, self.face, self.size, self.height)
        return self[letter]


_letters = lru_cache(maxsize=64)(_Letters)


@lru_cache(maxsize=64)
def _face(font: str | None, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font or fonts.default_font(), size)


def _shaped(text: str, size: int) -> Columns:
    """Text whose letters may join, stack or need other fonts."""
    height, runs = line_height(size), fonts.runs(text)
    # Stacked Thai and Devanagari marks reach past the Latin line, so shift it, or else shrink the text.
    extents = [_face(font, size).getbbox(part, anchor="ls") for part, font in runs]
    above, below = max(-extent[1] for extent in extents), max(extent[3] for extent in extents)
    shrink = min(1, height / max(above + below, 1))
    baseline = min(max(size, ceil(above * shrink)), height - int(below * shrink))
    return b"".join(
        _drawn(part, _face(font, max(1, int(size * shrink))), baseline, height) for part, font in runs
    )


def _drawn(text: str, face: ImageFont.FreeTypeFont, baseline: int, height: int) -> Columns:
    """As wide as the text advances, or as its ink is."""
    glyphs, (_, top) = face.getmask2(text, "L", anchor="ls")
    ink, top = np.frombuffer(bytes(glyphs), np.uint8).reshape(glyphs.size[::-1]), top + baseline
    ink = ink[max(-top, 0) : max(height - top, 0)]
    mask = np.zeros((height, ink.shape[1]), np.uint8)
    mask[max(top, 0) :][: len(ink)] = ink
    return mask.tobytes("F")


@lru_cache(maxsize=4096)
def fitted(text: str, size: int, room: int) -> str:
    """A user's text, made printable and cut short so that its line is at most that wide."""
    text = printable(text[:200])
    kept, short = len(text), text
    while kept > 1 and (excess := width(size, short) / max(room, 1)) > 1:
        kept = max(1, min(kept - 1, int(kept / excess)))
        short = text[:kept] + "…"
    return short
