"""The functions in which samples were taken, as in `perf report`, and their callers and callees.

self is the share of an event's periods in which a function was running. children also has the
time in all that it called. Each event has a table of its own.

Needs: samples, or callchains.
"""

from __future__ import annotations

import argparse
import difflib
from operator import itemgetter

import kstrace
from kstrace.analysis import Analysis, Column, Number, Row, counted, printable, shares

KEYS = [*shares.FRAME_KEYS, *shares.TASK_KEYS]
SELF, CHILDREN = Column("self", "self"), Column("children", "children")
RECORD_COMMANDS = ["perf record -g -- COMMAND", "perf record --call-graph dwarf -- COMMAND"]


def sort_keys(text: str) -> list[str]:
    words = text.lower().replace(",", " ").split()
    keys = [{"sym": "symbol", "tid": "pid"}.get(word, word) for word in words]
    if not keys or not set(keys) <= set(KEYS):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of {', '.join(KEYS)}")
    return list(dict.fromkeys(keys))


analysis = Analysis(__doc__, keys=["event", *KEYS], measures=[SELF, CHILDREN])
add_option = analysis.parser.add_argument
add_option(
    "-s",
    "--sort",
    type=sort_keys,
    default="symbol,dso",
    metavar="KEYS",
    help=f"a row for each value of these: {', '.join(KEYS)} (default: %(default)s)",
)
add_option("--children", action="store_true", help="order the rows by children, not by self")
add_option("--callers", metavar="SYMBOL", help="show the functions that call this one")
add_option("--callees", metavar="SYMBOL", help="show the functions that this one calls")
options = analysis.parse_options()
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost
if options.compare == "self":
    analysis.warn_of_unused("--children", "with --compare self")
if not options.compare and (options.children or options.callers or options.callees):
    analysis.measure = CHILDREN

stacks: kstrace.Stacks


def trace_begin() -> None:
    global stacks
    stacks = shares.collect(options.sort)


def check_symbol(name: str) -> None:
    """One of two traces may lack it."""
    symbols = {frame.symbol for frame in stacks.frames}
    is_known = any(shares.is_named(symbol, name) for symbol in symbols)
    if analysis.baseline_of(f"has {name}", is_known) or is_known or analysis.is_baseline:
        return
    similar = sorted((symbol for symbol in symbols if name in symbol), key=len)[:3]
    similar = similar or difflib.get_close_matches(name, symbols)
    hint = f"; did you mean {' or '.join(similar)}?" if similar else ""
    analysis.fail(f"no stack has a function {name}{hint}")


def find_rows() -> dict[str, list[Row]]:
    """The lists of the report, by name."""
    compares = analysis.has_baseline or analysis.is_baseline
    sums = shares.Shares(stacks, options.sort, compares and analysis.measure == CHILDREN)
    names: list[str] = [name for name in dict.fromkeys([options.callers, options.callees]) if name]
    for name in names:
        check_symbol(name)
    lists = {
        "rows": [row for name in names for row in sums.around(name, 0)] if names else sums.all()
    }
    if options.callers:
        lists["callers"] = sums.around(options.callers, -1)
    if options.callees:
        lists["callees"] = sums.around(options.callees, 1)
    for rows in lists.values():
        rows.sort(key=itemgetter(*options.sort))
        rows.sort(key=lambda row: (row["event"], -row[analysis.measure.key], -row["children"]))
    return lists


def print_table(title: str, name: str, event: str, total: int, rows: list[Row]) -> None:
    """The symbol comes last, as it can be very long."""
    keys: list[str] = sorted(options.sort, key=lambda key: bool(key == "symbol"))
    if "pid" in keys and "comm" not in keys:
        keys.insert(keys.index("pid") + 1, "comm")
    columns = [Column("self", "self_share"), Column("children", "children_share")]
    columns += [Column("samples", "count"), *(Column(key, key) for key in keys)]
    measure = analysis.measure
    shown = Column(
        measure.heading, "period_ns" if kstrace.Stacks.period_is_time(event) else "period"
    )
    cells = [
        {
            **row,
            "self_share": Number(f"{row['self'] / (total or 1):.2%}"),
            "children_share": Number(f"{row['children'] / (total or 1):.2%}"),
            "count": row.get("children_samples", row["samples"]),
            shown.key: row[measure.key],
        }
        for row in rows
        if row["event"] == event
    ]
    analysis.print_table(title, columns, cells, name=f"{name} {event}", measure=shown)


def filter_options() -> list[str]:
    """Those after which perf's shares are still of all samples, and ours of the selected ones."""
    return kstrace.current().filter_flags("comm", "pid", "tid", "symbols", "dsos")


def print_event(event: str, samples: int, total: int, lists: dict[str, list[Row]]) -> None:
    amount = (
        analysis.clock.duration(total)
        if kstrace.Stacks.period_is_time(event)
        else f"{total} events"
    )
    summary = f"{counted(samples, 'sample')}, {amount}"
    if options_given := " and ".join(filter_options()):
        summary += f" selected by {options_given}"
    if old := analysis.baseline_of(f"summary {event}", summary):
        summary += f" (before: {old})"
    titles = {
        "rows": f"{event}, {summary}",
        "callers": f"Callers of {options.callers}",
        "callees": f"Callees of {options.callees}",
    }
    for name, rows in lists.items():
        print_table(printable(titles[name]), name, event, total, rows)


def trace_end() -> None:
    events = stacks.events
    if not events:
        analysis.fail_for_lack_of("samples or callchains", RECORD_COMMANDS)
    lists = find_rows()
    if any(row.get("cpu") == -1 for row in lists["rows"]):
        analysis.say(
            "warning: the CPU -1 is of samples without one; record with --sample-cpu or -a"
        )
    if options.json:
        totals: list[Row] = [
            {"event": event, "total": each.period, "samples": each.samples}
            for event, each in events.items()
        ]
        total = totals[0]["total"] if len(totals) == 1 else None
        analysis.print_json({"total": total, "events": totals, **lists})
        return
    for event, each in events.items():
        print_event(event, each.samples, each.period, lists)
    analysis.print_caveats()
