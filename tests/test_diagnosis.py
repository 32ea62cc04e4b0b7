import json
import re

import numpy as np
import pytest
from format_samples import write
from support import prediction, truth_of

import detect_eval as de
from detect_eval.diagnosis.classes import COCO_IDS

SIZE = np.array([640, 480, 640, 480])


def random_boxes(rng, count):
    sides = rng.uniform(10, 200, (count, 2))
    return np.hstack([rng.uniform(0, SIZE[:2] - sides), sides])


def scene(seed=0, objects=300, images=40, class_ids=(1, 2, 3, 4, 5)):
    """The truth, and a fair detector's results as columns: it finds most objects and invents as many."""
    rng = np.random.default_rng(seed)
    image, label, boxes = (
        rng.integers(1, images + 1, 2 * objects),
        rng.choice(class_ids, 2 * objects),
        random_boxes(rng, 2 * objects),
    )
    truth = truth_of(
        *(
            {"bbox": boxes[at].tolist(), "image_id": int(image[at]), "category_id": int(label[at])}
            for at in range(objects)
        ),
        images=range(1, images + 1),
    )
    truth["categories"] = [{"id": int(id_), "name": f"class {id_}"} for id_ in class_ids]
    score = np.concatenate([rng.uniform(0.2, 1, objects), rng.uniform(0, 0.5, objects)])
    kept = rng.random(2 * objects) < 0.85
    columns = {
        "image_id": image,
        "category_id": label,
        "bbox": boxes + rng.normal(0, 1, boxes.shape),
        "score": score,
    }
    return truth, {key: column[kept] for key, column in columns.items()}


def records(columns):
    return [
        dict(zip(columns, row, strict=True))
        for row in zip(*(column.tolist() for column in columns.values()), strict=True)
    ]


def corners(boxes):
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def centres(boxes):
    return np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]])


@pytest.fixture
def follow_advice(cli, tmp_path):
    """Checks that the error's remedy gives the AP50 that it promises, and that its other choice is scored."""

    def follow(truth, results):
        files = [
            write(tmp_path / f"{at}.json", json.dumps(content)) for at, content in enumerate([truth, results])
        ]
        run = cli("evaluate", *files)
        assert run.status == 2
        better, written, remedy, keep = re.search(
            r"would be (\S+), not (\S+); pass (.*)\. To score the input as it is, pass (.*)\.", run.err
        ).groups()
        options = remedy.split()
        if "--class-map" in remedy:
            options = ["--class-map", write(tmp_path / "map.json", remedy[remedy.index("{") :])]
        scores = [
            json.loads(cli("evaluate", *files, "--json", *given).out)["metrics"]["AP50"]
            for given in (options, keep.split())
        ]
        assert [f"{score:.2f}" for score in scores] == [better, written]
        return remedy, scores[0]

    return follow


@pytest.mark.parametrize(
    ("box", "shift", "remedy"),
    [
        (corners, 0, "--box-format xyxy"),
        (centres, 0, "--box-format cxcywh"),
        (lambda boxes: boxes / SIZE, 0, "--normalized"),
        (lambda boxes: centres(boxes) / SIZE, 0, "--box-format cxcywh --normalized"),
        (lambda boxes: corners(boxes) / SIZE, 0, "--box-format xyxy --normalized"),
        (lambda boxes: boxes, -1, "--class-offset 1"),
        (lambda boxes: boxes, 1, "--class-offset -1"),
        (corners, -1, "--box-format xyxy --class-offset 1"),
    ],
)
@pytest.mark.parametrize("objects", [12, 1500])
def test_misread_predictions(box, shift, remedy, objects, follow_advice):
    truth, columns = scene(objects=objects, images=objects // 4)
    wrong = columns | {"bbox": box(columns["bbox"]), "category_id": columns["category_id"] + shift}
    assert follow_advice(truth, records(wrong)) == (
        remedy,
        pytest.approx(de.evaluate(truth, columns).metrics["AP50"]),
    )


@pytest.mark.parametrize(
    ("box", "remedy"),
    [(corners, "--truth-box-format xyxy"), (lambda boxes: boxes / SIZE, "--truth-normalized")],
)
def test_misread_truth(box, remedy, follow_advice):
    truth, columns = scene()
    for entry in truth["annotations"]:
        entry["bbox"] = box(np.array([entry["bbox"]]))[0].tolist()
    assert follow_advice(truth, records(columns))[0] == remedy


@pytest.mark.parametrize(
    ("class_ids", "written_as"),
    [
        (COCO_IDS, np.arange(80)),
        (COCO_IDS, np.arange(1, 81)),
        (np.arange(80), COCO_IDS),
        (np.arange(1, 6), np.array([3, 5, 1, 2, 4])),
    ],
    ids=["80 for 91", "80 from 1 for 91", "91 for 80", "another order"],
)
def test_renumbered_classes(class_ids, written_as, follow_advice):
    truth, columns = scene(class_ids=class_ids)
    wrong = columns | {"category_id": written_as[np.searchsorted(class_ids, columns["category_id"])]}
    assert follow_advice(truth, records(wrong))[1] == pytest.approx(
        de.evaluate(truth, columns).metrics["AP50"]
    )


def test_one_box_in_fractions_is_enough():
    with pytest.raises(de.InputError, match="--normalized"):
        de.evaluate(truth_of([64, 48, 320, 240]), [prediction([0.1, 0.1, 0.5, 0.5])])


def test_a_single_class_that_is_off_by_one(follow_advice):
    truth, columns = scene(objects=5, images=2, class_ids=[1])
    assert (
        follow_advice(truth, records(columns | {"category_id": columns["category_id"] - 1}))[0]
        == "--class-offset 1"
    )


def test_file_stems_taken_for_image_ids(follow_advice):
    truth, columns = scene()
    for image in truth["images"]:
        image["file_name"] = f"{41 - image['id']:04}.jpg"
    assert (
        follow_advice(truth, records(columns | {"image_id": 41 - columns["image_id"]}))[0]
        == "--format ultralytics"
    )


@pytest.mark.parametrize("rules", [{"protocol": "voc12"}, {"protocol": "ultralytics"}, {"iou": 0.75}])
def test_under_other_rules(rules):
    truth, columns = scene()
    with pytest.raises(de.InputError, match="look like xyxy"):
        de.evaluate(truth, columns | {"bbox": corners(columns["bbox"])}, **rules)


def test_a_stated_format_turns_the_error_into_a_notice():
    truth, columns = scene()
    results = records(columns | {"bbox": columns["bbox"] / SIZE})
    for stated in ({"format": "coco"}, {"box_format": "xywh"}):
        assert "--normalized" in de.evaluate(truth, de.read(results, **stated)).notices[0]


def bad_detectors(rng, columns, class_ids):
    count = len(columns["score"])
    classes, scores = rng.choice(class_ids, count), rng.random(count)
    yield columns | {"bbox": random_boxes(rng, count), "category_id": classes, "score": scores}
    yield columns | {"bbox": random_boxes(rng, count)}
    yield columns | {"bbox": rng.uniform(0, 640, (count, 4))}
    yield columns | {"bbox": rng.random((count, 4))}
    yield columns | {"bbox": np.tile([160.0, 120, 320, 240], (count, 1))}
    yield columns | {
        "bbox": columns["bbox"] + rng.normal(0, 0.4, (count, 4)) * np.tile(columns["bbox"][:, 2:], 2)
    }
    yield columns | {"category_id": classes}
    yield columns | {"category_id": np.full(count, class_ids[-1])}
    yield columns | {"image_id": rng.permutation(columns["image_id"])}


@pytest.mark.parametrize("seed", [*range(60), 288, 689, 1158])
def test_a_bad_detector_is_never_refused(seed):
    rng = np.random.default_rng([seed, 1])
    class_ids = np.arange(rng.choice([1, 2, 3, 20])) + seed % 2
    truth, columns = scene(seed, int(rng.choice([1, 3, 8, 30, 200])), int(rng.choice([1, 4, 30])), class_ids)
    for results in bad_detectors(rng, columns, class_ids):
        assert 0 <= de.evaluate(truth, results).metrics["AP"] <= 1


def test_a_detector_that_knows_only_where_objects_tend_to_be_is_scored():
    rng = np.random.default_rng(0)
    boxes = rng.normal([200, 200, 100, 100], 18, (200, 4))
    truth = truth_of(
        *({"bbox": box, "image_id": at} for at, box in enumerate(boxes.tolist())), images=range(200)
    )
    columns = {
        "image_id": range(200),
        "class": [1] * 200,
        "bbox": [[200, 200, 300, 300]] * 200,
        "score": rng.random(200),
    }
    assert de.evaluate(truth, de.read(columns, box_format="xyxy")).metrics["AP50"] > 0.2
    assert de.evaluate(truth, columns).metrics["AP50"] == 0


def test_good_input_is_not_searched(monkeypatch):
    monkeypatch.delattr("detect_eval.diagnosis.search._best_candidate")
    assert de.evaluate(*scene()).metrics["AP50"] > 0.7


def test_a_score_first_that_geometry_lets_pass_for_yolo(tmp_path):
    rng = np.random.default_rng(0)
    # Read either way, every box lies inside its image.
    scores, boxes = rng.uniform(0.4, 0.6, 9), rng.uniform([0.4, 0.3, 0.1, 0.1], [0.6, 0.7, 0.3, 0.3], (9, 4))
    pixels = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]]) * SIZE
    truth = truth_of(
        *({"bbox": box, "image_id": at} for at, box in enumerate(pixels.tolist())), images=range(9)
    )
    for at, row in enumerate(np.column_stack([scores, boxes]).tolist()):
        write(tmp_path / f"{at}.txt", " ".join(map(str, [1, *row])))
    with pytest.raises(de.InputError, match=r"would be 1\.00.*--format text --box-format cxcywh"):
        de.evaluate(truth, tmp_path)
    assert de.evaluate(truth, de.read(tmp_path, format="text", box_format="cxcywh")).metrics["AP"] == 1
