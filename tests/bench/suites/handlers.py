"""Python handlers: kstrace on both recordings, against perf script on the perf.data."""

from collections.abc import Iterator

from inputs import Inputs
from measure import Comparison, Job

# Events per second on the trace.dat, as a multiple of perf's.
GOALS = {"count.py": 6, "latency.py": 5, "sample_dict.py": 8, "unhandled.py": 6}


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    dat, perf = inputs.dat, inputs.perf
    for name, goal in GOALS.items():
        script = inputs.script(name)
        peer = ["perf", "script", "--force", "-s", str(script), "-i", str(perf.path)]
        ours = [str(inputs.kstrace), "script", "-s", str(script)]
        yield Comparison(
            name,
            Job(f"perf, {perf.path.name}", peer, perf.events),
            [
                Job(f"kstrace, {dat.path.name}", [*ours, dat.path], dat.events, goal),
                Job(f"kstrace, {perf.path.name}", [*ours, perf.path], perf.events),
            ],
        )
