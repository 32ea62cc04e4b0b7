"""Finds the subcommand, and turns its failures into exit statuses."""

import ast
import errno
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click

import detect_eval as de
from detect_eval import progress
from detect_eval.cli import commands
from detect_eval.cli.process import BAD_INPUT, CLOSED_PIPE, INTERRUPTED, before_interrupted_exit
from detect_eval.cli.signatures import command_of
from detect_eval.cli.terminal import print_error, progress_bar
from detect_eval.errors import InputError
from detect_eval.listing import modules_in
from detect_eval.output import discard_unfinished

FOLDER = Path(commands.__file__).parent


class _Commands(click.Group):
    """Imports only the command that is asked for."""

    def list_commands(self, context: click.Context) -> list[str]:
        return modules_in(FOLDER)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _purpose(name)) for name in self.list_commands(context)])

    def get_command(self, context: click.Context, name: str) -> click.Command:
        if name not in (names := self.list_commands(context)):
            context.fail(f"No such command {name!r}. The commands are {', '.join(names)}.")
        return command_of(name, import_module(f"{commands.__name__}.{name}").run)

    def invoke(self, context: click.Context) -> Any:
        try:
            with progress.shown_by(progress_bar):
                try:
                    return super().invoke(context)
                finally:
                    print(end="", flush=True)  # at exit, it would be too late to handle a failure
        except InputError as error:
            print_error(str(error))
            context.exit(BAD_INPUT)
        except KeyboardInterrupt:
            context.exit(INTERRUPTED)
        except MemoryError:
            print_error("There is not enough memory. Free some, or score the images in parts.")
            context.exit(BAD_INPUT)
        except BrokenPipeError:  # the reader has all that it wants, as after `| head`
            _discard_output()
            context.exit(CLOSED_PIPE)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            _discard_output()
            print_error(f"The output cannot be written: {error.strerror}.")
            context.exit(BAD_INPUT)


def _purpose(command: str) -> str:
    """The docstring of its `run`, read without importing it."""
    module = ast.parse((FOLDER / f"{command}.py").read_bytes())
    (run,) = (node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == "run")
    return str(ast.get_docstring(run))


def _discard_output() -> None:
    """So that Python does not try the rest again at exit."""
    with suppress(io.UnsupportedOperation):  # it is no file, as when a caller captures it
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _show_version(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        print(context.info_name, de.__version__)
        context.exit()


@click.group(cls=_Commands, context_settings={"max_content_width": 110})
@click.option(
    "--version", is_flag=True, expose_value=False, callback=_show_version, help="Show the version and exit."
)
def _detect_eval() -> None:
    """Evaluate object detectors."""


before_interrupted_exit.append(discard_unfinished)


def run(arguments: list[str] | None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name must not fail a narrow terminal
    _detect_eval(arguments, prog_name="detect-eval")
