import numpy as np
import pytest
import shapely

from detect_eval.kernels.paint import stamp, stamp_each, stroke, trace


@pytest.mark.parametrize("seed", range(40))
def test_stamp_is_alpha_compositing_clipped_to_the_image(seed):
    rng = np.random.default_rng(seed)
    canvas = rng.integers(0, 256, (600, 600, 3), np.uint8)
    image = canvas[250:350, 250:350].copy()
    mask = rng.choice(np.uint8([0, 70, 255]), rng.integers(1, 200, 2))
    left, top = rng.integers(-120, 120, 2).tolist()
    opacity = int(rng.choice([0, 100, 255]))
    stamp(image, mask, left, top, 0xFF102030, opacity << 24 | 0xC08040)

    expected = canvas.astype(float)
    region = expected[250 + top :, 250 + left :][: len(mask), : mask.shape[1]]
    region += opacity / 255 * ([0x40, 0x80, 0xC0] - region)
    region += mask[..., None] / 255 * ([0x30, 0x20, 0x10] - region)
    np.testing.assert_allclose(image, expected[250:350, 250:350], atol=1.6)


def test_dashes_keep_the_corners():
    image = np.zeros((7, 13, 3), np.uint8)
    stroke(image, 0, np.int32([[1, 1, 12, 6]]), np.int64([[1, 3, 1, 0, 0xFFFFFFFF]]))
    assert ["".join(".#"[bool(value)] for value in row) for row in image[..., 0]] == [
        ".............",
        ".###.###.###.",
        ".#.........#.",
        ".............",
        ".#.........#.",
        ".###.###.###.",
        ".............",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_a_path_inks_each_pixel_once_by_its_distance(seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(-4, 12, (6, 2)) * rng.choice([5, 4.3])
    image, ink = np.zeros((30, 40, 3), np.uint8), np.zeros((30, 47), np.uint8)
    trace(
        image,
        0,
        ink,
        np.hstack([points[:-1], points[1:]]),
        np.int64([0, 5]),
        np.int64([[3, 1, 0, 1, 0x80FFFFFF]]),
    )
    y, x = np.mgrid[:30, :40] + 0.5
    distance = shapely.distance(shapely.LineString(points), shapely.points(x, y))
    np.testing.assert_allclose(image[..., 0], 128 * np.interp(distance**2, [2**2, 3**2], [1, 0]), atol=2)
    assert not ink[:, :40].any()


@pytest.mark.parametrize("seed", range(20))
def test_dashes_are_centred_on_whole_periods_of_the_path(seed):
    rng = np.random.default_rng(seed)
    start, end = rng.uniform(-20, 80, (2, 2))
    path = np.array([start, start + 0.4 * (end - start), end])
    image, ink = np.zeros((60, 60, 3), np.uint8), np.zeros((60, 67), np.uint8)
    trace(
        image,
        0,
        ink,
        np.hstack([path[:-1], path[1:]]),
        np.int64([0, 2]),
        np.int64([[3, 8, 4, 0, 0xFFFFFFFF]]),
    )
    y, x = np.mgrid[:60, :60] + 0.5
    distance = shapely.distance(shapely.LineString(path), shapely.points(x, y))
    along = (np.dstack([x, y]) - start) @ (end - start) / np.hypot(*(end - start))
    in_dash = np.interp(np.abs((along + 6) % 12 - 6), [3.5, 4.5], [1, 0])
    expected = 255 * np.minimum(np.interp(distance**2, [1, 2**2], [1, 0]), in_dash)
    np.testing.assert_allclose(image[..., 0], expected, atol=2)


def test_masks_side_by_side_are_stamped_as_each_would_be():
    rng = np.random.default_rng(0)
    masks = np.asfortranarray(rng.integers(0, 256, (9, 700), np.uint8))
    stamps = np.int64([[600, -20, 3, 0xFF102030, 0x80C08040], [100, 550, 8, 0xFFFFFFFF, 0]])
    image = rng.integers(0, 256, (15, 600, 3), np.uint8)
    expected = image.copy()
    for mask, (_, *place) in zip(np.hsplit(masks, [600]), stamps.tolist(), strict=True):
        for column in range(mask.shape[1]):
            stamp(expected, mask[:, column : column + 1], place[0] + column, *place[1:])
    stamp_each(image, 0, masks, stamps)
    np.testing.assert_array_equal(image, expected)
