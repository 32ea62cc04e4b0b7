"""Stable sorts of row numbers: into groups, and by value within each group."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int32_t, int64_t, uint64_t
from cython.cimports.libc.string import memcpy, memset

Keys = cython.typedef(cython.pointer[uint64_t])
Rows = cython.typedef(cython.pointer[int32_t])


def group_rows(
    group_of: cython.const[int32_t][::1],
    starts: int64_t[::1],
    grouped: int32_t[::1],
    rows: cython.const[int32_t][::1] = None,
) -> None:
    """Counting sort of `rows` (None for all). `starts` (groups + 1, zeroed) receives the boundaries."""
    takes_all: cython.bint = rows is None
    at: Index
    group: Index
    with cython.nogil:
        for at in range(grouped.shape[0]):
            starts[group_of[at if takes_all else rows[at]] + 1] += 1
        # Until the rows are placed, starts[group + 1] is the group's next free place.
        total: int64_t = 0
        for group in range(1, starts.shape[0]):
            starts[group], total = total, total + starts[group]
        for at in range(grouped.shape[0]):
            row: int32_t = at if takes_all else rows[at]
            group = group_of[row] + 1
            grouped[starts[group]] = row
            starts[group] += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _ordered_bits(value: cython.double) -> uint64_t:
    """An integer that sorts as the value does."""
    value += 0.0  # -0.0 ties with 0.0
    bits: uint64_t = 0
    memcpy(cython.address(bits), cython.address(value), 8)
    return bits ^ ((0 - (bits >> 63)) | cython.cast(uint64_t, 1) << 63)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _insertion_sort(keys: Keys, rows: Rows, count: Index) -> cython.void:
    at: Index
    for at in range(1, count):
        key: uint64_t = keys[at]
        row: int32_t = rows[at]
        place: Index = at
        while place and keys[place - 1] > key:
            keys[place], rows[place] = keys[place - 1], rows[place - 1]
            place -= 1
        keys[place], rows[place] = key, row


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _radix_sort(keys: Keys, rows: Rows, spare_keys: Keys, spare_rows: Rows, count: Index) -> cython.void:
    """Most significant digit first, with about one bucket a row over the range that the keys span."""
    if count <= 16:
        _insertion_sort(keys, rows, count)
        return
    lowest: uint64_t = keys[0]
    highest: uint64_t = keys[0]
    descents: Index = 0
    at: Index
    for at in range(1, count):
        lowest, highest = min(lowest, keys[at]), max(highest, keys[at])
        descents += keys[at] < keys[at - 1]
    if descents == 0:
        return

    shift: cython.int = 0
    while (highest - lowest) >> shift >= cython.cast(uint64_t, min(4 * count, 2048)):
        shift += 1
    buckets: Index = ((highest - lowest) >> shift) + 1
    places = cython.declare(int32_t[2048])
    memset(places, 0, buckets * 4)
    for at in range(count):
        places[(keys[at] - lowest) >> shift] += 1
    total: int32_t = 0
    fullest: int32_t = 0
    bucket: Index
    for bucket in range(buckets):
        fullest = max(fullest, places[bucket])
        places[bucket], total = total, total + places[bucket]
    for at in range(count):
        bucket = (keys[at] - lowest) >> shift
        spare_keys[places[bucket]], spare_rows[places[bucket]] = keys[at], rows[at]
        places[bucket] += 1
    memcpy(keys, spare_keys, count * 8)
    memcpy(rows, spare_rows, count * 4)

    if fullest > 16:
        at = 0
        for bucket in range(buckets):
            if places[bucket] - at > 16:
                _radix_sort(keys + at, rows + at, spare_keys, spare_rows, places[bucket] - at)
            at = places[bucket]
    _insertion_sort(keys, rows, count)  # finishes all the small buckets in one pass


def sort_groups(
    rows: int32_t[::1],
    starts: cython.const[int64_t][::1],
    values: cython.const[cython.double][:],
    descending: cython.bint,
    keys: uint64_t[:, ::1],
    spare_rows: int32_t[::1],
) -> None:
    """Sort each group of `rows` by value, in place. `keys` (2, n) and `spare_rows` fit the largest group."""
    flip: uint64_t = 0 - cython.cast(uint64_t, descending)
    group: Index
    at: Index
    with cython.nogil:
        for group in range(starts.shape[0] - 1):
            first: Index = starts[group]
            count: Index = starts[group + 1] - first
            if count < 2:
                continue
            for at in range(count):
                keys[0, at] = _ordered_bits(values[rows[first + at]]) ^ flip
            _radix_sort(
                cython.address(keys[0, 0]),
                cython.address(rows[first]),
                cython.address(keys[1, 0]),
                cython.address(spare_rows[0]),
                count,
            )


def rank_in_class(
    rows: cython.const[int32_t][::1],
    starts: cython.const[int64_t][::1],
    label: cython.const[int32_t][::1],
    seen: int32_t[::1],
    rank: int32_t[::1],
) -> None:
    """For each row, how many rows of its class come before it in its group. `seen` (classes,) is zeroed."""
    group: Index
    at: Index
    with cython.nogil:
        for group in range(starts.shape[0] - 1):
            for at in range(starts[group], starts[group + 1]):
                rank[rows[at]] = seen[label[rows[at]]]
                seen[label[rows[at]]] += 1
            for at in range(starts[group], starts[group + 1]):
                seen[label[rows[at]]] = 0
