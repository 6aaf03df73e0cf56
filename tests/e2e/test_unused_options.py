"""An option that can have no effect gives a warning, and one that has its effect gives none."""

import json

import pytest
from support.analyses import one_pair
from support.formats import EventFormat
from support.recordings import DATA
from support.runner import kstrace, python, write_script
from support.samples import sampled
from support.tracedat import Trace

PROCESS_MAPS = 10
BRIEFLY = ("-e", "tick", "--duration", "1ms")


@pytest.fixture
def traces():
    """The arguments that each word in capitals stands for."""
    with open("trace.txt", "w") as text:
        text.write("sh-7 [000] ..... 1.000000: tick: n=1\n")
    return {
        "DAT": one_pair().write(),
        "MAPS": [one_pair().file.option(PROCESS_MAPS, "7 0 sh\n").write("maps.dat")],
        "PERF": sampled(("main;parse", 10)),
        "TEXT": ["trace.txt"],
        "REQUEST": ["--marker", "*", DATA / "request.dat"],
        "SCRIPT": ["-s", write_script("def trace_end(): pass")],
    }


def warnings_of(words, traces):
    result = kstrace(*(each for word in words.split() for each in traces.get(word, [word])))
    return [line.split("warning: ")[1] for line in result.stderr.splitlines() if "warning" in line]


@pytest.mark.parametrize(
    ("words", "start"),
    [
        ("script --reader libtracecmd PERF", "--reader is used only for a trace.dat"),
        ("script --formats missing DAT", "--formats is used only for a text trace"),
        ("script --symfs . DAT", "--symfs is used only for a perf.data, or"),
        ("script --inline TEXT", "--inline is used only for a perf.data, or"),
        ("script --no-inline TEXT", "--no-inline has no effect on the frames that trace.txt"),
        ("script -G -S work DAT", "-G leaves out the stacks by which -S"),
        ("script --srcline DAT", "--srcline is used only for a perf.data, or"),
        ("script --srcline --format trace-cmd PERF", "--srcline has no effect on this format"),
        ("script --show-task-events DAT", "only a perf.data has the records"),
        ("script --show-on-off-events PERF", "--show-on-off-events has no effect without"),
        ("script --full-source-path PERF", "--full-source-path has no effect without"),
        ("script -N -O parent DAT", "-O parent, tailprint and depth have no effect"),
        ("script --perf-values DAT", "--perf-values has no effect without -s"),
        ("script --force SCRIPT DAT", "only a ready-made script gets --force"),
        ("script -l -e tick", "--event has no effect on -l without a trace"),
        ("script -l --live", "--live has no effect on -l"),
        ("script -g python --inline PERF", "--inline has no effect on -g"),
        ("info --srcline PERF", "--srcline has no effect on info"),
        ("convert --to ctf -o out --inline PERF", "--inline has no effect on this format"),
        ("convert --to dat -o out --srcline PERF", "--srcline has no effect on this format"),
        ("convert --to perfetto -o out --srcline PERF", "--srcline has no effect on this format"),
        ("export-to-jsonl --srcline PERF", "--srcline has no effect on this script"),
        ("export-to-sqlite DAT out.db calls --no-calls", "`calls` has no effect with --no-calls"),
        ("profile --srcline PERF", "--srcline has no effect on profile; use --sort srcline"),
        ("profile PERF --children --compare self --baseline perf.data", "--children has no"),
        ("syscall-latency --json --top 1 DAT", "--top has no effect with --json"),
        ("flame --top 3 PERF", "--top has no effect on folded stacks"),
        ("flame --no-period DAT", "--no-period has no effect on function_graph stacks"),
        ("flame --no-period --off-cpu DAT", "--no-period has no effect on off-cpu stacks"),
        ("critical-path --top 3 REQUEST", "--top has no effect without --baseline"),
        ("critical-path --json --min-percent 5 REQUEST", "--min-percent has no effect with"),
    ],
)
def test_an_option_without_effect(words, start, traces):
    assert sum(each.startswith(start) for each in warnings_of(words, traces)) == 1


@pytest.mark.parametrize(
    "words",
    [
        "script --reader pages --symfs . --inline --srcline MAPS",
        "script --formats trace.dat -i trace.txt -i trace.dat",
        "script --full-source-path -F +srcline --show-task-events PERF",
        "script --perf-values SCRIPT DAT",
        "convert --to pprof -o out --inline --srcline PERF",
        "flame --inline --no-period --top 3 -o out.html PERF",
        "syscall-latency --json --top 0 DAT",
    ],
)
def test_an_option_with_its_effect(words, traces):
    assert [each for each in warnings_of(words, traces) if " --" in f" {each}"] == []


def test_the_list_of_scripts_takes_one_trace(traces):
    assert "unexpected argument" in kstrace("script", "-l", "trace.dat", "x", status=2).stderr


def test_the_arguments_of_open(traces):
    source = "import kstrace; kstrace.open('trace.dat', symfs='.', formats='.', srcline=True)"
    messages = python("-c", source).stderr
    assert messages.count("TraceWarning") == 3
    assert all(f"--{name} is used only" in messages for name in ("symfs", "formats", "srcline"))
    source = "import kstrace; kstrace.open('trace.txt', inline=False)"
    assert "--no-inline has no effect" in python("-c", source).stderr


def test_a_baseline_gets_perfs_values_too():
    path = Trace().add(EventFormat("test:signed", "int n")(n=-1), 1).write()
    script = """
        from kstrace.analysis import Analysis
        analysis = Analysis("", keys=["n"])
        analysis.parse_options()
        trace_header = analysis.trace_header
        def test__signed(n): print([n, analysis.baseline_of("n", n)])
    """
    words = ["--perf-values", "-s", write_script(script), path, "--", "--baseline", path]
    assert json.loads(kstrace("script", *words).stdout) == [2**32 - 1] * 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--interval 1", "--interval is used only for a script with trace_interval()"),
        ("--stacks --srcline", "--srcline is used only for"),
        ("--reader pages", "--reader is used only for"),
        ("-g python", "--duration has no effect on -g"),
    ],
)
def test_live(tracefs, words, message):
    assert f"warning: {message}" in tracefs.run(*BRIEFLY, *words.split()).stderr


def test_a_live_trace_has_no_start_to_count_from(tracefs):
    result = tracefs.run(*BRIEFLY, "--reltime", "--time", "1,2", status=2)
    assert "--time cannot count from the start" in result.stderr
