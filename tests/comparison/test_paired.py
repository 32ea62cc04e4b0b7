import json
import re
import tracemalloc

import numpy as np
import pytest
from support import FIXTURES, prediction, random_scene, truth_of

import detect_eval as de
from detect_eval.comparison import compare, disagreement, gap

TRUTH = FIXTURES / "truth.json"
PATHS = {name: FIXTURES / "predictions" / f"{name}.json" for name in ("color", "edges", "template")}
BOX = [0, 0, 10, 10]


@pytest.fixture(scope="module")
def three():
    return compare(TRUTH, PATHS)


def one_object_each(images):
    return truth_of(*({"bbox": BOX, "image_id": at} for at in range(images)), images=range(images))


def finding(images):
    return [prediction(BOX, image=int(at)) for at in images]


def test_values_are_those_of_evaluate(three):
    result = de.evaluate(TRUTH, PATHS["edges"])
    assert {name: three.interval("edges", name).value for name in result.metrics} == result.metrics
    assert three.interval("edges", "AP50", "lemon").value == result.per_class.where(label="lemon")["AP50"][0]
    assert three.interval("edges", "F1").value == pytest.approx(result.best_threshold().f_score)
    assert three.interval("edges", "auc").value == pytest.approx(result.roc_curve().auc)


def test_a_proportion_gets_the_textbook_interval_and_paired_test():
    """Of 400 objects, both find 200, only a finds 60 and only b 30."""
    table = compare(
        one_object_each(400), {"a": finding(range(260)), "b": finding(range(60, 290))}, resamples=4000
    )
    recall = table.interval("a", "recall")
    assert (recall.low, recall.high) == pytest.approx((0.602, 0.695), abs=0.003)  # Wilson's
    difference = table.difference("a", "b", "recall")
    error = np.sqrt((90 / 400 - 0.075**2) / 399)
    assert (difference.low, difference.high) == pytest.approx(
        0.075 + 1.966 * np.array([-error, error]), abs=0.002
    )
    assert 0.0008 < difference.p_value < 0.003  # the paired t test gives 0.0015


def test_a_perfect_score_on_few_images_is_not_certain():
    table = compare(one_object_each(6), {"all": finding(range(6)), "none": []})
    assert table.interval("all").low < 0.6 and table.interval("none").high > 0.4
    assert table.difference("all", "none").p_value > 0.001


def test_intervals_hold_their_values_and_agree_with_p_values(three):
    for table in (three.intervals, three.differences):
        table = table[~np.isnan(table["low"])]
        assert (table["low"] <= table["value"]).all() and (table["value"] <= table["high"]).all()
    excludes_zero = (table["low"] > 0) | (table["high"] < 0)
    assert (excludes_zero == (table["unadjusted_p_value"] < 0.05)).all()
    assert 0 < excludes_zero.mean() < 1 and table["p_value"].min() > 0


def test_holm_families(three):
    pairs = three.differences.where(metric="AP50", label=None)
    classes = three.differences.where(metric="AP")
    classes = classes[np.isin(classes["label"], three.labels)]
    for family, size in [(pairs, 3), (classes, 15)]:
        smallest = family[int(family["unadjusted_p_value"].argmin())]
        assert smallest["p_value"] == pytest.approx(size * smallest["unadjusted_p_value"])


def test_the_order_of_a_pair_flips_the_sign(three):
    ahead, behind = three.difference("edges", "color"), three.difference("color", "edges")
    assert (ahead.value, ahead.low, ahead.p_value) == (-behind.value, -behind.high, behind.p_value)
    assert ahead.value == three.interval("edges").value - three.interval("color").value


def test_a_baseline_leaves_fewer_pairs():
    table = compare(TRUTH, PATHS, baseline="edges", resamples=50)
    assert table.pairs == [("color", "edges"), ("template", "edges")]
    with pytest.raises(de.InputError, match="was not tested"):
        table.difference("color", "template")


@pytest.mark.parametrize("runs", [1, 3])
@pytest.mark.parametrize("images", [2, 12])
def test_identical_models_differ_by_zero(images, runs):
    truth, results = random_scene(1, images=images)
    rows = compare(truth, {"a": results, "b": [results] * runs}, resamples=64).differences
    rows = rows[~np.isnan(rows["value"])]
    assert {(row["value"], row["low"], row["high"], row["p_value"]) for row in rows} == {(0, 0, 0, 1)}


def test_the_seed_decides_and_the_threads_do_not():
    answers = []
    for threads, seed in [(1, 7), (5, 7), (5, 8)]:
        de.set_threads(threads)
        answers.append(compare(TRUTH, PATHS, resamples=300, seed=seed).to_csv().replace(",300,8,", ",300,7,"))
    assert answers[0] == answers[1] != answers[2]


def test_copies_in_groups_are_worth_one_image():
    truth, found = one_object_each(300), [at for at in range(300) if at // 10 % 3]
    for image in truth["images"]:
        image |= {"video": image["id"] // 10, "file_name": f"clip{image['id'] // 10}_{image['id']}.jpg"}
    once = compare(one_object_each(30), {"a": finding(at for at in range(30) if at % 3)}).interval(
        "a", "recall"
    )
    for groups in [
        "video",
        re.compile("^[^_]+"),
        re.compile(r"clip(\d+)_\d+"),
        {str(at): at // 10 for at in range(300)},
    ]:
        table = compare(truth, {"a": finding(found)}, groups=groups)
        assert vars(table.interval("a", "recall")) == pytest.approx(vars(once))
    assert "300 images in 30 groups" in " ".join(str(table).split())
    ungrouped = compare(truth, {"a": finding(found)}).interval("a", "recall")
    assert ungrouped.high - ungrouped.low < (once.high - once.low) / 2.5


def test_training_runs_give_a_deviation_apart_from_the_interval(three):
    table = compare(TRUTH, {"ours": [PATHS["color"], PATHS["edges"]], "other": PATHS["template"]})
    values = three.interval("color").value, three.interval("edges").value
    runs, interval = table.runs("ours"), table.interval("ours")
    assert runs.values == values and runs.mean == interval.value == pytest.approx(np.mean(values))
    assert runs.std == pytest.approx(abs(values[0] - values[1]) / np.sqrt(2))
    assert np.isnan(table.runs("other").std) and "0.647 ± 0.050" in str(table)


def test_too_few_images_get_a_notice(three):
    assert three.notices == []
    for images, has_interval in [(1, False), (4, False), (12, True)]:
        table = compare(one_object_each(images), {"a": finding([0]), "b": []})
        assert table.notices[0].startswith("Too few images")
        assert (
            np.isfinite([table.interval("a").low, table.difference("a", "b").p_value]).all() == has_interval
        )


def test_rare_absent_and_unlisted_classes():
    truth = one_object_each(40)
    truth["annotations"][0]["category_id"] = 2
    truth["categories"].append({"id": 3, "name": "bird"})
    table = compare(truth, {"a": [*finding(range(1, 30)), prediction(BOX, label=9)], "b": finding(range(20))})
    assert table.labels == ["cat", "dog"] and "'dog'" in table.notices[0]
    assert table.interval("a", "precision").value == 29 / 30
    assert np.isnan(table.interval("a", "AP", "dog").low)
    with pytest.raises(de.InputError, match="no objects"):
        table.interval("a", "AP", "bird")


@pytest.mark.parametrize("truth", [truth_of(), truth_of(images=()), truth_of(classes=())])
def test_empty_ground_truth(truth):
    table = compare(truth, {"a": [], "b": []}, resamples=10)
    assert np.isnan(table.difference("a", "b").value) and table.notices
    assert json.loads(table.to_json()) and table.to_latex(per_class=True) and str(table)
    assert not len(table.disagreements("a", "b")) and np.isnan(table.bands("froc")["a"].y).all()


def test_evaluations_and_lists_of_paths(three):
    results = {name: de.evaluate(TRUTH, path) for name, path in PATHS.items()}
    assert compare(None, results).to_csv() == compare(TRUTH, list(PATHS.values())).to_csv() == three.to_csv()
    for other, cause in [
        (de.evaluate(TRUTH, PATHS["color"], protocol="voc12"), "different rules"),
        (results["color"].slice(where={"lighting": "day"}), "same images"),
    ]:
        with pytest.raises(de.InputError, match=cause):
            compare(None, results | {"other": other})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"resamples": 0}, "resamples must"),
        ({"resamples": 1e3}, "resamples must"),
        ({"seed": -1}, "seed must"),
        ({"confidence": 95}, "such as 0.95"),
        ({"groups": "video"}, "lighting"),
        ({"groups": {1: "a"}}, "002.jpg' has no group"),
        ({"groups": 3}, "groups must"),
        ({"baseline": "nobody"}, "color, edges"),
        ({"score": "high"}, "score must"),
        ({"beta": 0, "score": 0.5}, "beta must"),
        ({"models": {}}, "models must"),
        ({"models": "a.json"}, "models must"),
        ({"truth": None}, "may be None only"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(de.InputError, match=cause):
        compare(**{"truth": TRUTH, "models": PATHS} | options)


def test_memory_does_not_grow_with_the_resamples():
    de.set_threads(1)
    results, peaks = {name: de.evaluate(TRUTH, path) for name, path in PATHS.items()}, []
    for resamples in (64, 64, 2048):
        tracemalloc.start()
        compare(None, results, resamples=resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_disagreements():
    table = compare(one_object_each(6), {"a": finding([0, 1, 2]), "b": finding([2, 3])})
    rows = [(row["found_by"], row["missed_by"], row["image_id"]) for row in table.disagreements("a", "b")]
    assert rows == [("a", "b", 0), ("a", "b", 1), ("b", "a", 3)]


def test_disagreements_add_up_to_the_difference_in_recall(three):
    rows = three.disagreements("color", "template")
    lead = len(rows.where(found_by="color")) - len(rows.where(found_by="template"))
    assert lead / 429 == pytest.approx(three.difference("color", "template", "recall").value)


def test_influential_images_equal_leaving_each_out(three):
    results = [de.evaluate(TRUTH, PATHS[name]) for name in ("color", "edges")]
    without = {}
    for image in range(1, 41):
        one, other = (result.slice(sorted(set(range(1, 41)) - {image})).metrics["AP"] for result in results)
        without[image] = one - other
    whole = three.difference("color", "edges").value
    top = sorted(without, key=lambda image: -abs(whole - without[image]))[:3]
    rows = three.influential_images("color", "edges", 3)
    assert rows["image_id"].tolist() == top
    assert rows["effect"] == pytest.approx([whole - without[image] for image in top])


def test_the_likeliest_images_hold_the_most_influential(monkeypatch):
    """For the exact area. AP that is sampled at recall points also has jumps, which no derivative shows."""
    truth, results = random_scene(0, images=1500, classes=8, objects=3000, predictions=9000, ties=False)
    table = compare(truth, {"a": results[::2], "b": results[1::2]}, resamples=10, protocol="voc12")
    of_all = list(table.influential_images("a", "b"))
    monkeypatch.setattr(disagreement, "MOST_WORK", 0)
    monkeypatch.setattr(disagreement, "FEWEST_CANDIDATES", 256)
    assert list(table.influential_images("a", "b")) == of_all


@pytest.mark.parametrize("label", [None, "apple"])
def test_bands_surround_the_curves(three, label):
    result = de.evaluate(TRUTH, PATHS["template"])
    pr, roc, froc = (three.bands(curve, label)["template"] for curve in ("pr", "roc", "froc"))
    curve = result.froc_curve(label=label)
    assert froc.y.tolist() == [curve.recall[curve.fppi <= fppi].max() for fppi in froc.x]
    curve = result.pr_curve(label=label)
    assert pr.y[100] == curve.precision[curve.recall >= 0.5][0]
    assert roc.y.mean() == pytest.approx(result.roc_curve(label=label).auc, abs=0.005)
    for band in (pr, roc, froc):
        assert (band.low <= band.y).all() and (band.y <= band.high).all() and band.low[100] < band.high[100]


def test_four_real_models(public_data):
    folder = public_data / "ultralytics-4-models"
    names = ["val", "val2", "val3", "val4"]
    table = compare(folder / "gt.derived.json", [folder / name / "predictions.json" for name in names])
    assert [round(table.interval(name, "AP50").value, 3) for name in names] == [0.664, 0.724, 0.773, 0.825]
    assert table.notices[0].startswith("Too few images")


@pytest.mark.parametrize(
    ("task", "truth", "results"),
    [
        ("segm", "instances_val2014_100", "instances_val2014_fakesegm100_results"),
        (
            "keypoints",
            "person_keypoints_val2014_100.rebuilt",
            "person_keypoints_val2014_fakekeypoints100_results",
        ),
    ],
)
def test_other_tasks(public_data, task, truth, results):
    truth, results = (public_data / "coco-val2014-100" / f"{name}.json" for name in (truth, results))
    models = {"all": results, "half": json.loads(results.read_bytes())[::2]}
    table = compare(truth, models, task=task, resamples=64)
    for name, value in de.evaluate(truth, results, task=task).metrics.items():
        interval = table.interval("all", name)
        assert interval.low < interval.value == value < interval.high
    assert table.difference("all", "half").p_value < 0.01 and f"task {task}" in table.to_markdown()


def precision_against_nine_in_ten(right):
    usual = finding(range(270)) + [prediction([50, 50, 9, 9], image=at) for at in range(270, 300)]
    return compare(one_object_each(300), {"shy": finding(range(right)), "usual": usual}, score=0.5)


@pytest.mark.parametrize("label", [None, "cat"])
def test_precision_rests_on_the_predictions_not_on_the_objects(label):
    one, six, many = map(precision_against_nine_in_ten, (1, 6, 100))
    assert np.isnan(one.interval("shy", "precision", label).low)
    assert np.isnan(one.difference("shy", "usual", "precision", label).p_value)
    assert one.notices[0].startswith("shy: No interval for precision")
    assert one.interval("usual", "precision", label).low > 0.85

    # Six right in a row happen 53% of the time at precision 0.9, and Clopper and Pearson's bound is 0.54.
    assert six.interval("shy", "precision", label).low < 0.6
    assert six.difference("shy", "usual", "precision", label).p_value > 0.3
    assert many.difference("shy", "usual", "precision", label).p_value < 0.01  # Fisher's test gives 0.0002


def test_precision_of_a_split_rests_on_its_predictions():
    splits = gap(*((one_object_each(300), finding(range(right))) for right in (200, 6)))
    assert splits.interval("test", "precision").low < 0.6 < splits.interval("train", "precision").low


def test_a_missing_interval_says_why():
    truth = one_object_each(40)
    truth["annotations"][0] |= {"bbox": [0, 0, 50, 50], "area": 2500}
    table = compare(truth, {"a": finding(range(30))})
    assert table.notices[0].startswith("No interval for APm, ARm: such objects occur in fewer than 5 images")
    assert "fewer than 5 images" in table.to_latex("APm") and "dash" not in table.to_latex("APm")
    assert "A dash means" in table.to_markdown("APl") and "fewer than" not in table.to_markdown("APl")
    assert "only 12 images, the intervals are rough" in compare(one_object_each(12), {"a": []}).to_latex()
    assert not re.search("rough|dash|fewer than", table.to_latex("AP"))


def test_the_caption_gives_thresholds_that_reproduce_the_table(three):
    score = float(re.search(r"edges: ([\d.]+)", three.to_markdown())[1])
    counts = de.evaluate(TRUTH, PATHS["edges"]).counts(score=score)
    assert counts.f_score() == pytest.approx(three.interval("edges", "F1").value)


def test_a_gap_says_where_its_threshold_came_from():
    truth = one_object_each(6)
    splits = gap((truth, finding([0])), (truth, finding([1])), resamples=10)
    assert splits.table().where(metric="recall")["threshold"].tolist() == ["best on train"] * 6
    assert "best on train,coco,bbox" in splits.to_csv()
    assert "at IoU 0.5 and any score." in gap((truth, []), (truth, finding([1])), resamples=10).to_markdown()


def test_many_latex_tables_let_their_floats_out(three):
    runs = three.to_latex("all", per_class=True).split(r"\clearpage")
    assert [run.count(r"\begin{table}") for run in runs] == [16, 16, 2]


def test_poses_are_compared_by_oks_under_one_set_of_sigmas():
    pose = {"keypoints": [1, 1, 2, 9, 9, 2]}
    truth, found = truth_of({"bbox": BOX} | pose), [prediction(BOX) | pose]
    strict, lax = (de.evaluate(truth, found, task="keypoints", sigmas=[s, s]) for s in (0.01, 0.2))
    assert "IoU" not in (text := str(compare(None, {"a": lax, "b": lax}, resamples=10))) and "OKS" in text
    with pytest.raises(de.InputError, match="sigmas"):
        compare(None, {"a": strict, "b": lax})
