"""Text cut into rows of cells, which stay spans of it until a reader asks for numbers or for text."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats
from detect_eval.kernels import text_cells
from detect_eval.threads import map_rows

CELLS_PER_STEP = 1 << 18

Indexes: TypeAlias = NDArray[np.int64]


class SplitText(NamedTuple):
    data: bytes
    """UTF-8 that ends in a newline."""
    spans: Indexes
    """(cells, 2) Each cell's first byte, and the one after its last."""
    firsts: Indexes
    """Each row's first cell."""
    counts: Indexes
    """How many cells each row has."""
    end: int
    """The byte after the last row. It is short of the text's end if the next row has a stray quote."""

    @classmethod
    def of(
        cls, data: bytes, separator: str = "", start: int = 0, advance: Callable[[int], object] = int
    ) -> "SplitText":
        """Cells as in CSV, or without a separator, words. `advance` is told of each run of bytes."""
        spans, ends = [np.empty((0, 2), np.int64)], [np.zeros(1, np.int64)]
        room, is_damaged = CELLS_PER_STEP, False
        while start < len(data) and not is_damaged:
            room = min(room, len(data) - start)
            new_spans, new_ends = np.empty((room, 2), np.int64), np.empty(room, np.int64)
            rows, end, is_damaged = text_cells.split(data, start, ord(separator or "\0"), new_spans, new_ends)
            if rows:
                spans.append(new_spans[: new_ends[rows - 1]])
                ends.append(new_ends[:rows] + ends[-1][-1])
            else:
                room *= 2
            advance(end - start)
            start = end
        bounds = np.concatenate(ends)
        return cls(data, np.concatenate(spans), bounds[:-1], np.diff(bounds), start)

    def numbers(self, spans: Indexes) -> Floats:
        """NaN for a cell that is no plain decimal number."""
        numbers = np.empty(len(spans))
        map_rows(lambda rows: text_cells.read_numbers(self.data, spans[rows], numbers[rows]), len(spans))
        return numbers

    def distinct(self, spans: Indexes) -> tuple[list[str], NDArray[np.int32]]:
        """The different texts of these cells, and each cell's index among them."""
        codes, room, count = np.empty(len(spans), np.int32), 1 << 9, -1
        while count < 0:
            room *= 8
            firsts = np.empty(room, np.int64)
            count = text_cells.factorize(self.data, spans, codes, firsts, np.zeros(2 * room, np.int32))
        return self.texts(spans[firsts[:count]]), codes

    def texts(self, spans: Indexes) -> list[str]:
        data = self.data
        return [data[start:end].decode() for start, end in spans.tolist()]

    def line_numbers(self, positions: Indexes) -> Indexes:
        """The line, from 1, of the byte at each position."""
        text = np.frombuffer(self.data, np.uint8)
        is_end = text == ord("\n")
        if b"\r" in self.data:
            is_end[:-1] |= (text[:-1] == ord("\r")) & ~is_end[1:]
        return np.searchsorted(np.flatnonzero(is_end), positions) + 1
