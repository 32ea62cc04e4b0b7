import json

import pytest
from support import FIXTURES, prediction, truth_of

from detect_eval.cli.commands.plot import FIGURES
from detect_eval.visual.figures.catalog import KINDS

TRUTH, EDGES = FIXTURES / "truth.json", FIXTURES / "predictions/edges.json"


def written(folder):
    return sorted(path.name for path in folder.rglob("*"))


def test_the_help_lists_every_figure():
    assert FIGURES.split(", ") == list(KINDS)


def test_options_reach_the_figures(cli, tmp_path):
    options = "--figures", "f_score,confusion", "--file-type", "svg,pdf", "--label", "lemon", "--beta", 2
    run = cli("plot", TRUTH, EDGES, "--out", tmp_path, "--iou", 0.75, "--score", 0.4, *options)
    assert run.status == 0 and len(run.out.splitlines()) == 4
    assert written(tmp_path) == ["confusion.pdf", "confusion.svg", "f-score.pdf", "f-score.svg"]
    curve = (tmp_path / "f-score.svg").read_text("utf-8")
    assert "coco protocol, IoU 0.75, lemon" in curve and "edges (F2 " in curve
    assert "score ≥ 0.4" in (tmp_path / "confusion.svg").read_text("utf-8")


def test_model_names_make_distinct_files_inside_the_folder(cli, tmp_path):
    models = [f"{name}={EDGES}" for name in ("../A", "../a")]
    assert cli("plot", TRUTH, *models, "--out", tmp_path, "--figures", "confusion").status == 0
    assert written(tmp_path) == ["confusion-1-_._A.png", "confusion-2-_._a.png"]


def test_a_figure_that_the_input_cannot_give_is_named_and_the_rest_are_drawn(cli, tmp_path):
    inputs = tmp_path / "truth.json", tmp_path / "logits.json"
    for path, content in zip(inputs, [truth_of((0, 0, 9, 9)), [prediction((0, 0, 9, 9), 7)]], strict=True):
        path.write_text(json.dumps(content))
    run = cli("plot", *inputs, "--out", tmp_path / "all", "--file-type", "svg")
    assert run.status == 0 and "Left out reliability" in run.err
    assert written(tmp_path / "all") == sorted(f"{name}.svg" for name in KINDS if name != "reliability")
    run = cli("plot", *inputs, "--out", tmp_path / "one", "--figures", "reliability")
    assert run.status == 2 and "scores from 0 to 1" in run.err


@pytest.mark.parametrize(
    "option",
    [("--figures", "pie"), ("--figures", ""), ("--file-type", "gif"), ("--label", "cow"), ("--beta", 0)],
)
def test_a_bad_option_writes_nothing(cli, tmp_path, option):
    run = cli("plot", TRUTH, EDGES, "--out", tmp_path, *option)
    assert run.status == 2 and run.err.startswith("Error: ") and not written(tmp_path)
