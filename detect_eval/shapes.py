"""Geometry beyond the box, for `Dataset.shapes`. Rows point into pools, so a subset copies no geometry."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.dataset import Flags, Floats, Indexer
from detect_eval.kernels.polygons import rotated_corners
from detect_eval.kernels.rasterize import LONGEST_RUN_TEXT, encode
from detect_eval.structs import struct
from detect_eval.threads import map_rows

Spans: TypeAlias = NDArray[np.int64]
"""(rows, 2) Where each row's part of a pool starts and ends."""

_BREAK = np.array([np.nan])


def spans_of(lengths: ArrayLike, start: int = 0) -> Spans:
    """For parts that lie one after another."""
    sizes = np.asarray(lengths, np.int64)
    spans = np.empty((len(sizes), 2), np.int64)
    spans[:, 1] = start + sizes.cumsum()
    spans[:, 0] = spans[:, 1] - sizes
    return spans


def places_in(starts: NDArray[np.integer[Any]], counts: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
    """Each start and the places that follow it, so many in all, one run after another."""
    places: NDArray[np.int64] = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(
        counts.sum()
    )
    return places


def run_text(ends: NDArray[np.int64]) -> bytes:
    """A mask as COCO's text, from the pixel at which each of its runs ends."""
    text = np.empty(LONGEST_RUN_TEXT * len(ends), np.uint8)
    return text[: encode(ends, text)].tobytes()


def gathered(pool: Floats, spans: Spans) -> Floats:
    """The rows' parts of a pool, one after another."""
    return pool.take(places_in(spans[:, 0], spans[:, 1] - spans[:, 0]))


@struct
class Polygons:
    """Any number of rings a row, which together cover it."""

    points: Floats
    """x, y, x, y and so on, with NaN between a row's rings. It may also follow the last."""
    spans: Spans
    area: Floats | None = None
    """Set, with `is_convex`, once the polygons are prepared for scoring."""
    is_convex: Flags | None = None
    from_angles: bool = False
    """Whether the corners were worked out from a centre, a size and an angle."""

    @classmethod
    def of_corners(cls, corners: Floats) -> "Polygons":
        """From (rows, 2 * corners): one ring a row."""
        return cls(
            np.ascontiguousarray(corners).reshape(-1), spans_of(np.full(len(corners), corners.shape[1]))
        )

    @classmethod
    def of_rotated_boxes(
        cls, values: Floats, starts: NDArray[np.int64] | None = None, radians_per_unit: float = 1
    ) -> "Polygons":
        """From centre x and y, width, height and an angle from the x axis toward the y axis.

        `values` is (rows, 5), or a pool in which each row's five numbers begin at `starts`.
        """
        pool = np.ascontiguousarray(values, float).reshape(-1)
        first = np.arange(0, len(pool), 5, dtype=np.int64) if starts is None else starts
        corners = np.empty((len(first), 8))
        map_rows(lambda rows: rotated_corners(pool, first[rows], radians_per_unit, corners[rows]), len(first))
        return replace(cls.of_corners(corners), from_angles=True)

    @classmethod
    def of_rings(cls, rows: Sequence[Sequence[ArrayLike]]) -> "Polygons":
        parts = [[part for ring in rings for part in (np.ravel(ring), _BREAK)] for rings in rows]
        points = np.concatenate([_BREAK[:0], *chain.from_iterable(parts)])
        return cls(points, spans_of([sum(map(len, own)) for own in parts]))

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, rows: Indexer) -> "Polygons":
        if self.area is None or self.is_convex is None:
            return Polygons(self.points, self.spans[rows])
        return Polygons(self.points, self.spans[rows], self.area[rows], self.is_convex[rows])

    def coordinates(self) -> Floats:
        values = gathered(self.points, self.spans)
        return values[~np.isnan(values)]

    def scaled(self, sizes: Floats) -> "Polygons":
        values, lengths = gathered(self.points, self.spans), self.spans[:, 1] - self.spans[:, 0]
        is_y = ~np.logical_xor.accumulate(~np.isnan(values))  # a ring of odd length is refused later
        values *= np.where(is_y, np.repeat(sizes[:, 1], lengths), np.repeat(sizes[:, 0], lengths))
        return Polygons(values, spans_of(lengths))

    def rings(self, row: int) -> list[Floats]:
        """(corners, 2) each."""
        points = self.points[slice(*self.spans[row])]
        rings = (ring[~np.isnan(ring)] for ring in np.split(points, np.flatnonzero(np.isnan(points))))
        return [ring.reshape(-1, 2) for ring in rings if len(ring)]


@struct
class Masks:
    """COCO's compressed run-length text. Until prepared for scoring, rows may be polygons instead."""

    text: NDArray[np.uint8]
    """Never empty, so that kernels can take its address."""
    spans: Spans
    sizes: NDArray[np.int64]
    """(rows, 2) Height and width. 0 in a row that is still polygons."""
    polygons: Polygons | None = None
    area: Floats | None = None
    """Pixel counts, once prepared."""

    @classmethod
    def of_texts(cls, texts: Sequence[bytes], sizes: ArrayLike) -> "Masks":
        text = np.frombuffer(b"".join(texts) + b"0", np.uint8)
        return cls(text, spans_of(list(map(len, texts))), np.array(sizes, np.int64).reshape(-1, 2))

    @classmethod
    def of_polygons(cls, polygons: Polygons) -> "Masks":
        blank = np.zeros_like(polygons.spans)
        return cls(np.zeros(1, np.uint8), blank, blank, polygons)

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, rows: Indexer) -> "Masks":
        polygons = None if self.polygons is None else self.polygons[rows]
        area = None if self.area is None else self.area[rows]
        return Masks(self.text, self.spans[rows], self.sizes[rows], polygons, area)

    def coordinates(self) -> Floats:
        return np.empty(0) if self.polygons is None else self.polygons.coordinates()

    def scaled(self, sizes: Floats) -> "Masks":
        """Run-length text is always in pixels."""
        return self if self.polygons is None else replace(self, polygons=self.polygons.scaled(sizes))

    def rle(self, row: int) -> dict[str, object]:
        """As pycocotools.mask takes it."""
        return {"size": self.sizes[row].tolist(), "counts": self.text[slice(*self.spans[row])].tobytes()}


@struct
class Poses:
    """x, y and visibility for each joint. In ground truth, a joint with visibility 0 is not labelled."""

    values: Floats
    starts: NDArray[np.int64]
    joints: int
    is_labelled: Flags
    """False where the input says that `num_keypoints` is 0, and once prepared, where no joint is labelled."""
    sigmas: Floats | None = None
    """Each joint's tolerance, once prepared."""

    @classmethod
    def of_array(cls, poses: Floats) -> "Poses":
        """From (rows, joints, 3)."""
        rows, joints, _ = poses.shape
        starts = np.arange(rows, dtype=np.int64) * 3 * joints
        return cls(np.ascontiguousarray(poses).reshape(-1), starts, joints, np.ones(rows, bool))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Indexer) -> "Poses":
        return replace(self, starts=self.starts[rows], is_labelled=self.is_labelled[rows])

    def as_array(self) -> Floats:
        """(rows, joints, 3)"""
        return self.values.take(self.starts[:, None] + np.arange(3 * self.joints)).reshape(-1, self.joints, 3)

    def coordinates(self) -> Floats:
        poses = self.as_array()
        return poses[poses[:, :, 2] > 0][:, :2].reshape(-1)

    def scaled(self, sizes: Floats) -> "Poses":
        poses = self.as_array()
        poses[:, :, :2] *= sizes[:, None]
        return replace(Poses.of_array(poses), is_labelled=self.is_labelled)

    def pose(self, row: int) -> Floats:
        """(joints, 3)"""
        return self.values[self.starts[row] :][: 3 * self.joints].reshape(-1, 3)
