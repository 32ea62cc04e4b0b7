"""What the benchmark measures: a module a group, each with a list CASES.

A contender is a command line, or a function that does its imports and set-up and returns the job to time.
Both run in the workload's folder. A job returns a number on which all contenders must agree, or None where
the tools define the answer differently. Modules here import libraries only inside contenders, so that no
process pays for another's.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

GROUPS = ["race", "awkward", "protocols", "readers", "metrics", "comparison", "visual", "loops", "commands"]
SIZES = {"small": 0.04, "usual": 1, "x10": 10}
OURS, COMPAT = "detect_eval", "detect_eval.compat"
TRUTH, RESULTS, RIVAL = "gt.json", "dt.json", "rival.json"

Job = Callable[[], float | None]
Contender = str | Callable[[], Job]


class Case(NamedTuple):
    name: str
    workload: str
    contenders: dict[str, Contender]
    sizes: tuple[str, ...] = tuple(SIZES)
    tolerance: float = 1e-9


def is_ours(contender: str) -> bool:
    return contender in (OURS, COMPAT)


def out(name: str) -> Path:
    """A path in the run's own temporary folder. In a command line, that folder is {out}."""
    return Path(tempfile.gettempdir(), name)


def unchecked(call: Callable[..., object], *arguments: object, **options: object) -> Job:
    """A job without an answer to compare."""

    def job() -> None:
        call(*arguments, **options)

    return job


def sized(name: str, size: str) -> str:
    return name if size == "usual" else f"{name}-{size}"
