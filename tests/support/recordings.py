"""Finds real recordings: a few in tests/data, more in ../shared where that directory exists."""

from __future__ import annotations

import gzip
from pathlib import Path

import pytest

from .runner import ROOT

DATA = ROOT / "tests" / "data"
SHARED = ROOT.parent / "shared"

# Records in all instances, stack records included, as libtracecmd counts them.
DAT_RECORDS = {
    "sched.dat": 6798,
    "sched-v6.dat": 3496,
    "mixed.dat": 78508,
    "syscalls.dat": 2672,
    "odd-names.dat": 673,
    "stacks.dat": 3378,
    "funcgraph.dat": 1137,
    "function.dat": 820,
    "instances.dat": 2391,
    "probes.dat": 71,
    "lost.dat": 1549,
    "lost-midway.dat": 14366,
    "date.dat": 227,
    "clock-counter.dat": 227,
    "empty.dat": 0,
    "arm32-thermal.dat": 525,
    "arm64-schedload.dat": 3724,
    "x64-amdgpu-opt8.dat": 53507,
}

PERF_RECORDINGS = [
    *(f"{name}.perf.data" for name in ("sched", "syscalls", "net", "stacks", "cpu-clock")),
    *(f"{name}.perf.data" for name in ("samples", "odd-names", "pipe", "zstd", "stat")),
    *(f"x64-{name}.data" for name in ("callchain-3.8", "userevents", "userevents-pipe")),
    *("x64-zstd2-pipe.data", "armv7-cycles.data"),
]

# Python takes seconds to go through every event of these.
_LARGE = ("mixed.dat", "x64-amdgpu-opt8.dat", "samples.perf.data")


def large_ones_long(names) -> list:
    """Parameters for a test that compares every event."""
    return [pytest.param(name, marks=[pytest.mark.long] * (name in _LARGE)) for name in names]


def shared(name: str) -> Path:
    """A path under ../shared. Skips the test only if that whole directory is missing."""
    if not SHARED.exists():
        pytest.skip("needs ../shared")
    assert (SHARED / name).exists(), f"there is no {name} in {SHARED}"
    return SHARED / name


def recording(name: str) -> Path:
    """A recording, or a file kept with them: "sched.dat", "twins/request.dat"."""
    traces = SHARED / "traces"
    for directory in (DATA, traces / "recorded", traces / "public"):
        if (directory / name).exists():
            return directory / name
    return shared(f"traces/{name}")


def symbol_options(name: str | None = None) -> list:
    """For perf and kstrace: the symbols kept beside a recording, and none of this machine's.

    It writes ./kallsyms.
    """
    kallsyms, symfs = b"ffffffffff000000 T unused\n", None
    if name:
        trace = recording(name)
        own = f"{trace.name.partition('.')[0]}.kallsyms.gz"
        for path in trace.with_name("kallsyms.gz"), trace.with_name(own):
            if path.exists():
                kallsyms = gzip.decompress(path.read_bytes())
        symfs = trace.with_name("symfs")
    if not (symfs and symfs.exists()):
        symfs = Path("empty")
        symfs.mkdir(exist_ok=True)
    Path("kallsyms").write_bytes(kallsyms)
    return ["--kallsyms", Path("kallsyms").resolve(), "--symfs", symfs]
