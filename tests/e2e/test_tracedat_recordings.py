"""Real trace.dat recordings give handlers what libtracecmd, or the kernel's text, has."""

import re
import struct
from pathlib import Path

import pytest
from support.handlers import dump, handler_events
from support.oracle import library_events, library_records
from support.recordings import DAT_RECORDS, recording
from support.records import assert_same
from support.runner import ROOT, kstrace, run_script

BENCH_SCRIPTS = ROOT / "tests/bench/scripts"
COUNT = """
    events = lost = 0
    def trace_unhandled(name, context, fields):
        global events
        events += 1
    def trace_lost(cpu, count, ts):
        global lost
        lost += count
    def trace_end():
        print(events, lost)
"""
# From the notes kept with the recordings. A stack record is part of its event.
EVENTS = {
    **DAT_RECORDS,
    "stacks.dat": 1126,
    "twins/request.dat": 5796,
    "twins/mixed.dat": 12474,
    "twins/odd-names.dat": 879,
    "twins/stacks.dat": 353,
    "twins/function.dat": 93,
    "twins/funcgraph.dat": 6451,
    "twins/lost.dat": 742,
    "twins/synthetic.dat": 235,
    "newer/string-array.dat": 45,
    "newer/dropped.dat": 863,
    "newer/binary.dat": 37,
    "everyday/locks.dat": None,  # has no note, so libtracecmd counts
}
LOST = {"lost.dat": 3446, "lost-midway.dat": 2614, "twins/lost.dat": 1159, "newer/dropped.dat": 24}


@pytest.mark.parametrize("name", EVENTS)
def test_counts_of_events_and_lost_events(name):
    path = recording(name)
    events = len(library_events(path)) if EVENTS[name] is None else EVENTS[name]
    result = run_script(COUNT, path)
    assert (result.stdout, result.stderr) == (f"{events} {LOST.get(name, 0)}\n", "")


def test_a_synthetic_event_has_the_values_of_the_kernels_text():
    """The text has other times after discarded records, and so another order."""
    expected = sorted(re.findall(r" lat: (.*)", recording("twins/synthetic.txt").read_text()))
    arguments = "-e", "synthetic:lat", recording("twins/synthetic.dat")
    values = [event.fields for event in handler_events(*arguments)]
    assert sorted("delta={delta} pid={pid} who={who}".format(**v) for v in values) == expected
    printed = re.findall(r"delta=.*", kstrace("script", *arguments).stdout)
    assert sorted(text.replace(",", "") for text in printed) == expected
    assert len(expected) == 175


def test_an_array_of_strings_has_the_values_of_the_kernels_text():
    text = recording("newer/string-array.txt").read_text(errors="replace")
    expected = re.findall(r'argv=\{"(.*)","(.*)"\}', text)
    events = handler_events("-e", "argv", recording("newer/string-array.dat"))
    assert [(event.fields["argv_0"], event.fields["argv_1"]) for event in events] == expected
    assert len(expected) == 3


def readable_by_library(name):
    """One file uses option 8 for something else than a CPU count; give that an unused id."""
    if name != "x64-amdgpu-opt8.dat":
        return recording(name)
    data = bytearray(recording(name).read_bytes())
    first_option = data.index(b"options  \0") + 10
    assert struct.unpack_from("<H", data, first_option) == (8,)
    struct.pack_into("<H", data, first_option, 1000)
    Path("patched.dat").write_bytes(data)
    return "patched.dat"


@pytest.mark.parametrize("name", DAT_RECORDS)
@pytest.mark.long
def test_both_readers_give_what_the_library_gives(name):
    reference = readable_by_library(name)
    records, events = library_records(reference), library_events(reference)
    assert len(records) == DAT_RECORDS[name]
    losses = [(record.cpu, record.lost, record.ts) for record in records if record.lost]

    pages = dump("--reader", "pages", recording(name))
    library = dump("--reader", "libtracecmd", recording(name))
    for result in (pages, library):
        assert_same(result.events, events)
        assert result.losses == losses
    assert_same(
        [(event.comm, event.callchain) for event in pages.events],
        [(event.comm, event.callchain) for event in library.events],
    )


def test_wakeup_latency(reader):
    script = BENCH_SCRIPTS / "latency.py"
    result = kstrace("script", "-s", script, "--reader", reader, recording("sched.dat"))
    assert result.stdout == "wakeups 959 total 180563617 ns worst 13644802 ns\n"
    assert result.stderr == ""


def test_handlers_with_the_sample_dict():
    path = recording("sched.dat")
    switches = [event for event in library_events(path) if event.name == "sched:sched_switch"]
    tasks = len({event.pid for event in switches})
    result = kstrace("script", "-s", BENCH_SCRIPTS / "sample_dict.py", path)
    assert result.stdout == f"events {len(switches)} tasks {tasks} last {switches[-1].ts}\n"
    assert result.stderr == ""


def test_odd_names_are_always_clean_text():
    events = handler_events(recording("odd-names.dat"))
    names = [event.comm for event in events]
    names += [value for e in events for key, value in e.fields.items() if key.endswith("comm")]
    assert {type(name) for name in names} == {str}
    assert not [name for name in names if "\0" in name]
    odd = {
        "ab",
        "fifteen-chars-x",
        "café-日本",
        "cut-in-middle-\\xe6",
        "bad\\xff\\xfebyte",
        "two\nlines",
        "o'neil\";--",
        "=1+2,\t\\N",
        "<b>&amp;",
    }
    assert odd <= {event.comm for event in events}


def test_signedness_follows_the_format():
    events = handler_events(recording("arm64-schedload.dat"))
    pids = [event.fields["pid"] for event in events if event.name == "sched:sched_load_se"]
    states = [event.fields["state"] for event in events if event.name == "power:cpu_idle"]
    assert -1 in pids and 4294967295 in states
    assert_same(events, library_events(recording("arm64-schedload.dat")))
