"""Writes many pictures into one folder, on threads, and never over a source image."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detect_eval.dataset import Images
from detect_eval.errors import InputError, show
from detect_eval.progress import track
from detect_eval.threads import map_in_order
from detect_eval.visual.common.file_names import output_names, safe_stem
from detect_eval.visual.overlay.examples import KINDS, Choice, worst_images
from detect_eval.visual.overlay.image_files import ImageFolder, write_image
from detect_eval.visual.overlay.picture import Look, annotate
from detect_eval.visual.overlay.pixels import Pixels
from detect_eval.visual.overlay.scene import Scenes
from detect_eval.visual.overlay.sheets import CROPS, make_sheet
from detect_eval.visual.overlay.two_models import Pair, differences


class Written(NamedTuple):
    pictures: list[dict[str, Any]]
    """Each file's name and what it shows."""
    problems: list[str]
    """A message for each image that could not be used."""


class Writer:
    def __init__(self, source: Path, out: Path, images: Images) -> None:
        self.folder, self.out = ImageFolder(source, images, skip=out), out
        if os.path.realpath(out) == os.path.realpath(source):
            raise InputError(f"{out} is the folder of the source images. Write the pictures to another.")
        if not images.has_ids and Path(os.path.realpath(out)).is_relative_to(os.path.realpath(source)):
            raise InputError(
                f"{out} lies in {source}, so later runs would score the pictures as images without objects. "
                "Write them outside that folder."
            )

    def pictures(
        self,
        models: Mapping[str, Scenes],
        choice: Choice,
        look: Look,
        *,
        only: Sequence[int] | None = None,
        worst: int | None = None,
        as_png: bool = False,
    ) -> Written:
        """A picture for each chosen image. With two models, the worst images are those that differ most."""
        first, pair = next(iter(models.values())), Pair(models) if len(models) > 1 else None
        order = np.concatenate([worst_images(scenes, choice) for scenes in models.values()])
        images = list(dict.fromkeys((order if only is None else order[np.isin(order, only)]).tolist()))
        names = output_names(self.folder.images, as_png)
        if worst is not None:
            images = (pair.most_different(images) if pair else images)[:worst]
            for rank, image in enumerate(images, 1):
                names[image] = f"{rank:0{len(str(len(images)))}}-{names[image]}"
        self._check_targets(names[image] for image in images)

        def paint(pixels: Pixels, image: int) -> tuple[Pixels, dict[str, int]]:
            if pair:
                sides = pair.marks(image)
                return pair.picture(pixels, sides, look), {"differences": differences(*sides)}
            marks = first.marks(image)
            counts = Counter(mark.outcome for mark in marks)
            return annotate(pixels, marks, first.settings, look), {
                key.lower(): counts[key] for key in ("TP", "FP", "FN")
            }

        def write(image: int) -> dict[str, Any] | str:
            try:
                pixels = self.folder.read(image)
            except InputError as error:
                return str(error)
            picture, counts = paint(pixels, image)
            write_image(self.out / names[image], picture)
            return {"file": names[image], "image_id": self.folder.images.ids.item(image)} | counts

        written = Written([], [])
        with track("Drawing", len(images)) as advance:
            for outcome in map_in_order(write, images):
                if isinstance(outcome, str):
                    written.problems.append(outcome)
                else:
                    written.pictures.append(outcome)
                advance(1)
        return written

    def sheets(self, scenes: Scenes, choice: Choice, count: int | None = None) -> Written:
        """A contact sheet of the chosen error type or cell, or else one for each type that occurs."""
        choices = [choice] if choice.error or choice.cell else [replace(choice, error=kind) for kind in KINDS]
        names = [_sheet_name(each) for each in choices]
        self._check_targets(names)
        pictures, problems = [], []
        for each, name in zip(choices, names, strict=True):
            sheet = make_sheet(scenes, self.folder, each, count or CROPS)
            problems += sheet.problems
            if sheet.shown:
                write_image(self.out / name, sheet.picture)
                pictures.append({"file": name, "crops": sheet.shown, "examples": sheet.total})
        return Written(pictures, list(dict.fromkeys(problems)))

    def _check_targets(self, names: Iterable[str]) -> None:
        """Refuse before anything is written, if a picture would replace any image of the data set."""
        existing = {identity: name for name in names if (identity := _identity(self.out / name))}
        whole = self.folder.images.whole
        folder = self.folder if whole is None else ImageFolder(self.folder.folder, whole, skip=self.out)
        for image in range(len(folder.images) if existing else 0):
            try:
                source = _identity(folder.find(image))
            except InputError:
                continue
            if source in existing:
                name = show(existing[source])
                raise InputError(
                    f"{name} in {self.out} is a source image. Write the pictures to another folder."
                )


def _sheet_name(choice: Choice) -> str:
    subject = choice.error or "{}-as-{}".format(*choice.cell or ())
    return safe_stem(f"sheet-{subject}" + ("" if choice.label is None else f"-{choice.label}")) + ".png"


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None
