"""Input from torch, supervision and Ultralytics. The last is stood in for, by the attributes that it has."""

from types import SimpleNamespace

import numpy as np
import pytest

import detect_eval as de
from detect_eval.streaming import Evaluator

TARGET = {"boxes": [[10, 20, 40, 60]], "labels": [1]}


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="torch is optional and not installed")


@pytest.fixture
def supervision():
    return pytest.importorskip("supervision", reason="supervision is optional and not installed")


def result_of(predictions, targets, **options):
    evaluator = Evaluator(**options)
    evaluator.update(predictions, targets)
    return evaluator.compute()


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn"])
def test_tensors_of_any_float_type(torch, dtype, tied_scene, per_image, assert_same_numbers):
    predictions, targets = per_image(*tied_scene(1))
    for found in predictions:
        for key in ("boxes", "scores"):
            found[key] = torch.tensor(found[key], requires_grad=True).to(getattr(torch, dtype))
        found["labels"] = torch.tensor(found["labels"])
    as_numpy = [
        {key: value.detach().double().numpy().copy() for key, value in found.items()} for found in predictions
    ]
    as_tensors = [
        {key: torch.tensor(target[key]) for key in [*TARGET, "area", "iscrowd", "image_id"]}
        for target in targets
    ]
    evaluator = Evaluator()
    evaluator.update(predictions[:1], as_tensors[:1])
    evaluator.update(predictions[1:], as_tensors[1:])
    for entry in predictions + as_tensors:
        for value in entry.values():
            value.detach().zero_()
    expected = result_of(as_numpy, [target | {"ignore": None} for target in targets])
    assert_same_numbers(evaluator.compute(), expected)


def test_mixed_types_in_a_batch_lose_nothing(torch):
    labels = [torch.tensor([2049]), torch.tensor([3.0], dtype=torch.float16), np.array([4]), [5]]
    for kinds in (labels[:2], labels[::2], labels):
        result = result_of([{"boxes": []}] * len(kinds), [TARGET | {"labels": label} for label in kinds])
        assert result.truth.classes.ids[result.truth.label].tolist() == [int(label[0]) for label in kinds]


def test_a_tensor_is_fetched_from_its_device():
    class OnDevice:
        def __init__(self, values):
            self.values, self.shape = np.array(values), np.shape(values)

        def detach(self):
            return self

        def cpu(self):
            return SimpleNamespace(numpy=lambda: self.values)

    target = {key: OnDevice(value) for key, value in (TARGET | {"image_id": [7]}).items()}
    result = result_of(target | {"scores": OnDevice([0.5])}, target)
    assert (result.metrics["AP"], result.truth.images.ids.tolist()) == (1, [7])


def test_soft_masks_as_mask_rcnn_gives_them(torch):
    soft = torch.full((1, 1, 4, 6), 0.25, dtype=torch.bfloat16)
    soft[..., :3] = 0.75
    target = {"masks": torch.ones((1, 4, 6), dtype=torch.uint8), "labels": torch.tensor([1])}
    found = target | {"masks": soft.requires_grad_(), "scores": torch.tensor([0.5])}
    assert result_of([found], [target], task="segm").matches()["iou"].tolist() == [0.5]


class Results(SimpleNamespace):
    """It has a length and items, as the real one has, and is nonetheless one image."""

    def __init__(self, rows, kind="boxes", corners=None, **shapes):
        rows = np.array(rows, np.float32).reshape(-1, 6)
        found = SimpleNamespace(xyxy=rows[:, :4], conf=rows[:, 4], cls=rows[:, 5], xyxyxyxy=corners)
        parts = dict.fromkeys(["boxes", "obb", "masks", "keypoints"]) | {kind: found}
        parts |= {key: SimpleNamespace(data=value) for key, value in shapes.items()}
        super().__init__(orig_shape=(80, 160), names={0: "cat", 1: "dog"}, **parts)

    def __getitem__(self, row):
        raise AssertionError("one image is not a batch")


FOUND = [[10, 20, 40, 60, 0.9, 1]]


def test_results_bring_names_and_are_corners_whatever_the_dicts_are():
    target = TARGET | {"boxes": [[10, 20, 30, 40]]}
    result = result_of([Results(FOUND), Results([])], [target, target], box_format="xywh")
    assert result.counts(iou=0.99, label="dog") == de.Counts(1, 0, 1, 0)
    assert result.truth.images.sizes.tolist() == [[160, 80]] * 2
    assert result_of(Results(FOUND), Results(FOUND)).metrics["AP"] == 1


def test_letterboxed_masks_of_results_return_to_the_image():
    # 80 x 160 halves to 40 x 80, which lies 12 rows down in 64 x 80.
    small, whole = np.zeros((1, 64, 80), np.uint8), np.zeros((1, 80, 160), bool)
    small[0, 12 + 10 : 12 + 30, 5:20], whole[0, 20:60, 10:40] = 1, True
    predictions = [Results(FOUND, masks=small), Results(FOUND, masks=whole), Results([])]
    result = result_of(predictions, [TARGET | {"masks": whole}] * 3, task="segm")
    assert result.counts(iou=1) == de.Counts(2, 0, 1, 0)


def test_poses_and_oriented_boxes_of_results():
    pose, corners = np.arange(51.0).reshape(1, 17, 3), np.array([[[1, 0], [2, 1], [1, 2], [0, 1]]])
    target = TARGET | {"keypoints": pose, "corners": corners}
    assert result_of(Results(FOUND, keypoints=pose), target, task="keypoints").metrics["AP"] == 1
    assert result_of(Results(FOUND, "obb", corners), target, task="obb").metrics["AP"] == 1


def test_results_of_a_classifier():
    with pytest.raises(de.InputError, match="without boxes"):
        result_of(Results([], "probs"), TARGET)


@pytest.mark.parametrize("task", ["bbox", "segm", "obb"])
def test_supervision_detections_on_both_sides(supervision, task):
    masks = np.zeros((2, 80, 160), bool)
    masks[0, 20:60, 10:40] = masks[1, :9, :9] = True
    boxes = supervision.mask_to_xyxy(masks).astype(np.float32)
    data = {"class_name": np.array(["dog", "cat"]), "iscrowd": np.array([0, 1])}
    data["xyxyxyxy"] = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    target = supervision.Detections(boxes, masks, class_id=np.array([1, 0]), data=data)
    found = supervision.Detections(boxes, masks, np.array([0.9, 0.8]), np.array([1, 0]), data=data)
    nothing = supervision.Detections.empty()
    result = result_of([found, nothing, found[:1]], [target, target, nothing], task=task)
    assert result.counts() == result.counts(label="dog") == de.Counts(1, 1, 1, 0)
    with pytest.raises(de.InputError, match='has no "scores"'):
        result_of(target, found, task=task)


def test_lists_of_tensors_and_tensors_as_attributes(torch):
    boxes = torch.tensor([[10.0, 20, 40, 60]], requires_grad=True).bfloat16()
    found = {"boxes": list(boxes), "scores": [boxes.mean()], "labels": [torch.tensor(1)]}
    result = result_of([found], [TARGET | {"camera": torch.tensor(3)}])
    assert {key: part.counts().tp for key, part in result.slice_by("camera").items()} == {3: 1}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e4m3fn"])
def test_masks_of_any_float_type(torch, dtype):
    target = {"masks": torch.tensor([[[1, 1], [1, 0]]]), "labels": [1]}
    probabilities = torch.tensor([[[0.75, 1], [0.5, 0]]]).to(getattr(torch, dtype))
    result = result_of([{"masks": probabilities, "labels": [1], "scores": [1]}], [target], task="segm")
    assert result.matches()["iou"].tolist() == [2 / 3]


def test_results_without_poses_have_an_axis_too_many():
    pose = np.full((1, 17, 3), 2.0)
    nothing = Results([])
    nothing.keypoints = SimpleNamespace(data=np.zeros((1, 0, 51)))
    result = result_of([nothing], [TARGET | {"keypoints": pose}], task="keypoints")
    assert (len(result.predictions), result.counts().fn) == (0, 1)


def test_supervision_s_compact_masks_and_ignore_flags(supervision):
    masks, boxes = np.zeros((2, 6, 8), bool), np.array([[1.0, 1, 4, 4], [5, 0, 7, 5]])
    masks[0, 1:4, 1:4] = masks[1, :5, 5:7] = True
    compact = supervision.CompactMask.from_dense(masks, boxes, (6, 8))
    found = supervision.Detections(boxes[:1], compact[:1], np.array([0.5]), np.array([1]))
    target = supervision.Detections(
        boxes, masks, class_id=np.array([1, 1]), data={"ignore": np.array([0, 1])}
    )
    assert result_of(found, target, task="segm", protocol="voc12").metrics["AP"] == 1


@pytest.mark.parametrize(
    ("unsure", "is_noticed"), [([0, 0, 0.3], True), ([20, 30, 0.3], False), ([0, 0, 0], False)]
)
def test_keypoints_that_ultralytics_moved_to_the_origin_are_noticed(unsure, is_noticed):
    target = TARGET | {"keypoints": [[[20, 30, 2]] * 17]}
    found = target | {"keypoints": [[unsure] + [[20, 30, 0.9]] * 16], "scores": [0.1]}
    assert (
        any("lie at (0, 0)" in text for text in result_of(found, target, task="keypoints").notices)
        == is_noticed
    )
