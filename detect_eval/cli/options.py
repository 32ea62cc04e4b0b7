"""Arguments and options that several commands share."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from detect_eval.cli.signatures import Argument, Option
from detect_eval.errors import InputError, show

Number = TypeVar("Number", int, float)

Truth = Annotated[str, Argument(metavar="TRUTH", help="The ground truth.")]
Predictions = Annotated[str, Argument(metavar="PREDICTIONS", help="A detector's output.")]
Score = Annotated[
    float | None,
    Option(help="Count the predictions that score at least this. By default, the best-F1 threshold."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def number_list(text: str | None, convert: Callable[[str], Number], option: str) -> list[Number] | None:
    if text is None:
        return None
    try:
        return [convert(part) for part in text.replace(",", " ").split()]
    except ValueError:
        kind = "whole numbers" if convert is int else "numbers"
        raise InputError(f"{option} takes {kind} separated by commas, not {show(text)}.") from None
