"""What a user can say about an input. None stands for "not stated"."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

from detect_eval.dataset import TO_XYWH, Dataset, Id, Role
from detect_eval.errors import InputError, choose, show
from detect_eval.structs import struct

PathLike: TypeAlias = str | os.PathLike[str]


def flag(option: str, role: Role | None) -> str:
    """An option of `read` as the command line spells it for this side."""
    return ("--truth-" if role == "truth" else "--") + option.replace("_", "-")


@struct
class Options:
    """The keywords of `read`, which describes them."""

    format: str | None = None
    box_format: str | None = None
    normalized: bool | None = None
    columns: Sequence[str] | None = None
    names: PathLike | Sequence[str] | Mapping[Any, str] | None = None
    class_offset: int | None = None
    class_map: PathLike | Mapping[Any, Id] | None = None
    images: PathLike | None = None
    image_sizes: PathLike | Mapping[Any, Any] | None = None
    only_images: PathLike | Iterable[Id] | None = None
    image_labels: PathLike | None = None
    hierarchy: PathLike | Mapping[str, Any] | None = None
    keep_bad_images: bool | None = None
    task: str | None = None
    role: Role | None = None
    truth: Dataset | None = None

    def __post_init__(self) -> None:
        if self.box_format is not None:
            choose(TO_XYWH, self.box_format, "box_format")
        if self.role is not None:
            choose({"truth": 0, "predictions": 1}, self.role, "role")
        for option, kind, wanted in [
            ("normalized", bool, "True or False"),
            ("class_offset", Integral, "a whole number"),
            ("columns", list | tuple, "a list of names"),
            ("images", str | os.PathLike, "the path of a folder"),
            ("names", os.PathLike | Iterable, "a path, a list or a mapping"),
            ("class_map", str | os.PathLike | Mapping, "a path or a mapping"),
            ("image_sizes", str | os.PathLike | Mapping, "a path or a mapping"),
            ("only_images", os.PathLike | Iterable, "a path or a list"),
            ("image_labels", str | os.PathLike, "the path of a CSV file"),
            ("hierarchy", str | os.PathLike | Mapping, "a path or a mapping"),
            ("truth", Dataset, "what read returned"),
        ]:
            if (value := getattr(self, option)) is not None and not isinstance(value, kind):
                raise InputError(f"{option} must be {wanted}, not {show(value)}.")
        for option in ("image_labels", "hierarchy"):
            if self.role == "predictions" and getattr(self, option) is not None:
                raise InputError(f"{option} describes ground truth. Give it when reading that.")

    def flag(self, option: str) -> str:
        return flag(option, self.role)
