"""The table type behind per-class results and the match table."""

import codecs
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from html import escape
from itertools import chain, repeat
from math import isnan
from numbers import Real
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.errors import choose, plural
from detect_eval.kernels import csv_rows
from detect_eval.output import printable, replacing
from detect_eval.threads import map_in_order

Row = dict[str, Any]

ROWS_SHOWN = 30
ROWS_PER_BLOCK = 16_384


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
        rows = (zip(*(column.tolist() for column in block), strict=True) for block in self._blocks())
        return map(dict, map(zip, repeat(tuple(self.columns)), chain.from_iterable(rows)))

    def _blocks(self) -> Iterator[list[NDArray[Any]]]:
        for first in range(0, len(self), ROWS_PER_BLOCK):
            yield [column[first : first + ROWS_PER_BLOCK] for column in self.columns.values()]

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
        write_csv_files({path: self})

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


def write_csv_files(tables: Mapping[Any, Table]) -> None:
    """By path. None takes its place until all are written, so a failure leaves no mixture of two runs."""
    with ExitStack() as finished:
        for path, table in tables.items():
            with finished.enter_context(replacing(path)).open("wb") as file:
                file.write(codecs.BOM_UTF8 + b",".join(map(_csv_cell, table.columns)) + b"\r\n")
                file.writelines(map_in_order(_csv_block, table._blocks()))


def inert(text: str) -> str:
    """Text for a spreadsheet cell, with an apostrophe before whatever would start a formula."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


def html_text(text: object) -> str:
    """A user's text for a notebook, where a pair of dollar signs would start a formula."""
    return escape(printable(text)).replace("$", "<span>$</span>")


def _csv_cell(value: object) -> bytes:
    if value is None or value != value:
        return b""
    text = str(value) if isinstance(value, Real) else '"' + inert(str(value)).replace('"', '""') + '"'
    return text.encode(errors="backslashreplace")


def _csv_block(columns: Sequence[NDArray[Any]]) -> memoryview:
    """The kernel writes ordinary numbers. Any other value is put into words here, once."""
    shape = len(columns), len(columns[0])
    codes, numbers = np.empty(shape, np.int32), np.empty(shape)
    texts: list[bytes] = []
    for column, own_codes, own_numbers in zip(columns, codes, numbers, strict=True):
        rows: slice | NDArray[np.intp] = slice(None)
        if column.dtype.kind in "fiu":
            is_float = column.dtype.kind == "f"
            own_numbers[:], own_codes[:] = column, csv_rows.FLOAT if is_float else csv_rows.INTEGER
            size = np.abs(own_numbers)
            rows = np.flatnonzero(~((size >= csv_rows.SMALLEST) & (size < csv_rows.LARGEST)) & (size != 0))
        values, places = _distinct(column[rows])
        own_codes[rows] = places + len(texts)
        texts += map(_csv_cell, values)
    if len(columns) == 1:  # readers skip an empty line
        texts = [text or b'""' for text in texts]
    lengths = np.array([*map(len, texts), csv_rows.LONGEST_NUMBER, csv_rows.LONGEST_NUMBER], np.int64)
    out = np.empty(lengths.take(codes).sum() + 2 * codes.size, np.uint8)
    text, starts = np.frombuffer(b"".join(texts) + b" ", np.uint8), np.append(0, lengths.cumsum())
    return out[: csv_rows.write_rows(codes, numbers, text, starts, out)].data


def _distinct(column: NDArray[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """Objects are told apart by address, since they need not be comparable and are mostly repeats."""
    keys = np.frombuffer(column.tobytes(), np.intp) if column.dtype == object else column
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return column[first].tolist(), places


def rate_text(value: float) -> str:
    return "-" if isnan(value) else f"{value:.3f}"


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return rate_text(value)
    return "" if value is None else printable(value)
