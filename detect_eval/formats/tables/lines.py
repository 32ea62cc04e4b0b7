"""Small tables read line by line: the titles over a CSV file, and the files that options name."""

import csv
import re
from collections.abc import Callable

from detect_eval.formats.tables.headers import MOST_TITLE_LINES


def cells_of(line: str, separator: str) -> list[str]:
    """Its quotes need not pair, since it may be a title."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def loose_cells(line: str) -> list[str]:
    """Whichever usual separator it has, or as in "0: cat" and "a -> b"."""
    if separator := next((mark for mark in "\t;," if mark in line), None):
        return [cell.strip() for cell in cells_of(line, separator)]
    return re.split(r"\s*(?::|=|->)\s+|\s+(?::|=|->)\s*" if re.search(r"[:=>]\s", line) else r"\s+", line)


def table_rows(lines: list[str]) -> list[list[str]]:
    """The cells of each line that has any and is no comment."""
    rows = (loose_cells(line) for line in lines if not line.startswith(("#", "sep=", "```")))
    return [row for row in rows if any(row)]


def under_header(
    rows: list[list[str]], columns: Callable[[list[str]], list[int | None]]
) -> list[list[str]] | None:
    """The wanted cells of each row below the header: the first row in which `columns` finds them all."""
    for at, header in enumerate(rows[:MOST_TITLE_LINES]):
        wanted = columns(header)
        if len(found := [index for index in dict.fromkeys(wanted) if index is not None]) == len(wanted):
            padded = (row + [""] * len(header) for row in rows[at + 1 :])
            return [[row[index] for index in found] for row in padded]
    return None
