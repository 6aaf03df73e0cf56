"""threads."""

import json
import re
from pathlib import Path

import pytest
from support.analyses import FORMATS, PREEMPTED, Story, analyze, figures, pick
from support.events import SCHED_SWITCH, TICK
from support.perfdata_oracle import perf
from support.recordings import recording
from support.records import HARDIRQ
from support.runner import kstrace
from support.tracedat import Trace

NAMES = {7: "db", 8: "hog"}
TIMES = "running_ns", "waiting_ns", "asleep_ns", "uninterruptible_ns"
UNSURE = "running_or_waiting_ns", "unknown_ns"


def busy_database(kind="trace.dat", disk=2000):
    story = Story(kind, NAMES)
    story.switch(0, 0, 7)
    story.switch(100, 7, 8, stack="read;pipe_read;schedule")
    story.wake(600, 7, by=8)
    story.switch(900, 8, 7, state=PREEMPTED, stack="preempt")
    story.switch(1100, 7, 8, state=2, stack="fsync;io_schedule")
    story.wake(1100 + disk, 7, by=8, flags=HARDIRQ)
    story.switch(1140 + disk, 8, 7, state=PREEMPTED, stack="preempt")
    story.add(1200 + disk, TICK(), pid=7)
    return story


@pytest.mark.parametrize("kind", FORMATS)
def test_states_places_and_wakers(kind):
    report = figures("threads", busy_database(kind))

    assert pick(report["threads"], "task", "count", *TIMES, "max_wait_ns", "incomplete_ns") == [
        ("hog", 2, 2840, 260, 0, 0, 200, 60),
        ("db", 3, 360, 340, 500, 2000, 300, 60),
    ]
    assert pick(report["blocked"], "pid", "state", "function", "count", "total_ns") == [
        (7, "uninterruptible", "fsync", 1, 2000),
        (7, "sleeping", "pipe_read", 1, 500),
    ]
    assert pick(report["wakers"], "pid", "waker", "waker_pid", "context", "total_ns") == [
        (7, "<hardirq>", None, "hardirq", 2000),
        (7, "hog", 8, "task", 500),
    ]
    assert report["notes"] == []


def test_the_table_and_its_order():
    assert analyze("threads", busy_database(), "--sort", "io", "--top", "1").lines[:3] == [
        "By thread (1 of 2; --top 0 shows all)",
        "task  pid  runs  running  waiting  sleeping        io  worst wait",
        "db      7     3   360 ns   340 ns    500 ns  2.000 us      300 ns",
    ]


def test_one_thread_within_a_window():
    choice = ["--tid", "7", "--time", "5.0000005,5.0000015"]
    report = figures("threads", [*choice, *busy_database().write()])
    assert pick(report["threads"], *TIMES, "incomplete_ns") == [(200, 300, 100, 400, 0)]
    assert pick(report["wakers"], "waker", "total_ns", "max_ns") == [
        ("<hardirq>", 400, 2000),
        ("hog", 100, 500),
    ]


def renamed_thread(kind="trace.dat"):
    story = Story(kind, {7: "sh", 8: "hog"})
    story.switch(0, 0, 7)
    story.switch(100, 7, 8)
    story.wake(150, 7, by=8)
    story.names[7] = "db"
    story.switch(200, 8, 7)
    story.switch(230, 7, 0)
    return story


@pytest.mark.parametrize("choice", ["-cdb", "-csh", "--tid=7"])
def test_a_name_selects_a_thread_for_all_its_life(choice):
    arguments = [choice, *renamed_thread().write()]
    assert pick(figures("threads", arguments)["threads"], "task", *TIMES) == [
        ("db", 130, 50, 50, 0)
    ]
    report = figures("threads", [*arguments, "--time=5.00000009,5.00000021"])
    assert pick(report["threads"], *TIMES) == [(20, 50, 50, 0)]


def test_a_pipe_says_that_a_name_selects_less():
    data = renamed_thread("perf.data").file.to_bytes(pipe=True)
    assert "other names" in analyze("threads", ["-cdb", "-i", "-"], input=data).stderr


@pytest.mark.parametrize(
    ("choice", "notes"),
    [
        ("--tid=8", []),
        ("--time=5.00000001,5.00000005", []),
        ('--filter=state == "sleeping"', []),
        ("-esched_switch", ["What -e selects has no wakeups"]),
    ],
)
def test_the_recording_is_not_blamed_for_what_a_filter_leaves_out(choice, notes):
    report = figures("threads", [choice, *busy_database().write()])
    assert [note[:30] for note in report["notes"]] == notes


def test_perfs_own_moves_do_not_make_a_recording_of_all_cpus_doubtful():
    story = Story("perf.data", {**NAMES, 9: "perf"})
    for cpu in range(4):
        story.switch(cpu, 9, 0, cpu=cpu, state=PREEMPTED)
    story.switch(10, 0, 9)
    story.switch(20, 9, 7)
    story.add(1000, TICK(), pid=7)
    report = figures("threads", story)
    assert pick(report["threads"], "task", "running_ns", "unknown_ns") == [
        ("db", 980, 0),
        ("perf", 10, 3),
    ]


def test_time_next_to_lost_events_is_not_given_to_a_state():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(100, 7, 0)
    story.lose(900, 5)
    story.add(900, TICK())
    story.switch(950, 7, 0)
    report = figures("threads", story)
    assert pick(report["threads"], *TIMES, *UNSURE) == [(100, 0, 0, 0, 50, 800)]


def sleep_beside_a_gap(kind, woken_at):
    """db sleeps on CPU 0 from 100 on. CPU 1 loses events from 300 to 900."""
    story = Story(kind, NAMES)
    story.switch(0, 0, 7)
    story.switch(100, 7, 0)
    if woken_at > 300:
        story.add(300, TICK(), cpu=1)
    story.wake(woken_at, 7)
    story.switch(woken_at + 50, 0, 7)
    if woken_at < 300:
        story.add(300, TICK(), cpu=1)
    story.lose(900, 5, cpu=1)
    story.add(900, TICK(), cpu=1)
    story.switch(1000, 7, 0)
    return story.write()


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("options", [[], ["-C0"], ["--time=,5.0000005"]])
def test_a_sleep_that_ends_during_the_gap_of_another_cpu_gets_a_warning(kind, options):
    """The filters hide the gap itself."""
    said = analyze("threads", [*options, *sleep_beside_a_gap(kind, 700)]).stderr
    assert "between 5.000000300 and 5.000000750, sleeps or waits ended while a CPU" in said


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    "woken_at, options", [(200, []), (700, ["--time=,5.0000002"]), (700, ["--time=5.00000095,"])]
)
def test_a_gap_that_can_hide_no_run_gets_no_warning(kind, woken_at, options):
    assert not analyze("threads", [*options, *sleep_beside_a_gap(kind, woken_at)]).stderr


def test_a_sleep_after_another_cpu_began_to_drop_events_gets_a_warning():
    story = Story(names=NAMES)
    story.add(0, TICK(), cpu=1)
    story.file.cpustat(1, dropped=5)
    story.switch(100, 7, 0)
    story.switch(700, 0, 7)
    assert "between 5.000000000 and 5.000000700, sleeps" in analyze("threads", story).stderr


def test_a_per_task_recording_says_what_it_cannot_know():
    story = Story("perf.data", NAMES)
    for ts in 0, 1000, 3000:
        story.switch(ts, 7, 0)
    report = figures("threads", story)
    assert pick(report["threads"], *TIMES, *UNSURE) == [(0, 0, 0, 0, 0, 3000)]
    assert "--switch-events" in report["notes"][0] and "sched_waking" in report["notes"][1]
    assert "--switch-events" in analyze("threads", recording("stacks.perf.data")).stdout


def test_a_thread_outside_a_per_task_recording_does_not_seem_to_run_until_the_end():
    story = Story("perf.data", {**NAMES, 39: "migration/1"})
    story.switch(0, 7, 39, cpu=1)
    for ts in range(100, 4100, 100):  # db and hog take turns, but idle's switch to db is missing
        story.switch(ts, 7, 8)
        story.switch(ts + 50, 8, 0)
    report = figures("threads", story)
    times = {pid: rest for pid, *rest in pick(report["threads"], "pid", "running_ns", "unknown_ns")}
    assert times[39] == [0, 4050] and times[8][0] == 40 * 50
    assert "--switch-events" in report["notes"][0]
    alone = ["--tid=39", *story.write()]
    assert pick(figures("threads", alone)["threads"], "running_ns", "unknown_ns") == [(0, 4050)]
    assert "4.050 us of the busy time is a guess" in analyze("cpus", alone).stderr


@pytest.mark.parametrize("name", ["threads", "critical-path"])
def test_two_instances_of_the_same_switches_are_not_added_up(name):
    trace = Trace()
    for instance in "", "copy":
        trace.add(SCHED_SWITCH(next_pid=7), 10, instance=instance)
        trace.add(SCHED_SWITCH(prev_pid=7, prev_state=1), 50, pid=7, instance=instance)
    arguments = ["--tid=7", trace.write()]
    assert "uses only those of top" in analyze(name, arguments).stderr
    for choice in [], ["--instance=copy"]:
        report = figures(name, [*choice, *arguments])
        assert report.get("threads", [report])[0]["total_ns"] == 40


@pytest.mark.parametrize("name", ["threads", "critical-path"])
def test_instances_that_share_only_some_cpus_are_refused(name):
    trace = Trace()
    for instance, cpu in ("", 0), ("", 1), ("copy", 1), ("copy", 2):
        trace.add(SCHED_SWITCH(next_pid=7 + cpu), 10, cpu, instance=instance)
        trace.add(SCHED_SWITCH(prev_pid=7 + cpu, prev_state=1), 50, cpu, instance=instance)
    said = analyze(name, ["--tid=8", trace.write()], status=1).stderr
    assert "choose one with --instance" in said


def test_missing_events_give_the_record_command():
    said = analyze("threads", recording("probes.dat"), status=1).stderr
    assert "trace-cmd record -e sched:sched_switch -e sched:sched_waking" in said


def test_reads_a_pipe():
    story = Story("perf.data", NAMES)
    story.switch(0, 0, 7)
    story.switch(70, 7, 0)
    report = figures("threads", ["-i", "-"], input=story.file.to_bytes(pipe=True))
    assert pick(report["threads"], "running_ns") == [(70,)]


def test_a_baseline():
    Path(busy_database().write()[0]).rename("old.dat")
    words = "threads", "--baseline", "old.dat", "--sort", "io", *busy_database(disk=5000).write()
    text = kstrace(*words).stdout
    assert re.search(r"db +7 +2.000 us +5.000 us +\+3.000 us", text)
    assert re.search(r"fsync +2.000 us +5.000 us", text)
    row = json.loads(kstrace(*words, "--json").stdout)["threads"][0]
    assert (row["baseline"]["uninterruptible_ns"], row["uninterruptible_ns"]) == (2000, 5000)


def test_the_plot_has_a_color_for_each_state():
    from matplotlib import image

    analyze("threads", busy_database(), "--plot", "plot.png")
    pixels = (image.imread("plot.png")[:, :, :3] * 255).round()
    running, io = (
        (abs(pixels - color).max(axis=2) < 3).sum() for color in [(0, 158, 115), (230, 159, 0)]
    )
    assert running / io == pytest.approx(3200 / 2000, rel=0.1)


def test_agrees_with_perf_sched_timehist():
    """perf gives the last run of a thread that has lost its id to the thread -1."""
    path = recording("sched.perf.data")
    text = perf("sched", "timehist", "-s", "-f", "-i", path).decode()
    rows = re.findall(r"(\S+)\[(-?\d+)(?:/\d+)?\] +-?\d+ +(\d+) +(\d+\.\d+) ", text)
    # The runs of perf itself are cut by the start and the end of the recording.
    theirs = {int(pid): (int(n), float(ms)) for name, pid, n, ms in rows if name != "perf"}
    last_runs, last_ms = theirs.pop(-1)

    ours = {row["pid"]: row for row in figures("threads", path)["threads"]}

    assert len(theirs) == 30
    for pid, (count, ms) in theirs.items():
        more_runs, more_ms = ours[pid]["count"] - count, ours[pid]["running_ns"] / 1e6 - ms
        assert (more_runs == 1 and more_ms > 0) or (more_runs == 0 and abs(more_ms) < 0.001)
        last_runs -= more_runs
        last_ms -= more_ms
    assert (last_runs, last_ms) == (0, pytest.approx(0, abs=0.03))
