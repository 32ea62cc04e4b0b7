"""DOTA's labels, a file an image, and its results, a file a class.

x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]       labelTxt/IMAGE.txt
image score x1 y1 x2 y2 x3 y3 x4 y4             Task1_CLASS.txt
image score xmin ymin xmax ymax                 Task2_CLASS.txt
"""

import re
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from detect_eval.dataset import Dataset, Floats, Origin, Role
from detect_eval.errors import InputError, show
from detect_eval.formats.cells import coded, coded_classes, finite, lacking_scores, named_images
from detect_eval.formats.coded import Coded
from detect_eval.formats.completion import complete
from detect_eval.formats.file_sets import Files
from detect_eval.formats.numerals import is_number
from detect_eval.formats.options import Options
from detect_eval.formats.outlines import OUTLINE_TASKS
from detect_eval.formats.text_rows import Form, Row, TextRows, is_title, read_rows, words_of
from detect_eval.shapes import Polygons

CORNER_NUMBERS = 8
FLAGS = (0, 1, 2)  # the devkit's splitter writes 2 for an object that a tile's edge cuts
_RESULTS = r"(?i)(?:.*/)?task([12])_([^/]+)"
_HEADER = re.compile(r"\W*(imagesource|gsd|acquisition dates?)\W*:", re.IGNORECASE)


def recognises(files: Files) -> bool:
    if files.suffix != ".txt":
        return False
    if _HEADER.match(files.head):
        return True
    words = _first_row(files)
    if _tasks(files) and (not words or _is_result(words, files)):
        return True
    return len(words) > CORNER_NUMBERS and _are_numbers(words[:8]) and not _are_numbers(words[8:9])


def read(files: Files, options: Options) -> Dataset:
    tasks = _tasks(files)
    if len(tasks) > 1:
        raise InputError(f"{files.name} holds results of both Task1 and Task2. Name a folder with one.")
    if tasks or (options.role != "truth" and not _are_numbers(_first_row(files)[:1])):
        dataset = _results(files, 4 if tasks == {"2"} else CORNER_NUMBERS, bool(tasks))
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

    return len(words) >= 6 and _are_numbers(words[-5:]) and not yolo.recognises(files)


def _labels(files: Files) -> Dataset:
    wanted = "8 corner numbers, a class and a difficult flag"
    rows = _rows(files, Form(wanted, CORNER_NUMBERS, range(CORNER_NUMBERS, CORNER_NUMBERS + 2), _split_label))
    origin, has_flag = rows.origin, rows.counts > CORNER_NUMBERS
    last = np.where(has_flag, rows.numbers[rows.starts + rows.counts - 1], 0)
    classes, label = coded_classes(rows.labels, origin)
    if not classes.has_ids and (is_numeral := np.array(list(map(is_number, classes.ids)))).any():
        cause = "a number stands in the place of the class. A row has 8 corner numbers before its class."
        raise origin.error(np.argmax(is_numeral[label]), cause)
    images = named_images(rows.stems, listed=False)
    boxes, shapes = _geometry(rows.columns(0, CORNER_NUMBERS), origin)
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


def _results(files: Files, box_numbers: int, are_prefixed: bool) -> Dataset:
    width, wanted = box_numbers + 1, f"an image's name, a score and {box_numbers} corner numbers"
    rows = _rows(files, Form(wanted, 0, range(width, width + 1), partial(_split_result, width=width)))
    origin, class_names = rows.origin, []
    for path, stem in zip(origin.files, rows.stems, strict=True):
        found = re.fullmatch(_RESULTS, stem)
        if are_prefixed and not found:
            raise InputError(
                f"{path} is not named like the other results, Task1_CLASS.txt. Rename or move it."
            )
        class_names.append(found[2] if found else stem.rpartition("/")[2])
        if class_names[-1] in class_names[:-1]:
            raise InputError(f"{path} is a second file for {show(class_names[-1])}. Name one run's folder.")
    classes, label = coded_classes(Coded.of(class_names), Origin(origin.name))
    names, image = coded(rows.labels, origin, "image")
    images = named_images(list(map(str, names)), listed=False)
    boxes, shapes = _geometry(rows.columns(1, box_numbers), origin)
    score = finite(rows.numbers[rows.starts], origin, "score")
    unfit: dict[Role, str] = {"truth": f"{origin.name} holds DOTA results. Give the labels first."}
    return Dataset(origin, images, classes, image, label[rows.file], boxes, score, unfit=unfit, shapes=shapes)


def _rows(files: Files, form: Form) -> TextRows:
    if not (rows := read_rows(files, form)).stems:
        raise InputError(f"{files.name} holds no DOTA labels or results. Check the path and the format.")
    return rows


def _split_label(line: str) -> Row | None:
    if not (words := _words(line, CORNER_NUMBERS)):
        return None
    name, flag = words[CORNER_NUMBERS:], []
    if len(name) > 1 and _are_numbers(name[-1:]):
        name, flag = name[:-1], name[-1:]
    is_sound = name and (len(name) == 1 or not _are_numbers(name[:1]))
    return " ".join(name), _numbers(words[:CORNER_NUMBERS] + flag) if is_sound else [], False


def _split_result(line: str, width: int) -> Row | None:
    if not (words := _words(line, width)):
        return None
    name = words[:-width]
    is_sound = len(name) == 1 or (name and not _are_numbers(name[1:2]))
    return " ".join(name), _numbers(words[-width:]) if is_sound else [], False


def _geometry(numbers: Floats, origin: Origin) -> tuple[Floats, Polygons | None]:
    """The upright box, as corners, and the quadrilateral if there is one."""
    numbers = finite(np.ascontiguousarray(numbers), origin, "box")
    if numbers.shape[1] == 4:
        return numbers, None
    sides = [reduce(end, numbers.T[axis::2]) for end in (np.minimum, np.maximum) for axis in (0, 1)]
    return np.stack(sides, axis=1), Polygons.of_corners(numbers)


def _numbers(words: list[str]) -> list[str]:
    """Empty unless all are numbers."""
    return words if _are_numbers(words) else []


def _are_numbers(words: list[str]) -> bool:
    return all(map(is_number, words))


def _words(line: str, least_numbers: int) -> list[str]:
    """None of a comment or of DOTA's header."""
    return [] if _HEADER.match(line) or line.lstrip().startswith("#") else words_of(line, least_numbers)


def _first_row(files: Files) -> list[str]:
    lines = files.head[:4000].splitlines()
    return next((words for line in lines if (words := _words(line, 5)) and not is_title(line)), [])
