"""What a script's handlers get from a trace, for comparing text with the recording it shows."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from pathlib import Path

from .handlers import without_flag_warnings
from .runner import run_script

SCRIPT = """
def frames(chain):
    return [(f["ip"], f.get("sym", {}).get("name"), f.get("dso")) for f in chain]

def trace_unhandled(name, context, fields):
    event = context.event
    own = {k: v for k, v in fields.items() if not k.startswith("common_")}
    own = {k: bytes(v) if isinstance(v, bytearray) else v for k, v in own.items()}
    labels = {k: event.label(k) for k, v in own.items() if isinstance(v, int)}
    print(ascii((
        name, fields["common_s"] * 10**9 + fields["common_ns"], fields["common_cpu"],
        fields["common_pid"], fields["common_comm"], own, labels,
        frames(fields["common_callchain"]),
        (common_flags(context), common_pc(context)),
    )))

def process_event(fields):
    sample = fields["sample"]
    own = {k: sample[k] for k in ("period", "ip")}
    own.update(symbol=fields.get("symbol"), dso=fields.get("dso"))
    print(ascii((
        fields["ev_name"], sample["time"], sample["cpu"], sample["tid"], fields["comm"], own, {},
        frames(fields["callchain"]), (0, 0),
    )))

def trace_lost(cpu, count, ts):
    print(ascii(("lost", ts, cpu, 0, "", {"count": count}, {}, [], (0, 0))))

from perf_trace_context import common_flags, common_pc
"""


@dataclass
class Call:
    name: str
    ts: int
    cpu: int
    tid: int
    comm: str
    fields: dict
    labels: dict = field(repr=False)
    frames: list
    flags: tuple

    @property
    def functions(self) -> list[str | None]:
        return [name for _, name, _ in self.frames]


class Calls(list):
    stderr: str

    def events(self) -> list[Call]:
        return [call for call in self if call.name != "lost"]


def calls(*arguments, **options) -> Calls:
    run = run_script(SCRIPT, *arguments, **options)
    result = Calls(Call(*ast.literal_eval(line)) for line in run.lines)
    result.stderr = without_flag_warnings(run.stderr)
    return result


def calls_of_text(text: str | bytes, *arguments, **options) -> Calls:
    Path("trace.txt").write_bytes(text.encode() if isinstance(text, str) else text)
    return calls(*arguments, "-i", "trace.txt", **options)
