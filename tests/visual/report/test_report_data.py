"""What the page looks up must be what the library answers."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from support import FIXTURES, prediction, random_scene, truth_of

import detect_eval as de
from detect_eval.visual.report import gallery, report

BOX = (0, 0, 10, 10)


def data_of(results, tmp_path, **options):
    page = report(results, tmp_path / "report.html", **options).path.read_text("utf-8")
    return json.loads(re.search('type="application/json">(.*?)</script>', page)[1])


def examples_at(view, stop):
    """Each example that exists at a stop, with its cell and error type."""
    states = (next(state for state in changes[::-1] if state[0] <= stop) for changes in view["states"])
    return [
        (example, *state[1:]) for example, state in zip(view["examples"], states, strict=True) if state[1:]
    ]


@pytest.mark.parametrize(
    ("seed", "protocol"), [(0, "coco"), (1, "voc12"), (2, "openimages"), (3, "ultralytics")]
)
def test_every_stop_agrees_with_the_library(tmp_path, seed, protocol):
    result = de.evaluate(*random_scene(seed, ties=seed % 2), protocol=protocol)
    data = data_of(result, tmp_path, iou=[0.5, 0.3])
    labels = data["models"][0]["labels"]
    for iou, view in zip([0.5, 0.3], data["models"][0]["views"], strict=True):
        assert result.counts(iou, data["stops"][view["best"]]) == result.best_threshold(iou=iou).counts
        for stop, score in list(enumerate(data["stops"]))[::5]:
            examples = examples_at(view, stop)
            for label, numbers in [(None, view["all"]), *zip(labels, view["classes"], strict=True)]:
                counts, row = result.counts(iou, score, label), numbers["rows"][stop]
                own = [entry for entry in examples if label in (None, labels[entry[0]["label"]])]
                for name in ("tp", "fp", "fn"):
                    assert numbers[name][row] == getattr(counts, name)
                    assert sum(entry[0]["outcome"] == name.upper() for entry in own) == getattr(counts, name)
                rates = np.array([numbers[name][row] for name in ("precision", "recall", "f1")], float)
                np.testing.assert_allclose(
                    rates, [counts.precision, counts.recall, counts.f_score()], atol=6e-4
                )
                errors = list(result.errors(iou, score, label).counts.values())
                assert [history[stop] for history in numbers["errors"]] == errors
                assert [sum(entry[2] == code for entry in own) for code in range(6)] == errors
            for cell, count in enumerate(result.confusion(iou, score).matrix.ravel()):
                assert view["confusion"]["cells"].get(str(cell), {stop: 0})[stop] == count
                assert sum(entry[1] == cell for entry in examples) == count


@pytest.mark.parametrize("scores", [(0.3, 0.9), (-7.5, 4), (12, 97), (1e-6, 3e-6), (1, 1), (-1e300, 1e300)])
def test_the_slider_spans_scores_on_any_scale(tmp_path, scores):
    stops = data_of(de.evaluate(truth_of(BOX), [prediction(BOX, score) for score in scores]), tmp_path)[
        "stops"
    ]
    assert stops[0] <= scores[0] and stops[-1] >= scores[1] and len(stops) < 110
    assert scores[0] == scores[1] or sum(scores[0] <= stop <= scores[1] for stop in stops) >= 40


def test_a_small_gallery_has_every_class_and_error_type(tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_WITHOUT_PICTURES", 150)
    result = de.evaluate(FIXTURES / "truth.json", FIXTURES / "predictions/template.json")
    view = data_of(result, tmp_path, iou=0.5)["models"][0]["views"][0]
    assert len(view["examples"]) == 150
    shown = examples_at(view, view["best"])
    occurring = {
        (label, code)
        for label, numbers in enumerate(view["classes"])
        for code, history in enumerate(numbers["errors"])
        if history[view["best"]]
    }
    assert occurring <= {(example["label"], code) for example, _, code in shown}
    cells = {int(cell) for cell, history in view["confusion"]["cells"].items() if history[view["best"]]}
    assert cells <= {cell for _, cell, _ in shown}


def test_pictures_stay_within_their_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_PICTURES", 60)
    monkeypatch.setattr(gallery, "MOST_PICTURE_BYTES", 200_000)
    result = de.evaluate(FIXTURES / "truth.json", FIXTURES / "predictions/edges.json")
    data = data_of(result, tmp_path, images=FIXTURES / "images")
    assert 180_000 < sum(map(len, data["pictures"])) <= 200_000
    used = {example["picture"] for view in data["models"][0]["views"] for example in view["examples"]}
    assert used == set(range(len(data["pictures"])))


def test_boxes_that_are_fractions_give_the_same_pictures(tmp_path):
    folders = tmp_path / "truth", tmp_path / "found"
    for folder, row in zip(folders, ["0 0.5 0.5 0.25 0.25", "0 0.5 0.5 0.25 0.125 0.9"], strict=True):
        folder.mkdir()
        (folder / "001.txt").write_text(row)
    images = FIXTURES / "images"
    unsized, sized = (
        de.evaluate(*(de.read(folder, format="yolo", **options) for folder in folders))
        for options in ({}, {"images": images})
    )
    assert unsized.truth.normalized and not sized.truth.normalized
    first, second = (data_of(result, tmp_path, images=images)["pictures"] for result in (unsized, sized))
    assert all(first) and first == second


def test_without_images_opencv_is_not_needed(tmp_path):
    script = (
        "import sys; sys.modules['cv2'] = None;"
        "import detect_eval as de; from detect_eval.visual.report import report;"
        "report(de.evaluate(*sys.argv[1:3]), sys.argv[3])"
    )
    paths = FIXTURES / "truth.json", FIXTURES / "predictions/edges.json", tmp_path / "report.html"
    subprocess.run([sys.executable, "-c", script, *paths], check=True)
    assert paths[2].exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "report.json"}, "must end in .html"),
        ({"iou": []}, "from 1 to 10"),
        ({"iou": "0.5"}, "iou must be"),
        ({"score": float("inf")}, "finite"),
        ({"images": "no such folder"}, "not a folder"),
        ({"results": "predictions.json"}, "what evaluate returns"),
    ],
)
def test_a_bad_argument_leaves_the_old_report_whole(tmp_path, options, message):
    out = tmp_path / "report.html"
    out.write_text("old")
    with pytest.raises(de.InputError, match=message):
        report(**{"results": de.evaluate(truth_of(BOX), [prediction(BOX)]), "out": out} | options)
    assert out.read_text() == "old"


def test_models_must_share_their_ground_truth(tmp_path):
    models = {"a": de.evaluate(truth_of(BOX), []), "b": de.evaluate(truth_of(BOX, BOX), [])}
    with pytest.raises(de.InputError, match="same images and objects"):
        report(models, tmp_path / "report.html")
