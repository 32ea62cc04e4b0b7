"""The results that Pascal VOC's devkit reads, a file a class.

image score left top right bottom       comp3_det_test_CLASS.txt
"""

import re

from detect_eval.dataset import Dataset
from detect_eval.formats.completion import complete
from detect_eval.formats.corner_rows import read_results
from detect_eval.formats.file_sets import Files
from detect_eval.formats.options import Options

# The competition, any run's id, the image set and the class.
_NAME = r"(?:.*/)?comp\d[^/]*?_det_[^/_]+_(?P<class>[^/]+)"


def recognises(files: Files) -> bool:
    if files.suffix != ".txt" or "_det_" not in "".join(files.relative):
        return False
    return any(re.fullmatch(_NAME, name) for name in files.relative)


def read(files: Files, options: Options) -> Dataset:
    naming = (_NAME, "comp3_det_test_CLASS.txt") if recognises(files) else None
    return complete(read_results(files, 4, naming), options, "xyxy", certainty="fixed")
