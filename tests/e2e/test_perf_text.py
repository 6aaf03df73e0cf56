"""`--format perf` on traces that the tests write. test_perf_text_peers.py compares it with perf."""

import os
import pty
from pathlib import Path

import pytest
from support.events import kernel_stack
from support.formats import EventFormat
from support.perf_text import ours
from support.perfdata import USER, Part, PerfData
from support.runner import finish, kstrace, run_script, start
from support.tracedat import Trace

NOTE = EventFormat("test:note", "int n; char text[16]", '"n=%d %s", REC->n, REC->text')
SECOND = 1_000_000_000
TEXT = 0xFFFFFFFF81000000


def dat():
    trace = Trace(cpus=2)
    trace.comms[7] = "worker"
    trace.symbols = {TEXT: "first", TEXT + 0x100: "second", TEXT + 0x200: "_etext"}
    trace.add(NOTE(n=1, text="a"), 12 * SECOND + 345_678_999, cpu=1, pid=7)
    trace.add(kernel_stack(TEXT + 0x10, TEXT + 0x120), 12 * SECOND + 345_679_000, cpu=1, pid=7)
    trace.ring(0).lose(5)
    trace.add(NOTE(n=2, text="b"), 13 * SECOND, pid=0)
    trace.add(NOTE(n=3, text="c"), 15 * SECOND, pid=99)
    return trace


def profile(name="cpu-clock", comm="worker"):
    data = PerfData()
    clock = data.counter(name, extra=Part.CALLCHAIN)
    note = data.tracepoint(NOTE)
    data.comm(7, comm, tid=8)
    data.mmap(7, 0x1000, 0x1000, "/bin/one")
    data.mmap(7, 0x2000, 0x1000, "/bin/two")
    for second, ip in enumerate([0x1010, 0x2020], 1):
        data.sample(clock, second * SECOND, 2, 7, 8, ip=ip, period=250, callchain=[USER, ip, 0x50])
    data.sample(note, 3 * SECOND, 3, 7, 8, raw=NOTE(n=4, text="d"))
    return data


def test_trace_dat_with_stacks():
    assert ours(dat().write()) == [
        "worker       7 [001]    12.345678: test:note: n=1 a",
        "\tffffffff81000010 first+0x10 ([kernel.kallsyms])",
        "\tffffffff81000120 second+0x20 ([kernel.kallsyms])",
        "",
        "         swapper       0 [000]    13.000000: test:note: n=2 b",
        "             :99      99 [000]    15.000000: test:note: n=3 c",
        "",
    ]


@pytest.mark.parametrize("layout", [{}, {"pipe": True}, {"compression": 2}])
@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_samples_and_sidebands(byte_order, layout):
    data = PerfData(byte_order=byte_order)
    clock = data.counter(extra=Part.CALLCHAIN)
    data.kernel_map(TEXT, 0x1000)
    data.comm(7, "worker", exec=True, time=1000)
    data.mmap(7, 0x1000, 0x1000, "/bin/one", time=2000)
    data.sample(clock, 3000, 2, 7, ip=0x1010, period=250, callchain=[USER, 0x1010, 0x50])
    data.exit(7, time=4000)
    data.sample(clock, 5000, 2, 7, ip=0x1010)
    lines = ours(data.write(**layout), "--show-task-events", "--show-mmap-events", "--header")
    assert "# hostname : testbox" in lines
    assert [line for line in lines if not line.startswith("#")] == [
        "swapper       0 [000]     0.000000: PERF_RECORD_MMAP -1/0: "
        f"[{TEXT:#x}(0x1000) @ {TEXT:#x}]: x [kernel.kallsyms]_text",
        "worker       7 [000]     0.000001: PERF_RECORD_COMM exec: worker:7/7",
        "worker       7 [000]     0.000002: PERF_RECORD_MMAP2 7/7: "
        "[0x1000(0x1000) @ 0 00:00 0 0]: r-xp /bin/one",
        "worker       7 [002]     0.000003:        250 cpu-clock: ",
        "\t            1010 [unknown] (/bin/one)",
        "\t              50 [unknown] ([unknown])",
        "",
        "worker       1 [000]     0.000004: PERF_RECORD_EXIT(7:7):(1:1)",
        ":7       7 [002]     0.000005:          1 cpu-clock: ",
        "",
        "",
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["-F", "time", "--ns"], ["12.345678999:", "13.000000000:", "15.000000000:"]),
        (["-F", "time", "--reltime"], ["0.000000:", "0.654321:", "2.654321:"]),
        (["-F", "time", "--deltatime"], ["0.000000:", "0.654321:", "2.000000:"]),
        (["-F", "tid", "--reltime", "--time", "0.5,1"], ["0"]),
        (["-F", "tid", "--reltime", "--time", "0.5,"], ["0", "99"]),
        (["-F", " TID, Cpu ,", "--tid", "7"], ["7 [001]"]),
        (["-F", "-comm,-time,-cpu,+pid", "--tid", "7"], ["7/7       test:note: n=1 a"]),
        (["-F", "tid", "-S", "second,first"], ["7"]),
        (["-F", "tid", "-S", hex(TEXT)], ["7"]),
        (["-F", "tid", "--dsos", "[kernel.kallsyms]"], ["7"]),
        (
            ["-F", "cpu", "--show-lost-events", "-C", "0"],
            ["[000] PERF_RECORD_LOST lost 5"] + ["[000]"] * 2,
        ),
        (["-F", "trace:"], []),
        (["-G", "--ns", "--tid", "7"], ["worker       7 [001]    12.345678999: test:note: n=1 a"]),
    ],
)
def test_option_selects_the_format_and_works_on_a_trace_dat(options, expected):
    assert [line.strip() for line in kstrace("script", *options, dat().write()).lines] == expected


def test_time_of_day():
    path = dat().date(86_400 * 1_000_000).write()
    lines = kstrace("script", "-F", "tod", "--tid", "0", path, env={"TZ": "UTC"}).lines
    assert lines == ["1970-01-02 00:00:13.000000 "]


def test_header_of_a_trace_dat():
    lines = ours(dat().write(), "--header-only")
    assert {"# hostname : testbox", "# arch : x86_64", "# nrcpus avail : 2"} < set(lines)
    assert all(line.startswith("#") for line in lines[:-1])


def test_each_kind_of_event_has_its_own_fields():
    lines = ours(profile().write(), "-G", "-F", "sw:ip,dso", "-F", "trace:-comm,-tid,-time")
    assert [line.strip() for line in lines] == [
        "1010 (/bin/one)",
        "2020 (/bin/two)",
        "[003] test:note: n=4 d",
        "",
    ]


def test_rounds_keep_the_order_of_the_file():
    data = PerfData()
    clock = data.counter()
    data.sample(clock, 2 * SECOND)
    data.end_round()
    data.sample(clock, SECOND)
    result = kstrace("script", "-F", "time", "--show-round-events", data.write())
    assert result.lines == ["    2.000000: ", "PERF_RECORD_FINISHED_ROUND", "    1.000000: "]
    assert result.stderr == ""


def test_dsos_select_a_scripts_samples_too():
    Path("list").write_bytes(b"other\r\n\r\n two \r\n")
    source = "def process_event(event): print(hex(event['sample']['ip']))"
    for dsos in "two", "/bin/two,three", "file://list":
        assert run_script(source, "--dsos", dsos, profile().write()).lines == ["0x2020"]


@pytest.mark.parametrize("text", ["\ufefftwo\nother", "other\rtwo\r"])
def test_a_list_of_names_as_editors_save_it(text):
    Path("list").write_bytes(text.encode())
    path = profile().write()
    source = "def process_event(event): print(hex(event['sample']['ip']))"
    assert run_script(source, "--dsos", "file://list", path).lines == ["0x2020"]
    Path("list").write_bytes(text.encode("utf-16"))
    assert "UTF-16" in kstrace("script", "--dsos", "file://list", path, status=1).stderr


def test_symbol_without_samples_is_a_warning():
    result = kstrace("script", "-S", "absent", "-C", "1", dat().write())
    assert (result.stdout, result.stderr) == (
        "",
        "kstrace: warning: no event matches -S absent\n",
    )


def test_control_characters_reach_a_pipe_but_not_a_terminal():
    path = profile(comm=b"\x1b[2J\xff\r").write()
    arguments = "script", "-F", "comm", "-e", "note", "--show-task-events", path
    assert kstrace(*arguments).raw_stdout.count(b"\x1b[2J\xff\r") == 3
    screen, terminal = pty.openpty()
    finish(start(*arguments, stdout=terminal))
    os.close(terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    assert shown.count(rb"\x1b[2J\xff\x0d") == 3
    assert b"\x1b" not in shown


def test_dumps_stay_beside_the_trace_and_replace_nothing_unasked():
    arguments = "script", "-F", "time", "--per-event-dump", profile("../cpu/x/").write().name
    assert "perf.data.test:note.dump (1 samples)" in kstrace(*arguments).stdout
    assert sorted(os.listdir()) == [
        "perf.data",
        "perf.data..._cpu_x_.dump",
        "perf.data.test:note.dump",
    ]
    dump = Path("perf.data.test:note.dump")
    dump.write_text("mine")
    assert "use --force" in kstrace(*arguments, status=1).stderr
    assert dump.read_text() == "mine"
    kstrace(*arguments, "-f")
    assert dump.read_text() == "    3.000000: \n"
    assert len(os.listdir()) == 3


def test_short_sideband_record_is_damage():
    data = profile()
    data.side(16, data.pack("ii", 7, 7) + data.words(2**60), time=5)
    result = kstrace("script", "--show-namespace-events", "-F", "tid", data.write(), status=3)
    assert len(result.lines) == 3
    assert "is too short" in result.stderr


def test_header_section_with_a_false_length_is_damage():
    data = profile()
    data.features[11] = data.pack("II", 2**32 - 1, 2**32 - 1)
    result = kstrace("script", "--header-only", data.write(), status=3)
    assert "# hostname : testbox" in result.lines
    assert "cmdline" not in result.stdout


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--itrace=i10us", 2, "perf script's --itrace is not supported: kstrace decodes no"),
        ("-D", 2, "perf script's -D (--dump-raw-trace) is not supported: "),
        ("--no-merge-callchains", 2, "--no-merge-callchains is not supported: kstrace always"),
        ("-F +insn", 2, "field insn is not supported: kstrace prints no machine code"),
        ("-F synth:ip", 2, "synth: is not supported"),
        ("-F perod", 2, "no field 'perod'; did you mean period?"),
        ("-F soft:ip", 2, "hw, sw, trace, raw or break before a colon, not 'soft'"),
        ("-F comm,+pid", 2, "either all fields have a + or -"),
        ("-F sw:trace", 2, "sw events have no field trace"),
        ("-F ,", 2, "-F needs fields"),
        ("-F -sym", 2, "symoff needs sym"),
        ("-F +addr", 1, "-F addr: it was not recorded for cpu-clock; use perf record -d"),
        ("-F +tod", 1, "perf record -k mono"),
        ("--reltime --deltatime", 2, "only one of --reltime and --deltatime"),
        ("--ns --format kstrace", 2, "--ns needs --format perf"),
        ("--ns -s flame", 2, "--ns is for printing events"),
        ("--format pref", 2, "--format takes kstrace"),
        ("--switch-on note", 2, "--switch-on: the trace has no event 'note'"),
        ("--switch-off test:note -e cpu-clock", 2, "test:note would never be seen; add it to -e"),
        ("-k absent", 1, "cannot open absent"),
    ],
)
def test_refusal_names_the_cause(options, status, message):
    result = kstrace("script", profile().write(), *options.split(), status=status)
    assert message in result.stderr
    assert result.stdout == ""


def test_srcline_adds_its_field_where_there_is_an_address():
    lines = ours(profile().write(), "--srcline")
    assert [line for line in lines if line.startswith(("  one[", "  two["))] == [
        "  one[10]",
        "  two[20]",
    ]
    assert any(line.endswith("n=4 d") for line in lines)
