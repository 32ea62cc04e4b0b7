"""The table type behind per-class results and the match table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.errors import choose, plural

Row = dict[str, Any]


class Table(Sequence[Row]):
    """Named columns of one length. Iterating gives a dict a row, so `pandas.DataFrame(table)` works.

    `table["AP"]` is a column, `table[0]` a row, and `table[mask]` or `table[:10]` a shorter table.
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

    def __repr__(self) -> str:
        return f"<Table of {plural(len(self), 'row')}: {', '.join(self.columns)}>"
