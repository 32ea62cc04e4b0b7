"""Generated XML, sound and damaged. The scanner must read and refuse just what ElementTree does."""

import random
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from fuzz_damage import damaged_in

import detect_eval as de
from detect_eval.formats.xml_tree import XmlTree

NAMES = ["a", "b", "ab", "A", "_x-1.2", "box"] * 6 + ["名", "é·", "p:a", "q:a", "xml:lang"]
BAD_NAMES = ["1a", "-a", "a:", ":a", "p:a:b", "r:a", "·a", "a€", "xmlns:a", ""]
TEXTS = [
    *["x", "1.5", " ", "\t", "\n", "\r", "\r\n", "é", "狗", "\U0001f600", "\ufffd", "\ufeff", "\x7f", "\x85"],
    *[
        "]",
        "]]",
        ">",
        "-",
        "?",
        "=",
        "/",
        ";",
        "&amp;",
        "&lt;",
        "&gt;",
        "&quot;",
        "&apos;",
        "&#65;",
        "&#x41;",
    ],
    *[
        "&#9;",
        "&#10;",
        "&#13;",
        "&#xe9;",
        "&#x7FF;",
        "&#x800;",
        "&#xFFFD;",
        "&#x10000;",
        "&#x10FFFF;",
        "&#0065;",
    ],
]
BAD_TEXTS = [
    *[
        "<",
        "&",
        '"',
        "'",
        "]]>",
        "--",
        "?>",
        "\x00",
        "\x01",
        "\x0c",
        "\ufffe",
        "\uffff",
        "&x;",
        "&amp",
        "&AMP;",
    ],
    *[
        "&#0;",
        "&#8;",
        "&#;",
        "&#x;",
        "&#X41;",
        "&#4a;",
        "&#-1;",
        "&#x_;",
        "&#xD800;",
        "&#xFFFE;",
        "&#x110000;",
    ],
    *[
        "&#99999999999999999999;",
        "&ltx;",
        "<!DOCTYPE a>",
        "<![CDATA[",
        "<!x>",
        "<?xml version='1.0'?>",
        "</a>",
    ],
]
DECLARATIONS = [
    *["", "", "", '<?xml version="1.0"?>', "<?xml version='1.0' encoding='utf-8'?>"],
    *['<?xml version="1.0" encoding="UTF-8" standalone="yes" ?>', "<?xml  version = '1.1'?>", "<?xml?>"],
]
DOCTYPES = [
    *[""] * 12,
    *["<!DOCTYPE a>", '<!DOCTYPE a SYSTEM "a>[.dtd">', "<!DOCTYPE a PUBLIC 'b' \"'\" []>", "<!DOCTYPE>"],
    "<!DOCTYPE a [<!ELEMENT a (b|c)*> <!-- ' <b> --><?p '?><!ATTLIST a b CDATA #IMPLIED> ] >",
]
# expat checks a document with anything rare in it, which would hide a fault that the scanner lets pass.
PLAIN_DOCUMENTS = ["<a>@</a>", "<a><b/>@</a>", "<a b='@'/>", "<a><![CDATA[@]]></a>", "<a><!--@--></a>"]
PLAIN_DOCUMENTS += ["<a@/>", "<a b='1'@/>", "<a></a@>", "@<a/>", "<a/>@"]


class Writer:
    def __init__(self, rng: random.Random) -> None:
        self.rng, self.faults = rng, rng.choice([0, 0, 0.01, 0.05])

    def choice(self, sound: list[str], bad: list[str]) -> str:
        return self.rng.choice(bad if self.rng.random() < self.faults else sound)

    def text(self) -> str:
        return "".join(self.choice(TEXTS, BAD_TEXTS) for _ in range(self.rng.randrange(4)))

    def space(self) -> str:
        return self.rng.choice(["", "", "", " ", "\r\n\t"])

    def aside(self) -> str:
        if self.rng.random() < 0.8:
            return self.space()
        return self.rng.choice(
            [f"<!--{self.text()} -->"] * 3 + [f"<?{self.choice(['p'], BAD_NAMES)} {self.text()}?>"]
        )

    def attribute(self, name: str) -> str:
        quote, gap = self.rng.choice("\"'"), self.choice([" ", "\n"], [""])
        return f"{gap}{name}{self.space()}={self.space()}{quote}{self.text()}{quote}"

    def element(self, depth: int = 0) -> str:
        rng, name = self.rng, self.choice(NAMES, BAD_NAMES)
        keys = [self.choice(NAMES, BAD_NAMES) for _ in range(rng.randrange(4))]
        tag = name + "".join(map(self.attribute, keys if rng.random() < 0.05 else dict.fromkeys(keys)))
        if rng.random() < (0.02 if depth else 0.6):
            tag += rng.choice([' xmlns:p="u" xmlns:q="v"', ' xmlns:p="u" xmlns:q="u"', ' xmlns="u"'])
        if rng.random() < 0.2:
            return f"<{tag}{self.space()}/>"
        parts = [self.text, self.aside, lambda: f"<![CDATA[{self.text()}]]>"]
        parts += [lambda: self.element(depth + 1)] * (3 - depth)
        content = "".join(rng.choice(parts)() for _ in range(rng.randrange(5)))
        return f"<{tag}{self.space()}>{content}</{self.choice([name], NAMES)}{self.space()}>"

    def document(self) -> bytes:
        if self.rng.random() < 0.4:
            self.faults, odd = 0, self.rng.choice([*TEXTS, *BAD_TEXTS, " b='2'", "c='2'", " c=2", " c"])
            around = self.rng.choice(["@", f"{self.text()}@{self.text()}"])
            return self.rng.choice(PLAIN_DOCUMENTS).replace("@", around).replace("@", odd).encode()
        parts = self.rng.choice(DECLARATIONS), self.aside(), self.rng.choice(DOCTYPES), self.aside()
        end = self.aside() + self.choice([""], ["x", "<a/>", "<![CDATA[]]>", "<"])
        return f"{''.join(parts)}{self.element()}{end}".encode()


def local(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2]


def expected(element: ElementTree.Element) -> tuple[Any, ...]:
    attributes = sorted((local(name), value) for name, value in element.items())
    return local(element.tag), attributes, element.text or "", list(map(expected, element))


def scanned(tree: XmlTree, row: int) -> tuple[Any, ...]:
    rows = np.array([row])
    names = [name for name in tree.vocabulary if name.partition(":")[0] != "xmlns"]
    attributes = sorted((local(name), value) for name, value in tree.attributes(rows, names)[0].items())
    children = [scanned(tree, child) for child in tree.children(rows)[0].tolist()]
    return local(tree.names(rows).item(0)), attributes, tree.texts(rows).item(0), children


def xml_case(rng: random.Random, folder: Path) -> None:
    data = Writer(rng).document()
    if rng.random() < 0.3:
        data = damaged_in(rng, data)
    # Bytes that are not text, and space before the declaration, are forgiven on purpose.
    text = data.decode(errors="replace").lstrip(" \t\r\n\v\f")
    data = text.encode()
    if b"encoding" in data and not any(form in data for form in (b"encoding='utf-8'", b'encoding="UTF-8"')):
        return  # ElementTree ignores it in text
    if b"\0" in data[:2]:
        return  # which makes it UTF-16
    try:
        content = expected(ElementTree.fromstring(text))
    except ElementTree.ParseError:
        content = None
    try:
        tree = XmlTree([("first", b"<ab b='1'>2</ab>"), ("second", data), ("third", b"<a b='3'/>")])
    except de.InputError as error:
        # expat drops an unknown entity from a value if a DTD might declare it, and applies a DTD's defaults.
        is_stricter = b"<!DOCTYPE" in data and ("undefined entity" in str(error) or "its DTD" in str(error))
        assert content is None or is_stricter, f"{data} is refused."
        raise
    around = ("ab", [("b", "1")], "2", []), ("a", [("b", "3")], "", [])
    assert [scanned(tree, row) for row in tree.roots.tolist()] == [around[0], content, around[1]], data
