"""CSV and TSV text as cells, with the separator and the header's line told from the columns' names."""

import csv
import io
from array import array
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Origin
from detect_eval.errors import InputError, show
from detect_eval.formats.files import Files, decoded
from detect_eval.formats.numerals import number_in
from detect_eval.formats.tables.headers import MOST_TITLE_LINES, find_header
from detect_eval.progress import track

SEPARATORS = ",;\t| "
ROWS_PER_STEP = 50_000


class Sheet(NamedTuple):
    origin: Origin
    names: list[str]
    cells: NDArray[np.object_]
    """(rows, columns) of text."""


def header_of(text: str) -> list[str]:
    lines = _first_lines(text)
    at, separator = _header_line(lines)
    return _cells(lines[at], separator)


def read_sheet(files: Files, columns: Sequence[str] | None = None) -> Sheet:
    """The names come from the header, unless they are given."""
    name, text = str(files.path), decoded(files.content())
    if not text.strip():
        raise InputError(f"{name} is empty. A table needs at least its header.")
    lines = _first_lines(text)
    at, separator = _header_line(lines)
    header = _cells(lines[at], separator)
    names = header if columns is None else list(columns)
    if columns is not None:
        at, separator = _before_first_row(lines, len(names), name)
    numbers, cells = _rows(text, at + 1, separator, header if at >= 0 else [], len(names), name)
    origin = Origin(name, unit="line", number=np.array(numbers, np.int32))
    return Sheet(origin, names, np.fromiter(cells, object, len(cells)).reshape(len(numbers), len(names)))


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _first_lines(text: str) -> list[str]:
    return list(islice(io.StringIO(text[: 1 << 20], newline=""), MOST_TITLE_LINES)) or [""]


def _header_line(lines: list[str]) -> tuple[int, str]:
    """The line and separator that give the most known column names."""
    tries = ((at, mark) for at in range(len(lines)) for mark in SEPARATORS)
    return max(tries, key=lambda entry: len(find_header(_cells(lines[entry[0]], entry[1]))))


def _before_first_row(lines: list[str], width: int, name: str) -> tuple[int, str]:
    for at, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = _cells(line, separator)
            if len(cells) == width and any(number_in(cell) is not None or not cell for cell in cells[1:]):
                return at - 1, separator
    raise InputError(f"{name} has no row of {width} cells, but that many columns were named. Name each once.")


def _rows(
    text: str, skipped: int, separator: str, header: list[str], width: int, name: str
) -> tuple[Sequence[int], list[str]]:
    """Each row's line, and all cells in one list. Blank rows, comments and repeated headers are left out."""
    stream = io.StringIO(text, newline="")
    reader = csv.reader(
        islice(stream, skipped, None), delimiter=separator, skipinitialspace=True, strict=True
    )
    lines, cells = array("i"), []
    with track(f"Reading {name}", len(text)) as advance:
        done = 0
        try:
            for row in reader:
                line = reader.line_num + skipped
                if len(row) != width:
                    row = _fitted(row, width, f"{name}: line {line}", separator)
                if row and (row[0].strip() or "".join(row).strip()) and row != header:
                    lines.append(line)
                    cells += row
                if not line % ROWS_PER_STEP:
                    advance(stream.tell() - done)
                    done = stream.tell()
        except csv.Error as error:
            raise InputError(
                f"{name}: line {reader.line_num + skipped}: {error}. Check its quotes."
            ) from None
    return lines, cells


def _fitted(row: list[str], width: int, place: str, separator: str) -> list[str]:
    """A row of another length, with blank cells added or removed. Nothing for a comment."""
    if row and row[0].startswith(("#", "```")):
        return []
    if len(row) == 1 and row[0].strip():
        raise InputError(f"{place}, {show(row[0])}, is not a row. Remove it.")
    if "".join(row[width:]).strip():
        raise InputError(
            f"{place} has {len(row)} cells under {width} columns. "
            f"Put quotes around any cell that holds {show(separator)}."
        )
    return (row + [""] * width)[:width]
