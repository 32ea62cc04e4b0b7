"""KITTI's object labels: a class and 14 numbers, of which the 4th to 7th are corners, and then any score."""

import re

from detect_eval.dataset import Dataset
from detect_eval.formats.completion import complete
from detect_eval.formats.file_sets import Files
from detect_eval.formats.numerals import number_in
from detect_eval.formats.options import Options
from detect_eval.formats.regions import with_regions
from detect_eval.formats.text_rows import first_row, read_rows

NUMBERS, FIRST_CORNER = 14, 3


def recognises(files: Files) -> bool:
    row = first_row(files)
    return row is not None and number_in(row[0]) is None and len(row[1]) in (NUMBERS, NUMBERS + 1)


def read(files: Files, options: Options) -> Dataset:
    rows = read_rows(files)
    if len(rows.labels) and re.match(r"\d+ -?\d+ ", rows.labels.item(0)):
        cause = "a frame and a track stand before the class, as in KITTI's tracking labels."
        raise rows.origin.error(0, f"{cause} Write a file for each frame, without those two columns.")
    scored = rows.counts == NUMBERS + 1
    rows.require(
        scored | (rows.counts == NUMBERS), f"KITTI has {NUMBERS}, and then any score. Correct the line."
    )
    scores = rows.columns(NUMBERS, 1)[:, 0] if scored.all() else None
    dataset = rows.dataset(rows.columns(FIRST_CORNER, 4), scores, "last on its line")
    return complete(with_regions(dataset, "DontCare", options), options, "xyxy", certainty="fixed")
