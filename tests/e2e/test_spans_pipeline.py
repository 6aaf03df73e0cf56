"""Spans are ordinary events for every sink and filter, but only when they are asked for."""

import json
import sqlite3

import pytest
from support.analyses import Story, pick
from support.events import SYS_ENTER, SYS_EXIT
from support.recordings import DAT_RECORDS, recording
from support.runner import kstrace, python, run_script, write_script
from support.spans import spans

NAMES = """
    names = set()
    def trace_unhandled(name, context, fields): names.add(name)
    def trace_end(): print(*sorted(names))
"""


@pytest.fixture
def story():
    story = Story(names={7: "app", 8: "waker"})
    story.add(0, SYS_ENTER(id=0), pid=7)
    story.switch(100, 7, 0)
    story.wake(300, 7, by=8, cpu=2)
    story.switch(350, 0, 7, cpu=1)
    story.add(400, SYS_EXIT(id=0, ret=3), cpu=1, pid=7)
    return story


@pytest.mark.parametrize("options", [[], ["-e", "*"], ["-e", "*:*"], ["-e", "s*"]])
def test_nobody_sees_spans_without_naming_them(story, options):
    assert "span" not in run_script(NAMES, *options, *story.write()).stdout
    assert "duration" not in kstrace("script", *options, *story.write()).stdout


def test_naming_them(story):
    assert run_script(NAMES, "-e", "span:*,sched_switch", *story.write()).lines == [
        "sched__sched_switch span__syscall span__thread"
    ]
    [line] = kstrace("script", "-e", "span:syscall", *story.write()).lines[-1:]
    assert "duration=400 complete=1 has_start=1 has_end=1 name=read ret=3" in line
    result = kstrace("script", "-e", "span:sycall", *story.write(), status=2)
    assert "did you mean span:syscall" in result.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--tid", "7", "--time", "5.000000320,5.000000330"], [("runnable", 300, 350, 8)]),
        (["-c", "app", "-C", "1", "--filter", "complete == 1"], [("runnable", 300, 350, 8)]),
        (["--filter", 'duration > 60 && state == "sleeping"'], [("sleeping", 100, 300, 8)]),
        (["-e", "sched_switch", "--filter", "duration == 250"], [("sleeping", 100, 350, -1)]),
        (["-e", "span:syscall"], []),
        (
            ["--filter", "prev_pid == 7", "--tid=7", "--time=5.0000002,"],
            [("sleeping", 100, 300, 8)],
        ),
        (
            ["--filter", "next_pid == 7", "-C1"],
            [("runnable", 300, 350, 8), ("running", 350, 400, -1)],
        ),
        (["--filter", "pid == 7", "--filter", "duration == 50"], [("runnable", 300, 350, 8)]),
        (["--filter", "!(pid == 7)", "--tid=7"], []),
    ],
)
def test_filters_apply_after_pairing(story, options, expected):
    assert pick(spans("thread", story, *options), "state", "start", "end", "waker_pid") == expected


def test_a_filter_on_a_spans_field_is_an_error_without_spans(story):
    result = kstrace("script", "--filter", "duration > 5", *story.write(), status=2)
    assert "no selected event has a field duration" in result.stderr


def test_sql_filters_after_pairing_and_says_when_nothing_matches(story):
    query = "SELECT state, duration FROM span__thread WHERE complete"
    words = "sql", "--csv", *story.write()
    assert kstrace(*words, query, "--filter", "prev_pid == 7").lines[1:] == ["sleeping,200"]
    assert "no event matches --tid 99; " in kstrace(*words, query, "--tid=99").stderr
    empty = "SELECT * FROM events WHERE common_ts < 5"
    assert kstrace(*words, empty, "--tid=7").stderr == ""


@pytest.mark.parametrize(
    ("span", "expression", "message"),
    [
        ("thread", 'state == "runing"', 'state is never "runing"; did you mean running?'),
        ("*", 'duration > 0 && state != "D"', "one of: running, runnable, preempted, sleeping, "),
        ("thread", 'state ~ "wait*"', 'state is never "wait*"'),
        ("thread", 'waker_context == "irq"', "one of: task, softirq, hardirq, nmi"),
        ("function", 'context == "Task"', "did you mean task?"),
        ("block", 'operation == "W"', "one of: read, write, "),
        ("lock", 'type == "rwsem"', "rwsem:R"),
        ("softirq", 'name == "net_rx"', "did you mean NET_RX?"),
    ],
)
def test_a_word_that_a_span_never_has_is_an_error(story, span, expression, message):
    words = "script", "-e", f"span:{span}", "--filter", expression, *story.write()
    assert message in kstrace(*words, status=2).stderr


def test_words_are_checked_wherever_spans_are_filtered(story):
    script = """
        import kstrace, sys
        trace = kstrace.open(sys.argv[1])
        for text in 'state == "asleep"', 'state ~ "sleep*" && waker_context != ""':
            for count in (
                lambda: len(list(trace.events("span:thread", filter=text))),
                lambda: trace.aggregate(kstrace.Aggregation("span:thread", filter=text)),
            ):
                try:
                    print(count())
                except kstrace.UsageError as error:
                    print("state is never" in str(error))
    """
    assert python(write_script(script), *story.write()).lines == ["True", "True", "1", "None"]
    result = kstrace("threads", "--filter", 'state == "asleep"', *story.write(), status=2)
    assert result.stderr.startswith("kstrace: filter: state is never")
    mixed = "duration > 5 && id == 0"
    result = kstrace("syscall-latency", "--filter", mixed, *story.write(), status=2)
    assert "give each its own --filter" in result.stderr


def test_a_time_in_seconds_gets_a_warning(story):
    script = """
        import kstrace, sys, warnings
        for time in (5, 6), (5, None), (0, 100), (0, 5_000_000_100), (1000, None):
            with warnings.catch_warnings(record=True) as raised:
                warnings.simplefilter("always")
                list(kstrace.open(sys.argv[1]).events("span:thread", time=time))
            print(any("not in seconds" in str(each.message) for each in raised))
    """
    assert python(write_script(script), *story.write()).lines == ["True"] * 3 + ["False"] * 2


def test_a_script_can_leave_out_some_of_the_filters(story):
    script = """
        import kstrace
        def trace_end():
            for options in ["cpu"], ["time"], ["tid"], []:
                view = kstrace.current().unfiltered(*options)
                start = view.time_windows[0][0]
                print(len(list(view.events())), view.is_filtered_by("tid"), start > 0)
    """
    lines = run_script(script, "--tid=7", "--time=50%-100%", *story.write()).lines
    assert lines == ["1 True True", "3 True False", "3 False True", "5 False False"]


def test_a_generated_script_and_the_exports(story):
    arguments = ["-e", "span:syscall", *story.write()]
    kstrace("script", "-g", "python", *arguments)
    assert "ret=3" in kstrace("script", "-s", "kstrace-script.py", *story.write()).stdout
    lines = kstrace("script", "-s", "export-to-jsonl", *arguments).lines
    assert [r["fields"]["duration"] for r in map(json.loads, lines) if r["type"] == "event"] == [
        400
    ]
    kstrace("script", "-s", "export-to-sqlite", *arguments, "--", "out.db")
    rows = sqlite3.connect("out.db").execute("SELECT name, duration FROM span__syscall")
    assert rows.fetchall() == [("read", 400)]


def test_the_python_api(story):
    script = """
        import kstrace, sys
        trace = kstrace.open(sys.argv[1])
        print(len(trace.load()), [name for name in trace.formats if "span" in name])
        calls = trace.load("span:syscall")
        print(calls["duration"].tolist(), trace.read_field(int(calls.offset[0]), "id"))
        print(len(trace.load(["span:*"])["span:thread"]), len(list(trace.events("span:syscall"))))
    """
    lines = python(write_script(script), *story.write()).lines
    assert lines == ["5 []", "[400] 0", "5 1"]


def test_other_events_are_the_same_beside_spans():
    path = recording("sched.dat")
    lines = kstrace("script", "-e", "*,span:*", path).lines
    plain = kstrace("script", path).lines
    assert len(plain) >= DAT_RECORDS["sched.dat"]
    assert [line for line in lines if " complete=" not in line] == plain != lines


def test_live_mode_enables_a_spans_events_and_filters_afterwards(tracefs):
    script = "def span__thread(common_pid, state, duration): print(common_pid, state, duration)"
    story = Story(names={7: "app"})
    story.add = lambda ts, payload, cpu, pid, **_: tracefs.add(cpu, [(1000 + ts, payload)], pid=pid)
    story.switch(0, 7, 0)
    story.switch(50, 0, 7, cpu=1)
    story.switch(51, 7, 0, cpu=1)
    arguments = "-e", "span:thread", "--filter", "duration > 10", "--", "true"
    assert tracefs.run_script(script, *arguments).lines == ["7 sleeping 50"]
