"""Small valid inputs in every format, for fuzz_parsers.py to damage."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scenes import as_json, scene

SIZES = {"image_sizes": {"a": (200, 100), "b": (400, 200)}}
_RECORDS = [
    {"image_id": 7, "bbox": [1, 2.5, 30.25, 1e-7], "score": 0.123456789, "segmentation": [[1, 2.5], [3]]},
    {"image_id": 'a\\"é', "score": -1e30, "segmentation": {"size": [3, 4], "counts": "1\\2"}},
    {"score": 1, "note": {"a": [True, None, "},{"]}, "segmentation": [0.5, 2, 3], "bbox": []},
]
SHORT_LISTS = [
    json.dumps(records, **style).encode()
    for records in (_RECORDS, _RECORDS[:1], _RECORDS[:1] * 7, _RECORDS[1:] * 4)
    for style in ({}, {"separators": (",", ":"), "ensure_ascii": False}, {"indent": 1})
]


class Sample(NamedTuple):
    files: dict[str, bytes]
    """By path. The two sides' paths start with "truth" and "results"."""
    task: str = "bbox"
    options: dict[str, Any] | None = None


def small_scene(rng: np.random.Generator, task: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    truth, results = scene(rng, task, 2)
    return truth | {"annotations": truth["annotations"][:4]}, results[:6]


def coco() -> Iterator[Sample]:
    def files(rng: np.random.Generator, truth: Any, results: Any) -> dict[str, bytes]:
        return {"truth.json": as_json(rng, truth), "results.json": as_json(rng, results)}

    for rng in map(np.random.default_rng, range(4)):
        for task in ("bbox", "bbox", "segm", "keypoints"):
            yield Sample(files(rng, *small_scene(rng, task)), task)
        truth, results = small_scene(rng, "bbox")
        for key, shape in [("poly", 8), ("obb", 5), ("rbox", 5), ("bbox", 5), ("segmentation", (2, 10))]:
            span = (0, 7) if key in ("obb", "rbox") else (7, 30)  # radians, or evidently not
            objects, predictions = (
                [row | {key: rng.integers(*span, shape).tolist()} for row in rows]
                for rows in (truth["annotations"], results)
            )
            yield Sample(files(rng, truth | {"annotations": objects}, predictions), "obb")


def _folders(suffix: str, *rows: bytes, score: bytes = b" 0.9") -> dict[str, bytes]:
    """The score takes the place of each @, and the image's name that of each $."""
    return {
        f"{side}/{image}{suffix}": b"\n".join([*rows, b""]).replace(b"@", text).replace(b"$", image.encode())
        for side, text in [("truth", b""), ("results", score)]
        for image in "ab"
    }


def text() -> Iterator[Sample]:
    rows = b"cat@ 10 20 60 60", b"traffic light@ 1.5 2 30 4e1 difficult"
    yield Sample(_folders(".txt", *rows), options={"box_format": "xyxy"})
    yield Sample(_folders(".txt", b"cat@ 100 80 20 15", b"dog@ 5 5 90 3", b"dog@ 0 0 200 100"), options=SIZES)
    rows = b"0@ 10 20 60 60", b"1@ 150 70 20 15"
    yield Sample(_folders(".txt", *rows), options=SIZES | {"box_format": "cxcywh"})


def yolo() -> Iterator[Sample]:
    boxes = _folders(".txt", b"0 0.5 0.5 0.2 0.4@", b"1 0.25 0.75 0.1 0.1@")
    yield Sample(boxes | {"data.yaml": b"names: [cat, dog]\n"}, options=SIZES)
    yield Sample(boxes | {"classes.txt": b"cat\ndog\n"})
    polygons = _folders(".txt", b"0 0.1 0.1 0.5 0.1 0.5 0.6 0.1 0.6@", b"1 0.1 0.2 0.9 0.2 0.5 0.7@")
    for task in ("bbox", "segm", "obb"):
        yield Sample(polygons, task, SIZES)
    poses = _folders(".txt", b"0 0.5 0.5 0.2 0.4" + b" 0.45 0.4 2" * 17 + b"@")
    for task in ("bbox", "keypoints"):
        yield Sample(poses | {"data.yaml": b"kpt_shape: [17, 3]\nnames: [cat]\n"}, task, SIZES)


def dota() -> Iterator[Sample]:
    labels = b"imagesource:made\ngsd:0.5\n0 0 9 1 9 9 0 8 ship 0\n20 20 30 20 30 40 20 40 ship 1\n"
    results = b"a 0.9 0 0 9 1 9 9 0 9\na 0.5 20 20 30 20 30 40 20 40\n"
    yield Sample({"truth/a.txt": labels, "results/Task1_ship.txt": results}, "obb")
    yield Sample({"truth/a.txt": labels, "results/a.txt": b"0 0 9 1 9 9 0 9 ship 0.9\n"}, "obb")
    yield Sample({"truth/a.txt": labels, "results/Task2_ship.txt": b"a 0.9 0 0 9 9\na 0.5 20 20 30 40\n"})
    yield Sample({"truth/a.txt": labels, "results/comp3_det_test_ship.txt": b"a 0.9 0 0 9 9\n"})


def kitti() -> Iterator[Sample]:
    car = b"Car 0.00 0 -1.5 10.5 20 60 70.25 1.5 1.6 3.9 -2 1.7 30 0.1@"
    region = b"DontCare -1 -1 -10 80 10 120 40 -1 -1 -1 -1000 -1000 -1000 -10"
    yield Sample(_folders(".txt", car, car.replace(b"Car", b"Van")) | {"truth/c.txt": region + b"\n"})


def csv() -> Iterator[Sample]:
    for table in [
        b'filename,width,height,class,xmin,ymin,xmax,ymax,score\na.jpg,200,100,"cat, big",10,20,60,60,0.9\n'
        b"b.jpg,400,200,dog,1.5,2,30,40,0.5\n",
        b"image_id,category_id,x,y,w,h,score\n" + b"1,1,10.25,20,60,60,0.9\n2,3,1,2,30,4e1,0.5\n" * 3,
        b'image\tlabel\tbbox\tconf\na\tcat\t"[10, 20, 60, 60]"\t0.9\nb\tdog\t[1, 2, 30, 40]\t0.5\n',
        b"image_id;label;x;y;w;h;confidence;iscrowd\r\n1;0;10,5;20;60;60;0,9;0\r\n2;1;1;2;30;40;0,5;1\r\n",
        b"ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\na,/m/01,1,0.1,0.5,0.2,0.6,0\n",
    ]:
        yield Sample({"truth.csv": table, "results.csv": table})
    submission = b"ImageId,PredictionString\na,/m/01 0.9 0.1 0.2 0.5 0.6 /m/02 0.5 0 0 0.5 0.5\n"
    yield Sample({"truth.csv": table, "results.csv": submission})


def xml() -> Iterator[Sample]:
    voc = (
        b"<annotation><filename>$.jpg</filename><size><width>200</width><height>100</height></size>",
        b"<object><name>cat</name>@<difficult>0</difficult><bndbox><xmin>10</xmin><ymin>20.5</ymin>",
        b"<xmax>60</xmax><ymax>70</ymax></bndbox></object></annotation>",
    )
    yield Sample(_folders(".xml", *voc, score=b"<score>0.9</score>"))
    score = b'<attribute name="score">0.9</attribute>'
    images = (
        b'<annotations><version>1.1</version><image id="0" name="a.jpg" width="200" height="100">'
        b'<box label="cat" xtl="10" ytl="20" xbr="60" ybr="70" rotation="30">@</box>'
        b'<polygon label="dog" points="1,2;30,4;20.5,40" group_id="1">@</polygon>'
        b'<polygon label="dog" points="51,2;80,4;70,40" group_id="1">@</polygon>'
        b'<ellipse label="cat" cx="100" cy="50" rx="20" ry="10">@</ellipse></image></annotations>'
    )
    video = (
        b"<annotations><meta><task><size>3</size><start_frame>0</start_frame>"
        b"<frame_filter>step=1</frame_filter><original_size><width>200</width><height>100</height>"
        b'</original_size></task></meta><track id="0" label="cat">'
        b'<box frame="0" outside="0" xtl="10" ytl="20" xbr="60" ybr="70">@</box>'
        b'<polygon frame="2" outside="0" points="1,2;30,4;20,40">@</polygon></track></annotations>'
    )
    for content in (images, video):
        files = {"truth.xml": content.replace(b"@", b""), "results.xml": content.replace(b"@", score)}
        yield from (Sample(files, task) for task in ("bbox", "segm", "obb"))


def exports() -> Iterator[Sample]:
    shapes = [
        {"label": "cat", "shape_type": "rectangle", "points": [[10, 20], [60, 70]], "score": 0.9},
        {"label": "cat", "shape_type": "circle", "points": [[100, 50], [110, 50]], "score": 0.5},
        {"label": "dog", "points": [[1, 2], [30, 4], [20.5, 40]], "group_id": 1, "flags": {}, "score": 0.5},
    ]
    labelme = {"shapes": shapes, "imagePath": "$.jpg", "imageWidth": 200, "imageHeight": 100}
    values = {
        "rectanglelabels": {"x": 5, "y": 20, "width": 25.5, "height": 50, "rotation": 10},
        "polygonlabels": {"points": [[1, 2], [30, 4], [20.5, 40]]},
    }
    shared = {"from_name": "label", "original_width": 200, "original_height": 100, "score": 0.9}
    regions = [shared | {"type": kind, "value": value | {kind: ["cat"]}} for kind, value in values.items()]
    image = {"image": "/data/upload/1/0a1b2c3d-a.jpg"}
    full = image, {"annotations": [{"result": regions}], "predictions": [{"result": regions}]}
    minimal = image | {"label": [shared | region["value"] for region in regions], "annotator": 1}
    for task in ("bbox", "segm", "obb"):
        yield Sample(_folders(".json", json.dumps(labelme).encode()), task)
        for content in ({"data": full[0]} | full[1], minimal):
            yield Sample(dict.fromkeys(["truth.json", "results.json"], json.dumps([content]).encode()), task)
