"""Everything that reaches the terminal: results on standard output, progress and errors on standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from detect_eval.output import plain, printable
from detect_eval.progress import Advance
from detect_eval.summary import rate_text

JSON_FORMAT = 1


def print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps({"format": JSON_FORMAT} | plain(content), indent=2, allow_nan=False))


def print_error(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text on the left, numbers on the right. No cell is ever cut to fit the window."""
    from rich.cells import cell_len

    body = [list(row) for row in rows]
    is_text = [all(isinstance(row[at], str) for row in body) for at in range(len(header))]
    lines = [[_cell(value) for value in row] for row in [header, *body]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)]
        cells = [
            text + gap if left else gap + text for text, gap, left in zip(line, gaps, is_text, strict=True)
        ]
        print("  ".join(cells).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return rate_text(value)
    return "" if value is None else f"{value:,}" if isinstance(value, int) else printable(value)


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(description)), total=total)
        yield lambda amount: bar.advance(task, amount)
