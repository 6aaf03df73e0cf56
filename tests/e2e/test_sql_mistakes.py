"""A condition that cannot mean what it seems to gets a warning. A sound one gets none."""

import pytest
from support.events import SCHED_SWITCH, SOFTIRQ_ENTRY
from support.runner import kstrace
from support.tracedat import Trace

LABELS = "vec is a number, but is compared with text; its names are in vec_label"
SECONDS = (
    "common_ts is in nanoseconds, but is compared with a fraction; write 12.3 seconds as 12.3e9"
)


@pytest.mark.parametrize(
    ("condition", "count", "warning"),
    [
        ("vec = 'NET_RX'", 0, LABELS),
        ("vec != 'NET_RX'", 1, LABELS),
        ("vec IN ('NET_RX', 'NET_TX')", 0, LABELS),
        ("vec IN (2, 3)", 1, None),
        ("vec LIKE 'NET%'", 0, LABELS),
        ("common_pid = 'bash'", 0, "common_pid is a number, but is compared with text"),
        ("common_ts BETWEEN 12.3 AND 12.4", 0, SECONDS),
        ("common_ts BETWEEN 12.3e9 AND 12.4e9", 1, None),
        ("common_ts < 1e30", 1, None),
        ("vec = '3' AND vec > 2.5", 1, None),
        ("vec_label = 'NET_RX'", 1, None),
        ("vec_label = 'net_rx'", 0, "vec_label is never 'net_rx'"),
        ("vec_label = 'net_rx' COLLATE NOCASE", 1, None),
        ("vec_label LIKE 'net%'", 1, None),
    ],
)
def test_conditions(condition, count, warning):
    path = Trace().add(SOFTIRQ_ENTRY(vec=3), 12_350_000_000).write()
    result = kstrace("sql", f"SELECT count(*) FROM irq__softirq_entry WHERE {condition}", path)
    assert int(result.lines[1]) == count
    assert result.stderr.splitlines() == ([f"kstrace: warning: {warning}"] if warning else [])


@pytest.mark.parametrize(("key", "is_slow"), [("b.vec + 0", True), ("b.vec", False)])
def test_a_join_that_no_index_serves(key, is_slow):
    trace = Trace()
    for n in range(3300):
        trace.add(SOFTIRQ_ENTRY(vec=n), n)
    table = "irq__softirq_entry"
    query = f"SELECT count(*) FROM {table} a JOIN {table} b ON a.vec + 1 = {key}"
    result = kstrace("sql", query, trace.write())
    assert int(result.lines[1]) == 3299
    assert (f"{table} is scanned again for each row" in result.stderr) == is_slow


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("vec\xa0= 3", "no-break spaces"),
        ("vec_label = \u2018NET_RX\u2019", "curly quotes"),
        ("vex = 3", None),
    ],
)
def test_a_query_pasted_from_a_web_page(condition, cause):
    path = Trace().add(SOFTIRQ_ENTRY(vec=3), 1).write()
    query = f"SELECT 1 FROM irq__softirq_entry WHERE {condition}"
    stderr = kstrace("sql", query, path, status=2).stderr
    assert cause in stderr if cause else "the query has" not in stderr


STATES = "; it is one of "
FULL_NAME = "name is never 'sched_switch'; did you mean 'sched:sched_switch'?"


@pytest.mark.parametrize(
    ("source", "count", "warning"),
    [
        ("span__thread WHERE state = 'running'", 1, ""),
        ("span__thread WHERE state = 'sleeping'", 0, ""),
        ("span__thread WHERE state = 'D'", 0, f"state is never 'D'{STATES}"),
        ("span__thread WHERE state != 'Running'", 1, f"state is never 'Running'{STATES}"),
        ("span__thread WHERE state IN ('running', 'D')", 1, f"state is never 'D'{STATES}"),
        ("span__thread WHERE state > 'D' AND common_comm != 'D'", 1, ""),
        ("events WHERE name = 'sched:sched_switch'", 2, ""),
        ("events WHERE name = 'sched_switch'", 0, FULL_NAME),
        ("events WHERE name IN ('sched_switch', 'sched:sched_switch')", 2, FULL_NAME),
    ],
)
def test_a_text_that_the_column_never_holds(source, count, warning):
    trace = Trace().add(SCHED_SWITCH(next_pid=7), 10).add(SCHED_SWITCH(prev_pid=7), 30, pid=7)
    result = kstrace("sql", f"SELECT count(*) FROM {source}", trace.write())
    assert int(result.lines[1]) == count
    assert warning in result.stderr and len(result.stderr.splitlines()) == bool(warning)
