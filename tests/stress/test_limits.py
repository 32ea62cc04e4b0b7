import os
import subprocess
import sys
from pathlib import Path

import pytest

LIMITS = Path(__file__).parents[2] / "scripts" / "stress" / "limits.py"


@pytest.mark.skipif(sys.platform != "linux", reason="the caps on memory and time are Linux's")
@pytest.mark.skipif("DETECT_EVAL_CHECKED" in os.environ, reason="AddressSanitizer cannot run under a cap")
def test_input_below_each_limit_is_scored_and_past_it_refused():
    run = subprocess.run([sys.executable, LIMITS, "--quick"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert " scored" in run.stdout and " refused" in run.stdout
