# cython: boundscheck=True
# These lists come from the user, and without the check, an index past the end of a short one would crash.
"""Copies a list of dicts into columns, in the layout that the JSON scanner writes.

Whatever is not plainly a number or a list of them is left, as an odd value, for the columns' own rules.
"""

import cython
import numpy as np
from cython import Py_ssize_t as Index
from cython.cimports.cpython.long import PyLong_AsLongLongAndOverflow
from cython.cimports.libc.math import NAN, isfinite
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t

from detect_eval.kernels.json_scan import INTEGER, MISSING, NUMBER, RAGGED

_integer = cython.declare(Index, INTEGER)
_number = cython.declare(Index, NUMBER)
_ragged = cython.declare(Index, RAGGED)
_missing = cython.declare(int32_t, MISSING)
_array_type = cython.declare(object, np.ndarray)
_numpy_floats = cython.declare(frozenset, frozenset([np.float16, np.float32, np.float64]))
_numpy_integers = cython.declare(frozenset, frozenset([np.dtype(code).type for code in "bhilqBHILQ"]))


@cython.cfunc
@cython.inline
def _read_integer(value: object, cell: cython.pointer[int64_t]) -> cython.bint:
    if type(value) is not int and type(value) not in _numpy_integers:
        return False
    overflow: cython.int = 0
    cell[0] = PyLong_AsLongLongAndOverflow(value, cython.address(overflow))
    return overflow == 0


@cython.cfunc
@cython.inline
def _read_number(value: object, cell: cython.p_double) -> cython.bint:
    whole: int64_t = 0
    if type(value) is float or (type(value) is not int and type(value) in _numpy_floats):
        cell[0] = value
    elif _read_integer(value, cython.address(whole)):
        cell[0] = whole
    else:
        return False
    return True


@cython.cfunc
@cython.inline
def _as_list(value: object) -> list:
    """None for what is no list, tuple or array of numbers."""
    if type(value) is list:
        return value
    if type(value) is tuple:
        return list(value)
    if type(value) is _array_type and value.ndim and value.dtype.kind in "fiu":
        return value.tolist()
    return None


@cython.cfunc
def _read_numbers(values: list, cells: cython.p_double) -> cython.bint:
    at: Index
    for at in range(len(values)):
        if not (_read_number(values[at], cells + at) and isfinite(cells[at])):
            return False
    return True


@cython.final
@cython.cclass
class _Pool:
    values: cython.double[::1]
    used: Index
    growth: cython.double
    """How many times as many rows there are as were begun."""

    @cython.cfunc
    def append(self, values: list, is_inner: cython.bint) -> cython.bint:
        if self.used + len(values) >= self.values.shape[0]:
            # Pages that are never written cost nothing, but the first rows may be unusually long.
            needed = self.used + len(values) + 1
            larger = np.empty(min(int(needed * 1.25 * self.growth), max(16 * needed, 1 << 24)))
            larger[: self.used] = self.values[: self.used]
            self.values = larger
        if not _read_numbers(values, cython.address(self.values[self.used])):
            return False
        self.values[self.used + len(values)] = NAN
        self.used += len(values) + is_inner
        return True

    @cython.cfunc
    def read(self, value: object, span: cython.pointer[int64_t]) -> cython.bint:
        """A list of numbers, or of such lists, each then followed by NaN."""
        values: list = _as_list(value)
        if values is None:
            return False
        span[0] = self.used
        if not self.append(values, False):
            for part in values:
                inner: list = _as_list(part)
                if inner is None or not self.append(inner, True):
                    self.used = span[0]
                    return False
        span[1] = self.used
        return True


def gather(
    records: list,
    keys: list,
    shapes: cython.const[int64_t][::1],
    columns: list,
    marks: int32_t[:, ::1],
    odd_values: list,
):
    """Fill a column of int64 cells and a zeroed row of `marks` for each of up to 32 keys. Returns the pool.

    One pass serves all keys, since most of the time goes to fetching each dict from memory.
    """
    pool: _Pool = _Pool()
    pool.values = np.empty(1024)
    missing = odd_values[MISSING]
    row: Index
    field: Index
    firsts = cython.declare(cython.p_void[32])
    for field in range(len(keys) if records else 0):
        cells: int64_t[:, ::1] = columns[field]
        firsts[field] = cython.address(cells[0, 0])
    for row in range(len(records)):
        record: dict = records[row]
        unread: Index = len(record)
        pool.growth = cython.cast(cython.double, len(records)) / (row + 1)
        for field in range(len(keys)):
            value = record.get(keys[field], missing) if unread else missing
            if value is missing:
                marks[field, row] = _missing
                continue
            unread -= 1
            shape: Index = shapes[field]
            cell: cython.pointer[int64_t] = cython.cast(cython.pointer[int64_t], firsts[field])
            cell += row * max(shape, -shape, 1)
            plain: cython.bint
            if shape == _integer:
                plain = _read_integer(value, cell)
            elif shape == _number:
                plain = _read_number(value, cython.cast(cython.p_double, cell))
            elif shape == _ragged:
                plain = pool.read(value, cell)
            else:
                values: list = _as_list(value)
                plain = values is not None and len(values) == shape
                plain = plain and _read_numbers(values, cython.cast(cython.p_double, cell))
            if plain:
                continue
            # Ids and names repeat from one record to the next, and each odd value costs Python's time.
            mark: Index = marks[field, row - 1] if row else 0
            last = odd_values[mark]
            if not (value is last or (type(value) is str and type(last) is str and value == last)):
                mark = len(odd_values)
                odd_values.append(value)
            marks[field, row] = mark
    return np.asarray(pool.values)[: pool.used]


def gather_rles(values: list, sizes: int64_t[:, ::1], done: uint8_t[::1]) -> list:
    """The text of each value that is {"size": [height, width], "counts": text}, and b"" for any other."""
    texts = []
    at: Index
    for at in range(len(values)):
        value, counts = values[at], None
        if type(value) is dict:
            size: list = _as_list(value.get("size"))
            if (
                size is not None
                and len(size) == 2
                and _read_integer(size[0], cython.address(sizes[at, 0]))
                and _read_integer(size[1], cython.address(sizes[at, 1]))
                and min(sizes[at, 0], sizes[at, 1]) > 0
                and max(sizes[at, 0], sizes[at, 1]) >> 32 == 0
            ):
                counts = value.get("counts")
        if type(counts) is str and counts.isascii():
            counts = counts.encode()
        done[at] = type(counts) is bytes
        texts.append(counts if done[at] else b"")
    return texts
