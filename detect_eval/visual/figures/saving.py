"""Writes a figure to a file that a publisher accepts."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect_eval.errors import choose, show
from detect_eval.output import replacing
from detect_eval.sharing import settings_lock

PNG_DPI = 300
# Publishers refuse Type 3 fonts. Without dates and random ids, the same script gives the same bytes.
_SETTINGS: dict[Any, Any] = {"pdf.fonttype": 42, "svg.hashsalt": "detect_eval"}
FILE_TYPES: dict[str, dict[str, None]] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
_TYPESETTING_TABLES = {"BASE", "GDEF", "GPOS", "GSUB", "MATH", "kern"}


def save(figure: Axes | Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure as PDF (with TrueType fonts), SVG or 300 dpi PNG, by the path's extension."""
    file_type = Path(path).suffix.lower().removeprefix(".")
    metadata = choose(FILE_TYPES, file_type, f"The extension of {show(os.fspath(path))}")
    content = io.BytesIO()  # on a full disk, the PDF writer fails with an AttributeError
    whole = figure.figure.figure  # the axes may be in a subfigure
    fonts = _only_outlines_embedded() if file_type == "pdf" else nullcontext()
    with settings_lock, matplotlib.rc_context(_SETTINGS), _laid_out(whole), fonts:
        whole.savefig(content, format=file_type, dpi=PNG_DPI, metadata=metadata)
    with replacing(path) as temporary:
        temporary.write_bytes(content.getvalue())


@contextmanager
def _laid_out(figure: Figure) -> Iterator[None]:
    """Left to itself, matplotlib would draw the whole figure once more, only to lay it out."""
    if (engine := figure.get_layout_engine()) is not None:
        with matplotlib.rc_context({"text.hinting": "no_hinting"}):  # as wide as in print, whatever the dpi
            engine.execute(figure)
    with matplotlib.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        try:
            yield
        finally:
            figure.set_layout_engine(engine)


@contextmanager
def _only_outlines_embedded() -> Iterator[None]:
    """A PDF places each glyph itself, so no viewer reads a font's rules for kerning and ligatures.

    Cutting those down takes most of the time of embedding a font, and matplotlib has no setting to drop them.
    """
    from fontTools import subset  # type: ignore[import-untyped]

    load_font = subset.load_font

    def load_outlines(*arguments: Any, **options: Any) -> Any:
        font = load_font(*arguments, **options)
        for table in _TYPESETTING_TABLES.intersection(font.keys()):
            del font[table]
        return font

    subset.load_font = load_outlines
    try:
        yield
    finally:
        subset.load_font = load_font
