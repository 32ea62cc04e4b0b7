"""Gathering over torch.distributed, with three real processes and gloo on the loopback interface."""

import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import detect_eval as de
from detect_eval.streaming import Evaluator

RANKS = 3


@pytest.fixture(scope="module")
def scene(tied_scene):
    return tied_scene(2)


@pytest.fixture(scope="module")
def ranks(tmp_path_factory, scene, per_image):
    if not find_spec("torch"):
        pytest.skip("torch is optional and not installed")
    folder = tmp_path_factory.mktemp("ranks")
    (folder / "scene").write_bytes(pickle.dumps((*per_image(*scene), scene[0]["categories"])))
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, Path(__file__).with_name("rank.py"), folder]
    processes = [
        subprocess.Popen([*command, str(rank), str(RANKS)], env=environment) for rank in range(RANKS)
    ]
    try:
        assert [process.wait(timeout=180) for process in processes] == [0] * RANKS
    finally:
        for process in processes:
            process.kill()
    return [pickle.loads((folder / f"rank {rank}").read_bytes()) for rank in range(RANKS)]


@pytest.mark.parametrize("case", ["padded", "twice", "idle rank"])
def test_every_rank_has_the_one_shot_result(case, ranks, scene, assert_same_numbers):
    assert sum(len(rank["sampled"]) for rank in ranks) > len(scene[0]["images"])
    for rank in ranks:
        assert_same_numbers(rank[case].compute(), de.evaluate(*scene))


def test_other_attributes_stay_with_their_rank(ranks):
    assert [rank["padded"].rank for rank in ranks] == list(range(len(ranks)))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("no ids", "Rank 1 has images without ids"),
        ("other truth", "comes twice"),
        ("other options", "options"),
    ],
)
def test_every_rank_fails_alike_and_none_hangs(case, message, ranks):
    assert all(message in rank[case] for rank in ranks)


def test_a_group(ranks, scene, assert_same_numbers):
    assert_same_numbers(ranks[1]["group"].compute(), de.evaluate(*scene))
    assert "not in the group" in ranks[2]["group"]


def test_without_a_process_group(monkeypatch):
    evaluator = Evaluator()
    monkeypatch.delenv("WORLD_SIZE", raising=False)
    assert evaluator.gather() is evaluator
    monkeypatch.setenv("WORLD_SIZE", "4")
    with pytest.raises(de.InputError, match="no process group"):
        evaluator.gather()
