"""COCO-style scenes as the batches of a validation loop."""

import numpy as np
import pytest
from protocol_scenes import protocol_scene


def _per_image(truth, results):
    """(predictions, targets) with one dict of float64 corners for each image, in the file's order."""

    def entry(rows, **columns):
        boxes = np.array([row["bbox"] for row in rows], float).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        columns["labels"] = "category_id"
        return {"boxes": boxes} | {
            name: np.array([row.get(key, 0) for row in rows]) for name, key in columns.items()
        }

    predictions, targets = [], []
    for image in truth["images"]:
        found, objects = (
            [row for row in rows if row["image_id"] == image["id"]]
            for rows in (results, truth["annotations"])
        )
        facts = {key: value for key, value in image.items() if key != "id"} | {"image_id": image["id"]}
        predictions.append(entry(found, scores="score"))
        targets.append(entry(objects, area="area", iscrowd="iscrowd", ignore="ignore") | facts)
    return predictions, targets


def _assert_same_numbers(result, expected):
    assert result.protocol == expected.protocol
    np.testing.assert_equal(result.metrics, expected.metrics)
    for table, wanted in [(result.per_class, expected.per_class), (result.per_image(), expected.per_image())]:
        np.testing.assert_equal(list(table), list(wanted))
    np.testing.assert_equal(vars(result.pr_curve()), vars(expected.pr_curve()))


@pytest.fixture(scope="session")
def per_image():
    return _per_image


@pytest.fixture(scope="session")
def assert_same_numbers():
    return _assert_same_numbers


def _tied_scene(seed):
    """LVIS-style, so that every protocol applies. Scores tie, and the images are not in the order of ids."""
    truth, results = protocol_scene(seed)
    results = [row | {"score": round(row["score"], 1)} for row in results]
    return truth | {"images": truth["images"][1::2] + truth["images"][::2]}, results


@pytest.fixture(scope="session")
def tied_scene():
    return _tied_scene
