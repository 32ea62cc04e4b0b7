import copy
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import oracle_metrics, random_scene, run_pycocotools

import detect_eval as de
from detect_eval.protocols import PROTOCOLS
from detect_eval.streaming import Evaluator

BOX_PROTOCOLS = [name for name, rules in PROTOCOLS.items() if "bbox" in rules.tasks]
TARGET = {"boxes": [[0, 0, 10, 10]], "labels": [1]}
HIT = TARGET | {"scores": [0.9]}
MISS = HIT | {"boxes": [[50, 50, 60, 60]]}
NOTHING = {"boxes": [], "labels": [], "scores": []}


def fed(predictions, targets, size=2, **options):
    evaluator = Evaluator(**options)
    for first in range(0, len(targets), size):
        evaluator.update(predictions[first : first + size], targets[first : first + size])
    return evaluator


@pytest.mark.parametrize("protocol", BOX_PROTOCOLS)
@pytest.mark.parametrize("seed", [0, 1, 3])
def test_equals_one_shot_under_every_protocol(protocol, seed, tied_scene, per_image, assert_same_numbers):
    truth, results = tied_scene(seed)
    result = fed(*per_image(truth, results), 3, protocol=protocol, names=truth["categories"]).compute()
    expected = de.evaluate(truth, results, protocol=protocol)
    assert isinstance(result, de.Evaluation)
    assert_same_numbers(result, expected)
    np.testing.assert_equal(result.confusion(0.33).matrix, expected.confusion(0.33).matrix)


@pytest.mark.parametrize("seed", range(8))
def test_equals_pycocotools(seed, per_image):
    truth, results = random_scene(seed)
    for row in [*truth["annotations"], *results]:
        row["bbox"] = [round(value * 8) / 8 for value in row["bbox"]]  # exact as corners too
    expected = oracle_metrics(run_pycocotools(truth, results))
    assert fed(*per_image(truth, results)).compute().metrics == pytest.approx(
        expected, abs=1e-12, nan_ok=True
    )


def test_any_order_batch_sizes_and_merges(tied_scene, per_image, assert_same_numbers):
    truth, results = tied_scene(2)
    predictions, targets = per_image(truth, results)
    expected = de.evaluate(truth, results)

    @given(
        st.permutations(range(8)),
        st.lists(st.integers(0, 7), max_size=4),
        st.integers(0, 8),
        st.integers(1, 9),
    )
    def check(order, repeats, cut, size):
        parts = order[:cut], order[cut:] + repeats
        first, second = (
            fed(
                [predictions[at] for at in part],
                [targets[at] for at in part],
                size,
                names=truth["categories"],
            )
            for part in parts
        )
        result = first.merge(pickle.loads(pickle.dumps(second))).compute()
        assert_same_numbers(result, expected)
        assert result.notices == expected.notices

    check()


def test_without_ids_ties_go_by_arrival():
    # One object an image. Hit then miss: precision 1 up to recall 0.5. Miss then hit: precision 0.5.
    assert fed([HIT, MISS], [TARGET] * 2, 1).compute().metrics["AP"] == pytest.approx(51 / 101)
    merged = fed([MISS], [TARGET]).merge(fed([HIT], [TARGET]))
    assert merged.compute().metrics["AP"] == pytest.approx(25.5 / 101)


def test_ids_may_be_text_arrays_or_an_argument():
    evaluator = Evaluator()
    evaluator.update([HIT, HIT], [TARGET | {"image_id": "a.jpg"}, TARGET | {"image_id": np.array([7])}])
    evaluator.update(HIT | {"image_id": 10}, TARGET)
    evaluator.update([HIT], [TARGET], image_ids=np.array([8.0]))
    assert evaluator.compute().per_image()["image_id"].tolist() == [7, 8, 10, "a.jpg"]


def test_copies_what_it_keeps_and_changes_nothing(tied_scene, per_image, assert_same_numbers):
    truth, results = tied_scene(1)
    predictions, targets = per_image(truth, results)
    before, expected = copy.deepcopy((predictions, targets)), de.evaluate(truth, results, protocol="lvis")
    evaluator = fed(predictions, targets, 1, protocol="lvis", names=truth["categories"])
    np.testing.assert_equal((predictions, targets), before)
    for entry in predictions + targets:
        for value in entry.values():
            if isinstance(value, list):
                value.clear()
            elif isinstance(value, np.ndarray):
                value[...] = 0
        entry.clear()
    assert_same_numbers(evaluator.compute(), expected)


def test_compute_midway_reset_and_merge_leave_others_alone():
    evaluator, other = fed([HIT], [TARGET]), fed([NOTHING], [TARGET])
    early = evaluator.compute()
    assert evaluator.merge(other).compute().counts() == de.Counts(1, 0, 1, 0)
    evaluator.reset()
    assert np.isnan(evaluator.compute().metrics["AP"])
    assert (early.counts(), other.compute().counts()) == (de.Counts(1, 0, 0, 0), de.Counts(0, 0, 1, 0))


@pytest.mark.parametrize("empty", [[], np.empty(0), np.empty((0, 4), np.float32), np.empty((1, 0))])
def test_ways_to_write_nothing(empty):
    evaluator = fed(
        [NOTHING | {"boxes": empty}, HIT, {"boxes": empty}], [TARGET, {"boxes": empty}, TARGET], 3
    )
    evaluator.update([], [])
    assert evaluator.compute().counts() == de.Counts(0, 1, 2, 0)


@pytest.mark.parametrize(
    ("box_format", "box"),
    [("xyxy", [10, 20, 40, 60]), ("xywh", [10, 20, 30, 40]), ("cxcywh", [25, 40, 30, 40])],
)
def test_box_formats(box_format, box):
    result = fed([HIT | {"boxes": [box]}], [TARGET | {"boxes": [box]}], box_format=box_format).compute()
    assert result.truth.boxes.tolist() == result.predictions.boxes.tolist() == [[10, 20, 30, 40]]


def test_half_precision_is_widened_before_any_arithmetic():
    boxes = np.array([[0.25, 0.25, 2048, 2048]], np.float16)
    assert fed([HIT | {"boxes": boxes}], [TARGET]).compute().predictions.area.tolist() == [2047.75**2]


def test_optional_keys_on_some_images_only():
    targets = [TARGET | {"area": [5000], "iscrowd": [False]}, TARGET, TARGET | {"iscrowd": [1]}]
    truth = fed([HIT] * 3, targets, 3).compute().truth
    assert (truth.area.tolist(), truth.is_crowd.tolist()) == ([5000, 100, 100], [False, False, True])


def test_facts_about_images_serve_slices_and_area_roc():
    facts = {"width": 20, "height": 20, "file_name": "same.jpg"}
    targets = [TARGET | facts | {"lighting": "day"}, TARGET | facts | {"lighting": "dusk"}]
    result = fed([HIT, NOTHING], targets).compute()
    assert {key: part.metrics["AP"] for key, part in result.slice_by("lighting").items()} == {
        "day": 1,
        "dusk": 0,
    }
    assert result.roc_curve(level="area").tpr[1:].min() <= 0.5 == result.counts().recall
    assert result.per_image()["file_name"].tolist() == ["same.jpg"] * 2


@pytest.mark.parametrize("names", [["other", "cat"], {1: "cat"}, [{"id": 1, "name": "cat"}]])
def test_names(names):
    assert fed([HIT], [TARGET], names=names).compute().counts(label="cat").tp == 1


def test_a_repeat_with_other_predictions_keeps_the_first_and_says_so():
    evaluator = fed([HIT, HIT, MISS], [TARGET | {"image_id": id_} for id_ in (5, 6, 5)])
    with warnings.catch_warnings(action="error"):  # a sampler's padding
        result = evaluator.compute()
    assert result.counts() == de.Counts(2, 0, 0, 0)
    assert "reset()" in result.notices[0]


def test_an_epoch_without_reset_warns():
    targets = [TARGET | {"image_id": id_} for id_ in range(3)]
    evaluator = fed([MISS] * 3, targets)
    evaluator.update([HIT] * 3, targets)
    with pytest.warns(UserWarning, match=r"3 images .* reset\(\)"):
        assert evaluator.compute().metrics["AP"] == 0


@pytest.mark.parametrize("values", [["day", np.str_("dusk")], np.arange(2), np.float32([0.5, 1.5])])
def test_attributes_may_be_numpy_scalars(values):
    result = fed([HIT, NOTHING], [TARGET | {"camera": value} for value in values]).compute()
    assert {key: part.metrics["AP"] for key, part in result.slice_by("camera").items()} == {
        values[0]: 1,
        values[1]: 0,
    }


def test_padded_targets_get_a_notice():
    padded = {"boxes": [[0, 0, 10, 10], [0, 0, 0, 0]], "labels": [1, -1]}
    (notice,) = fed([HIT, HIT], [TARGET, padded]).compute().notices
    assert "1 object, first at the targets: image 1, row 1" in notice
    assert not fed([HIT], [padded | {"iscrowd": [0, 1]}]).compute().notices


CORNERS = {"boxes": [[60, 60, 90, 90]], "labels": [1], "scores": [0.1], "width": 100, "height": 100}
TWO = {"boxes": [[0, 0, 10, 10], [20, 20, 30, 30]], "labels": [1, 1], "scores": [0.1, 0.2]}


@pytest.mark.parametrize(
    ("predictions", "targets", "options", "ending"),
    [
        ([HIT, *[NOTHING] * 4], [TARGET] * 5, {}, "so those objects are missed."),
        ([TWO], [TWO], {"max_dets": 1}, "Raise max_dets."),
        ([CORNERS] * 30, [CORNERS] * 30, {"box_format": "xywh"}, "as corners none would."),
    ],
)
def test_notices_name_no_command_line_flag(predictions, targets, options, ending):
    notices = fed(predictions, targets, **options).compute().notices
    assert notices[0].endswith(ending) and "--" not in "".join(notices)


@pytest.mark.parametrize(
    ("key", "change", "notice"),
    [
        ("labels", lambda labels: labels - 1, "too low by 1"),
        ("boxes", lambda boxes: boxes - np.tile(boxes[:, :2], 2) * [0, 0, 1, 1], "look like xywh"),
        ("boxes", lambda boxes: boxes / 1000, "look normalised"),
    ],
)
def test_an_evident_misreading_is_a_notice_and_never_an_error(key, change, notice, per_image):
    truth, _ = random_scene(1, images=30, objects=60, classes=5)
    for row in truth["annotations"]:
        row["bbox"][0] += 200
    predictions, targets = per_image(
        truth, [row | {"score": row["id"] / 100} for row in truth["annotations"]]
    )
    evaluator = fed([found | {key: change(found[key])} for found in predictions], targets)
    result = evaluator.compute()
    assert notice in result.notices[0] and "--" not in result.notices[0]
    assert de.evaluate(*evaluator.datasets()).metrics["AP"] == result.metrics["AP"] < 0.2


def test_a_negative_prediction_is_a_false_positive_with_its_place():
    backwards = {"boxes": [[0, 0, 10, 10], [9, 9, 1, 1]], "scores": [0.9, 0.1], "labels": [1, 1]}
    result = fed([HIT, backwards], [TARGET | {"image_id": 9}, TARGET | {"image_id": 4}]).compute()
    assert result.counts() == de.Counts(2, 1, 0, 0)
    assert "image 4, row 1" in result.notices[-1]


@pytest.mark.parametrize(
    ("prediction", "target", "message"),
    [
        (HIT | {"scores": [np.nan]}, {}, r'predictions\[1\]\["scores"\]\[0\] is nan'),
        (HIT | {"boxes": [[0, 0, np.inf, 1]]}, {}, r'predictions\[1\]\["boxes"\]\[0\].*finite'),
        (HIT | {"boxes": [[0, 0, np.nan, 1]]}, {}, "finite"),
        (HIT | {"boxes": [[0, 0, 1, 1, 0.5]]}, {}, r"shape \(1, 5\)"),
        (HIT | {"boxes": [0, 0, 1, 1]}, {}, r"shape \(4,\)"),
        (HIT | {"boxes": [[0, 0, 1, 1], [0]]}, {}, "array of numbers"),
        (HIT | {"boxes": 3}, {}, "a row for each object"),
        (HIT | {"boxes": []}, {}, "with 0 objects"),
        (HIT | {"scores": [0.1, 0.2]}, {}, r'predictions\[1\]\["scores"\] has shape \(2,\)'),
        (HIT | {"scores": np.array(0.5)}, {}, r"has shape \(\)"),
        (HIT | {"labels": [0.9]}, {}, "whole number"),
        (HIT | {"labels": ["cat"]}, {}, "array of numbers"),
        (HIT | {"image_id": 4}, {}, "same order"),
        (TARGET, {}, r'predictions\[1\] has no "scores"'),
        ({"bboxes": [[0, 0, 1, 1]]}, {}, "has no \"boxes\". Its keys: 'bboxes'"),
        (None, {}, r"predictions\[1\] is of type NoneType"),
        (HIT, {"boxes": [[20, 20, 10, 10]]}, r'targets\[1\]\["boxes"\]\[0\].*box_format'),
        (HIT, {"area": [-1]}, "not negative"),
        (HIT, {"iscrowd": [2]}, "0 or 1"),
        (HIT, {"width": 0}, "positive"),
        (HIT, {"image_id": None}, r'targets\[1\] has no "image_id"'),
        (HIT, {"image_id": [1, 2]}, "one number or text"),
        (HIT, {"image_id": 1, "labels": [2]}, "Image 1 comes twice"),
        (HIT, {"image_id": 2, "iscrowd": [1]}, "Image 2 comes twice"),
    ],
)
def test_a_refused_batch_leaves_the_state_as_it_was(prediction, target, message):
    evaluator = fed([HIT], [TARGET | {"image_id": 1}])
    state = pickle.dumps(evaluator)
    with pytest.raises(de.InputError, match=message):
        evaluator.update([MISS, prediction], [TARGET | {"image_id": 2}, TARGET | {"image_id": 3} | target])
    assert pickle.dumps(evaluator) == state


def test_lengths_that_only_add_up_are_refused():
    two = {"boxes": [[0, 0, 1, 1]] * 2, "labels": [1, 1], "scores": [0.5]}
    with pytest.raises(de.InputError, match=r'predictions\[0\]\["scores"\]'):
        fed([two, HIT | {"scores": [0.5, 0.5]}], [TARGET] * 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([HIT], [TARGET] * 2), "predictions for 1 image and targets for 2"),
        (([TARGET], [HIT]), 'predictions.0. has no "scores"'),
        ((None, [TARGET]), "must be a list"),
        (([HIT], [TARGET], [1, 2]), "2 ids for 1 image"),
        (([HIT], [TARGET], [1]), "others have none"),
    ],
)
def test_refused_calls(arguments, message):
    with pytest.raises(de.InputError, match=message):
        fed([HIT], [TARGET]).update(*arguments)


def test_lvis_asks_for_verified_labels_at_once():
    with pytest.raises(de.InputError, match="neg_category_ids"):
        fed([HIT], [TARGET], protocol="lvis")
    with pytest.raises(de.InputError, match="list of labels"):
        fed([HIT], [TARGET | {"neg_category_ids": 3}], protocol="lvis")


def test_a_refused_merge_leaves_the_state_as_it_was():
    evaluator, fine = fed([HIT], [TARGET | {"image_id": 1}]), fed([HIT], [TARGET | {"image_id": 2}])
    state = pickle.dumps(evaluator)
    for other, message in [
        (fed([HIT], [TARGET | {"image_id": 2, "labels": [3]}]), "comes twice"),
        (fed([HIT], [TARGET]), "others have none"),
        (Evaluator(iou=0.5), "different options"),
        ([fine], "takes Evaluators"),
    ]:
        with pytest.raises(de.InputError, match=message):
            evaluator.merge(fine, other)
        assert pickle.dumps(evaluator) == state


@pytest.mark.parametrize(
    "options",
    [
        {"task": "boxes"},
        {"protocol": "voc"},
        {"protocol": "dota", "task": "bbox"},
        {"iou": 50},
        {"box_format": "ltrb"},
        {"names": "cat"},
        {"names": {"cat": 0}},
        {"sigmas": [0.1]},
    ],
)
def test_bad_options_fail_before_the_loop(options):
    with pytest.raises(de.InputError):
        Evaluator(**options)


def test_loads_no_other_library():
    code = (
        "import sys; from detect_eval.streaming import Evaluator; e = Evaluator();"
        f"e.update([{HIT}], [{TARGET}]); e.gather().compute();"
        "print(*{'torch', 'dask', 'supervision', 'pycocotools'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
