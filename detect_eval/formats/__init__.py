"""Turns files and in-memory objects into Datasets. Each module in `readers` is one format."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from detect_eval.dataset import Dataset, Id, Role
from detect_eval.errors import InputError, choose
from detect_eval.formats import readers
from detect_eval.formats.coco_shapes import GEOMETRY
from detect_eval.formats.files import unreadable
from detect_eval.formats.options import Options, PathLike

Source: TypeAlias = PathLike | Mapping[str, Any] | Sequence[Mapping[str, Any]] | Dataset | Any


def read(
    source: Source,
    *,
    format: str | None = None,
    box_format: str | None = None,
    normalized: bool | None = None,
    columns: Sequence[str] | None = None,
    names: PathLike | Sequence[str] | Mapping[Any, str] | None = None,
    class_offset: int | None = None,
    class_map: PathLike | Mapping[Any, Id] | None = None,
    images: PathLike | None = None,
    image_sizes: PathLike | Mapping[Any, Any] | None = None,
    only_images: PathLike | Iterable[Id] | None = None,
    image_labels: PathLike | None = None,
    hierarchy: PathLike | Mapping[str, Any] | None = None,
    keep_bad_images: bool | None = None,
    task: str | None = None,
    role: Role | None = None,
    truth: Dataset | None = None,
    name: str = "the input",
) -> Dataset:
    """Read ground truth or predictions once, to use them in any number of evaluations.

    Args:
        source: a file or folder, COCO content as a dict or list, a data frame, a dict of arrays or an array.
        format: such as "coco", "yolo", "voc", "csv" or "text". By default it is recognised.
        box_format: "xywh" (top left and size), "xyxy" (corners) or "cxcywh" (centre and size).
        normalized: whether coordinates are fractions of the image.
        columns: names for the columns of a table or array, in place of its header.
        names: class names, as a list from class 0, a mapping from ids, a data.yaml or a names file.
        class_offset: added to every class id.
        class_map: from these classes to the truth's, by id or name: a mapping, or a JSON, YAML or CSV file.
        images: the folder of the images. It gives their sizes, and the image set of a format without one.
        image_sizes: the same without the pixels: {name: (width, height)}, or a JSON or CSV file.
        only_images: for ground truth, the names or ids of the images to score, or a file that lists them.
        image_labels: for ground truth, Open Images' CSV of the classes verified as present or absent.
        hierarchy: for ground truth, Open Images' class hierarchy. Objects also count as their ancestors.
        keep_bad_images: whether an image that is missing or damaged gets an unknown size, and no error.
        task: whose shapes to read, such as "segm". Without it only boxes are read, and an evaluation of
            another task reads the source again.
        role: "truth" or "predictions", for a file that holds both.
        truth: for predictions, their ground truth. Its image sizes help to tell the layout of text rows.
        name: what messages call a source that is not a file.

    Raises:
        InputError: if the source or an option cannot be used.
    """
    options = Options(
        format,
        box_format,
        normalized,
        columns,
        names,
        class_offset,
        class_map,
        images,
        image_sizes,
        only_images,
        image_labels,
        hierarchy,
        keep_bad_images,
    )
    stated = frozenset(option for option, value in vars(options).items() if value is not None)
    if task is not None:
        choose(GEOMETRY, task, "task")
    if isinstance(source, Dataset):
        if stated:
            raise InputError(f"{source!r} is already read. Give {', '.join(sorted(stated))} with its source.")
        return _for_task(source, task)
    role = "predictions" if role is None and truth is not None else role
    return _read(source, name, replace(options, role=role, truth=truth), stated, task)


def _read(source: Source, name: str, options: Options, stated: frozenset[str], task: str | None) -> Dataset:
    options = replace(options, task=task)
    try:
        if isinstance(source, str | os.PathLike):
            format, dataset = readers.read_path(Path(source), options)
        else:
            format, dataset = readers.read_object(source, name, options)
    except OSError as error:
        raise unreadable(error.filename or source, error) from None
    dataset = replace(dataset, reading=replace(dataset.reading, format=format, stated=stated, task=task))
    object.__setattr__(dataset, "read_again", partial(_read, source, name, options, stated))
    return dataset


def _for_task(dataset: Dataset, task: str | None) -> Dataset:
    is_for_task = task is None or GEOMETRY[task] == GEOMETRY[dataset.reading.task or "bbox"]
    if dataset.read_again is not None:
        return dataset if is_for_task else dataset.read_again(task=task)
    if (
        not is_for_task
        and task != "bbox"
        and dataset.reading.format
        and dataset.shapes is None
        and len(dataset)
    ):
        raise InputError(
            f"{dataset!r} was read without its shapes, and then changed. "
            f"Read it with task={task!r} before you choose rows or edit it."
        )
    from detect_eval.formats.edited import checked

    return checked(dataset)
