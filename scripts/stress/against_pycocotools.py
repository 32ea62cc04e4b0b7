"""Scores generated data sets with detect_eval and with pycocotools, and fails on any difference.

    python scripts/stress/against_pycocotools.py --seed 0 --count 100000 --keep answers

Data set i depends only on seed + i, so `--seed N --count 1` repeats a failure. Generating and pycocotools
take most of the time, and `--keep` saves both for the next run.
"""

import argparse
import contextlib
import io
import json
import pickle
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pycocotools import coco, cocoeval
from scenes import SHAPES, as_json, scene

import detect_eval as de
from detect_eval import compat, threads
from detect_eval.formats import json_array
from detect_eval.overlap import boxes

TOLERANCE = 1e-12
LARGE_EVERY, LARGE_IMAGES = 997, 1200  # files of several blocks at the real block size
CASES_PER_FILE = 100
WAYS = "dicts", "files", "small blocks", "compat"
BLOCKS = json_array.BLOCK_BYTES, json_array.FIRST_BLOCK_BYTES, json_array.OVERHANG_BYTES
ROWS_PER_TASK = threads.ROWS_PER_TASK
SEARCH = boxes.FEWEST_IN_A_BAND, boxes.OBJECTS_IN_CACHE, boxes.PAIRS_PER_BATCH

Scores = list[np.ndarray]
"""AP (classes, sizes, thresholds) and recall (classes, caps, sizes, thresholds), by class id; -1 for none."""


class Case(NamedTuple):
    seed: int
    task: str
    texts: list[bytes]
    iou: list[float] | None
    caps: list[int] | None
    expected: Scores | None = None

    def written(self, folder: Path) -> list[Path]:
        paths = [folder / "truth.json", folder / "results.json"]
        for path, text in zip(paths, self.texts, strict=True):
            path.write_bytes(text)
        return paths


def is_large(seed: int) -> bool:
    return seed % LARGE_EVERY == LARGE_EVERY - 1


def generated(seed: int, folder: Path) -> Case:
    rng, task = np.random.default_rng(seed), list(SHAPES)[seed % len(SHAPES)]
    sides = scene(rng, task, LARGE_IMAGES if is_large(seed) else rng.integers(1, 7))
    iou = caps = None
    if not is_large(seed) and rng.random() < 0.4:
        iou = sorted(set((rng.integers(0, 41, rng.integers(1, 30)) / 40).tolist()))
        caps = sorted(set(rng.choice([1, 2, 5, 20, 1000], 3).tolist()))
    case = Case(seed, task, [as_json(rng, side) for side in sides], iou, caps)
    return case._replace(expected=scored_with(coco.COCO, cocoeval.COCOeval, case, folder))


def cases(seeds: range, folder: Path, keep: Path | None) -> Iterator[Case]:
    for first in range(0, len(seeds), CASES_PER_FILE):
        part = seeds[first : first + CASES_PER_FILE]
        kept = keep and keep / f"{part[0]}-{part[-1]}.pickle"
        if kept and kept.exists():
            yield from map(Case._make, pickle.loads(kept.read_bytes()))
            continue
        made = [generated(seed, folder) for seed in part]
        if kept:
            kept.parent.mkdir(exist_ok=True)
            kept.write_bytes(pickle.dumps(list(map(tuple, made))))
        yield from made


def scored_with(data_set: Any, evaluator: Any, case: Case, folder: Path) -> Scores:
    truth, results = case.written(folder)
    with contextlib.redirect_stdout(io.StringIO()):
        ground = data_set(truth)
        run = evaluator(ground, ground.loadRes(str(results)), case.task)
        run.params.iouThrs = np.array(case.iou or run.params.iouThrs)
        run.params.maxDets = case.caps or run.params.maxDets
        run.evaluate()
        run.accumulate()
    return [
        run.eval["precision"][..., -1].mean(axis=1).transpose(1, 2, 0),
        run.eval["recall"].transpose(1, 3, 2, 0),
    ]


def cut_work(finely: bool) -> None:
    """Small blocks and tasks make small data cross the seams that large data does."""
    sizes = (2048, 512, 256) if finely else BLOCKS
    json_array.BLOCK_BYTES, json_array.FIRST_BLOCK_BYTES, json_array.OVERHANG_BYTES = sizes
    threads.ROWS_PER_TASK = 16 if finely else ROWS_PER_TASK
    boxes.FEWEST_IN_A_BAND, boxes.OBJECTS_IN_CACHE, boxes.PAIRS_PER_BATCH = (1, 8, 16) if finely else SEARCH


def ours(case: Case, way: str, folder: Path) -> Scores:
    de.set_threads(1 if way == "dicts" else 3)
    cut_work(finely=way == "small blocks" and not is_large(case.seed))
    if way == "compat":
        return scored_with(compat.COCO, compat.COCOeval, case, folder)
    inputs = map(json.loads, case.texts) if way == "dicts" else case.written(folder)
    # Stating the layout keeps a poor generated detector from being refused as misread.
    stated = {"box_format": "xywh", "normalized": False, "class_offset": 0}
    sides = [de.read(side, task=case.task, **stated) for side in inputs]
    result = de.evaluate(*sides, task=case.task, iou=case.iou, max_dets=case.caps)
    by_id, scores = np.argsort(result.truth.classes.ids), result.class_scores
    return [np.nan_to_num(values[by_id], nan=-1) for values in (scores.average_precision, scores.recall)]


def difference(case: Case, way: str, folder: Path) -> float:
    """The largest for this data set, over every class, size range, threshold and cap."""
    try:
        found = ours(case, way, folder)
    except de.InputError as error:
        print(f"seed {case.seed}: refused: {error}")
        return np.inf
    gaps = [np.abs(mine - theirs).max() for mine, theirs in zip(found, case.expected, strict=True)]
    return np.nan_to_num(gaps, nan=np.inf).max()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=300, help="data sets, shared among the tasks")
    parser.add_argument("--keep", type=Path, help="a folder for the data sets and pycocotools' answers")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="pycocotools")
    warnings.filterwarnings("ignore", category=UserWarning)  # compat's diagnoses of poor detectors
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    found: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for case in cases(seeds, Path(folder), arguments.keep):
            way = WAYS[case.seed % len(WAYS)]
            found[f"{case.task}, {way}"].append(gap := difference(case, way, Path(folder)))
            if gap > TOLERANCE:
                print(f"seed {case.seed}, {case.task}, {way}: differs by {gap:.3g}", flush=True)
    print(f"{'task and input':<24}{'data sets':>10}{'failures':>10}{'largest difference':>20}")
    failures = {kind: sum(gap > TOLERANCE for gap in gaps) for kind, gaps in found.items()}
    for kind, gaps in sorted(found.items()):
        print(f"{kind:<24}{len(gaps):>10}{failures[kind]:>10}{max(gaps):>20.3g}")
    return int(any(failures.values()))


if __name__ == "__main__":
    sys.exit(main())
