"""The options about images: their folder, their sizes, their verified labels, and a subset to score."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from detect_eval.arrays import as_python
from detect_eval.dataset import Dataset, Images, Rows
from detect_eval.errors import InputError, show, show_some
from detect_eval.formats.cells import LONGEST_IMAGE_SIDE, image_sizes, named_images
from detect_eval.formats.file_sets import files_under
from detect_eval.formats.options import Options
from detect_eval.formats.options.image_headers import measure
from detect_eval.formats.options.side_files import called, content_of
from detect_eval.formats.tables.headers import find_header, is_summary
from detect_eval.formats.tables.lines import table_rows, under_header
from detect_eval.ids import (
    AMBIGUOUS,
    UNKNOWN,
    as_id,
    id_array,
    locate,
    locate_images,
    locate_names,
    without_extension,
)


def apply(dataset: Dataset, options: Options) -> Dataset:
    is_truth = options.role != "predictions"
    if options.image_sizes is not None:
        known = _stated_sizes(options.image_sizes)
        dataset = with_images(dataset, known, called(options.image_sizes, "image_sizes"), is_truth, options)
    elif options.images is not None:
        folder = Path(options.images)
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give --images the folder that holds the images.")
        sizes = dataset.images.sizes
        if not dataset.images.listed or sizes is None or np.isnan(sizes).any():
            dataset = with_images(dataset, images_in(folder), folder, is_truth, options)
    if options.image_labels is not None:
        from detect_eval.formats.options.image_labels import with_image_labels

        dataset = with_image_labels(dataset, options.image_labels)
    return dataset if options.only_images is None else _only(dataset, options.only_images)


def images_in(folder: Path) -> Images:
    return named_images([name for name in files_under(folder) if without_extension(name) != name])


def with_images(
    dataset: Dataset, known: Images, source: str | Path, as_image_set: bool, options: Options
) -> Dataset:
    """With the sizes that it lacks, and if it has no list of images and `as_image_set`, with the known ones.

    Where `known` has no sizes, `source` is the folder whose files give them.
    """
    own = dataset.images
    index = locate_images(own, known)
    as_image_set &= not own.listed
    if as_image_set and options.keep_bad_images and known.sizes is None and (index == UNKNOWN).any():
        known = named_images([*known.texts, *own[index == UNKNOWN].texts])
        index = locate_images(own, known)
    if as_image_set and (index < 0).any():
        stray = int(np.argmax(index < 0))
        cause = "could be several images" if index[stray] == AMBIGUOUS else "is not among the images"
        raise InputError(
            f"{dataset.origin.name} has labels for {show(own.texts[stray])}, which {cause} of {source} "
            f"({show_some(known.texts, 3) or 'none'}). "
            "Give the images of the same split, or remove those labels."
        )
    sizes = np.full((len(own), 2), np.nan) if own.sizes is None else own.sizes.copy()
    if as_image_set:
        background = np.flatnonzero(np.bincount(index, minlength=len(known)) == 0)
        ids = own.ids.tolist() + known.ids[background].tolist()
        index = np.concatenate([index, background]).astype(np.int32)
        sizes = np.vstack([sizes, np.full((len(background), 2), np.nan)])
        known = known[index]
        own = Images(
            id_array(ids) if len(set(ids)) == len(ids) else known.ids, known.names, has_ids=own.has_ids
        )
        index = np.arange(len(own), dtype=np.int32)
    lacking = np.flatnonzero(np.isnan(sizes[:, 0]) & (index >= 0))
    found = known[index[lacking]]
    are_needed = dataset.normalized and not options.keep_bad_images
    sizes[lacking] = measure(Path(source), found.texts, are_needed) if found.sizes is None else found.sizes
    return replace(dataset, images=replace(own, sizes=sizes))


def _stated_sizes(option: Any) -> Images:
    where = called(option, "image_sizes")
    content, is_text = content_of(option)
    if isinstance(content, Mapping) and isinstance(content.get("images"), list):
        content = content["images"]
    if is_text:
        content = _size_rows(table_rows(content))
    elif isinstance(content, list) and all(isinstance(entry, Mapping) for entry in content):
        keys = ("file_name", "filename", "name", "image", "id")
        content = [(next((entry[key] for key in keys if key in entry), None), entry) for entry in content]
    elif isinstance(content, Mapping):
        content = content.items()
    else:
        content = [(None, content)]
    known: dict[str, tuple[float, float]] = {}
    for name, size in content:
        pair = [size.get("width"), size.get("height")] if isinstance(size, Mapping) else as_python(size)
        is_pair = isinstance(pair, list | tuple) and len(pair) == 2
        width, height = image_sizes(list(pair))[0] if is_pair else (np.nan, np.nan)
        if as_id(name) is None or np.isnan(width):
            raise InputError(
                f"{where}: the size of {show(name)} is {show(size)}. Give each image a width and a height "
                f'from 1 to {LONGEST_IMAGE_SIDE:,}, as in {{"a.jpg": [640, 480]}}.'
            )
        if known.setdefault(str(name), (width, height)) != (width, height):
            raise InputError(f"{where} gives {show(name)} two sizes. Keep one.")
    return named_images(list(known), np.array(list(known.values())).reshape(-1, 2))


def _size_rows(rows: list[list[str]]) -> list[tuple[str, list[str]]]:
    """Name, width and height, in that order unless a header says otherwise."""

    def columns(row: list[str]) -> list[int | None]:
        header = find_header(row)
        image = header.get("image name", header.get("image id"))
        return [image, *(header.get(side, header.get(f"image {side}")) for side in ("width", "height"))]

    rows = [row for row in rows if not is_summary(next(filter(None, row)))]
    body = under_header(rows, columns)
    return [(" ".join(row[:-2]), row[-2:]) for row in (rows if body is None else body)]


def _only(dataset: Dataset, option: Any) -> Dataset:
    where, images = called(option, "only_images"), dataset.images
    content, is_text = content_of(option)
    entries = [as_id(entry) for entry in content] if hasattr(content, "__iter__") else [None]
    wanted = list(dict.fromkeys(entry for entry in entries if entry != ""))
    if not wanted or None in wanted:
        raise InputError(f"{where} must list the names or ids of the images to score, one a line.")
    ids, texts = id_array(wanted), [str(entry) for entry in wanted]
    by_id = locate(ids, images.ids) if images.has_ids else np.full(len(ids), -1, np.int32)
    by_name = by_id if images.names is None else locate_names(texts, images.texts)
    # "000139" is a file's stem, and "139" an id, wherever both would do.
    are_stems = is_text and any(text.startswith("0") and len(text) > 1 for text in texts)
    first, second = (by_name, by_id) if are_stems else (by_id, by_name)
    index: Rows = (
        first if (first >= 0).all() else second if (second >= 0).all() else np.maximum(first, second)
    )
    if (index < 0).any():
        raise InputError(
            f"{where} lists {show(wanted[np.argmin(index)])}, which is not exactly one of the images of "
            f"{dataset.origin.name} ({show_some(images.texts, 3)}). Remove it"
            + ("." if images.listed else ", or if it has no objects, list it with --images or --image-sizes.")
        )
    return with_only(dataset, np.unique(index).astype(np.int32))


def with_only(dataset: Dataset, chosen: Rows) -> Dataset:
    """A subset of the images, which remembers the others so that their predictions can be left out."""
    images = dataset.images
    place = np.full(len(images), -1, np.int32)
    place[chosen] = np.arange(len(chosen))
    kept = dataset[place[dataset.image] >= 0]
    subset = images[chosen]
    if images.whole is None:
        subset = replace(subset, whole=images, whole_row=chosen)
    return replace(kept, images=subset, image=place[kept.image])
