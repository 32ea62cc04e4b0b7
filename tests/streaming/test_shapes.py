"""Masks, keypoints and oriented boxes in a validation loop."""

import contextlib
import io

import numpy as np
import pytest
from pycocotools import mask as codec
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detect_eval as de
from detect_eval.streaming import Evaluator, evaluate_shards

HEIGHT, WIDTH = 130, 170


def discs(centres, radii):
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    return (
        np.hypot(columns - centres[:, 0, None, None], rows - centres[:, 1, None, None]) < radii[:, None, None]
    )


def scene(seed):
    """Each object has a box, a mask and a pose, and two predictions near it."""
    rng = np.random.default_rng(seed)
    predictions, targets = [], []
    for image in range(6):
        count = image % 4
        centres, radii = rng.uniform(20, 110, (count, 2)), rng.uniform(8, 62, count)
        joints = centres[:, None] + rng.normal(size=(count, 17, 2)) * radii[:, None, None] / 2
        visible = rng.integers(0, 3, (count, 17, 1)) * (rng.random((count, 1, 1)) < 0.85)
        masks, labels, near = discs(centres, radii), rng.integers(1, 3, count), np.arange(count).repeat(2)
        targets.append(
            {"image_id": image, "labels": labels, "masks": masks, "area": masks.sum(axis=(1, 2))}
            | {"boxes": np.hstack([centres - radii[:, None], centres + radii[:, None]]).round()}
            | {"keypoints": np.dstack([joints, visible]), "iscrowd": rng.random(count) < 0.15}
        )
        predictions.append(
            {"labels": labels[near], "scores": rng.random(len(near))}
            | {"masks": discs(centres[near] + rng.normal(0, 4, (len(near), 2)), radii[near])}
            | {"keypoints": joints[near] + rng.normal(0, 4, (len(near), 17, 2))}
        )
    return predictions, targets


def pycocotools_stats(predictions, targets, task):
    def shape(entry, row):
        if task == "segm":
            return {"segmentation": codec.encode(np.asfortranarray(entry["masks"][row], np.uint8))}
        pose = np.hstack([entry["keypoints"][row], np.ones((17, 1))])[:, :3]
        return {"keypoints": pose.ravel().tolist(), "num_keypoints": int((pose[:, 2] > 0).sum())}

    objects, results = [], []
    for image, (found, target) in enumerate(zip(predictions, targets, strict=True)):
        for row, (left, top, right, bottom) in enumerate(target["boxes"]):
            facts = {"bbox": [left, top, right - left, bottom - top], "category_id": target["labels"][row]}
            facts |= {key: int(target[key][row]) for key in ("area", "iscrowd")}
            objects.append({"id": len(objects) + 1, "image_id": image} | facts | shape(target, row))
        for row, (label, score) in enumerate(zip(found["labels"], found["scores"], strict=True)):
            results.append({"image_id": image, "category_id": label, "score": score} | shape(found, row))
    images = [{"id": image, "width": WIDTH, "height": HEIGHT} for image in range(len(targets))]
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {"images": images, "annotations": objects, "categories": [{"id": 1}, {"id": 2}]}
        truth.createIndex()
        oracle = COCOeval(truth, truth.loadRes(results), task)
        oracle.evaluate(), oracle.accumulate(), oracle.summarize()
    return np.where(oracle.stats < 0, np.nan, oracle.stats)


def one_by_one(predictions, targets, **options):
    evaluator = Evaluator(**options)
    for pair in zip(predictions, targets, strict=True):
        evaluator.update(*pair)
    return evaluator


@pytest.mark.parametrize("task", ["segm", "keypoints"])
@pytest.mark.parametrize("seed", range(4))
def test_equals_pycocotools(task, seed):
    predictions, targets = scene(seed)
    evaluator = one_by_one(predictions[:2], targets[:2], task=task)
    evaluator.update(predictions[1:], targets[1:])
    metrics = evaluator.compute().metrics
    assert 0 < metrics["AP"] < 1
    np.testing.assert_allclose(
        list(metrics.values()), pycocotools_stats(predictions, targets, task), atol=1e-12
    )


@pytest.mark.parametrize("task", ["segm", "boundary", "keypoints"])
def test_shards_of_shapes_equal_the_whole(task, assert_same_numbers):
    pytest.importorskip("dask", reason="Dask is optional and not installed")
    predictions, targets = scene(0)
    shards = [one_by_one(predictions[at::3], targets[at::3], task=task).datasets() for at in range(3)]
    result, expected = (
        evaluate_shards(shards, task=task),
        one_by_one(predictions, targets, task=task).compute(),
    )
    assert_same_numbers(result, expected)
    assert result.counts(level="image") == expected.counts(level="image")


@pytest.mark.parametrize(
    "written",
    [
        lambda masks: masks.astype(np.uint8) * 255,
        lambda masks: np.where(masks, 0.51, 0.5).astype(np.float32)[:, None],
        list,
        lambda masks: [codec.encode(np.asfortranarray(mask, np.uint8)) for mask in masks],
    ],
)
def test_ways_to_write_masks(written):
    predictions, targets = scene(1)
    rewritten = [found | {"masks": written(found["masks"])} for found in predictions]
    results = (one_by_one(found, targets, task="segm").compute() for found in (rewritten, predictions))
    np.testing.assert_equal(*(result.matches()["iou"] for result in results))


def test_oriented_boxes():
    square, diamond = [[0, 0], [2, 0], [2, 2], [0, 2]], [1, 0, 2, 1, 1, 2, 0, 1]
    found, target = {"corners": [diamond], "labels": [0], "scores": [1]}, {"corners": [square], "labels": [0]}
    result = one_by_one([found], [target], protocol="dota").compute()
    assert (result.task, result.metrics["AP"], result.matches(iou=0.4)["iou"].tolist()) == ("obb", 0, [0.5])


def test_poses_may_be_flat_as_in_coco_files(assert_same_numbers):
    predictions, targets = scene(0)
    flat = [target | {"keypoints": target["keypoints"].reshape(-1, 51)} for target in targets]
    assert_same_numbers(
        *(one_by_one(predictions, given, task="keypoints").compute() for given in (flat, targets))
    )


def test_a_pose_takes_its_size_from_its_box_if_it_has_one():
    target = {"keypoints": [[[0, 0], [50, 50]]], "labels": [0], "area": [2500]}
    found = {"keypoints": [[[200, 200], [250, 250]], [[0, 0], [50, 50]]], "labels": [0, 0], "scores": [2, 1]}
    boxes = {"boxes": [[150, 150, 300, 300], [0, 0, 50, 50]]}
    for given, expected in [(found, 0.5), (found | boxes, 1)]:
        result = one_by_one([given], [target], task="keypoints", sigmas=[0.1, 0.1]).compute()
        assert result.metrics["APm"] == pytest.approx(expected)


def test_own_skeleton():
    target = {"keypoints": [[[0, 0, 2], [9, 9, 0]]], "labels": [0], "area": [50]}
    found = {"keypoints": [[[3, 4], [70, 70]]], "labels": [0], "scores": [1]}
    result = one_by_one([found], [target], task="keypoints", sigmas=[0.5, 0.5]).compute()
    assert result.matches()["iou"] == pytest.approx([np.exp(-25 / (2 * 50))])
    with pytest.raises(de.InputError, match="sigmas="):
        one_by_one([found], [target], task="keypoints")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"masks": np.ones((2, 28, 28), bool)}, "Resize masks"),
        ({"masks": np.full((2, HEIGHT, WIDTH), -3.0)}, "logits"),
        ({"masks": np.full((2, HEIGHT, WIDTH), -3)}, "logits"),
        ({"masks": np.ones((2, WIDTH), bool)}, r"\(N, height, width\)"),
        ({"masks": [np.ones((3, 3)), np.ones((4, 4))]}, r"\(N, height, width\)"),
        ({"masks": [{"size": [HEIGHT, WIDTH], "counts": "1"}] * 2}, "damaged"),
        ({"masks": [{"size": [HEIGHT, WIDTH]}] * 2}, '"counts"'),
        ({"masks": None, "boxes": np.ones((2, 4))}, 'has no "masks"'),
    ],
)
def test_bad_masks_are_refused_in_their_batch(change, message):
    predictions, targets = scene(0)
    evaluator = Evaluator(task="segm")
    with pytest.raises(de.InputError, match=message):
        evaluator.update(predictions[1] | change, targets[1])
    assert len(evaluator.compute().truth.images) == 0


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.98, 1])
@pytest.mark.parametrize("size", [(1, 1), (1, 7), (7, 1), (9, 13)])
def test_masks_become_the_text_that_pycocotools_writes(share, size):
    masks = np.random.default_rng(0).random((30, *size)) < share
    evaluator = Evaluator(task="segm")
    evaluator.update({"boxes": []}, {"masks": masks, "labels": [1] * 30})
    shapes = evaluator.datasets()[0].shapes
    assert [shapes.rle(row) for row in range(30)] == codec.encode(masks.transpose(1, 2, 0).astype("u1", "F"))
