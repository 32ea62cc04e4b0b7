"""Times every metric on a finished evaluation, beside hotcoco where it has the feature.

    python scripts/benchmarks/metrics.py WORKLOAD    # a folder with gt.json and dt.json

Each call is timed on a fresh evaluation, so that nothing comes from a cache. The limit is half of
hotcoco's time, or else the time of the evaluation from files (ten times that for area-level ROC).
"""

import argparse
import contextlib
import io
import time
from pathlib import Path

import detect_eval as de

OURS = {
    "errors": lambda result: result.errors(),
    "confusion": lambda result: result.confusion().matrix,
    "calibration": lambda result: result.calibration(),
    "counts": lambda result: result.counts(score=0.25),
    "counts, image": lambda result: result.counts(score=0.25, level="image"),
    "macro": lambda result: result.macro(score=0.25),
    "pr_curve": lambda result: result.pr_curve(),
    "pr_curve, image": lambda result: result.pr_curve(level="image"),
    "roc_curve, box": lambda result: result.roc_curve(),
    "roc_curve, image": lambda result: result.roc_curve(level="image"),
    "roc_curve, area": lambda result: result.roc_curve(level="area"),
    "froc_curve": lambda result: result.froc_curve(),
    "score_curve": lambda result: result.score_curve(),
    "best_threshold": lambda result: result.best_threshold(),
    "class_thresholds": lambda result: result.class_thresholds(),
    "lrp": lambda result: result.lrp(),
    "box_regression": lambda result: result.box_regression(),
    "count_regression": lambda result: result.count_regression(),
    "per_image": lambda result: result.per_image(score=0.5),
    "matches": lambda result: result.matches(),
    "slice, images": lambda result: result.slice(half_of(result.truth.images.ids)).metrics,
    "slice, size": lambda result: result.slice(size=(0, 48**2)).metrics,
}
HOTCOCO = {
    "errors": lambda peer: peer.tide_errors(),
    "confusion": lambda peer: peer.confusion_matrix(),
    "calibration": lambda peer: peer.calibration(),
    "per_image": lambda peer: peer.image_diagnostics(),
    "slice, images": lambda peer: peer.slice_by({"half": half_of(peer.params.img_ids)}),
}


def half_of(ids):
    return [int(id_) for id_ in ids[::2]]


def best_time(call, prepare, repeats):
    times = []
    for _ in range(repeats):
        subject = prepare()
        start = time.perf_counter()
        call(subject)
        times.append(time.perf_counter() - start)
    return min(times)


def time_hotcoco(truth, predictions, repeats):
    import hotcoco

    def evaluated():
        peer = hotcoco.COCOeval(ground, results, "bbox")
        peer.evaluate()
        peer.accumulate()
        return peer

    with contextlib.redirect_stdout(io.StringIO()):
        ground = hotcoco.COCO(truth)
        results = ground.load_res(predictions)
        return {name: best_time(call, evaluated, repeats) for name, call in HOTCOCO.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workload", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--no-peer", action="store_true", help="leave out hotcoco")
    options = parser.parse_args()
    paths = [str(options.workload / name) for name in ("gt.json", "dt.json")]
    sides = [de.read(path) for path in paths]

    from_files = best_time(lambda _: de.evaluate(*paths), lambda: None, options.repeats)
    in_memory = best_time(lambda _: de.evaluate(*sides), lambda: None, options.repeats)
    peer = {} if options.no_peer else time_hotcoco(*paths, options.repeats)
    print(f"Best of {options.repeats} on {de.get_threads()} threads, in milliseconds.")
    print(f"The evaluation takes {from_files * 1e3:.1f} from files and {in_memory * 1e3:.1f} from memory.\n")
    print(f"{'call':18}{'ours':>9}{'hotcoco':>9}{'limit':>9}")
    for name, call in OURS.items():
        ours = best_time(call, lambda: de.evaluate(*sides), options.repeats)
        limit = peer[name] / 2 if name in peer else from_files * (10 if name == "roc_curve, area" else 1)
        theirs = f"{peer[name] * 1e3:.1f}" if name in peer else "-"
        print(f"{name:18}{ours * 1e3:9.1f}{theirs:>9}{limit * 1e3:9.1f}{'  over' * (ours > limit)}")


if __name__ == "__main__":
    main()
