"""Prints what torchmetrics' MeanAveragePrecision computes before and after `install`, as JSON."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import torch
from torchmetrics.detection import mean_ap

from detect_eval import compat

OPTIONS = {
    "boxes": {"class_metrics": True},
    "both": {"iou_type": ("bbox", "segm"), "class_metrics": True},
    "micro": {"average": "micro", "iou_thresholds": [0.75, 0.3, 0.5], "rec_thresholds": [0.1, 0.5, 0.9]},
    "masks": {"iou_type": "segm", "max_detection_thresholds": [2, 5, 100]},
}


def with_masks(boxes, labels, **more):
    """Each mask is a triangle in its box."""
    y, x = np.mgrid[:200, :200]
    masks = [(x >= left) & (y >= top) & ((x - left) / w + (y - top) / h < 1) for left, top, w, h in boxes]
    columns = {"boxes": boxes, "labels": labels, "masks": np.array(masks, bool).reshape(-1, 200, 200)} | more
    return {key: torch.tensor(column) for key, column in columns.items()}


def image(rng, objects):
    boxes = np.hstack([rng.uniform(0, 60, (objects, 2)), rng.uniform(15, 130, (objects, 2))])
    labels = rng.integers(0, 3, objects)
    guesses = np.tile(boxes, (2, 1)) + rng.normal(0, 3, (2 * objects, 4))
    return (
        with_masks(guesses, np.tile(labels, 2), scores=rng.random(2 * objects).round(1)),
        with_masks(boxes, labels, iscrowd=(rng.random(objects) < 0.15).astype(int)),
    )


def plain(value):
    if isinstance(value, dict):
        return {str(np.asarray(key).tolist()): plain(part) for key, part in value.items()}
    return value.tolist() if isinstance(value, torch.Tensor) else value


def compute_all(folder):
    results = {}
    for name, options in OPTIONS.items():
        rng = np.random.default_rng(0)
        metric = mean_ap.MeanAveragePrecision(box_format="xywh", extended_summary=True, **options)
        for batch in ([4, 2], [0, 6], [5]):
            metric.update(*map(list, zip(*(image(rng, objects) for objects in batch), strict=True)))
        results[name] = plain(metric.compute())
        if name == "boxes":
            metric.tm_to_coco(f"{folder}/saved")
            sides = metric.coco_to_tm(f"{folder}/saved_preds.json", f"{folder}/saved_target.json")
            results["read back"] = [plain(entry) for side in sides for entry in side]
    return results | {"library": metric._coco_backend.cocoeval.__module__.split(".")[0]}


if not mean_ap._TORCHVISION_AVAILABLE:
    # torchmetrics needs it only to convert boxes, and ours are xywh already.
    mean_ap._TORCHVISION_AVAILABLE = True
    sys.modules["torchvision.ops"] = SimpleNamespace(box_convert=lambda boxes, in_fmt, out_fmt: boxes)

before = compute_all(sys.argv[1])
compat.install()
print(json.dumps([before, compute_all(sys.argv[1])]))
