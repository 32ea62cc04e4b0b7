#!/usr/bin/env python3
"""Time `detect-eval report` and `detect-eval plot` on one workload, beside `detect-eval evaluate`.

    report.py FOLDER [--runs N]

FOLDER holds gt.json and dt.json, as workloads.py writes them. Workloads have no pictures, so the fixtures'
are stretched to each image's size. No peer writes such a report, so there is none to race.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

FIXTURE_IMAGES = Path(__file__).parents[2] / "fixtures/images"


def write_images(truth: Path, folder: Path) -> None:
    sources = [cv2.imread(str(path)) for path in sorted(FIXTURE_IMAGES.iterdir())]
    first_of_kind: dict[tuple[int, int, int], Path] = {}
    folder.mkdir()
    for at, image in enumerate(json.loads(truth.read_bytes())["images"]):
        path, kind = folder / image["file_name"], (at % len(sources), image["width"], image["height"])
        if kind in first_of_kind:
            path.hardlink_to(first_of_kind[kind])
        else:
            cv2.imwrite(str(first_of_kind.setdefault(kind, path)), cv2.resize(sources[kind[0]], kind[1:]))


def seconds(arguments: list[object]) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "detect_eval.cli", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def megabytes(out: Path) -> float:
    return sum(path.stat().st_size for path in out.glob("*")) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    truth, predictions = options.folder / "gt.json", options.folder / "dt.json"

    with tempfile.TemporaryDirectory() as scratch:
        images, outs = Path(scratch, "images"), [Path(scratch, str(at)) for at in range(5)]
        write_images(truth, images)
        report = ["report", truth, predictions]
        jobs = {
            "evaluate": ["evaluate", truth, predictions],
            "report": [*report, "--out", outs[1] / "report.html"],
            "report with images": [*report, "--images", images, "--out", outs[2] / "report.html"],
            "report of 2 models": [
                *report,
                predictions,
                "--images",
                images,
                "--out",
                outs[3] / "report.html",
            ],
            "plot, all as PDF": ["plot", truth, predictions, "--file-type", "pdf", "--out", outs[4]],
        }
        print(f"{'whole process':20}{f'best of {options.runs}, s':>16}{'output, MB':>14}")
        for (name, arguments), out in zip(jobs.items(), outs, strict=True):
            best = min(seconds(arguments) for _ in range(options.runs))
            print(f"{name:20}{best:16.2f}{megabytes(out):14.2f}", flush=True)


if __name__ == "__main__":
    main()
