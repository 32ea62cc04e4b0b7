#!/usr/bin/env python3
"""Time and memory of evaluate_shards on a local Dask cluster, beside one process that holds everything.

    cluster.py [--predictions 50000000] [--shards 50] [--workers 2] [--seed 0] [--skip-one-process]

The generated shards are written to a temporary folder first, off the clock, at 24 bytes a prediction. Both
runs are timed from those files to the summary metrics, each in a fresh process. Peaks are resident memory.
"""

import argparse
import os
import pickle
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from workloads import random_boxes

import detect_eval as de
from detect_eval.dataset import Classes, Dataset, Images, Origin
from detect_eval.streaming import evaluate_shards
from detect_eval.streaming.shards import match_shard

CLASSES, OBJECTS, PREDICTIONS = 80, 7, 100  # the last two for each image
TRIES = 4  # predictions near each object


def write_shard(path: Path, ids: np.ndarray, rng: np.random.Generator) -> None:
    images, near = len(ids), OBJECTS * TRIES
    weights = 1 / np.arange(1, CLASSES + 1)
    objects, found = (random_boxes(rng, images * n, 55).reshape(images, n, 4) for n in (OBJECTS, PREDICTIONS))
    true_label, label = (
        rng.choice(CLASSES, (images, n), p=weights / weights.sum()).astype(np.int32)
        for n in (OBJECTS, PREDICTIONS)
    )
    score, source = rng.beta(1, 14, (images, PREDICTIONS)), np.tile(objects, (1, TRIES, 1))
    noise = np.where(np.arange(near) < OBJECTS, 0.07, 0.25) * rng.lognormal(0, 0.5, (images, near))
    found[:, :near] = source + rng.normal(size=source.shape) * noise[..., None] * np.tile(source[..., 2:], 2)
    found[..., 2:] = found[..., 2:].clip(min=1)
    label[:, :near] = np.where(rng.random(noise.shape) < 0.85, np.tile(true_label, TRIES), label[:, :near])
    score[:, :near] = (np.exp(-7 * noise) * rng.uniform(0.3, 1.3, noise.shape)).clip(0.001, 0.999)
    floats = {"objects": objects, "found": found, "score": score}
    singles = {key: column.astype(np.float32) for key, column in floats.items()}
    np.savez(path, ids=ids, true_label=true_label, label=label, **singles)


def load(*paths: Path) -> tuple[Dataset, Dataset]:
    def column(key: str, dtype: type) -> np.ndarray:
        return np.concatenate([np.load(path)[key].reshape(-1) for path in paths], dtype=dtype)

    images, classes = Images(column("ids", np.int64)), Classes(np.arange(CLASSES))

    def side(each: int, label: str, boxes: str, score: np.ndarray | None = None) -> Dataset:
        image = np.arange(len(images), dtype=np.int32).repeat(each)
        columns = image, column(label, np.int32), column(boxes, float).reshape(-1, 4)
        return Dataset(Origin(boxes), images, classes, *columns, score)

    return side(OBJECTS, "true_label", "objects"), side(PREDICTIONS, "label", "found", column("score", float))


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def on_cluster(paths: list[Path], workers: int) -> tuple[float, str, dict[str, float]]:
    from distributed import Client, LocalCluster

    options = {"n_workers": workers, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        client.run(de.set_threads, max(1, (os.cpu_count() or 1) // workers))
        start = time.perf_counter()
        metrics = evaluate_shards([partial(load, path) for path in paths], client=client).metrics
        seconds, worker = time.perf_counter() - start, max(client.run(peak_mib).values())
    return seconds, f"{peak_mib():6.0f} MiB in the caller, {worker:.0f} MiB in the largest worker", metrics


def in_one_process(paths: list[Path]) -> tuple[float, str, dict[str, float]]:
    start = time.perf_counter()
    metrics = de.evaluate(*load(*paths)).metrics
    return time.perf_counter() - start, f"{peak_mib():6.0f} MiB", metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in [("predictions", 50_000_000), ("shards", 50), ("workers", 2), ("seed", 0)]:
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--skip-one-process", action="store_true")
    args = parser.parse_args()
    rng, results = np.random.default_rng(args.seed), []
    ids = rng.permutation(args.predictions // PREDICTIONS)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.npz") for number in range(args.shards)]
        for path, part in zip(paths, np.array_split(ids, args.shards), strict=True):
            write_shard(path, part, rng)
        print(f"{len(ids) * PREDICTIONS:,} predictions on {len(ids):,} images, in {args.shards} shards")
        runs = {f"Dask, {args.workers} workers": partial(on_cluster, paths, args.workers)}
        runs |= {} if args.skip_one_process else {"one process": partial(in_one_process, paths)}
        for name, run in runs.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                seconds, peak, metrics = pool.submit(run).result()
            results.append(metrics)
            print(f"{name:18} {seconds:7.2f} s  AP {metrics['AP']!r}  peak {peak}")
        sent = match_shard(load(paths[0]), 0, {})
        print(f"A shard sends back {len(pickle.dumps(sent)) / len(sent.scores):.1f} bytes a prediction.")
    if len(results) == 2:
        np.testing.assert_equal(*results)
        print("Every metric is identical.")


if __name__ == "__main__":
    main()
