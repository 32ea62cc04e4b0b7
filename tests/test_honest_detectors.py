"""Detectors with faults of their own, in scenes that make another reading look good, must get their score."""

import numpy as np
import pytest
from test_diagnosis import scene

import detect_eval as de

SIZE = np.array([640, 480])


def layout(rng, kind, count):
    """Boxes as fractions of the image."""
    low, high = {"anywhere": (0.03, 0.3), "large": (0.5, 0.9), "alike": (0.13, 0.15)}.get(kind, (0.25, 0.4))
    sides = rng.uniform(low, high, (count, 2))
    corners = {
        "centred": 0.5 - sides / 2 + rng.normal(0, 0.04, (count, 2)),
        "top left": rng.uniform(0, 0.2, (count, 2)),
        "alike": rng.normal(0.02, 0.005, (count, 2)),
    }
    return np.hstack([corners.get(kind, rng.uniform(0, 1 - sides)), sides])


def sides_of(kind, images, per_image, seed=0):
    """The truth, and a good detector's columns."""
    rng = np.random.default_rng(seed)
    count = images * per_image
    boxes = layout(rng, kind, count) * np.tile(SIZE, 2)
    columns = {"image_id": np.arange(count) // per_image, "class_id": rng.integers(3, size=count)}
    truth = de.read(columns | {"bbox": boxes}, image_sizes=dict.fromkeys(range(images), SIZE))
    noise = rng.normal(0, 0.03, boxes.shape) * np.tile(boxes[:, 2:], 2)
    return truth, columns | {"bbox": boxes + noise, "score": rng.random(count)}


@pytest.mark.parametrize(("images", "per_image"), [(1, 30), (20, 1), (20, 8)])
@pytest.mark.parametrize("kind", ["anywhere", "large", "centred", "top left", "alike"])
def test_a_biased_detector_is_scored(kind, images, per_image):
    truth, columns = sides_of(kind, images, per_image)
    boxes = columns["bbox"]
    for biased in [
        boxes * [1, 1, 1.5, 1.5],
        boxes * [1, 1, 2.1, 2.1],
        boxes * [1, 1, 1, 0.4],
        boxes + np.array([-40, -40, 80, 80]),
        boxes + np.tile(boxes[:, 2:], 2) * [0.33, 0.33, 0, 0],
        np.random.default_rng(0).normal([0, 0, *SIZE], 15, boxes.shape),
    ]:
        assert de.evaluate(truth, columns | {"bbox": biased}).metrics["AP"] < 0.5


@pytest.mark.parametrize("images", [1, 10])
@pytest.mark.parametrize("factor", [0.5, 1.6])
def test_resized_boxes_in_a_dense_scene_are_refused(factor, images):
    truth, columns = sides_of("anywhere", images, 100)
    with pytest.raises(
        de.InputError, match=rf"{factor:.1f}\d times as wide|{factor - 0.1:.1f}9 times as wide"
    ):
        de.evaluate(truth, columns | {"bbox": columns["bbox"] * factor})


def notices_with_classes(table):
    truth, columns = scene(objects=600, images=200, class_ids=range(10))
    meant = np.array([table.get(id_, id_) for id_ in range(10)])
    return de.evaluate(truth, columns | {"category_id": meant[columns["category_id"]]}).notices


def test_swapped_classes_get_a_notice():
    (notice,) = notices_with_classes({3: 7, 7: 3})
    assert "2 classes look swapped" in notice
    assert "'class 3' on 'class 7', 'class 7' on 'class 3'" in notice


def test_a_class_that_is_taken_for_another_is_no_swap():
    assert notices_with_classes({3: 7, 7: 8}) == []


@pytest.mark.parametrize("count", [6, 9, 10])
def test_even_a_handful_of_centres_is_not_scored_as_corners(count):
    truth, columns = sides_of("anywhere", count, 1)
    centres = columns | {"bbox": truth.boxes + np.tile(truth.boxes[:, 2:], 2) * [0.5, 0.5, 0, 0]}
    with pytest.raises(de.InputError, match=r"look like cxcywh: AP50 would be 1\.00, not 0\.00"):
        de.evaluate(truth, centres)


def test_an_ap_that_only_the_cap_keeps_low_starts_no_search(monkeypatch):
    corners = 30.0 * np.stack(np.divmod(np.arange(400), 20), axis=1)
    objects = {"image_id": [1] * 400, "class_id": [1] * 400, "bbox": np.hstack([corners, [[20, 20]] * 400])}
    good = objects | {"score": np.random.default_rng(0).random(400)}
    with pytest.raises(de.InputError, match=r"look like cxcywh: AP50 would be 0\.26"):
        de.evaluate(objects, good | {"bbox": objects["bbox"] + [10, 10, 0, 0]})
    monkeypatch.delattr("detect_eval.diagnosis.search.any_misreading")
    assert de.evaluate(objects, good).metrics["AP50"] == pytest.approx(26 / 101)
