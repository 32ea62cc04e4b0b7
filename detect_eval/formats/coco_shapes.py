"""The masks, polygons, rotated boxes and keypoints in COCO records."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import NOT_NUMBERS, as_floats
from detect_eval.dataset import LARGEST_COORDINATE, Floats, Shapes
from detect_eval.errors import show
from detect_eval.formats.columns import NUMBER, RAGGED, Layout, Records, records_from_dicts
from detect_eval.kernels.gather import gather_rles
from detect_eval.kernels.rle_objects import unpack
from detect_eval.shapes import Masks, Polygons, Poses, Spans, run_text, spans_of
from detect_eval.threads import map_groups

_LISTS = (list, tuple, np.ndarray)
_SEGMENTATION_FORMS = 'polygons, [[x1, y1, x2, y2, ...]], or an RLE, {"size": [height, width], "counts": ...}'


def read_geometry(records: Records, task: str | None) -> tuple[Floats, Shapes | None, str | None]:
    """The boxes (NaN where a shape comes without one), the task's shapes, and why boxes cannot be scored.

    Without a task, records that lack boxes are no error yet: they may hold masks or poses.
    """
    no_boxes = np.broadcast_to(np.nan, (records.count, 4))
    if task in (None, "bbox") or not records.count:
        if "bbox" in records:
            return records.numbers("bbox", limit=LARGEST_COORDINATE), None, None
        cause = '"bbox" is missing. Give every record one, or choose the task segm, keypoints or obb.'
        if records.count and task:
            raise records.origin.error(0, cause)
        return no_boxes.copy(), None, str(records.origin.error(0, cause)) if records.count else None
    shapes = GEOMETRY[task or "bbox"].read(records)
    if task == "obb" or "bbox" not in records:
        return no_boxes, shapes, None
    if records.columns["bbox"].marks is not None:  # pycocotools takes [] for no box
        values = [None if type(value) is list and not value else value for value in records.odd_values]
        records = replace(records, odd_values=values)
    return records.numbers("bbox", optional=True, limit=LARGEST_COORDINATE), shapes, None


def _require(records: Records, key: str, what: str) -> None:
    if key not in records:
        cause = f'"{key}" is missing, so there are no {what} to score. For boxes, use the task bbox.'
        raise records.origin.error(0, cause)


def _masks(records: Records) -> Masks:
    _require(records, "segmentation", "masks")
    spans, odd = records.ragged("segmentation")
    text_spans, sizes = np.zeros_like(spans), np.zeros_like(spans)
    objects = np.flatnonzero(spans[:, 0] < 0)
    text_spans[objects], sizes[objects], others = _unpack_objects(records, spans[objects] ^ [-1, 0])
    spans[objects] = 0
    odd |= {int(objects[at]): value for at, value in others.items()}

    text, outlines = records.text_pool, {}
    if odd:
        rows, values = np.fromiter(odd, np.intp, len(odd)), list(odd.values())
        odd_sizes, done = np.zeros((len(odd), 2), np.int64), np.empty(len(odd), bool)
        texts = gather_rles(values, odd_sizes, done.view(np.uint8))
        for at in np.flatnonzero(~done).tolist():
            if isinstance(values[at], Mapping):
                texts[at], odd_sizes[at] = _rle(records, rows.item(at), values[at])
            else:
                outlines[rows.item(at)] = values[at]
        text_spans[rows], sizes[rows] = spans_of(list(map(len, texts)), len(text)), odd_sizes
        text = np.frombuffer(b"".join([text.data, *texts]), np.uint8)
    points = _with_odd_numbers(records, "segmentation", spans, outlines, _SEGMENTATION_FORMS)
    return Masks(text, text_spans, sizes, Polygons(points, spans))


def _unpack_objects(records: Records, spans: Spans) -> tuple[Spans, NDArray[np.int64], dict[int, Any]]:
    """The usual RLE objects' texts and sizes, and by index the other objects, parsed."""
    text, whole = records.text_pool, spans.copy()
    sizes, done = np.empty_like(spans), np.empty(len(spans), bool)

    def unpack_span(first: int, last: int) -> None:
        unpack(text, spans[first:last], sizes[first:last], done[first:last].view(np.uint8))

    map_groups(unpack_span, np.arange(len(spans) + 1) * 2)
    others = {
        at: json.loads(text[slice(*whole[at])].tobytes().decode(errors="replace"), parse_int=float)
        for at in np.flatnonzero(~done).tolist()
    }
    return spans, sizes, others


def _rle(records: Records, row: int, value: Mapping[str, Any]) -> tuple[bytes, list[int]]:
    size, counts = _whole_numbers(value.get("size")), value.get("counts")
    if size is None or size.shape != (2,) or not size.all():
        cause = f"its RLE has the size {show(value.get('size'))}. It must be [height, width]."
        raise records.origin.error(row, cause)
    height, width = size.tolist()
    if isinstance(counts, str | bytes):
        return counts.encode(errors="backslashreplace") if isinstance(counts, str) else counts, [
            height,
            width,
        ]
    runs = _whole_numbers(counts)
    if runs is None or runs.ndim != 1 or runs.sum() != height * width:
        cause = f"its RLE is damaged: the counts must be whole numbers that add up to {height} x {width}."
        raise records.origin.error(row, cause)
    return run_text(np.cumsum(runs)), [height, width]


def _whole_numbers(value: Any) -> NDArray[np.int64] | None:
    try:
        numbers = as_floats(value)
    except NOT_NUMBERS:
        return None
    return (
        numbers.astype(np.int64)
        if ((numbers >= 0) & (numbers < 2**32) & (numbers == numbers.round())).all()
        else None
    )


def _with_odd_numbers(
    records: Records, key: str, spans: Spans, odd: Mapping[int, Any], wanted: str
) -> Floats:
    """The number pool, with the values that the scanner left. Their spans are filled in."""
    if not odd:
        return records.number_pool
    plain = records_from_dicts(
        [{key: _as_plain(value)} for value in odd.values()], {key: RAGGED}, records.origin
    )
    odd_spans, refused = plain.ragged(key)
    if refused:
        row = list(odd)[min(refused)]
        raise records.origin.error(
            row, f'"{key}" is {show(odd[row])}. It must be {wanted}, with finite numbers.'
        )
    spans[list(odd)] = odd_spans + len(records.number_pool)
    return np.concatenate([records.number_pool, plain.number_pool])


def _as_plain(value: Any) -> Floats | list[Floats] | None:
    """A list of numbers, or of such lists, in floats and with no deeper nesting. None for anything else."""
    with suppress(*NOT_NUMBERS):
        if isinstance(value, _LISTS):
            is_nested = len(value) and isinstance(value[0], _LISTS)
            return [as_floats(part).ravel() for part in value] if is_nested else as_floats(value)
    return None


def _number_lists(records: Records, key: str, wanted: str) -> tuple[Floats, Spans]:
    """A pool, in which NaN follows each inner list, and each row's span of it."""
    spans, odd = records.ragged(key)
    if (is_object := spans[:, 0] < 0).any():
        raise records.origin.error(np.argmax(is_object), f'"{key}" is an object. It must be {wanted}.')
    return _with_odd_numbers(records, key, spans, odd, wanted), spans


def _has_inner_lists(pool: Floats, spans: Spans) -> bool:
    return len(pool) > 0 and bool(np.isnan(pool[np.maximum(spans[:, 1] - 1, 0)]).any())


def _without(places: NDArray[np.intp], pool: Floats, spans: Spans) -> tuple[Floats, Spans]:
    return np.delete(pool, places), spans - np.searchsorted(places, spans)


def _corners(records: Records) -> Polygons:
    """An inner list of two numbers is a corner, and a longer one is a ring."""
    pool, spans = _number_lists(records, "poly", "[x1, y1, x2, y2, ...]")
    if _has_inner_lists(pool, spans):
        ends = np.flatnonzero(np.isnan(pool))
        starts = np.union1d(spans[:, 0], np.append(0, ends + 1))
        lengths = ends - starts[np.searchsorted(starts, ends, side="right") - 1]
        pool, spans = _without(ends[lengths == 2], pool, spans)
    return Polygons(pool, spans)


def _equal_lengths(records: Records, key: str, wanted: str) -> tuple[Floats, NDArray[np.int64], int]:
    """For a key that holds as many numbers in every record: a pool, each row's start, and that count."""
    pool, spans = _number_lists(records, key, wanted)
    if _has_inner_lists(pool, spans):  # such as [[x, y, v], ...]
        pool, spans = _without(np.flatnonzero(np.isnan(pool)), pool, spans)
    lengths = spans[:, 1] - spans[:, 0]
    if (differs := lengths != lengths[0]).any():
        row = np.argmax(differs)
        cause = f'"{key}" has {lengths[row]} numbers, but the first record has {lengths[0]}.'
        raise records.origin.error(row, f"{cause} All must have the same.")
    return pool, np.ascontiguousarray(spans[:, 0]), int(lengths[0])


def _poses(records: Records) -> Poses:
    _require(records, "keypoints", "poses")
    wanted = "x, y and visibility for each keypoint"
    values, starts, length = _equal_lengths(records, "keypoints", wanted)
    if length % 3 or not length:
        raise records.origin.error(0, f'"keypoints" has {length} numbers. It must be {wanted}.')
    return Poses(values, starts, length // 3, records.loose_numbers("num_keypoints") != 0)


def _rotated(records: Records) -> Polygons | Masks:
    """From the first that the records have of: corners, a rotated box, and the segmentation."""
    if "poly" in records:
        return _corners(records)
    for key in ("obb", "rbox"):
        if key in records:
            wanted = "[centre x, centre y, width, height, radians]"
            pool, starts, length = _equal_lengths(records, key, wanted)
            faulty = np.abs(pool[starts + 4]) > 7 if length == 5 else np.ones(1, bool)
            if faulty.any():
                row = np.argmax(faulty)
                raise records.origin.error(
                    row, f'"{key}" is {pool[starts[row] :][:length].tolist()}. It must be {wanted}.'
                )
            return Polygons.of_rotated_boxes(pool, starts)
    if "bbox" in records:
        pool, starts, length = _equal_lengths(records, "bbox", "4 or 5 numbers")
        if length == 5 and 0 < np.abs(pool[starts + 4]).max() <= 2 * np.pi:
            raise records.origin.error(
                0,
                'a "bbox" of 5 numbers has its angle in degrees, as in Detectron2, but all angles here could '
                'be radians. Put boxes with radians under "obb", or give the corners under "poly".',
            )
        if length == 5:
            return Polygons.of_rotated_boxes(pool, starts, radians_per_unit=-np.pi / 180)
    if "segmentation" not in records:
        cause = 'it has no rotated box or polygon: no "poly", "obb", "segmentation" or "bbox" of 5 numbers.'
        raise records.origin.error(0, f"{cause} For upright boxes, use the task bbox.")
    return _masks(records)


class Geometry(NamedTuple):
    layout: Layout
    read: Callable[[Records], Shapes | None]


GEOMETRY = {
    "bbox": Geometry({}, lambda records: None),
    "segm": Geometry({"segmentation": RAGGED}, _masks),
    "boundary": Geometry({"segmentation": RAGGED}, _masks),
    "keypoints": Geometry({"keypoints": RAGGED, "num_keypoints": NUMBER}, _poses),
    "obb": Geometry(dict.fromkeys(["poly", "obb", "rbox", "bbox", "segmentation"], RAGGED), _rotated),
}
