"""The files that a reader gets: listing a folder, and going through its label files."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from detect_eval.errors import InputError
from detect_eval.formats.files import GZIP_MAGIC, decoded, read_bytes, unpacked
from detect_eval.progress import track
from detect_eval.sharing import cached_property
from detect_eval.structs import struct
from detect_eval.threads import map_in_order

HEAD_BYTES = 1 << 16
LONG_READ_FILES = 500
FILES_PER_BATCH, FILES_PER_TASK, BYTES_PER_TASK = 1024, 128, 1 << 20
YAML_SUFFIXES = (".yaml", ".yml")

# Files that tools leave among labels, by stem.
_COMPANIONS = {"classes", "labels", "notes", "train", "val", "valid", "test", "trainval", "license"}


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
        with os.scandir(folder / prefix) as listing:
            for entry in listing:
                if (name := entry.name)[0] == ".":
                    continue
                if not entry.is_dir():
                    found.append(prefix + name)
                elif name != "__MACOSX":
                    pending.append(f"{prefix}{name}/")
    return sorted(found)


def grouped_by_suffix(names: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    suffix = ""
    for name in names:
        if not (suffix and name.endswith(suffix)):  # as most do
            group = groups.setdefault(suffix := suffix_of(name), [])
        group.append(name)
    return groups


def in_batches(paths: Sequence[str], size: int, description: str) -> Iterator[Sequence[str]]:
    """With progress shown if the paths are many."""
    if len(paths) < LONG_READ_FILES:
        yield paths
        return
    with track(description, len(paths)) as advance:
        for first in range(0, len(paths), size):
            yield (batch := paths[first : first + size])
            advance(len(batch))


def _contents(paths: Sequence[str], description: str) -> Iterator[bytes]:
    """Small files are read ahead, on all threads. `read_bytes` takes the others, and words any fault."""
    from detect_eval.kernels.small_files import read_files

    def read_ahead(task: Sequence[str]) -> list[bytes]:
        room = np.empty(BYTES_PER_TASK, np.uint8)
        contents: list[bytes] = read_files(os.fsencode("\0".join(task)), np.empty(len(task), np.int64), room)
        return contents

    for batch in in_batches(paths, FILES_PER_BATCH, description):
        tasks = [batch[at : at + FILES_PER_TASK] for at in range(0, len(batch), FILES_PER_TASK)]
        for task, contents in zip(tasks, list(map_in_order(read_ahead, tasks)), strict=True):
            yield from map(unpacked, contents, task)
            yield from map(read_bytes, task[len(contents) :])


@struct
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

    @cached_property
    def has_folders(self) -> bool:
        return "/" in "".join(self.relative)

    def narrowed(self) -> "Files":
        """The innermost folder that holds all the labels, so that images are named from there."""
        if not self.has_folders:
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

    def contents(self) -> Iterator[tuple[str, bytes]]:
        """Each file's path and its bytes."""
        if len(self.paths) == 1:
            return iter([(self.paths[0], self.content())])
        return zip(self.paths, _contents(self.paths, f"Reading {self.name}"), strict=True)

    @property
    def stems(self) -> list[str]:
        """The name of the image that each file labels."""
        return [name.removesuffix(".gz").rpartition(".")[0] or name for name in self.relative]

    @property
    def head(self) -> str:
        """The start of the first file that holds anything, for recognising the format."""
        return self._first_text[1]

    @property
    def head_path(self) -> str:
        return self._first_text[0] or self.paths[0]

    @cached_property
    def _first_text(self) -> tuple[str | None, str]:
        if self.whole is not None:
            return None, decoded(self.whole[:HEAD_BYTES]).lstrip()
        for companions in (False, True):
            for path in self.paths:
                if is_companion(path) == companions:
                    with Path(path).open("rb") as file:
                        start = file.read(HEAD_BYTES)
                    start = read_bytes(path)[:HEAD_BYTES] if start.startswith(GZIP_MAGIC) else start
                    if head := decoded(start).lstrip():
                        return path, head
            if any(not is_companion(path) for path in self.paths):
                break
        return None, ""
