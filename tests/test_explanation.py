import itertools
import json

import pytest
from protocol_scenes import protocol_scene
from support import FIXTURES, prediction, truth_of

import detect_eval as de
from detect_eval.protocols import PROTOCOLS

BOX_PROTOCOLS = [name for name, protocol in PROTOCOLS.items() if "bbox" in protocol.tasks]


@pytest.mark.parametrize(("start", "goal"), list(itertools.product(BOX_PROTOCOLS, repeat=2)))
def test_ends_exactly_on_the_other_protocols_number(start, goal):
    for seed in (2, 3):
        scene = [de.read(side) for side in protocol_scene(seed)]
        explanation = de.explain(*scene, from_protocol=start, to_protocol=goal)
        first, last = (de.evaluate(*scene, protocol=name).metrics["AP"] for name in (start, goal))
        assert (explanation.from_ap, explanation.to_ap) == (first, last)
        assert sum(step.change for step in explanation.steps) == pytest.approx(last - first, abs=1e-12)


def test_each_effect_is_put_down_to_its_rule():
    # The best-scored prediction lies in a crowd: once that is dropped, precision at full recall is 1/2.
    truth = truth_of([0, 0, 10, 10], {"bbox": [100, 100, 90, 90], "iscrowd": 1})
    results = [prediction([110, 110, 10, 10], 0.9), prediction([0, 0, 10, 10], 0.8)]
    steps = de.explain(truth, results, to_protocol="ultralytics").steps
    assert {step.rule: step.change for step in steps} == pytest.approx(
        {
            "crowds and difficult objects": -0.5,
            "the cap": 0,
            "the matching rule": 0,
            "the IoU thresholds": 0,
            "the interpolation": -0.0025,
        }
    )


def test_protocols_without_a_common_task():
    with pytest.raises(de.InputError, match="no task in common"):
        de.explain(truth_of(), [], from_protocol="lvis", to_protocol="dota")


def test_command(cli):
    files = FIXTURES / "truth.json", FIXTURES / "predictions" / "edges.json"
    expected = de.evaluate(*files, protocol="voc07").metrics["AP"]
    assert (
        json.loads(cli("explain", *files, "--from", "coco", "--to", "voc07", "--json").out)["to_ap"]
        == expected
    )
    text = cli("explain", *files, "--to", "voc07").out
    assert "the pixel convention" in text
    assert text.splitlines()[-1].startswith(f"{expected:8.4f}")


def test_masks_have_no_pixel_convention_and_both_protocols_give_their_notices():
    files = FIXTURES / "truth.json", FIXTURES / "predictions" / "color.json"
    explanation = de.explain(*files, task="segm", from_protocol="voc12", to_protocol="ultralytics")
    assert "the pixel convention" not in [step.rule for step in explanation.steps]
    goal = de.evaluate(*files, task="segm", protocol="ultralytics")
    assert explanation.to_ap == goal.metrics["AP"]
    assert goal.notices and set(goal.notices) <= set(explanation.notices)


def test_the_largest_area_is_a_step_only_where_it_matters():
    def rules(*boxes):
        steps = de.explain(truth_of(*boxes), [prediction([0, 0, 9, 9])], to_protocol="voc12").steps
        return [step.rule for step in steps]

    assert "the largest area" in rules([0, 0, 9, 9], [0, 0, 1e6, 1e6])
    assert "the largest area" not in rules([0, 0, 9, 9]) + rules()
