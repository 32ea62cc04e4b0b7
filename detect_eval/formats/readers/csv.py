"""CSV and TSV with a row a box, Open Images' files among them."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from detect_eval.dataset import Dataset, Origin
from detect_eval.errors import InputError, show
from detect_eval.formats.files import Files, decoded
from detect_eval.formats.numerals import number_in
from detect_eval.formats.options import Options
from detect_eval.formats.tables.box_table import read_table
from detect_eval.formats.tables.headers import box_columns, find_header, has_more_corners, simplified
from detect_eval.progress import track

SUFFIXES = (".csv", ".tsv")
SEPARATORS = ",;\t| "
MOST_TITLE_LINES = 50
ROWS_PER_STEP = 50_000
# The Open Images challenge puts all predictions for an image in one cell, in groups of these.
PACKED, PACKED_COLUMNS = "predictionstring", ["label", "score", "xmin", "ymin", "xmax", "ymax"]


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _header_line(lines: list[str]) -> tuple[int, str, int]:
    """The line and separator that give the most known column names, and how many those are."""

    def known(names: list[str]) -> int:
        return len(find_header(names)) + (PACKED in map(simplified, names))

    tries = [(at, mark, known(_cells(line, mark))) for at, line in enumerate(lines) for mark in SEPARATORS]
    return max(tries, key=lambda entry: entry[2], default=(0, ",", 0))


def _first_lines(text: str) -> list[str]:
    return list(islice(io.StringIO(text[: 1 << 20], newline=""), MOST_TITLE_LINES))


def recognises(files: Files) -> bool:
    if (
        len(files.paths) != 1
        or files.head.startswith(("{", "[", "<"))
        or not (lines := _first_lines(files.head))
    ):
        return False
    if files.suffix in (".json", ".xml"):
        return False
    at, separator, _ = _header_line(lines)
    header = find_header(names := _cells(lines[at], separator))
    if files.suffix == ".txt" and has_more_corners(names):  # DOTA's
        return False
    return bool(header.keys() & {"image id", "image name"}) and box_columns(header) is not None


def named_rows(files: Files, columns: Sequence[str] | None) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The columns' names, from the header unless they are given, and each row with its line."""
    name, text = str(files.path), decoded(files.content())
    if not text.strip():
        raise InputError(f"{name} is empty. A table needs at least its header.")
    lines = _first_lines(text)
    at, separator, _ = _header_line(lines)
    header = _cells(lines[at], separator)
    names = header if columns is None else list(columns)
    if columns is not None:
        at, separator = _before_first_row(lines, len(names), name)
    return names, list(_rows(text, at + 1, separator, header if at >= 0 else [], len(names), name))


def read(files: Files, options: Options) -> Dataset:
    name = str(files.path)
    names, numbered = named_rows(files, options.columns)
    if PACKED in (simple := [simplified(column) for column in names]):
        numbered = list(_unpacked(numbered, simple.index(PACKED), name))
        names = [*names, *PACKED_COLUMNS]
    origin = Origin(name, unit="line", number=np.array([line for line, _ in numbered], np.int32))
    return read_table(
        names, lambda index: np.array([row[index] for _, row in numbered], object), origin, options, None
    )


def _before_first_row(lines: list[str], width: int, name: str) -> tuple[int, str]:
    for at, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = _cells(line, separator)
            if len(cells) == width and any(number_in(cell) is not None or not cell for cell in cells[1:]):
                return at - 1, separator
    raise InputError(f"{name} has no row of {width} cells, but that many columns were named. Name each once.")


def _rows(
    text: str, skipped: int, separator: str, header: list[str], width: int, name: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line. Blank rows, comments and repeats of the header are passed over."""
    stream = io.StringIO(text, newline="")
    reader = csv.reader(
        islice(stream, skipped, None), delimiter=separator, skipinitialspace=True, strict=True
    )
    with track(f"Reading {name}", len(text)) as advance:
        done = 0
        try:
            for row in reader:
                line = reader.line_num + skipped
                if len(row) != width:
                    if row and row[0].startswith(("#", "```")):
                        continue
                    if len(row) == 1 and row[0].strip():
                        raise InputError(f"{name}: line {line}, {show(row[0])}, is not a row. Remove it.")
                    if "".join(row[width:]).strip():
                        raise InputError(
                            f"{name}: line {line} has {len(row)} cells under {width} columns. "
                            f"Put quotes around any cell that holds {show(separator)}."
                        )
                    row = (row + [""] * width)[:width]
                if (row[0].strip() or "".join(row).strip()) and row != header:
                    yield line, row
                if not line % ROWS_PER_STEP:
                    advance(stream.tell() - done)
                    done = stream.tell()
        except csv.Error as error:
            raise InputError(
                f"{name}: line {reader.line_num + skipped}: {error}. Check its quotes."
            ) from None


def _unpacked(rows: list[tuple[int, list[str]]], index: int, name: str) -> Iterator[tuple[int, list[str]]]:
    step = len(PACKED_COLUMNS)
    for line, row in rows:
        words = row[index].split() or [""] * step
        if len(words) % step:
            raise InputError(f"{name}: line {line}: PredictionString must repeat {' '.join(PACKED_COLUMNS)}.")
        yield from ((line, row + words[first : first + step]) for first in range(0, len(words), step))
