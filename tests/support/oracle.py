"""What independent tools find in a trace.dat."""

from __future__ import annotations

import functools
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from .records import Record, fold_stacks
from .runner import ROOT, TIMEOUT, printed_by


def library_records(path) -> list[Record]:
    """Every record of every instance in time order, by libtracecmd. Shared: do not change it."""
    path = Path(path).resolve()
    return _read(path, path.stat().st_mtime_ns, path.stat().st_size)


def library_events(path) -> list[Record]:
    """The same, with stack records folded into their events, as handlers get them."""
    return fold_stacks(library_records(path))


@functools.lru_cache(maxsize=8)
def _read(path: Path, *_version) -> list[Record]:
    with tempfile.NamedTemporaryFile() as output:
        command = [sys.executable, "-m", "support.libtrace", path, output.name]
        subprocess.run(command, cwd=ROOT / "tests", check=True, timeout=TIMEOUT)
        return pickle.load(output)


def trace_cmd_report(path, *options) -> str:
    """The output of `trace-cmd report -N`, which loads no plugins."""
    return printed_by("trace-cmd", "report", "-N", *options, "-i", path).decode(
        errors="surrogateescape"
    )
