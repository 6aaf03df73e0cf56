"""flame: its stacks and their weights."""

import re
from collections import Counter
from pathlib import Path

import pytest
from support.analyses import (
    FORMATS,
    PREEMPTED,
    START,
    TEXT,
    Story,
    analyze,
    figures,
    pick,
    two_counters,
)
from support.events import FUNCGRAPH_ENTRY, FUNCGRAPH_EXIT, TICK
from support.oracle import library_events
from support.perfdata import KERNEL, KERNEL_MODE, USER, Part, PerfData, Type
from support.perfdata_oracle import perf
from support.recordings import recording, symbol_options
from support.runner import kstrace
from support.samples import sampled

NAMES = {7: "db", 8: "web; 1"}


def folded(trace, *options) -> Counter:
    rows = (line.rsplit(" ", 1) for line in analyze("flame", trace, *options).lines)
    return Counter({stack: int(weight) for stack, weight in rows})


def test_samples_are_weighted_by_period_and_win_over_tracepoints():
    story = Story("perf.data", NAMES)
    story.add(0, TICK(), pid=7, stack="read;copy")
    data, clock = story.file, story.file.counter(extra=Part.CALLCHAIN)
    data.mmap(7, 0x1000, 0x1000, "/nowhere/libdb.so")
    in_kernel = [KERNEL, TEXT + 0x104, TEXT + 4, USER, 0x1100]
    for time, pid, chain in (1, 7, in_kernel), (2, 7, in_kernel), (3, 8, [USER, 0x9000]):
        data.sample(clock, START + time, pid=pid, callchain=chain, period=time)
    data.sample(clock, START + 4, pid=8, ip=TEXT + 4, mode=KERNEL_MODE)

    result = analyze("flame", story)

    assert result.lines == ["db;[libdb.so];copy;read 3", "web: 1;copy 1", "web: 1;[unknown] 3"]
    assert "The stacks of tracepoints are left out" in result.stderr
    assert list(folded(story, "--no-period").values()) == [2, 1, 1]
    report = figures("flame", story)
    assert (report["count"], report["period"]) == (4, 7)
    assert pick(report["stacks"], "count", "period") == [(2, 3), (1, 1), (1, 3)]


def test_page_tells_kernel_from_user_frames_on_a_32_bit_kernel():
    data = PerfData(long_size=4, architecture="armv7l")
    clock = data.counter(extra=Part.CALLCHAIN)
    data.kernel_map(0xBF000000, 0x1000, "[wlan]")
    data.mmap(1, 0xB6F00000, 0x1000, "/nowhere/libc.so")
    data.sample(clock, 1, callchain=[KERNEL, 0xC0008000, 0xBF000010, USER, 0xB6F00000])
    data.sample(clock, 2, ip=0xBF000010, mode=KERNEL_MODE)
    analyze("flame", data.write(), "-o", "flame.html")
    kinds = re.findall(r'\["(kernel|user)", ?"(.*?)"\]', Path("flame.html").read_text())
    assert sorted(kinds) == [("kernel", "[unknown]"), ("kernel", "[wlan]"), ("user", "[libc.so]")]


def test_the_periods_of_different_events_are_not_added_up():
    result = analyze("flame", two_counters())
    assert result.lines == [
        *("cycles;db;copy 1000", "cycles;db;read 3000", "task-clock;db;copy 2500000")
    ]
    assert "2 different events" in result.stderr
    report = figures("flame", two_counters())
    assert (report["count"], report["period"]) == (4, None)
    assert pick(report["events"], "event", "count", "period") == [
        ("cycles", 3, 4000),
        ("task-clock", 1, 2_500_000),
    ]
    table = analyze("flame", two_counters(), "-o", "flame.html").lines
    assert [" ".join(line.split()) for line in table if line] == [
        "Innermost functions of cycles",
        "function samples period overhead",
        "read 1 3000 75.00%",
        "copy 2 1000 25.00%",
        "Innermost functions of task-clock",
        "function samples period overhead",
        "copy 1 2500000 100.00%",
    ]


def test_tracepoints_are_weighted_by_period_too():
    """As with `perf record -F 99 -e TRACEPOINT`, and with sched_stat_runtime."""
    story = Story("perf.data", NAMES)
    story.add(0, TICK(), pid=7, stack="read")
    parts = {"raw": story.file.metadata.encode(TICK(), 7, 0), "callchain": [KERNEL, TEXT + 4]}
    story.file.sample(story.file.events[0], START + 1, pid=7, period=40, **parts)
    assert folded(story) == {"db;read": 41}
    assert pick([figures("flame", story)], "count", "period") == [(2, 41)]


def test_tasks_have_the_periods_of_perf_report():
    path = recording("public/armv7-cycles.data")
    columns = ["--stdio", "-q", "-g", "none", "-t", "|", "-F", "period,sample,comm"]
    expected = {}
    for line in perf("report", "-f", "-i", path, "--sort", "comm", *columns).decode().split("\n"):
        if line.strip():
            period, count, task = line.split("|")
            expected[task.strip()] = (int(count), int(period))
    found = {}
    for stack in figures("flame", path)["stacks"]:
        count, period = found.get(stack["task"], (0, 0))
        found[stack["task"]] = (count + stack["count"], period + stack["period"])
    assert found == expected
    weights = Counter()
    for stack, weight in folded(path).items():
        weights[stack.split(";")[0]] += weight
    assert weights == {task: period for task, (_, period) in expected.items()}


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
    story.switch(1800, 7, 0, cpu=1, stack="the;last;event")
    assert "Unmatched: 2 entries" in analyze("flame", story, "--off-cpu").stderr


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
    fields = "comm,period,ip,sym"
    for sample in perf("script", "-f", "-F", fields, *arguments).decode().split("\n\n")[:-1]:
        header, *frames = sample.strip().splitlines()
        task, period = header.rsplit(None, 1)
        names = [frame.split(None, 1)[1] for frame in reversed(frames)]
        expected[";".join([task.strip(), *names])] += int(period)
    found = Counter()
    for stack, weight in folded(arguments).items():
        found[re.sub(r"\[[^;]*\]", "[unknown]", stack)] += weight
    assert found == expected
    assert sum(folded(arguments, "--no-period").values()) == 62


def test_stacks_that_read_the_same_share_a_line():
    data = PerfData()
    clock = data.counter(extra=Part.CALLCHAIN)
    data.comm(1, "db")
    for period, chain in (1, [KERNEL, TEXT]), (20, [USER, 0x1000]), (300, [USER, 0x1000, 0x2000]):
        data.sample(clock, period, callchain=chain, period=period)

    assert analyze("flame", data.write()).lines == ["db;[unknown] 21", "db;[unknown];[unknown] 300"]


def test_baseline_gives_two_weights_and_the_largest_change_first():
    sampled(("main;hash", 100), ("main;idle", 30), path="old")
    trace = sampled(("main;copy", 5), ("main;hash", 400))

    lines = analyze("flame", trace, "--baseline", "old").lines
    stacks = figures("flame", trace, "--baseline", "old")["stacks"]
    table = analyze("flame", trace, "--baseline", "old", "-o", "flame.html").lines

    assert lines == ["db;main;copy 0 5", "db;main;hash 100 400", "db;main;idle 30 0"]
    assert [
        (stack["frames"][-1], stack["baseline"] and stack["baseline"]["period"], stack["period"])
        for stack in stacks
    ] == [("hash", 100, 400), ("idle", 30, 0), ("copy", None, 5)]
    assert table[2].split()[:7] == ["hash", "100", "ns", "400", "ns", "+300", "ns"]


def test_baseline_of_time_asleep_and_of_another_source():
    for path, end in ("old", 300), ("new", 1000):
        story = Story(names=NAMES)
        story.switch(0, 7, 0, stack="read")
        story.switch(end, 0, 7)
        Path(story.write()[0]).rename(path)

    assert analyze("flame", "new", "--off-cpu", "--baseline", "old").lines == ["db;read 300 1000"]
    result = analyze("flame", sampled(("main", 1)), "--baseline", "old", status=1)
    assert "stacks of samples with the baseline's of tracepoints" in result.stderr


def test_calls_in_a_window_keep_a_caller_that_began_before_it():
    story = Story(names={7: "app"})
    outer, inner = story.address("outer"), story.address("inner")
    story.add(0, FUNCGRAPH_ENTRY(func=outer), pid=7)
    for start in 100, 2000:
        story.add(start, FUNCGRAPH_ENTRY(func=inner, depth=1), pid=7)
        story.add(start + 30, FUNCGRAPH_EXIT(func=inner, depth=1), pid=7)
    story.add(9000, FUNCGRAPH_EXIT(func=outer), pid=7)
    result = kstrace("flame", "--time", "5.000001,5.000003", *story.write())
    assert result.lines == ["app;outer;inner 30"]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--filter=prev_pid == 7", {"db;read": 1000, "db;fsync": 40}),
        ("--filter=prev_state == 2", {"db;fsync": 40}),
        ("--filter=duration > 500", {"db;read": 1000}),
        ("--cpu=0", {"db;read": 1000}),
        ("--cpu=1", {"db;fsync": 40}),
        ("--symbols=read", {"db;read": 1000}),
    ],
)
def test_off_cpu_filters_keep_the_wait_after_a_sleep(kind, option, expected):
    story = Story(kind, NAMES)
    story.switch(100, 7, 8, stack="read")
    story.wake(900, 7, by=8)
    story.switch(1100, 0, 7, cpu=1)
    story.switch(1200, 7, 0, cpu=1, state=2, stack="fsync")
    story.wake(1210, 7, by=8)
    story.switch(1240, 0, 7, cpu=2)
    if kind == "perf.data" and "symbols" in option:
        story.file.kernel_map(TEXT, 1 << 20)
    result = kstrace("flame", "--off-cpu", option, *story.write())
    assert sorted(result.lines) == sorted(f"{stack} {ns}" for stack, ns in expected.items())
    assert "switch-in" not in result.stderr and "warning" not in result.stderr


def test_off_cpu_of_each_cpu_agrees_with_the_records_of_libtracecmd():
    path, asleep, expected = recording("stacks.dat"), {}, Counter()
    for event in library_events(path):
        if event.name == "sched:sched_switch":
            if start := asleep.pop(event.fields["next_pid"], None):
                expected[start.cpu] += event.ts - start.ts
            if event.fields["prev_state"] in (1, 2, 0x80):
                asleep[event.fields["prev_pid"]] = event
    assert len(expected) > 1
    for cpu, total in expected.items():
        assert sum(folded(["-C", str(cpu), path], "--off-cpu").values()) == total


def test_off_cpu_says_why_sleeps_without_any_end_are_left_out():
    story = Story("perf.data", NAMES)
    story.switch(100, 7, 0, stack="read")
    story.switch(200, 7, 8, stack="poll")
    story.switch(250, 8, 7, state=PREEMPTED)
    report = figures("flame", story, "--off-cpu")
    assert report["total_ns"] == 50
    assert report["notes"][0].startswith("1 of 2 sleeps are left out")


def test_spans_weigh_their_duration():
    story = Story(names=NAMES)
    for start, end in (100, 400), (1000, 1050):
        story.switch(start, 7, 0, stack="read")
        story.switch(end, 0, 7)
    arguments = ["-e", "span:thread", "--filter", 'state == "sleeping"', *story.write()]
    assert folded(arguments) == {"db;read": 350}


def test_max_stack_keeps_the_innermost_calls():
    story = Story(names={7: "app"})
    calls = list(enumerate(map(story.address, ["outer", "middle", "inner"])))
    for depth, address in calls:
        story.add(10 * depth, FUNCGRAPH_ENTRY(func=address, depth=depth), pid=7)
    for depth, address in reversed(calls):
        story.add(100 - 20 * depth, FUNCGRAPH_EXIT(func=address, depth=depth), pid=7)
    assert folded(["--max-stack", "2", *story.write()]) == {
        "app;outer": 30,
        "app;outer;middle": 30,
        "app;middle;inner": 40,
    }
