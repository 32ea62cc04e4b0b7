import json
import math

import numpy as np
import pytest
import shapely
from shapely import affinity
from support import truth_of

import detect_eval as de

SQUARE = [0, 0, 10, 0, 10, 10, 0, 10]


def scene(objects, results, key="segmentation"):
    """Each pair in an image of its own."""
    truth = truth_of(
        *({"bbox": [0, 0, 1, 1], "image_id": at, key: shape} for at, shape in enumerate(objects)),
        images=range(len(objects)),
    )
    return truth, [
        {"image_id": at, "category_id": 1, key: shape, "score": 1} for at, shape in enumerate(results)
    ]


def ious(truth, results):
    return de.evaluate(truth, results, task="obb", iou=0).matches(iou=0)["iou"]


def test_a_square_and_its_turn_by_45_degrees():
    turned = ious(*scene([[5, 5, 10, 10, 0]], [[5, 5, 10, 10, math.pi / 4]], key="obb"))
    assert turned.tolist() == pytest.approx([1 / math.sqrt(2)])


@pytest.mark.parametrize("offset", [0, 1e5])
def test_rotated_boxes_against_shapely(offset, tmp_path):
    boxes = np.random.default_rng(0).uniform([0, 0, 1, 1, -3], [20, 20, 40, 40, 3], (2, 400, 5))
    boxes[..., :2] += offset
    first, second = (
        [
            affinity.rotate(shapely.box(x - w / 2, y - h / 2, x + w / 2, y + h / 2), turn, use_radians=True)
            for x, y, w, h, turn in side
        ]
        for side in boxes
    )
    expected = shapely.area(shapely.intersection(first, second)) / shapely.area(shapely.union(first, second))
    assert (expected > 0.3).sum() > 40
    truth, results = scene(*boxes.tolist(), key="obb")
    (path := tmp_path / "results.json").write_text(json.dumps(results))
    np.testing.assert_allclose(ious(truth, path), expected, atol=1e-9)
    in_degrees = (boxes * [1, 1, 1, 1, -180 / math.pi]).tolist()
    np.testing.assert_allclose(ious(*scene(*in_degrees, key="bbox")), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("rings", "expected"),
    [
        ([SQUARE], 1),
        ([[0, 10, 10, 10, 10, 0, 0, 0]], 1),
        ([[0, 0, 10, 0, 10, 10]], 0.5),
        ([[0, 0, 10, 0, 10, 5, 5, 5, 5, 10, 0, 10]], 0.75),
        ([[0, 0, 10, 0, 2, 2, 0, 10]], 0.2),
        ([[0, 0, 10, 10, 10, 0, 0, 10]], 0.5),
        ([[0, 0, 6, 0, 6, 10, 0, 10], [4, 0, 8, 0, 8, 10, 4, 10]], 0.8),
        ([[0, 0, 5, 5, 10, 10, 5, 5]], 0),
        ([[3, 3, 3, 3, 3, 3, 3, 3]], 0),
        ([[0, 0, 10, 10]], 0),
        ([SQUARE, [], []], 1),
        ([[*SQUARE, 0, 0, 2, 2, 2, 8, 8, 8, 8, 2, 2, 2]], 0.64),
        ([SQUARE * 2], 0),
        ([[*SQUARE, 0, 0, 10, 0, 10, 10]], 0.5),
    ],
    ids=[
        *[
            "same",
            "reversed",
            "triangle",
            "L",
            "dart",
            "bow tie",
            "two rings",
            "line",
            "point",
            "two corners",
        ],
        *["empty rings", "keyhole", "twice around", "half of it twice"],
    ],
)
def test_any_polygon_against_a_square(rings, expected):
    assert ious(*scene([[SQUARE], rings], [rings, [SQUARE]])).tolist() == pytest.approx([expected] * 2)


def test_dota_implies_obb_and_needs_more_than_the_threshold():
    half, more = [[0, 0, 10, 0, 10, 5, 0, 5]], [[0, 0, 10, 0, 10, 5.01, 0, 5.01]]
    inputs = scene([[SQUARE]] * 2, [half, more])
    assert de.evaluate(*inputs, protocol="dota").matches()["outcome"].tolist() == ["FP", "TP", "FN"]
    assert de.evaluate(*inputs, protocol="voc07", task="obb").matches()["outcome"].tolist() == ["TP", "TP"]


@pytest.mark.parametrize(
    ("key", "shape", "message"),
    [
        ("bbox", [0, 0, 5, 5], "no rotated box or polygon"),
        ("bbox", [0, 0, 5, 5, 0.7], "could be radians"),
        ("obb", [0, 0, 5, 5, 45], "radians"),
        ("segmentation", {"size": [1, 1], "counts": "1"}, "takes polygons"),
        ("segmentation", [], "no polygon"),
        ("poly", [0, 0, 1, 1, 2], "pairs of numbers"),
    ],
)
def test_errors(key, shape, message):
    with pytest.raises(de.InputError, match=message):
        de.evaluate(*scene([shape], [shape], key), task="obb")


def test_rings_that_run_along_themselves_cover_by_the_even_odd_rule():
    rng = np.random.default_rng(0)
    rings = [rng.integers(0, 5, (rng.integers(4, 10), 2)) for _ in range(100)]
    x, y = np.meshgrid((np.arange(200) + 0.4142) / 50, (np.arange(200) + 0.7321) / 50)

    def share_inside(ring):
        crossed = [
            ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
            for (x0, y0), (x1, y1) in zip(ring, np.roll(ring, -1, axis=0), strict=True)
            if y0 != y1
        ]
        return np.mean(np.sum(crossed, axis=0) % 2)

    found = ious(*scene([[[0, 0, 4, 0, 4, 4, 0, 4]]] * 100, [[ring.ravel().tolist()] for ring in rings]))
    assert found.tolist() == pytest.approx([share_inside(ring) for ring in rings], abs=0.01)


def test_poly_holds_any_number_of_corners_or_rings(tmp_path):
    far = [20, 20, 30, 20, 30, 30, 20, 30]
    shapes = [SQUARE[:6], np.reshape(SQUARE, (4, 2)).tolist(), SQUARE, [SQUARE, far], [SQUARE]]
    truth, results = scene([SQUARE] * 5, shapes, key="poly")
    (path := tmp_path / "results.json").write_text(json.dumps([{"bbox": [0, 0, 1]} | row for row in results]))
    for source in (results, path):
        assert ious(truth, source).tolist() == pytest.approx([0.5, 1, 1, 0.5, 1])
