"""The text of `perf script` without times, and with -F +misc."""

from pathlib import Path

import pytest
from support.runner import kstrace
from support.texts import calls_of_text

FRAMES = "\t            4010 inner+0x10 (/a)\n\t            4100 main (/a)\n\n"
SAMPLES = f"pool 2  3244     250000 cpu-clock: \n{FRAMES}" * 2
WAKING = "sched:sched_waking: comm=a pid=3 prio=1 target_cpu=002"


@pytest.mark.parametrize(
    "heading, comm, cpu, period",
    [
        ("java  3244", "java", -1, 1),
        ("pool 2  3244", "pool 2", -1, 1),
        ("pool 2    3244", "pool 2", -1, 1),
        ("pool 2  3244          7", "pool 2", -1, 7),
        ("java  3244 12345678901", "java", -1, 12345678901),
        ("a: b  3240/3244 ", "a: b", -1, 1),
        ("dd  3244 [003]", "dd", 3, 1),
        ("dd  3244 [003]          7", "dd", 3, 7),
        ("dd  3244 [003] K              7", "dd", 3, 7),
        ("dd  3244 U    ", "dd", -1, 1),
    ],
)
def test_headings(heading, comm, cpu, period):
    text = f"{heading} cycles:u: \n{FRAMES}  {heading}   cycles:u:   4010 inner+0x10 (/a)\n"
    read = calls_of_text(text)
    assert [(c.name, c.ts, c.comm, c.tid, c.cpu, c.fields["period"]) for c in read] == [
        ("cycles:u", 0, comm, 3244, cpu, period)
    ] * 2
    assert ([call.functions for call in read], read.stderr) == ([["inner", "main"], []], "")


@pytest.mark.parametrize("columns", ["U    ", "[003] K    ", "[003] KUH  "])
def test_misc_before_a_time(columns):
    (call,) = calls_of_text(f"a U  7 {columns} 5.000001:   9 cycles: \n{FRAMES}")
    assert (call.comm, call.tid, call.ts, call.fields["period"]) == ("a U", 7, 5000001000, 9)
    assert call.cpu == (3 if "[" in columns else -1)


@pytest.mark.parametrize(
    "text",
    [
        SAMPLES.replace("\n", "\r\n"),
        SAMPLES.encode("utf-16"),
        SAMPLES.replace("\n", "\n\n"),
        "".join(f"> {line}\n" for line in SAMPLES.splitlines()),
        "".join(" ".join(line.split()) + "\n" for line in SAMPLES.splitlines()),
        "# ========\n# event 1 name: cpu-clock\n" + SAMPLES,
    ],
    ids=["CRLF", "UTF-16", "blank lines", "mail", "single spaces", "header"],
)
def test_text_as_it_is_saved(text):
    read = calls_of_text(text)
    assert (read, read.stderr) == (calls_of_text(SAMPLES), "")


def test_a_flame_graph():
    Path("a.txt").write_text(SAMPLES)
    run = kstrace("flame", "a.txt")
    assert (run.stdout, run.stderr) == ("pool 2;main;inner 500000\n", "")


def test_perfs_format_makes_up_no_time():
    Path("a.txt").write_text(SAMPLES)
    words = kstrace("script", "--format", "perf", "a.txt").lines[0].split()
    assert words == SAMPLES.splitlines()[0].split()


@pytest.mark.parametrize("clock", ["cpu-clock", "task-clock:u", "offcpu-time"])
def test_a_clock_without_periods_is_not_taken_for_time(clock):
    Path("a.txt").write_text(f"java  3244 {clock}: \n{FRAMES}")
    assert "the text has no periods" in kstrace("profile", "a.txt").stderr
    assert kstrace("info", "a.txt").stderr == ""


def test_what_needs_times_says_so():
    read = calls_of_text(f"a  7 [000] {WAKING}\n" * 2)
    assert [call.fields["pid"] for call in read] == [3, 3]
    assert "every event has the time 0" in read.stderr
    assert "no timestamps, which span:thread" in kstrace("threads", "trace.txt", status=1).stderr
    for window in "0,5", "50%/2":
        run = kstrace("script", "--time", window, "trace.txt", status=1)
        assert "has no timestamps, so no" in run.stderr
    run = kstrace("convert", "--to", "perfetto", "-o", "a.pftrace", "trace.txt")
    assert "all its events are at the time 0" in run.stderr


def test_lines_with_and_without_times_are_not_mixed():
    timed = f"a  7 [000] 5.000001: {WAKING}\n"
    read = calls_of_text(f"a  7 [000] {WAKING}\n{timed}")
    assert [call.ts for call in read] == [5000001000] and "line 1 is not an event" in read.stderr
    read = calls_of_text(SAMPLES * 400 + timed)
    assert len(read) == 800 and "line 3201 is not an event" in read.stderr


def test_prose_is_no_trace():
    assert "this is text" in calls_of_text("Chapter 1 Introduction:\nIt began.\n", status=1).stderr
