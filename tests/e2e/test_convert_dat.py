"""convert --to dat, as kstrace, libtracecmd and trace-cmd read it."""

import json
import re
from pathlib import Path

import pytest
from support.analyses import START, Story, two_counters
from support.events import PRINT, TICK, kernel_stack
from support.formats import EventFormat
from support.handlers import handler_events
from support.oracle import library_events, trace_cmd_report
from support.recordings import recording
from support.records import HARDIRQ, NMI, SOFTIRQ
from support.runner import kstrace, printed_by
from support.spans import spans
from support.texts import calls
from support.tracedat import Trace


def converted(*arguments) -> Path:
    kstrace("convert", "--to", "dat", "-o", "out.dat", "--force", *arguments)
    return Path("out.dat")


def report_without_names(path) -> list[str]:
    """The copy has also those names that the original lacks, and only its events tell."""
    report = trace_cmd_report(path, "-t", "-N")
    return re.sub(r"(?m)^(\w+:)?.*?-(\d+ +\[)", r"\1 \2", report).splitlines()


def info(path) -> dict:
    return json.loads(kstrace("info", "--json", path).stdout)


@pytest.mark.parametrize(
    "name",
    [
        "sched.dat",
        "stacks.dat",
        "probes.dat",
        "instances.dat",
        "funcgraph.dat",
        "lost-midway.dat",
        "date.dat",
        "clock-counter.dat",
        "arm32-thermal.dat",
    ],
)
def test_trace_cmd_reports_a_copy_as_it_reports_the_original(name):
    path = recording(name)
    copy = converted(path)
    assert report_without_names(copy) == report_without_names(path)
    assert kstrace("script", copy).lines == kstrace("script", path).lines


@pytest.mark.parametrize("name", ["odd-names.dat", "empty.dat", "newer/dropped.dat", "date.dat"])
def test_a_copy_has_the_same_names_losses_and_description(name):
    path = recording(name)
    copy, keys = converted(path), ["events", "lost", "clock", "host", "kernel", "cpus", "first_ts"]
    copied, original = handler_events(copy), handler_events(path)
    assert copied == original
    assert [event.comm for event in copied] == [event.comm for event in original]
    assert [info(copy)[key] for key in keys] == [info(path)[key] for key in keys]


@pytest.mark.parametrize(("long_size", "byte_order"), [(8, "little"), (4, "big")])
def test_long_records_long_pauses_and_many_pages(long_size, byte_order):
    trace, ts = Trace(long_size=long_size, byte_order=byte_order), 1000
    for n in range(6000):
        ts += [1, 2**27, 2**45][n % 100 // 49]
        trace.add(PRINT(buf="x" * (n % 300)) if n % 2 else TICK(n=n), ts, cpu=n % 2 * 3, pid=n % 5)
    path = trace.write()
    assert library_events(converted(path)) == library_events(path)


@pytest.mark.parametrize("options", [["--time", "12.3,12.31", "-C", "1,2"], ["-c", "hackbench"]])
def test_a_part(options):
    path = recording("sched.dat")
    assert handler_events(converted(*options, path)) == handler_events(*options, path) != []


@pytest.mark.parametrize("name", ["stacks.dat", "stacks.perf.data"])
def test_selected_events_keep_their_callchains(name):
    path, option = recording(name), ["-e", "sched_switch"]
    copy = converted(*option, path)
    ours, theirs = handler_events(copy, *option), handler_events(path, *option)
    assert [(event.ts, event.fields, event.ips) for event in ours] == [
        (event.ts, event.fields, event.ips) for event in theirs
    ]
    assert trace_cmd_report(copy).count("kernel_stack:") == len(theirs) > 0


@pytest.mark.parametrize(
    ("options", "stacks"),
    [("-S second", [[0x2000, 0x3000]]), ("--max-stack 1", [[0x1000], [0x2000]])],
)
def test_options_that_select_stacks_or_frames(options, stacks):
    trace = Trace().add(TICK(), ts=1).add(kernel_stack(0x1000, 0x3000), ts=1)
    trace.add(TICK(), ts=2).add(kernel_stack(0x2000, 0x3000), ts=2)
    trace.symbols.update({0x1000: "first", 0x2000: "second", 0x3000: "caller", 0x4000: "end"})
    events = library_events(converted(*options.split(), trace.write()))
    assert [event.ips for event in events] == stacks


@pytest.mark.parametrize("level", [SOFTIRQ, HARDIRQ, NMI])
def test_an_event_in_an_interrupt_keeps_its_callchain(level):
    trace = Trace().add(TICK(n=1), ts=1).add(TICK(n=2), ts=2, flags=level)
    path = trace.add(kernel_stack(0x1000, 0x2000), ts=2, flags=level).write()
    events = library_events(converted("-e", "tick", path))
    assert [(event.fields, event.ips) for event in events] == [
        ({"n": 1}, []),
        ({"n": 2}, [0x1000, 0x2000]),
    ]


def test_a_perf_recording_opens_in_trace_cmd():
    path = recording("sched.perf.data")
    copy = converted(path)
    keys = [(e.name, e.ts, e.cpu, e.fields) for e in library_events(copy)]
    assert keys == [(e.name, e.ts, e.cpu, e.fields) for e in handler_events(path)]
    assert len(keys) == 3912


def test_samples_become_events():
    report = trace_cmd_report(converted(*two_counters().write()))
    assert re.findall(r"db-7 .* (\w+): +ip=(\w+) period=(\d+)", report) == [
        ("cycles", "copy", "400"),
        ("cycles", "read", "3000"),
        ("cycles", "copy", "600"),
        ("task_clock", "copy", "2500000"),
    ]


def renamed_samples() -> Path:
    names = [("sh", 7), ("other", 8), ("sh", 7), ("make", 7), ("sh", 7), ("cc", 7), ("cc", 7)]
    lines = (
        f"{name} {tid} [000] 5.00000{n}: 1 cycles:  ffffffff81002008 f+0x8 ([kernel.kallsyms])\n"
        for n, (name, tid) in enumerate(names)
    )
    Path("perf.txt").write_text("".join(lines))
    return converted("perf.txt")


def test_samples_keep_the_names_that_their_thread_had():
    def names(*arguments):
        return [event.comm for event in handler_events(*arguments)]

    copy = renamed_samples().rename("first.dat")
    everything = ["sh", "other", "sh", "make", "sh", "cc", "cc"]
    assert names(copy) == names("--reader", "libtracecmd", copy) == everything
    assert names(converted(copy)) == everything
    assert names("--time", "5.000003,5.000005", copy) == ["make", "sh", "cc"]
    assert names("-c", "make", copy) == ["make"]
    assert set(re.findall(r"(\w+)-7 ", trace_cmd_report(copy))) == {"cc"}


def test_a_name_that_the_scheduler_told_does_not_outlast_a_rename():
    Path("perf.txt").write_text(
        "sh 7 [000] 5.000001: sched:sched_waking: comm=sh pid=7 prio=120 target_cpu=000\n"
        "cc 7 [000] 5.000002: 1 cycles:  ffffffff81002008 f+0x8 ([kernel.kallsyms])\n"
    )
    assert [event.comm for event in handler_events(converted("perf.txt"))] == ["sh", "cc"]


def test_a_cut_list_of_earlier_names_is_damage():
    path = renamed_samples()
    assert path.read_bytes().count(b"make\0") == 1
    data = path.read_bytes()
    end = data.index(b"sh\0", data.index(b"make\0")) + 2
    path.write_bytes(data[:end] + b"x" + data[end + 1 :])
    assert "earlier names of tasks" in kstrace("info", path, status=3).stderr


def test_a_texts_callchains_keep_their_kernel_functions():
    Path("perf.txt").write_text(
        "app 7 [000] 5.000001: 1 cycles:\n"
        "\tffffffff81000110 inner+0x10 ([kernel.kallsyms])\n"
        "\tffffffff81000800 [unknown] ([kernel.kallsyms])\n"
        "\tffffffffc0000020 outer+0x20 ([ext4])\n"
        "\t            1234 main+0x4 (/app)\n\n"
        "app 7 [000] 5.000002: 1 cycles:  ffffffff81002008 alone+0x8 ([kernel.kallsyms])\n"
    )
    report = printed_by("trace-cmd", "report", converted("perf.txt")).decode()
    assert re.findall(r"cycles: +ip=(\w+)", report) == ["inner", "alone"]
    assert re.findall(r"=> (\S+) \((\w+)\)", report) == [
        ("inner", "ffffffff81000110"),
        ("[unknown]", "ffffffff81000800"),
        ("outer", "ffffffffc0000020"),
    ]
    assert "blktrace" not in report


def test_the_stacks_of_a_report_keep_their_functions():
    path = recording("twins/stacks.dat")
    Path("report.txt").write_bytes(printed_by("trace-cmd", "report", path))
    stacks = [call.functions for call in calls("-i", path)]
    assert [call.functions for call in calls("-i", converted("report.txt"))] == stacks
    assert any("schedule" in stack for stack in stacks)


def test_merged_inputs_whose_ids_clash():
    other = EventFormat("test:other", "long wide")
    first = Trace().add(TICK(n=1), ts=10).add(other(wide=3), ts=30).write("first.dat")
    second = Trace().add(other(wide=2), ts=20).add(TICK(n=4), ts=40, cpu=1).write("second.dat")
    events = library_events(converted("-i", first, "-i", second))
    assert [(event.ts, event.fields) for event in events] == [
        (10, {"n": 1}),
        (20, {"wide": 2}),
        (30, {"wide": 3}),
        (40, {"n": 4}),
    ]
    narrow = Trace(long_size=4).add(TICK(), ts=1).write("narrow.dat")
    command = "convert", "--to", "dat", "-o", "mixed.dat", "-i", first, "-i", narrow
    assert "word size" in kstrace(*command, status=1).stderr
    assert not Path("mixed.dat").exists()


def test_spans_are_written_as_events():
    story = Story(names={7: "app"})
    story.switch(0, 7, 0)
    story.switch(70, 0, 7)
    copy = converted("-e", "span:thread", *story.write())
    assert re.search(f"start={START} duration=70 complete=1 .*state=sleep", trace_cmd_report(copy))
    assert [row["duration"] for row in spans("thread", copy)] == [70]


def test_standard_output_and_the_input_itself():
    path = Trace().add(TICK(n=1), ts=10).write()
    piped = kstrace("convert", "--to", "dat", "-o", "-", path).raw_stdout
    assert [event.fields for event in handler_events("-i", "-", input=piped)] == [{"n": 1}]
    result = kstrace("convert", "--to", "dat", "-o", path, "--force", path, status=2)
    assert "is the trace itself" in result.stderr


@pytest.mark.parametrize(
    "old, new, reason",
    [
        (b"common_pid", b"common_xyz", "has no common_pid"),
        (b"common_type;\toffset:0", b"common_type;\toffset:2", "does not begin with its id"),
    ],
)
def test_an_event_that_could_not_be_read_back_is_refused(old, new, reason):
    story = Story("perf.data")
    story.add(0, TICK(n=1))
    Path("perf.data").write_bytes(story.file.to_bytes().replace(old, new))
    assert "n=1" in kstrace("script", "perf.data").stdout
    refusal = kstrace("convert", "--to", "dat", "-o", "out.dat", "perf.data", status=1)
    assert f"test:tick {reason}" in refusal.stderr and not Path("out.dat").exists()


@pytest.mark.parametrize("page_size", [100_000, 0xFF001000])
def test_an_impossible_page_size_is_not_copied(page_size):
    story = Story("perf.data")
    story.add(0, TICK(n=1))
    start, data = b"tracing0.6\0\0\x08", story.file.to_bytes()
    at = data.index(start) + len(start)
    Path("perf.data").write_bytes(data[:at] + page_size.to_bytes(4, "little") + data[at + 4 :])
    assert [call.fields for call in calls("-i", converted("perf.data"))] == [{"n": 1}]
