"""kstrace NAME [options] [TRACE], and the list and the help of the ready-made scripts."""

import json
import sqlite3
from pathlib import Path

import pytest
from support.analyses import Story, one_pair, pick
from support.events import SYS_ENTER, SYS_EXIT
from support.recordings import recording
from support.runner import ROOT, kstrace, run_script

NAMES = sorted(path.stem for path in (ROOT / "scripts").glob("*.py"))


@pytest.fixture
def trace():
    story = Story(names={7: "reader", 8: "writer"})
    for ts, pid in (100, 7), (1000, 8):
        story.add(ts, SYS_ENTER(), pid=pid)
        story.add(ts + pid, SYS_EXIT(), pid=pid)
    return Path(story.write()[0]).rename("some.dat")


@pytest.mark.parametrize(
    "words",
    [
        "--json --tid 8 some.dat",
        "some.dat --tid=8 --top 1 --json",
        "--top 1 -cwriter --json some.dat",
        "--json -i some.dat -c writer",
        "-c writer some.dat -- --json",
    ],
)
def test_options_mix_in_any_order(trace, words):
    report = json.loads(kstrace("syscall-latency", *words.split()).stdout)

    assert pick(report["tasks"], "task", "total_ns") == [("writer", 8)]


def test_value_of_a_scripts_option_is_not_the_trace():
    (trace,) = one_pair().write()
    Path("worker").write_text("a file by the name of the task")

    report = json.loads(kstrace("wakeup-latency", "--task", "worker", trace, "--json").stdout)
    asleep = kstrace("flame", "--off-cpu", trace)
    kstrace("flame", "-o", "page.html", "--off-cpu", trace)

    assert pick(report["tasks"], "task", "total_ns") == [("worker", 2_000_000_000)]
    assert asleep.lines == ["worker;work 2000000000"]
    assert Path("page.html").exists()


def test_default_trace_and_standard_input(trace):
    piped = kstrace("syscall-latency", "--json", "-", input=trace.read_bytes())
    trace.rename("trace.dat")
    found = kstrace("syscall-latency", "--top", "1", "--json")

    assert json.loads(piped.stdout)["total_ns"] == json.loads(found.stdout)["total_ns"] == 15


def test_operands_after_the_trace_are_the_scripts(trace):
    for _ in range(2):
        kstrace("export-to-sqlite", "-f", trace, "out.db", "--tid", "7")

    rows = sqlite3.connect("out.db").execute("SELECT count(*) FROM raw_syscalls__sys_enter")
    assert rows.fetchall() == [(1,)]


@pytest.mark.parametrize("name", NAMES)
def test_help_has_both_kinds_of_options(name):
    text = kstrace(name, "--help").stdout

    assert (ROOT / f"scripts/{name}.py").read_text().split("\n")[0].strip('"') in text
    assert "--kallsyms FILE" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("syscall-latency --jsno some.dat", "unknown option --jsno\nSee `kstrace syscall-latency"),
        (
            "syscall-latency some.dat --jsno",
            "syscall-latency: error: unrecognized arguments: --jsno",
        ),
        ("syscall-latency some.dat --tid", "--tid needs a value"),
        ("syscall-latenc some.dat", "command 'syscall-latenc'; did you mean syscall-latency?"),
        ("mine.py some.dat", "run your own script with `kstrace script -s FILE`"),
        ("report some.dat", "`kstrace script TRACE` prints the events"),
        ("record -e sched", "`kstrace script record NAME`"),
        ("nonsense", "`kstrace --help` lists the commands"),
        ("script -s mine.pl some.dat", "mine.pl is a Perl script, and kstrace runs only Python"),
        ("script -s perl:mine some.dat", "is a Perl script"),
        (
            "script -e span:thread --filter duration>10ms some.dat",
            "64 bits, in nanoseconds, with no",
        ),
        (
            "script -e span:thread --filter duration>0.5 some.dat",
            "64 bits, in nanoseconds, with no",
        ),
        ("../python/flame some.dat", "unknown command"),
    ],
)
def test_mistakes(trace, words, message):
    assert message in kstrace(*words.split(), status=2).stderr


def test_file_of_the_same_name_is_not_run(trace):
    Path("syscall-latency").write_text("raise SystemExit(9)")

    assert kstrace("syscall-latency", trace).lines[0] == "By system call"


def test_lack_of_events_names_a_time_in_percent(trace):
    result = kstrace("syscall-latency", "--time", "30%-60%", trace, status=1)

    assert "among the events selected by --time" in result.stderr


def names(lines):
    return {line.split()[0] for line in lines}


def test_every_ready_made_script_has_help_without_a_trace():
    scripts = kstrace("script", "-l").lines
    assert len(scripts) >= 9
    for name, purpose in (line.split(None, 1) for line in scripts):
        result = kstrace("script", "-s", name, "--help")
        assert (purpose in result.stdout, result.stderr) == (True, ""), name


def test_help_does_not_open_the_trace_or_run_a_users_script():
    assert "--off-cpu" in kstrace("script", "-h", "-s", "flame", "missing.dat").stdout
    result = run_script("print('ran')", "--help")
    assert result.stdout == kstrace("script", "--help").stdout
    assert "-- --help" in result.stderr


@pytest.mark.parametrize(
    ("name", "usable"),
    [
        ("sched.dat", {"wakeup-latency", "irq-latency", "threads", "cpus", "critical-path"}),
        ("funcgraph.dat", {"function-profile", "flame", "threads", "cpus"}),
        ("syscalls.perf.data", {"syscall-latency"}),
        ("cpu-clock.perf.data", {"flame", "profile"}),
        ("stacks.dat", {"flame", "profile", "wakeup-latency", "threads", "cpus", "critical-path"}),
        ("empty.dat", set()),
    ],
)
def test_the_list_of_scripts_for_a_trace(name, usable):
    everything = names(kstrace("script", "-l").lines)
    exporters = {script for script in everything if script.startswith("export-")}
    result = kstrace("script", "-l", "-i", recording(name))
    assert names(result.lines) == usable | exporters
    lacking = names(line for line in result.stderr.splitlines() if " needs " in line)
    assert lacking == everything - usable - exporters
