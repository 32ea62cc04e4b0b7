from math import isnan

import numpy as np
import pytest
from sklearn import metrics as sk
from support import prediction, random_scene, truth_of

import detect_eval as de

BOX, ELSEWHERE = [0, 0, 10, 10], [300, 300, 10, 10]


def row_of_boxes(count):
    return [[20 * at, 0, 10, 10] for at in range(count)]


def test_sixteen_boxes_eight_right_ten_objects():
    objects = row_of_boxes(10)
    counts = de.evaluate(
        truth_of(*objects), [prediction(box) for box in objects[:8] + [ELSEWHERE] * 8]
    ).counts()
    assert counts == de.Counts(tp=8, fp=8, fn=2, tn=0)
    assert (counts.precision, counts.recall, counts.f_score(), counts.jaccard) == (0.5, 0.8, 8 / 13, 8 / 18)


def test_swapping_precision_and_recall_keeps_f1_and_changes_f2():
    counts, swapped = de.Counts(tp=8, fp=8, fn=2), de.Counts(tp=8, fp=2, fn=8)
    assert (swapped.precision, swapped.recall) == (counts.recall, counts.precision)
    assert counts.f_score() == swapped.f_score()
    assert (counts.f_score(2), swapped.f_score(2)) == (40 / 56, 40 / 74)


def test_flagging_a_whole_crowd():
    people = row_of_boxes(100)
    counts = de.evaluate(truth_of(*people[:2]), [prediction(box) for box in people]).counts()
    assert (counts.precision, counts.recall) == (0.02, 1)


def test_accuracy_flatters_rare_positives():
    assert de.Counts(tp=24, fp=1, fn=1, tn=24).accuracy == 0.96
    counts = de.Counts(tp=1, fp=0, fn=2, tn=27)
    assert (counts.accuracy, counts.sensitivity, counts.tpr) == (28 / 30, 1 / 3, 1 / 3)
    assert (counts.specificity, counts.fpr) == (1, 0)
    assert (counts.always_no.accuracy, counts.always_yes.accuracy) == (0.9, 0.1)


def test_undefined_is_nan_and_f_is_zero_with_only_errors():
    nothing = de.Counts(0, 0, 0, 0)
    rates = ["precision", "recall", "jaccard", "accuracy", "specificity", "fpr"]
    assert all(isnan(getattr(nothing, rate)) for rate in rates)
    assert isnan(nothing.f_score())
    assert de.Counts(0, 3, 0).f_score() == de.Counts(0, 0, 3).f_score(2) == 0
    without_negatives = de.Counts(1, 1, 1)
    assert isnan(without_negatives.accuracy)
    assert without_negatives.always_yes is None


@pytest.mark.parametrize("seed", range(5))
def test_rates_agree_with_scikit_learn(seed):
    true, said = np.random.default_rng(seed).random((2, 50)) < 0.4
    tn, fp, fn, tp = sk.confusion_matrix(true, said).ravel()
    counts = de.Counts(tp, fp, fn, tn)
    assert counts.precision == pytest.approx(sk.precision_score(true, said))
    assert counts.recall == pytest.approx(sk.recall_score(true, said))
    assert counts.specificity == pytest.approx(sk.recall_score(~true, ~said))
    assert counts.f_score(0.5) == pytest.approx(sk.fbeta_score(true, said, beta=0.5))
    assert counts.jaccard == pytest.approx(sk.jaccard_score(true, said))
    assert counts.accuracy == pytest.approx(sk.accuracy_score(true, said))


@pytest.fixture
def mixed():
    """Cats: one found, one found at a low score, a duplicate, a stray, one on a crowd. Dogs: one missed."""
    truth = truth_of(
        BOX,
        [50, 0, 10, 10],
        {"bbox": [100, 100, 100, 100], "iscrowd": 1},
        {"bbox": BOX, "category_id": 2, "image_id": 2},
        images=(1, 2, 3),
        classes=("cat", "dog", "bird"),
    )
    boxes = [
        ([0, 0, 10, 8], 0.9),
        (BOX, 0.5),
        ([50, 0, 10, 10], 0.3),
        (ELSEWHERE, 0.2),
        ([110, 110, 9, 9], 0.8),
    ]
    return de.evaluate(truth, [prediction(*entry) for entry in boxes])


def test_a_threshold_keeps_its_own_score_and_turns_the_rest_into_negatives(mixed):
    assert mixed.counts() == de.Counts(tp=2, fp=2, fn=1, tn=0)
    assert mixed.counts(score=0.5) == de.Counts(tp=1, fp=1, fn=2, tn=1)
    assert mixed.counts(score=0.5, label="cat") == mixed.counts(score=0.5, label=1) == de.Counts(1, 1, 1, 1)
    assert mixed.counts(iou=0.83, score=0.6) == de.Counts(tp=0, fp=1, fn=3, tn=1)


def test_macro_averages_skip_the_classes_for_which_a_rate_is_undefined(mixed):
    macro = mixed.macro()
    assert (macro.precision, macro.recall, macro.f_score) == (0.5, 0.5, pytest.approx(1 / 3))


def test_per_image(mixed):
    table = mixed.per_image(score=0.5)
    assert table["file_name"].tolist() == ["1.jpg", "2.jpg", "3.jpg"]
    assert [table[name].tolist() for name in ("tp", "fp", "fn")] == [[1, 0, 0], [1, 0, 0], [1, 1, 0]]
    np.testing.assert_equal(table["f_score"], [0.5, 0, np.nan])
    assert mixed.per_image(label="dog")["objects"].tolist() == [0, 1, 0]


def test_match_table(mixed):
    table = mixed.matches()
    assert table["outcome"].tolist() == ["TP", "FP", "TP", "FP", "ignored", "FN"]
    assert table["error"].tolist() == [None, "duplicate", None, "background", None, "missed"]
    assert table["object_id"].tolist() == [1, None, 2, None, 3, 4]
    np.testing.assert_equal(table["iou"], [0.8, np.nan, 1, np.nan, 1, np.nan])
    assert (table[-1]["image_id"], table[-1]["label"], table[-1]["width"]) == (2, "dog", 10)
    above = mixed.matches(score=0.5)
    assert above["prediction"].tolist() == [0, 1, 4, -1, -1]
    assert above.where(outcome="FN")["object"].tolist() == [1, 3]


@pytest.mark.parametrize("seed", range(5))
def test_regression_agrees_with_scikit_learn(seed):
    truth, results = random_scene(seed)
    result = de.evaluate(truth, results)
    hits = result.matches(score=0.3).where(outcome="TP")
    true = np.array([truth["annotations"][row]["bbox"] for row in hits["object"]])
    said = np.array([results[row]["bbox"] for row in hits["prediction"]])
    boxes = result.box_regression(score=0.3)
    assert boxes.pairs == len(hits)
    assert boxes.mean_iou == pytest.approx(de.iou(true, said, "xywh").diagonal().mean())
    images = result.per_image(score=0.3)
    weights = {
        "center_x": [1, 0, 0.5, 0],
        "center_y": [0, 1, 0, 0.5],
        "width": [0, 0, 1, 0],
        "height": [0, 0, 0, 1],
    }
    fits = [(getattr(boxes, name), true @ weight, said @ weight) for name, weight in weights.items()]
    fits.append((result.count_regression(score=0.3), images["objects"], images["tp"] + images["fp"]))
    for fit, expected, got in fits:
        assert fit.rmse == pytest.approx(sk.root_mean_squared_error(expected, got))
        assert fit.r2 == pytest.approx(sk.r2_score(expected, got))
        assert fit.bias == pytest.approx(np.mean(got - expected))


def test_r2_is_undefined_where_the_truth_does_not_vary():
    objects = [[20 * at, 0, 0.1, 10] for at in range(3)]
    fit = de.evaluate(truth_of(*objects), [prediction(box) for box in objects]).box_regression()
    assert isnan(fit.width.r2)
    assert (fit.width.rmse, fit.center_x.r2) == (0, 1)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda result: result.counts(score="high"), "score must be a number"),
        (lambda result: result.errors(score=[0.5]), "score must be a number"),
        (lambda result: result.counts(iou=50), "iou must be a number from 0 to 1"),
        (lambda result: result.counts(label="cow"), "The classes: 'cat', 'dog'"),
        (lambda result: result.counts(level="area"), "level must be one of box, image"),
        (lambda result: result.roc_curve(level="pixel"), "level must be one of box, image, area"),
        (lambda result: result.score_curve(beta=0), "beta must be a positive number"),
        (lambda result: result.calibration(bins=0), "bins must be a whole number"),
        (
            lambda result: result.best_threshold(min_precision=90),
            "min_precision must be a number from 0 to 1",
        ),
        (lambda result: result.best_threshold(max_fppi=np.nan), "max_fppi must be a number"),
        (lambda result: result.class_thresholds(min_recall=0.5, max_fppi=1), "only one of"),
        (lambda result: result.confusion().cell("cat", 4), "an index under 4"),
        (lambda result: de.Counts(-1, 0, 0), "tp must be a whole number"),
    ],
)
def test_bad_arguments_are_named(mixed, call, words):
    with pytest.raises(de.InputError, match=words):
        call(mixed)
