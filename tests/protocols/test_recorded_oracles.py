import json
from pathlib import Path

import numpy as np
import pytest
from hierarchy_scenes import hierarchy_scene, write_files
from protocol_scenes import SEEDS, scene_for

import detect_eval as de
from detect_eval.protocols import PROTOCOLS

RECORDED = json.loads((Path(__file__).parent / "recorded.json").read_text())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("protocol", [name for name in RECORDED if name in PROTOCOLS])
def test_same_numbers_as_the_oracle(protocol, seed):
    truth, results = scene_for(protocol, seed)
    metrics = de.evaluate(truth, results, protocol=protocol).metrics
    expected = {name: values[seed] for name, values in RECORDED[protocol]["values"].items()}
    expected = {name: np.nan if value == -1 else value for name, value in expected.items()}
    tolerance = 1e-6 if RECORDED[protocol]["oracle"].startswith("mmeval") else 1e-12  # it sums in float32
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=tolerance, nan_ok=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_open_images_files_with_a_hierarchy_give_the_oracles_number(tmp_path, seed):
    boxes, predictions, labels, hierarchy = write_files(tmp_path, *hierarchy_scene(seed))
    truth = de.read(boxes, image_labels=labels, hierarchy=hierarchy)
    result = de.evaluate(truth, predictions, protocol="openimages")
    expected = RECORDED["openimages-hierarchy"]["values"]["AP"][seed]
    assert result.metrics["AP"] == pytest.approx(expected, abs=1e-6)
