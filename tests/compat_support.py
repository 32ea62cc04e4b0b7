"""Runs a caller's code on pycocotools and on detect_eval.compat, and compares all that it can see."""

import contextlib
import copy
import io
import json
from types import SimpleNamespace

import numpy as np
from pycocotools import coco, cocoeval, mask
from support import random_scene

from detect_eval import compat

THEIRS = SimpleNamespace(COCO=coco.COCO, COCOeval=cocoeval.COCOeval, Params=cocoeval.Params, mask=mask)
TASKS = ["bbox", "segm", "keypoints"]
SIDE = 320
ARRAYS = "precision", "recall", "scores"


def outline(box, notch):
    x, y, width, height = box
    return [x, y, x + width, y, x + width * notch, y + height, x, y + height]


def scene(task="bbox", seed=0, with_boxes=False, **counts):
    """Ground truth and results for a task. Only box results carry a box, unless `with_boxes`."""
    truth, results = random_scene(seed, **counts)
    rng = np.random.default_rng(seed)
    for image in truth["images"]:
        image.update(width=SIDE, height=SIDE - 16)
    skeleton = rng.random((17, 2))

    def pose(box, spread):
        return np.array(box[:2]) + (skeleton + rng.normal(0, spread, (17, 2))) * box[2:]

    for entry in truth["annotations"]:
        entry["segmentation"] = [outline(entry["bbox"], 0.75)]
        if entry["iscrowd"]:
            pixels = mask.decode(mask.frPyObjects(entry["segmentation"], SIDE - 16, SIDE)).ravel("F")
            edges = np.flatnonzero(np.diff(pixels, prepend=0))
            runs = np.diff([0, *edges, len(pixels)]).tolist()
            entry["segmentation"] = {"size": [SIDE - 16, SIDE], "counts": runs}
        if task == "keypoints":
            seen = rng.integers(0, 3, (17, 1)) * (rng.random() < 0.85)
            entry["keypoints"] = np.hstack([pose(entry["bbox"], 0) * (seen > 0), seen]).ravel().tolist()
            entry["num_keypoints"] = int(np.count_nonzero(seen))
    for result in results:
        box = result["bbox"] if task == "bbox" or with_boxes else result.pop("bbox")
        if task == "segm":
            encoded = mask.frPyObjects([outline(box, rng.choice([0.5, 0.75, 1]))], SIDE - 16, SIDE)[0]
            result["segmentation"] = encoded | {"counts": encoded["counts"].decode()}
        if task == "keypoints":
            result["keypoints"] = np.hstack([pose(box, 0.03), np.ones((17, 1))]).ravel().tolist()
    return truth, results


def saved(folder, truth, results):
    """The paths of both as files."""
    paths = folder / "truth.json", folder / "results.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content))
    return tuple(map(str, paths))


def indexed(api, dataset):
    held = api.COCO()
    held.dataset = copy.deepcopy(dataset)
    held.createIndex()
    return held


def loaded(api, truth, results):
    """Both COCOs, each from a path or from a copy of its content."""
    ground = api.COCO(truth) if isinstance(truth, str) else indexed(api, truth)
    return ground, ground.loadRes(copy.deepcopy(results))


def evaluator(api, truth, results, task="bbox", **settings):
    run = api.COCOeval(*loaded(api, truth, results), task)
    vars(run.params).update(copy.deepcopy(settings))
    return run


def report(run):
    """Accumulate and summarize, and return all that callers read afterwards."""
    run.accumulate()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        run.summarize()
    return {"stats": run.stats, "printed": printed.getvalue()} | {
        key: run.eval[key] for key in (*ARRAYS, "counts")
    }


def finish(run):
    run.evaluate()
    return report(run)


def assert_same(ours, theirs, tolerance=0, path="result"):
    """Equal to the last digit, and arrays in shape and type too."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), path
        for key in theirs:
            assert_same(ours[key], theirs[key], tolerance, f"{path}[{key!r}]")
    elif isinstance(theirs, list | tuple):
        assert isinstance(ours, type(theirs)) and len(ours) == len(theirs), path
        for at, (own, other) in enumerate(zip(ours, theirs, strict=True)):
            assert_same(own, other, tolerance, f"{path}[{at}]")
    elif isinstance(theirs, np.ndarray):
        assert ours.shape == theirs.shape and (ours.dtype == theirs.dtype or not ours.size), path
        assert not ours.size or np.abs(ours.astype(float) - theirs).max() <= tolerance, path
    else:
        assert ours == theirs, path


def agree(use, tolerance=0):
    """Call use(api) with both libraries, and return the result that they share."""
    theirs = use(THEIRS)
    assert_same(use(compat), theirs, tolerance)
    return theirs
