import json

import numpy as np
import pytest
from support import FIXTURES, oracle_metrics, random_scene, run_pycocotools

import detect_eval as de
from detect_eval import threads
from detect_eval.overlap import boxes


def close(expected):
    return pytest.approx(expected, abs=1e-12, nan_ok=True)


def assert_same_metrics(truth, results, **options):
    result, oracle = de.evaluate(truth, results, **options), run_pycocotools(truth, results, **options)
    assert result.metrics == close(oracle_metrics(oracle))
    for label, row in enumerate(result.per_class):
        assert {name: row[name] for name in result.metrics} == close(oracle_metrics(oracle, label))
    return result, oracle


@pytest.mark.parametrize("seed", range(120))
def test_random_scenes(seed):
    rng = np.random.default_rng(seed)
    images, classes, objects, predictions = rng.integers(1, [7, 5, 40, 150]).tolist()
    assert_same_metrics(*random_scene(seed, images, classes, objects - 1, predictions, ties=seed % 4))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "options",
    [
        {"max_dets": [2]},
        {"max_dets": [1, 3, 5, 300]},
        {"iou": [0, 0.01, 0.25, 1 / 3, 1]},
        {"iou": np.linspace(0.025, 1, 40).tolist()},
    ],
)
def test_other_caps_and_thresholds(seed, options):
    assert_same_metrics(*random_scene(seed, images=3, classes=2), **options)


@pytest.mark.parametrize("seed", range(30))
def test_every_prediction_has_the_same_partner_and_outcome(seed):
    result, oracle = assert_same_metrics(*random_scene(seed, images=3, classes=2), max_dets=[12])
    records = [record for record in oracle.evalImgs if record and record["aRng"] == [0, 1e10]]
    for level, iou in enumerate(oracle.params.iouThrs):
        expected = [("ignored", None)] * len(result.predictions)
        for record in records:
            verdicts = zip(
                record["dtIds"], record["dtMatches"][level], record["dtIgnore"][level], strict=True
            )
            for number, partner, ignored in verdicts:
                expected[number - 1] = ("ignored" if ignored else "TP" if partner else "FP", partner or None)
        table = result.matches(iou)
        assert [(row["outcome"], row["object_id"]) for row in table if row["outcome"] != "FN"] == expected


@pytest.mark.parametrize("thread_count", [1, 2, 5])
def test_work_cut_into_many_pieces(thread_count, monkeypatch):
    scene = random_scene(1, images=30, classes=5, objects=500, predictions=1500)
    whole = de.evaluate(*scene)
    monkeypatch.setattr(threads, "ROWS_PER_TASK", 40)
    monkeypatch.setattr(boxes, "PAIRS_PER_BATCH", 3)
    de.set_threads(thread_count)
    result, _ = assert_same_metrics(*scene)
    np.testing.assert_equal(result.metrics, whole.metrics)
    np.testing.assert_equal(result.matches(0.6).columns, whole.matches(0.6).columns)


@pytest.mark.parametrize("detector", ["color", "edges", "template"])
def test_fixtures_give_the_printed_summary(detector):
    paths = FIXTURES / "truth.json", FIXTURES / "predictions" / f"{detector}.json"
    oracle = run_pycocotools(*(json.loads(path.read_text()) for path in paths))
    oracle.summarize()
    assert list(de.evaluate(*paths).metrics.values()) == close(oracle.stats.tolist())


@pytest.mark.parametrize("folder", ["coco-val2014-100", "medical-waste-d2"])
def test_public_data(public_data, cli, folder):
    case = json.loads((public_data / folder / "expected.json").read_text())["cases"][0]
    run = cli("evaluate", public_data / folder / case["gt"], public_data / folder / case["dt"], "--json")
    expected = dict(zip(case["names"], case.get("stats_with_gt_ids_plus_1", case["stats"]), strict=True))
    assert json.loads(run.out)["metrics"] == close(expected)
