"""XML files as one table of elements and attributes. It knows no format.

Entities may not be declared, since they can expand without bound or reach for other files.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from detect_eval.dataset import Rows
from detect_eval.errors import InputError, show
from detect_eval.formats.coded import Cells, Coded
from detect_eval.formats.files import as_utf8
from detect_eval.formats.spans import Indexes, coded_in, numbers_in, texts_in
from detect_eval.kernels.xml_scan import MALFORMED, WELL_FORMED, Scanner, find_attributes, find_spans
from detect_eval.shapes import Spans

T = TypeVar("T")

BYTES_PER_CHECK = 1 << 20  # between which Ctrl-C can act
ROWS_PER_STEP = 1 << 13  # whose spans stay in the cache
ABSENT = -1
"""In place of a row. It has no children, and its text is empty."""

_ENCODING = rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.-]+)"""
_USUAL_DECLARATION = rb"""<\?xml version=(["'])1\.0\1(?: encoding=\1[A-Za-z][\w.-]*\1)? ?\?>"""


def root_tag(head: str) -> str | None:
    """The name of a document's first element, from the start of its text."""
    found = re.search(r"<([\w.-]+)", re.sub(r"(?s)<!--.*?(-->|\Z)", "", head) if "<!--" in head else head)
    return found[1] if found and head.startswith("<") else None


class _Rule(NamedTuple):
    """What a DTD says of an attribute. It is not applied."""

    path: str
    has_default: bool
    is_trimmed: bool


class XmlTree:
    """Rows stand in the order of the text. A name is as written, and an attribute's starts with @."""

    def __init__(self, documents: Iterable[tuple[str, bytes]]) -> None:
        """From each file's path and content."""
        scanner, self.paths = Scanner(), []
        self._rules: dict[tuple[str, str], _Rule] = {}
        for path, data in documents:
            _scan(scanner, data, path, self._rules)
            self.paths.append(path)
        self.vocabulary, name, parent, start, self._text = scanner.finish()
        self._name: Rows = np.frombuffer(name, np.int32)
        self._parent: Rows = np.frombuffer(parent, np.int32)
        self._start: Indexes = np.frombuffer(start, np.int64)
        self.roots = np.flatnonzero(self._parent < 0)

    def require_root(self, tag: str, format: str) -> None:
        tags = self.names(self.roots)
        if (is_other := tags.where(tag.__ne__)).any():
            at = int(np.argmax(is_other))
            raise InputError(
                f"{self.paths[at]} is not {format}: it holds {show(tags.item(at))}, not {show(tag)}. "
                "Move it, or check the format."
            )

    def named(self, name: str) -> Indexes:
        """At any depth."""
        code = self._code(name)
        return np.empty(0, np.int64) if code is None else np.flatnonzero(self._name == code)

    def within(self, row: int, name: str) -> Indexes:
        """At any depth under one row."""
        if row == ABSENT:
            return np.empty(0, np.int64)
        found, is_outside = self.named(name), np.append(self._parent[row + 1 :] < row, True)
        return found[(found > row) & (found <= row + np.argmax(is_outside))]

    def children(self, rows: Indexes, name: str | None = None) -> tuple[Indexes, Rows]:
        """Those of that name, or else all elements, and each one's parent as an index into the rows."""
        found = np.flatnonzero(self._name >= 0) if name is None else self.named(name)
        index = np.empty(len(self._name) + 1, np.int32)
        index[parents := self._parent.take(found)] = -1
        index[rows], index[ABSENT] = np.arange(len(rows)), -1
        is_child = (owner := index.take(parents)) >= 0
        return found[is_child], owner[is_child]

    def first(self, rows: Indexes, name: str) -> Indexes:
        """Each row's attribute, or first child, of that name, or ABSENT."""
        firsts, code = np.full(len(rows), ABSENT, np.int64), self._code(name)
        if code is not None and code < 0:
            find_attributes(self._name, code, np.ascontiguousarray(rows, np.int64), firsts)
        elif code is not None:
            found, owner = self.children(rows, name)
            firsts[owner[::-1]] = found[::-1]
        if self._rules and name.startswith("@"):
            self._refuse_rules(rows[rows != ABSENT], name, firsts[rows != ABSENT])
        return firsts

    def inherited(self, rows: Indexes, name: str, tag: str) -> Indexes:
        """The same, and for a row without one, its parent's if that is a <tag>."""
        firsts = self.first(rows, name)
        if len(givers := self.named(tag)) and ((given := self.first(givers, name)) != ABSENT).any():
            lacking = np.flatnonzero(firsts == ABSENT)
            by_row = np.full(len(self._name), ABSENT)
            by_row[givers] = given
            firsts[lacking] = by_row[self._parent[rows[lacking]]]
        return firsts

    def firsts(self, rows: Indexes, *names: str) -> Indexes:
        """For one row after another, its first child of each name."""
        return np.stack([self.first(rows, name) for name in names], axis=1).ravel()

    def given(self, read: Callable[[Indexes], T], *choices: Indexes) -> T | None:
        """Reads in each place the first choice that has any text. None if there is none anywhere."""
        chosen = np.full(len(choices[0]), ABSENT)
        for rows in reversed(choices):
            if (rows != ABSENT).any():
                starts, ends = self._spans_of(rows).T
                np.copyto(chosen, rows, where=ends > starts)
        return read(chosen) if (chosen != ABSENT).any() else None

    def names(self, elements: Indexes) -> Coded:
        return Coded(self.vocabulary, self._name)[elements]

    def texts(self, rows: Indexes) -> Coded:
        """An attribute's value, or an element's text up to its first child."""
        return coded_in(self._text, self._spans_of(rows))

    def cells(self, rows: Indexes) -> Cells:
        """Numbers if all of the texts are plain ones, and else the texts."""
        numbers = np.empty(len(rows))
        for first in range(0, len(rows), ROWS_PER_STEP):
            step = slice(first, first + ROWS_PER_STEP)
            numbers[step] = numbers_in(self._text, self._spans_of(rows[step]))
        return self.texts(rows) if np.isnan(numbers).any() else numbers

    def attributes(self, rows: Indexes, names: Iterable[str], tag: str = "") -> list[dict[str, str]]:
        """For each row, those of these that it has, or inherits from a <tag>."""
        records: list[dict[str, str]] = [{} for _ in rows]
        for name in names if records else ():
            found = self.inherited(rows, f"@{name}", tag)
            owners = np.flatnonzero(found != ABSENT)
            texts = texts_in(self._text, self._spans_of(found[owners]))
            for at, text in zip(owners.tolist(), texts, strict=True):
                records[at][name] = text
        return records

    def _refuse_rules(self, rows: Indexes, name: str, found: Indexes) -> None:
        """Only where the DTD would change what is read."""
        tags = self.names(rows)
        for code, tag in enumerate(tags.values):
            if rule := self._rules.get((tag, name)):
                own = found[tags.codes == code]
                is_spaced = any(text != " ".join(text.split()) for text in self.texts(own).values)
                if (rule.has_default and ABSENT in own) or (rule.is_trimmed and is_spaced):
                    raise InputError(
                        f"{rule.path}: its DTD gives {show(name[1:])} a default or a type, which is not "
                        f"applied. Write the value in each {show(tag)}, and remove the DTD."
                    )

    def _code(self, name: str) -> int | None:
        if (bare := name.removeprefix("@")) not in self.vocabulary:
            return None
        code: int = self.vocabulary.index(bare)
        return code if bare == name else ~code

    def _spans_of(self, rows: Indexes) -> Spans:
        spans = np.empty((len(rows), 2), np.int64)
        find_spans(self._text, self._start, np.ascontiguousarray(rows, np.int64), spans)
        return spans


def _scan(scanner: Scanner, data: bytes, path: str, rules: dict[tuple[str, str], _Rule]) -> None:
    data = data.lstrip()
    declared = re.match(_ENCODING, data) if data.startswith(b"<?xml") else None
    try:
        # A declaration that reads as ASCII is not in UTF-16, though .NET often says so.
        is_true = declared and "<".encode(declared[1].decode()) == b"<"
        text = as_utf8(data, declared[1].decode() if declared and is_true else None)
    except (ValueError, LookupError) as error:
        raise _invalid(path, error) from None
    declaration = re.match(_USUAL_DECLARATION, text) if text.startswith(b"<?xml") else None
    if (verdict := scanner.scan(text, declaration.end() if declaration else 0)) != WELL_FORMED:
        _check(text, path, rules)
    if verdict == MALFORMED:  # expat lets an entity pass that another file's DTD might declare
        raise _invalid(path, "undefined entity")


def _check(text: bytes, path: str, rules: dict[tuple[str, str], _Rule]) -> None:
    """expat words a fault, and knows the rules of what is rare."""
    from xml.parsers import expat

    def refuse_entity(*_: object) -> None:
        raise InputError(f"{path} declares XML entities, which are not allowed. Remove them.")

    def note_rule(tag: str, name: str, kind: str, default: str | None, _required: bool) -> None:
        rules.setdefault((tag, f"@{name}"), _Rule(path, default is not None, kind != "CDATA"))

    parser = expat.ParserCreate("UTF-8", namespace_separator="}")
    parser.EntityDeclHandler, parser.AttlistDeclHandler = refuse_entity, note_rule
    try:
        for at in range(0, len(text), BYTES_PER_CHECK):
            parser.Parse(text[at : at + BYTES_PER_CHECK])
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise _invalid(path, error) from None


def _invalid(path: str, cause: object) -> InputError:
    return InputError(f"{path}: not valid XML: {cause}. Correct it, and save it as UTF-8.")
