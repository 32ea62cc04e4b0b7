"""Keeps a command from writing over what it reads."""

import os
from collections.abc import Iterable
from pathlib import Path

from detect_eval.cli.reading import ImageOptions
from detect_eval.errors import InputError

ANNOTATION_SUFFIXES = (".csv", ".gz", ".json", ".tsv", ".txt", ".xml")


def refuse_overwriting(out: Path, inputs: ImageOptions, arguments: Iterable[str]) -> None:
    """`arguments` are the paths of the truth and the predictions. Links to them count as they do."""
    from detect_eval.ids import IMAGE_EXTENSIONS

    if not os.path.exists(out):  # noqa: PTH110 (Path's raises for a name that is too long)
        return
    given = [Path(argument) for argument in arguments if os.path.exists(argument)]  # noqa: PTH110
    options = [value for value in vars(inputs).values() if isinstance(value, Path) and os.path.exists(value)]  # noqa: PTH110
    is_image = (
        out.suffix[1:].lower() in IMAGE_EXTENSIONS
        and inputs.images is not None
        and _lies_in(out, inputs.images)
    )
    if is_image or any(map(out.samefile, given + options)) or any(_belongs_to(out, path) for path in given):
        raise InputError(f"{out} is an input, and would be overwritten. Choose another place for the output.")


def _belongs_to(out: Path, source: Path) -> bool:
    """Whether it is one of a folder's annotations, or a file that a YOLO data set refers to."""
    from detect_eval.formats.file_sets import YAML_SUFFIXES
    from detect_eval.formats.files import read_bytes
    from detect_eval.formats.readers.yolo.project import NAMES_FILES

    if source.is_dir():
        return out.name in NAMES_FILES or (
            out.suffix.lower() in ANNOTATION_SUFFIXES and _lies_in(out, source)
        )
    if source.suffix.lower() in YAML_SUFFIXES and out.suffix == ".txt":
        return "labels" in out.resolve().parts[-3:] or os.fsencode(out.name) in read_bytes(source)
    return False


def _lies_in(out: Path, folder: Path) -> bool:
    return any(path.is_relative_to(folder.resolve()) for path in (out.resolve(), out.parent.resolve()))
