"""kstrace profile against perf report, and flame against the first release.

BENCH_DWARF, BENCH_SYMBOLS   as for the suite `dwarf`
BENCH_STACKS    the number of distinct stacks for flame (default: 200,000)
"""

import os
from collections.abc import Iterator

from inputs import RELEASE, Inputs
from measure import Comparison, Job, in_child
from support.bulk import write_distinct_stacks

GOAL = 3


def _profile(inputs: Inputs) -> Iterator[Comparison]:
    recording = inputs.dwarf
    for options in ["--no-inline"], []:
        arguments = [*inputs.dwarf_symbols, *options]
        peers = inputs.perf_jobs("report", recording, "--stdio", "-g", "none", *arguments)
        ours = [str(inputs.kstrace), "profile", "--top", "0", "-i", str(recording.path), *arguments]
        yield Comparison(
            " ".join(["profile", *options]),
            peers if options else peers[:1],  # perf 7.3 finds few of the inlined frames
            [Job(recording.path.name, ours, recording.events, GOAL)],
        )


def _flame(inputs: Inputs) -> Iterator[Comparison]:
    stacks = int(os.environ.get("BENCH_STACKS") or 200_000)
    with inputs.temporary_directory() as directory:
        path = directory / "perf.data"
        samples = in_child(write_distinct_stacks, path, stacks)
        for work, options in ("flame, folded", []), ("flame, page", ["-o", "flame.html"]):
            arguments = ["script", "-s", "flame", "--kallsyms", f"{path}.kallsyms", str(path)]
            arguments += ["--", *options]
            yield Comparison(
                work,
                [Job(f"commit {RELEASE}", [inputs.release, *arguments], samples)],
                [Job(f"{stacks:,} stacks", [inputs.kstrace, *arguments], samples, GOAL)],
            )


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    yield from _profile(inputs)
    yield from _flame(inputs)
