"""Scores generated data sets with detect_eval and with pycocotools, and fails on any difference.

    python scripts/stress/against_pycocotools.py --seed 0 --count 3000

Data set i depends only on seed + i, so `--seed N --count 1` repeats a failure.
"""

import argparse
import contextlib
import io
import json
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scenes import SHAPES, as_json, scene

import detect_eval as de
from detect_eval import threads
from detect_eval.formats import json_array

TOLERANCE = 1e-12
LARGE_EVERY, LARGE_IMAGES = 100, 1200  # files of several blocks at the real block size
BLOCKS = json_array.BLOCK_BYTES, json_array.FIRST_BLOCK_BYTES, json_array.OVERHANG_BYTES
ROWS_PER_TASK = threads.ROWS_PER_TASK


def reference(truth: Path, results: Path, task: str, iou: list | None, caps: list | None) -> list[np.ndarray]:
    """AP (classes, sizes, thresholds) and recall (classes, caps, sizes, thresholds), classes by id."""
    with contextlib.redirect_stdout(io.StringIO()):
        ground = COCO(truth)
        oracle = COCOeval(ground, ground.loadRes(str(results)), task)
        oracle.params.iouThrs = np.array(iou or oracle.params.iouThrs)
        oracle.params.maxDets = caps or oracle.params.maxDets
        oracle.evaluate()
        oracle.accumulate()
    precision = oracle.eval["precision"][..., -1].mean(axis=1).transpose(1, 2, 0)
    recall = oracle.eval["recall"].transpose(1, 3, 2, 0)
    return [np.where(values < 0, np.nan, values) for values in (precision, recall)]


def cut_work(finely: bool) -> None:
    """Small blocks and tasks make small data cross the seams that large data does."""
    sizes = (2048, 512, 256) if finely else BLOCKS
    json_array.BLOCK_BYTES, json_array.FIRST_BLOCK_BYTES, json_array.OVERHANG_BYTES = sizes
    threads.ROWS_PER_TASK = 16 if finely else ROWS_PER_TASK


def difference(seed: int, task: str, folder: Path) -> float:
    """The largest for this data set, over every class, size range, threshold and cap."""
    rng = np.random.default_rng(seed)
    is_large = seed % LARGE_EVERY == LARGE_EVERY - 1
    paths = folder / "truth.json", folder / "results.json"
    for path, content in zip(
        paths, scene(rng, task, LARGE_IMAGES if is_large else rng.integers(1, 9)), strict=True
    ):
        path.write_bytes(as_json(rng, content))
    iou = caps = None
    if not is_large and rng.random() < 0.4:
        iou = sorted(set((rng.integers(0, 41, rng.integers(1, 30)) / 40).tolist()))
        caps = sorted(set(rng.choice([1, 2, 5, 20, 1000], 3).tolist()))
    expected = reference(*paths, task, iou, caps)

    worst = 0.0
    objects = [json.loads(path.read_bytes()) for path in paths]
    for inputs, count, finely in [(objects, 1, False), (paths, 3, False), (paths, 3, not is_large)]:
        de.set_threads(count)
        cut_work(finely)
        # Stating the layout keeps a poor generated detector from being refused as misread.
        sides = [
            de.read(side, task=task, box_format="xywh", normalized=False, class_offset=0) for side in inputs
        ]
        result = de.evaluate(*sides, task=task, iou=iou, max_dets=caps)
        by_id, scores = np.argsort(result.truth.classes.ids), result.class_scores
        for ours, theirs in zip((scores.average_precision, scores.recall), expected, strict=True):
            gaps = np.abs(np.nan_to_num(ours[by_id], nan=-1) - np.nan_to_num(theirs, nan=-1))
            worst = max(worst, gaps.max())
    return worst


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=300, help="data sets, shared among the tasks")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="pycocotools")
    found: dict[str, list[float]] = {task: [] for task in SHAPES}
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(arguments.seed, arguments.seed + arguments.count):
            task = list(SHAPES)[seed % len(SHAPES)]
            try:
                found[task].append(difference(seed, task, Path(folder)))
            except de.InputError as error:
                print(f"seed {seed}, {task}: refused: {error}")
                found[task].append(np.inf)
            if found[task][-1] > TOLERANCE:
                print(f"seed {seed}, {task}: differs by {found[task][-1]:.3g}", flush=True)
    print(f"{'task':<12}{'data sets':>10}{'failures':>10}{'largest difference':>20}")
    failures = {task: sum(gap > TOLERANCE for gap in gaps) for task, gaps in found.items()}
    for task, gaps in found.items():
        print(f"{task:<12}{len(gaps):>10}{failures[task]:>10}{max(gaps, default=0):>20.3g}")
    return int(any(failures.values()))


if __name__ == "__main__":
    sys.exit(main())
