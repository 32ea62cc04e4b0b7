"""Finds a font for each character: matplotlib's DejaVu Sans, else one of the system's."""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_PLAIN = re.compile("[\x00-\x7f≥·…]*")


@cache
def default_font() -> str:
    # Importing matplotlib takes as long as drawing a hundred images, so only locate it.
    spec = find_spec("matplotlib")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'matplotlib'")
    return str(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")


@cache
def system_fonts() -> list[str]:
    """Plain sans-serif faces first. A last-resort font claims every character but draws boxes."""
    from matplotlib.font_manager import findSystemFonts

    def preference(path: str) -> tuple[bool, bool, int, str]:
        name = Path(path).stem.lower()
        is_styled = any(style in name for style in ("bold", "italic", "oblique", "light", "thin", "black"))
        return is_styled, "sans" not in name, len(name), path

    return sorted((path for path in findSystemFonts() if "lastresort" not in path.lower()), key=preference)


@cache
def _code_points(font: str) -> NDArray[np.uint32]:
    from matplotlib.ft2font import FT2Font

    try:
        face = FT2Font(font)
    except (OSError, RuntimeError):
        return np.empty(0, np.uint32)
    return np.fromiter(face.get_charmap() if face.scalable else (), np.uint32)


@lru_cache(maxsize=16_384)
def _font_with(character: str) -> str | None:
    if ord(character) in _code_points(default_font()):
        return default_font()
    return next((font for font in system_fonts() if ord(character) in _code_points(font)), None)


def is_plain(text: str) -> bool:
    """Whether it is ASCII and our own signs, which the default font is known to have without a search."""
    return _PLAIN.fullmatch(text) is not None


def runs(text: str) -> list[tuple[str, str | None]]:
    """The text in stretches of one font each, with None where no font has the characters."""
    if is_plain(text):
        return [(text, default_font())]
    stretches: list[tuple[str, str | None]] = []
    for character in text:
        last = stretches[-1][1] if stretches else None
        # Accents and joiners must be shaped together with their letter.
        is_attached = last is not None and unicodedata.category(character) in ("Mn", "Mc", "Cf")
        font = last if is_attached else _font_with(character)
        if stretches and font == last:
            stretches[-1] = stretches[-1][0] + character, font
        else:
            stretches.append((character, font))
    return stretches


def can_draw(text: str) -> bool:
    return all(font is not None for _, font in runs(text))
