import json
import shutil
from dataclasses import asdict

import pandas as pd
import pytest
from support import FIXTURES, prediction, truth_of

import detect_eval as de
from detect_eval.output import plain

FILES = FIXTURES / "truth.json", FIXTURES / "predictions/template.json"
COMMANDS = [
    "evaluate",
    "counts --per-image",
    "curve pr --level image",
    "curve roc",
    "curve roc --level area",
    "curve froc",
    "curve score",
    "threshold",
    "confusion",
    "errors",
    "calibration",
    "regression",
    "slices --size-edges 0,50,inf",
]


@pytest.fixture(scope="module")
def result():
    return de.evaluate(*FILES)


@pytest.fixture
def answer(cli):
    return lambda words: json.loads(cli(*words.split(), *FILES, "--json").out)


def write_scene(folder, truth, results):
    paths = folder / "truth.json", folder / "results.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content))
    return paths


@pytest.mark.parametrize("results", [[], [prediction([0, 0, 9, 9])]], ids=["empty", "one"])
@pytest.mark.parametrize("command", COMMANDS)
def test_every_answer_names_its_protocol_and_keeps_names_as_text(cli, tmp_path, command, results):
    files = write_scene(tmp_path, truth_of([0, 0, 9, 9], classes=["cat\x1b[2J"]), results)
    text, as_json = (cli(*command.split(), *files, "--protocol", "voc12", *more) for more in ([], ["--json"]))
    assert text.status == as_json.status == 0
    assert text.out.startswith("Protocol voc12")
    assert "\x1b" not in text.out
    assert "nan" not in text.out
    assert json.loads(as_json.out)["settings"]["protocol"] == "voc12"


def test_evaluate(answer, result, cli):
    found, best = answer("evaluate"), result.best_threshold()
    assert list(found) == ["format", "metrics", "per_class", "counts", "notices", "settings"]
    assert found["metrics"] == result.metrics
    assert (found["counts"]["score"], found["counts"]["score_is_best_f1"]) == (best.score, True)
    assert found["counts"]["always_no"]["accuracy"] == best.counts.always_no.accuracy
    assert answer("evaluate --score 0.3 --beta 2")["counts"]["macro"] == asdict(result.macro(0.5, 0.3, 2))
    assert f"{result.metrics['AP']:.3f}" in cli("evaluate", *FILES).out


def test_counts(answer, result):
    found = answer("counts --iou 0.7 --score 0.3 --label lemon --per-image")
    for level in ("box", "image"):
        assert found["counts"][level]["accuracy"] == result.counts(0.7, 0.3, "lemon", level).accuracy
    assert found["per_image"] == plain(result.per_image(0.7, 0.3, "lemon"))


def test_curves(answer, result, cli):
    image_level = result.roc_curve(level="image", label=2)
    assert answer("curve roc --level image --label 2")["curve"]["tpr"] == image_level.tpr.tolist()
    assert answer("curve froc --iou 0.75")["curve"]["miss_rate"] == result.froc_curve(0.75).miss_rate.tolist()
    assert answer("curve score --beta 2")["curve"]["f_score"] == result.score_curve(beta=2).f_score.tolist()
    text = cli("curve", "roc", *FILES, "--level", "image", "--label", "2").out
    assert f"AUC {image_level.auc:.3f}" in text
    assert "always yes" in text


def test_a_printed_threshold_gives_the_printed_counts(answer, cli):
    line = next(
        line for line in cli("threshold", *FILES, "--min-precision", 0.8).out.splitlines() if "all (" in line
    )
    score, tp, fp = line.split(")")[1].split()[:3]
    counts = answer(f"evaluate --score {score}")["counts"]
    assert (counts["tp"], counts["fp"]) == (int(tp), int(fp))
    assert counts["precision"] >= 0.8
    assert answer("threshold --min-recall 1")["threshold"]["score"] is None


def test_errors_confusion_calibration_and_regression(answer, result):
    assert (
        answer("confusion --score 0.2")["confusion"]["matrix"] == result.confusion(score=0.2).matrix.tolist()
    )
    found = answer("errors --iou 0.6 --label apple")
    assert found["errors"]["cost"] == result.errors(0.6, label="apple").cost
    assert found["lrp"]["value"] == result.lrp(0.6, "apple").value
    assert (
        answer("calibration --bins 4 --score 0.1")["calibration"]["ece"]
        == result.calibration(0.5, 4, 0.1).ece
    )
    found = answer("regression --score 0.2")["regression"]
    assert found["boxes"] == asdict(result.box_regression(score=0.2))
    assert found["count"] == asdict(result.count_regression(score=0.2))


def test_many_classes_list_the_fullest_cells(cli, tmp_path):
    truth = truth_of([0, 0, 9, 9], classes=[f"kind{at}" for at in range(1, 81)])
    out = cli("confusion", *write_scene(tmp_path, truth, [prediction([0, 0, 9, 9], label=80)])).out
    assert ["kind1", "kind80", "1"] in [line.split() for line in out.splitlines()]


def test_slices(answer, result):
    found = answer("evaluate --where lighting=dusk --size 0,2000 --image-ids 3,6,001.jpg")
    assert found["metrics"] == plain(result.slice([3, 6], size=(0, 2000)).metrics)
    assert "lighting = dusk" in found["settings"]["slice"]
    rows = {row["slice"]: row for row in answer("slices --by lighting --size-edges 0,1024")["slices"]}
    assert rows["lighting = dusk"]["metrics"] == result.slice(where={"lighting": "dusk"}).metrics
    assert rows["area 0 to 1024"]["metrics"]["AP"] == pytest.approx(result.metrics["APs"])


def test_export(cli, tmp_path, result):
    assert cli("export", *FILES, "--out", tmp_path / "new", "--score", 0.3).status == 0
    classes, images, matches = (
        pd.read_csv(tmp_path / f"new/{name}.csv") for name in ("per_class", "per_image", "matches")
    )
    assert (
        classes.tp.sum() == images.tp.sum() == (matches.outcome == "TP").sum() == result.counts(score=0.3).tp
    )
    assert set(matches.protocol) == {"coco"}


def test_export_never_overwrites_an_input(cli, tmp_path):
    source = shutil.copy(FILES[1], tmp_path / "matches.csv")
    run = cli("export", FILES[0], source, "--out", tmp_path)
    assert (run.status, source.read_bytes()) == (2, FILES[1].read_bytes())
    assert "would be overwritten" in run.err


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("curve det", "pr, roc, froc, score"),
        ("curve froc --level image", "counts boxes"),
        ("threshold --min-recall 0.5 --max-fppi 1", "one goal"),
        ("errors --label cow", "No class"),
        ("counts --where dusk", "KEY=VALUE"),
        ("counts --size 32", "size must be"),
        ("slices", "Give --by"),
        ("calibration --bins 0", "bins must be"),
    ],
)
def test_bad_options_are_explained(cli, command, words):
    run = cli(*command.split(), *FILES)
    assert (run.status, run.out) == (2, "")
    assert words in run.err
