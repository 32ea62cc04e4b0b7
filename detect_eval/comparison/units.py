"""What is resampled: single images, or groups such as the frames of one video."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Images
from detect_eval.errors import InputError, plural, show
from detect_eval.ids import as_id
from detect_eval.metrics.slices import group_images, value_text
from detect_eval.structs import struct

Grouping: TypeAlias = str | re.Pattern[str] | Mapping[Any, Any] | None
"""An attribute of the images, a pattern that finds the group in a file name, or a dict by id or name."""


@struct
class Units:
    of_image: NDArray[np.intp]
    count: int
    noun: str

    @classmethod
    def of(cls, images: Images, groups: Grouping) -> "Units":
        if groups is None:
            return cls(np.arange(len(images)), len(images), "image")
        numbers: dict[str, int] = {}
        of_image = np.empty(len(images), np.intp)
        for at, value in enumerate(_group_values(images, groups)):
            if as_id(value) is None or value == "":
                raise InputError(
                    f"Image {show(images.texts[at])} has no group under {show(groups)}. "
                    "Give every image one group, as a text or a number."
                )
            of_image[at] = numbers.setdefault(value_text(value), len(numbers))
        return cls(of_image, len(numbers), "group")

    def __str__(self) -> str:
        images = plural(len(self.of_image), "image")
        return images if self.noun == "image" else f"{images} in {plural(self.count, self.noun)}"


def _group_values(images: Images, groups: Grouping) -> Iterable[object]:
    if isinstance(groups, str):
        records = images.attributes()
        if not any(groups in record for record in records):
            group_images(images, groups)  # raises the error that lists the attributes
        return (record.get(groups) for record in records)
    if isinstance(groups, re.Pattern):
        found = (groups.search(name) for name in images.texts)
        return (match and match[min(groups.groups, 1)] for match in found)
    if isinstance(groups, Mapping):
        by_text = {value_text(key): value for key, value in groups.items()}
        keys = zip(images.ids.tolist(), images.texts, strict=True)
        return (by_text.get(str(id_), by_text.get(name)) for id_, name in keys)
    raise InputError(
        "groups must be the name of an image attribute, a compiled pattern, or a dict from image id "
        f"to group, not {show(groups)}."
    )
