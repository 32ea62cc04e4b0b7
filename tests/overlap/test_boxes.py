import numpy as np
import pytest
from pycocotools import mask
from support import prediction, truth_of

import detect_eval as de
from detect_eval.overlap import boxes as box_search


@pytest.mark.parametrize(
    ("box_format", "first", "second"),
    [
        ("xyxy", [0, 0, 4, 4], [2, 2, 6, 8]),
        ("xywh", [0, 0, 4, 4], [2, 2, 4, 6]),
        ("cxcywh", [2, 2, 4, 4], [4, 5, 4, 6]),
    ],
)
def test_worked_by_hand(box_format, first, second):
    assert de.iou([first], [second, first], box_format).tolist() == [[4 / 36, 1]]


def test_bit_for_bit_as_pycocotools():
    first, second = np.random.default_rng(0).random((2, 200, 4)) * 100
    np.testing.assert_array_equal(de.iou(first, second, "xywh"), mask.iou(first, second, [0] * 200))


def test_touching_empty_and_inverted_boxes_overlap_nothing():
    assert de.iou([0, 0, 4, 4], [[4, 0, 8, 4], [1, 1, 1, 3], [3, 3, 1, 1]]).tolist() == [[0, 0, 0]]
    assert de.iou([1, 1, 1, 1], [1, 1, 1, 1]).tolist() == [[0]]


def test_no_boxes():
    assert de.iou([], [[0, 0, 1, 1]]).shape == (0, 1)
    assert de.iou([[0, 0, 1, 1]], np.empty((0, 4))).shape == (1, 0)


def test_any_layout_and_type_of_array():
    boxes = np.asfortranarray([[0, 0, 200, 200], [0, 0, 200, 100]], np.uint8)
    boxes.flags.writeable = False
    assert de.iou(boxes, boxes[::-1], "xywh").tolist() == [[0.5, 1], [1, 0.5]]


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[0, 0, 1]], r"boxes_b must have shape \(N, 4\), not \(1, 3\)"),
        ([[0, 0, 1, 1], [0, 0, np.nan, 1]], r"boxes_b\[1\].*finite"),
        ([[0, 0, 1, 1], [0]], "boxes_b must be numbers"),
        (None, "boxes_b must have shape"),
    ],
)
def test_bad_boxes(boxes, message):
    with pytest.raises(de.InputError, match=message):
        de.iou([0, 0, 1, 1], boxes)


def test_unknown_format_lists_the_known_ones():
    with pytest.raises(de.InputError, match="xywh, xyxy, cxcywh"):
        de.iou([], [], "ltrb")


@pytest.mark.parametrize("least", [0, 1e-300, 0.1, 0.5, 1])
@pytest.mark.parametrize("spread", [(40, 40), (1, 300), (300, 1)])
@pytest.mark.parametrize("band", [1, 3, 32])
@pytest.mark.parametrize("cached", [0, 1000])
def test_the_search_finds_the_pairs_of_the_full_matrix(least, spread, band, cached, monkeypatch):
    monkeypatch.setattr(box_search, "OBJECTS_IN_CACHE", cached)
    monkeypatch.setattr(box_search, "PAIRS_PER_BATCH", 5)
    monkeypatch.setattr(box_search, "FEWEST_IN_A_BAND", band)
    rng = np.random.default_rng(band)

    def scattered(count):
        sizes = rng.integers(0, 5, (count, 2)) * rng.choice([1, 40], (count, 2), p=[0.97, 0.03])
        return np.hstack([rng.integers(0, spread, (count, 2)), sizes]).tolist(), rng.integers(
            1, 3, (count, 2)
        )

    (objects, object_places), (found, places) = scattered(300), scattered(200)
    crowd = (rng.random(300) < 0.2).astype(int).tolist()
    truth = truth_of(
        *(
            {"bbox": box, "image_id": image, "category_id": label, "iscrowd": flag}
            for box, (image, label), flag in zip(objects, object_places.tolist(), crowd, strict=True)
        ),
        images=(1, 2, 3),
    )
    results = [prediction(box, 0.5, *place) for box, place in zip(found, places.tolist(), strict=True)]
    stated = {"box_format": "xywh", "class_offset": 0}
    matcher = de.evaluate(de.read(truth, **stated), de.read(results, **stated)).matcher

    matrix = mask.iou(np.array(found, float), np.array(objects, float), crowd)
    wanted = (matrix >= least) & (places[:, None] == object_places).all(axis=2)
    batches = matcher.overlap.candidates(matcher.ranking.by_image.rows, least)
    pairs = [pair for batch in batches for pair in zip(*batch, strict=True)]
    assert sorted(pairs) == list(zip(*np.nonzero(wanted), matrix[wanted], strict=True))
    in_order = [row for row in matcher.ranking.by_image.rows for _ in range(wanted[row].sum())]
    assert [pair[0] for pair in pairs] == in_order
