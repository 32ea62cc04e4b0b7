"""Rows of CSV, with each number in the fewest digits that read back as that very number."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import floor, frexp, ldexp
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint64_t
from cython.cimports.libc.string import memcpy

FLOAT, INTEGER = -1, -2
SMALLEST, LARGEST = 1e-4, 1e15
"""The magnitudes, besides 0, that it writes. Python gives those without an exponent too."""
LONGEST_NUMBER = 24

_float_code = cython.declare(int32_t, FLOAT)
_tens = cython.declare(cython.double[23], [float(10**power) for power in range(23)])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _high_half(value: cython.double) -> cython.double:
    spread: cython.double = 134217729.0 * value  # 2**27 + 1
    return spread - (spread - value)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _lost_in_product(first: cython.double, second: cython.double) -> cython.double:
    """The true product minus the rounded one, exactly (Dekker, 1971)."""
    first_high: cython.double = _high_half(first)
    second_high: cython.double = _high_half(second)
    first_low: cython.double = first - first_high
    second_low: cython.double = second - second_high
    lost: cython.double = first_high * second_high - first * second
    return lost + first_high * second_low + first_low * second_high + first_low * second_low


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rounds_up(digits: uint64_t, under: cython.double, over: cython.double) -> uint64_t:
    """1 if the next number is nearer, or as near and even."""
    if over == under:
        return digits & 1
    return over < under


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_digits(digits: uint64_t, decimals: Index, out: cython.p_uchar) -> Index:
    """digits / 10**decimals. Returns the length."""
    count: Index = decimals + 1
    while count < 19 and digits >= cython.cast(uint64_t, _tens[count]):
        count += 1
    length: Index = count + (decimals > 0)
    at: Index
    for at in range(length - 1, -1, -1):
        if decimals and at == length - 1 - decimals:
            out[at] = ord(".")
        else:
            out[at] = ord("0") + digits % 10
            digits //= 10
    return length


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_float(value: cython.double, out: cython.p_uchar) -> Index:
    """Scale it to 17 digits or more, which always suffice, then drop digits while it stays the nearest."""
    if value == floor(value):
        return _write_digits(10 * cython.cast(uint64_t, value), 1, out)
    exponent: cython.int = 0
    fraction: cython.double = frexp(value, cython.address(exponent))
    decimals: Index = 16 - cython.cast(Index, floor((exponent - 1) * 0.3010299956639812))
    lost: cython.double = _lost_in_product(value, _tens[decimals])
    whole: int64_t = cython.cast(int64_t, value * _tens[decimals]) + cython.cast(int64_t, floor(lost))
    rest: cython.double = lost - floor(lost)
    # Half the way to the next number, and a little less for safety. Under a power of two that is closer.
    slack: cython.double = ldexp(_tens[decimals], exponent - (55 if fraction == 0.5 else 54)) * (1 - 1e-9)
    digits: uint64_t = whole + _rounds_up(whole, rest, 1 - rest)
    kept: uint64_t = whole
    unit: int64_t = 1
    while decimals > 1:
        kept //= 10
        unit *= 10
        dropped: int64_t = whole - cython.cast(int64_t, kept) * unit
        under: cython.double = dropped + rest
        over: cython.double = (unit - dropped) - rest
        if min(under, over) >= slack:
            break
        digits = kept + _rounds_up(kept, under, over)
        decimals -= 1
    return _write_digits(digits, decimals, out)


def write_rows(
    codes: cython.const[int32_t][:, ::1],
    numbers: cython.const[cython.double][:, ::1],
    text: cython.const[uint8_t][::1],
    starts: cython.const[int64_t][::1],
    out: uint8_t[::1],
) -> int:
    """Returns how many bytes it wrote.

    codes, numbers: (columns, rows) A cell is its number, as a FLOAT or an INTEGER, or else the text from
                    starts[code] to starts[code + 1].
    """
    end: Index = 0
    row: Index
    column: Index
    with cython.nogil:
        for row in range(codes.shape[1]):
            for column in range(codes.shape[0]):
                code: int32_t = codes[column, row]
                value: cython.double = numbers[column, row]
                if code >= 0:
                    length: Index = starts[code + 1] - starts[code]
                    memcpy(cython.address(out[end]), cython.address(text[0]) + starts[code], length)
                    end += length
                else:
                    if value < 0:
                        out[end], value = ord("-"), -value
                        end += 1
                    if code == _float_code:
                        end += _write_float(value, cython.address(out[end]))
                    else:
                        end += _write_digits(cython.cast(uint64_t, value), 0, cython.address(out[end]))
                out[end] = ord(",")
                end += 1
            out[end - 1], out[end] = ord("\r"), ord("\n")
            end += 1
    return end
