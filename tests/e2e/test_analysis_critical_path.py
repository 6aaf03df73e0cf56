"""kstrace critical-path and kstrace markers."""

import itertools
import json
import random
import re
from pathlib import Path

import pytest
from support.analyses import FORMATS, PREEMPTED, START, Story, analyze, figures, pick
from support.events import (
    BLOCK_COMPLETE,
    IRQ_ENTRY,
    IRQ_EXIT,
    MIGRATE,
    PRINT,
    SCHED_WAKEUP,
    SCHED_WAKEUP_NEW,
    SOFTIRQ_ENTRY,
    SOFTIRQ_EXIT,
    TICK,
)
from support.oracle import trace_cmd_report
from support.perfdata import Type
from support.recordings import recording
from support.records import HARDIRQ, SOFTIRQ
from support.runner import kstrace, python

NAMES = {7: "client", 8: "server", 9: "holder", 10: "hog", 11: "pig"}
BLOCKED, EXITED = 2, 0x10
LINK = "task", "state", "start_ns", "total_ns"


def seconds(ts):
    return f"{ts // 10**9}.{ts % 10**9:09}"


def window(start, end):
    return f"--time={seconds(START + start)},{seconds(START + end)}"


def path_of(story, *options, marker=None):
    report = figures(
        "critical-path", [*options, *story.write()], *["--marker", marker] * bool(marker)
    )
    moment = report["start_ns"]
    for segment in report["segments"]:
        assert segment["start_ns"] == moment and segment["total_ns"] > 0
        moment += segment["total_ns"]
        segment["start_ns"] -= START
    assert moment == report["start_ns"] + report["total_ns"]
    return report["segments"]


def mark(story, ts, text, pid=7):
    story.add(ts, PRINT(buf=text + "\n"), pid=pid)


def inversion(kind="trace.dat", delay=0, names=NAMES):
    story = Story(kind, names)
    story.switch(0, 0, 7)
    story.switch(1, 0, 9, cpu=1)
    story.switch(2, 0, 8, cpu=2)
    story.switch(50, 9, 10, cpu=1, state=PREEMPTED)
    mark(story, 100, "B|7|ask [1]")
    story.switch(110, 7, 0)
    story.switch(130, 8, 0, cpu=2)
    story.switch(200, 10, 11, cpu=1)
    story.switch(700 + delay, 11, 9, cpu=1)
    story.wake(750 + delay, 8, by=9, cpu=1)
    story.switch(760 + delay, 0, 8, cpu=2)
    story.wake(800 + delay, 7, by=8, cpu=2)
    story.switch(805 + delay, 0, 7)
    mark(story, 900 + delay, "E")
    story.switch(950 + delay, 7, 0)
    return story


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    "options, marker",
    [
        ([], "ask [1]"),
        (["-C0", "--tid=7"], "a*"),
        (["--tid=7", window(100, 900)], None),
        (["-cclient", window(100, 900)], None),
    ],
)
def test_a_chain_of_three(kind, options, marker):
    path = path_of(inversion(kind), *options, marker=marker)
    assert pick(path, *LINK) == [
        ("client", "running", 100, 10),
        ("server", "running", 110, 20),
        ("holder", "preempted", 130, 570),
        ("holder", "running", 700, 50),
        ("server", "runnable", 750, 10),
        ("server", "running", 760, 40),
        ("client", "runnable", 800, 5),
        ("client", "running", 805, 95),
    ]
    assert path[2]["waiters"] == [{"task": "client", "pid": 7}, {"task": "server", "pid": 8}]
    keys = "task", "pid", "prio", "cpu", "total_ns"
    assert pick(path[2]["ran_instead"], *keys) == [
        ("pig", 11, 120, 1, 500),
        ("hog", 10, 120, 1, 70),
    ]
    assert pick(path[4]["ran_instead"], *keys) == [("<idle>", 0, 120, 2, 10)]


def test_the_report_is_a_tree_of_text():
    story = inversion(names={**NAMES, 9: "hol\x1bder"})
    assert analyze("critical-path", story, "--marker=ask*", "--min-percent=6").lines == [
        "ask [1] in client (7): 800 ns from 5.000000100 s",
        "",
        "   690 ns   86.2%  client waited for server (8)",
        "   620 ns   77.5%    server waited for hol\\x1bder (9)",
        "   570 ns   71.2%      hol\\x1bder waited for a CPU while pig (11) ran on CPU 1 "
        "for 500 ns, and 1 other for the rest",
        "    50 ns    6.2%      hol\\x1bder ran",
        "    60 ns    7.5%    server ran",
        "    10 ns    1.2%    server waited for a CPU while CPU 2 was idle",
        "   105 ns   13.1%  client ran",
        "     5 ns    0.6%  client waited for a CPU while CPU 0 was idle",
        "",
        "For 90 ns, the trace lacks the beginning or end of a thread's state.",
    ]


def test_time_clips_a_marker():
    path = path_of(inversion(), window(120, 300), marker="ask*")
    assert pick(path, *LINK) == [("server", "running", 120, 10), ("holder", "preempted", 130, 170)]
    assert pick(path[1]["ran_instead"], "task", "total_ns") == [("pig", 100), ("hog", 70)]


@pytest.mark.parametrize("end", [400, 200])
@pytest.mark.parametrize(
    "flags, completed, expected",
    [
        (HARDIRQ, 295, ("hardirq", "nvme0q1", "8:16")),
        (HARDIRQ, 285, ("hardirq", "nvme0q1", None)),
        (SOFTIRQ, 270, ("softirq", "NET_RX", None)),
    ],
)
def test_an_interrupt_ends_the_descent(flags, completed, expected, end):
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(1, 0, 10, cpu=1)
    story.switch(100, 7, 0, state=BLOCKED)
    events = [
        (280, SOFTIRQ_ENTRY(vec=3), 1),
        (290, IRQ_ENTRY(irq=5, name="nvme0q1"), 1),
        (292, IRQ_ENTRY(irq=6, name="elsewhere"), 2),
        (completed, BLOCK_COMPLETE(dev=8 << 20 | 16), 1),
        (297, BLOCK_COMPLETE(dev=9 << 20), 2),
        (300, None, 1),
        (302, IRQ_EXIT(irq=6), 2),
        (305 if flags == HARDIRQ else 298, IRQ_EXIT(irq=5), 1),
        (310, SOFTIRQ_EXIT(vec=3), 1),
    ]
    for ts, payload, cpu in sorted(events, key=lambda event: event[0]):
        if payload:
            story.add(ts, payload, cpu)
        else:
            story.wake(ts, 7, by=10, cpu=cpu, flags=flags)
    story.switch(320, 0, 7)
    story.switch(400, 7, 0)
    sleep = path_of(story, "--tid=7", window(0, end))[1]
    assert pick([sleep], *LINK) == [("client", "uninterruptible", 100, min(end, 300) - 100)]
    assert pick([sleep], "waker_context", "interrupt", "device") == [expected]


@pytest.mark.parametrize(
    "end, ran", [(500, [("hog", 0, 300), ("pig", 1, 100)]), (200, [("hog", 0, 100)])]
)
def test_a_waiting_thread_is_followed_to_another_cpu(end, ran):
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(1, 0, 11, cpu=1)
    story.switch(100, 7, 10, state=PREEMPTED)
    story.add(400, MIGRATE(pid=7, orig_cpu=0, dest_cpu=1), cpu=1, pid=11)
    story.switch(500, 11, 7, cpu=1)
    wait = path_of(story, "--tid=7", window(0, end))[1]
    assert pick(wait["ran_instead"], "task", "cpu", "total_ns") == ran


def test_before_its_birth_a_thread_waits_for_its_creator():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(1, 0, 8, cpu=1)
    story.switch(10, 7, 0)
    story.wake(100, 9, by=8, cpu=1, event=SCHED_WAKEUP_NEW)
    story.switch(120, 8, 9, cpu=1)
    story.wake(200, 7, by=9, cpu=1)
    assert pick(path_of(story, "--tid=7", window(10, 200)), *LINK) == [
        ("server", "running", 10, 90),
        ("holder", "runnable", 100, 20),
        ("holder", "running", 120, 80),
    ]


def test_time_stays_with_the_sleeper_where_the_trace_tells_no_more():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(10, 7, 0)
    story.switch(100, 0, 8, cpu=1)
    story.wake(200, 7, by=8, cpu=1)
    story.switch(201, 0, 7)
    story.switch(300, 7, 0)
    story.switch(400, 0, 7)
    assert pick(path_of(story, "--tid=7", window(10, 400)), *LINK, "waker_pid") == [
        ("client", "sleeping", 10, 90, 8),
        ("server", "running", 100, 100, None),
        ("client", "runnable", 200, 1, 8),
        ("client", "running", 201, 99, None),
        ("client", "sleeping", 300, 100, None),
    ]
    assert (
        "record sched:sched_waking" in analyze("critical-path", ["--tid=7", *story.write()]).stdout
    )


def test_a_cpu_is_not_called_idle_in_a_per_task_recording():
    story = Story("perf.data", NAMES)
    story.switch(0, 7, 10, state=PREEMPTED)
    story.switch(50, 10, 0)
    story.file.side(Type.SWITCH, b"", 0, time=START + 80, pid=7)
    (wait,) = path_of(story, "--tid=7", window(0, 80))
    assert pick(wait["ran_instead"], "task", "total_ns") == [("hog", 50), ("<unknown>", 30)]


def test_a_thread_outside_a_per_task_recording_is_not_said_to_run_or_to_take_a_cpu():
    story = Story("perf.data", NAMES)
    story.switch(0, 7, 10, cpu=1, state=PREEMPTED)
    story.file.side(Type.SWITCH, b"", 0, time=START + 80, pid=7, cpu=1)
    story.switch(900, 7, 0, cpu=1)
    keys = "state", "last_state", "total_ns"
    assert pick(path_of(story, "--tid=10"), *keys) == [("unknown", "running", 80)]
    assert "Switches are missing" in analyze("critical-path", ["--tid=10", *story.write()]).stdout
    (wait,) = path_of(story, "--tid=7", window(0, 80))
    assert pick(wait["ran_instead"], "task", "total_ns") == [("<unknown>", 80)]


def test_a_name_selects_a_thread_for_all_its_life():
    story = Story(names={7: "sh"})
    story.switch(0, 0, 7)
    story.switch(10, 7, 0)
    story.names[7] = "client"
    story.switch(30, 0, 7)
    story.switch(70, 7, 0)
    assert figures("critical-path", ["-cclient", *story.write()])["total_ns"] == 70


@pytest.mark.parametrize("choice", ["--tid=7", "-csh"])
def test_a_renamed_thread_has_one_name(choice):
    story = Story(names={7: "sh", 8: "init", 10: "cc"})
    story.switch(0, 0, 7)
    story.switch(10, 7, 8)
    story.wake(20, 7, by=8)
    story.switch(25, 8, 10, state=PREEMPTED)
    story.switch(30, 10, 7)
    story.names.update({7: "client", 8: "server"})
    story.switch(40, 7, 8)
    story.wake(60, 7, by=8)
    story.switch(60, 8, 7)
    story.switch(70, 7, 0)
    report = figures("critical-path", [choice, *story.write()])
    assert report["task"] == "client"
    assert pick(report["causes"], "task", "activity", "total_ns") == [
        ("client", "ran", 30),
        ("server", "ran", 30),
        ("client", "waited for a CPU", 10),
    ]
    waiters = [waiter for each in report["segments"] for waiter in each["waiters"]]
    assert pick(waiters, "task") == [("client",)] * 2


@pytest.mark.parametrize("option", ["-C1", '--filter=state == "sleeping"'])
def test_a_filter_does_not_shorten_a_thread_s_life(option):
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(10, 7, 0, state=PREEMPTED)
    story.switch(30, 0, 7, cpu=1)
    story.switch(40, 7, 0, cpu=1)
    story.switch(50, 0, 7)
    story.switch(70, 7, 0)
    assert figures("critical-path", ["--tid=7", option, *story.write()])["total_ns"] == 70


def test_a_waker_that_is_asleep_is_not_called_untraced():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(0, 0, 8, cpu=1)
    story.wake(10, 8, by=7)  # it is still on its CPU
    story.switch(11, 7, 0)
    story.switch(12, 8, 0, cpu=1)
    story.wake(100, 8, cpu=1, event=SCHED_WAKEUP, flags=HARDIRQ)
    story.switch(101, 0, 8, cpu=1)
    story.wake(110, 7, by=8, cpu=1)
    cause = figures("critical-path", ["--tid=7", *story.write()])["causes"][0]
    assert pick([cause], "task", "activity", "total_ns") == [
        ("server", "slept while its wakeup was under way", 88)
    ]


@pytest.mark.parametrize(
    "pattern, found",
    [("get #", "get 0x1f"), ("get # *", "get 2 again"), ("get ?", "get 1"), ("a.#", "a.#")],
)
def test_a_number_sign_matches_only_a_number(pattern, found):
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    for index, name in enumerate(["get 1", "get 0x1f", "get 2 again", "a.#", "ab1"], 1):
        mark(story, 100 * index, f"B|7|{name}")
        mark(story, 101 * index, "E")
    assert figures("critical-path", story, "--marker", pattern)["marker"] == found


def reused_pid():
    story = Story(names={7: "first", 8: "parent"})
    story.switch(0, 0, 7)
    story.switch(1, 0, 8, cpu=1)
    story.switch(5, 8, 0, cpu=1)
    story.wake(20, 8, by=7)
    story.switch(20, 0, 8, cpu=1)
    story.switch(30, 7, 0, state=EXITED)
    story.names[7] = "second"
    story.wake(100, 7, by=8, cpu=1, event=SCHED_WAKEUP_NEW)
    story.switch(100, 8, 7, cpu=1)
    story.wake(170, 8, by=7, cpu=1)
    story.switch(170, 7, 8, cpu=1, state=EXITED)
    return story


def test_threads_that_had_one_pid_stay_apart():
    path = path_of(reused_pid(), "--tid=8", window(5, 170))
    assert pick(path, "task", "total_ns") == [("first", 15), ("parent", 80), ("second", 70)]
    assert pick(path_of(reused_pid(), "-cfirst"), *LINK) == [("first", "running", 0, 30)]
    assert pick(path_of(reused_pid(), "-csecond"), *LINK) == [("second", "running", 100, 70)]
    result = analyze("critical-path", ["--tid=7", *reused_pid().write()], status=1)
    assert "a new thread took the pid 7 at 5.000000100 s" in result.stderr


@pytest.mark.parametrize(
    "has_handler, cause", [(False, "an interrupt on an idle CPU"), (True, "interrupt eth0")]
)
def test_a_wakeup_by_the_idle_task_is_an_interrupt_s(has_handler, cause):
    story = Story(names=NAMES)
    story.switch(0, 7, 0)
    if has_handler:
        story.add(90, IRQ_ENTRY(irq=5, name="eth0"))
    story.wake(100, 7)
    story.add(101, IRQ_EXIT(irq=5))
    story.switch(102, 0, 7)
    causes = figures("critical-path", ["--tid=7", *story.write()])["causes"]
    assert pick(causes[:1], "activity", "total_ns") == [(f"slept until {cause}", 100)]


@pytest.mark.parametrize("loses, ran", [(True, "<unknown>"), (False, "<idle>")])
def test_a_cpu_that_lost_events_is_not_called_idle(loses, ran):
    story = Story(names=NAMES)
    story.switch(0, 0, 10, cpu=1)
    story.wake(10, 7, by=10, cpu=1)
    story.add(90, MIGRATE(pid=7, orig_cpu=0, dest_cpu=1), cpu=1, pid=10)
    story.switch(100, 10, 7, cpu=1)
    if loses:
        story.lose(500, 9)
    story.switch(500, 0, 11)
    (wait,) = path_of(story, "--tid=7", window(10, 100))
    assert pick(wait["ran_instead"], "task", "cpu", "total_ns") == [(ran, 0, 80), ("hog", 1, 10)]


def test_lost_events_leave_no_gap_and_are_reported():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(10, 7, 0)
    story.lose(50, 9)
    story.switch(50, 0, 8)
    story.wake(80, 7, by=8)
    story.switch(90, 8, 7)
    story.switch(100, 7, 0)
    assert pick(path_of(story, "--tid=7"), *LINK, "complete") == [
        ("client", "running", 0, 10, True),
        ("client", "unknown", 10, 40, False),
        ("server", "running", 50, 30, True),
        ("client", "runnable", 80, 10, True),
        ("client", "running", 90, 10, True),
    ]
    assert "lost 9 events" in analyze("critical-path", ["--tid=7", *story.write()]).stdout


def simulate(seed, steps):
    """Random scheduling, and each thread's true states: (start, end, state, waker)."""
    choose, pids = random.Random(seed).choice, range(20, 26)
    story = Story(names={pid: f"t{pid}" for pid in pids})
    on_cpu, lives = [0, 0, 0], {pid: [] for pid in pids}

    def change(pid, ts, state, waker=None):
        if lives[pid]:
            lives[pid][-1][1], lives[pid][-1][3] = ts, waker
        lives[pid].append([ts, None, state, None])

    def threads(*states):
        return [pid for pid in pids if lives[pid][-1][2] in states]

    for pid in pids:
        story.wake(0, pid, flags=HARDIRQ)
        change(pid, 0, "runnable")
    for ts in range(10, 10 * steps, 10):
        cpu = choose([0, 1, 2])
        current = on_cpu[cpu]
        if threads("sleeping") and choose([0, 1]):
            pid, by_task = choose(threads("sleeping")), current and choose([1, 1, 1, 0])
            story.wake(ts, pid, by=current, cpu=cpu, flags=0 if by_task else HARDIRQ)
            change(pid, ts, "runnable", current if by_task else None)
        elif (new := choose(threads("runnable", "preempted") or [0])) or current:
            state = choose([1, 1, PREEMPTED])
            story.switch(ts, current, new, cpu, state)
            on_cpu[cpu] = new
            for pid, name in (current, "sleeping" if state == 1 else "preempted"), (new, "running"):
                if pid:
                    change(pid, ts, name)
    story.add(10 * steps, TICK())
    for life in lives.values():
        life[-1][1] = 10 * steps
    return story, lives


def true_path(lives, pid, start, end):
    for since, until, state, waker in lives[pid]:
        if since < end and start < until:
            since, until = max(since, start), min(until, end)
            if waker:
                yield from true_path(lives, waker, since, until)
            else:
                yield f"t{pid}", state, since, until - since


@pytest.mark.parametrize("seed", range(4))
def test_a_simulated_scheduler(seed):
    story, lives = simulate(seed, 1500)
    path = path_of(story, "--tid=20", window(503, 14007))
    assert pick(path, *LINK) == list(true_path(lives, 20, 503, 14007))
    assert max(len(segment["waiters"]) for segment in path) >= 2
    for segment in path:
        if segment["state"] in ("runnable", "preempted"):
            assert sum(run["total_ns"] for run in segment["ran_instead"]) == segment["total_ns"]


def test_any_program_can_walk_a_path_too_long_for_memory():
    story, lives = simulate(9, 600)
    program = f"""if True:
        import json, kstrace
        from kstrace.analysis import sorting
        from kstrace.analysis.critical import critical_path
        sorting.RUN_ITEMS = 7
        path = critical_path(kstrace.open({str(story.write()[0])!r}), 21, {START}, {START + 5000})
        print(json.dumps([[s.task, s.state, s.start_ns - {START}, s.total_ns] for s in path]))
    """
    found = json.loads(python("-c", program).stdout)
    assert list(map(tuple, found)) == list(true_path(lives, 21, 0, 5000))


def test_baseline_and_plot():
    Path(inversion().write()[0]).rename("old")
    options = "--marker=ask*", "--baseline=old", "--plot=path.png"
    report = figures("critical-path", inversion(delay=1000), *options)
    cause = report["causes"][0]
    assert pick([cause, cause["baseline"]], "task", "activity", "total_ns") == [
        ("holder", "waited for a CPU", 1570),
        ("holder", "waited for a CPU", 570),
    ]
    assert Path("path.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("", 2, "say what to explain"),
        ("--tid 7 --time 1,2 --time 3,4", 2, "one interval"),
        ("--tid 7,8", 1, "several threads match, such as client (7), server (8)"),
        ("--tid 7 --min-percent nan", 2, "from 0 to 100"),
        ("--tid 99", 1, "no thread matches"),
        ("--tid 7 --time 5.0000002,5.0000002", 1, "is empty"),
        ("--marker ask* --tid 8", 1, "no markers that the filters select"),
        ("--marker nope", 1, "no marker is called 'nope'; some are: ask [1]"),
    ],
)
def test_mistakes(words, status, message):
    assert (
        message
        in kstrace("critical-path", *words.split(), *inversion().write(), status=status).stderr
    )


@pytest.mark.parametrize("words", ["--tid=7", "--marker=ask"])
def test_without_scheduler_events(words):
    story = Story(names=NAMES)
    mark(story, 0, "B|7|ask")
    mark(story, 9, "E")
    assert (
        "trace-cmd record -e sched"
        in kstrace("critical-path", words, *story.write(), status=1).stderr
    )


def test_markers_by_name_and_the_slowest():
    story = Story(names=NAMES)
    texts = {
        0: "E",
        10: "B|7|get 1",
        20: "B|7|sha256",
        25: "E",
        40: "E",
        50: "B|7|get 22",
        150: "E",
    }
    for ts, text in {**texts, 160: "B|7|never"}.items():
        mark(story, ts, text)
    report = figures("markers", story, "--worst=2")
    assert pick(report["markers"], "name", "count", "total_ns") == [
        ("get #", 2, 130),
        ("sha256", 1, 5),
    ]
    assert pick(report["worst"], "name", "task", "start_ns", "total_ns") == [
        ("get 22", "client", START + 50, 100),
        ("get 1", "client", START + 10, 30),
    ]
    assert report["incomplete"] == 2
    clipped = figures("markers", [window(30, 60), *story.write()], "--exact")["markers"]
    assert sorted(pick(clipped, "name", "total_ns", "max_ns")) == [
        ("get 1", 10, 30),
        ("get 22", 10, 100),
    ]
    assert "trace_marker" in analyze("markers", recording("sched.dat"), status=1).stderr


def times_of(report, pattern):
    return [
        int(time.replace(".", "")) for time in re.findall(rf"(\d+\.\d{{9}}): {pattern}", report)
    ]


def test_the_recorded_requests():
    trace = recording("request.dat")
    text = trace_cmd_report(trace, "-t")
    times = times_of(text, r"print:.* [BE]\|")
    lengths = [end - start for start, end in zip(times[::2], times[1::2])]
    worst = figures("markers", trace)["worst"][:2]
    assert pick(worst, "name", "total_ns") == [(f"request {n}", lengths[n]) for n in (13, 7)]

    segments = figures("critical-path", trace, "--marker=request 7")["segments"]
    longest = max(segments, key=lambda segment: segment["total_ns"])
    assert [each["task"] for each in (*longest["waiters"], longest)] == [
        "client",
        "server",
        "holder",
    ]
    assert pick(longest["ran_instead"], "task", "prio") == [("hog", 49)]
    since = next(
        ts for ts in times_of(text, r"sched_switch: +\S*client.*[ =]S ==>") if ts > times[14]
    )
    until = times_of(text, r"sched_switch: .*hog.* ==> .*holder")[-1]
    assert (longest["start_ns"], longest["total_ns"]) == (since, until - since)

    assert "waited for disk 254:16" in analyze("critical-path", trace, "--marker=request 13").stdout


def test_the_same_program_without_markers():
    arguments = ["--tid=224", "--time=54.811,54.847", recording("everyday/request.perf.data")]
    words = (line.split("%")[1] for line in analyze("critical-path", arguments).lines[2:])
    assert list(itertools.islice(words, 3)) == [
        "  client waited for server (228)",
        "    server waited for holder (227)",
        "      holder waited for a CPU while hog (226) ran on CPU 1",
    ]


def test_a_marker_is_found_by_the_name_of_its_row_in_markers():
    result = kstrace("critical-path", "--marker", "request #", recording("request.dat"))
    assert result.lines[0].startswith("request 13 in client")
