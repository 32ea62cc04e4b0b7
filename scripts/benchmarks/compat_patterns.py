#!/usr/bin/env python3
"""Time the ways in which frameworks use pycocotools, on it and on detect_eval.compat, and compare the arrays.

compat_patterns.py FOLDER [--task T]    FOLDER holds gt.json and dt.json, as workloads.py writes them
"""

import argparse
import contextlib
import copy
import io
import json
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from pycocotools import coco, cocoeval

from detect_eval import compat

BATCH = 8


def from_files(api: Any, truth: Any, results: Path, task: str) -> Any:
    run = api.COCOeval(truth, truth.loadRes(str(results)), task)
    run.evaluate()
    return run


def from_a_list(api: Any, truth: Any, results: list[dict[str, Any]], task: str) -> Any:
    run = api.COCOeval(truth, truth.loadRes(results), task)
    run.evaluate()
    return run


def in_batches(api: Any, truth: Any, results: list[dict[str, Any]], task: str, evaluator: Any = None) -> Any:
    run, images = (evaluator or api.COCOeval)(truth, iouType=task), sorted(truth.getImgIds())
    of_image: dict[Any, list[dict[str, Any]]] = {image: [] for image in images}
    for result in results:
        of_image[result["image_id"]].append(result)
    blocks = []
    for first in range(0, len(images), BATCH):
        run.params.imgIds = batch = images[first : first + BATCH]
        run.cocoDt = truth.loadRes([result for image in batch for result in of_image[image]])
        run.evaluate()
        blocks.append(np.asarray(run.evalImgs).reshape(-1, len(batch)))
    run.evalImgs, run.params.imgIds = list(np.hstack(blocks).flat), images
    run._paramsEval = copy.deepcopy(run.params)
    return run


def step_by_step(api: Any, truth: Any, results: list[dict[str, Any]], task: str) -> Any:
    class Overriding(api.COCOeval):
        def _prepare(self) -> None:
            super()._prepare()

    return in_batches(api, truth, results, task, Overriding)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--task", default="bbox")
    options = parser.parse_args()
    path = options.folder / "dt.json"
    print(f"{'':14}{'compat':>10}{'pycocotools':>14}  arrays")
    for pattern in (from_files, from_a_list, in_batches, step_by_step):
        seconds, arrays = [], []
        for api in (compat, SimpleNamespace(COCO=coco.COCO, COCOeval=cocoeval.COCOeval)):
            results: Any = path if pattern is from_files else json.loads(path.read_text())
            with contextlib.redirect_stdout(io.StringIO()):
                start = time.perf_counter()
                run = pattern(api, api.COCO(str(options.folder / "gt.json")), results, options.task)
                run.accumulate(), run.summarize()
                arrays.append([run.stats, *(run.eval[key] for key in ("precision", "recall", "scores"))])
                seconds.append(time.perf_counter() - start)
        verdict = "identical" if all(map(np.array_equal, *arrays)) else "DIFFERENT"
        print(f"{pattern.__name__:14}{seconds[0]:8.3f} s{seconds[1]:12.3f} s  {verdict}")


if __name__ == "__main__":
    main()
