import json
import shutil
from contextlib import suppress

import pytest
from support import FIXTURES

from detect_eval.comparison import compare, gap

TRUTH = FIXTURES / "truth.json"
COLOR, EDGES, TEMPLATE = (
    FIXTURES / "predictions" / f"{name}.json" for name in ("color", "edges", "template")
)


def test_prints_what_the_library_gives(cli):
    table = compare(TRUTH, {"ours": [EDGES, COLOR], "template": TEMPLATE}, resamples=50, seed=3)
    arguments = "compare", TRUTH, f"ours={EDGES}", TEMPLATE, f"ours={COLOR}", "--resamples", 50, "--seed", 3
    assert cli(*arguments).out == f"{table}\n"
    assert cli(*arguments, "--json").out == f"{table.to_json()}\n"
    run = cli(*arguments, "--table", "latex", "--metrics", "ap50, f1", "--per-class")
    assert run.out == table.to_latex(["AP50", "F1"], per_class=True) + "\n" and "only 50 resamples" in run.err


def test_writes_tables_and_figures(cli, tmp_path):
    outputs = [f"--out={tmp_path / 'table'}.{kind}" for kind in ("tex", "md", "html", "txt", "csv", "json")]
    assert (
        cli("compare", TRUTH, COLOR, EDGES, *outputs, "--plots", tmp_path, "--file-type", "svg").status == 0
    )
    assert all("0.68" in path.read_text("utf-8") for path in tmp_path.glob("table.*"))
    assert len(list(tmp_path.glob("table.*"))) == 6
    assert {path.stem for path in tmp_path.glob("*.svg")} == {"pr-bands", "roc-bands", "froc-bands", "forest"}


def test_disagreements(cli):
    arguments = "compare", TRUTH, COLOR, EDGES, "--disagreements", "--resamples", 10
    (dispute,) = json.loads(cli(*arguments, "--json").out)["disagreements"]
    found = sum(row["found_by"] == "color" for row in dispute["objects"])
    text = cli(*arguments).out
    assert (
        f"color finds {found} objects that edges misses" in text and dispute["images"][0]["file_name"] in text
    )


def test_groups(cli):
    content = json.loads(cli("compare", TRUTH, COLOR, "--group-pattern", "^..", "--json").out)
    assert content["settings"]["resampled_units"] == 5
    assert "Too few groups" in cli("compare", TRUTH, COLOR, "--group-by", "lighting").out


def test_gap(cli):
    table = gap((TRUTH, EDGES), (TRUTH, TEMPLATE), names=("train", "val"), protocol="voc12")
    arguments = "gap", TRUTH, EDGES, TRUTH, TEMPLATE, "--splits", "train,val", "--protocol", "voc12"
    assert cli(*arguments, "--json").out == f"{table.to_json()}\n"
    assert cli(*arguments, "--per-class").out == table.to_text(per_class=True) + "\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--resamples", "0"], "resamples must"),
        (["--metrics", "speed"], "A metric must"),
        (["--table", "word"], "--table must"),
        (["--out", "table.pdf"], ".tex"),
        (["--group-pattern", "("], "no regular expression"),
        (["--group-pattern", "x", "--group-by", "y"], "not both"),
        (["--baseline", "nobody"], "--baseline must"),
        (["--plots", "p", "--file-type", "gif"], "--file-type must"),
        (["--disagreements", "--table", "csv"], "--disagreements needs"),
        (["absent.json"], "absent.json"),
    ],
)
def test_bad_options(cli, options, cause):
    run = cli("compare", TRUTH, COLOR, EDGES, *options)
    assert (run.status, run.out) == (2, "") and cause in run.err


def test_never_overwrites_an_input(cli, tmp_path):
    own = shutil.copy(COLOR, tmp_path)
    for arguments in [("compare", TRUTH, f"ours={own}"), ("gap", TRUTH, EDGES, TRUTH, own)]:
        assert "would be overwritten" in cli(*arguments, "--out", own).err
    assert (tmp_path / "color.json").read_bytes() == COLOR.read_bytes()


def test_gap_between_two_lists_of_images(cli, tmp_path):
    for name, ids in [("train", range(1, 31)), ("test", range(31, 41))]:
        (tmp_path / name).write_text("\n".join(map(str, ids)))
    lists = "--only-images", tmp_path / "train", "--test-only-images", tmp_path / "test"
    content = json.loads(cli("gap", TRUTH, EDGES, TRUTH, EDGES, *lists, "--json").out)
    assert [split["images"] for split in content["splits"]] == [30, 10]


@pytest.mark.parametrize("truth", ["data.yaml", "labels/val"])
def test_never_overwrites_a_part_of_an_input(cli, tmp_path, truth):
    files = {
        "data.yaml": "val: val.txt\nnames: [cat]\n",
        "val.txt": "images/val/a.jpg\n",
        "labels/classes.txt": "cat\n",
        "labels/val/a.txt": "0 0.5 0.5 0.2 0.2\n",
        "found/a.txt": "0 0.5 0.5 0.2 0.2 0.9\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "images/val").mkdir(parents=True)
    shutil.copy(FIXTURES / "images/001.jpg", tmp_path / "images/val/a.jpg")
    arguments = "compare", tmp_path / truth, tmp_path / "found", "--resamples", 10, "--out"
    for name in ["labels/val/a.txt", "found/a.txt", "val.txt" if "yaml" in truth else "labels/classes.txt"]:
        assert "would be overwritten" in cli(*arguments, tmp_path / name).err
        assert (tmp_path / name).read_text() == files[name]
    assert [cli(*arguments, tmp_path / "table.txt").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("command", "option", "name"), [("compare", "--plots", "forest"), ("plot", "--out", "roc")]
)
def test_a_figure_never_overwrites_an_image(cli, tmp_path, command, option, name):
    image = shutil.copy(FIXTURES / "images/001.jpg", tmp_path / f"{name}.png")
    folder = shutil.copytree(FIXTURES / "images", tmp_path, dirs_exist_ok=True)
    assert "would be overwritten" in cli(command, TRUTH, COLOR, EDGES, "--images", folder, option, folder).err
    assert image.read_bytes() == (FIXTURES / "images/001.jpg").read_bytes()


def test_figures_are_written_though_the_pipe_closes(cli, tmp_path, monkeypatch):
    def closed(*_):
        raise BrokenPipeError

    monkeypatch.setattr("detect_eval.cli.commands.compare.print_rows", closed)
    with suppress(BrokenPipeError, SystemExit):
        cli("compare", TRUTH, COLOR, EDGES, "--resamples", 10, "--disagreements", "--plots", tmp_path)
    assert (tmp_path / "forest.png").exists()
