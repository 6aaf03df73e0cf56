"""The manual's examples of live mode, on a directory that stands in for tracefs."""

import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest
import support.tracefs
from support import manual, runner
from support.events import BLOCK_COMPLETE, BLOCK_ISSUE, IRQ_ENTRY, SCHED_SWITCH, SYS_ENTER
from support.tracefs import Tracefs

COMMANDS = [
    line
    for page in manual.PAGES
    for line in manual.indented_commands(page)
    if "sudo " in line and "script record" not in line  # test_script_record.py has those
]
TOP, LIBRARY = manual.sources("live.md")


@pytest.fixture
def tracefs(shim, monkeypatch):
    more = BLOCK_ISSUE, BLOCK_COMPLETE, IRQ_ENTRY, SYS_ENTER
    monkeypatch.setattr(support.tracefs, "FORMATS", {*support.tracefs.FORMATS, *more})
    return Tracefs(shim)


@pytest.mark.parametrize("line", COMMANDS)
def test_command(tracefs, line):
    words = shlex.split(line, comments=True)
    assert words[:4] == ["sudo", "kstrace", "script", "--live"]
    Path("handler.py").write_text(TOP)
    Path("Makefile").write_text("all:\n")
    if "block:" in line:
        request = {"nr_sector": 8, "rwbs": "R"}
        tracefs.add(0, [(1000, BLOCK_ISSUE(**request)), (1750, BLOCK_COMPLETE(**request))])
    if {"--", "-g"} & set(words):
        result = tracefs.run(*words[4:])
    else:
        process = tracefs.start(*words[4:])
        process.send_signal(signal.SIGINT)
        result = runner.finish(process)
    assert result.stdout or "block:" not in line
    assert tracefs.is_clean()


def test_the_script_like_top(tracefs):
    tracefs.add(0, [(ts, SCHED_SWITCH(next_comm="worker")) for ts in (1, 2)])
    process = tracefs.start("-s", runner.write_script(TOP), "-e", "sched:sched_switch")
    first = process.stdout.readline()
    process.send_signal(signal.SIGINT)
    runner.finish(process)
    assert first == b"[('worker', 2)]\n"


def test_the_library(tracefs):
    """The stand-in serves one instance, so the second part gets a new one."""
    shutil.copytree("tracefs/new", "spare")
    tracefs.add(0, [(1, SCHED_SWITCH(prev_comm="shell", next_comm="worker"))])
    renew = "os.rename('tracefs/removed', 'used'); os.mkdir('tracefs/removed')"
    source = "import os\ndef run_workload(): pass\n"
    source += LIBRARY.replace("\nwith ", f"\n{renew}; os.rename('spare', 'tracefs/new')\nwith ")
    env = tracefs.python_environment()
    result = runner.kstrace(runner.write_script(source), binary=sys.executable, env=env)
    assert result.lines == ["shell worker"]
