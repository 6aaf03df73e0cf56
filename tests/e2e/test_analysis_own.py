"""An analysis of the user's own, after the manual's example."""

import json
from pathlib import Path

import pytest
from support import manual
from support.analyses import Story, pick
from support.events import SOFTIRQ_ENTRY, SOFTIRQ_EXIT
from support.runner import kstrace

EXAMPLE = manual.sources("analyses.md")[0]
HOOKS = "trace_header, trace_lost = analysis.trace_header, analysis.trace_lost"
TIMER, NET_RX = 1, 3


def softirqs(path, *runs, lost=0, **settings):
    """Each run is a vector and a duration."""
    story = Story(**settings)
    for index, (vec, duration) in enumerate(runs):
        if lost and index == 1:
            story.lose(1000, lost)
        story.add(index * 1000, SOFTIRQ_ENTRY(vec=vec))
        story.add(index * 1000 + duration, SOFTIRQ_EXIT(vec=vec))
    story.write(path)


def run(source, *options, **how):
    Path("mine.py").write_text(source)
    return kstrace("script", "-s", "mine.py", "new", "--", *options, **how)


@pytest.fixture(autouse=True)
def traces():
    softirqs("old", (TIMER, 500), (NET_RX, 100))
    softirqs("new", (TIMER, 10), (NET_RX, 200), (NET_RX, 400), lost=7)


def test_the_manuals_example():
    assert run(EXAMPLE).lines == [
        "By name",
        "softirq  count   total    mean     p50     p99   worst",
        "NET_RX       2  600 ns  300 ns  200 ns  400 ns  400 ns",
        "TIMER        1   10 ns   10 ns   10 ns   10 ns   10 ns",
        "",
        "Unmatched: 0 entries, 0 exits.",
        "The recording lost 7 events in 1 gap.",
    ]
    assert run(EXAMPLE, "--baseline", "old").lines[2:4] == [
        "NET_RX   100 ns  600 ns  +500 ns  +500.0%             1      2",
        "TIMER    500 ns   10 ns  -490 ns   -98.0%             1      1",
    ]


@pytest.mark.parametrize("hooks", [HOOKS, "", "def trace_lost(cpu, count, ts): pass"])
def test_the_callbacks_are_optional(hooks):
    assert HOOKS in EXAMPLE
    source = EXAMPLE.replace(HOOKS, hooks)

    report = json.loads(run(source, "--json", "--baseline", "old").stdout)

    assert report["lost"] == {"gaps": 1, "events": 7, "gaps_of_unknown_size": 0}
    assert pick([row["baseline"] for row in report["softirqs"]], "total_ns") == [(100,), (500,)]
    softirqs("new", (TIMER, 10), clock="counter")
    assert json.loads(run(source, "--json").stdout)["softirqs"][0]["total_ticks"] == 10


@pytest.mark.parametrize("options", [[], ["--json"]])
@pytest.mark.parametrize(
    ("key", "message"),
    [("vec", "none of keys=['vec']; they have name, kind, count"), ("kind", "add 'name'")],
)
def test_keys_that_do_not_identify_the_rows(key, message, options):
    source = EXAMPLE.replace('keys=["name"]', f'keys=["{key}"]')
    source = source.replace("each.key[0],", 'each.key[0], "kind": "softirq",')

    result = run(source, "--baseline", "old", *options, status=1)

    assert message in result.stderr
    assert not result.stdout
