"""Mask IoU, on run-length text. Polygons are rasterised exactly as pycocotools does it."""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Flags, Floats, Origin, Role, Rows
from detect_eval.errors import InputError, show
from detect_eval.kernels import masks as kernel
from detect_eval.kernels.rasterize import LONGEST_RUN_TEXT, most_edges, rasterize
from detect_eval.overlap.regions import RegionOverlap, checked_corners
from detect_eval.shapes import Masks, Polygons, Spans, spans_of
from detect_eval.threads import map_groups

MOST_PIXELS = 2**32 - 1  # what the run-length code can hold
FARTHEST_CORNER = 1e8
MOST_EDGES = 20_000_000
EDGES_PER_ROW = 8  # the work that threads.ROWS_PER_TASK counts as one row


def prepare(truth: Dataset, predictions: Dataset, size_from_box: bool = False) -> tuple[Dataset, Dataset]:
    """Both joined Datasets with every mask as text, its tight box as the box, and its area as the default."""
    sides: list[tuple[Dataset, Role]] = [(truth, "truth"), (predictions, "predictions")]
    given = [_given_masks(dataset, role) for dataset, role in sides]
    sizes = np.zeros((len(truth.images), 2), np.int64)
    if truth.images.sizes is not None:
        sizes[:] = np.nan_to_num(truth.images.sizes[:, ::-1]).clip(max=MOST_PIXELS).round()
    for dataset, masks in zip((truth, predictions), given, strict=True):
        # An image of unknown size takes that of its first mask.
        rows = np.flatnonzero((sizes[dataset.image, 0] == 0) & (masks.sizes[:, 0] > 0))[::-1]
        sizes[dataset.image[rows]] = masks.sizes[rows]

    prepared = []
    for (dataset, role), masks in zip(sides, given, strict=True):
        masks, boxes = measured(dataset.origin, _as_text(dataset, masks, sizes.take(dataset.image, axis=0)))
        area = cast(Floats, masks.area)
        if role == "predictions":  # an overlay has nowhere else to show an empty mask
            boxes[area == 0] = np.nan_to_num(dataset.boxes[area == 0])
        if role == "truth" and dataset.stated_area is not None:
            area = np.where(np.isnan(dataset.stated_area), area, dataset.stated_area)
        elif role == "predictions" and size_from_box:
            area = np.where(np.isnan(dataset.area), area, dataset.area)
        prepared.append(replace(dataset, shapes=masks, boxes=boxes, stated_area=area))
    return prepared[0], prepared[1]


def _given_masks(dataset: Dataset, role: Role) -> Masks:
    shapes = Masks.of_polygons(dataset.shapes) if isinstance(dataset.shapes, Polygons) else dataset.shapes
    if not len(dataset):
        return Masks.of_texts([], [])
    if not isinstance(shapes, Masks):
        raise InputError(
            f"{dataset.origin.name} has no masks (no segmentation). Score it with the task bbox."
        )
    if shapes.polygons is not None:
        # A model may find an empty mask, but a labelled object has a shape.
        empty: Flags = (shapes.sizes[:, 0] == 0) & (
            checked_corners(dataset, shapes.polygons, FARTHEST_CORNER) < 3
        )
        if empty.any() if role == "truth" else empty.all():
            cause = "it has no mask: its segmentation is empty or has under 3 corners."
            raise dataset.origin.error(np.argmax(empty), f"{cause} Give it one, or score with the task bbox.")
    return shapes


def _as_text(dataset: Dataset, masks: Masks, sizes: NDArray[np.int64]) -> Masks:
    """`sizes` is that of each row's image."""
    is_text = masks.sizes[:, 0] > 0
    for faulty, cause in [
        (sizes[:, 0] == 0, "its polygon needs the size of image {id}. Give the image's width and height."),
        (
            sizes.prod(axis=1, dtype=float) > MOST_PIXELS,
            "image {id} is past the limit of 2**32 pixels. Tile it.",
        ),
        (
            is_text & (masks.sizes != sizes).any(axis=1),
            "its mask has height and width {mask}, but image {id} has {image}. Resize masks to the image.",
        ),
    ]:
        if faulty.any():
            row = int(np.argmax(faulty))
            facts = {"mask": masks.sizes[row].tolist(), "image": sizes[row].tolist()}
            raise dataset.origin.error(
                row, cause.format(id=show(dataset.images.ids.item(dataset.image[row])), **facts)
            )
    if masks.polygons is None or is_text.all():
        return Masks(masks.text, masks.spans, sizes)

    rows = np.flatnonzero(~is_text)
    texts, lengths = rasterized(dataset.origin, rows, masks.polygons[rows], sizes[rows])
    spans = masks.spans.copy()
    spans[rows] = spans_of(lengths, len(masks.text))
    return Masks(np.concatenate([masks.text, *texts]), spans, sizes)


def rasterized(
    origin: Origin, rows: NDArray[np.intp], polygons: Polygons, sizes: NDArray[np.int64]
) -> tuple[list[NDArray[np.uint8]], NDArray[np.int64]]:
    """The masks' text, in pieces, and each one's length. `rows` are their places in the origin."""
    edges, lengths = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    most_edges(polygons.points, polygons.spans, sizes, edges)
    if edges.max() > MOST_EDGES:
        cause = f"its outline crosses more than {MOST_EDGES:,} pixel columns, the limit. Simplify it."
        raise origin.error(rows[np.argmax(edges)], cause)

    def rasterize_span(first: int, last: int) -> NDArray[np.uint8]:
        part = slice(first, last)
        scratch = np.empty((5, edges[part].max()), np.int64)
        text = np.empty(LONGEST_RUN_TEXT * edges[part].sum(), np.uint8)
        rasterize(polygons.points, polygons.spans[part], sizes[part], scratch, text, lengths[part])
        return text[: lengths[part].sum()].copy()

    return map_groups(rasterize_span, _work_starts(edges)), lengths


def _work_starts(edges: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.concatenate([[0], edges.cumsum() // EDGES_PER_ROW])


def longest_text(spans: Spans) -> int:
    return int((spans[:, 1] - spans[:, 0]).max(initial=1))


def measured(origin: Origin, masks: Masks) -> tuple[Masks, Floats]:
    """The masks with their areas, and their tight boxes. Damaged text is refused here."""
    area, boxes = np.empty(len(masks.spans)), np.empty((len(masks.spans), 4))

    def measure(first: int, last: int) -> None:
        part = slice(first, last)
        scratch = np.empty(longest_text(masks.spans[part]) + 1, np.int64)
        kernel.measure(masks.text, masks.spans[part], masks.sizes[part], scratch, area[part], boxes[part])

    map_groups(measure, _work_starts(masks.spans[:, 1] - masks.spans[:, 0]))
    if (area < 0).any():
        row = int(np.argmax(area < 0))
        height, width = masks.sizes[row]
        cause = (
            f"its RLE is damaged: the counts do not add up to a mask of height {height} and width {width}."
        )
        raise origin.error(row, f"{cause} Encode it again, as with pycocotools.mask.encode.")
    return replace(masks, area=area), boxes


def pixels_in_box(dataset: Dataset, row: int) -> Flags:
    """A prepared row's mask, cut to its box: (height, width)."""
    masks = cast(Masks, dataset.shapes)
    span = masks.spans[row]
    left, top, width, height = map(int, dataset.boxes[row].tolist())
    scratch, pixels = np.empty(span[1] - span[0] + 1, np.int64), np.zeros((width, height), np.uint8)
    kernel.fill_box(masks.text, span, masks.sizes[row], left, top, scratch, pixels)
    return pixels.view(bool).T


def shared_area(ours: Masks, theirs: Masks) -> Floats:
    """Row by row, for sound masks of one size."""
    scratch = np.empty((2, max(longest_text(ours.spans), longest_text(theirs.spans)) + 1), np.int64)
    shared, pixels = np.empty(len(ours)), ours.sizes[:, 0] * ours.sizes[:, 1]
    kernel.shared_pixels(ours.text, ours.spans, theirs.text, theirs.spans, pixels, scratch, shared)
    return shared


class MaskOverlap(RegionOverlap):
    def __init__(self, truth: Dataset, predictions: Dataset) -> None:
        self.object_masks, self.predicted_masks = cast(Masks, truth.shapes), cast(Masks, predictions.shapes)
        areas = cast(Floats, self.object_masks.area), cast(Floats, self.predicted_masks.area)
        super().__init__(truth, predictions, *areas)

    def shared_area(self, prediction: Rows, candidate: Rows) -> Floats:
        by_object = np.argsort(candidate)
        ours, theirs = self.predicted_masks[prediction[by_object]], self.object_masks[candidate[by_object]]
        shared = np.empty(len(prediction))
        shared[by_object] = shared_area(ours, theirs)
        return shared
