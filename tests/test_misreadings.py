"""Misreadings that AP50 alone does not show, or that no option mends."""

import numpy as np
import pytest
from support import truth_of
from test_diagnosis import SIZE, corners, records, scene

import detect_eval as de


def without_sizes(truth):
    return truth | {"images": [{"id": image["id"]} for image in truth["images"]]}


def test_fractions_against_pixels_without_sizes():
    truth, columns = scene()
    truth, wrong = without_sizes(truth), records(columns | {"bbox": columns["bbox"] / SIZE})
    for stated in ({}, {"format": "coco"}):
        with pytest.raises(de.InputError, match=r"--normalized with --images or --image-sizes.*--pixels"):
            de.evaluate(truth, de.read(wrong, **stated))
    assert de.evaluate(truth, de.read(wrong, normalized=False)).metrics["AP"] == 0


def test_truth_in_fractions_against_pixels_without_sizes():
    truth, columns = scene()
    for entry in truth["annotations"]:
        entry["bbox"] = (entry["bbox"] / SIZE).tolist()
    with pytest.raises(de.InputError, match="--truth-normalized with"):
        de.evaluate(without_sizes(truth), columns)
    assert de.evaluate(without_sizes(truth), columns | {"bbox": columns["bbox"] / SIZE}).metrics["AP50"] > 0.7


def large_objects(noise):
    rng = np.random.default_rng(0)
    boxes = np.hstack([rng.uniform(40, 80, (40, 2)), rng.uniform(250, 350, (40, 2))])
    objects = ({"bbox": box, "image_id": at} for at, box in enumerate(boxes.tolist()))
    columns = {"image_id": range(40), "class": [1] * 40, "score": rng.random(40)}
    return truth_of(*objects, images=range(40)), columns | {"bbox": boxes + rng.normal(0, noise, boxes.shape)}


def test_corners_of_large_objects():
    truth, columns = large_objects(noise=2)
    wrong = columns | {"bbox": corners(columns["bbox"])}
    with pytest.raises(de.InputError, match=r"xyxy: AP50 would be 1.00, not 1.00, and AP75 1.00, not 0.0"):
        de.evaluate(truth, wrong)
    assert de.evaluate(truth, de.read(wrong, box_format="xywh")).metrics["AP50"] == 1


def test_corners_in_the_truth_of_large_objects():
    truth, columns = large_objects(noise=2)
    for entry in truth["annotations"]:
        entry["bbox"] = corners(np.array([entry["bbox"]]))[0].tolist()
    with pytest.raises(de.InputError, match="--truth-box-format xyxy"):
        de.evaluate(truth, columns)


@pytest.mark.parametrize("noise", [2, 10, 20, 30, 40, 80])
def test_large_objects_are_scored_however_loose_the_boxes(noise):
    assert de.evaluate(*large_objects(noise)).metrics["AP"] >= 0


@pytest.mark.parametrize("growth", [1.1, 1.2, 1.3, 1.6])
def test_boxes_that_are_merely_too_large_are_scored(growth):
    truth, columns = large_objects(noise=2)
    corner, sides = columns["bbox"][:, :2], columns["bbox"][:, 2:]
    boxes = np.hstack([corner - sides * (growth - 1) / 2, sides * growth])
    assert de.evaluate(truth, columns | {"bbox": boxes}).metrics["AP"] < 0.9


def test_corners_in_padilla_toy(public_data):
    truth = de.read(public_data / "padilla-toy" / "gts_vocpascal_format")
    right = de.evaluate(truth, public_data / "padilla-toy" / "dets_coco_format").predictions
    columns = {
        "image": np.array(right.images.texts)[right.image],
        "class": right.classes.labels[right.label],
        "score": right.scores,
    }
    with pytest.raises(de.InputError, match="--box-format xyxy"):
        de.evaluate(truth, columns | {"bbox": corners(right.boxes)})


def letterboxed(boxes, sizes, padded):
    factor = 416 / sizes.max(axis=1, keepdims=True)
    return np.hstack([boxes[:, :2] * factor + padded * (416 - sizes * factor) / 2, boxes[:, 2:] * factor])


@pytest.mark.parametrize(
    ("change", "look"),
    [
        (lambda boxes, sizes: corners(boxes)[:, [1, 0, 3, 2]], "ymin, xmin, ymax, xmax"),
        (lambda boxes, sizes: boxes * 0.5, "0.50 times as wide"),
        (lambda boxes, sizes: boxes / np.tile(sizes, 2) * 100, "stretched to about 100x100"),
        (lambda boxes, sizes: letterboxed(boxes, sizes, False), r"fitted into about 41\dx41\d:"),
        (lambda boxes, sizes: letterboxed(boxes, sizes, True), "and padded"),
    ],
)
def test_boxes_in_another_frame(change, look):
    truth, columns = scene(objects=1500, images=500)
    sizes = np.random.default_rng(0).integers(640, 1600, (501, 2))
    for image in truth["images"]:
        image["width"], image["height"] = sizes[image["id"]].tolist()
    wrong = columns | {"bbox": change(columns["bbox"], sizes[columns["image_id"]])}
    with pytest.raises(de.InputError, match=f"{look}.*pass --pixels"):
        de.evaluate(truth, wrong)
    assert de.evaluate(truth, de.read(wrong, normalized=False)).metrics["AP50"] < 0.1


def test_a_constant_guess_is_not_scaled_onto_the_objects():
    truth, columns = large_objects(noise=0)
    assert de.evaluate(truth, columns | {"bbox": [[30, 30, 150, 150]] * 40}).metrics["AP"] == 0


def test_file_stems_for_image_ids_among_many_images():
    truth, columns = scene(objects=6000, images=1000)
    for image in truth["images"]:
        image["file_name"] = f"{1001 - image['id']:04}.jpg"
    with pytest.raises(de.InputError, match="--format ultralytics"):
        de.evaluate(truth, records(columns | {"image_id": 1001 - columns["image_id"]}))


def test_image_ids_that_are_off_by_one():
    truth, columns = scene(objects=3000, images=500)
    late = [row | {"image_id": row["image_id"] - 1} for row in records(columns) if row["image_id"] > 1]
    assert "image ids look too low by 1" in de.evaluate(truth, late).notices[0]


def test_a_run_that_was_appended_to_another():
    truth, columns = scene()
    rows = records(columns)
    (notice,) = de.evaluate(truth, rows * 2).notices
    assert notice.startswith(f"{len(rows)} of the {2 * len(rows):,} boxes")
    assert de.evaluate(truth, rows + rows[:20]).notices == []


def test_names_in_place_of_category_ids():
    truth, columns = scene()
    named = [row | {"category_id": f"class {row['category_id']}"} for row in records(columns)]
    assert de.evaluate(truth, named).metrics["AP"] == de.evaluate(truth, columns).metrics["AP"]


@pytest.mark.parametrize("amount", [0.55, 0.7, 1.3, 1.5, 1.9])
@pytest.mark.parametrize("seed", range(3))
def test_a_detector_with_a_constant_bias_is_scored(seed, amount):
    for truth, columns in (large_objects(noise=seed), scene(seed, objects=60, images=30)):
        boxes = columns["bbox"]
        for biased in (
            boxes * [1, 1, amount, amount],
            boxes + np.array([40, 40, 0, 0]) * amount,
            boxes + np.array([0, 0, 40, 40]) * amount,
            np.tile([200, 200, 300, 300], (len(boxes), 1)),
        ):
            assert de.evaluate(truth, columns | {"bbox": biased}).metrics["AP"] < 0.9


def test_areas_as_fractions():
    truth, columns = scene()
    for entry in truth["annotations"]:
        entry["area"] = entry["bbox"][2] * entry["bbox"][3] / (640 * 480)
    assert "No area" in de.evaluate(truth, columns).notices[0]
