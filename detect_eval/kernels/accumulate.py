"""Average precision and recall of every lane, from predictions ranked within their class."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import nextafter
from cython.cimports.libc.stdint import INT64_MAX, int32_t, int64_t, uint64_t
from cython.cimports.libc.string import memset

from detect_eval.protocols import Integration

_every_size = cython.declare(cython.const[uint64_t], 0x0001000100010001)
_sampled = cython.declare(cython.int, Integration.SAMPLED)
_area = cython.declare(cython.int, Integration.AREA)
_trapezoid_with_tail = cython.declare(cython.int, Integration.TRAPEZOID_WITH_TAIL)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hits_needed(recall: cython.double, objects: int64_t, beyond: cython.bint) -> int64_t:
    """The fewest hits for which hits / objects reaches the recall, or goes beyond it, in floating point."""
    if beyond:
        recall = nextafter(recall, 2)
    hits: int64_t = max(cython.cast(int64_t, recall * objects) - 1, 0)
    while cython.cast(cython.double, hits) / objects < recall:
        hits += 1
    return hits


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _integrate(
    integration: cython.int,
    envelope: cython.p_double,
    reached: Index,
    recall_points: cython.p_const_double,
    points: Index,
    last_recall: cython.double,
    last_precision: cython.double,
) -> cython.double:
    """AP from the best precision at each point up to the last one reached, which becomes the envelope."""
    total: cython.double = envelope[reached]
    point: Index
    for point in range(reached - 1, -1, -1):
        envelope[point] = max(envelope[point], envelope[point + 1])
        total += envelope[point]
    if integration == _sampled:
        return total / points
    if integration == _area:
        return (total - envelope[0]) / (points - 1)
    if integration == _trapezoid_with_tail and last_recall < 1:
        for point in range(reached + 1, points):
            total += last_precision * (1 - recall_points[point]) / (1 - last_recall)
    return (total - envelope[0] / 2) / (points - 1)  # the value at recall 1 is always 0


def accumulate(
    ranked: cython.const[int32_t][::1],
    starts: cython.const[int64_t][::1],
    verdicts: cython.const[uint64_t][:, ::1],
    rank: cython.const[int32_t][::1],
    caps: cython.const[int64_t][::1],
    integration: cython.int,
    recall_points: cython.const[cython.double][::1],
    objects: cython.const[int64_t][:, ::1],
    needed: int64_t[:, ::1],
    envelope: cython.double[:, ::1],
    averages: cython.double[:, :, ::1],
    hits_by_cap: int64_t[:, :, :, ::1],
    epsilon: cython.double = 0,
    point_precision: cython.double[:, :, :, :] = None,
    scores: cython.const[cython.double][::1] = None,
    point_score: cython.double[:, :, :, :] = None,
) -> None:
    """Walk each class's predictions once. Precision can only peak at a hit, so only hits compute it.

    verdicts:       (predictions, 2) true-positive and false-positive lanes
    rank:           each prediction's place in its image and class, below the last of `caps`
    objects:        (classes, sizes) objects that count
    needed:         (sizes, points + 1) scratch. For AREA there is a point for each count of hits.
    envelope:       (sizes * thresholds, points) scratch
    averages:       (classes, sizes, thresholds) receives AP
    hits_by_cap:    (classes, caps, sizes, thresholds), zeroed; counts a hit under the first cap it fits
    epsilon:        added to the denominator of precision
    point_precision: (classes, sizes, thresholds, points), zeroed, or None; receives the envelope
    point_score:    the same; receives, out of `scores`, that of the hit that reaches each point but the first
    """
    sizes: Index = averages.shape[1]
    thresholds: Index = averages.shape[2]
    wants_precision: cython.bint = point_precision is not None
    wants_score: cython.bint = point_score is not None
    points = cython.declare(Index[4])
    every_threshold: uint64_t = (1 << thresholds) - 1
    hits = cython.declare(int64_t[64])
    point_reached = cython.declare(int64_t[64])
    hits_scored = cython.declare(int64_t[64])
    point_scored = cython.declare(int64_t[64])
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
            memset(hits_scored, 0, cython.sizeof(hits_scored))
            memset(point_scored, 0, cython.sizeof(point_scored))
            memset(false_everywhere, 0, cython.sizeof(false_everywhere))
            memset(false_in_lane, 0, cython.sizeof(false_in_lane))
            for size in range(sizes):
                total: int64_t = max(objects[label, size], 1)
                points[size] = total + 1 if integration == _area else recall_points.shape[0]
                for point in range(points[size]):
                    if integration == _area:
                        needed[size, point] = point
                    else:
                        needed[size, point] = _hits_needed(
                            recall_points[point], total, integration != _sampled
                        )
                needed[size, points[size]] = INT64_MAX
                for level in range(thresholds):
                    memset(cython.address(envelope[thresholds * size + level, 0]), 0, points[size] * 8)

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
                                precision: cython.double = hits[lane] / (shown + epsilon)
                                best: cython.p_double = cython.address(envelope[thresholds * size + level, 0])
                                best[point_reached[lane]] = max(best[point_reached[lane]], precision)
                # A loop of its own, because a test in the one above slows every evaluation.
                for at in range(count if wants_score else 0):
                    for size in range(sizes if true_lanes[at] else 0):
                        for level in range(thresholds):
                            lane = 16 * size + level
                            hits_scored[lane] += true_lanes[at] >> lane & 1
                            while hits_scored[lane] >= needed[size, point_scored[lane] + 1]:
                                point_scored[lane] += 1
                                point = point_scored[lane]
                                point_score[label, size, level, point] = scores[ranked[first + at]]
                first += count

            for size in range(sizes):
                for level in range(thresholds):
                    lane = 16 * size + level
                    shown = hits[lane] + false_in_lane[lane] + false_everywhere[size]
                    averages[label, size, level] = _integrate(
                        integration,
                        cython.address(envelope[thresholds * size + level, 0]),
                        point_reached[lane],
                        cython.address(recall_points[0]),
                        points[size],
                        cython.cast(cython.double, hits[lane]) / max(objects[label, size], 1),
                        cython.cast(cython.double, hits[lane]) / max(shown, 1),
                    )
                    if wants_precision:
                        for point in range(point_reached[lane] + 1):
                            best = cython.address(envelope[thresholds * size + level, 0])
                            point_precision[label, size, level, point] = best[point]
