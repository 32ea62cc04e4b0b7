"""A seeded slice of each fuzzer in scripts/stress."""

import subprocess
import sys
from pathlib import Path

import pytest

STRESS = Path(__file__).parents[2] / "scripts" / "stress"


@pytest.mark.parametrize(("script", "cases"), [("fuzz_parsers.py", 60), ("fuzz_arrays.py", 60)])
def test_every_outcome_is_a_result_or_an_input_error(script, cases):
    run = subprocess.run(
        [sys.executable, STRESS / script, f"--cases={cases}"], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    rows = [line.split() for line in run.stdout.partition("failures\n")[2].splitlines()]
    assert rows and all(int(results) and int(refusals) for *_, results, refusals, _ in rows), run.stdout
