"""Cells that stay spans of one text until a reader asks for numbers or for words."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats
from detect_eval.formats.coded import Coded
from detect_eval.kernels import text_cells
from detect_eval.shapes import Spans
from detect_eval.threads import map_rows

Text: TypeAlias = bytes | bytearray
"""UTF-8, in which a byte that is no part of a number follows each cell."""
Indexes: TypeAlias = NDArray[np.int64]


def numbers_in(text: Text, spans: Spans) -> Floats:
    """NaN for a cell that is no plain decimal number."""
    numbers = np.empty(len(spans))
    map_rows(lambda rows: text_cells.read_numbers(text, spans[rows], numbers[rows]), len(spans))
    return numbers


def texts_in(text: Text, spans: Spans) -> list[str]:
    texts: list[str] = text_cells.read_texts(text, spans)
    return texts


def coded_in(text: Text, spans: Spans) -> Coded:
    codes, room, count = np.empty(len(spans), np.int32), 1 << 9, -1
    while count < 0:
        room *= 8
        firsts = np.empty(room, np.int64)
        count = text_cells.factorize(text, spans, codes, firsts, np.zeros(2 * room, np.int32))
    return Coded(texts_in(text, spans[firsts[:count]]), codes)
