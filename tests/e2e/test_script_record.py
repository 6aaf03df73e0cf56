"""kstrace script record, with stand-ins for the recorders, and kstrace script report.

tests/guest/recording.py runs the real recorders.
"""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
from support import manual
from support.analyses import one_pair
from support.perfdata_oracle import PERF_EXEC_PATH, perf
from support.recordings import recording
from support.runner import ROOT, kstrace

BOTH = ("trace-cmd", "perf")


def record(words, installed=BOTH, events=None, status=0):
    """The stand-ins print their name and arguments, one on a line, and exit with 0."""
    Path("bin").mkdir(exist_ok=True)
    for name in installed:
        Path("bin", name).write_text(f'#!/bin/sh\nprintf "%s\\n" {name} "$@" $PERF_EXEC_PATH\n')
        Path("bin", name).chmod(0o755)
    for event in events or ():
        Path("tracefs/events", *event.split(":")).mkdir(parents=True)
    env = {"PATH": os.path.abspath("bin"), "KSTRACE_TRACEFS": "tracefs"}
    return kstrace("script", "record", *shlex.split(words), env=env, status=status)


LOCKS = "-e lock:contention_begin -e lock:contention_end"


@pytest.mark.parametrize(
    "words, installed, command",
    [
        ("lock-contention", BOTH, f"trace-cmd record {LOCKS} -T"),
        (
            "lock-contention -- sh -c 'a b'",
            ["perf"],
            f"perf record -o perf.data -a {LOCKS} -g -- sh -c 'a b'",
        ),
        (
            "lock-contention --with perf -o x ls -l",
            BOTH,
            f"perf record -o x -a {LOCKS} -g -- ls -l",
        ),
        ("page-faults -- make", BOTH, "perf record -o perf.data -e page-faults -c 1 -d -- make"),
        ("page-faults --with=trace-cmd", BOTH, "trace-cmd record -e 'exceptions:page_fault_*'"),
        ("function-profile sleep 1", BOTH, "trace-cmd record -p function_graph -- sleep 1"),
        ("flame -p 1", BOTH, "perf record -o perf.data -p 1 -F 999 -g"),
    ],
)
def test_the_recorder_and_its_arguments(words, installed, command):
    assert record(words, installed).lines == shlex.split(command)


EXAMPLES = [
    line.partition("script record ")[2]
    for page in manual.PAGES
    for line in manual.indented_commands(page)
    if line.startswith("sudo kstrace script record ")
]


@pytest.mark.parametrize("words", EXAMPLES)
def test_the_manuals_examples_pass_their_command_on(words):
    command = shlex.split(words.partition(" -- ")[2])
    assert record(words).lines[-len(command) :] == command


@pytest.mark.parametrize(
    "name", [path.stem for path in ROOT.glob("scripts/*.py") if "export" not in path.stem]
)
def test_every_analysis_says_what_to_record(name):
    (line,) = record(f"{name} --dry-run").lines
    assert re.match(r"(perf|trace-cmd) record .*(-e \S|-p function_graph|-F 999)", line)


@pytest.mark.parametrize(
    "source",
    [
        "'''Mine.\n\nRecord: a:x, b:y.\n'''\nimport sys\n\n",
        '"""Mine.\n\n    Record:  a:x, b:y.\n"""\n',
        '"""Mine.\n\nRecord:\n    a:x,\n    b:y\n"""\n',
        '"""Record: a:x, b:y."""\n',
    ],
    ids=["single quotes", "spacing", "list", "one line"],
)
def test_the_paragraph_as_people_type_it(source):
    Path("mine.py").write_text(source)
    result = record("mine.py", events=["a:x", "b:y"])
    assert result.lines == shlex.split("trace-cmd record -e a:x -e b:y")


def test_an_empty_paragraph_names_no_events():
    Path("mine.py").write_text('"""Mine.\n\nRecord: \n"""\n')
    assert 'no "Record:" paragraph' in record("mine.py", status=2).stderr


def test_a_script_of_ones_own_and_events_that_the_kernel_lacks():
    Path("mine.py").write_text('"""Mine.\n\nRecord: a:x,\nb:y_*, c:z.\n"""\n', newline="\r\n")
    result = record("mine.py", events=["a:x", "b:y_1"])
    assert result.lines == shlex.split("trace-cmd record -e a:x -e b:y_*")
    assert "this kernel lacks c:z" in result.stderr


@pytest.mark.parametrize(
    "words, installed, message",
    [
        ("", BOTH, "the name of a script must follow"),
        ("nothing", BOTH, "cannot find the script nothing"),
        ("markers", ["perf"], "perf cannot record ftrace:print"),
        ("flame --with ftrace", BOTH, "--with takes trace-cmd or perf"),
        ("flame --with perf", ["trace-cmd"], "perf is not installed"),
        ("flame", [], "neither is installed"),
        ("export-to-jsonl", BOTH, 'no "Record:" paragraph'),
        ("lock-contention", BOTH, "this kernel has no event lock:contention_begin"),
    ],
)
def test_mistakes(words, installed, message):
    result = record(words, installed, events=["sched:sched_switch"], status=2)
    assert message in result.stderr and not result.stdout


def test_perfs_scripts():
    perf("--version")
    futex = "-e syscalls:sys_enter_futex -e syscalls:sys_exit_futex"
    assert (
        record("futex-contention -- ls").lines == f"perf record {futex} -o perf.data -- ls".split()
    )
    assert record("futex-contention --with trace-cmd").lines == f"trace-cmd record {futex}".split()
    assert "would split" in record("futex-contention -- sh -c 'a b'", status=2).stderr
    assert "only perf" in record("stackcollapse --with trace-cmd", status=2).stderr

    trace = recording("syscalls.perf.data")
    script = PERF_EXEC_PATH / "scripts/python/syscall-counts.py"
    theirs = perf("script", "-i", trace, "-s", script, "workload").decode()
    ours = kstrace("script", "report", "syscall-counts", "workload", "-i", trace).stdout
    counts = [re.findall(r"(?m)^\S+ +(\d+)$", text) for text in (ours, theirs)]
    assert "for workload" in ours and sorted(counts[0]) == sorted(counts[1]) != []


def test_report_of_a_ready_made_script():
    one_pair().write()
    report = json.loads(kstrace("script", "report", "block-latency", "--json").stdout)
    assert report["total_ns"] == 2 * 10**9
    assert "usage: kstrace script report" in kstrace("script", "report", "--help").stdout


def test_a_trace_may_be_called_record():
    Path(one_pair().write()[0]).rename("record")
    assert len(kstrace("script", "record", "-G", "-e", "sched_switch").lines) == 2
