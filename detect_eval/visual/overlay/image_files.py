"""Finds, reads and writes image files. Python opens them, since OpenCV cannot open every path."""

import os
from collections import Counter, defaultdict
from math import isnan
from pathlib import Path

import numpy as np

from detect_eval.dataset import Images
from detect_eval.errors import InputError, show, show_some
from detect_eval.output import replacing
from detect_eval.sharing import cached_property
from detect_eval.visual.common.file_names import SUFFIXES, Parts, image_name, without_suffix
from detect_eval.visual.overlay.opencv import cv2
from detect_eval.visual.overlay.pixels import Pixels, as_pixels


def check_size(pixels: Pixels, images: Images, image: int, place: object) -> None:
    if not _has_size(pixels, images, image) and images.sizes is not None:
        width, height = images.sizes[image]
        raise InputError(
            f"{place} is {pixels.shape[1]}x{pixels.shape[0]} pixels, but image "
            f"{show(images.ids.item(image))} is annotated as {width:g}x{height:g}. "
            "Use the image that was annotated, or correct the size."
        )


def _has_size(pixels: Pixels, images: Images, image: int) -> bool:
    stated = [] if images.sizes is None else images.sizes[image].tolist()
    # Some exporters write 0 for a size that they do not know.
    return all(
        isnan(side) or side in (0, real) for side, real in zip(stated, pixels.shape[1::-1], strict=False)
    )


def read_image(path: Path, images: Images, image: int) -> Pixels:
    """Upright by its EXIF tag, unless only the pixels as stored have the annotated size."""
    try:
        content = np.frombuffer(path.read_bytes(), np.uint8)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None

    def decode(flags: int) -> Pixels:
        try:
            decoded = cv2.imdecode(content, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | flags)
        except cv2.error:
            decoded = None
        if decoded is None:
            raise InputError(f"{path} is damaged, or is no image that OpenCV reads. Save it as JPEG or PNG.")
        return as_pixels(decoded)

    pixels = decode(0)
    if not _has_size(pixels, images, image):
        pixels = decode(cv2.IMREAD_IGNORE_ORIENTATION)
        check_size(pixels, images, image, path)
    return pixels


def encode(pixels: Pixels, suffix: str) -> bytes:
    is_done, content = cv2.imencode(suffix, pixels)
    if not is_done:
        raise InputError(f"{pixels.shape[1]}x{pixels.shape[0]} pixels cannot be saved as {suffix}.")
    return content.tobytes()


def write_image(path: Path, pixels: Pixels) -> None:
    content = encode(pixels, path.suffix)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


class ImageFolder:
    """The files of a data set's images, each known by its index. Threads may share one."""

    def __init__(self, folder: str | os.PathLike[str], images: Images, skip: Path | None = None) -> None:
        """`skip` is a folder that is not searched, such as that of the output."""
        self.folder, self.images, self._skip = Path(folder), images, skip and os.path.realpath(skip)
        if not os.path.isdir(self.folder):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
            raise InputError(f"{self.folder} is not a folder. Give the folder that holds the images.")

    def read(self, image: int) -> Pixels:
        """Raises an InputError that names an image that is missing, unreadable or of another size."""
        return read_image(self.find(image), self.images, image)

    def find(self, image: int) -> Path:
        """The file of that name, or else the one whose path ends like the name, with any image suffix."""
        name = image_name(self.images, image)
        if os.path.isfile(path := self.folder / name):  # noqa: PTH113 - as above
            return path
        parts = without_suffix(name)
        found = self._by_ending.get(parts, [])
        # Leading folders may be from another machine, but must stay if they tell two images apart.
        while not found and len(parts) > 1 and self._name_endings[parts[1:]] == 1:
            parts = parts[1:]
            found = [path for path in self._by_ending.get(parts, []) if len(path.parts) == len(parts)]
        found = [path for path in found if name.endswith(path.suffix)] or found
        if len(found) > 1:
            paths = show_some(map(str, sorted(found)))
            raise InputError(
                f"{show(name)} could be any of {paths} in {self.folder}. Give a narrower folder."
            )
        if not found:
            raise InputError(f"{show(name)} is not in {self.folder}. Add it, or give the folder that has it.")
        return self.folder / found[0]

    @cached_property
    def _by_ending(self) -> dict[Parts, list[Path]]:
        paths = defaultdict(list)
        seen = {self._skip}
        for folder, subfolders, names in os.walk(self.folder, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                subfolders.clear()
                continue
            seen.add(real)
            inside = Path(folder).relative_to(self.folder)
            for path in (inside / name for name in names):
                if path.suffix.lower() in SUFFIXES:
                    for ending in _endings(str(path)):
                        paths[ending].append(path)
        return paths

    @cached_property
    def _name_endings(self) -> Counter[Parts]:
        names = (image_name(self.images, image) for image in range(len(self.images)))
        return Counter(ending for name in names for ending in _endings(name))


def _endings(name: str) -> list[Parts]:
    parts = without_suffix(name)
    return [parts[first:] for first in range(len(parts))]
