"""What holds for every ready-made analysis."""

import importlib
import json
import re
import shlex
import unicodedata
from pathlib import Path

import pytest
from support.analyses import (
    FORMATS,
    Story,
    analyze,
    enter_everything,
    figures,
    leave_everything,
    one_pair,
)
from support.events import SYS_ENTER, SYS_EXIT, TICK
from support.recordings import recording
from support.runner import kstrace

OPTIONS = {
    "block-latency": [],
    "flame": ["--off-cpu"],
    "function-profile": [],
    "irq-latency": [],
    "syscall-latency": [],
    "wakeup-latency": [],
}
every_analysis = pytest.mark.parametrize("name", OPTIONS)
every_output = pytest.mark.parametrize(
    "name, option, file",
    [
        ("flame", "-o", "out.html"),
        ("wakeup-latency", "--plot", "out.png"),
        ("wakeup-latency", "--session", "out.json"),
    ],
)
FULL = "kstrace: standard output: cannot write: No space left on device"


def total(report, unit="ns"):
    return report.get("functions", [report])[0][f"total_{unit}"]


@every_analysis
def test_is_listed_and_has_help_without_a_trace(name):
    (line,) = [line for line in kstrace("script", "-l").lines if line.startswith(f"{name} ")]
    text = analyze(name, [], "--help").stdout
    assert line.split(None, 1)[1] in text
    assert "--json" in text
    assert "--nonsense" in analyze(name, one_pair(), "--nonsense", status=2).stderr


@every_analysis
@pytest.mark.parametrize("kind", FORMATS)
def test_forgets_open_entries_at_a_gap_and_reports_it(name, kind):
    story = one_pair(kind)
    enter_everything(story, 3_000_000_000)
    # Another CPU's loss cannot have ended an interrupt or a call on this one.
    cpu = 0 if name in ("irq-latency", "function-profile") else 1
    story.lose(4_000_000_000, 17, cpu=cpu)
    story.add(4_000_000_000, TICK(), cpu=cpu)
    leave_everything(story, 9_000_000_000)

    report = figures(name, story, *OPTIONS[name])

    assert total(report) == 2_000_000_000
    # A switch-in without a sleep is nothing unusual for flame: the task was preempted.
    assert report["unmatched"] == {"entries": 1, "exits": 0 if name == "flame" else 1}
    assert report["lost"] == {"gaps": 1, "events": 17, "gaps_of_unknown_size": 0}
    result = analyze(name, story, *OPTIONS[name])
    assert "Unmatched: 1 entry" in result.stdout + result.stderr
    assert "The recording lost 17 events in 1 gap." in result.stdout + result.stderr


@every_analysis
def test_a_clock_that_is_not_time_is_never_shown_as_seconds(name):
    story = one_pair(clock="counter")
    result = analyze(name, story, *OPTIONS[name])
    assert "2000000000" in result.stdout
    assert "counter, is not time" in result.stdout + result.stderr
    assert not re.search(r"\d +[num]?s\b", result.stdout)
    text = analyze(name, story, "--json", *OPTIONS[name]).stdout
    assert total(json.loads(text), "ticks") == 2_000_000_000
    assert '_ns"' not in text


@every_analysis
def test_missing_events_give_the_record_command(name):
    result = analyze(name, recording("probes.dat"), "--json", *OPTIONS[name], status=1)
    commands = [shlex.split(line) for line in result.stderr.splitlines()[1:]]
    assert (result.stdout, commands[0][:2]) == ("", ["trace-cmd", "record"])
    assert {
        "block-latency": "-e block:block_rq_issue -e block:block_rq_complete",
        "flame": "-T -e sched:sched_switch",
        "function-profile": "-p function_graph",
        "irq-latency": "-e irq:irq_handler_* -e irq:softirq_*",
        "syscall-latency": "-e raw_syscalls:sys_enter -e raw_syscalls:sys_exit",
        "wakeup-latency": "-e sched:sched_waking -e sched:sched_switch",
    }[name] in " ".join(commands[0])


@every_analysis
def test_all_but_wakeup_latency_read_the_trace_once(name):
    data = one_pair("perf.data").file.to_bytes(pipe=True)
    if name == "wakeup-latency":
        (line,) = analyze(name, ["-i", "-"], input=data, status=1).stderr.splitlines()
        assert "save it to a file" in line
        return
    assert total(figures(name, ["-i", "-"], *OPTIONS[name], input=data)) == 2_000_000_000


@every_analysis
def test_a_damaged_trace_gives_the_figures_of_its_intact_part(name):
    story = one_pair()
    story.file.ring().end_page()
    story.add(3_000_000_000, TICK())
    (path,) = story.write()
    content = bytearray(path.read_bytes())
    commit = story.file.extents["", 0][-1].start + 8
    content[commit : commit + 3] = b"\xff\xff\x7f"
    path.write_bytes(content)
    report = figures(name, path, *OPTIONS[name], status=3)
    assert (total(report), report["status"]) == (2_000_000_000, "damaged")


def cells(text):
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in text)


@pytest.mark.parametrize("name", ["irq-latency", "syscall-latency", "wakeup-latency", "flame"])
def test_control_characters_in_a_name_do_not_reach_the_terminal(name):
    story = one_pair(task="\x1b[2J\n\r\t\x9b\u202e日")
    text = analyze(name, story, *OPTIONS[name]).stdout
    assert r"\x1b[2J\n\r\t\x9b\u202e日" in text
    assert text.replace("\n", "").isprintable()
    if name != "flame":
        lines = text.splitlines()
        row = next(index for index, line in enumerate(lines) if "日" in line)
        assert cells(lines[row]) == lines[row - 1].index("worst") + len("worst")


def test_odd_names_keep_a_real_table_aligned():
    text = analyze("wakeup-latency", recording("odd-names.dat"), "--top", "0").stdout
    _, *table = text.split("\n\n")[1].splitlines()
    assert len(table) == 1 + len(figures("wakeup-latency", recording("odd-names.dat"))["tasks"])
    assert len({cells(line) for line in table}) == 1
    assert text.replace("\n", "").isprintable()


@every_output
def test_an_output_is_replaced_only_with_force(name, option, file):
    story = one_pair()
    Path(file).write_text("mine")
    assert "--force" in analyze(name, story, option, file, status=1).stderr
    assert Path(file).read_text() == "mine"
    assert "no directory" in analyze(name, story, option, f"missing/{file}", status=1).stderr
    assert "must end in" in analyze(name, story, option, "trace.dat", "--force", status=2).stderr
    analyze(name, story, option, file, "--force")
    assert Path(file).stat().st_size > 500
    assert {path.name for path in Path().iterdir()} == {file, "trace.dat"}


@every_output
def test_an_output_that_cannot_be_finished_leaves_nothing(name, option, file):
    if option == "--plot":
        importlib.import_module("matplotlib.font_manager")  # which writes its cache while it can
    result = analyze(name, one_pair(), option, file, status=1, room=200)
    assert result.stderr.splitlines()[-1] == f"{name}: cannot write {file}: File too large"
    assert "Traceback" not in result.stderr
    assert [path.name for path in Path().iterdir()] == ["trace.dat"]


@pytest.mark.parametrize("name", [*OPTIONS, "export-to-jsonl"])
@pytest.mark.parametrize("unbuffered", [None, "1"], ids=["at the end", "midway"])
def test_a_full_stdout_is_one_line_and_a_closed_one_none(name, unbuffered, closed_pipe):
    arguments = name, one_pair(), *OPTIONS.get(name, [])
    env = {"PYTHONUNBUFFERED": unbuffered}
    notes = analyze(*arguments).stderr
    with open("/dev/full", "wb") as full:
        assert analyze(*arguments, stdout=full, env=env, status=1).stderr == f"{notes}{FULL}\n"
    assert analyze(*arguments, stdout=closed_pipe, env=env).stderr == notes


@pytest.mark.parametrize("name", ["flame", "export-to-sqlite", "export-to-postgresql"])
def test_help_to_a_full_stdout_is_one_line(name):
    with open("/dev/full", "wb") as full:
        assert analyze(name, [], "--help", stdout=full, status=1).stderr == f"{FULL}\n"


@pytest.mark.parametrize("option", ["-C1", "--tid=7"])
def test_a_filter_does_not_split_pairs(option):
    story = Story(names={7: "worker"})
    story.add(0, SYS_ENTER(), cpu=0, pid=7)
    story.wake(10, 7, cpu=0)
    story.switch(40, 0, 7, cpu=1)
    story.add(50, SYS_EXIT(), cpu=1, pid=7)
    arguments = [option, *story.write()]
    assert total(figures("syscall-latency", arguments)) == 50
    assert total(figures("wakeup-latency", arguments)) == 30


def test_a_filter_may_name_a_field_of_the_events():
    story = Story(names={7: "worker"})
    for start, number in (0, 1), (100, 2):
        story.add(start, SYS_ENTER(id=number), pid=7)
        story.add(start + 10 * number, SYS_EXIT(id=number), pid=7)
    assert total(figures("syscall-latency", ["--filter", "id == 2", *story.write()])) == 20
    assert total(figures("syscall-latency", ["--filter", "duration < 15", *story.write()])) == 10


@every_analysis
def test_missing_events_may_be_the_filters_doing(name):
    result = analyze(name, ["-C3", *one_pair().write()], *OPTIONS[name], status=1)
    assert "events selected by -C" in result.stderr and "record" not in result.stderr
