"""Files as bytes, text and parsed JSON, with the limits on what they may expand to."""

import json
from pathlib import Path
from typing import Any

from detect_eval.errors import InputError
from detect_eval.formats.columns import INTEGER
from detect_eval.formats.json_document import read_document
from detect_eval.formats.json_source import JsonSource

GZIP_MAGIC = b"\x1f\x8b"
LARGEST_UNPACKED_BYTES = 8 << 30
ALWAYS_UNPACKED_BYTES = 64 << 20
HIGHEST_COMPRESSION = 200  # annotations shrink about 5 to 20 times


def unreadable(path: object, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be read: {error.strerror or error}. Check the path.")


def read_bytes(path: str | Path) -> bytes:
    try:
        return unpacked(Path(path).read_bytes(), path)
    except OSError as error:
        raise unreadable(path, error) from None


def unpacked(data: bytes, path: str | Path) -> bytes:
    return _gunzipped(data, path) if data[:2] == GZIP_MAGIC else data


def _gunzipped(packed: bytes, path: str | Path) -> bytes:
    import gzip
    import io
    import zlib

    stream, whole = io.BytesIO(packed), io.BytesIO()
    try:
        with gzip.open(stream) as file:
            while block := file.read(1 << 22):
                whole.write(block)
                limit = max(HIGHEST_COMPRESSION * stream.tell(), ALWAYS_UNPACKED_BYTES)
                if whole.tell() > min(limit, LARGEST_UNPACKED_BYTES):
                    raise InputError(
                        f"{path} unpacks to more than the limit of {HIGHEST_COMPRESSION} times its size, or "
                        f"{LARGEST_UNPACKED_BYTES >> 30} GiB. If that is right, unpack it first."
                    )
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}. Write or copy it again.") from None
    return whole.getvalue()


def decoded(data: bytes, encoding: str | None = None) -> str:
    """Bytes that are not text become U+FFFD, since they do no harm in a field that is not used."""
    return data.decode(encoding or json.detect_encoding(data), "replace")


def as_utf8(data: bytes, encoding: str | None = None) -> bytes:
    """The same as bytes. ASCII is spared two copies, unless zeros show it to be UTF-16."""
    is_plain = encoding is None and data.isascii() and 0 not in data[:2]
    return data if is_plain else decoded(data, encoding).encode()


def read_text(path: str | Path) -> str:
    return decoded(read_bytes(path))


def parse_json(data: bytes, name: str) -> Any:
    try:
        return json.loads(decoded(data), object_hook=lambda record: record)  # in which Ctrl-C can act
    except (ValueError, RecursionError) as error:
        read_document(JsonSource.of_bytes(name, data), {"id": INTEGER}, {})  # words the fault and its place
        raise InputError(f"{name}: not valid JSON: {error}. Correct it.") from None
