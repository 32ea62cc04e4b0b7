"""Damages valid input at random and scores it. Anything but a result or an InputError is a failure.

    python scripts/stress/checked.py scripts/stress/fuzz_parsers.py scanner json --seconds 600

Without checked.py, it runs on the usual kernels, which is faster and misses memory errors. What the JSON
and XML scanners read must be what json and ElementTree read. A failure prints the arguments that repeat it.
"""

import json
import random
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import fuzz_masks
import fuzz_samples
import fuzz_xml
import numpy as np
from against_pycocotools import cut_work
from fuzz_damage import damaged_in
from fuzz_runner import Case, main
from fuzz_samples import Sample

import detect_eval as de
from detect_eval.formats.columns import INTEGER, NUMBER, RAGGED
from detect_eval.formats.json_document import read_document
from detect_eval.formats.json_source import JsonSource
from detect_eval.kernels.json_scan import PLAIN

SCANNED_KEYS = {"image_id": INTEGER, "score": NUMBER, "bbox": 4, "segmentation": RAGGED}


def read(sample: Sample, folder: Path, truth: de.Dataset | None = None) -> de.Dataset:
    """The truth, or given that, the predictions."""
    path = next(folder.glob("truth*" if truth is None else "results*"))
    role = "truth" if truth is None else None
    return de.read(path, task=sample.task, role=role, truth=truth, **(sample.options or {}))


def score(sample: Sample, truth: de.Dataset, predictions: de.Dataset) -> None:
    result = de.evaluate(truth, predictions, task=sample.task)
    str(result)
    assert not any(value < 0 or value > 1 for value in result.metrics.values()), result.metrics


def facts(dataset: de.Dataset) -> list[Any]:
    """What the metrics depend on, in a form that can be compared."""
    ids = dataset.images.ids[dataset.image], dataset.classes.ids[dataset.label]
    numbers = [dataset.boxes, dataset.score, dataset.stated_area, dataset.crowd, dataset.images.sizes]
    numbers.append(None if dataset.shapes is None else dataset.shapes.coordinates())
    known = [None if part is None else np.nan_to_num(part, nan=-1e200).tolist() for part in numbers]
    return [*(part.tolist() for part in ids), *known, sorted(dataset.unfit)]


def compare_with_json(dataset: de.Dataset, text: bytes, task: str) -> None:
    text = text.decode(json.detect_encoding(text), "replace")
    json.loads(text, parse_int=len)  # what the scanner accepts must be JSON
    try:
        content = json.loads(text)
    except ValueError:  # thousands of digits, under a key that the scanner skips
        return
    try:
        expected = de.read(content, task=task, format="coco")
    except de.InputError as error:
        raise AssertionError("The file is read, but what json makes of it is refused.") from error
    assert facts(dataset) == facts(expected), "The scanner and json disagree."


def file_cases(make_samples: Callable[[], Iterator[Sample]]) -> Case:
    samples = list(make_samples())

    @cache
    def clean(at: int, folder: Path) -> tuple[de.Dataset, de.Dataset]:
        for name, data in samples[at].files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        try:
            truth = read(samples[at], folder)
            score(samples[at], truth, predictions := read(samples[at], folder, truth))
        except de.InputError as error:
            raise AssertionError("An undamaged sample is refused.") from error
        return truth, predictions

    def case(rng: random.Random, parent: Path) -> None:
        at = rng.randrange(len(samples))
        sample, folder = samples[at], parent / str(at)
        truth, predictions = clean(at, folder)
        name = rng.choice(list(sample.files))
        cut_work(finely=rng.random() < 0.7)
        de.set_threads(3 if rng.random() < 0.1 else 1)
        (folder / name).write_bytes(text := damaged_in(rng, sample.files[name]))
        try:
            if name.startswith("results"):
                predictions = changed = read(sample, folder, truth)
            else:
                truth = changed = read(sample, folder)
        finally:
            (folder / name).write_bytes(sample.files[name])
        if changed.reading.format == "coco":
            compare_with_json(changed, text, sample.task)
        if rng.random() < 0.3:  # scoring takes longer than reading
            score(sample, truth, predictions)

    return case


def scanner_case(rng: random.Random, folder: Path) -> None:
    """The scanner alone, which is much faster. It accepts just what json does, with equal numbers."""
    text = damaged_in(rng, rng.choice(fuzz_samples.SHORT_LISTS))
    cut_work(finely=True)
    de.set_threads(1)
    try:
        content = json.loads(text.decode(), parse_int=float)
        is_list = type(content) is list and all(type(record) is dict for record in content)
    except (ValueError, RecursionError):
        is_list = False
    try:
        records = read_document(JsonSource("", text, len(text)), SCANNED_KEYS, {})
    except de.InputError as error:
        assert not is_list or "nests deeper" in str(error) or "digits" in str(error), f"{text} is refused."
        raise
    content = json.loads(text.decode(errors="replace"), parse_int=float)
    if "score" in records:
        column = records.columns["score"]
        for row in range(records.count) if column.marks is None else np.flatnonzero(column.marks == PLAIN):
            assert np.array_equal(column.values[row, 0], content[row]["score"], equal_nan=True), text


TARGETS = {
    "scanner": lambda: scanner_case,
    "xml-scanner": lambda: fuzz_xml.xml_case,
    "json": partial(file_cases, fuzz_samples.coco),
    **{
        samples.__name__: partial(file_cases, samples)
        for samples in (
            fuzz_samples.text,
            fuzz_samples.yolo,
            fuzz_samples.dota,
            fuzz_samples.kitti,
            fuzz_samples.csv,
            fuzz_samples.xml,
            fuzz_samples.exports,
        )
    },
    "rle": lambda: fuzz_masks.rle_case,
    "polygons": lambda: fuzz_masks.polygon_case,
}

if __name__ == "__main__":
    sys.exit(main(__doc__, TARGETS))
