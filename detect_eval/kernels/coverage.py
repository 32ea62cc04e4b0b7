"""The exact area that overlapping boxes or runs of pixels cover, by a sweep from left to right."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int32_t, int64_t


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _region(depth: cython.pointer[int32_t], levels: Index) -> Index:
    return 2 if depth[levels + 1] else depth[levels] > 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cross(
    depth: cython.pointer[int32_t], levels: Index, level: int32_t, own: int32_t, edge: Index
) -> int32_t:
    """Open a shape of layer `own`, or at an odd edge close it. Returns the highest open level."""
    step: int32_t = -1 if edge & 1 else 1
    depth[own] += step
    if own < levels:
        depth[0] += step
        level = max(level, own) if depth[0] else 0
        while level and not depth[level]:
            level -= 1
    return level


def cover(
    x: cython.const[cython.double][::1],
    y: cython.const[cython.double][::1],
    x_order: cython.const[int32_t][::1],
    y_order: cython.const[int32_t][::1],
    starts: cython.const[int64_t][::1],
    layer: cython.const[int32_t][::1],
    label: cython.const[int32_t][::1],
    strip_of: int32_t[::1],
    depth: int32_t[:, ::1],
    top: int32_t[::1],
    since: cython.double[::1],
    areas: cython.double[:, :, ::1],
) -> None:
    """Add each group's area to areas[label, region, level], where level is the highest that covers it.

    The horizontal edges cut a group into strips. A vertical edge changes only the strips that it spans.

    x, y:             box i has the edges 2i and 2i + 1, and a positive width and height
    x_order, y_order: each group's edges in ascending order; group g is starts[g] to starts[g + 1]
    layer:            a prediction's level, from 1; `levels` for an ignored object; `levels` + 1 for an object
    label:            each group's class
    strip_of:         scratch, one for each edge
    depth:            (strips, levels + 2) zeroed scratch: the open boxes of each layer; column 0 has
                      all open predictions
    top, since:       (strips,) zeroed scratch: the highest open level, and the x of the last change
    areas:            (classes, 3, levels) regions are background, ignored and object; level 0 is uncovered
    """
    levels: Index = areas.shape[2]
    group: Index
    at: Index
    strip: Index
    with cython.nogil:
        for group in range(starts.shape[0] - 1):
            first: Index = starts[group]
            for at in range(first, starts[group + 1]):
                strip_of[y_order[at]] = at - first
            for at in range(first, starts[group + 1]):
                edge: Index = x_order[at]
                box: Index = edge >> 1
                for strip in range(strip_of[2 * box], strip_of[2 * box + 1]):
                    opened: cython.pointer[int32_t] = cython.address(depth[strip, 0])
                    region: Index = _region(opened, levels)
                    level: int32_t = top[strip]
                    if region or level:
                        height: cython.double = y[y_order[first + strip + 1]] - y[y_order[first + strip]]
                        areas[label[group], region, level] += height * (x[edge] - since[strip])
                    since[strip] = x[edge]
                    top[strip] = _cross(opened, levels, level, layer[box], edge)


def cover_runs(
    x: cython.const[cython.double][::1],
    x_order: cython.const[int32_t][::1],
    starts: cython.const[int64_t][::1],
    layer: cython.const[int32_t][::1],
    label: cython.const[int32_t][::1],
    depth: int32_t[::1],
    areas: cython.double[:, :, ::1],
) -> None:
    """`cover` for runs along one line, which is a single strip of height 1. No run may be empty."""
    levels: Index = areas.shape[2]
    opened: cython.pointer[int32_t] = cython.address(depth[0])
    level: int32_t = 0
    since: cython.double = 0
    group: Index
    at: Index
    with cython.nogil:
        for group in range(starts.shape[0] - 1):
            for at in range(starts[group], starts[group + 1]):
                edge: Index = x_order[at]
                region: Index = _region(opened, levels)
                if region or level:
                    areas[label[group], region, level] += x[edge] - since
                since = x[edge]
                level = _cross(opened, levels, level, layer[edge >> 1], edge)
