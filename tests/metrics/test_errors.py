from dataclasses import replace
from math import isnan

import numpy as np
import pytest
from support import prediction, random_scene, truth_of

import detect_eval as de
from detect_eval.metrics.error_types import ERROR_TYPES

BOX, ELSEWHERE = [0, 0, 10, 10], [300, 300, 10, 10]


def dog(box):
    return {"bbox": box, "category_id": 2}


@pytest.fixture
def one_of_each():
    cats = [[20 * at, 0, 10, 10] for at in range(4)]
    results = [
        prediction(cats[0], 0.9),
        prediction([20, 0, 10, 3], 0.8),
        prediction(cats[2], 0.7, label=2),
        prediction([60, 0, 10, 3], 0.6, label=2),
        prediction(cats[0], 0.5),
        prediction(ELSEWHERE, 0.95),
    ]
    return de.evaluate(truth_of(*cats), results)


def test_each_type_by_hand(one_of_each):
    table = one_of_each.matches()
    assert table["error"].tolist() == [None, *ERROR_TYPES[:5], None, None, "missed"]
    assert one_of_each.error_labels().target.tolist() == [-1, 1, 2, 3, 0, -1]
    errors = one_of_each.errors()
    assert errors.counts == dict.fromkeys(ERROR_TYPES, 1)
    assert errors.ap == pytest.approx(26 / 2 / 101)
    # The cats rank: background, hit, localization, (classification), duplicate. Sums over 101 recalls:
    fixed = [51 * 2 / 3, 51 * 2 / 4, 26 / 2, 26 / 2, 26, 34 / 2]
    assert list(errors.cost.values()) == pytest.approx([value / 101 - errors.ap for value in fixed])


def test_a_prediction_under_the_score_explains_no_miss(one_of_each):
    counts = one_of_each.errors(score=0.75).counts
    assert counts == dict.fromkeys(ERROR_TYPES, 0) | {"localization": 1, "background": 1, "missed": 2}


def test_errors_of_one_class(one_of_each):
    dogs = one_of_each.errors(label="dog")
    assert dogs.counts == dict.fromkeys(ERROR_TYPES, 0) | {"classification": 1, "both": 1}
    assert isnan(dogs.ap)
    assert one_of_each.errors(label="cat").cost == one_of_each.errors().cost


def test_only_the_best_error_on_an_object_can_be_fixed():
    results = [prediction([0, 0, 10, 3], 0.5), prediction(BOX, 0.9, label=2)]
    cost = de.evaluate(truth_of(BOX), results).errors().cost
    assert (cost["classification"], cost["localization"]) == (1, 0)


def test_a_crowd_is_no_target():
    truth = truth_of(BOX, dog([100, 100, 200, 200]) | {"iscrowd": 1})
    table = de.evaluate(truth, [prediction([150, 150, 10, 10])]).matches()
    assert table["error"].tolist() == ["background", "missed"]


def scene_without_tide_quirks(seed):
    """No crowds, no ties, and every class has objects that are found."""
    rng = np.random.default_rng(seed)
    objects, results = [], []
    for at in range(90):
        box = np.concatenate([rng.uniform(0, 100, 2), rng.uniform(20, 60, 2)])
        image, label = int(rng.integers(1, 13)), at % 3 + 1
        objects.append({"bbox": box.tolist(), "image_id": image, "category_id": label})
        for _ in range(rng.integers(4)):
            moved = box + np.append(rng.normal(0, rng.choice([2, 15, 90]), 2), rng.normal(0, 2, 2))
            said = label if rng.random() < 0.7 else int(rng.integers(1, 4))
            results.append(prediction(moved.tolist(), rng.random(), image, said))
    return truth_of(*objects, images=range(1, 13), classes="abc"), results


@pytest.mark.parametrize(("seed", "iou"), [(0, 0.5), (1, 0.5), (2, 0.5), (3, 0.75), (4, 0.62), (5, 0.3)])
def test_agrees_with_tidecv(seed, iou):
    tidecv = pytest.importorskip("tidecv")
    truth, results = scene_without_tide_quirks(seed)
    ground, said = tidecv.Data("truth"), tidecv.Data("predictions")
    for entry in truth["annotations"]:
        ground.add_ground_truth(entry["image_id"], entry["category_id"], entry["bbox"])
    for entry in results:
        said.add_detection(entry["image_id"], entry["category_id"], entry["score"], entry["bbox"])
    run = tidecv.TIDE().evaluate(ground, said, pos_threshold=iou, mode="bbox")
    names = dict(zip(["Loc", "Cls", "Both", "Dupe", "Bkg", "Miss"], ERROR_TYPES, strict=True))

    ours = de.evaluate(truth, results)
    on_its_grid = replace(ours.protocol, recall_points=tuple(at / 100 for at in range(101)))
    ours = de.Evaluation(ours.truth, ours.predictions, "bbox", on_its_grid)
    errors = ours.errors(iou)
    assert errors.ap == pytest.approx(run.ap / 100)
    assert errors.counts == {names[kind.short_name]: len(found) for kind, found in run.error_dict.items()}
    costs = {names[kind.short_name]: cost / 100 for kind, cost in run.fix_main_errors().items()}
    assert errors.cost == pytest.approx(costs)
    theirs = {error.pred["_id"]: names[error.short_name] for error in run.errors if hasattr(error, "pred")}
    assert {row["prediction"]: row["error"] for row in ours.matches(iou).where(outcome="FP")} == theirs


def test_confusion_by_hand(one_of_each):
    confusion = one_of_each.confusion()
    assert confusion.labels == ["cat", "dog", "background"]
    assert confusion.matrix.tolist() == [[1, 1, 2], [0, 0, 0], [3, 1, 0]]
    assert [side.tolist() for side in confusion.cell("cat", "dog")] == [[2], [2]]
    assert [side.tolist() for side in confusion.cell(0, -1)] == [[-1, -1], [1, 3]]
    assert confusion.cells[0] == {"truth": "background", "predicted": "cat", "count": 3}
    assert one_of_each.confusion(score=0.75).matrix.tolist() == [[1, 0, 3], [0, 0, 0], [2, 0, 0]]


def test_a_true_positive_is_never_traded_for_a_closer_box_of_another_class():
    results = [prediction([0, 0, 10, 6], 0.2), prediction(BOX, 0.9, label=2)]
    assert de.evaluate(truth_of(BOX), results).confusion().matrix.tolist() == [
        [1, 0, 0],
        [0, 0, 0],
        [0, 1, 0],
    ]


def test_the_background_stays_apart_from_a_class_of_that_name():
    confusion = de.evaluate(truth_of(BOX, classes=["background"]), [prediction(BOX)]).confusion()
    assert confusion.labels == ["background", "(background)"]


@pytest.mark.parametrize("seed", range(8))
def test_confusion_pairs_greedily_by_score(seed):
    truth, results = random_scene(seed, images=3, objects=40, predictions=60, ties=False)
    result = de.evaluate(truth, results)
    table = result.matches(score=0.3)
    missed, expected = list(table.where(outcome="FN")), set()
    for row in sorted(table.where(outcome="FP"), key=lambda row: -row["score"]):
        box = results[row["prediction"]]["bbox"]
        overlaps = [
            (de.iou(box, truth["annotations"][other["object"]]["bbox"], "xywh").item(), at)
            for at, other in enumerate(missed)
            if other["image_id"] == row["image_id"] and other["label"] != row["label"]
        ]
        if overlaps and max(overlaps)[0] >= 0.5:
            expected.add((row["prediction"], missed.pop(max(overlaps)[1])["object"]))
    confusion = result.confusion(score=0.3)
    cells = [confusion.cell(row, column) for row in range(3) for column in range(3) if row != column]
    assert {pair for cell in cells for pair in zip(*cell, strict=True)} == expected


def test_lrp_by_hand():
    truth = truth_of(BOX, [50, 0, 10, 10], dog(ELSEWHERE), classes=("cat", "dog", "bird"))
    results = [prediction([0, 0, 10, 8], 0.9), prediction(ELSEWHERE, 0.8), prediction([50, 0, 10, 9], 0.7)]
    lrp = de.evaluate(truth, results).lrp()
    cats = (0.3 / 0.5 + 1) / 3
    np.testing.assert_allclose(lrp.per_class["value"], [cats, 1, np.nan])
    np.testing.assert_equal(lrp.per_class["score"], [0.7, np.nan, np.nan])
    parts = lrp.value, lrp.localization, lrp.false_positive, lrp.false_negative
    assert parts == pytest.approx([(cats + 1) / 2, 0.15, 1 / 3, 0.5])


@pytest.mark.parametrize("seed", range(6))
def test_optimal_lrp_is_the_least_over_all_scores(seed):
    result = de.evaluate(*random_scene(seed))
    tables = [result.matches(0.6, score) for score in np.arange(1, 11) / 10]
    for row in result.lrp(0.6).per_class:
        errors = []
        for table in tables:
            hits, false, missed = (
                table.where(label=row["label"], outcome=kind) for kind in ("TP", "FP", "FN")
            )
            wrong = len(false) + len(missed)
            errors.append((np.sum(1 - hits["iou"]) / 0.4 + wrong) / (len(hits) + wrong))
        assert row["value"] == result.lrp(0.6, row["label"]).value == pytest.approx(min(errors))
