"""Files as bytes, text and parsed JSON, with the limits on what they may expand to."""

import json
import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from detect_eval.errors import InputError
from detect_eval.formats.columns import INTEGER
from detect_eval.formats.json_document import read_document
from detect_eval.formats.json_source import JsonSource
from detect_eval.progress import track
from detect_eval.sharing import cached_property

HEAD_BYTES, LONG_BLOCK_BYTES = 1 << 16, 1 << 24
GZIP_MAGIC = b"\x1f\x8b"
LARGEST_UNPACKED_BYTES = 8 << 30
ALWAYS_UNPACKED_BYTES = 64 << 20
HIGHEST_COMPRESSION = 200  # annotations shrink about 5 to 20 times
LONG_READ_FILES = 500
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
"""What a missing key or a value of the wrong kind raises, while a parsed file is walked."""

# Files that tools leave among labels, by stem.
_COMPANIONS = {"classes", "labels", "notes", "train", "val", "valid", "test", "trainval", "license"}


def unreadable(path: object, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be read: {error.strerror or error}. Check the path.")


def read_bytes(path: str | Path) -> bytes:
    # A file object costs twice as much as reading a label file.
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    blocks: list[bytes] = []
    try:
        while block := os.read(descriptor, HEAD_BYTES if len(blocks) < 2 else LONG_BLOCK_BYTES):
            blocks.append(block)
    except OSError as error:
        raise unreadable(path, error) from None
    finally:
        os.close(descriptor)
    data = b"".join(blocks)
    return _unpacked(data, path) if data.startswith(GZIP_MAGIC) else data


def _unpacked(packed: bytes, path: str | Path) -> bytes:
    import gzip
    import io
    import zlib

    stream, unpacked = io.BytesIO(packed), io.BytesIO()
    try:
        with gzip.open(stream) as file:
            while block := file.read(1 << 22):
                unpacked.write(block)
                limit = max(HIGHEST_COMPRESSION * stream.tell(), ALWAYS_UNPACKED_BYTES)
                if unpacked.tell() > min(limit, LARGEST_UNPACKED_BYTES):
                    raise InputError(
                        f"{path} unpacks to more than the limit of {HIGHEST_COMPRESSION} times its size, or "
                        f"{LARGEST_UNPACKED_BYTES >> 30} GiB. If that is right, unpack it first."
                    )
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}. Write or copy it again.") from None
    return unpacked.getvalue()


def decoded(data: bytes, encoding: str | None = None) -> str:
    """Bytes that are not text become U+FFFD, since they do no harm in a field that is not used."""
    return data.decode(encoding or json.detect_encoding(data), "replace")


def read_text(path: str | Path) -> str:
    return decoded(read_bytes(path))


def parse_json(data: bytes, name: str) -> Any:
    try:
        return json.loads(decoded(data), object_hook=lambda record: record)  # in which Ctrl-C can act
    except (ValueError, RecursionError) as error:
        read_document(JsonSource.of_bytes(name, data), {"id": INTEGER}, {})  # words the fault and its place
        raise InputError(f"{name}: not valid JSON: {error}. Correct it.") from None


def malformed(place: str, format: str, error: Exception) -> InputError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(f"{place}: not valid {format}: {cause}. Correct it or export it again.")


@contextmanager
def expecting(place: str, format: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except MALFORMED as error:
        raise malformed(place, format, error) from None


def suffix_of(path: str) -> str:
    """Lower case, and without .gz."""
    _, dot, suffix = path.lower().removesuffix(".gz").rpartition(".")
    return dot + suffix if dot and "/" not in suffix else ""


def is_companion(path: str) -> bool:
    stem = path.rpartition("/")[2].rpartition("\\")[2].rpartition(".")[0].lower()
    return stem in _COMPANIONS or stem.startswith("readme")


def files_under(folder: Path) -> list[str]:
    """Paths relative to the folder, with forward slashes, sorted. Hidden files are left out."""
    found, seen = [], set()
    pending = [""]
    while pending:
        prefix = pending.pop()
        if (real := (folder / prefix).resolve()) in seen:  # links can form a loop
            continue
        seen.add(real)
        with os.scandir(folder / prefix) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name == "__MACOSX":
                    continue
                if entry.is_dir():
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    found.append(prefix + entry.name)
    return sorted(found)


def tracked(paths: Sequence[str], description: str) -> Iterator[str]:
    """The paths, with progress shown if they are many."""
    if len(paths) < LONG_READ_FILES:
        yield from paths
        return
    with track(description, len(paths)) as advance:
        for first in range(0, len(paths), 100):
            yield from paths[first : first + 100]
            advance(min(100, len(paths) - first))


@dataclass(frozen=True)
class Files:
    """What a reader gets: one file, or a folder's files with one suffix."""

    folder: Path
    relative: Sequence[str]
    name: str
    """What the user gave, for messages."""
    is_folder: bool = False

    @classmethod
    def of_file(cls, path: Path) -> "Files":
        return cls(path.parent, [path.name], str(path))

    def narrowed(self) -> "Files":
        """The innermost folder that holds all the labels, so that images are named from there."""
        if not any("/" in name for name in self.relative):
            return self
        folders = {name.rpartition("/")[0] for name in self.relative if not is_companion(name)}
        if not folders or not (inner := posixpath.commonpath(list(folders))):
            return self
        names = [name[len(inner) + 1 :] for name in self.relative if name.startswith(f"{inner}/")]
        return replace(self, folder=self.folder / inner, relative=names)

    @cached_property
    def paths(self) -> list[str]:
        prefix = os.path.join(self.folder, "")  # noqa: PTH118
        return [prefix + name for name in self.relative] if self.is_folder else [self.name]

    @property
    def suffix(self) -> str:
        return suffix_of(self.relative[0]) if self.relative else ".txt"

    @property
    def path(self) -> Path:
        """For a format that keeps everything in one file."""
        if len(self.paths) != 1:
            raise InputError(
                f"{self.name} holds {len(self.paths)} {self.suffix} files. Name the one to read."
            )
        return Path(self.paths[0])

    @cached_property
    def whole(self) -> bytes | None:
        """The content of a single file that cannot be read in place: a pipe, or a packed file."""
        if len(self.paths) != 1:
            return None
        if self.path.is_file():
            with self.path.open("rb") as file:
                if file.read(2) != GZIP_MAGIC:
                    return None
        return read_bytes(self.path)

    def content(self) -> bytes:
        return read_bytes(self.path) if self.whole is None else self.whole

    def contents(self) -> Iterator[tuple[str, str, bytes]]:
        """Each file's path, the name of the image that it labels, and its bytes."""
        for path, relative in zip(tracked(self.paths, f"Reading {self.name}"), self.relative, strict=True):
            image = relative.removesuffix(".gz").rpartition(".")[0] or relative
            yield path, image, read_bytes(path) if self.whole is None else self.whole

    @cached_property
    def head(self) -> str:
        """The start of the first file that holds anything, for recognising the format."""
        if self.whole is not None:
            return decoded(self.whole[:HEAD_BYTES]).lstrip()
        for companions in (False, True):
            for path in self.paths:
                if is_companion(path) == companions:
                    with Path(path).open("rb") as file:
                        start = file.read(HEAD_BYTES)
                    start = read_bytes(path)[:HEAD_BYTES] if start.startswith(GZIP_MAGIC) else start
                    if head := decoded(start).lstrip():
                        return head
            if any(not is_companion(path) for path in self.paths):
                break
        return ""
