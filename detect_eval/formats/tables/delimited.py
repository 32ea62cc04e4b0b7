"""CSV and TSV text as columns, with the separator and the header's line told from the columns' names."""

import io
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from detect_eval.dataset import Flags, Floats, Origin
from detect_eval.errors import InputError, show
from detect_eval.formats.coded import Coded
from detect_eval.formats.file_sets import Files
from detect_eval.formats.files import as_utf8
from detect_eval.formats.numerals import number_in
from detect_eval.formats.spans import coded_in, numbers_in, texts_in
from detect_eval.formats.split_text import SplitText
from detect_eval.formats.tables.headers import MOST_TITLE_LINES, box_columns, find_header
from detect_eval.formats.tables.lines import cells_of
from detect_eval.progress import track
from detect_eval.shapes import Spans

SEPARATORS = ",;\t| "
LONGEST_CELL = 131_072
TITLE_BYTES = 1 << 18  # within which the header must stand


class Sheet:
    """The rows under a header. Blank rows, comments and repeats of the header are left out."""

    def __init__(self, files: Files, columns: Sequence[str] | None = None) -> None:
        """The names come from the header, unless they are given."""
        name, data = str(files.path), as_utf8(files.content())
        if not data or data.isspace():
            raise InputError(f"{name} is empty. A table needs at least its header.")
        lines = _first_lines(data[:TITLE_BYTES].decode(errors="ignore"))
        at, separator = _header_line(lines)
        header = cells_of(lines[at], separator)
        self.names = header if columns is None else list(columns)
        if columns is not None:
            at, separator = _before_first_row(lines, len(self.names), name)
        data, start = data if data.endswith(b"\n") else data + b"\n", len("".join(lines[: at + 1]).encode())
        with track(f"Reading {name}", len(data) - start) as advance:
            self._text = split = SplitText(data, separator, start, advance)
        if split.end < len(data):
            line = split.line_numbers(np.array([split.end], np.int64))[0]
            raise InputError(f"{name}: line {line}: a quoted cell does not end properly. Check its quotes.")

        self._firsts, self._counts = split.firsts, split.counts
        is_full = split.counts == len(self.names)
        self._is_grid = bool(is_full.all())
        self.origin = Origin(name, unit="line", number=split.line_numbers(self._spans(0)[:, 0]))
        # Only a row of another length, or one that starts blank or like the header, can be no box.
        self._first_column = self._coded(0)
        may_differ = self._first_column.where(lambda cell: not cell.strip() or cell in header[:1])
        is_kept = np.ones(len(self), bool)
        for row in np.flatnonzero(may_differ | ~is_full).tolist():
            cells = list(
                map(_unquoted, texts_in(data, split.spans[split.firsts[row] :][: split.counts[row]]))
            )
            is_kept[row] = _is_row(cells, len(self.names), self.origin.place(row), separator)
            is_kept[row] &= at < 0 or cells[: len(header)] != header
        if not is_kept.all():
            self._firsts, self._counts, self._is_grid = split.firsts[is_kept], split.counts[is_kept], False
            self._first_column = self._first_column[is_kept]
            self.origin = self.origin.of_rows(is_kept, len(is_kept))

    def __len__(self) -> int:
        return len(self._firsts)

    def texts(self, column: int) -> Coded:
        texts = self._coded(column) if column else self._first_column
        if len(longest := max(texts.values, key=len, default="")) > LONGEST_CELL:  # as when a quote runs away
            cause = f"a cell is past the limit of {LONGEST_CELL:,} characters. Check its quotes."
            raise self.origin.error(texts.first_row(texts.values.index(longest)), cause)
        return texts

    def numbers(self, columns: list[int]) -> list[Floats] | None:
        """Each column, if all these cells are plain numbers that can have only one meaning."""
        found = [numbers_in(self._text.data, self._spans(column)) for column in columns]
        if any(np.isnan(numbers).any() for numbers in found):
            return None
        pairs = list(zip(found, map(self._spans, columns), strict=True))
        # Most tables are settled by a few rows.
        if _shows_decimals([(numbers[:100], spans[:100]) for numbers, spans in pairs]) or _shows_decimals(
            pairs
        ):
            return found
        return None if any(_may_be_grouped(*pair).any() for pair in pairs) else found

    def _spans(self, column: int) -> Spans:
        """A row that is too short has an empty cell."""
        if self._is_grid:
            return self._text.spans[column :: len(self.names)]
        spans = self._text.spans.take(self._firsts + column, axis=0, mode="clip")
        spans[np.flatnonzero(self._counts <= column)] = 0
        return spans

    def _coded(self, column: int) -> Coded:
        cells = coded_in(self._text.data, self._spans(column))
        return Coded(list(map(_unquoted, cells.values)), cells.codes)


def header_of(text: str) -> list[str]:
    lines = _first_lines(text)
    at, separator = _header_line(lines)
    return cells_of(lines[at], separator)


def _may_be_grouped(numbers: Floats, spans: Spans) -> Flags:
    """As 1.234 may stand for 1234."""
    return (numbers >= 1) & (numbers < 10) & (spans[:, 1] - spans[:, 0] >= len("1.234"))


def _shows_decimals(columns: list[tuple[Floats, Spans]]) -> bool:
    return any(((own != own.round()) & ~_may_be_grouped(own, spans)).any() for own, spans in columns)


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


def _first_lines(text: str) -> list[str]:
    return list(islice(io.StringIO(text, newline=""), MOST_TITLE_LINES)) or [""]


def _header_line(lines: list[str]) -> tuple[int, str]:
    """The line and separator that give the most known column names, up to the first that names a box."""

    def tries() -> Iterator[tuple[int, int, str]]:
        for at, line in enumerate(lines):
            headers = {mark: find_header(cells_of(line, mark)) for mark in SEPARATORS if mark in f"{line},"}
            yield from ((len(header), at, mark) for mark, header in headers.items())
            if any(map(box_columns, headers.values())):
                break

    return max(tries(), key=lambda entry: entry[0])[1:]


def _before_first_row(lines: list[str], width: int, name: str) -> tuple[int, str]:
    for at, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = cells_of(line, separator)
            if len(cells) == width and any(number_in(cell) is not None or not cell for cell in cells[1:]):
                return at - 1, separator
    raise InputError(f"{name} has no row of {width} cells, but that many columns were named. Name each once.")
