import json
from pathlib import Path

import numpy as np
import pytest
from protocol_scenes import SEEDS, scene_for

import detect_eval as de

RECORDED = json.loads((Path(__file__).parent / "recorded.json").read_text())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("protocol", RECORDED)
def test_same_numbers_as_the_oracle(protocol, seed):
    truth, results = scene_for(protocol, seed)
    metrics = de.evaluate(truth, results, protocol=protocol).metrics
    expected = {name: values[seed] for name, values in RECORDED[protocol]["values"].items()}
    expected = {name: np.nan if value == -1 else value for name, value in expected.items()}
    tolerance = 1e-6 if RECORDED[protocol]["oracle"].startswith("mmeval") else 1e-12  # it sums in float32
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=tolerance, nan_ok=True)
