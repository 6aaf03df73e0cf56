"""convert --to pprof, as Go's pprof reads it."""

import re
import subprocess
from pathlib import Path

import pytest
from support.analyses import FORMATS, Story
from support.events import TICK
from support.perfdata_oracle import perf
from support.recordings import recording
from support.runner import TIMEOUT, kstrace
from support.samples import sampled
from support.stack_dumps import BUILD_ID, INLINED_CALLS, Dump, line_of


def convert(*arguments):
    kstrace("convert", "--to", "pprof", "-o", "out.pb.gz", "--force", *arguments)


def pprof(*options) -> str:
    command = ["go", "tool", "pprof", *options, "out.pb.gz"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr
    return done.stdout


def top(*options) -> dict[str, tuple[int, int]]:
    """Each function's flat and cumulative value."""
    text = pprof("-top", "-nodefraction=0", "-nodecount=100000", *options)
    rows = re.findall(r"(?m)^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$", text)
    return {name: (int(flat), int(total)) for flat, total, name in rows}


def test_values_events_and_labels():
    convert(
        *sampled(
            ("main;parse;parse", 100),
            ("main;hash", 20, {"pid": 8, "tid": 9}),
            ("main", 3, {"at": "lock"}),
            ("main;copy", 700, {"event": "cycles"}),
        )
    )

    assert "Type: cpu-clock" in pprof("-top")
    assert top() == {"parse": (100, 100), "hash": (20, 20), "lock": (3, 3), "main": (0, 123)}
    assert top("-sample_index=cycles") == {"copy": (700, 700), "main": (0, 700)}
    assert top("-sample_index=samples")["main"] == (0, 4)
    assert top("-tagfocus=tid=9") == {"hash": (20, 20), "main": (0, 20)}
    assert top("-tagfocus=comm=db")["main"] == (0, 103)
    assert "samples/count cpu-clock/nanoseconds[dflt] cycles/count" in pprof("-raw")


def test_inlined_functions_and_lines_need_no_binary():
    convert(Dump("-g").write())
    Path("program").unlink()

    frames = re.findall(r"(?m) (\w+) \S+\.c:(\d+)( \(inline\))?$", pprof("-traces", "-lines"))

    own = [frame for frame in frames if frame[0] in INLINED_CALLS]
    assert [name for name, _, _ in own] == INLINED_CALLS
    assert [(name, int(line)) for name, line, is_inlined in own if is_inlined] == [
        (name, line_of(name)) for name in ("inlined_inner", "inlined_outer")
    ]
    assert re.search(rf"/program {BUILD_ID} ", pprof("-raw"))


@pytest.mark.parametrize("kind", FORMATS)
def test_stacks_of_tracepoints_with_long_and_odd_names(kind):
    story, long_name = Story(kind, {7: "a\x1b[2Jb"}), "f" * 300
    for ts in range(3):
        story.add(ts, TICK(), pid=7, stack=f"main;{long_name}" + ";again" * 100 * ts)
    story.add(4, TICK(), pid=7)
    convert("--max-stack", "300", *story.write())

    assert top() == {"again": (2, 2), long_name: (1, 3), "main": (0, 3)}
    assert "a\\x1b[2Jb" in pprof("-tags")


def test_functions_have_the_periods_of_perf_report():
    trace = ["-i", recording("everyday/dwarf.perf.data"), "--symfs", recording("everyday/symfs")]
    layout = "-f --stdio -q -g none --no-children --no-inline -t | -F period,sym --sort sym"
    lines = perf("report", *trace, *layout.split()).decode()
    expected = {
        name: int(period) for period, name in re.findall(r"(\d+) *\|\[\.\] (app::\w+) *\n", lines)
    }
    convert(*trace)

    found = top("-noinlines", "-unit=ns")

    assert len(expected) > 2
    assert {name: found[name][0] for name in expected} == expected
    assert pprof("-top").startswith("File: optimised\n")


def test_trace_without_stacks_gives_no_file():
    story = Story()
    story.add(0, TICK())

    result = kstrace("convert", "--to", "pprof", "-o", "out", *story.write(), status=1)

    assert "out was not written: found no samples or callchains" in result.stderr
    assert not Path("out").exists()


def test_filters_that_leave_no_sample_are_named():
    arguments = ["--time", "1,2", "-c", "db", *sampled(("main", 1))]

    result = kstrace("convert", "--to", "pprof", "-o", "out", *arguments, status=1)

    assert "among the events selected by -c and --time" in result.stderr


def test_sleeps_weigh_their_duration():
    story = Story(names={7: "db"})
    for start, end, state, stack in (100, 400, 1, "main;read"), (1000, 1050, 2, "main;fsync"):
        story.switch(start, 7, 0, state=state, stack=stack)
        story.switch(end, 0, 7)
    asleep = 'complete == 1 && (state == "sleeping" || state == "uninterruptible")'
    convert("-e", "span:thread", "--filter", asleep, *story.write())

    assert top() == {"read": (300, 300), "fsync": (50, 50), "main": (0, 350)}
    assert "span:thread/nanoseconds" in pprof("-raw")
