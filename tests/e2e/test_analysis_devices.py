"""block-latency and irq-latency."""

import re

import pytest
from support.analyses import FORMATS, Story, analyze, figures, pick, profile_totals
from support.events import (
    BLOCK_COMPLETE,
    BLOCK_ISSUE,
    BLOCK_REQUEUE,
    IRQ_ENTRY,
    IRQ_EXIT,
    SOFTIRQ_ENTRY,
    SOFTIRQ_EXIT,
    SOFTIRQ_RAISE,
    TIMER_ENTRY,
    TIMER_EXIT,
)
from support.oracle import trace_cmd_report
from support.perfdata_oracle import perf
from support.recordings import recording

SDA, NVME = 8 << 20, 259 << 20 | 300
TIMES = "count", "total_ns", "max_ns"


def block_figures(kind, *steps):
    story = Story(kind)
    for ts, event, dev, sector, count, rwbs, *error in steps:
        more = {"error": error[0]} if error else {}
        story.add(ts, event(dev=dev, sector=sector, nr_sector=count, rwbs=rwbs, **more))
    report = figures("block-latency", story)
    rows = pick(report["devices"], "device", "operation", *TIMES, "bytes", "errors")
    return rows, tuple(report["unmatched"].values())


@pytest.mark.parametrize("kind", FORMATS)
def test_requests_by_device_and_operation(kind):
    rows, unmatched = block_figures(
        kind,
        (50, BLOCK_COMPLETE, SDA, 999, 8, "R"),
        (100, BLOCK_ISSUE, SDA, 64, 8, "RA"),
        (110, BLOCK_ISSUE, NVME, 64, 8, "R"),
        (120, BLOCK_ISSUE, SDA, 128, 16, "RM"),
        (150, BLOCK_COMPLETE, NVME, 64, 8, "R", -5),
        (420, BLOCK_COMPLETE, SDA, 128, 16, "RM"),
        (1100, BLOCK_COMPLETE, SDA, 64, 8, "RA"),
        (2000, BLOCK_ISSUE, SDA, 64, 2, "FWFS"),
        (2200, BLOCK_COMPLETE, SDA, 64, 2, "WFS"),
        (3000, BLOCK_ISSUE, SDA, 512, 8, "DS"),
    )
    assert rows == [
        ("8:0", "read", 2, 1300, 1000, 24 * 512, 0),
        ("8:0", "write", 1, 200, 200, 1024, 0),
        ("259:300", "read", 1, 40, 40, 0, 1),
    ]
    assert unmatched == (1, 1)


def test_a_flush_completes_at_another_sector_and_ends_an_empty_write():
    assert block_figures(
        "trace.dat",
        (100, BLOCK_ISSUE, SDA, 0, 0, "FF"),
        (800, BLOCK_COMPLETE, SDA, 2**64 - 1, 0, "FF"),
        (810, BLOCK_COMPLETE, SDA, 0, 0, "WS"),
    ) == ([("8:0", "flush", 1, 700, 700, 0, 0)], (0, 0))


def test_requests_that_are_requeued_complete_in_parts_or_share_a_sector():
    rows, unmatched = block_figures(
        "trace.dat",
        (100, BLOCK_ISSUE, SDA, 64, 8, "W"),
        (110, BLOCK_REQUEUE, SDA, 64, 8, "W"),
        (500, BLOCK_ISSUE, SDA, 64, 8, "W"),
        (600, BLOCK_COMPLETE, SDA, 64, 6, "W"),
        (900, BLOCK_COMPLETE, SDA, 70, 2, "W"),
        (1000, BLOCK_ISSUE, SDA, 64, 8, "R"),
        (1010, BLOCK_ISSUE, SDA, 64, 8, "R"),
        (1050, BLOCK_COMPLETE, SDA, 64, 8, "R"),
        (1100, BLOCK_COMPLETE, SDA, 64, 8, "R"),
    )
    assert rows == [("8:0", "write", 1, 400, 400, 4096, 0), ("8:0", "read", 2, 140, 100, 8192, 0)]
    assert unmatched == (0, 0)


def test_block_totals_agree_with_the_times_that_trace_cmd_prints():
    """Whichever way requests are paired, they take the sum of their ends less that of starts."""
    path, count, total = recording("mixed.dat"), 0, 0
    pattern = r"(\d+)\.(\d{9}): block_rq_(issue|complete): +254,16 (\w+) .* \+ (\d+) "
    text = trace_cmd_report(path, "-t", "-F", "block_rq_issue,block_rq_complete")
    for seconds, nanoseconds, step, rwbs, sectors in re.findall(pattern, text):
        if int(sectors) or rwbs == "FF":
            count += step == "issue"
            total += int(seconds + nanoseconds) * (-1 if step == "issue" else 1)
    report = figures("block-latency", path)
    assert (report["count"], report["total_ns"]) == (count, total)
    assert (count, report["unmatched"]) == (36, {"entries": 0, "exits": 0})


@pytest.mark.parametrize("kind", FORMATS)
def test_interrupts_by_handler_and_softirq_delays(kind):
    story = Story(kind)
    for ts, cpu, event in [
        (10, 0, SOFTIRQ_EXIT(vec=1)),
        (100, 0, IRQ_ENTRY(irq=30, name="eth0")),
        (110, 1, IRQ_ENTRY(irq=30, name="eth0")),
        (120, 0, SOFTIRQ_RAISE(vec=3)),
        (130, 0, IRQ_EXIT(irq=30)),
        (140, 0, IRQ_ENTRY(irq=30, name="usb")),  # the line is shared
        (142, 0, SOFTIRQ_RAISE(vec=3)),
        (145, 0, IRQ_EXIT(irq=30)),
        (180, 1, IRQ_EXIT(irq=30)),
        (200, 0, SOFTIRQ_ENTRY(vec=3)),
        (300, 0, TIMER_ENTRY(vector=236)),
        (310, 0, SOFTIRQ_RAISE(vec=1)),
        (320, 0, TIMER_EXIT(vector=236)),
        (700, 0, SOFTIRQ_EXIT(vec=3)),
    ]:
        story.add(ts, event, cpu)

    report = figures("irq-latency", story)

    assert pick(report["handlers"], "kind", "number", "name", *TIMES) == [
        ("softirq", 3, "NET_RX", 1, 500, 500),
        ("irq", 30, "eth0", 2, 100, 70),
        ("vector", 236, "local_timer", 1, 20, 20),
        ("irq", 30, "usb", 1, 5, 5),
    ]
    assert pick(report["softirq_delays"], "name", *TIMES) == [("NET_RX", 1, 80, 80)]
    assert report["unmatched"] == {"entries": 1, "exits": 1}


def test_a_softirq_without_a_raise_lacks_only_its_delay():
    story = Story()
    story.add(0, SOFTIRQ_RAISE(vec=3))
    for ts in 10, 110, 210:
        story.add(ts, SOFTIRQ_ENTRY(vec=3))
        story.add(ts + 5, SOFTIRQ_EXIT(vec=3))
    story.add(300, SOFTIRQ_RAISE(vec=1))

    report = figures("irq-latency", story)

    assert (report["count"], report["unmatched_delays"]) == (3, {"entries": 1, "exits": 2})
    assert analyze("irq-latency", story).lines[-2:] == [
        "Unmatched: 0 entries, 0 exits.",
        "No delay is known for 2 softirqs without a raise, and 1 raise without a run.",
    ]


def test_interrupts_agree_with_trace_cmd_profile():
    path = recording("mixed.dat")
    handlers = figures("irq-latency", path)["handlers"]

    def ours(kind, name):
        return {name(row): pick([row], *TIMES)[0] for row in handlers if row["kind"] == kind}

    assert len(handlers) > 5
    assert ours("irq", lambda row: hex(row["number"])) == profile_totals(path, "irq_handler_entry:")
    assert ours("softirq", lambda row: row["name"]) == profile_totals(path, "softirq_entry:")
    delays = pick(figures("irq-latency", path)["softirq_delays"], "name", *TIMES)
    # trace-cmd misses a softirq that is left to ksoftirqd, which never happens to NET_RX here.
    assert ("NET_RX", *profile_totals(path, "softirq_raise:")["NET_RX"]) in delays


def test_softirq_totals_agree_with_the_times_that_perf_prints():
    path = recording("net.perf.data")
    text = perf("script", "-f", "-i", path, "--ns", "-F", "time,event").decode(errors="replace")
    steps = re.findall(r"(\d+)\.(\d{9}): +irq:softirq_(entry|exit):", text)
    total = sum(int(s + ns) * (1 if step == "exit" else -1) for s, ns, step in steps)
    rows = [row for row in figures("irq-latency", path)["handlers"] if row["kind"] == "softirq"]
    assert sum(row["count"] for row in rows) == len(steps) / 2 > 100
    assert sum(row["total_ns"] for row in rows) == total
