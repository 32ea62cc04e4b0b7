"""How each tool goes from a truth and results to its summary metrics."""

import json
import os
from functools import partial
from importlib import import_module
from pathlib import Path

from cases import COMPAT, OURS, RESULTS, TRUTH

COCO_APIS = {COMPAT: COMPAT, "hotcoco": "hotcoco", "ultrafast-pycocotools": "ultrafast_pycocotools"}


def files():
    return TRUTH, RESULTS


def dicts():
    return [json.loads(Path(name).read_bytes()) for name in files()]


def coco_run(api, truth, results, task="bbox", cap=None, **options):
    """A COCOeval that has evaluated and accumulated."""
    if isinstance(truth, dict) and api.__name__ == COMPAT:  # like pycocotools, it takes only a path
        document, truth = truth, api.COCO()
        truth.dataset = document
        truth.createIndex()
    else:
        truth = api.COCO(truth)
    run = api.COCOeval(truth, truth.loadRes(results), task, **options)
    if cap:
        run.params.maxDets = [1, 10, cap]
    run.evaluate(), run.accumulate()
    return run


def ours(task="bbox", source=files, cap=None, **rules):
    import detect_eval as de

    inputs, rules = source(), rules | ({"max_dets": [1, 10, cap]} if cap else {})
    return lambda: de.evaluate(*inputs, task=task, **rules).metrics["AP50" if cap else "AP"]


def coco_api(module, task="bbox", source=files, cap=None, **options):
    api, inputs = import_module(module), source()

    def job():
        run = coco_run(api, *inputs, task, cap, **options)
        run.summarize()
        return run.stats[1 if cap else 0]  # pycocotools has an AP only at the cap 100

    return job


def vernier(task="bbox", cap=None):
    from vernier import instance

    caps = {"max_dets": (1, 10, cap)} if cap else {}
    evaluator = instance.Evaluator(iou=getattr(instance, task.title())(), parity_mode="strict", **caps)
    names = TRUTH, RESULTS if task == "bbox" else "dt-with-boxes.json"  # it needs a box beside each shape

    def job():
        texts = (Path(name).read_bytes() for name in names)
        return evaluator.evaluate(*texts, num_threads=os.cpu_count()).stats[1 if cap else 0]

    return job


def evaluators(*left_out, **options):
    """Every tool that scores COCO files, as contenders."""
    tools = {OURS: ours} | {name: partial(coco_api, module) for name, module in COCO_APIS.items()}
    tools["vernier"] = vernier
    return {name: partial(tool, **options) for name, tool in tools.items() if name not in left_out}


LVIS_EVALUATORS = {
    OURS: partial(ours, protocol="lvis"),
    **{name: partial(coco_api, COCO_APIS[name], lvis_style=True) for name in COCO_APIS if name != COMPAT},
}


def asking(question, **rules):
    """A contender that asks a finished evaluation a question, which makes the job from it."""

    def contender():
        import detect_eval as de

        return question(de.evaluate(TRUTH, RESULTS, **rules))

    return contender


def asking_peer(name, question):
    """Likewise, of a peer's finished COCOeval."""

    def contender():
        run = coco_run(import_module(COCO_APIS[name]), TRUTH, RESULTS)
        run.summarize()
        return question(run)

    return contender
