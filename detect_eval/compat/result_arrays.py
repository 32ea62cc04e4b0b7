"""Results as an array, with rows of image id, x, y, width, height, score and category id."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import NOT_NUMBERS, as_array, as_floats
from detect_eval.compat.results import Annotation
from detect_eval.dataset import Origin
from detect_eval.errors import InputError
from detect_eval.formats.coco import SECTIONS
from detect_eval.formats.columns import Column, Records, empty_values, new_odd_values
from detect_eval.threads import map_rows

LARGEST_USUAL = 1e18  # ids then fit int64, and areas float32
_PLACES = {"image_id": np.s_[:1], "bbox": np.s_[1:5], "score": np.s_[5:6], "category_id": np.s_[6:]}


def result_dicts(data: Any) -> list[Annotation]:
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
        cause = f"{rows[row].tolist()} is not finite. Correct or remove it."
        raise Origin(ArrayResults.name).error(row, cause)
    # Narrower floats keep their type, in which the area is then rounded.
    listed = rows.copy() if rows.dtype in (np.float16, np.float32) else rows.tolist()
    return [
        {"image_id": int(image), "bbox": box, "score": score, "category_id": int(category)}
        for image, *box, score, category in listed
    ]


class ArrayResults:
    """As columns, for an array that `fits` them."""

    name = "the results"
    measured_key = "bbox"

    @staticmethod
    def fits(rows: NDArray[Any]) -> bool:
        """Whether columns say all that the dicts would."""
        is_usual = rows.shape[1:] == (7,) and rows.size > 0 and rows.dtype in (np.float32, np.float64)
        return is_usual and bool(-LARGEST_USUAL < rows.min() <= rows.max() < LARGEST_USUAL)

    def __init__(self, rows: NDArray[Any]) -> None:
        layout = SECTIONS["annotations"]
        values = {key: empty_values(len(rows), layout[key]) for key in [*_PLACES, "area"]}

        def fill(part: slice) -> None:
            for key, place in _PLACES.items():
                values[key][part] = rows[part, place]
            values["area"][part, 0] = rows[part, 3] * rows[part, 4]

        map_rows(fill, len(rows))
        columns = {key: Column(own, None) for key, own in values.items()}
        self.document = Records(Origin(self.name), len(rows), layout, columns, new_odd_values())
        self.dtype = rows.dtype

    def __deepcopy__(self, memo: object) -> "ArrayResults":
        return self

    def dicts(self) -> list[Annotation]:
        return result_dicts(
            np.hstack([self.document.columns[key].values for key in _PLACES], dtype=self.dtype)
        )

    def geometry(self, task: str) -> tuple[Records, None] | None:
        return (self.document, None) if task == "bbox" else None
