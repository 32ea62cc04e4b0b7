"""Results as an array, with rows of image id, x, y, width, height, score and category id."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import NOT_NUMBERS, as_array, as_floats
from detect_eval.compat.results import Annotation
from detect_eval.dataset import Origin
from detect_eval.errors import InputError
from detect_eval.formats.coco import SECTIONS
from detect_eval.formats.columns import Column, Records, new_odd_values
from detect_eval.sharing import cached_property

LARGEST_USUAL = 1e18  # ids then fit int64, and areas float32


@dataclass(frozen=True, eq=False)
class ArrayResults:
    rows: NDArray[Any]
    name = "the results"
    measured_key = "bbox"

    @classmethod
    def of(cls, data: Any) -> "ArrayResults":
        rows = as_array(data)
        if rows.shape[1:] != (7,):
            columns = "image id, x, y, width, height, score and category id"
            raise InputError(f"An array of results must be (N, 7), with {columns}, not {rows.shape}.")
        if rows.dtype.kind not in "iuf":
            try:
                rows = as_floats(rows)
            except NOT_NUMBERS as error:
                raise InputError(f"An array of results must hold numbers: {error}") from None
        if not (is_finite := np.isfinite(rows)).all():
            row = np.argmin(is_finite.all(axis=1))
            raise Origin(cls.name).error(row, f"{rows[row].tolist()} is not finite. Correct or remove it.")
        return cls(rows.copy())

    def __deepcopy__(self, memo: object) -> "ArrayResults":
        return self

    def dicts(self) -> list[Annotation]:
        # Narrower floats keep their type, in which the area is then rounded.
        rows = self.rows if self.rows.dtype in (np.float16, np.float32) else self.rows.tolist()
        return [
            {"image_id": int(image), "bbox": box, "score": score, "category_id": int(category)}
            for image, *box, score, category in rows
        ]

    @property
    def fits_columns(self) -> bool:
        """Whether `document` says all that the dicts would."""
        rows = self.rows
        is_usual = rows.size > 0 and rows.dtype in (np.float32, np.float64)
        return is_usual and bool(-LARGEST_USUAL < rows.min() <= rows.max() < LARGEST_USUAL)

    @cached_property
    def document(self) -> Records:
        rows = self.rows
        ids = {"image_id": rows[:, :1], "category_id": rows[:, 6:]}
        numbers = {"bbox": rows[:, 1:5], "score": rows[:, 5:6], "area": rows[:, 3:4] * rows[:, 4:5]}
        columns = {key: Column(values.astype(np.int64), None) for key, values in ids.items()}
        columns |= {key: Column(values.astype(float, "C"), None) for key, values in numbers.items()}
        return Records(Origin(self.name), len(rows), SECTIONS["annotations"], columns, new_odd_values())

    def geometry(self, task: str) -> tuple[Records, None] | None:
        return (self.document, None) if task == "bbox" else None
