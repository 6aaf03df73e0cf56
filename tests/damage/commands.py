"""Each way of reading a trace. It returns the run, and the number of events if all went well.

That number is None if the output does not show it.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Optional

from support import postgres
from support.databases import PostgreSQL, SQLite, Target
from support.runner import Result, kstrace, python

from . import files

HERE = Path(__file__).parent
Outcome = tuple[Result, Optional[int]]
Command = Callable[[Path], Outcome]


def _run(trace: Path, *args) -> Result:
    return kstrace(*args, cwd=trace.parent, status=None)


def _last_number(run: Result) -> Outcome:
    return run, int(run.lines[-1]) if run.status == 0 else 0


def info(trace: Path, *options) -> Outcome:
    run = _run(trace, "info", "--json", *options, trace.name)
    return run, json.loads(run.stdout)["events"] if run.status in (0, 3) else 0


def _piped(trace: Path) -> Outcome:
    run = kstrace("info", "--json", "-", input=trace.read_bytes(), status=None)
    return run, json.loads(run.stdout)["events"] if run.status in (0, 3) else 0


def _uncounted(*arguments) -> Command:
    return lambda trace: (_run(trace, *arguments, "-i", trace.name), None)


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
    return run, info(trace)[1] if run.status == 0 else 0


def _convert(to: str, trace: Path) -> Outcome:
    """What kstrace writes is sound, also if what it read was not."""
    run = _run(trace, "convert", "--to", to, "-o", "copy", trace.name)
    copy = trace.with_name("copy")
    assert copy.exists() == (run.status in (0, 3)), run.stderr
    if not copy.exists():
        return run, 0
    reading, events = info(copy)
    assert reading.status == 0 or "no ftrace events or samples" in reading.stderr, reading.stderr
    return run, events


def _sql(trace: Path) -> Outcome:
    tables = "span__thread", "span__function", "frames", "tasks"
    others = " + ".join(f"(SELECT count(*) FROM {table})" for table in tables)
    run = _run(trace, "sql", "--json", f"SELECT count(*) AS n, {others} FROM events", trace.name)
    return run, json.loads(run.stdout)[0]["n"] if run.status == 0 else 0


def _baseline(trace: Path) -> Outcome:
    trace.with_name("later").write_bytes(files.intact("story.dat"))
    return _run(trace, "syscall-latency", "--baseline", trace.name, "later"), None


def _library(program: str, trace: Path) -> Outcome:
    return _last_number(python(HERE / program, trace.name, cwd=trace.parent, status=None))


def _jsonl(trace: Path) -> Outcome:
    run = _run(trace, "script", "-s", "export-to-jsonl", trace.name, "--", "--labels")
    return run, sum(json.loads(line)["type"] == "event" for line in run.raw_stdout.splitlines())


def _parquet(trace: Path) -> Outcome:
    from pyarrow import parquet

    run = _run(trace, "convert", "--to", "parquet", "-o", "tables", trace.name)
    assert (trace.parent / "tables").exists() == (run.status in (0, 3)), run.stderr
    return run, sum(len(parquet.ParquetFile(path).read()) for path in trace.parent.glob("tables/*"))


def _export(trace: Path, database: Target) -> Outcome:
    run = database.export(trace.name, cwd=trace.parent, status=None)
    assert bool(database.remains()) == (run.status in (0, 3)), run.stderr
    if run.status not in (0, 3):
        return run, 0
    assert database.metadata()["damaged"] == ("true" if run.status else "false")
    return run, database.value("SELECT count(*) FROM samples WHERE id > 0")


def _sqlite(trace: Path) -> Outcome:
    return _export(trace, SQLite(str(trace.parent / "out" / "trace.db")))


def _postgresql(socket_directory: Path, trace: Path) -> Outcome:
    database = PostgreSQL(socket_directory)
    try:
        return _export(trace, database)
    finally:
        database.on_server(f"DROP DATABASE IF EXISTS {database.name}")


_ANALYSES = [
    *("block-latency", "cpus", "critical-path --marker request", "function-profile"),
    *("irq-latency", "lock-contention", "markers", "packet-drops", "page-faults"),
    *("syscall-latency", "threads", "wakeup-latency", "workqueue-latency"),
]
_PROFILERS = ["flame", "profile --children"]
_SELF_CONTAINED = {
    "info": info,
    "libtracecmd": lambda trace: info(trace, "--reader", "libtracecmd"),
    "piped": _piped,
    "print": _print,
    **{
        f"print-{name}": _uncounted("script", "--format", name)
        for name in ("perf", "trace-cmd", "ftrace")
    },
    "window": _uncounted("script", "--time", "30%-70%"),
    "spans": _uncounted("script", "-e", "span:*"),
    "generate": _uncounted("script", "-g", "python", "-o", "-"),
    "list": _uncounted("script", "-l"),
    "handlers": _handlers,
    "sql": _sql,
    "ctf": _ctf,
    "dat": partial(_convert, "dat"),
    "perfetto": partial(_convert, "perfetto"),
    "pprof": _uncounted("convert", "--to", "pprof", "-o", "-"),
    "export-to-jsonl": _jsonl,
    "export-to-sqlite": _sqlite,
    "columns": partial(_library, "count_rows.py"),
    "session": partial(_library, "count_samples.py"),
    **{line.split()[0]: _uncounted(*line.split()) for line in _ANALYSES + _PROFILERS},
    "off-cpu": _uncounted("flame", "--off-cpu"),
    "baseline": _baseline,
}
NEEDS = {"parquet": "pyarrow", "export-to-postgresql": "PostgreSQL and psycopg"}
NAMES = sorted([*_SELF_CONTAINED, *NEEDS])


def files_for(command: str) -> list[str]:
    """Those in which the command finds what it needs."""
    if command in ("pprof", "flame", "profile"):
        return files.PROFILES
    if command in ("off-cpu", "baseline", *(line.split()[0] for line in _ANALYSES)):
        return files.STORIES
    return [name for name in files.ALL if command != "piped" or "/" not in name]


@contextlib.contextmanager
def available_commands() -> Iterator[dict[str, Command]]:
    """By name, those whose NEEDS this machine and this Python meet."""
    commands = dict(_SELF_CONTAINED)
    if importlib.util.find_spec("pyarrow"):
        commands["parquet"] = _parquet
    with contextlib.ExitStack() as stack:
        if importlib.util.find_spec("psycopg") and (programs := postgres.find_programs()):
            directory = stack.enter_context(postgres.server(programs, "fsync=off"))
            commands["export-to-postgresql"] = partial(_postgresql, directory)
        yield commands
