"""Picks the size and the text out of JSON objects of the form {"size": [h, w], "counts": "..."}."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int64_t, uint8_t
from cython.cimports.libc.string import memchr, memcmp, memmove


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _after(text: cython.p_uchar, at: Index, end: Index, word: cython.p_const_char, length: Index) -> Index:
    """The position after the word and the white space around it, or `end` + 1 if it is not next."""
    while at < end and text[at] <= 32:
        at += 1
    if at + length > end or memcmp(text + at, word, length):
        return end + 1
    at += length
    while at < end and text[at] <= 32:
        at += 1
    return at


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _read_size(text: cython.p_uchar, at: Index, end: Index, size: cython.pointer[int64_t]) -> Index:
    at = _after(text, _after(text, _after(text, at, end, b'"size"', 6), end, b":", 1), end, b"[", 1)
    side: Index
    for side in range(2):
        size[side] = 0
        # A side of ten digits is left to Python, which refuses one past the limit.
        while at < end and 48 <= text[at] <= 57 and size[side] < 100_000_000:
            size[side] = size[side] * 10 + text[at] - 48
            at += 1
        at = _after(text, at, end, b"]", 1) if side else _after(text, at, end, b",", 1)
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find(text: cython.p_uchar, at: Index, end: Index, byte: cython.int) -> Index:
    found: cython.p_uchar = cython.cast(cython.p_uchar, memchr(text + at, byte, end - at))
    return found - text if found else end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _unpack(
    text: cython.p_uchar, span: cython.pointer[int64_t], size: cython.pointer[int64_t]
) -> cython.bint:
    end: Index = span[1]
    at: Index = _read_size(text, span[0] + 1, end, size)
    size_first: cython.bint = at <= end
    at = _after(text, at, end, b",", 1) if size_first else span[0] + 1
    at = _after(text, _after(text, at, end, b'"counts"', 8), end, b":", 1)
    if at >= end or text[at] != ord('"'):
        return False
    first: Index = at + 1
    last: Index = _find(text, first, end, ord('"'))
    at = last + 1 if size_first else _read_size(text, _after(text, last + 1, end, b",", 1), end, size)
    if _after(text, at, end, b"}", 1) != end or size[0] == 0 or size[1] == 0:
        return False

    # The backslash is the only character of the code that JSON must escape.
    at = _find(text, first, last, ord("\\"))
    escape: Index = at
    while escape < last:
        if text[escape + 1] != ord("\\"):
            return False
        escape = _find(text, escape + 2, last, ord("\\"))
    written: Index = at
    while at < last:
        escape = _find(text, at + 2, last, ord("\\"))
        memmove(text + written, text + at + 1, escape - at - 1)
        written += escape - at - 1
        at = escape
    span[0], span[1] = first, written
    return True


def unpack(text: uint8_t[::1], spans: int64_t[:, ::1], sizes: int64_t[:, ::1], done: uint8_t[::1]) -> None:
    """Narrow the span of each valid JSON object to its unescaped counts. Any other form is left as it is."""
    row: Index
    with cython.nogil:
        for row in range(spans.shape[0]):
            done[row] = _unpack(
                cython.address(text[0]), cython.address(spans[row, 0]), cython.address(sizes[row, 0])
            )
