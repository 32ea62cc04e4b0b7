"""A JSON file's text: keeping it in memory, and a look at its first record."""

import json
from dataclasses import field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.errors import InputError
from detect_eval.formats.json_source import JsonSource
from detect_eval.kernels.json_scan import PADDING
from detect_eval.structs import struct
from detect_eval.threads import map_in_order

BYTES_PER_TASK = 1 << 22


@struct
class HeldText(JsonSource):
    """An array and not bytes, because several threads fill it."""

    text: NDArray[np.uint8] = field(kw_only=True)

    def read(self, offset: int, size: int) -> bytes:
        return self.text[offset : offset + size].tobytes()

    def fill(self, buffer: bytearray, offset: int) -> int:
        part, window = self.text[offset : offset + len(buffer) - PADDING], np.frombuffer(buffer, np.uint8)
        window[: len(part)], window[len(part) : len(part) + PADDING] = part, 0
        return len(part)


def hold(source: JsonSource) -> JsonSource:
    """The same text, whatever becomes of its file."""
    if isinstance(source.content, bytes):
        return source
    text = np.empty(source.size, np.uint8)

    def read_part(offset: int) -> int:
        with source._open(offset) as file:
            return int(file.readinto(text[offset : offset + BYTES_PER_TASK].data))  # type: ignore[attr-defined]

    if sum(map_in_order(read_part, range(0, source.size, BYTES_PER_TASK))) < len(text):
        raise InputError(f"{source.name} changed while it was read. Try again once it is complete.")
    return HeldText(source.name, b"", source.size, source.start, text=text)


def first_record(source: JsonSource) -> dict[str, Any]:
    """The first object of a list. Empty if there is none, which leaves any fault to the reader."""
    size = 0
    while size < source.size:
        size = max(8 * size, 1 << 12)
        head = source.read(source.start, size).decode(errors="replace").lstrip()
        if head.startswith("{"):
            break
        try:
            first = json.JSONDecoder().raw_decode(head[1:].lstrip())[0]
        except (ValueError, RecursionError):
            continue
        return first if isinstance(first, dict) else {}
    return {}
