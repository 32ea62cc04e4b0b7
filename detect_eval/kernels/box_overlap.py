"""Overlap of axis-aligned boxes (x, y, width, height): all pairs, or only those that overlap enough."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import INFINITY, fabs
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t

Box = cython.typedef(cython.p_const_double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _iou(box: Box, other: Box, other_is_crowd: cython.bint) -> cython.double:
    """The operations and their order are pycocotools', so that the last bit agrees."""
    width: cython.double = min(box[0] + box[2], other[0] + other[2]) - max(box[0], other[0])
    height: cython.double = min(box[1] + box[3], other[1] + other[3]) - max(box[1], other[1])
    # Each is clipped at 0 without a branch, which the processor could not predict.
    shared: cython.double = ((width + fabs(width)) / 2) * ((height + fabs(height)) / 2)
    area: cython.double = box[2] * box[3]
    union: cython.double = area if other_is_crowd else area + other[2] * other[3] - shared
    return shared / union if union > 0 else 0


def box_areas(boxes: cython.const[cython.double][:, :], area: cython.double[::1]) -> None:
    """0 where a side is negative, and NaN where it is unknown."""
    row: Index
    with cython.nogil:
        for row in range(boxes.shape[0]):
            width: cython.double = boxes[row, 2]
            height: cython.double = boxes[row, 3]
            area[row] = (0 if width < 0 else width) * (0 if height < 0 else height)


def pairwise_iou(
    boxes: cython.const[cython.double][:, ::1],
    others: cython.const[cython.double][:, ::1],
    iou: cython.double[:, ::1],
) -> None:
    row: Index
    column: Index
    with cython.nogil:
        for row in range(boxes.shape[0]):
            for column in range(others.shape[0]):
                iou[row, column] = _iou(cython.address(boxes[row, 0]), cython.address(others[column, 0]), 0)


def measure_bands(
    starts: cython.const[int64_t][::1],
    continues_shelf: cython.const[uint8_t][::1],
    boxes: cython.const[cython.double][:, ::1],
    extents: cython.double[:, ::1],
) -> None:
    """Each band's widest box, its top, and the lowest bottom of it and the shelf's bands above it."""
    band: Index
    at: Index
    with cython.nogil:
        for band in range(extents.shape[0]):
            widest: cython.double = 0
            top: cython.double = INFINITY
            bottom: cython.double = extents[band - 1, 2] if continues_shelf[band] else -INFINITY
            for at in range(starts[band], starts[band + 1]):
                widest, top = max(widest, boxes[at, 2]), min(top, boxes[at, 1])
                bottom = max(bottom, boxes[at, 1] + boxes[at, 3])
            extents[band, 0], extents[band, 1], extents[band, 2] = widest, top, bottom


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _last_below(values: Box, stride: Index, first: Index, end: Index, least: cython.double) -> Index:
    """The last place whose ascending value is below `least`, or else the first place."""
    count: Index = end - first
    while count > 1:
        half: Index = count >> 1
        first += half * (values[stride * (first + half)] < least)
        count -= half
    return first


@cython.final
@cython.cclass
class Sweep:
    """Finds the objects near each prediction, image by image. One thread uses one Sweep.

    Objects come sorted by image, then shelf, then band, then left edge. A shelf is 2 * class, plus 1 for
    crowds, and its bands lie from the top down. `shelf_bands` (shelves, 2) is zeroed, and holds the first and
    the end of each shelf's bands in the current image.
    """

    rows: cython.const[int32_t][::1]
    boxes: cython.const[cython.double][:, ::1]
    band_starts: cython.const[int64_t][::1]
    band_shelf: cython.const[int32_t][::1]
    band_extents: cython.const[cython.double][:, ::1]
    image_bands: cython.const[int64_t][::1]
    shelf_bands: int32_t[:, ::1]
    image: Index
    objects: Index

    def __init__(self, rows, boxes, band_starts, band_shelf, band_extents, image_bands, shelf_bands):
        self.rows, self.boxes = rows, boxes
        self.band_starts, self.band_shelf, self.band_extents = band_starts, band_shelf, band_extents
        self.image_bands, self.shelf_bands = image_bands, shelf_bands
        self.image = -1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _open_image(self, image: Index) -> cython.void:
        band: Index
        if self.image >= 0:
            for band in range(self.image_bands[self.image], self.image_bands[self.image + 1]):
                self.shelf_bands[self.band_shelf[band], 1] = 0
        first: Index = self.image_bands[image]
        end: Index = self.image_bands[image + 1]
        self.image, self.objects = image, self.band_starts[end] - self.band_starts[first]
        for band in range(first, end):
            shelf: Index = self.band_shelf[band]
            if self.shelf_bands[shelf, 1] == 0:
                self.shelf_bands[shelf, 0] = band
            self.shelf_bands[shelf, 1] = band + 1

    def find(
        self,
        rows: cython.const[int32_t][::1],
        image: cython.const[int32_t][::1],
        label: cython.const[int32_t][::1],
        boxes: cython.const[cython.double][:, ::1],
        least_iou: cython.double,
        found_place: int32_t[::1],
        found_object: int32_t[::1],
        found_iou: cython.double[::1],
    ) -> tuple[int, int]:
        """List the pairs of one image and class with at least that IoU, in the order of `rows`.

        A pair's prediction is given by its place in `rows`.
        Stops early when the output could overflow. Returns the numbers of rows done and pairs found.
        """
        done: Index = 0
        found: Index = 0
        shelf: Index
        # The IoU along one axis is no lower, which bounds how far an edge can be. At 0, all pairs count.
        widening: cython.double = 1 / least_iou - 1 if least_iou > 0 else 0
        tolerance: cython.double = 1e-9 / max(least_iou, 1e-3)
        margin: cython.double = 0 if least_iou > 0 else INFINITY
        with cython.nogil:
            while done < rows.shape[0]:
                row: Index = rows[done]
                if image[row] != self.image:
                    self._open_image(image[row])
                if found + self.objects > found_iou.shape[0]:
                    break
                done += 1
                box: Box = cython.address(boxes[row, 0])
                for shelf in range(2 * label[row], 2 * label[row] + 2):
                    last: Index = self.shelf_bands[shelf, 1]
                    if last == 0:
                        continue
                    extents: Box = cython.address(self.band_extents[0, 0])
                    objects: Box = cython.address(self.boxes[0, 0])
                    slack: cython.double = tolerance * (fabs(box[0]) + fabs(box[2])) + margin
                    farthest: cython.double = INFINITY if shelf & 1 else box[2] * widening
                    right: cython.double = box[0] + box[2] * (1 - least_iou) + slack
                    band: Index = self.shelf_bands[shelf, 0]
                    if last - band > 1:
                        leeway: cython.double = tolerance * (fabs(box[1]) + fabs(box[3])) + margin
                        highest: cython.double = box[1] - (INFINITY if shelf & 1 else box[3] * widening)
                        lowest: cython.double = box[1] + box[3] * (1 - least_iou)
                        band = _last_below(extents + 1, 3, band, last, highest - leeway)
                        last = _last_below(extents + 1, 3, band, last, lowest + leeway) + 1
                        band = _last_below(extents + 2, 3, band, last, box[1] - margin)
                    while band < last:
                        left: cython.double = box[0] - min(extents[3 * band], farthest) - slack
                        end: Index = self.band_starts[band + 1]
                        at: Index = _last_below(objects, 4, self.band_starts[band], end, left)
                        while at < end and objects[4 * at] <= right:
                            iou: cython.double = _iou(box, objects + 4 * at, shelf & 1)
                            found_place[found], found_object[found] = done - 1, self.rows[at]
                            found_iou[found] = iou
                            found += iou >= least_iou
                            at += 1
                        band += 1
        return done, found
