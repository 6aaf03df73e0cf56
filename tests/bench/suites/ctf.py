"""Conversion to CTF, against perf data convert."""

from collections.abc import Iterator

from inputs import Inputs
from measure import Comparison, Job


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    dat, perf = inputs.dat, inputs.perf
    peer = ["perf", "data", "convert", "--force", "--to-ctf", "ctf", "-i", str(perf.path)]
    ours = [str(inputs.kstrace), "convert", "--to", "ctf", "-o", "ctf"]
    yield Comparison(
        "ctf",
        Job(f"perf, {perf.path.name}", peer, perf.events),
        [
            Job(f"kstrace, {perf.path.name}", [*ours, perf.path], perf.events, goal=20),
            Job(f"kstrace, {dat.path.name}", [*ours, dat.path], dat.events),
        ],
    )
