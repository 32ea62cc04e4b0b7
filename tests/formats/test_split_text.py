"""The kernel that cuts text into cells, against Python's csv, str.split and float."""

import csv
import io
import math

import pytest
from format_samples import rows_of, write
from hypothesis import example, given
from hypothesis import strategies as st

import detect_eval as de
from detect_eval.formats import split_text
from detect_eval.formats.spans import coded_in, numbers_in, texts_in
from detect_eval.formats.split_text import SplitText


def cells_by_row(split):
    cells = texts_in(split.data, split.spans)
    return [cells[first : first + count] for first, count in zip(split.firsts, split.counts, strict=True)]


@given(st.text('ab1é ,;\t"\r\n', max_size=40), st.sampled_from(",;\t"))
def test_cells_are_those_of_the_csv_module(text, separator):
    text += "\n"
    split = SplitText(text.encode(), separator)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        expected = [row or [""] for row in reader]
    except csv.Error:
        assert split.end < len(split.data)
        return
    unquoted = [
        [cell[1:-1].replace('""', '"') if cell[:1] == '"' else cell for cell in row]
        for row in cells_by_row(split)
    ]
    assert (unquoted, split.end) == (expected, len(split.data))


@given(st.text('ab1é ,\t"\r\n', max_size=40))
def test_words_are_those_of_split(text):
    split, lines = SplitText(f"{text}\n".encode()), f"{text}\n".splitlines()
    assert cells_by_row(split) == [line.split() for line in lines]
    numbers = [number for number, line in enumerate(lines, 1) for _ in line.split()]
    assert split.line_numbers(split.spans[:, 0]).tolist() == numbers


@given(
    st.from_regex(r"-?[0-9]{0,20}\.?[0-9]{0,20}([eE][+-]?[0-9]{1,3})?", fullmatch=True)
    | st.floats().map(repr)
)
@example("9007199254740993")
@example("0.1234567890123456")
@example("1e")
@example("1.2.3")
@example("0x10")
def test_numbers_are_rounded_as_python_rounds_them(word):
    split = SplitText(f"{word}\n".encode(), ",")
    try:
        expected = math.nan if "n" in word else float(word)
    except ValueError:
        expected = math.nan
    assert repr(numbers_in(split.data, split.spans).item()) == repr(expected)


def test_many_distinct_cells():
    words = [f"w{number % 9001}" for number in range(20_000)]
    split = SplitText(f"{' '.join(words)}\n".encode())
    cells = coded_in(split.data, split.spans)
    assert (len(cells.values), cells.tolist()) == (9001, words)


@pytest.mark.parametrize("step", [1, 7, 40])
def test_the_size_of_a_step_makes_no_difference(step, monkeypatch, tmp_path):
    monkeypatch.setattr(split_text, "BYTES_PER_STEP", step)
    text = "image,class,x1,y1,x2,y2\r\n" + "".join(f'a,"c\n{at}",{at},2,9,6\r\n\r\n' for at in range(5))
    dataset = de.read(write(tmp_path / "a.csv", text))
    assert rows_of(dataset) == [("a", f"c\n{at}", at, 2, 9 - at, 4) for at in range(5)]
    assert dataset.origin.number.tolist() == [2, 5, 8, 11, 14]


def test_plain_and_untidy_rows_keep_their_order_and_lines(tmp_path):
    write(tmp_path / "a.txt", "cat 1 2 3 4\r")
    write(tmp_path / "b.txt", "Boxes\n\nbig cat 2 2 3 4\ncat 3 2 3 4\ndog\u00a04 2 3 4 \n".encode("utf-16"))
    dataset = de.read(tmp_path, box_format="xywh")
    expected = [("a", "cat", 1), ("b", "big cat", 2), ("b", "cat", 3), ("b", "dog", 4)]
    assert ([row[:3] for row in rows_of(dataset)], dataset.origin.number.tolist()) == (expected, [1, 3, 4, 5])
