"""An image's size from its header, as a viewer shows it: turned where EXIF says so."""

import warnings
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from detect_eval.dataset import Floats
from detect_eval.errors import InputError
from detect_eval.formats.file_sets import in_batches
from detect_eval.sharing import settings_lock

EXIF_ORIENTATION, QUARTER_TURNS = 0x0112, (5, 6, 7, 8)
JPEG_START, JPEG_EXIF, JPEG_SCAN = b"\xff\xd8", 0xE1, 0xDA
JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def measure(folder: Path, names: Sequence[str], are_needed: bool) -> Floats:
    """(images, 2) width and height. An unreadable image is an error if sizes are needed, and else NaN."""
    sizes = []
    with settings_lock, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about pixels and tags, which are not read
        for name in chain.from_iterable(in_batches(names, 100, f"Measuring {folder}")):
            try:
                with open(f"{folder}/{name}", "rb") as file:  # noqa: PTH123 (a Path costs as much as the header)
                    (width, height), exif = _jpeg_header(file) or _other_header(file)
                sizes.append((height, width) if exif and _is_turned(exif) else (width, height))
            except (OSError, ValueError, SyntaxError) as error:
                if are_needed:
                    cause = f"its size cannot be read: {error}. Replace it, or pass --image-sizes."
                    raise InputError(f"{folder / name}: {cause}") from None
                sizes.append((0, 0))
    measured = np.array(sizes, float).reshape(-1, 2)
    return np.where(measured > 0, measured, np.nan)


def _jpeg_header(file: BinaryIO) -> tuple[tuple[int, int], bytes] | None:
    """Hops from segment to segment. Pillow decodes each, which would double the time of a YOLO read."""
    if file.read(2) != JPEG_START:
        return None
    size, exif = None, b""
    while len(head := file.read(4)) == 4 and head[0] == 0xFF and (length := head[2] << 8 | head[3]) >= 2:
        if head[1] == JPEG_SCAN:
            return (size, exif) if size and all(size) else None
        if head[1] == 0xFF:  # padding
            break
        body = file.read(length - 2)
        if head[1] in JPEG_FRAMES:
            size = int.from_bytes(body[3:5]), int.from_bytes(body[1:3])
        elif head[1] == JPEG_EXIF and not exif and body.startswith(b"Exif\0\0"):
            exif = body
    return None


def _other_header(file: BinaryIO) -> tuple[tuple[int, int], bytes]:
    from PIL import Image, UnidentifiedImageError

    try:
        # Pillow turns a TIFF's size itself. Its getexif would decode a whole PNG in search of a tag.
        with Image.open(file) as image:
            return image.size, image.info.get("exif", b"")
    except UnidentifiedImageError:
        raise ValueError("it is damaged, or not a common kind of image") from None
    except Image.DecompressionBombError:
        raise ValueError(f"it is past the limit of {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels") from None


def _is_turned(exif: bytes) -> bool:
    from PIL import Image

    tags = Image.Exif()
    try:
        tags.load(exif)
        return tags.get(EXIF_ORIENTATION) in QUARTER_TURNS
    except Exception:  # Pillow raises many kinds for damaged tags, which viewers ignore too
        return False
