"""Text that a mail program has wrapped gives the events of the whole lines."""

import lzma
import subprocess
import textwrap
from functools import partial
from pathlib import Path

import pytest
from support.recordings import recording
from support.runner import kstrace, printed_by
from support.texts import calls_of_text

DATA = Path(__file__).parents[1] / "data"
JOINED = "as by a mail program, and were joined again"
SWITCH = (
    "sched_switch: prev_comm=Web Content prev_pid=7 prev_prio=120 prev_state=S ==> "
    "next_comm=sh next_pid=9 next_prio=120"
)


def fold(text, width, options="-s"):
    command = ["fold", options, f"-w{width}"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def drop_blanks(text, width):
    fill = partial(textwrap.fill, expand_tabs=False, replace_whitespace=False)
    return "".join(
        fill(line, width, break_long_words=False, break_on_hyphens=False) + "\n"
        for line in text.splitlines()
    )


def quote(text, width):
    return textwrap.indent(drop_blanks(text, width), "> ").replace("\n", "\r\n")


def line(number, body):
    return f"{'sh-9':>22} [001] d..1.    10.{number:06}: {body}\n"


def head(text):
    text = text if isinstance(text, str) else text.decode()
    return "".join(text.splitlines(keepends=True)[:200])


def perf_script(name, *options):
    return printed_by("perf", "script", *options, "-i", recording(f"recorded/{name}.perf.data"))


TEXTS = {
    "kernel": lambda: lzma.decompress((DATA / "request.txt.xz").read_bytes()),
    "trace-cmd": lambda: printed_by("trace-cmd", "report", DATA / "request.dat"),
    "trace-cmd -l": lambda: printed_by("trace-cmd", "report", "-l", DATA / "request.dat"),
    "stacks": lambda: printed_by("trace-cmd", "report", DATA / "stacks.dat"),
    "system calls": lambda: recording("twins/mixed.txt").read_text(),
    "perf": lambda: perf_script("sched"),
    "perf's samples": lambda: perf_script("samples", "-G"),
    "perf's callchains": lambda: perf_script("stacks"),
}


def events(text):
    Path("trace.txt").write_text(text)
    return kstrace("script", "trace.txt")


@pytest.mark.parametrize("tool", TEXTS)
def test_each_tools_text_at_many_widths(tool):
    text = head(TEXTS[tool]())
    whole = events(text)
    assert whole.stdout and JOINED not in whole.stderr
    for wrap in fold, drop_blanks, quote:
        for width in 40, 57, 72, 76, 80:
            read = events(wrap(text, width))
            assert read.stdout == whole.stdout, (wrap, width)
            assert JOINED in read.stderr and "not events" not in read.stderr


def test_a_terminal_breaks_inside_words():
    text = head(TEXTS["kernel"]())
    assert events(fold(text, 80, "-b")).stdout == events(text).stdout


@pytest.mark.parametrize("wrap", [fold, drop_blanks])
def test_a_break_at_each_blank(wrap):
    for width in range(40, 130, 7):
        read = calls_of_text(wrap(line(1, SWITCH) + line(2, SWITCH), width))
        assert [(call.fields["prev_comm"], call.fields["next_pid"]) for call in read] == [
            ("Web Content", 9)
        ] * 2


def test_the_only_break_is_inside_a_name():
    wakeup = line(2, "sched_wakeup: comm=Web Content pid=7 prio=120 target_cpu=001")
    text = drop_blanks(line(1, "mine: a=1") + wakeup, 76)
    assert text.count("\n") == 3 and "comm=Web\nContent" in text
    read = calls_of_text(text)
    assert read[1].fields["comm"] == "Web Content"
    assert JOINED in read.stderr


def test_a_newline_in_a_name_beyond_any_mails_margin_stays():
    read = calls_of_text(line(1, SWITCH.replace("next_comm=sh", "next_comm=a\nb")))
    assert read[0].fields["next_comm"] == "a\nb"


def test_the_first_long_line_comes_late_and_lines_keep_their_numbers():
    short = "".join(line(number, "mine: a=1") for number in range(6000))
    long = "".join(line(6000 + n, f"mine: a=2 b={'x' * 20} c={n}") for n in range(3))
    text = fold(short + long, 72) + "\n$ exit\n"
    read = calls_of_text(text)
    assert len(read) == 6003
    assert read[-1].fields == {"a": 2, "b": "x" * 20, "c": 2}
    assert f"line {len(text.splitlines())} is not an event" in read.stderr


def test_a_prompt_after_the_longest_line_is_no_part_of_it():
    read = calls_of_text(line(1, "mine: a=1") + line(2, "mine: a=22") + "$ exit\n")
    assert [call.fields for call in read] == [{"a": 1}, {"a": 22}]


def test_a_graph_needs_its_indentation():
    text = head(recording("twins/funcgraph.txt").read_text())
    assert events(fold(text, 64)).stdout == events(text).stdout
    assert "wrapping removed the indentation of" in events(drop_blanks(text, 64)).stderr
