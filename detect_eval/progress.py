"""Progress of long jobs. The library only reports it; whoever calls decides whether to show it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int], AbstractContextManager[Advance]]
"""Takes a description and the total, and gives the function that adds to the amount done."""

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(description: str, total: int) -> AbstractContextManager[Advance]:
    """`with track("Reading", len(files)) as advance: ...; advance(1)`"""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda amount: None)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
