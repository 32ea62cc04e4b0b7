import json
import math

import numpy as np
import pytest
from support import run_pycocotools, truth_of

import detect_eval as de

NAMES = ["AP", "AP50", "AP75", "APm", "APl", "AR", "AR50", "AR75", "ARm", "ARl"]


def pose_scene(seed):
    """With crowds, people without labelled joints, and more than 20 poses in an image."""
    rng = np.random.default_rng(seed)
    objects, results = [], []
    for _ in range(20):
        box = np.append(rng.random(2) * 300, rng.uniform(20, 200, 2))
        joints = box[:2] + rng.random((17, 2)) * box[2:]
        seen = rng.choice(3, (17, 1)) * (rng.random() < 0.8)
        place = {"image_id": int(rng.integers(1, 3)), "category_id": 1}
        labelled = {
            "keypoints": np.hstack([joints * (seen > 0), seen]).ravel().tolist(),
            "num_keypoints": int((seen > 0).sum()),
        }
        objects.append(place | labelled | {"bbox": box.tolist(), "iscrowd": int(rng.random() < 0.1)})
        for _ in range(rng.integers(6)):
            near = joints + rng.normal(size=(17, 2)) * box[2:] * rng.choice([0.02, 0.08, 0.3])
            entry = {
                "keypoints": np.hstack([near, np.ones((17, 1))]).ravel().tolist(),
                "score": int(rng.integers(9)) / 9,
            }
            results.append(place | entry | ({"bbox": (box * 0.7).tolist()} if seed % 3 == 0 else {}))
    return truth_of(*objects, images=(1, 2), classes=["person"]), results


@pytest.mark.parametrize("seed", range(15))
def test_same_metrics_as_pycocotools_from_objects_and_files(seed, tmp_path):
    scene = pose_scene(seed)
    oracle = run_pycocotools(*scene, task="keypoints")
    oracle.summarize()
    expected = dict(zip(NAMES, np.where(oracle.stats < 0, np.nan, oracle.stats), strict=True))
    paths = tmp_path / "truth.json", tmp_path / "results.json"
    for path, content in zip(paths, scene, strict=True):
        path.write_text(json.dumps(content))
    for inputs in (scene, paths, map(de.read, paths)):
        metrics = de.evaluate(*inputs, task="keypoints").metrics
        assert list(metrics) == NAMES
        assert metrics == pytest.approx(expected, abs=1e-12, nan_ok=True)


TWO_JOINTS = truth_of({"bbox": [0, 0, 10, 10], "keypoints": [0, 0, 2, 10, 10, 1]})


def posed(keypoints):
    return {"image_id": 1, "category_id": 1, "keypoints": keypoints, "score": 1}


@pytest.mark.parametrize(
    "keypoints", [[3, 4, 1, 10, 10, 1], [[3, 4, 1], [10, 10, 1]], ["3", 4, 1, 10, 10, 1]]
)
def test_own_sigmas_by_hand(keypoints, tmp_path):
    # One joint is exact. The other is 5 away, with area 100 and sigma 0.25: 25 / (2 * 100 * 0.5**2) = 0.5.
    (path := tmp_path / "results.json").write_text(json.dumps([posed(keypoints)]))
    for results in (path, [posed(keypoints)]):
        result = de.evaluate(TWO_JOINTS, results, task="keypoints", sigmas=[0.25, 0.1])
        assert result.matches()["iou"].tolist() == pytest.approx([(1 + math.exp(-0.5)) / 2])


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        ([posed([0] * 6)], {}, "2 keypoints, and COCO's sigmas are for its 17"),
        ([posed([0] * 6)], {"sigmas": [0.1]}, "sigmas must be 2 positive numbers"),
        ([posed([0] * 6)], {"sigmas": [0.1, 0]}, "sigmas must be 2 positive numbers"),
        ([posed([0] * 6)], {"sigmas": [0.1, 10**400]}, "sigmas must be 2 positive numbers"),
        ([posed([0] * 9)], {}, "skeletons differ"),
        ([posed([0] * 6), posed([0] * 9)], {}, "record 1 .*9 numbers"),
        ([posed([0] * 4)], {}, "x, y and visibility"),
        ([posed([0] * 6), posed([0] * 5 + [math.inf])], {}, "record 1 .*finite"),
        ([posed([0] * 6)], {"protocol": "voc12"}, "voc12 protocol has no meaning for the task 'keypoints'"),
    ],
)
def test_errors(results, options, message):
    with pytest.raises(de.InputError, match=message):
        de.evaluate(TWO_JOINTS, results, task="keypoints", **options)


def test_an_object_without_box_or_area_is_measured_by_its_labelled_joints():
    truth = truth_of()
    truth["annotations"] = [posed([500, 400, 2, 510, 410, 1, 0, 0, 0])]
    results = [posed([503, 404, 1, 510, 410, 1, 0, 0, 1])]
    result = de.evaluate(truth, results, task="keypoints", sigmas=[0.25, 0.1, 0.1])
    assert result.matches()["iou"].tolist() == pytest.approx([(1 + math.exp(-0.5)) / 2])
    assert result.predictions.boxes.tolist() == [[0, 0, 510, 410]]  # all joints, as in pycocotools


def test_an_empty_bbox_is_no_box(tmp_path):
    truth, results = pose_scene(1)
    with_empty = [row | {"bbox": []} for row in results]
    (path := tmp_path / "results.json").write_text(json.dumps(with_empty))
    expected = de.evaluate(truth, results, task="keypoints").metrics
    for source in (with_empty, path):
        assert de.evaluate(truth, source, task="keypoints").metrics == pytest.approx(expected, nan_ok=True)


def test_bad_sigmas_without_any_pose():
    with pytest.raises(de.InputError, match="sigmas must be a list of positive numbers"):
        de.evaluate(truth_of(), [], task="keypoints", sigmas=[0, 1])


def test_far_joints_still_add_their_closeness():
    # With area 100 and sigma 0.25, the error is 12.25**2 / 50, just past 3, where a joint is far.
    oks = (1 + math.exp(-(12.25**2) / 50)) / 2
    results = [posed([12.25, 0, 1, 10, 10, 1])]
    for iou, hits in [(oks - 1e-9, 1), (oks + 1e-9, 0)]:
        result = de.evaluate(TWO_JOINTS, results, task="keypoints", sigmas=[0.25, 0.1], iou=iou)
        assert result.counts(iou=iou).tp == hits


@pytest.mark.parametrize("joints", [5, 8, 17, 26, 133, 300])
def test_similarities_are_summed_in_numpys_order(joints):
    """Joints are exact, or so far off that they count only in the last bit, which decides a tie."""
    rng = np.random.default_rng(joints)
    errors = rng.uniform(32, 38, (200, joints)) * (rng.random((200, joints)) < 0.6)
    x = np.sqrt(errors * 2 * 100)
    place = {"image_id": 1, "category_id": 1}
    truth = truth_of(place | {"keypoints": [0, 0, 2] * joints, "bbox": [0, 0, 10, 10]})
    poses = np.stack([x, 0 * x, 0 * x + 1], axis=2).reshape(len(x), -1).tolist()
    results = [place | {"keypoints": pose, "score": 0.5} for pose in poses]
    matcher = de.evaluate(truth, results, task="keypoints", sigmas=[0.5] * joints).matcher
    ((_, _, found),) = matcher.overlap.candidates(np.arange(len(x), dtype=np.int32), 0)
    expected = np.array([np.sum(np.exp(-(row**2) / 100 / 2)) / joints for row in x])
    has_exact = (errors == 0).any(axis=1)
    assert found[has_exact].tolist() == expected[has_exact].tolist()
