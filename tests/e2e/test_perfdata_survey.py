"""Passes over a file that is large enough to be surveyed while Python starts."""

import json
import random

import pytest
from support.formats import EventFormat
from support.perfdata import PerfData
from support.runner import run_script

TICK = EventFormat("test:tick", "int n; char filler[600]")
TOCK = EventFormat("test:tock", "int n; char filler[900]")
TURN = 1000  # nanoseconds

PASSES = """
    import json, sys, time, kstrace
    time.sleep(0.1)  # lets the survey get ahead
    trace = kstrace.current()
    for name, choice in json.loads(sys.argv[1]):
        print(json.dumps([(e.ts, e.cpu, e.n, e.comm) for e in trace.events(name, **choice)]))
"""


def write(rounds: bool) -> list[tuple]:
    """Returns (time, CPU, n, comm, event) in order. Most buffers are long enough for a stretch."""
    data, chance, events = PerfData(), random.Random(1), []
    kinds = {"tick": (data.tracepoint(TICK), TICK), "tock": (data.tracepoint(TOCK), TOCK)}
    data.comm(7, "old")
    for turn in range(1, 41):
        for cpu in chance.sample(range(3), 3):
            count = chance.choice([3, 100, 400])
            for time in sorted(chance.choices(range(TURN * turn + 1, TURN * (turn + 1)), k=count)):
                name = chance.choice(["tick", "tock"][: 1 + (turn + cpu) % 2])
                event, layout = kinds[name]
                data.sample(event, time, cpu, pid=7, raw=layout(n=len(events)))
                events.append((time, cpu, len(events), "new" if turn >= 20 else "old", name))
        if turn == 20:
            data.comm(7, "new", time=TURN * turn)
        if rounds:
            data.end_round()
    with open("perf.data", "wb") as file:
        assert file.write(data.to_bytes()) > 10 << 20
    return sorted(events)


@pytest.mark.parametrize("rounds", [False, True])
def test_every_pass_gets_its_events_in_order(rounds):
    events = write(rounds)
    passes = [
        ("tick", {}),
        ("tock", {}),
        ("tick", {"time": [1, 1500]}),
        ("tock", {"time": [22_300, 22_700]}),
        ("tick", {"time": [19_500, 35_500], "cpus": [1]}),
        ("tick", {"time": [40_900, 50_000]}),
    ]
    lines = run_script(PASSES, "perf.data", "--", json.dumps(passes)).lines
    assert len(lines) == len(passes)
    for (name, choice), line in zip(passes, lines):
        first, last = choice.get("time", (0, 10**9))
        expected = [
            [time, cpu, n, comm]
            for time, cpu, n, comm, event in events
            if event == name and first <= time <= last and cpu in choice.get("cpus", [cpu])
        ]
        assert expected and json.loads(line) == expected


def test_passes_go_on_beyond_the_end_of_the_list():
    """With 128 events in each stretch, the list is full after 513, and later ones after 129."""
    data, expected = PerfData(), []
    layouts = [EventFormat(f"test:kind{kind}", "int n; char filler[80]") for kind in range(128)]
    kinds = [(data.tracepoint(layout), layout(n=kind)) for kind, layout in enumerate(layouts)]
    data.comm(7, "busy")
    for turn in range(1, 551):
        for cpu in (1, 0):
            for kind, (event, raw) in enumerate(kinds):
                data.sample(event, TURN * turn + kind, cpu, pid=7, raw=raw)
        data.end_round()
        expected += [[TURN * turn + 100, cpu, 100, "busy"] for cpu in (0, 1)]
    with open("perf.data", "wb") as file:
        assert file.write(data.to_bytes()) > 1100 * (16 << 10)
    passes = [("kind100", {}), ("kind100", {"time": [300_000, 400_000]}), ("kind100", {})]
    lines = run_script(PASSES, "perf.data", "--", json.dumps(passes)).lines
    assert [json.loads(line) for line in lines] == [expected, expected[598:798], expected]
