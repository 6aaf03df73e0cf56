"""Text gives a handler what the recording of the same events gives, as far as text holds it."""

import json
import zlib
from pathlib import Path

import pytest
from support.recordings import recording
from support.runner import kstrace, printed_by, python
from support.texts import calls, calls_of_text

TWINS = [
    *(f"twins/{name}" for name in ("request", "mixed", "odd-names", "stacks", "function", "lost")),
    *("twins/synthetic", "newer/binary", "newer/dropped", "newer/string-array"),
]
BUILT_IN = ("sched", "task", "irq", "irq_vectors", "power", "raw_syscalls", "syscalls", "block")
BUILT_IN += ("workqueue", "signal", "ftrace")
FUNCTIONS = {"ip", "parent_ip", "func", "function", "callsite", "callback", "call_site"}
FUNCTIONS |= {"location"}


def complaints(stderr):
    """The messages that are not about what the recording or its text lacks."""
    return [line for line in stderr.splitlines() if "the recording lost" not in line]


def by_cpu(events):
    """Text has too few digits to order the events of different CPUs."""
    return sorted(events, key=lambda call: call.cpu)


def values(call, without=()):
    """A function counts by its name, since text does not have its address."""
    named = {key for key in FUNCTIONS if call.labels.get(key)}
    return [
        (key, None if key in without else call.labels[key] if key in named else value)
        for key, value in call.fields.items()
    ]


def pairs_of(recorded, read):
    assert len(read.events()) == len(recorded.events()) > 0
    return zip(by_cpu(recorded.events()), by_cpu(read.events()))


def assert_same_context(twin, recorded, read):
    assert (read.cpu, read.tid, read.comm) == (recorded.cpu, recorded.tid, recorded.comm)
    assert read.functions == recorded.functions
    if twin != "twins/synthetic":  # the kernel printed other times than it saved
        assert abs(read.ts - recorded.ts) <= 500
    if twin != "twins/odd-names":  # saved without the flags
        assert read.flags == recorded.flags


@pytest.mark.parametrize("twin", TWINS)
def test_built_in_layouts(twin):
    read = calls("-i", recording(f"{twin}.txt"))
    assert complaints(read.stderr) == []
    for recorded, call in pairs_of(calls("-i", recording(f"{twin}.dat")), read):
        assert_same_context(twin, recorded, call)
        assert call.name == recorded.name.replace("synthetic", "unknown")
        if recorded.name.split("__")[0] in BUILT_IN:
            assert values(call, {"__syscall_nr"}) == values(recorded, {"__syscall_nr"})
            assert call.labels.get("prev_state") == recorded.labels.get("prev_state")
            continue
        for key, value in call.fields.items():
            is_number = type(value) is type(recorded.fields.get(key)) is int
            if is_number and key not in FUNCTIONS:
                assert value == recorded.fields[key], (call, key)


# By their print formats, which show them not at all, or only mixed with others.
NOT_SHOWN = {
    "timer__timer_start": {"now"},
    "timer__itimer_state": {"value_nsec", "interval_nsec"},
    "ext4__ext4_mballoc_alloc": {"buddy"},
    "tcp__tcp_probe": {"sport", "dport"},
}


@pytest.mark.parametrize("twin", TWINS)
def test_formats_of_the_recording(twin):
    dat = recording(f"{twin}.dat")
    read = calls("--formats", dat, "-i", recording(f"{twin}.txt"))
    assert ("timer_start.now" in read.stderr) == (twin == "twins/mixed")
    assert "do not fit" not in read.stderr
    for recorded, call in pairs_of(calls("-i", dat), read):
        assert_same_context(twin, recorded, call)
        assert call.name == recorded.name
        without = {"skaddr", *NOT_SHOWN.get(call.name, ())}
        assert values(call, without) == values(recorded, without)


def test_formats_in_python():
    code = """import kstrace, sys
print(list(kstrace.open(sys.argv[1], formats=sys.argv[2]).load("synthetic:lat")["who"])[:2])"""
    run = python("-c", code, recording("twins/synthetic.txt"), recording("twins/synthetic.dat"))
    assert run.lines == ["['swapper/0', 'request']"]


def durations(events):
    return [
        (
            call.name,
            call.tid,
            call.labels["func"],
            call.fields["depth"],
            call.fields.get("rettime", 0) - call.fields.get("calltime", 0),
        )
        for call in by_cpu(events)
        if "funcgraph" in call.name
    ]


def test_function_graph():
    recorded = calls("-i", recording("twins/funcgraph.dat"))
    read = calls("-i", recording("twins/funcgraph.txt"))
    assert [call.name for call in by_cpu(read)] == [call.name for call in by_cpu(recorded)]
    assert [call.ts for call in read] == sorted(call.ts for call in read)
    for ours, theirs in zip(durations(read), durations(recorded)):
        assert ours[:4] == theirs[:4]
        assert 0 <= theirs[4] - ours[4] <= theirs[4] // 10**6  # seven digits are printed


def test_overwritten_events():
    read = calls("-i", recording("twins/lost.txt"))
    assert [call.fields["count"] for call in read if call.name == "lost"] == [1159, None]


@pytest.mark.parametrize("span", ["thread", "marker", "softirq", "block", "work"])
def test_spans(span):
    def spans(name):
        read = calls("-e", f"span:{span}", "-i", recording(f"twins/request.{name}"))
        return sorted(read, key=lambda call: (call.tid, call.cpu, call.fields["start"]))

    recorded, read = spans("dat"), spans("txt")
    assert len(read) == len(recorded) > 0
    for ours, theirs in zip(read, recorded):
        for key, value in theirs.fields.items():
            if key in ("start", "duration", "delay"):
                assert abs(ours.fields[key] - value) <= 1000
            else:
                assert ours.fields[key] == value


def test_an_analysis():
    def wakeups(name):
        run = kstrace("wakeup-latency", "--json", recording(f"twins/request.{name}"))
        return {row["pid"]: row["count"] for row in json.loads(run.stdout)["tasks"]}

    assert wakeups("txt") == wakeups("dat") != {}


@pytest.mark.parametrize(
    "name, events",
    [
        ("systrace.html", 10),
        ("systrace-legacy.html", 15),
        ("report-plugins.txt", 804),
        ("atrace.txt", 4454),
        ("report-raw-funcgraph.txt", 199),
    ],
)
def test_public_files(name, events):
    run = kstrace("info", "--json", recording(name))
    assert (json.loads(run.stdout)["events"], complaints(run.stderr)) == (events, [])


def test_compressed_atrace():
    text = recording("atrace.txt").read_bytes()
    data = b"capturing trace... done\nTRACE:\n" + zlib.compress(text)
    assert calls_of_text(data) == calls("-i", recording("atrace.txt"))
    assert "truncated" in calls_of_text(data[:-9000], status=3).stderr


@pytest.mark.parametrize("options", ["", "-N", "-R", "-l -t"])
@pytest.mark.parametrize("name", ["instances", "odd-names", "stacks", "lost"])
def test_trace_cmd_report(name, options):
    dat = recording(f"{name}.dat")
    recorded = calls("-i", dat)
    read = calls_of_text(printed_by("trace-cmd", "report", *options.split(), dat))
    assert complaints(read.stderr) == []
    assert [c.fields for c in read if c.name == "lost"] == [
        c.fields for c in recorded if c.name == "lost"
    ]
    for theirs, ours in pairs_of(recorded, read):
        assert (ours.name, ours.tid) == (theirs.name, theirs.tid)
        assert abs(ours.ts - theirs.ts) <= (0 if "-t" in options else 500)
        if options in ("", "-l -t") and theirs.fields.get("prev_state") == 256:
            theirs.fields["prev_state"] = 0  # the plugin prints R+ as R
        without = {"ip"} if options == "-R" else ()
        assert values(ours, without) == values(theirs, without)
        if options in ("", "-l -t"):
            kernel = [frame for frame in theirs.frames if frame[2]]
            assert ours.frames[: len(kernel)] == kernel


@pytest.mark.parametrize("options", ["", "-N", "-R"])
def test_trace_cmd_function_graph(options):
    dat = recording("funcgraph.dat")
    read = calls_of_text(printed_by("trace-cmd", "report", *options.split(), dat))
    recorded = durations(calls("-i", dat))
    assert [call[:4] for call in durations(read)] == [call[:4] for call in recorded]
    assert all(abs(a[4] - b[4]) <= b[4] // 10**6 for a, b in zip(durations(read), recorded))


@pytest.mark.parametrize("name", ["sched", "stacks", "cpu-clock", "syscalls"])
def test_perf_script(name):
    data = recording(f"{name}.perf.data")
    read = calls_of_text(printed_by("perf", "script", "--force", "--ns", "-i", data))
    assert complaints(read.stderr) == []
    for theirs, ours in pairs_of(calls("-i", data), read):
        assert (ours.name, ours.ts, ours.comm) == (theirs.name, theirs.ts, theirs.comm)
        assert ours.tid == (-1 if theirs.comm == ":-1" else theirs.tid)
        # In a callchain, perf prints a program's addresses as offsets in its file.
        without = {"ip", "symbol", "__syscall_nr"}
        assert values(ours, without) == values(theirs, without)
        assert [dso for _, _, dso in ours.frames] == [dso for _, _, dso in theirs.frames]


@pytest.mark.parametrize(
    "name",
    [
        *(f"{name}.dat" for name in ("odd-names", "instances", "stacks", "funcgraph", "lost")),
        *("clock-counter.dat", "cpu-clock.perf.data", "stacks.perf.data"),
    ],
)
def test_our_own_text(name):
    text = kstrace("script", recording(name)).raw_stdout
    Path("own.txt").write_bytes(text)
    assert kstrace("script", "own.txt").raw_stdout == text
    for theirs, ours in pairs_of(calls("-i", recording(name)), calls("-i", "own.txt")):
        ours.flags = theirs.flags
        assert (values(ours), ours.frames, ours.comm) == (
            values(theirs),
            theirs.frames,
            theirs.comm,
        )
