"""What images are called, and names for their pictures that are distinct and stay inside one folder."""

import re
import unicodedata
from collections import Counter
from pathlib import PurePosixPath

from detect_eval.dataset import Images

LONGEST_STEM = 180
"""In bytes, which leaves room for a rank and an id within the 255 of most file systems."""

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff<>:"/\\|?*]|^[.-]')
_DEVICE = re.compile(r"^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.IGNORECASE)


LOSSLESS = {".bmp", ".gif", ".pgm", ".png", ".ppm", ".tif", ".tiff"}
SUFFIXES = LOSSLESS | {".avif", ".jp2", ".jpeg", ".jpg", ".webp"}

Parts = tuple[str, ...]


def image_name(images: Images, image: int) -> str:
    """The file name, or the id where there is none."""
    name = None if images.names is None else images.names[image]
    return str(name or images.ids[image])


def without_suffix(name: str) -> Parts:
    """Folders and stem, however the system that wrote the name spells them."""
    path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
    return (*path.parts[:-1], path.stem if path.suffix.lower() in SUFFIXES else path.name)


def safe_stem(text: str, longest: int = LONGEST_STEM) -> str:
    """A plain file name on any system. The end of a long one is kept, since that is where names differ."""
    end = text.encode(errors="replace")[-longest:].decode(errors="ignore")
    return _DEVICE.sub("_", _UNSAFE.sub("_", end)) or "_"


def output_names(images: Images, as_png: bool = False) -> list[str]:
    """A distinct file name for each image of the data set, so that it is the same whichever are drawn."""
    names = [image_name(images, image) for image in range(len(images))]
    stems = [safe_stem(without_suffix(name)[-1]) for name in names]
    uses = Counter(map(_as_compared, stems))
    distinct = []
    for name, stem, id_ in zip(names, stems, images.ids.tolist(), strict=True):
        if uses[_as_compared(stem)] > 1:
            stem = f"{stem}-{safe_stem(str(id_), 40)}"
            first, attempt = stem, 1
            while _as_compared(stem) in uses:
                attempt += 1
                stem = f"{first}-{attempt}"
            uses[_as_compared(stem)] = 1
        suffix = name[name.rfind(".") :]
        if as_png or suffix.lower() in LOSSLESS:
            suffix = ".png"
        distinct.append(stem + (suffix if suffix.lower() in (".jpg", ".jpeg", ".png") else ".jpg"))
    return distinct


def _as_compared(stem: str) -> str:
    """macOS and Windows take names that differ only in case or in composed accents for one."""
    return unicodedata.normalize("NFC", stem.casefold())
