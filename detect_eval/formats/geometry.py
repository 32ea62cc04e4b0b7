"""What the numbers alone say about a layout."""

import numpy as np

from detect_eval.dataset import TO_XYWH, Floats

LARGEST_FRACTION = 1.5  # a normalised box may reach past its image
SAMPLED_ROWS = 2000
TOLERATED_SPILL = 0.1  # of the box's own side
FITTING_SHARE, RULED_OUT_SHARE, LEAST_EVIDENCE = 0.02, 0.1, 3


def median(numbers: Floats) -> Floats:
    """Along the first axis. np.median loads numpy.ma, which takes longer than a small evaluation."""
    ordered = np.sort(numbers, axis=0)
    middle: Floats = (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
    return middle


def look_normalized(numbers: Floats) -> bool:
    """Whether these rows, but for a few wild ones, are too small to be pixels."""
    sample = numbers[:: len(numbers) // SAMPLED_ROWS + 1]
    is_small = (abs(sample) <= LARGEST_FRACTION).all(axis=1)
    return bool(is_small.sum() >= 0.9 * len(sample) and (sample[is_small] % 1).any())


def misfits(numbers: Floats, box_format: str, sizes: Floats | float) -> int:
    """How many boxes, under this layout, are of negative size or well outside their image."""
    boxes = TO_XYWH[box_format](numbers)
    corner, side = boxes[:, :2], boxes[:, 2:]
    slack = TOLERATED_SPILL * side
    is_out = (side < 0) | (corner < -slack) | (corner + side > sizes + slack)
    return int(np.count_nonzero(is_out[:, 0] | is_out[:, 1]))


def only_fit(counts: dict[str, int], rows: int) -> str | None:
    """Given each reading's misfits, the one that fits, provided that all others are ruled out."""
    possible = [name for name, count in counts.items() if count < max(RULED_OUT_SHARE * rows, LEAST_EVIDENCE)]
    return possible[0] if len(possible) == 1 and counts[possible[0]] <= FITTING_SHARE * rows else None


def only_layout(numbers: Floats, sizes: Floats | float) -> str | None:
    return only_fit({layout: misfits(numbers, layout, sizes) for layout in TO_XYWH}, len(numbers))
