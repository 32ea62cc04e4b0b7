"""Times a comparison of two models, from files, beside hotcoco.compare.

The second model is generated from the workload's predictions, by moving the boxes and scores a little.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from pathlib import Path

import hotcoco
import numpy as np

import detect_eval as de
from detect_eval.comparison import compare


def write_rival(source, target, seed):
    rng, records = np.random.default_rng(seed), json.loads(source.read_bytes())
    for record, (x, y, score) in zip(records, rng.normal(0, 0.02, (len(records), 3)).tolist(), strict=True):
        left, top, width, height = record["bbox"]
        record["bbox"] = [left + x * width, top + y * height, width, height]
        record["score"] = min(record["score"] * (1 + score), 1)
    target.write_text(json.dumps(records))


def ours(truth, first, second, resamples):
    difference = compare(truth, {"a": first, "b": second}, resamples=resamples).difference("b", "a")
    return difference.value, difference.low, difference.high


def peer(truth, first, second, resamples):
    with contextlib.redirect_stdout(io.StringIO()):
        ground = hotcoco.COCO(str(truth))
        evaluations = [
            hotcoco.COCOeval(ground, ground.load_res(str(path)), "bbox") for path in (first, second)
        ]
        for evaluation in evaluations:
            evaluation.evaluate()
        answer = hotcoco.compare(*evaluations, n_bootstrap=resamples)
    return answer["deltas"]["AP"], answer["ci"]["AP"]["lower"], answer["ci"]["AP"]["upper"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=Path, help="a folder with gt.json and dt.json")
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--peer-resamples", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3, help="the best time counts")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    print(f"{de.get_threads()} threads\n")
    print("| tool | resamples | seconds | CPU seconds | ms a resample | difference in AP |")
    print("| :-- | --: | --: | --: | --: | --: |")
    each = []
    with tempfile.TemporaryDirectory() as folder:
        files = options.workload / "gt.json", options.workload / "dt.json", Path(folder, "rival.json")
        write_rival(*files[1:], options.seed)
        for name, tool, resamples in [
            ("detect_eval", ours, options.resamples),
            ("hotcoco", peer, options.peer_resamples),
        ]:
            times = []
            for _ in range(options.repeats):
                wall, cpu = time.perf_counter(), time.process_time()
                value, low, high = tool(*files, resamples)
                times.append((time.perf_counter() - wall, time.process_time() - cpu))
            wall, cpu = min(times)
            each.append(1000 * wall / resamples)
            interval = f"{value:+.4f} [{low:+.4f}, {high:+.4f}]"
            print(f"| {name} | {resamples} | {wall:.2f} | {cpu:.2f} | {each[-1]:.2f} | {interval} |")
    print(f"\ndetect_eval is {each[1] / each[0]:.1f} times as fast for each resample.")


if __name__ == "__main__":
    main()
