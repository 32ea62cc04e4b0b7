"""COCO: a data set or a list of results, with look-up by id."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from detect_eval.arrays import as_array, as_list
from detect_eval.compat import mask as maskUtils
from detect_eval.compat.result_arrays import ArrayResults, result_dicts
from detect_eval.compat.results import Annotation, UnknownImageError, complete
from detect_eval.compat.sources import (
    PlainResults,
    Results,
    StoredFile,
    header_of,
    read_data_set,
    read_results,
    section_of,
)
from detect_eval.dataset import Origin
from detect_eval.errors import InputError, show, show_some
from detect_eval.formats.columns import Records

_DICTS = frozenset(["dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"])


class _OnDemand:
    """One of the dicts. The first use of any builds all that have not been assigned."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, coco: Any, owner: type | None = None) -> Any:
        if coco is None:
            return self
        source = coco._source
        dataset = {} if source is None else source.dicts()
        for name, built in ({"dataset": dataset} | _index(dataset)).items():
            vars(coco).setdefault(name, built)
        coco._source = None
        return vars(coco)[self.name]


def untouched_source(coco: Any) -> StoredFile | Results | None:
    """What a COCO was loaded from, as long as none of its dicts can have been edited or replaced."""
    return coco._source if isinstance(coco, COCO) and _DICTS.isdisjoint(vars(coco)) else None


class COCO:
    """A file is held as columns. Once a dict is handed out, the dicts are what counts, edits included."""

    dataset: Any = _OnDemand()
    anns: Any = _OnDemand()
    imgs: Any = _OnDemand()
    cats: Any = _OnDemand()
    imgToAnns: Any = _OnDemand()
    catToImgs: Any = _OnDemand()
    _source: StoredFile | Results | None = None

    def __init__(self, annotation_file: str | os.PathLike[str] | None = None) -> None:
        for name in _DICTS:
            vars(self).pop(name, None)
        self._source = None
        if annotation_file is None:
            return
        if not isinstance(annotation_file, str | os.PathLike):
            raise InputError(
                f"COCO takes a path, not {type(annotation_file).__name__}. For a dict, assign it to the "
                "dataset of an empty COCO(), and call createIndex()."
            )
        self._source = stored = read_data_set(Path(annotation_file))
        if isinstance(stored.document, Records):
            raise InputError(f"{stored.name} is a list, not a data set. Give results to loadRes.")
        if is_overridden(self, "createIndex"):
            vars(self).update(_index({}), dataset=stored.dicts(), _source=None)
            self.createIndex()

    def __copy__(self) -> "COCO":
        _ = self.dataset  # a shallow copy shares the dicts, so they must exist
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def createIndex(self) -> None:
        """Rebuild the look-up dicts from `dataset`."""
        for name, built in _index(self.dataset).items():
            setattr(self, name, built)
        self._source = None

    def info(self) -> None:
        for key, value in self.dataset.get("info", {}).items():
            print(f"{key}: {value}")

    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        """The ids of the annotations that pass every given filter. The ends of `areaRng` are excluded."""
        images, categories = _several(imgIds), _several(catIds)
        if images:
            found = [entry for image in images for entry in self.imgToAnns.get(image, ())]
        else:
            found = section_of(self.dataset, "annotations")
        found = _having(found, "category_id", categories)
        if len(areaRng):
            found = [entry for entry in found if areaRng[0] < entry["area"] < areaRng[1]]
        return [entry["id"] for entry in _having(found, "iscrowd", [] if iscrowd is None else [iscrowd])]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        """The ids of the categories that pass every given filter, in the data set's order."""
        filters = {"name": _several(catNms), "supercategory": _several(supNms), "id": _several(catIds)}
        if not any(filters.values()) and (ids := _stored_ids(self, "categories")) is not None:
            return ids
        found = section_of(self.dataset, "categories")
        for key, wanted in filters.items():
            found = _having(found, key, wanted)
        return [category["id"] for category in found]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        """The ids of the images, among `imgIds` if given, that show all of `catIds`."""
        images, categories = _several(imgIds), _several(catIds)
        if not images and not categories:
            return list(dict.fromkeys(_stored_ids(self, "images") or self.imgs))
        found = set(images or self.catToImgs[categories.pop(0)])
        for category in categories:
            found &= set(self.catToImgs[category])
        return list(found)

    def loadAnns(self, ids: Any = ()) -> list[Annotation]:
        return [self.anns[id_] for id_ in _several(ids)]

    def loadCats(self, ids: Any = ()) -> list[dict[str, Any]]:
        return [self.cats[id_] for id_ in _several(ids)]

    def loadImgs(self, ids: Any = ()) -> list[dict[str, Any]]:
        return [self.imgs[id_] for id_ in _several(ids)]

    def loadRes(self, resFile: Any) -> "COCO":
        """Results for this ground truth, from a path, a list of dicts or an array for `loadNumpyAnnotations`.

        As in pycocotools, the dicts of a list are kept, not copied, and receive an id and an area.
        """
        content = _held(self, resFile)
        if isinstance(content, list):
            _check_images(self, _values(content, "image_id", Origin("the results"), set), "the results")
            key = complete(content, "the results")
        elif isinstance(content.document, Records):
            _check_images(self, content.document.coded_ids("image_id")[0].tolist(), content.name)
            key = content.measured_key
        else:
            raise InputError(f"{content.name} must hold a list of results. Give a data set to COCO().")
        truth = untouched_source(self)
        loaded = COCO()
        header = truth if isinstance(truth, StoredFile) else header_of(self.dataset)
        loaded._source = Results(header, content, key)
        return loaded

    def loadNumpyAnnotations(self, data: Any) -> list[Annotation]:
        """Results from (N, 7) rows of image id, x, y, width, height, score and category id."""
        return result_dicts(data)

    def annToRLE(self, ann: Annotation) -> Any:
        """An annotation's polygons or run lengths as one compressed mask."""
        shape = ann["segmentation"]
        is_outline = isinstance(shape, list)
        if not is_outline and not isinstance(shape["counts"], list):
            return shape
        image = self.imgs[ann["image_id"]]
        encoded = maskUtils.frPyObjects(shape, image["height"], image["width"])
        return maskUtils.merge(encoded) if is_outline else encoded

    def annToMask(self, ann: Annotation) -> Any:
        """An annotation's mask as a (height, width) array of 0 and 1."""
        return maskUtils.decode(self.annToRLE(ann))

    def showAnns(self, anns: list[Annotation], draw_bbox: bool = False) -> None:
        """Draw masks, keypoints and optionally boxes on matplotlib's current axes, and print captions."""
        from detect_eval.compat.drawing import show_annotations

        show_annotations(self, anns, draw_bbox)


_OWN_METHODS = dict(vars(COCO))


def is_overridden(instance: Any, name: str, own: Mapping[str, Any] = _OWN_METHODS) -> bool:
    """Whether a subclass, or a patch on the class or the instance, has replaced a method."""
    return getattr(getattr(instance, name), "__func__", None) is not own[name]


def _held(coco: COCO, results: Any) -> StoredFile | PlainResults | ArrayResults | list[Annotation]:
    if isinstance(results, str | os.PathLike):
        return read_results(Path(results))
    if isinstance(results, np.ndarray):
        if not is_overridden(coco, "loadNumpyAnnotations"):
            rows = as_array(results)
            return ArrayResults(rows) if ArrayResults.fits(rows) else result_dicts(rows)
        results = coco.loadNumpyAnnotations(results)
    if not isinstance(results, list | tuple):
        raise InputError(f"loadRes takes a path, a list of dicts or an array, not {show(results)}.")
    return list(results)


def _several(value: Any) -> list[Any]:
    """As in pycocotools, a dict such as `imgs` stands for its ids."""
    return as_list(value.keys() if isinstance(value, dict) else value)


def _having(entries: Any, key: str, wanted: list[Any]) -> Any:
    return [entry for entry in entries if entry[key] in wanted] if wanted else entries


def _stored_ids(coco: COCO, section: str) -> list[Any] | None:
    source = untouched_source(coco)
    return source.listed_ids(section) if isinstance(source, StoredFile) else None


def _values(entries: Any, key: str, origin: Origin, collect: Callable[[Any], Any] = tuple) -> Any:
    try:
        values = collect(map(itemgetter(key), entries))
        hash(tuple(values))  # they become keys
        return values
    except (LookupError, TypeError, ValueError):
        for row, entry in enumerate(entries):
            if not isinstance(entry, Mapping) or key not in entry:
                raise origin.error(row, f'"{key}" is missing. Give every record one.') from None
            if not isinstance(entry[key], Hashable):
                cause = f'"{key}" is {show(entry[key])}. It must be a plain number or text.'
                raise origin.error(row, cause) from None
        raise


def _check_images(truth: COCO, used: Iterable[Any], name: str) -> None:
    if not is_overridden(truth, "getImgIds"):  # listing them all for every batch would be slow
        source = untouched_source(truth)
        listed = source.image_ids if isinstance(source, StoredFile) else truth.imgs
        if all(id_ in listed for id_ in used):
            return
    known = truth.getImgIds()
    if strays := set(used).difference(known):
        raise UnknownImageError(
            f"{name}: the ground truth has no image {show_some(sorted(strays, key=str), 3)}. It lists "
            f"{show_some(known, 3) or 'none'}. Check that both are of one split and write ids alike."
        )


def _index(dataset: Mapping[str, Any]) -> dict[str, Any]:
    def column(section: str, key: str) -> Any:
        return _values(dataset.get(section, ()), key, Origin("the data set", section))

    index = {
        name: dict(zip(column(section, "id"), dataset.get(section, ()), strict=True))
        for name, section in [("anns", "annotations"), ("imgs", "images"), ("cats", "categories")]
    }
    of_image, of_category = defaultdict(list), defaultdict(list)
    images = column("annotations", "image_id")
    for image, annotation in zip(images, dataset.get("annotations", ()), strict=True):
        of_image[image].append(annotation)
    if "categories" in dataset:
        for category, image in zip(column("annotations", "category_id"), images, strict=True):
            of_category[category].append(image)
    return index | {"imgToAnns": of_image, "catToImgs": of_category}
