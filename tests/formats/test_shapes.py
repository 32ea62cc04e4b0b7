"""Polygons, rotated boxes and poses from YOLO, the annotation tools and normalised COCO, and `convert`."""

import json

import numpy as np
import pytest
import shapely
from format_samples import region, write
from support import run_pycocotools

import detect_eval as de

SIZES = {"a": (256, 128), "b": (64, 512), "c": (128, 128)}
TASKS = ["segm", "obb", "keypoints"]


def scene(task, seed=0, joints=17):
    """COCO truth and results, with coordinates that are exact as fractions of their images."""
    random = np.random.default_rng(seed)
    objects, results = [], []
    for image, size in enumerate(SIZES.values(), 1):
        for _ in range(5):
            count = {"segm": random.integers(5, 9), "obb": 4, "keypoints": joints}[task]
            angles = np.linspace(0, 2 * np.pi, count, endpoint=False) + random.random()
            centre = random.uniform(0.3, 0.7, 2) * size
            points = (
                centre + np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.1, 0.2) * size
            )
            place = {"image_id": image, "category_id": int(random.integers(2))}
            for rows, spread in [(objects, 0), (results, 1.5), (results, 4)]:
                own = np.round(4 * (points + random.normal(0, spread, points.shape))).clip(0) / 4
                box = [*own.min(axis=0), *np.ptp(own, axis=0)]
                row = place | {"bbox": box} | ({"score": random.random()} if spread else {})
                if task == "keypoints":
                    seen = (
                        random.random(count) if spread else np.append(2, random.integers(3, size=count - 1))
                    )
                    row |= {"keypoints": np.column_stack([own, seen]).ravel().tolist()}
                    row |= {"num_keypoints": count, "area": box[2] * box[3]}
                else:
                    row |= {"segmentation": [own.ravel().tolist()]}
                rows.append(row | {"id": len(rows) + 1, "iscrowd": 0})
    images = [
        {"id": at, "file_name": f"{stem}.jpg", "width": width, "height": height}
        for at, (stem, (width, height)) in enumerate(SIZES.items(), 1)
    ]
    return {"images": images, "annotations": objects, "categories": [{"id": 0}, {"id": 1}]}, results


def fractions(row):
    size = np.array(list(SIZES.values())[row["image_id"] - 1])
    scaled = row | {"bbox": (row["bbox"] / np.tile(size, 2)).tolist()}
    if "keypoints" in row:
        poses = np.reshape(row["keypoints"], (-1, 3)) / [*size, 1]
        return scaled | {"keypoints": poses.ravel().tolist(), "area": row["area"] / size.prod()}
    return scaled | {"segmentation": [(np.reshape(row["segmentation"], (-1, 2)) / size).ravel().tolist()]}


def write_yolo(folder, rows, numbers_per_joint=3):
    lines = dict.fromkeys(SIZES, "")
    for row in map(fractions, rows):
        if "keypoints" in row:
            x, y, width, height = row["bbox"]
            poses = np.reshape(row["keypoints"], (-1, 3))
            if numbers_per_joint == 2:
                poses = np.where(poses[:, 2:] > 0, poses[:, :2], -1)
            numbers = [x + width / 2, y + height / 2, width, height, *poses.ravel()]
        else:
            numbers = row["segmentation"][0]
        cells = [row["category_id"], *numbers, *([row["score"]] if "score" in row else [])]
        lines[list(SIZES)[row["image_id"] - 1]] += " ".join(map(str, cells)) + "\n"
    for stem, text in lines.items():
        write(folder / f"{stem}.txt", text)
    return folder


def same(result, expected):
    return result.metrics == pytest.approx(expected.metrics, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize("task", [*TASKS, "boundary"])
def test_yolo_rows_score_as_the_same_shapes_in_coco(tmp_path, task):
    truth, results = scene(task.replace("boundary", "segm"))
    labels, found = write_yolo(tmp_path / "t", truth["annotations"]), write_yolo(tmp_path / "p", results)
    expected = de.evaluate(truth, results, task=task)
    assert 0.05 < expected.metrics["AP"] < 0.95
    sized = de.read(labels, image_sizes=SIZES)
    for pair in [(sized, found), (truth, found), (labels, de.read(found, image_sizes=SIZES))]:
        result = de.evaluate(*pair, task=task)
        assert same(result, expected)
        assert result.notices == []
    assert same(de.evaluate(sized, found), de.evaluate(truth, results))


@pytest.mark.parametrize("numbers_per_joint", [2, 3])
@pytest.mark.parametrize("joints", [1, 2, 6, 17])
def test_kpt_shape_of_the_truth_serves_the_predictions_too(tmp_path, joints, numbers_per_joint):
    truth, results = scene("keypoints", joints=joints)
    labels = write_yolo(tmp_path / "data" / "labels", truth["annotations"], numbers_per_joint)
    write(tmp_path / "data" / "data.yaml", f"kpt_shape: [{joints}, {numbers_per_joint}]")
    found = write_yolo(tmp_path / "runs" / "val" / "labels", results, numbers_per_joint)
    for rules in [{"task": "keypoints", "sigmas": [0.1] * joints}, {}]:
        result = de.evaluate(de.read(labels, image_sizes=SIZES), found, **rules)
        assert same(result, de.evaluate(truth, results, **rules))


def test_poses_that_do_not_show_their_skeleton(tmp_path):
    labels = write(tmp_path / "a.txt", f"0 .5 .5 .2 .2{' .45 .55' * 6}\n" * 3)
    with pytest.raises(de.InputError, match=r"a\.txt: line 1: 16 numbers .* kpt_shape"):
        de.read(labels, task="keypoints")
    assert "read as a polygon" in de.read(labels).notes[0]


def test_without_sizes_only_oriented_boxes_can_be_scored(tmp_path):
    for task in TASKS:
        truth, results = scene(task)
        pair = (
            write_yolo(tmp_path / task / "t", truth["annotations"]),
            write_yolo(tmp_path / task / "p", results),
        )
        if task == "obb":  # stretching the image keeps ratios of areas
            metrics = de.evaluate(*pair, task=task).metrics
            assert metrics["AP"] == pytest.approx(de.evaluate(truth, results, task=task).metrics["AP"])
            assert np.isnan(metrics["APs"])
        else:
            with pytest.raises(de.InputError, match="size of image 'a' is unknown"):
                de.evaluate(*pair, task=task)


@pytest.mark.parametrize(
    ("row", "task", "message"),
    [
        ("0 .5 .5 .2 .2", "segm", "has only boxes"),
        ("0 .5 .5 .2 .2", "obb", "has only boxes"),
        ("0 .5 .5 .2 .2", "keypoints", "has only boxes"),
        ("0 .5 .5 .2 .2 .5 .5 2 .4 .4 2", "segm", "has only boxes"),
        ("0 .5 .5 .2 .2 .5 .5 2 .4 nan 2", "keypoints", "line 1: the pose .* not finite"),
        ("0 .5 .5 .2 .2 50 50 2 40 40 2", "keypoints", "boxes .* are normalised, but .* look like pixels"),
    ],
)
def test_what_yolo_rows_cannot_give(tmp_path, row, task, message):
    with pytest.raises(de.InputError, match=message):
        de.read(write(tmp_path / "a.txt", row), task=task)


def test_a_box_among_polygons_is_a_rectangle_with_a_notice(tmp_path):
    labels = write(tmp_path / "a.txt", "0 0 0 .5 0 0 .5\n0 .5 .5 .5 .25")
    truth = de.read(labels, task="obb", image_sizes=SIZES)
    assert truth.shapes.rings(1)[0].tolist() == [[64, 48], [192, 48], [192, 80], [64, 80]]
    assert "1 box here, first at" in truth.notes[0]


@pytest.mark.parametrize("task", TASKS)
def test_normalised_coco(task):
    truth, results = scene(task)
    expected = de.evaluate(truth, results, task=task)
    small = truth | {"annotations": list(map(fractions, truth["annotations"]))}
    found = list(map(fractions, results))
    assert same(
        de.evaluate(de.read(small, normalized=True), de.read(found, normalized=True), task=task), expected
    )
    with pytest.raises(de.InputError, match="--normalized"):
        de.evaluate(truth, found, task=task)
    with pytest.raises(de.InputError, match="look like pixels"):
        de.evaluate(truth, de.read(results, normalized=True), task=task)


def test_an_area_still_scales_poses_when_coordinates_are_normalised():
    truth, results = scene("keypoints")
    truth["annotations"] = [row | {"area": row["area"] / 2} for row in truth["annotations"]]
    for rows in [
        map(fractions, truth["annotations"]),
        (fractions(r) | {"area": r["area"]} for r in truth["annotations"]),
    ]:
        small = de.read(truth | {"annotations": list(rows)}, normalized=True)
        assert same(
            de.evaluate(small, results, task="keypoints"), de.evaluate(truth, results, task="keypoints")
        )


def test_box_format_describes_the_box_alone():
    truth, results = scene("keypoints")
    corners = [
        row | {"bbox": np.cumsum(np.reshape(row["bbox"], (2, 2)), 0).ravel().tolist()} for row in results
    ]
    result = de.evaluate(truth, de.read(corners, box_format="xyxy"), task="keypoints")
    assert same(result, de.evaluate(truth, results, task="keypoints"))


@pytest.mark.parametrize("option", [{"normalized": True}, {"box_format": "xyxy"}])
def test_a_box_with_an_angle_has_one_layout(option):
    rows = [{"image_id": 1, "category_id": 1, "score": 1, "bbox": [0.5, 0.5, 0.2, 0.1, 30]}]
    with pytest.raises(de.InputError, match="with an angle"):
        de.read(rows, task="obb", **option)


@pytest.mark.parametrize("task", TASKS)
def test_ultralytics_predictions_json(tmp_path, task):
    truth, results = scene(task)
    labels = de.read(write_yolo(tmp_path / "t", truth["annotations"]), image_sizes=SIZES)
    written = []
    for row in results:
        stem = list(SIZES)[row["image_id"] - 1]
        row = row | {"image_id": stem, "file_name": f"{stem}.jpg", "category_id": row["category_id"] + 1}
        if task == "obb":
            row |= {"poly": row.pop("segmentation")[0], "rbox": [*row.pop("bbox"), 0]}
        elif task == "segm":
            from pycocotools import mask

            rle = mask.frPyObjects(row["segmentation"], *SIZES[stem][::-1])[0]
            row["segmentation"] = rle | {"counts": rle["counts"].decode()}
        written.append(row)
    path = write(tmp_path / "predictions.json", json.dumps(written))
    with pytest.raises(de.InputError, match="--class-offset -1"):
        de.evaluate(labels, path, task=task)
    result = de.evaluate(labels, de.read(path, class_offset=-1), task=task, protocol="ultralytics")
    assert same(result, de.evaluate(truth, results, task=task, protocol="ultralytics"))
    assert len(result.notices) == 1
    assert "its own" in result.notices[0]


def test_box_layouts_get_no_notice_under_other_tasks():
    truth, results = scene("keypoints")
    wide = [row | {"bbox": [60, 100, 62, 120]} for row in results]
    assert any("as corners" in notice for notice in de.evaluate(truth, de.read(wide, format="coco")).notices)
    assert de.evaluate(truth, wide, task="keypoints").notices == []


# A triangle, a 40 x 20 rectangle that is turned upright, and a circle, in an image of 200 x 100.
TRIANGLE = [[10, 10], [70, 10], [10, 50]]
EXPECTED = [shapely.Polygon(TRIANGLE), shapely.box(90, 30, 110, 70), shapely.Point(150, 50).buffer(20, 256)]


def labelme(folder, *extra):
    shapes = [
        {"label": "cat", "points": TRIANGLE, "shape_type": "polygon"},
        {"label": "cat", "points": [[110, 30], [90, 70]], "shape_type": "rectangle"},
        {"label": "cat", "points": [[150, 50], [150, 70]], "shape_type": "circle"},
        *extra,
    ]
    return write(folder / "a.json", json.dumps({"shapes": shapes, "imageWidth": 200, "imageHeight": 100}))


def cvat(folder, extra=""):
    return write(
        folder / "annotations.xml",
        '<annotations><image name="a.jpg" width="200" height="100">'
        '<polygon label="cat" points="10,10;70,10;10,50"/>'
        '<box label="cat" xtl="80" ytl="40" xbr="120" ybr="60" rotation="90"/>'
        f'<ellipse label="cat" cx="150" cy="50" rx="20" ry="20" rotation="30"/>{extra}</image></annotations>',
    )


def label_studio(folder, *extra):
    polygon, turned = region("cat", 0, 0, 1, 1, 200, 100), region("cat", 110, 30, 40, 20, 200, 100)
    polygon |= {
        "type": "polygonlabels",
        "value": {"polygonlabels": ["cat"], "points": [[5, 10], [35, 10], [5, 50]]},
    }
    turned["value"]["rotation"] = 90
    task = {"data": {"image": "a.jpg"}, "annotations": [{"result": [polygon, turned, *extra]}]}
    return write(folder / "export.json", json.dumps([task]))


@pytest.mark.parametrize("export", [labelme, cvat, label_studio])
def test_outlines_of_the_annotation_tools(tmp_path, export):
    truth = de.read(export(tmp_path), task="obb")
    assert len(truth) >= 2
    assert truth.notes == ()
    for row in range(len(truth)):
        outline = shapely.Polygon(truth.shapes.rings(row)[0])
        assert outline.symmetric_difference(EXPECTED[row]).area < 0.001 * EXPECTED[row].area
    found = [
        {"image_id": "a", "category_id": "cat", "score": 1, "segmentation": [np.ravel(TRIANGLE).tolist()]}
    ]
    result = de.evaluate(truth, found, task="segm")
    assert result.counts(iou=1).tp == 1
    assert "filled rectangle" in result.notices[0]
    with pytest.raises(de.InputError, match="gives no keypoints"):
        de.read(export(tmp_path), task="keypoints")


def test_labelme_groups_are_one_mask(tmp_path):
    parts = [{"label": "dog", "group_id": 1, "points": np.add(TRIANGLE, [x, 0]).tolist()} for x in (0, 100)]
    rings = de.read(labelme(tmp_path, *parts), task="obb").shapes.rings(3)
    assert [ring.tolist() for ring in rings] == [part["points"] for part in parts]


def test_painted_masks_are_refused_and_not_left_out(tmp_path):
    for path in [
        labelme(tmp_path, {"label": "cat", "points": [[0, 0], [5, 5]], "shape_type": "mask"}),
        cvat(tmp_path, '<mask label="cat" rle="0, 4" left="0" top="0" width="2" height="2"/>'),
        label_studio(tmp_path, {"type": "brushlabels", "value": {}}),
    ]:
        de.read(path)
        with pytest.raises(de.InputError, match="cannot be read for the task segm"):
            de.read(path, task="segm")


@pytest.mark.parametrize("task", TASKS)
def test_convert_keeps_the_shapes(tmp_path, cli, task):
    truth, results = scene(task)
    labels, found = write_yolo(tmp_path / "t", truth["annotations"]), write_yolo(tmp_path / "p", results)
    sizes = write(tmp_path / "sizes.json", json.dumps(SIZES))
    outputs = tmp_path / "truth.json", tmp_path / "results.json"
    assert cli("convert", labels, "--task", task, "--image-sizes", sizes, "--out", outputs[0]).status == 0
    assert cli("convert", found, "--task", task, "--truth", outputs[0], "--out", outputs[1]).status == 0
    expected = de.evaluate(truth, results, task=task)
    assert same(de.evaluate(*outputs, task=task), expected)
    if task != "obb":
        oracle = run_pycocotools(*(json.loads(path.read_text()) for path in outputs), task=task)
        precision = oracle.eval["precision"][:, :, :, 0, -1]
        assert precision[precision >= 0].mean() == pytest.approx(expected.metrics["AP"], abs=1e-12)


def test_convert_keeps_run_length_masks_and_refuses_what_has_no_shapes(tmp_path, cli):
    rle = {"size": [2, 3], "counts": [1, 2, 3]}
    rows = [{"image_id": 1, "category_id": 1, "score": 1, "segmentation": rle}]
    out = tmp_path / "out.json"
    cli("convert", write(tmp_path / "in.json", json.dumps(rows)), "--task", "segm", "--out", out)
    [written] = json.loads(out.read_text())
    assert (written["segmentation"], written["bbox"]) == ({"size": [2, 3], "counts": "123"}, [0, 0, 2, 2])
    table = write(tmp_path / "boxes.csv", "image,class,xmin,ymin,xmax,ymax\na.jpg,cat,1,1,5,5")
    assert "has no masks" in cli("convert", table, "--task", "segm", "--out", out).err


def test_real_oriented_and_segment_labels(public_data, tmp_path):
    folder = public_data / "tool-exports" / "yolo-obb" / "test" / "labels"
    for path in folder.iterdir():
        write(tmp_path / path.name, "".join(f"{line} 0.1\n" for line in path.read_text().splitlines()))
    assert de.evaluate(folder, tmp_path, task="obb").metrics["AP"] == 1

    folder = public_data / "ultralytics-4-models"
    truth = de.read(folder / "data.yaml", image_sizes=folder / "image_sizes.json", task="segm")
    assert (len(truth), "11 boxes here" in truth.notes[0]) == (41, True)
    with pytest.raises(de.InputError, match="no masks to score"):
        de.evaluate(truth, folder / "val" / "predictions.json", task="segm")
