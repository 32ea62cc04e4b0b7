import json
from pathlib import Path

import pytest
from format_samples import write
from protocol_scenes import quadrilateral_scene

import detect_eval as de

RECORDED = json.loads((Path(__file__).parents[1] / "protocols" / "recorded.json").read_text())
HEADER = "imagesource:GoogleEarth\ngsd:0.146\n"
DIAMOND, SQUARE = "20 0 40 20 20 40 0 20", "100 100 140 100 140 140 100 140"


def write_scene(folder, truth, results):
    for image in truth["images"]:
        rows = [
            [*row["poly"], f"kind-{row['category_id']}", row["iscrowd"] * 2 or row["ignore"]]
            for row in truth["annotations"]
            if row["image_id"] == image["id"]
        ]
        text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
        write(folder / "labelTxt" / f"P{image['id']:04}.txt", HEADER + text)
    for category in truth["categories"]:
        rows = [
            [f"P{row['image_id']:04}", row["score"], *row["poly"]]
            for row in results
            if row["category_id"] == category["id"]
        ]
        text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
        write(folder / "results" / f"Task1_kind-{category['id']}.txt", text)
    return folder / "labelTxt", folder / "results"


@pytest.mark.parametrize("seed", range(6))
def test_files_give_the_devkits_number(tmp_path, cli, seed):
    run = cli("evaluate", *write_scene(tmp_path, *quadrilateral_scene(seed)), "--protocol", "dota", "--json")
    expected = RECORDED["dota"]["values"]["AP"][seed]
    assert json.loads(run.out)["metrics"]["AP"] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}{DIAMOND} storage-tank 0\n{SQUARE} ship 1\n",
        f"{DIAMOND} storage-tank\r\n\r\n{SQUARE} ship 2\r\n",
        f"'imagesource':GF\n'gsd':null\n{DIAMOND} storage-tank 0\n{SQUARE} ship 1".replace(" ", ", "),
        f"{DIAMOND} storage-tank 0\n{SQUARE} ship 1".replace(" ", ","),
        f"x1 y1 x2 y2 x3 y3 x4 y4 class difficult\n{DIAMOND} storage tank 0\n{SQUARE} ship 1",
        f"acquisition dates:2017-08-13\n{DIAMOND} storage-tank 0\n{SQUARE} ship 1".replace("40 ", "40,0 "),
    ],
)
def test_labels_give_upright_boxes_and_flags(tmp_path, text):
    write(tmp_path / "P1.txt", text)
    write(tmp_path / "P2.txt", HEADER)
    write(tmp_path / "README.txt", "Our aerial labels\n")
    truth = de.read(tmp_path)
    assert (truth.reading.format, truth.images.texts) == ("dota", ["P1", "P2"])
    assert truth.boxes.tolist() == [[0, 0, 40, 40], [100, 100, 40, 40]]
    assert truth.ignore.tolist() == [False, True]
    assert [name.replace(" ", "-") for name in truth.classes.labels[truth.label]] == ["storage-tank", "ship"]


def test_the_task_decides_between_the_quadrilateral_and_its_box(tmp_path):
    truth = write(tmp_path / "labels" / "P1.txt", f"{DIAMOND} ship 0").parent
    found = write(tmp_path / "Task1_ship.txt", "P1 0.9 0 0 40 0 40 40 0 40")
    assert de.evaluate(truth, found).metrics["AP"] == 1
    # The diamond is half of the square, and DOTA asks for more than half.
    assert de.evaluate(truth, found, protocol="dota").metrics["AP"] == 0
    assert de.evaluate(truth, found, task="obb").metrics["AP50"] == 1
    assert de.evaluate(truth, write(tmp_path / "Task2_ship.txt", "P1 0.9 0 0 40 40")).metrics["AP"] == 1
    scored = write(tmp_path / "scored" / "P1.txt", f"{DIAMOND} ship 0.9").parent
    assert de.evaluate(truth, scored, protocol="dota").metrics["AP"] == pytest.approx(1)


def test_later_versions_count_difficult_objects(tmp_path):
    truth = write(tmp_path / "labels" / "P1.txt", f"{DIAMOND} helipad 0\n{SQUARE} helipad 1").parent
    found = write(tmp_path / "Task1_helipad.txt", f"P1 0.9 {DIAMOND}")
    first = de.evaluate(truth, found, protocol="dota")
    assert first.metrics["AP"] == pytest.approx(1)
    assert "--truth-format dota-v15" in first.notices[0]
    later = de.evaluate(de.read(truth, format="dota-v15"), found, protocol="dota")
    assert (later.metrics["AP"], later.notices) == (pytest.approx(6 / 11), [])


@pytest.mark.parametrize(
    ("labels", "results", "message"),
    [
        (f"{SQUARE} ship 0\n1 2 3 4 5 6 7 ship 0", "", "P1.txt: line 2: expected 8 corner numbers.*7 ship 0"),
        (f"{SQUARE} ship 0\n{SQUARE} 5 ship 0", "", "P1.txt: line 2: expected 8 corner numbers"),
        (f"{SQUARE} ship 0\n{SQUARE} 0", "", "P1.txt: line 2: a number stands in the place of the class"),
        (f"{SQUARE} ship 3", "", "line 1: the difficult flag is 3"),
        (f"{HEADER}nan 0 1 0 1 1 0 1 ship 0", "", "line 3: the box is .* not finite"),
        (f"{SQUARE} ship 0", f"P1 {SQUARE}", "Task1_ship.txt: line 1: expected an image's name, a score"),
        (f"{SQUARE} ship 0", f"P1 0.5 {SQUARE} 1", "Task1_ship.txt: line 1: expected"),
        (f"{SQUARE} ship 0", f"P1__1__0___824 0.5 {SQUARE}", "unknown image"),
    ],
)
def test_faults_are_named(tmp_path, labels, results, message):
    truth = write(tmp_path / "labels" / "P1.txt", labels).parent
    with pytest.raises(de.InputError, match=message):
        de.evaluate(truth, write(tmp_path / "Task1_ship.txt", results), protocol="dota")


def test_results_must_be_one_run_and_come_second(tmp_path):
    truth = write(tmp_path / "labels" / "P1.txt", f"{SQUARE} ship 0").parent
    found = write(tmp_path / "runs" / "a" / "Task1_ship.txt", f"P1 0.5 {SQUARE}")
    with pytest.raises(de.InputError, match="Give the labels first"):
        de.evaluate(found, truth, protocol="dota")
    write(tmp_path / "runs" / "b" / "Task1_ship.txt", f"P1 0.5 {SQUARE}")
    with pytest.raises(de.InputError, match="second file for 'ship'"):
        de.read(tmp_path / "runs")


def test_yolo_labels_of_an_image_named_like_results_stay_yolo(tmp_path):
    labels = write(tmp_path / "task1_frame.txt", "0 0.5 0.5 0.2 0.2 0.9")
    assert de.read(labels).reading.format == "yolo"


def test_results_as_people_edit_them(tmp_path):
    text = f"image score x1 y1 x2 y2 x3 y3 x4 y4\n\nold port, 0.5, {SQUARE.replace(' ', ', ')}\n# checked"
    found = de.read(write(tmp_path / "Task1_ship.txt", text))
    assert (found.images.texts, found.boxes.tolist()) == (["old port"], [[100, 100, 40, 40]])
    assert found.origin.place(0).endswith("line 3")


def test_a_table_of_quadrilaterals_is_not_read_as_their_first_two_corners(tmp_path):
    table = write(
        tmp_path / "found.csv", f"image class x1 y1 x2 y2 x3 y3 x4 y4\nP1 ship {SQUARE}".replace(" ", ",")
    )
    with pytest.raises(de.InputError, match="corners of polygons"):
        de.read(table)
