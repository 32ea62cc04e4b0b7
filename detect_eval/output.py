"""Safe ways out: text for terminals, values for JSON, and files that are never half written."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from math import isfinite
from pathlib import Path
from typing import Any

from detect_eval.errors import InputError

# Control characters, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"

SECONDS_TO_OPEN = 0.1

_unfinished: set[Path] = set()
_is_discarding = False


def printable(text: object) -> str:
    """A user's text on one line, with whatever could steer a terminal written as an escape."""
    if (line := str(text)).isprintable():  # compiling the pattern takes longer than a small question
        return line
    return re.sub(_UNPRINTABLE, lambda found: found[0].encode("unicode_escape").decode(), line)


def plain(value: Any) -> Any:
    """Results as dicts, lists and scalars for json.dumps, with None for what is not finite."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return value if isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if is_dataclass(value):
        return {entry.name: plain(getattr(value, entry.name)) for entry in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, Sequence) else value


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path beside `path`, with its suffix, that takes its place only if the block succeeds.

    As with an ordinary write, a link stays a link and a file keeps its permissions.
    """
    try:
        if Path(path).is_fifo() or Path(path).is_char_device():  # such as /dev/stdout, which must stay
            yield Path(path)
            return
        target = Path(os.path.realpath(path))
        temporary = target.parent / f".{os.urandom(8).hex()}{Path(path).suffix}"
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            _unfinished.add(temporary)
            if _is_discarding:
                raise KeyboardInterrupt
            yield temporary
            if target.is_file():
                with suppress(OSError):  # some file systems have no permissions
                    temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
            _unfinished.discard(temporary)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{os.fspath(path)}: cannot be written: {cause}. Choose another place.") from None


def discard_unfinished() -> None:
    """For a process that is about to end without unwinding. No file is begun after this."""
    global _is_discarding
    _is_discarding = True
    if _unfinished:
        time.sleep(SECONDS_TO_OPEN)  # a thread may hold a name whose file it has yet to create
    for temporary in _unfinished.copy():
        temporary.unlink(missing_ok=True)
