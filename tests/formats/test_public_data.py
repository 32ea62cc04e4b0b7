"""Other people's files, against the values that come with them."""

import json

import numpy as np
import pytest

import detect_eval as de

VOC100_TRUTHS = ["coco_format_v1", "coco_format_v2", "cvat_format", "labelme_format", "pascalvoc_format"]
VOC100_ROUNDED = ["openimages_format", "yolo_format"]


def published(folder, case=0):
    entry = json.loads((folder / "expected.json").read_text())["cases"][case]
    return np.array(entry.get("stats_with_gt_ids_plus_1", entry["stats"])[:2])


def headline(result):
    return [result.metrics["AP"], result.metrics["AP50"]]


@pytest.mark.parametrize("form", VOC100_TRUTHS + VOC100_ROUNDED)
def test_every_form_of_voc100_gives_the_same_ap(form, public_data):
    folder = public_data / "voc100-many-formats"
    truth = de.read(folder / "gts" / form, images=folder / "images")
    assert (len(truth), len(truth.images)) == (273, 100)
    for path in sorted((folder / "dets").iterdir()):
        predictions = de.read(path, names=folder / "voc.names", truth=truth)
        is_rounded = form in VOC100_ROUNDED or path.name == "rel_xywh"
        assert headline(de.evaluate(truth, predictions)) == pytest.approx(
            published(folder), abs=1e-3 if is_rounded else 1e-12
        )


@pytest.mark.parametrize("classes", ["classid", "classname"])
@pytest.mark.parametrize(
    ("layout", "box_format"), [("abs_xywh", "xywh"), ("abs_xyx2y2", "xyxy"), ("rel_xcycwh", "cxcywh")]
)
def test_the_six_layouts_of_padilla_toy_agree(classes, layout, box_format, public_data):
    folder = public_data / "padilla-toy"
    truth = de.read(folder / "gts_vocpascal_format")
    result = de.evaluate(
        truth, de.read(folder / f"dets_{classes}_{layout}", box_format=box_format, names=folder / "voc.names")
    )
    reference = de.evaluate(truth, folder / "dets_coco_format")
    assert result.predictions.boxes == pytest.approx(
        reference.predictions.boxes, abs=1
    )  # the others are whole pixels
    assert result.metrics["AP50"] == pytest.approx(published(folder)[1])
    assert result.metrics["AP"] == pytest.approx(
        published(folder)[0], abs=0.01 if layout.startswith("rel") else 1e-12
    )


@pytest.mark.parametrize(("case", "run"), [(0, "val"), (1, "val2"), (2, "val3"), (3, "val4")])
def test_ultralytics_scores_from_its_yolo_labels(case, run, public_data, cli):
    folder = public_data / "ultralytics-4-models"
    command = ["evaluate", folder / "valid" / "labels", folder / run / "predictions.json", "--json"]
    command += ["--image-sizes", folder / "image_sizes.json"]
    assert "pass --class-offset -1" in cli(*command).err
    metrics = json.loads(cli(*command, "--class-offset", "-1").out)["metrics"]
    assert [metrics["AP"], metrics["AP50"]] == pytest.approx(published(folder, case))


def test_cartucho_is_never_read_as_xywh(public_data):
    folder = public_data / "cartucho"
    with pytest.raises(de.InputError, match="--truth-box-format"):
        de.evaluate(folder / "ground-truth", folder / "detection-results")
    truth = de.read(folder / "ground-truth", images=folder / "images-optional")
    assert headline(de.evaluate(truth, folder / "detection-results")) == pytest.approx(published(folder))


def test_padilla_7_in_pixels_and_in_fractions(public_data):
    folder = public_data / "padilla-7"
    sizes = {f"{index:05}": (200, 200) for index in range(1, 8)}
    for suffix, box_format in [("", "xywh"), ("_rel", "cxcywh")]:
        sides = [
            de.read(folder / f"{side}{suffix}", box_format=box_format, image_sizes=sizes)
            for side in ("groundtruths", "detections")
        ]
        assert de.evaluate(*sides, protocol="voc12", iou=0.3).metrics["AP"] == pytest.approx(0.2456866804)


@pytest.mark.parametrize(
    ("path", "objects", "label", "box"),
    [
        (
            "label-studio/data_keypoints.json",
            1,
            "person",
            [0.3885 * 216, 0.0766 * 174, 0.47305 * 216, 0.5092 * 174],
        ),
        ("label-studio/data.json", 4, "parasites", [37.887 * 28, 71.767 * 28, 3.825 * 28, 4.554 * 28]),
        # 113.70 by 62.46 pixels from (62.91, 611.00), turned 31.67 degrees anticlockwise
        ("label-studio/data_obb.json", 25, "Butterfly", [62.91, 611 - 59.69, 96.77 + 32.79, 59.69 + 53.16]),
        ("label-studio/data_polygons.json", 1, "Airplane", [384, 63.37, 194.94, 293.39]),
        ("kitti/label_2", 6, "Pedestrian", [712.4, 143, 810.73 - 712.4, 307.92 - 143]),
        ("tf-csv/test_labels.csv", 44, "raccoon", [4, 4, 267, 176]),
        ("tf-csv/voc_xml", 5, "raccoon", [81, 88, 441, 320]),
    ],
)
def test_tool_exports_load(path, objects, label, box, public_data):
    dataset = de.read(public_data / "tool-exports" / path)
    assert (np.count_nonzero(~dataset.is_crowd), dataset.classes.labels[dataset.label[0]]) == (objects, label)
    assert dataset.boxes[0] == pytest.approx(box, abs=0.03)


def test_yolo_oriented_boxes_load_as_the_boxes_around_them(public_data):
    folder = public_data / "tool-exports" / "yolo-obb" / "test" / "labels"
    rows = np.array(
        [line.split() for path in sorted(folder.iterdir()) for line in path.read_text().splitlines()], float
    )
    corners = rows[:, 1:].reshape(-1, 4, 2)
    dataset = de.read(folder)
    assert dataset.boxes == pytest.approx(np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)]))
    assert (len(dataset.images), dataset.classes.labels.tolist()) == (16, ["crack", "dent", "hole", "leak"])
