"""Overlap of axis-aligned boxes (x, y, width, height): all pairs, or only those that overlap enough."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import INFINITY, fabs
from cython.cimports.libc.stdint import int32_t, int64_t

Box = cython.typedef(cython.p_const_double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _iou(box: Box, other: Box, other_is_crowd: cython.bint) -> cython.double:
    """The operations and their order are pycocotools', so that the last bit agrees."""
    width: cython.double = min(box[0] + box[2], other[0] + other[2]) - max(box[0], other[0])
    height: cython.double = min(box[1] + box[3], other[1] + other[3]) - max(box[1], other[1])
    if min(width, height) <= 0:
        return 0
    shared: cython.double = width * height
    area: cython.double = box[2] * box[3]
    union: cython.double = area if other_is_crowd else area + other[2] * other[3] - shared
    return shared / union if union > 0 else 0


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


@cython.final
@cython.cclass
class Sweep:
    """Finds the objects near each prediction, image by image. One thread uses one Sweep.

    Objects come sorted by image, then shelf, then left edge. A shelf is 2 * class, plus 1 for crowds.
    `shelf_spans` (shelves, 2) is zeroed, and with `widest` (shelves,) describes the current image.
    """

    object_rows: cython.const[int32_t][::1]
    object_starts: cython.const[int64_t][::1]
    object_shelf: cython.const[int32_t][::1]
    object_boxes: cython.const[cython.double][:, ::1]
    shelf_spans: int32_t[:, ::1]
    widest: cython.double[::1]
    image: Index

    def __init__(self, object_rows, object_starts, object_shelf, object_boxes, shelf_spans, widest):
        self.object_rows, self.object_starts = object_rows, object_starts
        self.object_shelf, self.object_boxes = object_shelf, object_boxes
        self.shelf_spans, self.widest = shelf_spans, widest
        self.image = -1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _open_image(self, image: Index) -> cython.void:
        at: Index
        if self.image >= 0:
            for at in range(self.object_starts[self.image], self.object_starts[self.image + 1]):
                self.shelf_spans[self.object_shelf[at], 1] = 0
        self.image = image
        for at in range(self.object_starts[image], self.object_starts[image + 1]):
            shelf: Index = self.object_shelf[at]
            if self.shelf_spans[shelf, 1] == 0:
                self.shelf_spans[shelf, 0], self.widest[shelf] = at, 0
            self.shelf_spans[shelf, 1] = at + 1
            self.widest[shelf] = max(self.widest[shelf], self.object_boxes[at, 2])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _first_from(self, shelf: Index, left: cython.double) -> Index:
        """The shelf's first object whose left edge is at least `left`, or one shortly before it."""
        first: Index = self.shelf_spans[shelf, 0]
        count: Index = self.shelf_spans[shelf, 1] - first
        while count > 1:
            half: Index = count >> 1
            first += half * (self.object_boxes[first + half, 0] < left)
            count -= half
        return first

    def find(
        self,
        rows: cython.const[int32_t][::1],
        image: cython.const[int32_t][::1],
        label: cython.const[int32_t][::1],
        boxes: cython.const[cython.double][:, ::1],
        least_iou: cython.double,
        found_prediction: int32_t[::1],
        found_object: int32_t[::1],
        found_iou: cython.double[::1],
    ) -> tuple[int, int]:
        """List the pairs of one image and class with at least that IoU, in the order of `rows`.

        Stops early when the output could overflow. Returns the numbers of rows done and pairs found.
        """
        done: Index = 0
        found: Index = 0
        shelf: Index
        with cython.nogil:
            while done < rows.shape[0]:
                row: Index = rows[done]
                if image[row] != self.image:
                    self._open_image(image[row])
                objects: Index = self.object_starts[self.image + 1] - self.object_starts[self.image]
                if found + objects > found_iou.shape[0]:
                    break
                done += 1
                box: Box = cython.address(boxes[row, 0])
                for shelf in range(2 * label[row], 2 * label[row] + 2):
                    end: Index = self.shelf_spans[shelf, 1]
                    if end == 0:
                        continue
                    left: cython.double = -INFINITY
                    right: cython.double = INFINITY
                    if least_iou > 0:
                        # IoU is at most the IoU along x, which bounds how far an object's edge can be.
                        slack: cython.double = 1e-9 * (fabs(box[0]) + fabs(box[2])) / max(least_iou, 1e-3)
                        reach: cython.double = self.widest[shelf]
                        if not shelf & 1:
                            reach = min(reach, box[2] / least_iou - box[2])
                        left = box[0] - reach - slack
                        right = box[0] + box[2] * (1 - least_iou) + slack
                    at: Index = self._first_from(shelf, left)
                    while at < end and self.object_boxes[at, 0] <= right:
                        iou: cython.double = _iou(box, cython.address(self.object_boxes[at, 0]), shelf & 1)
                        if iou >= least_iou:
                            found_prediction[found], found_object[found] = row, self.object_rows[at]
                            found_iou[found] = iou
                            found += 1
                        at += 1
        return done, found
