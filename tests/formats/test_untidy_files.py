"""Files as tools and people leave them, which could be scored wrongly without a word."""

import json

import numpy as np
import pytest
from format_samples import rows_of, write
from PIL import Image

import detect_eval as de
from detect_eval.ids import as_id
from detect_eval.lookup import find_images

BOX = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>4</xmax><ymax>6</ymax></bndbox>"


def read_rows(tmp_path, text, **options):
    return de.read(write(tmp_path / "rows" / "a.txt", text).parent, **options)


@pytest.mark.parametrize("header", ["", "name,width,height\n"])
@pytest.mark.parametrize("last", ["Total,30,30", "TOTAL:,,", "Average,15,15"])
def test_totals_under_image_sizes(tmp_path, header, last):
    sizes = write(tmp_path / "sizes.csv", f"{header}a.jpg,10,10\ntotal.jpg,20,20\n{last}\n")
    assert read_rows(tmp_path, "0 .5 .5 .2 .2", image_sizes=sizes).images.texts == ["a.jpg", "total.jpg"]


def test_totals_under_boxes(tmp_path):
    text = "image,class,x1,y1,x2,y2\na,cat,1,2,4,6\nb,,,,,\nTotal,,,,,\n"
    assert de.read(write(tmp_path / "a.csv", text)).images.texts == ["a", "b"]


def test_two_columns_that_could_be_the_class():
    columns = {"image": ["a", "a"], "bbox": [[1, 2, 3, 4]] * 2, "label": ["cat", "dog"]}
    assert de.read(columns | {"class": [3, 4]}).classes.labels.tolist() == ["cat", "dog"]
    with pytest.raises(de.InputError, match="'label' and 'category' could each be the class"):
        de.read(columns | {"category": ["pet", "pet"]})


def test_two_columns_that_could_be_the_score():
    columns = {"image": ["a"], "bbox": [[1, 2, 3, 4]], "label": ["cat"], "conf": [0.5]}
    assert de.evaluate(columns | {"prob": [1]}, columns | {"score": [0.5]}).metrics["AP"] == 1
    with pytest.raises(de.InputError, match="'conf' and 'prob' could each be the score"):
        de.evaluate(columns, columns | {"prob": [0.9]})


@pytest.mark.parametrize("score", ["", " 0.9"])
def test_track_ids(tmp_path, score):
    with pytest.raises(de.InputError, match="track id"):
        read_rows(tmp_path, f"0 .5 .5 .2 .2{score} 1\n0 .3 .3 .2 .2{score} 2")


@pytest.mark.parametrize(
    "text",
    ["0 .5 .5 .2 .2 87.5", "cat 87.5 .5 .5 .2 .2", "cat 500 500 200 200 87.5", "cat 87.5 500 500 200 200"],
)
def test_scores_in_percent(tmp_path, text):
    dataset = read_rows(tmp_path, text, box_format="cxcywh", image_sizes={"a": (1000, 1000)})
    assert (dataset.scores.tolist(), dataset.boxes.round(6).tolist()) == ([87.5], [[400, 400, 200, 200]])


def test_pixels_among_fractions(tmp_path):
    rows = "0 .5 .5 .2 .2\n" * 9
    assert len(read_rows(tmp_path, rows + "0 .5 .5 2 2")) == 10
    with pytest.raises(de.InputError, match=r"line 10.*one unit"):
        read_rows(tmp_path, rows + "0 320 240 50 50")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0 cat\n1 big dog", ["cat", "big dog"]),
        ("1: dog\n0: cat", ["dog", "cat"]),
        ("1 euro\n2 cents", ["1 euro", "2 cents"]),
        ("0 stars\n1 stars", ["0 stars", "1 stars"]),
    ],
)
def test_numbered_names(tmp_path, text, names):
    dataset = read_rows(tmp_path, "0 .5 .5 .2 .2", names=write(tmp_path / "names.txt", text))
    assert dataset.classes.labels.tolist() == names


def test_voc_objects_that_are_wrapped_or_deleted(tmp_path):
    objects = (
        f"<object><name>cat</name>{BOX}</object><object><name>x</name><deleted>1</deleted>{BOX}</object>"
    )
    path = write(tmp_path / "a.xml", f"<annotation><objects>{objects}</objects></annotation>")
    assert rows_of(de.read(path)) == [("a", "cat", 1, 2, 3, 4)]


def test_a_voc_object_with_two_boxes(tmp_path):
    path = write(tmp_path / "a.xml", f"<annotation><object><name>cat</name>{BOX}{BOX}</object></annotation>")
    with pytest.raises(de.InputError, match="has 2 <bndbox>"):
        de.read(path)


def test_an_image_known_by_its_stem_is_found_by_its_file_name(tmp_path):
    assert find_images(read_rows(tmp_path, "0 .5 .5 .2 .2").images, ["a.jpg", "a"]).tolist() == [0, 0]


def test_a_tensor_of_one_element_is_an_id():
    torch = pytest.importorskip("torch")
    assert [as_id(ids) for ids in (torch.tensor([7]), np.array([7]), torch.tensor([7, 8]))] == [7, 7, None]


@pytest.mark.parametrize("settings", ["data.yaml", "other.yaml"])
@pytest.mark.parametrize("is_missing", [True, False])
def test_a_bad_image_beside_yolo_labels_does_not_stop_draw(cli, tmp_path, settings, is_missing):
    write(tmp_path / settings, "names: [cat]")
    for stem in "ab":
        write(tmp_path / "labels" / f"{stem}.txt", "0 .5 .5 .2 .2")
    table = write(tmp_path / "p.csv", "image,class,score,x,y,w,h\na,0,.9,40,40,20,20\nb,0,.9,40,40,20,20")
    images = write(tmp_path / "images" / ("notes.md" if is_missing else "a.jpg"), "no image").parent
    Image.new("RGB", (100, 100)).save(images / "b.jpg")
    run = cli("draw", tmp_path / "labels", table, "--images", images, "--out", tmp_path / "out")
    assert (run.status, "'a" in run.err, "1 image could not be drawn" in run.err) == (1, True, True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["b.jpg"]


def test_convert_does_not_overwrite_a_label_file(cli, tmp_path):
    path = write(tmp_path / "a.xml", f"<annotation><object><name>cat</name>{BOX}</object></annotation>")
    assert "is an input" in cli("convert", tmp_path, "--out", path).err


@pytest.mark.parametrize("header", ["video,frame", "frame,filename"])
def test_frames_that_would_merge_into_one_image(tmp_path, header):
    rows = f"{header},class,x1,y1,x2,y2\n1,5,cat,1,2,4,6\n"
    assert len(de.read(write(tmp_path / "a.csv", rows + "2,6,cat,1,2,4,6")).images) == 2
    with pytest.raises(de.InputError, match=r"line 3.*seems to be several"):
        de.read(write(tmp_path / "a.csv", rows + "2,5,cat,1,2,4,6"))


def test_ids_with_an_exponent(tmp_path):
    text = "image_id,class,x1,y1,x2,y2\n{},cat,1,2,4,6"
    assert de.read(write(tmp_path / "a.csv", text.format("1.390000e+02"))).images.ids.tolist() == [139]
    with pytest.raises(de.InputError, match="lost its last digits"):
        de.read(write(tmp_path / "a.csv", text.format("2.02301E+13")))


def test_rows_with_the_box_first(tmp_path):
    with pytest.raises(de.InputError, match="`box score class`"):
        read_rows(tmp_path, "10 20 50 60 0.9 3", box_format="xyxy")


def test_cvat_groups_and_crowds(tmp_path):
    shapes = (
        '<polygon label="cat" group_id="1" points="0,0;2,0;0,2"/>'
        '<polygon label="cat" group_id="1" points="8,8;6,8;8,6"/>'
        '<polygon label="dog" group_id="1" points="1,1;2,1;1,2">'
        '<attribute name="is_crowd">true</attribute></polygon>'
    )
    dataset = de.read(
        write(tmp_path / "a.xml", f'<annotations><image name="a">{shapes}</image></annotations>')
    )
    assert rows_of(dataset) == [("a", "cat", 0, 0, 8, 8), ("a", "dog", 1, 1, 1, 1)]
    assert dataset.is_crowd.tolist() == [False, True]


def test_label_studio_before_the_image_had_loaded(tmp_path):
    value = {"x": 10, "y": 10, "width": 20, "height": 20, "rectanglelabels": ["cat"]}
    result = {"type": "rectanglelabels", "original_width": 1, "original_height": 1, "value": value}
    task = {"data": {"image": "a.jpg"}, "annotations": [{"result": [result]}]}
    with pytest.raises(de.InputError, match="not the image's size"):
        de.read(write(tmp_path / "a.json", json.dumps([task])))


@pytest.mark.parametrize("root", ["/content/pets", r"C:\pets"])
def test_a_data_set_that_was_moved(tmp_path, root):
    write(tmp_path / "labels" / "val" / "a.txt", "0 .5 .5 .2 .2")
    assert len(de.read(write(tmp_path / "data.yaml", f"val: {root}/images/val\nnames: [cat]"))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "cat\nbig dog",
        "0,cat\n \n1,big dog,\n,",
        "Classes of May\nName;Colour;ID\ncat;red;0\nbig dog;blue;1",
        ",name\n0,cat\n1,big dog",
    ],
)
def test_names_from_a_spreadsheet(tmp_path, text):
    dataset = read_rows(tmp_path, "0 .5 .5 .2 .2", names=write(tmp_path / "names.csv", text))
    assert (dataset.classes.ids.tolist(), dataset.classes.labels.tolist()) == ([0, 1], ["cat", "big dog"])


def test_rows_of_a_table_are_not_taken_for_names(tmp_path):
    with pytest.raises(de.InputError, match=r"expected an id and a name, but found \['0', 'cat', 'red'\]"):
        read_rows(tmp_path, "0 .5 .5 .2 .2", names=write(tmp_path / "names.csv", "0,cat,red"))


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("title", ["[run 3]", "[2024-01-01] night", "{run}", "<draft>"])
def test_a_title_may_start_with_a_bracket(tmp_path, name, title):
    path = write(tmp_path / name, f"{title}\nimage,class,x1,y1,x2,y2\na,cat,1,2,4,6\n")
    assert rows_of(de.read(path)) == [("a", "cat", 1, 2, 3, 4)]


def test_unknown_text_is_quoted_with_its_own_file(tmp_path):
    write(tmp_path / "0.txt", "")
    write(tmp_path / "a.txt", "some words")
    with pytest.raises(de.InputError, match=r"a\.txt is in no format .* 'some words'"):
        de.read(tmp_path)
