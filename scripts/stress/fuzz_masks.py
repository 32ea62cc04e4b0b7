"""Damaged RLEs and polygons, through every way in. What is accepted must cover the right pixels."""

import contextlib
import io
import json
import random
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from fuzz_damage import damaged
from pycocotools import mask as codec

import detect_eval as de
from detect_eval import compat
from detect_eval.dataset import Origin
from detect_eval.overlap.masks import measured
from detect_eval.shapes import Masks

ODD_NUMBERS = [-1, 0, 0.5, 1e-320, 1e4, 1e7, 1e8, -1e8, 2**31, 2**32 - 1, 2**32, 2**63, 1e300, np.inf, np.nan]
ODD_VALUES = [*ODD_NUMBERS, None, True, "7", "x", [], [1, 2], {}]


def runs_of(text: bytes) -> list[int]:
    """COCO's code: 5 bits a character, lowest first. From the fourth, a run is added to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for code in (byte - 48 for byte in text):
        assert 0 <= code < 64, "a character outside the code was accepted"
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            runs.append(value - (1 << shift if code & 16 else 0) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    assert not shift, "an unfinished run was accepted"
    return runs


def text_of(runs: list[int]) -> bytes:
    text = bytearray()
    for at, run in enumerate(runs):
        value, more = run - (runs[at - 2] if at > 2 else 0), True
        while more:
            code, value = value & 31, value >> 5
            more = value != (-1 if code & 16 else 0)
            text.append(48 + code + 32 * more)
    return bytes(text)


def random_size(rng: random.Random) -> list[int]:
    return [rng.randrange(1, rng.choice([3, 12, 300])) for _ in range(2)]


def with_odd_value(rng: random.Random, values: list[Any]) -> list[Any]:
    at = rng.randrange(len(values) + 1)
    return values[:at] + [rng.choice(ODD_VALUES)] * rng.randrange(3) + values[at + rng.randrange(2) :]


def rle_case(rng: random.Random, folder: Path) -> None:
    size = random_size(rng) if rng.random() < 0.9 else rng.choice([[65535, 65537], [1, 2**31], [2**31, 1]])
    pixels = size[0] * size[1]
    ends = sorted(rng.randrange(pixels + 1) for _ in range(rng.choice([0, 1, 4, 40])))
    runs = np.diff([0, *ends, pixels]).tolist()
    if rng.random() < 0.3:  # the sum is still right, perhaps only after an overflow
        change = rng.choice([1, 100, 2**31, 2**32, 2**62, 2**63])
        runs[rng.randrange(len(runs))] += change
        runs[rng.randrange(len(runs))] -= rng.choice([change, change, change - 2**32, change - 2**64])
    counts: Any = with_odd_value(rng, runs) if rng.random() < 0.5 else runs
    if rng.random() < 0.8:
        counts = (damaged(rng, text_of(runs)) if rng.random() < 0.6 else text_of(runs)).decode("latin-1")
    rle = {"size": size if rng.random() < 0.9 else with_odd_value(rng, size), "counts": counts}
    if rng.random() < 0.3 and pixels < 2**31:
        area, pixels = codec_area(rle, size), int(rle["size"][0]) * int(rle["size"][1])
    elif isinstance(counts, str) and rng.random() < 0.9:  # the decoder alone is many times faster
        area = measured(Origin(""), Masks.of_texts([counts.encode()], [size]))[0].area[0]
    else:
        area = scored_area(rng, folder, rle, size)
    accepted = runs_of(counts.encode()) if isinstance(counts, str) else [float(run) for run in counts]
    assert min(accepted, default=0) >= 0 and sum(accepted) == pixels, f"{rle} was accepted"
    assert area == sum(accepted[1::2]), f"{rle} has the area {area}"


def polygon_case(rng: random.Random, folder: Path) -> None:
    size, reach, decimals = random_size(rng), rng.choice([1, 10, 400]), rng.choice([0, 1, 12])
    rings: list[Any] = [
        [round(rng.uniform(-reach / 4, reach), decimals) for _ in range(2 * rng.choice([3, 3, 4, 9, 40]))]
        for _ in range(rng.choice([1, 1, 2, 5]))
    ]
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(rings))
        rings[at] = with_odd_value(rng, rings[at]) if rng.random() < 0.9 else rings[at][: rng.randrange(7)]
    if rng.random() < 0.05:
        rings = with_odd_value(rng, rings)
    area = codec_area(rings, size) if rng.random() < 0.3 else scored_area(rng, folder, rings, size)
    # pycocotools walks every side pixel by pixel, and takes four numbers for a box.
    if all(type(ring) is list and len(ring) > 5 and all(map(is_near, ring)) for ring in rings):
        expected = codec.area(codec.merge(codec.frPyObjects(rings, *size)))
        assert area == expected, f"{rings} at {size} has the area {area}, not {expected}"


def is_near(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2e4


def codec_area(shape: Any, size: list[int]) -> float:
    """The pixels that the shape covers, on which every function of compat.mask must agree."""
    mask = compat.mask
    if isinstance(shape, list):
        shape = mask.merge(mask.frPyObjects(shape, *size))
    elif isinstance(shape["counts"], list):
        shape = mask.frPyObjects(shape, *size)
    area = mask.area(shape)
    if np.prod(shape["size"], dtype=float) > 1e6:
        return float(area)
    pixels = mask.decode(shape)
    whole = mask.encode(np.ones_like(pixels))
    assert pixels.sum() == area == mask.area(mask.merge([shape, shape, whole], intersect=True))
    assert mask.iou([shape], [whole], [0]) == area / max(pixels.size, 1)
    assert mask.toBbox(shape)[2:].prod() >= area
    return float(area)


def scored_area(rng: random.Random, folder: Path, shape: Any, size: list[int]) -> float:
    """Scores the shape against itself and against a plain one, and gives the pixels that it covers."""
    plain = {"size": size, "counts": text_of([0, size[0] * size[1]]).decode()}
    rows = [
        {"id": at, "image_id": 1, "category_id": 1, "segmentation": mask, "score": 1 / at, "area": 1}
        for at, mask in enumerate([shape, plain], 1)
    ]
    images = [{"id": 1, "height": size[0], "width": size[1]}]
    truth = {"images": images, "categories": [{"id": 1, "name": "cat"}], "annotations": rows}
    results = json.loads(json.dumps(rows if isinstance(shape, dict) else rows[1:]))
    paths = [folder / "truth.json", folder / "results.json"]
    way = rng.choice(
        ["dicts", "files", "compat dicts", "compat files", "Evaluator"][: 4 + isinstance(shape, dict)]
    )
    if "files" in way:
        folder.mkdir(exist_ok=True)
        for path, content in zip(paths, [truth, results], strict=True):
            path.write_text(json.dumps(content))
    if way == "Evaluator":
        evaluator = de.Evaluator(task="segm")
        evaluator.update(
            {"masks": [shape], "labels": [1], "scores": [1]}, {"masks": [shape, plain], "labels": [1, 1]}
        )
        result = evaluator.compute()
    elif "compat" in way:
        result = through_compat(*(paths if "files" in way else [truth, results]))
    else:
        task = "boundary" if rng.random() < 0.2 and max(size) < 1000 else "segm"
        result = de.evaluate(*(paths if way == "files" else [truth, rows]), task=task)
    assert 0 <= result.metrics["AP"] <= 1
    return float(result.truth.shapes.area[0])


def through_compat(truth: Any, results: Any) -> de.Evaluation:
    coco = compat.COCO(truth if isinstance(truth, Path) else None)
    if isinstance(truth, dict):
        coco.dataset = truth
        coco.createIndex()
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        evaluation = compat.COCOeval(coco, coco.loadRes(results), "segm")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.to_evaluation()
