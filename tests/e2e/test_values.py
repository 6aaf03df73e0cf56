"""The format decides a field's type; the content never does."""

import pytest
from support.formats import EventFormat
from support.handlers import handler_events
from support.layouts import NUMBERS
from support.runner import run_script
from support.tracedat import Trace

TEXTS = [
    (b"plain\0", "plain"),
    (b"\0", ""),
    (b"ab\0stale", "ab"),
    (b"\x01\x1b\n\0", "\x01\x1b\n"),
    ("日本\0".encode(), "日本"),
    (b"a\xff\xfe\0", "a\\xff\\xfe"),
    (b"cut\xe6\x97\0", "cut\\xe6\\x97"),
    (b"\xed\xa0\x80\0", "\\xed\\xa0\\x80"),  # a surrogate, which could not be printed
    (b"sixteen-bytes-xy", "sixteen-bytes-xy"),
    (b"plain\0", "plain"),
]


def values(*payloads, options=(), **layout):
    trace = Trace(**layout)
    for ts, payload in enumerate(payloads):
        trace.add(payload, ts)
    return [event.fields for event in handler_events(*options, trace.write())]


@pytest.mark.parametrize(("long_size", "byte_order"), [(8, "little"), (4, "big")])
def test_integers_are_signed_as_the_format_says(long_size, byte_order):
    ones = NUMBERS(**dict.fromkeys("abcdefghij", -1))
    [fields] = values(ones, long_size=long_size, byte_order=byte_order)
    pointer = 2 ** (8 * long_size) - 1
    assert list(fields.values()) == [-1, 255, -1, 65535, -1, 2**32 - 1, -1, 2**64 - 1, -1, pointer]


def test_integers_of_every_magnitude():
    event = EventFormat("test:wide", "s64 s; u64 u")
    numbers = [2**bit + step for bit in range(63) for step in (-1, 0, 1)]
    expected = [{"s": sign * n, "u": n + 2**63 * (sign < 0)} for n in numbers for sign in (1, -1)]
    expected.append({"s": -(2**63), "u": 2**64 - 1})
    assert values(*(event(**fields) for fields in expected)) == expected


@pytest.mark.parametrize(
    "fields",
    [
        "char text[16]; char after[4]",
        "__data_loc char[] text; __data_loc char[] after",
        "__rel_loc char[] text; __rel_loc char[] after",
        "char after[4]; char text[]",
    ],
)
def test_text_ends_at_the_first_nul_or_the_fields_end(fields):
    event = EventFormat("test:text", fields)
    got = values(*(event(text=raw, after=b"NEXT") for raw, _ in TEXTS))
    assert [each["text"] for each in got] == [text for _, text in TEXTS]


@pytest.mark.parametrize(
    "field",
    [
        "u8 raw[4]",
        "s8 raw[4]",
        "__u8 raw[4]",
        "unsigned char raw[4]",
        "__data_loc u8[] raw",
        "__rel_loc unsigned char[] raw",
        "u8 raw[]",
        "struct address raw:4",
    ],
)
def test_byte_arrays_stay_bytes_even_when_they_look_like_text(field):
    [fields] = values(EventFormat("test:bytes", field)(raw=b"abc\0"))
    assert type(fields["raw"]) is bytearray
    assert fields["raw"] == b"abc\0"


@pytest.mark.parametrize(
    ("field", "items"),
    [
        ("s16 items[3]", [-1, 0, 7]),
        ("unsigned long items[2]", [2**64 - 1, 1]),
        ("int items[1]", [-5]),
        ("__data_loc u32[] items", [1, 2**32 - 1]),
        ("__data_loc unsigned long[] items", []),
        ("__rel_loc s64[] items", [-2, 3]),
        ("u32 items[]", [4, 5, 6]),
    ],
)
def test_other_arrays_are_lists(field, items):
    assert values(EventFormat("test:list", field)(items=items)) == [{"items": items}]


def test_an_event_without_fields():
    assert values(EventFormat("test:bare", "")()) == [{}]


def test_perf_values_changes_numbers_only():
    event = EventFormat("test:mix", "s8 a; s16 b; int c; s64 d; u16 e[2]; char f[4]; u8 g[4]")
    payload = event(a=-1, b=-1, c=-1, d=-1, e=[1, 2], f=b"\xff", g=b"ab")
    assert values(payload, options=["--perf-values"]) == [
        {
            "a": 255,
            "b": 65535,
            "c": 4294967295,
            "d": -1,
            "e": bytearray(b"\1\0\2\0"),
            "f": "\\xff",
            "g": bytearray(b"ab\0\0"),
        }
    ]


@pytest.mark.parametrize(
    "print_fmt",
    ['"n=%d", REC->n +* (', '"%s", unknown_helper(REC->n, {', "no quotes", '"%d", REC->n / 0'],
)
def test_fields_arrive_whatever_the_print_format(print_fmt, reader):
    event = EventFormat("test:odd", "int n; char text[4]", print_fmt)
    path = Trace().add(event(n=-7, text="ok"), ts=1).write()
    source = "def test__odd(context, n, text): print(n, text, type(context.text).__name__)"
    assert run_script(source, "--reader", reader, path).stdout == "-7 ok str\n"
