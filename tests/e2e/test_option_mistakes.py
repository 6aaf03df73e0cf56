"""Options as people type them, and the warning for those that match nothing."""

import json
from pathlib import Path

import pytest
from support.events import SCHED_WAKING, TICK
from support.perfdata import USUAL_PARTS, Part, PerfData
from support.recordings import recording
from support.runner import kstrace, run_script, write_script
from support.samples import sampled
from support.tracedat import Trace

SECOND = 10**9


@pytest.fixture
def path():
    trace = Trace(cpus=6)
    trace.comms.update({7: "sh", 8: "hackbench", 9: "systemd-journal", 10: "a, b"})
    for n, (cpu, pid) in enumerate([(0, 7), (1, 8), (2, 8), (5, 9), (5, 10)]):
        trace.add(TICK(n=n), ts=(10 + n) * SECOND, cpu=cpu, pid=pid)
    return trace.add(SCHED_WAKING(pid=99), ts=15 * SECOND, cpu=1, pid=8).write()


TASKS = "the trace's events are from tasks named hackbench, "
THREADS = "8 (hackbench), 7 (sh), 9 (systemd-journal), 10 (a, b)"


@pytest.mark.parametrize(
    ("options", "start", "end"),
    [
        ("-C 4", "-C 4; the trace's events are on CPUs 0-2, 5", ""),
        ("-C 0 -e sched_waking", "-C 0; the trace's selected events are on CPU 1", ""),
        ("--time 1,2", "--time 1,2;", "are between 10.000000000 and 15.000000000"),
        ("--time 10.1,10.2", "--time 10.1,10.2;", "are between 10.000000000 and 15.000000000"),
        ("--time 1%-2%", "--time;", "are between 10.000000000 and 15.000000000"),
        ("--tid 99", "--tid 99;", f"are from tid {THREADS}"),
        ("-c hackbnech", f"-c hackbnech; {TASKS}", "; did you mean hackbench?"),
        ("-c systemd-journald", "-c systemd-journald;", "; did you mean systemd-journal?"),
        ("-C 0 -c hackbench", "-C 0 -c hackbench together", "each option matches some"),
        ("-C 0 --filter n>9", "--filter n>9", "n>9"),
    ],
)
def test_a_filter_that_matches_nothing(options, start, end, path):
    result = kstrace("script", *options.split(), path)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"kstrace: warning: no event matches {start}")
    assert line.endswith(end)


def test_pid_in_a_trace_dat_is_said_to_select_one_thread(path):
    notice, mismatch = kstrace("script", "--pid", "99", "-C", "0", path).stderr.splitlines()
    assert "has no process ids, so --pid selects only the thread with that id" in notice
    assert mismatch.endswith(f"--pid 99; the trace's events are from pid {THREADS}")
    assert kstrace("script", "--tid", "8", path).stderr == ""


@pytest.mark.parametrize(
    ("heading", "warns"),
    [
        ("app-7 [000] d..2.", True),
        ("app-7 (    7) [000] d..2.", False),
        ("app 7 [000]", True),
        ("app 7/7 [000]", False),
    ],
)
def test_pid_in_text_needs_a_column_of_processes(heading, warns):
    Path("a.txt").write_text(f"{heading} 1.000000: test:tick: n=1\n")
    result = kstrace("script", "--pid", "7", "a.txt")
    assert (len(result.lines), "has no process ids" in result.stderr) == (1, warns)


def test_each_option_that_matches_nothing_is_named(path):
    first, second = kstrace("script", "-C", "4", "--tid", "1", path).stderr.splitlines()
    assert ("-C 4;" in first, "--tid 1;" in second) == (True, True)


def test_every_command_warns_and_keeps_its_result(path):
    script = write_script("def trace_end(): print('end')")
    ran = kstrace("script", "-s", script, "-C", "4", path)
    info = kstrace("info", "--json", "-C", "4", path)
    converted = kstrace("convert", "--to", "ctf", "-o", "out", "-C", "4", path)
    failed = kstrace("script", "-s", "block-latency", "-C", "4", path, status=1)
    assert (ran.lines, json.loads(info.stdout)["events"]) == (["end"], 0)
    assert all("CPUs 0-2, 5" in each.stderr for each in (ran, info, converted, failed))


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("def test__tick(n): raise SystemExit", 0),
        ("def test__tick(n): 1 / 0", 1),
        ("def trace_begin(): raise SystemExit", 0),
        ("def trace_end(): pass", 0),
    ],
)
def test_no_warning_if_an_event_matches(source, status, path):
    assert "matches" not in run_script(source, "-C", "0,4", path, status=status).stderr


def test_a_recording_without_cpu_numbers():
    data = PerfData()
    data.sample(data.counter(parts=USUAL_PARTS & ~Part.CPU), time=1)
    assert "have no CPU number" in kstrace("info", "-C", "0", data.write()).stderr


def test_a_pipe_cannot_be_read_again_for_details():
    data = PerfData()
    data.sample(data.counter(), time=1)
    result = kstrace("script", "-C", "3", "-", input=data.write(pipe=True).read_bytes())
    assert result.stderr == "kstrace: warning: no event matches -C 3\n"


@pytest.mark.parametrize(
    ("options", "ticks"),
    [
        (["-c", "sh, hackbench"], [0, 1, 2]),
        (["-c", "a, b"], [4]),
        (["-C", " 0 , 2"], [0, 2]),
        (["--tid", "7, 9-10"], [0, 3, 4]),
        (["-e", "sched_waking, tick", "--time", "13, 14"], [3, 4]),
    ],
)
def test_lists_may_have_spaces(options, ticks, path):
    result = run_script("def test__tick(n): print(n)", *options, path)
    assert (result.lines, result.stderr) == ([str(n) for n in ticks], "")


def test_a_name_in_a_list_may_have_outer_spaces():
    trace = Trace().add(TICK(n=1), ts=1, pid=5).add(TICK(n=2), ts=2, pid=6)
    trace.comms.update({5: "sh", 6: "a b "})
    assert run_script("def test__tick(n): print(n)", "-c", "sh,a b ", trace.write()).lines == [
        "1",
        "2",
    ]


@pytest.mark.parametrize("options", ["--for", "--per", "--sym /", "--re=pages", "--fi n<9"])
def test_abbreviations_survive_newer_options(path, options):
    result = run_script("def test__tick(n): print(n)", *options.split(), path)
    assert result.lines == ["0", "1", "2", "3", "4"]


def test_an_abbreviation_means_the_older_option(path):
    assert run_script("def test__tick(n): print(n)", "--fi", "n == 3", path).lines == ["3"]
    kstrace("script", "--ti", "7", path, status=2)


@pytest.mark.parametrize("command", ["script", "info", "sql .tables", "export-to-jsonl"])
def test_a_vmlinux_is_only_for_a_perf_data(command, path):
    assert "-k is used only for a perf.data" in kstrace(*command.split(), "-k", path, path).stderr


def test_every_command_selects_samples_by_function_and_so_does_a_baseline():
    *options, data = sampled(("main;parse", 10), ("main;hash", 200))
    options += ["-S", "parse", "--dsos", "[kernel.kallsyms]", "--json", data]
    assert json.loads(kstrace("info", *options).stdout)["events"] == 1
    profile = json.loads(kstrace("profile", "--baseline", data, *options).stdout)
    assert (profile["total"], profile["baseline"]["total"]) == (10, 10)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("script --header=x", "--header takes no value"),
        ("info --js=1", "--js takes no value"),
        ("profile --srcline=yes", "--srcline takes no value"),
        ("info --ti 7", "--ti is ambiguous: --tid, --time"),
        ("info --tea", "unknown option --tea"),
        ("info -z", "unknown option -z"),
    ],
)
def test_a_wrong_option_is_told_from_an_unknown_one(words, message, path):
    result = kstrace(*words.split(), path, status=2)
    assert result.stderr.splitlines()[0] == f"kstrace: {message}"


@pytest.mark.parametrize("words", [["my.perf.data"], ["-i", "my.perf.data"]])
@pytest.mark.parametrize("source", ["def trace_end(): pass", "import perf\nperf.session\n"])
def test_a_trace_among_the_scripts_arguments(source, words):
    Path("mine.py").write_text(source)
    Path("my.perf.data").symlink_to(recording("sched.dat"))
    command = "script", "-s", "mine.py", "--symfs", ".", "--"
    hint = "to read my.perf.data, put it before --"

    assert hint in kstrace(*command, *words, status=1).stderr
    Path("trace.dat").symlink_to(recording("sched.dat"))
    assert hint in kstrace(*command, *words).stderr
    assert hint not in kstrace(*command, "--baseline", "my.perf.data").stderr
