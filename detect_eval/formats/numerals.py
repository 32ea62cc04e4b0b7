"""Numbers written as text, with a decimal point or a decimal comma."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from detect_eval.dataset import Floats, Id
from detect_eval.errors import InputError, show
from detect_eval.ids import as_id

_GROUPED_BY = {",": r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", ".": r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"}


def _readings(text: str) -> dict[str, float]:
    """The number that the text is under each decimal mark with which it makes sense."""
    if text[:1].isalpha() and text[:3].lower() not in ("nan", "inf"):  # names are many, and patterns slow
        return {}
    text = re.sub(r"(?<=\d)[ '\u00a0\u202f\u2019](?=\d{3}(?!\d))", "", text.strip()).replace("\u2212", "-")
    readings = {}
    for mark, other in (".,", ",."):
        plain = text.replace(other, "") if re.fullmatch(_GROUPED_BY[other], text) else text
        if other not in plain:
            try:
                readings[mark] = float(plain.replace(",", "."))
            except ValueError:
                continue
    return readings


def number_in(text: str) -> float | None:
    """One number by itself. None for other text, and for "1,234", which has two meanings."""
    try:
        return float(text)
    except ValueError:
        values = set(_readings(text).values())
        return values.pop() if len(values) == 1 else None


def rough_number(text: str) -> float | None:
    """For recognising numbers, and not for reading them: "1,234" is taken for the fraction."""
    try:
        return float(text)
    except ValueError:
        return min(_readings(text).values(), key=abs, default=None)


def is_number(text: str) -> bool:
    return rough_number(text) is not None


def whole_number(id_: Id) -> int | None:
    """3 for 3, "3", "03" and "3.0"."""
    if isinstance(id_, str):
        if id_.isdecimal() and len(id_) < 100:
            return int(id_)
        return None if "_" in id_ or not isinstance(number := as_id(number_in(id_)), int) else number
    return id_ if isinstance(id_, int) else None


def doubtful_thousands(cells: Sequence[Any], numbers: Floats) -> int | None:
    """The first cell like "1.234" among larger whole numbers, if no other cell has a decimal point."""
    small = np.flatnonzero((numbers >= 1) & (numbers < 10)).tolist()
    doubtful = [
        at for at in small if isinstance(cells[at], str) and re.fullmatch(r"\s*\d\.\d{3}\s*", cells[at])
    ]
    if doubtful and numbers.max() >= 10 and sum("." in str(cell) for cell in cells) == len(doubtful):
        return int(doubtful[0])
    return None


def parse_numbers(cells: Sequence[Any], fault: Callable[[int, str], InputError]) -> Floats:
    """Cells that belong together, so that "0,5" in one says what "1,234" means in another."""
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except (TypeError, ValueError, OverflowError):
        texts = ["" if cell is None else str(cell) for cell in cells]
    readings = {text: _readings(text) for text in set(texts)}
    marks = {next(iter(found)) for found in readings.values() if len(found) == 1}
    mark = marks.pop() if len(marks) == 1 else None
    numbers = np.empty(len(texts))
    for at, text in enumerate(texts):
        found = readings[text]
        if not found:
            raise fault(at, f"is {show(text) if text.strip() else 'missing'}. It must be a number.")
        if len(set(found.values())) > 1 and mark is None:
            raise fault(
                at, f"is {show(text)}, which may mean {found['.']:g} or {found[',']:g}. Write the one."
            )
        numbers[at] = found[mark] if mark in found else next(iter(found.values()))
    return numbers
