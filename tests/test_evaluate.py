"""de.evaluate on cases worked out by hand, its differences from pycocotools, and its errors."""

import copy
import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from support import prediction, random_scene, truth_of

import detect_eval as de

BOX, ELSEWHERE = [10, 10, 40, 40], [300, 300, 40, 40]


def test_hit_false_alarm_hit():
    # The envelope is 1 up to recall 0.5 (51 points) and 2/3 beyond (50 points).
    other = [100, 100, 40, 40]
    results = [prediction(BOX, 0.9), prediction(ELSEWHERE, 0.8), prediction(other, 0.7)]
    metrics = de.evaluate(truth_of(BOX, other), results).metrics
    assert list(metrics) == "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl".split()  # noqa: SIM905
    assert metrics["AP"] == metrics["APm"] == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert (metrics["AR1"], metrics["AR10"]) == (0.5, 1)
    assert math.isnan(metrics["APs"])


def test_no_predictions_score_zero():
    result = de.evaluate(truth_of(BOX), [])
    assert result.metrics["AP"] == result.metrics["AR100"] == 0
    assert [row["outcome"] for row in result.matches()] == ["FN"]


@pytest.mark.parametrize("truth", [truth_of(), truth_of(images=(), classes=())])
def test_nothing_at_all_is_undefined(truth):
    result = de.evaluate(truth, [])
    assert np.isnan(list(result.metrics.values())).all()
    assert len(result.matches()) == 0


@pytest.mark.parametrize("ids", [(0, 1), (7, 7), (None, None)])
def test_annotation_ids_do_not_matter(ids):
    truth = truth_of({"bbox": BOX, "id": ids[0]}, {"bbox": ELSEWHERE, "id": ids[1]})
    assert de.evaluate(truth, [prediction(BOX), prediction(ELSEWHERE)]).metrics["AP"] == 1


def test_ap_uses_the_largest_cap():
    boxes = [[50 * at, 0, 40, 40] for at in range(150)]
    metrics = de.evaluate(truth_of(*boxes), [prediction(box) for box in boxes], max_dets=[300, 100]).metrics
    assert (metrics["AP"], metrics["AR100"], metrics["AR300"]) == pytest.approx((1, 2 / 3, 1))


@pytest.mark.parametrize("size", [(-40, 40), (40, -40), (-40, -40)])
def test_a_prediction_of_negative_size_is_a_false_positive(size):
    result = de.evaluate(truth_of(BOX), [prediction([50, 50, *size], 0.9), prediction(BOX, 0.8)])
    assert result.metrics["AP"] == 0.5


def test_tied_scores_go_by_the_numeric_value_of_text_ids():
    truth = truth_of({"bbox": BOX, "image_id": "9"}, images=("10", "9"))
    results = [prediction(BOX, image="10"), prediction(BOX, image="9")]
    assert de.evaluate(truth, results).metrics["AP"] == 1


def test_files_objects_and_datasets_agree_and_stay_unchanged(tmp_path):
    scene = random_scene(0)
    before = copy.deepcopy(scene)
    paths = tmp_path / "truth.json", tmp_path / "results.json"
    for path, content in zip(paths, scene, strict=True):
        path.write_text(json.dumps(content))
    expected = de.evaluate(*scene)
    for inputs in [paths, map(str, paths), map(de.read, paths), map(de.read, scene)]:
        np.testing.assert_equal(de.evaluate(*inputs).matches().columns, expected.matches().columns)
    assert scene == before


def test_numpy_values_in_records():
    record = {
        "image_id": np.int64(1),
        "category_id": np.uint8(1),
        "bbox": np.float32(BOX),
        "score": np.float32(1),
    }
    assert de.evaluate(truth_of(BOX), [record]).metrics["AP"] == 1


def test_a_threshold_outside_the_table_is_matched_on_demand():
    result = de.evaluate(truth_of([0, 0, 10, 10]), [prediction([0, 0, 10, 3])])
    assert [result.counts(iou=iou).tp for iou in (0.3, 0.31, 0.5)] == [1, 0, 0]


def test_a_result_survives_pickling():
    result = de.evaluate(*random_scene(0))
    assert pickle.loads(pickle.dumps(result)).counts(iou=0.3) == result.counts(iou=0.3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"score": None}, '"score" is None'),
        ({"score": float("nan")}, '"score" is nan, which is not finite'),
        ({"bbox": [0, 0, float("inf"), 1]}, '"bbox" .* not finite'),
        ({"bbox": [0, 0, 1e200, 1]}, '"bbox" .* past the limit'),
        ({"bbox": [0, 0, 1]}, '"bbox" .* a list of 4 numbers'),
        ({"bbox": ...}, '"bbox" is missing'),
        ({"image_id": 99}, "99 is an unknown image"),
        ({"category_id": [1]}, '"category_id" is'),
    ],
)
def test_a_bad_record_is_named(tmp_path, cli, change, cause):
    bad = {key: value for key, value in (prediction(BOX) | change).items() if value is not ...}
    (truth := tmp_path / "truth.json").write_text(json.dumps(truth_of(BOX)))
    (results := tmp_path / "results.json").write_text(json.dumps([prediction(BOX), bad]))
    with pytest.raises(de.InputError, match=rf"results\.json: record 1 .*{cause}") as error:
        de.evaluate(truth, results)
    assert cli("evaluate", truth, results) == (2, "", f"Error: {error.value}\n")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(de.InputError, match=r"absent\.json"):
        de.evaluate(truth_of(BOX), tmp_path / "absent.json")


@pytest.mark.parametrize(
    "options",
    [
        {"iou": 50},
        {"iou": []},
        {"iou": "0.5"},
        {"max_dets": 0},
        {"max_dets": [1.5]},
        {"task": "x"},
        {"protocol": "x"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(de.InputError, match=next(iter(options))):
        de.evaluate(truth_of(BOX), [], **options)


def test_importing_loads_no_library_but_numpy():
    code = (
        "import sys, numpy; before = set(sys.modules); import detect_eval;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert {name for name in loaded.split() if "cython" not in name} - {"numpy"} == {"detect_eval"}
