"""Reads many small files without the GIL. Python's calls would double the time, and keep to one thread."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int64_t, uint8_t
from cython.cimports.libc.stdio import _IONBF, FILE, fclose, feof, fopen, fread, setvbuf
from cython.cimports.libc.string import strlen


def read_files(paths: bytes, ends: int64_t[::1], out: uint8_t[::1]) -> list:
    """The contents of the files, up to the first that cannot be read or does not fit into `out`.

    Zeros separate the paths. `ends` has a place for each.
    """
    path: cython.p_const_char = paths
    text: cython.p_uchar = cython.address(out[0])
    end: Index = 0
    count: Index = 0
    is_whole: cython.bint = True
    with cython.nogil:
        while is_whole and count < ends.shape[0]:
            file: cython.pointer[FILE] = fopen(path, b"rb")
            if not file:
                break
            setvbuf(file, cython.NULL, _IONBF, 0)
            end += fread(text + end, 1, out.shape[0] - end, file)
            ends[count], is_whole = end, feof(file) != 0
            fclose(file)
            count, path = count + is_whole, path + strlen(path) + 1
    return [text[ends[at - 1] if at else 0 : ends[at]] for at in range(count)]
