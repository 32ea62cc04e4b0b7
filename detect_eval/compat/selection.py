"""The annotations that the settings select from a COCO: as dicts, or as a Dataset for the engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detect_eval.compat.coco import COCO, is_overridden, untouched_source
from detect_eval.compat.datasets import of_dicts, of_records, prepared
from detect_eval.compat.image_index import ImageIndex
from detect_eval.compat.params import Params, class_axis
from detect_eval.compat.results import Annotation
from detect_eval.compat.sources import Results, StoredFile
from detect_eval.dataset import Classes, Dataset, Floats, Images, Origin, Role, Rows
from detect_eval.errors import InputError
from detect_eval.formats import read
from detect_eval.formats.columns import NUMBER, records_from_dicts
from detect_eval.grouping import group_rows
from detect_eval.ids import id_array, recoded
from detect_eval.shapes import Masks


def has_own_lookup(coco: Any) -> bool:
    """Whether a subclass or a patch has a say in which annotations there are."""
    names = "getAnnIds", "loadAnns", "annToRLE"
    if isinstance(coco, COCO):
        return any(is_overridden(coco, name) for name in names)
    return any(getattr(getattr(coco, name, None), "__module__", None) != "pycocotools.coco" for name in names)


def selected_dicts(coco: Any, params: Params) -> list[Annotation]:
    """The COCO's own dicts, image by image. Annotations that share an id stay apart."""
    categories = params.catIds if params.useCats else []
    if has_own_lookup(coco):
        return list(coco.loadAnns(coco.getAnnIds(imgIds=params.imgIds, catIds=categories)))
    of_image, by_id = coco.imgToAnns, coco.anns

    def current(listed: Annotation) -> Annotation:
        """A dict that was put in `anns` alone stands in for the listed one."""
        indexed: Annotation = by_id[listed["id"]]
        is_twin = any(other is indexed for other in of_image.get(indexed["image_id"], ()))
        return listed if is_twin else indexed

    found = _of_categories(
        [entry for image in params.imgIds for entry in of_image.get(image, ())], categories
    )
    return [entry if by_id[entry["id"]] is entry else current(entry) for entry in found]


def _of_categories(annotations: list[Annotation], categories: Any) -> list[Annotation]:
    wanted = set(_plain(categories))
    return [entry for entry in annotations if entry["category_id"] in wanted] if wanted else annotations


def _plain(ids: Any) -> list[Any]:
    listed: list[Any] = np.asarray(ids).tolist()
    return listed


class Selection(NamedTuple):
    truth: Dataset
    predictions: Dataset
    other_categories: set[Any]
    """Ids that were met in the results, but not selected."""


def select(truth: Any, results: Any, params: Params) -> Selection:
    """Joined Datasets whose images and classes are those of the settings, in their order."""
    images, categories = _plain(params.imgIds), _plain(params.catIds)
    axes = Images(id_array(images)), Classes(id_array(_plain(class_axis(params))))

    def placed(dataset: Dataset) -> Dataset:
        image = recoded(dataset.image, _places(dataset.images.ids.tolist(), images))
        label = recoded(dataset.label, _places(dataset.classes.ids.tolist(), categories))
        dataset = replace(dataset, images=axes[0], classes=axes[1], image=image, label=label)
        if min(image.min(initial=0), label.min(initial=0)) < 0:
            dataset = dataset[(image >= 0) & (label >= 0)]
        if params.useCats:
            return dataset
        # Pooled categories follow one another, which decides ties.
        by_category = group_rows(dataset.label, len(categories))
        rows = np.concatenate(
            [by_category.rows[:0], *map(by_category.__getitem__, _places(categories, categories))]
        )
        return replace(dataset[rows], label=np.zeros(len(rows), np.int32))

    objects, found = _read(truth, "truth", params), _read(results, "predictions", params)
    sides = placed(objects), placed(found)
    if params.iouType == "segm":
        sized = replace(axes[0], sizes=_polygon_sizes(truth, images, sides))
        sides = replace(sides[0], images=sized), replace(sides[1], images=sized)
    others = set(found.classes.ids.tolist()).difference(categories)
    return Selection(*prepared(*sides, params.iouType, params), others)


def _places(ids: Sequence[Any], among: Sequence[Any]) -> Rows:
    """Each id's index, or -1. Ids must be equal as they are: "1" is not 1."""
    place = {id_: at for at, id_ in enumerate(among)}
    return np.array([place.get(id_, -1) for id_ in ids], np.int32)


def _read(coco: Any, role: Role, params: Params) -> Dataset:
    """At least the selected annotations, from columns where no dict can have been edited."""
    source = None if has_own_lookup(coco) else untouched_source(coco)
    content = source.content if isinstance(source, Results) else source
    task, fault = params.iouType, None
    try:
        if isinstance(content, list):
            return of_dicts(content, role, task)
        indexes = content.indexes if isinstance(content, StoredFile) else None
        if indexes and (role, task) in indexes:
            return indexes[role, task].of_images(_plain(params.imgIds))
        if content and (geometry := content.geometry(task)):
            dataset = of_records(*geometry, role, task, content.measured_key)
            if indexes is not None and 2 * len(params.imgIds) < len(dataset.images):
                indexes[role, task] = ImageIndex(dataset)
            return dataset
    except InputError as error:
        fault = error  # perhaps of an annotation that is not selected, or of a key that the dicts gain
    dicts = selected_dicts(coco, params)
    if task == "segm" and has_own_lookup(coco):
        dicts = [entry | {"segmentation": coco.annToRLE(entry)} for entry in dicts]
    try:
        return of_dicts(dicts, role, task)
    except InputError as error:
        raise fault or error from None


def _listed(coco: Any, section: str) -> Any:
    """`imgs` or `cats`, without building the other dicts."""
    source = untouched_source(coco)
    if isinstance(source, StoredFile):
        return source.listed(section)
    return coco.imgs if section == "images" else coco.cats


def _polygon_sizes(coco: Any, images: list[Any], sides: Sequence[Dataset]) -> Floats:
    """The listed size of each image that has a polygon. A run-length mask states its own."""
    is_needed = np.zeros(len(images), bool)
    for side in sides:
        if isinstance(side.shapes, Masks):
            is_needed[side.image[side.shapes.sizes[:, 0] == 0]] = True
    listed, sizes = _listed(coco, "images"), np.full((len(images), 2), np.nan)
    entries = [listed.get(images[at], {}) for at in np.flatnonzero(is_needed).tolist()]
    records = records_from_dicts(entries, {"width": NUMBER, "height": NUMBER}, Origin("cocoGt", "images"))
    sizes[is_needed] = np.stack([records.loose_numbers(key) for key in records.layout], axis=1).clip(min=0)
    return sizes


def described(coco: Any, truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
    """Both Datasets with the names, sizes and attributes that the COCO lists for their images and classes."""
    sections: dict[str, Any] = {"annotations": []}
    for section, ids in [("images", truth.images.ids), ("categories", truth.classes.ids)]:
        listed = _listed(coco, section)
        sections[section] = [{**listed.get(id_, {}), "id": id_} for id_ in ids.tolist()]
    header = read(sections, name="cocoGt")
    listings: dict[str, Any] = {"images": header.images, "classes": header.classes}
    return replace(truth, **listings), replace(predictions, **listings)
