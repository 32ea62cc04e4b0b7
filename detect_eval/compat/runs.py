"""One mask at a time, checked, from each form that `mask` takes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import as_array, as_floats
from detect_eval.dataset import Floats, Origin
from detect_eval.errors import show
from detect_eval.kernels import masks as kernel
from detect_eval.kernels.rasterize import find_switches
from detect_eval.overlap.masks import FARTHEST_CORNER, MOST_PIXELS, rasterized
from detect_eval.shapes import Masks, Polygons, run_text

Rle = dict[str, Any]
Size = tuple[int, int]
Places = NDArray[np.int64]

USUAL_RUNS = 4096


class Measured(NamedTuple):
    size: Size
    text: bytes
    area: int
    box: list[float]

    @classmethod
    def of(cls, rle: Any) -> "Measured":
        size, text = valid_size(rle["size"]), rle["counts"]
        if not isinstance(text, str | bytes):
            raise ValueError(f"the counts {show(text)} are no text. Compress them with frPyObjects")
        text = (text.encode() if isinstance(text, str) else bytes(text)) or b"0"
        area, box = kernel.measure_one(text, *size)
        if area < 0:
            raise _damaged(rle)
        return cls(size, text, area, box)

    def fill(self, columns: NDArray[np.uint8]) -> None:
        """Set the mask's pixels in a zeroed (width, height) array."""
        span, size = np.array([(0, len(self.text)), self.size], np.int64)
        kernel.fill_box(self.text, span, size, 0, 0, np.empty(len(self.text), np.int64), columns)


class Runs(NamedTuple):
    size: Size
    ends: Places
    """The pixel at which each run ends, counting down the columns. The first run is off."""

    @classmethod
    def of_edges(cls, size: Size, edges: Places) -> "Runs":
        """From the ascending pixels at which it switches. No run but the first will be empty."""
        if np.count_nonzero(edges[1:] == edges[:-1]):
            places, switches = np.unique(edges, return_counts=True)
            edges = places[switches % 2 == 1]
        pixels = size[0] * size[1]
        return cls(size, edges if len(edges) and edges[-1] == pixels else np.concatenate([edges, [pixels]]))

    @classmethod
    def of_pixels(cls, pixels: NDArray[Any]) -> "Runs":
        size, line = valid_size(pixels.shape), pixels.ravel("F").view(np.uint8)
        ends = np.empty(USUAL_RUNS, np.int64)
        if (count := find_switches(line, ends)) >= USUAL_RUNS:
            find_switches(line, ends := np.empty(count + 1, np.int64))
        ends[count] = len(line)
        return cls(size, ends[: count + 1])

    @classmethod
    def of_rle(cls, rle: Any) -> "Runs":
        size, text, *_ = Measured.of(rle)
        edges = np.empty(len(text), np.int64)
        return cls.of_edges(size, edges[: kernel.decode(text, 0, len(text), size[0] * size[1], edges)])

    @classmethod
    def of_lengths(cls, rle: Any) -> "Runs":
        size, lengths = valid_size(rle["size"]), as_floats(rle["counts"])
        is_whole = (lengths >= 0) & (lengths <= MOST_PIXELS) & (lengths == np.floor(lengths))
        if lengths.ndim != 1 or not lengths.size or not is_whole.all() or lengths.sum() != size[0] * size[1]:
            raise _damaged(rle)
        return cls(size, lengths.astype(np.int64).cumsum())

    @classmethod
    def covered_by(cls, masks: Sequence["Runs"], least: int) -> "Runs":
        """The pixels that lie in at least so many of the masks."""
        size = common_size(mask.size for mask in masks)
        edges = np.concatenate([mask.ends[: len(mask.ends) & ~1] for mask in masks])  # on, off, on, off
        order = edges.argsort(kind="stable")
        is_covered = np.where(order % 2, -1, 1).cumsum() >= least
        return cls.of_edges(size, edges[order][np.diff(is_covered, prepend=False)])

    def rle(self) -> Rle:
        return {"size": list(self.size), "counts": run_text(self.ends)}


def joined(masks: Sequence[Measured]) -> tuple[Masks, Floats]:
    """As columns, and their boxes."""
    sizes, texts, areas, boxes = zip(*masks, strict=True)
    return replace(Masks.of_texts(texts, sizes), area=np.array(areas, float)), np.array(boxes)


def filled(outlines: Iterable[Any], sides: Any) -> list[Rle]:
    """An RLE for each outline of x, y, x, y and so on."""
    size, rings = valid_size(sides), list(map(as_floats, outlines))
    for ring in rings:
        if ring.ndim != 1 or not np.abs(ring).max(initial=0) <= FARTHEST_CORNER:
            raise ValueError(f"{show(ring.tolist())} must be pairs of x and y within {FARTHEST_CORNER:g}")
    if not rings or not size[0] * size[1]:
        return [{"size": list(size), "counts": b"0"} for _ in rings]
    polygons = Polygons.of_rings([[ring[: len(ring) & ~1]] for ring in rings])
    sizes = np.array([size] * len(rings), np.int64)
    pieces, lengths = rasterized(Origin("the polygons"), np.arange(len(rings)), polygons, sizes)
    text = b"".join(piece.data for piece in pieces)
    cuts = pairwise(accumulate(lengths.tolist(), initial=0))
    return [{"size": list(size), "counts": text[start:end]} for start, end in cuts]


def valid_size(sides: Any) -> Size:
    height, width = map(int, sides if type(sides) in (list, tuple) else as_array(sides).tolist())
    if not (0 <= height <= MOST_PIXELS and 0 <= width <= MOST_PIXELS and height * width <= MOST_PIXELS):
        raise ValueError(f"the size {show(sides)} must be a height and a width of under 2**32 pixels in all")
    return height, width


def common_size(sizes: Iterable[Any]) -> Size:
    if len(distinct := set(map(tuple, sizes))) != 1:
        raise ValueError(f"the RLEs must have one size, not {show(sorted(distinct))}")
    return valid_size(distinct.pop())


def _damaged(rle: Any) -> ValueError:
    return ValueError(f"the counts {show(rle['counts'])} are no mask of the size {show(rle['size'])}")
