"""The results that Pascal VOC's devkit reads, a file a class.

image score left top right bottom       comp3_det_test_CLASS.txt
"""

import re
from dataclasses import replace

from detect_eval.dataset import Dataset
from detect_eval.formats.completion import complete
from detect_eval.formats.corner_rows import read_results, split_result
from detect_eval.formats.file_sets import Files, is_companion
from detect_eval.formats.geometry import LARGEST_FRACTION
from detect_eval.formats.numerals import rough_number, whole_number
from detect_eval.formats.options import Options

# The competition, any run's id, the image set and the class.
_NAME = r"(?:.*/)?comp\d[^/]*?_det_[^/_]+_(?P<class>[^/]+)"


def recognises(files: Files) -> bool:
    if files.suffix != ".txt" or "_det_" not in "".join(files.relative):
        return False
    # Images can have such names too. Theirs mostly end in a number, and their rows are of other kinds.
    found = {name: re.fullmatch(_NAME, stem) for name, stem in zip(files.relative, files.stems, strict=True)}
    named = [name for name, parts in found.items() if parts and not parts["class"].isdecimal()]
    if 2 * len(named) <= sum(not is_companion(name) for name in found):
        return False
    head = (files if len(named) == len(found) else replace(files, relative=named)).head
    rows = (split_result(line, 5) for line in head.splitlines()[:20] if not line.startswith("#"))
    fits = [_is_result(row[0], row[1]) for row in rows if row and row[1]]
    return not head or 2 * sum(fits) > len(fits)


def _is_result(name: str, words: list[str]) -> bool:
    """A score and corners, and not YOLO's class id and fractions."""
    _, left, top, right, bottom = (rough_number(word) or 0 for word in words)
    could_be_yolo = whole_number(name) is not None and right <= LARGEST_FRACTION
    return left <= right and top <= bottom and not could_be_yolo


def read(files: Files, options: Options) -> Dataset:
    has_prefix = any(re.fullmatch(_NAME, name) for name in files.relative)
    naming = (_NAME, "comp3_det_test_CLASS.txt") if has_prefix else None
    return complete(read_results(files, 4, naming), options, "xyxy", certainty="fixed")
