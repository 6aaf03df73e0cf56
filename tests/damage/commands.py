"""Each way of reading a trace. It returns the run, and the number of events if all went well."""

from __future__ import annotations

import contextlib
import json
import sqlite3
from pathlib import Path

from support.runner import Result, kstrace, python

HERE = Path(__file__).parent
Outcome = tuple[Result, int]


def _run(trace: Path, *args) -> Result:
    return kstrace(*args, cwd=trace.parent, status=None)


def _last_number(run: Result) -> Outcome:
    return run, int(run.lines[-1]) if run.status == 0 else 0


def _info(trace: Path, *options) -> Outcome:
    run = _run(trace, "info", "--json", *options, trace.name)
    return run, json.loads(run.stdout)["events"] if run.status in (0, 3) else 0


def _print(trace: Path) -> Outcome:
    run = _run(trace, "script", trace.name)
    lines = run.raw_stdout.split(b"\n")
    return run, sum(bool(line) and line[:1] != b"\t" and b"DROPPED]" not in line for line in lines)


def _handlers(trace: Path) -> Outcome:
    return _last_number(_run(trace, "script", "-s", HERE / "count_script.py", trace.name))


def _ctf(trace: Path) -> Outcome:
    """The events are counted as they go in."""
    run = _run(trace, "convert", "--to", "ctf", "-o", "ctf", trace.name)
    assert (trace.parent / "ctf" / "metadata").exists() == (run.status in (0, 3))
    return run, _info(trace)[1] if run.status == 0 else 0


def _jsonl(trace: Path) -> Outcome:
    run = _run(trace, "script", "-s", "export-to-jsonl", trace.name)
    return run, sum(json.loads(line)["type"] == "event" for line in run.raw_stdout.splitlines())


def _sqlite(trace: Path) -> Outcome:
    run = _run(trace, "script", "-s", "export-to-sqlite", trace.name, "out.db")
    if run.status:
        return run, 0
    with contextlib.closing(sqlite3.connect(trace.parent / "out.db")) as database:
        return run, database.execute("SELECT count(*) FROM samples WHERE id > 0").fetchone()[0]


def _columns(trace: Path) -> Outcome:
    return _last_number(python(HERE / "count_rows.py", trace.name, cwd=trace.parent, status=None))


COMMANDS = {
    "info": _info,
    "libtracecmd": lambda trace: _info(trace, "--reader", "libtracecmd"),
    "print": _print,
    "handlers": _handlers,
    "ctf": _ctf,
    "jsonl": _jsonl,
    "sqlite": _sqlite,
    "columns": _columns,
}
