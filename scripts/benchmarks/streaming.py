#!/usr/bin/env python3
"""Time a whole validation loop, from torch tensors to summary metrics, beside the streaming peers.

    streaming.py FOLDER [--batch 16] [--runs 5] [--only NAME,NAME]

FOLDER holds gt.json and dt.json, from workloads.py. They are turned into batches before any clock starts:
float32 tensors in torchvision's dicts. A peer that cannot take those gets its own input format ready-made,
so converting to it costs that peer nothing. Contenders take turns, and times are medians.
"""

import argparse
import contextlib
import importlib.util
import io
import json
import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch

Batch = tuple[list[dict[str, Any]], list[dict[str, Any]]]


class Loop(NamedTuple):
    batches: list[tuple[Any, ...]]
    update: Callable[..., object]
    finish: Callable[[], float]


def load(folder: Path, size: int) -> tuple[list[Batch], list[dict[str, Any]]]:
    truth, results = (json.loads((folder / name).read_text()) for name in ("gt.json", "dt.json"))
    objects, found = defaultdict(list), defaultdict(list)
    for by_image, rows in [(objects, truth["annotations"]), (found, results)]:
        for row in rows:
            by_image[row["image_id"]].append(row)

    def tensors(rows: list[dict[str, Any]], **columns: tuple[str, torch.dtype]) -> dict[str, Any]:
        boxes = torch.tensor([row["bbox"] for row in rows]).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        columns["labels"] = "category_id", torch.int64
        return {"boxes": boxes} | {
            name: torch.tensor([row[key] for row in rows], dtype=dtype)
            for name, (key, dtype) in columns.items()
        }

    ids = sorted(image["id"] for image in truth["images"])
    predictions = [tensors(found[id_], scores=("score", torch.float32)) for id_ in ids]
    targets = [
        tensors(objects[id_], area=("area", torch.float32), iscrowd=("iscrowd", torch.int64))
        | {"image_id": id_}
        for id_ in ids
    ]
    firsts = range(0, len(ids), size)
    return [(predictions[at : at + size], targets[at : at + size]) for at in firsts], truth["categories"]


def xywh(entry: dict[str, Any]) -> np.ndarray:
    boxes = entry["boxes"].double().numpy()
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])


def coco_truth(targets: list[dict[str, Any]], first_id: int) -> tuple[list[dict], list[dict]]:
    annotations = []
    for target in targets:
        columns = xywh(target), target["labels"], target["area"], target["iscrowd"]
        for row in zip(*(column.tolist() for column in columns), strict=True):
            annotation = dict(zip(["bbox", "category_id", "area", "iscrowd"], row, strict=True))
            annotations.append(
                annotation | {"id": first_id + len(annotations), "image_id": target["image_id"]}
            )
    return [{"id": target["image_id"], "width": 640, "height": 480} for target in targets], annotations


def detect_eval(batches: list[Batch], categories: list[dict]) -> Callable[[], Loop]:
    from detect_eval.streaming import Evaluator

    def start() -> Loop:
        evaluator = Evaluator()
        return Loop(batches, evaluator.update, lambda: evaluator.compute().metrics["AP"])

    return start


def hotcoco(batches: list[Batch], categories: list[dict]) -> Callable[[], Loop]:
    from hotcoco import StreamingEval

    ready, count = [], 1
    for predictions, targets in batches:
        images, annotations = coco_truth(targets, count)
        count += len(annotations)
        rows = [
            np.column_stack(
                [np.full(len(found["boxes"]), image["id"]), xywh(found), found["scores"], found["labels"]]
            )
            for found, image in zip(predictions, images, strict=True)
        ]
        ready.append((images, annotations, np.concatenate(rows)))

    def start() -> Loop:
        stream = StreamingEval(categories, iou_type="bbox")

        def finish() -> float:
            run = stream.finalize()
            run.accumulate(), run.summarize()
            return run.stats[0]

        return Loop(ready, stream.update, finish)

    return start


def vernier_background(batches: list[Batch], categories: list[dict]) -> Callable[[], Loop]:
    """Its streaming evaluator, which needs all ground truth first. That is parsed off the clock."""
    from vernier import instance

    images, annotations = coco_truth([target for _, targets in batches for target in targets], 1)
    text = json.dumps({"images": images, "annotations": annotations, "categories": categories})
    truth = instance.CocoDataset.from_json(text.encode())

    def arrays(found: dict[str, Any], target: dict[str, Any]) -> dict[str, Any]:
        columns = {"scores": found["scores"].double().numpy(), "labels": found["labels"].numpy()}
        return columns | {"image_id": target["image_id"], "boxes": xywh(found)}

    ready = [(list(map(arrays, *batch)),) for batch in batches]

    def start() -> Loop:
        stream = instance.Evaluator(parity_mode="strict").background(truth, num_threads=os.cpu_count())
        return Loop(ready, stream.submit, lambda: stream.finalize().stats[0])

    return start


def vernier(batches: list[Batch], categories: list[dict]) -> Callable[[], Loop]:
    """Its adapter for training loops, which takes the whole epoch's dicts at the end."""
    from vernier import adapters, instance

    def start() -> Loop:
        predictions, targets = [], []

        def finish() -> float:
            inputs = adapters.coco_inputs(predictions, targets, box_format="xyxy")
            run = instance.Evaluator(parity_mode="strict")
            return run.evaluate(*inputs, num_threads=os.cpu_count()).stats[0]

        return Loop(batches, lambda found, true: (predictions.extend(found), targets.extend(true)), finish)

    return start


def torchmetrics(batches: list[Batch], categories: list[dict]) -> Callable[[], Loop]:
    from torchmetrics.detection import mean_ap

    if not mean_ap._TORCHVISION_AVAILABLE:
        # It needs torchvision only to convert boxes, and PyPI's build of that does not load with a CPU torch.
        mean_ap._TORCHVISION_AVAILABLE = True
        convert = lambda boxes, in_fmt, out_fmt: torch.from_numpy(xywh({"boxes": boxes}))  # noqa: E731
        sys.modules["torchvision.ops"] = SimpleNamespace(box_convert=convert)

    def start() -> Loop:
        faster = importlib.util.find_spec("faster_coco_eval")
        metric = mean_ap.MeanAveragePrecision(backend="faster_coco_eval" if faster else "pycocotools")
        return Loop(batches, metric.update, lambda: metric.compute()["map"])

    return start


CONTENDERS = {
    maker.__name__: maker for maker in [detect_eval, hotcoco, vernier, vernier_background, torchmetrics]
}
SLOW_SECONDS = 20  # one run of such a contender is enough


def run(start: Callable[[], Loop]) -> dict[str, float]:
    with contextlib.redirect_stdout(io.StringIO()):
        began = time.perf_counter()
        loop, marks = start(), [time.perf_counter()]
        for batch in loop.batches:
            loop.update(*batch)
            marks.append(time.perf_counter())
        ap = float(loop.finish())
        ended = time.perf_counter()
    update = float(np.median(np.diff(marks)))
    return {"update": 1000 * update, "finish": ended - marks[-1], "loop": ended - began, "AP": ap}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default=",".join(CONTENDERS), help="any of " + ", ".join(CONTENDERS))
    args = parser.parse_args()
    workload, starts = load(args.folder, args.batch), {}
    for name in args.only.split(","):
        try:
            starts[name] = CONTENDERS[name](*workload)
        except ImportError as error:
            print(f"{name:20} left out: {error}")
    runs = defaultdict(list)
    for _ in range(args.runs):
        for name, start in starts.items():
            if not runs[name] or runs[name][0]["loop"] < SLOW_SECONDS:
                runs[name].append(run(start))
    table = {
        name: {key: statistics.median(row[key] for row in rows) for key in rows[0]}
        for name, rows in runs.items()
    }
    for name, row in table.items():
        figures = "update {update:7.3f} ms  finish {finish:7.3f} s  loop {loop:7.3f} s  AP {AP!r}"
        print(f"{name:20} {figures.format(**row)}")
    peers = [row["loop"] for name, row in table.items() if name != "detect_eval"]
    if peers and "detect_eval" in table:
        ratio = min(peers) / table["detect_eval"]["loop"]
        print(f"detect_eval is {ratio:.1f} times as fast as the fastest peer")


if __name__ == "__main__":
    main()
