"""For limits.py: an input of any size for each stated limit, and for each job that could be unbounded."""

import gzip
import json
import struct
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from fuzz_masks import text_of

import detect_eval as de
from detect_eval import compat
from detect_eval.dataset import Images
from detect_eval.streaming.sharded import ShardedEvaluation
from detect_eval.streaming.shards import match_shard

Job = Callable[[], object]
USUAL_GIB = 6


class Case(NamedTuple):
    prepare: Callable[[Any, Path], Job]
    below: Any
    past: Any
    """None where no limit is needed."""
    wording: str
    """What the refusal must say."""
    is_slow: bool
    gib: int
    """The cap on memory."""


CASES: dict[str, Case] = {}


def limit(
    below: Any, past: Any = None, wording: str = "", slow: bool = False, gib: int = USUAL_GIB
) -> Callable[[Any], Any]:
    def register(prepare: Any) -> Any:
        CASES[prepare.__name__.replace("_", "-")] = Case(prepare, below, past, wording, slow, gib)
        return prepare

    return register


def scene(*shapes: dict[str, Any], size: tuple[int, int] = (100, 100), images: int = 1) -> tuple[Any, Any]:
    """Truth and predictions, both with these shapes in each image."""
    rows = [
        {"image_id": image, "category_id": 1, "score": 1 / at, "bbox": [10, 10, 20, 20]} | shape
        for image in range(images)
        for at, shape in enumerate(shapes or [{}], 1)
    ]
    listed = [
        {"id": id_, "file_name": f"{id_}.png", "width": size[0], "height": size[1]} for id_ in range(images)
    ]
    return {"images": listed, "annotations": rows}, rows


def written(path: Path, content: str | bytes) -> Path:
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def result(images: int = 3) -> de.Evaluation:
    return de.evaluate(*scene(images=images))


# Files


@limit(200, 201, "200 levels")
def json_nesting(levels: int, folder: Path) -> Job:
    text = json.dumps(scene()[0])[:-1] + f', "info": {"[" * (levels - 1)}{"]" * (levels - 1)}}}'
    return partial(de.read, written(folder / "a.json", text))


@limit(500, 1_000_000, "nest")
def other_json_nesting(levels: int, folder: Path) -> Job:
    return partial(
        de.read, written(folder / "a.json", f'{{"shapes": [], "a": {"[" * levels}{"]" * levels}}}')
    )


@limit(100, 100_000, "nest")
def yaml_nesting(levels: int, folder: Path) -> Job:
    names = written(folder / "data.yaml", f"names: [a, b]\nc: {'[' * levels}{']' * levels}")
    return partial(de.read, scene()[1], names=names)


@limit(1_000_000, slow=True)
def xml_nesting(levels: int, folder: Path) -> Job:
    return partial(
        de.read, written(folder / "a.xml", f"<annotation>{'<a>' * levels}{'</a>' * levels}</annotation>")
    )


@limit(0, 1, "entities")
def xml_entities(count: int, folder: Path) -> Job:
    entities = '<!ENTITY a "a">' * count
    return partial(de.read, written(folder / "a.xml", f"<!DOCTYPE a [{entities}]><annotation/>"))


@limit(64 << 20, (64 << 20) + 1, "npack")
def unpacked_bytes(size: int, folder: Path) -> Job:
    text = json.dumps(scene()[1]).encode().ljust(size)
    return partial(de.read, written(folder / "a.json.gz", gzip.compress(text)))


@limit(8 << 30, (8 << 30) + 1, "8 GiB", gib=11)
def most_unpacked_bytes(size: int, folder: Path) -> Job:
    """Pieces of 1 MiB, each one record, that shrink about 100 times."""
    record = scene({"note": np.random.default_rng(0).bytes(8000).hex()})[1][0]
    piece = (json.dumps(record) + ",").encode().ljust(1 << 20)
    pieces = size // len(piece) - 1
    last = f"{json.dumps(record)}]".encode().ljust(size - 1 - pieces * len(piece))
    packed = gzip.compress(b"[") + gzip.compress(piece) * pieces + gzip.compress(last)
    return partial(de.read, written(folder / "a.json.gz", packed))


@limit(1e100, 1.01e100, "1e+100")
def coordinate(value: float, folder: Path) -> Job:
    return lambda: de.evaluate(*scene({"bbox": [-value, -value, value, value]})).errors()


@limit(10_000_000, 10_000_001, "10,000,000")
def image_side(side: int, folder: Path) -> Job:
    return partial(de.read, scene()[0], image_sizes={"0.png": (side, side)})


@limit(178_956_970, 178_957_260, "--image-sizes")
def measured_pixels(pixels: int, folder: Path) -> Job:
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", 290, pixels // 290, 8, 0, 0, 0, 0), b"IDAT", b"IEND"]
    body = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    written(folder / "0.png", b"\x89PNG\r\n\x1a\n" + body)
    return partial(de.read, written(folder / "0.txt", "0 0.5 0.5 0.1 0.1"), images=folder)


@limit(2_000_000, 2_000_001, "2,000,000", slow=True)
def cvat_frames(frames: int, folder: Path) -> Job:
    track = '<track label="a"><box frame="0" xtl="1" ytl="1" xbr="5" ybr="5"/></track>'
    text = f"<annotations><meta><task><size>{frames}</size></task></meta>{track}</annotations>"
    return partial(de.read, written(folder / "a.xml", text))


@limit(4 << 20, (4 << 20) + 1, "4 MiB", slow=True)
def yaml_bytes(size: int, folder: Path) -> Job:
    text = ("names:\n" + "".join(f"- c{at}\n" for at in range(size // 10))).ljust(size)
    return partial(de.read, scene()[1], names=written(folder / "data.yaml", text))


@limit(40)
def yaml_aliases(levels: int, folder: Path) -> Job:
    text = "a0: &a0 {x: 1}\n" + "".join(f"a{at + 1}: &a{at + 1} [*a{at}, *a{at}]\n" for at in range(levels))
    return partial(de.read, scene()[1], names=written(folder / "data.yaml", text + "names: [a, b]"))


@limit(131_072, 131_073, "131")
def csv_cell(length: int, folder: Path) -> Job:
    text = f'image,class,x1,y1,x2,y2\na,"{"c" * length}",1,1,5,5\n'
    return partial(de.read, written(folder / "a.csv", text))


@limit(50, 51, "50")
def hierarchy_levels(levels: int, folder: Path) -> Job:
    tree: dict[str, Any] = {"LabelName": 1}
    for level in range(levels):
        tree = {"LabelName": f"c{level}", "Subcategory": [tree]}
    return partial(de.read, scene()[0], hierarchy=tree)


@limit(1_000_000, 1_000_001, "1,000,000", slow=True)
def hierarchy_entries(count: int, folder: Path) -> Job:
    tree = {"LabelName": "root", "Subcategory": [{"LabelName": at} for at in range(count - 1)]}
    return partial(de.read, scene()[0], hierarchy=tree)


@limit(100_000_000, slow=True)
def one_record(size: int, folder: Path) -> Job:
    return partial(de.read, written(folder / "a.json", json.dumps(scene({"note": [0] * (size // 3)})[1])))


@limit(1_000_000, slow=True)
def one_line(corners: int, folder: Path) -> Job:
    return partial(de.read, written(folder / "a.txt", "0" + " 0.25 0.5" * corners), format="yolo")


@limit(2**62)
def class_id(value: int, folder: Path) -> Job:
    labels = written(folder / "a.txt", f"{value} 0.5 0.5 0.1 0.1")
    return lambda: (
        de.evaluate(labels, written(folder / "a.txt.gz", gzip.compress(b"0 0.5 0.5 0.1 0.1 0.9")))
        .confusion()
        .matrix
    )


# Shapes


def full_mask(height: int, width: int) -> tuple[Any, Any]:
    rle = {"size": [height, width], "counts": text_of([0, height * width]).decode()}
    return scene({"segmentation": rle}, size=(width, height))


@limit(65_535, 65_536, "2**32")
def mask_pixels(height: int, folder: Path) -> Job:
    return lambda: de.evaluate(*full_mask(height, 65_537), task="segm").roc_curve(level="area")


@limit(65_535, 65_536, "2**32", slow=True)
def boundary_pixels(height: int, folder: Path) -> Job:
    return partial(de.evaluate, *full_mask(height, 65_537), task="boundary")


@limit(1e8, 1.01e8, "1e+08")
def mask_coordinate(value: float, folder: Path) -> Job:
    return partial(de.evaluate, *scene({"segmentation": [[-value, 0, value, 0, 0, value]]}), task="segm")


@limit(1e50, 1.01e50, "1e+50")
def polygon_coordinate(value: float, folder: Path) -> Job:
    """A diamond goes to the kernel, and a dart to shapely. The dart covers a quarter of the diamond."""
    diamond, dart = ([-value, 0, 0, value, value, 0, 0, y] for y in (-value, value / 2))

    def job() -> None:
        truth, _ = scene({"poly": diamond}, {"poly": diamond, "category_id": 2})
        _, found = scene({"poly": diamond}, {"poly": dart, "category_id": 2})
        scored = de.evaluate(truth, found, protocol="dota", iou=0.2)
        np.testing.assert_allclose(scored.matches(0.2)["iou"], [1, 0.25])
        scored.errors(0.2), scored.roc_curve(level="area")

    return job


@limit(19_900_000, 20_100_000, "20,000,000", slow=True)
def outline_crossings(crossings: int, folder: Path) -> Job:
    zigzag = [value for at in range(crossings // 10_000) for value in (at % 2 * 10_000, at * 4)]
    return partial(de.evaluate, *scene({"segmentation": [zigzag]}, size=(10_000, 10_000)), task="segm")


@limit(101, 10_001, "5,000", slow=True)
def star_points(corners: int, folder: Path) -> Job:
    """Its sides cross corners * (corners - 3) / 2 times."""
    ring = (50 * np.exp(2j * np.pi * np.arange(corners) * (corners // 2) / corners)).view(float).tolist()
    return partial(de.evaluate, *scene({"poly": ring}), task="obb")


@limit(200_000, slow=True)
def polygon_corners(corners: int, folder: Path) -> Job:
    points = 50 * np.exp(2j * np.pi * np.arange(corners) / corners)
    return partial(de.evaluate, *scene({"poly": points.view(float).tolist()}), task="obb")


def one_image(objects: int, task: str, spread: float) -> tuple[Any, Any]:
    corner = np.random.default_rng(0).uniform(0, spread, (objects, 2))
    shapes = [
        {"bbox": [x, y, 40, 40]}
        | ({"keypoints": [x, y, 2] * 17} if task == "keypoints" else {})
        | (
            {"segmentation": [[x, y, x + 40, y, x + 30, y + 40, x + 20, y + 9, x, y + 40]]}
            if task != "bbox"
            else {}
        )
        for x, y in corner.tolist()
    ]
    return scene(*shapes, size=(int(spread) + 40,) * 2)


def piled(task: str) -> Callable[[int, Path], Job]:
    def prepare(objects: int, folder: Path) -> Job:
        sides = one_image(objects, task, 5)
        return lambda: de.evaluate(*sides, task=task, max_dets=objects)

    prepare.__name__ = f"piled_{task}"
    return prepare


for task, objects in [("bbox", 5000), ("segm", 2000), ("boundary", 300), ("keypoints", 3000), ("obb", 300)]:
    limit(objects, slow=True)(piled(task))


@limit(20_000, slow=True)
def crowded_picture(objects: int, folder: Path) -> Job:
    found = de.evaluate(*one_image(objects, "segm", 3960), task="segm", max_dets=objects)
    return partial(de.draw, np.zeros((4000, 4000), np.uint8), found, 0, score=None)


@limit(2000, slow=True)
def large_shapes_picture(objects: int, folder: Path) -> Job:
    shapes = [{"segmentation": [[at, 0, 2000, at, 1000, 2000]]} for at in range(objects)]
    truth, found = scene(*shapes, size=(2000, 2000))
    evaluated = de.evaluate(truth | {"annotations": found[:1]}, found, task="segm", max_dets=objects)
    return partial(de.draw, np.zeros((2000, 2000), np.uint8), evaluated, 0, score=None)


@limit(15_000, slow=True)
def iou_boxes(count: int, folder: Path) -> Job:
    boxes = np.random.default_rng(0).random((count, 4))
    return partial(de.iou, boxes, boxes, "xywh")


@limit(1_000_000, slow=True)
def drop_in_dicts(count: int, folder: Path) -> Job:
    """Every step that makes or walks a dict for each annotation."""
    truth, results = scene(*({"category_id": at, "area": 400} for at in range(100)), images=count // 100)
    truth["annotations"] = [entry | {"id": at} for at, entry in enumerate(results)]
    truth["categories"] = [{"id": at} for at in range(100)]
    path = written(folder / "a.json", json.dumps(truth))

    def job() -> object:
        (objects := compat.COCO(path)).createIndex()
        run = compat.COCOeval(objects, objects.loadRes(results), "bbox")
        run.params.areaRng = run.params.areaRng[:1]
        run.evaluate()
        records = run.evalImgs
        run.accumulate()
        return run, records

    return job


@limit(100_000_000, 2**31, "2,147,483,647", gib=11)
def sharded_predictions(count: int, folder: Path) -> Job:
    """The merge alone, of one matched shard under many ids. Just below the limit it would need 140 GB."""
    images, rng = 2**13, np.random.default_rng(0)
    rows = np.tile([0.0, 10, 10, 20, 20, 0, 1], (128 * images, 1))
    rows[:, 0], rows[:, 5] = np.arange(len(rows)) % images, rng.random(len(rows))
    shard = match_shard((scene(images=images)[0], rows), 0, {})
    ids = shard.images.ids
    shards = [replace(shard, images=Images(ids + at * images)) for at in range(count // len(rows))]
    return lambda: ShardedEvaluation(shards).metrics


# Options


@limit(128, 129, "128")
def thresholds(count: int, folder: Path) -> Job:
    return partial(de.evaluate, *scene(), iou=np.linspace(0, 1, count))


@limit(16, 10**10, "16")
def caps(count: int, folder: Path) -> Job:
    return partial(de.evaluate, *scene(), max_dets=range(1, count + 1))


@limit(256, 257, "256")
def threads(count: int, folder: Path) -> Job:
    return lambda: (de.set_threads(count), de.compare(None, {"a": result(), "b": result()}, resamples=10_000))


@limit(1_000_000, 1_000_001, "1,000,000", slow=True)
def resamples(count: int, folder: Path) -> Job:
    return partial(de.compare, None, {"a": result(), "b": result()}, resamples=count)


@limit(10_000, 10_001, "10000")
def bins(count: int, folder: Path) -> Job:
    return partial(result().calibration, bins=count)


@limit(25_000, 25_001, "25,000", slow=True)
def matrix_classes(count: int, folder: Path) -> Job:
    found = de.evaluate(*scene(*({"category_id": at, "bbox": [30 * at, 0, 9, 9]} for at in range(count))))
    return lambda: found.confusion().matrix


@limit(16_384, 16_385, "16384", slow=True)
def picture_side(side: int, folder: Path) -> Job:
    return partial(de.draw, np.zeros((100, 100), np.uint8), result(), 0, size=side)


@limit(10, 11, "10", slow=True)
def report_thresholds(count: int, folder: Path) -> Job:
    return partial(de.report, result(), folder / "a.html", iou=np.linspace(0.1, 0.9, count))
