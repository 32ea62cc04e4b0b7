import json

import numpy as np
import pytest

import detect_eval as de


@pytest.mark.parametrize("folder", ["coco-val2014-100", "coco-pose-real"])
def test_every_task_of_the_coco_samples(public_data, cli, folder):
    for case in json.loads((public_data / folder / "expected.json").read_text())["cases"]:
        files = public_data / folder / case["gt"], public_data / folder / case["dt"]
        metrics = json.loads(cli("evaluate", *files, "--task", case["iou_type"], "--json").out)["metrics"]
        expected = {
            name: None if value == -1 else value
            for name, value in zip(case["names"], case["stats"], strict=True)
        }
        assert metrics == pytest.approx(expected, abs=1e-12)


def test_cartucho(public_data):
    sides = (
        de.read(public_data / "cartucho" / name, box_format="xyxy")
        for name in ("ground-truth", "detection-results")
    )
    assert de.evaluate(*sides, protocol="voc12").metrics["AP"] == pytest.approx(0.310477185, abs=1e-9)


@pytest.mark.parametrize(("protocol", "expected"), [("voc12", 0.2456866804), ("voc07", 0.2683982683)])
def test_padilla(public_data, protocol, expected):
    sides = (
        de.read(public_data / "padilla-7" / name, box_format="xywh")
        for name in ("groundtruths", "detections")
    )
    assert de.evaluate(*sides, protocol=protocol, iou=0.3).metrics["AP"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("task", ["bbox", "segm"])
def test_lvis_sample_with_generated_predictions(public_data, monkeypatch, task):
    lvis = pytest.importorskip("lvis", reason="the lvis package comes with the `integrations` extra")
    from pycocotools import mask

    monkeypatch.setattr(np, "float", float, raising=False)  # lvis predates its removal from numpy
    path = public_data / "lvis-val-100" / "lvis_val_100.json"
    ground, rng, results = lvis.LVIS(str(path)), np.random.default_rng(0), []
    for entry in ground.dataset["annotations"] * 4:
        image = ground.imgs[entry["image_id"]]
        label = rng.choice(
            [entry["category_id"]] * 6 + image["neg_category_ids"][:1] + [rng.integers(1, 1230)]
        )
        shift = rng.normal(size=2) * entry["bbox"][2:] * rng.choice([0.02, 0.1, 0.5])
        rings = [(np.reshape(ring, (-1, 2)) + shift).ravel().tolist() for ring in entry["segmentation"]]
        rle = mask.merge(mask.frPyObjects(rings, image["height"], image["width"]))
        shape = {"bbox": mask.toBbox(rle).tolist()} if task == "bbox" else {"segmentation": rle}
        results.append(
            {"image_id": image["id"], "category_id": int(label), "score": int(rng.integers(99)) / 99} | shape
        )
    metrics = de.evaluate(path, results, task=task, protocol="lvis").metrics
    oracle = lvis.LVISEval(ground, lvis.LVISResults(ground, results), task)
    oracle.run()
    names = {"AR@300": "AR300"}
    expected = {
        names.get(name, name.removesuffix("@300")): np.nan if value == -1 else value
        for name, value in oracle.results.items()
    }
    assert metrics == pytest.approx(expected, abs=1e-12, nan_ok=True)
