"""COCOeval: evaluate, accumulate, summarize."""

import warnings
from collections import defaultdict
from os import PathLike
from typing import Any

import numpy as np

from detect_eval.compat import accumulation
from detect_eval.compat import mask as maskUtils
from detect_eval.compat.coco import is_overridden
from detect_eval.compat.datasets import pose_similarity
from detect_eval.compat.findings import findings
from detect_eval.compat.image_records import Record, by_score, match_image
from detect_eval.compat.params import Params, class_axis, settle, snapshot
from detect_eval.compat.results import Annotation
from detect_eval.compat.run import Run
from detect_eval.compat.selection import selected_dicts
from detect_eval.compat.summary import statistics
from detect_eval.errors import InputError, choose
from detect_eval.evaluation import Evaluation
from detect_eval.sharing import cached_property

__all__ = ["COCOeval", "Params"]

Grouped = defaultdict[tuple[Any, Any], list[Annotation]]

_STEPS = "_prepare", "computeIoU", "computeOks", "evaluateImg"
_ON_DEMAND = "evalImgs", "ious", "_gts", "_dts", "eval"
_CODEC_IOU = maskUtils.iou


class COCOeval:
    """`evaluate` runs on the engine, and `eval`, `evalImgs`, `ious`, `_gts` and `_dts` are built on demand.

    If a step is overridden, `evaluate` calls the steps image by image instead. Once `evalImgs` has been read
    or assigned, `accumulate` goes by its records.
    """

    _run: Run | None = None
    _accumulation: accumulation.Accumulation | None = None
    _own_records: list[Record | None] | None = None

    def __init__(self, cocoGt: Any = None, cocoDt: Any = None, iouType: str = "segm") -> None:
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.params = Params(iouType)
        self._paramsEval: Any = {}
        self.stats: Any = []
        self._forget()
        if cocoGt is not None:
            _require_coco(cocoGt, "cocoGt", "COCO(path)")
            self.params.imgIds, self.params.catIds = sorted(cocoGt.getImgIds()), sorted(cocoGt.getCatIds())

    def _forget(self) -> None:
        for name in _ON_DEMAND:
            vars(self).pop(name, None)
        self._run = self._accumulation = self._own_records = None

    @cached_property
    def eval(self) -> dict[str, Any]:
        """precision, recall and scores, which are -1 where a class has no object."""
        return self._accumulation.arrays() if self._accumulation else {}

    @cached_property
    def evalImgs(self) -> Any:
        """A record or None for each category, area range and image, with images changing fastest."""
        self._own_records = self._run.records() if self._run else []
        return self._own_records

    @cached_property
    def ious(self) -> Any:
        """For each (image id, category id), the overlap of each prediction, by score, with each object."""
        return self._run.overlaps() if self._run else {}

    @cached_property
    def _gts(self) -> Grouped:
        return _grouped(self._run.sides[0], self._run.params, True) if self._run else defaultdict(list)

    @cached_property
    def _dts(self) -> Grouped:
        return _grouped(self._run.sides[1], self._run.params, False) if self._run else defaultdict(list)

    def evaluate(self) -> None:
        """Match the predictions to the ground truth, under `params`."""
        params = self._settled_params()
        self._forget()
        if not self._has_own_steps():
            self._run = Run(self.cocoGt, self.cocoDt, params)
        else:
            self._prepare()
            overlap = self.computeOks if params.iouType == "keypoints" else self.computeIoU
            images, categories = params.imgIds, class_axis(params)
            self.ious = {(image, label): overlap(image, label) for image in images for label in categories}
            self.evalImgs = [
                self.evaluateImg(image, label, bounds, params.maxDets[-1])
                for label in categories
                for bounds in params.areaRng
                for image in images
            ]
        self._paramsEval = snapshot(self.params)

    def _settled_params(self) -> Params:
        if self.cocoGt is None or self.cocoDt is None:
            raise InputError("COCOeval needs both cocoGt and cocoDt. Give them to it, or assign them.")
        _require_coco(self.cocoDt, "cocoDt", "cocoGt.loadRes(results)")
        settle(self.params)
        if self.params.iouType == "keypoints" and not self.params.useCats:
            message = (
                "With useCats=0, keypoints match nothing, as in pycocotools. Give all poses one category."
            )
            warnings.warn(message, stacklevel=3)
        return self.params

    def _has_own_steps(self) -> bool:
        if self.params.iouType == "keypoints" and not self.params.useCats:
            return True  # computeOks does not pool categories
        return maskUtils.iou is not _CODEC_IOU or any(
            is_overridden(self, name, _OWN_METHODS) for name in _STEPS
        )

    def _prepare(self) -> None:
        """Fill `_gts` and `_dts` with the selected dicts, by (image id, category id)."""
        self._gts = _grouped(self.cocoGt, self.params, True)
        self._dts = _grouped(self.cocoDt, self.params, False)
        self.evalImgs, self.eval = [], {}

    def _cell(self, image: Any, category: Any) -> tuple[list[Annotation], list[Annotation]]:
        if self.params.useCats:
            return self._gts[image, category], self._dts[image, category]
        objects, predictions = (
            [entry for pooled in self.params.catIds for entry in side.get((image, pooled), ())]
            for side in (self._gts, self._dts)
        )
        return objects, predictions

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        """(predictions by score, objects) IoU of boxes or masks, or [] if either side is empty."""
        objects, predictions = self._cell(imgId, catId)
        if not objects or not predictions:
            return []
        key = choose({"bbox": "bbox", "segm": "segmentation"}, self.params.iouType, "params.iouType")
        return maskUtils.iou(
            [entry[key] for entry in by_score(predictions, self.params.maxDets[-1])],
            [entry[key] for entry in objects],
            [int(entry.get("iscrowd", 0)) for entry in objects],
        )

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        """(predictions by score, objects) keypoint similarity, or [] if either side is empty."""
        objects, ranked = self._gts[imgId, catId], by_score(self._dts[imgId, catId], self.params.maxDets[-1])
        return pose_similarity(objects, ranked, self.params) if objects and ranked else []

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Record | None:
        """One entry of `evalImgs`, from `_gts`, `_dts` and `ious`."""
        objects, predictions = self._cell(imgId, catId)
        if not objects and not predictions:
            return None
        ranked, overlaps = by_score(predictions, maxDet), self.ious[imgId, catId]
        setting = {"image_id": imgId, "category_id": catId, "aRng": aRng, "maxDet": maxDet}
        return setting | match_image(objects, ranked, overlaps, self.params.iouThrs, aRng)

    def accumulate(self, p: Params | None = None) -> None:
        """Turn the matches into `eval`."""
        params, evaluated, run = self.params if p is None else p, self._paramsEval, self._run
        if not evaluated:
            raise InputError("There is nothing to accumulate. Run evaluate() first.")
        params.catIds = class_axis(params)
        wanted, held = accumulation.axes(params), accumulation.axes(evaluated)
        if any(own != other[: len(own)] for own, other in zip(wanted, held, strict=True)):
            warnings.warn(
                "catIds, areaRng or imgIds changed after evaluate(). As in pycocotools, accumulate() then "
                "picks results by position and not by id, so they may be others'. Run evaluate() again.",
                stacklevel=2,
            )
        if from_run := (
            run
            and "evalImgs" not in vars(self)
            and wanted == held == accumulation.axes(run.params)
            and len(params.iouThrs) == len(run.levels)
        ):
            tables, levels = accumulation.tables_of_run(run), run.levels
        else:
            tables = accumulation.tables_of_records(self.evalImgs, params, evaluated)
            levels = np.arange(len(params.iouThrs))
        vars(self).pop("eval", None)
        self._accumulation = accumulation.Accumulation(tables, levels, params, evaluated)
        if run and from_run:
            for finding in findings(run, self._accumulation):
                warnings.warn(finding, stacklevel=2)

    def summarize(self) -> None:
        """Print the summary, and keep its numbers in `stats`."""
        unread = None if "eval" in vars(self) else self._accumulation
        if not unread and not self.eval:
            raise InputError("There is nothing to summarize. Run accumulate() first.")
        column = unread.column if unread else lambda name, at: np.asarray(self.eval[name])[..., at]
        values = []
        for statistic in statistics(self.params):
            values.append(statistic.value(column, self.params))
            print(statistic.line(values[-1], self.params))
        self.stats = np.array(values)

    def to_evaluation(self) -> Evaluation:
        """detect_eval's own result for the images, categories and settings of the last `evaluate`."""
        if self._has_own_steps() or vars(self).get("evalImgs") is not self._own_records:
            raise InputError(
                "This COCOeval has overridden steps or assigned evalImgs, so cocoGt and cocoDt do not tell "
                "its result. Give predictions to detect_eval.evaluate, or batches to detect_eval.Evaluator."
            )
        return (self._run or Run(self.cocoGt, self.cocoDt, self._settled_params())).evaluation()


_OWN_METHODS = dict(vars(COCOeval))


def _require_coco(coco: Any, name: str, remedy: str) -> None:
    if isinstance(coco, str | PathLike | list | dict):
        raise InputError(f"{name} must be a COCO, not {type(coco).__name__}. Give {remedy}.")


def _labelled_joints(pose: Annotation) -> Any:
    return pose["num_keypoints"] if "num_keypoints" in pose else np.count_nonzero(pose["keypoints"][2::3])


def _grouped(coco: Any, params: Params, is_truth: bool) -> Grouped:
    """The selected dicts, changed in place as overridden steps expect: masks encoded, and `ignore` set."""
    grouped: Grouped = defaultdict(list)
    for entry in selected_dicts(coco, params):
        if params.iouType == "segm":
            entry["segmentation"] = coco.annToRLE(entry)
        if is_truth:
            unlabelled = params.iouType == "keypoints" and _labelled_joints(entry) == 0
            entry["ignore"] = unlabelled or entry.get("iscrowd", False)
        grouped[entry["image_id"], entry["category_id"]].append(entry)
    return grouped
