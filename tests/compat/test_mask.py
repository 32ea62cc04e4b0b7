"""The guarded codec gives pycocotools' results for sound input, and refuses the rest."""

import numpy as np
import pytest
from compat_support import THEIRS

import detect_eval as de
from detect_eval.compat import mask

SOUND = {"size": [2, 3], "counts": "123"}  # one pixel off, two on, three off


@pytest.mark.parametrize("seed", range(20))
def test_sound_input_gives_pycocotools_results(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 40, 2).tolist()
    pixels = np.asfortranarray(rng.random((height, width, 4)) < [0, rng.random(), 0.5, 1], np.uint8)
    boxes, rings = rng.uniform(-2, 30, (3, 4)), [rng.uniform(-5, 45, n).tolist() for n in (10, 7, 4, 2, 0)]
    runs = {"size": [height, width], "counts": [0, 1, height * width - 1]}

    def results(codec):
        rles = codec.encode(pixels)
        text = {"size": (height, width), "counts": rles[2]["counts"].decode()}
        found = [rles, codec.encode(pixels[:, :, 1]), codec.encode(pixels.astype(bool))]
        found += [call(given) for call in (codec.decode, codec.area, codec.toBbox) for given in (rles, text)]
        found += [codec.merge(rles[1:3]), codec.merge(rles[1:], intersect=True), codec.merge([text])]
        found += [codec.iou(rles, rles[1:], [0, 1, 0]), codec.iou([], rles, [0] * 4), codec.area([])]
        found += [codec.iou(boxes, boxes[:2].tolist(), [True, False]), codec.iou(boxes, np.empty(0), [])]
        found += [codec.frPyObjects(given, height, width) for given in (boxes, rings, runs, [runs])]
        return [(type(value), getattr(value, "dtype", None), value) for value in found]

    np.testing.assert_equal(results(mask), results(THEIRS.mask))


@pytest.mark.parametrize(
    "damage",
    [
        *({"counts": counts} for counts in ["", "12", "129", "12o", "1\x003", "1O6", "é", [1, 2, 3], None]),
        *({"size": size} for size in [[0, 3], [-2, -3], [2**32 + 2, 3], [6], [2, np.nan], None]),
    ],
    ids=str,
)
def test_a_damaged_rle_is_refused_by_every_function(damage):
    bad = SOUND | damage
    calls = [(call, given) for call in (mask.decode, mask.area, mask.toBbox) for given in (bad, [SOUND, bad])]
    calls += [(mask.merge, [SOUND, bad]), (mask.iou, [bad], [SOUND], [0]), (mask.iou, [SOUND], [bad], [0])]
    for call, *arguments in calls:
        with pytest.raises(de.InputError, match=f"mask.{call.__name__} cannot use its input"):
            call(*arguments)


@pytest.mark.parametrize(
    ("call", "arguments", "cause"),
    [
        (mask.decode, [[]], "one size"),
        (mask.decode, [[SOUND, {"size": [1, 1], "counts": "1"}]], "one size"),
        (mask.merge, [[SOUND, SOUND | {"size": [3, 2]}]], "one size"),
        (mask.area, [{"size": [2, 3]}], "'counts' is missing"),
        (mask.encode, [np.zeros(3, np.uint8)], "shape"),
        (mask.encode, [np.broadcast_to(np.uint8(0), (2**16, 2**16))], "2\\*\\*32"),
        (mask.frPyObjects, [[[0, 0, 5, 0, 5, np.nan]], 9, 9], "x and y within"),
        (mask.frPyObjects, [[[0, 0, 5, 0, 5, 1e12]], 9, 9], "x and y within"),
        (mask.frPyObjects, [[[0, 0, 1e8, 0, 5, 1]], 2, 10**8], "more than 20,000,000"),
        (mask.frPyObjects, [np.array([[0, 0, np.inf, 1]]), 9, 9], "x and y within"),
        (mask.frPyObjects, [np.ones((5, 1)), 9, 9], "as \\(N, 4\\)"),
        (mask.frPyObjects, [[[0, 0, 5, 0, 5, 5]], 2**20, 2**20], "2\\*\\*32"),
        (mask.frPyObjects, [{"size": [2, 3], "counts": [7, -1]}, 2, 3], "no mask of the size"),
        (mask.frPyObjects, [[{"size": [2, 3], "counts": [1, 2]}], 2, 3], "no mask of the size"),
    ],
)
def test_other_input_that_the_codec_would_trust(call, arguments, cause):
    with pytest.raises(de.InputError, match=cause):
        call(*arguments)


def test_pycocotools_own_errors_can_still_be_caught():
    for given, kind in [([[1, 1, 2, 2]], TypeError), ([], IndexError)]:
        for codec in (mask, THEIRS.mask):
            with pytest.raises(kind):
                codec.frPyObjects(given, 9, 9)


def test_empty_runs_and_padded_numbers():
    gaps = mask.frPyObjects({"size": [2, 3], "counts": [1, 1, 0, 1, 0, 0, 3]}, 2, 3)
    padded = SOUND | {"counts": "QPPPPPP023"}
    assert mask.merge([gaps, gaps, padded]) == {"size": [2, 3], "counts": b"123"}
    assert mask.iou([gaps], [gaps, padded], [0, 0]).tolist() == [[1, 1]]
    assert mask.area(mask.merge([mask.merge([])] * 2)) == 0


def test_large_masks_on_which_the_codec_overruns_its_buffer():
    pixels = np.zeros((8192, 10240), np.uint8, "F")
    pixels[:, 2048:4096] = pixels[:, 6144:] = 1
    expected = {"size": [8192, 10240], "counts": b"PPPP`0" * 4}  # 2**24 three times, then 2**24 more
    runs = expected | {"counts": [2**24] * 3 + [2**25]}
    slabs = mask.frPyObjects(np.array([[2048, 0, 2048, 8192], [6144, 0, 4096, 8192]]), 8192, 10240)
    assert mask.encode(pixels) == mask.frPyObjects(runs, 8192, 10240) == mask.merge(slabs) == expected
    assert mask.area(expected) == 3 * 2**24


def test_masks_of_billions_of_pixels():
    size = [2**16, 2**15]
    rle = mask.frPyObjects({"size": size, "counts": [2**30, 2**29, 5, 2**29 - 5]}, *size)
    assert mask.area(rle) == 2**30 - 5
    rle = mask.frPyObjects({"size": size, "counts": [0, 2**30, 2**30 - 5, 5]}, *size)
    assert mask.area(rle) == 2**30 + 5  # which pycocotools misreads
    assert mask.iou([rle], [rle], [0]) == 1


def test_pixels_of_many_runs_and_of_several_values():
    for density in (0.001, 0.5):
        rng = np.random.default_rng(0)
        pixels = np.asfortranarray(
            (rng.random((131, 97)) < density) * rng.integers(1, 3, (131, 97)), np.uint8
        )
        assert mask.encode(pixels) == THEIRS.mask.encode(pixels)


def test_masks_of_two_sizes_overlap_as_in_pycocotools():
    rles = [SOUND, SOUND | {"size": [3, 2]}, {"size": [9, 9], "counts": "`21"}]
    rles = [rle | {"counts": rle["counts"].encode()} for rle in rles]
    assert mask.iou(rles, rles, [0] * 3).tolist() == THEIRS.mask.iou(rles, rles, [0] * 3).tolist()
    assert mask.iou(rles, rles, [0] * 3).tolist() == [[1, -1, 0], [-1, 1, 0], [0, 0, 1]]


def test_far_corners():
    (rle,) = mask.frPyObjects([[-1e8, 0, 1e8, 0, 0, 1e8]], 3, 4)
    assert mask.area(rle) == 12


def test_boxes_in_any_memory_order():
    boxes = np.asfortranarray([[0.0, 0, 2, 2], [1, 0, 2, 2]])
    assert mask.iou(boxes, boxes, [0, 0]).tolist() == [[1, 1 / 3], [1 / 3, 1]]
    assert mask.toBbox(mask.frPyObjects(boxes[::-1], 9, 9)).tolist() == boxes[::-1].tolist()
