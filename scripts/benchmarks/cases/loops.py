"""A validation loop, from batches of torch tensors to the summary metrics.

The batches are made off the clock. A peer that cannot take torchvision's dicts gets its own input ready-made,
so converting costs it nothing.
"""

import copy
import json
import os
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from cases import COMPAT, OURS, RESULTS, TRUTH, Case

BATCH = 16


def in_batches(items):
    return [items[first : first + BATCH] for first in range(0, len(items), BATCH)]


def tensor_batches():
    """Pairs of predictions and targets, and COCO's categories."""
    import numpy as np
    import torch

    document = json.loads(Path(TRUTH).read_bytes())
    ids = sorted(image["id"] for image in document["images"])

    def per_image(name, **keys):
        columns = dict(np.load(name))
        columns["bbox"][:, 2:] += columns["bbox"][:, :2]
        order = np.argsort(columns["image_id"], kind="stable")
        entries = [{} for _ in ids]
        for key, source in (keys | {"boxes": "bbox", "labels": "category_id"}).items():
            column = columns[source][order].astype(np.float32 if columns[source].dtype == float else np.int64)
            parts = np.split(column, np.searchsorted(columns["image_id"][order], ids[1:]))
            for entry, part in zip(entries, parts, strict=True):
                entry[key] = torch.from_numpy(part)
        return entries

    predictions, targets = (
        per_image("dt.npz", scores="score"),
        per_image("gt.npz", area="area", iscrowd="iscrowd"),
    )
    targets = [target | {"image_id": id_} for target, id_ in zip(targets, ids, strict=True)]
    return list(zip(in_batches(predictions), in_batches(targets), strict=True)), document["categories"]


def looping(batches, update, finish):
    def job():
        for batch in batches:
            update(*batch)
        return finish()

    return job


def xywh(entry):
    boxes = entry["boxes"].double().numpy()
    boxes[:, 2:] -= boxes[:, :2]
    return boxes


def ours():
    from detect_eval import Evaluator

    evaluator = Evaluator()
    return looping(tensor_batches()[0], evaluator.update, lambda: evaluator.compute().metrics["AP"])


def hotcoco():
    import numpy as np
    from hotcoco import StreamingEval

    (batches, categories), ready, count = tensor_batches(), [], 0
    for predictions, targets in batches:
        annotations, rows = [], []
        for found, target in zip(predictions, targets, strict=True):
            columns = xywh(target), target["labels"], target["area"], target["iscrowd"]
            for row in zip(*(column.tolist() for column in columns), strict=True):
                count += 1
                values = dict(zip(["bbox", "category_id", "area", "iscrowd"], row, strict=True))
                annotations.append(values | {"id": count, "image_id": target["image_id"]})
            image = np.full(len(found["boxes"]), target["image_id"])
            rows.append(np.column_stack([image, xywh(found), found["scores"], found["labels"]]))
        images = [{"id": target["image_id"], "width": 640, "height": 480} for target in targets]
        ready.append((images, annotations, np.concatenate(rows)))
    stream = StreamingEval(categories, iou_type="bbox")

    def finish():
        run = stream.finalize()
        run.accumulate(), run.summarize()
        return run.stats[0]

    return looping(ready, stream.update, finish)


def vernier():
    """Its adapter for training loops, which takes the whole epoch at the end."""
    from vernier import adapters, instance

    batches, _ = tensor_batches()
    sides = [[entry for batch in side for entry in batch] for side in zip(*batches, strict=True)]
    evaluator = instance.Evaluator(parity_mode="strict")

    def job():
        inputs = adapters.coco_inputs(*sides, box_format="xyxy")
        return evaluator.evaluate(*inputs, num_threads=os.cpu_count()).stats[0]

    return job


def torchmetrics():
    import numpy as np
    import torch
    from torchmetrics.detection import mean_ap

    if not mean_ap._TORCHVISION_AVAILABLE:
        # It needs torchvision only to convert boxes, and PyPI's build of that does not load with a CPU torch.
        mean_ap._TORCHVISION_AVAILABLE = True
        sys.modules["torchvision.ops"] = SimpleNamespace(
            box_convert=lambda boxes, in_fmt, out_fmt: torch.from_numpy(xywh({"boxes": boxes}))
        )
    # Its default thresholds are in single precision, which moves the AP in the fourth digit.
    iou, recalls = np.linspace(0.5, 0.95, 10).tolist(), np.linspace(0, 1, 101).tolist()
    metric = mean_ap.MeanAveragePrecision(iou_thresholds=iou, rec_thresholds=recalls)
    return looping(tensor_batches()[0], metric.update, lambda: metric.compute()["map"])


def supervision():
    import supervision as sv
    from supervision.metrics import MeanAveragePrecision

    def detections(entry):
        arrays = {key: value.numpy() for key, value in entry.items() if key != "image_id"}
        boxes, scores, labels = (arrays.pop(key, None) for key in ("boxes", "scores", "labels"))
        return sv.Detections(boxes, confidence=scores, class_id=labels, data=arrays)

    ready = [[list(map(detections, side)) for side in batch] for batch in tensor_batches()[0]]
    metric = MeanAveragePrecision()
    return looping(ready, metric.update, lambda: metric.compute().map50_95)


def coco_api_in_batches(coco_class, evaluator_class):
    """As torchvision's reference scripts use pycocotools: evaluate each batch, and join the evalImgs."""
    import numpy as np

    truth = coco_class(TRUTH)
    run, images, blocks = evaluator_class(truth, iouType="bbox"), sorted(truth.getImgIds()), []
    of_image = {image: [] for image in images}
    for result in json.loads(Path(RESULTS).read_bytes()):
        of_image[result["image_id"]].append(result)

    def update(batch, results):
        run.params.imgIds, run.cocoDt = batch, truth.loadRes(results)
        run.evaluate()
        blocks.append(np.asarray(run.evalImgs).reshape(-1, len(batch)))

    def finish():
        run.evalImgs, run.params.imgIds = list(np.hstack(blocks).flat), images
        run._paramsEval = copy.deepcopy(run.params)
        run.accumulate(), run.summarize()
        return run.stats[0]

    batches = [(batch, [row for image in batch for row in of_image[image]]) for batch in in_batches(images)]
    return looping(batches, update, finish)


def compat_in_batches():
    from detect_eval.compat import COCO, COCOeval

    return coco_api_in_batches(COCO, COCOeval)


def pycocotools_in_batches():
    """The only peer here: the others do not accumulate from an assigned evalImgs."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    return coco_api_in_batches(COCO, COCOeval)


def masks():
    """Full-size boolean arrays, as a model gives them. One batch is repeated, to save memory."""
    import numpy as np
    from pycocotools.coco import COCO

    from detect_eval import Evaluator

    truth = COCO(TRUTH)
    sides, evaluator = (truth.loadRes(RESULTS), truth), Evaluator(task="segm")

    def entry(side, image):
        rows = side.imgToAnns[image]
        stack = np.array([side.annToMask(row) for row in rows], bool).reshape(-1, 480, 640)
        return {"masks": stack, "labels": [row["category_id"] for row in rows]} | (
            {} if side is truth else {"scores": [row["score"] for row in rows]}
        )

    batches = in_batches(truth.getImgIds())
    first = [[entry(side, image) for image in batches[0]] for side in sides]
    return looping([first] * len(batches), evaluator.update, lambda: evaluator.compute().metrics["AP"])


CODECS = (COMPAT, "hotcoco", "pycocotools")


def codec(tool):
    """What a data loader and a model's output do with each mask: draw, decode, encode and measure it."""
    mask = import_module(f"{tool}.mask")
    truth = json.loads(Path(TRUTH).read_bytes())
    sizes = {image["id"]: (image["height"], image["width"]) for image in truth["images"]}

    def area(record):
        rles = mask.frPyObjects(record["segmentation"], *sizes[record["image_id"]])
        rle = mask.encode(mask.decode(mask.merge(rles) if isinstance(rles, list) else rles))
        return int(mask.area(rle)) + mask.toBbox(rle)[2]

    return lambda: sum(map(area, truth["annotations"]))


def shards():
    """Four shards, each a pair of files, on a Dask cluster inside this process."""
    from distributed import Client

    from detect_eval import evaluate_shards

    client = Client(processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address="127.0.0.1:0")
    pairs = [(f"gt{number}.json", f"dt{number}.json") for number in range(4)]
    return lambda: evaluate_shards(pairs, client=client).metrics["AP"]


LOOPS = {
    OURS: ours,
    "hotcoco": hotcoco,
    "vernier": vernier,
    "torchmetrics": torchmetrics,
    "supervision": supervision,
}
CASES = [
    Case("loop", "validation", LOOPS, tolerance=1e-6),  # some peers compute in single precision
    Case("loop-masks", "mask-photos", {OURS: masks}),
    Case("loop-coco-api", "validation", {COMPAT: compat_in_batches, "pycocotools": pycocotools_in_batches}),
    Case("mask-codec", "mask-photos", {name: partial(codec, name) for name in CODECS}),
    Case("shards", "validation", {OURS: shards}),
]
