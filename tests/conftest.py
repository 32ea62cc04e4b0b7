import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import detect_eval as de
from detect_eval.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs detect-eval in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def default_threads():
    yield
    de.set_threads(None)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the project."""
    if not os.environ.get("DETECT_EVAL_DATA"):
        pytest.skip("DETECT_EVAL_DATA does not name a folder of public data sets")
    return Path(os.environ["DETECT_EVAL_DATA"]).resolve()
