"""XML without entities, which can expand without bound or reach for other files."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from detect_eval.errors import InputError, show
from detect_eval.formats.files import decoded

if TYPE_CHECKING:  # recognising other formats must not load the parser
    from xml.etree.ElementTree import Element

_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.-]+)""")


def root_tag(head: str) -> str | None:
    """The name of a document's first element, from the start of its text."""
    found = re.search(r"<([A-Za-z_][\w.-]*)", re.sub(r"(?s)<!--.*?(-->|\Z)", "", head))
    return found[1] if found and head.startswith("<") else None


def parse_xml(data: bytes, path: str, format: str, tag: str) -> Element:
    """The root, which in this format has that tag."""
    try:
        root = _parsed(data.lstrip())
    except (SyntaxError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not valid XML: {error}. Correct it, and save it as UTF-8.") from None
    if root is None:
        raise InputError(f"{path} declares XML entities, which are not allowed. Remove them.")
    if root.tag != tag:
        raise InputError(
            f"{path} is not {format}: it holds {show(root.tag)}, not {show(tag)}. "
            "Move it, or check the format."
        )
    return root


def _parsed(data: bytes) -> Element | None:
    """None if it declares entities."""
    # Of the encodings with several bytes a character, the parser itself knows only UTF-8 and UTF-16.
    declared = _DECLARED_ENCODING.match(data)
    text = decoded(data, declared[1].decode() if declared else None)
    if "<!DOCTYPE" not in text:  # only that can declare entities, and the guarded parser is much slower
        from xml.etree.ElementTree import fromstringlist

        # In parts, between which Ctrl-C can act.
        return fromstringlist([text[at : at + (1 << 20)] for at in range(0, len(text), 1 << 20)])
    from defusedxml import DefusedXmlException, ElementTree

    try:
        return ElementTree.fromstring(text)
    except DefusedXmlException:
        return None
