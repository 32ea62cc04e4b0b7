"""Rows that sum or average a table are no objects, and an image may still be called total."""

import pandas as pd
import pytest
from format_samples import rows_of, write

import detect_eval as de

HEADER = "image,class,xmin,ymin,xmax,ymax\n"
ROWS = "a.jpg,1,10,10,60,60\nb.jpg,2,20,20,90,90\nc.jpg,2,31,31,99,99\n"
BOXES = [[10, 10, 50, 50], [20, 20, 70, 70], [31, 31, 68, 68]]


def read_csv(tmp_path, rows):
    return de.read(write(tmp_path / "t.csv", HEADER + rows))


@pytest.mark.parametrize(
    "rows",
    [
        ROWS + "Total,5,61,61,249,249\n",
        ROWS + "Total,3,61,61,249,249\n",
        ROWS + "Total,3,,,249,249\n",
        ROWS + "Average,1.67,20.33,20.33,83,83\n",
        ROWS + "Mean,2,20,20,83,83\nSum,5,61,61,249,249\n",
        ROWS + "Total,5,61,61,249,249\nMean,2.5,30.5,30.5,124.5,124.5\n",
        "Total,5,61,61,249,249\n" + ROWS,
        ROWS.replace("c.jpg", "b.jpg Total,3,30,30,150,150\nc.jpg") + "Grand Total,5,61,61,249,249\n",
    ],
)
def test_named_totals_are_left_out(tmp_path, rows):
    dataset = read_csv(tmp_path, rows)
    assert dataset.boxes.tolist() == BOXES
    assert (dataset.images.texts, dataset.classes.ids.tolist()) == (["a.jpg", "b.jpg", "c.jpg"], [1, 2])


@pytest.mark.parametrize("images", [["a.jpg", "b.jpg", "c.jpg"], [1.0, 2.0, 4.0]])
@pytest.mark.parametrize("classes", [["cat", "dog", "dog"], [1.0, 2.0, 2.0]])
@pytest.mark.parametrize("steps", [["sum"], ["numbers"], ["mean"], ["numbers", "mean"]])
def test_totals_as_pandas_adds_them(tmp_path, images, classes, steps):
    frame = pd.DataFrame(BOXES, columns=["left", "top", "w", "h"]).astype(float)
    frame = frame.assign(image=images, label=classes, score=[0.9, 0.8, 0.6])
    clean = rows_of(de.read(frame))
    for step in steps:
        frame.loc[step] = (
            frame.mean(numeric_only=True) if step == "mean" else frame.sum(numeric_only=step != "sum")
        )
    assert rows_of(de.read(frame)) == clean
    path = write(tmp_path / "t.csv", frame.to_csv(float_format="%.12g"))
    assert rows_of(de.read(path)) == clean


@pytest.mark.parametrize(
    "last",
    ["total,1,5,5,40,40", "Total,7,5,5,40,40", "total,2,100,100,300,300", "total.jpg,1,61,61,249,249"],
)
def test_an_image_called_total_is_read(tmp_path, last):
    dataset = read_csv(tmp_path, ROWS + last)
    assert len(dataset) == 4 and dataset.images.texts[-1] == last.partition(",")[0]


def test_boxes_that_add_up_by_chance_are_objects(tmp_path):
    assert len(read_csv(tmp_path, "1,1,1,1,2,2\n2,1,2,2,4,4\n3,1,3,3,6,6\n")) == 3
    assert len(read_csv(tmp_path, "1,1,0,0,2,2\n1,1,2,2,4,4\n1,1,1,1,3,3\n")) == 3
    assert len(read_csv(tmp_path, "a,1,1,1,2,2\nb,1,1,1,2,2\ntotal,1,1,1,2,2\n")) == 3


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        (ROWS + "Total,9,161,161,549,549", 5),
        (ROWS + "Total,2,61,61,249,200", 5),
        (ROWS + "Summe,3,61,61,249,249", 5),
        (ROWS + "Mittel,1.67,20.33,20.33,83,83", 5),
        (ROWS + "Summe,5,61,61,249,249", 5),
        ("a,1,1,2,3,4\nTotal,1,1,2,3,4", 3),
        ("1,1,1,1,2,2\n2,2,2,2,4,4\n3,3,3,3,6,6", 4),
    ],
)
def test_a_doubtful_row_is_an_error(tmp_path, rows, line):
    with pytest.raises(de.InputError, match=f"line {line}: .*row of totals. Remove the row, or"):
        read_csv(tmp_path, rows)
