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
            "object 1: the box's ymax is 'x'",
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


@pytest.mark.parametrize(
    ("encoding", "name"), [("GBK", "狗"), ("Shift_JIS", "狗"), ("ISO-8859-1", "café"), ("utf8", "狗")]
)
def test_xml_is_read_in_the_encoding_that_it_declares(encoding, name, tmp_path):
    text = f"<?xml version='1.0' encoding='{encoding}'?><annotation><object><name>{name}</name>{BOX}</object>"
    path = write(tmp_path / "a.xml", f"{text}</annotation>".encode(encoding))
    assert rows_of(de.read(path)) == [("a", name, 1.5, 2, 10, 20)]


def test_xml_in_an_undeclared_encoding_is_refused_only_where_it_matters(tmp_path):
    text = f"<annotation><folder>桌面</folder><object><name>cat</name>{BOX}</object></annotation>"
    assert rows_of(de.read(write(tmp_path / "a.xml", text.encode("gbk")))) == [("a", "cat", 1.5, 2, 10, 20)]
    with pytest.raises(de.InputError, match=r"object 1: the class .* is not UTF-8"):
        de.read(write(tmp_path / "a.xml", text.replace("cat", "狗").encode("gbk")))


def read_cvat(tmp_path, content, **options):
    return de.read(write(tmp_path / "c.xml", f"<annotations>{content}</annotations>"), **options)


def test_cvat_groups_span_tracks(tmp_path):
    tracks = "".join(
        f'<track label="a" group_id="{group}"><polygon frame="0" points="{x},0;{x + 2},0;{x},2"/></track>'
        for group, x in [(10, 0), (0, 20), (10, 6), (0, 30)]
    )
    assert read_cvat(tmp_path, tracks).boxes.tolist() == [[0, 0, 8, 2], [20, 0, 2, 2], [30, 0, 2, 2]]


def test_a_box_grouped_with_a_polygon_is_one_object(tmp_path):
    box = '<box label="a" group_id="1" xtl="0" ytl="0" xbr="9" ybr="9"/>'
    polygon = '<polygon label="a" group_id="1" points="1,1;5,1;1,5"/>'
    dataset = read_cvat(tmp_path, f'<image name="x">{box}{polygon}</image>', task="obb")
    assert dataset.boxes.tolist() == [[0, 0, 9, 9]]
    assert [ring.tolist() for ring in dataset.shapes.rings(0)] == [[[1, 1], [5, 1], [1, 5]]]
    assert len(read_cvat(tmp_path, f'<image name="x">{box}{box}</image>')) == 2


@pytest.mark.parametrize(
    "track", ["", '<track label="a" task_id="7"><box frame="15" xtl="1" ytl="2" xbr="4" ybr="6"/></track>']
)
def test_a_cvat_project_with_one_video_keeps_its_empty_frames(track, tmp_path):
    task = "<task><size>3</size><start_frame>10</start_frame><frame_filter>step=5</frame_filter></task>"
    dataset = read_cvat(tmp_path, f"<meta><project><tasks>{task}</tasks></project></meta>{track}")
    assert dataset.images.texts == ["frame_000010", "frame_000015", "frame_000020"]
    with pytest.raises(de.InputError, match="several videos"):
        read_cvat(tmp_path, f"<meta><project><tasks>{task * 2}</tasks></project></meta>{track}")


def test_a_labelme_mask_includes_its_last_pixel(tmp_path):
    shapes = [{"label": "a", "points": [[2, 3], [5, 4]], "shape_type": "mask"}]
    assert de.read(write(tmp_path / "x.json", json.dumps({"shapes": shapes}))).boxes.tolist() == [
        [2, 3, 4, 2]
    ]


def test_labelme_ignore_is_no_class(tmp_path):
    truth = samples.labelme(tmp_path, [*OBJECTS, ("empty", "__ignore__", 0, 0, 50, 50)])
    result = de.evaluate(truth, samples.coco_content([*PREDICTIONS, ("empty", "dog", 5, 5, 9, 9, 0.99)]))
    assert (result.counts().fp, result.truth.classes.labels.tolist()) == (1, samples.NAMES)


def test_a_label_studio_ellipse_is_given_by_its_centre(tmp_path):
    value = {"x": 50, "y": 40, "radiusX": 10, "radiusY": 5, "rotation": 90, "ellipselabels": ["a"]}
    result = {"type": "ellipselabels", "original_width": 200, "original_height": 100, "value": value}
    tasks = [{"data": {"image": "x"}, "annotations": [{"result": [result]}]}]
    assert rows_of(read_tasks(tmp_path, tasks)) == [("x", "a", 95, 20, 10, 40)]


def test_label_studio_predictions_need_not_give_the_size(tmp_path):
    drawn = region("a", 20, 10, 40, 30, width=200)
    bare = {key: value for key, value in drawn.items() if not key.startswith("original")} | {"score": 0.5}
    tasks = [
        {"data": {"image": "x"}, "annotations": [{"result": [drawn]}], "predictions": [{"result": [bare]}]},
        {"data": {"image": "y"}, "annotations": [{"result": []}], "predictions": [{"result": [bare]}]},
    ]
    assert rows_of(read_tasks(tmp_path, tasks[:1], role="predictions")) == [("x", "a", 20, 10, 40, 30)]
    both = read_tasks(tmp_path, tasks, role="predictions", image_sizes={"y": (100, 200)})
    assert rows_of(both) == [("x", "a", 20, 10, 40, 30), ("y", "a", 10, 20, 20, 60)]
    with pytest.raises(de.InputError, match="size of image 'y' is unknown"):
        de.evaluate(tmp_path / "tasks.json", tmp_path / "tasks.json")


@pytest.mark.parametrize("elsewhere", [{"to_name": "right"}, {"item_index": 1}])
def test_a_label_studio_task_with_several_images_is_refused(elsewhere, tmp_path):
    results = [region("a", 1, 2, 3, 4), region("a", 1, 2, 3, 4) | elsewhere]
    with pytest.raises(de.InputError, match="task 1 has regions in several images"):
        read_tasks(tmp_path, [{"data": {"image": "x"}, "annotations": [{"result": results}]}])


def test_label_studio_names_the_regions_that_it_leaves_out(tmp_path):
    results = [{"from_name": "tag", "type": kind, "value": {}} for kind in ("bitmasklabels", "choices")]
    dataset = read_tasks(tmp_path, [{"data": {"image": "x"}, "annotations": [{"result": results}]}])
    assert dataset.notes[0].endswith("left out 1 shape without a box: 1 of type 'bitmasklabels'.")


def test_label_studio_json_min_agrees_with_the_full_export(tmp_path):
    def record(id_, x, day):
        box = {"x": x, "y": 2, "width": 3, "height": 4, "original_width": 100, "original_height": 100}
        tags = {"box": [box], "label": [box | {"labels": ["a"]}], "note": [box | {"number": 3}]}
        return {"image": f"{id_}.jpg", "id": id_, "annotation_id": x, "updated_at": f"2024-05-0{day}"} | tags

    tasks = [record(1, 10, day=2), record(1, 20, day=1), {"image": "2.jpg", "id": 2, "annotation_id": None}]
    dataset = read_tasks(tmp_path, [*tasks, {"image": "3.jpg", "id": 3, "annotation_id": 9}])
    assert (rows_of(dataset), dataset.images.texts) == ([("1", "a", 10, 2, 3, 4)], ["1.jpg", "3.jpg"])
