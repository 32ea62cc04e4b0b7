"""Scans a JSON array of objects and writes the wanted keys straight into columns.

The text must be followed by PADDING zero bytes. Zero is valid nowhere in JSON, so every loop stops
there without comparing positions. Helpers take a position and return the next one, or `~position`
(which is negative) where the text is not JSON. The grammar is that of Python's `json`, NaN included.
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import NAN
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint64_t
from cython.cimports.libc.string import memcmp, memcpy, memset

Text = cython.typedef(cython.p_const_uchar)

PADDING = 32
DEEPEST_NESTING = 200
KEY_BYTES = 32

# What a field holds. A positive shape is the length of an array of numbers.
INTEGER, NUMBER = -1, 0
# A value of any length. Its two cells span the number pool, for an array of numbers or of such arrays
# (each then followed by NaN), or as (~start, end) the text pool, for an object, which is kept as written.
RAGGED = -2
# A cell's mark: read into the column, absent, or (from FIRST_ODD on) left for Python's json.
PLAIN, MISSING, FIRST_ODD = 0, 1, 2
# Why a scan stopped.
PAUSED, CLOSED, DAMAGED, NOT_AN_OBJECT = 0, 1, 2, 3

# The same as C values, for code that runs without the GIL.
_deepest = cython.declare(cython.int, DEEPEST_NESTING)
_ragged = cython.declare(Index, RAGGED)
_plain = cython.declare(int32_t, PLAIN)
_missing = cython.declare(int32_t, MISSING)
_first_odd = cython.declare(int32_t, FIRST_ODD)
_paused = cython.declare(cython.int, PAUSED)
_closed = cython.declare(cython.int, CLOSED)
_damaged = cython.declare(cython.int, DAMAGED)
_not_an_object = cython.declare(cython.int, NOT_AN_OBJECT)

_ones = cython.declare(cython.const[uint64_t], 0x0101010101010101)
_byte_indexes = cython.declare(cython.const[uint64_t], 0x0001020304050607)
_byte_pairs = cython.declare(cython.const[uint64_t], 0x00FF00FF00FF00FF)
_byte_quads = cython.declare(cython.const[uint64_t], 0x0000FFFF0000FFFF)
_join_quads = cython.declare(cython.const[uint64_t], 0x0000271000000001)
_low_half = cython.declare(cython.const[uint64_t], 0xFFFFFFFF)
_hash_factor = cython.declare(cython.const[uint64_t], 0x2545F4914F6CDD1D)

# Powers of ten: as integers, as exact doubles, and from 1e-80 to 1e80 as 128 bits and a binary exponent.
_integer_power = cython.declare(uint64_t[9], [10**power for power in range(9)])
_exact_power = cython.declare(cython.double[23], [float(f"1e{power}") for power in range(23)])
_power_high = cython.declare(uint64_t[161])
_power_low = cython.declare(uint64_t[161])
_power_exponent = cython.declare(cython.int[161])

# An automaton for arrays of plain decimals, such as polygons, which fill most ground-truth files.
# A state is a shift into the byte's row, so a step costs one shift and no branch. State 0 is "stop".
_number_array_steps = cython.declare(uint64_t[256])
_ELEMENT, _MINUS, _POINT, _ZERO, _WHOLE, _FRACTION, _SPACE = range(6, 48, 6)
_element_state = cython.declare(uint64_t, _ELEMENT)
_first_final_state = cython.declare(uint64_t, _ZERO)


def _fill_tables():
    for slot, power in enumerate(list(range(-80, 81))):
        scaled = (10 ** (power + 80) << 512) // int("1" + "0" * 80)
        surplus = scaled.bit_length() - 128
        _power_high[slot], _power_low[slot] = divmod(scaled >> surplus, 2**64)
        _power_exponent[slot] = surplus - 512

    digits, spaces = b"0123456789", b" \t\r\n"
    for states, characters, following in [
        ([_ELEMENT], spaces, _ELEMENT),
        ([_ELEMENT], b"-", _MINUS),
        ([_ELEMENT, _MINUS], b"0", _ZERO),
        ([_ELEMENT, _MINUS], digits[1:], _WHOLE),
        ([_WHOLE], digits, _WHOLE),
        ([_ZERO, _WHOLE], b".", _POINT),
        ([_POINT, _FRACTION], digits, _FRACTION),
        ([_ZERO, _WHOLE, _FRACTION, _SPACE], spaces, _SPACE),
        ([_ZERO, _WHOLE, _FRACTION, _SPACE], b",", _ELEMENT),
    ]:
        for character in characters:
            _number_array_steps[character] |= sum([following << state for state in states])


_fill_tables()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_digit(byte: uint8_t) -> cython.bint:
    return cython.cast(uint8_t, byte - ord("0")) <= 9


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip_space(text: Text, at: Index) -> Index:
    while text[at] <= ord(" ") and (text[at] == 32 or text[at] == 10 or text[at] == 13 or text[at] == 9):
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _eight_bytes(text: Text) -> uint64_t:
    """Little-endian on every machine; compilers turn this into one load."""
    return (
        cython.cast(uint64_t, text[0])
        | cython.cast(uint64_t, text[1]) << 8
        | cython.cast(uint64_t, text[2]) << 16
        | cython.cast(uint64_t, text[3]) << 24
        | cython.cast(uint64_t, text[4]) << 32
        | cython.cast(uint64_t, text[5]) << 40
        | cython.cast(uint64_t, text[6]) << 48
        | cython.cast(uint64_t, text[7]) << 56
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _first_flagged_byte(flags: uint64_t) -> Index:
    """The index of the lowest byte whose top bit is set."""
    return (((flags & (~flags + 1)) >> 7) * _byte_indexes) >> 56


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _value_of_eight_digits(digits: uint64_t) -> uint64_t:
    digits = (digits * (10 << 8 | 1) >> 8) & _byte_pairs
    digits = (digits * (100 << 16 | 1) >> 16) & _byte_quads
    return digits * _join_quads >> 32


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _not_digits(digits: uint64_t) -> uint64_t:
    """Flags the bytes above 9. Past a byte that is not ASCII, it may flag more."""
    return ((digits + _ones * 0x76) | digits) & (_ones * 0x80)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_digits(text: Text, at: Index, total: cython.pointer[uint64_t]) -> Index:
    """Append a run of digits to total, eight at a time. More than 19 in all overflow."""
    while True:
        digits: uint64_t = _eight_bytes(text + at) ^ _ones * 0x30
        not_digits: uint64_t = _not_digits(digits)
        if not_digits:
            count: Index = _first_flagged_byte(not_digits)
            digits = digits << (56 - 8 * count) << 8
            total[0] = total[0] * _integer_power[count] + _value_of_eight_digits(digits)
            return at + count
        total[0] = total[0] * 100_000_000 + _value_of_eight_digits(digits)
        at += 8


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _high_product(a: uint64_t, b: uint64_t) -> uint64_t:
    """The upper half of a 128-bit product, without a compiler's extensions."""
    middle: uint64_t = (a >> 32) * (b & _low_half) + (((a & _low_half) * (b & _low_half)) >> 32)
    other: uint64_t = (a & _low_half) * (b >> 32) + (middle & _low_half)
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _nearest_double(digits: uint64_t, power: Index) -> uint64_t:
    """The bits of the double nearest to digits * 10**power, or 0 where it is too close to call.

    This is the Eisel-Lemire method: multiply by the truncated power, whose error is under two units
    of the last place kept, and look closer only when that could cross a rounding boundary.
    """
    rough: cython.double = cython.cast(int64_t, (digits >> 1) | 1)
    rough_bits: uint64_t = 0
    memcpy(cython.address(rough_bits), cython.address(rough), 8)
    zeros: Index = 1023 + 62 - cython.cast(Index, rough_bits >> 52)
    zeros += 1 - cython.cast(Index, (digits << zeros) >> 63)
    digits <<= zeros

    slot: Index = power + 80
    product: uint64_t = _high_product(digits, _power_high[slot])
    dropped: Index = 10 + cython.cast(Index, product >> 63)
    half: uint64_t = cython.cast(uint64_t, 1) << (dropped - 1)
    if half - (product & (2 * half - 1)) <= 1:
        tail: uint64_t = _high_product(digits, _power_low[slot])
        low: uint64_t = digits * _power_high[slot] + tail
        if low + 2 <= 2:
            return 0
        product += low < tail
    mantissa: uint64_t = ((product >> (dropped - 1)) + 1) >> 1
    exponent: Index = _power_exponent[slot] + 128 + dropped - zeros + 1074
    return (cython.cast(uint64_t, exponent) << 52) + mantissa


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_number(text: Text, at: Index, number: cython.p_double) -> Index:
    """Store a number as Python would round it. Returns 0 for anything left to Python."""
    negative: cython.bint = text[at] == ord("-")
    if negative:
        at += 1
    first: Index = at
    digits: uint64_t = 0
    word: uint64_t = _eight_bytes(text + at) ^ _ones * 0x30
    flags: uint64_t = _not_digits(word)
    whole_end: Index = at + _first_flagged_byte(flags)
    if text[whole_end] == ord("."):
        # Closing the gap of the point spares a loop whose end the processor cannot predict.
        to_point: uint64_t = flags ^ (flags - 1)
        word = (word << 8 & to_point) | (word & ~to_point)
        flags &= flags - 1
        if flags:
            at += _first_flagged_byte(flags)
            digits = _value_of_eight_digits(word << 8 * (first + 8 - at))
        else:
            digits = _value_of_eight_digits(word)
            at = _read_digits(text, at + 8, cython.address(digits))
    else:
        at = whole_end = _read_digits(text, at, cython.address(digits))
        if text[at] == ord("."):
            at = _read_digits(text, at + 1, cython.address(digits))
    count: Index = whole_end - first
    if count == 0 or (text[first] == ord("0")) & (count > 1):
        return 0

    power: Index = 0
    if at > whole_end:
        power = whole_end + 1 - at
        if power == 0:
            return 0
        count -= power
        while count > 19 and (text[first] == ord("0") or text[first] == ord(".")):
            count -= text[first] == ord("0")
            first += 1
    if text[at] | 32 == ord("e"):
        sign: Index = -1 if text[at + 1] == ord("-") else 1
        first = at + 1 + (sign < 0 or text[at + 1] == ord("+"))
        written: uint64_t = 0
        at = _read_digits(text, first, cython.address(written))
        if not 1 <= at - first <= 3:
            return 0
        power += sign * cython.cast(Index, written)

    bits: uint64_t = 0
    if count <= 8 and -22 <= power <= 0:
        # Both operands are exact, so the one division rounds correctly.
        value: cython.double = cython.cast(int64_t, digits) / _exact_power[-power]
        memcpy(cython.address(bits), cython.address(value), 8)
    elif count > 19 or not -80 <= power <= 80:
        return 0
    elif digits:
        bits = _nearest_double(digits, power)
        if bits == 0:
            return 0
    if negative and (digits or at > whole_end):  # "-0" is the integer 0, which has no sign
        bits |= cython.cast(uint64_t, 1) << 63
    memcpy(number, cython.address(bits), 8)
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_integer(text: Text, at: Index, cell: cython.pointer[uint64_t]) -> Index:
    digits: uint64_t = 0
    end: Index = _read_digits(text, at, cython.address(digits))
    if not 1 <= end - at <= 18 or (text[at] == ord("0") and end - at > 1):
        return 0
    if text[end] == ord(".") or text[end] | 32 == ord("e"):
        return 0
    cell[0] = digits
    return end


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_numbers(
    text: Text, at: Index, numbers: cython.p_double, count: cython.pointer[Index], most: Index
) -> Index:
    """Append an array of numbers, while count is below `most`. Returns 0 for anything else."""
    if text[at] != ord("["):
        return 0
    at = _skip_space(text, at + 1)
    if text[at] == ord("]"):
        return at + 1
    filled: Index = count[0]
    while filled < most:
        at = _read_number(text, at, numbers + filled)
        if at == 0:
            break
        filled += 1
        at = _skip_space(text, at)
        if text[at] != ord(","):
            count[0] = filled
            return at + 1 if text[at] == ord("]") else 0
        at = _skip_space(text, at + 1)
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_cell(text: Text, at: Index, shape: Index, cell: cython.pointer[uint64_t]) -> Index:
    """Read a value of the expected shape. Returns 0 if it is anything else."""
    if shape < 0:
        return _read_integer(text, at, cell)
    if shape == 0:
        return _read_number(text, at, cython.cast(cython.p_double, cell))
    count: Index = 0
    at = _read_numbers(text, at, cython.cast(cython.p_double, cell), cython.address(count), shape)
    return at if count == shape else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hex_value(text: Text) -> cython.int:
    """The value of four hexadecimal digits, or -1."""
    value: cython.int = 0
    place: Index
    for place in range(4):
        if _is_digit(text[place]):
            value = value * 16 + text[place] - ord("0")
        elif ord("a") <= text[place] | 32 <= ord("f"):
            value = value * 16 + (text[place] | 32) - ord("a") + 10
        else:
            return -1
    return value


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _skip_string(text: Text, at: Index) -> Index:
    if text[at] != ord('"'):
        return ~at
    at += 1
    while True:
        word: uint64_t = _eight_bytes(text + at)
        quotes: uint64_t = (word ^ (_ones * 0x22)) - _ones
        backslashes: uint64_t = (word ^ (_ones * 0x5C)) - _ones
        special: uint64_t = (quotes | backslashes | (word - _ones * 0x20)) & ~word & (_ones * 0x80)
        if not special:
            at += 8
            continue
        at += _first_flagged_byte(special)
        if text[at] == ord('"'):
            return at + 1
        if text[at] != ord("\\"):
            return ~at
        escaped: uint8_t = text[at + 1]
        if escaped == ord("u") and _hex_value(text + at + 2) >= 0:
            at += 6
        elif escaped in b'"\\/bfnrt':
            at += 2
        else:
            return ~at


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _skip_scalar(text: Text, at: Index) -> Index:
    start: Index = at
    at += text[at] == ord("-")
    if not _is_digit(text[at]):
        if memcmp(text + at, b"Infinity", 8) == 0:
            return at + 8
        if memcmp(text + start, b"true", 4) == 0 or memcmp(text + start, b"null", 4) == 0:
            return start + 4
        if memcmp(text + start, b"false", 5) == 0:
            return start + 5
        return start + 3 if memcmp(text + start, b"NaN", 3) == 0 else ~start
    unused: uint64_t = 0
    at = at + 1 if text[at] == ord("0") else _read_digits(text, at, cython.address(unused))
    if text[at] == ord(".") and _is_digit(text[at + 1]):
        at = _read_digits(text, at + 1, cython.address(unused))
    if text[at] | 32 == ord("e"):
        start = at + 1 + (text[at + 1] == ord("-") or text[at + 1] == ord("+"))
        if _is_digit(text[start]):
            at = _read_digits(text, start, cython.address(unused))
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip_number_array(text: Text, at: Index) -> Index:
    """Skip an array of plain decimals. Returns 0 for any other array."""
    state: uint64_t = _element_state
    while True:
        at += 1
        following: uint64_t = _number_array_steps[text[at]] >> (state & 63)
        if following & 63 == 0:
            return at + 1 if text[at] == ord("]") and state & 63 >= _first_final_state else 0
        state = following


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip_colon(text: Text, at: Index) -> Index:
    at = _skip_space(text, at)
    return _skip_space(text, at + 1) if text[at] == ord(":") else ~at


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _skip_value(text: Text, at: Index, depth: cython.int) -> Index:
    opener: uint8_t = text[at]
    if opener == ord('"'):
        return _skip_string(text, at)
    if opener != ord("[") and opener != ord("{"):
        return _skip_scalar(text, at)
    if depth >= _deepest:
        return ~at
    if opener == ord("["):
        end: Index = _skip_number_array(text, at)
        if end:
            return end
    closer: uint8_t = opener + 2
    at = _skip_space(text, at + 1)
    if text[at] == closer:
        return at + 1
    while True:
        if opener == ord("{"):
            at = _skip_string(text, at)
            if at >= 0:
                at = _skip_colon(text, at)
        if at >= 0:
            at = _skip_value(text, at, depth + 1)
        if at < 0:
            return at
        at = _skip_space(text, at)
        if text[at] != ord(","):
            return at + 1 if text[at] == closer else ~at
        at = _skip_space(text, at + 1)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _spells(text: Text, at: Index, key: Text) -> cython.bint:
    """Whether the valid string that opens at this position is the quoted key, escapes allowed."""
    while True:
        at += 1
        key += 1
        if key[0] == ord('"'):
            return text[at] == ord('"')
        if text[at] == ord("\\") and text[at + 1] == ord("u") and _hex_value(text + at + 2) == key[0]:
            at += 5
        elif text[at] != key[0]:
            return False


def skip_value(text: cython.const[uint8_t][::1], at: Index) -> int:
    """The position after the value that starts at `at`, or ~position of a fault."""
    with cython.nogil:
        at = _skip_value(cython.address(text[0]), at, 1)
    return at


@cython.final
@cython.cclass
class RecordScanner:
    """Fills one block of columns.

    keys:     (fields, KEY_BYTES) names of ASCII letters, digits and underscores, in quotes, zero-padded
    shapes:   (fields,) INTEGER, NUMBER, RAGGED or an array's length
    cells:    field f's block starts at cell_starts[f], with max(abs(shape), 1) cells a row
    marks:    (fields, rows) PLAIN, MISSING, or FIRST_ODD plus an index among the odd values
    odd_text: as long as the text; receives the odd values, each followed by a comma

    A RAGGED field needs `text_pool`, as long as the text, and `number_pool`, half as long plus 2.
    """

    keys: cython.const[uint8_t][:, ::1]
    shapes: cython.const[int64_t][::1]
    cell_starts: cython.const[int64_t][::1]
    cells: uint64_t[::1]
    marks: int32_t[:, ::1]
    odd_text: uint8_t[::1]
    number_pool = cython.declare(cython.double[::1], visibility="public")
    text_pool = cython.declare(uint8_t[::1], visibility="public")
    pooled_numbers = cython.declare(Index, visibility="readonly")
    pooled_bytes = cython.declare(Index, visibility="readonly")
    rows = cython.declare(Index, visibility="readonly")
    odd_count = cython.declare(Index, visibility="readonly")
    odd_bytes = cython.declare(Index, visibility="readonly")
    unwanted = cython.declare(Index, visibility="readonly")
    position = cython.declare(Index, visibility="readonly")
    fault = cython.declare(Index, visibility="readonly")
    # Records repeat their keys in order, so remember the text from each member's key to its value.
    lead_text: uint64_t[96]
    lead_mask: uint64_t[96]
    lead_length: Index[32]
    lead_field: Index[32]
    # Ids and class names repeat too: recent odd values by hash, so that Python parses each just once.
    recent_start: Index[1024]
    recent_length: Index[1024]
    recent_mark: int32_t[1024]

    def __init__(self, keys, shapes, cell_starts, cells, marks):
        self.keys, self.shapes, self.cell_starts = keys, shapes, cell_starts
        self.cells, self.marks = cells, marks

    def scan(self, text: cython.const[uint8_t][::1], odd_text: uint8_t[::1], at: Index, stop: Index) -> int:
        """Read the records that start from `at` to before `stop`, or as many as fit.

        Afterwards `position` is the start of the first record not read, or if the array is CLOSED,
        just past its bracket. If the text is DAMAGED, `fault` says where. `unwanted` counts other keys.
        """
        self.odd_text = odd_text
        self.rows = self.unwanted = self.odd_count = self.odd_bytes = 0
        self.pooled_numbers = self.pooled_bytes = 0
        memset(self.recent_length, 0, cython.sizeof(self.recent_length))
        with cython.nogil:
            status: cython.int = self._scan(cython.address(text[0]), at, stop)
        return status

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _scan(self, text: Text, at: Index, stop: Index) -> cython.int:
        while True:
            self.position = at
            if text[at] != ord("{"):
                at = _skip_value(text, at, 1)
                if at >= 0:
                    return _not_an_object
            elif at >= stop or self.rows == self.marks.shape[1]:
                return _paused
            else:
                at = self._read_record(text, at)
            if at < 0:
                self.fault = ~at
                return _damaged
            at = _skip_space(text, at)
            if text[at] == ord("]"):
                self.rows += 1
                self.position = at + 1
                return _closed
            self.fault = _skip_space(text, at + 1) if text[at] == ord(",") else at
            if text[at] != ord(",") or text[self.fault] == 0:
                return _damaged
            self.rows += 1
            at = self.fault

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _read_record(self, text: Text, at: Index) -> Index:
        row: Index = self.rows
        field: Index
        for field in range(self.marks.shape[0]):
            self.marks[field, row] = _missing
        at = _skip_space(text, at + 1)
        if text[at] == ord("}"):
            return at + 1
        member: Index = 0
        while True:
            if self._repeats_lead(text + at, member):
                at = _skip_space(text, at + self.lead_length[member])
            else:
                at = self._learn_lead(text, at, member)
                if at < 0:
                    return at
            field = self.lead_field[member]
            self.unwanted += field < 0
            at = _skip_value(text, at, 2) if field < 0 else self._read_field(text, at, field, row)
            if at < 0:
                return at
            at = _skip_space(text, at)
            if text[at] != ord(","):
                return at + 1 if text[at] == ord("}") else ~at
            at = _skip_space(text, at + 1)
            member = (member + 1) & 31

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _repeats_lead(self, text: Text, member: Index) -> cython.bint:
        return self.lead_length[member] > 0 and not (
            (_eight_bytes(text) ^ self.lead_text[3 * member]) & self.lead_mask[3 * member]
            | (_eight_bytes(text + 8) ^ self.lead_text[3 * member + 1]) & self.lead_mask[3 * member + 1]
            | (_eight_bytes(text + 16) ^ self.lead_text[3 * member + 2]) & self.lead_mask[3 * member + 2]
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _learn_lead(self, text: Text, at: Index, member: Index) -> Index:
        """Read a key and its colon, and note which field it is (-1 for none)."""
        end: Index = _skip_string(text, at)
        if end >= 0:
            end = _skip_colon(text, end)
        if end < 0:
            return end
        field: Index = self.keys.shape[0] - 1
        while field >= 0 and not _spells(text, at, cython.address(self.keys[field, 0])):
            field -= 1
        self.lead_field[member] = field
        self.lead_length[member] = end - at if end - at <= 24 else 0
        word: Index
        for word in range(3):
            used: Index = max(end - at - 8 * word, 0)
            self.lead_text[3 * member + word] = _eight_bytes(text + at + 8 * word)
            self.lead_mask[3 * member + word] = _ones * 0xFF if used >= 8 else ~(_ones * 0xFF << 8 * used)
        return end

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _read_field(self, text: Text, at: Index, field: Index, row: Index) -> Index:
        shape: Index = self.shapes[field]
        cell: Index = self.cell_starts[field] + row * max(shape, -shape, 1)
        end: Index
        if shape == _ragged:
            end = self._read_ragged(text, at, cython.address(self.cells[cell]))
        else:
            end = _read_cell(text, at, shape, cython.address(self.cells[cell]))
        if end:
            self.marks[field, row] = _plain
            return end
        end = _skip_value(text, at, 2)
        if end >= 0:
            self.marks[field, row] = self._keep_odd(text + at, end - at)
        return end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _read_ragged(self, text: Text, at: Index, span: cython.pointer[uint64_t]) -> Index:
        """Returns 0 for a value of another kind."""
        end: Index
        if text[at] == ord("{"):
            end = _skip_value(text, at, 2)
            if end < 0:
                return 0
            memcpy(cython.address(self.text_pool[self.pooled_bytes]), text + at, end - at)
            span[0], span[1] = ~self.pooled_bytes, self.pooled_bytes + end - at
            self.pooled_bytes += end - at
            return end
        pool: cython.p_double = cython.address(self.number_pool[0])
        count: Index = self.pooled_numbers
        if text[at] != ord("["):
            return 0
        end = _skip_space(text, at + 1)
        if text[end] != ord("["):
            end = _read_numbers(text, at, pool, cython.address(count), self.number_pool.shape[0])
        else:
            while True:
                end = _read_numbers(text, end, pool, cython.address(count), self.number_pool.shape[0])
                if end == 0:
                    return 0
                pool[count] = NAN
                count += 1
                end = _skip_space(text, end)
                if text[end] != ord(","):
                    break
                end = _skip_space(text, end + 1)
            end = end + 1 if text[end] == ord("]") else 0
        if end:
            span[0], span[1] = self.pooled_numbers, count
            self.pooled_numbers = count
        return end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _keep_odd(self, value: Text, length: Index) -> int32_t:
        digest: uint64_t = 0
        at: Index = 0
        while at + 8 < length:
            digest = (digest ^ _eight_bytes(value + at)) * _hash_factor
            at += 8
        digest = (digest ^ (_eight_bytes(value + at) << 8 * (at + 8 - length))) * _hash_factor
        slot: Index = digest >> 54
        kept: Text = cython.address(self.odd_text[0])
        if self.recent_length[slot] != length or memcmp(kept + self.recent_start[slot], value, length):
            memcpy(cython.address(self.odd_text[self.odd_bytes]), value, length)
            self.odd_text[self.odd_bytes + length] = ord(",")
            self.recent_start[slot], self.recent_length[slot] = self.odd_bytes, length
            self.recent_mark[slot] = _first_odd + self.odd_count
            self.odd_bytes += length + 1
            self.odd_count += 1
        return self.recent_mark[slot]
