import numpy as np
import pytest
import shapely

from detect_eval.kernels.paint import stamp, stroke, trace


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
    stroke(image, np.int32([[1, 1, 12, 6]]), np.int64([[1, 3, 1, 0, 0xFFFFFFFF]]))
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
    image, ink = np.zeros((30, 40, 3), np.uint8), np.zeros((30, 40), np.uint8)
    trace(
        image,
        ink,
        np.hstack([points[:-1], points[1:]]),
        np.int64([0, 5]),
        np.int64([[3, 1, 0, 1, 0x80FFFFFF]]),
    )
    y, x = np.mgrid[:30, :40] + 0.5
    distance = shapely.distance(shapely.LineString(points), shapely.points(x, y))
    np.testing.assert_allclose(image[..., 0], 128 * np.interp(distance**2, [2**2, 3**2], [1, 0]), atol=2)
    assert not ink.any()
