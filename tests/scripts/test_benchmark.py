"""The benchmark command runs and keeps honest records. Nothing here depends on a speed."""

import json
import math
import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace

import pytest
from support import FIXTURES

BENCHMARKS = FIXTURES.parent / "scripts/benchmarks"
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmark needs a POSIX system")


def benchmark(folder, *arguments):
    command = [sys.executable, BENCHMARKS, "--data=data", "--size=small", "--no-peers", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def results_in(folder):
    return json.loads((folder / "benchmark-output/results.json").read_text())


@pytest.fixture
def harness(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return SimpleNamespace(**{name: import_module(name) for name in ("cases", "standings", "tables")})


def test_a_run_is_recorded_and_can_be_added_to(tmp_path):
    run = benchmark(tmp_path, "shuffled", "--runs=1", "--seed=5")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Seed 5" in run.stdout
    run = benchmark(tmp_path, "pretty", "cli-evaluate-yolo", "--runs=2", "--add")
    assert run.returncode == 0, run.stdout + run.stderr

    runs = results_in(tmp_path)["runs"]
    assert {name: len(each["detect_eval"]) for name, each in runs.items()} == {
        "shuffled-small": 1,
        "pretty-small": 2,
        "cli-evaluate-yolo-small": 2,
    }
    pretty, shuffled = (runs[f"{name}-small"]["detect_eval"][0] for name in ("pretty", "shuffled"))
    assert 0.1 < pretty["answer"] == pytest.approx(shuffled["answer"])  # one scene, written in two ways
    assert "| `pretty` | `pretty` |" in (tmp_path / "benchmark-output/tables.md").read_text("utf-8")
    assert "seed 5" in benchmark(tmp_path, "pretty", "--seed=6").stderr


def test_a_run_past_the_time_cap_is_a_fault(tmp_path):
    assert benchmark(tmp_path, "protocol-dota", "--timeout=0.001").returncode == 1
    assert results_in(tmp_path)["runs"]["protocol-dota-small"]["detect_eval"][0]["problem"] == "over 0.001 s"


def test_medians_ratios_and_answers(harness):
    def runs(*seconds, answer=0.5):
        return [{"job": job, "process": job, "peak": 100, "answer": answer} for job in seconds]

    standing, case = harness.standings.Standing, harness.cases.Case("job", "coco", {"detect_eval": ""})
    failed = [{"problem": "failed", "detail": ""}]
    by_size = {
        "small": standing({}),
        "usual": standing({"detect_eval": runs(1, 2, 9), "a": runs(13), "b": runs(6), "c": failed}),
        "x10": standing({"detect_eval": runs(30), "b": runs(20, answer=0.6)}),
    }
    assert by_size["usual"].speed_up("detect_eval") == 3
    assert math.isnan(by_size["small"].speed_up("detect_eval"))
    assert [by_size["usual"].is_outrun(peer) for peer in "ab"] == [True, False]
    assert not by_size["small"].is_outrun("a")  # a size that was not run
    assert list(harness.tables.shortfalls([(case, by_size)])) == [
        "`job`, x10: 30,000 / 20,000 ms beside b",
        "`job`: 15\N{MULTIPLICATION SIGN} the time for ten times the input",
    ]
    assert list(harness.tables.faults([(case, by_size)])) == ["job-x10: b answers 0.6, and detect_eval 0.5"]
