import json

import cv2
import numpy as np
import pytest
from pycocotools import mask as codec
from support import oracle_metrics, run_pycocotools, truth_of

import detect_eval as de
from detect_eval.overlap.masks import pixels_in_box

HEIGHT, WIDTH = 480, 640
SQUARE = [[10, 10, 50, 10, 50, 50, 10, 50]]


def masked(*segmentations, height=HEIGHT, width=WIDTH):
    truth = truth_of(*({"bbox": [0, 0, 1, 1], "segmentation": entry} for entry in segmentations))
    truth["images"][0] |= {"height": height, "width": width}
    return truth


def result_of(segmentation, score=0.9, **more):
    return {"image_id": 1, "category_id": 1, "segmentation": segmentation, "score": score} | more


def rle_of(rings, height=HEIGHT, width=WIDTH):
    rle = codec.merge(codec.frPyObjects(rings, height, width))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def runs_of(rle):
    pixels = codec.decode(rle).ravel(order="F")
    edges = np.flatnonzero(np.diff(pixels, prepend=0))
    return {"counts": np.diff(edges, prepend=0, append=len(pixels)).tolist(), "size": rle["size"]}


def random_rings(rng, height, width):
    """Self-crossing, overlapping, partly outside the image, often on whole or half pixels, with repeats."""
    rings = []
    for _ in range(rng.choice([1, 1, 2, 4])):
        corners = (
            rng.uniform(-0.3, 1.3, (rng.choice([3, 4, 9, 60]), 2)) * [width, height] * rng.choice([0.2, 1, 9])
        )
        step = rng.choice([1, 0.5, 0.1, 0.01])
        rings.append(
            np.repeat((corners / step).round() * step, rng.choice([1, 1, 2], len(corners)), 0)
            .ravel()
            .tolist()
        )
    return rings


@pytest.mark.parametrize("seed", range(20))
def test_polygons_become_exactly_pycocotools_masks(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.choice([1, 2, 7, 33, 200], 2).tolist()
    polygons = [random_rings(rng, height, width) for _ in range(150)]
    truth = de.evaluate(masked(*polygons, height=height, width=width), [], task="segm").truth
    for row, rings in enumerate(polygons):
        expected = codec.merge(codec.frPyObjects(rings, height, width))
        assert truth.shapes.rle(row) == expected
        assert truth.shapes.area[row] == codec.area(expected)
        assert truth.boxes[row].tolist() == codec.toBbox(expected).tolist()
        left, top, across, down = truth.boxes[row].astype(int)
        np.testing.assert_array_equal(
            pixels_in_box(truth, row), codec.decode(expected)[top : top + down, left : left + across]
        )


def mask_scene(seed):
    rng = np.random.default_rng(seed)

    def blob(centre, radius):
        angles = np.sort(rng.random(12)) * 2 * np.pi
        return [(centre + radius * np.stack([np.cos(angles), np.sin(angles)], 1)).round(2).ravel().tolist()]

    objects, results = [], []
    for _ in range(15):
        centre, radius = rng.random(2) * [WIDTH, HEIGHT], rng.choice([12, 30, 120])
        rings, crowd = blob(centre, radius), int(rng.random() < 0.15)
        place = {"image_id": int(rng.integers(1, 3)), "category_id": int(rng.integers(1, 3))}
        forms = [runs_of(rle_of(rings))] if crowd else [rings, rle_of(rings), runs_of(rle_of(rings))]
        area = float(codec.area(rle_of(rings)))
        objects.append(
            place
            | {
                "bbox": [0, 0, 1, 1],
                "segmentation": forms[rng.integers(len(forms))],
                "area": area,
                "iscrowd": crowd,
            }
        )
        for _ in range(rng.integers(4)):
            near = (
                np.array(rings[0]) + rng.normal(size=24) * radius * rng.choice([0.01, 0.05, 0.2])
            ).tolist()
            results.append(place | {"segmentation": rle_of([near]), "score": int(rng.integers(1, 9)) / 10})
    return truth_of(*objects, images=(1, 2)), results


@pytest.mark.parametrize("seed", range(12))
def test_same_metrics_as_pycocotools_from_objects_and_files(seed, tmp_path):
    truth, results = mask_scene(seed)
    expected = pytest.approx(
        oracle_metrics(run_pycocotools(truth, results, task="segm")), abs=1e-12, nan_ok=True
    )
    assert de.evaluate(truth, results, task="segm").metrics == expected
    paths = tmp_path / "truth.json", tmp_path / "results.json"
    for path, content in zip(paths, (truth, results), strict=True):
        text = json.dumps(content, indent=[None, 1][seed % 2], sort_keys=seed % 3 == 0)
        path.write_text(text.replace("<", "\\u003c") if seed % 4 == 0 else text)
    assert de.evaluate(*paths, task="segm").metrics == expected
    assert de.evaluate(*map(de.read, paths), task="segm").metrics == expected


@pytest.mark.parametrize(
    "form",
    [
        SQUARE,
        SQUARE[0],
        [np.reshape(SQUARE, (4, 2)).tolist()],
        [list(map(str, SQUARE[0]))],
        rle_of(SQUARE),
        runs_of(rle_of(SQUARE)),
    ],
)
def test_every_form_of_a_predicted_mask(form, tmp_path):
    (path := tmp_path / "results.json").write_text(json.dumps([result_of(form)]))
    for results in (path, [result_of(form)]):
        assert de.evaluate(masked(SQUARE), results, task="segm").matches()["iou"].tolist() == [1]


def test_the_size_comes_from_the_mask_and_not_from_its_box():
    truth = masked(SQUARE)
    truth["annotations"][0]["area"] = 100
    stray = result_of(rle_of([[300, 300, 310, 300, 310, 310, 300, 310]]), 1, bbox=[0, 0, 400, 400])
    assert de.evaluate(truth, [stray, result_of(SQUARE)], task="segm").metrics["APs"] == 0.5


def test_an_empty_predicted_mask_is_a_false_positive():
    result = de.evaluate(masked(SQUARE), [result_of([], 1), result_of(SQUARE)], task="segm")
    assert result.metrics["AP"] == 0.5


@pytest.mark.parametrize(
    ("segmentation", "message"),
    [
        (rle_of(SQUARE, 100, 100), r"height and width \[100, 100\], but image 1 has \[480, 640\]"),
        (rle_of(SQUARE) | {"counts": rle_of(SQUARE)["counts"][:-3]}, "damaged"),
        (rle_of(SQUARE) | {"counts": "o" * 50}, "damaged"),
        (rle_of(SQUARE) | {"counts": "b'" + rle_of(SQUARE)["counts"] + "'"}, "damaged"),
        (rle_of(SQUARE) | {"counts": [5, -5, HEIGHT * WIDTH]}, "damaged"),
        ({"counts": "0"}, r"\[height, width\]"),
        ([[1, 2, 3, 4, 5, 6, 7]], "pairs of numbers"),
        ([[10, 10], [50, 10], [50, 50]], "pairs of numbers"),
        ([[0, 0, 1e12, 0, 5, 5]], "past the limit"),
        ([[0, 0, float("nan"), 0, 5, 5, 1]], "finite"),
        (None, "It must be polygons"),
    ],
)
def test_a_bad_mask_is_named(segmentation, message, tmp_path):
    results = [result_of(SQUARE), result_of(segmentation)]
    (path := tmp_path / "results.json").write_text(json.dumps(results))
    for source in (path, results):
        with pytest.raises(de.InputError, match=f"record 1 .*{message}"):
            de.evaluate(masked(SQUARE), source, task="segm")


def test_random_text_is_a_mask_or_an_error():
    rng = np.random.default_rng(0)
    sound = rle_of(SQUARE)["counts"]
    for _ in range(300):
        at = rng.integers(len(sound))
        counts = sound[:at] + "".join(map(chr, rng.integers(40, 120, rng.integers(3)))) + sound[at + 1 :]
        try:
            result = de.evaluate(
                masked(SQUARE), [result_of({"size": [HEIGHT, WIDTH], "counts": counts})], task="segm"
            )
        except de.InputError as error:
            assert "damaged" in str(error)
        else:
            assert result.predictions.area[0] == codec.area({"size": [HEIGHT, WIDTH], "counts": counts})


def test_missing_masks_and_sizes():
    with pytest.raises(de.InputError, match="no masks"):
        de.evaluate(
            masked(SQUARE), [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1, 1], "score": 1}], task="segm"
        )
    with pytest.raises(de.InputError, match=r"annotations\[1\].*no mask"):
        de.evaluate(masked(SQUARE, []), [], task="segm")
    unsized = masked(SQUARE, height=None, width=None)
    with pytest.raises(de.InputError, match="needs the size of image 1"):
        de.evaluate(unsized, [result_of(SQUARE)], task="segm")
    assert de.evaluate(unsized, [result_of(rle_of(SQUARE))], task="segm").metrics["AP"] == 1


@pytest.mark.parametrize("seed", range(3))
def test_boundary_iou_against_erosion(seed):
    result = de.evaluate(*mask_scene(seed), task="boundary")

    def iou(first, second):
        return (first & second).sum() / (first | second).sum()

    def band(pixels):
        inner = cv2.erode(np.pad(pixels, 1), np.ones((3, 3), np.uint8), iterations=16)  # 2% of the diagonal
        return pixels - inner[1:-1, 1:-1]

    hits = result.matches(iou=0.05).where(outcome="TP")
    assert len(hits) > 5
    for hit in hits:
        pair = (
            codec.decode(result.predictions.shapes.rle(hit["prediction"])),
            codec.decode(result.truth.shapes.rle(hit["object"])),
        )
        assert hit["iou"] == pytest.approx(min(iou(*pair), iou(*map(band, pair))), abs=1e-12)


def test_small_masks_anywhere_on_a_ragged_crowd():
    rng = np.random.default_rng(0)
    crowd = codec.encode(np.asfortranarray(rng.random((40, 60)) < 0.5, np.uint8))
    truth = masked(crowd, SQUARE, height=40, width=60)
    truth["annotations"][0]["iscrowd"] = 1
    corners = rng.integers(0, [58, 38], (90, 2)).tolist()
    small = [rle_of([[x, y, x + 2, y, x + 2, y + 2, x, y + 2]], 40, 60) for x, y in corners]
    result = de.evaluate(truth, [result_of(rle) for rle in small], task="segm")
    found = np.zeros((90, 2))
    for row, target, iou in result.matcher.overlap.candidates(np.arange(90, dtype=np.int32), 0):
        found[row, target] = iou
    assert found.tolist() == codec.iou(small, [crowd, rle_of(SQUARE, 40, 60)], [1, 0]).tolist()


def test_uncompressed_runs_near_the_limit():
    size, counts = [65_535, 65_535], [2**30, 2**30, 2**29, 65_535**2 - 2**31 - 2**29]
    truth = masked({"size": size, "counts": counts}, height=65_535, width=65_535)
    half = {"size": size, "counts": [2**30, 2**30, 65_535**2 - 2**31]}
    iou = de.evaluate(truth, [result_of(half)], task="segm").matches(iou=0.1)["iou"]
    assert iou.tolist() == [2**30 / (counts[1] + counts[3])]


@pytest.mark.parametrize("size", [(5, 7), (64, 30), (130, 200), (333, 65)])
def test_boundary_iou_of_ragged_masks_at_the_edges_of_the_image(size):
    rng, reach = np.random.default_rng(size), max(round(0.02 * np.hypot(*size)), 1)
    coarse = rng.random((12, 4, 4)) < 0.8
    masks = [
        cv2.resize(grid.astype(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST) for grid in coarse
    ]
    masks = [mask & (rng.random(size) < 0.999) for mask in masks] + [np.ones(size, np.uint8)]

    def counts(mask):
        """With a run of length 0 in the middle of the longest one."""
        runs = np.diff(
            np.flatnonzero(np.diff(mask.ravel("F"), prepend=0)), prepend=0, append=mask.size
        ).tolist()
        at = int(np.argmax(runs))
        return {
            "size": size,
            "counts": [*runs[:at], runs[at] // 2, 0, runs[at] - runs[at] // 2, *runs[at + 1 :]],
        }

    def band(mask):
        return mask - cv2.erode(np.pad(mask, 1), np.ones((3, 3), np.uint8), iterations=reach)[1:-1, 1:-1]

    truth = masked(*map(counts, masks), height=size[0], width=size[1])
    matcher = de.evaluate(truth, [result_of(counts(mask)) for mask in masks], task="boundary").matcher
    ((ours, theirs, found),) = matcher.overlap.candidates(matcher.ranking.by_image.rows, 0)
    pairs = [(masks[first], masks[second]) for first, second in zip(ours, theirs, strict=True)]
    expected = [min((a & b).sum() / (a | b).sum() for a, b in (pair, map(band, pair))) for pair in pairs]
    assert len(found) == len(masks) ** 2
    assert found.tolist() == expected
