"""Touches so many MiB and ends: warm_memory.py MIB."""

import mmap
import sys

memory = mmap.mmap(-1, int(sys.argv[1]) << 20, mmap.MAP_PRIVATE)
if hasattr(mmap, "MADV_HUGEPAGE"):
    memory.madvise(mmap.MADV_HUGEPAGE)  # only for speed
memory[:: mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)
