"""Users' names in figures: never read as mathematics or TeX, and set in a font that has their letters."""

from functools import cache

from matplotlib import font_manager
from matplotlib.text import Text

from detect_eval.output import printable
from detect_eval.visual.common import fonts


def shortened(name: object, most: int) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    text = printable(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def as_text(*texts: Text) -> None:
    for text in texts:
        text.set(parse_math=False, usetex=False)
        if not text.get_text().isascii():
            fallbacks = dict.fromkeys(_family(font) for _, font in fonts.runs(text.get_text()) if font)
            text.set_fontfamily([*text.get_fontfamily(), *fallbacks])


def without_ligatures(*texts: Text) -> None:
    """matplotlib 3.11 joins "fi" into one glyph, and a PDF then embeds the font a second time for it."""
    for text in texts:
        if text.get_text().isascii() and hasattr(text, "set_fontfeatures"):
            text.set_fontfeatures(["-liga"])


@cache
def _family(font_file: str) -> str:
    """matplotlib's list of fonts lacks those installed since it first ran."""
    if all(font.fname != font_file for font in font_manager.fontManager.ttflist):
        font_manager.fontManager.addfont(font_file)
    return font_manager.get_font(font_file).family_name
