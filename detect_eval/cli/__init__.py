"""The detect-eval command. Each module in `commands` is one subcommand, and defines `run`."""

import errno
import gc
import io
import os
import pkgutil
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from detect_eval import __version__, progress
from detect_eval.cli import commands
from detect_eval.cli.signatures import command_of
from detect_eval.cli.terminal import print_error, progress_bar
from detect_eval.errors import InputError

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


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


def _discard_output() -> None:
    """So that Python does not try the rest again at exit."""
    with suppress(io.UnsupportedOperation):  # it is no file, as when a caller captures it
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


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
