#!/usr/bin/env python3
"""Record what other evaluators give on our generated scenes, in tests/protocols/recorded.json.

    record_oracles.py PROTOCOL...

Run it in an environment that has the oracle, which the tests then do without:

    voc07, voc12, openimages   mmeval==0.2.1 and plum-dispatch<2
    openimages-hierarchy       the same
    lvis, lvis-fixed           lvis==0.5.3
    dota                       dotadevkit==1.3.0
    ultralytics                ultralytics==8.4.190 and torch
    ultralytics-8.3            ultralytics==8.3.100 and torch
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

TESTS = Path(__file__).parent.parent / "tests"
sys.path.insert(0, str(TESTS))

from hierarchy_scenes import CLASS_NAMES, HIERARCHY, hierarchy_scene  # noqa: E402
from protocol_scenes import CLASSES, SEEDS, scene_for  # noqa: E402

Truth = dict[str, Any]
Records = list[dict[str, Any]]


def corners(records: Records) -> np.ndarray:
    boxes = np.array([record["bbox"] for record in records], float).reshape(-1, 4)
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def labels(records: Records) -> np.ndarray:
    return np.array([record["category_id"] - 1 for record in records], int)


def by_image(truth: Truth, results: Records) -> list[tuple[dict[str, Any], Records, Records]]:
    return [
        (
            image,
            *(
                [row for row in rows if row["image_id"] == image["id"]]
                for rows in (truth["annotations"], results)
            ),
        )
        for image in truth["images"]
    ]


def mmeval_predictions(found: Records) -> dict[str, np.ndarray]:
    return {
        "bboxes": corners(found),
        "labels": labels(found),
        "scores": np.array([row["score"] for row in found]),
    }


def mmeval_instances(objects: Records) -> Records:
    return [
        {"bbox": box, "bbox_label": row["category_id"] - 1, "is_group_of": bool(row["iscrowd"])}
        for row, box in zip(objects, corners(objects), strict=True)
    ]


def voc(mode: str, truth: Truth, results: Records) -> dict[str, float]:
    from mmeval import VOCMeanAP

    metric = VOCMeanAP(num_classes=CLASSES, eval_mode=mode, use_legacy_coordinate=True, nproc=1)
    for _, objects, found in by_image(truth, results):
        hard = [row for row in objects if row["iscrowd"] or row["ignore"]]
        easy = [row for row in objects if row not in hard]
        target = {"bboxes": corners(easy), "labels": labels(easy)}
        metric.add(
            [mmeval_predictions(found)],
            [target | {"bboxes_ignore": corners(hard), "labels_ignore": labels(hard)}],
        )
    return {"AP": metric.compute()["mAP"]}


def open_images(truth: Truth, results: Records) -> dict[str, float]:
    from mmeval import OIDMeanAP

    metric = OIDMeanAP(num_classes=CLASSES, class_relation_matrix=np.eye(CLASSES), nproc=1)
    for image, objects, found in by_image(truth, results):
        instances = mmeval_instances(objects)
        verified = np.array(image["neg_category_ids"], int) - 1
        metric.add([mmeval_predictions(found)], [{"instances": instances, "image_level_labels": verified}])
    return {"AP": metric.compute()["mAP"]}


def open_images_with_hierarchy(truth: Truth, results: Records) -> dict[str, float]:
    """mmeval would expand the predictions with the objects, so it is asked for the objects' copies alone."""
    from mmeval import OIDMeanAP
    from mmeval.metrics.oid_map import get_relation_matrix

    with tempfile.TemporaryDirectory() as folder:
        (tree := Path(folder, "tree.json")).write_text(json.dumps(HIERARCHY))
        (names := Path(folder, "names.csv")).write_text("".join(f"{name},{name}\n" for name in CLASS_NAMES))
        is_kind_of = get_relation_matrix(str(tree), str(names))
    metric = OIDMeanAP(
        num_classes=len(CLASS_NAMES), class_relation_matrix=is_kind_of, get_supercategory=False, nproc=1
    )
    for image, objects, found in by_image(truth, results):
        instances = mmeval_instances(objects)
        instances += metric._extend_supercategory_ann(instances)
        implied = np.zeros(len(CLASS_NAMES))
        for id_, is_present in image["labels"].items():
            implied += is_kind_of[id_ - 1] if is_present else is_kind_of[:, id_ - 1]
        target = {"instances": instances, "image_level_labels": np.flatnonzero(implied)}
        metric.add([mmeval_predictions(found)], [target])
    return {"AP": metric.compute()["mAP"]}


def lvis(max_dets: int, truth: Truth, results: Records) -> dict[str, float]:
    np.float = float  # noqa: NPY001  # lvis predates its removal from numpy
    from lvis import LVIS, LVISEval, LVISResults

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "truth.json")).write_text(json.dumps(truth))
        ground = LVIS(str(path))
    run = LVISEval(ground, LVISResults(ground, results, max_dets=max_dets), "bbox")
    run.run()
    names = {"AR@300": "AR300" if max_dets > 0 else "AR10000"}
    return {names.get(name, name.removesuffix("@300")): value for name, value in run.results.items()}


def dota(truth: Truth, results: Records) -> dict[str, float]:
    from dotadevkit.evaluate.task1 import voc_eval

    def write(path: Path, rows: list[list[object]]) -> None:
        path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))

    scores = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(folder / "images", [[image["id"]] for image in truth["images"]])
        for image, objects, _ in by_image(truth, results):
            rows = [[*row["poly"], row["category_id"], row["iscrowd"] | row["ignore"]] for row in objects]
            write(folder / f"labels-{image['id']}", rows)
        for label in {
            row["category_id"] for row in truth["annotations"] if not row["iscrowd"] | row["ignore"]
        }:
            found = [row for row in results if row["category_id"] == label]
            write(folder / f"found-{label}", [[row["image_id"], row["score"], *row["poly"]] for row in found])
            paths = (str(folder / pattern) for pattern in ("found-{}", "labels-{}", "images"))
            scores.append(voc_eval(*paths, str(label), version="1.0", ovthresh=0.5, use_07_metric=True)[2])
    return {"AP": np.mean(scores)}


def ultralytics(truth: Truth, results: Records) -> dict[str, float]:
    os.environ["YOLO_OFFLINE"] = "true"  # or it probes the network on import
    np.trapz = np.trapezoid  # noqa: NPY201  # 8.3 predates the renaming
    import torch
    from ultralytics.engine.validator import BaseValidator
    from ultralytics.utils.metrics import ap_per_class, box_iou

    validator = SimpleNamespace(iouv=torch.linspace(0.5, 0.95, 10))
    columns = []
    for _, objects, found in by_image(truth, results):
        objects = [row for row in objects if not row["iscrowd"]]  # as its COCO converter does
        found = sorted(found, key=lambda row: -row["score"])[:300]  # as its NMS does
        correct = np.zeros((len(found), 10), bool)
        if objects and found:
            iou = box_iou(torch.tensor(corners(objects)).float(), torch.tensor(corners(found)).float())
            classes = torch.tensor(labels(found)), torch.tensor(labels(objects))
            correct = BaseValidator.match_predictions(validator, *classes, iou).numpy()
        columns.append((correct, [row["score"] for row in found], labels(found), labels(objects)))
    precision = ap_per_class(*map(np.concatenate, zip(*columns, strict=True)))[5]
    return {"AP": precision.mean(), "AP50": precision[:, 0].mean(), "AP75": precision[:, 5].mean()}


ORACLES: dict[str, tuple[str, Callable[[Truth, Records], dict[str, float]]]] = {
    "voc07": ("mmeval", partial(voc, "11points")),
    "voc12": ("mmeval", partial(voc, "area")),
    "openimages": ("mmeval", open_images),
    "openimages-hierarchy": ("mmeval", open_images_with_hierarchy),
    "lvis": ("lvis", partial(lvis, 300)),
    "lvis-fixed": ("lvis", partial(lvis, -1)),
    "dota": ("dotadevkit", dota),
    "ultralytics": ("ultralytics", ultralytics),
    "ultralytics-8.3": ("ultralytics", ultralytics),
}

if __name__ == "__main__":
    target = TESTS / "protocols" / "recorded.json"
    recorded = json.loads(target.read_text()) if target.exists() else {}
    for protocol in sys.argv[1:] or sys.exit(__doc__):
        package, oracle = ORACLES[protocol]
        scene = hierarchy_scene if protocol == "openimages-hierarchy" else partial(scene_for, protocol)
        scenes = [oracle(*scene(seed)) for seed in SEEDS]
        values = {name: [float(found[name]) for found in scenes] for name in scenes[0]}
        recorded[protocol] = {"oracle": f"{package} {version(package)}", "values": values}
    target.write_text(json.dumps(recorded, indent=1) + "\n")
