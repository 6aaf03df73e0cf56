"""flame: its stacks and their weights."""

import re
from collections import Counter

import pytest
from support.analyses import FORMATS, PREEMPTED, START, TEXT, Story, analyze, figures
from support.events import TICK
from support.oracle import library_events
from support.perfdata import KERNEL, KERNEL_MODE, USER, Part, Type
from support.perfdata_oracle import perf, symbol_options
from support.recordings import recording

NAMES = {7: "db", 8: "web; 1"}


def folded(trace, *options) -> Counter:
    rows = (line.rsplit(" ", 1) for line in analyze("flame", trace, *options).lines)
    return Counter({stack: int(weight) for stack, weight in rows})


def test_samples_count_once_each_and_win_over_tracepoints():
    story = Story("perf.data", NAMES)
    story.add(0, TICK(), pid=7, stack="read;copy")
    data, clock = story.file, story.file.counter(extra=Part.CALLCHAIN)
    data.mmap(7, 0x1000, 0x1000, "/nowhere/libdb.so")
    in_kernel = [KERNEL, TEXT + 0x104, TEXT + 4, USER, 0x1100]
    for time, pid, chain in (1, 7, in_kernel), (2, 7, in_kernel), (3, 8, [USER, 0x9000]):
        data.sample(clock, START + time, pid=pid, callchain=chain, period=time)
    data.sample(clock, START + 4, pid=8, ip=TEXT + 4, mode=KERNEL_MODE)

    result = analyze("flame", story)

    assert result.lines == ["db;[libdb.so];copy;read 2", "web: 1;copy 1", "web: 1;[unknown] 1"]
    assert "The stacks of tracepoints are left out" in result.stderr


@pytest.mark.parametrize("kind", FORMATS)
def test_tracepoint_stacks_have_a_root_for_each_event(kind):
    story = Story(kind, NAMES)
    story.add(10, TICK(), pid=7, stack="read;copy")
    story.add(20, TICK(), pid=7, stack="read;copy")
    story.add(30, TICK(), pid=7, stack="read")
    story.add(40, TICK(), pid=7)
    assert folded(story) == {"db;read": 1, "db;read;copy": 2}
    story.wake(50, 8, by=7, stack="write")
    assert folded(story) == {
        "sched:sched_waking;db;write": 1,
        "test:tick;db;read": 1,
        "test:tick;db;read;copy": 2,
    }
    report = figures("flame", story)
    assert (report["source"], report["count"]) == ("tracepoints", 4)
    assert report["stacks"][0] == {
        "event": "sched:sched_waking",
        "task": "db",
        "frames": ["write"],
        "count": 1,
    }


@pytest.mark.parametrize("kind", FORMATS)
def test_off_cpu_weighs_by_time_asleep(kind):
    story = Story(kind, NAMES)
    story.switch(100, 7, 8, stack="read;schedule")
    story.wake(900, 7, by=8)
    story.switch(1100, 8, 7, state=PREEMPTED, stack="preempt")
    story.switch(1200, 7, 8, state=2, stack="fsync;schedule")
    story.switch(1500, 8, 0, stack="poll;schedule")
    story.switch(1600, 0, 7, cpu=1, stack="idle")
    story.switch(1700, 7, 0, cpu=1, stack="read;schedule")
    story.switch(1730, 0, 7, cpu=1, stack="idle")
    result = analyze("flame", story, "--off-cpu")
    assert result.lines == ["db;fsync;schedule 400", "db;read;schedule 1030"]
    assert result.stderr == "flame: Unmatched: 1 entry, 0 exits.\n"


def per_task_sleeps():
    story = Story("perf.data", NAMES)
    story.switch(100, 7, 0, stack="read")
    story.wake(400, 7)
    story.switch(1000, 7, 0, stack="poll")
    story.wake(1050, 7)
    return story


def test_off_cpu_falls_back_on_wakeups_and_says_so():
    result = analyze("flame", per_task_sleeps(), "--off-cpu")
    assert result.lines == ["db;poll 50", "db;read 300"]
    assert "2 of 2 sleeps have no switch-in" in result.stderr


def test_off_cpu_takes_switch_ins_from_perfs_switch_records():
    story = per_task_sleeps()
    for time, misc in (101, 1 << 13), (500, 0), (1100, 0):
        story.file.side(Type.SWITCH, b"", misc, time=START + time, pid=7)
    result = analyze("flame", story, "--off-cpu")
    assert result.lines == ["db;poll 100", "db;read 400"]
    assert "switch-in" not in result.stderr


def test_off_cpu_on_a_real_per_task_recording():
    name = "stacks.perf.data"
    arguments = [*symbol_options(name), recording(name)]
    result = analyze("flame", arguments, "--off-cpu", "-o", "flame.html")
    assert "they end at their wakeup" in result.stderr
    assert result.lines[2].split()[0] == "futex_wait_queue"  # and not __schedule


def test_off_cpu_agrees_with_the_records_of_libtracecmd():
    asleep, expected = {}, Counter()
    for event in library_events(recording("stacks.dat")):
        if event.name == "sched:sched_switch":
            if start := asleep.pop(event.fields["next_pid"], None):
                expected[start.fields["prev_comm"]] += event.ts - start.ts
            if event.fields["prev_state"] in (1, 2, 0x80):
                asleep[event.fields["prev_pid"]] = event
    found = Counter()
    for stack, weight in folded(recording("stacks.dat"), "--off-cpu").items():
        found[stack.split(";")[0]] += weight
    assert found == expected
    assert sum(folded(recording("stacks.dat")).values()) == 1126


def test_samples_agree_with_perf_script():
    arguments = [*symbol_options("cpu-clock.perf.data"), "-i", recording("cpu-clock.perf.data")]
    expected = Counter()
    for sample in perf("script", "-f", "-F", "comm,ip,sym", *arguments).decode().split("\n\n")[:-1]:
        task, *frames = sample.strip().splitlines()
        names = [frame.split(None, 1)[1] for frame in reversed(frames)]
        expected[";".join([task.strip(), *names])] += 1
    found = Counter()
    for stack, weight in folded(arguments).items():
        found[re.sub(r"\[[^;]*\]", "[unknown]", stack)] += weight
    assert found == expected
    assert sum(found.values()) == 62
