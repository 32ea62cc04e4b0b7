"""Everything that reaches the terminal: results on standard output, progress and errors on standard error."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from detect_eval.output import plain, printable
from detect_eval.progress import Advance

JSON_FORMAT = 1


def print_json(content: Mapping[str, Any]) -> None:
    import json

    print(json.dumps({"format": JSON_FORMAT} | plain(content), indent=2, allow_nan=False))


def print_error(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from detect_eval.table import aligned

    print(aligned(header, rows))


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        bar.console.show_cursor()  # Ctrl-C leaves no time to do it at the end
        task = bar.add_task(escape(printable(description)), total=total)
        yield lambda amount: bar.advance(task, amount)
