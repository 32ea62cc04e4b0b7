"""A column of weights must equal a data set in which the images are really repeated."""

import numpy as np
import pytest
from protocol_scenes import protocol_scene
from support import oracle_metrics, random_scene, run_pycocotools

import detect_eval as de
from detect_eval.comparison.weighted import WeightedMetrics
from detect_eval.evaluation import Evaluation
from detect_eval.joining import join
from detect_eval.kernels.resample import BLOCK
from detect_eval.protocols import PROTOCOLS

SCORE, BETA = 0.4, 2


def repeated(truth, results, counts):
    """`counts` goes by ascending image id."""
    copies = dict(zip(sorted(image["id"] for image in truth["images"]), counts.tolist(), strict=True))

    def repeat(records, key):
        return [
            record | {key: record[key] * 100 + at} for record in records for at in range(copies[record[key]])
        ]

    objects = [entry | {"id": at + 1} for at, entry in enumerate(repeat(truth["annotations"], "image_id"))]
    return truth | {"images": repeat(truth["images"], "id"), "annotations": objects}, repeat(
        results, "image_id"
    )


def some_weights(images, seed):
    """The first resample is the data itself."""
    weights = np.random.default_rng(seed).multinomial(images, np.ones(images) / images, BLOCK).T
    weights[:, 0] = 1
    return np.ascontiguousarray(weights, np.uint8)


def expected(result, rows):
    """What the rest of the library says, laid out as WeightedMetrics does."""
    averages = [np.append(result.per_class[name], mean)[rows] for name, mean in result.metrics.items()]
    rates = []
    for label in [*result.truth.classes.ids[rows[:-1]].tolist(), None]:
        counts = result.counts(0.5, SCORE, label)
        curves = result.roc_curve(label=label).auc, result.froc_curve(label=label).log_average_miss_rate
        rates.append([counts.precision, counts.recall, counts.f_score(BETA), *curves])
    return np.vstack([averages, np.transpose(rates)])


@pytest.mark.parametrize("seed", range(6))
def test_equals_pycocotools_on_repeated_images(seed):
    truth, results = random_scene(seed, images=8, objects=40, predictions=120, ties=False)
    metrics, weights = WeightedMetrics(de.evaluate(truth, results), 0.5, SCORE, BETA), some_weights(8, seed)
    for column in (1, BLOCK - 1):
        oracle = run_pycocotools(*repeated(truth, results, weights[:, column]))
        for ours, label in zip(
            metrics(weights)[..., column].T, [*metrics.rows[:-1], slice(None)], strict=True
        ):
            np.testing.assert_allclose(ours[:12], list(oracle_metrics(oracle, label).values()), atol=1e-12)


@pytest.mark.parametrize("seed", [0, 1, 3, 5])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol_equals_evaluating_repeated_images(protocol, seed):
    def evaluate(truth, results):
        return Evaluation(*join(de.read(truth), de.read(results)), "bbox", PROTOCOLS[protocol])

    truth, results = protocol_scene(seed)
    metrics = WeightedMetrics(evaluate(truth, results), 0.5, SCORE, BETA)
    weights = some_weights(len(truth["images"]), seed)
    ours = metrics(weights)
    np.testing.assert_allclose(metrics.estimate(), ours[..., 0], atol=1e-12)
    for column in (0, 1, 14, BLOCK - 1):
        result = evaluate(*repeated(truth, results, weights[:, column]))
        np.testing.assert_allclose(ours[..., column], expected(result, metrics.rows), atol=1e-12)


@pytest.mark.parametrize("protocol", ["coco", "voc07", "ultralytics", "ultralytics-8.3"])
def test_recalls_that_fall_exactly_on_a_recall_point(protocol):
    """100 objects, whose recalls such as 35 / 100 lie a rounding error to either side of the points."""
    rng = np.random.default_rng(0)
    truth, _ = random_scene(0, images=1, classes=1, objects=0)
    place = {"image_id": truth["images"][0]["id"], "category_id": 1}
    boxes = [place | {"bbox": [20 * at, 0, 10, 10]} for at in range(150)]
    truth["annotations"] = boxes[:100]
    results = [box | {"score": rng.random() + 0.3 * (at < 100)} for at, box in enumerate(boxes)]
    metrics = WeightedMetrics(de.evaluate(truth, results, protocol=protocol, max_dets=500), 0.5, SCORE, BETA)
    np.testing.assert_allclose(metrics(np.ones((1, BLOCK), np.uint8))[..., 0], metrics.estimate(), atol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_tied_scores_many_thresholds_and_other_caps(seed):
    truth, results = random_scene(seed, ties=True)
    rules = {"iou": np.linspace(0.05, 0.95, 19), "max_dets": [2, 5]}
    result = de.evaluate(truth, results, **rules)
    metrics, weights = WeightedMetrics(result, 0.5, SCORE, BETA), some_weights(6, seed)
    ours = metrics(weights)
    np.testing.assert_allclose(ours[..., 0], expected(result, metrics.rows), atol=1e-12)
    # Ties leave AP to the order of the copies, but not the other metrics.
    again = expected(de.evaluate(*repeated(truth, results, weights[:, 1]), **rules), metrics.rows)
    not_ap = ~np.char.startswith(metrics.names, "AP")
    np.testing.assert_allclose(ours[not_ap, :, 1], again[not_ap], atol=1e-12)
