"""Words the faults that show only while a tool's parsed file is walked."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from detect_eval.errors import InputError, show
from detect_eval.formats.numerals import number_in

CONTENT_ERRORS = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
"""What a missing key or a value of the wrong kind raises."""


def malformed(place: str, format: str, error: Exception) -> InputError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(f"{place}: not valid {format}: {cause}. Correct it or export it again.")


@contextmanager
def expecting(place: str, format: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except CONTENT_ERRORS as error:
        raise malformed(place, format, error) from None


def number(value: Any, what: str) -> float:
    """One number of a shape. A fault is among the CONTENT_ERRORS."""
    try:
        return float(value)
    except (TypeError, ValueError):
        if not isinstance(value, str) or (found := number_in(value)) is None:
            raise ValueError(f"{what} is {show(value)}, not a number") from None
        return found
