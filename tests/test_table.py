import csv

import numpy as np
import pandas as pd
import pytest
from support import prediction, random_scene, truth_of

import detect_eval as de
from detect_eval import arrays
from detect_eval import table as table_module

BOX = [0, 0, 10, 10]


@pytest.mark.parametrize("name", ["per_class", "per_image", "matches"])
def test_tables_reach_pandas_directly_and_through_csv(name, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "ROWS_PER_BLOCK", 4)
    result = de.evaluate(*random_scene(0))
    table = result.per_class if name == "per_class" else getattr(result, name)()
    frame = pd.DataFrame(table)
    assert frame.shape == (len(table), len(table.columns))
    table.to_csv(tmp_path / "table.csv")
    read = pd.read_csv(tmp_path / "table.csv")
    pd.testing.assert_frame_equal(read, frame, rtol=1e-12)


def csv_rows(columns, folder):
    de.Table(columns).to_csv(folder / "table.csv")
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))[1:]


def test_floats_are_written_as_python_writes_them(tmp_path):
    rng = np.random.default_rng(0)
    spread = rng.normal(size=30_000) * 10.0 ** rng.integers(-7, 18, 30_000)
    edges = np.concatenate([2.0 ** np.arange(-20, 60), 10.0 ** np.arange(-6, 18)])
    kinds = [spread, spread.astype(np.float32), spread.round(2) + 0, edges, [0, np.inf, -np.inf, 5e-324]]
    values = np.concatenate([*kinds, np.nextafter(edges, 0), np.nextafter(edges, np.inf)])
    assert csv_rows({"value": values}, tmp_path) == [[repr(value)] for value in values.tolist()]


def test_integers_flags_and_odd_objects_keep_their_values(tmp_path):
    integers = [0, -7, 10**15 - 1, 2**63 - 1, -(2**63)]
    objects = np.array([None, 1, 1.0, True, 10**30], object)
    rows = csv_rows({"integer": integers, "object": objects, "flag": np.array(integers) > 0}, tmp_path)
    assert [int(row[0]) for row in rows] == integers
    assert [row[1] for row in rows] == ["", "1", "1.0", "True", str(10**30)]
    assert [row[2] for row in rows] == ["False", "False", "True", "True", "False"]
    assert csv_rows({"alone": [np.nan, 1]}, tmp_path) == [[""], ["1.0"]]
    assert csv_rows({"empty": []}, tmp_path) == []


def test_no_text_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    formulas, others = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", " =1"], ['a,"b"\nc', "แมว", "a;=1"]
    de.Table({"=name": formulas + others, "value": [-1.5] * 8 + [np.nan]}).to_csv(tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        names, values = zip(*csv.reader(file), strict=True)
    assert list(names) == [f"'{text}" for text in ["=name", *formulas]] + others
    assert list(values) == ["value", *["-1.5"] * 8, ""]


def test_rows_columns_and_filters():
    table = de.Table({"label": ["cat", "dog", "cat"], "count": [1, 2, 3]})
    assert table[-1] == {"label": "cat", "count": 3}
    assert table.where(label="cat")["count"].tolist() == [1, 3]
    with pytest.raises(de.InputError, match="one of label, count"):
        table["AP"]


def test_notebook_display_keeps_names_as_text():
    truth = truth_of(BOX, classes=["<b>$cat$</b>"])
    truth["images"][0]["tag"] = "<i>"
    html = (
        de.evaluate(truth, [prediction(BOX), prediction(BOX, label="<u>")])
        .slice_by("tag")["<i>"]
        ._repr_html_()
    )
    assert "Protocol coco" in html
    assert "<td>1.000</td>" in html
    assert all(f"<{tag}>" not in html and f"&lt;{tag}&gt;" in html for tag in "biu")
    assert "$cat$" not in html


def test_notebook_display_says_when_it_shows_a_part():
    html = de.Table({"row": np.arange(1000)})._repr_html_()
    assert html.count("<td>") == 30
    assert "The first 30 of 1,000 rows" in html


def test_printing_shows_the_first_rows(monkeypatch):
    monkeypatch.setattr(table_module, "ROWS_SHOWN", 2)
    labels = np.array(["猫\x1b", None, "dog"], object)
    table = table_module.Table({"label": labels, "id": [7, 12345, 0], "AP": [0.25, np.nan, 1]})
    assert str(table).splitlines() == [
        "label      id     AP",
        "猫\\x1b      7  0.250",
        "        12345      -",
        "The first 2 of 3 rows.",
    ]
    assert str(table[:0]) == "label  id  AP"
