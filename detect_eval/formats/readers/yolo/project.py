"""What lies around a folder of YOLO labels: a data.yaml or names file, and the images."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from detect_eval.dataset import Dataset, Images
from detect_eval.errors import InputError, show
from detect_eval.formats.cells import named_images
from detect_eval.formats.file_sets import YAML_SUFFIXES, Files, files_under, suffix_of
from detect_eval.formats.files import read_text
from detect_eval.formats.numerals import whole_number
from detect_eval.formats.options import Options
from detect_eval.formats.options.classes import with_names
from detect_eval.formats.options.images import images_in, with_images
from detect_eval.formats.options.side_files import load_yaml, read_names
from detect_eval.formats.readers.yolo.shapes import Skeleton
from detect_eval.ids import without_extension
from detect_eval.structs import struct

SETTINGS_FILES = ("data.yaml", "dataset.yaml", "data.yml")
NAMES_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


@struct
class Project:
    labels: Files
    settings: dict[str, Any]
    names_file: Path | None
    image_folder: Path | None
    image_list: Images | None = None
    """The split's images, where data.yaml lists them in a file."""

    @classmethod
    def of(cls, files: Files, options: Options) -> "Project":
        if files.suffix in YAML_SUFFIXES:
            return cls._of_settings(files.path)
        folder = Path(os.path.abspath(files.folder))  # noqa: PTH100 (links must stay as the user laid them)
        nearby = [folder, *folder.parents][:3]
        settings_file = _first_file(nearby, SETTINGS_FILES)
        if isinstance(options.names, str | os.PathLike) and suffix_of(str(options.names)) in YAML_SUFFIXES:
            settings_file = Path(options.names)
        settings = _settings(settings_file) if settings_file else {}
        names_file = settings_file if settings.get("names") else _first_file(nearby[:2], NAMES_FILES)
        twin = _swapped(folder, "labels", "images")
        return cls(
            files, settings, names_file, (twin if twin.is_dir() else folder) if files.is_folder else None
        )

    @classmethod
    def _of_settings(cls, path: Path) -> "Project":
        """The validation split."""
        settings = _settings(path)
        split = settings.get("val") or settings.get("valid") or settings.get("validation")
        split = split[0] if isinstance(split, list) and len(split) == 1 else split
        if not isinstance(split, str):
            raise InputError(
                f'{path}: "val" is {show(split)}, not one folder or list. Name the folder of labels.'
            )
        split, root = split.replace("\\", "/"), settings.get("path")
        roots = [path.parent / root, path.parent] if isinstance(root, str) else [path.parent]
        # Roboflow writes ../valid/images for a folder that lies beside the file.
        places = [root / name for root in roots for name in (split, split.removeprefix("../"))]
        if split.startswith("/") or split[1:3] == ":/":  # as on the machine where the data set was made
            places.append(path.parent.joinpath(*split.rstrip("/").split("/")[-2:]))
        names_file = path if settings.get("names") else None
        for place in places:
            if place.is_file():
                labels, folder, images = _listed_in(place)
                return cls(labels, settings, names_file, folder, images)
            if (folder := _swapped(place, "images", "labels")).is_dir():
                names = [name for name in files_under(folder) if suffix_of(name) == ".txt"]
                labels = Files(folder, names, str(folder), True)
                return cls(labels, settings, names_file, place if place.is_dir() else None)
        raise InputError(f'{path}: no labels are found for "val", {show(split)}. Name the folder of labels.')

    @property
    def is_evident(self) -> bool:
        """Whether the surroundings show that these are YOLO's files."""
        return self.names_file is not None or "labels" in self.labels.folder.absolute().parts[-2:]

    @property
    def skeleton(self) -> Skeleton | None:
        shape = self.settings.get("kpt_shape")
        sides = [whole_number(str(side)) or 0 for side in shape] if isinstance(shape, list) else []
        return Skeleton(*sides) if len(sides) == 2 and 0 < sides[0] < 2**29 and sides[1] in (2, 3) else None

    def applied_to(self, dataset: Dataset, options: Options) -> Dataset:
        """With the names and images found here, unless the options give others."""
        if self.image_folder and options.images is None and options.image_sizes is None:
            images = self.image_list or images_in(self.image_folder)
            if len(images):
                is_image_set = bool(self.settings) and options.role != "predictions"
                dataset = with_images(dataset, images, self.image_folder, is_image_set, options)
        if self.names_file is None or options.names is not None or (options.class_offset or 0) < 0:
            return dataset
        try:
            where = str(self.names_file)
            names = read_names(self.settings if self.settings.get("names") else self.names_file, where)[0]
            return with_names(dataset, names, where, options)
        except InputError as error:  # a detector may know more classes than the data set beside its output
            return replace(dataset, unfit={**dataset.unfit, "truth": str(error)})


def _listed_in(listing: Path) -> tuple[Files, Path, Images]:
    """From a file with an image's path a line: the labels, the folder of all the images, and those."""
    lines = dict.fromkeys(line.strip() for line in read_text(listing).splitlines() if line.strip())
    paths = [(listing.parent / line).absolute() for line in lines]
    folder = Path(os.path.commonpath([image.parent for image in paths] or [listing.parent]))
    images = named_images([image.relative_to(folder).as_posix() for image in paths])
    labels = _swapped(folder, "images", "labels")
    if any("images" in name.split("/")[:-1] for name in images.texts):
        raise InputError(f"{listing} lists images from several folders called images. List those of one.")
    names = (f"{without_extension(image)}.txt" for image in images.texts)
    if not (found := [name for name in names if (labels / name).is_file()]):
        raise InputError(f"{listing}: its images have no labels in {labels}. Name the folder of labels.")
    return Files(labels, found, str(labels), True), folder, images


def _first_file(folders: list[Path], names: tuple[str, ...]) -> Path | None:
    return next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)


def _settings(path: Path) -> dict[str, Any]:
    settings = load_yaml(path)
    return settings if isinstance(settings, dict) else {}


def _swapped(folder: Path, old: str, new: str) -> Path:
    """The path with its last folder called `old` renamed, which is how YOLO pairs images and labels."""
    parts = list(folder.parts)
    if old in parts[-3:]:
        parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)
