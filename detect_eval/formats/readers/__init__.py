"""One module a format, with the format's name and a line in `listing.FORMATS`. Each defines:

recognises(files)       whether these are evidently in its format
read(files, options)    the Dataset, finished by `completion.complete`
"""

import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError, choose, show, show_some
from detect_eval.formats.coco import SECTIONS
from detect_eval.formats.file_sets import YAML_SUFFIXES, Files, files_under, grouped_by_suffix, is_companion
from detect_eval.formats.options import Options
from detect_eval.formats.readers import coco
from detect_eval.listing import FORMATS, JSON, TABLE, TEXT, XML

SPLITS = {"train", "val", "valid", "validation", "test"}


def _reader(format: str) -> ModuleType:
    return import_module(f"{__name__}.{format.replace('-', '_')}")


def _may_be_title(files: Files) -> bool:
    """Whether a bracket at the start may open a title, such as [run 3], and not JSON's records."""
    return files.suffix in TABLE + TEXT and not re.match(r"""\[?\s*\{\s*["'}]|\[\s*]\s*$""", files.head)


def _recognised(files: Files) -> str:
    """Or nothing. Loading a reader takes as long as a small job, so only those that could fit are asked."""
    start, is_yaml = files.head[:1], files.suffix in YAML_SUFFIXES
    is_markup = start in ("{", "[", "<") and not _may_be_title(files)
    could_be = {
        JSON: is_markup and start != "<",
        XML: start == "<",
        TABLE: not is_markup and len(files.paths) == 1 and not is_yaml,
        TEXT: files.suffix in TEXT or is_yaml,
    }
    fitting = (format for format, suffixes in FORMATS.items() if could_be[suffixes])
    return next((format for format in fitting if _reader(format).recognises(files)), "")


def read_path(path: Path, options: Options) -> tuple[str, Dataset]:
    """The name of the format, and the Dataset."""
    if options.format is not None:
        choose(dict.fromkeys(sorted(FORMATS)), options.format, "format")
    if path.is_dir():
        format, files = _in_folder(path, options)
    else:
        files = Files.of_file(path)
        format = options.format or _recognised(files) or _by_default(files, options)
    if options.columns is not None and format != "csv":
        raise InputError(f"{options.flag('columns')} is for tables, but {path} is read as {format}.")
    return format, _reader(format).read(files, options)


def _by_default(files: Files, options: Options) -> str:
    """The reader that can best say what is wrong with a file that none recognises."""
    is_table = files.suffix in TABLE or options.columns is not None
    if files.suffix in JSON or (
        files.head.startswith(("{", "[")) and not (is_table and _may_be_title(files))
    ):
        return "coco"
    if is_table:
        return "csv"
    raise _unknown_content(files, options)


def _unknown_content(files: Files, options: Options) -> InputError:
    cause = f"its text starts with {show(files.head[:40])}" if files.head else "it is empty"
    return _unknown_format(files.head_path, cause, options)


def _unknown_format(name: object, cause: str, options: Options) -> InputError:
    return InputError(
        f"{name} is in no format that is recognised: {cause}. Check the path, or pass "
        f"{options.flag('format')} with one of {', '.join(sorted(FORMATS))}."
    )


def _in_folder(folder: Path, options: Options) -> tuple[str, Files]:
    by_suffix = grouped_by_suffix(files_under(folder))
    if not by_suffix and options.role == "predictions":  # what a detector that found nothing leaves
        return "text", Files(folder, [], str(folder), True)
    formats = [options.format] if options.format else FORMATS
    suffixes = {suffix for format in formats for suffix in FORMATS[format]}
    groups = [
        Files(folder, names, str(folder), True) for suffix, names in by_suffix.items() if suffix in suffixes
    ]
    found = [(format, files) for files in groups if (format := options.format or _recognised(files))]
    if len(found) > 1:  # an export's notes and lists of images are no second format
        found = [entry for entry in found if entry[1].head and not all(map(is_companion, entry[1].relative))]
    if not found:
        if len(groups) == 1 and len(groups[0].paths) == 1:
            return _by_default(groups[0], options), groups[0]
        if groups:
            raise _unknown_content(groups[0], options)
        raise _unknown_format(folder, f"it holds {show_some(by_suffix) or 'no'} files", options)
    if len(found) > 1:
        held = " and ".join(f"{format} ({files.relative[0]})" for format, files in found)
        raise InputError(f"{folder} holds {held}. Name one file or folder, or pass {options.flag('format')}.")
    format, files = found[0]
    names = files.relative if files.has_folders else []
    if len(splits := SPLITS & {part for name in names for part in name.split("/")[:-1]}) > 1:
        raise InputError(f"{folder} holds the splits {', '.join(sorted(splits))}. Name the folder of one.")
    return format, files.narrowed()


def read_object(source: Any, name: str, options: Options) -> tuple[str, Dataset]:
    if isinstance(source, Mapping):
        is_coco = not source or bool(source.keys() & SECTIONS.keys())
    else:
        is_coco = isinstance(source, list | tuple) and options.columns is None
    allowed = ["coco", "ultralytics"] if is_coco else []
    if options.format not in [None, *allowed]:
        raise InputError(
            f"{name} is not a file, so its format cannot be {show(options.format)}. Leave it out."
        )
    if is_coco:
        return options.format or "coco", coco.read_objects(source, name, options)
    from detect_eval.formats.tables import in_memory

    return "table", in_memory.read(source, name, options)
