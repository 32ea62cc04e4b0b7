"""Named columns as CSV files, in which no text can run as a spreadsheet formula."""

import codecs
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import in_blocks
from detect_eval.kernels import csv_rows
from detect_eval.output import replacing
from detect_eval.threads import map_in_order


def write_csv_files(tables: Mapping[Any, Mapping[str, NDArray[Any]]]) -> None:
    """Columns by path. No file is replaced until all are written, so a failure mixes no two runs."""
    with ExitStack() as finished:
        for path, columns in tables.items():
            with finished.enter_context(replacing(path)).open("wb") as file:
                file.write(codecs.BOM_UTF8 + b",".join(map(_csv_cell, columns)) + b"\r\n")
                file.writelines(map_in_order(_csv_block, in_blocks(list(columns.values()))))


def inert(text: str) -> str:
    """Text for a spreadsheet cell, with an apostrophe before whatever would start a formula."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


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
