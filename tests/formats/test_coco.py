"""Untidy COCO gives the same result as clean COCO, and wrong COCO an error, from a file as from memory."""

import json

import numpy as np
import pytest
from support import random_scene

import detect_eval as de


@pytest.fixture(params=["file", "memory"])
def evaluate(request, tmp_path):
    def run(*contents):
        if request.param == "memory":
            return de.evaluate(*contents)
        for at, content in enumerate(contents):
            (tmp_path / f"{at}.json").write_text(json.dumps(content))
        return de.evaluate(tmp_path / "0.json", tmp_path / "1.json")

    return run


def changed(*changes):
    """A scene with each (section, key, function) applied. None for the function removes the key."""
    truth, results = random_scene(3, ties=False)
    for entry in truth["annotations"]:
        entry |= {"iscrowd": 0, "area": entry["bbox"][2] * entry["bbox"][3]}
    for section, key, change in changes:
        for record in results if section == "results" else truth[section]:
            value = record.pop(key, None)
            record.update({key: change(value)} if change else {})
    return truth, results


def image_ids(truth, results):
    return [("images", "id", truth), ("annotations", "image_id", truth), ("results", "image_id", results)]


def mixed(id_):
    return id_ if id_ % 2 else f"image {id_}"


HARMLESS = {
    "string ids": image_ids("x{}".format, "x{}".format),
    "strings against numbers": image_ids(str, int),
    "leading zeros": image_ids("{:06}".format, int),
    "floats": [*image_ids(int, float), ("results", "category_id", float)],
    "huge ids": image_ids(*[lambda id_: id_ + 2**70] * 2),
    "mixed ids": image_ids(mixed, mixed),
    "stems as ids": [("images", "file_name", "val/IMG.{}".format), ("results", "image_id", "IMG.{}".format)],
    "annotation ids all 0": [("annotations", "id", lambda id_: 0)],
    "missing keys": [
        *(("annotations", key, None) for key in ("id", "area", "iscrowd")),
        ("images", "width", None),
    ],
    "numbers as text": [("results", "score", str), ("annotations", "bbox", lambda box: list(map(str, box)))],
    "decimal commas": [("results", "score", lambda score: str(score).replace(".", ","))],
    "flags as text": [("annotations", "iscrowd", lambda flag: "False")],
    "junk in unused keys": [
        (section, key, lambda value: [None, {"a": float("nan")}])
        for section, key in [
            ("annotations", "segmentation"),
            ("annotations", "id"),
            ("images", "width"),
            ("results", "file_name"),
            ("results", "area"),
        ]
    ],
}


@pytest.mark.parametrize("kind", HARMLESS)
def test_untidy_input_scores_as_clean_input(kind, evaluate):
    assert evaluate(*changed(*HARMLESS[kind])).metrics == pytest.approx(
        de.evaluate(*changed()).metrics, nan_ok=True
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("images", "id", lambda id_: 1), r"images\[1\]: duplicate id 1"),
        (("results", "image_id", lambda id_: id_ + 1000), "unknown image.*--only-images"),
        (("annotations", "image_id", lambda id_: 1000), 'is not in "images"'),
        (("results", "score", None), '"score" is missing'),
        (("results", "score", lambda score: np.nan), "not finite"),
        (("results", "bbox", lambda box: [0, 0, np.inf, 1]), "not finite"),
        (("annotations", "bbox", lambda box: [5, 5, -1, 1]), r"annotations\[0\].*negative width"),
    ],
)
def test_wrong_input_is_refused(change, words, evaluate):
    with pytest.raises(de.InputError, match=words):
        evaluate(*changed(change))


@pytest.mark.parametrize("word", ["shapes", "from_name", "original_width"])
def test_words_of_other_formats_do_not_mislead(word, tmp_path):
    truth, _ = changed(
        ("categories", "supercategory", lambda name: word), ("annotations", "by", lambda by: word)
    )
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    assert len(de.read(tmp_path / "truth.json")) == len(de.read(tmp_path)) == len(truth["annotations"])


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64, np.uint8, np.int32, np.uint64])
@pytest.mark.parametrize("container", [list, tuple, np.array])
def test_numpy_values_in_dicts_are_their_numbers(kind, container):
    record = {"image_id": kind(7), "category_id": kind(2), "score": kind(1)}
    record |= {"bbox": container([kind(1), kind(2), kind(30), kind(40)])}
    record |= {
        "segmentation": [container([kind(number) for number in ring]) for ring in ([0, 0, 9, 0, 9, 9],) * 2]
    }
    read = de.read([record], task="segm")
    assert (read.images.ids.tolist(), read.classes.ids.tolist(), read.scores.tolist()) == ([7], [2], [1])
    assert read.boxes.tolist() == [[1, 2, 30, 40]]
    assert [ring.tolist() for ring in read.shapes.polygons.rings(0)] == [[[0, 0], [9, 0], [9, 9]]] * 2


@pytest.mark.parametrize("box", [np.ones(4, bool), [np.True_, 1, 2, 3], np.ones((4, 1, 2)), np.array(4.0)])
def test_flags_and_other_shapes_are_no_box(box):
    with pytest.raises(de.InputError, match=r'(?s)"bbox" is .* a list of 4 numbers'):
        de.read([{"image_id": 1, "category_id": 1, "score": 1, "bbox": box}])


def test_a_mask_size_past_32_bits_is_refused_from_a_file_as_from_memory(tmp_path):
    results = [
        {"image_id": 1, "category_id": 1, "score": 1, "segmentation": {"size": [2**33, 4], "counts": "1"}}
    ]
    (path := tmp_path / "results.json").write_text(json.dumps(results))
    for source in (path, results):
        with pytest.raises(de.InputError, match="its RLE has the size"):
            de.read(source, task="segm")
