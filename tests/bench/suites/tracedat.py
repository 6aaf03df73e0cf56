"""Conversion to trace.dat, which may take twice as long as that to CTF."""

from collections.abc import Iterator

from inputs import Inputs
from measure import Comparison, Job

GOAL = 0.5


def beside_ctf(inputs: Inputs, output: str) -> Iterator[Comparison]:
    convert = [str(inputs.kstrace), "convert", "-o", "out", "--to"]
    for trace in inputs.dat, inputs.perf:
        yield Comparison(
            f"convert --to {output}",
            [Job("kstrace to CTF", [*convert, "ctf", trace.path], trace.events)],
            [Job(trace.path.name, [*convert, output, trace.path], trace.events, GOAL)],
        )


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    return beside_ctf(inputs, "dat")
