from math import isnan

import numpy as np
import pytest
from protocol_scenes import protocol_scene
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from support import prediction, random_scene, run_pycocotools, truth_of

import detect_eval as de

BOX, ELSEWHERE = [0, 0, 10, 10], [300, 300, 10, 10]
SEEDS = range(8)


def verdicts_of_pycocotools(truth, results, label=None):
    """Whether each prediction that counts is right, its score, and the number of objects."""
    right, scores, objects = [], [], 0
    for entry in filter(None, run_pycocotools(truth, results, iou=[0.5]).evalImgs):
        if entry["aRng"] == [0, 1e10] and label in (None, entry["category_id"]):
            counts = ~entry["dtIgnore"][0].astype(bool)
            right += (entry["dtMatches"][0][counts] > 0).tolist()
            scores += np.array(entry["dtScores"])[counts].tolist()
            objects += np.count_nonzero(entry["gtIgnore"] == 0)
    return np.array(right), np.array(scores), objects


@pytest.mark.parametrize("label", [None, 2])
@pytest.mark.parametrize("seed", SEEDS)
def test_box_curves_agree_with_scikit_learn(seed, label):
    scene = random_scene(seed, ties=seed % 2)
    result, (right, scores, objects) = de.evaluate(*scene), verdicts_of_pycocotools(*scene, label)
    reach = right.sum() / objects

    precision, recall, thresholds = sk.precision_recall_curve(right, scores)
    curve = result.pr_curve(label=label)
    np.testing.assert_equal(curve.score, thresholds[::-1])
    np.testing.assert_allclose([curve.precision, curve.recall], [precision[-2::-1], recall[-2::-1] * reach])

    fpr, tpr, thresholds = sk.roc_curve(right, scores, drop_intermediate=False)
    roc, froc = result.roc_curve(label=label), result.froc_curve(label=label)
    np.testing.assert_allclose([roc.fpr, roc.tpr, roc.score], [fpr, tpr * reach, thresholds])
    assert roc.auc == pytest.approx(sk.roc_auc_score(right, scores) * reach)
    np.testing.assert_allclose([froc.fppi, froc.recall], [fpr * (~right).sum() / 6, tpr * reach])


def test_box_auc_without_negatives_is_the_recall():
    assert de.evaluate(truth_of(BOX, ELSEWHERE), [prediction(BOX)]).roc_curve().auc == 0.5


def test_tied_scores_form_one_point():
    result = de.evaluate(truth_of(BOX), [prediction(ELSEWHERE, 0.5), prediction(BOX, 0.5)])
    assert result.pr_curve().precision.tolist() == [0.5]
    assert result.score_curve().f_score.tolist() == [2 / 3]
    assert (result.roc_curve().fpr.tolist(), result.roc_curve().auc) == ([0, 1], 0.5)


def test_junk_inflates_box_auc_but_not_froc():
    results = [prediction(ELSEWHERE, 0.9), prediction(BOX, 0.8)]
    truth = truth_of(BOX, [50, 0, 10, 10], images=(1, 2))
    plain, padded = (
        de.evaluate(truth, results),
        de.evaluate(truth, results + [prediction(ELSEWHERE, 0.01)] * 49),
    )
    assert (plain.roc_curve().auc, padded.roc_curve().auc) == (0, pytest.approx(0.49))
    assert plain.froc_curve().log_average_miss_rate == padded.froc_curve().log_average_miss_rate


def test_log_average_miss_rate_by_hand():
    """In 100 images: 1 of 4 found before any false positive, 2 at FPPI 0.01, and 3 at 0.1."""
    objects = [[20 * at, 0, 10, 10] for at in range(4)]
    ranked = [objects[0], ELSEWHERE, objects[1], *[ELSEWHERE] * 9, objects[2]]
    results = [prediction(box, 1 - at / 100) for at, box in enumerate(ranked)]
    curve = de.evaluate(truth_of(*objects, images=range(1, 101)), results).froc_curve()
    assert curve.log_average_miss_rate == pytest.approx((0.5**4 * 0.25**5) ** (1 / 9))
    assert (curve.fppi[-1], curve.miss_rate[0], curve.miss_rate[-1]) == (0.1, 1, 0.25)


def image_cases(truth, results, label, is_known=lambda image, label: True):
    cases = []
    for image in truth["images"]:
        for class_id in [label] if label else [entry["id"] for entry in truth["categories"]]:
            objects, said = (
                [
                    entry
                    for entry in side
                    if (entry["image_id"], entry["category_id"]) == (image["id"], class_id)
                ]
                for side in (truth["annotations"], results)
            )
            only_crowds = objects and all(entry["iscrowd"] for entry in objects)
            if not only_crowds and (objects or is_known(image, class_id)):
                cases.append((bool(objects), max((entry["score"] for entry in said), default=-1)))
    return map(np.array, zip(*cases, strict=True))


@pytest.mark.parametrize("label", [None, 1])
@pytest.mark.parametrize("seed", SEEDS)
def test_image_level_agrees_with_scikit_learn(seed, label):
    scene = random_scene(seed, images=20, ties=seed % 2)
    result, (present, scores) = de.evaluate(*scene), image_cases(*scene, label)
    roc = result.roc_curve(level="image", label=label)
    np.testing.assert_allclose([roc.fpr, roc.tpr], sk.roc_curve(present, scores, drop_intermediate=False)[:2])
    assert roc.auc == pytest.approx(sk.roc_auc_score(present, scores))
    curve = result.pr_curve(level="image", label=label)
    np.testing.assert_allclose(curve.precision, sk.precision_recall_curve(present, scores)[0][-2::-1])
    assert curve.always_yes.precision == roc.always_yes.accuracy == pytest.approx(present.mean())
    assert roc.always_no.accuracy == pytest.approx(1 - present.mean())
    for score, said in [(0.5, scores >= 0.5), (None, scores >= 0)]:
        tn, fp, fn, tp = sk.confusion_matrix(present, said).ravel()
        assert result.counts(score=score, label=label, level="image") == de.Counts(tp, fp, fn, tn)


@pytest.mark.parametrize("seed", [1, 5, 7])
def test_an_image_that_was_not_checked_for_a_class_is_no_negative(seed):
    truth, results = protocol_scene(seed)
    truth["annotations"] = [entry | {"iscrowd": 0, "ignore": 0} for entry in truth["annotations"]]
    truth["images"] = [image | {"not_exhaustive_category_ids": []} for image in truth["images"]]
    present, scores = image_cases(
        truth, results, None, lambda image, label: label in image["neg_category_ids"]
    )
    roc = de.evaluate(truth, results, protocol="lvis").roc_curve(level="image")
    assert roc.always_no.tn == (~present).sum()
    assert roc.auc == pytest.approx(sk.roc_auc_score(present, scores))


def pixel_scene(seed):
    """Whole-pixel boxes in 24 x 16 images, some past the edges, with scores on the thresholds."""
    rng = np.random.default_rng(seed)

    def entry():
        box = [*rng.integers(-4, 20, 2).tolist(), *rng.integers(0, 14, 2).tolist()]
        return {"bbox": box, "image_id": int(rng.integers(1, 4)), "category_id": int(rng.integers(1, 3))}

    truth = truth_of(*(entry() | {"iscrowd": int(at % 6 == 0)} for at in range(24)), images=range(1, 5))
    truth["images"] = [image | {"width": 24, "height": 16} for image in truth["images"]]
    return truth, [entry() | {"score": int(rng.integers(0, 101)) / 100} for _ in range(60)]


@pytest.mark.parametrize("label", [None, 2])
@pytest.mark.parametrize("seed", SEEDS)
def test_area_level_agrees_with_scikit_learn_on_pixels(seed, label):
    truth, results = pixel_scene(seed)
    kind, best = np.zeros((4, 2, 16, 24)), np.full((4, 2, 16, 24), -1.0)

    def paint(canvas, entry, value):
        x, y, width, height = entry["bbox"]
        rows, columns = slice(max(y, 0), max(y + height, 0)), slice(max(x, 0), max(x + width, 0))
        pixels = canvas[entry["image_id"] - 1, entry["category_id"] - 1, rows, columns]
        np.maximum(pixels, value, out=pixels)

    for entry in truth["annotations"]:
        paint(kind, entry, 1 if entry["iscrowd"] else 2)
    for entry in results:
        paint(best, entry, entry["score"])
    if label:
        kind, best = kind[:, label - 1], best[:, label - 1]
    curve = de.evaluate(truth, results).roc_curve(level="area", label=label)
    assert len(curve.score) == 101 + 2
    np.testing.assert_allclose(curve.tpr, [np.mean(best[kind == 2] >= score) for score in curve.score])
    np.testing.assert_allclose(curve.fpr, [np.mean(best[kind == 0] >= score) for score in curve.score])
    assert curve.auc == pytest.approx(sk.roc_auc_score(kind[kind != 1] == 2, best[kind != 1]))


def test_area_level_spreads_its_thresholds_over_logits():
    results = [prediction([0, 0, 10, 5], 7), prediction([0, 10, 640, 47], -3)]
    curve = de.evaluate(truth_of(BOX), results).roc_curve(level="area", label="cat")
    assert (curve.score[1], curve.tpr[1], curve.fpr[1]) == (7, 0.5, 0)
    assert (curve.score[-2], curve.fpr[-2]) == (-3, pytest.approx(640 * 47 / (640 * 480 - 100)))


def test_area_level_leaves_out_images_that_were_not_checked():
    truth = truth_of(BOX, images=(1, 2, 3))
    truth["images"][1]["neg_category_ids"] = [1]
    results = [prediction([0, 0, 640, 480], image=image) for image in (2, 3)]
    curve = de.evaluate(truth, results, protocol="lvis").roc_curve(level="area")
    assert curve.fpr[-2] == pytest.approx(640 * 480 / (2 * 640 * 480 - 100))


def test_area_level_needs_image_sizes():
    truth = truth_of(BOX, images=(1, 7))
    del truth["images"][1]["width"]
    with pytest.raises(de.InputError, match="lacks it for 1 image, first 7"):
        de.evaluate(truth, [prediction(BOX)]).roc_curve(level="area")


GOALS = [
    ({"beta": 1}, lambda counts: counts.f_score()),
    ({"beta": 2}, lambda counts: counts.f_score(2)),
    ({"min_precision": 0.4}, lambda counts: (counts.tp, -counts.fp) if counts.precision >= 0.4 else None),
    ({"min_recall": 0.3}, lambda counts: (counts.precision, counts.tp) if counts.recall >= 0.3 else None),
    ({"max_fppi": 0.5}, lambda counts: (counts.tp, -counts.fp) if counts.fp <= 3 else None),
]


@pytest.mark.parametrize(("goal", "merit"), GOALS)
@pytest.mark.parametrize("seed", range(4))
def test_no_score_beats_the_best_threshold(seed, goal, merit):
    truth, results = random_scene(seed, ties=seed % 2)
    result = de.evaluate(truth, results)
    table = result.class_thresholds(**goal, iou=0.6)
    for label in (None, 1, 2, 3):
        point = result.best_threshold(**goal, iou=0.6, label=label)
        tried = [result.counts(0.6, entry["score"], label) for entry in results]
        merits = [merit(counts) for counts in tried if counts.tp + counts.fp and merit(counts) is not None]
        assert point.reached == bool(merits)
        if label:
            np.testing.assert_equal(table[label - 1]["score"], point.score)
        if merits:
            counts = result.counts(0.6, point.score, label)
            assert (counts, merit(counts)) == (point.counts, max(merits))
            assert (point.precision, point.recall) == (counts.precision, counts.recall)
            assert (point.f_score, point.fppi) == (counts.f_score(goal.get("beta", 1)), counts.fp / 6)


def test_a_goal_out_of_reach_gives_no_threshold():
    point = de.evaluate(truth_of(BOX, ELSEWHERE), [prediction(BOX)]).best_threshold(min_recall=0.9)
    assert not point.reached
    assert isnan(point.score)


@pytest.mark.parametrize("seed", SEEDS)
def test_calibration_agrees_with_scikit_learn(seed):
    scene = random_scene(seed, ties=False)
    right, scores, _ = verdicts_of_pycocotools(*scene)
    precision, mean_score = calibration_curve(right, scores, n_bins=7)
    found = de.evaluate(*scene).calibration(bins=7)
    count = np.histogram(scores, 7, (0, 1))[0]
    np.testing.assert_equal(found.count, count)
    np.testing.assert_allclose(
        [found.precision[count > 0], found.mean_score[count > 0]], [precision, mean_score]
    )
    assert found.ece == pytest.approx(np.average(abs(precision - mean_score), weights=count[count > 0]))


def test_a_score_on_an_edge_belongs_to_the_bin_above():
    results = [prediction(BOX, at / 100) for at in range(101)]
    result = de.evaluate(truth_of(BOX), results, max_dets=101)
    assert result.calibration(bins=100).count.tolist() == [1] * 99 + [2]
    assert result.calibration(bins=2, score=0.4).count.tolist() == [10, 51]


def test_calibration_refuses_scores_that_are_no_probabilities():
    with pytest.raises(de.InputError, match="needs scores from 0 to 1"):
        de.evaluate(truth_of(BOX), [prediction(BOX, 87)]).calibration()
