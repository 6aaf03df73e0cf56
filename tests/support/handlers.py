"""Runs dump_script.py and returns all that its handlers got."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from .records import Record
from .runner import kstrace

DUMP_SCRIPT = Path(__file__).with_name("dump_script.py")


@dataclass
class Dump:
    status: int
    stderr: str
    calls: list[str] = field(default_factory=list)  # the callbacks' names, in order
    header: dict | None = None
    formats: dict[str, list[dict]] = field(default_factory=dict)  # by "system__event"
    events: list[Record] = field(default_factory=list)  # tracepoints
    samples: list[dict] = field(default_factory=list)  # what process_event got
    losses: list[tuple] = field(default_factory=list)  # (cpu, count, ts)


def without_flag_warnings(stderr: str) -> str:
    """For a script that reads the flags whether or not the trace has them."""
    return re.sub(r".*, so common_(flags|preempt_count) is 0.*\n", "", stderr)


def dump(*args, sample=False, text=False, **options) -> Dump:
    """Runs `kstrace script -s dump_script.py ARGS`; the options are those of kstrace()."""
    wanted = ["sample"] * sample + ["text"] * text
    run = kstrace("script", "-s", DUMP_SCRIPT, *args, "--", *wanted, **options)
    result = Dump(run.status, without_flag_warnings(run.stderr))
    for call, *values in json.loads(f"[{','.join(run.lines)}]", object_hook=_restore_bytes):
        result.calls.append(call)
        if call == "trace_unhandled":
            result.events.append(_record(*values))
        elif call == "process_event":
            result.samples.append(values[0])
        elif call == "trace_lost":
            result.losses.append(tuple(values))
        elif call == "event_format":
            result.formats[values[0]] = values[1]
        elif call == "trace_header":
            result.header = values[0]
    return result


def handler_events(*args, **options) -> list[Record]:
    return dump(*args, **options).events


def _restore_bytes(item: dict):
    if "$bytearray" in item:
        return bytearray.fromhex(item["$bytearray"])
    return bytes.fromhex(item["$bytes"]) if "$bytes" in item else item


def _record(name, fields, instance, flags, sample, text) -> Record:
    ts = fields.pop("common_s") * 10**9 + fields.pop("common_ns")
    cpu, pid, comm = fields.pop("common_cpu"), fields.pop("common_pid"), fields.pop("common_comm")
    callchain = fields.pop("common_callchain")
    ips = [frame["ip"] for frame in callchain]
    extras = {"comm": comm, "callchain": callchain, "sample": sample, "text": text}
    return Record(name, ts, cpu, pid, fields, instance, flags, ips, **extras)
