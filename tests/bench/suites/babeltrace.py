"""Printing and counting the events of big.perf.data, against babeltrace2.

The two tools have no input format in common, so this is the same events but not the same file:
babeltrace2 reads kstrace's CTF export. Making that export is not timed.
"""

from collections.abc import Iterator

from inputs import Inputs, output_of
from measure import Comparison, Job

GOAL = 3
COUNT = ["--component", "sink.utils.counter", "--params", "step=+0"]


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    perf = inputs.perf
    with inputs.temporary_directory() as directory:
        ctf = directory / "ctf"
        output_of(inputs.kstrace, "convert", "--to", "ctf", "-o", ctf, perf.path)
        for work, theirs, ours in ("print", [], "script"), ("count events", COUNT, "info"):
            yield Comparison(
                f"{work}, other file",
                [Job("babeltrace2 on our CTF", ["babeltrace2", ctf, *theirs], perf.events)],
                [Job(perf.path.name, [inputs.kstrace, ours, perf.path], perf.events, GOAL)],
            )
