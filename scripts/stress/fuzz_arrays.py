"""Gives every public function arrays of any type, byte order, layout, shape and content.

    python scripts/stress/checked.py scripts/stress/fuzz_arrays.py --seconds 600

The same values in another form, and values of which one is masked or no number, must give the clean
result or an InputError. Other values must give some result or an InputError.
"""

import contextlib
import io
import random
import sys
import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from fuzz_forms import random_form
from fuzz_runner import Case, main

import detect_eval as de
from detect_eval import compat

# Small whole numbers, which nearly every type holds exactly.
IMAGE, LABEL, SCORE = np.array([1, 1, 2, 2, 3]), np.array([1, 2, 1, 1, 2]), np.array([9.0, 3, 7, 8, 5])
OBJECTS = np.array([[2.0, 2, 10, 12], [14, 4, 12, 8], [0, 0, 8, 8], [10, 12, 16, 8], [4, 6, 20, 14]])
FOUND = OBJECTS + np.array([[1, 0, 0, 0], [0, 2, 0, 0], [6, 5, 0, 0], [0, 0, 2, 1], [2, 0, 0, 2]])
HEIGHT, WIDTH, SIGMAS = 32, 40, np.array([0.25, 0.125, 0.5, 0.25])
SHAPE_KEYS = {"bbox": "boxes", "segm": "masks", "keypoints": "keypoints", "obb": "corners"}

TARGETS: dict[str, Callable[[], Case]] = {}


def target(
    name: str, *, voids_allowed: Collection[str] = (), exact_ids: Collection[str] = (), **arrays: Any
) -> Callable[[Any], Any]:
    """Registers a function of these arrays.

    Where voids are allowed, a missing or infinite value has a meaning. Among exact ids, "1" is not 1.
    """
    clean = {key: np.array(value) for key, value in arrays.items()}

    def copies() -> dict[str, Any]:
        return {key: array.copy() if array.ndim else array.item() for key, array in clean.items()}

    def register(call: Callable[..., Any]) -> Any:
        @cache
        def expected() -> Any:
            try:
                return call(**copies())
            except de.InputError as error:
                raise AssertionError("The clean input is refused.") from error

        def case(rng: random.Random, folder: Path) -> None:
            key, right = rng.choice(list(clean)), expected()
            form = random_form(rng, clean[key])
            try:
                found = call(**copies() | {key: form.value})
                is_exempt = key in (voids_allowed if form.meaning == "void" else exact_ids)
                if form.meaning == "same" or (form.meaning != "other" and not is_exempt):
                    np.testing.assert_equal(found, right)
            except Exception as error:
                error.add_note(f"{key}: {form.name}")
                raise

        TARGETS[name] = lambda: case
        return call

    return register


def corners_of(boxes: Any) -> Any:
    return boxes[:, None, :2] + boxes[:, None, 2:] * [[0, 0], [1, 0], [1, 1], [0, 1]]


def shapes_of(boxes: Any, task: str) -> Any:
    if task == "segm":
        y, x = np.mgrid[:HEIGHT, :WIDTH]
        return np.array([(x >= a) & (x < a + w) & (y >= b) & (y < b + h) for a, b, w, h in boxes], np.uint8)
    if task == "keypoints":
        return np.dstack([corners_of(boxes), np.full((len(boxes), 4), 2)])
    return corners_of(boxes) if task == "obb" else boxes


def records(boxes: Any) -> list[dict[str, Any]]:
    return [
        {"id": at + 1, "image_id": int(IMAGE[at]), "category_id": int(LABEL[at]), "score": float(SCORE[at])}
        | {"bbox": box.tolist(), "area": float(box[2] * box[3]), "iscrowd": 0}
        | {"segmentation": [corners.ravel().tolist()], "keypoints": pose.ravel().tolist()}
        for at, (box, corners, pose) in enumerate(
            zip(boxes, corners_of(boxes), shapes_of(boxes, "keypoints"), strict=True)
        )
    ]


def truth() -> dict[str, Any]:
    images = [{"id": id_, "width": WIDTH, "height": HEIGHT, "light": id_ % 2} for id_ in (1, 2, 3)]
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    return {"images": images, "categories": categories, "annotations": records(OBJECTS)}


def numbers(result: de.Evaluation) -> Any:
    """With questions that pass the boxes to further kernels."""
    assert not any(value < 0 or value > 1 for value in result.metrics.values()), result.metrics
    return result.metrics, result.counts(0.25).tp, result.pr_curve().score


@cache
def evaluated() -> de.Evaluation:
    return de.evaluate(truth(), records(FOUND))


target("iou", boxes_a=OBJECTS, boxes_b=FOUND)(partial(de.iou, box_format="xywh"))


@target("array", rows=np.column_stack([IMAGE, FOUND, SCORE, LABEL]))
def _(rows: Any) -> Any:
    return numbers(de.evaluate(truth(), rows))


@target("columns", image_id=IMAGE, category_id=LABEL, bbox=FOUND, score=SCORE)
def _(**columns: Any) -> Any:
    return numbers(de.evaluate(truth(), columns))


@target(
    "truth-columns",
    voids_allowed=["area", "iscrowd"],
    image_id=IMAGE,
    category_id=LABEL,
    **dict(zip("xywh", OBJECTS.T, strict=True)),
    area=np.full(5, 100.0),
    iscrowd=[0, 0, 0, 0, 1],
)
def _(**columns: Any) -> Any:
    return numbers(de.evaluate(columns, records(FOUND)))


def in_records(task: str, **values: Any) -> Any:
    objects, results = truth(), records(FOUND)
    if "counts" in values:
        values = {"segmentation": values}
    objects["annotations"][1] |= values
    results[0] |= values
    return numbers(de.evaluate(objects, results, task=task, sigmas=SIGMAS if task == "keypoints" else None))


target(
    "records", voids_allowed=["area", "iscrowd"], bbox=FOUND[0], score=6.0, image_id=1, area=99.0, iscrowd=0
)(partial(in_records, "bbox"))
target("rings", segmentation=corners_of(FOUND)[0].reshape(1, 8))(partial(in_records, "segm"))
target("runs", size=[HEIGHT, WIDTH], counts=[66, 12, 20, 12, HEIGHT * WIDTH - 110])(
    partial(in_records, "segm")
)
target("poses", keypoints=shapes_of(FOUND, "keypoints")[0].ravel())(partial(in_records, "keypoints"))


@target("options", iou=[0.5, 0.75], max_dets=[1, 2], sigmas=SIGMAS)
def _(**options: Any) -> Any:
    return numbers(de.evaluate(truth(), records(FOUND), task="keypoints", **options))


@target(
    "read-options", voids_allowed=["only_images"], only_images=[1, 2], size=[WIDTH, HEIGHT], class_offset=0
)
def _(size: Any, class_offset: Any, only_images: Any) -> Any:
    fractions = {
        "image_id": IMAGE,
        "category_id": LABEL,
        "bbox": FOUND / ([WIDTH, HEIGHT] * 2),
        "score": SCORE,
    }
    sizes = dict.fromkeys("123", size)
    predictions = de.read(fractions, normalized=True, image_sizes=sizes, class_offset=class_offset)
    return predictions.boxes, numbers(de.evaluate(de.read(truth(), only_images=only_images), predictions))


@target("questions", voids_allowed=["score"], iou=0.25, score=6.0, label=1, beta=2.0, bins=4)
def _(iou: Any, score: Any, label: Any, beta: Any, bins: Any) -> Any:
    result = de.evaluate(truth(), [row | {"score": row["score"] / 10} for row in records(FOUND)])
    answers = result.counts(iou, score, label).tp, result.calibration(iou, bins).ece
    return answers, result.best_threshold(beta).score, result.confusion(iou, score).matrix


@target("slices", voids_allowed=["size"], images=[1, 3], size=[64.0, 120], light=[1])
def _(images: Any, size: Any, light: Any) -> Any:
    return numbers(evaluated().slice(images, size=size, where={"light": light}))


@target("rows", rows=[4, 0, 1, 3])
def _(rows: Any) -> Any:
    objects, predictions = de.read(truth(), task="segm"), de.read(records(FOUND), task="segm")
    return numbers(de.evaluate(objects[rows], predictions[rows], task="segm"))


@target(
    "dataset",
    voids_allowed=["stated_area", "sizes"],
    image=IMAGE - 1,
    label=LABEL - 1,
    boxes=OBJECTS,
    score=SCORE,
    stated_area=np.full(5, 100.0),
    crowd=[False, False, False, False, True],
    ignore=[False, True, False, False, False],
    ids=np.arange(5),
    sizes=np.full((3, 2), 50.0),
)
def _(sizes: Any, **columns: Any) -> Any:
    read = de.read(truth())
    edited = replace(read, images=replace(read.images, sizes=sizes), **columns)
    results = de.evaluate(edited, records(FOUND), protocol="voc12"), de.evaluate(truth(), edited)
    return [
        (numbers(result), result.roc_curve(level="area").auc, len(result.matches())) for result in results
    ]


def in_loop(task: str, **values: Any) -> Any:
    key = SHAPE_KEYS[task]
    evaluator = de.Evaluator(task=task, box_format="xywh", sigmas=SIGMAS if task == "keypoints" else None)
    usual = {key: shapes_of(OBJECTS, task), "labels": LABEL, "scores": SCORE}
    edited = usual | values
    ids = edited.pop("image_ids", None)
    evaluator.update([usual, edited], [edited, usual], ids)
    return numbers(evaluator.compute())


target(
    "loop",
    voids_allowed=["area", "image_ids", "width"],
    boxes=FOUND,
    labels=LABEL,
    scores=SCORE,
    area=np.full(5, 100.0),
    iscrowd=[0, 0, 0, 0, 1],
    image_ids=[7, 5],
    width=WIDTH,
)(partial(in_loop, "bbox"))
for name, task in [("loop-masks", "segm"), ("loop-poses", "keypoints"), ("loop-corners", "obb")]:
    target(name, **{SHAPE_KEYS[task]: shapes_of(FOUND, task)})(partial(in_loop, task))


@target("shards", rows=np.column_stack([IMAGE, FOUND, SCORE, LABEL]), iou=[0.25, 0.5], max_dets=[1, 2])
def _(rows: Any, **options: Any) -> Any:
    return numbers(de.evaluate_shards([(truth(), rows)], client="synchronous", **options))


if not find_spec("dask"):
    del TARGETS["shards"]


@target("draw", voids_allowed=["image"], image=np.arange(HEIGHT * WIDTH * 3).reshape(HEIGHT, WIDTH, 3) % 120)
def _(image: Any) -> Any:
    picture = de.draw(image, evaluated(), 1)
    assert type(picture) is np.ndarray and picture.dtype == np.uint8 and picture.shape[2] == 3
    return picture.shape  # the brightness depends on the type


@target("compare", voids_allowed=["group"], group=2, resamples=16, seed=3, confidence=0.75)
def _(group: Any, **options: Any) -> Any:
    models = {"ours": evaluated(), "perfect": records(OBJECTS)}
    return de.compare(truth(), models, groups={1: 1, 2: 1, 3: group}, **options).intervals["low"]


def in_compat(task: str, results: Any = None, **params: Any) -> Any:
    ground = compat.COCO()
    ground.dataset = truth()
    ground.createIndex()
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        evaluation = compat.COCOeval(
            ground, ground.loadRes(records(FOUND) if results is None else results), task
        )
        vars(evaluation.params).update(params)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats, evaluation.eval["precision"], len(evaluation.evalImgs)


target("loadRes", results=np.column_stack([IMAGE, FOUND, SCORE, LABEL]))(partial(in_compat, "bbox"))


@target(
    "loadRes-dicts",
    voids_allowed=["category_id"],
    exact_ids=["category_id"],
    bbox=FOUND[0],
    score=6.0,
    image_id=2,
    category_id=2,
)
def _(**values: Any) -> Any:
    first, *others = records(FOUND)
    return in_compat("bbox", [first | values, *others])


target(
    "params",
    voids_allowed=["areaRng", "imgIds", "catIds", "iouThrs", "recThrs", "maxDets"],
    exact_ids=["imgIds", "catIds"],
    imgIds=[1, 2],
    catIds=[1, 2],
    iouThrs=[0.5, 0.75],
    recThrs=[0, 0.5, 1],
    maxDets=[1, 2, 20],
    areaRng=[[0.0, 120], [0, 100], [100, 120]],
    kpt_oks_sigmas=SIGMAS,
)(partial(in_compat, "keypoints"))

target("mask-pixels", bimask=shapes_of(FOUND, "segm").transpose(1, 2, 0))(compat.mask.encode)
target("mask-iou", voids_allowed=["dt", "gt", "pyiscrowd"], dt=FOUND, gt=OBJECTS, pyiscrowd=[0, 1, 0, 0, 0])(
    compat.mask.iou
)
target("mask-boxes", pyobj=FOUND, h=HEIGHT, w=WIDTH)(compat.mask.frPyObjects)


@target("mask-rings", ring=corners_of(FOUND)[0].ravel(), h=HEIGHT, w=WIDTH)
def _(ring: Any, h: Any, w: Any) -> Any:
    return compat.mask.merge(compat.mask.frPyObjects([ring, ring], h, w))


@target("mask-runs", size=[HEIGHT, WIDTH], counts=[66, 12, 20, 12, HEIGHT * WIDTH - 110])
def _(**runs: Any) -> Any:
    return compat.mask.decode(compat.mask.frPyObjects(runs, HEIGHT, WIDTH))


if __name__ == "__main__":
    sys.exit(main(__doc__, TARGETS))
