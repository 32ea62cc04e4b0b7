"""Keeps a command from writing over what it reads."""

import os
from collections.abc import Iterable
from pathlib import Path

from detect_eval.cli.inputs import Inputs
from detect_eval.errors import InputError


def refuse_overwriting(out: Path, inputs: Inputs, arguments: Iterable[str]) -> None:
    """`arguments` are the paths of the truth and the predictions. Links to them count as they do."""
    sources = [*map(Path, arguments), *(value for value in vars(inputs).values() if isinstance(value, Path))]
    if os.path.exists(out) and any(map(out.samefile, filter(os.path.exists, sources))):  # noqa: PTH110
        raise InputError(f"{out} is an input, and would be overwritten. Choose another --out.")
