"""Codes for ids: numbering the distinct values of a column, and renumbering them."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int32_t, int64_t, uint64_t

_hash_factor = cython.declare(cython.const[uint64_t], 0x2545F4914F6CDD1D)


def factorize(
    values: cython.const[int64_t][::1], codes: int32_t[::1], distinct: int64_t[::1], slots: int32_t[::1]
) -> int:
    """Code values by first appearance. Returns how many are distinct, or -1 if `distinct` is too short.

    `slots` is a zeroed hash table, a power of two in size and larger than `distinct`.
    """
    count: Index = 0
    mask: Index = slots.shape[0] - 1
    row: Index
    with cython.nogil:
        for row in range(values.shape[0]):
            value: int64_t = values[row]
            digest: uint64_t = cython.cast(uint64_t, value) * _hash_factor
            slot: Index = ((digest ^ digest >> 32) * _hash_factor >> 32) & mask
            while slots[slot] and distinct[slots[slot] - 1] != value:
                slot = (slot + 1) & mask
            if not slots[slot]:
                if count == distinct.shape[0]:
                    count = -1
                    break
                distinct[count] = value
                count += 1
                slots[slot] = count
            codes[row] = slots[slot] - 1
    return count


def recode(
    codes: cython.const[int32_t][::1], table: cython.const[int32_t][::1], recoded: int32_t[::1]
) -> None:
    """table[codes], without the 64-bit copy of the codes that numpy would make."""
    row: Index
    with cython.nogil:
        for row in range(codes.shape[0]):
            recoded[row] = table[codes[row]]
