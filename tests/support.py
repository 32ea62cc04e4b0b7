"""Small data sets for tests, and pycocotools as the oracle."""

import contextlib
import copy
import io
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

FIXTURES = Path(__file__).parent.parent / "fixtures"


def truth_of(*objects, images=(1,), classes=("cat", "dog")):
    """COCO ground truth from boxes, or from dicts that override image 1, class 1 and the other defaults."""
    annotations = []
    for index, entry in enumerate(objects):
        entry = entry if isinstance(entry, dict) else {"bbox": list(entry)}
        area = entry["bbox"][2] * entry["bbox"][3]
        annotations.append(
            {"id": index + 1, "image_id": 1, "category_id": 1, "area": area, "iscrowd": 0} | entry
        )
    return {
        "images": [{"id": id_, "file_name": f"{id_}.jpg", "width": 640, "height": 480} for id_ in images],
        "annotations": annotations,
        "categories": [{"id": index + 1, "name": name} for index, name in enumerate(classes)],
    }


def prediction(box, score=0.9, image=1, label=1):
    return {"image_id": image, "category_id": label, "bbox": list(box), "score": score}


def random_scene(seed, images=6, classes=3, objects=25, predictions=80, ties=True):
    """Ground truth and results on a coarse grid, so that equal IoUs, IoUs at a threshold and areas on a
    size boundary are common. There are crowds, empty images and empty classes."""
    rng = np.random.default_rng(seed)
    image_ids = (rng.permutation(images * 20)[:images] + 1).tolist()
    unit = float(rng.choice([1, 8, 16, 0.1, 9.6]))

    def random_box():
        return np.concatenate([rng.integers(0, 8, 2), rng.integers(1, 13, 2)]) * unit

    def random_place():
        return {"image_id": image_ids[rng.integers(images)], "category_id": int(rng.integers(classes)) + 1}

    entries = []
    for _ in range(objects):
        box = random_box()
        area = float(box[2] * box[3] * rng.choice([1, 1, 0.5]))
        entries.append(
            random_place() | {"bbox": box.tolist(), "area": area, "iscrowd": int(rng.random() < 0.12)}
        )
    results = []
    for _ in range(predictions):
        place, box = random_place(), random_box()
        if entries and rng.random() < 0.75:
            source = entries[rng.integers(len(entries))]
            box = np.maximum(source["bbox"] + rng.choice([-1, 0, 0, 0, 1], 4) * unit, 0)
            place["image_id"] = source["image_id"]
            if rng.random() < 0.85:
                place["category_id"] = source["category_id"]
        score = rng.integers(1, 10) / 10 if ties else rng.random()
        results.append(place | {"bbox": box.tolist(), "score": float(score)})
    return truth_of(*entries, images=image_ids, classes=[f"class {at}" for at in range(classes)]), results


def run_pycocotools(truth, results, iou=None, max_dets=None, task="bbox"):
    """A COCOeval after evaluate and accumulate. `results` must not be empty."""
    with contextlib.redirect_stdout(io.StringIO()):
        ground = COCO()
        ground.dataset = copy.deepcopy(truth)
        ground.createIndex()
        oracle = COCOeval(ground, ground.loadRes(copy.deepcopy(results)), task)
        if iou is not None:
            oracle.params.iouThrs = np.array(iou)
        if max_dets is not None:
            oracle.params.maxDets = list(max_dets)
        oracle.evaluate()
        oracle.accumulate()
    return oracle


def oracle_metrics(oracle, label=slice(None)):
    """The summary from pycocotools' arrays, with AP at the largest cap and NaN for undefined."""
    precision, recall = oracle.eval["precision"][:, :, label], oracle.eval["recall"][:, label]

    def mean(values):
        return values[values > -1].mean() if (values > -1).any() else np.nan

    metrics = {"AP": mean(precision[..., 0, -1])}
    for name, iou in [("AP50", 0.5), ("AP75", 0.75)]:
        metrics[name] = mean(precision[oracle.params.iouThrs == iou][..., 0, -1])
    metrics |= {f"AP{name}": mean(precision[..., at + 1, -1]) for at, name in enumerate("sml")}
    metrics |= {f"AR{cap}": mean(recall[..., 0, at]) for at, cap in enumerate(oracle.params.maxDets)}
    return metrics | {f"AR{name}": mean(recall[..., at + 1, -1]) for at, name in enumerate("sml")}
