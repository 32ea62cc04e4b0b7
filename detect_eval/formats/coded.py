"""Columns that repeat a few texts, so that each text is looked at once and not in every row."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Flags, Indexer, Rows
from detect_eval.formats.columns import factorized

_BLANKS = {"", "nan", "none", "null", "na", "n/a", "<na>", "[]"}


class Coded:
    def __init__(self, values: list[Any], codes: Rows) -> None:
        """Row i is values[codes[i]]. The values stand in the order of their first rows."""
        self.values, self.codes = values, codes

    @classmethod
    def of(cls, cells: Sequence[Any]) -> "Coded":
        code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        return cls(list(code_of), np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells)))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Indexer | slice) -> "Coded":
        used, codes = factorized(self.codes[rows].astype(np.int64))
        return Coded([self.values[code] for code in used.tolist()], codes)

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[np.object_]:
        return np.array(self.values, object)[self.codes]

    def item(self, row: int) -> Any:
        return self.values[self.codes[row]]

    def tolist(self) -> list[Any]:
        return list(map(self.values.__getitem__, self.codes.tolist()))

    def where(self, test: Callable[[Any], bool]) -> Flags:
        return np.array(list(map(test, self.values)), bool)[self.codes]

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


Cells: TypeAlias = NDArray[Any] | Coded


def as_texts(cells: Cells) -> Coded:
    if isinstance(cells, Coded):
        return Coded(list(map(str, cells.values)), cells.codes)
    return Coded.of(list(map(str, cells.tolist())))


def is_blank(cells: Cells) -> Flags:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iubf":
        return np.asarray(np.isnan(cells).all(axis=tuple(range(1, cells.ndim))))
    return as_texts(cells).where(lambda text: text.strip().lower() in _BLANKS)
