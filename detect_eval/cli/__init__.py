"""The detect-eval command. Each module in `commands` is one subcommand, and defines `run`."""

import io
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from detect_eval import __version__, progress
from detect_eval.cli import commands
from detect_eval.cli.option_groups import with_option_groups
from detect_eval.cli.terminal import print_error, progress_bar
from detect_eval.errors import InputError

BAD_INPUT = 2


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"detect-eval {__version__}")
        raise typer.Exit


def _top_level(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Evaluate object detectors."""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name must not fail a narrow terminal
    app = typer.Typer(
        callback=_top_level,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    arguments = sys.argv[1:] if arguments is None else arguments
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    # Preparing every command would take longer than a small evaluation.
    for name in [name for name in names if [name] == arguments[:1]] or names:
        app.command(name)(with_option_groups(import_module(f"{commands.__name__}.{name}").run))
    try:
        with progress.shown_by(progress_bar):
            app(arguments, prog_name="detect-eval")
    except InputError as error:
        print_error(str(error))
        sys.exit(BAD_INPUT)
