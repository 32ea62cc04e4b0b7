"""The detect-eval command. Each module in `commands` is one subcommand, and defines `run`."""

import gc
import io
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from detect_eval import __version__, progress
from detect_eval.cli import commands
from detect_eval.cli.signatures import command_of
from detect_eval.cli.terminal import print_error, progress_bar
from detect_eval.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


class _Commands(click.Group):
    """Imports only the command that is asked for."""

    def list_commands(self, context: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, context: click.Context, name: str) -> click.Command:
        if name not in (names := self.list_commands(context)):
            context.fail(f"No such command {name!r}. The commands are {', '.join(names)}.")
        return command_of(name, import_module(f"{commands.__name__}.{name}").run)

    def invoke(self, context: click.Context) -> Any:
        try:
            with progress.shown_by(progress_bar):
                return super().invoke(context)
        except InputError as error:
            print_error(str(error))
            context.exit(BAD_INPUT)
        except KeyboardInterrupt:
            context.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"max_content_width": 110})
@click.version_option(__version__, message="%(prog)s %(version)s")
def _detect_eval() -> None:
    """Evaluate object detectors."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        gc.freeze()  # modules live until the process ends, and searching them for garbage slows a short run
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name must not fail a narrow terminal
    _detect_eval(arguments, prog_name="detect-eval")
