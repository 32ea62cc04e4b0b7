"""Copies one key of a list of dicts into a column, in the layout that the JSON scanner writes."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int32_t, int64_t


@cython.cfunc
@cython.inline
def _is_plain_number(value: object) -> cython.bint:
    return type(value) is float or (type(value) is int and -1e18 < value < 1e18)


def gather(
    records: list,
    key: str,
    shape: Index,
    numbers: cython.double[:, ::1],
    integers: int64_t[:, ::1],
    marks: int32_t[::1],
    odd_values: list,
) -> None:
    """Fill `integers` (for shape -1) or `numbers`. Other values are appended to odd_values."""
    row: Index
    element: Index
    missing = odd_values[1]
    for row in range(len(records)):
        value = cython.cast(dict, records[row]).get(key, missing)
        plain: cython.bint = False
        if shape == -1:
            plain = type(value) is int and _is_plain_number(value)
            if plain:
                integers[row, 0] = value
        elif shape == 0:
            plain = _is_plain_number(value)
            if plain:
                numbers[row, 0] = value
        elif (type(value) is list or type(value) is tuple) and len(value) == shape:
            for element in range(shape):
                number = value[element]
                plain = _is_plain_number(number)
                if not plain:
                    break
                numbers[row, element] = number

        if plain:
            marks[row] = 0
        elif value is missing:
            marks[row] = 1
        else:
            last = odd_values[len(odd_values) - 1]
            if not (value is last or (type(value) is str and type(last) is str and value == last)):
                odd_values.append(value)
            marks[row] = len(odd_values) - 1
