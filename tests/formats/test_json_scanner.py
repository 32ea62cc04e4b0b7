"""The scanner against Python's json, on blocks small enough that every path between threads is taken."""

import json
import random
import struct
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import detect_eval as de
from detect_eval.formats import json_array, json_document
from detect_eval.formats.columns import ABSENT, INTEGER, NUMBER, records_from_dicts
from detect_eval.formats.json_source import JsonSource

LAYOUT = {"id": INTEGER, "score": NUMBER, "bbox": 4}


@pytest.fixture(scope="module", params=[64, 1 << 14])
def block_bytes(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_array, "BLOCK_BYTES", request.param)
        patch.setattr(json_array, "FIRST_BLOCK_BYTES", request.param // 2)
        patch.setattr(json_array, "OVERHANG_BYTES", request.param // 2)
        patch.setattr(json_document, "WINDOW_BYTES", 16)
        yield


def scan(text):
    data = text if isinstance(text, bytes) else text.encode()
    return json_document.read_document(JsonSource("test.json", data, len(data)), LAYOUT, {"rows": LAYOUT})


def as_floats(value):
    """Numbers as the floats that they become, and everything as text, so that NaN and -0.0 compare."""
    if isinstance(value, list):
        return [as_floats(element) for element in value]
    return repr(float(value) if type(value) is int and abs(value) < 1e300 else value)


def cell(records, key, row):
    column = records.columns.get(key)
    if column is None:
        return ABSENT
    if column.marks is not None and column.marks[row]:
        return records.odd_values[column.marks[row]]
    return column.values[row].tolist() if LAYOUT[key] > 0 else column.values[row, 0].item()


def assert_same_rows(records, expected):
    assert records.count == len(expected)
    for key, shape in LAYOUT.items():
        normal = repr if shape == INTEGER else as_floats
        got = [normal(cell(records, key, row)) for row in range(records.count)]
        assert got == [normal(record.get(key, ABSENT)) for record in expected]


numbers = st.floats() | st.integers(-(10**20), 10**20) | st.integers(0, 999) | st.floats(0, 1000, width=32)
texts = st.text(max_size=12) | st.sampled_from(['},{"id":1},{', "\\", '"', "}]", "1"])
anything = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts | st.just("id"), inner, max_size=3),
    max_leaves=8,
)
members = st.one_of(
    st.tuples(st.just("id"), st.integers(0, 2**64) | anything),
    st.tuples(st.just("score"), numbers | anything),
    st.tuples(st.just("bbox"), st.lists(numbers, min_size=3, max_size=5) | anything),
    st.tuples(
        texts | st.sampled_from(["i", "ids", "score ", "a key longer than the remembered text"]), anything
    ),
)
rows = st.lists(st.lists(members, max_size=5).map(dict), max_size=8)
space = st.text(" \t\r\n", max_size=2)


@settings(max_examples=150)
@given(rows, space, space, st.booleans(), st.sampled_from([None, 1, "\t"]), st.integers(1, 3))
def test_any_document(block_bytes, rows, before, after, only_ascii, indent, threads):
    de.set_threads(threads)
    style = {
        "separators": (f"{before},{after}", f"{after}:{before}"),
        "ensure_ascii": only_ascii,
        "indent": indent,
    }
    assert_same_rows(scan(before + json.dumps(rows, **style) + after), rows)
    sections = scan(json.dumps({"other": rows, "rows": rows, "more": [{"id": 1}, {"id": 2}]}, **style))
    assert list(sections) == ["rows"]
    assert_same_rows(sections["rows"], rows)
    assert_same_rows(records_from_dicts(rows, LAYOUT, sections["rows"].origin), rows)


def test_escaped_and_repeated_keys(block_bytes):
    text = r'[{"\u0069d": 1, "sc\u006Fre": 2, "\\id": 3, "i\u0064\u0022": 4},'
    text += '{"id": "a", "id": 5, "score": 1, "score": "b"}]'
    assert_same_rows(scan(text), json.loads(text))


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_false_record_boundaries_and_long_records(block_bytes, threads):
    de.set_threads(threads)
    rng = random.Random(threads)
    decoys = ['},{"id": -1, "score": -1},{' * 5, [{"id": -1}] * 9, "x" * 40_000, 0, 0, 0]
    records = [
        {"note": rng.choice(decoys), "id": rng.choice([at, f"#{at % 50}"]), "score": at / 7}
        for at in range(600)
    ]
    records += [{}] * 3000 + [{"bbox": [1, 2, 3, at]} for at in range(3000)]
    assert_same_rows(scan(json.dumps(records)), records)


def hard_numbers(rng):
    """Ordinary doubles in several spellings, and decimals on or beside the midpoint of two doubles."""
    for _ in range(8000):
        value = rng.choice([rng.random(), rng.random() * 1e3, rng.random() * 10.0 ** rng.randint(-90, 90)])
        single = struct.unpack("f", struct.pack("f", rng.random() * 1e3))[0]
        midpoint = (Decimal(value) + Decimal(float(np.nextafter(value, np.inf)))) / 2
        yield from [
            repr(value),
            repr(-single),
            f"{value:.{rng.randint(0, 22)}f}",
            f"{value:.{rng.randint(0, 19)}E}",
        ]
        yield from [f"{midpoint:.{digits}e}" for digits in (16, 17, 18)]
        tie = (2 * rng.randrange(2**52, 2**53) + 1) << rng.randint(0, 9)
        yield from [str(tie), str(tie + 1), str(tie - 1), f"{rng.randrange(2**52, 2**53)}.5"]
    yield from [
        "0",
        "-0",
        "-0.0",
        "0e5",
        "-0e0",
        "1e400",
        "5e-324",
        "1e-400",
        "1E+2",
        "0.000000000000000000000001",
    ]
    yield from [
        "9999999999999999999",
        "18446744073709551616",
        "0.9999999999999999999",
        "1e22",
        "1e23",
        "1e0005",
    ]


def test_floats_bit_for_bit():
    spelled = list(hard_numbers(random.Random(0)))
    records = scan("[" + ",".join(f'{{"score":{text}}}' for text in spelled) + "]")
    assert_same_rows(records, [{"score": json.loads(text)} for text in spelled])


def test_usual_numbers_never_leave_the_kernel():
    values = np.random.default_rng(0).random(20_000) * np.repeat([1e-6, 1e-3, 1, 1e3], 5000)
    usual = [*values.tolist(), *values.astype(np.float32).tolist(), *values.round(3).tolist()]
    assert scan(json.dumps([{"score": value} for value in usual])).columns["score"].marks is None


SAMPLE = (
    b'{"info": {"a": [1.5e3, -0.25, true, null, "x\\n\\u00e9"], "b": -Infinity}, "rows": [\n'
    b' {"id": 10, "bbox": [1, 2.5, 3e1, -4], "score": 0.5, "poly": [[1.25, 20, -3, 0.5], []], "ok": false},\n'
    b' {"id": "x", "bbox": [0, 0, 0, 0], "score": NaN, "more": {"k": {}}}, {}], "last": 12}'
)


def assert_agrees_with_json(data):
    try:
        expected = json.loads(data.decode())
    except json.JSONDecodeError:
        with pytest.raises(de.InputError, match=r"test\.json"):
            scan(data)
        return
    records = expected.get("rows") or []
    if isinstance(records, list) and all(isinstance(record, dict) for record in records):
        sections = scan(data)
        assert ("rows" in sections) == ("rows" in expected)
        if "rows" in sections:
            assert_same_rows(sections["rows"], records)
    else:
        with pytest.raises(de.InputError, match="object"):
            scan(data)


def test_cut_off_anywhere(block_bytes):
    for length in range(len(SAMPLE)):
        with pytest.raises(de.InputError, match=r"test\.json"):
            scan(SAMPLE[:length])


def test_damaged_anywhere(block_bytes):
    de.set_threads(1)
    rng = random.Random(0)
    for at in range(len(SAMPLE)):
        assert_agrees_with_json(SAMPLE[:at] + SAMPLE[at + 1 :])
        for byte in rng.sample(b'",:[]{}\\ 0-.e+\x00\nu1x', 8):
            assert_agrees_with_json(SAMPLE[:at] + bytes([byte]) + SAMPLE[at + rng.randint(0, 1) :])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"id": 1},\n {"id": 2 "score": 1}]', r"record 1 .*line 2, column 11: Expecting ',' delimiter"),
        ('{"rows": [{"id": 1}, {"id": 01}]}', r"rows\[1\].*line 1, column 30"),
        ("[{'id': 1}]", "record 0 .*double quotes"),
        ('[{"id": 1}, {"id": 2', "record 1 .*ends too soon"),
        ('[{"id": 1}][{"id": 2}]', "column 12: Extra data"),
        ('[{"id": 1}, 7]', "record 1 .*expected an object"),
        ('{"rows": [], "rows": []}', '"rows" twice'),
        ('[{"a": ' + "[" * 5000 + "]" * 5000 + "}]", "deeper than the limit of 200"),
        ('[{"id": ' + "1" * 5000 + "}]", "thousands of digits"),
        (" \n", "is empty"),
    ],
    ids=lambda value: value[:24],
)
def test_errors_name_the_place_and_the_cause(block_bytes, text, message):
    with pytest.raises(de.InputError, match=message):
        scan(text)


def test_one_long_record_does_not_make_every_later_block_read_as_much(block_bytes, monkeypatch):
    rows = [{"id": at, "note": "x" * 1000} for at in range(2000)]
    rows[100]["note"] *= 500
    text, lengths, fill = json.dumps(rows), [], JsonSource.fill
    monkeypatch.setattr(JsonSource, "fill", lambda *given: lengths.append(length := fill(*given)) or length)
    assert scan(text).count == len(rows)
    assert sum(lengths) < 8 * len(text)
