"""The table type behind per-class results and the match table."""

import csv
import os
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from math import isnan
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.errors import choose, plural
from detect_eval.output import printable, replacing

Row = dict[str, Any]

ROWS_IN_NOTEBOOK = 30
ROWS_PER_BLOCK = 16_384


class Table(Sequence[Row]):
    """Named columns of one length. Iterating gives a dict a row, so `pandas.DataFrame(table)` works.

    `table["AP"]` is a column, `table[0]` a row, and `table[mask]` or `table[:10]` a shorter table.
    For a long table, `pandas.DataFrame(table.columns)` is quicker.
    """

    def __init__(self, columns: Mapping[str, ArrayLike]) -> None:
        self.columns: dict[str, NDArray[Any]] = {name: np.asarray(values) for name, values in columns.items()}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __iter__(self) -> Iterator[Row]:
        values = [column.tolist() for column in self.columns.values()]
        return (dict(zip(self.columns, row, strict=True)) for row in zip(*values, strict=True))

    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: slice | NDArray[Any]) -> "Table": ...
    def __getitem__(self, key: str | int | slice | NDArray[Any]) -> "NDArray[Any] | Row | Table":
        if isinstance(key, str):
            return choose(self.columns, key, "A column")
        if isinstance(key, int | np.integer):
            return next(iter(self[np.array([key])]))
        return Table({name: column[key] for name, column in self.columns.items()})

    def where(self, **wanted: object) -> "Table":
        """The rows that hold all of these values, as in `matches.where(outcome="FP", label="cat")`."""
        keep = np.ones(len(self), bool)
        for name, value in wanted.items():
            keep &= self[name] == value
        return self[keep]

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write UTF-8 with an empty cell for NaN and None. No text can run as a spreadsheet formula."""
        with (
            replacing(path) as temporary,
            temporary.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
        ):
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow(map(inert, self.columns))
            for first in range(0, len(self), ROWS_PER_BLOCK):
                block = self[first : first + ROWS_PER_BLOCK]
                writer.writerows(zip(*map(_csv_cells, block.columns.values()), strict=True))

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{_html_cell(name)}</th>" for name in self.columns)
        body = "".join(
            f"<tr>{''.join(f'<td>{_html_cell(value)}</td>' for value in row.values())}</tr>"
            for row in self[:ROWS_IN_NOTEBOOK]
        )
        more = f"<p>The first {ROWS_IN_NOTEBOOK} of {len(self):,} rows.</p>" * (len(self) > ROWS_IN_NOTEBOOK)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"

    def __repr__(self) -> str:
        return f"<Table of {plural(len(self), 'row')}: {', '.join(self.columns)}>"


def inert(text: str) -> str:
    """Text for a spreadsheet cell, with an apostrophe before whatever would start a formula."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


def html_text(text: object) -> str:
    """A user's text for a notebook, where a pair of dollar signs would start a formula."""
    return escape(printable(text)).replace("$", "<span>$</span>")


def _csv_cells(column: NDArray[Any]) -> list[Any]:
    if column.dtype.kind == "f":
        return list(np.where(np.isnan(column), np.array(None), column))
    cells: list[Any] = column.tolist()
    if column.dtype.kind in "OU":
        changed = {text: inert(text) for text in set(cells) if isinstance(text, str) and inert(text) != text}
        return [changed.get(cell, cell) for cell in cells] if changed else cells
    return cells


def _html_cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if isnan(value) else f"{value:.3f}"
    return "" if value is None else html_text(value)
