"""DOTA's labels, a file an image, and its results, a file a class.

x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]       labelTxt/IMAGE.txt
image score x1 y1 x2 y2 x3 y3 x4 y4             Task1_CLASS.txt
image score xmin ymin xmax ymax                 Task2_CLASS.txt
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect_eval.dataset import Dataset, Floats, Origin, Role, Rows
from detect_eval.errors import InputError, show
from detect_eval.formats.cells import coded, coded_classes, finite, lacking_scores, named_images
from detect_eval.formats.completion import complete
from detect_eval.formats.files import Files, decoded, is_companion
from detect_eval.formats.numerals import number_in, parse_numbers
from detect_eval.formats.options import Options
from detect_eval.formats.outlines import OUTLINE_TASKS
from detect_eval.formats.readers import yolo
from detect_eval.formats.text_rows import is_title
from detect_eval.shapes import Polygons

SUFFIXES = (".txt",)
CORNER_NUMBERS = 8
FLAGS = (0, 1, 2)  # the devkit's splitter writes 2 for an object that a tile's edge cuts
_RESULTS = re.compile(r"(?:.*/)?task([12])_([^/]+)", re.IGNORECASE)
_HEADER = re.compile(r"\W*(imagesource|gsd|acquisition dates?)\W*:", re.IGNORECASE)

Split = Callable[[list[str]], tuple[str, list[str]] | None]
"""From a line's words to its one name and its numbers. None if they are no row."""


class _FileRows(NamedTuple):
    lines: Rows
    names: list[str]
    numbers: Floats


class _Table(NamedTuple):
    origin: Origin
    stems: list[str]
    file: Rows
    names: list[str]
    numbers: Floats


def recognises(files: Files) -> bool:
    if files.suffix != ".txt":
        return False
    if _HEADER.match(files.head):
        return True
    words = _first_row(files)
    if any(map(_RESULTS.fullmatch, files.relative)) and (not words or _is_result(words, files)):
        return True
    return len(words) > CORNER_NUMBERS and _are_numbers(words[:8]) and not _are_numbers(words[8:9])


def read(files: Files, options: Options) -> Dataset:
    tasks = {found[1] for name in files.relative if (found := _RESULTS.fullmatch(name))}
    if len(tasks) > 1:
        raise InputError(f"{files.name} holds results of both Task1 and Task2. Name a folder with one.")
    if tasks or (options.role != "truth" and not _are_numbers(_first_row(files)[:1])):
        dataset = _results(files, 4 if tasks == {"2"} else CORNER_NUMBERS, bool(tasks))
    else:
        dataset = _labels(files)
    if options.task not in OUTLINE_TASKS:
        dataset = replace(dataset, shapes=None)
    return complete(dataset, options, "xyxy", certainty="fixed")


def _is_result(words: list[str], files: Files) -> bool:
    """An image may be called task1_a too, and its YOLO labels then have such a name."""
    return len(words) >= 6 and _are_numbers(words[-5:]) and not yolo.recognises(files)


def _labels(files: Files) -> Dataset:
    def split(words: list[str]) -> tuple[str, list[str]] | None:
        if len(words) == 10 and (words[9] in ("0", "1") or _are_numbers(words[9:])):
            return words[8], [*words[:8], words[9]]
        name, last = words[8:], "0"
        if len(name) > 1 and _are_numbers(name[-1:]):
            name, last = name[:-1], name[-1]
        is_sound = name and (len(name) == 1 or not _are_numbers(name[:1]))
        return (" ".join(name), [*words[:8], last]) if is_sound else None

    wanted = "8 corner numbers, a class and a difficult flag"
    table = _table(files, lambda path, text: _file_rows(path, text, split, CORNER_NUMBERS + 1, wanted))
    origin, last = table.origin, table.numbers[:, -1]
    distinct = set(table.names)
    numbered = [name for name in distinct if _are_numbers([name])]
    if 0 < len(numbered) < len(distinct):
        cause = "a number stands in the place of the class. A row has 8 corner numbers before its class."
        raise origin.error(min(map(table.names.index, numbered)), cause)
    classes, label = coded_classes(table.names, origin)
    images = named_images(table.stems, listed=False)
    boxes, shapes = _geometry(table.numbers[:, :-1], origin)
    dataset = Dataset(origin, images, classes, table.file, label, boxes, shapes=shapes)
    if not len(dataset):
        return replace(dataset, score=last)
    is_flag = np.isin(last, FLAGS)
    if is_flag.all():
        unfit = lacking_scores(origin.name, "Give Task1 result files as the predictions")
        return replace(dataset, ignore=last > 0, unfit=unfit)
    row = int(np.argmin(is_flag))  # some detectors write their score in the flag's place
    cause = f"{origin.place(row)}: the difficult flag is {last[row]:g}. It must be 0, 1 or 2."
    return replace(dataset, score=finite(last.copy(), origin, "score"), unfit={"truth": cause})


def _results(files: Files, box_numbers: int, are_prefixed: bool) -> Dataset:
    def split(words: list[str]) -> tuple[str, list[str]] | None:
        name = words[: -box_numbers - 1]
        if len(name) == 1 or (name and not _are_numbers(name[1:2])):
            return " ".join(name), words[-box_numbers - 1 :]
        return None

    width, wanted = box_numbers + 1, f"an image's name, a score and {box_numbers} corner numbers"
    table = _table(
        files, lambda path, text: _plain_results(text, width) or _file_rows(path, text, split, width, wanted)
    )
    origin, class_names = table.origin, []
    for path, stem in zip(origin.files, table.stems, strict=True):
        found = _RESULTS.fullmatch(stem)
        if are_prefixed and not found:
            raise InputError(
                f"{path} is not named like the other results, Task1_CLASS.txt. Rename or move it."
            )
        class_names.append(found[2] if found else stem.rpartition("/")[2])
        if class_names[-1] in class_names[:-1]:
            raise InputError(f"{path} is a second file for {show(class_names[-1])}. Name one run's folder.")
    classes, label = coded_classes(class_names, Origin(origin.name))
    names, image = coded(table.names, origin, "image")
    images = named_images(list(map(str, names)), listed=False)
    boxes, shapes = _geometry(table.numbers[:, 1:], origin)
    score = finite(table.numbers[:, 0].copy(), origin, "score")
    unfit: dict[Role, str] = {"truth": f"{origin.name} holds DOTA results. Give the labels first."}
    return Dataset(
        origin, images, classes, image, label[table.file], boxes, score, unfit=unfit, shapes=shapes
    )


def _geometry(numbers: Floats, origin: Origin) -> tuple[Floats, Polygons | None]:
    """The upright box, as corners, and the quadrilateral if there is one."""
    numbers = finite(np.ascontiguousarray(numbers), origin, "box")
    if numbers.shape[1] == 4:
        return numbers, None
    points = numbers.reshape(-1, 4, 2)
    return np.hstack([points.min(axis=1), points.max(axis=1)]), Polygons.of_corners(numbers)


def _are_numbers(words: list[str]) -> bool:
    return all(number_in(word) is not None for word in words)


def _lines(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """The lines that are neither blank, a comment nor DOTA's header, each with its number and words."""
    for number, line in enumerate(text.splitlines(), 1):
        words = line.split()
        if "," in line or ";" in line or '"' in line:
            # A comma between digits is a decimal mark, unless nothing else separates the numbers.
            marks = r'[\s;"]+' if len(words) > 5 or ";" in line else r'[\s,"]+'
            words = [word for part in re.split(marks, line) if (word := part.strip(","))]
        if words and words[0][0] != "#" and (":" not in line or not _HEADER.match(line)):
            yield number, line, words


def _first_row(files: Files) -> list[str]:
    return next((words for _, line, words in _lines(files.head[:4000]) if not is_title(line)), [])


def _table(files: Files, parse: Callable[[str, str], _FileRows | None]) -> _Table:
    """`parse` takes a file's path and text, and gives None for one that is not DOTA's."""
    found = [
        (path, stem, rows) for path, stem, data in files.contents() if (rows := parse(path, decoded(data)))
    ]
    if not found:
        raise InputError(f"{files.name} holds no DOTA labels or results. Check the path and the format.")
    paths, stems, parts = zip(*found, strict=True)
    file = np.repeat(np.arange(len(paths), dtype=np.int32), [len(part.names) for part in parts])
    lines = np.concatenate([part.lines for part in parts])
    origin = Origin(files.name, unit="line", number=lines, files=paths, file=file)
    names = [name for part in parts for name in part.names]
    return _Table(origin, list(stems), file, names, np.concatenate([part.numbers for part in parts]))


def _plain_results(text: str, width: int) -> _FileRows | None:
    """In one step, if every line is a name and numbers with only spaces between, as programs write them."""
    if not text.strip() or any(mark in text for mark in '#",;'):
        return None
    lines = text.rstrip().splitlines()
    try:
        rows = np.loadtxt(lines, [("name", object), ("numbers", float, width)], comments=None, ndmin=1)
    except ValueError:
        return None
    numbers = np.arange(1, len(lines) + 1, dtype=np.int32)
    return _FileRows(numbers, rows["name"].tolist(), rows["numbers"]) if len(rows) == len(lines) else None


def _file_rows(path: str, text: str, split: Split, width: int, wanted: str) -> _FileRows | None:
    lines: list[int] = []
    names, cells, stray = [], [], None
    for number, line, words in _lines(text):
        row = split(words)
        if row is None or (not lines and not _are_numbers(row[1]) and is_title(line)):
            stray = number, line
            if lines or not (is_title(line) or is_companion(path)):
                break
            continue
        stray = None
        lines.append(number)
        names.append(row[0])
        cells += row[1]
    if stray and not lines and is_companion(path):
        return None
    if stray:
        raise InputError(
            f"{path}: line {stray[0]}: expected {wanted}, but found {show(stray[1].strip())}. "
            "Correct the line, or move the file if it is not DOTA's."
        )
    numbers = parse_numbers(
        cells, lambda at, why: InputError(f"{path}: line {lines[at // width]}: a number {why}")
    )
    return _FileRows(np.array(lines, np.int32), names, numbers.reshape(-1, width))
