"""Lets commands share options: a parameter whose type is a dataclass stands for all of its fields."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {entry.name: entry.annotation for entry in own if is_dataclass(entry.annotation)}
    shared = [entry for group in groups.values() for entry in inspect.signature(group).parameters.values()]

    @wraps(command)
    def expanded(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{entry.name: values.pop(entry.name) for entry in fields(group)})
        command(**values)

    flat = [entry.replace(kind=entry.KEYWORD_ONLY) for entry in [*own, *shared] if entry.name not in groups]
    expanded.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    expanded.__annotations__ = {entry.name: entry.annotation for entry in flat}
    return expanded
