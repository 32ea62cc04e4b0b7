"""DOTA's labels, a file an image, and its results, a file a class.

x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]       labelTxt/IMAGE.txt
image score x1 y1 x2 y2 x3 y3 x4 y4             Task1_CLASS.txt
image score xmin ymin xmax ymax                 Task2_CLASS.txt
"""

import re
from dataclasses import replace

import numpy as np

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError
from detect_eval.formats.cells import coded_classes, finite, lacking_scores, named_images
from detect_eval.formats.completion import complete
from detect_eval.formats.corner_rows import are_numbers, geometry, read_results, required_rows
from detect_eval.formats.file_sets import Files
from detect_eval.formats.numerals import is_number
from detect_eval.formats.options import Options
from detect_eval.formats.outlines import OUTLINE_TASKS
from detect_eval.formats.text_rows import Form, Row, is_title, words_of

CORNER_NUMBERS = 8
FLAGS = (0, 1, 2)  # the devkit's splitter writes 2 for an object that a tile's edge cuts
HEADER = re.compile(r"\W*(imagesource|gsd|acquisition dates?)\W*:", re.IGNORECASE)
_RESULTS = r"(?i)(?:.*/)?task([12])_(?P<class>[^/]+)"


def recognises(files: Files) -> bool:
    if files.suffix != ".txt":
        return False
    if HEADER.match(files.head):
        return True
    words = _first_row(files)
    if _tasks(files) and (not words or _is_result(words, files)):
        return True
    return len(words) > CORNER_NUMBERS and are_numbers(words[:8]) and not are_numbers(words[8:9])


def read(files: Files, options: Options) -> Dataset:
    tasks = _tasks(files)
    if len(tasks) > 1:
        raise InputError(f"{files.name} holds results of both Task1 and Task2. Name a folder with one.")
    naming = (_RESULTS, "Task1_CLASS.txt") if tasks else None
    if tasks or (options.role != "truth" and not are_numbers(_first_row(files)[:1])):
        dataset = read_results(files, 4 if tasks == {"2"} else CORNER_NUMBERS, naming, _row_words)
    else:
        dataset = _labels(files)
    if options.task not in OUTLINE_TASKS:
        dataset = replace(dataset, shapes=None)
    return complete(dataset, options, "xyxy", certainty="fixed")


def _tasks(files: Files) -> set[str]:
    """Those that the names of the files show."""
    names = files.relative if "task" in "".join(files.relative).lower() else []
    return {found[1] for name in names if (found := re.fullmatch(_RESULTS, name))}


def _is_result(words: list[str], files: Files) -> bool:
    """An image may be called task1_a too, and its YOLO labels then have such a name."""
    from detect_eval.formats.readers import yolo

    return len(words) >= 6 and are_numbers(words[-5:]) and not yolo.recognises(files)


def _labels(files: Files) -> Dataset:
    wanted = "8 corner numbers, a class and a difficult flag"
    rows = required_rows(
        files, Form(wanted, CORNER_NUMBERS, range(CORNER_NUMBERS, CORNER_NUMBERS + 2), _split_label)
    )
    origin, has_flag = rows.origin, rows.counts > CORNER_NUMBERS
    last = np.where(has_flag, rows.numbers[rows.starts + rows.counts - 1], 0)
    classes, label = coded_classes(rows.labels, origin)
    if not classes.has_ids and (is_numeral := np.array(list(map(is_number, classes.ids)))).any():
        cause = "a number stands in the place of the class. A row has 8 corner numbers before its class."
        raise origin.error(np.argmax(is_numeral[label]), cause)
    images = named_images(rows.stems, listed=False)
    boxes, shapes = geometry(rows.columns(0, CORNER_NUMBERS), origin)
    dataset = Dataset(origin, images, classes, rows.file, label, boxes, shapes=shapes)
    if not len(dataset):
        return replace(dataset, score=last)
    is_flag = np.isin(last, FLAGS)
    if is_flag.all():
        unfit = lacking_scores(origin.name, "Give Task1 result files as the predictions")
        return replace(dataset, ignore=last > 0, unfit=unfit)
    row = int(np.argmin(is_flag))  # some detectors write their score in the flag's place
    cause = f"{origin.place(row)}: the difficult flag is {last[row]:g}. It must be 0, 1 or 2."
    return replace(dataset, score=finite(last, origin, "score"), unfit={"truth": cause})


def _split_label(line: str) -> Row | None:
    if not (words := _row_words(line, CORNER_NUMBERS)):
        return None
    name, flag = words[CORNER_NUMBERS:], []
    if len(name) > 1 and are_numbers(name[-1:]):
        name, flag = name[:-1], name[-1:]
    is_sound = name and (len(name) == 1 or not are_numbers(name[:1]))
    numbers = words[:CORNER_NUMBERS] + flag
    return " ".join(name), numbers if is_sound and are_numbers(numbers) else [], False


def _row_words(line: str, least_numbers: int) -> list[str]:
    """None of a comment or of the header."""
    return [] if HEADER.match(line) or line.lstrip().startswith("#") else words_of(line, least_numbers)


def _first_row(files: Files) -> list[str]:
    lines = files.head[:4000].splitlines()
    return next((words for line in lines if (words := _row_words(line, 5)) and not is_title(line)), [])
