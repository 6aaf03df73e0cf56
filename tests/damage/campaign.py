"""python3 -m damage.campaign FIRST[-LAST] [COMMAND...]

Runs those cases, or those of them that go through the commands, and sums up how they ended.
"""

from __future__ import annotations

import functools
import os
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.perfdata import Type
from support.runner import Result

from .anatomy import is_well_formed
from .cases import Case, make_case
from .commands import NAMES, NEEDS, Command, Outcome, available_commands, info
from .files import intact, is_compressed, parts_of, save

_PLACE = re.compile(r"\b(bytes?|line) \d+|this is text|is truncated|header, but no events")
_FROM_AN_ANALYSIS = re.compile(
    r"^(?!kstrace|export)[a-z-]+: (?!warning)|^kstrace: found no samples", re.MULTILINE
)


def _run(command: Command, file: str, data: bytes) -> Outcome:
    with tempfile.TemporaryDirectory() as directory:
        trace = Path(directory, "input")
        save(file, data, trace)
        return command(trace)


@functools.cache
def on_intact(file: str, command: Command) -> Outcome:
    run, events = _run(command, file, intact(file))
    assert run.status == 0 and events != 0, f"it fails on the intact {file}: {run.stderr}"
    return run, events


def _perf_header_excuse(case: Case) -> str | None:
    header = next(span for span in parts_of(case.file)["record header"] if case.at in span)
    if case.at - header.start < 4:
        return "a perf record with another type"
    is_sample = Type.SAMPLE in intact(case.file)[header.start : header.start + 4]
    if case.at - header.start >= 6 and not is_sample:
        return "a perf record that grew over the samples after it"
    return None


def _framing_excuse(case: Case) -> str | None:
    excuses = {
        "CPU table": "pages that belong to no CPU",
        "options": "an instance whose option has another id",
        "page header": "a page that ends after an earlier record",
        "record header": "a record that became padding, or grew over those after it",
    }
    hit = [excuse for part, excuse in excuses.items() if part in case.parts_hit()]
    if "options" in case.parts_hit() and "v6" not in case.file:
        return None  # version 7 also has a section for each instance
    return hit[0] if hit and is_well_formed(case.damaged()) else None


def _text_excuse(case: Case) -> str | None:
    if case.kind == "cut":
        return "text that ends early, which has no end marker"
    if "line end" in case.parts_hit():
        return "a line of text that took in the next"
    if case.new in (b"#", b"{") or b"# " in case.damaged()[case.at - 1 : case.at + 2]:
        return "a line of text that became a comment, or another event"
    return None


def _perfetto_excuse(case: Case) -> str | None:
    if not is_well_formed(case.damaged()):
        return None
    if case.kind == "cut":
        return "a Perfetto trace that ends between packets"
    hit = case.parts_hit()
    if hit & {"packet number", "bundle number"}:
        return "a bundle of another CPU or writer, whose first switch is skipped"
    if any(part.endswith((" tag", " size")) for part in hit) or "bundle content" in hit:
        return "a field of a Perfetto trace that became another, or grew over those after it"
    return None


def _excuse(case: Case) -> str | None:
    """Why no reader can tell that this damage cost events: what is left is a sound file."""
    if is_compressed(case.file):
        return None
    if case.file.endswith(".pftrace"):
        return _perfetto_excuse(case)
    if case.file.endswith(".txt"):
        return _text_excuse(case)
    is_open_ended = "pipe" in case.file or case.file.endswith("/data.0")
    if case.kind == "cut":
        starts = {span.start for span in parts_of(case.file).get("record header", ())}
        is_sound = is_open_ended and case.at in starts
        return "a pipe or a data.N that ends between records" if is_sound else None
    if case.parts_hit() == {"zstd data"}:
        return "zstd data without a checksum"
    if case.file.endswith(("data", "data.0")) and case.parts_hit() == {"record header"}:
        return _perf_header_excuse(case)
    return _framing_excuse(case) if case.file.endswith(".dat") else None


def _recognizable_size(file: str) -> int:
    """Perfetto has no magic number, so it takes a whole packet. tar's is late in its header."""
    if is_compressed(file):
        return 265 if file.endswith(".tar") else 10
    return parts_of(file)["trace tag"][1].start if file.endswith(".pftrace") else 1


def _judge_failure(case: Case, run: Result) -> str:
    if run.status == 1 and _FROM_AN_ANALYSIS.search(run.stderr):
        return "status 1, nothing left to analyze"
    assert re.search("input|: -: ", run.stderr), f"the file is not named: {run.stderr}"
    if case.kind == "cut" and case.at >= _recognizable_size(case.file):
        assert _PLACE.search(run.stderr), f"the place is not named: {run.stderr}"
    return "status 1, refused" if run.status == 1 else "status 3, damage named"


def judge(case: Case, command: Command) -> str:
    """Runs a case and names its outcome. A broken promise is an AssertionError."""
    intact_run, expected = on_intact(case.file, command)
    run, events = _run(command, case.file, case.damaged())
    assert run.status in (0, 1, 3), f"status {run.status}: {run.stderr}"
    assert "Traceback" not in run.stderr, run.stderr
    if run.status:
        return _judge_failure(case, run)
    if events is None:
        if run.raw_stdout == intact_run.raw_stdout:
            return "status 0, the same output"
        outcome = judge(case, info)
        assert outcome.startswith("status 0"), f"another output, but info has {outcome}"
        return outcome
    if events >= expected and (case.kind != "cut" or is_compressed(case.file)):
        return "status 0, no event lost"
    if re.search(r"(input|-): .*not (an event|events)", run.stderr):
        return "status 0, lines of text named as no events"
    if re.search(r"(input|-): .*(does not know the types|events are skipped: the)", run.stderr):
        return "status 0, events named as skipped"
    assert _excuse(case), f"status 0 with {events} of {expected} events: {run.stderr}"
    return f"status 0, events lost unseen: {_excuse(case)}"


def _try(commands: dict[str, Command], case: Case) -> str:
    if case.command not in commands:
        return f"SKIPPED: {case.command} needs {NEEDS[case.command]}"
    try:
        return judge(case, commands[case.command])
    except (AssertionError, OSError, ValueError) as failure:
        print(f"{case}\n    {str(failure).strip()[-1500:]}\n", flush=True)
        return "FAILED"


def main(numbers: str, *chosen: str) -> int:
    first, _, last = numbers.partition("-")
    cases = map(make_case, range(int(first), int(last or first) + 1))
    with available_commands() as commands, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        if absent := set(chosen) - set(commands):
            sys.exit(f"cannot run {', '.join(absent)}; there are {', '.join(commands)}")
        cases = (case for case in cases if case.command in (chosen or NAMES))
        outcomes = Counter(pool.map(functools.partial(_try, commands), cases))
    for outcome, count in outcomes.most_common():
        print(f"{count:6} {outcome}")
    return 1 if outcomes["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
