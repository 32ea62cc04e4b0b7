"""Metrics of many resamples in one pass. A resample is a column of weights: how often it holds each image.

The innermost loops all run over the resamples, without branches, so that compilers vectorise them.
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import copysign
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint64_t
from cython.cimports.libc.string import memcpy, memset

from detect_eval.protocols import Integration

_sampled = cython.declare(cython.int, Integration.SAMPLED)
_area = cython.declare(cython.int, Integration.AREA)
_trapezoid_with_tail = cython.declare(cython.int, Integration.TRAPEZOID_WITH_TAIL)

BLOCK = 32
"""Resamples in a pass. Every 32 below is this one, since C needs the size of an array as a literal."""

Lane = cython.struct(
    objects=cython.double[32],
    hits=int32_t[32],
    false=int32_t[32],
    envelope=cython.double[32],
    steps=cython.double[32],
    total=cython.double[32],
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add(
    totals: cython.pointer[int32_t], weights: cython.pointer[cython.const[int32_t]], sign: int32_t
) -> cython.void:
    column: Index
    for column in range(32):
        totals[column] += sign * weights[column]


@cython.final
@cython.cclass
class _Weights:
    """Each row's weights. They lie scattered, and fetching 64 rows at a time lets cache misses overlap."""

    image: cython.const[int32_t][::1]
    of_images: cython.const[uint8_t][:, ::1]
    first: Index
    fetched: int32_t[2048]

    def __init__(self, image, of_images):
        self.image, self.of_images, self.first = image, of_images, -1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fetch(self, first: Index) -> cython.void:
        narrow = cython.declare(uint8_t[2048])
        count: Index = min(self.image.shape[0] - first, 64)
        at: Index
        for at in range(count):
            memcpy(narrow + 32 * at, cython.address(self.of_images[self.image[first + at], 0]), 32)
        for at in range(32 * count):
            self.fetched[at] = narrow[at]
        self.first = first

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def of(self, row: Index) -> cython.pointer[cython.const[int32_t]]:
        if row & ~63 != self.first:
            self._fetch(row & ~63)
        return self.fetched + 32 * (row & 63)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count_steps(
    lane: cython.pointer[Lane], integration: cython.int, spacing: cython.double, steps: cython.p_double
) -> cython.void:
    """The last recall point that the lane's hits reach. The points are evenly spaced."""
    column: Index
    if integration == _area:
        for column in range(32):
            steps[column] = lane.hits[column]
        return
    per_step: cython.double = 1 / spacing
    # A recall exactly on a point reaches it, except under the trapezoid rule, which reads just beyond.
    side: cython.double = 1 if integration == _sampled else -1
    for column in range(32):
        recall: cython.double = lane.hits[column] / lane.objects[column]
        nearest: cython.double = cython.cast(int32_t, recall * per_step + 0.5)
        # The nearest point if it is reached, else the one before. A comparison would not be vectorised.
        steps[column] = nearest - 0.5 + side * copysign(0.5, side * recall - side * (nearest * spacing))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _start(
    lane: cython.pointer[Lane],
    false_everywhere: cython.pointer[int32_t],
    integration: cython.int,
    spacing: cython.double,
) -> cython.void:
    """Stand at the end of the curve. Only a tail adds anything beyond it."""
    _count_steps(lane, integration, spacing, lane.steps)
    column: Index
    if integration == _trapezoid_with_tail:
        for column in range(32):
            left: cython.double = 1 - lane.hits[column] / lane.objects[column]
            shown: int32_t = lane.hits[column] + lane.false[column] + false_everywhere[column]
            points: cython.double = cython.cast(int32_t, 1 / spacing + 0.5) - lane.steps[column]
            if left > 0:
                heights: cython.double = spacing * points * (points - 1) / 2 / left
                lane.total[column] = heights * lane.hits[column] / max(shown, 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pass_hit(
    lane: cython.pointer[Lane],
    weights: cython.pointer[cython.const[int32_t]],
    false_everywhere: cython.pointer[int32_t],
    integration: cython.int,
    spacing: cython.double,
) -> cython.void:
    """Move back over a hit, which earns the envelope's height for each step of recall that it added."""
    steps = cython.declare(cython.double[32])
    column: Index
    for column in range(32):
        shown: int32_t = lane.hits[column] + lane.false[column] + false_everywhere[column]
        precision: cython.double = lane.hits[column] / cython.cast(cython.double, max(shown, 1))
        lane.envelope[column] = max(lane.envelope[column], precision)
    _add(lane.hits, weights, -1)
    _count_steps(lane, integration, spacing, steps)
    for column in range(32):
        lane.total[column] += lane.envelope[column] * (lane.steps[column] - steps[column])
        lane.steps[column] = steps[column]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _average(
    lane: cython.pointer[Lane], column: Index, integration: cython.int, points: Index
) -> cython.double:
    """AP, once the lane is back at recall 0."""
    if integration == _area:
        return lane.total[column] / lane.objects[column]
    if integration == _sampled:
        return (lane.total[column] + lane.envelope[column]) / points
    return (lane.total[column] - lane.envelope[column] / 2) / (points - 1)


def accumulate_weighted(
    image: cython.const[int32_t][::1],
    starts: cython.const[int64_t][::1],
    verdicts: cython.const[uint64_t][:, ::1],
    first_cap: cython.const[uint8_t][::1],
    weights: cython.const[uint8_t][:, ::1],
    integration: cython.int,
    recall_points: cython.const[cython.double][::1],
    objects: cython.const[int32_t][:, :, ::1],
    averages: cython.double[:, :, :, ::1],
    hits_by_cap: int32_t[:, :, :, :, ::1],
) -> None:
    """Total each class's predictions, then walk them backwards, where the envelope is a running maximum.

    image, verdicts, first_cap: for each prediction, by class and then best first; class i begins at starts[i]
    weights:     (images, BLOCK)
    objects:     (sizes, classes, BLOCK) objects that count
    averages:    (sizes, thresholds, classes, BLOCK) receives AP
    hits_by_cap: (caps, sizes, thresholds, classes, BLOCK), zeroed; counts a hit under the first cap it fits
    """
    sizes: Index = averages.shape[0]
    thresholds: Index = averages.shape[1]
    every_threshold: uint64_t = (1 << thresholds) - 1
    spacing: cython.double = recall_points[1]
    lanes = cython.declare(Lane[64])
    # Most false positives are so at every threshold, and cost one count for each size range.
    false_everywhere = cython.declare(int32_t[128])
    lane: cython.pointer[Lane]
    own: cython.pointer[cython.const[int32_t]]
    true: uint64_t
    false: uint64_t
    label: Index
    size: Index
    level: Index
    column: Index
    at: Index
    weighed: _Weights = _Weights(image, weights)
    with cython.nogil:
        for label in range(starts.shape[0] - 1):
            memset(false_everywhere, 0, cython.sizeof(false_everywhere))
            for size in range(sizes):
                memset(cython.address(lanes[16 * size]), 0, thresholds * cython.sizeof(Lane))

            for at in range(starts[label], starts[label + 1]):
                own = weighed.of(at)
                for size in range(sizes):
                    true = verdicts[at, 0] >> 16 * size & every_threshold
                    false = verdicts[at, 1] >> 16 * size & every_threshold
                    if false == every_threshold:
                        _add(false_everywhere + 32 * size, own, 1)
                    elif true | false:
                        for level in range(thresholds):
                            if false >> level & 1:
                                _add(lanes[16 * size + level].false, own, 1)
                            elif true >> level & 1:
                                _add(lanes[16 * size + level].hits, own, 1)
                                _add(
                                    cython.address(hits_by_cap[first_cap[at], size, level, label, 0]), own, 1
                                )

            for size in range(sizes):
                for level in range(thresholds):
                    lane = cython.address(lanes[16 * size + level])
                    for column in range(32):
                        lane.objects[column] = max(objects[size, label, column], 1)
                    _start(lane, false_everywhere + 32 * size, integration, spacing)

            for at in range(starts[label + 1] - 1, starts[label] - 1, -1):
                own = weighed.of(at)
                for size in range(sizes):
                    true = verdicts[at, 0] >> 16 * size & every_threshold
                    false = verdicts[at, 1] >> 16 * size & every_threshold
                    if false == every_threshold:
                        _add(false_everywhere + 32 * size, own, -1)
                    elif true | false:
                        for level in range(thresholds):
                            lane = cython.address(lanes[16 * size + level])
                            if false >> level & 1:
                                _add(lane.false, own, -1)
                            elif true >> level & 1:
                                _pass_hit(lane, own, false_everywhere + 32 * size, integration, spacing)

            for size in range(sizes):
                for level in range(thresholds):
                    lane = cython.address(lanes[16 * size + level])
                    for column in range(32):
                        averages[size, level, label, column] = _average(
                            lane, column, integration, recall_points.shape[0]
                        )


def sum_weights(
    image: cython.const[int32_t][::1],
    starts: cython.const[int64_t][::1],
    weights: cython.const[uint8_t][:, ::1],
    sums: int32_t[:, ::1],
) -> None:
    """Add to sums[i] the weights of the images in image[starts[i] : starts[i + 1]]."""
    group: Index
    at: Index
    weighed: _Weights = _Weights(image, weights)
    with cython.nogil:
        for group in range(starts.shape[0] - 1):
            for at in range(starts[group], starts[group + 1]):
                _add(cython.address(sums[group, 0]), weighed.of(at), 1)


def sweep_scores(
    image: cython.const[int32_t][::1],
    starts: cython.const[int64_t][::1],
    score: cython.const[cython.double][::1],
    is_true: cython.const[uint8_t][::1],
    weights: cython.const[uint8_t][:, ::1],
    budgets: cython.const[int32_t][:, ::1],
    totals: int32_t[:, :, ::1],
    inversions: cython.double[:, ::1],
    hits_within: int32_t[:, :, ::1],
) -> None:
    """Walk each group's true and false positives, best first. Tied scores are one step.

    budgets:     (references, BLOCK) numbers of false positives
    totals:      (groups, 2, BLOCK), zeroed; receives the true and the false positives
    inversions:  (groups, BLOCK), zeroed; receives the pairs in which false outranks true. A tie is half.
    hits_within: (groups, references, BLOCK), zeroed; receives the hits at the last step within each budget
    """
    new_hits = cython.declare(int32_t[32])
    new_false = cython.declare(int32_t[32])
    false = cython.declare(int32_t[32])
    group: Index
    reference: Index
    column: Index
    weighed: _Weights = _Weights(image, weights)
    with cython.nogil:
        for group in range(starts.shape[0] - 1):
            memset(false, 0, cython.sizeof(false))
            at: Index = starts[group]
            while at < starts[group + 1]:
                if not is_true[at] and (at + 1 == starts[group + 1] or score[at + 1] != score[at]):
                    _add(false, weighed.of(at), 1)
                    at += 1
                    continue
                memset(new_hits, 0, cython.sizeof(new_hits))
                memset(new_false, 0, cython.sizeof(new_false))
                tied: cython.double = score[at]
                while at < starts[group + 1] and score[at] == tied:
                    if is_true[at]:
                        _add(new_hits, weighed.of(at), 1)
                    else:
                        _add(new_false, weighed.of(at), 1)
                    at += 1
                for column in range(32):
                    inversions[group, column] += new_hits[column] * (false[column] + 0.5 * new_false[column])
                _add(false, new_false, 1)
                _add(cython.address(totals[group, 0, 0]), new_hits, 1)
                for reference in range(budgets.shape[0]):
                    for column in range(32):
                        within: int32_t = false[column] <= budgets[reference, column]
                        hits_within[group, reference, column] += new_hits[column] & -within
            _add(cython.address(totals[group, 1, 0]), false, 1)
