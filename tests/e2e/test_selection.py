"""The options that select events: -e, -C, --pid, --tid, -c, --time and --instance."""

import shlex

import pytest
from support.events import SCHED_WAKEUP, SCHED_WAKING, SOFTIRQ_ENTRY, TICK
from support.handlers import handler_events
from support.runner import run_script
from support.tracedat import Trace

SECOND = 10**9


@pytest.fixture
def path():
    """Event n is at n seconds."""
    trace = Trace()
    trace.comms.update({10: "ten", 11: "eleven", 12: "two words"})
    trace.add(TICK(), 1 * SECOND, cpu=0, pid=10)
    trace.add(SCHED_WAKING(comm="other", pid=99), 2 * SECOND, cpu=1, pid=11)
    trace.add(SCHED_WAKEUP(comm="renamed", pid=10), 3 * SECOND, cpu=2, pid=12)
    trace.add(SOFTIRQ_ENTRY(), 4 * SECOND, cpu=3, pid=0, instance="irqs")
    trace.add(TICK(), 5 * SECOND, cpu=1, pid=10, instance="more")
    return trace.write()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-e sched:sched_waking", [2]),
        ("-e sched/sched_waking", [2]),
        ("-e sched_waking", [2]),
        ("-e 'sched:*'", [2, 3]),
        ("-e '*:sched_wak?up'", [3]),
        ("-e 's*'", [2, 3, 4]),
        ("-e tick -e irq:softirq_entry", [1, 4, 5]),
        ("-e tick,sched_wakeup", [1, 3, 5]),
        ("-C 1", [2, 5]),
        ("-C 0,2-3", [1, 3, 4]),
        ("--pid 10", [1, 5]),
        ("--pid 0", [4]),
        ("--tid 11,12", [2, 3]),
        ("--tid 99", []),
        ("-c ten", [1]),
        ("-c renamed,eleven", [2, 5]),
        ("-c 'two words'", [3]),
        ("-c swapper", [4]),
        ("--time 2,4", [2, 3, 4]),
        ("--time 2.000000001,3.999999999", [3]),
        ("--time 3.5,", [4, 5]),
        ("--time ,2", [1, 2]),
        ("--time 3,3", [3]),
        ("--time '2, 3'", [2, 3]),
        ("--time ',1 3,3  4.5,'", [1, 3, 5]),
        ("--instance irqs", [4]),
        ("--instance top", [1, 2, 3]),
        ("--instance ''", [1, 2, 3]),
        ("--instance irqs --instance more", [4, 5]),
        ("-e tick -C 1 --pid 10 --time 1,5", [5]),
    ],
)
def test_selection(options, expected, path, reader):
    events = handler_events("--reader", reader, *shlex.split(options), path)
    assert [event.ts // SECOND for event in events] == expected


def test_time_is_exact_to_the_nanosecond_on_a_wall_clock():
    trace = Trace().date(1_700_000_000_000_000).add(TICK(), 1).add(TICK(), 2).add(TICK(), 3)
    events = handler_events("--time", "1700000000.000000002,1700000000.000000002", trace.write())
    assert [event.ts for event in events] == [17 * 10**17 + 2]


@pytest.mark.parametrize("text", ["1,2 3", "1 2,3", "1,2,3,4", "1,2 ,4", "1,2 x,4"])
def test_several_spans_of_time_need_their_commas_and_spaces(text, path):
    assert "not a span of time" in run_script("", "--time", text, path, status=2).stderr


def test_selection_applies_to_named_handlers(path):
    source = "def test__tick(common_secs): print(common_secs)\ndef sched__sched_waking(): print(0)"
    assert run_script(source, "-e", "tick", "-C", "1", path).lines == ["5"]


@pytest.mark.parametrize(("option", "value"), [("-e", "sched:no_such"), ("--instance", "no_such")])
def test_a_name_that_matches_nothing_is_pointed_out(option, value, path):
    result = run_script("def trace_unhandled(*_): print(1)", option, value, path, status=2)
    assert result.stdout == ""
    assert "no_such" in result.stderr


@pytest.mark.parametrize(
    "options",
    [
        "-C x",
        "-C 3-1",
        "-C -1",
        "-C 99999999999999999999",
        "--pid abc",
        "--tid 1x",
        "--time soon,",
        "--time 1.0000000001,",
        "--time 4,2",
        "--time 99999999999999999999,",
        "--max-stack many",
        "--reader other",
    ],
)
def test_a_bad_value_is_wrong_usage(options, path):
    option, value = options.split()
    result = run_script("print('ran')", option, value, path, status=2)
    assert result.stdout == ""
    assert value.rstrip(",") in result.stderr
