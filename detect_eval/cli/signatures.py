"""Makes a command of a function's signature. A parameter that is a dataclass stands for all of its fields.

Typer does much the same, but takes longer to import than a COCO evaluation takes to run.
"""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import click

from detect_eval.structs import struct


@struct
class Argument:
    metavar: str
    help: str


@struct
class Option:
    flag: str | None = None
    """By default the parameter's name. A switch with two sides is "--on/--off"."""
    metavar: str | None = None
    help: str = ""
    min: int | None = None


class _Command(click.Command):
    arguments: list[Argument]

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Arguments"):
            formatter.write_dl([(argument.metavar, argument.help) for argument in self.arguments])
        super().format_options(context, formatter)


def command_of(name: str, run: Callable[..., None]) -> click.Command:
    own = inspect.signature(run).parameters.values()
    groups: dict[str, Any] = {entry.name: entry.annotation for entry in own if is_dataclass(entry.annotation)}
    shared = [entry for group in groups.values() for entry in inspect.signature(group).parameters.values()]
    flat = [entry for entry in [*own, *shared] if entry.name not in groups]

    def call(**given: Any) -> None:
        values = {key: (list(value) or None) if key in lists else value for key, value in given.items()}
        for key, group in groups.items():
            values[key] = group(**{entry.name: values.pop(entry.name) for entry in fields(group)})
        run(**values)

    parameters = list(map(_parameter, flat))
    lists = {entry.name for entry in parameters if entry.multiple or entry.nargs < 0}
    command = _Command(name, callback=call, params=parameters, help=run.__doc__)
    roles = (get_args(entry.annotation)[1] for entry in flat)
    command.arguments = [role for role in roles if isinstance(role, Argument)]
    return command


def _parameter(entry: inspect.Parameter) -> click.Parameter:
    """From Annotated[type, Argument or Option]. The type may be optional, and a list or a tuple."""
    kind, role = get_args(entry.annotation)
    kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
    container, items = get_origin(kind), get_args(kind) or (kind,)
    common: dict[str, Any] = {
        "metavar": role.metavar,
        "type": click.Path(path_type=Path, readable=False) if items[0] is Path else items[0],
        **({"required": True} if entry.default is entry.empty else {"default": entry.default}),
    }
    if isinstance(role, Argument):
        return click.Argument([entry.name], nargs=-1 if container is list else 1, **common)
    if kind is bool:
        common |= {"is_flag": True}
    else:
        common |= {"multiple": container is list, "nargs": len(items), "show_default": True}
    if role.min is not None:
        common["type"] = click.IntRange(min=role.min)
    flag = role.flag or f"--{entry.name.replace('_', '-')}"
    return click.Option([flag, entry.name], help=role.help, **common)
