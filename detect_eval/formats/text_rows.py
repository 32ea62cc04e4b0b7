"""Folders with a text file an image, where a row is a class followed by numbers."""

import re
from array import array
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Flags, Floats, Origin, Rows
from detect_eval.errors import InputError, show
from detect_eval.formats.cells import coded_classes, finite, lacking_scores, named_images, scores_of
from detect_eval.formats.files import Files, decoded, is_companion
from detect_eval.formats.numerals import number_in

LEAST_NUMBERS = 4


@dataclass(frozen=True)
class TextRows:
    origin: Origin
    image_names: list[str]
    image: Rows
    labels: list[str]
    numbers: Floats
    """Those of all rows, one after the other."""
    starts: NDArray[np.intp]
    counts: NDArray[np.intp]
    difficult: Flags | None
    titles: list[str]
    """The distinct lines above the rows."""

    def columns(self, first: int, count: int) -> Floats:
        return self.numbers.take(self.starts[:, None] + np.arange(first, first + count))

    def require(self, is_right: Flags, wanted: str) -> None:
        if not is_right.all():
            row = np.argmin(is_right)
            raise self.origin.error(row, f"{self.counts[row]} numbers follow the class. {wanted}")

    def dataset(self, boxes: Floats, scores: Floats | None, where_score_goes: str) -> Dataset:
        classes, label = coded_classes(self.labels, self.origin)
        if scores is None and self.labels:
            unfit = lacking_scores(self.origin.name, f"Write each score {where_score_goes}")
        else:
            scores, unfit = scores_of(np.empty(0) if scores is None else scores, self.origin)
        images = named_images(self.image_names, listed=False)
        boxes = finite(boxes, self.origin, "box")
        return Dataset(
            self.origin, images, classes, self.image, label, boxes, scores, ignore=self.difficult, unfit=unfit
        )


def split_row(line: str) -> tuple[str, list[float], bool]:
    """A row as people write it: its class (spaces allowed), its numbers and whether it is difficult."""
    words = line.partition(" #")[0].replace(";", " ").split()
    if len(words) <= LEAST_NUMBERS or any(word.endswith(",") for word in words):
        words = " ".join(words).replace(",", " ").split()
    is_difficult = bool(words) and words[-1].lower() == "difficult"
    words = words[:-1] if is_difficult else words
    numbers = []
    while len(words) > 1 and (number := number_in(words[-1].replace(",", "."))) is not None:
        numbers.append(number)
        words.pop()
    return " ".join(words).strip('"'), numbers[::-1], is_difficult


def first_row(files: Files) -> tuple[str, list[float]] | None:
    """The class and numbers of the first row, if these are text files with such rows."""
    if files.suffix != ".txt" or files.head.startswith(("{", "[", "<")):
        return None
    rows = (split_row(line)[:2] for line in files.head.splitlines()[:20] if not line.startswith("#"))
    return next((row for row in rows if len(row[1]) >= LEAST_NUMBERS), None)


def is_title(line: str) -> bool:
    """Words, and not a row that has lost a number or two."""
    words = re.split(r"[\s,;]+", line.strip())
    return 2 * sum(number_in(word) is not None for word in words) < len(words) - (len(words) > 3)


def read_rows(files: Files) -> TextRows:
    paths: list[str] = []
    image_names: list[str] = []
    labels: list[str] = []
    numbers, counts, lines, ends = array("d"), array("q"), array("i"), array("q")
    difficult = []
    titles: dict[str, bool] = {}  # and whether rows followed anywhere
    wordy = {}
    for path, image_name, data in files.contents():
        first, above = len(labels), []
        for line_number, line in enumerate(decoded(data).splitlines(), 1):
            words = line.split()
            try:
                label, row = words[0], list(map(float, words[1:]))
            except (IndexError, ValueError):
                row = []
            if len(row) < LEAST_NUMBERS or label[0] in '#"':
                if not line.strip(" \t,;\u00a0\ufeff\x1a") or line.lstrip().startswith("#"):
                    continue
                label, row, is_difficult = split_row(line)
                if len(row) < LEAST_NUMBERS:
                    if len(labels) == first and (is_title(line) or is_companion(path)):
                        above.append(line.strip())
                        continue
                    raise _not_a_row(path, line_number, line)
                if is_difficult:
                    difficult.append(len(labels))
            labels.append(label)
            numbers.fromlist(row)
            counts.append(len(row))
            lines.append(line_number)
        if len(labels) > first:
            titles |= dict.fromkeys(above, True)
        elif above and is_companion(path):
            continue
        elif above:
            wordy[above[-1]] = path
        paths.append(path)
        image_names.append(image_name)
        ends.append(len(labels))
    for line, path in wordy.items():
        if line not in titles:  # only a header that other files have too can stand over no rows
            raise _not_a_row(path, 1, line)

    image = np.repeat(np.arange(len(paths), dtype=np.int32), np.diff(ends, prepend=0).astype(np.intp))
    origin = Origin(files.name, unit="line", number=np.array(lines, np.int32), files=paths, file=image)
    if len(set(image_names)) < len(image_names):
        twin = Counter(image_names).most_common(1)[0][0]
        raise InputError(f"{files.name} has two files for the image {show(twin)}. Remove one.")
    sizes = np.array(counts, np.intp)
    flagged = np.isin(np.arange(len(labels)), difficult) if difficult else None
    starts = np.cumsum(sizes) - sizes
    return TextRows(
        origin, image_names, image, labels, np.array(numbers), starts, sizes, flagged, list(titles)
    )


def _not_a_row(path: str, line_number: int, line: str) -> InputError:
    return InputError(
        f"{path}: line {line_number}: expected a class and at least {LEAST_NUMBERS} numbers, but found "
        f"{show(line.strip())}. Correct the line, or move the file if it holds no labels."
    )
