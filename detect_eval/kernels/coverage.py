"""The exact area that overlapping shapes cover, by the highest prediction and the kind of object on it.

A shape's layer is a prediction's level, from 1; `levels` for an ignored object; `levels` + 1 for an object.
Areas go to (regions, levels). The regions are background, ignored and object, and level 0 is uncovered.
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import fabs
from cython.cimports.libc.stdint import int32_t, int64_t, uint32_t

# Cutting off a quadrilateral's four sides adds at most 4 corners to a cell of up to 8.
Cell = cython.struct(corners=Index, x=cython.double[12], y=cython.double[12])
Line = cython.struct(
    x=cython.double, y=cython.double, dx=cython.double, dy=cython.double, slack=cython.double
)
Scene = cython.struct(
    quads=cython.p_const_double,
    layer=cython.pointer[cython.const[int32_t]],
    levels=Index,
    rounding=cython.double,
    areas=cython.p_double,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _depth(line: cython.pointer[Line], x: cython.double, y: cython.double) -> cython.double:
    """Positive on the line's inner side."""
    return line.dx * (y - line.y) - line.dy * (x - line.x)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _append(cell: cython.pointer[Cell], x: cython.double, y: cython.double) -> cython.void:
    cell.x[cell.corners], cell.y[cell.corners] = x, y
    cell.corners += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _area(cell: cython.pointer[Cell]) -> cython.double:
    total: cython.double = 0
    at: Index
    for at in range(2, cell.corners):
        total += (cell.x[at - 1] - cell.x[0]) * (cell.y[at] - cell.y[0])
        total -= (cell.y[at - 1] - cell.y[0]) * (cell.x[at] - cell.x[0])
    return fabs(total) / 2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _reaches(cell: cython.pointer[Cell], line: cython.pointer[Line], sign: cython.double) -> cython.bint:
    """Whether any of the cell lies on the line's inner side, or for sign -1 its outer, beyond rounding."""
    reaches: cython.bint = False
    at: Index
    for at in range(cell.corners):
        reaches |= sign * _depth(line, cell.x[at], cell.y[at]) > line.slack
    return reaches


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cut(cell: cython.pointer[Cell], line: cython.pointer[Line], outer: cython.pointer[Cell]) -> cython.void:
    """Move the part on the line's outer side from `cell` to `outer`."""
    whole: Cell = cell[0]
    cell.corners = outer.corners = 0
    last: Index = whole.corners - 1
    before: cython.double = _depth(line, whole.x[last], whole.y[last])
    crossings: cython.int = 0
    at: Index
    for at in range(whole.corners):
        depth: cython.double = _depth(line, whole.x[at], whole.y[at])
        if (depth < 0) != (before < 0) and crossings < 2:  # only rounding could make more
            share: cython.double = before / (before - depth)
            x: cython.double = whole.x[last] + share * (whole.x[at] - whole.x[last])
            y: cython.double = whole.y[last] + share * (whole.y[at] - whole.y[last])
            _append(cell, x, y)
            _append(outer, x, y)
            crossings += 1
        _append(outer if depth < 0 else cell, whole.x[at], whole.y[at])
        last, before = at, depth


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _keep_reaching(
    scene: cython.pointer[Scene],
    shapes: cython.pointer[int32_t],
    count: Index,
    line: cython.pointer[Line],
    sign: cython.double,
) -> Index:
    """Move the shapes that reach that side of the line to the front, and count them."""
    kept: Index = 0
    at: Index
    corner: Index
    for at in range(count):
        quad: cython.p_const_double = scene.quads + 8 * cython.cast(Index, shapes[at])
        reaches: cython.bint = False
        for corner in range(4):
            reaches |= sign * _depth(line, quad[2 * corner], quad[2 * corner + 1]) > line.slack
        shapes[kept], shapes[at] = shapes[at], shapes[kept]
        kept += reaches
    return kept


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _keep_higher(
    scene: cython.pointer[Scene], shapes: cython.pointer[int32_t], count: Index, region: Index, level: Index
) -> Index:
    """Move the shapes that would raise the region or the level to the front, and count them."""
    kept: Index = 0
    at: Index
    for at in range(count):
        layer: Index = scene.layer[shapes[at]]
        shapes[kept], shapes[at] = shapes[at], shapes[kept]
        kept += layer > (level if layer < scene.levels else scene.levels + region - 1)
    return kept


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _take_next(shapes: cython.pointer[int32_t], count: Index) -> Index:
    """Move a shape to the end, and return it. As in quicksort, a scrambled order keeps the work low."""
    scramble: uint32_t = 2654435769  # 2**32 over the golden ratio
    chosen: Index = 0
    at: Index
    for at in range(1, count):
        if cython.cast(uint32_t, shapes[at]) * scramble > cython.cast(uint32_t, shapes[chosen]) * scramble:
            chosen = at
    shapes[chosen], shapes[count - 1] = shapes[count - 1], shapes[chosen]
    return shapes[count - 1]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _partition(
    scene: cython.pointer[Scene],
    cell: cython.pointer[Cell],
    shapes: cython.pointer[int32_t],
    count: Index,
    region: Index,
    level: Index,
) -> cython.void:
    """Add up a convex cell that has this region and level wherever none of these shapes lies on it."""
    outer = cython.declare(Cell)
    sides = cython.declare(Line[4])
    at: Index
    while count:
        if cell.corners > 8:  # halve it along a diagonal
            outer.corners = 0
            for at in range(4, cell.corners + 1):
                _append(cython.address(outer), cell.x[at % cell.corners], cell.y[at % cell.corners])
            cell.corners = 5
            _partition(scene, cython.address(outer), shapes, count, region, level)

        shape: Index = _take_next(shapes, count)
        count -= 1
        quad: cython.p_const_double = scene.quads + 8 * shape
        is_met: cython.bint = True
        for at in range(4):
            dx: cython.double = quad[(2 * at + 2) & 7] - quad[2 * at]
            dy: cython.double = quad[(2 * at + 3) & 7] - quad[2 * at + 1]
            sides[at] = Line(quad[2 * at], quad[2 * at + 1], dx, dy, scene.rounding * (fabs(dx) + fabs(dy)))
            is_met &= (dx == 0 and dy == 0) or _reaches(cell, sides + at, 1)
        if not is_met:
            continue
        for at in range(4):
            if _reaches(cell, sides + at, -1):
                if not _reaches(cell, sides + at, 1):
                    break
                _cut(cell, sides + at, cython.address(outer))
                outside: Index = _keep_reaching(scene, shapes, count, sides + at, -1)
                _partition(scene, cython.address(outer), shapes, outside, region, level)
                count = _keep_reaching(scene, shapes, count, sides + at, 1)
        else:
            if scene.layer[shape] < scene.levels:
                level = scene.layer[shape]
            else:
                region = scene.layer[shape] - scene.levels + 1
            count = _keep_higher(scene, shapes, count, region, level)
    if region or level:
        scene.areas[region * scene.levels + level] += _area(cell)


def cover_quadrilaterals(
    quads: cython.const[cython.double][:, ::1],
    layer: cython.const[int32_t][::1],
    shapes: int32_t[::1],
    starts: cython.const[int64_t][::1],
    label: cython.const[int32_t][::1],
    sizes: cython.const[cython.double][:, ::1],
    areas: cython.double[:, :, ::1],
) -> None:
    """Cut each group's image along the shapes' sides until nothing crosses a cell: a binary space partition.

    quads:        (shapes, 8) convex, with area, and turning from the x axis to the y axis; corners may repeat
    shapes:       group g is shapes[starts[g] : starts[g + 1]], whose order this changes
    label, sizes: each group's index into `areas`, and the width and height of its image
    """
    image = cython.declare(Cell)
    group: Index
    with cython.nogil:
        for group in range(starts.shape[0] - 1):
            width: cython.double = sizes[group, 0]
            height: cython.double = sizes[group, 1]
            image.corners = 0
            _append(cython.address(image), 0, 0)
            _append(cython.address(image), width, 0)
            _append(cython.address(image), width, height)
            _append(cython.address(image), 0, height)
            scene: Scene = Scene(
                cython.address(quads[0, 0]),
                cython.address(layer[0]),
                areas.shape[2],
                1e-14 * (width + height),
                cython.address(areas[label[group], 0, 0]),
            )
            own: cython.pointer[int32_t] = cython.address(shapes[starts[group]])
            _partition(
                cython.address(scene), cython.address(image), own, starts[group + 1] - starts[group], 0, 0
            )


def cover_runs(
    x: cython.const[cython.double][::1],
    x_order: cython.const[int32_t][::1],
    starts: cython.const[int64_t][::1],
    layer: cython.const[int32_t][::1],
    label: cython.const[int32_t][::1],
    depth: int32_t[::1],
    areas: cython.double[:, :, ::1],
) -> None:
    """Sweep along each group's runs of pixels.

    x:       run i has the edges 2i and 2i + 1, and is not empty
    x_order: each group's edges in ascending order; group g is starts[g] to starts[g + 1]
    label:   each group's index into `areas`
    depth:   (levels + 2,) zeroed scratch: the open runs of each layer, and at 0 all open predictions
    """
    levels: Index = areas.shape[2]
    level: int32_t = 0
    since: cython.double = 0
    group: Index
    at: Index
    with cython.nogil:
        for group in range(starts.shape[0] - 1):
            for at in range(starts[group], starts[group + 1]):
                edge: Index = x_order[at]
                region: Index = 2 if depth[levels + 1] else depth[levels] > 0
                if region or level:
                    areas[label[group], region, level] += x[edge] - since
                since = x[edge]
                own: int32_t = layer[edge >> 1]
                step: int32_t = -1 if edge & 1 else 1
                depth[own] += step
                if own < levels:
                    depth[0] += step
                    level = max(level, own) if depth[0] else 0
                    while level and not depth[level]:
                        level -= 1
