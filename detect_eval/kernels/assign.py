"""Greedy matching for many IoU thresholds and size ranges at once.

Each (size range, threshold) is a lane: bit 16 * size + threshold of a 64-bit word.
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int32_t, uint8_t, uint64_t

_every_size = cython.declare(cython.const[uint64_t], 0x0001000100010001)


def lanes_in_range(
    area: cython.const[cython.double][::1],
    counts: cython.const[uint8_t][::1],
    ranges: cython.const[cython.double][:, ::1],
    thresholds: Index,
    lanes: uint64_t[:],
) -> None:
    """For each row that counts, set the lanes of the size ranges that hold its area."""
    every_threshold: uint64_t = (1 << thresholds) - 1
    row: Index
    size: Index
    with cython.nogil:
        for row in range(area.shape[0]):
            sizes: uint64_t = 0
            for size in range(ranges.shape[0]):
                inside: uint64_t = (ranges[size, 0] <= area[row]) & (area[row] <= ranges[size, 1])
                sizes |= inside << 16 * size
            lanes[row] = sizes * every_threshold * counts[row]


def assign(
    prediction: cython.const[int32_t][::1],
    candidate: cython.const[int32_t][::1],
    iou: cython.const[cython.double][::1],
    thresholds: cython.const[cython.double][::1],
    next_best: cython.bint,
    last_of_equals: cython.bint,
    counted: cython.const[uint64_t][::1],
    preferred: cython.const[uint64_t][::1],
    shared: cython.const[uint8_t][::1],
    taken: uint64_t[::1],
    verdicts: uint64_t[:, ::1],
    won: uint64_t[::1],
) -> None:
    """Give each prediction, in every lane, its best preferred object, or failing that its best other one.

    The pairs (prediction, candidate, iou) come prediction by prediction, best score first. With
    `next_best`, taken objects are passed over; without it, picking one is a failure.

    counted:   for each object, the lanes in which it is not ignored
    preferred: for each object, the lanes in which it is tried first
    shared:    for each object, whether it takes any number of predictions
    taken:     for each object, the lanes in which it has a prediction; updated
    verdicts:  for each prediction, its true-positive lanes and its false-positive lanes; updated
    won:       for each pair, receives the lanes in which it is a match
    """
    pairs: Index = prediction.shape[0]
    first: Index = 0
    pair: Index
    level: Index
    attempt: Index
    with cython.nogil:
        while first < pairs:
            row: Index = prediction[first]
            end: Index = first
            while end < pairs and prediction[end] == row:
                end += 1
            for pair in range(first, end):
                won[pair] = 0

            settled: uint64_t = 0
            for attempt in range(2):
                undecided: uint64_t = ~settled
                while True:
                    best: Index = -1
                    best_lanes: uint64_t = 0
                    for pair in range(first, end):
                        target: Index = candidate[pair]
                        lanes: uint64_t = undecided & (~preferred[target] if attempt else preferred[target])
                        if next_best and not shared[target]:
                            lanes &= ~taken[target]
                        if not lanes or (best >= 0 and iou[pair] < iou[best]):
                            continue
                        if (
                            best >= 0
                            and iou[pair] == iou[best]
                            and (target > candidate[best]) != last_of_equals
                        ):
                            continue
                        reached: cython.int = 0
                        for level in range(thresholds.shape[0]):
                            reached += iou[pair] >= thresholds[level]
                        lanes &= ((cython.cast(uint64_t, 1) << reached) - 1) * _every_size
                        if lanes:
                            best, best_lanes = pair, lanes
                    if best < 0:
                        break
                    undecided &= ~best_lanes
                    target = candidate[best]
                    verdicts[row, 0] |= best_lanes & counted[target] & ~taken[target]
                    if not shared[target]:
                        best_lanes &= ~taken[target]
                    won[best] |= best_lanes
                    taken[target] |= best_lanes
                    settled |= best_lanes
            verdicts[row, 1] &= ~settled
            first = end
