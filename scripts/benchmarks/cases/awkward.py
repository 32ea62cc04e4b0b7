"""The main job on input that defeats shortcuts."""

from cases import RESULTS, TRUTH, Case
from cases.tools import dicts, evaluators

NO_CAP = 1_000_000


def array():
    """The results as pycocotools' array of seven columns."""
    import numpy as np

    columns = np.load(RESULTS.replace(".json", ".npz"))
    return TRUTH, np.column_stack([columns[key] for key in ("image_id", "bbox", "score", "category_id")])


CASES = [
    *(Case(name, name, evaluators()) for name in ("pretty", "shuffled", "string-ids", "tied", "one-image")),
    Case("one-image-uncapped", "one-image", evaluators(cap=NO_CAP)),
    Case("one-column-uncapped", "one-column", evaluators(cap=NO_CAP)),
    Case("dicts", "validation", evaluators("vernier", source=dicts)),
    Case("array", "validation", evaluators("vernier", source=array)),
]
