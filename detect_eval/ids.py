"""What ids and image names mean: when two are the same, and in which order ids stand."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import isfinite, prod
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import is_masked
from detect_eval.dataset import Id, Images, Rows
from detect_eval.kernels.factorize import recode

if TYPE_CHECKING:
    from decimal import Decimal

UNKNOWN, AMBIGUOUS = -1, -2

IMAGE_EXTENSIONS = frozenset(
    "avif bmp dcm dng gif heic heif jfif jp2 jpeg jpg mpo pfm pgm png ppm tif tiff webp".split()  # noqa: SIM905
)

_NUMBER = re.compile(r"\s*[+-]?[0-9]{1,100}(\.[0-9]{1,100})?\s*")


def as_id(value: object) -> Id | None:
    """Text as it is, a whole number as an int (so 1.0 is 1), and None for what cannot be an id."""
    if isinstance(value, str):
        return str(value)
    if hasattr(value, "item") and prod(getattr(value, "shape", ())) == 1:
        value = None if is_masked(value) else value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    if isinstance(value, Integral):
        return int(value)
    number = float(value)
    return None if not isfinite(number) else int(number) if number.is_integer() else number


def id_array(ids: Sequence[Id | None]) -> NDArray[Any]:
    """int64 where all fit, else objects."""
    fits = all(type(id_) is int and -(2**63) <= id_ < 2**63 for id_ in ids)
    return np.array(ids, dtype=np.int64 if fits else object)


def _as_number(id_: Id) -> "int | Decimal | None":
    if isinstance(id_, int):
        return id_
    if not (found := _NUMBER.fullmatch(text := str(id_))):
        return None
    if not found[1]:
        return int(text.strip())
    from decimal import Decimal  # slow to import, and seldom needed

    return Decimal(text)


def id_order(ids: NDArray[Any]) -> NDArray[np.intp]:
    """The order that breaks ties between scores: ids that read as numbers by value, then others as text."""
    if ids.dtype != object:
        return np.argsort(ids)
    keys = [(1, 0, str(id_)) if (number := _as_number(id_)) is None else (0, number, str(id_)) for id_ in ids]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.intp)


def locate(wanted: NDArray[Any], known: NDArray[Any]) -> Rows:
    """For each of the distinct wanted ids, its index among the known ones, UNKNOWN or AMBIGUOUS.

    An id that is not known as written goes by its numeric value ("0001" for 1), if that pairing is unique.
    """
    if not len(known):
        return np.full(len(wanted), UNKNOWN, np.int32)
    if wanted.dtype != object and known.dtype != object:
        order = np.argsort(known)
        nearest = order[np.minimum(np.searchsorted(known[order], wanted), len(known) - 1)]
        return np.where(known[nearest] == wanted, nearest, UNKNOWN).astype(np.int32)

    wanted_ids, known_ids = wanted.tolist(), known.tolist()
    exact = {id_: index for index, id_ in enumerate(known_ids)}
    found = [exact.get(id_, UNKNOWN) for id_ in wanted_ids]
    if UNKNOWN in found:
        by_value = _index_by_value(known_ids)
        spelling = {index: str(id_) for id_, index in zip(wanted_ids, found, strict=True)}
        for at, id_ in enumerate(wanted_ids):
            if found[at] == UNKNOWN and (index := by_value.get(_as_number(id_), UNKNOWN)) != UNKNOWN:
                found[at] = index if spelling.setdefault(index, str(id_)) == str(id_) else AMBIGUOUS
    return np.array(found, dtype=np.int32)


def recoded(codes: Rows, table: Rows) -> Rows:
    """table[codes]"""
    new_codes = np.empty_like(codes)
    recode(codes, table, new_codes)
    return new_codes


def _index_by_value(ids: Iterable[Id]) -> "dict[int | Decimal | None, int]":
    by_value: dict[int | Decimal | None, int] = {}
    for index, id_ in enumerate(ids):
        if (number := _as_number(id_)) is not None:
            by_value[number] = AMBIGUOUS if number in by_value else index
    return by_value


def without_extension(name: str) -> str:
    """An image's name without .jpg or the like. Other dots are part of the name."""
    stem, _, extension = name.rpartition(".")
    return stem if stem and extension.lower() in IMAGE_EXTENSIONS else name


def _path_parts(name: str) -> list[str]:
    """The stem, then the folders from the innermost out. macOS spells accents in file names differently."""
    from unicodedata import normalize

    return without_extension(normalize("NFC", name)).replace("\\", "/").split("/")[::-1]


def locate_names(wanted: Sequence[str], known: Sequence[str]) -> Rows:
    """For each image name, its index among the known ones, UNKNOWN or AMBIGUOUS.

    Names pair by their stems. Folders, and then extensions, count only to tell equal stems apart.
    """
    exact = {name: index for index, name in enumerate(known)}
    found = [exact.get(name, UNKNOWN) for name in wanted]
    if len(exact) == len(known) and UNKNOWN not in found and len(set(found)) == len(found):
        return np.array(found, np.int32)
    by_stem = {without_extension(name): index for index, name in enumerate(known)}
    alike = [by_stem.get(without_extension(name), UNKNOWN) for name in wanted]
    if len(by_stem) == len(known) and UNKNOWN not in alike and len(set(alike)) == len(alike):
        return np.array(alike, np.int32)

    # Each tail of a known path, from the stem alone to the whole, with the images that end in it.
    ending_in: dict[tuple[str, ...], list[int]] = {}
    for index, name in enumerate(known):
        parts = _path_parts(name)
        for depth in range(1, len(parts) + 1):
            ending_in.setdefault(tuple(parts[:depth]), []).append(index)
    repeated = {name for name, count in Counter(known).items() if count > 1}
    by_value = None
    closeness = []
    for at, name in enumerate(wanted):
        parts = _path_parts(name)
        depth = next((depth for depth in range(len(parts), 0, -1) if tuple(parts[:depth]) in ending_in), 0)
        closeness.append((found[at] >= 0, depth))
        if found[at] >= 0:
            found[at] = AMBIGUOUS if name in repeated else found[at]
        elif depth:
            candidates = ending_in[tuple(parts[:depth])]
            found[at] = candidates[0] if len(candidates) == 1 else AMBIGUOUS
        elif (number := _as_number(parts[0])) is not None:
            if by_value is None:
                by_value = _index_by_value(_path_parts(name)[0] for name in known)
            found[at] = by_value.get(number, UNKNOWN)
    return _closest_claims(found, closeness)


def _closest_claims(found: list[int], closeness: list[tuple[bool, int]]) -> Rows:
    """Of several names that lead to one image, such as a/1.jpg and b/1.jpg, only the closest may have it."""
    claims = Counter(zip(found, closeness, strict=True))
    closest = dict(sorted(claims))
    for at, (index, close) in enumerate(zip(found, closeness, strict=True)):
        if index >= 0:
            found[at] = (
                UNKNOWN if close < closest[index] else index if claims[index, close] == 1 else AMBIGUOUS
            )
    return np.array(found, np.int32)


def locate_images(wanted: Images, known: Images, needed: Rows | None = None) -> Rows:
    """For each wanted image, its index among the known ones: by name if both sides have names, else by id.

    Another pairing, such as file stems written as ids, stands in only if it finds every image that is
    `needed` (indexes, by default all) and contradicts the first nowhere.
    """

    def by_id() -> Rows:
        return locate(wanted.ids, known.ids)

    def by_name() -> Rows:
        return locate_names(wanted.texts, known.texts)

    def by_alias() -> Rows:
        return locate_names(
            *(side.texts if side.aliases is None else side.aliases.tolist() for side in sides)
        )

    sides = wanted, known
    named = all(side.names is not None and None not in side.names.tolist() for side in sides)
    index = by_name() if named else by_id()
    if (index >= 0).all():
        return index
    used = np.ones(len(wanted), bool) if needed is None else np.bincount(needed, minlength=len(wanted)) > 0
    # Two data sets each number their own images, so there an id only tells equal names apart.
    own_ids = named and all(side.has_ids and side.listed for side in sides)
    others = [by_id if named else by_name]
    if wanted.aliases is not None or known.aliases is not None:
        others.append(by_alias)
    for pairing in others:
        if (index[used] >= 0).all() or (own_ids and (index[used] == UNKNOWN).any()):
            break
        other = pairing()
        if ((other >= 0) & ((index < 0) | (index == other)))[used].all():
            return other
    return index
