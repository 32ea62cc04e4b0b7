"""Image-level labels and hierarchies, and LVIS's lists when classes or images are changed while reading."""

import copy
import json

import pytest
from format_samples import write
from hierarchy_scenes import CLASS_NAMES, HIERARCHY, hierarchy_scene, write_files
from protocol_scenes import protocol_scene

import detect_eval as de

LISTS = ("neg_category_ids", "not_exhaustive_category_ids")
BOXES = "ImageID,LabelName,XMin,XMax,YMin,YMax\n"
LABELS = "ImageID,Source,LabelName,Confidence\n"


def outcome(truth, predictions, protocol):
    result = de.evaluate(truth, predictions, protocol=protocol)
    counts = result.counts()
    return pytest.approx({**result.metrics, "tp": counts.tp, "fp": counts.fp}, abs=1e-12, nan_ok=True)


def with_ids(results, new_id):
    return [row | {"category_id": new_id(row["category_id"])} for row in results]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_lvis_lists_follow_their_classes(seed):
    truth, results = protocol_scene(seed)
    before = copy.deepcopy(truth)
    expected = outcome(truth, results, "lvis").expected
    assert outcome(truth, results, "coco").expected["fp"] > expected["fp"]
    for options, new_id in [
        ({"class_offset": 1}, lambda id_: id_ + 1),
        ({"class_offset": -1}, lambda id_: id_ - 1),
        ({"class_map": {1: 2, 2: 1}}, lambda id_: {1: 2, 2: 1}.get(id_, id_)),
        ({"class_map": {"class 0": "cat", 2: 20}}, lambda id_: {1: "cat", 2: 20}.get(id_, id_)),
        ({"names": {4: "d", 3: "c", 2: "b", 1: "a"}}, lambda id_: id_),
    ]:
        assert outcome(de.read(truth, **options), with_ids(results, new_id), "lvis") == expected
    by_name = de.read(with_ids(results, lambda id_: 4 - id_), names=[f"class {3 - at}" for at in range(4)])
    assert outcome(truth, by_name, "lvis") == expected
    assert truth == before


def test_lvis_lists_follow_their_images():
    truth, results = protocol_scene(1)
    chosen = [7, 2, 5]
    subset = truth | {
        "images": [image for image in truth["images"] if image["id"] in chosen],
        "annotations": [row for row in truth["annotations"] if row["image_id"] in chosen],
    }
    expected = outcome(subset, [row for row in results if row["image_id"] in chosen], "lvis").expected
    assert outcome(de.read(truth, only_images=chosen), results, "lvis") == expected


@pytest.mark.parametrize(
    ("absent", "annotated", "partly", "false_positives"),
    [([1, 2], [], [], 1), ([1], [], [], 0), ([2], [1], [], 1), ([], [1], [], 0), ([], [1, 2], [2], 0)],
)
def test_a_merged_class_is_verified_where_all_its_parts_are(absent, annotated, partly, false_positives):
    truth = {
        "images": [{"id": 1, **dict(zip(LISTS, [absent, partly], strict=True))}],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": [{"image_id": 1, "category_id": id_, "bbox": [0, 0, 9, 9]} for id_ in annotated],
    }
    miss = [{"image_id": 1, "category_id": "pet", "bbox": [50, 50, 9, 9], "score": 1}]
    merged = de.read(truth, class_map={"cat": "pet", "dog": "pet"})
    assert de.evaluate(merged, miss, protocol="lvis").counts().fp == false_positives


def test_open_images_labels_follow_classes_and_images(tmp_path, cli):
    truth, results = hierarchy_scene(1)
    boxes, predictions, labels, hierarchy = write_files(tmp_path, truth, results)
    options = {"image_labels": labels, "hierarchy": HIERARCHY}
    expected = outcome(de.read(boxes, **options), predictions, "openimages").expected

    plain = {name: name.removeprefix("/m/") for name in CLASS_NAMES}
    renamed = write(tmp_path / "renamed.csv", predictions.read_text().replace("/m/", ""))
    for change in ({"names": plain}, {"class_map": plain}):
        assert outcome(de.read(boxes, **options, **change), renamed, "openimages") == expected

    flags = ["--image-labels", labels, "--hierarchy", hierarchy]
    run = cli("evaluate", boxes, predictions, *flags, "--protocol", "openimages", "--json")
    assert json.loads(run.out)["metrics"]["AP"] == expected["AP"]
    sizes = {f"{image['id']:015x}a": [512, 512] for image in truth["images"]}
    sizes_file, converted = write(tmp_path / "sizes.json", json.dumps(sizes)), tmp_path / "truth.json"
    assert cli("convert", boxes, *flags, "--image-sizes", sizes_file, "--out", converted).status == 0
    assert outcome(converted, predictions, "openimages") == expected
    ids = {entry["name"]: entry["id"] for entry in json.loads(converted.read_text())["categories"]}
    shifted = de.read(predictions, class_map={name: id_ + 5 for name, id_ in ids.items()})
    assert outcome(de.read(converted, class_offset=5), shifted, "openimages") == expected

    chosen = list(sizes)[2:6]
    truth["images"] = truth["images"][2:6]
    truth["annotations"], results = (
        [row for row in rows if 3 <= row["image_id"] <= 6] for rows in (truth["annotations"], results)
    )
    (tmp_path / "part").mkdir()
    part = write_files(tmp_path / "part", truth, results)
    expected = outcome(de.read(part[0], image_labels=part[2], hierarchy=hierarchy), part[1], "openimages")
    assert (
        outcome(de.read(boxes, **options, only_images=chosen), predictions, "openimages") == expected.expected
    )


def test_negative_labels_go_down_and_positive_ones_up(tmp_path):
    boxes = write(tmp_path / "boxes.csv", BOXES + "a,/m/dog,.1,.2,.1,.2\n")
    labels = write(tmp_path / "labels.csv", LABELS + "no,v,/m/pet,0\nyes,v,/m/pet,1\na,v,/m/dog,1\n")
    truth = de.read(boxes, image_labels=labels, hierarchy=HIERARCHY)
    assert sorted(truth.classes.labels[truth.label]) == ["/m/animal", "/m/dog", "/m/pet"]
    lists = dict(zip(truth.images.texts, truth.images.attributes(), strict=True))
    assert sorted(lists["no"]["neg_category_ids"]) == ["/m/cat", "/m/dog", "/m/pet"]
    assert sorted(lists["yes"]["pos_category_ids"]) == ["/m/animal", "/m/pet"]


def test_truth_that_is_already_expanded_is_not_copied_again(tmp_path):
    rows = "".join(f"a,/m/{name},.1,.2,.1,.2\n" for name in ("dog", "pet", "animal"))
    truth = de.read(write(tmp_path / "boxes.csv", BOXES + rows), hierarchy=HIERARCHY)
    assert (len(truth), "none was copied" in truth.notes[0]) == (3, True)


def test_labels_that_the_protocol_does_not_use_get_a_notice(tmp_path):
    boxes, predictions, labels, _ = write_files(tmp_path, *hierarchy_scene(1))
    notices = de.evaluate(de.read(boxes, image_labels=labels), predictions).notices
    assert any("does not use image-level labels" in notice for notice in notices)


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("image_labels", LABELS + "a,machine,/m/dog,0.8", "line 2: Confidence is '0.8'"),
        ("image_labels", "ImageID,LabelName\na,/m/dog", "no column Confidence"),
        ("image_labels", LABELS + "b,v,/m/dog,1", "same split"),
        ("image_labels", LABELS + "a,v,Dog,1", "Write them as there"),
        ("image_labels", LABELS, "only its header"),
        ("hierarchy", "[]", "not a class hierarchy"),
        ("hierarchy", '{"Subcategory": ["/m/dog"]}', "list of objects"),
        ("hierarchy", '{"Subcategory": [{"LabelName": "Dog"}]}', "Write them as there"),
        ("hierarchy", '{"Subcategory": [{"LabelName": "a", "Subcategory": [{"LabelName": "a"}]}]}', "itself"),
    ],
)
def test_faults_are_named(tmp_path, option, text, message):
    boxes = write(tmp_path / "boxes.csv", BOXES + "a,/m/dog,.1,.2,.1,.2\n")
    path = write(tmp_path / ("labels.csv" if option == "image_labels" else "tree.json"), text)
    with pytest.raises(de.InputError, match=message):
        de.read(boxes, **{option: path})
    with pytest.raises(de.InputError, match="describes ground truth"):
        de.read(boxes, role="predictions", **{option: path})
