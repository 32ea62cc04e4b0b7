"""Rows of corners as the devkits of Pascal VOC and DOTA have them, above all results with a file a class."""

import re
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from detect_eval.dataset import Dataset, Floats, Origin, Role
from detect_eval.errors import InputError, show
from detect_eval.formats.cells import coded, coded_classes, finite, named_images
from detect_eval.formats.coded import Coded
from detect_eval.formats.file_sets import Files
from detect_eval.formats.numerals import is_number
from detect_eval.formats.text_rows import Form, Row, TextRows, read_rows, words_of
from detect_eval.shapes import Polygons


def read_results(
    files: Files,
    box_numbers: int,
    naming: tuple[str, str] | None,
    cut: Callable[[str, int], list[str]] = words_of,
) -> Dataset:
    """Rows of an image, a score and corners.

    `naming` is the pattern of a file's name, with the group "class", and the same in words. Without it, a
    file is named after its class. `cut` gives a line's words, or none to pass it over.
    """
    width, wanted = box_numbers + 1, f"an image's name, a score and {box_numbers} corner numbers"
    rows = required_rows(
        files, Form(wanted, 0, range(width, width + 1), partial(split_result, width=width, cut=cut))
    )
    origin, class_names = rows.origin, []
    pattern, in_words = naming or (r"(?s)(?:.*/)?(?P<class>.*)", "")
    for path, stem in zip(origin.files, rows.stems, strict=True):
        if not (found := re.fullmatch(pattern, stem)):
            raise InputError(f"{path} is not named like the other results, {in_words}. Rename or move it.")
        if found["class"] in class_names:
            raise InputError(f"{path} is a second file for {show(found['class'])}. Name one run's folder.")
        class_names.append(found["class"])
    classes, label = coded_classes(Coded.of(class_names), Origin(origin.name))
    names, image = coded(rows.labels, origin, "image")
    images = named_images(list(map(str, names)), listed=False)
    boxes, shapes = geometry(rows.columns(1, box_numbers), origin)
    score = finite(rows.numbers[rows.starts], origin, "score")
    unfit: dict[Role, str] = {"truth": f"{origin.name} holds results. Give the labels first."}
    return Dataset(origin, images, classes, image, label[rows.file], boxes, score, unfit=unfit, shapes=shapes)


def required_rows(files: Files, form: Form) -> TextRows:
    if not (rows := read_rows(files, form)).stems:
        raise InputError(f"{files.name} holds no labels or results. Check the path and the format.")
    return rows


def geometry(numbers: Floats, origin: Origin) -> tuple[Floats, Polygons | None]:
    """The upright box, as corners, and the quadrilateral if there is one."""
    numbers = finite(np.ascontiguousarray(numbers), origin, "box")
    if numbers.shape[1] == 4:
        return numbers, None
    sides = [reduce(end, numbers.T[axis::2]) for end in (np.minimum, np.maximum) for axis in (0, 1)]
    return np.stack(sides, axis=1), Polygons.of_corners(numbers)


def are_numbers(words: list[str]) -> bool:
    return all(map(is_number, words))


def split_result(line: str, width: int, cut: Callable[[str, int], list[str]] = words_of) -> Row | None:
    if not (words := cut(line, width)):
        return None
    name, numbers = words[:-width], words[-width:]
    is_sound = len(name) == 1 or (name and not are_numbers(name[1:2]))
    return " ".join(name), numbers if is_sound and are_numbers(numbers) else [], False
