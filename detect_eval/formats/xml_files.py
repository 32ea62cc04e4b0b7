"""XML without entities, which can expand without bound or reach for other files."""

import re
from xml.etree.ElementTree import Element, ParseError, fromstring

from detect_eval.errors import InputError


def root_tag(head: str) -> str | None:
    """The name of a document's first element, from the start of its text."""
    found = (
        re.search(r"<([A-Za-z_][\w.-]*)", re.sub(r"(?s)<!--.*?(-->|\Z)", "", head))
        if head[:1] == "<"
        else None
    )
    return found[1] if found else None


def parse_xml(data: bytes, path: str) -> Element:
    try:
        # Only a document type can declare entities, and the guarded parser is several times slower.
        if b"<!DOCTYPE" not in data and b"\0" not in data:
            return fromstring(data.lstrip())
        from defusedxml import DefusedXmlException, ElementTree

        try:
            return ElementTree.fromstring(data.lstrip(b" \t\r\n") if b"\0" not in data else data)
        except DefusedXmlException:
            raise InputError(f"{path} declares XML entities, which are not allowed. Remove them.") from None
    except InputError:
        raise
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not valid XML: {error}. Correct it, and save it as UTF-8.") from None
