"""Raw columns, as any source delivers them, and their coercion to numbers, flags, ids and text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import as_python
from detect_eval.dataset import Flags, Floats, Origin, Rows
from detect_eval.errors import InputError, show
from detect_eval.formats.numerals import number_in
from detect_eval.ids import as_id, id_array
from detect_eval.kernels.factorize import factorize
from detect_eval.kernels.gather import gather
from detect_eval.kernels.json_scan import INTEGER, MISSING, NUMBER, PLAIN, RAGGED
from detect_eval.structs import struct

Layout = Mapping[str, int]
"""The wanted keys, each with its shape: INTEGER, NUMBER or the length of an array of numbers."""

__all__ = [
    "ABSENT",
    "INTEGER",
    "NUMBER",
    "RAGGED",
    "Column",
    "Layout",
    "Records",
    "as_flag",
    "factorized",
    "new_odd_values",
    "records_from_dicts",
]

ABSENT = object()
_FLAG_WORDS = dict.fromkeys(["true", "yes", "y"], 1.0) | dict.fromkeys(["false", "no", "n"], 0.0)


def new_odd_values() -> list[Any]:
    """A list for Column.marks to index, with the places of PLAIN and MISSING taken."""
    return [ABSENT, ABSENT]


def empty_values(rows: int, shape: int) -> NDArray[Any]:
    return np.empty((rows, max(abs(shape), 1)), np.int64 if shape < 0 else np.float64)


@struct
class Column:
    values: NDArray[Any]
    """(rows, width). Meaningless in rows that are not PLAIN, until coercion fills them in."""
    marks: Rows | None
    """For each row PLAIN or an index into the odd values. None if all are PLAIN."""


@struct
class Records:
    """The wanted keys of a list of objects. A key that no record has is left out of `columns`."""

    origin: Origin
    count: int
    layout: Layout
    columns: Mapping[str, Column]
    odd_values: Sequence[Any]
    whole: bytes | Sequence[Mapping[str, Any]] | None = None
    """The records in full, where they were asked for."""
    number_pool: Floats = field(default_factory=lambda: np.empty(0))
    text_pool: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(1, np.uint8))
    """What the cells of RAGGED keys span."""
    has_other_keys: bool = True
    """False if it is known that no record has a key outside the layout."""

    def __contains__(self, key: str) -> bool:
        return key in self.columns

    def numbers(
        self, key: str, *, optional: bool = False, limit: float = float(np.finfo(float).max)
    ) -> Floats:
        """Finite numbers, (rows,) or (rows, length). Where optional, NaN stands for absent or null."""
        length = self.layout[key]
        wanted = f"a list of {length} numbers" if length else "a number"
        values, blank = self._filled(key, lambda value: _as_numbers(value, length), wanted, optional)
        given = values if blank is None else np.where(blank[:, None], 0, values)
        if given.size and not -limit <= given.min() <= given.max() <= limit:
            row = np.argmin((np.abs(given) <= limit).all(axis=1))
            value = values[row].tolist() if length else values[row].item()
            cause = f"past the limit of {limit:g}" if np.isfinite(value).all() else "not finite"
            raise self.origin.error(
                row, f'"{key}" is {value}, which is {cause}. Correct or remove this record.'
            )
        return values if length else values[:, 0]

    def flags(self, key: str) -> Flags:
        """True or false however it is spelled. Absent and null are false."""
        values, blank = self._filled(key, as_flag, "0 or 1", optional=True)
        flags: Flags = values[:, 0] == 1
        valid = flags | (values[:, 0] == 0) | (False if blank is None else blank)
        if not valid.all():
            row = np.argmin(valid)
            raise self._wrong(row, key, values[row].item(), "0 or 1")
        return flags

    def loose_numbers(self, key: str) -> Floats:
        """For a key that no metric depends on: NaN for whatever is not a number or a flag."""
        if key not in self:
            return np.full(self.count, np.nan)
        return self._filled(key, lambda value: as_flag(value, otherwise=np.nan), "", optional=True)[0][:, 0]

    def coded_ids(self, key: str) -> tuple[NDArray[Any], Rows]:
        """The distinct ids, and each row's index among them."""
        column = self._required(key)
        if column.marks is None:
            return factorized(column.values[:, 0])
        plain = column.marks == PLAIN
        plain_ids, plain_codes = factorized(column.values[plain, 0])
        index = {id_: code for code, id_ in enumerate(plain_ids.tolist())}
        marks, ids = self._converted(key, column.marks, as_id, "a number or a string", optional=False)
        code_of_mark = np.zeros(len(self.odd_values), np.int32)
        code_of_mark[marks] = [index.setdefault(id_, len(index)) for id_ in ids]
        codes = code_of_mark[column.marks]
        codes[plain] = plain_codes
        return id_array(list(index)), codes

    def loose_ids(self, key: str) -> NDArray[Any] | None:
        """For an INTEGER key that no metric depends on: each row's id, or None where it has none."""
        if key not in self:
            return None
        column = self.columns[key]
        if column.marks is None:
            return column.values[:, 0]
        ids = np.empty(len(self.odd_values), object)
        marks = self._odd_marks(column.marks)
        ids[marks] = [
            value if type(value) is str else as_id(value) for value in map(self.odd_values.__getitem__, marks)
        ]
        ids = ids[column.marks]
        plain = column.marks == PLAIN
        ids[plain] = column.values[plain, 0].tolist()
        return ids

    def texts(self, key: str) -> NDArray[np.object_] | None:
        """For an INTEGER key: each row's value as text, or None where it has none."""
        ids = self.loose_ids(key)
        if ids is None:
            return None
        return np.array(
            [None if id_ is None or id_ == "" else str(id_) for id_ in ids.tolist()], dtype=object
        )

    def ragged(self, key: str) -> tuple[NDArray[np.int64], dict[int, Any]]:
        """For a RAGGED key that every record needs: the spans, and by row the values that are in no pool."""
        column = self._required(key)
        if column.marks is None:
            return column.values, {}
        rows = np.flatnonzero(column.marks)
        odd = dict(
            zip(rows.tolist(), map(self.odd_values.__getitem__, column.marks[rows].tolist()), strict=True)
        )
        if (is_missing := column.marks == MISSING).any():
            raise self._wrong(np.argmax(is_missing), key, ABSENT, "")
        column.values[rows] = 0
        return column.values, odd

    def _required(self, key: str) -> Column:
        if key in self:
            return self.columns[key]
        if self.count:
            raise self._wrong(0, key, ABSENT, "")
        return Column(empty_values(0, self.layout[key]), None)

    def _filled(
        self, key: str, convert: Callable[[Any], Any], wanted: str, optional: bool
    ) -> tuple[Floats, Flags | None]:
        """The values with every odd one converted, and which rows are blank (and NaN)."""
        column = self._required(key)
        if column.marks is None:
            return column.values, None
        marks, converted = self._converted(key, column.marks, convert, wanted, optional)
        is_blank = np.zeros(len(self.odd_values), bool)
        is_blank[marks] = [value is None for value in converted]
        place = np.zeros(len(self.odd_values), np.intp)
        place[marks] = np.arange(len(marks))
        width = column.values.shape[1]
        blank = [np.nan] * width if self.layout[key] > 0 else np.nan
        numbers = np.array([blank if value is None else value for value in converted], float).reshape(
            -1, width
        )
        rows = np.flatnonzero(column.marks)
        column.values[rows] = numbers[place[column.marks[rows]]]
        return column.values, is_blank[column.marks]

    def _odd_marks(self, marks: Rows) -> list[int]:
        used = np.zeros(len(self.odd_values), bool)
        used[marks] = True
        used[PLAIN] = False
        return np.flatnonzero(used).tolist()

    def _converted(
        self, key: str, marks: Rows, convert: Callable[[Any], Any], wanted: str, optional: bool
    ) -> tuple[list[int], list[Any]]:
        """The odd marks in use and their converted values. `convert` gives None to refuse a value."""
        used = self._odd_marks(marks)
        converted = []
        for mark in used:
            value = self.odd_values[mark]
            blank = value is ABSENT or value is None or (type(value) is str and not value.strip())
            converted.append(None if blank else convert(value))
            if converted[-1] is None and not (blank and optional):
                raise self._wrong(np.argmax(marks == mark), key, value, wanted)
        return used, converted

    def _wrong(self, row: int | np.integer[Any], key: str, value: object, wanted: str) -> InputError:
        if value is ABSENT:
            return self.origin.error(row, f'"{key}" is missing. Give every record one.')
        return self.origin.error(row, f'"{key}" is {show(value)}. It must be {wanted}.')


def _as_numbers(value: Any, length: int) -> float | list[float] | None:
    value = as_python(value)
    if not length:
        return _as_number(value)
    if not isinstance(value, list | tuple) or len(value) != length:
        return None
    numbers = [number for element in value if (number := _as_number(element)) is not None]
    return numbers if len(numbers) == length else None


def _as_number(value: Any) -> float | None:
    if isinstance(value, bool | np.bool_ | bytes):
        return None
    if isinstance(value, str):
        return number_in(value)
    try:
        return float(value)
    except OverflowError:
        return np.inf
    except (TypeError, ValueError, RuntimeError):
        return None


def as_flag(value: Any, otherwise: float | None = None) -> float | None:
    value = as_python(value)
    if isinstance(value, Real) and value in (0, 1):
        return float(value)
    number = _FLAG_WORDS.get(value.strip().lower()) if isinstance(value, str) else None
    number = _as_number(value) if number is None else number
    return otherwise if number is None else number


def factorized(values: NDArray[np.int64]) -> tuple[NDArray[np.int64], Rows]:
    codes = np.empty(len(values), np.int32)
    room = 1 << 13
    while True:
        distinct = np.empty(room, np.int64)
        count = factorize(np.ascontiguousarray(values), codes, distinct, np.zeros(2 * room, np.int32))
        if count >= 0:
            return distinct[:count], codes
        room *= 8


def records_from_dicts(
    dicts: Iterable[Any], layout: Layout, origin: Origin, keep_whole: bool = False
) -> Records:
    """The same columns from objects that are already in memory. Nothing of the input is shared or changed."""
    records = list(dicts)
    if keep_whole or not set(map(type, records)) <= {dict}:
        for row, record in enumerate(records):
            if not isinstance(record, Mapping):
                raise origin.error(
                    row, f"expected an object with {', '.join(layout)}, but found {show(record)}."
                )
            records[row] = dict(record)
    odd_values = new_odd_values()
    values = [empty_values(len(records), shape) for shape in layout.values()]
    marks = np.zeros((len(layout), len(records)), np.int32)
    shapes, cells = np.array(list(layout.values()), np.int64), [column.view(np.int64) for column in values]
    pool = gather(records, list(layout), shapes, cells, marks, odd_values)
    columns = {
        key: Column(own, own_marks if own_marks.any() else None)
        for key, own, own_marks in zip(layout, values, marks, strict=True)
        if (own_marks != MISSING).any()
    }
    return Records(origin, len(records), layout, columns, odd_values, records if keep_whole else None, pool)
