"""Average precision and recall of every lane, from predictions ranked within their class."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int32_t, int64_t, uint64_t
from cython.cimports.libc.string import memset

_every_size = cython.declare(uint64_t, 0x0001000100010001)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hits_needed(recall: cython.double, objects: int64_t) -> int64_t:
    """The fewest hits for which hits / objects >= recall in floating point."""
    hits: int64_t = max(cython.cast(int64_t, recall * objects) - 1, 0)
    while cython.cast(cython.double, hits) / objects < recall:
        hits += 1
    return hits


def accumulate(
    ranked: cython.const[int32_t][::1],
    starts: cython.const[int64_t][::1],
    verdicts: cython.const[uint64_t][:, ::1],
    rank: cython.const[int32_t][::1],
    caps: cython.const[int64_t][::1],
    recall_points: cython.const[cython.double][::1],
    objects: cython.const[int64_t][:, ::1],
    needed: int64_t[:, ::1],
    envelope: cython.double[:, ::1],
    precision_sums: cython.double[:, :, ::1],
    hits_by_cap: int64_t[:, :, :, ::1],
) -> None:
    """Walk each class's predictions once. Precision can only peak at a hit, so only hits compute it.

    verdicts:       (predictions, 2) true-positive and false-positive lanes
    rank:           each prediction's place in its image and class, below the last of `caps`
    objects:        (classes, sizes) objects that count
    needed:         (sizes, recall points + 1) scratch
    envelope:       (64, recall points) scratch
    precision_sums: (classes, sizes, thresholds) receives the envelope's sum over the recall points
    hits_by_cap:    (classes, caps, sizes, thresholds), zeroed; counts a hit under the first cap it fits
    """
    sizes: Index = precision_sums.shape[1]
    thresholds: Index = precision_sums.shape[2]
    points: Index = recall_points.shape[0]
    every_threshold: uint64_t = (1 << thresholds) - 1
    hits = cython.declare(int64_t[64])
    point_reached = cython.declare(int64_t[64])
    # Most false positives are so at every threshold, and cost one count for each size range.
    false_everywhere = cython.declare(int64_t[4])
    false_in_lane = cython.declare(int64_t[64])
    true_lanes = cython.declare(uint64_t[256])
    false_lanes = cython.declare(uint64_t[256])
    label: Index
    size: Index
    level: Index
    point: Index
    at: Index
    with cython.nogil:
        for label in range(starts.shape[0] - 1):
            memset(hits, 0, cython.sizeof(hits))
            memset(point_reached, 0, cython.sizeof(point_reached))
            memset(false_everywhere, 0, cython.sizeof(false_everywhere))
            memset(false_in_lane, 0, cython.sizeof(false_in_lane))
            for size in range(sizes):
                memset(cython.address(envelope[16 * size, 0]), 0, thresholds * points * 8)
                for point in range(points):
                    needed[size, point] = _hits_needed(recall_points[point], max(objects[label, size], 1))
                needed[size, points] = objects[label, size] + 1

            first: Index = starts[label]
            while first < starts[label + 1]:
                # Rows lie scattered. Fetching a block first lets the cache misses overlap.
                count: Index = min(starts[label + 1] - first, 256)
                for at in range(count):
                    true_lanes[at] = verdicts[ranked[first + at], 0]
                    false_lanes[at] = verdicts[ranked[first + at], 1]
                for at in range(count):
                    true: uint64_t = true_lanes[at]
                    false: uint64_t = false_lanes[at]
                    if true == 0 and false == (false & _every_size) * every_threshold:
                        for size in range(4):
                            false_everywhere[size] += false >> 16 * size & 1
                        continue
                    cap: Index = 0
                    while rank[ranked[first + at]] >= caps[cap]:
                        cap += 1
                    for size in range(sizes):
                        if (true | false) >> 16 * size & every_threshold == 0:
                            continue
                        for level in range(thresholds):
                            lane: Index = 16 * size + level
                            false_in_lane[lane] += false >> lane & 1
                            if true >> lane & 1:
                                hits[lane] += 1
                                hits_by_cap[label, cap, size, level] += 1
                                while hits[lane] >= needed[size, point_reached[lane] + 1]:
                                    point_reached[lane] += 1
                                shown: int64_t = hits[lane] + false_in_lane[lane] + false_everywhere[size]
                                precision: cython.double = cython.cast(cython.double, hits[lane]) / shown
                                point = point_reached[lane]
                                envelope[lane, point] = max(envelope[lane, point], precision)
                first += count

            for size in range(sizes):
                for level in range(thresholds):
                    highest: cython.double = 0
                    total: cython.double = 0
                    for point in range(point_reached[16 * size + level], -1, -1):
                        highest = max(highest, envelope[16 * size + level, point])
                        total += highest
                    precision_sums[label, size, level] = total
