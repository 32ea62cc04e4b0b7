"""Columns of cells, as readers find them, into a Dataset's images, classes, scores and flags."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from detect_eval.dataset import (
    LARGEST_COORDINATE,
    Classes,
    Flags,
    Floats,
    Id,
    Images,
    Origin,
    Role,
    Rows,
)
from detect_eval.errors import InputError, show
from detect_eval.formats.coded import Cells, Coded, as_texts
from detect_eval.formats.columns import as_flag, factorized
from detect_eval.formats.numerals import number_in, parse_numbers, whole_number
from detect_eval.ids import as_id, id_array, without_extension

LONGEST_IMAGE_SIDE = 10_000_000


def coded(cells: Cells, origin: Origin, what: str) -> tuple[list[Id], Rows]:
    """The distinct ids or names in a column, trimmed, and each row's index among them."""
    if isinstance(cells, np.ndarray):
        kind = cells.dtype.kind if cells.ndim == 1 else ""
        if kind == "i" or (kind == "f" and ((abs(cells) < 2.0**53) & (cells == cells.round())).all()):
            distinct, codes = factorized(cells.astype(np.int64, copy=False))
            return distinct.tolist(), codes
        try:
            cells = Coded.of(cells.tolist())
        except TypeError:
            raise InputError(f"{origin.name}: each {what} must be one number or name, not a list.") from None
    ids: dict[Id, int] = {}
    merged = []
    for code, cell in enumerate(cells.values):
        id_ = str.strip(cell) if isinstance(cell, str) else as_id(cell)
        if id_ is None or id_ == "":
            raise origin.error(cells.first_row(code), f"the {what} is missing. Give every box one.")
        if isinstance(id_, str) and is_garbled(id_):
            raise origin.error(
                cells.first_row(code), f"the {what} {show(id_)} is not UTF-8. Save it as UTF-8."
            )
        merged.append(ids.setdefault(id_, len(ids)))
    return list(ids), cells.codes if len(ids) == len(merged) else np.array(merged, np.int32)[cells.codes]


def is_garbled(name: str) -> bool:
    """Whether it was written in another encoding, so that two names could have become one."""
    return not name.isascii() and bool(re.search(r"[\ud800-\udfff\ufffd]", name))


def coded_classes(cells: Cells, origin: Origin) -> tuple[Classes, Rows]:
    """Classes, in sorted order, from a column that holds either their ids or their names."""
    values, codes = coded(cells, origin, "class")
    numbers = [whole_number(value) for value in values]
    if None in numbers:
        return named_classes([str(value) for value in values], codes)
    ids, places = np.unique(id_array(numbers), return_inverse=True)
    return Classes(ids, listed=False), places.astype(np.int32)[codes]


def named_classes(names: list[str], codes: Rows, listed: Iterable[str] = ()) -> tuple[Classes, Rows]:
    place = {name: at for at, name in enumerate(dict.fromkeys([*listed, *sorted(names)]))}
    ordered = np.array(list(place), object)
    classes = Classes(ordered, ordered, listed=False, has_ids=False)
    return classes, np.array([place[name] for name in names], np.int32)[codes]


def named_images(names: Sequence[str], sizes: Floats | None = None, listed: bool = True) -> Images:
    """Images with distinct names and no ids of their own."""
    stems = list(map(without_extension, names)) if "." in "".join(names) else names
    ids = stems if len(set(stems)) == len(stems) else names
    return Images(np.array(ids, object), np.array(names, object), sizes, listed, has_ids=False)


def image_sizes(cells: Sequence[Any] | Coded) -> Floats:
    """(images, 2) from alternating widths and heights. NaN unless both are usable."""
    texts = as_texts(cells) if isinstance(cells, Coded) else Coded.of(list(map(str, cells)))
    sizes = np.array(list(map(_side, texts.values)), float)[texts.codes].reshape(-1, 2)
    sizes[~((sizes > 0) & (sizes <= LONGEST_IMAGE_SIDE)).all(axis=1)] = np.nan
    return sizes


def _side(text: str) -> float | None:
    """No image is 1.920 pixels wide, so that mark groups thousands."""
    return number_in(text if text.isdecimal() else re.sub(r"^\s*(\d)[.,](\d{3})\s*$", r"\1\2", text))


def finite(numbers: Floats, origin: Origin, what: str, limit: float = LARGEST_COORDINATE) -> Floats:
    if numbers.size and not -limit <= numbers.min() <= numbers.max() <= limit:
        row = np.argmin((abs(numbers) <= limit).reshape(len(numbers), -1).all(axis=1))
        cause = f"past the limit of {limit:g}" if np.isfinite(numbers[row]).all() else "not finite"
        raise origin.error(
            row, f"the {what} is {numbers[row].tolist()}, which is {cause}. Correct or remove it."
        )
    return numbers


def flags(cells: Cells, origin: Origin, what: str) -> Flags:
    """True or false however it is spelled. Blank is false, and so is Open Images' -1 for unknown."""
    texts, meaning = as_texts(cells), {}
    for code, text in enumerate(texts.values):
        meaning[text] = 0 if text.strip() in ("", "None", "nan", "Unspecified") else as_flag(text)
        if meaning[text] not in (-1, 0, 1):
            raise origin.error(texts.first_row(code), f"{what} is {show(text)}. It must be 0 or 1.")
    return texts.where(lambda text: meaning[text] == 1)


def numbers_of(cells: Cells, fault: Callable[[int, str], InputError]) -> Floats:
    if isinstance(cells, Coded):
        return parse_numbers(cells.values, lambda code, why: fault(cells.first_row(code), why))[cells.codes]
    return np.asarray(cells, float) if cells.dtype.kind in "iuf" else parse_numbers(list(cells), fault)


def scores_of(cells: Cells, origin: Origin) -> tuple[Floats | None, dict[Role, str]]:
    """The scores, or else why these rows cannot be predictions."""
    try:
        scores = numbers_of(cells, lambda row, cause: origin.error(row, f"the score {cause}"))
        return finite(scores.copy(), origin, "score"), {}  # they may be the user's array, or part of a table
    except InputError as error:
        return None, {"predictions": str(error)}


def lacking_scores(name: str, remedy: str) -> dict[Role, str]:
    return {
        "predictions": f"{name} has no scores, so it cannot be ranked. {remedy}, and give the truth first."
    }
