"""Walks the top level of a JSON document and reads the wanted arrays of objects. It knows nothing of COCO."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from detect_eval.dataset import Origin
from detect_eval.errors import InputError
from detect_eval.formats.columns import Layout, Records, records_from_dicts
from detect_eval.formats.json_array import LONGEST_WORD, read_array
from detect_eval.formats.json_source import JsonSource
from detect_eval.kernels.json_scan import PADDING, skip_value

WINDOW_BYTES = 1 << 12

_NOT_SPACE = re.compile(rb"[^ \t\r\n]")


class _Cursor:
    def __init__(self, source: JsonSource) -> None:
        self.source = source
        self.at = source.start
        self.window, self.window_start = bytearray(PADDING), 0
        self.checkpoint("")

    def checkpoint(self, context: str) -> None:
        """Note that the text so far is valid, and equivalent to `context`, for wording a later fault."""
        self.context, self.since = context, self.at

    def error(self) -> InputError:
        return self.source.syntax_error(self.context, self.since, self.at)

    def peek(self) -> bytes:
        """The next byte that is not white space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self.window, self.at - self.window_start, self._length)):
            self.at = max(self.at, self.window_start + self._length)
            if not self._read(WINDOW_BYTES):
                return b""
        self.at = self.window_start + found.start()
        return bytes(found[0])

    @property
    def _length(self) -> int:
        return len(self.window) - PADDING

    def _read(self, size: int) -> int:
        self.window, self.window_start = bytearray(size + PADDING), self.at
        del self.window[self.source.fill(self.window, self.at) + PADDING :]
        return self._length

    def accept(self, mark: bytes) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def expect(self, mark: bytes) -> None:
        if not self.accept(mark):
            raise self.error()

    def skip_value(self) -> bytearray:
        self.peek()
        size, is_last = WINDOW_BYTES, False
        while True:
            end = skip_value(self.window, start := self.at - self.window_start)
            if is_last or max(end, ~end) + LONGEST_WORD < self._length:
                break
            is_last, size = self._read(size) < size, 4 * size
        self.at = self.window_start + max(end, ~end)
        if end < 0:
            raise self.error()
        return self.window[start:end]

    def key(self) -> str:
        if self.peek() != b'"':
            raise self.error()
        key: str = json.loads(self.skip_value().decode(errors="replace"))
        self.expect(b":")
        return key

    def array(self, layout: Layout, origin: Origin, keep_whole: bool) -> Records:
        start = self.at
        self.expect(b"[")
        if self.accept(b"]"):
            return records_from_dicts([], layout, origin, keep_whole)
        records, self.at = read_array(self.source, self.at, layout, origin)
        return replace(records, whole=self.source.read(start, self.at - start)) if keep_whole else records


def read_document(
    source: JsonSource, list_layout: Layout, sections: Mapping[str, Layout], keep_whole: Collection[str] = ()
) -> Records | dict[str, Records]:
    """The records of a document that is an array, or of each wanted section of one that is an object."""
    cursor = _Cursor(source)
    document: Records | dict[str, Records]
    if not (opener := cursor.peek()):
        raise InputError(f"{source.name} is empty. It must hold JSON; write [] for no predictions.")
    if opener == b"[":
        document = cursor.array(list_layout, Origin(source.name), keep_whole=False)
    elif opener == b"{":
        document = _read_sections(cursor, sections, keep_whole)
    else:
        cursor.skip_value()
        raise InputError(
            f"{source.name} must hold a JSON list or object, but starts with {opener.decode()!r}."
        )
    cursor.checkpoint("[]")
    if cursor.peek():
        raise cursor.error()
    return document


def _read_sections(
    cursor: _Cursor, layouts: Mapping[str, Layout], keep_whole: Collection[str]
) -> dict[str, Records]:
    name = cursor.source.name
    sections: dict[str, Records] = {}
    cursor.expect(b"{")
    if cursor.accept(b"}"):
        return sections
    while True:
        key = cursor.key()
        if key in sections:
            raise InputError(f'{name} has "{key}" twice. Merge the two lists into one.')
        if key in layouts and cursor.peek() == b"[":
            sections[key] = cursor.array(layouts[key], Origin(name, key), key in keep_whole)
        elif cursor.skip_value() != b"null" and key in layouts:
            raise InputError(f'{name}: "{key}" must be a list of objects.')
        cursor.checkpoint('{"":[]')
        if cursor.accept(b"}"):
            return sections
        cursor.expect(b",")
