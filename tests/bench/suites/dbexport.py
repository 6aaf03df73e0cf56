"""Export to SQLite and PostgreSQL, against the first release and perf's export-to-sqlite.py.

perf exports no tracepoints, so both tools get a recording of timer samples: BENCH_SAMPLES,
by default ../shared/traces/recorded/samples.perf.data. The server's memory is not counted.
"""

from collections.abc import Iterator

from inputs import RELEASE, Inputs, Unavailable
from measure import Comparison, Job
from support import postgres

SQLITE_GOAL = 2
POSTGRESQL_GOAL = 1.5
PERF_GOAL = 5


def samples_to_sqlite(inputs: Inputs) -> Comparison:
    path, samples = inputs.samples.path, inputs.samples.events
    read = ["perf", "script", "--force", "-i", path]
    export = ["-s", "export-to-sqlite.py", "out.db", "all", "calls", "callchains"]
    ours = [inputs.kstrace, "script", "-i", path, "-s", "export-to-sqlite", "out.db"]
    peer = Job("perf script", [*read, *export], samples)
    return Comparison("to SQLite", [peer], [Job(path.name, ours, samples, PERF_GOAL)])


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    dat, release, programs = inputs.dat, inputs.release, postgres.find_programs()
    if not programs:
        raise Unavailable("PostgreSQL is not installed")
    script = ["script", "-i", dat.path, "-s"]
    to_sqlite = [*script, "export-to-sqlite", "out.db"]
    yield Comparison(
        "to SQLite",
        [Job(f"commit {RELEASE}", [release, *to_sqlite], dat.events)],
        [Job(dat.path.name, [inputs.kstrace, *to_sqlite], dat.events, SQLITE_GOAL)],
    )
    with postgres.server(programs) as directory:
        settings = postgres.environment(directory)
        clean = ["env", *(f"--unset={name}" for name, value in settings.items() if value is None)]
        env = {name: value for name, value in settings.items() if value}
        to_server = [*script, "export-to-postgresql", "--force"]
        peer = [*clean, release, *to_server, "released"]
        ours = [*clean, inputs.kstrace, *to_server, "today"]
        yield Comparison(
            "to PostgreSQL",
            [Job(f"commit {RELEASE}", peer, dat.events, env=env)],
            [Job(dat.path.name, ours, dat.events, POSTGRESQL_GOAL, env)],
        )
    yield samples_to_sqlite(inputs)
