import json
import os
import pickle
import time

import numpy as np
import pytest
from protocol_scenes import quadrilateral_scene
from support import prediction, random_scene, truth_of

import detect_eval as de
from detect_eval import plot
from detect_eval.protocols import PROTOCOLS
from detect_eval.streaming import evaluate_shards
from detect_eval.streaming.sharded import NEEDING_BOXES
from detect_eval.streaming.shards import match_shard

dask = pytest.importorskip("dask", reason="Dask is optional and not installed")

BOX = [0, 0, 10, 10]


def split(truth, results, count):
    """Images are dealt out in turn, so that every shard has a part in the ties."""
    shards = []
    for first in range(count):
        images = truth["images"][first::count]
        ids = {image["id"] for image in images}
        objects, found = (
            [row for row in rows if row["image_id"] in ids] for rows in (truth["annotations"], results)
        )
        shards.append((truth | {"images": images, "annotations": objects}, found))
    return shards


@pytest.mark.parametrize("protocol", [name for name, rules in PROTOCOLS.items() if "bbox" in rules.tasks])
@pytest.mark.parametrize(
    ("seed", "options"), [(0, {}), (3, {}), (1, {"max_dets": [2, 9], "iou": np.arange(20) / 20})]
)
def test_equals_one_machine_under_every_protocol(protocol, seed, options, tied_scene, assert_same_numbers):
    scene = tied_scene(seed)
    result = evaluate_shards(split(*scene, 4), protocol=protocol, **options)
    expected = de.evaluate(*scene, protocol=protocol, **options)
    assert_same_numbers(result, expected)
    assert result.summary.heading == expected.summary.heading
    assert result.outcomes().found.sum() == expected.outcomes().found.sum()
    for ask in [
        lambda of: of.counts(score=0.5, label=2),
        lambda of: of.counts(score=0.5, level="image"),
        lambda of: of.macro(),
        lambda of: of.roc_curve(),
        lambda of: of.roc_curve(level="image"),
        lambda of: of.froc_curve(),
        lambda of: of.score_curve(),
        lambda of: of.best_threshold(),
        lambda of: of.calibration().precision,
        lambda of: of.count_regression(),
    ]:
        assert repr(ask(result)) == repr(ask(expected))
    assert result.calibration().ece == pytest.approx(expected.calibration().ece, abs=1e-14)  # a sum over rows
    assert result.lrp().value == expected.lrp().value


@pytest.mark.parametrize("protocol", [name for name, rules in PROTOCOLS.items() if "obb" in rules.tasks])
@pytest.mark.parametrize("seed", range(2))
def test_oriented_boxes_equal_one_machine(protocol, seed, assert_same_numbers):
    scene, options = quadrilateral_scene(seed), {"task": "obb", "protocol": protocol}
    result, expected = evaluate_shards(split(*scene, 3), **options), de.evaluate(*scene, **options)
    assert 0 < expected.metrics["AP"] < 1
    assert_same_numbers(result, expected)
    assert result.counts(level="image") == expected.counts(level="image")


@pytest.mark.parametrize("seed", range(6))
def test_shards_that_each_know_only_their_own_classes(seed):
    truth, results = random_scene(seed, images=9, classes=12, objects=12)
    truth = truth | {"categories": []}
    result, expected = evaluate_shards(split(truth, results, 5)), de.evaluate(truth, results)
    assert result.metrics == pytest.approx(expected.metrics, abs=1e-15, nan_ok=True)
    np.testing.assert_equal(*({row["class_id"]: row for row in of.per_class} for of in (result, expected)))
    lacking = [[text for text in of.notices if "lacks the category" in text] for of in (result, expected)]
    assert lacking[0] == lacking[1]


def test_names_what_it_cannot_serve(tied_scene):
    result = pickle.loads(pickle.dumps(evaluate_shards(split(*tied_scene(0), 2))))
    assert plot.pr({"merged": result}).lines
    asks = [getattr(result, name) for name in NEEDING_BOXES[:-1]]
    asks += [
        lambda: result.roc_curve(level="area"),
        lambda: de.draw(np.zeros((9, 9, 3), np.uint8), result, image_id=1),
    ]
    for ask in asks:
        with pytest.raises(de.InputError, match="cannot serve confusion, errors"):
            ask()
    with pytest.raises(de.InputError, match=r"For IoU 0\.33, include it"):
        result.counts(iou=0.33)


def test_notices_name_their_shard_once():
    shards = [
        (truth_of({"bbox": BOX, "image_id": id_}, images=[id_]), [prediction([9, 9, -1, -1], image=id_)])
        for id_ in range(3)
    ]
    (notice,) = evaluate_shards(shards).notices
    assert notice.startswith("Shard 0 (and 2 more): A negative width")


def test_what_comes_back_is_compact_and_exact():
    truth, results = random_scene(0, images=100, objects=300, predictions=100)
    scores = np.random.default_rng(0).random(20_000)
    far = [
        prediction([900, 900, 5, 5], score, truth["images"][at % 100]["id"])
        for at, score in enumerate(scores)
    ]
    assert match_shard((truth, far), 0, {}).scores.tolist() == scores.tolist()
    single = [row | {"score": float(np.float32(row["score"]))} for row in results + far]
    assert len(pickle.dumps(match_shard((truth, single), 0, {}))) < 10 * len(single)  # a box alone takes 32


SHARD = truth_of(BOX), [prediction(BOX)]
VERIFIED = truth_of(images=[]) | {"images": [{"id": 2, "neg_category_ids": [1]}]}


@pytest.mark.parametrize(
    ("shards", "message"),
    [
        ([SHARD, (truth_of(images=[2]), []), SHARD], "Image 1 is in the ground truth of shards 0 and 2"),
        ([SHARD, (truth_of(images=[2], classes=["dog", "cat"]), [])], "Class 1 is 'dog' in shard 1"),
        ([SHARD, (truth_of(images=[2]), SHARD[1])], "Shard 1: .*unknown image"),
        ([SHARD, (VERIFIED, [])], "only one has image-level labels"),
        (["truth.json", "predictions.json"], "must be a pair"),
        ("folder", "must be a list"),
        ([], "is empty"),
    ],
)
def test_refusals(shards, message):
    with pytest.raises(de.InputError, match=message):
        evaluate_shards(shards, protocol="openimages")


def test_normalised_shards_without_image_sizes(tmp_path, assert_same_numbers):
    def written(folder, images):
        for side, ending in [("truth", ""), ("found", " 0.5")]:
            (tmp_path / folder / side).mkdir(parents=True)
            for image in images:
                width = 0.2 + 0.05 * image * bool(ending)
                (tmp_path / folder / side / f"{image}.txt").write_text(
                    f"{image % 2} 0.5 0.5 {width} 0.2{ending}\n"
                )
        return tuple(de.read(tmp_path / folder / side, format="yolo") for side in ("truth", "found"))

    shards = [written("odd", [1, 11]), written("even", [0, 2, 10])]
    assert_same_numbers(evaluate_shards(shards), de.evaluate(*written("all", [0, 1, 2, 10, 11])))


def test_an_empty_first_shard(tied_scene, assert_same_numbers):
    scene = tied_scene(3)
    assert_same_numbers(
        evaluate_shards(split(*scene, 5)[::-1], protocol="lvis"), de.evaluate(*scene, protocol="lvis")
    )


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed", reason="dask[distributed] is optional and not installed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_every_kind_of_shard_on_a_cluster(client, tmp_path, tied_scene, assert_same_numbers):
    scene = tied_scene(2)
    shards, paths = split(*scene, 6), (tmp_path / "truth.json", tmp_path / "predictions.json")
    for path, content in zip(paths, shards[0], strict=True):
        path.write_text(json.dumps(content))
    given = [
        paths,
        shards[1],
        lambda: shards[2],
        dask.delayed(lambda: shards[3])(),
        client.submit(lambda: shards[4]),
        (dask.delayed(lambda: shards[5][0])(), de.read(shards[5][1])),
    ]
    assert_same_numbers(evaluate_shards(given, client=client), de.evaluate(*scene))
    with pytest.raises(de.InputError, match=r"Shard 0: .*absent\.json"):
        evaluate_shards([(paths[0], tmp_path / "absent.json")], client=client)


def test_a_worker_lost_midway(client, tmp_path, tied_scene, assert_same_numbers):
    def loader(number, shard):
        def load():
            (tmp_path / f"{number} {os.getpid()}").touch()
            if len(list(tmp_path.glob(f"* {os.getpid()}"))) == 3:
                try:
                    (tmp_path / "lost").touch(exist_ok=False)
                    os._exit(1)  # with this shard begun, and the tables of two others in its memory
                except FileExistsError:
                    pass
            time.sleep(0.05)
            return shard

        return load

    scene = tied_scene(2)
    result = evaluate_shards([loader(*entry) for entry in enumerate(split(*scene, 8))], client=client)
    assert (tmp_path / "lost").exists() and len(list(tmp_path.glob("* *"))) >= 8 + 3
    assert_same_numbers(result, de.evaluate(*scene))
