"""The launcher, and what help may import."""

import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from support import FIXTURES

import detect_eval as de
from detect_eval.cli.group import FOLDER
from detect_eval.listing import modules_in
from detect_eval.overlap import TASKS
from detect_eval.protocols import COCO, TASK_NAMES, VOC07

COMMANDS = modules_in(FOLDER)


def launch(*arguments):
    """What it prints, and the modules that it has loaded by its end."""
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from _detect_eval_launcher import main; main()"
    )
    run = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout, run.stderr.split()


def test_help_gives_each_command_s_purpose_without_importing_any():
    text, modules = launch("--help")
    assert len(COMMANDS) > 10
    for name in COMMANDS:
        purpose = import_module(f"detect_eval.cli.commands.{name}").run.__doc__
        assert f" {name} {purpose}" in " ".join(text.split())
    assert not [name for name in modules if name == "numpy" or ".commands." in name]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_s_help_needs_no_numpy(name):
    text, modules = launch(name, "--help")
    assert text.startswith(f"Usage: detect-eval {name} ") and "dota-v15" in text and "numpy" not in modules


def test_the_launcher_gives_what_the_package_does(cli):
    arguments = "evaluate", FIXTURES / "truth.json", FIXTURES / "predictions" / "color.json"
    assert launch(*arguments)[0] == cli(*arguments).out
    assert launch("--version")[0] == f"detect-eval {de.__version__}\n"


def test_what_help_knows_without_numpy_is_what_the_engine_uses():
    assert tuple(TASKS) == TASK_NAMES
    assert COCO.iou == tuple(np.linspace(0.5, 0.95, 10))
    assert COCO.recall_points == tuple(np.linspace(0, 1, 101))
    assert VOC07.recall_points == tuple(np.arange(0, 1.1, 0.1))
