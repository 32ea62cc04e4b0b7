"""Regions in which nothing is scored, such as KITTI's DontCare."""

from dataclasses import replace

import numpy as np

from detect_eval.dataset import Dataset
from detect_eval.formats.options import Options


def with_regions(dataset: Dataset, name: str, options: Options) -> Dataset:
    """In ground truth, a shape with this name excuses predictions of any class: it is a crowd of each."""
    classes = dataset.classes
    is_kept = np.array([str(id_).lower() != name.lower() for id_ in classes.ids.tolist()], bool)
    if is_kept.all() or options.role == "predictions":
        return dataset
    is_object, count = is_kept[dataset.label], int(is_kept.sum())
    objects, regions = np.flatnonzero(is_object), np.flatnonzero(~is_object)
    rows = np.concatenate([objects, np.repeat(regions, count)])
    label = np.concatenate(
        [np.cumsum(is_kept)[dataset.label[objects]] - 1, np.tile(np.arange(count), len(regions))]
    )
    classes = replace(classes, ids=classes.ids[is_kept], names=classes.ids[is_kept])
    return replace(dataset[rows], classes=classes, label=label.astype(np.int32), crowd=~is_object[rows])
