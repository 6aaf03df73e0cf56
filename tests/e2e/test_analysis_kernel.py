"""lock-contention, workqueue-latency, page-faults and packet-drops."""

import lzma
import re
import subprocess
from collections import Counter
from gzip import decompress
from pathlib import Path

import pytest
from support.analyses import FORMATS, START, Story, analyze, figures, pick
from support.events import (
    DROP,
    KERNEL_FAULT,
    LOCK_BEGIN,
    LOCK_END,
    PRINT,
    TICK,
    USER_FAULT,
    WORK_END,
    WORK_QUEUE,
    WORK_START,
)
from support.formats import EventFormat
from support.perfdata_oracle import perf
from support.recordings import DATA, recording
from support.runner import kstrace

NAMES = {7: "app", 8: "other"}
MUTEX, SPIN = 32, 1
OLD_DROP = EventFormat(
    "skb:kfree_skb",
    "void * location; unsigned short protocol",
    '"protocol=%u location=%p", REC->protocol, REC->location',
)


def clipped(story, start, end):
    return [f"--time=5.{start:09},5.{end:09}", *story.write()]


@pytest.mark.parametrize("kind", FORMATS)
def test_lock_contention(kind):
    story = Story(kind, NAMES)
    story.add(0, LOCK_END(lock_addr=48), pid=8)
    for ts, length, pid, address, flags, stack in [
        (100, 50, 7, 16, MUTEX, "write;pipe_write;__mutex_lock"),
        (200, 30, 8, 32, MUTEX, "write;pipe_write;__mutex_lock"),
        (300, 5, 7, 48, SPIN, "wake;_raw_spin_lock"),
    ]:
        story.add(ts, LOCK_BEGIN(lock_addr=address, flags=flags), pid=pid, stack=stack)
        story.add(ts + length, LOCK_END(lock_addr=address), pid=pid)
    report = figures("lock-contention", story, "--locks")
    keys = "caller", "type", "count", "total_ns", "max_ns"
    assert pick(report["callers"], *keys) == [
        ("pipe_write", "mutex", 2, 80, 50),
        ("wake", "spinlock", 1, 5, 5),
    ]
    assert pick(report["tasks"], "task", "total_ns") == [("app", 55), ("other", 30)]
    assert pick(report["locks"], "address", "total_ns") == [("0x10", 50), ("0x20", 30), ("0x30", 5)]
    assert report["incomplete"] == 1
    report = figures("lock-contention", clipped(story, 140, 210))
    assert pick(report["callers"], *keys) == [("pipe_write", "mutex", 2, 20, 50)]
    assert (report["total_ns"], report["max_ns"]) == (20, 50)


def test_callers_are_those_of_perf_lock():
    """perf skips a fixed number of frames, so its caller is a few further out in the same stack."""
    path = recording("everyday/locks.perf.data")
    Path("kallsyms").write_bytes(decompress(recording("everyday/locks.kallsyms.gz").read_bytes()))
    stacks = perf("script", "--kallsyms=kallsyms", "-F", "ip,sym,symoff", "-i", path).decode()
    command = ["perf", "lock", "contention", "--force", "--kallsyms=kallsyms", "--input", path]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    theirs = re.findall(
        r"^ *(\d+) +([\d.]+) ms(?: +[\d.]+ \w+){2} +(\S+) +(\S+)$", text, re.MULTILINE
    )
    ours = figures("lock-contention", ["--kallsyms=kallsyms", path])["callers"]
    assert len(ours) == len(theirs) > 5
    for row, (count, total, kind, caller) in zip(ours, theirs):
        assert (row["count"], row["type"]) == (int(count), kind)
        assert row["total_ns"] / 1e6 == pytest.approx(float(total), abs=0.01)
        assert re.search(rf" {row['caller']}\+\w+\n(.+\n){{0,3}}.* {re.escape(caller)}\n", stacks)


@pytest.mark.parametrize("kind", FORMATS)
def test_workqueue_latency(kind):
    story = Story(kind, NAMES)
    flush, scan = story.address("flush"), story.address("scan")
    for work, function, times in (1, flush, (0, 100, 130)), (2, scan, (200, 210, 700)):
        for event, ts in zip((WORK_QUEUE, WORK_START, WORK_END), times):
            story.add(ts, event(work=work, function=function), pid=7)
    story.add(800, WORK_START(work=3, function=flush), pid=7)
    report = figures("workqueue-latency", story)
    keys = "function", "count", "total_ns"
    assert pick(report["waits"], *keys) == [("flush", 1, 100), ("scan", 1, 10)]
    assert pick(report["runs"], *keys) == [("scan", 1, 490), ("flush", 1, 30)]
    assert report["incomplete"] == 1
    report = figures("workqueue-latency", clipped(story, 60, 120))
    assert pick([*report["waits"], *report["runs"]], *keys) == [("flush", 1, 40), ("flush", 1, 20)]
    only_waiting = figures("workqueue-latency", clipped(story, 20, 50))
    assert pick(only_waiting["waits"], *keys, "max_ns") == [("flush", 1, 30, 100)]
    only_running = analyze("workqueue-latency", clipped(story, 300, 400), "--json")
    assert '"waits": []' in only_running.stdout and only_running.stderr == ""


@pytest.mark.parametrize("kind", FORMATS)
def test_packet_drops(kind):
    story = Story(kind, NAMES)
    udp, hook = story.address("udp_rcv"), story.address("nf_hook_slow")
    drops = [
        (udp + 4, 0x800, 3),
        (udp + 9, 0x800, 3),
        (udp, 0x86DD, 3),
        (hook, 0x88CC, 8),
        (hook, 0x800, 77),
    ]
    for ts, (location, protocol, reason) in enumerate(drops):
        story.add(ts, DROP(location=location, protocol=protocol, reason=reason))
    report = figures("packet-drops", story)
    assert pick(report["reasons"], "reason", "count") == [
        ("NO_SOCKET", 3),
        ("NETFILTER_DROP", 1),
        ("0x4d", 1),
    ]
    assert pick(report["functions"], "function", "protocol", "count")[:3] == [
        ("udp_rcv", "IPv4", 2),
        ("udp_rcv", "IPv6", 1),
        ("nf_hook_slow", "0x88cc", 1),
    ]


def test_packet_drops_of_a_kernel_without_reasons():
    story = Story()
    story.add(0, OLD_DROP(location=story.address("udp_rcv") + 4, protocol=0x800))
    assert pick(figures("packet-drops", story)["functions"], "reason", "function") == [
        ("[unknown]", "udp_rcv")
    ]


def test_page_faults_are_those_of_perf_script():
    Path("perf.data").write_bytes(lzma.decompress((DATA / "perf/faults.perf.data.xz").read_bytes()))
    report = figures("page-faults", "perf.data")
    lines = (
        perf("script", "-G", "-F", "comm,tid,addr,ip,dso", "-i", "perf.data").decode().splitlines()
    )
    rows = [line.replace("(", "").replace(")", "").split() for line in lines]
    assert {(r["task"], str(r["pid"])): r["count"] for r in report["tasks"]} == Counter(
        (r[0], r[1]) for r in rows
    )
    assert {r["mapping"]: r["count"] for r in report["mappings"]} == Counter(r[3] for r in rows)
    in_kernel = sum(r["count"] for r in report["functions"] if r["dso"] == "[kernel.kallsyms]")
    assert in_kernel == sum(row[-1] == "[kernel.kallsyms]" for row in rows) > 0


@pytest.mark.parametrize(
    "events, count",
    [(["minor-faults", "major-faults:u"], 30), (["page-faults", "major-faults"], 10)],
)
def test_a_fault_counts_once_and_by_its_period(events, count):
    story = Story("perf.data", NAMES)
    story.add(0, USER_FAULT(), pid=7)
    for n, name in enumerate([*events, "cpu-clock"], 1):
        story.file.sample(story.file.counter(name, config=n), START + n, pid=7, period=10 * n)
    assert pick(figures("page-faults", story)["tasks"], "task", "count", "major") == [
        ("app", count, 20)
    ]
    kstrace("convert", "--to", "dat", "-o", "copy.dat", story.file.write())
    assert pick(figures("page-faults", "copy.dat")["tasks"], "task", "count", "major") == [
        ("app", count, 20)
    ]
    assert "page-faults" in kstrace("script", "-l", "copy.dat").stdout


def test_page_faults_from_tracepoints():
    story = Story(names=NAMES)
    story.add(0, USER_FAULT(ip=0x1000), pid=7)
    for ts in 1, 2:
        story.add(ts, KERNEL_FAULT(ip=story.address("copy_to_user") + 4), pid=8)
    report = figures("page-faults", story)
    assert pick(report["tasks"], "task", "count") == [("other", 2), ("app", 1)]
    assert pick(report["functions"], "function", "count") == [("copy_to_user", 2), ("[unknown]", 1)]


def everything(times):
    """A trace in which each analysis finds a figure of `times` * 10."""
    story, end = Story(names=NAMES), 10 * times
    work = {"work": 1, "function": story.address("flush")}
    for payload in LOCK_BEGIN(), WORK_QUEUE(**work), PRINT(buf="B|7|job\n"):
        story.add(0, payload, pid=7)
    for payload in [USER_FAULT(), DROP(reason=3)] * end + [
        LOCK_END(),
        WORK_START(**work),
        PRINT(buf="E\n"),
    ]:
        story.add(end, payload, pid=7)
    return story


ANALYSES = {
    "lock-contention": ("callers", "total_ns", "-e lock:contention_begin"),
    "markers": ("markers", "total_ns", "trace-cmd record"),
    "packet-drops": ("reasons", "count", "-e skb:kfree_skb"),
    "page-faults": ("tasks", "count", "-e page-faults"),
    "workqueue-latency": ("waits", "total_ns", "-e workqueue:workqueue_queue_work"),
}


@pytest.mark.parametrize("name", ANALYSES)
def test_baseline_and_missing_events(name):
    rows, key, advice = ANALYSES[name]
    Path(everything(2).write()[0]).rename("old")
    (row,) = figures(name, everything(5), "--baseline=old")[rows]
    assert (row["baseline"][key], row[key]) == (20, 50)
    assert "+150.0%" in analyze(name, everything(5), "--baseline=old").stdout
    story = Story()
    story.add(0, TICK())
    assert advice in analyze(name, story, status=1).stderr


def test_markers_that_never_end_are_not_blamed_on_the_recording():
    story = Story(names=NAMES)
    story.add(0, PRINT(buf="B|7|request\n"), pid=7)
    story.add(9, PRINT(buf="end\n"), pid=7)
    said = analyze("markers", story, status=1).stderr
    assert "found 1 marker, but none with both" in said and "record" not in said
