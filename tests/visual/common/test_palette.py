from itertools import combinations

import cv2
import numpy as np
import pytest

from detect_eval.visual.common import palette

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def as_seen(color, vision):
    """CIELAB, where a distance of 2 is just noticeable."""
    linear = (np.array(palette.rgb(color)) / 255) ** 2.2
    seen = (np.array(vision) @ linear).clip(0, 1).astype(np.float32)
    return cv2.cvtColor(seen.reshape(1, 1, 3), cv2.COLOR_LRGB2Lab).ravel()


@pytest.mark.parametrize("vision", VISION)
def test_outcomes_stay_apart_for_colour_blind_readers(vision):
    colors = [as_seen(color, VISION[vision]) for color in palette.OUTCOMES.values()]
    assert min(np.linalg.norm(one - other) for one, other in combinations(colors, 2)) > 20
