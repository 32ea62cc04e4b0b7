"""Inputs with which a fuzzer once found a fault."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from support import FIXTURES, prediction, truth_of

import detect_eval as de
from detect_eval import compat


def coco_of(content):
    coco = compat.COCO()
    coco.dataset = content
    coco.createIndex()
    return coco


@pytest.mark.parametrize(
    "rle",
    [
        {"size": [0, 640], "counts": "132"},
        {"size": [-1, 640], "counts": "132"},
        {"size": [480, 640], "counts": "ooooooo"},
    ],
)
def test_load_res_keeps_a_damaged_mask_from_the_codec(rle):
    truth = coco_of(truth_of([0, 0, 5, 5]))
    with pytest.raises(de.InputError, match=r"record 0.*its RLE"):
        truth.loadRes([{"image_id": 1, "category_id": 1, "score": 1, "segmentation": rle}])


BOX = [0, 0, 10, 10]
HIDDEN = np.ma.array([BOX], mask=[[0, 0, 1, 0]])
WAYS_IN = {
    "iou": lambda boxes: de.iou(boxes, BOX),
    "columns": lambda boxes: de.read({"image_id": [1], "category_id": [1], "score": [1], "bbox": boxes}),
    "records": lambda boxes: de.read([prediction(BOX) | {"bbox": boxes[0]}]),
    "batch": lambda boxes: de.Evaluator().update(*[{"boxes": boxes, "labels": [1], "scores": [1]}] * 2),
    "Dataset": lambda boxes: de.read(replace(de.read([prediction(BOX)]), boxes=boxes)),
}


@pytest.mark.parametrize("way_in", WAYS_IN)
@pytest.mark.parametrize("boxes", [HIDDEN, np.array([BOX]) + 1j, np.array([BOX], "m8[s]")], ids=str)
def test_masked_entries_complex_numbers_and_times_are_no_coordinates(way_in, boxes):
    WAYS_IN[way_in](np.ma.array([BOX]))
    with pytest.raises(de.InputError):
        WAYS_IN[way_in](boxes)


def test_a_masked_id_is_not_image_0():
    with pytest.raises(de.InputError, match="image_id"):
        de.read([prediction(BOX, image=np.ma.masked)])


def test_a_masked_cell_of_a_structured_array_is_missing():
    kinds = [(key, float) for key in ("image_id", "x1", "y1", "x2", "y2", "score", "class_id")]
    rows = np.ma.array([(1, *BOX, 0.5, 1)], kinds)
    assert de.read(rows).boxes.tolist() == [BOX]
    rows["x2"][0] = np.ma.masked
    with pytest.raises(de.InputError, match="'x2' is missing"):
        de.read(rows)


def test_iou_takes_a_tensor_that_needs_gradients():
    torch = pytest.importorskip("torch")
    boxes = torch.tensor([[0, 0, 10, 5]], dtype=torch.bfloat16, requires_grad=True)
    assert de.iou(boxes, BOX).tolist() == [[0.5]]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_load_res_does_not_let_the_area_of_small_integers_wrap_around(dtype):
    truth, box = coco_of(truth_of(BOX)), np.array([0, 0, 200, 200], dtype)
    for results in (np.array([[1, *box, 1, 1]], dtype), [prediction(BOX) | {"bbox": box}]):
        assert truth.loadRes(results).anns[1]["area"] == 40_000


@pytest.fixture(scope="module")
def sides():
    return [de.read(FIXTURES / name, task="segm") for name in ("truth.json", "predictions/color.json")]


def test_an_edited_dataset_may_have_any_type_and_layout(sides):
    truth, found = sides
    columns = {"boxes": np.asfortranarray(found.boxes, ">f8"), "score": (2 * found.score).tolist()}
    edited = replace(found, image=found.image.astype(np.int64), label=found.label.astype(float), **columns)
    assert de.evaluate(truth, edited).metrics == de.evaluate(truth, found).metrics


@pytest.mark.parametrize(
    ("key", "edit", "message"),
    [
        ("label", lambda label: label + 1000, r"record 0.*label is 100\d.*index into its \d classes"),
        ("image", lambda image: image - 1000, "image is -"),
        ("boxes", lambda boxes: boxes[1:], r"boxes must have shape.*dataset\[rows\]"),
        ("score", lambda score: score * np.nan, "score is nan"),
        ("shapes", lambda shapes: shapes[np.arange(2)], "and 2 shapes"),
    ],
)
def test_an_edit_that_would_mislead_a_kernel_is_refused(sides, key, edit, message):
    truth, found = sides
    with pytest.raises(de.InputError, match=message):
        de.evaluate(truth, replace(found, **{key: edit(getattr(found, key))}), task="segm")


def test_a_copied_dataset_cannot_be_edited_in_place(sides):
    with pytest.raises(ValueError, match="read-only"):
        copy.deepcopy(sides[0]).label[0] = 1000


def test_rows_are_chosen_by_slice_flags_or_indexes(sides):
    truth, found = sides
    index = np.arange(len(found))
    ways = slice(None, None, 2), index % 2 == 0, index[::2].tolist()
    first, *others = (de.evaluate(truth, found[rows], task="segm").metrics["AP"] for rows in ways)
    assert first > 0 and others == [first, first]
    for rows in (0, [len(found)], [0.5], index[None], [True]):
        with pytest.raises(de.InputError, match="Choose rows"):
            found[rows]
