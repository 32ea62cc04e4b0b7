"""Folders of text files in which a row is a name, such as a class, and some numbers."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from detect_eval.dataset import Dataset, Flags, Floats, Origin, Rows
from detect_eval.errors import InputError, show
from detect_eval.formats.cells import coded_classes, finite, lacking_scores, named_images, scores_of
from detect_eval.formats.coded import Coded
from detect_eval.formats.file_sets import Files, is_companion
from detect_eval.formats.files import as_utf8
from detect_eval.formats.numerals import is_number, number_in, parse_numbers, rough_number
from detect_eval.formats.spans import Indexes, coded_in, numbers_in, texts_in
from detect_eval.formats.split_text import SplitText
from detect_eval.structs import struct

LEAST_NUMBERS = 4

Row: TypeAlias = tuple[str, list[str], bool]
"""A name, the numbers as written, and whether it is marked as difficult."""


@struct
class Form:
    """What a format's rows look like."""

    wanted: str
    """The same in words."""
    name_at: int
    counts: range
    """How many numbers a row may have."""
    split: Callable[[str], Row | None]
    """For a line that is not just those, with spaces between. None if it is to be passed over."""


@struct
class TextRows:
    origin: Origin
    stems: list[str]
    """Of the files."""
    file: Rows
    labels: Coded
    numbers: Floats
    """Each row has `counts` of them from `starts` on."""
    starts: Indexes
    counts: Indexes
    difficult: Flags | None
    titles: list[str]
    """The distinct lines above the rows."""

    def columns(self, first: int, count: int) -> Floats:
        if not len(self.starts):
            return np.empty((0, count))
        return sliding_window_view(self.numbers[first:], count)[self.starts]

    def require(self, is_right: Flags, wanted: str) -> None:
        if not is_right.all():
            row = np.argmin(is_right)
            raise self.origin.error(row, f"{self.counts[row]} numbers follow the class. {wanted}")

    def dataset(self, boxes: Floats, scores: Floats | None, where_score_goes: str) -> Dataset:
        classes, label = coded_classes(self.labels, self.origin)
        if scores is None and len(self.labels):
            unfit = lacking_scores(self.origin.name, f"Write each score {where_score_goes}")
        else:
            scores, unfit = scores_of(np.empty(0) if scores is None else scores, self.origin)
        images = named_images(self.stems, listed=False)
        boxes = finite(boxes, self.origin, "box")
        return Dataset(
            self.origin, images, classes, self.file, label, boxes, scores, ignore=self.difficult, unfit=unfit
        )


def words_of(line: str, least_numbers: int) -> list[str]:
    """A comma between digits belongs to its number, unless commas evidently separate this line's numbers."""
    line = line.partition(" #")[0].replace(";", " ").replace('"', " ")
    if "," not in line:
        return line.split()
    words = re.sub(r"(?<=[^\d\s,+-]),+(?![^\W\d])|(?<!\S),+(?!\d)", " ", line).split()
    if any(word.endswith(",") for word in words) or sum(map(is_number, words)) < least_numbers:
        return line.replace(",", " ").split()
    return words


def split_row(line: str) -> Row:
    """A row as people write it: its class (spaces allowed), its numbers and whether it is difficult."""
    words = words_of(line, LEAST_NUMBERS)
    is_difficult = bool(words) and words[-1].lower() == "difficult"
    words = words[:-1] if is_difficult else words
    name_end = len(words)
    while name_end > 1 and is_number(words[name_end - 1]):
        name_end -= 1
    return " ".join(words[:name_end]), words[name_end:], is_difficult


def first_row(files: Files) -> tuple[str, list[float]] | None:
    """The class and numbers of the first row, if these are text files with such rows."""
    if files.suffix != ".txt" or files.head.startswith(("{", "[", "<")):
        return None
    rows = (split_row(line)[:2] for line in files.head.splitlines()[:20] if not line.startswith("#"))
    for name, words in rows:
        if len(words) >= LEAST_NUMBERS:
            return name, [rough_number(word) or 0 for word in words]
    return None


def is_title(line: str) -> bool:
    """Words, and not a row that has lost a number or two."""
    words = line.replace(",", " ").replace(";", " ").split()
    return 2 * sum(number_in(word) is not None for word in words) < len(words) - (len(words) > 3)


CLASS_FIRST = Form(f"a class and at least {LEAST_NUMBERS} numbers", 0, range(LEAST_NUMBERS, 2**31), split_row)


def read_rows(files: Files, form: Form = CLASS_FIRST) -> TextRows:
    """All files are cut into words at once. Only the lines that are no plain rows are read one by one."""
    text, firsts, counts, origin, file = _lines(files)
    labels, numbers, is_row = _plain_rows(text, firsts, counts - 1, form)
    odd = np.flatnonzero(~is_row)
    odd_spans = np.stack([text.spans[firsts[odd], 0], text.spans[firsts[odd] + counts[odd] - 1, 1]], axis=1)
    starts, counts, is_difficult = firsts + 1, counts - 1, np.zeros(len(file), bool)
    further: list[str] = []
    further_lines: list[int] = []
    others: dict[int, str] = {}
    code_of = {name: code for code, name in enumerate(labels.values)}
    for at, line in zip(odd.tolist(), texts_in(text.data, odd_spans), strict=True):
        is_blank = not line.strip(" \t,;\u00a0\ufeff\x1a") or line.lstrip().startswith("#")
        if is_blank or (row := form.split(line)) is None:
            continue
        if len(row[1]) not in form.counts:
            others[at] = line.strip()
            continue
        labels.codes[at] = code_of.setdefault(row[0], len(code_of))
        starts[at], counts[at] = len(numbers) + len(further), len(row[1])
        is_row[at], is_difficult[at] = True, row[2]
        further += row[1]
        further_lines += [at] * len(row[1])
    if further:
        read = parse_numbers(further, lambda at, cause: origin.error(further_lines[at], f"a number {cause}"))
        numbers = np.concatenate([numbers, read])

    titles, is_labels = _titles(others, origin, file, is_row, form)
    stems, paths = (list(compress(names, is_labels.tolist())) for names in (files.stems, files.paths))
    if len(set(stems)) < len(stems):
        twin = Counter(stems).most_common(1)[0][0]
        raise InputError(f"{files.name} has two files for the image {show(twin)}. Remove one.")
    if len(odd):
        labels = Coded(list(code_of), labels.codes)[is_row]
        file = (np.cumsum(is_labels, dtype=np.int32) - 1)[file[is_row]]
        origin = replace(origin.of_rows(is_row, len(is_row)), files=paths, file=file)
        starts, counts, is_difficult = starts[is_row], counts[is_row], is_difficult[is_row]
    difficult = is_difficult if is_difficult.any() else None
    return TextRows(origin, stems, file, labels, numbers, starts, counts, difficult, titles)


def _lines(files: Files) -> tuple[SplitText, Indexes, Indexes, Origin, Rows]:
    """The files' text. For each line with words: its first, their count, its place and its file."""
    joined, file_starts = bytearray(), []
    for _, data in files.contents():
        file_starts.append(len(joined))
        joined += as_utf8(data)
        joined += b"\n"
    text = SplitText(joined or b"\n")
    lines = np.flatnonzero(text.counts)
    lines_before = text.line_numbers(np.array(file_starts, np.int64)) - 1
    lines_in_file = np.diff(np.searchsorted(lines, lines_before), append=len(lines))
    file = np.arange(len(file_starts), dtype=np.int32).repeat(lines_in_file)
    number = lines.astype(np.int32) - (lines_before - 1).repeat(lines_in_file)
    origin = Origin(files.name, unit="line", number=number, files=files.paths, file=file)
    return text, text.firsts.take(lines), text.counts.take(lines), origin, file


def _plain_rows(text: SplitText, firsts: Indexes, counts: Indexes, form: Form) -> tuple[Coded, Floats, Flags]:
    """Each line's name, each word's number (with the name's place moved first), and which lines are rows."""
    numbers = numbers_in(text.data, text.spans)
    names = coded_in(text.data, text.spans.take(firsts + np.minimum(form.name_at, counts), axis=0))
    is_row = (counts >= form.counts.start) & (counts < form.counts.stop) & names.where(_is_one_word)
    moved = firsts[is_row]
    for place in range(form.name_at, 0, -1):
        numbers[moved + place] = numbers[moved + (place - 1)]
    numbers[moved] = 0
    is_row[np.searchsorted(firsts, np.flatnonzero(np.isnan(numbers)), "right") - 1] = False
    return names, numbers, is_row


def _is_one_word(name: str) -> bool:
    return name.isalnum() or (name[0] != "#" and words_of(name, 0) == [name])


def _titles(
    others: dict[int, str], origin: Origin, file: Rows, is_row: Flags, form: Form
) -> tuple[list[str], Flags]:
    """The titles among the lines that are no rows, and which files hold labels. Other lines are errors."""
    is_labels = np.ones(len(origin.files), bool)
    if not others:
        return [], is_labels
    first_row = np.full(len(origin.files), len(is_row))
    np.minimum.at(first_row, file[is_row], np.flatnonzero(is_row))
    titles, over_nothing = {}, {}
    for at, line in others.items():
        own = file[at]
        may_be_notes = is_companion(origin.files[own])
        if at > first_row[own] or not (may_be_notes or is_title(line)):
            raise _not_a_row(origin, at, line, form)
        if first_row[own] < len(is_row):
            titles[line] = at
        elif may_be_notes:
            is_labels[own] = False
        else:
            over_nothing[own] = at
    for at in over_nothing.values():
        if others[at] not in titles:  # only a header that other files have too can stand over no rows
            raise _not_a_row(origin, at, others[at], form)
    return list(titles), is_labels


def _not_a_row(origin: Origin, at: int, line: str, form: Form) -> InputError:
    remedy = "Correct the line, or move the file if it holds no labels."
    return origin.error(at, f"expected {form.wanted}, but found {show(line.strip())}. {remedy}")
