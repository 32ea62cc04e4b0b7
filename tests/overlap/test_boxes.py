import numpy as np
import pytest
from pycocotools import mask

import detect_eval as de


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
