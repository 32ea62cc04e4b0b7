"""Each protocol's distinctive rules, on cases worked out by hand."""

import numpy as np
import pytest
from support import prediction, truth_of

import detect_eval as de

BOX = [0, 0, 10, 10]


def outcomes(truth, results, protocol, **options):
    return [row["outcome"] for row in de.evaluate(truth, results, protocol=protocol, **options).matches()]


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("coco", ["TP", "TP"]),
        ("ultralytics", ["TP", "TP"]),
        ("voc12", ["TP", "FP", "FN"]),
        ("ultralytics-8.3", ["TP", "FP", "FN"]),
    ],
)
def test_falling_back_to_the_next_best_object(protocol, expected):
    assert (
        outcomes(truth_of(BOX, [2, 0, 10, 10]), [prediction(BOX, 0.9), prediction(BOX, 0.8)], protocol)
        == expected
    )


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("coco", ["ignored", "ignored"]),
        ("openimages", ["TP", "ignored"]),
        ("voc12", ["FP", "FP"]),
        ("ultralytics", ["FP", "FP"]),
    ],
)
def test_two_predictions_inside_a_crowd(protocol, expected):
    truth = truth_of({"bbox": [0, 0, 100, 100], "iscrowd": 1})
    assert outcomes(truth, [prediction(BOX, 0.9), prediction([50, 50, 9, 9], 0.8)], protocol) == expected


def test_a_difficult_object_takes_any_number_of_predictions_and_is_never_missed():
    truth = truth_of({"bbox": BOX, "ignore": 1}, {"bbox": [50, 50, 9, 9], "ignore": 1})
    assert outcomes(truth, [prediction(BOX)] * 3, "voc07") == ["ignored"] * 3


def test_inclusive_pixels():
    # 4/9 as continuous boxes, 5/10 with both edge pixels.
    scene = truth_of([0, 0, 9, 9]), [prediction([0, 0, 9, 4])]
    assert (outcomes(*scene, "voc12"), outcomes(*scene, "openimages")) == (["TP"], ["FP", "FN"])


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("voc07", 6 / 11),
        ("voc12", 0.5),
        ("coco", 51 / 101),
        ("ultralytics", 0.495),
        ("ultralytics-8.3", 0.75),
    ],
)
def test_half_of_the_objects_found(protocol, expected):
    result = de.evaluate(truth_of(BOX, [50, 50, 9, 9]), [prediction(BOX)], protocol=protocol)
    assert result.metrics["AP"] == pytest.approx(expected)


def federated(*objects, images=(1,), **lists):
    truth = truth_of(*objects, images=images)
    return truth | {"images": [image | {"neg_category_ids": []} | lists for image in truth["images"]]}


def test_lvis_scores_a_class_only_where_it_was_checked():
    results = [prediction([50, 50, 9, 9]), prediction(BOX, label=2)]
    assert outcomes(federated(BOX), results, "lvis") == ["FP", "ignored", "FN"]
    lists = {"neg_category_ids": [2], "not_exhaustive_category_ids": [1]}
    assert outcomes(federated(BOX, **lists), results, "lvis") == ["ignored", "FP", "FN"]


@pytest.mark.parametrize(
    ("protocol", "expected", "ap"),
    [
        ("coco", ["FP", "TP", "FN"], 0.5 * 51 / 101),
        ("lvis", ["ignored", "TP"], 1),
        ("openimages", ["ignored", "TP", "FN"], 0.5),
    ],
)
def test_a_prediction_and_an_object_without_area(protocol, expected, ap):
    scene = federated(BOX, [50, 50, 0, 9]), [prediction([5, 5, 0, 3], 0.9), prediction(BOX, 0.8)]
    assert outcomes(*scene, protocol) == expected
    assert de.evaluate(*scene, protocol=protocol).metrics["AP"] == pytest.approx(ap)


@pytest.mark.parametrize(("found", "points"), [(2, 3), (3, 3), (4, 5), (6, 6), (7, 7), (8, 9)])
def test_voc07_at_a_recall_of_whole_tenths(found, points):
    boxes = [[20 * at, 0, 9, 9] for at in range(10)]
    result = de.evaluate(truth_of(*boxes), list(map(prediction, boxes[:found])), protocol="voc07")
    assert result.metrics["AP"] == pytest.approx(points / 11)


def test_the_scope_of_the_cap():
    places = [{"image_id": image, "category_id": label} for image in (1, 2) for label in (1, 2)]
    truth = federated(*({"bbox": BOX} | place for place in places), images=(1, 2))
    results = [prediction(BOX, 0.9 - at / 10) | place for at, place in enumerate(places)]
    assert outcomes(truth, results, "coco", max_dets=1) == ["TP"] * 4
    assert outcomes(truth, results, "lvis", max_dets=1)[:4] == ["TP", "ignored", "TP", "ignored"]
    assert outcomes(truth, results, "lvis-fixed", max_dets=1)[:4] == ["TP", "TP", "ignored", "ignored"]


def test_lvis_refuses_truth_without_its_lists():
    with pytest.raises(de.InputError, match="neg_category_ids"):
        de.evaluate(truth_of(BOX), [], protocol="lvis")


def test_options_as_arrays_of_any_dimension():
    rules = de.evaluate(truth_of(), [], iou=np.array(0.5), max_dets=np.array([5, 50])).protocol
    assert (rules.iou, rules.max_dets) == ((0.5,), (5, 50))
    for iou in (10**400, -1, np.nan, np.full((2, 2), 0.5)):
        with pytest.raises(de.InputError, match="iou must be a number from 0 to 1"):
            de.evaluate(truth_of(), [], iou=iou)


def test_verified_labels_with_more_images_times_classes_than_32_bits_hold():
    # Taken modulo 2**32, the last image would share its verified class with the first.
    count = 2**16
    truth = truth_of([0, 0, 9, 9], images=range(1, count + 2), classes=map(str, range(count)))
    truth["images"][0]["neg_category_ids"] = []
    results = [prediction([0, 0, 9, 9], 0.5), prediction([0, 0, 9, 9], 0.9, image=count + 1)]
    assert de.evaluate(truth, results, protocol="openimages").metrics["AP"] == 1
