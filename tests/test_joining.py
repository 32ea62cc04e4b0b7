import json

import pytest
from format_samples import write
from support import prediction, truth_of

import detect_eval as de
from detect_eval.ids import AMBIGUOUS, UNKNOWN, locate_names

BOX, FAR = [10, 10, 20, 20], [300, 300, 20, 20]


@pytest.mark.parametrize(
    ("wanted", "known", "index"),
    [
        (["b", "C:\\set\\a.PNG"], ["val/a.jpg", "val/b.jpg"], [1, 0]),
        (["a.rf.1", "a.rf.2"], ["a.rf.2.jpg", "a.rf.1.jpg"], [1, 0]),
        (["x/two/1", "1"], ["one/1.jpg", "two/1.jpg"], [1, AMBIGUOUS]),
        (["one/1", "two/1"], ["one/1.jpg"], [0, UNKNOWN]),
        (["one/1", "two/1"], ["1.jpg"], [AMBIGUOUS, AMBIGUOUS]),
        (["a.png", "a"], ["a.jpg", "a.png"], [1, AMBIGUOUS]),
        (["139", "5"], ["000139.jpg"], [0, UNKNOWN]),
        (["1"], ["01.jpg", "001.jpg"], [AMBIGUOUS]),
        (["cafe\u0301"], ["caf\xe9.jpg"], [0]),
    ],
)
def test_image_names_pair_by_stem(wanted, known, index):
    assert locate_names(wanted, known).tolist() == index


def data_set(predictions, images, classes):
    return {
        "images": [{"id": id_, "file_name": name} for id_, name in images.items()],
        "categories": [{"id": id_, "name": name} for id_, name in classes.items()],
        "annotations": predictions,
    }


def test_names_lead_where_both_sides_have_them():
    truth = truth_of(BOX, images=(1, 2))
    predictions = data_set(
        [prediction(BOX, image=2, label=2)], {2: "1.jpg", 1: "2.jpg"}, {2: "Cat", 1: "dog"}
    )
    assert de.evaluate(truth, predictions).counts().tp == 1


def test_an_equal_id_does_not_make_up_for_another_name():
    with pytest.raises(de.InputError, match=r"image 'other\.jpg' is an unknown image"):
        de.evaluate(truth_of(BOX), data_set([prediction(BOX)], {1: "other.jpg"}, {1: "cat"}))
    result = de.evaluate(truth_of(BOX), data_set([prediction(BOX)], {1: "1.jpg"}, {1: "zebra"}))
    assert (result.counts().tp, result.truth.classes.labels.tolist()) == (0, ["cat", "dog", "zebra"])


def test_ids_tell_equal_names_apart():
    truth = truth_of(
        {"bbox": BOX, "category_id": 2, "image_id": 2}, FAR, images=(1, 2), classes=("cat", "cat")
    )
    for image in truth["images"]:
        image["file_name"] = "frame.jpg"
    predictions = truth | {"annotations": [prediction(BOX, image=2, label=2), prediction(FAR, label=2)]}
    counts = de.evaluate(truth, predictions).counts()
    assert (counts.tp, counts.fp) == (1, 1)


def test_a_name_shared_with_an_unused_class_means_the_used_one():
    table = {"image": ["1.jpg"], "class": ["cat"], "bbox": [BOX], "score": [1]}
    used = {"bbox": BOX, "category_id": 2}
    assert de.evaluate(truth_of(used, classes=("cat", "cat")), table).counts().tp == 1
    with pytest.raises(de.InputError, match="exactly one category"):
        de.evaluate(truth_of(used, FAR, classes=("cat", "cat")), table)


def test_numbers_cannot_pair_with_names():
    named, numbered = ({"image": [1], "class": [label], "bbox": [BOX], "score": [1]} for label in ("cat", 0))
    with pytest.raises(de.InputError, match="Pass --names"):
        de.evaluate(named, numbered)
    with pytest.raises(de.InputError, match="Pass --truth-names"):
        de.evaluate(numbered, named)
    assert de.evaluate(named, de.read(numbered, names=["cat"])).counts().tp == 1


def test_ties_go_by_the_truths_ids_after_a_join_by_name():
    truth = truth_of(BOX, {"bbox": BOX, "image_id": 2}, images=(2, 1))
    table = {"image": ["2.jpg", "1.jpg"], "class": ["cat"] * 2, "bbox": [BOX, FAR], "score": [0.5, 0.5]}
    assert de.evaluate(truth, table).metrics["AP"] == pytest.approx(0.5 * 51 / 101)  # the miss ranks first


def test_file_names_in_results_beat_their_ids():
    truth = truth_of(BOX, images=(1, 2))
    truth["images"][0]["file_name"], truth["images"][1]["file_name"] = "002.jpg", "001.jpg"
    assert de.evaluate(truth, [prediction(BOX, image=2) | {"file_name": "002.jpg"}]).counts().tp == 1
    assert de.evaluate(truth, de.read([prediction(BOX, image=2)], format="ultralytics")).counts().tp == 1
    assert de.evaluate(truth, [prediction(BOX) | {"file_name": "resized.jpg"}]).counts().tp == 1


@pytest.mark.parametrize(
    "options",
    [
        {"class_offset": -4},
        {"class_map": {6: 2}},
        {"class_map": {"6": "dog"}},
        {"names": {6: "dog"}},
        {"names": ["bird", "dog"], "class_offset": -5},
        {"names": ["a"] * 6 + ["hound"], "class_map": {"hound": "dog"}},
    ],
)
def test_class_options(options):
    predictions = de.read([prediction(BOX, label=6)], **options)
    assert de.evaluate(truth_of({"bbox": BOX, "category_id": 2}), predictions).counts().tp == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [("m.json", '{"6": 1}'), ("m.yaml", "6: cat"), ("m.csv", "sep=;\n6;cat;\n;;\n"), ("m.txt", "6 1")],
)
def test_class_map_files(name, text, tmp_path):
    predictions = de.read([prediction(BOX, label=6)], class_map=write(tmp_path / name, text))
    assert de.evaluate(truth_of(BOX), predictions).counts().tp == 1


def test_the_truths_class_map_merges_its_classes():
    truth = de.read(truth_of(BOX, {"bbox": FAR, "category_id": 2}), class_map={"dog": "cat"})
    result = de.evaluate(truth, [prediction(BOX), prediction(FAR)])
    assert (result.counts().tp, result.truth.classes.labels.tolist()) == (2, ["cat"])


def test_class_options_that_do_not_fit_are_refused():
    with pytest.raises(de.InputError, match="class 6 has no name"):
        de.read([prediction(BOX, label=6)], names=["cat"])
    with pytest.raises(de.InputError, match="The class map is for 7"):
        de.evaluate(truth_of(BOX), de.read([prediction(BOX, label=6)], class_map={7: 1}))


@pytest.mark.parametrize(
    ("name", "text"), [("only.txt", "2\n\n3\n"), ("only.txt", "val/2.jpg\r\n3.jpg"), ("only.json", "[2, 3]")]
)
def test_only_images_scores_a_subset(name, text, tmp_path, cli):
    truth = truth_of(BOX, {"bbox": BOX, "image_id": 2}, images=(1, 2, 3))
    results = [prediction(BOX, image=image) for image in (1, 99, 2, 3)]
    files = [
        write(tmp_path / f"{at}.json", json.dumps(content)) for at, content in enumerate([truth, results])
    ]
    run = cli("evaluate", *files, "--only-images", write(tmp_path / name, text), "--score", "0", "--json")
    assert [json.loads(run.out)["counts"][key] for key in ("tp", "fp", "fn")] == [1, 1, 0]


def test_a_subset_must_be_of_the_truths_images():
    with pytest.raises(de.InputError, match="lists 5, which is not exactly one of the images"):
        de.read(truth_of(BOX), only_images=[1, 5])
    with pytest.raises(de.InputError, match="unknown image"):
        de.evaluate(de.read(truth_of(BOX), only_images=[1]), [prediction(BOX, image=5)])


def test_a_fault_in_a_subset_keeps_its_place_in_the_file():
    truth = truth_of(BOX, {"bbox": [5, 5, -1, 1], "image_id": 2}, images=(1, 2))
    with pytest.raises(de.InputError, match=r"annotations\[1\]"):
        de.evaluate(de.read(truth, only_images=[2]), [])
