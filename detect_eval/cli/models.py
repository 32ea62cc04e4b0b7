"""The PREDICTIONS... argument of the commands that take several models."""

import os
from typing import Annotated

from detect_eval.cli.signatures import Argument
from detect_eval.errors import InputError, show

Models = Annotated[
    list[str],
    Argument(
        metavar="PREDICTIONS...",
        help="Each detector's output, as PATH or NAME=PATH. A path is named after its file, "
        "or after its folder where names collide. Give the training runs of one model the same NAME.",
    ),
]


def named_runs(arguments: list[str]) -> dict[str, list[str]]:
    """Each model's name and the paths of its training runs, in the order given."""
    from detect_eval.comparison.naming import names_of

    given = [_split(argument) for argument in arguments]
    stated = {name for name, _ in given if name}
    derived = iter(names_of([path for name, path in given if not name], taken=stated))
    runs: dict[str, list[str]] = {}
    for name, path in given:
        runs.setdefault(name or next(derived), []).append(path)
    return runs


def named_models(arguments: list[str]) -> dict[str, str]:
    """A distinct name for every path, in the order given. Several runs of one model are numbered."""
    return {
        name if len(paths) == 1 else f"{name} (run {number})": path
        for name, paths in named_runs(arguments).items()
        for number, path in enumerate(paths, 1)
    }


def _split(argument: str) -> tuple[str | None, str]:
    """Names and paths may both hold "=", as in lr=0.1=runs/lr=0.1/out.json, so what exists decides."""
    if "=" not in argument or os.path.lexists(argument):
        return None, argument
    splits = [
        (argument[:at].strip(), os.path.expanduser(argument[at + 1 :]))  # noqa: PTH111 (Path's raises)
        for at, character in enumerate(argument)
        if character == "="
    ]
    name, path = next((split for split in splits if os.path.lexists(split[1])), splits[0])
    if not name or not path:
        raise InputError(f"{show(argument)} lacks a name or a path. Write it as NAME=PATH.")
    return name, path
