"""The one exception that bad input raises, and helpers that word it."""

import reprlib
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import SupportsInt, TypeVar

T = TypeVar("T")

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = _brief.maxlong = 80


class InputError(ValueError):
    """A file, value or option cannot be used. The message gives the place, the cause and the remedy."""


def show(value: object) -> str:
    """A user's value for a message: short, with control characters escaped."""
    return _brief.repr(value)


def show_some(values: Iterable[object], most: int = 5) -> str:
    """The first few values, separated by commas."""
    first = [show(value) for value in islice(values, most + 1)]
    return ", ".join(first if len(first) <= most else [*first[:most], "..."])


def plural(count: SupportsInt, noun: str) -> str:
    """'1 image', '2 images', '3 classes'."""
    return f"{int(count):,} {noun}" + ("" if int(count) == 1 else "es" if noun.endswith(("s", "x")) else "s")


def choose(known: Mapping[str, T], name: str, parameter: str) -> T:
    """The entry of that name, or an error that lists the known ones."""
    if not isinstance(name, str) or name not in known:
        raise InputError(f"{parameter} must be one of {', '.join(known)}, not {show(name)}.")
    return known[name]
