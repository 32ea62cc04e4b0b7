"""What ids mean: when two are the same, and in which order they stand."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Id, Rows
from detect_eval.kernels.factorize import recode

UNKNOWN, AMBIGUOUS = -1, -2

_DECIMAL = re.compile(r"\s*[+-]?[0-9]{1,100}(\.[0-9]{1,100})?\s*")


def as_id(value: object) -> Id | None:
    """Text as it is, a whole number as an int (so 1.0 is 1), and None for what cannot be an id."""
    if isinstance(value, str):
        return str(value)
    if hasattr(value, "item") and np.size(value) == 1:  # type: ignore[arg-type]
        value = value.item()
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


def _as_number(id_: Id) -> int | Decimal | None:
    if isinstance(id_, int):
        return id_
    return Decimal(text) if _DECIMAL.fullmatch(text := str(id_)) else None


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


def _index_by_value(ids: Iterable[Id]) -> dict[int | Decimal | None, int]:
    by_value: dict[int | Decimal | None, int] = {}
    for index, id_ in enumerate(ids):
        if (number := _as_number(id_)) is not None:
            by_value[number] = AMBIGUOUS if number in by_value else index
    return by_value
