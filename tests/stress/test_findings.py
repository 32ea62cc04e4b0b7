"""Inputs with which a fuzzer once found a fault."""

import pytest
from support import truth_of

import detect_eval as de
from detect_eval import compat


@pytest.mark.parametrize(
    "rle",
    [
        {"size": [0, 640], "counts": "132"},
        {"size": [-1, 640], "counts": "132"},
        {"size": [480, 640], "counts": "ooooooo"},
    ],
)
def test_load_res_keeps_a_damaged_mask_from_the_codec(rle):
    truth = compat.COCO()
    truth.dataset = truth_of([0, 0, 5, 5])
    truth.createIndex()
    with pytest.raises(de.InputError, match=r"record 0.*its RLE"):
        truth.loadRes([{"image_id": 1, "category_id": 1, "score": 1, "segmentation": rle}])
