"""The parts of one recording are paired as a whole; what is not one recording is kept apart."""

import json
import subprocess
from pathlib import Path

import pytest
from support.analyses import FORMATS, START, TEXT, Story, analyze, figures, pick
from support.bulk import write_perf_data
from support.events import FUNCGRAPH_ENTRY, FUNCGRAPH_EXIT, PROCESS_EXIT, SYS_ENTER, SYS_EXIT, TICK
from support.perfdata import Type
from support.recordings import recording
from support.runner import kstrace, python, run_script
from support.tracedat import Trace

NAMES = {7: "worker", 8: "other"}
REQUEST = recording("request.dat")
KINDS = ["thread", "syscall", "irq", "softirq", "function", "marker", "block", "work", "cpu_idle"]
SCRIPT = "import json\n" + "".join(
    f"def span__{kind}(event):\n"
    "    print(json.dumps(dict(event.fields, kind=event.name, pid=event.pid, cpu=event.cpu)))\n"
    for kind in KINDS
)


def inputs(paths) -> list:
    return [word for path in paths for word in ("-i", path)]


def pair(paths, *options, **how) -> tuple[list[dict], str]:
    """The spans, in the order of their delivery, and the warnings."""
    result = run_script(SCRIPT, *inputs(paths), *options, **how)
    return [json.loads(line) for line in result.lines], result.stderr


def times(rows, kind, *keys) -> list[tuple]:
    """Those of the worker."""
    return [
        (row["start"] - START, row["duration"], row["complete"], *(row[key] for key in keys))
        for row in rows
        if row["kind"] == f"span:{kind}" and row["pid"] == 7
    ]


def written(*stories) -> list[Path]:
    return [story.write(f"part{number}")[-1] for number, story in enumerate(stories)]


def stories(count, kind="trace.dat", **settings) -> list[Story]:
    return [Story(kind, NAMES, **settings) for _ in range(count)]


def sleep_and_wake(leaves, wakes, runs):
    """The worker runs from 0, sleeps from 10, waits from 20, and runs from 30 to 40."""
    leaves.switch(0, 0, 7)
    leaves.switch(10, 7, 0)
    wakes.wake(20, 7, cpu=1)
    runs.switch(30, 0, 7, cpu=2)
    runs.switch(40, 7, 0, cpu=2)


WHOLE = [(0, 10, 1, "running"), (10, 10, 1, "sleeping"), (20, 10, 1, "runnable")]
WHOLE += [(30, 10, 1, "running")]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("split", [(0, 0, 1), (0, 1, 0), (0, 1, 2), (2, 1, 0)])
def test_parts_give_the_spans_of_the_whole(kind, split):
    parts = stories(max(split) + 1, kind)
    sleep_and_wake(*(parts[number] for number in split))
    rows, said = pair(written(*parts))
    assert (times(rows, "thread", "state"), said) == (WHOLE, "")


def test_switches_from_perf_and_wakeups_from_trace_cmd():
    switches, wakeups = Story("perf.data", NAMES), Story("trace.dat", NAMES)
    sleep_and_wake(switches, wakeups, switches)
    assert times(pair(written(switches, wakeups))[0], "thread", "state") == WHOLE


def in_instance(story: Story, name: str) -> Story:
    """A view of the story that adds its events to that instance."""
    view = Story(names=NAMES)
    view.add = lambda ts, payload, cpu=0, pid=0, stack="": story.file.add(
        payload, START + ts, cpu, pid, instance=name
    )
    return view


def test_switches_in_one_instance_and_wakeups_in_another():
    story = Story(names=NAMES)
    sleep_and_wake(story, in_instance(story, "wakeups"), story)
    story.file.ring(0, "busy").lose(5)
    in_instance(story, "busy").add(25, TICK())
    (path,) = written(story)
    assert times(pair([path])[0], "thread", "state") == WHOLE
    assert pick(figures("threads", path)["threads"], "pid", "max_wait_ns") == [(7, 10)]
    alone = pair([path], "--instance", "")[0]
    assert (10, 20, 1, "sleeping") in times(alone, "thread", "state")


def test_calls_go_on_in_the_next_part():
    first, second = stories(2)
    work = first.address("work")
    first.add(0, SYS_ENTER(id=60), pid=8)
    first.add(5, SYS_ENTER(), pid=7)
    first.add(10, FUNCGRAPH_ENTRY(func=work), pid=7)
    second.add(20, FUNCGRAPH_EXIT(func=work), pid=7)
    second.add(30, SYS_EXIT(), pid=7)
    second.add(35, PROCESS_EXIT(pid=8), pid=8)
    second.symbols = first.symbols
    rows, _ = pair(written(first, second))
    assert times(rows, "function", "name") == [(10, 10, 1, "work")]
    assert times(rows, "syscall") == [(5, 25, 1)]
    assert pick([row for row in rows if row["pid"] == 8], "name", "duration") == [("exit", 35)]


def other_host(story):
    story.file = Trace(uname="Linux other 6.12.0 x86_64")


def other_clock(story):
    story.file.clock = "mono"


def other_boot(story):
    story.file.symbols[TEXT + (2 << 20)] = "_stext"


def guest(story):
    story.file.time_shift([[(0, 0)]])


@pytest.mark.parametrize("change", [other_host, other_clock, other_boot, guest])
def test_other_machines_are_not_paired(change):
    first, second = stories(2)
    first.address("_stext")
    change(second)
    first.add(0, SYS_ENTER(), pid=7)
    first.add(20, TICK())
    second.add(10, TICK())
    second.add(30, SYS_EXIT(), pid=7)
    assert sorted(times(pair(written(first, second))[0], "syscall")) == [(0, 20, 0), (10, 20, 0)]


def test_the_same_events_twice_are_paired_apart_with_a_warning():
    first, second = Story("perf.data", NAMES), Story("trace.dat", NAMES)
    for story in first, second:
        sleep_and_wake(story, story, story)
    paths = written(first, second)
    rows, said = pair(paths)
    assert sorted(times(rows, "thread", "state")) == sorted(2 * WHOLE)
    assert "part0 and" in said and "part1 both have sched:sched_switch" in said
    for output in "dat", "perfetto":
        converted = kstrace("convert", "--to", output, "-o", output, *inputs(paths))
        assert "may have events twice" in converted.stderr


def test_two_instances_with_the_same_events_leave_other_spans_alone():
    story = Story(names=NAMES)
    copy = in_instance(story, "copy")
    story.add(0, SYS_ENTER(), pid=7)
    for each in story, copy:
        sleep_and_wake(each, each, each)
    copy.add(40, SYS_EXIT(), pid=7)
    rows, said = pair(written(story))
    assert times(rows, "thread", "state") == WHOLE
    assert times(rows, "syscall") == [(0, 40, 1)]
    assert "the instances top and copy" in said and "span:syscall" not in said


def test_the_instance_with_more_switches_is_used():
    story = Story(names=NAMES)
    full = in_instance(story, "full")
    sleep_and_wake(full, story, full)
    story.lose(31, 3, cpu=2)
    story.switch(31, 0, 7, cpu=2)
    (path,) = written(story)
    rows, said = pair([path], "-e", "sched_switch")
    assert [row[:3] for row in times(rows, "thread")] == [(0, 10, 1), (10, 20, 1), (30, 10, 1)]
    assert "uses only those of full" in said


def test_calls_in_two_instances_are_paired_apart_with_a_warning():
    story = Story(names=NAMES)
    for each in story, in_instance(story, "copy"):
        each.add(0, SYS_ENTER(), pid=7)
        each.add(40, SYS_EXIT(), pid=7)
    rows, said = pair(written(story))
    assert times(rows, "syscall") == 2 * [(0, 40, 1)] and "may count things twice" in said


def around_a_pause(pause: int, leaving=7, has_switches=True) -> list[Story]:
    """Each part lasts 10. The worker enters a call in the first, and leaves it in the second."""
    first, second = stories(2)
    first.add(0, SYS_ENTER(), pid=7)
    if has_switches:
        first.switch(0, 0, 7)
        second.switch(10 + pause, leaving, 0)
    first.add(10, TICK())
    second.add(10 + pause, TICK())
    second.add(20 + pause, SYS_EXIT(), pid=7, cpu=1)
    return [first, second]


@pytest.mark.parametrize(
    ("pause", "options", "is_joined", "warning"),
    [
        (20, {}, True, ""),
        (20, {"has_switches": False}, True, ""),
        (100, {}, True, "their switches fit"),
        (100, {"has_switches": False}, False, "a hole in time"),
        (200, {}, False, "a hole in time"),
        (1, {"leaving": 8}, False, "switches are missing"),
    ],
)
def test_a_hole_is_no_complete_span(pause, options, is_joined, warning):
    paths = written(*around_a_pause(pause, **options))
    rows, said = pair(paths)
    apart = [(0, 10, 0), (10 + pause, 10, 0)]
    assert times(rows, "syscall") == ([(0, 20 + pause, 1)] if is_joined else apart)
    assert warning in said and len(said.splitlines()) == bool(warning)
    ends = [row["start"] + row["duration"] for row in rows]
    assert ends == sorted(ends)
    converted = kstrace("convert", "--to", "dat", "-o", "joined", *inputs(paths))
    assert ("does not mark that" in converted.stderr) != is_joined
    assert times(pair(["joined"])[0], "syscall") == [(0, 20 + pause, 1)]


def test_a_longer_recording_of_other_events_does_not_fill_a_hole():
    (beside,) = stories(1)
    for ts in range(0, 300, 10):
        beside.add(ts, TICK(), cpu=3)
    rows, said = pair(written(*around_a_pause(200), beside))
    assert [row[2] for row in times(rows, "syscall")] == [0, 0] and "a hole in time" in said


def test_a_longer_recording_of_other_events_does_not_stretch_spans():
    switches, beside, later = stories(3)
    switches.switch(500, 0, 7)
    switches.switch(510, 0, 8, cpu=1)
    for ts in range(0, 2000, 10):
        (beside if ts < 1000 else later).add(ts, TICK())
    rows, said = pair(written(switches, beside, later))
    assert (times(rows, "thread", "state"), said) == ([(500, 10, 0, "running")], "")


def test_wakeups_of_only_part_of_the_time_get_a_warning():
    switches, wakeups = stories(2)
    sleep_and_wake(switches, wakeups, switches)
    wakeups.wake(25, 8, cpu=1)
    for ts in range(50, 1000, 10):
        switches.add(ts, TICK())
    rows, said = pair(written(switches, wakeups))
    assert times(rows, "thread", "state")[:4] == WHOLE
    assert "part1 covers only part of the time of" in said


def test_a_part_without_such_events_is_no_hole():
    first, last = around_a_pause(200)
    (middle,) = stories(1)
    for ts in range(20, 210, 10):
        middle.add(ts, TICK(), cpu=3)
    rows, said = pair(written(first, middle, last))
    assert (times(rows, "syscall"), said) == ([(0, 220, 1)], "")


def test_a_part_that_tells_only_a_loss():
    first, last = stories(2, "perf.data")
    first.add(0, SYS_ENTER(), pid=7)
    first.add(10, TICK())
    last.file.counter()
    last.lose(25, 3)
    assert times(pair(written(first, last))[0], "syscall") == [(0, 25, 0)]


@pytest.mark.parametrize(
    ("loss", "of_worker", "of_other"),
    [
        ("of a CPU", (10, 30), (45, 0)),
        ("of any CPU", (10, 30), (0, 45)),
        ("sum", (10, 25), (0, 40)),
    ],
)
def test_a_last_loss_keeps_its_place_in_a_join(loss, of_worker, of_other):
    first, last = stories(2, "perf.data")
    first.switch(0, 0, 8, cpu=1)
    first.switch(5, 0, 7)
    first.switch(15, 7, 0)
    first.add(40, TICK(), cpu=1, pid=8)
    last.file.counter()
    if loss == "sum":
        last.file.side(Type.LOST_SAMPLES, last.file.words(3), time=0)
    else:
        last.lose(45, 3, cpu=0 if loss == "of a CPU" else -1)
    paths = written(first, last)
    kstrace("convert", "--to", "dat", "-o", "joined", *inputs(paths))
    for trace in inputs(paths), "joined":
        report = figures("threads", trace)
        found = {
            pid: tuple(rest)
            for pid, *rest in pick(report["threads"], "pid", "running_ns", "unknown_ns")
        }
        assert (found, report["lost"]["events"]) == ({7: of_worker, 8: of_other}, 3)


def test_a_script_learns_when_spans_were_recorded():
    first, second = stories(2)
    for story, start in (first, 0), (second, 10000):
        story.switch(start, 0, 7)
        story.switch(start + 100, 7, 0)
    source = """
        import kstrace
        trace = kstrace.current()
        print(trace.span_times("span:thread"), trace.span_times("span:block"))
        trace.span_times("sched:sched_switch")
    """
    run = run_script(source, *inputs(written(first, second)), status=1)
    times = [("", START, START + 100), ("", START + 10000, START + 10100)]
    assert run.lines == [f"{times} []"] and "takes a span" in run.stderr


def test_a_pipe_is_said_not_to_be_paired():
    pipe, file = recording("pipe.perf.data"), "saved.dat"
    kstrace("convert", "--to", "dat", "-o", file, pipe)
    with subprocess.Popen(["cat", pipe], stdout=subprocess.PIPE) as cat:
        assert "save it to a file" in pair(["-", file], stdin=cat.stdout)[1]


def split(*options) -> list[Path]:
    command = ["trace-cmd", "split", "-i", REQUEST, "-o", "part", "-r", *options]
    subprocess.run(command, check=True, capture_output=True, timeout=60)
    return sorted(Path().glob("part.*"))


def convert(*choices) -> list[str]:
    for number, options in enumerate(choices):
        kstrace("convert", "--to", "dat", "-o", f"part{number}", *options, REQUEST)
    return [f"part{number}" for number in range(len(choices))]


def by_event() -> list[str]:
    names = {
        line.split()[1] for line in kstrace("info", REQUEST).stdout.split("\n\n")[1].splitlines()
    }
    return convert(["-e", "sched_switch"], ["-e", ",".join(names - {"sched:sched_switch"})])


CUTS = {
    "split by count": lambda: split("-e", "2000"),
    "split by time": lambda: split("-m", "100"),
    "split by each CPU's count": lambda: split("-c", "-e", "500"),
    "convert by time": lambda: convert(["--time", ",14.69"], ["--time", "14.690000001,"]),
    "convert by CPU": lambda: convert(["-C", "0"], ["-C", "1-3"]),
    "convert by event": by_event,
}


def comparable(rows) -> list[str]:
    """A part names the task of an event by what that part has seen of it."""
    return sorted(str({**row, "waker_comm": None}) for row in rows)


@pytest.mark.parametrize("cut", CUTS)
def test_a_real_recording_in_parts(cut):
    paths = CUTS[cut]()
    rows, said = pair(paths)
    assert len(rows) > 500 and comparable(rows) == comparable(pair([REQUEST])[0])
    assert not said or (cut == "split by time" and "their switches fit" in said)
    (holder,) = figures("threads", [*inputs(paths), "--tid=181"])["threads"]
    assert round(holder["max_wait_ns"], -4) == 38_430_000  # in the text of trace-cmd report
    for name, *options in [["critical-path", "--marker", "request 7"], ["cpus"]]:
        whole = analyze(name, REQUEST, *options).stdout
        assert analyze(name, inputs(paths), *options).stdout == whole


@pytest.mark.parametrize("options", [("-e", "2000"), ("-m", "100")])
def test_a_real_recording_without_a_part(options):
    first, _, *rest = split(*options)
    rows, said = pair([first, *rest])
    assert "add the missing part" in said
    assert comparable(rows) == comparable(pair([first])[0] + pair(rest)[0])


def test_off_cpu_stacks_go_on_in_the_next_part():
    first, second = stories(2)
    first.switch(0, 0, 7)
    first.switch(1000, 7, 0, stack="read")
    second.wake(2000, 7)
    second.switch(3000, 0, 7)
    script = """
        import kstrace
        def trace_begin():
            global stacks
            stacks = kstrace.collect_stacks(off_cpu=True)
        def trace_end():
            stacks.finish_sleeps()
            print([stack.period for stack in stacks])
    """
    assert run_script(script, *inputs(written(first, second))).lines == ["[2000]"]


def test_perfetto_gets_parts_in_the_order_of_time():
    paths = reversed(CUTS["convert by time"]())
    assert not kstrace("convert", "--to", "perfetto", "-o", "joined", *inputs(paths)).stderr
    assert comparable(pair(["joined"])[0]) == comparable(pair([REQUEST])[0])


def test_a_signal_stops_the_pass_that_compares_the_parts():
    """Each read of the file sends the signal. A timer may fire only after the pass."""
    source = """if True:
        import fcntl, kstrace, os, signal, sys
        def bytes_read():
            with open("/proc/self/io") as counts:
                return int(counts.readline().split()[1])
        def stop_once_reading(*_):
            if bytes_read() > before + 1_000_000:
                print(bytes_read() - before, flush=True)
                os._exit(0)
        spans = kstrace.open(sys.argv[1:]).events("span:thread")
        before = bytes_read()
        signal.signal(signal.SIGIO, stop_once_reading)
        directory = os.open(".", os.O_RDONLY)
        fcntl.fcntl(directory, fcntl.F_NOTIFY, fcntl.DN_ACCESS | fcntl.DN_MULTISHOT)
        next(spans)
    """
    part = Path("part.data")
    write_perf_data(part, 500_000)
    assert int(python("-c", source, part, part).stdout) < part.stat().st_size
