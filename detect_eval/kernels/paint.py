"""Translucent dashes and text on a (height, width, 3) image. OpenCV has neither.

Rectangles are left, top, right and bottom, with the last two excluded.
Colours are 0xAARRGGBB, and pixels are BGR. With `first_row`, the image is a picture's rows from that one on.
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import fabs, fabsf, sqrt
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint16_t
from cython.cimports.libc.string import memset

Pixels = cython.typedef(uint8_t[:, :, ::1])
Mask = cython.typedef(cython.const[uint8_t][:, :])
Bytes = cython.typedef(cython.pointer[uint8_t])
Segment = cython.struct(
    length=cython.double,
    travelled=cython.double,  # the length of the path before it
    cosine=cython.float,
    sine=cython.float,
    reach=cython.float,  # how far from it the ink ends
    opacity=cython.float,
    softness=cython.float,
    is_dashed=cython.bint,
    per_period=cython.float,
    dash_ink=cython.float,  # at the centre of a dash, before it is capped at the opacity
    dash_fading=cython.float,  # by how much that falls in a period
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mixed(under: uint8_t, over: uint8_t, opacity: uint8_t) -> uint8_t:
    weight: uint16_t = opacity + (opacity >> 7)  # out of 256, so that a shift divides
    return cython.cast(uint16_t, under * (256 - weight) + over * weight + 128) >> 8


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _blend(pixel: Bytes, color: int64_t, opacity: uint8_t) -> cython.void:
    channel: cython.int
    for channel in range(3):
        pixel[channel] = _mixed(pixel[channel], color >> 8 * channel, opacity)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _repeat(color: int64_t, row: Bytes, count: Index) -> cython.void:
    """A row of one colour. Mixing two rows needs no regard for channels, so compilers vectorise it."""
    x: Index
    for x in range(count):
        _blend(row + 3 * x, color, 255)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fill(image: Pixels, left: Index, top: Index, right: Index, bottom: Index, color: int64_t) -> cython.void:
    paint = cython.declare(uint8_t[3 * 256])
    opacity: uint8_t = color >> 24
    at: Index
    y: Index
    left, right = max(left, 0), min(right, image.shape[1])
    while left < right:
        count: Index = min(right - left, 256)
        _repeat(color, paint, count)
        for y in range(max(top, 0), min(bottom, image.shape[0])):
            row: Bytes = cython.address(image[y, left, 0])
            for at in range(3 * count):
                row[at] = _mixed(row[at], paint[at], opacity)
        left += count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _dashed_line(
    image: Pixels, x: Index, y: Index, length: Index, upright: cython.bint, pen: cython.pointer[int64_t]
) -> cython.void:
    """Dashes are stretched so that the line begins and ends with one, which keeps a box's corners."""
    width: Index = pen[0]
    gap: Index = min(pen[2], length // 3)
    grow: Index = pen[3]
    period: Index = pen[1] + gap
    dashes: Index = max(2, (length + gap + period // 2) // period) if gap > 0 else 1
    dash: Index
    for dash in range(dashes):
        start: Index = dash * (length + gap) // dashes - grow
        end: Index = (dash + 1) * (length + gap) // dashes - gap + grow
        if upright:
            _fill(image, x - grow, y + start, x + width + grow, y + end, pen[4])
        else:
            _fill(image, x + start, y - grow, x + end, y + width + grow, pen[4])


def stroke(image: Pixels, first_row: Index, rectangles: int32_t[:, ::1], pens: int64_t[:, ::1]) -> None:
    """Line the inside of each rectangle. A pen is width, dash, gap, growth of each dash, and colour."""
    row: Index
    with cython.nogil:
        for row in range(rectangles.shape[0]):
            pen: cython.pointer[int64_t] = cython.address(pens[row, 0])
            left: Index = rectangles[row, 0]
            top: Index = rectangles[row, 1] - first_row
            width: Index = rectangles[row, 2] - left
            height: Index = rectangles[row, 3] - rectangles[row, 1]
            if top - pen[3] >= image.shape[0] or top + height + pen[3] <= 0:
                continue
            _dashed_line(image, left, top, width, False, pen)
            if height > pen[0]:
                _dashed_line(image, left, top + height - pen[0], width, False, pen)
                _dashed_line(image, left, top, height, True, pen)
                _dashed_line(image, left + width - pen[0], top, height, True, pen)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _stamp(
    image: Pixels,
    masks: Mask,
    first: Index,
    width: Index,
    left: Index,
    top: Index,
    ink: int64_t,
    paper: int64_t,
) -> cython.void:
    inks = cython.declare(uint8_t[3 * 256])
    papers = cython.declare(uint8_t[3 * 256])
    coverage = cython.declare(uint8_t[3 * 256 + 1])
    opacity: uint8_t = paper >> 24
    at: Index
    y: Index
    x: Index = max(left, 0)
    right: Index = min(left + width, image.shape[1])
    while x < right and -masks.shape[0] < top < image.shape[0]:
        count: Index = min(right - x, 256)
        _repeat(ink, inks, count)
        _repeat(paper, papers, count)
        for y in range(max(top, 0), min(top + masks.shape[0], image.shape[0])):
            for at in range(count):  # writing 4 bytes takes one store, and 3 would take two
                memset(cython.address(coverage[3 * at]), masks[y - top, first + x - left + at], 4)
            row: Bytes = cython.address(image[y, x, 0])
            for at in range(3 * count):
                under: uint8_t = (
                    row[at]
                    if opacity == 0
                    else papers[at]
                    if opacity == 255
                    else _mixed(row[at], papers[at], opacity)
                )
                row[at] = _mixed(under, inks[at], coverage[at])
        x += count


def stamp(image: Pixels, mask: Mask, left: Index, top: Index, ink: int64_t, paper: int64_t) -> None:
    """Lay paper under the whole mask, then ink as thickly as the mask says."""
    _stamp(image, mask, 0, mask.shape[1], left, top, ink, paper)


def stamp_each(image: Pixels, first_row: Index, masks: Mask, stamps: int64_t[:, ::1]) -> None:
    """Likewise for masks side by side. A stamp is the next mask's width, and left, top, ink and paper."""
    first: Index = 0
    row: Index
    with cython.nogil:
        for row in range(stamps.shape[0]):
            own: cython.pointer[int64_t] = cython.address(stamps[row, 0])
            _stamp(image, masks, first, own[0], own[1], own[2] - first_row, own[3], own[4])
            first += own[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _within(value: cython.double, least: cython.double, most: cython.double) -> cython.double:
    return min(max(value, least), most)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _note_row(
    ink: Bytes, count: cython.int, segment: cython.pointer[Segment], along: cython.double, off: cython.float
) -> cython.void:
    """Raise the ink of pixels side by side, the first of which lies that far along and off the segment.

    All of it is in single precision and without branches, so that compilers vectorise it.
    """
    own: Segment = segment[0]
    half: cython.float = 0.5
    before: cython.float = -along
    beyond: cython.float = along - own.length
    periods: cython.float = (own.travelled + along) * own.per_period
    x: cython.int
    for x in range(count):
        past: cython.float = max(before - x * own.cosine, beyond + x * own.cosine)
        past = (past + fabsf(past)) * half
        aside: cython.float = off - x * own.sine
        # Ink thins out over the last pixel of the reach. Doing so by the squared distance saves a root.
        share: cython.float = (own.reach * own.reach - aside * aside - past * past) * own.softness
        if own.is_dashed:  # a dash is centred on each whole period
            turns: cython.float = fabsf(periods + x * (own.cosine * own.per_period))
            from_centre: cython.float = fabsf(turns - cython.cast(cython.int, turns + half))
            share = min(share, own.dash_ink - from_centre * own.dash_fading)
        noted: cython.float = ink[x]
        ink[x] = cython.cast(cython.int, min(max(noted, share), own.opacity))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _trace_segment(
    image: Pixels,
    ink: uint8_t[:, ::1],
    first_row: Index,
    ends: cython.p_const_double,
    pen: cython.pointer[int64_t],
    travelled: cython.double,
    is_laid: cython.bint,
) -> cython.double:
    """Note the ink on each pixel near the segment, or else lay what was noted. Returns its length."""
    x0: cython.double = ends[0]
    y0: cython.double = ends[1] - first_row
    across: cython.double = ends[2] - ends[0]
    down: cython.double = ends[3] - ends[1]
    length: cython.double = sqrt(across * across + down * down)
    reach: cython.double = pen[0] / 2.0 + pen[3] + 0.5
    top: Index = cython.cast(Index, _within(y0 + min(down, 0) - reach + 0.5, 0, image.shape[0]))
    bottom: Index = cython.cast(Index, _within(y0 + max(down, 0) + reach + 0.5, 0, image.shape[0]))
    if top >= bottom:
        return length
    leftmost: cython.double = _within(x0 + min(across, 0) - reach + 0.5, 0, image.shape[1])
    rightmost: cython.double = _within(x0 + max(across, 0) + reach + 0.5, 0, image.shape[1])
    slope: cython.double = across / down if down else 0
    half_row: cython.double = reach * length / fabs(down) if down else length + reach
    cosine: cython.double = across / length if length else 1
    sine: cython.double = down / length if length else 0
    color: int64_t = pen[4]
    opacity: cython.double = color >> 24
    segment = cython.declare(Segment)
    segment.length, segment.travelled, segment.cosine, segment.sine = length, travelled, cosine, sine
    segment.reach, segment.opacity, segment.softness = reach, opacity, opacity / (2 * reach - 1)
    segment.is_dashed, segment.per_period = pen[2] != 0, 1.0 / (pen[1] + pen[2])
    segment.dash_ink, segment.dash_fading = (
        opacity * (pen[1] / 2.0 + pen[3] + 0.5),
        opacity * (pen[1] + pen[2]),
    )
    x: Index
    y: Index
    for y in range(top, bottom):
        below: cython.double = y + 0.5 - y0
        middle: cython.double = x0 + below * slope + 0.5
        left: Index = cython.cast(Index, _within(middle - half_row, leftmost, rightmost))
        right: Index = cython.cast(Index, _within(middle + half_row, leftmost, rightmost))
        noted: Bytes = cython.address(ink[y, 0])
        if is_laid:
            row: Bytes = cython.address(image[y, 0, 0])
            for x in range(left, right):
                _blend(row + 3 * x, color, noted[x])
                noted[x] = 0
        else:
            beside: cython.double = left + 0.5 - x0
            _note_row(
                noted + left,
                (right - left + 7) & ~7,  # whole vectors are quicker, and the extra pixels are out of reach
                cython.address(segment),
                beside * cosine + below * sine,
                below * cosine - beside * sine,
            )
    return length


def trace(
    image: Pixels,
    first_row: Index,
    ink: uint8_t[:, ::1],
    segments: cython.const[cython.double][:, ::1],
    starts: cython.const[int64_t][::1],
    pens: int64_t[:, ::1],
) -> None:
    """Smooth lines at any angle, with dashes that run on from each segment to the next.

    ink:      (height, width + 7) zeroed scratch, so that a path is no darker where it meets itself
    segments: x0, y0, x1, y1, with pixel centres at halves. One without length is a dot.
    starts:   path i has the segments from starts[i] to starts[i + 1], and pens[i] as in `stroke`
    """
    path: Index
    at: Index
    is_laid: cython.int
    with cython.nogil:
        for path in range(pens.shape[0]):
            pen: cython.pointer[int64_t] = cython.address(pens[path, 0])
            for is_laid in range(2):
                travelled: cython.double = 0
                for at in range(starts[path], starts[path + 1]):
                    travelled += _trace_segment(
                        image, ink, first_row, cython.address(segments[at, 0]), pen, travelled, is_laid
                    )
