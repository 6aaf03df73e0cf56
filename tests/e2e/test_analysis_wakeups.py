"""wakeup-latency."""

import json
import re
from pathlib import Path

import pytest
from support.analyses import (
    FORMATS,
    PREEMPTED,
    START,
    Story,
    analyze,
    figures,
    pick,
    trace_cmd_profile,
)
from support.events import (
    MIGRATE,
    SCHED_WAKEUP,
    SCHED_WAKEUP_NEW,
    SCHED_WAKEUP_WITH_SUCCESS,
    SCHED_WAKING,
    TICK,
)
from support.oracle import library_records
from support.perfdata_oracle import perf
from support.recordings import recording
from support.records import HARDIRQ
from support.runner import python

NAMES = {7: "audio", 8: "hog", 9: "logger", 10: "a-very-long-nam"}
TIMES = "count", "total_ns", "mean_ns", "p50_ns", "p99_ns", "max_ns"


def late_audio(kind="trace.dat", names=NAMES):
    story = Story(kind, names)
    story.switch(0, 0, 8)
    story.switch(10, 0, 9, cpu=1)
    story.wake(1000, 7, by=9, cpu=1, flags=HARDIRQ)
    story.wake(1100, 7, by=9, cpu=1, event=SCHED_WAKEUP)
    story.wake(2500, 10, by=8)
    story.switch(3000, 8, 10, state=PREEMPTED)
    story.switch(3700, 10, 8)
    story.switch(6000, 8, 7, state=PREEMPTED)
    story.switch(6500, 7, 8)
    story.wake(7000, 7, by=8)
    story.switch(7100, 8, 7, state=PREEMPTED)
    story.switch(7200, 7, 8)
    story.wake(8000, 7, by=8)
    story.switch(8300, 8, 7, state=PREEMPTED)
    return story


@pytest.mark.parametrize("kind", FORMATS)
def test_figures_and_the_story_of_the_worst_case(kind):
    report = figures("wakeup-latency", late_audio(kind))

    assert pick([report], *TIMES) == [(4, 5900, 1475, 300, 5000, 5000)]
    assert pick(report["tasks"], "task", "pid", *TIMES) == [
        ("audio", 7, 3, 5400, 1800, 300, 5000, 5000),
        ("a-very-long-nam", 10, 1, 500, 500, 500, 500, 500),
    ]
    assert pick(report["histogram"], "from_ns", "count") == [
        *[(64, 1), (128, 0), (256, 2), (512, 0), (1024, 0), (2048, 0), (4096, 1)]
    ]
    assert report["unmatched"] == {"entries": 0, "exits": 0}
    assert pick(report["worst"], "latency_ns") == [(5000,), (500,), (300,)]
    assert report["worst"][0] == {
        "task": "audio",
        "pid": 7,
        "prio": 100,
        "cpu": 0,
        "latency_ns": 5000,
        "woken_ns": START + 1000,
        "waker": {"task": "logger", "pid": 9, "cpu": 1, "context": "hardirq"},
        "ran_instead": [
            {"task": "hog", "pid": 8, "prio": 120, "cpu": 0, "total_ns": 4300},
            {"task": "a-very-long-nam", "pid": 10, "prio": 120, "cpu": 0, "total_ns": 700},
        ],
        "overlaps_loss": False,
    }


def test_the_worst_case_in_words():
    assert analyze("wakeup-latency", late_audio(), "--worst", "1").lines[-9:] == [
        "audio (7, prio 100) waited 5.000 us, then ran on CPU 0.",
        "Woken at 5.000001000 s by a hardirq in logger (9) on CPU 1.",
        "Ran instead",
        "task             pid  prio  cpu      time",
        "hog                8   120    0  4.300 us",
        "a-very-long-nam   10   120    0    700 ns",
        "",
        "Waits after a preemption are not counted. For all waits: kstrace threads --sort waiting",
        "Unmatched: 0 entries, 0 exits.",
    ]


@pytest.mark.parametrize("task, count", [("audio", 3), ("7", 3), ("a-very-long-name-in-full", 1)])
def test_task_picks_the_woken_task_not_the_waker(task, count):
    report = figures("wakeup-latency", late_audio(), "--task", task)
    assert (report["count"], report["unmatched"]["entries"]) == (count, 0)
    assert report["worst"][0]["ran_instead"][0]["task"] == "hog"


@pytest.mark.parametrize("task", ["ab日本語日本語", "ab日本語日\\xe6"])
def test_task_takes_a_name_that_the_kernel_truncated_in_full_or_as_shown(task):
    story = Story(names={7: "worker"})
    story.add(100, SCHED_WAKING(comm="ab日本語日本語".encode()[:15], pid=7))
    story.switch(350, 0, 7)
    assert figures("wakeup-latency", story, "--task", task)["max_ns"] == 250


def test_a_task_that_was_never_woken_gets_a_warning_beside_others():
    tasks = [f"--task={task}" for task in ("audio", "logger", 7, 12345)]
    result = analyze("wakeup-latency", late_audio(), *tasks)
    assert result.stdout.startswith("3 wakeups")
    assert result.stderr.endswith(": warning: no task logger or 12345 was woken and then ran\n")


def test_a_task_that_was_never_woken_is_an_error():
    result = analyze("wakeup-latency", late_audio(), "--task", "logger", status=1)
    assert result.stderr == "wakeup-latency: no task logger was woken and then ran\n"


@pytest.mark.parametrize("kind", FORMATS)
def test_sched_wakeup_serves_without_sched_waking(kind):
    story = Story(kind, NAMES)
    story.wake(100, 7, event=SCHED_WAKEUP_WITH_SUCCESS)
    story.switch(350, 0, 7)
    report = figures("wakeup-latency", story)
    assert (report["event"], report["max_ns"]) == ("sched:sched_wakeup", 250)
    assert pick(report["worst"][0]["ran_instead"], "task", "total_ns") == [("<idle>", 250)]


def test_the_wakeup_of_a_task_that_was_still_running_is_unmatched():
    story = Story(names=NAMES)
    story.wake(100, 7, cpu=1)
    story.switch(200, 7, 8, state=PREEMPTED)
    story.switch(9000, 8, 7)
    story.wake(9100, 7, cpu=1)
    story.switch(9200, 7, 0)
    story.wake(9200, 7)  # in the same nanosecond, and after it
    story.switch(9240, 0, 7)
    story.switch(9300, 7, 8)  # the wakeup of 8 is missing
    report = figures("wakeup-latency", story)
    assert (report["count"], report["max_ns"]) == (1, 40)
    assert report["unmatched"] == {"entries": 2, "exits": 1}


@pytest.mark.parametrize("filters, options", [([], []), ([], ["--task=7"]), (["--tid=7"], [])])
@pytest.mark.parametrize("kind", FORMATS)
def test_a_task_that_sleeps_after_its_sched_waking_waits_from_sched_wakeup(kind, filters, options):
    story = Story(kind, NAMES)
    story.switch(0, 0, 9, cpu=1)
    story.wake(10, 7, by=9, cpu=1)
    story.wake(20, 7, by=9, cpu=1, event=SCHED_WAKEUP)
    story.switch(50, 0, 7)
    story.wake(100, 7, by=9, cpu=1)
    story.switch(200, 7, 8)
    story.wake(300, 7, by=8, event=SCHED_WAKEUP, flags=HARDIRQ)
    story.switch(5300, 8, 7, state=PREEMPTED)
    report = figures("wakeup-latency", [*filters, *story.write()], *options)
    assert pick([report], "event", "count", "total_ns") == [("sched:sched_waking", 2, 5040)]
    assert pick(report["tasks"], "pid", "count") == [(7, 2)]
    assert report["unmatched"] == {"entries": 0, "exits": 0}
    worst = report["worst"][0]
    assert pick([worst], "woken_ns", "latency_ns", "prio") == [(START + 300, 5000, 100)]
    assert worst["waker"] == {"task": "logger", "pid": 9, "cpu": 1, "context": "task"}
    assert pick(worst["ran_instead"], "task", "total_ns") == [("hog", 5000)]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_waiting_task_is_followed_to_another_cpu(kind):
    story = Story(kind, NAMES)
    story.switch(0, 0, 8)
    story.wake(100, 7, by=8)
    story.add(900, MIGRATE(comm="audio", pid=7, orig_cpu=0, dest_cpu=1), cpu=1)
    story.switch(950, 0, 7, cpu=1)
    instead = figures("wakeup-latency", story)["worst"][0]["ran_instead"]
    assert pick(instead, "task", "cpu", "total_ns") == [("hog", 0, 800), ("<idle>", 1, 50)]


def test_a_case_within_another_cpus_loss_is_marked():
    story = Story(names=NAMES)
    story.switch(0, 0, 9, cpu=1)
    story.wake(100, 7)
    story.switch(900, 0, 7)
    story.lose(2000, 5, cpu=1)
    story.switch(2000, 9, 0, cpu=1)
    assert "Events were lost meanwhile" in analyze("wakeup-latency", story).stdout


# The count, the sum and the longest.
REAL_WAITS = {"sched.dat": (967, 190315069, 13644802), "sched.perf.data": (960, 148586231, 7337705)}


@pytest.mark.parametrize(("name", "expected"), REAL_WAITS.items())
def test_real_recordings_give_what_perf_and_libtracecmd_scripts_found(name, expected):
    report = figures("wakeup-latency", recording(name), "--worst", "20")
    assert pick([report], "count", "total_ns", "max_ns") == [expected]
    for case in report["worst"]:
        assert sum(run["total_ns"] for run in case["ran_instead"]) == case["latency_ns"]


def test_a_recording_of_only_some_tasks_gets_a_warning():
    assert "no switch-in" in analyze("wakeup-latency", recording("stacks.perf.data")).stderr
    assert analyze("wakeup-latency", recording("sched.dat")).stderr == ""


def test_a_single_wait_of_no_time_can_be_drawn():
    story = Story(names=NAMES, clock="counter")
    story.wake(100, 7)
    story.switch(100, 0, 7)
    result = analyze("wakeup-latency", story, "--plot", "plot.png")
    assert result.stderr.endswith("wakeup-latency: wrote plot.png\n")
    assert "Warning" not in result.stderr


def test_the_library_gives_every_wait_as_an_array():
    source = """if True:
        import sys, kstrace
        from kstrace.analysis.wakeups import Wakeups
        found = Wakeups(kstrace.open(sys.argv[1]), "sched:sched_waking")
        print(sorted(found.rows["latency"].tolist()))
        print([(pid, name, each.summary()["total_ns"]) for pid, name, each in found.by_task()])
        print(found.unmatched_entries, found.unmatched_exits)
    """
    story = late_audio()
    story.wake(8400, 10, by=7)  # it never runs
    assert python("-c", source, *story.write()).lines == [
        "[100, 300, 500, 5000]",
        "[(7, 'audio', 5400), (10, 'a-very-long-nam', 500)]",
        "1 0",
    ]
    path = recording("sched.dat")
    latencies = json.loads(python("-c", source, path).lines[0])
    assert (len(latencies), sum(latencies), max(latencies)) == REAL_WAITS["sched.dat"]


def test_the_library_has_no_waits_from_an_event_that_was_not_recorded():
    source = """if True:
        import sys, kstrace
        from kstrace.analysis.wakeups import Wakeups
        for event in "sched:sched_waking", "sched:sched_wakeup":
            print(Wakeups(kstrace.open(sys.argv[1]), event).rows["latency"].tolist())
    """
    story = Story(names=NAMES)
    story.wake(100, 7, event=SCHED_WAKEUP)
    story.switch(350, 0, 7)
    assert python("-c", source, *story.write()).lines == ["[]", "[250]"]


def test_a_filter_selects_the_woken_task_and_hides_nothing_that_ran_instead():
    report = figures("wakeup-latency", ["--tid", "7", *late_audio().write()])
    assert (report["count"], report["unmatched"]) == (3, {"entries": 0, "exits": 0})
    assert pick(report["worst"][0]["ran_instead"], "pid", "total_ns") == [(8, 4300), (10, 700)]


def test_only_waits_inside_the_window_count():
    report = figures("wakeup-latency", ["--time", "5.000002,5.0000081", *late_audio().write()])
    assert (report["total_ns"], report["unmatched"]) == (600, {"entries": 1, "exits": 0})


def test_a_wait_begins_at_the_last_wakeup_if_switches_are_missing():
    story = Story(names=NAMES)
    story.wake(100, 7)
    story.wake(500, 7)
    story.switch(540, 0, 7)
    story.switch(600, 8, 7, state=PREEMPTED)  # the switch from 7 to 8 is missing
    story.wake(700, 7, cpu=1)
    story.switch(725, 8, 7, state=PREEMPTED)
    assert pick(figures("wakeup-latency", story)["worst"], "latency_ns") == [(40,), (25,)]


def from_sched_wakeup(path, *options):
    """The other tools start at sched_wakeup."""
    return figures("wakeup-latency", ["-e", "sched_wakeup", "-e", "sched_switch", path], *options)


def test_agrees_with_trace_cmd_profile():
    """trace-cmd leaves out the first wakeup of a task that it has not seen falling asleep."""
    path = recording("sched.dat")
    theirs = {row[0]: row[2:4] for row in trace_cmd_profile(path) if "sched_wakeup:" in row[1]}
    slept, left_out = set(), set()
    for record in library_records(path):
        if record.name == "sched:sched_switch":
            slept.add(record.fields["prev_pid"])
        elif record.name == "sched:sched_wakeup" and record.fields["pid"] not in slept:
            left_out.add((record.fields["pid"], record.ts))
    ours = {}
    for case in from_sched_wakeup(path, "--worst", "1000")["worst"]:
        if (case["pid"], case["woken_ns"]) not in left_out:
            count, total = ours.get(case["pid"], (0, 0))
            ours[case["pid"]] = count + 1, total + case["latency_ns"]
    assert ours == theirs
    assert sum(count for count, _ in ours.values()) > 900


def test_agrees_with_perf_sched_latency():
    """perf also counts the waits of new and of preempted tasks, so it has more for those."""
    path = recording("sched.perf.data")
    text = perf("sched", "latency", "-f", "-p", "-i", path).decode()
    rows = re.findall(r":(\d+) +\|.*\| +(\d+) \| avg: +(\S+) ms \| max: +(\S+) ms", text)
    theirs = {int(pid): (int(count), float(mean), float(worst)) for pid, count, mean, worst in rows}
    events = perf("script", "-f", "-i", path).decode()
    pattern = r"prev_pid=(\d+) prev_prio=\S+ prev_state=R|sched_wakeup_new: comm=\S+ pid=(\d+)"
    has_more = {int("".join(pids)) for pids in re.findall(pattern, events)}

    tasks = from_sched_wakeup(path)["tasks"]

    assert sum(row["pid"] not in has_more for row in tasks) > 10
    for row in tasks:
        count, mean, worst = theirs[row["pid"]]
        if row["pid"] in has_more:
            assert row["count"] <= count and row["max_ns"] / 1e6 <= worst + 0.00051
        else:
            ours = row["count"], row["mean_ns"] / 1e6, row["max_ns"] / 1e6
            assert ours == pytest.approx((count, mean, worst), abs=0.00051)


def test_the_session_marks_the_two_events_of_the_worst_case():
    path = recording("sched.dat")
    worst = figures("wakeup-latency", path, "--session", "worst.json")["worst"][0]

    session, records = json.loads(Path("worst.json").read_text()), library_records(path)
    woken, running = (records[session["Markers"][mark]["row"]] for mark in ("markA", "markB"))
    assert (woken.name, woken.fields["pid"]) == ("sched:sched_waking", worst["pid"])
    assert (running.name, running.fields["next_pid"]) == ("sched:sched_switch", worst["pid"])
    assert running.ts - woken.ts == 13644802
    start, end = session["Model"]["range"]
    assert start < woken.ts < running.ts < end < start + 2 * 13644802
    (stream,) = session["data streams"]
    assert stream["TaskPlots"] == [worst["pid"]]
    assert running.cpu in stream["CPUPlots"]


def test_a_session_for_perf_data_names_a_converted_copy():
    story = late_audio("perf.data")
    Path("s.json.dat").write_text("mine")
    assert "use --force" in analyze("wakeup-latency", story, "--session", "s.json", status=1).stderr
    analyze("wakeup-latency", story, "--session", "s.json", "--force")
    session = json.loads(Path("s.json").read_text())
    assert json.dumps(str(Path("s.json.dat").resolve())) in Path("s.json").read_text()
    records = library_records(Path("s.json.dat"))
    marks = [records[session["Markers"][mark]["row"]].ts for mark in ("markA", "markB")]
    assert marks == [START + 1000, START + 6000]


def test_the_plot_shows_each_task_in_a_color_whatever_its_name():
    from matplotlib import image

    names = {**NAMES, 7: r"$\frac{$", 10: "_\x1b日本"}
    result = analyze("wakeup-latency", late_audio(names=names), "--plot", "plot.png")
    assert "Warning" not in result.stderr
    pixels = (image.imread("plot.png")[:, :, :3] * 255).round()
    for color in (0xE6, 0x9F, 0x00), (0xC8, 0x32, 0x1E):  # the second task, and the worst's mark
        assert (abs(pixels - color).max(axis=2) < 30).sum() > 50


@pytest.mark.parametrize("package", ["numpy", "matplotlib"])
def test_a_missing_package_is_one_line(package):
    Path("hidden").mkdir()
    Path("hidden/sitecustomize.py").write_text(f"import sys; sys.modules['{package}'] = None")
    how = {"env": {"PYTHONPATH": "hidden"}}
    result = analyze("wakeup-latency", late_audio(), "--plot", "p.png", status=1, **how)
    assert result.stderr.count("\n") == 1
    assert f"python3-{package}" in result.stderr
    assert "--plot" in analyze("wakeup-latency", [], "--help", **how).stdout
    assert figures("wakeup-latency", late_audio(), **how)["count"] == 4


def test_a_damaged_trace_gives_plain_warnings():
    Path("cut.dat").write_bytes(recording("sched.dat").read_bytes()[:1_440_000])
    result = analyze("wakeup-latency", "cut.dat", "--session", "worst.json", status=3)
    assert "times can be too long" in result.stdout
    assert result.stderr.startswith("wakeup-latency: warning: KernelShark may fail on this damage")
    assert "TraceWarning" not in result.stderr


@pytest.mark.parametrize(
    ("before", "exits"), [("asleep", 1), ("woken", 1), ("preempted", 0), ("running", 0), ("new", 0)]
)
@pytest.mark.parametrize("delay", [0, 5])
def test_a_switch_in_after_a_gap_is_unmatched_only_if_it_needed_a_wakeup(before, exits, delay):
    story = Story(names={7: "app", 8: "other"})
    story.wake(0, 8, cpu=1)
    story.switch(1, 0, 8, cpu=1)
    if before == "new":
        story.wake(10, 7, event=SCHED_WAKEUP_NEW)
    else:
        story.switch(10, 0, 7)
    if before in ("asleep", "woken", "preempted"):
        story.switch(20, 7, 0, state=PREEMPTED if before == "preempted" else 1)
    if before == "woken":
        story.wake(30, 7)
    story.lose(50, 3)
    story.add(50, TICK())
    story.switch(50 + delay, 0, 7)
    assert figures("wakeup-latency", story)["unmatched"]["exits"] == exits
