"""Area-level ROC on shapes that are hard to cut up, against shapely's unions."""

from functools import reduce

import numpy as np
import pytest
import shapely
from support import prediction, truth_of

import detect_eval as de

SIDE = 12
SCORES = (0.2, 0.4, 0.6, 0.8)


def enclosed(ring):
    """The even-odd rule, as the symmetric difference of a fan of triangles."""
    corners = np.reshape(ring, (-1, 2))
    fan = [shapely.Polygon(corners[[0, at, at + 1]]) for at in range(1, len(corners) - 1)]
    fan = [triangle for triangle in fan if triangle.area]
    return reduce(
        lambda one, other: shapely.symmetric_difference(one, other, grid_size=1e-9).buffer(0),
        fan,
        shapely.Polygon(),
    )


def assert_agrees(objects, crowds, predicted, scores, task="obb"):
    def entry(rings):
        left, top, right, bottom = shapely.MultiPoint(np.reshape(rings[0], (-1, 2))).bounds
        return {"bbox": [left, top, right - left, bottom - top], "segmentation": rings}

    def union(shapes):
        parts = [shapely.Polygon(), *(enclosed(ring) for rings in shapes for ring in rings)]
        return shapely.union_all(parts, grid_size=1e-9).buffer(0) & shapely.box(0, 0, SIDE, SIDE)

    truth = truth_of(*map(entry, objects), *(entry(rings) | {"iscrowd": 1} for rings in crowds))
    truth["images"][0] |= {"width": SIDE, "height": SIDE}
    results = [prediction([], score) | entry(rings) for rings, score in zip(predicted, scores, strict=True)]
    curve = de.evaluate(truth, results, task=task).roc_curve(level="area", label=1)

    positive, annotated = union(objects), union(objects + crowds)
    for score in SCORES:
        covered = union([rings for rings, own in zip(predicted, scores, strict=True) if own >= score])
        at = curve.score.tolist().index(score)
        assert curve.tpr[at] == pytest.approx((covered & positive).area / positive.area, abs=1e-6)
        background = SIDE**2 - annotated.area
        assert curve.fpr[at] == pytest.approx((covered - annotated).area / background, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_rings_that_cross_themselves_and_share_corners_and_sides(seed):
    rng = np.random.default_rng(seed)

    def shapes(count):
        return [
            [rng.integers(-1, SIDE + 2, 2 * rng.integers(3, 8)).tolist() for _ in range(rng.integers(1, 3))]
            for _ in range(count)
        ]

    assert_agrees(shapes(2), shapes(1), shapes(6), rng.choice(SCORES, 6).tolist())


@pytest.mark.parametrize("task", ["bbox", "obb"])
def test_a_pile_of_boxes_that_share_sides(task):
    rng = np.random.default_rng(0)
    corners = rng.integers(-2, 2 * SIDE, (90, 2)) * 0.55
    boxes = [[[x, y, x + 1.1, y, x + 1.1, y + 2.2, x, y + 2.2]] for x, y in corners.tolist()]
    assert_agrees(boxes[:10], boxes[10:14], boxes[14:], rng.choice(SCORES, 76).tolist(), task)


def test_a_gap_with_many_corners():
    def spoke(angle):
        along, across = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
        corners = [SIDE / 2 + far * along + side * across for far, side in [(2, -3), (5, -3), (5, 3), (2, 3)]]
        return [np.ravel(corners).tolist()]

    ring = [spoke(angle) for angle in np.linspace(0, 2 * np.pi, 60, endpoint=False)]
    assert_agrees([[[4, 4, 9, 4, 9, 7, 4, 7]]], [], ring, [0.8] * 60)


def test_rotated_boxes_that_tile_the_image_leave_no_background():
    corners = np.array([(0, 0), (640, 0), (640, 480), (0, 480)])
    middle = np.array([100 * np.pi, 100 * np.e])
    tiles = [
        {
            "bbox": [0, 0, 1, 1],
            "segmentation": [[*corners[at - 1].tolist(), *corners[at].tolist(), *middle.tolist()]],
        }
        for at in range(4)
    ]
    truth = truth_of(*tiles)
    truth["images"][0] |= {"width": 640, "height": 480}
    everything = prediction([]) | {"bbox": [0, 0, 640, 480], "segmentation": [corners.ravel().tolist()]}
    curve = de.evaluate(truth, [everything], task="obb").roc_curve(level="area", label=1)
    assert np.isnan(curve.auc)
    assert curve.tpr[curve.score <= 0.5] == pytest.approx(1)
