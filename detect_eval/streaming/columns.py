"""One side of a batch, the predictions or the targets, copied into checked columns."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import NOT_NUMBERS, as_array
from detect_eval.dataset import LARGEST_COORDINATE, TO_XYWH, Flags, Floats, Role
from detect_eval.errors import InputError, plural, show, show_some
from detect_eval.streaming.concatenation import concatenated, length, lengths
from detect_eval.streaming.entries import Converted, Entry
from detect_eval.streaming.masks import encode_masks
from detect_eval.streaming.settings import Settings

GEOMETRY_KEYS = {
    "bbox": "boxes",
    "segm": "masks",
    "boundary": "masks",
    "keypoints": "keypoints",
    "obb": "corners",
}
SIDE_NAMES: dict[Role, str] = {"truth": "targets", "predictions": "predictions"}
LARGEST_LABEL = 2**53  # as far as a float counts


@dataclass(frozen=True, eq=False)
class Side:
    counts: list[int]
    """How many rows each image has. Its rows follow those of the image before."""
    columns: dict[str, NDArray[Any]]

    @classmethod
    def joined(cls, sides: Sequence["Side"]) -> "Side":
        columns = {key: np.concatenate([side.columns[key] for side in sides]) for key in sides[0].columns}
        return cls([count for side in sides for count in side.counts], columns)

    def keep(self, images: Sequence[int]) -> "Side":
        starts = [0, *accumulate(self.counts)]
        rows = np.concatenate([np.arange(0), *(np.arange(starts[at], starts[at + 1]) for at in images)])
        columns = {key: column[rows] for key, column in self.columns.items()}
        return Side([self.counts[at] for at in images], columns)

    def same_as(self, other: "Side") -> bool:
        return all(
            np.array_equal(column, other.columns[key], equal_nan=column.dtype == float)
            for key, column in self.columns.items()
        )


def read_side(entries: Sequence[Entry], role: Role, settings: Settings, box_format: str) -> Side:
    geometry = GEOMETRY_KEYS[settings.task]
    reader = _Reader(entries, SIDE_NAMES[role], geometry)
    columns: dict[str, NDArray[Any]] = {"boxes": reader.boxes(box_format, role), "labels": reader.labels()}
    if role == "predictions":
        columns["scores"] = reader.finite("scores")
    else:
        columns["area"] = area = reader.numbers("area", absent=np.nan)
        reader.refuse("area", area, (area < 0) | (area == np.inf), "It must be finite and not negative.")
        columns["iscrowd"] = reader.flags("iscrowd")
        columns["ignore"] = reader.flags("ignore") | reader.flags("difficult")
    if geometry == "masks":
        columns["masks"], columns["mask_sizes"] = reader.masks()
    elif geometry == "corners":
        columns["corners"] = reader.finite("corners", (4, 2), (8,)).reshape(-1, 8)
    elif settings.sigmas is not None:
        columns["keypoints"] = reader.poses(len(settings.sigmas))
    return Side(reader.counts, columns)


class _Reader:
    """Converts and checks a key of all images at once, and looks at single images only to word an error."""

    def __init__(self, entries: Sequence[Entry], side: str, geometry: str) -> None:
        self.entries, self.side, self.geometry = entries, side, geometry
        self.keys = set[str]().union(*entries)
        self.counts: list[int] = lengths([entry.get(geometry) for entry in entries])  # type: ignore[assignment]
        for at, count in enumerate(self.counts):
            if count is None or count == 1:
                self.counts[at] = self._count(at)
        self.rows = sum(self.counts)

    def _place(self, at: int, key: str) -> str:
        return f'{self.side}[{at}]["{key}"]'

    def _missing(self, at: int, key: str) -> InputError:
        keys = show_some((key for key, value in self.entries[at].items() if value is not None), 12)
        return InputError(f'{self.side}[{at}] has no "{key}". Its keys: {keys or "none"}.')

    def _count(self, at: int) -> int:
        """For the unusual ways to say that an image has nothing."""
        entry = self.entries[at]
        if (value := entry.get(self.geometry)) is None:
            if length(entry.get("boxes")) == 0:  # models then leave out the masks and keypoints
                return 0
            raise self._missing(at, self.geometry)
        if (count := length(value)) is None:
            place = self._place(at, self.geometry)
            raise InputError(f"{place} must have a row for each object, but is {show(value)}.")
        # Ultralytics gives the poses of an empty image the shape (1, 0, 51).
        return 0 if getattr(value, "shape", ())[:2] == (1, 0) else count

    def _misfit(self, at: int, key: str, shapes: Sequence[tuple[int, ...]]) -> InputError | None:
        """What is wrong with one image's value, if anything."""
        value, count = self.entries[at][key], self.counts[at]
        try:
            array = _as_numbers(as_array(value))
        except NOT_NUMBERS:
            return InputError(f"{self._place(at, key)} must be an array of numbers, not {show(value)}.")
        allowed = [(count, *shape) for shape in shapes]
        if array.shape in allowed or (not count and not array.size):
            return None
        hint = " For another skeleton, give sigmas= with a value a keypoint." if key == "keypoints" else ""
        return InputError(
            f"{self._place(at, key)} has shape {array.shape}, but with {plural(count, 'object')} in this "
            f"image it must be {' or '.join(map(str, allowed))}.{hint}"
        )

    def _column(self, key: str, shapes: Sequence[tuple[int, ...]], absent: float | None) -> NDArray[Any]:
        """The images' values joined, in their own type. Each row has one of the shapes."""
        if key not in self.keys and absent is not None:
            return np.full((self.rows, *shapes[0]), absent)
        values = [entry.get(key) for entry in self.entries]
        found = lengths(values)
        if found != self.counts:
            for at, count in enumerate(self.counts):
                if values[at] is None and count and absent is None:
                    raise self._missing(at, key)
                if values[at] is None:
                    values[at] = np.full((count, *shapes[0]), absent)
                elif found[at] != count and (error := self._misfit(at, key, shapes)):
                    raise error
        if not self.rows:
            return np.empty((0, *shapes[0]))
        with suppress(*NOT_NUMBERS):
            column = _as_numbers(concatenated(list(compress(values, self.counts))))
            if column.shape[1:] in shapes:
                return column
        given = (at for at, entry in enumerate(self.entries) if entry.get(key) is not None)
        raise next(filter(None, (self._misfit(at, key, shapes) for at in given)), None) or InputError(
            f'The "{key}" of {self.side} differ in shape. Give all images the same layout.'
        )

    def refuse(self, key: str, column: NDArray[Any], faulty: Flags, remedy: str) -> None:
        if faulty.any():
            row = int(np.argmax(faulty.reshape(self.rows, -1).any(axis=1)))
            at = int(np.searchsorted(np.cumsum(self.counts), row, side="right"))
            place = f"{self._place(at, key)}[{row - sum(self.counts[:at])}]"
            raise InputError(f"{place} is {show(np.asarray(column[row]).tolist())}. {remedy}")

    def numbers(self, key: str, *shapes: tuple[int, ...], absent: float | None = None) -> Floats:
        return self._column(key, shapes or [()], absent).astype(float, copy=False)

    def finite(self, key: str, *shapes: tuple[int, ...]) -> Floats:
        column = self.numbers(key, *shapes)
        self.refuse(key, column, ~np.isfinite(column), "It must be finite. Has the model diverged?")
        return column

    def flags(self, key: str) -> Flags:
        if key not in self.keys:
            return np.zeros(self.rows, bool)
        column = self._column(key, [()], 0)
        flags = column.astype(bool)
        self.refuse(key, column, column != flags, "It must be 0 or 1.")
        return flags

    def labels(self) -> NDArray[np.int64]:
        column = self._column("labels", [()], None)
        if column.dtype.kind != "i":
            column = column.astype(float)
            is_whole = (np.abs(column) <= LARGEST_LABEL) & (column == np.floor(column))
            self.refuse(
                "labels", column, ~is_whole, "It must be a whole number. Are the scores in its place?"
            )
        return column.astype(np.int64, copy=False)

    def boxes(self, box_format: str, role: Role) -> Floats:
        """Left, top, width and height. NaN for a shape that comes without a box."""
        # Column by column in memory, since numpy is slow on rows of two.
        given = self._column("boxes", [(4,)], np.nan).astype(float, order="F")
        if not -LARGEST_COORDINATE <= given.min(initial=0) <= given.max(initial=0) <= LARGEST_COORDINATE:
            has_box = np.repeat([entry.get("boxes") is not None for entry in self.entries], self.counts)
            faulty = has_box & ~(np.abs(given) <= LARGEST_COORDINATE).all(axis=1)
            self.refuse("boxes", given, faulty, "Coordinates must be finite. Has the model diverged?")
        boxes = TO_XYWH[box_format](given)
        if box_format != "xyxy":
            is_converted = np.repeat([isinstance(entry, Converted) for entry in self.entries], self.counts)
            boxes = np.where(is_converted[:, None], TO_XYWH["xyxy"](given), boxes)
        if role == "truth":
            remedy = f"Read as {box_format}, it has a negative size. Correct it, or state the box_format."
            self.refuse("boxes", given, boxes[:, 2:] < 0, remedy)
        return np.ascontiguousarray(boxes)

    def poses(self, joints: int) -> Floats:
        """(rows, joints, 3). Without a third column, every joint is visible."""
        poses = self.finite("keypoints", (joints, 3), (joints, 2), (3 * joints,))
        poses = poses.reshape(-1, joints, 3) if poses.ndim == 2 else poses
        return poses if poses.shape[2] == 3 else np.dstack([poses, np.full((self.rows, joints), 2.0)])

    def masks(self) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
        encoded = []
        for at, entry in compress(enumerate(self.entries), self.counts):
            place = self._place(at, "masks")
            try:
                encoded += encode_masks(entry["masks"], place, getattr(entry, "letterboxed_from", None))
            except InputError:
                raise
            except NOT_NUMBERS as error:
                raise InputError(f"{place} must be an array of shape (N, height, width): {error}") from None
        sizes = np.array([size for _, *size in encoded], np.int64).reshape(-1, 2)
        return np.array([text for text, _, _ in encoded], object), sizes


def _as_numbers(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "V":  # such as JAX's bfloat16
        return array.astype(float)
    raise TypeError
