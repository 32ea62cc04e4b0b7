"""Some images with their targets and predictions: read from a user's batch, and made into Datasets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from detect_eval import roles
from detect_eval.arrays import as_python
from detect_eval.dataset import Classes, Dataset, Id, ImageRecords, Images, Origin, Rows
from detect_eval.errors import InputError, plural, show
from detect_eval.formats.columns import factorized
from detect_eval.ids import as_id, id_array, recoded
from detect_eval.shapes import Masks, Polygons, Poses
from detect_eval.streaming.columns import GEOMETRY_KEYS, Side, read_side
from detect_eval.streaming.entries import Entry
from detect_eval.streaming.settings import Settings
from detect_eval.structs import struct

CLASS_LISTS = (roles.ABSENT_CLASSES, roles.PRESENT_CLASSES, roles.PARTLY_LABELLED_CLASSES)
SIZE_KEYS = ("width", "height")

_PLAIN_TYPES = {str, int, float, bool}
_READ_KEYS = {
    "image_id",
    "labels",
    "scores",
    "area",
    "iscrowd",
    "ignore",
    "difficult",
    *GEOMETRY_KEYS.values(),
}


@dataclass(frozen=True, eq=False)
class Batch:
    ids: list[Id] | None
    """None if the images have none."""
    records: list[dict[str, Any]]
    """What is known of each image, as in the "images" of a COCO file."""
    truth: Side
    predictions: Side

    def __len__(self) -> int:
        return len(self.records)

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        return cls(
            [id_ for batch in batches for id_ in batch.ids or []] or None,
            [record for batch in batches for record in batch.records],
            Side.joined([batch.truth for batch in batches]),
            Side.joined([batch.predictions for batch in batches]),
        )

    def keep(self, images: Sequence[int]) -> "Batch":
        ids = None if self.ids is None else [self.ids[at] for at in images]
        records = [self.records[at] for at in images]
        return Batch(ids, records, self.truth.keep(images), self.predictions.keep(images))

    def has_truth_of(self, other: "Batch") -> bool:
        facts = [
            [record.get(key) for record in batch.records for key in CLASS_LISTS] for batch in (self, other)
        ]
        return facts[0] == facts[1] and self.truth.same_as(other.truth)

    def datasets(self, known: Mapping[int, Mapping[str, Any]]) -> tuple[Dataset, Dataset]:
        """The truth and the predictions. `known` gives classes a name and a frequency, by their id."""
        images = self._images()
        truth, predictions = self.truth.columns, self.predictions.columns
        labelled, label = factorized(truth["labels"])
        ids = np.array(sorted({*labelled.tolist(), *known}), np.int64)
        names, frequency = (
            np.array([known.get(id_, {}).get(key) for id_ in ids.tolist()], object)
            for key in ("name", "frequency")
        )
        classes = Classes(ids, names, listed=bool(known), frequency=frequency if frequency.any() else None)
        label = recoded(label, ids.searchsorted(labelled).astype(np.int32))
        predicted, predicted_label = factorized(predictions["labels"])
        flags = {"stated_area": truth["area"], "crowd": truth["iscrowd"], "ignore": truth["ignore"]}
        return (
            _dataset("the targets", self.truth, images, classes, label, **flags),
            _dataset(
                "the predictions",
                self.predictions,
                Images(images.ids),  # without names, which would pair the two sides and may repeat
                Classes(predicted, listed=False),
                predicted_label,
                score=predictions["scores"],
            ),
        )

    def _images(self) -> Images:
        records = self.records
        names = np.array([record.get("file_name") for record in records], object)
        sizes = np.stack(
            [[record.get(key, np.nan) for record in records] for key in SIZE_KEYS], 1, dtype=float
        )
        sizes[np.isnan(sizes).any(axis=1)] = np.nan
        ids = np.arange(len(self), dtype=np.int64) if self.ids is None else id_array(self.ids)
        rows = np.arange(len(self), dtype=np.int32)
        return Images(
            ids, names if names.any() else None, sizes, source=ImageRecords(records), source_row=rows
        )


@struct
class _RowsOfImages(Origin):
    """Users know a row by its image and its place there."""

    ids: Any = None
    ends: Any = None

    def place(self, row: int) -> str:
        row = row if self.number is None else self.number[row]
        image = int(np.searchsorted(self.ends, row, side="right"))
        first = self.ends[image - 1] if image else 0
        return f"{self.name}: image {show(self.ids.item(image))}, row {row - first} (counting from 0)"


def _dataset(name: str, side: Side, images: Images, classes: Classes, label: Rows, **more: Any) -> Dataset:
    columns, counts = side.columns, np.array(side.counts, np.intp)
    if "masks" in columns:
        more["shapes"] = Masks.of_texts(columns["masks"].tolist(), columns["mask_sizes"])
    elif "keypoints" in columns:
        more["shapes"] = Poses.of_array(columns["keypoints"])
    elif "corners" in columns:
        more["shapes"] = Polygons.of_corners(columns["corners"])
    image = np.arange(len(images), dtype=np.int32).repeat(counts)
    origin = _RowsOfImages(name, ids=images.ids, ends=counts.cumsum())
    return Dataset(origin, images, classes, image, label, columns["boxes"], **more)


def read_batch(
    predictions: Sequence[Entry],
    targets: Sequence[Entry],
    image_ids: Any,
    settings: Settings,
    box_format: str,
) -> Batch:
    """A checked copy. Whatever is wrong with it shows now, and not at the end of the epoch."""
    if len(predictions) != len(targets):
        raise InputError(
            f"There are predictions for {plural(len(predictions), 'image')} and targets for {len(targets)}. "
            "Give both one entry for each image, with empty arrays where there is nothing."
        )
    batch = Batch(
        _image_ids(predictions, targets, image_ids),
        [_record(*pair, at, settings) for at, pair in enumerate(zip(predictions, targets, strict=True))],
        read_side(targets, "truth", settings, box_format),
        read_side(predictions, "predictions", settings, box_format),
    )
    if settings.task != "bbox":
        settings.joined(*batch.datasets({}))
    return batch


def _image_ids(predictions: Sequence[Entry], targets: Sequence[Entry], image_ids: Any) -> list[Id] | None:
    sources = {
        'targets[{}]["image_id"]': [target.get("image_id") for target in targets],
        'predictions[{}]["image_id"]': [prediction.get("image_id") for prediction in predictions],
    }
    if image_ids is not None:
        listed = as_python(image_ids)
        listed = list(listed) if isinstance(listed, Iterable) and not isinstance(listed, str) else [listed]
        if len(listed) != len(targets):
            raise InputError(
                f"image_ids has {plural(len(listed), 'id')} for {plural(len(targets), 'image')}."
            )
        sources["image_ids[{}]"] = listed
    ids: dict[int, Id] = {}
    for place, values in sources.items():
        for at, value in enumerate(values):
            if value is None:
                continue
            if (id_ := _single_id(value)) is None:
                raise InputError(f"{place.format(at)} must be one number or text, not {show(value)}.")
            if ids.setdefault(at, id_) != id_:
                raise InputError(
                    f"{place.format(at)} is {show(id_)}, but that place in the batch holds image "
                    f"{show(ids[at])}. Give predictions and targets in the same order."
                )
    if 0 < len(ids) < len(targets):
        at = min(set(range(len(targets))) - ids.keys())
        raise InputError(f'targets[{at}] has no "image_id", but others have. Give every image one, or none.')
    return [ids[at] for at in range(len(ids))] or None


def _single_value(value: Any) -> Any:
    """numpy's scalars, and tensors without axes, as Python's."""
    return as_python(value) if getattr(value, "shape", None) == () else value


def _single_id(value: Any) -> Id | None:
    if type(value) is int:
        return value
    value = as_python(value)
    return as_id(value[0] if isinstance(value, list | tuple) and len(value) == 1 else value)


def _record(prediction: Entry, target: Entry, at: int, settings: Settings) -> dict[str, Any]:
    record = {}
    if not _READ_KEYS.issuperset(target):
        others = ((key, _single_value(value)) for key, value in target.items() if key not in _READ_KEYS)
        record = {key: value for key, value in others if type(value) in _PLAIN_TYPES}
    for key in SIZE_KEYS:
        if (given := target.get(key, prediction.get(key))) is not None:
            record[key] = size = _single_id(given)
            if not isinstance(size, int | float) or not 0 < size < 2**53:
                raise InputError(
                    f'The "{key}" of image {at} in the batch must be positive, not {show(given)}.'
                )
    if "file_name" in target and target["file_name"] is not None:
        record["file_name"] = str(target["file_name"])
    if settings.rules.verified_labels != "unused":
        record |= {
            key: _class_list(target[key], at, key) for key in CLASS_LISTS if target.get(key) is not None
        }
        if settings.rules.verified_labels == "required" and not record.keys() & CLASS_LISTS[:2]:
            raise InputError(
                f'The {settings.rules.name} protocol needs "{roles.ABSENT_CLASSES}" for each image, and '
                f"targets[{at}] has none. Add it, or use coco for fully labelled images."
            )
    return record


def _class_list(value: Any, at: int, key: str) -> list[Id | None]:
    listed = as_python(value)
    if not isinstance(listed, list | tuple | set) or None in (ids := [_single_id(id_) for id_ in listed]):
        raise InputError(f'targets[{at}]["{key}"] must be a list of labels, not {show(value)}.')
    return ids
