"""Users' names in figures: never read as mathematics or TeX, and set in a font that has their letters."""

from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from detect_eval.output import printable


def shortened(name: object, most: int) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    text = printable(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def as_text(*texts: Text) -> None:
    for text in texts:
        text.set(parse_math=False, usetex=False)
        if not (content := text.get_text()).isascii():
            own = font_manager.findfont(text.get_fontproperties())
            others = (_family_with(letter) for letter in content if ord(letter) not in _letters(own))
            text.set_fontfamily([*text.get_fontfamily(), *dict.fromkeys(filter(None, others))])


@cache
def _letters(font_file: str) -> frozenset[int]:
    return frozenset(FT2Font(font_file).get_charmap())


@cache
def _family_with(letter: str) -> str | None:
    return next((family for family, font_file in _fonts() if ord(letter) in _letters(font_file)), None)


@cache
def _fonts() -> list[tuple[str, str]]:
    """The upright regular fonts that are installed, sans-serif ones first."""
    fonts = {
        (font.name, font.fname)
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort")
    }
    return sorted(fonts, key=lambda font: ("Sans" not in font[0], font))
