"""Scans XML documents into one table, with a row for each element and attribute. It knows no format.

A document is valid UTF-8. Python ends all bytes objects with a zero, which XML forbids, so every loop stops
there without comparing positions. Each step takes a position and gives the next, or FAULT.
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.cpython.bytearray import PyByteArray_AS_STRING, PyByteArray_Resize
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint64_t
from cython.cimports.libc.string import memcpy, strlen

WELL_FORMED, UNCHECKED, MALFORMED = 0, 1, 2
"""UNCHECKED is read, but has something rare whose rules are not checked here: a DTD, a processing
instruction, a namespace or a name beyond ASCII."""

Text = cython.typedef(cython.p_const_uchar)
Name = cython.struct(
    digest=uint64_t, start=Index, length=Index, owner=Index, next=Index[2], is_rare=cython.bint
)

FAULT = cython.declare(cython.const[Index], -1)
STEPS_PER_RUN = cython.declare(cython.const[Index], 1 << 12)
MOST_ROWS = cython.declare(cython.const[Index], (1 << 31) - 1)
# What a byte can be. One that is plain is copied as it is.
SPACE = cython.declare(cython.const[uint8_t], 1)
NAME_START = cython.declare(cython.const[uint8_t], 2)
NAME_PART = cython.declare(cython.const[uint8_t], 4)
PLAIN_IN_TEXT = cython.declare(cython.const[uint8_t], 8)
PLAIN_IN_VALUE = cython.declare(cython.const[uint8_t], 16)


def _kind(byte: bytes) -> int:
    starts_name = byte.isalpha() or byte in b"_:" or not byte.isascii()
    is_plain = byte >= b" " and byte not in b"<&\xef"
    return (
        SPACE * (byte in b" \t\r\n")
        | NAME_START * starts_name
        | NAME_PART * (starts_name or byte in b"0123456789.-")
        | PLAIN_IN_TEXT * ((is_plain and byte != b"]") or byte in b"\t\n")
        | PLAIN_IN_VALUE * (is_plain and byte not in b"\"'")
    )


_kinds = cython.declare(uint8_t[256], [_kind(bytes([byte])) for byte in range(256)])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip(text: Text, at: Index, kind: uint8_t) -> Index:
    while _kinds[text[at]] & kind:
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has(text: Text, at: Index, word: cython.p_const_char) -> cython.bint:
    while word[0] and text[at] == word[0]:
        at, word = at + 1, word + 1
    return not word[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_forbidden(text: Text, at: Index) -> cython.bint:
    """A control character, U+FFFE or U+FFFF."""
    if text[at] == 0xEF:
        return text[at + 1] == 0xBF and text[at + 2] >= 0xBE
    return text[at] < ord(" ") and not _kinds[text[at]] & SPACE


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _referred(text: Text, at: Index, end: Index) -> Index:
    """The character that the reference from & to ; stands for, or FAULT."""
    if text[at + 1] != ord("#"):
        if _has(text, at, b"&lt;") or _has(text, at, b"&gt;"):
            return ord("<") if text[at + 1] == ord("l") else ord(">")
        if _has(text, at, b"&amp;") or _has(text, at, b"&apos;"):
            return ord("&") if text[at + 2] == ord("m") else ord("'")
        return ord('"') if _has(text, at, b"&quot;") else FAULT
    base: Index = 16 if text[at + 2] == ord("x") else 10
    code: Index = 0
    place: Index
    for place in range(at + 2 + (base == 16), end):
        digit: Index = (
            text[place] - ord("0") if text[place] <= ord("9") else (text[place] | 32) - ord("a") + 10
        )
        if not (0 <= digit < base) or code > 0x10FFFF:
            return FAULT
        code = base * code + digit
    if code < ord(" "):
        return code if _kinds[code] & SPACE else FAULT
    return FAULT if 0xD800 <= code <= 0xDFFF or 0xFFFE <= code <= 0xFFFF or code > 0x10FFFF else code


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_utf8(code: Index, out: cython.p_uchar) -> Index:
    """Returns the length."""
    further: Index = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    at: Index
    for at in range(further, 0, -1):
        out[at] = 0x80 | code & 0x3F
        code >>= 6
    out[0] = code | 0xFF80 >> further if further else code
    return further + 1


@cython.cfunc
def _with_room(column: bytearray, size: Index) -> cython.p_void:
    if len(column) < size:
        PyByteArray_Resize(column, max(size, 4 * len(column)))
    return PyByteArray_AS_STRING(column)


@cython.final
@cython.cclass
class Scanner:
    """Takes documents one by one. It is of no more use after one that is MALFORMED."""

    buffers: tuple
    name: cython.pointer[int32_t]
    parent: cython.pointer[int32_t]
    start: cython.pointer[int64_t]
    rows: Index
    pool: cython.p_uchar
    pool_end: Index
    names: cython.pointer[Name]
    name_count: Index

    text: Text
    element: Index
    """The innermost that is open, or -1."""
    is_in_tag: cython.bint
    is_before_children: cython.bint
    has_root: cython.bint
    has_rarity: cython.bint

    def __init__(self) -> None:
        self.buffers = tuple([bytearray() for _ in range(5)])

    def scan(self, document: bytes, at: Index) -> int:
        """Adds the rows from byte `at` on, which is past any XML declaration. Returns the verdict."""
        length: Index = len(document)
        self.text, self.element, self.has_root, self.has_rarity = document, -1, False, False
        while 0 <= at < length:
            self._make_room(length - at)
            PyErr_CheckSignals()
            with cython.nogil:
                for _step in range(STEPS_PER_RUN):
                    at = self._in_tag(at) if self.is_in_tag else self._between_tags(at)
                    if not (0 <= at < length):
                        break
        if at == FAULT or self.element >= 0 or not self.has_root:
            return MALFORMED
        return UNCHECKED if self.has_rarity else WELL_FORMED

    def finish(self) -> tuple:
        """The distinct names, three columns as bytes, and the pool of texts.

        name:   int32. An element's index into the names, or for an attribute, the complement of that.
        parent: int32. The row of the element that holds it, or -1 for a root.
        start:  int64. Where in the pool an attribute's value is, or an element's text up to its first child.
                A zero ends it.
        """
        self._make_room(0)
        self._end_value()
        pool: bytes = self.pool[: self.pool_end]
        names = [
            pool[self.names[code].start : self.names[code].start + self.names[code].length].decode()
            for code in range(self.name_count)
        ]
        for column, width in zip(self.buffers, (4, 4, 8), strict=False):
            del column[width * self.rows :]
        return names, *self.buffers[:3], pool

    @cython.cfunc
    def _make_room(self, unread: Index) -> cython.void:
        """A step adds at most one row and one name, and no more to the pool than it reads."""
        rows: Index = self.rows + STEPS_PER_RUN
        if rows > MOST_ROWS:
            raise MemoryError
        name, parent, start, pool, names = self.buffers
        self.name = cython.cast(cython.pointer[int32_t], _with_room(name, 4 * rows))
        self.parent = cython.cast(cython.pointer[int32_t], _with_room(parent, 4 * rows))
        self.start = cython.cast(cython.pointer[int64_t], _with_room(start, 8 * rows))
        self.pool = cython.cast(cython.p_uchar, _with_room(pool, self.pool_end + unread + 2))
        size: Index = cython.sizeof(Name) * (self.name_count + STEPS_PER_RUN)
        self.names = cython.cast(cython.pointer[Name], _with_room(names, size))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _between_tags(self, at: Index) -> Index:
        """Any text, and then the markup that ends it."""
        text: Text = self.text
        kept: Index = self.pool_end
        if self.element >= 0:
            at = self._copy_characters(at, ord("<"), PLAIN_IN_TEXT)
            if at == FAULT:
                return FAULT
            self._keep_text(kept)
        elif _kinds[text[at]] & SPACE:
            return _skip(text, at, SPACE)
        elif text[at] != ord("<"):  # such as the end of a DTD
            self.has_rarity = True
            return at + 1
        if text[at + 1] == ord("/"):
            return self._end_tag(at + 2)
        if text[at + 1] == ord("!") or text[at + 1] == ord("?"):
            return self._other_markup(at)
        if self.has_root and self.element < 0:
            return FAULT
        at = self._add_row(at + 1)
        self.element, self.is_in_tag, self.has_root = self.rows - 1, True, True
        return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _in_tag(self, after: Index) -> Index:
        """An attribute, or the end of the start tag."""
        text: Text = self.text
        at: Index = _skip(text, after, SPACE)
        if text[at] == ord(">") or _has(text, at, b"/>"):
            self._start_value(self.element)
            self.is_in_tag, self.is_before_children = False, text[at] == ord(">")
            if self.is_before_children:
                return at + 1
            self.element = self.parent[self.element]
            return at + 2
        row: Index = self.rows
        at = self._add_row(at) if at > after else FAULT
        if at == FAULT or self.names[self.name[row]].owner == self.element:
            return FAULT
        self.names[self.name[row]].owner, self.name[row] = self.element, ~self.name[row]
        at = _skip(text, at, SPACE)
        if text[at] != ord("="):
            return FAULT
        at = _skip(text, at + 1, SPACE)
        if text[at] != ord('"') and text[at] != ord("'"):
            return FAULT
        self._start_value(row)
        at = self._copy_characters(at + 1, text[at], PLAIN_IN_VALUE)
        return FAULT if at == FAULT else at + 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _end_tag(self, at: Index) -> Index:
        if self.element < 0 or not self._is_name_at(at, self.name[self.element]):
            return FAULT
        at = _skip(self.text, at + self.names[self.name[self.element]].length, SPACE)
        self.element, self.is_before_children = self.parent[self.element], False
        return at + 1 if self.text[at] == ord(">") else FAULT

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _other_markup(self, at: Index) -> Index:
        text: Text = self.text
        kept: Index = self.pool_end
        if self.element >= 0 and _has(text, at, b"<![CDATA["):
            at = self._copy_up_to(at + 9, b"]]>")
            self._keep_text(kept)
            return FAULT if at == FAULT else at + 3
        if _has(text, at, b"<!--"):
            at, self.pool_end = self._copy_up_to(at + 4, b"--"), kept
            return FAULT if at == FAULT or text[at + 2] != ord(">") else at + 3
        self.has_rarity = True
        if _has(text, at, b"<?"):
            at, self.pool_end = self._copy_up_to(at + 2, b"?>"), kept
            return FAULT if at == FAULT else at + 2
        quote: uint8_t = 0  # what is left is a DTD's declaration, which may open a list of others
        while text[at] and (quote or (text[at] != ord(">") and text[at] != ord("["))):
            if text[at] == quote or (not quote and (text[at] == ord('"') or text[at] == ord("'"))):
                quote ^= text[at]
            at += 1
        return at + 1 if text[at] else FAULT

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _copy_characters(self, at: Index, closer: uint8_t, plain: uint8_t) -> Index:
        """With references resolved, and line ends as newlines. In a value, all white space becomes spaces."""
        text: Text = self.text
        out: cython.p_uchar = self.pool + self.pool_end
        while True:
            byte: uint8_t = text[at]
            if not _kinds[byte] & plain:
                if byte == closer:
                    self.pool_end = out - self.pool
                    return at
                if byte == ord("&"):
                    end: Index = _skip(text, at + 1 + (text[at + 1] == ord("#")), NAME_PART)
                    code: Index = _referred(text, at, end) if text[end] == ord(";") else FAULT
                    if code == FAULT:
                        return FAULT
                    out, at = out + _write_utf8(code, out), end + 1
                    continue
                if byte == ord("<") or _is_forbidden(text, at) or _has(text, at, b"]]>"):
                    return FAULT
                if _kinds[byte] & SPACE:
                    at += _has(text, at, b"\r\n")
                    byte = ord("\n") if plain == PLAIN_IN_TEXT else ord(" ")
            out[0] = byte
            out, at = out + 1, at + 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _copy_up_to(self, at: Index, closer: cython.p_const_char) -> Index:
        """As it is, but for line ends."""
        text: Text = self.text
        while not _has(text, at, closer):
            if _is_forbidden(text, at):
                return FAULT
            self.pool[self.pool_end] = ord("\n") if text[at] == ord("\r") else text[at]
            self.pool_end += 1
            at += 1 + _has(text, at, b"\r\n")
        return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _keep_text(self, start: Index) -> cython.void:
        """What was copied from `start` on, unless it follows a child."""
        if not self.is_before_children:
            self.pool_end = start

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _end_value(self) -> cython.void:
        self.pool[self.pool_end] = 0
        self.pool_end += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _start_value(self, row: Index) -> cython.void:
        self._end_value()
        self.start[row] = self.pool_end

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_row(self, at: Index) -> Index:
        """For the name that starts here."""
        text: Text = self.text
        if not _kinds[text[at]] & NAME_START:
            return FAULT
        end: Index = at
        digest: uint64_t = 0
        while _kinds[text[end]] & NAME_PART:
            digest = 131 * digest + text[end]
            end += 1
        code: Index = self._code_of(at, end - at, digest)
        self.has_rarity |= self.names[code].is_rare
        self.name[self.rows], self.parent[self.rows] = code, self.element
        self.rows += 1
        return end

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _code_of(self, at: Index, length: Index, digest: uint64_t) -> Index:
        """The names form a digital search tree: each bit of the digest in turn chooses a branch."""
        code: Index = 0
        bits: uint64_t = digest
        while code < self.name_count:
            name: cython.pointer[Name] = self.names + code
            if name.digest == digest and name.length == length and self._is_name_at(at, code):
                return code
            if not name.next[bits & 1]:
                name.next[bits & 1] = self.name_count
            code, bits = name.next[bits & 1], bits >> 1

        self._end_value()
        memcpy(self.pool + self.pool_end, self.text + at, length)
        name = self.names + code
        name.digest, name.start, name.length, name.owner = digest, self.pool_end, length, -1
        name.next[0], name.next[1], name.is_rare = 0, 0, _has(self.text, at, b"xmlns")
        place: Index
        for place in range(at, at + length):
            name.is_rare |= self.text[place] == ord(":") or self.text[place] >= 0x80
        self.pool_end += length
        self.name_count += 1
        return code

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_name_at(self, at: Index, code: Index) -> cython.bint:
        known: Text = self.pool + self.names[code].start
        place: Index = 0
        while place < self.names[code].length and self.text[at + place] == known[place]:
            place += 1
        return place == self.names[code].length


def find_spans(
    pool: bytes, start: cython.const[int64_t][::1], rows: cython.const[int64_t][::1], spans: int64_t[:, ::1]
) -> None:
    """Each row's text: its first byte and the one after its last. That of a negative row is empty."""
    text: cython.p_const_char = pool
    at: Index
    with cython.nogil:
        for at in range(rows.shape[0]):
            spans[at, 0] = start[rows[at]] if rows[at] >= 0 else 0
            spans[at, 1] = spans[at, 0] + strlen(text + spans[at, 0])


def find_attributes(
    name: cython.const[int32_t][::1], code: int32_t, rows: cython.const[int64_t][::1], found: int64_t[::1]
) -> None:
    """Each element's attribute with this code, if it has one. Its attributes are the rows after its own."""
    at: Index
    with cython.nogil:
        for at in range(rows.shape[0]):
            row: Index = rows[at] + 1
            while 0 < row < name.shape[0] and name[row] < 0:
                if name[row] == code:
                    found[at] = row
                    break
                row += 1
