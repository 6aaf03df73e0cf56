"""Spans of a trace.dat, and what Perfetto finds in the kernel's text of the same buffer."""

import lzma
import re
from pathlib import Path

import pytest
from support.perfetto import perfetto_sql
from support.recordings import DATA, recording
from support.spans import spans

TRACE = DATA / "request.dat"
STATES = {"Running": "running", "S": "sleeping", "D": "uninterruptible", "I": "idle"}
WAITS = {"R", "R+", "runnable", "preempted"}  # Perfetto's R is either
THREAD_STATES = """
    SELECT tid, ts, ts + dur, state, cpu, (SELECT tid FROM thread WHERE utid = waker_utid)
    FROM thread_state JOIN thread USING (utid) WHERE tid != 0 AND dur >= 0
"""
SLICES = """
    SELECT category, tid, ts, ts + dur, slice.name FROM slice
    JOIN thread_track ON thread_track.id = track_id JOIN thread USING (utid)
"""


@pytest.fixture
def text():
    path = Path("request.txt")
    path.write_bytes(lzma.decompress((DATA / "request.txt.xz").read_bytes()))
    return path


def times(row):
    """The text has microseconds."""
    return tuple((row[key] + 500) // 1000 * 1000 for key in ("start", "end"))


def state_row(pid, start, end, state, cpu, waker):
    state = "wait" if state in WAITS else STATES.get(state, state)
    is_woken = state == "wait" and waker not in ("", -1)
    return pid, start, end, state, cpu if state == "running" else None, waker if is_woken else None


def our_states(*options):
    """Perfetto has no rows for states that began before the trace, and no end for the last ones."""
    return {
        state_row(row["pid"], *times(row), row["state"], row["cpu"], row["waker_pid"]): row
        for row in spans("thread", TRACE, *options)
        if row["complete"]
    }


def test_from_the_events_that_perfetto_reads_the_states_are_equal(text):
    theirs = {state_row(*row) for row in perfetto_sql(text, THREAD_STATES)}
    assert set(our_states("-e", "sched_switch,sched_waking")) == theirs
    assert len(theirs) > 300


def test_the_other_wakeup_events_explain_every_difference(text):
    theirs = {state_row(*row) for row in perfetto_sql(text, THREAD_STATES)}
    ours = our_states()
    extra = {key: row for key, row in ours.items() if key not in theirs}

    # Perfetto leaves out a new thread's first wait for a CPU.
    first = [key for key, row in extra.items() if row["wakeup_event"] == "sched_wakeup_new"]
    births = re.findall(r"sched_wakeup_new: .* pid=(\d+)", text.read_text())
    assert sorted(key[0] for key in first) == sorted(map(int, births))

    # Where sched_waking came before the thread left its CPU, sched_wakeup ends our sleep.
    # Perfetto's goes on until the thread runs.
    late = {key[:2]: key for key in extra.keys() - first if key[3] == "wait"}
    assert {ours[key]["wakeup_event"] for key in late.values()} == {"sched_wakeup"}
    sleeps = extra.keys() - {*first, *late.values()}
    joined = {(pid, start, late[pid, end][2], *rest) for pid, start, end, *rest in sleeps}
    assert joined == theirs - ours.keys()
    assert len(joined) == len(late) > 0


@pytest.mark.parametrize(
    "kind, field, category", [("marker", "name", ""), ("work", "function", "workqueue")]
)
def test_slices(text, kind, field, category):
    """The text has a function's module after its name."""
    rows = (row[1:] for row in perfetto_sql(text, SLICES) if row[0] == category)
    theirs = sorted((*row[:3], row[3].partition(" [")[0]) for row in rows)
    assert (
        sorted((row["pid"], *times(row), row[field]) for row in spans(kind, TRACE)) == theirs != []
    )


def test_androids_markers_with_those_of_its_kernel():
    trace = recording("android-startup.pftrace")
    # Perfetto makes the slices dma_fence_wait from other events.
    query = f"{SLICES} WHERE category IS NULL AND dur > 0 AND slice.name != 'dma_fence_wait'"
    rows = perfetto_sql(trace, query)
    theirs = sorted((*row[1:4], str(row[4]).replace("[empty slice name]", "")) for row in rows)
    ours = [row for row in spans("marker", trace) if row["complete"] and not row["is_async"]]
    assert sorted((row["pid"], row["start"], row["end"], row["name"]) for row in ours) == theirs
    assert "exynos_atomic_commit_tail" in {row[3] for row in theirs}
