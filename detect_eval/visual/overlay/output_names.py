"""Names for pictures: distinct, and inside their folder whatever the ground truth calls an image."""

import re
import unicodedata
from collections import Counter

from detect_eval.dataset import Images
from detect_eval.visual.overlay.image_files import image_name, without_suffix

LONGEST_STEM = 180
"""In bytes, which leaves room for a rank and an id within the 255 of most file systems."""

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff<>:"/\\|?*]|^[.-]')
_DEVICE = re.compile(r"^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.IGNORECASE)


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
        is_kept = suffix.lower() in (".jpg", ".jpeg", ".png")
        is_lossless = as_png or suffix.lower() in (".bmp", ".gif", ".pgm", ".ppm", ".tif", ".tiff")
        distinct.append(stem + (".png" if is_lossless else suffix if is_kept else ".jpg"))
    return distinct


def _as_compared(stem: str) -> str:
    """macOS and Windows take names that differ only in case or in composed accents for one."""
    return unicodedata.normalize("NFC", stem.casefold())
