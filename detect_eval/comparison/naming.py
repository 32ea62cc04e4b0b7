"""Names for models that are given as bare paths."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path


def names_of(paths: Sequence[str | os.PathLike[str]], taken: Collection[str] = ()) -> list[str]:
    """A distinct name for each: its file's, or where those collide, the nearest folder's that differs."""
    parts = [_parts(path) for path in paths]
    names = [own[0] for own in parts]
    for stem in set(names):
        colliding = [at for at, own in enumerate(parts) if own[0] == stem]
        if len(colliding) > 1 or stem in taken:
            distinct = _telling_folders(list(dict.fromkeys(parts[at] for at in colliding)))
            for at in colliding:
                names[at] = distinct[parts[at]] if len(distinct) > 1 or stem in taken else stem
    used, seen = set(taken), Counter[str]()
    for at, name in enumerate(names):
        while names[at] in used:
            seen[name] += 1
            names[at] = f"{name} ({seen[name] + 1})"
        used.add(names[at])
    return names


def _parts(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """The name without its extensions, then the folders from the nearest outwards."""
    full = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    stem = full.name if os.path.isdir(full) else Path(full.name.removesuffix(".gz")).stem  # noqa: PTH112
    return stem, *reversed(full.parent.parts)


def _telling_folders(paths: list[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """The fewest levels of folders that tell the paths apart, leaving out those that all share."""
    chosen: list[list[str]] = [[] for _ in paths]
    for level in range(1, max(map(len, paths))):
        folders = [path[level] if level < len(path) else "" for path in paths]
        if len(set(folders)) > 1 or len(paths) == 1:
            chosen = [[folder, *inner] for folder, inner in zip(folders, chosen, strict=True)]
            if len(set(map(tuple, chosen))) == len(paths):
                break
    return {path: "/".join(filter(None, own)) or path[0] for path, own in zip(paths, chosen, strict=True)}
