# cython: boundscheck=True
"""Cuts columns into the dicts of pycocotools' `evalImgs`.

A training loop keeps millions of them. They lead back to nothing, so they are hidden from the collector of
cycles, whose repeated visits would take as long as all other work, and grow faster.
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.detect_eval.kernels.collector import PyObject_GC_UnTrack


@cython.cfunc
@cython.inline
def _untracked(container: object) -> object:
    PyObject_GC_UnTrack(cython.cast(cython.p_void, container))
    return container


def cut(cells: list, bounds: object, cap: object, object_columns: tuple, prediction_columns: tuple) -> list:
    """A cell is an image id, a category id, a slice of the objects and one of the predictions."""
    object_ids: list
    ids: list
    scores: list
    object_ids, object_matches, object_ignored = object_columns
    ids, scores, matches, ignored = prediction_columns
    no_objects = object_matches[:, :0], object_ignored[:0]  # empty, and so safe to share
    records = []
    for image, category, theirs, ours in cells:
        PyErr_CheckSignals()
        objects: Index = theirs.stop - theirs.start
        record = {
            "image_id": image,
            "category_id": category,
            "aRng": bounds,
            "maxDet": cap,
            "dtIds": _untracked(ids[ours]),
            "gtIds": _untracked(object_ids[theirs]),
            "dtMatches": matches[:, ours],
            "gtMatches": object_matches[:, theirs] if objects else no_objects[0],
            "dtScores": _untracked(scores[ours]),
            "gtIgnore": object_ignored[theirs] if objects else no_objects[1],
            "dtIgnore": ignored[:, ours],
        }
        records.append(_untracked(record))
    return records
