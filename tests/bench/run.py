"""The benchmark: kstrace beside the tools that do the same work. Run it with `make bench`.

BENCH_DIR       the directory with big.dat and big.perf.data or its .zst (default: ../shared/bench)
BENCH_DAT       another trace.dat
BENCH_PERF      another perf.data, of a like load
BENCH_NEW_PERF  a second perf, beside that in PATH (`make bench` passes NEW_PERF: 7.3)
BENCH_RELEASE   the program of commit 7958727 (default: it is built from this repository)
BENCH_ONLY      the suites to run, with commas between them (default: all)
BENCH_RUNS      how many runs to take the best of (default: 3)
BENCH_CLOCK     wall (the default), or cpu: the time of all threads, for a machine that is busy

A suite is a module in suites/ with a function `comparisons(inputs)` that yields Comparisons.
"""

from __future__ import annotations

import importlib
import os
import pkgutil
import sys
from pathlib import Path

from inputs import ROOT, Inputs, Unavailable
from measure import Comparison, Timing, measure

ROW = "{:<28} {:<28} {:>7} {:>5}  {:<28} {:>7} {:>5} {:>7}  {}"
FLAT_FACTOR, FLAT_BYTES = 1.15, 4e6  # memory counts as flat if it grows by less than either


def chosen_suites() -> list[str]:
    known = [
        module.name for module in pkgutil.iter_modules([str(Path(__file__).parent / "suites")])
    ]
    chosen = os.environ.get("BENCH_ONLY", "").replace(",", " ").split() or known
    for name in chosen:
        if name not in known:
            sys.exit(f"BENCH_ONLY: there is no suite {name!r}; choose from {', '.join(known)}")
    return chosen


def cells(timing: Timing) -> tuple[str, str, str]:
    seconds = f"{timing.seconds:.{2 if timing.seconds >= 0.1 else 4}f}"
    return timing.job.label, seconds, f"{timing.peak_bytes / 1e6:.0f}"


def verdict(comparison: Comparison, peer: Timing, ours: Timing) -> str:
    goal = ours.job.goal
    flat = max(peer.peak_bytes * FLAT_FACTOR, peer.peak_bytes + FLAT_BYTES)
    remarks = [
        f"goal {goal:g}x" if goal else "",
        "MISSED" if goal and ours.rate < goal * peer.rate else "",
        "MEMORY GREW" if goal and comparison.is_flat and ours.peak_bytes > flat else "",
    ]
    return "  ".join(filter(None, remarks))


def report(comparison: Comparison, runs: int, cpu_time: bool) -> bool:
    """Measures and prints a comparison. False if any of its commands failed."""
    peers, ours = measure(comparison, runs, cpu_time)
    for timing in ours:
        if not timing.error and not peers[0].error:
            ratio = f"{timing.rate / peers[0].rate:.3g}x"
            remarks = verdict(comparison, peers[0], timing)
            row = ROW.format(comparison.work, *cells(peers[0]), *cells(timing), ratio, remarks)
            print(row.rstrip(), flush=True)
    failed = [timing for timing in peers + ours if timing.error]
    for timing in failed:
        print(f"{comparison.work}: {timing.job.label}: {timing.error}", flush=True)
    return not failed


def main() -> int:
    os.environ["DEBUGINFOD_URLS"] = ""
    sys.path.append(str(ROOT / "tests"))  # the suites write traces with tests/support
    inputs = Inputs()
    runs = max(1, int(os.environ.get("BENCH_RUNS") or 3))
    clock = os.environ.get("BENCH_CLOCK") or "wall"
    if clock not in ("wall", "cpu"):
        sys.exit(f"BENCH_CLOCK: {clock!r} is neither wall nor cpu")
    suites = chosen_suites()
    succeeded = True
    method = f"({clock} time, best of {runs})"
    heads = "work", "fastest peer, or baseline", "s", "MB", "kstrace", "s", "MB", "ratio", method
    print(ROW.format(*heads), flush=True)
    for name in suites:
        try:
            for comparison in importlib.import_module(f"suites.{name}").comparisons(inputs):
                succeeded &= report(comparison, runs, clock == "cpu")
        except Unavailable as reason:
            print(f"{name}: not run: {reason}")
            succeeded = False
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
