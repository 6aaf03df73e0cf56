"""The manual's ten queries, against what a simulation knows about the trace that it wrote."""

import random
import re
import statistics
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from support import manual
from support.analyses import FORMATS, PREEMPTED, START, Story
from support.events import SYS_ENTER, SYS_EXIT
from support.oracle import library_records
from support.recordings import recording
from support.runner import python, write_script
from support.sql import answers

QUERIES = dict(
    re.findall(
        r"^### (.*)\n(?:\n[^#`].*\n|\n`[^`].*\n)*\n```sql\n([^`]*)```",
        manual.PAGES["sql.md"].read_text(),
        re.MULTILINE,
    )
)
NAMES = {10: "server", 11: "server", 12: "backup", 20: "hog"}
CALLS = {0: "read", 1: "write", 257: "openat"}
ERRORS = {-2: "ENOENT", -11: "EAGAIN"}
SLEEPS = {1: "S", 2: "D"}
STACKS = ["read;walk;walk;schedule", "write;lock;schedule"]


class Simulation:
    """On one CPU, a hog wakes a thread, which preempts it, makes a call, and sleeps again."""

    def __init__(self, kind):
        self.story = Story(kind, NAMES)
        self.generator = random.Random(4)
        self.now = 0
        self.events, self.running, self.left, self.woken = (Counter() for _ in range(4))
        self.failures, self.busy = Counter(), Counter()
        self.waits, self.calls, self.blocked = (defaultdict(list) for _ in range(3))
        self.sleeps, self.running_since = {}, None
        self.switch(0, 20, 0)
        for _ in range(200):
            self.serve(self.generator.choice([10, 11, 12]))
        self.switch(20, 0, 1)

    def pass_time(self):
        duration = self.generator.randrange(1000, 900_000)
        self.now += duration
        return duration

    def switch(self, prev, next, state, stack=""):
        self.story.switch(self.now, prev, next, state=state, stack=stack)
        self.events["sched:sched_switch"] += 1
        self.busy[(START + self.now) // 10**7 / 100] += 1
        if prev:
            self.running[prev] += self.now - self.running_since
            self.left[NAMES[prev], SLEEPS.get(state, "R+")] += 1
        self.running_since = self.now

    def serve(self, pid):
        name, choose = NAMES[pid], self.generator.choice
        self.story.wake(self.now, pid, by=20)
        self.woken["hog", name] += 1
        since, state, stack = self.sleeps.get(pid, (0, 0, ""))
        for function in set(stack.split(";")) if state == 2 else ():
            self.blocked[function].append(self.now - since)
        self.waits[name].append(self.pass_time())
        self.switch(20, pid, PREEMPTED)
        self.pass_time()
        number, ret = choose(list(CALLS)), choose([0, 4096, *ERRORS])
        self.story.add(self.now, SYS_ENTER(id=number), pid=pid)
        self.calls[CALLS[number]].append(self.pass_time())
        self.story.add(self.now, SYS_EXIT(id=number, ret=ret), pid=pid)
        if ret < 0:
            self.failures[name, CALLS[number], ERRORS[ret]] += 1
        self.events.update(
            ["sched:sched_waking", "raw_syscalls:sys_enter", "raw_syscalls:sys_exit"]
        )
        self.pass_time()
        self.sleeps[pid] = self.now, choose(list(SLEEPS)), choose(STACKS)
        self.switch(pid, 20, *self.sleeps[pid][1:])
        self.pass_time()


def p99(values):
    return pytest.approx(statistics.quantiles(values, n=100, method="inclusive")[98])


def flat(counts):
    return [(*key, count) for key, count in counts.items()]


def expected_rows(known):
    """In the manual's order, each with the column that it is sorted by."""
    longest = max(map(max, known.waits.values()))
    waits = known.waits.items()
    return [
        (1, list(known.events.items())),
        (2, [(pid, NAMES[pid], ns) for pid, ns in known.running.items()]),
        (4, [(comm, len(w), statistics.median(w), p99(w), max(w)) for comm, w in waits]),
        (1, [("hog", longest)]),
        (2, flat(known.left)),
        (2, flat(known.woken)),
        (2, [(name, len(ns), sum(ns), p99(ns)) for name, ns in known.calls.items()]),
        (3, flat(known.failures)),
        (2, [(function, len(ns), sum(ns)) for function, ns in known.blocked.items()]),
        (1, sorted(known.busy.items(), key=lambda item: (-item[1], item[0]))[:5]),
    ]


@pytest.mark.parametrize("kind", FORMATS)
def test_the_ten_queries(kind):
    known = Simulation(kind)
    expected = expected_rows(known)
    assert len(QUERIES) == len(expected) == 10
    results = answers(list(QUERIES.values()), *known.story.write())
    for title, (found, _), (column, rows) in zip(QUERIES, results, expected):
        assert rows and sorted(found) == sorted(rows), title
        assert found == sorted(found, key=lambda row: -row[column]), title


def test_the_commands_and_the_python_example():
    Path("trace.dat").symlink_to(recording("sched.dat"))
    manual.run_commands("sql.md")
    switches = (r for r in library_records("trace.dat") if r.name == "sched:sched_switch")
    counts = Counter(r.fields["next_comm"] for r in switches if r.cpu == 0)
    lines = python(write_script(manual.sources("sql.md")[0])).lines[1:]
    assert {" ".join(words[1:-1]): int(words[-1]) for words in map(str.split, lines)} == counts
