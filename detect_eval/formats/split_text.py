"""Text cut into rows of cells."""

from collections.abc import Callable

import numpy as np

from detect_eval.dataset import Rows
from detect_eval.formats.spans import Indexes, Text
from detect_eval.kernels import text_cells
from detect_eval.shapes import Spans

BYTES_PER_STEP = 1 << 22


class SplitText:
    spans: Spans
    firsts: Indexes
    """Each row's first cell."""
    counts: Indexes
    """How many cells each row has."""
    end: int
    """The byte after the last row. It is short of the text's end if the next row has a stray quote."""

    def __init__(
        self, data: Text, separator: str = "", start: int = 0, advance: Callable[[int], object] = int
    ) -> None:
        """Cells as in CSV, or without a separator, words. The text must end in a newline.

        `advance` is told of each run of bytes.
        """
        self.data = data
        most_rows = text_cells.count_either(data, *b"\r\n")
        most_cells = most_rows + text_cells.count_either(data, *(2 * separator or " \t").encode())
        spans, bounds = np.empty((most_cells, 2), np.int64), np.empty(most_rows + 1, np.int64)
        bounds[0], rows, is_damaged = 0, 0, False
        while start < len(data) and not is_damaged:
            stop = min(start + BYTES_PER_STEP, len(data))
            cut, end, is_damaged = text_cells.split(
                data, start, stop, ord(separator or "\0"), spans, bounds[rows:]
            )
            advance(end - start)
            start, rows = end, rows + cut
        self.spans, self.firsts, self.counts = (
            spans[: bounds[rows]],
            bounds[:rows],
            np.diff(bounds[: rows + 1]),
        )
        self.end = start

    def line_numbers(self, positions: Indexes) -> Rows:
        """The line, from 1, of the byte at each of the rising positions."""
        lines = np.empty(len(positions), np.int32)
        text_cells.line_numbers(self.data, positions, lines)
        return lines
