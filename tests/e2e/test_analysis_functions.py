"""function-profile, and flame on function_graph."""

from support.analyses import Story, analyze, figures, pick, profile_totals
from support.events import FUNCGRAPH_ENTRY, FUNCGRAPH_EXIT
from support.formats import EventFormat
from support.recordings import recording
from support.records import HARDIRQ, SOFTIRQ

KEYS = "function", "context", "count", "total_ns", "self_ns", "interrupted_ns"


def graph(*steps):
    """Each step is (time, "+entered" or "-left", depth), then perhaps a dict for Story.add()."""
    story = Story(names={7: "cat", 8: "ls"})
    for ts, name, depth, *where in steps:
        event = FUNCGRAPH_ENTRY if name[0] == "+" else FUNCGRAPH_EXIT
        payload = event(func=story.address(name[1:]), depth=depth)
        story.add(ts, payload, **{"pid": 7, **(where[0] if where else {})})
    return story


def profile(story, *options):
    report = figures("function-profile", story, *options)
    return pick(report["functions"], *KEYS), tuple(report["unmatched"].values())


def interrupted_read():
    hard, soft = {"flags": HARDIRQ}, {"flags": SOFTIRQ}
    return graph(
        (0, "+vfs_read", 0),
        (100, "+lock", 1),
        (130, "-lock", 1),
        (200, "+copy", 1),
        (300, "+irq_enter_rcu", 3),  # a depth is skipped
        (302, "-irq_enter_rcu", 3, hard),
        (310, "+tick", 3, hard),
        (320, "+lock", 4, hard),
        (327, "-lock", 4, hard),
        (400, "-tick", 3, hard),
        (410, "+irq_exit_rcu", 3, hard),
        (415, "+handle_softirqs", 4),
        (420, "+net_rx", 5, soft),
        (440, "+tick", 6, {"flags": HARDIRQ | SOFTIRQ}),
        (460, "-tick", 6, {"flags": HARDIRQ | SOFTIRQ}),
        (500, "-net_rx", 5, soft),
        (504, "-handle_softirqs", 4),
        (510, "-irq_exit_rcu", 3),
        (700, "-copy", 1),
        (1000, "-vfs_read", 0),
    )


def test_total_and_self_time_with_interrupts_apart():
    assert profile(interrupted_read()) == (
        [
            ("vfs_read", "task", 1, 808, 470, 192),
            ("copy", "task", 1, 308, 308, 192),
            ("tick", "hardirq", 2, 110, 103, 0),
            ("net_rx", "softirq", 1, 60, 60, 20),
            ("lock", "task", 1, 30, 30, 0),
            ("irq_exit_rcu", "hardirq", 1, 80, 11, 20),
            ("handle_softirqs", "hardirq", 1, 69, 9, 20),
            ("lock", "hardirq", 1, 7, 7, 0),
            ("irq_enter_rcu", "hardirq", 1, 2, 2, 0),
        ],
        (0, 0),
    )


def test_interrupts_have_a_table_of_their_own():
    lines = analyze("function-profile", interrupted_read(), "--sort", "calls", "--top", "1").lines
    assert lines[0] == "In tasks (1 of 3; --top 0 shows all)"
    assert lines[4:7] == [
        "In interrupts (1 of 6; --top 0 shows all)",
        "function  calls   total    self  worst  interrupted  context",
        "tick          2  110 ns  103 ns  90 ns         0 ns  hardirq",
    ]


def test_flame_weighs_calls_by_self_time():
    lines = analyze("flame", interrupted_read()).lines
    assert lines[:2] == ["cat;vfs_read 470", "cat;vfs_read;copy 308"]
    assert "cat;vfs_read;copy;tick;lock 7" in lines
    assert sum(int(line.split()[-1]) for line in lines) == 1000


def test_calls_follow_their_task_and_idle_tasks_their_cpu():
    story = graph(
        (0, "+schedule", 0),
        (10, "+open", 0, {"pid": 8}),
        (50, "-open", 0, {"pid": 8}),
        (60, "+halt", 0, {"pid": 0, "cpu": 2}),
        (70, "+halt", 0, {"pid": 0, "cpu": 3}),
        (160, "-halt", 0, {"pid": 0, "cpu": 2}),
        (270, "-halt", 0, {"pid": 0, "cpu": 3}),
        (900, "-schedule", 0, {"cpu": 1}),
    )
    rows, unmatched = profile(story)
    assert [row[:4] for row in rows] == [
        ("schedule", "task", 1, 900),
        ("halt", "task", 2, 300),
        ("open", "task", 1, 40),
    ]
    assert unmatched == (0, 0)


def test_missing_entries_and_exits_spoil_no_other_call():
    story = graph(
        (0, "-before", 3),
        (10, "+outer", 0),
        (20, "+no_exit", 1),
        (30, "+inner", 1),
        (35, "-no_entry", 2),
        (50, "-inner", 1),
        (60, "+no_exit", 1),
        (110, "-outer", 0),
        (120, "+after", 0),
    )
    rows = [("outer", "task", 1, 100, 80, 0), ("inner", "task", 1, 20, 20, 0)]
    assert profile(story) == (rows, (3, 2))


def test_an_interrupt_right_before_an_exit_is_inside_that_call():
    """The kernel has lowered the depth by then."""
    irq = {"flags": HARDIRQ | 0x01}  # with interrupts off
    story = graph(
        (0, "+outer", 0),
        (10, "+inner", 1),
        (50, "+tick", 1, irq),
        (70, "-tick", 1, irq),
        (75, "-inner", 1),
        (110, "-outer", 0),
    )
    rows, unmatched = profile(story)
    assert sorted(rows) == [
        ("inner", "task", 1, 45, 45, 20),
        ("outer", "task", 1, 90, 45, 20),
        ("tick", "hardirq", 1, 20, 20, 0),
    ]
    assert unmatched == (0, 0)


def test_entries_with_a_return_address_count():
    entry = EventFormat("ftrace:fgraph_retaddr_entry", "unsigned long func; int depth; u64 retaddr")
    story = graph()
    story.add(0, entry(func=story.address("open")), pid=7)
    story.add(30, FUNCGRAPH_EXIT(func=story.address("open")), pid=7)
    assert profile(story) == ([("open", "task", 1, 30, 30, 0)], (0, 0))
    assert analyze("flame", story).lines == ["cat;open 30"]


def test_agrees_with_trace_cmd_profile():
    """trace-cmd's totals include the interrupts."""
    path = recording("funcgraph.dat")
    report, ours = figures("function-profile", path), {}
    for row in report["functions"]:
        count, total = ours.get(name := f"{row['function']}()", (0, 0))
        ours[name] = count + row["count"], total + row["total_ns"] + row["interrupted_ns"]
    assert ours == {name: row[:2] for name, row in profile_totals(path, "func: ").items()}
    assert report["count"] == 555
    contexts = pick(report["functions"], "function", "context")
    assert {("irq_enter_rcu", "hardirq"), ("do_sys_openat2", "task")} <= set(contexts)
