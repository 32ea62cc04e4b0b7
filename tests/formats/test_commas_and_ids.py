"""Commas in text rows, and columns that could be taken for ids or sizes."""

import json

import numpy as np
import pandas as pd
import pytest
from format_samples import write
from support import FIXTURES

import detect_eval as de

SQUARE = "0 0 90 0 90 90 0 90"


def read_text(tmp_path, *rows, name="a.txt", **options):
    write(tmp_path / "labels" / name, "\n".join(rows))
    return de.read(tmp_path / "labels", **options)


@pytest.mark.parametrize("ending", ["plane, 1", "plane,1", "plane; 1", "plane;1", "plane , 1", '"plane" 1'])
def test_a_separator_is_no_part_of_a_dota_class(tmp_path, ending):
    labels = read_text(tmp_path, f"{SQUARE} plane 0", f"{SQUARE} {ending}")
    assert (labels.classes.labels.tolist(), labels.ignore.tolist()) == (["plane"], [False, True])


@pytest.mark.parametrize("start", ["a, 0.9", "a,0.9", "a; 0,9"])
def test_a_separator_is_no_part_of_a_dota_image(tmp_path, start):
    results = read_text(tmp_path, f"a 0.5 {SQUARE}", f"{start} {SQUARE}", name="Task1_plane.txt")
    assert (results.images.texts, results.scores.tolist()) == (["a"], [0.5, 0.9])


@pytest.mark.parametrize(
    "row",
    [
        "cat, 0.9 10.5 10 20 20",
        "cat,0.9 10.5 10 20 20",
        "cat, 0,9 10,5 10 20 20",
        "cat; 0,9; 10,5; 10; 20; 20",
        "cat, 0.9, 10.5, 10, 20, 20",
        "cat,0.9,10.5,10,20,20",
        "cat 0.9 10.5,10 20,20",
    ],
)
def test_commas_as_separators_and_as_decimal_marks(tmp_path, row):
    found = read_text(tmp_path, "cat 0.5 1 1 2 2", row, box_format="xywh")
    assert found.classes.labels.tolist() == ["cat"]
    assert (found.scores[1], found.boxes[1].tolist()) == (0.9, [10.5, 10, 20, 20])


@pytest.mark.parametrize(
    ("row", "left"),
    [("cat 0.9 1,200 50 70 70", 1200), ("cat 1 1,200.5 50 70 70", 1200.5), ("cat 0,9 1,200 50 70 70", 1.2)],
)
def test_other_numbers_show_what_a_comma_means(tmp_path, row, left):
    assert read_text(tmp_path, row, box_format="xywh").boxes[0, 0] == left


@pytest.mark.parametrize(
    "rows",
    [
        ["cat 1 2 3 4", "cat 1,200 50 70 70"],
        [f"{SQUARE} plane 0", "1,200 0 1,300 0 1,300 90 1,200 90 plane 0"],
    ],
)
def test_a_comma_with_two_meanings_is_refused(tmp_path, rows):
    with pytest.raises(de.InputError, match=r"line 2: a number is '1,200', which may mean 1200 or 1\.2"):
        read_text(tmp_path, *rows, **({"box_format": "xywh"} if "cat" in rows[0] else {}))


def named(tmp_path, names):
    classes = read_text(tmp_path, "1 .5 .5 .2 .2", names=names).classes
    return dict(zip(classes.ids.tolist(), classes.labels.tolist(), strict=True))


@pytest.mark.parametrize("header", [",class,name", ",label,name", "index,number,name"])
def test_row_numbers_are_no_ids_beside_other_numbers(tmp_path, header):
    with pytest.raises(de.InputError, match="the ids may be the row numbers or the column"):
        named(tmp_path, write(tmp_path / "names.csv", f"{header}\n0,1,cat\n1,2,dog"))


def test_a_column_of_ids_goes_before_the_row_numbers(tmp_path):
    names = write(tmp_path / "names.csv", "index,cat_id,name\n0,1,cat\n1,2,dog")
    assert named(tmp_path, names) == {1: "cat", 2: "dog"}


def test_a_series_of_names_keeps_its_index(tmp_path):
    assert named(tmp_path, pd.Series({1: "cat", 2: "dog"})) == {1: "cat", 2: "dog"}
    assert named(tmp_path, pd.Series(["cat", "dog"])) == {0: "cat", 1: "dog"}


def test_an_id_with_two_names_is_refused(tmp_path):
    with pytest.raises(de.InputError, match="gives the id 1 to 'cat' and 'dog'"):
        named(tmp_path, write(tmp_path / "names.csv", "id,name\n1,cat\n1,dog"))


def test_a_box_that_fills_its_image_leaves_the_size_known(tmp_path):
    rows = [
        "filename,width,height,class,xmin,ymin,xmax,ymax",
        "a.jpg,64,48,room,0,0,64,48",
        "a.jpg,64,48,cat,1,2,9,9",
    ]
    assert de.read(write(tmp_path / "boxes.csv", "\n".join(rows))).images.sizes.tolist() == [[64, 48]]


def test_a_label_studio_project_that_is_partly_annotated_is_both_sides(tmp_path):
    value = {"x": 10, "y": 10, "width": 20, "height": 20, "rectanglelabels": ["cat"]}
    region = {"type": "rectanglelabels", "from_name": "label", "original_width": 200, "original_height": 100}
    version = {"result": [region | {"value": value}], "score": 0.9}
    tasks = [
        {"data": {"image": "a.jpg"}, "annotations": [version], "predictions": [version]},
        {"data": {"image": "b.jpg"}, "annotations": [], "predictions": [version]},
    ]
    export = write(tmp_path / "export.json", json.dumps(tasks))
    result = de.evaluate(export, export)
    assert (result.metrics["AP"], len(result.predictions)) == (1, 1)
    assert any("left out 1 task that nobody annotated" in notice for notice in result.notices)


def test_rows_chosen_before_the_shapes_were_read():
    some = de.read(FIXTURES / "predictions" / "color.json")[np.arange(50)]
    with pytest.raises(de.InputError, match="Read it with task='segm' before you choose rows"):
        de.evaluate(FIXTURES / "truth.json", some, task="segm")
