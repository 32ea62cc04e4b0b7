import numpy as np
import pytest
from matplotlib.figure import Figure
from support import FIXTURES, prediction, random_scene, truth_of

from detect_eval import InputError, evaluate, plot
from detect_eval.comparison import compare
from detect_eval.visual.figures.comparison import bands, forest


@pytest.fixture(scope="module")
def table():
    folder = FIXTURES / "predictions"
    return compare(FIXTURES / "truth.json", {"_$\\a$": folder / "edges.json", "b": folder / "color.json"})


def drawn(figure, *arguments):
    ax = figure(*arguments, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    return ax


@pytest.mark.parametrize("curve", ["pr", "roc", "froc"])
def test_bands(table, curve):
    ax, band = drawn(bands, table, curve), table.bands(curve)["b"]
    assert set(ax.collections[1].get_paths()[0].vertices[:, 1]) == {*band.low, *band.high}
    assert ax.get_legend().get_texts()[0].get_text().startswith("_$\\a$ (")
    assert "coco protocol" in ax.get_title()


def test_forest(table):
    ax = drawn(forest, table)
    labels = [text.get_text() for text in ax.get_yticklabels()]
    assert labels == ["orange", "cherry", "banana", "apple", "lemon", "overall"]
    entries = [table.difference(*table.names, "AP", label) for label in [*labels[:-1], None]]
    lines, marks = ax.collections
    assert [tuple(segment[:, 0]) for segment in lines.get_segments()] == [
        (one.low, one.high) for one in entries
    ]
    is_open = (marks.get_facecolors() == 1).all(axis=1)
    assert is_open.tolist() == [one.p_value >= 0.05 for one in entries] and 0 < is_open.sum() < 6


def test_forest_of_many_classes_says_what_it_leaves_out():
    truth, results = random_scene(0, images=30, classes=120, objects=2400, predictions=900)
    ax = drawn(forest, compare(truth, {"a": results, "b": results[::2]}, resamples=10))
    assert "100 of 120 classes" in ax.get_title() and len(ax.get_yticks()) == 101
    assert np.isfinite(ax.get_xlim()).all()


def test_a_cut_forest_has_no_arbitrary_rare_classes():
    truth, results = random_scene(0, classes=120, objects=900, predictions=900)
    table = compare(truth, {"a": results, "b": results[::2]}, resamples=10)
    judged = {label for label in table.labels if np.isfinite(table.difference("a", "b", "AP", label).low)}
    assert 0 < len(judged) < 100
    assert {text.get_text() for text in drawn(forest, table).get_yticklabels()} == judged | {"overall"}


def test_forest_needs_two_models():
    with pytest.raises(InputError, match="needs pairs"):
        forest(compare(FIXTURES / "truth.json", [FIXTURES / "predictions/color.json"], resamples=10))


def test_a_class_without_an_interval_does_not_look_certain():
    box = [0, 0, 10, 10]
    cats = ({"bbox": box, "image_id": at} for at in range(8))
    truth = truth_of(*cats, {"bbox": box, "category_id": 2}, images=range(8))
    table = compare(truth, {"a": [prediction(box), prediction(box, label=2)], "b": []}, resamples=10)
    ax = drawn(forest, table)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["dog", "cat", "overall"]
    assert (ax.collections[1].get_edgecolors()[:, 3] < 1).tolist() == [True, False, False]
    assert "pale: too few images" in ax.get_title()
    assert "too few images for bands" in bands(table, ax=Figure().subplots(), label="dog").get_title()


def test_a_pooled_curve_does_not_pass_for_the_class_mean(table):
    assert "(class mean AP50 " in drawn(bands, table).get_legend().get_texts()[0].get_text()


def test_captions_name_the_thresholds_of_every_model():
    paths = FIXTURES / "truth.json", FIXTURES / "predictions/edges.json"
    models = {name: evaluate(*paths, protocol=name) for name in ("coco", "voc12")}
    assert "IoU 0.5 to 0.95 and 0.5" in drawn(plot.ap_per_class, models).get_title()


def test_captions_of_poses_say_oks():
    pose = {"bbox": [0, 0, 10, 10], "keypoints": [1, 1, 2, 9, 9, 2]}
    result = evaluate(truth_of(pose), [prediction(pose["bbox"]) | pose], task="keypoints", sigmas=[0.1, 0.1])
    for figure in (plot.pr, plot.pr_per_class, plot.roc, plot.errors, plot.confusion, plot.ap_per_class):
        assert "OKS 0.5" in drawn(figure, result).get_title()
