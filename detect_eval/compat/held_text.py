"""A JSON file's text, kept in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detect_eval.errors import InputError
from detect_eval.formats.json_source import JsonSource
from detect_eval.kernels.json_scan import PADDING
from detect_eval.threads import map_in_order

BYTES_PER_TASK = 1 << 23


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldText(JsonSource):
    """An array and not bytes, because several threads fill it, and numpy asks for large pages."""

    text: NDArray[np.uint8]

    def read(self, offset: int, size: int) -> bytes:
        return self.text[offset : offset + size].tobytes()

    def fill(self, buffer: bytearray, offset: int) -> int:
        part, window = self.text[offset : offset + len(buffer) - PADDING], np.frombuffer(buffer, np.uint8)
        window[: len(part)], window[len(part) : len(part) + PADDING] = part, 0
        return len(part)


def hold(path: Path) -> JsonSource:
    source = JsonSource.of_file(path)
    if isinstance(source.content, bytes):
        return source
    text = np.empty(source.size, np.uint8)

    def read_part(offset: int) -> int:
        with path.open("rb") as file:
            file.seek(offset)
            return file.readinto(text[offset : offset + BYTES_PER_TASK].data)

    offsets = range(0, len(text), BYTES_PER_TASK)
    if sum(map_in_order(read_part, offsets) if len(offsets) > 1 else map(read_part, offsets)) < len(text):
        raise InputError(f"{path} changed while it was read. Try again once it is complete.")
    return HeldText(source.name, b"", source.size, source.start, text=text)
