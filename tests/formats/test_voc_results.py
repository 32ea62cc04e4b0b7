"""The result files of Pascal VOC's devkit."""

import pytest
from format_samples import rows_of, write

import detect_eval as de

ROWS = {
    "car": "000004 0.7 89 112 516 466\n2008_000006 -1.5 3 4 8.5 9\n",
    "potted_plant": "000004 2 1 2 3 4\n",
}
BOXES = [("000004", "car", 89, 112, 427, 354), ("2008_000006", "car", 3, 4, 5.5, 5)]
BOXES += [("000004", "potted_plant", 1, 2, 2, 2)]


def results(folder, prefix="comp3_det_test_"):
    for name, rows in (ROWS | {"dog": ""}).items():
        write(folder / f"{prefix}{name}.txt", rows)
    return folder


@pytest.mark.parametrize(
    ("prefix", "format"),
    [("comp3_det_test_", None), ("Main/comp4_1b9d-4e2a_det_val_", None), ("", "voc-results")],
)
def test_a_file_is_a_class_and_a_row_starts_with_its_image(prefix, format, tmp_path):
    dataset = de.read(results(tmp_path, prefix), format=format)
    assert [row[:6] for row in rows_of(dataset)] == BOXES
    assert dataset.score.tolist() == [0.7, -1.5, 2]


def test_they_are_scored_against_the_xml_files(tmp_path):
    for image in ("000004", "2008_000006"):
        objects = [
            f"<object><name>{name}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + width}</xmax>"
            f"<ymax>{y + height}</ymax></bndbox></object>"
            for own, name, x, y, width, height in [*BOXES, ("000004", "car", 0, 0, 9, 9)]
            if own == image
        ]
        write(tmp_path / "truth" / f"{image}.xml", f"<annotation>{''.join(objects)}</annotation>")
    result = de.evaluate(tmp_path / "truth", results(tmp_path / "results"), protocol="voc12")
    assert result.metrics["AP"] == pytest.approx((2 / 3 + 1) / 2)


def test_two_runs_in_one_folder_are_refused(tmp_path):
    with pytest.raises(de.InputError, match="a second file for 'car'"):
        de.read(results(results(tmp_path), "comp4_det_test_"))


def test_a_file_of_another_challenge_is_named(tmp_path):
    write(results(tmp_path) / "comp1_cls_test_car.txt", "000004 0.7\n")
    with pytest.raises(de.InputError, match=r"comp1_cls_test_car\.txt: line 1: expected an image's name"):
        de.read(tmp_path)


def test_an_image_s_name_may_start_like_json(tmp_path):
    path = write(tmp_path / "comp3_det_test_car.txt", "[2]a 0.5 1 2 4 6\n")
    assert [row[:6] for row in rows_of(de.read(path))] == [("[2]a", "car", 1, 2, 3, 4)]


@pytest.mark.parametrize("stems", [["comp1_det_cam_001", "comp1_det_cam_002"], ["comp1_det_cam_left"]])
@pytest.mark.parametrize("row", ["0 .5 .5 .2 .2", "0 .5 .5 .2 .2 .9", "0 .5 .2 .2 .3 .9"])
def test_yolo_s_images_may_have_such_names(stems, row, tmp_path):
    for stem in stems:
        write(tmp_path / f"{stem}.txt", row)
    dataset = de.read(tmp_path)
    assert (dataset.reading.format, dataset.images.texts) == ("yolo", stems)


def test_one_file_s_name_does_not_decide(tmp_path):
    for stem in ("a", "b", "comp1_det_cam_left"):
        write(tmp_path / f"{stem}.txt", "cat 0.9 1 2 30 40")
    assert de.read(tmp_path, box_format="xyxy").reading.format == "text"


def test_files_named_after_their_class_are_told_the_option(tmp_path):
    with pytest.raises(de.InputError, match="voc-results"):
        de.read(results(tmp_path, ""))
    truth = {"image": ["000004.jpg"], "class": ["car"], "bbox": [[1, 2, 3, 4]]}
    with pytest.raises(de.InputError, match=r"no file is named after an image.*voc-results"):
        de.read(tmp_path, box_format="xyxy", truth=de.read(truth))


def test_dota_s_header_means_nothing_here(tmp_path):
    path = write(tmp_path / "comp3_det_test_car.txt", "a 0.5 1 2 4 6\ngsd:1 0,5 1 2 4 6\n")
    assert [row[:6] for row in rows_of(de.read(path))[1:]] == [("gsd:1", "car", 1, 2, 3, 4)]
