"""Sessions, as KernelShark's library and KernelShark itself load them."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from support.analyses import START, Story
from support.events import SCHED_SWITCH, SCHED_WAKING, TICK
from support.kernelshark import marker_positions
from support.library import IN_PROCESS, kstrace, libkshark
from support.recordings import recording
from support.runner import run_script
from support.tracedat import Trace

pytestmark = IN_PROCESS


def saved(trace, **settings) -> dict:
    kstrace.Session(trace, **settings).save("session.json")
    return json.loads(Path("session.json").read_text())


def marked_rows(session) -> list:
    return [session["Markers"][mark].get("row") for mark in ("markA", "markB")]


@pytest.mark.parametrize(
    "name",
    ["sched.dat", "sched-v6.dat", "stacks.dat", "lost-midway.dat", "date.dat"],
)
def test_markers_are_on_the_intended_rows(name):
    trace = kstrace.open(recording(name))
    table = trace.load()
    chosen = [len(table) // 3, len(table) - 1]
    session = saved(trace, marker_a=table.offset[chosen[0]], marker_b=table.offset[chosen[1]])
    rows = libkshark("session", "session.json")
    assert len(rows) == len(table)
    for row, own in zip(marked_rows(session), chosen):
        assert rows[row][:4] == tuple(table[key][own] for key in ("ts", "cpu", "pid", "event"))
    assert session["ViewTop"] == marked_rows(session)[0]
    assert session["Model"]["range"] == [table.ts[0], table.ts[-1]]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_ties_gaps_and_files():
    """Each event has a pid of its own, and most have the time of another."""
    first, second = Trace(), Trace()
    first.add(TICK(), ts=995, cpu=0, pid=1).ring(1).lose(5)
    for pid, cpu in enumerate([1, 1, 0, 0, 2], 2):
        first.add(TICK(n=pid), ts=1000, cpu=cpu, pid=pid)
    second.add(TICK(), ts=1000, pid=7).add(TICK(), ts=1001, pid=8)
    trace = kstrace.open(first.write("first.dat"), second.write("second.dat"))
    table = trace.load("tick")
    sessions = [
        saved(trace, marker_a=event, marker_b=offset)
        for event, offset in zip(trace.events(), table.offset)
    ]
    rows = libkshark("session", "session.json")
    marked = [[rows[row][2] for row in marked_rows(session)] for session in sessions]
    assert marked == [[pid, pid] for pid in table.pid] and sorted(table.pid) == list(range(1, 9))


def test_instances_are_left_out():
    written = Trace().add(TICK(), ts=40, instance="own")
    with pytest.raises(kstrace.UsageError, match="the top buffer is empty"):
        saved(kstrace.open(written.write("alone.dat")))
    trace = kstrace.open(written.add(TICK(), ts=50).add(TICK(), ts=60).write())
    offsets = trace.load().offset
    with pytest.raises(kstrace.UsageError, match="the event is in 'own'"):
        saved(trace, marker_a=offsets[0])
    with pytest.warns(kstrace.TraceWarning, match="shows only the top buffer"):
        assert marked_rows(saved(trace, marker_b=offsets[2])) == [None, 1]
    assert [row[0] for row in libkshark("session", "session.json")] == [50, 60]


@pytest.fixture
def small():
    """Row n is at 1 s + n ms, on CPU n % 2, by task 10 + n % 3; the first four are ticks."""
    trace = Trace()
    for n in range(11):
        trace.add(TICK(n=n) if n < 4 else SCHED_WAKING(), 10**9 + n * 10**6, n % 2, 10 + n % 3)
    return kstrace.open(trace.write())


@pytest.mark.parametrize(
    ("filters", "shown"),
    [
        ({"show_events": "test:*"}, [0, 1, 2, 3]),
        ({"hide_events": ["tick"], "show_cpus": 0}, [4, 6, 8, 10]),
        ({"show_tasks": [10, 11], "hide_cpus": [1]}, [0, 4, 6, 10]),
        ({"hide_tasks": 10}, [1, 2, 4, 5, 7, 8, 10]),
    ],
)
def test_filters(small, filters, shown):
    session = saved(small, top=small.load().offset[shown[2]], **filters)
    rows = libkshark("session", "session.json")
    assert [number for number, row in enumerate(rows) if row[5]] == shown
    assert session["ViewTop"] == 2


def test_no_filter_hides_a_gap():
    written = Trace().add(TICK(), ts=100, pid=1)
    written.ring(0).lose(3)
    trace = kstrace.open(written.add(TICK(), ts=200, pid=1).add(TICK(), ts=300, pid=2).write())
    assert saved(trace, top=trace.load().offset[-1], show_tasks=2)["ViewTop"] == 1
    assert [row[5] for row in libkshark("session", "session.json")] == [0, 1, 0, 1]


def test_settings_are_attributes(small):
    session = kstrace.Session(small)
    session.cpu_plots, session.task_plots, session.range = [1, 1, 9], 12, (None, 2 * 10**9)
    session.save("session.json")
    content = json.loads(Path("session.json").read_text())
    (stream,) = content["data streams"]
    assert (stream["CPUPlots"], stream["TaskPlots"]) == ([1], [12])
    assert content["Model"]["range"] == [10**9, 2 * 10**9]
    with pytest.raises(AttributeError):
        session.marker = 1


def test_the_commands_filters_do_not_move_the_rows(small):
    source = """
        import kstrace
        def test__tick(event):
            kstrace.Session(kstrace.current(), marker_a=event).save("session.json")
    """
    run_script(source, "trace.dat", "-C", "1")
    assert marked_rows(json.loads(Path("session.json").read_text())) == [3, None]


def test_a_path_with_odd_characters(small):
    os.mkdir('é "x"')
    saved(kstrace.open(shutil.copy("trace.dat", 'é "x"')))
    assert len(libkshark("session", "session.json")) == 11


@pytest.mark.parametrize("kind", ["perf.data", "compressed", "other name"])
def test_a_file_that_kernelshark_cannot_open_is_converted(kind):
    story = Story("perf.data" if kind == "perf.data" else "trace.dat", {7: "app"})
    for ts, cpu in (10, 1), (20, 0), (20, 1), (20, 1), (30, 0):
        story.add(ts, TICK(n=ts), cpu, pid=7)
    path = Path(story.write()[-1])
    if kind == "compressed":
        path.write_bytes(gzip.compress(path.read_bytes()))
    if kind == "other name":
        path = path.rename("trace.bin")
    trace = kstrace.open(path)
    session = saved(trace, marker_a=int(trace.load().offset[3]), marker_b=list(trace.events())[4])
    assert [session["Markers"][mark]["row"] for mark in ("markA", "markB")] == [3, 4]
    assert session["data streams"][0]["data"]["file"] == os.path.abspath("session.json.dat")
    assert [row[0] - START for row in libkshark("session", "session.json")] == [10, 20, 20, 20, 30]


def test_a_conversion_has_the_traces_symbols_and_formats(monkeypatch):
    formats = Trace().add(TICK(n=1), ts=1).write()
    Path("kallsyms").write_text("ffffffff81000000 T first\nffffffff81000100 T second\n")
    Path("a.txt").write_text(
        "sh-7 [000] ..... 1.000000: first <-second\nsh-7 [000] ..... 2.000000: tick: n=5\n"
    )
    trace = kstrace.open("a.txt", kallsyms="kallsyms", formats=formats)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    saved(trace)
    call, tick = kstrace.open("session.json.dat").events()
    assert (call["ip"], call.label("ip")) == (0xFFFFFFFF81000000, "first")
    assert (tick.name, tick["n"]) == ("test:tick", 5)


def test_refusals(small):
    other = next(kstrace.open(Trace().add(SCHED_SWITCH(), ts=1).write("other.dat")).events())
    for trace, settings, message in [
        (kstrace.open(Trace().write("empty.dat")), {}, "without events"),
        (small, {"marker_a": 3}, "3 is neither an event of this trace"),
        (small, {"marker_b": -1}, "-1 is neither an event of this trace"),
        (small, {"top": other}, "is neither an event of this trace"),
        (small, {"range": (5, 4)}, "before it begins"),
        (small, {"show_events": "tock"}, "no event matches"),
    ]:
        with pytest.raises(kstrace.UsageError, match=message):
            saved(trace, **settings)
    assert not Path("session.json").exists()
    with pytest.raises(kstrace.UsageError, match="is the trace itself"):
        kstrace.Session(small).save("trace.dat")
    with pytest.raises(FileNotFoundError, match=r"'absent/session\.json'"):
        kstrace.Session(small).save("absent/session.json")


def test_kernelshark_draws_the_markers_on_their_events(small):
    offsets = small.load().offset
    span = (1_001_000_000, 1_009_000_000)
    saved(small, range=span, marker_a=offsets[3], marker_b=offsets[7])
    assert marker_positions("session.json") == pytest.approx((0.25, 0.75), abs=0.02)
