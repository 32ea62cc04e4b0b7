"""VOC, CVAT, LabelMe and Label Studio."""

import json

import format_samples as samples
import pytest
from format_samples import OBJECTS, PREDICTIONS, region, rows_of, write

import detect_eval as de

BOX = "<bndbox><xmin>1,5</xmin><ymin> 2 </ymin><xmax>11.5</xmax><ymax>22</ymax></bndbox>"


def test_voc_reads_difficult_and_leaves_parts_alone(tmp_path):
    part = f"<part><name>hand</name>{BOX.replace('22', '5')}</part>"
    objects = f"<object>{part}<name> cat </name>{BOX}<difficult>1</difficult></object>"
    objects += f"<object><name>cat</name>{BOX}</object>"
    dataset = de.read(
        write(tmp_path / "a.xml", f"<!-- <by> --><!DOCTYPE annotation><annotation>{objects}</annotation>")
    )
    assert (rows_of(dataset), dataset.ignore.tolist()) == ([("a", "cat", 1.5, 2, 10, 20)] * 2, [True, False])


def test_voc_pairs_by_its_own_name_or_else_by_the_one_inside(tmp_path):
    predictions = samples.csv(tmp_path, PREDICTIONS)
    folder = samples.voc(tmp_path / "voc", OBJECTS)
    expected = de.evaluate(folder, predictions).metrics["AP"]
    for at, path in enumerate(sorted(folder.iterdir())):
        write(tmp_path / "renamed" / f"label_{at}.xml", path.read_text())
        write(path, path.read_text().replace(path.stem + ".jpg", "stale.jpg"))
    assert de.evaluate(folder, predictions).metrics["AP"] == expected
    assert de.evaluate(tmp_path / "renamed", predictions).metrics["AP"] == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("root", ["annotation", "annotations"])
def test_xml_entities_are_refused(root, encoding, tmp_path):
    text = f'<!DOCTYPE {root} [<!ENTITY a "cat">]><{root}>&a;</{root}>'
    with pytest.raises(de.InputError, match="declares XML entities"):
        de.read(write(tmp_path / "a.xml", text.encode(encoding)))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("<object><name>cat</name></object>", "object 1 has no <bndbox>"),
        (f"<object>{BOX}</object>", "object 1: the class is missing"),
        (
            f"<object><name>cat</name>{BOX.replace('22', 'x')}</object>",
            "object 1: the box's last number is 'x'",
        ),
        ("<object>", "not valid XML: mismatched tag: line 1"),
    ],
)
def test_voc_faults_name_the_file_and_object(content, words, tmp_path):
    samples.voc(tmp_path, OBJECTS)
    write(tmp_path / "c.xml", f"<annotation>{content}</annotation>")
    with pytest.raises(de.InputError, match=rf"c\.xml: {words}"):
        de.read(tmp_path)


def test_named_corners_cannot_be_overridden(tmp_path):
    with pytest.raises(de.InputError, match="names its corners itself"):
        de.read(samples.voc(tmp_path, OBJECTS), box_format="xywh")


def test_cvat_shapes_become_the_boxes_around_them(tmp_path):
    shapes = (
        '<box label="a" xtl="10" ytl="20" xbr="50" ybr="40" rotation="90"/><tag label="day"/>'
        '<polygon label="a" points="5,9;1,2;8,3"/>'
        '<ellipse label="a" cx="20" cy="30" rx="10" ry="5" rotation="90"/>'
        '<mask label="a" rle="0, 6" left="4" top="5" width="3" height="2"/><points label="a" points="1,1"/>'
    )
    dataset = de.read(
        write(tmp_path / "c.xml", f'<annotations><image name="x">{shapes}</image></annotations>')
    )
    assert [row[2:] for row in rows_of(dataset)] == [
        (20, 10, 20, 40),
        (1, 2, 7, 7),
        (15, 20, 10, 20),
        (4, 5, 3, 2),
    ]
    assert "1 of type 'points'" in dataset.notes[0]


def test_cvat_video_has_an_image_a_frame(tmp_path):
    boxes = "".join(
        f'<box frame="{at}" outside="{at - 1}" xtl="1" ytl="2" xbr="4" ybr="6"/>' for at in (1, 2)
    )
    size = "<original_size><width>8</width><height>9</height></original_size>"
    meta = f"<meta><task><size>4</size>{size}</task></meta>"
    dataset = de.read(
        write(tmp_path / "c.xml", f'<annotations>{meta}<track label="car">{boxes}</track></annotations>')
    )
    assert (rows_of(dataset), dataset.images.sizes.tolist()) == (
        [("frame_000001", "car", 1, 2, 3, 4)],
        [[8, 9]] * 4,
    )


def test_labelme_shapes_become_the_boxes_around_them(tmp_path):
    shapes = [
        {"label": "a", "points": [[10, 10], [13, 14]], "shape_type": "circle"},
        {"label": "b", "points": [[0, 0], [2, 0], [2, 2]], "group_id": 0},
        {"label": "b", "points": [[5, 5], [7, 5], [7, 9]], "group_id": 0},
        {"label": "c", "points": [[1, 1]], "shape_type": "point"},
    ]
    dataset = de.read(write(tmp_path / "x.json", json.dumps({"shapes": shapes})))
    assert rows_of(dataset) == [("x", "a", 5, 5, 10, 10), ("x", "b", 0, 0, 7, 9)]
    assert "left out 1 shape" in dataset.notes[0]


def read_tasks(tmp_path, tasks, **options):
    return de.read(write(tmp_path / "tasks.json", json.dumps(tasks)), **options)


def test_label_studio_turns_a_box_about_its_top_left_in_pixels(tmp_path):
    turned = region("a", 100, 20, 40, 10, width=200, rotation=90)
    tasks = [
        {"data": {"photo": "https://example.com/p/x%201.jpg?key=1"}, "annotations": [{"result": [turned]}]}
    ]
    assert rows_of(read_tasks(tmp_path, tasks)) == [("p/x 1", "a", 90, 20, 10, 40)]


def test_label_studio_counts_each_object_once(tmp_path):
    def version(x, **further):
        return {"result": [region("a", x, 0, 10, 10)]} | further

    tasks = [
        {
            "data": {"image": "1"},
            "annotations": [version(1, ground_truth=True), version(2)],
            "predictions": [version(7, score=0.5)],
        },
        {"data": {"image": "2"}, "annotations": [version(3), version(4), version(5, was_cancelled=True)]},
        {"data": {"image": "3"}, "annotations": []},
    ]
    truth = read_tasks(tmp_path, tasks)
    assert (truth.boxes[:, 0].tolist(), len(truth.images), len(truth.notes)) == ([1, 4], 2, 2)
    predictions = de.evaluate(tmp_path / "tasks.json", tmp_path / "tasks.json").predictions
    assert (predictions.boxes.tolist(), predictions.score.tolist()) == ([[7, 0, 10, 10]], [0.5])


def test_label_studio_json_min(tmp_path):
    flat = region("a", 1, 2, 3, 4)["value"] | {"original_width": 100, "original_height": 100}
    tasks = [{"image": "/data/local-files/?d=set/x.jpg", "id": 1, "label": [flat]}]
    assert rows_of(read_tasks(tmp_path, tasks)) == [("set/x", "a", 1, 2, 3, 4)]
