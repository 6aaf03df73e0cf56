"""A char array that the print format shows as bytes keeps them all, in every sink."""

import json
import re

import pytest
from support.babeltrace import read_ctf
from support.formats import EventFormat
from support.handlers import handler_events
from support.library import IN_PROCESS
from support.library import kstrace as library
from support.recordings import recording
from support.runner import kstrace, run_script
from support.tracedat import Trace

pytestmark = IN_PROCESS

DATA = b"ab\0cd\0\xff"
TEXT = "ab\0cd\0\\xff"
ESCAPED = r"ab\x00cd\x00\xff"
WRITE = EventFormat(
    "test:write",
    "char comm[16]; short n; __data_loc char[] data",
    '"%s %s", REC->comm, __print_dynamic_array(data, 1)',
)
IS_BINARY = {
    '"%s", __print_hex(REC->x, 16)': True,
    '"%s", __print_hex_str((u8 *)REC->x, 2)': True,
    '"%s", __print_array(REC->x, 4, 4)': True,
    '"%pM", REC->x': True,
    '"%*phN", 3, &REC->x': True,
    '"%08x", (int)REC->x[0]': True,
    '"%s %s", REC->x, __print_hex(REC->x, 16)': True,
    '"%s", REC->x': False,
    '"[%s] %pM", REC->x, REC->other': False,
    '"%s", REC->x[0] ? REC->x : "none"': False,
    '"%s", describe(REC->x, REC->other[0])': False,
    '"nothing"': False,
}


def write_trace():
    return Trace().add(WRITE(comm=b"sh\0stale", n=-2, data=DATA), ts=1).write()


def test_the_print_format_tells_which_arrays_are_binary():
    trace = Trace()
    for index, text in enumerate(IS_BINARY):
        event = EventFormat(f"test:e{index}", "char x[16]; u8 other[6]", text)
        trace.add(event(x=b"a\0b"), ts=1 + index)
    got = [event.fields["x"] for event in handler_events(trace.write())]
    expected = ["a\0b".ljust(16, "\0") if binary else "a" for binary in IS_BINARY.values()]
    assert dict(zip(IS_BINARY, got)) == dict(zip(IS_BINARY, expected))


def test_handlers_get_every_byte_and_no_stale_ones():
    source = """
        def test__write(context, comm, data):
            event = context.event
            print(ascii([comm, data, event.data, *map(event.raw, ["comm", "n", "data"])]))
    """
    raw = [b"sh\0stale".ljust(16, b"\0"), b"\xfe\xff", DATA]
    assert run_script(source, write_trace()).lines == [ascii(["sh", TEXT, TEXT, *raw])]


def test_tables_and_filters():
    trace = library.open(write_trace())
    table = trace.load("test:write")
    assert (table["data"].tolist(), table["comm"].tolist()) == ([TEXT], ["sh"])
    assert trace.read_field(table.offset[0], "data") == TEXT
    filters = {'data ~ "*cd*"': 1, 'data ~ "ab"': 0, 'data == "ab"': 0, 'comm ~ "*stale*"': 0}
    assert {text: len(trace.load("test:write", filter=text)) for text in filters} == filters
    with pytest.raises(KeyError, match="no field 'nope'"):
        next(trace.events()).raw("nope")


def test_json_lines_and_ctf():
    path = write_trace()
    fields = json.loads(kstrace("script", "-s", "export-to-jsonl", path).lines[-1])["fields"]
    assert fields == {"comm": "sh", "n": -2, "data": TEXT}
    kstrace("convert", "--to", "ctf", "-o", "out", path)
    assert read_ctf("out")[0].fields["data"] == ESCAPED


def test_databases(db):
    db.export(write_trace())
    assert db.query("SELECT comm, data FROM test__write") == [("sh", ESCAPED)]


def test_the_bytes_are_those_in_the_kernels_text():
    text = recording("newer/binary.txt").read_text()
    written = re.findall(r"sys_write\(fd: \d+, buf: \w+ \(([\w:]+)\)", text)
    expected = [bytes.fromhex(digits.replace(":", "")) for digits in written]
    trace = library.open(recording("newer/binary.dat"))
    events = list(trace.events("syscalls:sys_enter_write"))
    assert DATA in expected
    assert [event.raw("__buf_val") for event in events] == expected
    assert [event["__buf_val"] for event in events] == [
        data.decode(errors="backslashreplace") for data in expected
    ]
    assert [re.search(r"\(\{(.*)\}\)", event.text)[1] for event in events] == [
        ",".join(map(hex, data)) for data in expected
    ]
    (marker,) = trace.events("ftrace:raw_data")
    assert marker.buf.encode() == bytes.fromhex(re.search("# 1 buf: (.*)", text)[1])
