"""CSV, data frames and arrays."""

from itertools import permutations

import format_samples as samples
import numpy as np
import pandas as pd
import pytest
from format_samples import OBJECTS, PREDICTIONS, rows_of, write
from support import random_scene

import detect_eval as de


def read_csv(tmp_path, text, **options):
    return de.read(write(tmp_path / "t.csv", text), **options)


@pytest.mark.parametrize(
    "text",
    [
        "filename,class,xmin,ymin,xmax,ymax\na.jpg,cat,1000.5,20,1030.5,60",
        "Image Name\tLabel\tX_Min (px)\tY_Min (px)\tX Max\tY Max\na.jpg\tcat\t1000.5\t20\t1030.5\t60",
        "sep=;\nLabels of May;;\n\nimage;label;x1;y1;x2;y2\n;;;;;\na;cat;1.000,5;20;1030,5;60\n",
        'image,label,x0,y0,x1,y1\na,cat,"1,000.5",20,"1,030.5",60',
        'image,label,x1,y1,x2,y2,note\na,cat,"1000,5",20,"1,030.5",60,"two\nlines"',
        ",file,name,left,top,width,height,\n0, a, cat , 1000.5, 20, 30, 40,",
        "path|category|cx|cy|w|h\na|cat|1015.5|40|30|40",
        'image_id,class_name,bbox\na,cat,"[1000.5, 20, 30, 40]"\nimage_id,class_name,bbox\n',
        b"image,class,x,y,w,h,by\na,cat,1000.5,20,30,40,Ren\xe9",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    assert rows_of(read_csv(tmp_path, text)) == [("a", "cat", 1000.5, 20, 30, 40)]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ('a,cat,"1,234",2,3,4', "line 2: 'x' is '1,234', which may mean 1234 or 1.234"),
        ("a,cat,1,2,3,4\n\na,cat,1,,3,4", "line 4: 'y' is missing"),
        ("a,cat,1.234,20,3,4", "line 2: 'x' is '1.234', whose point may group thousands"),
        ("a,cat,1,2,3,4\nExported in May", "line 3, 'Exported in May', is not a row"),
        ("a,cat,1,5,2,3,4", "line 2 has 7 cells"),
        ("a,,1,2,3,4", "line 2: the class is missing"),
        (",cat,1,2,3,4", "line 2: the image is missing"),
        ('a,"cat,1,2,3,4\nb,dog,1,2,3,4', "Check its quotes"),
        ("a,cat,95,95,10,10\n" * 5, "fit cxcywh but not xywh"),
    ],
)
def test_a_fault_names_its_line(rows, words, tmp_path):
    with pytest.raises(de.InputError, match=words):
        read_csv(tmp_path, "image,class,x,y,w,h\n" + rows, image_sizes={"a": (100, 100)})


def test_image_sizes_from_a_spreadsheet(tmp_path):
    sizes = write(tmp_path / "sizes.csv", "Photos;;\nHeight;Width;File\n1,080;1.920;a.jpg\n")
    dataset = read_csv(tmp_path, "image,class,x1,y1,x2,y2\na,cat,0,0,0.5,1", image_sizes=sizes)
    assert dataset.boxes.tolist() == [[0, 0, 960, 1080]]


def test_unusual_or_missing_headers_take_columns(tmp_path):
    columns = ["image", "x1", "y1", "x2", "y2", "class"]
    for header in ("", "Bild,a,b,c,d,Art\n"):
        text = header + "e.jpg,,,,,\na.jpg,1,2,4,6,cat\n"
        with pytest.raises(de.InputError, match=r"has no column for the image.*--columns"):
            read_csv(tmp_path, text)
        dataset = read_csv(tmp_path, text, columns=columns)
        assert (rows_of(dataset), dataset.images.texts) == ([("a", "cat", 1, 2, 3, 4)], ["e.jpg", "a.jpg"])


def test_open_images_groups_names_and_submissions(tmp_path):
    text = "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\n0e1,/m/1,0.25,0.5,0,1,1\n0e1,/m/1,0,1,0,1,-1\n"
    names = write(tmp_path / "descriptions.csv", '/m/0,Dog\n/m/1,"Cat, wild"\n')
    truth = read_csv(tmp_path, text, names=names, image_sizes={"0e1.jpg": (8, 2)})
    assert (rows_of(truth)[0], truth.crowd.tolist()) == (("0e1", "Cat, wild", 2, 0, 2, 2), [True, False])
    results = read_csv(
        tmp_path, "ImageId,PredictionString\n0e1,/m/1 0.5 0 0 1 1 /m/0 0.2 0 0 0.5 1\n0e2,\n", names=names
    )
    assert de.evaluate(truth, results).counts().tp == 1


@pytest.mark.parametrize("seed", range(3))
def test_arrays_and_frames_equal_coco_results(seed):
    truth, results = random_scene(seed)
    expected = de.evaluate(truth, results).metrics
    array = np.array(
        [[entry["image_id"], *entry["bbox"], entry["score"], entry["category_id"]] for entry in results]
    )
    before = array.copy()
    columns = {"image_id": array[:, 0], "boxes": array[:, 1:5], "scores": array[:, 5], "labels": array[:, 6]}
    names = ["image", "x", "y", "w", "h", "score", "class"]
    for source in [
        array,
        pd.DataFrame(results),
        pd.DataFrame(array, columns=names).astype(str),
        np.rec.fromarrays(array.T, names=names),
        de.read(columns, box_format="xywh"),
        de.read(array[:, ::-1].tolist(), columns=names[::-1]),
    ]:
        assert de.evaluate(truth, source).metrics == pytest.approx(expected, nan_ok=True)
    assert (array == before).all() and array.flags.writeable


def test_a_frame_is_truth_too(tmp_path):
    frames = [pd.read_csv(samples.csv(tmp_path, rows)) for rows in (OBJECTS, PREDICTIONS)]
    assert (
        de.evaluate(*frames).counts()
        == de.evaluate(*map(samples.coco_content, (OBJECTS, PREDICTIONS))).counts()
    )


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (np.zeros((2, 5)), "Name its columns"),
        (np.array([[10.5, 1, 20, 20, 0.9, 1]]), "Name its columns"),
        ({"image_id": [1], "labels": [1], "boxes": np.array([[10, 10, 20, 20]])}, "do not show their layout"),
        ({"image_id": [1, 2], "labels": [1], "bbox": [[1, 2, 3, 4]]}, "one entry a box"),
        ({"image_id": [1], "labels": [1], "bbox": [[1, 2, 3]]}, "must be 4 numbers"),
        (7, "must be a path"),
    ],
)
def test_unclear_arrays_are_refused(source, words):
    with pytest.raises(de.InputError, match=words):
        de.read(source)


def test_a_width_and_height_of_the_box_are_no_image_size(tmp_path):
    header = "image,class,xmin,ymin,xmax,ymax,width,height\n"
    assert read_csv(tmp_path, header + "a,cat,10,20,40,60,30,40").images.sizes is None
    assert read_csv(tmp_path, header + "a,cat,10,20,40,60,640,480").images.sizes.tolist() == [[640, 480]]


@pytest.mark.parametrize("keys", [("x1", "y1", "x2", "y2"), ("xmin", "ymin", "xmax", "ymax")])
def test_a_box_as_a_dict_names_its_own_layout(keys):
    box = dict(zip(keys, [10, 20, 40, 60], strict=True))
    frame = pd.DataFrame([{"image": "a", "name": "cat", "confidence": 0.5, "box": box}])
    assert rows_of(de.read(frame)) == [("a", "cat", 10, 20, 30, 40)]


def test_a_dict_of_four_corners_is_not_cut_to_two():
    box = {"x1": 5, "y1": 0, "x2": 9, "y2": 5, "x3": 5, "y3": 9, "x4": 0, "y4": 5}
    with pytest.raises(de.InputError, match="corners of polygons"):
        de.read({"image": ["a"], "name": ["cat"], "box": [box]}, box_format="xyxy")


def test_a_row_of_totals_may_sum_the_coordinates(tmp_path):
    text = "image,class,x1,y1,x2,y2\na,cat,1,2,4,6\ntotal,dog,1,2,4,6\nTotal,,2,4,8,12\n"
    dataset = de.read(write(tmp_path / "a.csv", text))
    assert rows_of(dataset) == [("a", "cat", 1, 2, 3, 4), ("total", "dog", 1, 2, 3, 4)]
    with pytest.raises(de.InputError, match="line 4: the class is missing"):
        de.read(write(tmp_path / "a.csv", text.replace("Total", "b")))


@pytest.mark.parametrize("class_id", [0, 1])
@pytest.mark.parametrize("growth", [0, 10])
@pytest.mark.parametrize("count", [3, 5])
def test_boxes_made_by_a_rule_are_all_read_in_any_order(count, growth, class_id):
    for ids in permutations(range(1, count + 1)):
        boxes = [[10 * id_, 10 * id_, growth * id_ or 20, growth * id_ or 20] for id_ in ids]
        assert len(de.read({"image_id": list(ids), "class_id": [class_id] * count, "bbox": boxes})) == count
