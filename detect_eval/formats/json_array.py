"""Reads one JSON array of objects into columns, block by block, on several threads.

A thread cannot know where the first record of its block starts, so it guesses. A guess counts only if
the block before it ends exactly there. Otherwise that block is scanned again from the true position.
"""

import json
import re
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Origin, Rows
from detect_eval.errors import InputError
from detect_eval.formats.columns import RAGGED, Column, Layout, Records, empty_values, new_odd_values
from detect_eval.formats.json_source import JsonSource
from detect_eval.kernels import json_scan
from detect_eval.kernels.json_scan import CLOSED, DAMAGED, FIRST_ODD, MISSING, NOT_AN_OBJECT, PADDING, PLAIN
from detect_eval.threads import map_in_order

BLOCK_BYTES = 1 << 20
FIRST_BLOCK_BYTES = 1 << 17
OVERHANG_BYTES = 1 << 14  # read past a block, for the record that crosses its end
SHORTEST_USUAL_RECORD = 48
LONGEST_WORD = len("-Infinity")  # a fault this close to the end of a window may be only the cut

_BETWEEN_RECORDS = re.compile(rb"\}[ \t\r\n]*,[ \t\r\n]*\{")


class _Block:
    """Reusable memory for scanning one block, and the outcome of the last scan. Positions are the file's."""

    def __init__(self, source: JsonSource, layout: Layout, block_bytes: int) -> None:
        self.source = source
        self.is_ragged = RAGGED in layout.values()
        rows = block_bytes // SHORTEST_USUAL_RECORD + 1
        shapes = np.array(list(layout.values()), np.int64)
        cell_starts = np.concatenate([[0], np.cumsum(np.maximum(abs(shapes), 1) * rows)])
        cells = np.empty(cell_starts[-1], np.uint64)
        self.values = [part.reshape(rows, -1) for part in np.split(cells, cell_starts[1:-1])]
        self.marks = np.empty((len(layout), rows), np.int32)
        keys = np.array([f'"{key}"' for key in layout], f"S{json_scan.KEY_BYTES}")
        key_bytes = keys.view(np.uint8).reshape(len(layout), -1)
        self.scanner = json_scan.RecordScanner(key_bytes, shapes, cell_starts, cells, self.marks)
        self.allocate(block_bytes + OVERHANG_BYTES)
        self.start = self.offset = self.length = self.status = -1

    def allocate(self, size: int) -> None:
        self.text, self.odd_text = bytearray(size + PADDING), np.empty(size + 1, np.uint8)
        if self.is_ragged:
            self.scanner.number_pool, self.scanner.text_pool = (
                np.empty(size // 2 + 2),
                np.empty(size + 1, np.uint8),
            )

    def scan(self, offset: int, stop: int, guess: bool) -> "_Block":
        """Read the records that start before `stop`: from `offset`, or from a guess just after it."""
        lead = min(OVERHANG_BYTES // 16, offset) if guess else 0
        self.offset, self.start = offset - lead, offset
        self.length = self.source.fill(self.text, self.offset)
        if guess:
            gaps = _BETWEEN_RECORDS.finditer(self.text, 0, self.length)
            self.start = next((self.offset + gap.end() - 1 for gap in gaps if gap.end() > lead), -1)
        if self.start >= 0:
            stop = min(stop - self.offset, self.length)
            self.status = self.scanner.scan(self.text, self.odd_text, self.start - self.offset, stop)
        return self

    @property
    def position(self) -> int:
        return self.offset + int(self.scanner.position)

    @property
    def is_cut(self) -> bool:
        """Whether the scan ran into the end of what was read, and not into a real fault."""
        filled = self.length == len(self.text) - PADDING
        return self.status == DAMAGED and filled and self.scanner.fault + LONGEST_WORD >= self.length


class _GrowingColumn:
    """Touches no memory for a key that is always absent, and keeps no marks for one that is always plain."""

    values: NDArray[Any] | None = None
    marks: Rows | None = None
    only_mark: int | None = None

    def __init__(self, shape: int) -> None:
        self.shape = shape

    def append(
        self, at: int, room: int, values: NDArray[Any], marks: Rows, span: list[int], odd: int
    ) -> None:
        """`span` is the lowest and highest of the marks, and `odd` the shift that makes odd ones global."""
        lowest, highest = span
        if lowest == PLAIN:
            if self.values is None or len(self.values) < room:
                self.values = _moved(self.values, empty_values(room, self.shape), at)
            self.values[at : at + len(marks)] = values.view(self.values.dtype)
        if self.marks is None:
            if lowest == highest < FIRST_ODD and self.only_mark in (None, lowest):
                self.only_mark = lowest
                return
            self.marks = np.empty(room, np.int32)
            self.marks[:at] = self.only_mark or PLAIN
        if len(self.marks) < room:
            self.marks = _moved(self.marks, np.empty(room, np.int32), at)
        self.marks[at : at + len(marks)] = marks + (marks >= FIRST_ODD) * np.int32(odd)

    def finish(self, rows: int) -> Column | None:
        if self.marks is None and self.only_mark in (None, MISSING):
            return None
        if self.values is None or len(self.values) < rows:
            self.values = _moved(self.values, empty_values(rows, self.shape), rows)
        return Column(self.values[:rows], None if self.marks is None else self.marks[:rows])


class _GrowingPool:
    def __init__(self, values: NDArray[Any]) -> None:
        self.values, self.used = values, len(values)

    def append(self, part: NDArray[Any], growth: float) -> int:
        """Returns where the part starts. `growth` is the expected final size over the present one."""
        start, self.used = self.used, self.used + len(part)
        if self.used > len(self.values):
            self.values = _moved(self.values, np.empty(int(self.used * growth) + 1, part.dtype), start)
        self.values[start : self.used] = part
        return start


def _moved(old: NDArray[Any] | None, new: NDArray[Any], rows: int) -> NDArray[Any]:
    if old is not None:
        new[: min(rows, len(old))] = old[:rows]
    return new


class _ArrayReader:
    def __init__(self, source: JsonSource, start: int, layout: Layout, origin: Origin) -> None:
        self.source, self.layout, self.origin = source, layout, origin
        self.start = self.position = start
        self.closed = self.has_other_keys = False
        self.rows = self.room = 0
        self.columns = [_GrowingColumn(shape) for shape in layout.values()]
        self.odd_values = new_odd_values()
        self.number_pool = _GrowingPool(np.empty(0))
        self.text_pool = _GrowingPool(np.zeros(1, np.uint8))
        self.idle: list[_Block] = []
        # Memory costs time when it is first touched, which only a long file repays.
        self.block_bytes = min(max(source.size // 64, 2 * FIRST_BLOCK_BYTES), BLOCK_BYTES)

    def read(self) -> None:
        # Most arrays are short, or the file is: find out before paying for threads and large buffers.
        small = _Block(self.source, self.layout, FIRST_BLOCK_BYTES)
        while not self.closed and self.position < self.start + BLOCK_BYTES:
            self._catch_up(small, self.position + FIRST_BLOCK_BYTES)
        if self.closed:
            return
        offsets = range(self.position, self.source.size, self.block_bytes)
        with closing(map_in_order(self._scan_guess, offsets)) as blocks:
            for offset, block in zip(offsets, blocks, strict=True):
                if block.start == self.position:
                    self._take(block)
                self._catch_up(block, offset + self.block_bytes)
                if self.closed:
                    return
                self.idle.append(block)
        raise InputError(f"{self.source.name} changed while it was read. Try again once it is complete.")

    def _scan_guess(self, offset: int) -> _Block:
        try:
            block = self.idle.pop()
        except IndexError:
            block = _Block(self.source, self.layout, self.block_bytes)
        return block.scan(offset, offset + self.block_bytes, guess=offset > self.position)

    def _catch_up(self, block: _Block, stop: int) -> None:
        size = len(block.text)
        while not self.closed and self.position < stop:
            self._take(block.scan(self.position, stop, guess=False))
            if block.is_cut and not block.scanner.rows:
                block.allocate(2 * len(block.text))
        if len(block.text) > size:  # or every later block would read as much as the long record needed
            block.allocate(size - PADDING)

    def _take(self, block: _Block) -> None:
        rows = block.scanner.rows
        self.position, self.closed = block.position, block.status == CLOSED
        if block.status == NOT_AN_OBJECT:
            found = self.source.read(self.position, 24).decode(errors="replace")
            cause = f"expected an object with {', '.join(self.layout)}, but found {found!r}."
            raise self.origin.error(self.rows + rows, cause)
        if block.status == DAMAGED and not block.is_cut:
            fault = block.offset + block.scanner.fault
            raise self.source.syntax_error("[0,", self.position, fault, self.origin.place(self.rows + rows))
        if not rows:
            return
        self.has_other_keys |= block.scanner.unwanted > 0
        # Pages that are never written cost nothing, so expect the array to fill the rest of the file.
        growth = (
            1
            if self.closed
            else 1.25 * max((self.source.size - self.start) / (self.position - self.start), 1)
        )
        if self.rows + rows > self.room:
            self.room = int((self.rows + rows) * growth)
        if block.is_ragged:
            self._take_pools(block, growth)
        marks = block.marks[:, :rows]
        spans = np.stack([marks.min(axis=1), marks.max(axis=1)], axis=1).tolist()
        odd = len(self.odd_values) - FIRST_ODD
        for column, values, field_marks, span in zip(self.columns, block.values, marks, spans, strict=True):
            column.append(self.rows, self.room, values[:rows], field_marks, span, odd)
        if block.scanner.odd_count:
            self.odd_values += self._parse_odd_values(block)
        self.rows += rows

    def _take_pools(self, block: _Block, growth: float) -> None:
        scanner = block.scanner
        numbers = self.number_pool.append(np.asarray(scanner.number_pool)[: scanner.pooled_numbers], growth)
        text = self.text_pool.append(np.asarray(scanner.text_pool)[: scanner.pooled_bytes], growth)
        for shape, cells, marks in zip(self.layout.values(), block.values, block.marks, strict=True):
            if shape == RAGGED and marks[: scanner.rows].min() == PLAIN:
                spans = cells[: scanner.rows].view(np.int64)
                spans += (
                    np.where(spans[:, :1] < 0, [-text, text], numbers) if scanner.pooled_bytes else numbers
                )

    def _parse_odd_values(self, block: _Block) -> list[Any]:
        text = b"[%b]" % block.odd_text[: block.scanner.odd_bytes - 1].tobytes()
        try:
            values: list[Any] = json.loads(text.decode())
        except UnicodeDecodeError as error:
            near = text[max(error.start - 12, 0) : error.end + 12]
            raise InputError(f"{self.source.name} is not UTF-8 near {near!r}. Save it as UTF-8.") from None
        except ValueError:
            place = self.origin.place(self.rows)
            raise InputError(
                f"{place} or a later one has a number of thousands of digits. Correct it."
            ) from None
        return values


def read_array(source: JsonSource, start: int, layout: Layout, origin: Origin) -> tuple[Records, int]:
    """The records of an array whose first element is at `start`, and the position after the array."""
    reader = _ArrayReader(source, start, layout, origin)
    reader.read()
    finished = {key: column.finish(reader.rows) for key, column in zip(layout, reader.columns, strict=True)}
    columns = {key: column for key, column in finished.items() if column}
    numbers, text = (pool.values[: pool.used] for pool in (reader.number_pool, reader.text_pool))
    records = Records(
        origin, reader.rows, layout, columns, reader.odd_values, None, numbers, text, reader.has_other_keys
    )
    return records, reader.position
