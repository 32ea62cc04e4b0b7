"""Builds a Dataset's parts from what readers find: cells of text, names and per-image lists of shapes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import (
    LARGEST_COORDINATE,
    Classes,
    Dataset,
    Flags,
    Floats,
    Id,
    Images,
    Origin,
    Role,
    Rows,
)
from detect_eval.errors import InputError, plural, show
from detect_eval.formats.columns import as_flag, factorized
from detect_eval.formats.numerals import number_in, parse_numbers
from detect_eval.formats.outlines import OUTLINE_TASKS, Outline, with_outlines
from detect_eval.ids import as_id, id_array, without_extension

LONGEST_IMAGE_SIDE = 10_000_000
BOX_CELLS = (
    "the box's first number",
    "the box's second number",
    "the box's third number",
    "the box's last number",
)


def coded(cells: Sequence[Any] | NDArray[Any], origin: Origin, what: str) -> tuple[list[Id], Rows]:
    """The distinct ids or names in a column, trimmed, and each row's index among them."""
    if isinstance(cells, np.ndarray):
        kind = cells.dtype.kind if cells.ndim == 1 else ""
        if kind == "i" or (kind == "f" and ((abs(cells) < 2.0**53) & (cells == cells.round())).all()):
            distinct, codes = factorized(cells.astype(np.int64, copy=False))
            return distinct.tolist(), codes
        cells = cells.tolist()
    try:
        code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise InputError(f"{origin.name}: each {what} must be one number or name, not a list.") from None
    codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    ids: dict[Id, int] = {}
    merged = []
    for code, cell in enumerate(code_of):
        id_ = as_id(cell.strip() if isinstance(cell, str) else cell)
        if id_ is None or id_ == "":
            raise origin.error(np.argmax(codes == code), f"the {what} is missing. Give every box one.")
        if isinstance(id_, str) and not id_.isascii() and id_.encode(errors="replace").decode() != id_:
            raise origin.error(
                np.argmax(codes == code), f"the {what} {show(id_)} is not UTF-8. Save it as UTF-8."
            )
        merged.append(ids.setdefault(id_, len(ids)))
    return list(ids), np.array(merged, np.int32)[codes]


def whole_number(id_: Id) -> int | None:
    """3 for 3, "3", "03" and "3.0"."""
    if isinstance(id_, str):
        if id_.isdecimal() and len(id_) < 100:
            return int(id_)
        return None if "_" in id_ or not isinstance(number := as_id(number_in(id_)), int) else number
    return id_ if isinstance(id_, int) else None


def coded_classes(cells: Sequence[Any] | NDArray[Any], origin: Origin) -> tuple[Classes, Rows]:
    """Classes, in sorted order, from a column that holds either their ids or their names."""
    values, codes = coded(cells, origin, "class")
    numbers = [whole_number(value) for value in values]
    if None in numbers:
        return _named_classes([str(value) for value in values], codes)
    ids, places = np.unique(id_array(numbers), return_inverse=True)
    return Classes(ids, listed=False), places.astype(np.int32)[codes]


def _named_classes(names: list[str], codes: Rows, listed: Iterable[str] = ()) -> tuple[Classes, Rows]:
    place = {name: at for at, name in enumerate(dict.fromkeys([*listed, *sorted(names)]))}
    ordered = np.array(list(place), object)
    classes = Classes(ordered, ordered, listed=False, has_ids=False)
    return classes, np.array([place[name] for name in names], np.int32)[codes]


def named_images(names: Sequence[str], sizes: Floats | None = None, listed: bool = True) -> Images:
    """Images with distinct names and no ids of their own."""
    stems = [without_extension(name) for name in names]
    ids = stems if len(set(stems)) == len(stems) else names
    return Images(np.array(ids, object), np.array(names, object), sizes, listed, has_ids=False)


def image_name(stem: str, written: str) -> str:
    """The name of a label file's image. The file's own stem leads, since the name inside it goes stale."""
    return stem + written[len(without_extension(written)) :] if without_extension(stem) == stem else stem


def image_sizes(cells: Sequence[Any]) -> Floats:
    """(images, 2) from alternating widths and heights. NaN unless both are usable."""
    texts = list(map(str, cells))
    # No image is 1.920 pixels wide, so that mark groups thousands.
    sides = {text: number_in(re.sub(r"^\s*(\d)[.,](\d{3})\s*$", r"\1\2", text)) for text in set(texts)}
    sizes = np.array([sides[text] for text in texts], float).reshape(-1, 2)
    sizes[~((sizes > 0) & (sizes <= LONGEST_IMAGE_SIDE)).all(axis=1)] = np.nan
    return sizes


def finite(numbers: Floats, origin: Origin, what: str, limit: float = LARGEST_COORDINATE) -> Floats:
    if numbers.size and not -limit <= numbers.min() <= numbers.max() <= limit:
        row = np.argmin((abs(numbers) <= limit).reshape(len(numbers), -1).all(axis=1))
        cause = f"past the limit of {limit:g}" if np.isfinite(numbers[row]).all() else "not finite"
        raise origin.error(
            row, f"the {what} is {numbers[row].tolist()}, which is {cause}. Correct or remove it."
        )
    return numbers


def flags(cells: Sequence[Any] | NDArray[Any], origin: Origin, what: str) -> Flags:
    """True or false however it is spelled. Blank is false, and so is Open Images' -1 for unknown."""
    texts = list(map(str, cells))
    meaning = {}
    for text in dict.fromkeys(texts):
        meaning[text] = 0 if text.strip() in ("", "None", "nan", "Unspecified") else as_flag(text)
        if meaning[text] not in (-1, 0, 1):
            raise origin.error(texts.index(text), f"{what} is {show(text)}. It must be 0 or 1.")
    is_set = {text: value == 1 for text, value in meaning.items()}
    return np.fromiter(map(is_set.__getitem__, texts), bool, len(texts))


def scores_of(cells: Sequence[Any] | NDArray[Any], origin: Origin) -> tuple[Floats | None, dict[Role, str]]:
    """The scores, or else why these rows cannot be predictions."""
    try:
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
            scores = cells.astype(float)
        else:
            scores = parse_numbers(list(cells), lambda row, cause: origin.error(row, f"the score {cause}"))
        return finite(scores, origin, "score"), {}
    except InputError as error:
        return None, {"predictions": str(error)}


def lacking_scores(name: str, remedy: str) -> dict[Role, str]:
    return {
        "predictions": f"{name} has no scores, so it cannot be ranked. {remedy}, and give the truth first."
    }


def number(value: Any, what: str) -> float:
    """One number of a shape. Within `files.expecting`, a fault becomes an InputError."""
    found = number_in(value) if isinstance(value, str) else value
    if not isinstance(found, int | float):
        raise ValueError(f"{what} is {show(value)}, not a number")
    return float(found)


@dataclass
class Collector:
    """For formats that describe one image after another, each with its shapes and their class names."""

    name: str
    unit: str = "object"
    task: str | None = None
    """For a format that gives outlines, the task that may want them."""
    class_names: list[str] = field(default_factory=list)
    """Classes that the file declares, whether or not they have objects."""
    left_out: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        if self.task == "keypoints":
            raise InputError(
                f"{self.name} is in a format that gives no keypoints. Export it as COCO or YOLO."
            )
        self.wants_outlines = self.task in OUTLINE_TASKS
        self._outlines: list[Outline] = []
        self._images: list[tuple[str, str, str]] = []
        self._sizes: list[Any] = []
        self._cells: list[Any] = []  # flat, since many small tuples keep the garbage collector busy
        self._corners: list[Any] = []

    def add_image(self, place: str, name: str, width: Any, height: Any, alias: str | None = None) -> None:
        self._images.append((place, name, alias or name))
        self._sizes += (width, height)

    def add_box(
        self,
        number: int,
        label: Any,
        corners: Sequence[Any],
        score: Any = None,
        ignore: Any = None,
        outline: Outline | None = None,
        crowd: Any = None,
    ) -> None:
        """Corners may still be text. `number` is the shape's place in the last image, from 1."""
        self._cells += (len(self._images) - 1, number, label, score, ignore, crowd)
        self._corners += corners
        if self.wants_outlines and outline:
            self._outlines.append(outline)

    def dataset(self) -> Dataset:
        """With the boxes as corners."""
        places, names, aliases = zip(*self._images, strict=True) if self._images else [()] * 3
        image, numbers, labels, scores, ignore, crowd = (self._cells[at::6] for at in range(6))
        first: dict[str, int] = {}
        for at, name in enumerate(names):
            if first.setdefault(name, at) != at:
                raise InputError(
                    f"{places[at]}: duplicate image {show(name)}, which {places[first[name]]} has too. "
                    "Give each a unique name, or remove one."
                )
        rows = np.array(image, np.int32)
        origin = Origin(
            self.name, unit=self.unit, number=np.array(numbers, np.int32), files=places, file=rows
        )
        images = named_images(names, image_sizes(self._sizes))
        if aliases != names:
            images = replace(images, aliases=np.array(aliases, object))
        values, codes = coded(labels, origin, "class")
        classes, label = _named_classes([str(value) for value in values], codes, self.class_names)
        corners = parse_numbers(
            self._corners, lambda at, why: origin.error(at // 4, f"{BOX_CELLS[at % 4]} {why}")
        )
        if scores and scores.count(None) == len(scores):
            score, unfit = None, lacking_scores(self.name, 'Give each object a "score"')
        else:
            score, unfit = scores_of(scores, origin)
        left_out = ", ".join(f"{count:,} of type {show(kind)}" for kind, count in self.left_out.items())
        total = plural(self.left_out.total(), "shape")
        dataset = Dataset(
            origin,
            images,
            classes,
            rows,
            label,
            finite(corners.reshape(-1, 4), origin, "box"),
            score,
            crowd=flags(crowd, origin, "is_crowd") if any(crowd) else None,
            ignore=flags(ignore, origin, "difficult") if any(ignore) else None,
            unfit=unfit,
            notes=(f"{self.name}: left out {total} without a box: {left_out}.",) if left_out else (),
        )
        return with_outlines(dataset, self._outlines, self.task) if self.wants_outlines else dataset
