"""Generated Open Images scenes with a hierarchy and image-level labels, in the official files' forms."""

import json
import random

from protocol_scenes import protocol_scene

CLASS_NAMES = [f"/m/{name}" for name in ("animal", "pet", "cat", "dog", "fish", "food", "tail")]


def _node(name, *children, **further):
    return {"LabelName": f"/m/{name}", **({"Subcategory": list(children)} if children else {}), **further}


# The fish has two parents, and the tail is a part of the cat but no kind of it.
HIERARCHY = _node(
    "entity",
    _node("animal", _node("pet", _node("cat", Part=[_node("tail")]), _node("dog")), _node("fish")),
    _node("food", _node("fish")),
    _node("tail"),
)


def hierarchy_scene(seed):
    """Truth and results as in `protocol_scene`, with class ids from 1. Each image lists its labels."""
    draw = random.Random(seed).random
    truth, results = protocol_scene(seed)
    # No box is an animal or a food as written, so those classes have objects only by the hierarchy.
    for row in [*truth["annotations"], *results]:
        row["category_id"] = {1: 3, 2: 5, 3: 2 if draw() < 0.5 else 4, 4: 7}[row["category_id"]]
    for row in results:
        row["category_id"] = 1 + int(draw() * len(CLASS_NAMES)) if draw() < 0.5 else row["category_id"]
    ids = range(1, len(CLASS_NAMES) + 1)
    truth["images"] = [
        {"id": image["id"], "labels": {id_: int(draw() < 0.5) for id_ in ids if draw() < 0.2}}
        for image in truth["images"]
    ]
    return truth, results


def write_files(folder, truth, results):
    """The paths of the boxes, the predictions, the image-level labels and the hierarchy."""

    def image(id_):
        return f"{id_:015x}a"

    def name(id_):
        return CLASS_NAMES[id_ - 1]

    def corners(row):
        x, y, width, height = (value / 512 for value in row["bbox"])
        return x, x + width, y, y + height

    tables = {
        "boxes.csv": ["ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf".split(",")]  # noqa: SIM905
        + [
            [image(row["image_id"]), "xclick", name(row["category_id"]), 1, *corners(row), row["iscrowd"]]
            for row in truth["annotations"]
        ],
        "predictions.csv": [["ImageID", "LabelName", "Score", "XMin", "XMax", "YMin", "YMax"]]
        + [
            [image(row["image_id"]), name(row["category_id"]), row["score"], *corners(row)] for row in results
        ],
        "labels.csv": [["ImageID", "Source", "LabelName", "Confidence"]]
        + [
            [image(entry["id"]), "verification", name(id_), confidence]
            for entry in truth["images"]
            for id_, confidence in entry["labels"].items()
        ]
        # An image exists only if a file names it, and no detector knows this class.
        + [[image(entry["id"]), "verification", "/m/sky", 1] for entry in truth["images"]],
    }
    for file, rows in tables.items():
        (folder / file).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    (folder / "hierarchy.json").write_text(json.dumps(HIERARCHY))
    return [folder / file for file in (*tables, "hierarchy.json")]
