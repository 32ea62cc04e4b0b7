import json

import numpy as np
import pytest
from support import FIXTURES, oracle_metrics, prediction, random_scene, run_pycocotools, truth_of

import detect_eval as de
from detect_eval.output import plain

BOX = [0, 0, 10, 10]


@pytest.fixture(scope="module")
def fruit():
    return de.evaluate(FIXTURES / "truth.json", FIXTURES / "predictions/color.json")


def cut_down(truth, results, ids):
    objects, kept = (
        [entry for entry in side if entry["image_id"] in ids] for side in (truth["annotations"], results)
    )
    return truth | {
        "images": [image for image in truth["images"] if image["id"] in ids],
        "annotations": objects,
    }, kept


@pytest.mark.parametrize("seed", range(6))
def test_a_slice_equals_an_evaluation_of_those_images(seed):
    truth, results = random_scene(seed, images=10)
    ids = [image["id"] for image in truth["images"][::2]]
    part, expected = de.evaluate(truth, results).slice(ids), de.evaluate(*cut_down(truth, results, ids))
    np.testing.assert_equal(part.metrics, expected.metrics)
    assert plain(part.matches()) == plain(expected.matches())


@pytest.mark.parametrize("seed", range(6))
def test_size_slices_agree_with_pycocotools(seed):
    scene = random_scene(seed)
    result, expected = de.evaluate(*scene), oracle_metrics(run_pycocotools(*scene))
    for name, size in {"s": (0, 32**2), "m": (32**2, 96**2), "l": (96**2, np.inf)}.items():
        metrics = result.slice(size=size).metrics
        np.testing.assert_allclose(
            [metrics["AP"], metrics["AR100"]], [expected[f"AP{name}"], expected[f"AR{name}"]]
        )


def test_slices_by_attribute(fruit):
    truth, results = (
        json.loads((FIXTURES / name).read_text()) for name in ("truth.json", "predictions/color.json")
    )
    ids = [image["id"] for image in truth["images"] if image["lighting"] == "dusk"]
    dusk, parts = fruit.slice(where={"lighting": "dusk"}), fruit.slice_by("lighting")
    assert dusk.metrics == parts["dusk"].metrics == de.evaluate(*cut_down(truth, results, ids)).metrics
    assert parts["day"].counts().tp + dusk.counts().tp == fruit.counts().tp
    assert fruit.slice(where={"lighting": ["day", "dusk"]}).metrics == fruit.metrics


def test_slices_of_slices_and_their_heading(fruit):
    twice = fruit.slice(size=(0, 5000)).slice(where={"lighting": "dusk"}, size=(500, 9000))
    assert twice.counts() == fruit.slice(where={"lighting": "dusk"}, size=(500, 5000)).counts()
    assert "Slice: area 0 to 5000; area 500 to 9000; lighting = dusk" in str(twice)
    assert twice.notices == []


def test_images_by_name_or_id_count_once(fruit):
    assert fruit.slice(["002.jpg", 2, "3", np.int64(5)]).truth.images.ids.tolist() == [2, 3, 5]
    assert np.isnan(fruit.slice([]).metrics["AP"])


def test_attributes_that_are_lists_numbers_flags_or_missing():
    truth = truth_of(BOX, images=range(1, 6))
    for image, value in zip(truth["images"], [["rain", "fog"], "fog", 3.0, True], strict=False):
        image["tag"] = value
    result = de.evaluate(truth, [prediction(BOX)])
    ids = {value: part.truth.images.ids.tolist() for value, part in result.slice_by("tag").items()}
    assert ids == {"rain": [1], "fog": [1, 2], 3: [3], True: [4], None: [5]}
    assert result.slice(where={"tag": ["3", "true", None]}).truth.images.ids.tolist() == [3, 4, 5]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ({"images": [1, 999]}, "No single image has the id or name 999"),
        ({"where": {"weather": "rain"}}, "The attributes: .*'lighting'"),
        ({"where": {"lighting": "night"}}, "The values: 'day', 'dusk'"),
        ({"where": "lighting"}, "where must be a dict"),
        ({"size": (9, 1)}, "size must be"),
        ({"size": 32}, "size must be"),
    ],
)
def test_bad_conditions_are_named(fruit, condition, words):
    with pytest.raises(de.InputError, match=words):
        fruit.slice(**condition)
