"""The main job: from two COCO files to the summary metrics."""

from cases import COMPAT, Case
from cases.tools import LVIS_EVALUATORS, evaluators

UP_TO_USUAL = ("small", "usual")  # ten times these would be gigabytes of JSON; see protocol-lvis
CASES = [
    Case("small", "small", evaluators(), ("usual",)),
    Case("coco", "coco", evaluators()),
    Case("coco-rounded", "coco-rounded", evaluators()),
    Case("crowded", "crowded", evaluators()),
    Case("many-classes", "many-classes", evaluators(), UP_TO_USUAL),
    Case("masks", "masks", evaluators(task="segm")),
    Case("keypoints", "keypoints", evaluators(task="keypoints")),
    Case("lvis", "lvis", LVIS_EVALUATORS, UP_TO_USUAL),
    Case("dota", "dota", evaluators(COMPAT, "ultrafast-pycocotools", "vernier", task="obb"), tolerance=1e-6),
]
