"""Damages valid input at random and scores it. Anything but a result or an InputError is a failure.

    python scripts/stress/fuzz_parsers.py --seed 0 --seconds 600

Case i depends only on seed + i, so `--seed N --seconds 0` repeats a failure. To find memory errors too, run
it on the checked kernels, as .ci/run runs the tests.
"""

import argparse
import faulthandler
import json
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from against_pycocotools import cut_work
from scenes import as_json, scene

import detect_eval as de

LONGEST_CASE_SECONDS = 60
TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+|\[[^][]*\]')
WORDS = [
    *b"0 -0 -1 1 0.5 2 7 1e-320 1e9 1e49 1e99 1e308 1e999 -1e999 4294967295 9223372036854775808".split(),
    *b'NaN nan inf -Infinity null true "" "1" "a" [] [[]] {} [1] [[1,2]] ,[] [null]'.split(),
    *b"0x10 1_0 1,5 1e . -".split(),
    *rb'" \ \\ \u0000 "\ud800" [ ] { } , : ; # },{ ooooooo0 PPPPPPPP1 difficult'.split(),
    *[b" ", b"\t", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", "٣".encode(), b"9" * 5000, b"[" * 300],
]


class Sample(NamedTuple):
    """Files by path, under "truth" and "results". Only what `target` matches in them is damaged."""

    name: str
    files: dict[str, bytes]
    task: str = "bbox"
    options: dict[str, Any] | None = None
    target: bytes = rb"(?s).+"


def json_samples() -> Iterator[Sample]:
    def files(rng: np.random.Generator, truth: Any, results: Any) -> dict[str, bytes]:
        return {"truth.json": as_json(rng, truth), "results.json": as_json(rng, results)}

    for seed in range(3):
        rng, scenes = np.random.default_rng(seed), {}
        for task in ("bbox", "segm", "keypoints"):
            truth, results = scene(rng, task, 2)
            scenes[task] = truth | {"annotations": truth["annotations"][:4]}, results[:6]
            yield Sample(f"JSON {task}", files(rng, *scenes[task]), task)
        yield Sample("JSON boundary", files(rng, *scenes["segm"]), "boundary")
        yield Sample("RLE text", files(rng, *scenes["segm"]), "segm", target=rb'(?<="counts":)\s*"[^"]+')
        truth, results = scenes["bbox"]
        for key, shape in [("poly", 8), ("obb", 5), ("rbox", 5), ("bbox", 5), ("segmentation", (2, 10))]:
            objects, predictions = (
                [
                    row | {key: rng.integers(0, 30 if key != "obb" and key != "rbox" else 7, shape).tolist()}
                    for row in rows
                ]
                for rows in (truth["annotations"], results)
            )
            yield Sample("JSON obb", files(rng, truth | {"annotations": objects}, predictions), "obb")


def text_samples() -> Iterator[Sample]:
    sizes = {"image_sizes": {"a": (200, 100), "b": (400, 200)}}

    def folders(*rows: bytes) -> dict[str, bytes]:
        return {
            f"{side}/{image}.txt": b"".join(row.replace(b"@", score) + b"\n" for row in rows)
            for side, score in [("truth", b""), ("results", b" 0.9")]
            for image in "ab"
        }

    yield Sample(
        "text", folders(b"cat@ 10 20 60 60", b"traffic light@ 1.5 2 30 4e1"), options={"box_format": "xyxy"}
    )
    yield Sample(
        "text", folders(b"0@ 10 20 60 60", b"1@ 150 70 20 15"), options=sizes | {"box_format": "cxcywh"}
    )
    boxes = folders(b"0 0.5 0.5 0.2 0.4@", b"1 0.25 0.75 0.1 0.1@")
    yield Sample("YOLO", boxes | {"data.yaml": b"names: [cat, dog]\n"}, options=sizes)
    yield Sample("YOLO", boxes)
    polygons = folders(b"0 0.1 0.1 0.5 0.1 0.5 0.6 0.1 0.6@", b"1 0.1 0.2 0.9 0.2 0.5 0.7@")
    for task in ("bbox", "segm", "obb"):
        yield Sample("YOLO", polygons, task, sizes)
    poses = folders(b"0 0.5 0.5 0.2 0.4" + b" 0.45 0.4 2" * 17 + b"@")
    for task in ("bbox", "keypoints"):
        yield Sample("YOLO", poses | {"data.yaml": b"kpt_shape: [17, 3]\nnames: [cat]\n"}, task, sizes)
    dota = {
        "truth/a.txt": b"imagesource:made\ngsd:0.5\n0 0 9 1 9 9 0 8 ship 0\n20 20 30 20 30 40 20 40 ship 1\n",
        "results/Task1_ship.txt": b"a 0.9 0 0 9 1 9 9 0 9\na 0.5 20 20 30 20 30 40 20 40\n",
    }
    yield Sample("DOTA", dota, "obb")
    for table in [
        b'filename,width,height,class,xmin,ymin,xmax,ymax,score\na.jpg,200,100,"cat, big",10,20,60,60,0.9\n'
        b"b.jpg,400,200,dog,1.5,2,30,40,0.5\n",
        b"image_id;label;x;y;w;h;confidence;iscrowd\r\n1;0;10,5;20;60;60;0,9;0\r\n2;1;1;2;30;40;0,5;1\r\n",
        b"ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\na,/m/01,1,0.1,0.5,0.2,0.6,0\n",
    ]:
        yield Sample("CSV", {"truth.csv": table, "results.csv": table})


def damaged(rng: random.Random, data: bytes) -> bytes:
    start = rng.randrange(len(data) + 1)
    end = start + rng.choice([0, 1, 1, 2, 8, 60])
    tokens = list(TOKEN.finditer(data))
    match rng.randrange(10):
        case 0:
            return data[:start] + (data[end:] if rng.random() < 0.8 else b"")
        case 1:
            return data[:end] + data[start:end] * rng.choice([1, 2, 50]) + data[end:]
        case 2:
            return data[:start] + bytes([rng.randrange(*rng.choice([(256,), (48, 112)]))]) + data[start + 1 :]
        case 3:
            return data[:start] + rng.choice(WORDS) + data[end:]
    if not tokens:
        return data
    # Whole tokens, and parts of arrays, keep the syntax valid and so reach the later checks.
    token = rng.choice(tokens)
    start, end = token.span()
    if (
        rng.random() < 0.6
        and (inner := list(TOKEN.finditer(data, start + 1, end - 1)))
        and data[start] == ord("[")
    ):
        start, end = rng.choice(inner).span()
    return data[:start] + (rng.choice(WORDS) if rng.random() < 0.8 else rng.choice(tokens)[0]) + data[end:]


def write_case(rng: random.Random, sample: Sample, folder: Path) -> None:
    files = dict(sample.files)
    for _ in range(rng.choice([1, 1, 2, 4])):
        name = rng.choice(list(files))
        if targets := list(re.finditer(sample.target, files[name])):
            part = rng.choice(targets)
            files[name] = files[name][: part.start()] + damaged(rng, part[0]) + files[name][part.end() :]
    write(files, folder)


def write(files: dict[str, bytes], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def score(sample: Sample, folder: Path) -> None:
    paths = [next(folder.glob(f"{side}*")) for side in ("truth", "results")]
    options = {"task": sample.task, **(sample.options or {})}
    truth = de.read(paths[0], role="truth", **options)
    result = de.evaluate(truth, de.read(paths[1], truth=truth, **options), task=sample.task)
    str(result)
    assert not any(value < 0 or value > 1 for value in result.metrics.values()), result.metrics
    for path in paths:
        if path.suffix == ".json":  # what the scanner accepts must be JSON
            json.loads(path.read_bytes().decode("utf-8-sig", "replace"), parse_int=len)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    samples = [*json_samples(), *text_samples()]
    warnings.simplefilter("error")
    faulthandler.enable()
    outcomes: Counter[tuple[str, str]] = Counter()
    seen = set()
    folder = Path(tempfile.mkdtemp(prefix="fuzz-")) / "case"
    print(f"After a crash or a hang, the case is in {folder}.", flush=True)
    for sample in samples:  # undamaged, each must be scored
        write(sample.files, folder)
        score(sample, folder)

    seed, deadline = arguments.seed, time.monotonic() + arguments.seconds
    while seed == arguments.seed or time.monotonic() < deadline:
        rng = random.Random(seed)
        sample = rng.choice(samples)
        write_case(rng, sample, folder)
        cut_work(finely=rng.random() < 0.3)
        faulthandler.dump_traceback_later(LONGEST_CASE_SECONDS, exit=True)
        try:
            score(sample, folder)
            outcomes[sample.name, "results"] += 1
        except de.InputError:
            outcomes[sample.name, "refusals"] += 1
        except Exception as error:
            outcomes[sample.name, "failures"] += 1
            if (place := tuple(traceback.extract_tb(error.__traceback__)[-1])) not in seen:
                seen.add(place)
                kept = shutil.copytree(folder, folder.with_name(str(seed)))
                print(f"seed {seed}, {sample.name}, kept in {kept}\n{traceback.format_exc(-4)}", flush=True)
        seed += 1
    faulthandler.cancel_dump_traceback_later()
    shutil.rmtree(folder if seen else folder.parent)

    kinds = "results", "refusals", "failures"
    print(f"{'input':<16}" + "".join(f"{kind:>10}" for kind in kinds))
    for name in dict.fromkeys(sample.name for sample in samples):
        print(f"{name:<16}" + "".join(f"{outcomes[name, kind]:>10}" for kind in kinds))
    return int(bool(seen))


if __name__ == "__main__":
    sys.exit(main())
