"""`--format perf` beside perf script itself: 6.1 but for the padding, and 7.3 byte for byte."""

import difflib
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support.oracle import library_events
from support.perf_text import (
    fixture,
    new_perf,
    new_perf_usage,
    old_perf,
    ours,
    without_plugins,
    words,
)
from support.perfdata import Part, PerfData, padded
from support.recordings import DATA, shared, symbol_options
from support.runner import kstrace

FIXTURES = ["cpu-clock", "stacks", "pipe", "zstd", "faults", "threads"]
SIDEBANDS = [f"--show-{topic}-events" for topic in ["task", "mmap", "switch", "bpf", "lost"]]
OPTIONS = [
    "-G --ns",
    "-G -F +pid,+misc " + " ".join(SIDEBANDS),
    "-G --reltime --time 0.01,0.1",
    "-G --deltatime -F -period",
    "-F comm,pid,time,ip,dso --max-stack 3",
    "-F sw:tid,period,event",
    "-F tid,time --show-round-events",
    "-G --dsos ld-linux-x86-64.so.2",
]
# What both versions print alike.
AS_BOTH = [
    *(f"recorded/{name}" for name in ("sched", "syscalls", "stacks", "cpu-clock", "pipe", "zstd")),
    *(
        f"everyday/{name}"
        for name in ("one-tracepoint", "idle-stacks", "request", "threads", "locks")
    ),
]
AS_NEW_PERF = [
    *(f"{name}.perf.data" for name in AS_BOTH),
    *(f"recorded/{name}.perf.data" for name in ("samples", "odd-names")),
    *(f"everyday/{name}.perf.data" for name in ("raw-clock", "faults", "dwarf-switch")),
    *(f"public/x64-{name}.data" for name in ("callchain-3.8", "userevents", "userevents-pipe")),
]
FRAME = r"\t.*"
# The lines that only kstrace has, and those that only perf 7.3 has. The manual gives the reasons.
DIFFERENCES = {
    "recorded/net.perf.data": (r".*call_site=ext4_find_extent\+.*", r".*call_site=0xffffffffc.*"),
    "everyday/dwarf.perf.data": (FRAME, r"\t.*@plt.*"),
    "everyday/dwarf-after.perf.data": (FRAME, None),
    "public/x64-zstd2-pipe.data": (FRAME, None),
}
# Compared without symbols, event names and order.
AS_SAMPLES = [
    "newer/deferred.perf.data",
    "public/simpleperf-callchain.data",
    "public/simpleperf-symbols.data",
]
UNREADABLE_TO_NEW_PERF = [
    "recorded/stat.perf.data",
    "public/armv7-cycles.data",
    "public/hiperf.data",
    "public/simpleperf-tracepoint.data",
]


def common_ground(lines):
    """perf 6.1 gives frames in programs as file offsets, and keeps the names of exited threads."""
    return [line[1:] if len(line) > 1 else line for line in words(lines)]


def prepare(name):
    source = shared(f"traces/{name}")
    return without_plugins(source), *symbol_options(name), "--no-inline"


@pytest.mark.parametrize("name", FIXTURES)
def test_fixture_is_printed_as_by_old_perf(name):
    arguments = fixture(name), *symbol_options()
    assert common_ground(ours(*arguments)) == common_ground(old_perf(*arguments))


@pytest.mark.parametrize("options", OPTIONS)
def test_options_act_as_in_old_perf(options):
    arguments = fixture("cpu-clock"), *symbol_options(), *options.split()
    compared = common_ground if "--max-stack" in options else words
    expected = compared(old_perf(*arguments))
    assert len(expected) > 10
    assert compared(ours(*arguments)) == expected


@pytest.mark.parametrize("name", AS_BOTH)
def test_shared_recording_is_printed_as_by_old_perf(name):
    arguments = prepare(f"{name}.perf.data")
    assert common_ground(ours(*arguments)) == common_ground(old_perf(*arguments))


def test_counters_add_up_to_the_totals_of_old_perf():
    path = shared("traces/recorded/stat.perf.data")
    lines, expected = ours(path), old_perf(path)
    assert (lines[:2], len(lines)) == (expected[:2], len(expected))
    sums = Counter()
    for line, total in zip(words(lines[1:-1]), words(expected[1:-1])):
        for column in 2, 3, 4:
            counter = line[0], line[-1], column
            sums[counter] += int(line[column])
            line[column] = str(sums[counter])
        assert line == total


@pytest.mark.parametrize("shows", [[], ["--show-on-off-events"]])
def test_switching_on_and_off(shows):
    switches = ["--switch-on", "sched:sched_waking", "--switch-off", "sched:sched_switch"]
    arguments = fixture("stacks"), "-F", "tid,time,event", *switches, *shows
    assert words(ours(*arguments)) == words(old_perf(*arguments)) != [[]]


def test_per_event_dump_writes_the_same_files():
    arguments = fixture("stacks"), "-F", "event,time,trace", "--per-event-dump"
    report = ours(*arguments)
    written = {path: path.read_bytes() for path in Path().glob("*.dump")}
    assert len(written) == 2
    for path in written:
        path.unlink()
    # perf measures a file before it has written the last part.
    assert [row[5:] for row in words(old_perf(*arguments))] == [row[5:] for row in words(report)]
    assert {path: path.read_bytes() for path in Path().glob("*.dump")} == written


def test_header_has_the_lines_of_old_perf():
    def stable(lines):
        return [line for line in lines if not re.match("# (event|missing|bpf|btf)", line)]

    path = fixture("cpu-clock")
    assert stable(ours(path, "--header-only")) == stable(old_perf(path, "--header-only"))


def test_every_shared_recording_is_accounted_for():
    traces = shared("traces")
    assert sorted(str(path.relative_to(traces)) for path in traces.glob("*/*.data")) == sorted(
        [*AS_NEW_PERF, *DIFFERENCES, *AS_SAMPLES, *UNREADABLE_TO_NEW_PERF]
    )


@pytest.mark.parametrize("name", AS_NEW_PERF)
def test_shared_recording_is_printed_as_by_new_perf(name):
    arguments = prepare(name)
    assert new_perf(*arguments) == ours(*arguments)


@pytest.mark.parametrize("name", DIFFERENCES)
def test_shared_recording_differs_from_new_perf_only_as_listed(name):
    arguments = prepare(name)
    theirs, mine = Counter(new_perf(*arguments)), Counter(ours(*arguments))
    for extra, pattern in zip((mine - theirs, theirs - mine), DIFFERENCES[name]):
        assert [line for line in extra if not (pattern and re.fullmatch(pattern, line))] == []
    assert (mine - theirs).total() < mine.total() / 2


@pytest.mark.parametrize("name", AS_SAMPLES)
def test_shared_recording_has_the_samples_of_new_perf(name):
    arguments = *prepare(name), "-G", "-F", "pid,tid,time,period,ip", "--ns"
    assert sorted(new_perf(*arguments)) == sorted(ours(*arguments))


@pytest.mark.parametrize("name", UNREADABLE_TO_NEW_PERF)
def test_recording_that_new_perf_refuses_is_printed(name):
    path = shared(f"traces/{name}")
    with pytest.raises(AssertionError, match="incompatible file format"):
        new_perf(path)
    assert len(ours(path)) > 10


@pytest.mark.parametrize("options", [*OPTIONS, "--header", "-F +dsoff,+srcline"])
def test_options_act_as_in_new_perf(options):
    arguments = fixture("cpu-clock"), *symbol_options(), "--no-inline", *options.split()
    if "srcline" in options:  # perf finds the C library's lines outside --symfs
        arguments = *arguments, "-G", "--dsos", "workload"
    assert new_perf(*arguments) == ours(*arguments)


@pytest.mark.parametrize(
    "options",
    ["--no-demangle", "-G -F +uregs", "-S app::hash_all(int)"],
)
def test_names_of_a_cplusplus_program_are_those_of_new_perf(options):
    arguments = *prepare("everyday/dwarf.perf.data"), "--dsos", "optimised", *options.split()
    expected = new_perf(*arguments)
    assert len(expected) > 50
    assert list(difflib.unified_diff(expected, ours(*arguments), n=0)) == []


@pytest.mark.parametrize("paths", [[], ["--full-source-path"]])
def test_source_lines_are_those_of_old_perf(paths):
    arguments = *prepare("everyday/dwarf.perf.data"), "-G", "-F", "ip,srcline", *paths
    arguments = *arguments, "-S", "app::hash_all"
    expected = old_perf(*arguments)
    assert sum("optimised.cc:" in line for line in expected) > 20
    assert ours(*arguments) == expected


def test_every_option_and_field_of_new_perf_is_taken_or_refused_by_name():
    path = fixture("cpu-clock")
    usage = new_perf_usage()
    fields = re.search(r"Fields: (\S+)", usage)[1].split(",")
    options = re.findall(r"^ {4}(?:(-\w), | {4})(--[\w-]+)", usage, re.MULTILINE)
    assert min(len(fields), len(options)) > 40
    given = [["-F", f"+{field}"] for field in fields]
    given += [[name] for names in options for name in names if name]
    for words_given in given:
        result = kstrace("script", "--header-only", path, *words_given, status=None)
        assert not re.search("unknown option|has no field", result.stderr), words_given


def rare_recording():
    """What needs hardware or options that the real recordings lack."""
    data = PerfData()
    parts = Part.ADDR | Part.DATA_SRC | Part.WEIGHT_STRUCT | Part.PHYS_ADDR | Part.REGS_INTR
    parts |= Part.DATA_PAGE_SIZE | Part.CODE_PAGE_SIZE | Part.BRANCH_STACK
    loads = data.counter("cpu/mem-loads/", 4, 0x1CD, extra=parts, interrupt_registers=0b101)
    output = data.counter("bpf-output", config=10, extra=Part.RAW)
    branches = data.counter("branches:u", 0, 4, extra=Part.ADDR)
    data.features[17] = (
        data.pack("I", 1) + data.pack("I", 8) + padded("pair") + data.pack("II", 0, 2)
    )
    data.comm(7, "worker", time=1)
    data.mmap(7, 0x1000, 0x1000, "/bin/worker", build_id="ab" * 20, time=2)
    data.side(16, data.pack("ii", 7, 7) + data.words(7, *range(14)), time=3, pid=7)
    data.side(19, data.words(5) + padded("/system.slice"), time=4, pid=7)
    data.side(20, data.pack("QHH", 0x99, 18, 2) + bytes(range(20)), time=5, pid=7)
    data.side(15, data.pack("ii", 8, 9), 3 << 13, time=6, pid=7)
    data.lost(12, time=7, pid=7)
    sources = [0x5080021, 0x10268100142, 0x1E05080144, 0x23A00080882, 0x408]
    for time, source in enumerate(sources, 1000):
        data.sample(
            loads,
            time * 1000,
            pid=7,
            ip=0x1010,
            addr=0x7000,
            data_source=source,
            weight=3 << 48 | 2 << 32 | 1,
            phys_addr=0xABC000,
            page_size=[0, 4096, 2 << 20, 1 << 30, 1024][time % 5],
            interrupt_registers=[1, 0xFF],
            branches=[(0x1020, 0x1030, "M", 3), (0x1040, 0x9000, "PXA", 0), (1, 2, "", 0)],
        )
    data.sample(output, 2_000_000, pid=7, raw=b"hello, world!")
    data.sample(output, 3_000_000, pid=7, raw=b"\x01\0\x02\xff")
    data.sample(branches, 4_000_000, pid=7, ip=0x1010, addr=0x1020)
    return data.write()


@pytest.mark.parametrize(
    "options",
    [
        "--header",
        "-F raw:+iregs,+brstack",
        "-F raw:ip,brstacksym,dso,dsoff",
        "-F +misc --show-namespace-events --show-cgroup-events --show-text-poke-events",
        " ".join(SIDEBANDS),
    ],
)
def test_rare_parts_are_printed_as_by_new_perf(options):
    def stable(lines):
        """perf names a raw event's PMU after that of the machine on which it runs."""
        return [line for line in lines if "name = cpu/mem-loads/" not in line]

    arguments = rare_recording(), *symbol_options(), *options.split()
    assert stable(new_perf(*arguments)) == stable(ours(*arguments))


def collapse(lines) -> dict[str, int]:
    names = os.environ.get("STACKCOLLAPSE"), "stackcollapse-perf.pl", "inferno-collapse-perf"
    program = next(filter(None, map(shutil.which, filter(None, names))), None)
    if not program:
        pytest.skip("needs FlameGraph's stackcollapse-perf.pl or inferno, in PATH or STACKCOLLAPSE")
    done = subprocess.run([program], input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0
    rows = (line.rsplit(" ", 1) for line in done.stdout.splitlines())
    return {stack: int(count) for stack, count in rows}


def test_flame_graph_of_samples_is_that_of_perf():
    arguments = prepare("recorded/samples.perf.data")
    stacks = collapse(ours(*arguments))
    assert len(stacks) > 1000
    assert stacks == collapse(old_perf(*arguments))


def test_flame_graph_of_a_trace_dat_has_every_stack():
    events = library_events(DATA / "stacks.dat")
    expected = sum(event.name == "sched:sched_switch" and bool(event.ips) for event in events)
    text = kstrace("script", "--format", "perf", "-e", "sched_switch", DATA / "stacks.dat")
    stacks = collapse([*text.lines, ""])
    assert sum(stacks.values()) == expected > 100
    assert all(";__schedule" in stack for stack in stacks)
