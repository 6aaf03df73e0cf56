"""Python handlers: kstrace on both recordings, against perf script on the perf.data."""

from collections.abc import Iterator

from inputs import Inputs
from measure import Comparison, Job

SCRIPTS = ["count.py", "latency.py", "sample_dict.py", "unhandled.py"]
GOAL = 10  # events per second, as a multiple of perf's


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    dat, perf = inputs.dat, inputs.perf
    for name in SCRIPTS:
        script = inputs.script(name)
        peer = ["perf", "script", "--force", "-s", str(script), "-i", str(perf.path)]
        ours = [str(inputs.kstrace), "script", "-s", str(script)]
        yield Comparison(
            name,
            Job(f"perf, {perf.path.name}", peer, perf.events),
            [
                Job(f"kstrace, {dat.path.name}", [*ours, dat.path], dat.events, GOAL),
                Job(f"kstrace, {perf.path.name}", [*ours, perf.path], perf.events, GOAL),
            ],
        )
