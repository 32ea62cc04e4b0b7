"""The UTF-8 bytes of a JSON document, read in blocks."""

import codecs
import io
import json
from pathlib import Path
from typing import BinaryIO

from detect_eval.errors import InputError
from detect_eval.kernels.json_scan import DEEPEST_NESTING, PADDING
from detect_eval.structs import struct


@struct
class JsonSource:
    name: str
    content: Path | bytes
    size: int
    start: int = 0
    """Where the text starts, past any byte order mark."""

    @classmethod
    def of_file(cls, path: Path) -> "JsonSource":
        """A regular UTF-8 file stays on disk. A pipe, or text in another Unicode encoding, is read whole."""
        with path.open("rb") as file:
            head = file.read(4)
            encoding = json.detect_encoding(head)
            if path.is_file() and encoding.startswith("utf-8"):
                return cls(str(path), path, path.stat().st_size, len(codecs.BOM_UTF8) * (encoding != "utf-8"))
            return cls.of_bytes(str(path), head + file.read())

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> "JsonSource":
        if (encoding := json.detect_encoding(data)) != "utf-8":
            data = data.decode(encoding, errors="replace").encode()
        return cls(name, data, len(data))

    def _open(self, offset: int) -> BinaryIO:
        file = io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")
        file.seek(offset)
        return file

    def read(self, offset: int, size: int) -> bytes:
        with self._open(offset) as file:
            return file.read(size)

    def fill(self, buffer: bytearray, offset: int) -> int:
        """Read as much as fits before the scanner's padding, and return the length."""
        with self._open(offset) as file:
            length: int = file.readinto(memoryview(buffer)[:-PADDING])  # type: ignore[attr-defined]
        buffer[length : length + PADDING] = bytes(PADDING)
        return length

    def syntax_error(self, context: str, since: int, fault: int, record: str | None = None) -> InputError:
        """Let json word a fault. `context` stands for the valid text before `since`."""
        snippet = self.read(since, fault - since + 64).decode("latin-1")  # one character a byte
        cause = f"it nests deeper than the limit of {DEEPEST_NESTING} levels"
        try:
            json.loads(context + snippet, parse_int=len)
        except json.JSONDecodeError as error:
            if since + error.pos - len(context) <= fault:
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
        except RecursionError:
            pass
        if fault >= self.size:
            cause, remedy = "the file ends too soon", "It may be cut off: write or copy it again."
        else:
            remedy = f"Correct the text near {self.read(fault, 24).decode(errors='replace')!r}."
        line, column = self._line_and_column(fault)
        where = f"line {line}, column {column}"
        return InputError(f"{record or self.name}: not valid JSON at {where}: {cause}. {remedy}")

    def _line_and_column(self, offset: int) -> tuple[int, int]:
        line, line_start = 1, self.start
        for at in range(0, offset, 1 << 20):
            block = self.read(at, min(1 << 20, offset - at))
            if b"\n" in block:
                line, line_start = line + block.count(b"\n"), at + block.rindex(b"\n") + 1
        return line, offset - line_start + 1
