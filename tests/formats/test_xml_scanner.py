"""The XML scanner, against hand-worked values and against ElementTree."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from format_samples import rows_of, write

import detect_eval as de
from detect_eval.formats.xml_tree import ABSENT, XmlTree

FUZZER = Path(__file__).parents[2] / "scripts" / "stress" / "fuzz_parsers.py"
BOX = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>11</xmax><ymax>22</ymax></bndbox>"


def tree_of(*documents):
    return XmlTree((f"file{at}", text.encode()) for at, text in enumerate(documents))


@pytest.mark.skipif(not FUZZER.exists(), reason="a wheel is tested without the scripts")
def test_it_reads_and_refuses_what_elementtree_does():
    run = subprocess.run(
        [sys.executable, FUZZER, "xml-scanner", "--cases=6000"], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    results, refusals, _ = map(int, run.stdout.split()[-3:])
    assert min(results, refusals) > 1000


@pytest.mark.parametrize(
    ("written", "text", "value"),
    [
        ("&lt;&gt;&amp;&apos;&quot;", "<>&'\"", "<>&'\""),
        ("&#65;&#xe9;&#x72D7;&#128512;", "Aé狗😀", "Aé狗😀"),
        ("a\r\nb\rc\td\n", "a\nb\nc\td\n", "a b c d "),
        ("&#13;&#10;&#9;", "\r\n\t", "\r\n\t"),
    ],
)
def test_references_and_line_ends(written, text, value):
    tree = tree_of(f'<a b="{written}">{written}</a>')
    assert tree.texts(np.append(tree.roots, tree.first(tree.roots, "@b"))).tolist() == [text, value]


def test_text_runs_up_to_the_first_child():
    tree = tree_of("<a>1<!-- <b> -->2<?p ?><![CDATA[<&]]]>3<b>4</b>5</a>")
    assert tree.texts(np.append(tree.roots, tree.first(tree.roots, "b"))).tolist() == ["12<&]3", "4"]


def test_children_are_told_from_attributes_and_from_deeper_elements():
    tree = tree_of("<a b='1'><c><b>2</b></c><b>3</b><b>4</b></a>", "<a/>", "<a><b>5e1</b></a>")
    assert tree.texts(tree.first(tree.roots, "b")).tolist() == ["3", "", "5e1"]
    assert tree.first(tree.first(tree.roots, "c"), "a").tolist() == [ABSENT] * 3
    assert tree.cells(tree.named("b")).tolist() == [2, 3, 4, 50]
    assert tree.texts(tree.within(tree.named("c")[0], "b")).tolist() == ["2"]


def test_many_names_attributes_and_levels():
    names = [f"n{at}" for at in range(20_000)]
    attributes = " ".join(f"{name}='{at}'" for at, name in enumerate(names))
    nested = "".join(f"<{name}>" for name in names) + "".join(f"</{name}>" for name in names[::-1])
    tree = tree_of(f"<a {attributes}>{nested}</a>")
    assert tree.vocabulary == ["a", *names]
    assert tree.cells(tree.firsts(tree.roots, "@n0", "@n19999")).tolist() == [0, 19_999]
    with pytest.raises(de.InputError, match="duplicate attribute"):
        tree_of(f"<a {attributes} n7=''/>")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<a>\n<b></a>", "not valid XML: mismatched tag: line 2"),
        ("<a b='1' b='2'/>", "duplicate attribute"),
        ("<a>R&D</a>", "not well-formed"),
        ("<a>&nbsp;</a>", "undefined entity"),
        ("<!DOCTYPE a SYSTEM 'a.dtd'><a b='&nbsp;'/>", "undefined entity"),
        ("<a/><a/>", "junk after document element"),
        ("<a><b>", "no element found"),
        ("<p:a/>", "unbound prefix"),
        ("<!DOCTYPE a [<!ENTITY b SYSTEM 'b.xml'>]><a/>", "declares XML entities"),
        ("<?xml version='1.0' encoding='unknown'?><a/>", "unknown encoding"),
    ],
)
def test_a_fault_names_its_file(text, words):
    with pytest.raises(de.InputError, match=f"^file1.*{words}"):
        tree_of("<a/>", text, "<a/>")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_voc_as_dotnet_writes_it(encoding, tmp_path):
    spaces = 'xmlns="urn:voc" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
    declared = encoding[:6].strip("-")
    text = (
        f'<?xml version="1.0" encoding="{declared}" standalone="yes"?>\r\n<annotation {spaces}>'
        f'<path xsi:nil="true"/><object><name><![CDATA[R&D]]></name>{BOX}</object></annotation>'
    )
    assert rows_of(de.read(write(tmp_path / "a.xml", text.encode(encoding)))) == [("a", "R&D", 1, 2, 10, 20)]
