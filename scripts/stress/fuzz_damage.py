"""Random damage to text, most of which leaves enough intact to reach the later checks."""

import random
import re

TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+|\[[^][]*\]')
NUMBER = re.compile(rb"-?\d+(\.\d+)?")
WORDS = [
    *b"0 -0 -1 1 0.5 2 7 1e-320 1e9 1e49 1e99 1e308 1e999 -1e999 4294967295 9223372036854775808".split(),
    *b'NaN nan inf -Infinity null true "" "1" "a" [] [[]] {} [1] [[1,2]] ,[] [null]'.split(),
    *b"0x10 1_0 1,5 1e . - 01 +1 1. .5 1E+2".split(),
    *rb'" \ \\ \u0000 "\ud800" \u0061 [ ] { } , : ; # },{ ooooooo0 PPPPPPPP1 difficult'.split(),
    *b"< > </a> <a/> &amp; &#0; &x; <![CDATA[1]]> <!-- <!DOCTYPE".split(),
    *[b" ", b"\t", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", "٣".encode(), b"9" * 5000, b"[" * 300],
]


def numeral(rng: random.Random) -> bytes:
    """Of any length and size, since parsers take short cuts for the usual ones."""
    digits = str(rng.randrange(10 ** rng.randrange(1, 24)))
    point = rng.randrange(len(digits) + 1)
    fraction = f"{digits[:point] or 0}.{digits[point:]}" if point < len(digits) else digits
    exponent = rng.choice(["", "", f"e{rng.randrange(-30, 30)}", f"E{rng.randrange(-330, 330):+}"])
    return (rng.choice(["", "", "", "-"]) + fraction + exponent).encode()


def damaged(rng: random.Random, data: bytes) -> bytes:
    start = rng.randrange(len(data) + 1)
    end = start + rng.choice([0, 1, 1, 2, 8, 60])
    match rng.randrange(10):
        case 0:
            return data[:start] + (data[end:] if rng.random() < 0.8 else b"")
        case 1:
            return data[:end] + data[start:end] * rng.choice([1, 2, 50]) + data[end:]
        case 2:
            return data[:start] + bytes([rng.randrange(*rng.choice([(256,), (48, 112)]))]) + data[start + 1 :]
        case 3:
            return data[:start] + rng.choice(WORDS) + data[end:]
        case 4 | 5 if number := NUMBER.search(data, start) or NUMBER.search(data):
            return data[: number.start()] + numeral(rng) + data[number.end() :]
    if not (tokens := list(TOKEN.finditer(data))):
        return data
    start, end = rng.choice(tokens).span()
    if (
        rng.random() < 0.6
        and data[start] == ord("[")
        and (inner := list(TOKEN.finditer(data, start + 1, end - 1)))
    ):
        start, end = rng.choice(inner).span()
    return data[:start] + (rng.choice(WORDS) if rng.random() < 0.8 else rng.choice(tokens)[0]) + data[end:]


def damaged_in(rng: random.Random, data: bytes, pattern: bytes = rb"(?s).+") -> bytes:
    """Damaged once or a few times, within what the pattern matches."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        if parts := list(re.finditer(pattern, data)):
            part = rng.choice(parts)
            data = data[: part.start()] + damaged(rng, part[0]) + data[part.end() :]
    return data
