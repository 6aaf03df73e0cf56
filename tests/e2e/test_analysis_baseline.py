"""--baseline, which every analysis has."""

import json
from pathlib import Path

import pytest
from support.analyses import FORMATS, Story, enter_everything, leave_everything, pick
from support.events import (
    BLOCK_COMPLETE,
    BLOCK_ISSUE,
    DROP,
    LOCK_BEGIN,
    LOCK_END,
    SYS_ENTER,
    SYS_EXIT,
    USER_FAULT,
)
from support.runner import kstrace

READ, WRITE, OPEN, CLOSE = range(4)


def save(story, path):
    return Path(story.write()[-1]).rename(path)


def calls(path, names, *made, kind="trace.dat", **settings):
    """Each call is a pid, a number and a duration. One begins every millisecond."""
    story = Story(kind, names, **settings)
    for index, (pid, number, duration) in enumerate(made):
        story.add(index * 10**6, SYS_ENTER(id=number), pid=pid)
        story.add(index * 10**6 + duration, SYS_EXIT(id=number), pid=pid)
    return save(story, path)


def compared(*words, name="syscall-latency", **how):
    return kstrace(name, "--baseline", "old", "new", *words, **how)


def report_of(*words, **how):
    return json.loads(compared("--json", *words, **how).stdout)


def changes(rows, *keys, measure="total_ns"):
    return [
        (*pick([row], *keys)[0], row["baseline"] and row["baseline"][measure], row[measure])
        for row in rows
    ]


@pytest.fixture
def traces():
    calls("old", {7: "db"}, (7, READ, 900), (7, WRITE, 100), (7, OPEN, 50), kind="perf.data")
    calls("new", {70: "db"}, (70, READ, 700), (70, WRITE, 200), (70, WRITE, 200), (70, CLOSE, 5))


def test_table_has_the_largest_change_first(traces):
    assert compared().lines[:11] == [
        "By system call: change in total",
        "syscall  before   after   change        %  count before  after",
        "write    100 ns  400 ns  +300 ns  +300.0%             1      2",
        "read     900 ns  700 ns  -200 ns   -22.2%             1      1",
        "open      50 ns    0 ns   -50 ns  -100.0%             1      0",
        "close      0 ns    5 ns    +5 ns      new             0      1",
        "",
        "By task: change in total",
        "task  pid         syscall  before   after   change        %  count before  after",
        "db    70 (was 7)  write    100 ns  400 ns  +300 ns  +300.0%             1      2",
        "db    70 (was 7)  read     900 ns  700 ns  -200 ns   -22.2%             1      1",
    ]
    assert compared("--compare", "mean", "--top", "1").lines[:3] == [
        "By system call: change in mean (1 of 4; --top 0 shows all)",
        "syscall  before   after   change       %  count before  after",
        "read     900 ns  700 ns  -200 ns  -22.2%             1      1",
    ]


def test_json_rows_gain_the_baseline(traces):
    report = report_of()

    assert changes(report["syscalls"], "syscall") == [
        ("write", 100, 400),
        ("read", 900, 700),
        ("open", 50, 0),
        ("close", None, 5),
    ]
    gone = report["tasks"][2]
    assert pick([gone], "task", "pid", "count", "max_ns", "errors") == [("db", None, 0, None, {})]
    assert set(gone) == {*gone["baseline"], "baseline"}
    assert pick([report["baseline"], report], "count", "total_ns") == [(3, 1050), (4, 1105)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([7, 8], [8, 9], {(7, 8), (8, 9)}),
        ([7, 8, 9], [8, 9], {(7, None), (8, 8), (9, 9)}),
        ([7], [20, 21], {(7, 20), (None, 21)}),
    ],
)
def test_threads_of_one_name(old, new, expected):
    for path, pids in ("old", old), ("new", new):
        calls(path, dict.fromkeys(pids, "pool"), *((pid, READ, 10) for pid in pids))

    assert set(changes(report_of()["tasks"], measure="pid")) == expected


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("wakeup-latency", "tasks"),
        ("syscall-latency", "tasks"),
        ("block-latency", "devices"),
        ("irq-latency", "handlers"),
        ("function-profile", "functions"),
    ],
)
def test_every_analysis(name, rows):
    for path, duration in ("old", 3000), ("new", 8000):
        story = Story(names={7: "worker"})
        enter_everything(story, 0)
        leave_everything(story, duration)
        save(story, path)

    assert changes(report_of(name=name)[rows]) == [(3000, 8000)]
    assert "3.000 us  8.000 us  +5.000 us  +166.7%" in compared(name=name).stdout


def test_histogram_keeps_its_order_and_outputs_are_of_the_new_trace():
    for path, pid, wait in ("old", 7, 3000), ("new.dat", 9, 300):
        story = Story(names={pid: "worker"})
        story.wake(0, pid)
        story.switch(wait, 0, pid)
        save(story, path)

    words = "wakeup-latency --baseline old --session s.json --json new.dat"
    report = json.loads(kstrace(*words.split()).stdout)

    buckets = changes(report["histogram"], "from_ns", measure="count")
    assert buckets == [(256, None, 1), (2048, 1, 0)]
    assert changes(report["worst"], measure="latency_ns") == [(3000, 300)]
    assert str(Path("new.dat").resolve()) in Path("s.json").read_text()


def test_options_apply_to_both_unless_the_baseline_has_its_own():
    calls("old", {7: "db", 8: "web"}, (7, READ, 10), (8, READ, 200))
    calls("new", {8: "db", 9: "web"}, (8, READ, 30), (9, READ, 400))

    def totals(*words):
        result = compared("--json", *words)
        return changes([json.loads(result.stdout)])[0], "applies to the baseline" in result.stderr

    assert totals("-c", "db") == ((10, 30), False)
    assert totals("--tid", "8") == ((200, 30), True)
    assert totals("--tid", "8", "--baseline-with", "tid=7") == ((10, 30), False)
    assert totals("--tid", "8", "--baseline-with", "tid=") == ((210, 30), False)


def test_two_windows_of_one_trace_and_a_piped_baseline():
    trace = calls("new", {7: "db"}, (7, READ, 10), (7, READ, 200))
    words = "--time 5.0005, --baseline-with time=,5.0005 --baseline - --json new"

    result = kstrace("syscall-latency", *words.split(), input=trace.read_bytes())

    assert changes(json.loads(result.stdout)["syscalls"]) == [(10, 200)]
    both = kstrace("syscall-latency", "--baseline", "-", "-", input=trace.read_bytes(), status=1)
    assert "cannot both come from standard input" in both.stderr


def test_baseline_that_cannot_be_used(traces):
    def message():
        result = compared(status=1)
        assert not result.stdout
        return result.stderr

    Path("old").unlink()
    assert "cannot read the baseline old: No such file" in message()
    story = Story(names={7: "db"})
    story.wake(0, 7)
    save(story, "old")
    assert "baseline: found no events to pair" in message()
    calls("old", {7: "db"}, (7, READ, 10), clock="counter")
    assert "the clock of only one of them is time" in message()


def test_damaged_baseline_is_reported(traces):
    old = calls("old", {7: "db"}, *[(7, READ, 10)] * 2000)
    old.write_bytes(old.read_bytes()[:-5000])

    result = compared(status=3)

    assert "Baseline: The trace is damaged" in result.stdout
    assert "baseline: damaged trace" in result.stderr


@pytest.mark.parametrize("figure", ["mean", "p50", "p99", "worst"])
def test_a_row_of_one_trace_has_no_change_in_a_figure_that_needs_values(figure):
    calls("old", {7: "db"}, (7, READ, 10), (7, OPEN, 900))
    calls("new", {7: "db"}, (7, READ, 12), (7, CLOSE, 500))

    assert [line.split() for line in compared("--compare", figure).lines[2:5]] == [
        ["read", "10", "ns", "12", "ns", "+2", "ns", "+20.0%", "1", "1"],
        ["open", "900", "ns", "-", "-", "gone", "1", "0"],
        ["close", "-", "500", "ns", "-", "new", "0", "1"],
    ]
    rows = report_of("--compare", figure)["syscalls"]
    assert pick(rows, "syscall") == [("read",), ("open",), ("close",)]


def test_sort_orders_a_comparison_of_another_figure(traces):
    words = "--compare", "mean", "--sort", "total"

    title, _, first, second = compared(*words).lines[:4]

    assert title == "By system call: change in mean, sorted by the change in total"
    assert first.startswith("write    100 ns  200 ns  +100 ns")
    assert second.startswith("read     900 ns  700 ns  -200 ns")
    assert pick(report_of(*words)["syscalls"][:2], "syscall") == [("write",), ("read",)]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("name", "rows", "events"),
    [
        ("packet-drops", "reasons", [DROP(reason=3)]),
        ("page-faults", "tasks", [USER_FAULT()]),
        ("lock-contention", "tasks", [LOCK_BEGIN(), LOCK_END()]),
        ("block-latency", "devices", [BLOCK_ISSUE(nr_sector=1), BLOCK_COMPLETE(nr_sector=1)]),
    ],
)
def test_either_side_may_have_none(name, rows, events, kind):
    story = Story(kind, {7: "db"})
    for ts, event in enumerate(events * 2):
        story.add(ts, event, pid=7)
    story.wake(2 * 10**9, 7)
    Path("old").write_bytes(save(story, "new").read_bytes())
    fixed = "--time", "6,8", "--baseline-with", "time="

    result = compared(*fixed, "--json", name=name)

    assert changes(json.loads(result.stdout)[rows], measure="count") == [(2, 0)]
    assert ("right only if you recorded" in result.stderr) == (kind == "trace.dat")
    assert "-100.0%" in compared(*fixed, name=name).stdout
    broken = report_of("--baseline-with", "time=6,8", name=name)
    assert changes(broken[rows], measure="count") == [(None, 2)]
    assert broken["baseline"]["count"] == 0


def test_no_drops_are_a_result_only_if_they_were_recorded():
    story = Story("perf.data", {7: "db"})
    story.wake(0, 7)
    assert "found no dropped packets" in kstrace("packet-drops", *story.write(), status=1).stderr
    story.file.tracepoint(DROP)
    assert kstrace("packet-drops", *story.write()).lines[0] == "0 packets dropped"
