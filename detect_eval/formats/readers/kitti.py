"""KITTI's object labels: a class and 14 numbers, of which the 4th to 7th are corners, and then any score."""

from dataclasses import replace

import numpy as np

from detect_eval.dataset import Dataset
from detect_eval.formats.completion import complete
from detect_eval.formats.files import Files
from detect_eval.formats.numerals import number_in
from detect_eval.formats.options import Options
from detect_eval.formats.text_rows import first_row, read_rows

SUFFIXES = (".txt",)
NUMBERS, FIRST_CORNER = 14, 3


def recognises(files: Files) -> bool:
    row = first_row(files)
    return row is not None and number_in(row[0]) is None and len(row[1]) in (NUMBERS, NUMBERS + 1)


def read(files: Files, options: Options) -> Dataset:
    rows = read_rows(files)
    scored = rows.counts == NUMBERS + 1
    rows.require(
        scored | (rows.counts == NUMBERS), f"KITTI has {NUMBERS}, and then any score. Correct the line."
    )
    scores = rows.columns(NUMBERS, 1)[:, 0] if scored.all() else None
    dataset = rows.dataset(rows.columns(FIRST_CORNER, 4), scores, "last on its line")
    return complete(_with_regions(dataset), options, "xyxy", certainty="fixed")


def _with_regions(dataset: Dataset) -> Dataset:
    """A DontCare region excuses predictions of any class, so it becomes a crowd of each."""
    classes = dataset.classes
    is_kept = np.array([str(id_).lower() != "dontcare" for id_ in classes.ids.tolist()], bool)
    if is_kept.all():
        return dataset
    is_object, count = is_kept[dataset.label], int(is_kept.sum())
    objects, regions = np.flatnonzero(is_object), np.flatnonzero(~is_object)
    rows = np.concatenate([objects, np.repeat(regions, count)])
    label = np.concatenate(
        [np.cumsum(is_kept)[dataset.label[objects]] - 1, np.tile(np.arange(count), len(regions))]
    )
    classes = replace(classes, ids=classes.ids[is_kept], names=classes.ids[is_kept])
    return replace(dataset[rows], classes=classes, label=label.astype(np.int32), crowd=~is_object[rows])
