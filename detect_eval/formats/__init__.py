"""Turns files and in-memory objects into Datasets. One module a format."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError
from detect_eval.formats import coco

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Mapping[str, Any]] | Dataset


def read(source: Source, *, name: str = "the input") -> Dataset:
    """Read ground truth or predictions once, to use them in any number of evaluations.

    Args:
        source: the path of a COCO JSON file, or its content as a dict or a list.
        name: what messages call a source that is not a file.
    """
    if isinstance(source, Dataset):
        return source
    if isinstance(source, str | os.PathLike):
        try:
            return coco.read_file(Path(source))
        except OSError as error:
            raise InputError(f"{source}: cannot be read: {error.strerror}. Check the path.") from None
    if isinstance(source, Mapping | list | tuple):
        return coco.read_objects(source, name)
    raise InputError(f"{name} must be a path, a dict, a list or a Dataset, not {type(source).__name__}.")
