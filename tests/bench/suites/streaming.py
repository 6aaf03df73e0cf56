"""Each streaming command on ten times the events: the same rate within 15%, and no more memory.

The times are without start-up. Each trace is large enough for a second of work or more.

STREAMING_WORKS     the rows to measure, with commas between them (default: all)
STREAMING_FACTOR    multiplies all sizes (default: 1)
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import loads
from inputs import Inputs
from measure import Comparison
from support.bulk import write_perf_data, write_trace
from tenfold import TRACE, Command, Writer, chosen_works, generated

Works = dict[str, Command]


def _converted(write: Writer, command: Command, path: Path, size: int) -> int:
    """Writes what the command prints for a trace."""
    original = path.with_suffix(".original")
    events = write(original, size)
    with path.open("wb") as out:
        subprocess.run([*command, original], stdout=out, stderr=subprocess.DEVNULL, check=True)
    original.unlink()
    return events


def _groups(inputs: Inputs) -> list[tuple[Writer, float, Works]]:
    """A kind of trace, its millions of events, and the arguments of each work on it."""

    def episodes(load: loads.Load) -> Writer:
        return partial(loads.write_episodes, load)

    def named(*names: str) -> Works:
        return {name: [name] for name in names}

    def script(name: str) -> Command:
        return ["script", "-s", inputs.script(name)]

    def printed(*layouts: str) -> Works:
        return {f"print-{name}": ["script", "--format", name] for name in layouts}

    def convert(*formats: str) -> Works:
        return {f"to-{name}": ["convert", "--to", name, "-o", "out"] for name in formats}

    def output(write: Writer, *command: str | Path) -> Writer:
        return partial(_converted, write, command)

    count = script("count.py")
    to_perfetto = [inputs.kstrace, "convert", "--to", "perfetto", "-o", "-"]
    scheduling = {
        **named("threads", "wakeup-latency"),
        "flame-off-cpu": ["flame", "--off-cpu"],
        "span-handler": script("spans.py"),
    }
    path = {"critical-path": ["critical-path", "--tid", str(loads.FIRST_TASK)]}
    calls = {**named("function-profile"), "flame-functions": ["flame"]}
    return [
        (episodes(loads.scheduling), 3, scheduling),
        (episodes(loads.scheduling), 0.5, path),  # a tenth must fill its sort buffer
        (episodes(loads.idling), 1, named("cpus")),
        (episodes(loads.system_calls), 10, named("syscall-latency")),
        (episodes(loads.block_requests), 8, named("block-latency")),
        (episodes(loads.interrupts), 10, named("irq-latency")),
        (episodes(loads.markers), 3, named("markers")),
        (episodes(loads.locks), 6, named("lock-contention")),
        (episodes(loads.work_items), 5, named("workqueue-latency")),
        (episodes(loads.function_calls), 8, calls),
        (episodes(loads.page_faults), 1, named("page-faults")),
        (episodes(loads.packet_drops), 1, named("packet-drops")),
        (loads.write_samples, 3, {**named("profile", "flame"), **convert("pprof")}),
        (write_trace, 6, {**printed("trace-cmd", "ftrace"), **convert("perfetto", "dat")}),
        (write_perf_data, 6, {**printed("perf"), "perf-session": script("session.py")}),
        (output(write_trace, inputs.kstrace, "script"), 2, {"from-text": count}),
        (output(write_trace, *to_perfetto), 4, {"from-perfetto": count}),
        (output(write_perf_data, "zstd", "-1", "-c"), 4, {"from-zstd": count}),
        (output(write_perf_data, "gzip", "-1", "-c"), 3, {"from-gzip": count}),
    ]


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    factor = float(os.environ.get("STREAMING_FACTOR") or 1)
    groups = _groups(inputs)
    names = [name for _, _, works in groups for name in works]
    chosen = chosen_works("STREAMING_WORKS", names, names)
    for write, millions, works in groups:
        if wanted := [name for name in works if name in chosen]:
            with generated(inputs, write, int(millions * factor * 1e6)) as traces:
                for name in wanted:
                    yield traces.compare(name, [inputs.kstrace, *works[name], TRACE])
