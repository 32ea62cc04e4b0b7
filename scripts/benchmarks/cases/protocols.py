"""The other protocols and overlaps, from files to the summary metrics."""

from functools import partial
from importlib import import_module

from cases import COMPAT, OURS, RESULTS, TRUTH, Case, unchecked
from cases.tools import LVIS_EVALUATORS, coco_run, evaluators, ours


def hotcoco_openimages():
    import hotcoco

    def job():
        """Its AP is not compared, as it takes group-of boxes from another key than `iscrowd`."""
        coco_run(hotcoco, TRUTH, RESULTS, oid_style=True).summarize()

    return job


def explain():
    from detect_eval import explain

    return unchecked(explain, TRUTH, RESULTS, to_protocol="ultralytics")


def box_pairs():
    """Two arrays of x, y, width and height, with 10 million pairs at the usual size."""
    import numpy as np

    boxes = np.load("dt.npz")["bbox"]
    return boxes[: len(boxes) // 20], np.ascontiguousarray(boxes[-1000:])


def iou():
    import detect_eval as de

    pairs = box_pairs()
    return lambda: de.iou(*pairs, box_format="xywh")[0].sum()


def peer_iou(module):
    codec, (first, second) = import_module(module).mask, box_pairs()
    return lambda: codec.iou(first, second, [0] * len(second))[0].sum()


def alone(protocol, workload, **rules):
    return Case(f"protocol-{protocol}", workload, {OURS: partial(ours, protocol=protocol, **rules)})


CASES = [
    *(alone(protocol, "validation") for protocol in ("voc07", "voc12", "ultralytics", "ultralytics-8.3")),
    Case("protocol-lvis", "federated", LVIS_EVALUATORS),
    alone("lvis-fixed", "federated"),
    Case(
        "protocol-openimages",
        "validation",
        {OURS: partial(ours, protocol="openimages"), "hotcoco": hotcoco_openimages},
    ),
    alone("dota", "aerial-photos", task="obb"),
    Case("boundary", "mask-photos", evaluators(COMPAT, "hotcoco", task="boundary")),
    Case("explain", "validation", {OURS: explain}),
    Case(
        "iou",
        "validation",
        {
            OURS: iou,
            "hotcoco": partial(peer_iou, "hotcoco"),
            "ultrafast-pycocotools": partial(peer_iou, "ultrafast_pycocotools"),
        },
    ),
]
