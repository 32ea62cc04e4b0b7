"""Cuts lines of text into cells, and reads cells as numbers or as codes.

A cell is a span of the text: its first byte and the one after its last. The text must end in a newline, so
that every loop stops there without comparing positions.
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import NAN
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint64_t
from cython.cimports.libc.stdlib import strtod
from cython.cimports.libc.string import memcmp

Text = cython.typedef(cython.p_const_uchar)

_exact_power = cython.declare(cython.double[16], [float(10**power) for power in range(16)])
_hash_factor = cython.declare(cython.const[uint64_t], 0x100000001B3)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _ends_line(byte: uint8_t) -> cython.bint:
    return byte == ord("\n") or byte == ord("\r")


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_gap(byte: uint8_t, separator: uint8_t) -> cython.bint:
    return byte == ord(" ") or (byte == ord("\t") and not separator)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _ends_cell(byte: uint8_t, separator: uint8_t) -> cython.bint:
    return _ends_line(byte) or (byte == separator if separator else _is_gap(byte, 0))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _after_quotes(text: Text, at: Index, length: Index) -> Index:
    """Past the quote that closes the one at `at`, or -1. Two quotes in a row stand for one."""
    at += 1
    while at < length:
        if text[at] == ord('"'):
            if text[at + 1] != ord('"'):
                return at + 1
            at += 1
        at += 1
    return -1


def count_either(data: cython.const[uint8_t][::1], first: uint8_t, second: uint8_t) -> int:
    """How many bytes are either. It is many times as fast as bytes.count."""
    text: Text = cython.address(data[0])
    total: Index = 0
    block: Index
    at: Index
    with cython.nogil:
        for block in range(0, data.shape[0], 128):
            found: uint8_t = 0  # as narrow as the text, so that the compiler takes many bytes at once
            for at in range(block, min(block + 128, data.shape[0])):
                found += (text[at] == first) | (text[at] == second)
            total += found
    return total


def line_numbers(
    data: cython.const[uint8_t][::1], positions: cython.const[int64_t][:], lines: int32_t[::1]
) -> None:
    """The line, from 1, of the byte at each of the rising positions."""
    text: Text = cython.address(data[0])
    line: int32_t = 1
    index: Index
    at: Index
    with cython.nogil:
        for index in range(positions.shape[0]):
            for at in range(positions[index - 1] if index else 0, positions[index]):
                line += (text[at] == ord("\n")) | ((text[at] == ord("\r")) & (text[at + 1] != ord("\n")))
            lines[index] = line


def split(
    data: cython.const[uint8_t][::1],
    at: Index,
    stop: Index,
    separator: uint8_t,
    spans: int64_t[:, ::1],
    bounds: int64_t[::1],
) -> tuple:
    """Cut the rows that start from byte `at` up to `stop`. With separator 0, words between spaces and tabs.

    With another, cells are as in CSV, and the span of a quoted one includes its quotes.
    bounds[0] is the first free cell, and the others get the cell after each row.
    Returns the rows that were cut, the byte after them, and whether the next row has a stray quote.
    """
    text: Text = cython.address(data[0])
    length: Index = data.shape[0]
    rows: Index = 0
    cells: Index = bounds[0]
    done: Index = at
    is_damaged: cython.bint = False
    with cython.nogil:
        while done < stop:
            while _is_gap(text[at], separator):
                at += 1
            start: Index = at
            if separator and text[at] == ord('"'):
                at = _after_quotes(text, at, length)
                if at < 0 or not _ends_cell(text[at], separator):
                    is_damaged = True
                    break
            while not _ends_cell(text[at], separator):
                at += 1
            if separator or at > start:
                spans[cells, 0], spans[cells, 1] = start, at
                cells += 1
            at += 1
            if _ends_line(text[at - 1]):
                if text[at - 1] == ord("\r") and text[at] == ord("\n"):
                    at += 1
                rows += 1
                bounds[rows] = cells
                done = at
    return rows, done, is_damaged


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _number(text: Text, at: Index, end: Index) -> cython.double:
    if end - at > 2 and text[at] == ord('"') and text[end - 1] == ord('"'):
        at, end = at + 1, end - 1
    start: Index = at
    is_negative: cython.bint = at < end and text[at] == ord("-")
    at += is_negative
    digits: uint64_t = 0
    count: Index = 0
    point: Index = -1
    while at < end:
        digit: uint8_t = text[at] - ord("0")
        if digit <= 9:
            digits = 10 * digits + digit
            count += 1
        elif text[at] == ord(".") and point < 0:
            point = count
        else:
            break
        at += 1
    if count == 0 or (at < end and text[at] | 32 != ord("e")):
        return NAN
    value: cython.double
    if at == end and count <= 15:  # both operands are exact, so the one division rounds correctly
        value = cython.cast(int64_t, digits) / _exact_power[0 if point < 0 else count - point]
        return -value if is_negative else value
    stop: cython.p_char = cython.NULL
    value = strtod(cython.cast(cython.p_const_char, text + start), cython.address(stop))
    # It stops short at other text, and at the point if the locale has a decimal comma.
    return value if cython.cast(Text, stop) == text + end else NAN


def read_numbers(
    data: cython.const[uint8_t][::1], spans: cython.const[int64_t][:, :], numbers: cython.double[::1]
) -> None:
    """NaN for a cell that is no plain decimal number."""
    text: Text = cython.address(data[0])
    cell: Index
    with cython.nogil:
        for cell in range(spans.shape[0]):
            numbers[cell] = _number(text, spans[cell, 0], spans[cell, 1])


def read_texts(data: cython.const[uint8_t][::1], spans: cython.const[int64_t][:, :]) -> list:
    text: Text = cython.address(data[0])
    return [text[spans[cell, 0] : spans[cell, 1]].decode("utf-8") for cell in range(spans.shape[0])]


def factorize(
    data: cython.const[uint8_t][::1],
    spans: cython.const[int64_t][:, :],
    codes: int32_t[::1],
    firsts: int64_t[::1],
    slots: int32_t[::1],
) -> int:
    """Code cells by first appearance. Returns how many are distinct, or -1 if `firsts` is too short.

    `firsts` gets the first cell with each code. `slots` is a zeroed hash table, a power of two in size and
    larger than `firsts`.
    """
    text: Text = cython.address(data[0])
    count: Index = 0
    mask: Index = slots.shape[0] - 1
    cell: Index
    at: Index
    with cython.nogil:
        for cell in range(spans.shape[0]):
            start: Index = spans[cell, 0]
            length: Index = spans[cell, 1] - start
            digest: uint64_t = length
            for at in range(start, start + length):
                digest = (digest ^ text[at]) * _hash_factor
            slot: Index = ((digest ^ digest >> 29) * _hash_factor >> 24) & mask
            while slots[slot]:
                other: Index = firsts[slots[slot] - 1]
                is_as_long: cython.bint = spans[other, 1] - spans[other, 0] == length
                if is_as_long and memcmp(text + spans[other, 0], text + start, length) == 0:
                    break
                slot = (slot + 1) & mask
            if not slots[slot]:
                if count == firsts.shape[0]:
                    count = -1
                    break
                firsts[count] = cell
                count += 1
                slots[slot] = count
            codes[cell] = slots[slot] - 1
    return count
