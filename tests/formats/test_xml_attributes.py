"""Where an XML attribute's value may come from: the element, a CVAT track or a DTD."""

import pytest
from format_samples import rows_of, write

import detect_eval as de

CORNERS = 'xtl="0" ytl="0" xbr="40" ybr="20"'
VOC = "<annotation><object><name>猫</name><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>4</xmax><ymax>6</ymax>"
VOC += "</bndbox></object></annotation>"


def read_cvat(tmp_path, body, dtd=""):
    return de.read(write(tmp_path / "a.xml", f"{dtd}<annotations>{body}</annotations>"), format="cvat")


@pytest.mark.parametrize("track", ["", '<track label="dog" group_id="1" score="1" rotation="9"/>'])
def test_an_image_passes_nothing_on(tmp_path, track):
    shapes = '<polygon label="cat" points="1,1;5,1;5,6"/><polygon label="cat" points="11,11;15,11;15,16"/>'
    dataset = read_cvat(tmp_path, f'<image name="a" group_id="7" score="0.9">{shapes}</image>{track}')
    assert dataset.boxes.tolist() == [[1, 1, 4, 5], [11, 11, 4, 5]] and dataset.score is None
    with pytest.raises(de.InputError, match="shape 1: the class is missing"):
        read_cvat(tmp_path, f'<image name="a" label="day"><box {CORNERS}/></image>{track}')


def test_a_track_passes_on_what_a_shape_lacks(tmp_path):
    boxes = f'<box frame="0" {CORNERS}/><box frame="1" rotation="0" {CORNERS}/>'
    dataset = read_cvat(tmp_path, f'<track label="cat" rotation="90" score="0.5">{boxes}</track>')
    assert dataset.boxes.ravel().tolist() == pytest.approx([10, -10, 20, 40, 0, 0, 40, 20])
    assert dataset.score.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            '<track id="7"><box frame="0" outside="1"/><box frame="x"/></track>',
            "'7': shape 2: the frame is 'x'",
        ),
        ('<track id="3"/><track id="7"><box/></track>', "track '7': shape 1: the frame is missing"),
        ("<meta><job><size>many</size></job></meta>", "<size> is 'many'. It must be a whole number"),
        ("<meta><job><frame_filter>step=0</frame_filter></job></meta>", "step of <frame_filter> is 0"),
        ('<image name="a"><box label="b" ytl="1" xbr="2" ybr="2"/></image>', "the box's xtl is missing"),
    ],
)
def test_a_fault_names_its_place(tmp_path, body, words):
    with pytest.raises(de.InputError, match=words):
        read_cvat(tmp_path, body)


@pytest.mark.parametrize(
    "start",
    [
        '<!DOCTYPE annotation [<!ATTLIST annotation verified (yes|no) "no">]>',
        '<?xml version="1.0" encoding="utf-16"?>',
    ],
)
def test_a_prolog_that_changes_nothing(tmp_path, start):
    path = write(tmp_path / "a.xml", (start + VOC).encode())
    assert rows_of(de.read(path, format="voc")) == [("a", "猫", 1, 2, 3, 4)]


def test_a_dtd_is_refused_only_where_it_would_change_a_value(tmp_path):
    def read(rule):
        body = f'<image name="a"><box label="big  cat" {CORNERS}/></image>'
        return read_cvat(tmp_path, body, f"<!DOCTYPE annotations [<!ATTLIST {rule}>]>")

    for rule in (
        'box occluded CDATA "0"',
        'box xtl CDATA "9"',
        "image name ID #REQUIRED",
        'tag score CDATA "1"',
    ):
        assert rows_of(read(rule)) == [("a", "big  cat", 0, 0, 40, 20)]
    for rule in ('box rotation CDATA "30"', "box label NMTOKENS #REQUIRED"):
        with pytest.raises(de.InputError, match=f"its DTD gives '{rule.split()[1]}' a default or a type"):
            read(rule)
