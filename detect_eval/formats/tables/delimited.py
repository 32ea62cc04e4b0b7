"""CSV and TSV text as columns, with the separator and the header's line told from the columns' names."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats, Origin
from detect_eval.errors import InputError, show
from detect_eval.formats.files import Files, decoded
from detect_eval.formats.numerals import number_in
from detect_eval.formats.split_text import Indexes, SplitText
from detect_eval.formats.tables.headers import MOST_TITLE_LINES, box_columns, find_header
from detect_eval.progress import track

SEPARATORS = ",;\t| "
LONGEST_CELL = 131_072


class Sheet:
    """The rows under a header. Blank rows, comments and repeats of the header are left out."""

    def __init__(self, files: Files, columns: Sequence[str] | None = None) -> None:
        """The names come from the header, unless they are given."""
        name, text = str(files.path), decoded(files.content())
        if not text or text.isspace():
            raise InputError(f"{name} is empty. A table needs at least its header.")
        lines = _first_lines(text)
        at, separator = _header_line(lines)
        header = _cells(lines[at], separator)
        self.names = header if columns is None else list(columns)
        if columns is not None:
            at, separator = _before_first_row(lines, len(self.names), name)
        data, start = f"{text}\n".encode(), len("".join(lines[: at + 1]).encode())
        with track(f"Reading {name}", len(data) - start) as advance:
            self._text = split = SplitText.of(data, separator, start, advance)
        if split.end < len(data):
            line = split.line_numbers(np.array([split.end]))[0]
            raise InputError(f"{name}: line {line}: a quoted cell does not end properly. Check its quotes.")

        self._rows = np.arange(len(split.firsts))
        line_numbers = split.line_numbers(split.spans[split.firsts, 0]).astype(np.int32)
        origin = Origin(name, unit="line", number=line_numbers)
        # Only a row of another length, or one that starts blank or like the header, can be no box.
        starts, codes = self._distinct(0)
        may_differ = np.array([not cell.strip() or cell in header[:1] for cell in starts], bool)[codes]
        is_kept = np.ones(len(self._rows), bool)
        for row in np.flatnonzero(may_differ | (split.counts != len(self.names))).tolist():
            cells = list(map(_unquoted, split.texts(split.spans[split.firsts[row] :][: split.counts[row]])))
            is_kept[row] = _is_row(cells, len(self.names), origin.place(row), separator)
            is_kept[row] &= at < 0 or cells[: len(header)] != header
        self._rows, self.origin = self._rows[is_kept], origin.of_rows(is_kept, len(is_kept))

    def __len__(self) -> int:
        return len(self._rows)

    def texts(self, column: int) -> NDArray[np.object_]:
        distinct, codes = self._distinct(column)
        if len(longest := max(distinct, key=len, default="")) > LONGEST_CELL:  # as when a quote runs away
            cause = f"a cell is past the limit of {LONGEST_CELL:,} characters. Check its quotes."
            raise self.origin.error(np.argmax(codes == distinct.index(longest)), cause)
        return np.array(distinct, object)[codes]

    def numbers(self, columns: list[int]) -> Floats | None:
        """(columns, rows), if all these cells are plain numbers that can have only one meaning."""
        spans = np.concatenate([self._spans(column) for column in columns])
        numbers = self._text.numbers(spans)
        is_grouped = (numbers >= 1) & (numbers < 10) & (spans[:, 1] - spans[:, 0] >= len("1.234"))
        is_doubtful = is_grouped.any() and (is_grouped | (numbers == numbers.round())).all()
        return None if is_doubtful or np.isnan(numbers).any() else numbers.reshape(len(columns), -1)

    def _spans(self, column: int) -> Indexes:
        """A row that is too short has an empty cell."""
        text = self._text
        spans = text.spans.take(text.firsts[self._rows] + column, axis=0, mode="clip")
        spans[text.counts[self._rows] <= column] = 0
        return spans

    def _distinct(self, column: int) -> tuple[list[str], NDArray[np.int32]]:
        distinct, codes = self._text.distinct(self._spans(column))
        return list(map(_unquoted, distinct)), codes


def header_of(text: str) -> list[str]:
    lines = _first_lines(text)
    at, separator = _header_line(lines)
    return _cells(lines[at], separator)


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def _is_row(cells: list[str], width: int, place: str, separator: str) -> bool:
    """False for a comment or a blank line."""
    if not "".join(cells).strip() or (len(cells) != width and cells[0].startswith(("#", "```"))):
        return False
    if len(cells) == 1 != width:
        raise InputError(f"{place}, {show(cells[0])}, is not a row. Remove it.")
    if "".join(cells[width:]).strip():
        raise InputError(
            f"{place} has {len(cells)} cells under {width} columns. "
            f"Put quotes around any cell that holds {show(separator)}."
        )
    return True


def _cells(line: str, separator: str) -> list[str]:
    """Of a line that may be a title, so its quotes need not pair."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _first_lines(text: str) -> list[str]:
    return list(islice(io.StringIO(text[: 1 << 18], newline=""), MOST_TITLE_LINES)) or [""]


def _header_line(lines: list[str]) -> tuple[int, str]:
    """The line and separator that give the most known column names, up to the first that names a box."""

    def tries() -> Iterator[tuple[int, int, str]]:
        for at, line in enumerate(lines):
            headers = {mark: find_header(_cells(line, mark)) for mark in SEPARATORS if mark in f"{line},"}
            yield from ((len(header), at, mark) for mark, header in headers.items())
            if any(map(box_columns, headers.values())):
                break

    return max(tries(), key=lambda entry: entry[0])[1:]


def _before_first_row(lines: list[str], width: int, name: str) -> tuple[int, str]:
    for at, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = _cells(line, separator)
            if len(cells) == width and any(number_in(cell) is not None or not cell for cell in cells[1:]):
                return at - 1, separator
    raise InputError(f"{name} has no row of {width} cells, but that many columns were named. Name each once.")
