"""`install`, always in a process of its own: here it would turn the oracle into ourselves."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import FIXTURES

ROOT = FIXTURES.parent


def python(*arguments):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, cwd=ROOT, check=False
    )
    assert not done.returncode, done.stderr
    return done.stdout


@pytest.mark.parametrize("before", ["", "import pycocotools.cocoeval"])
def test_every_way_to_import_gets_ours(before):
    code = f"""
{before}
import numpy as np
from detect_eval import compat
compat.install(), compat.install()

import pycocotools, pycocotools.coco, pycocotools.mask as codec
from pycocotools import cocoeval
from pycocotools.cocoeval import COCOeval, Params
assert pycocotools.coco.COCO is compat.COCO and codec is compat.mask
assert cocoeval.COCOeval is COCOeval is compat.COCOeval and Params is compat.Params
assert getattr(pycocotools, "__version__", "0") < "12.0.2"  # or MMDetection takes it for its old fork
print(codec.area(codec.encode(np.ones((3, 2), np.uint8, order="F"))))
"""
    assert python("-c", code) == "6\n"


@pytest.mark.skipif(
    not (find_spec("torch") and find_spec("torchmetrics")),
    reason="needs torch and torchmetrics: pip install them",
)
def test_torchmetrics_gives_the_same_results(tmp_path):
    theirs, ours = json.loads(python(Path(__file__).with_name("run_torchmetrics.py"), tmp_path))
    assert (theirs.pop("library"), ours.pop("library")) == ("pycocotools", "detect_eval")
    assert ours == theirs
    assert 0 < theirs["both"]["segm_map"] < theirs["both"]["bbox_map"] < 1
