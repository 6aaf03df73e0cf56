"""Which tasks and functions cause page faults, and in which mappings.

It counts perf's page-faults, or its minor-faults and major-faults, or else x86's tracepoints.
Mappings and the functions of programs need perf; record with -d for the addresses.

Record: page-faults and addresses, or exceptions:page_fault_*.

Needs: page-faults*, or faults*, or minor-faults*, or major-faults*, or exceptions:page_fault_*,
or perf:*faults*.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import kstrace
from kstrace.analysis import Analysis, Column, Row, counted

UNKNOWN, KERNEL = "[unknown]", "[kernel.kallsyms]"
COUNTER = re.compile(r"(page-|minor-|major-|)faults\b")
CONVERTED = re.compile(r"perf:(?:(page|minor|major)_)?faults(_|$)")
TABLES = {"tasks": ["task", "pid"], "functions": ["function", "dso"], "mappings": ["mapping"]}

analysis = Analysis(
    __doc__, keys=["task", "function", "dso", "mapping"], measures=[Column("count", "count")]
)
options = analysis.parse_options()
analysis.require_fields("exceptions:page_fault_kernel", "ip")
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost

# By event, and then by table. One fault can be in the trace as several events.
faults: defaultdict[str, defaultdict[str, Counter[tuple[Any, ...]]]] = defaultdict(
    lambda: defaultdict(Counter)
)


def process_event(event: dict[str, Any]) -> None:
    if not (match := COUNTER.match(event["ev_name"])):
        return
    sample, tables = event["sample"], faults[f"{match[1] or 'page-'}faults"]
    count = sample["period"] or 1
    tables["tasks"][event["comm"], sample["tid"]] += count
    tables["functions"][event.get("symbol", UNKNOWN), event.get("dso", UNKNOWN)] += count
    if sample["addr"]:
        tables["mappings"][(sample.get("addr_dso", UNKNOWN),)] += count


def count_converted(event: kstrace.Event, kind: str) -> None:
    tables, count = faults[kind], event["period"] or 1
    function = kstrace.current().symbol(event["ip"])
    tables["tasks"][event.comm, event.pid] += count
    tables["functions"][function or UNKNOWN, KERNEL if function else UNKNOWN] += count


def handler_for(kind: str) -> Callable[[kstrace.Event], None]:
    return lambda event: count_converted(event, kind)


def trace_begin() -> None:
    """`convert --to dat` makes a tracepoint of each counter, with its modifiers in the name."""
    for name in kstrace.current().formats:
        if match := CONVERTED.match(name):
            kind = f"{match[1] or 'page'}-faults"
            globals()[name.replace(":", "__")] = handler_for(kind)


def count_tracepoint(event: kstrace.Event, function: str | None, dso: str) -> None:
    tables = faults["exceptions:page_fault_*"]
    tables["tasks"][event.comm, event.pid] += 1
    tables["functions"][function or UNKNOWN, dso] += 1


def exceptions__page_fault_user(event: kstrace.Event) -> None:
    top = event.callchain[event.kernel_depth :][:1]
    frame = top[0] if top else {}
    count_tracepoint(event, frame.get("sym", {}).get("name"), frame.get("dso", UNKNOWN))


def exceptions__page_fault_kernel(event: kstrace.Event) -> None:
    count_tracepoint(event, kstrace.current().symbol(event["ip"]), KERNEL)


def choose_events() -> list[str]:
    for names in ["page-faults"], ["minor-faults", "major-faults"], ["exceptions:page_fault_*"]:
        if found := [name for name in names if name in faults]:
            return found
    for name in filter(COUNTER.match, kstrace.current().formats):
        if analysis.accepts_none("page faults", name):
            return [name]
    if analysis.accepts_none("page faults", "exceptions:page_fault_user"):
        return ["exceptions:page_fault_*"]
    commands = ["perf record -d -c 1 -e page-faults", "trace-cmd record -e exceptions"]
    analysis.fail_for_lack_of("page faults", [f"{command} COMMAND" for command in commands])


def rows_of(table: str, events: list[str]) -> list[Row]:
    counts: Counter[tuple[Any, ...]] = sum((faults[name][table] for name in events), Counter())
    major = faults["major-faults"][table] if "major-faults" in faults else None
    return [
        {
            **dict(zip(TABLES[table], key)),
            "count": n,
            "major": None if major is None else major[key],
        }
        for key, n in counts.most_common()
    ]


def trace_end() -> None:
    events = choose_events()
    tables = {name: rows_of(name, events) for name in TABLES}
    total = sum(row["count"] for row in tables["tasks"])
    if options.json:
        analysis.print_json({"count": total, "source": " and ".join(events), **tables})
        return
    print(f"{counted(total, 'page fault')} from {' and '.join(events)}\n")
    figures = ["count", "major"] if "major-faults" in faults else ["count"]
    for name, rows in tables.items():
        columns = [Column(key, key) for key in (*TABLES[name], *figures)]
        analysis.print_table(f"By {TABLES[name][0]}", columns, rows)
    analysis.print_caveats()
