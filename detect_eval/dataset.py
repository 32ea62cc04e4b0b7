"""Boxes as frozen parallel columns, with the images and classes that they refer to."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import NOT_NUMBERS, as_array
from detect_eval.errors import InputError, plural, show
from detect_eval.kernels.box_overlap import box_areas
from detect_eval.sharing import cached_property
from detect_eval.structs import struct
from detect_eval.threads import map_rows

Floats: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = NDArray[np.int32]
Flags: TypeAlias = NDArray[np.bool_]
Indexer: TypeAlias = NDArray[np.integer[Any]] | Flags
Id: TypeAlias = int | float | str
Role: TypeAlias = Literal["truth", "predictions"]

LARGEST_COORDINATE = 1e100  # far past any diverged detector, and areas stay finite


# The first four numbers of a row, in each layout, to left, top, width and height, and back.
TO_XYWH: dict[str, Callable[[Floats], Floats]] = {
    "xywh": lambda boxes: boxes,
    "xyxy": lambda boxes: np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]),
    "cxcywh": lambda boxes: np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]]),
}
FROM_XYWH: dict[str, Callable[[Floats], Floats]] = {
    "xywh": lambda boxes: boxes,
    "xyxy": lambda boxes: np.hstack([boxes[:, :2], boxes[:, 2:] + boxes[:, :2]]),
    "cxcywh": lambda boxes: np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]]),
}


def _places(rows: Indexer) -> NDArray[np.intp]:
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)


@struct
class Origin:
    """Where rows came from, for messages."""

    name: str
    section: str | None = None
    unit: str | None = None
    """What `number` counts, such as "line"."""
    number: Rows | None = None
    """Each row's place in its file. None where that is the row itself."""
    files: Sequence[str] = ()
    file: Rows | None = None
    """Each row's index into `files`, for a folder."""

    def place(self, row: int) -> str:
        name = self.name if self.file is None else self.files[self.file[row]]
        number = row if self.number is None else self.number[row]
        if self.unit:
            return f"{name}: {self.unit} {number}"
        if self.section:
            return f"{name}: {self.section}[{number}]"
        return f"{name}: record {number} (counting from 0)"

    def error(self, row: int | np.integer[Any], cause: str) -> InputError:
        return InputError(f"{self.place(int(row))}: {cause}")

    def of_rows(self, rows: Indexer, count: int) -> "Origin":
        places = _places(rows)
        number = places.astype(np.int32) % max(count, 1) if self.number is None else self.number[places]
        return replace(self, number=number, file=None if self.file is None else self.file[places])


@struct
class Reading:
    """How the input was understood, so that a diagnosis can try other ways and respect what was stated."""

    format: str | None = None
    box_format: str | None = "xywh"
    """The layout that the numbers were taken to have. None where the format leaves no doubt."""
    normalized: bool = False
    """Whether they were taken as fractions of the image."""
    class_offset: int = 0
    class_map: Mapping[Id, Id] | None = None
    """Applied when joining, since its targets are the truth's classes."""
    paired_by_name: bool = False
    """After a join, whether these predictions' classes were paired with the truth's by name."""
    stated: frozenset[str] = frozenset()
    """The options of `read` that the user gave."""
    task: str | None = None
    """The task whose shapes were read. None if only boxes were, for want of a task."""
    joints: int | None = None
    """How many keypoints YOLO's rows have. Under any task, it tells the predictions' poses from polygons."""


class Shapes(Protocol):
    """Geometry beyond the box, such as masks or keypoints: one entry a row."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Indexer) -> "Shapes": ...

    def coordinates(self) -> Floats:
        """x, y, x, y and so on, of all corners or labelled joints."""

    def scaled(self, sizes: Floats) -> "Shapes":
        """From fractions to pixels, given the width and height of each row's image."""


class _Columns:
    """Makes a dataclass's arrays read-only, since every cached answer relies on them."""

    def __post_init__(self) -> None:
        for column in vars(self).values():
            if isinstance(column, np.ndarray):
                column.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # copies and unpickled arrays are writable

    def _taken(self, rows: Indexer) -> dict[str, Any]:
        columns = {entry.name: getattr(self, entry.name) for entry in fields(self)}  # type: ignore[arg-type]
        places = _places(rows)
        arrays = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
        return {name: column.take(places, axis=0) for name, column in arrays.items()}


@struct
class ImageRecords:
    """Everything that a file says about its images. JSON text is parsed on first use."""

    content: bytes | Sequence[Mapping[str, Any]]

    @cached_property
    def records(self) -> Sequence[Mapping[str, Any]]:
        if not isinstance(self.content, bytes):
            return self.content
        records: list[dict[str, Any]] = json.loads(self.content.decode(errors="replace"))
        return records


@dataclass(frozen=True, eq=False, repr=False)
class Images(_Columns):
    ids: NDArray[Any]
    """Distinct. int64 where all fit, else objects."""
    names: NDArray[np.object_] | None = None
    """File names, None for an image without one."""
    sizes: Floats | None = None
    """(images, 2) width and height, NaN where unknown."""
    listed: bool = True
    """False if these are merely the images that the boxes mention."""
    source: ImageRecords | None = None
    source_row: Rows | None = None
    has_ids: bool = True
    """False for a format that only names its images. The ids are then the names without extensions."""
    aliases: NDArray[np.object_] | None = None
    """Second names, such as the one inside a label file that was renamed."""
    whole: "Images | None" = None
    """All the images, where these are a subset chosen with `only_images`."""
    whole_row: Rows | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Indexer) -> "Images":
        return replace(self, **self._taken(rows))

    @property
    def texts(self) -> list[str]:
        """Each image's name, or its id where it has none."""
        ids = self.ids.tolist()
        names = [None] * len(ids) if self.names is None else self.names.tolist()
        return [str(id_) if name is None else name for id_, name in zip(ids, names, strict=True)]

    def attributes(self) -> list[Mapping[str, Any]]:
        """Each image's whole record in the file, or an empty one where the format has none."""
        if self.source is None or self.source_row is None:
            return [{}] * len(self)
        records = self.source.records
        return [records[row] for row in self.source_row.tolist()]


@dataclass(frozen=True, eq=False, repr=False)
class Classes(_Columns):
    ids: NDArray[Any]
    """Distinct. int64 where all fit, else objects."""
    names: NDArray[np.object_] | None = None
    """None for a class without one. Two classes may share a name."""
    listed: bool = True
    """False if these are merely the classes that the boxes mention."""
    unlisted: int = 0
    """After a join, how many classes at the end only the predictions name."""
    frequency: NDArray[np.object_] | None = None
    """LVIS's group of each class: "r", "c" or "f". None for a class without one."""
    has_ids: bool = True
    """False for a format that only names its classes. The ids are then the names."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def labels(self) -> NDArray[np.object_]:
        """A distinct text for each class: its name, with the id where that is missing or shared."""
        names = [None] * len(self) if self.names is None else self.names.tolist()
        labels = [
            str(id_) if name is None else name for id_, name in zip(self.ids.tolist(), names, strict=True)
        ]
        distinct = np.array(labels, dtype=object)
        if len(set(labels)) < len(labels):
            _, codes, counts = np.unique(distinct, return_inverse=True, return_counts=True)
            ids = self.ids.tolist()
            for index in np.flatnonzero(counts[codes] > 1):
                distinct[index] = f"{labels[index]} (id {show(ids[index])})"
        distinct.flags.writeable = False
        return distinct


def _valid_rows(given: Any, count: int) -> Indexer:
    if isinstance(given, slice):
        return np.arange(*given.indices(count))
    with suppress(*NOT_NUMBERS):
        rows = as_array(given)
        if rows.dtype == bool and rows.shape == (count,):
            return rows
        if rows.shape == (0,):
            return np.arange(0)
        if (
            rows.ndim == 1
            and rows.dtype.kind in "iu"
            and -count <= int(rows.min()) <= int(rows.max()) < count
        ):
            return rows
    raise InputError(
        f"Choose rows with a slice, {count} flags or a list of indexes below {count}, not {show(given)}."
    )


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(_Columns):
    """Ground truth or predictions: one row a box, in the order of the input."""

    origin: Origin
    images: Images
    classes: Classes
    image: Rows
    """Index into `images`."""
    label: Rows
    """Index into `classes`."""
    boxes: Floats
    """(rows, 4) left, top, width and height in pixels."""
    score: Floats | None = None
    stated_area: Floats | None = None
    """The area that the input gives, NaN where it gives none."""
    crowd: Flags | None = None
    """COCO's `iscrowd`, or Open Images' `IsGroupOf`."""
    ignore: Flags | None = None
    """The input's own `ignore` or `difficult` flag."""
    ids: NDArray[Any] | None = None
    """Annotation ids, for display alone."""
    unfit: Mapping[Role, str] = field(default_factory=dict)
    """Why this cannot serve in a role. A bad score is no fault in truth, nor a bad area in predictions."""
    shapes: Shapes | None = None
    normalized: bool = False
    """True while `boxes` are fractions of their images, for want of the images' sizes."""
    reading: Reading = field(default_factory=Reading)
    notes: tuple[str, ...] = ()
    """Notices from reading, such as shapes that were left out."""
    read_again: Callable[..., "Dataset"] | None = field(default=None, init=False)
    """Takes `task=`. Only what `read` returned has it: a changed copy must not go back to the source."""

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self, rows: Indexer) -> "Dataset":
        """The chosen boxes, with the same images and classes."""
        rows = _valid_rows(rows, len(self))
        shapes = None if self.shapes is None else self.shapes[rows]
        return replace(self, origin=self.origin.of_rows(rows, len(self)), shapes=shapes, **self._taken(rows))

    def in_pixels(self) -> "Dataset":
        """With normalised boxes and shapes scaled by the sizes of their images, if all of those are known."""
        if not self.normalized:
            return self
        if not len(self):
            return replace(self, normalized=False)
        if self.images.sizes is None or np.isnan(sizes := self.images.sizes[self.image]).any():
            return self
        area, shapes = self.stated_area, None if self.shapes is None else self.shapes.scaled(sizes)
        if area is not None and not (area > 1).any():  # else only the coordinates were normalised
            area = area * sizes.prod(axis=1)
        boxes = self.boxes * np.tile(sizes, 2)
        return replace(self, boxes=boxes, shapes=shapes, stated_area=area, normalized=False)

    def as_one_class(self) -> "Dataset":
        return replace(self, classes=Classes(np.zeros(1, np.int64)), label=np.zeros(len(self), np.int32))

    def __repr__(self) -> str:
        counts = (
            plural(len(self), "box"),
            plural(len(self.images), "image"),
            plural(len(self.classes), "class"),
        )
        return f"<Dataset {show(self.origin.name)}: {', '.join(counts)}>"

    @cached_property
    def area(self) -> Floats:
        """What decides the size range: the stated area, else the box's (0 if a side is negative)."""
        area = np.empty(len(self))
        map_rows(lambda rows: box_areas(self.boxes[rows], area[rows]), len(self))
        if self.stated_area is not None:
            np.copyto(area, self.stated_area, where=~np.isnan(self.stated_area))
        area.flags.writeable = False
        return area

    @cached_property
    def is_crowd(self) -> Flags:
        return np.zeros(len(self), bool) if self.crowd is None else self.crowd

    @property
    def scores(self) -> Floats:
        """`score`, for a Dataset that is known to hold predictions."""
        if self.score is None:
            raise InputError(f"{self.origin.name} has no scores.")
        return self.score
