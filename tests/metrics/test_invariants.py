"""What must hold for every metric, and between them under every protocol."""

import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
from protocol_scenes import protocol_scene
from support import prediction, random_scene, truth_of
from task_scenes import PAIRINGS, SHAPE_TASKS, task_scene

import detect_eval as de
from detect_eval import threads
from detect_eval.output import plain
from detect_eval.overlap import prepare
from detect_eval.protocols import PROTOCOLS
from detect_eval.shapes import Polygons

BOX = [0, 0, 10, 10]
METRICS = {
    "counts": lambda result: result.counts(score=0.4),
    "image counts": lambda result: result.counts(score=0.4, level="image"),
    "class_counts": lambda result: result.class_counts(score=0.4),
    "macro": lambda result: result.macro(score=0.4),
    "per_image": lambda result: result.per_image(score=0.4)["f_score"],
    "pr": lambda result: result.pr_curve(),
    "image pr": lambda result: result.pr_curve(level="image"),
    "box roc": lambda result: result.roc_curve(),
    "image roc": lambda result: result.roc_curve(level="image"),
    "area roc": lambda result: result.roc_curve(level="area"),
    "froc": lambda result: result.froc_curve(),
    "score": lambda result: result.score_curve(beta=2),
    "best_threshold": lambda result: result.best_threshold(),
    "class_thresholds": lambda result: result.class_thresholds(max_fppi=1),
    "confusion": lambda result: result.confusion(score=0.4).matrix,
    "errors": lambda result: result.errors(),
    "match errors": lambda result: sorted(filter(None, result.matches()["error"])),
    "lrp": lambda result: result.lrp(),
    "calibration": lambda result: result.calibration(),
    "box_regression": lambda result: result.box_regression(),
    "count_regression": lambda result: result.count_regression(score=0.4),
}
every_metric = pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)


def leaves(value):
    if isinstance(value, dict | list):
        return [
            leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)
        ]
    return [value]


def assert_same(first, second):
    expected = [
        pytest.approx(leaf, rel=1e-9) if isinstance(leaf, float) else leaf for leaf in leaves(plain(second))
    ]
    assert leaves(plain(first)) == expected


@every_metric
def test_the_order_of_predictions_and_images_does_not_matter(metric):
    truth, results = random_scene(1, ties=False)
    shuffled = random.Random(0).sample(results, len(results))
    reordered = de.evaluate(truth | {"images": truth["images"][::-1]}, shuffled)
    assert_same(metric(reordered), metric(de.evaluate(truth, results)))


@every_metric
def test_the_type_of_image_ids_does_not_matter(metric):
    truth, results = random_scene(2)

    def renamed(entries, key):
        return [entry | {key: f"scene {entry[key]:04}"} for entry in entries]

    named = truth | {
        "images": renamed(truth["images"], "id"),
        "annotations": renamed(truth["annotations"], "image_id"),
    }
    assert_same(metric(de.evaluate(named, renamed(results, "image_id"))), metric(de.evaluate(truth, results)))


@every_metric
def test_how_work_is_split_between_threads_does_not_matter(metric, monkeypatch):
    scene = random_scene(3, images=12, objects=60, predictions=200)
    whole = metric(de.evaluate(*scene))
    monkeypatch.setattr(threads, "ROWS_PER_TASK", 7)
    de.set_threads(3)
    assert_same(metric(de.evaluate(*scene)), whole)


@every_metric
def test_the_thresholds_of_ap_do_not_matter(metric):
    scene = random_scene(4)
    assert_same(metric(de.evaluate(*scene, iou=0.9)), metric(de.evaluate(*scene)))


@every_metric
def test_predictions_past_the_cap_do_not_matter(metric):
    truth, results = random_scene(5, ties=False)
    capped = de.evaluate(truth, results, max_dets=2)
    kept = [entry for entry, within in zip(results, capped.matcher.ranking.within_cap, strict=True) if within]
    assert_same(metric(capped), metric(de.evaluate(truth, kept)))


@every_metric
def test_upright_oriented_boxes_score_as_boxes_do(metric):
    def with_corners(side):
        unit_square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        corners = side.boxes[:, None, :2] + unit_square * side.boxes[:, None, 2:]
        return replace(side, shapes=Polygons.of_corners(corners.reshape(-1, 8)))

    boxes = de.evaluate(*random_scene(11))
    sides = prepare(with_corners(boxes.truth), with_corners(boxes.predictions), "obb")
    oriented, half = de.Evaluation(*sides, "obb", boxes.protocol), boxes.truth.images.ids[:4]
    assert_same(metric(oriented.slice(half)), metric(boxes.slice(half)))


def test_earlier_questions_and_pickling_change_no_answer():
    scene = random_scene(6)
    used = de.evaluate(*scene)
    for iou in np.linspace(0, 1, 11).tolist():
        used.errors(iou, 0.3, 1), used.confusion(iou), used.lrp(iou)
        used.pr_curve(iou).score[:] = 0
    for metric in METRICS.values():
        assert_same(metric(used), metric(de.evaluate(*scene)))
        assert_same(metric(pickle.loads(pickle.dumps(used))), metric(used))


EMPTY = {
    "no predictions": (truth_of(BOX), []),
    "no objects": (truth_of(), [prediction(BOX)]),
    "neither": (truth_of(), []),
    "only a crowd": (truth_of({"bbox": BOX, "iscrowd": 1}), [prediction(BOX)]),
    "no images or classes": (truth_of(images=(), classes=()), []),
}


@pytest.mark.parametrize("scene", EMPTY.values(), ids=EMPTY)
def test_empty_input_scores_nothing(scene):
    result = de.evaluate(*scene)
    answers = {name: metric(result) for name, metric in METRICS.items()}
    assert answers["counts"].tp == answers["box_regression"].pairs == np.trace(answers["confusion"]) == 0
    assert not answers["box roc"].auc > 0
    assert not answers["froc"].log_average_miss_rate < 1
    assert not answers["lrp"].value < 1
    assert not any(cost > 0 for cost in answers["errors"].cost.values())


def test_a_perfect_detector():
    truth, _ = random_scene(7, images=20)
    truth["annotations"] = [entry for entry in truth["annotations"] if not entry["iscrowd"]]
    result = de.evaluate(truth, [entry | {"score": 1} for entry in truth["annotations"]])
    assert [result.roc_curve(level=level).auc for level in ("box", "image", "area")] == pytest.approx([1] * 3)
    assert result.best_threshold().f_score == 1
    assert not any(result.errors().counts.values())
    errors = result.lrp().value, result.calibration().ece, result.count_regression().rmse
    assert [*errors, result.froc_curve().log_average_miss_rate] == pytest.approx([0] * 4, abs=1e-9)


@pytest.mark.parametrize("protocol", [name for name in PROTOCOLS if name != "dota"])
@pytest.mark.parametrize("seed", range(4))
def test_every_view_agrees_with_the_counts(seed, protocol):
    truth, results = protocol_scene(seed)
    truth["images"] = [image | {"width": 250, "height": 250} for image in truth["images"]]
    assert_views_agree(de.evaluate(truth, results, protocol=protocol))


@pytest.mark.parametrize(("task", "protocol"), PAIRINGS)
def test_every_view_agrees_with_the_counts_for_every_task(task, protocol):
    result = de.evaluate(*task_scene(len(task + protocol)), task=task, protocol=protocol)
    assert min(result.counts().tp, result.counts().fp) > 0
    assert_views_agree(result)


def answers_of(result):
    has_area = result.task != "keypoints"
    return [metric(result) for name, metric in METRICS.items() if has_area or name != "area roc"]


@pytest.mark.parametrize("task", SHAPE_TASKS)
def test_order_threads_caps_slicing_and_pickling_matter_in_no_task(task, monkeypatch):
    truth, results = task_scene(0, ties=False)
    whole = de.evaluate(truth, results, task=task)
    expected = answers_of(whole)
    assert_same(answers_of(pickle.loads(pickle.dumps(whole))), expected)
    assert_same(answers_of(de.evaluate(truth, results[::-1], task=task, iou=0.9)), expected)

    capped = de.evaluate(truth, results, task=task, max_dets=2)
    kept = [entry for entry, within in zip(results, capped.matcher.ranking.within_cap, strict=True) if within]
    assert_same(answers_of(capped), answers_of(de.evaluate(truth, kept, task=task)))

    def later(entries):
        return [entry for entry in entries if entry["image_id"] > 2]

    part = truth | {"images": truth["images"][2:], "annotations": later(truth["annotations"])}
    assert_same(answers_of(whole.slice([3, 4])), answers_of(de.evaluate(part, later(results), task=task)))

    monkeypatch.setattr(threads, "ROWS_PER_TASK", 7)
    de.set_threads(3)
    assert_same(answers_of(de.evaluate(truth, results, task=task)), expected)


@pytest.mark.parametrize("task", SHAPE_TASKS)
@pytest.mark.parametrize(("objects", "predictions"), [(0, 0), (5, 0), (0, 5)])
def test_empty_input_scores_nothing_in_any_task(task, objects, predictions):
    result = de.evaluate(*task_scene(0, objects=objects, predictions=predictions), task=task)
    for part in (result, result.slice([])):
        counts, *_ = answers_of(part)
        assert counts.tp == part.box_regression().pairs == np.trace(part.confusion().matrix) == 0


@pytest.mark.parametrize("task", SHAPE_TASKS)
def test_a_perfect_detector_in_any_task(task):
    truth, _ = task_scene(1)
    entries = [each for each in truth["annotations"] if not each["iscrowd"] and any(each["keypoints"][2::3])]
    result = de.evaluate(
        truth | {"annotations": entries}, [each | {"score": 1} for each in entries], task=task
    )
    assert result.best_threshold().f_score == 1
    assert not any(result.errors().counts.values())
    assert [result.lrp().value, result.box_regression().width.rmse] == pytest.approx([0, 0], abs=1e-9)
    assert task == "keypoints" or result.roc_curve(level="area").auc == pytest.approx(1)


def assert_views_agree(whole):
    assert whole.errors().ap == pytest.approx(whole.metrics["AP50"])
    for result, iou, score in [
        (whole, 0.5, None),
        (whole, 0.33, 0.4),
        (whole.slice(size=(30, 6000)), 0.75, 0.2),
    ]:
        counts, classes = result.counts(iou, score), result.class_counts(iou, score)
        matrix = result.confusion(iou, score).matrix
        np.testing.assert_equal(matrix.diagonal(), [*classes["tp"], 0])
        np.testing.assert_equal(matrix.sum(axis=1)[:-1], classes["tp"] + classes["fn"])
        np.testing.assert_equal(matrix.sum(axis=0)[:-1], classes["tp"] + classes["fp"])

        table, images = result.matches(iou, score), result.per_image(iou, score)
        for name in ("tp", "fp", "fn"):
            assert len(table.where(outcome=name.upper())) == images[name].sum() == getattr(counts, name)
        errors = result.errors(iou, score)
        assert {name: len(table.where(error=name)) for name in errors.counts} == errors.counts
        assert sum(errors.counts.values()) - errors.counts["missed"] == counts.fp
        assert errors.counts["missed"] <= counts.fn
        assert result.calibration(iou, score=score).count.sum() == counts.tp + counts.fp
        assert result.box_regression(iou, score).pairs == counts.tp

        for level in ["box", "image"] + ["area"] * (result.task != "keypoints"):
            roc = result.roc_curve(iou, level)
            assert not (np.diff([roc.fpr, roc.tpr]) < 0).any()
            if level != "area":
                at = len(roc.score) // 2
                there = result.counts(iou, roc.score[at], level=level)
                np.testing.assert_equal([there.fpr, there.tpr], [roc.fpr[at], roc.tpr[at]])
