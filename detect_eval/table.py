"""The table type behind per-class results and the match table."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from math import isnan
from numbers import Real
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.arrays import in_blocks
from detect_eval.errors import choose, plural
from detect_eval.output import printable

Row = dict[str, Any]

ROWS_SHOWN = 30


class Table(Sequence[Row]):
    """Named columns of one length. Iterating gives a dict a row.

    `table["AP"]` is a column, `table[0]` a row, and `table[mask]` or `table[:10]` a shorter table.
    `pandas.DataFrame(table.columns)` takes the arrays as they are; `DataFrame(table)` goes row by row.
    """

    def __init__(self, columns: Mapping[str, ArrayLike]) -> None:
        self.columns: dict[str, NDArray[Any]] = {name: np.asarray(values) for name, values in columns.items()}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __iter__(self) -> Iterator[Row]:
        blocks = in_blocks(list(self.columns.values()))
        rows = (zip(*(column.tolist() for column in block), strict=True) for block in blocks)
        return map(dict, map(zip, repeat(tuple(self.columns)), chain.from_iterable(rows)))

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
        from detect_eval.csv_files import write_csv_files

        write_csv_files({path: self.columns})

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{html_text(name)}</th>" for name in self.columns)
        body = "".join(
            f"<tr>{''.join(f'<td>{html_text(_cell_text(value))}</td>' for value in row.values())}</tr>"
            for row in self[:ROWS_SHOWN]
        )
        more = f"<p>The first {ROWS_SHOWN} of {len(self):,} rows.</p>" * (len(self) > ROWS_SHOWN)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"

    def __str__(self) -> str:
        rows = (row.values() for row in self[:ROWS_SHOWN])
        more = f"\nThe first {ROWS_SHOWN} of {len(self):,} rows." * (len(self) > ROWS_SHOWN)
        return aligned(list(self.columns), rows) + more

    def __repr__(self) -> str:
        return f"<Table of {plural(len(self), 'row')}: {', '.join(self.columns)}>"


def aligned(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """A table for the terminal: text on the left, numbers on the right, and no cell cut short."""
    from rich.cells import cell_len

    columns = []
    for name, *values in zip(header, *rows, strict=True):
        texts = [_cell_text(value) for value in (name, *values)]
        width, is_text = max(map(cell_len, texts)), not any(isinstance(value, Real) for value in values)
        gaps = [" " * (width - cell_len(text)) for text in texts]
        columns.append([text + gap if is_text else gap + text for text, gap in zip(texts, gaps, strict=True)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def html_text(text: object) -> str:
    """A user's text for a notebook, where a pair of dollar signs would start a formula."""
    from html import escape

    return escape(printable(text)).replace("$", "<span>$</span>")


def rate_text(value: float) -> str:
    return "-" if isnan(value) else f"{value:.3f}"


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return rate_text(value)
    return "" if value is None else printable(value)
