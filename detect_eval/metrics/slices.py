"""Parts of an evaluation: some images, those with an attribute, or objects of a size."""

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import as_list
from detect_eval.cases import distinct
from detect_eval.dataset import Dataset, Id, Images
from detect_eval.errors import InputError, plural, show, show_some
from detect_eval.grouping import group_rows
from detect_eval.ids import as_id, recoded
from detect_eval.lookup import find_images
from detect_eval.protocols import Protocol, SizeRange
from detect_eval.shapes import places_in
from detect_eval.structs import struct


@struct
class Subset:
    """Which part an Evaluation covers. By default, everything."""

    conditions: tuple[str, ...] = ()
    """In words."""
    low: float = 0
    high: float = inf

    def __str__(self) -> str:
        return "; ".join(self.conditions)

    def given(self, condition: str) -> "Subset":
        return replace(self, conditions=(*self.conditions, condition))

    def of_size(self, size: Sequence[float]) -> "Subset":
        bounds = as_list(size)
        numbers = len(bounds) == 2 and all(isinstance(bound, Real) for bound in bounds)
        if not (numbers and 0 <= bounds[0] <= bounds[1]):
            raise InputError(
                "size must be the least and the greatest area in square pixels, such as 0 and 256, "
                f"not {show(size)}."
            )
        low, high = map(float, bounds)
        narrowed = replace(self, low=max(self.low, low), high=min(self.high, high))
        return narrowed.given(f"area {low:g} or more" if high == inf else f"area {low:g} to {high:g}")

    def rules(self, protocol: Protocol) -> Protocol:
        """The protocol with each of its size ranges narrowed to this one."""
        sizes = (
            SizeRange(name, max(low, self.low), min(high, self.high)) for name, low, high in protocol.sizes
        )
        return replace(protocol, sizes=tuple(sizes))


class Slicer:
    """Cuts two joined Datasets down to some images, in time that follows the size of the part."""

    def __init__(self, truth: Dataset, predictions: Dataset) -> None:
        self.sides = [(side, group_rows(side.image, len(side.images))) for side in (truth, predictions)]

    def keep(self, chosen: NDArray[np.intp]) -> tuple[Dataset, Dataset]:
        """`chosen` holds ascending image indexes. Boxes keep their order, and with it their ties."""
        images, parts = self.sides[0][0].images[chosen], []
        new_index = np.empty(len(self.sides[0][0].images), np.int32)
        new_index[chosen] = np.arange(len(chosen))
        for side, by_image in self.sides:
            firsts = by_image.starts[chosen]
            places = places_in(firsts, by_image.starts[chosen + 1] - firsts)
            part = side[np.sort(by_image.rows.take(places))]
            parts.append(replace(part, images=images, image=recoded(part.image, new_index)))
        return parts[0], parts[1]


def select(
    known: Images, subset: Subset, images: Iterable[Id] | None, where: Mapping[str, Any] | None
) -> tuple[NDArray[np.intp], Subset]:
    """The indexes of the images that meet every condition, and the Subset that says so."""
    chosen = np.arange(len(known))
    if images is not None:
        chosen = distinct(find_images(known, as_list(images)))
        subset = subset.given(f"a list of {plural(len(chosen), 'image')}")
    if not isinstance(where, Mapping | None):
        raise InputError(f'where must be a dict, such as {{"lighting": "dusk"}}, not {show(where)}.')
    for attribute, wanted in (where or {}).items():
        groups = {value_text(value): rows for value, rows in group_images(known, attribute).items()}
        texts = [value_text(value) for value in as_list(wanted)]
        if unknown := [text for text in texts if text not in groups]:
            raise InputError(
                f"No image has {show(unknown[0])} as its {show(attribute)}. "
                f"The values: {show_some(groups, 20)}."
            )
        chosen = np.intersect1d(chosen, np.concatenate([chosen[:0], *(groups[text] for text in texts)]))
        subset = subset.given(f"{attribute} = {' or '.join(texts)}")
    return chosen, subset


def group_images(images: Images, attribute: str) -> dict[Any, NDArray[np.intp]]:
    """The images that have each value. A list counts as each of its items, and a missing value as None."""
    records = images.attributes()
    if not isinstance(attribute, str) or not any(attribute in record for record in records):
        known = show_some(dict.fromkeys(key for record in records for key in record), 20)
        hint = f"The attributes: {known}." if known else "Attributes come from the images of a COCO file."
        raise InputError(f"No image has the attribute {show(attribute)}. {hint}")
    groups: dict[str, tuple[Any, list[int]]] = {}
    for index, record in enumerate(records):
        for value in as_list(record.get(attribute)) or [None]:
            text = value_text(value)
            groups.setdefault(text, (value if isinstance(value, Hashable) else text, []))[1].append(index)
    by_value = {value: distinct(np.array(rows)) for value, rows in groups.values()}
    if len(by_value) < len(groups):  # true and 1 are one key to Python
        return {text: distinct(np.array(rows)) for text, (_, rows) in groups.items()}
    return by_value


def value_text(value: object) -> str:
    """As it would be typed on a command line, so that 3, 3.0 and "3" are one value."""
    id_ = as_id(value)
    if id_ is not None:
        return str(id_)
    return json.dumps(value.item() if isinstance(value, np.generic) else value, default=str)
