"""span:thread: each thread's states, in the hard cases too."""

import itertools
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from support.analyses import FORMATS, PREEMPTED, START, Story, pick
from support.events import (
    SCHED_PROCESS_EXEC,
    SCHED_PROCESS_FORK,
    SCHED_SWITCH,
    SCHED_WAKEUP,
    SCHED_WAKEUP_NEW,
    SCHED_WAKING,
    TICK,
)
from support.formats import EventFormat
from support.perfdata import Type
from support.perfdata_oracle import perf
from support.recordings import recording
from support.records import HARDIRQ
from support.spans import spans

NAMES = {7: "app", 8: "waker", 9: "other"}
ZOMBIE = 0x20
LIFE = "state", "start", "end", "complete"


def life(story, pid=7, keys=LIFE):
    return pick([row for row in spans("thread", story) if row["pid"] == pid], *keys)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_sleep_a_wakeup_a_migration_and_a_preemption(kind):
    story = Story(kind, NAMES)
    story.add(0, TICK())
    story.switch(10, 0, 8, cpu=2)
    story.switch(100, 7, 0, stack="sys_read;pipe_read;schedule;__schedule")
    story.wake(300, 7, by=8, cpu=2, stack="pipe_write")
    story.switch(350, 0, 7, cpu=1)
    story.switch(400, 7, 9, cpu=1, state=PREEMPTED)
    story.switch(470, 9, 7, cpu=1)
    story.add(500, TICK())
    assert life(story, keys=(*LIFE, "cpu", "waker_pid", "waker_context", "blocked_in")) == [
        ("running", 0, 100, 0, 0, -1, "", ""),
        ("sleeping", 100, 300, 1, 0, 8, "task", "pipe_read"),
        ("runnable", 300, 350, 1, 1, 8, "task", ""),
        ("running", 350, 400, 1, 1, -1, "", ""),
        ("preempted", 400, 470, 1, 1, -1, "", ""),
        ("running", 470, 500, 0, 1, -1, "", ""),
    ]
    sleep, wait = life(story, keys=("comm", "stack"))[1:3]
    assert sleep == ("app", ["__schedule", "schedule", "pipe_read", "sys_read"])
    assert wait == ("app", ["pipe_write"])


def test_the_idle_tasks_have_no_spans_and_do_not_mix_cpus():
    story = Story(names=NAMES)
    story.switch(0, 0, 7, cpu=0)
    story.switch(5, 0, 8, cpu=1)
    story.switch(20, 7, 0, cpu=0)
    story.switch(30, 8, 0, cpu=1)
    assert pick(spans("thread", story), "pid", *LIFE) == [
        (7, "running", 0, 20, 1),
        (8, "running", 5, 30, 1),
        (7, "sleeping", 20, 30, 0),
    ]


@pytest.mark.parametrize(
    ("events", "woken", "waker"),
    [
        ([SCHED_WAKING], 50, (8, "task")),
        ([SCHED_WAKEUP], 60, (0, "hardirq")),
        ([SCHED_WAKING, SCHED_WAKEUP], 50, (8, "task")),
    ],
)
def test_either_wakeup_event_or_both(events, woken, waker):
    story = Story(names=NAMES)
    story.switch(0, 7, 0)
    if SCHED_WAKING in events:
        story.wake(50, 7, by=8, cpu=1)
    if SCHED_WAKEUP in events:
        story.wake(60, 7, event=SCHED_WAKEUP, flags=HARDIRQ)
    story.switch(70, 0, 7)
    assert life(story, keys=(*LIFE, "waker_pid", "waker_context")) == [
        ("sleeping", 0, woken, 1, *waker),
        ("runnable", woken, 70, 1, *waker),
    ]


def test_without_wakeups_a_sleep_lasts_until_the_switch_in():
    story = Story(names=NAMES)
    story.switch(0, 7, 0)
    story.switch(70, 0, 7)
    assert life(story, keys=(*LIFE, "waker_pid")) == [("sleeping", 0, 70, 1, -1)]


def test_a_wakeup_of_a_running_or_preempted_thread_changes_nothing():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.wake(10, 7, by=8, cpu=1)
    story.wake(11, 7, by=8, cpu=1, event=SCHED_WAKEUP)
    story.switch(20, 7, 9, state=PREEMPTED)
    story.wake(25, 7, by=8, cpu=1)
    story.switch(30, 9, 7)
    assert life(story) == [("running", 0, 20, 1), ("preempted", 20, 30, 1)]


def test_a_wakeup_that_races_with_the_switch_keeps_its_waker():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.wake(19, 7, by=8, cpu=1)
    story.switch(20, 7, 0)
    story.wake(22, 7, event=SCHED_WAKEUP, flags=HARDIRQ)
    story.switch(30, 0, 7)
    assert life(story, keys=(*LIFE, "waker_pid", "wakeup_event"))[1:] == [
        ("sleeping", 20, 22, 1, 8, "sched_wakeup"),
        ("runnable", 22, 30, 1, 8, "sched_wakeup"),
    ]


def test_priority_and_the_cpu_of_the_waker():
    story = Story(names=NAMES)
    story.wake(0, 7, by=8, cpu=3)
    story.add(10, SCHED_SWITCH(next_comm=NAMES[7], next_pid=7, next_prio=49))
    story.wake(20, 9, by=8, cpu=2)
    assert life(story, keys=("state", "prio", "waker_cpu")) == [
        ("runnable", 49, 3),
        ("running", 49, -1),
    ]
    assert {row["prio"] for row in spans("thread", story) if row["pid"] == 9} == {-2}


def switch_format(letters: str, preempted: int) -> EventFormat:
    labels = ", ".join(f'{{ {1 << bit}, "{letter}" }}' for bit, letter in enumerate(letters))
    return EventFormat(
        "sched:sched_switch",
        "char prev_comm[16]; pid_t prev_pid; long prev_state; char next_comm[16]; pid_t next_pid",
        f'"%s", REC->prev_state & ({preempted}-1) ? '
        f'__print_flags(REC->prev_state & ({preempted}-1), "|", {labels}) : "R"',
    )


@pytest.mark.parametrize(
    ("switch", "states"),
    [
        (
            SCHED_SWITCH,
            {0: "preempted", 256: "preempted", 1: "sleeping", 2: "uninterruptible", 128: "idle"}
            | {4: "stopped", 8: "stopped", 16: None, 32: None},
        ),
        (  # Linux 4.4
            switch_format("SDTtZXxKWPN", 2048),
            {2048: "preempted", 130: "uninterruptible", 1026: "idle", 64: None, 512: "sleeping"},
        ),
    ],
    ids=["6.12", "4.4"],
)
def test_the_state_bits_are_those_of_the_traces_kernel(switch, states):
    story = Story()
    for pid, state in enumerate(states, 1):
        story.add(0, switch(prev_comm="task", prev_pid=pid, prev_state=state), pid=pid)
    story.add(10, TICK())
    found = {row["pid"]: row["state"] for row in spans("thread", story)}
    assert [found.get(pid) for pid, _ in enumerate(states, 1)] == list(states.values())


@pytest.mark.parametrize("birth", ["fork", "wakeup_new", "none"])
def test_a_reused_pid_begins_a_new_life(birth):
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(10, 7, 0, state=ZOMBIE)
    story.names[7] = "second"
    if birth == "fork":
        story.add(40, SCHED_PROCESS_FORK(child_pid=7, child_comm="second"), cpu=1, pid=8)
    if birth == "wakeup_new":
        story.wake(50, 7, by=8, cpu=1, event=SCHED_WAKEUP_NEW)
    story.switch(60, 0, 7)
    story.switch(70, 7, 0)
    waits = [("second", "runnable", 50, 60, 1)] * (birth == "wakeup_new")
    assert life(story, keys=("comm", *LIFE)) == [
        ("app", "running", 0, 10, 1),
        *waits,
        ("second", "running", 60, 70, 1),
    ]


def test_a_reused_pid_is_known_among_very_many():
    last = 17_000
    story = Story(names=dict.fromkeys(range(1, last + 2), "job"))
    for pid in range(1, last + 1):
        story.switch(pid, pid, 0, state=ZOMBIE)
    story.wake(last + 10, last)
    story.wake(last + 20, last + 1)
    story.add(last + 30, TICK())
    sleeps = [row for row in spans("thread", story) if row["state"] == "sleeping"]
    assert pick(sleeps, "pid", "start") == [(last + 1, 1)]


def test_a_thread_that_calls_exec_takes_over_the_main_threads_id():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(1, 0, 9, cpu=1)
    story.switch(10, 7, 0, state=ZOMBIE)
    story.add(20, SCHED_PROCESS_EXEC(filename="/new", pid=7, old_pid=9), cpu=1, pid=7)
    story.switch(30, 7, 0, cpu=1)
    assert life(story, 9) == [("running", 1, 20, 1)]
    assert life(story, 7) == [("running", 0, 10, 1), ("running", 20, 30, 1)]


@pytest.mark.parametrize("kind", FORMATS)
def test_lost_events_cut_every_span_but_those_running_elsewhere(kind):
    story = Story(kind, NAMES)
    story.switch(0, 0, 8, cpu=1)
    story.switch(5, 0, 7)
    story.switch(10, 7, 0)
    story.lose(50, 3)
    story.add(50, TICK())
    story.switch(60, 7, 0)
    story.switch(70, 8, 0, cpu=1)
    assert life(story, 8) == [("running", 0, 70, 1)]
    assert life(story, 7)[1:3] == [("sleeping", 10, 50, 0), ("running", 50, 60, 0)]


def switch_record(story, ts, pid, is_out, is_preempted=False):
    misc = is_out << 13 | is_preempted << 14
    story.file.side(Type.SWITCH, b"", misc, time=START + ts, pid=pid)


def test_a_run_lasts_until_an_exit_that_follows_the_last_event():
    story = Story("perf.data", NAMES)
    story.add(0, TICK(), pid=7)
    switch_record(story, 10, 7, is_out=False)
    story.add(20, TICK(), pid=7)
    story.file.exit(7, time=START + 1000)
    assert life(story) == [("running", 10, 1000, 1)]


def test_a_per_task_recording_has_no_complete_span_without_its_switch_in():
    story = Story("perf.data", NAMES)
    story.switch(10, 7, 9)
    story.switch(50, 7, 0)
    story.file.exit(7, time=START + 80)
    story.add(100, TICK())
    assert life(story) == [("sleeping", 10, 50, 0), ("sleeping", 50, 80, 0)]
    assert life(story, 9) == [("running", 10, 50, 0)]


@pytest.mark.parametrize("has_tracepoint", [False, True])
def test_perfs_switch_records(has_tracepoint):
    story = Story("perf.data", NAMES)
    story.add(0, TICK(), pid=7)
    for out, back, is_preempted in (10, 30, False), (40, 45, True):
        if has_tracepoint:
            story.switch(out, 7, 0, state=PREEMPTED if is_preempted else 1)
        switch_record(story, out + has_tracepoint, 7, True, is_preempted)
        switch_record(story, back, 7, False)
    story.file.exit(7, time=START + 60)
    story.add(100, TICK())
    assert life(story) == [
        ("running", 0, 10, 0),
        ("sleeping", 10, 30, 1),
        ("running", 30, 40, 1),
        ("preempted", 40, 45, 1),
        ("running", 45, 60, 1),
    ]


def assert_lives_are_covered(rows):
    by_thread = defaultdict(list)
    for row in rows:
        by_thread[row["pid"]].append(row)
    for own in by_thread.values():
        assert [row["end"] for row in own[:-1]] == [row["start"] for row in own[1:]]


@pytest.mark.parametrize("seed", range(6))
def test_a_simulated_scheduler(seed):
    """With an odd seed, some events are lost: then lives are still covered."""
    chance, pids, times = random.Random(seed), range(1, 9), itertools.count(1)
    story = Story(names={pid: f"task{pid}" for pid in pids})
    states, running = dict.fromkeys(pids, ("unborn", 0)), [0, 0, 0]
    expected, lost = Counter(), Counter()

    def change(pid, state, ts):
        if states[pid][0] != "unborn":
            expected[(pid, *states[pid], ts)] += 1
        states[pid] = state, ts

    for ts in itertools.islice(times, 2000):
        cpu, pid = chance.randrange(3), chance.choice(pids)
        state, previous = states[pid][0], running[cpu]
        is_lost = seed % 2 and ts > 200 and chance.random() < 0.02
        lost[cpu] += is_lost
        if not is_lost and lost[cpu]:
            story.lose(ts, lost.pop(cpu), cpu)
        teller = Story(names=story.names) if is_lost else story
        if state in ("unborn", "sleeping"):
            event = SCHED_WAKEUP_NEW if state == "unborn" else SCHED_WAKING
            teller.wake(ts, pid, previous, cpu, event)
            change(pid, "runnable", ts)
            continue
        following = 0 if state == "running" else pid
        how = chance.choice(["sleeping", "preempted"])
        if not previous and not following:
            teller.add(ts, TICK(), cpu)
            continue
        teller.switch(ts, previous, following, cpu, 1 if how == "sleeping" else PREEMPTED)
        running[cpu] = following
        for task, new_state in (previous, how), (following, "running"):
            if task:
                change(task, new_state, ts)
    rows = spans("thread", story)
    assert_lives_are_covered(rows)
    complete = Counter(pick([r for r in rows if r["complete"]], "pid", "state", "start", "end"))
    if seed % 2:
        assert 0 < sum(complete.values()) < sum(expected.values())
    else:
        assert complete == expected


@pytest.mark.parametrize(
    "name",
    [
        "sched.dat",
        "twins/request.dat",
        "lost-midway.dat",
        "sched.perf.data",
        "stacks.perf.data",
        "cpu-clock.perf.data",
        "arm64-schedload.dat",
        "everyday/request.perf.data",
    ],
)
def test_real_lives_are_covered(name):
    rows = spans("thread", recording(name))
    assert rows
    assert_lives_are_covered(rows)


@pytest.mark.parametrize("name", ["sched.perf.data", "everyday/request.perf.data"])
def test_runs_and_waits_are_those_of_perf_sched_timehist(name):
    path = recording(name)
    pattern = r"^ *([\d.]+) \[\d+\] +.*\[(\d+)(?:/\d+)?\] +[\d.]+ +([\d.]+) +([\d.]+)"
    lines = re.findall(pattern, perf("sched", "timehist", "-i", path).decode(), re.MULTILINE)
    ours, before = {}, {}
    for row in spans("thread", path):
        wait = before.get(row["pid"])
        if row["state"] == "running" and row["complete"]:
            is_woken = wait and wait.get("wakeup_event") == "sched_waking"
            ours[row["pid"], row["end"] // 1000] = is_woken and wait["duration"], row["duration"]
        before[row["pid"]] = row
    compared = 0
    for time, pid, delay, run in lines:
        if found := ours.get((int(pid), int(time.replace(".", "")))):
            compared += 1
            assert found[1] // 1000 == int(run.replace(".", ""))
            assert not found[0] or found[0] // 1000 == int(delay.replace(".", ""))
    assert compared > 0.9 * len(lines) > 0


def test_pid_selects_a_threads_spans_from_before_it_has_run():
    story = Story("perf.data", NAMES)
    story.add(0, TICK())
    story.file.comm(7, "old", tid=8)
    story.wake(10, 8)
    story.file.fork(7, 7, tid=9, time=START + 15)
    story.wake(20, 9, event=SCHED_WAKEUP_NEW)
    story.switch(30, 0, 8)
    story.switch(40, 0, 9, cpu=1)
    assert pick(spans("thread", story, "--pid=7"), "pid", "state", "start", "end") == [
        (8, "sleeping", 0, 10),
        (8, "runnable", 10, 30),
        (9, "runnable", 20, 40),
        (8, "running", 30, 40),
    ]


def test_pid_selects_the_first_wait_of_a_thread_in_text():
    switch = (
        "sched_switch: prev_comm={} prev_pid={} prev_prio=120 prev_state=S ==> "
        "next_comm={} next_pid={} next_prio=120"
    )
    Path("a.txt").write_text(
        "<idle>-0 (-----) [000] d.h2. 1.000000: sched_waking: comm=a pid=8 prio=1 target_cpu=000\n"
        f"<idle>-0 (-----) [000] d..2. 1.000010: {switch.format('swapper/0', 0, 'a', 8)}\n"
        f"a-8 (    7) [000] d..2. 1.000030: {switch.format('a', 8, 'swapper/0', 0)}\n"
    )
    assert pick(spans("thread", "a.txt", "--pid=7"), "pid", "state", "duration") == [
        (8, "runnable", 10_000),
        (8, "running", 20_000),
    ]
