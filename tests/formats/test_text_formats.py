"""YOLO, KITTI and plain text rows."""

import format_samples as samples
import numpy as np
import pytest
from format_samples import NAMES, OBJECTS, PREDICTIONS, rows_of, write
from PIL import Image

import detect_eval as de

SQUARE = {"a": (100, 100)}


def read_text(tmp_path, text, **options):
    return de.read(write(tmp_path / "rows" / "a.txt", text).parent, **options)


@pytest.mark.parametrize(
    "text",
    [
        "big cat 0.5 10.5 20 30 40",
        "big cat\t.5\t10.5\t20\t30\t40\n",
        "big cat 0,5 10,5 20 30 40",
        "big cat,0.5,10.5,20,30,40",
        "big cat, 0.5, 10.5, 20, 30, 40",
        "big cat;0,5;10,5;20;30;40",
        '"big cat" 5e-1 +10.5 20 30 40 # checked',
        "Detections of the second run\n# 1 2 3 4 5\n\nbig cat 0.5 10.5 20 30 40",
        "big cat 10.5 20 30 40 0.5",
    ],
)
def test_rows_as_people_write_them(text, tmp_path):
    dataset = read_text(tmp_path, text, box_format="xywh")
    assert (rows_of(dataset), dataset.score.tolist()) == ([("a", "big cat", 10.5, 20, 30, 40)], [0.5])


def test_a_header_gives_the_layout(tmp_path):
    dataset = read_text(tmp_path, "class ymin xmin ymax xmax score\ncat 20 10 60 40 7\n")
    assert (rows_of(dataset), dataset.score.tolist()) == ([("a", "cat", 10, 20, 30, 40)], [7])


def test_difficult_may_end_a_row(tmp_path):
    assert read_text(tmp_path, "cat 1 2 3 4 difficult\ncat 1 2 3 4", box_format="xyxy").ignore.tolist() == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cat 1 2 3 4\ncat 1 2 3", "line 2: expected a class and at least 4"),
        ("cat 1 2 3\ncat 1 2 3 4", "line 1: expected"),
        ("cat 1 2\ncat 1 2 3 4", "line 1: expected"),
        ("cat 1 2 x 4\ncat 1 2 3 4", "line 1: expected"),
        ("cat 1 2 3 4\n\ncat 1 2 3 4 5", "line 3: 5 numbers"),
        (b"caf\xe9 1 2 3 4", "not UTF-8"),
    ],
)
def test_a_broken_row_is_named(text, words, tmp_path):
    with pytest.raises(de.InputError, match=words):
        read_text(tmp_path, text, box_format="xywh")


def test_a_layout_is_inferred_only_where_geometry_rules_out_the_others(tmp_path):
    corners = "cat 70 70 95 95\n" * 5
    with pytest.raises(de.InputError, match="do not show their layout"):
        read_text(tmp_path, corners)
    assert read_text(tmp_path, corners, image_sizes=SQUARE).boxes[0].tolist() == [70, 70, 25, 25]
    with pytest.raises(de.InputError, match="do not show their layout"):
        read_text(tmp_path, "cat 40 40 20 20\n" * 5, image_sizes=SQUARE)
    assert read_text(tmp_path, "cat 0 50 20 20\n" * 5).boxes[0].tolist() == [0, 50, 20, 20]


def test_yolo_mixes_boxes_and_polygons(tmp_path):
    dataset = read_text(
        tmp_path, "0 0.5 0.5 0.2 0.4 0.9\n1 0.1 0.2 0.5 0.1 0.3 0.6 0.8\n", image_sizes=SQUARE
    )
    assert rows_of(dataset) == [("a", "0", 40, 30, 20, 40), ("a", "1", 10, 10, 40, 50)]
    assert dataset.score.tolist() == [0.9, 0.8]


def test_yolo_keypoints_are_no_polygon(tmp_path):
    row = "0 0.5 0.5 0.2 0.4 "
    dataset = read_text(tmp_path, row + "0.9 0.9 2 0 0 0", image_sizes=SQUARE)
    assert (rows_of(dataset), dataset.score) == ([("a", "0", 40, 30, 20, 40)], None)
    write(tmp_path / "data.yaml", "kpt_shape: [2, 2]")
    assert rows_of(read_text(tmp_path, row + "0.9 0.9 0.1 0.1", image_sizes=SQUARE)) == rows_of(dataset)


def test_yolo_is_told_from_rows_with_the_score_first(tmp_path):
    first = read_text(tmp_path, "3 0.1 0.8 0.8 0.38 0.38\n" * 5, image_sizes=SQUARE)
    last = read_text(tmp_path, "3 0.8 0.8 0.38 0.38 0.1\n" * 5, image_sizes=SQUARE)
    assert rows_of(first) == rows_of(last) == [("a", "3", 61, 61, 38, 38)] * 5
    assert first.score.tolist() == last.score.tolist() == [0.1] * 5


def test_normalised_corners_are_not_taken_for_yolo(tmp_path):
    with pytest.raises(de.InputError, match="another layout fits better"):
        read_text(tmp_path, "0 0.1 0.1 0.9 0.9\n" * 5)
    assert rows_of(read_text(tmp_path, "0 0.1 0.1 0.9 0.9", box_format="xyxy", image_sizes=SQUARE))[0][
        2:
    ] == (10, 10, 80, 80)


def test_yolo_in_pixels_must_say_so(tmp_path):
    with pytest.raises(de.InputError, match="--pixels"):
        read_text(tmp_path, "0 50 50 20 40", format="yolo")
    assert read_text(tmp_path, "0 50 50 20 40", format="yolo", normalized=False).boxes.tolist() == [
        [40, 30, 20, 40]
    ]


@pytest.mark.parametrize("extension", ["jpg", "JPEG", "png", "webp", "tif"])
@pytest.mark.parametrize(
    ("orientation", "size"), [(None, [60, 20]), (3, [60, 20]), (6, [20, 60]), (8, [20, 60])]
)
def test_sizes_mind_exif_rotation(extension, orientation, size, tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: orientation} if orientation else {})
    Image.new("RGB", (60, 20)).save(tmp_path / f"a.{extension}", exif=exif, progressive=orientation == 8)
    assert read_text(tmp_path, "0 0.5 0.5 1 1", images=tmp_path).boxes.tolist() == [[0, 0, *size]]


def test_a_damaged_image_is_named(tmp_path):
    write(tmp_path / "a.jpg", b"\xff\xd8\xff")
    with pytest.raises(de.InputError, match=r"a\.jpg: its size cannot be read"):
        read_text(tmp_path, "0 0.5 0.5 1 1", images=tmp_path)


@pytest.mark.parametrize("split", ["images/val", "../images/val", "[images/val]", "val.txt"])
def test_data_yaml_gives_labels_names_and_background_images(split, tmp_path):
    (samples.yolo(tmp_path, OBJECTS) / "empty.txt").unlink()
    write(tmp_path / "val.txt", "".join(f"./images/val/{stem}.jpg\n" for stem in samples.SIZES))
    path = write(
        tmp_path / "data.yaml",
        f"val: {split}\nnames:\n" + "".join(f"  {at}: {name}\n" for at, name in enumerate(NAMES)),
    )
    for source in (path, tmp_path / "labels" / "val", tmp_path):
        dataset = de.read(source)
        assert (rows_of(dataset), dataset.images.texts) == (OBJECTS, ["a.jpg", "b.v2.jpg", "empty.jpg"])


def test_a_class_called_no_keeps_its_name(tmp_path):
    write(tmp_path / "data.yaml", "names: [no, 010]")
    assert read_text(tmp_path, "0 0.5 0.5 1 1").classes.names.tolist() == ["no", "010"]


def test_a_background_image_needs_an_image_set(tmp_path):
    truth = samples.text(tmp_path / "truth", OBJECTS)
    (truth / "empty.txt").unlink()
    predictions = samples.csv(tmp_path, [*PREDICTIONS, ("empty", "cat", 1, 1, 5, 5, 0.99)])
    with pytest.raises(de.InputError, match=r"no list of images.*background image.*--images"):
        de.evaluate(de.read(truth, box_format="xyxy"), predictions)
    for option in ({"images": samples.write_images(tmp_path / "photos")}, {"image_sizes": samples.SIZES}):
        assert de.evaluate(de.read(truth, box_format="xyxy", **option), predictions).counts().fp == 2
    with pytest.raises(de.InputError, match=r"labels for 'b\.v2', which is not among the images"):
        de.read(truth, box_format="xyxy", image_sizes=SQUARE)


def test_yolo_on_both_sides_needs_no_sizes_but_for_the_size_ranges(tmp_path):
    sides = samples.yolo(tmp_path / "t", OBJECTS), samples.yolo(tmp_path / "p", PREDICTIONS)
    with_sizes = de.evaluate(*sides).metrics
    for image in tmp_path.rglob("*.jpg"):
        image.unlink()
    result = de.evaluate(*sides)
    assert result.metrics["AP"] == pytest.approx(with_sizes["AP"])
    assert np.isnan([result.metrics[name] for name in ("APs", "APm", "APl")]).all()
    assert "--image-sizes" in result.notices[0]
    with pytest.raises(de.InputError, match="--image-sizes"):
        de.evaluate(*sides, protocol="voc12")
    assert de.evaluate(samples.coco_content(OBJECTS), sides[1]).metrics == pytest.approx(
        with_sizes, nan_ok=True
    )


def test_an_empty_folder_holds_no_predictions(tmp_path):
    assert de.evaluate(samples.coco_content(OBJECTS), tmp_path).metrics["AP"] == 0


def test_kitti_dont_care_excuses_every_class(tmp_path):
    truth = samples.kitti(tmp_path / "t", [*OBJECTS, ("empty", "DontCare", 0, 0, 50, 50)])
    inside = [("empty", name, 5, 5, 10, 10, 0.99) for name in NAMES]
    result = de.evaluate(truth, samples.kitti(tmp_path / "p", PREDICTIONS + inside))
    assert (result.counts().tp, result.counts().fp, result.truth.classes.labels.tolist()) == (3, 1, NAMES)


def test_a_predicted_dont_care_is_no_prediction_of_every_class(tmp_path):
    predictions = samples.kitti(tmp_path / "p", [*PREDICTIONS, ("empty", "DontCare", 0, 0, 50, 50, 0.99)])
    expected = de.evaluate(samples.coco_content(OBJECTS), samples.coco_content(PREDICTIONS)).metrics["AP"]
    assert de.evaluate(samples.coco_content(OBJECTS), predictions).metrics["AP"] == expected


def test_kitti_tracking_labels_are_refused(tmp_path):
    with pytest.raises(de.InputError, match="line 1: a frame and a track"):
        read_text(tmp_path, "0 1 Car 0 0 -1.5 10 20 30 40 1.5 1.6 3.9 -2 1.7 30 0.1")


def test_predicted_poses_are_no_polygons_when_only_boxes_are_scored(tmp_path):
    row = "0 0.5 0.5 0.2 0.4 " + "0.9 0.9 0.75 " * 17 + "0.8"
    dataset = read_text(tmp_path, row, image_sizes=SQUARE, role="predictions")
    assert (rows_of(dataset), dataset.score.tolist()) == ([("a", "0", 40, 30, 20, 40)], [0.8])


def test_a_split_in_the_folder_above_comes_before_one_beside_data_yaml(tmp_path):
    write(tmp_path / "valid" / "labels" / "above.txt", "0 .5 .5 .2 .2")
    write(tmp_path / "set" / "valid" / "labels" / "beside.txt", "0 .5 .5 .2 .2")
    path = write(tmp_path / "set" / "data.yaml", "val: ../valid/images\nnc: 1\nnames:")
    dataset = de.read(path)
    assert (dataset.images.texts, list(dataset.unfit)) == (["above"], ["predictions"])


def test_a_list_of_images_from_two_data_sets_is_refused(tmp_path):
    write(tmp_path / "val.txt", "./a/images/1.jpg\n./b/2.jpg\n")
    write(tmp_path / "a" / "labels" / "1.txt", "0 .5 .5 .2 .2")
    write(tmp_path / "b" / "2.txt", "0 .5 .5 .2 .2")
    with pytest.raises(de.InputError, match="several folders"):
        de.read(write(tmp_path / "data.yaml", "val: val.txt"))


def test_names_in_another_encoding_are_refused(tmp_path):
    with pytest.raises(de.InputError, match=r"names\.txt: the name .* is not UTF-8"):
        read_text(tmp_path, "0 .5 .5 .2 .2", names=write(tmp_path / "names.txt", "狗".encode("gbk")))
