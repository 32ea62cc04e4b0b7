"""Other ways to read the boxes: another layout, another unit, or other images."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from detect_eval.dataset import FROM_XYWH, TO_XYWH, Dataset, Images, Role
from detect_eval.formats.assembly import whole_number
from detect_eval.formats.geometry import LARGEST_FRACTION
from detect_eval.formats.options import flag
from detect_eval.ids import locate_names, without_extension

Change = Callable[[Dataset], Dataset]


@dataclass(frozen=True)
class BoxReading:
    change: Change
    role: Role
    cause: str = ""
    remedy: str = ""
    as_written: str = ""
    is_settled: bool = False
    least_gain: int = 3
    """How many more boxes must match. One or two can by chance."""
    scales: bool = False
    """Whether it takes the boxes for fractions. Then even one is enough, if it fits closely."""

    def apply(self, truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
        return (
            (self.change(truth), predictions) if self.role == "truth" else (truth, self.change(predictions))
        )


AS_WRITTEN = BoxReading(lambda dataset: dataset, "predictions")


def box_readings(truth: Dataset, predictions: Dataset) -> Iterator[BoxReading]:
    if predictions.shapes is None:  # else the boxes are not what is scored
        yield from _other_layouts(predictions, "predictions")
        yield from _other_layouts(truth, "truth")
    name, reading, images = predictions.origin.name, predictions.reading, truth.images
    if "format" in reading.stated:
        return
    if reading.format == "yolo" and reading.normalized and predictions.shapes is None:
        cause, remedy = (
            f"{name}: the score seems to come first",
            f"--format text --box-format {reading.box_format}",
        )
        yield BoxReading(_score_first, "predictions", cause, remedy, "--format yolo")
    used = np.unique(predictions.image)
    if reading.format == "coco" and images.has_ids and _has_other_numbers_in_names(images[used]):
        by_stem = locate_names([str(id_) for id_ in images.ids[used].tolist()], images.texts)
        if (by_stem != used).any() and 2 * np.count_nonzero(by_stem >= 0) > len(used):
            cause = f"{name}: these image ids look like the stems of the file names"
            yield BoxReading(_by_stem, "predictions", cause, "--format ultralytics", "--format coco")


def _has_other_numbers_in_names(images: Images) -> bool:
    stems = (without_extension(name).rpartition("/")[2] for name in images.texts)
    return any(
        stem.isdecimal() and whole_number(stem) != id_
        for stem, id_ in zip(stems, images.ids.tolist(), strict=True)
    )


def _other_layouts(dataset: Dataset, role: Role) -> Iterator[BoxReading]:
    reading = dataset.reading
    if not len(dataset):
        return
    layouts = [reading.box_format]
    if reading.box_format and "box_format" not in reading.stated:
        layouts += [layout for layout in TO_XYWH if layout != reading.box_format]
    may_be_fractions = (
        not reading.normalized
        and "normalized" not in reading.stated
        and dataset.images.sizes is not None
        and np.quantile(abs(dataset.boxes), 0.99) <= LARGEST_FRACTION
    )
    # A format that names no layout of its own says nothing about the boxes.
    is_settled = "box_format" in reading.stated or (
        "format" in reading.stated and reading.format not in ("csv", "text")
    )
    for scale in [False, True] if may_be_fractions else [False]:
        for layout in layouts:
            is_other = layout != reading.box_format
            change = partial(_reread, layout=layout, scale=scale)
            if (is_other or scale) and np.mean(change(dataset).boxes[:, 2:] < 0) < 0.05:
                remedy = [f"{flag('box_format', role)} {layout}"] * is_other + [
                    flag("normalized", role)
                ] * scale
                kept = [f"{flag('box_format', role)} {reading.box_format}"] * is_other + [
                    flag("pixels", role)
                ] * scale
                look = f"normalized {layout or 'coordinates'}" if scale else layout
                # Any box that is off by half its size fits as a centre, so that needs more evidence.
                least_gain = 5 if {layout, reading.box_format} == {"xywh", "cxcywh"} and not scale else 3
                cause = f"{dataset.origin.name}: these boxes look like {look}"
                yield BoxReading(
                    change, role, cause, " ".join(remedy), " ".join(kept), is_settled, least_gain, scale
                )


def _reread(dataset: Dataset, layout: str | None, scale: bool) -> Dataset:
    boxes, read_as = dataset.boxes, dataset.reading.box_format
    if layout and read_as:
        boxes = TO_XYWH[layout](FROM_XYWH[read_as](boxes))
    if scale and dataset.images.sizes is not None:
        boxes = boxes * np.tile(np.nan_to_num(dataset.images.sizes, nan=1)[dataset.image], 2)
    return replace(dataset, boxes=boxes, stated_area=None)


def _score_first(dataset: Dataset) -> Dataset:
    layout, sizes = dataset.reading.box_format or "cxcywh", dataset.images.sizes
    unit = 1 if dataset.normalized or sizes is None else np.tile(sizes[dataset.image], 2)
    numbers = np.column_stack([FROM_XYWH[layout](dataset.boxes) / unit, dataset.scores])
    return replace(dataset, boxes=TO_XYWH[layout](numbers[:, 1:]) * unit, score=numbers[:, 0].copy())


def _by_stem(dataset: Dataset) -> Dataset:
    images = dataset.images
    index = locate_names([str(id_) for id_ in images.ids.tolist()], images.texts)[dataset.image]
    return replace(dataset, image=np.where(index >= 0, index, dataset.image))
