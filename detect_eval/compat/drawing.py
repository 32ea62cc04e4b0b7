"""COCO.showAnns."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.colors import to_rgba
from matplotlib.patches import Polygon, Rectangle

from detect_eval.compat.results import Annotation

OPACITY = 0.4


def show_annotations(coco: Any, annotations: list[Annotation], with_boxes: bool) -> None:
    for at, annotation in enumerate(annotations):
        if "caption" in annotation:
            print(annotation["caption"])
            continue
        axes, color = pyplot.gca(), f"C{at % 10}"
        axes.set_autoscale_on(False)
        shape, fill = annotation.get("segmentation", []), to_rgba(color, OPACITY)
        if isinstance(shape, list):
            for outline in shape:
                axes.add_patch(Polygon(np.reshape(outline, (-1, 2)), facecolor=fill, edgecolor=color))
        else:
            axes.imshow(coco.annToMask(annotation)[:, :, None] * fill)
        if "keypoints" in annotation:
            points = np.reshape(annotation["keypoints"], (-1, 3))
            labelled = np.where(points[:, 2:] > 0, points[:, :2], np.nan)
            for limb in coco.cats[annotation["category_id"]].get("skeleton", []):
                axes.plot(*labelled[np.subtract(limb, 1)].T, color=color)
            axes.plot(*labelled.T, "o", color=color)
        if with_boxes:
            left, top, width, height = annotation["bbox"]
            axes.add_patch(Rectangle((left, top), width, height, fill=False, edgecolor=color))
