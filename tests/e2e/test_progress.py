"""Long work shows its progress on a terminal, and leaves the screen as if it had not."""

import os
import random
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.events import TICK
from support.formats import EventFormat
from support.perfdata import PerfData
from support.runner import TIMEOUT, finish, start, write_script
from support.tracedat import Trace

SHARE = r"\d+%\x1b\[K\r"
# Each is slow until the test has seen enough.
PRELUDE = """
import os, sys, time, kstrace
def dawdle(*_):
    if not os.path.exists("seen"): time.sleep(0.0005)
"""
HANDLER = "def trace_unhandled(name, context, fields): dawdle()\ndef trace_end(): print('a')"
OWN_PASS = """
for event in kstrace.current().events():
    dawdle()
    if os.path.exists("seen"): break
print("a")
"""
GUARDED = f"from kstrace._stdout import guard_stdout; guard_stdout(){OWN_PASS}"
SESSION = """
import perf
perf.session(perf.data(sys.argv[1]), sample=dawdle).process_events()
print("a")
"""


class Terminal:
    def __init__(self, *arguments, env=None, **streams):
        self.master, slave = os.openpty()
        self.received = ""
        streams = {"stdout": slave, "stderr": slave, **streams}
        self.process = start(*arguments, env={"TERM": "xterm", **(env or {})}, **streams)
        os.close(slave)

    def _receive(self):
        assert select.select([self.master], [], [], TIMEOUT)[0], self.received
        try:
            self.received += os.read(self.master, 4096).decode()
        except OSError:  # the program has ended
            return False
        return True

    def expect(self, pattern):
        while not re.search(pattern, self.received):
            assert self._receive(), self.received

    def last_screen(self, status=0):
        while self._receive():
            pass
        os.close(self.master)
        self.result = finish(self.process, status=status)
        rows = []
        for line in self.received.split("\n"):
            row = ""
            for stroke in line.split("\r"):
                written, erases, after = stroke.rpartition("\x1b[K")
                row = written.replace(erases, "") + after if erases else after + row[len(after) :]
            rows.append(row)
        return "\n".join(rows)


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    written = Trace()
    for n in range(30_000):
        written.add(TICK(n=n), n + 1)
    return written.write(tmp_path_factory.mktemp("progress") / "trace.dat")


@pytest.mark.parametrize(
    "source", [HANDLER, GUARDED, SESSION], ids=["handler", "own pass", "session"]
)
def test_a_script_shows_its_share_and_prints_on_a_clean_line(source, trace):
    terminal = Terminal("script", "-s", write_script(PRELUDE + source), trace)
    terminal.expect(SHARE)
    Path("seen").touch()
    assert terminal.last_screen() == "a\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [("a", {}), ("a\n", {"stdout": subprocess.PIPE}), ("", {"env": {"TERM": "dumb"}})],
    ids=["unfinished line", "pipe", "dumb terminal"],
)
def test_nothing_is_shown_where_it_could_garble(text, options, trace):
    source = f"""
        import time, kstrace
        print({text!r}, end="", flush=True)
        time.sleep(1.1)
        assert sum(1 for _ in kstrace.current().events()) == 30_000
    """
    terminal = Terminal("script", "-s", write_script(source), trace, **options)
    terminal.last_screen()
    assert terminal.received + terminal.result.stdout == text


def test_a_script_shows_its_own_words_as_text():
    source = f"""{PRELUDE}
from kstrace.scripting import show_progress
def trace_end():
    while not os.path.exists("seen"): dawdle(show_progress("a\\nb"))
"""
    terminal = Terminal("script", "-s", write_script(source), Trace().add(TICK(), 1).write())
    terminal.expect(r"a\\nb\x1b\[K\r")
    Path("seen").touch()
    assert terminal.last_screen() == ""


def test_an_export_shows_the_steps_that_follow_its_pass():
    source = f"""{PRELUDE}
from kstrace.dbexport import command, sqlite
class Slow(sqlite.SQLite):
    def execute(self, statement):
        while "VIEW context_switches_view" in statement and not os.path.exists("seen"): dawdle()
        super().execute(statement)
command.install(globals(), "FILE", Slow)
"""
    trace = Trace().add(TICK(), 1).write()
    terminal = Terminal("script", "-s", write_script(source), trace, "out.db")
    terminal.expect(r"indexing, 2 steps left \(\d+ s\)\x1b\[K\r")  # that view, and the commit
    Path("seen").touch()
    assert terminal.last_screen() == "kstrace: exported 1 sample to out.db\n"


def test_a_slow_pipe_shows_that_it_opens_and_then_counts_events():
    recording = PerfData()
    event = recording.counter()
    for ts in (1, 2, 3):
        recording.sample(event, ts)
    source, sink = os.pipe()
    with open("out", "w") as out:
        terminal = Terminal("script", "-", stdin=source, stdout=out)
    os.close(source)
    with open(sink, "wb", buffering=0) as pipe:
        terminal.expect("kstrace: opening")
        pipe.write(recording.to_bytes(pipe=True))
        terminal.expect(r"kstrace: (working|[1-3] events)")
    assert terminal.last_screen() == ""
    assert len(Path("out").read_text().splitlines()) == 3


def test_a_query_shows_that_it_computes(trace):
    endless = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t) SELECT count(*) FROM t"
    terminal = Terminal("sql", endless, trace)
    terminal.expect(r"working\x1b\[K\r")
    terminal.process.send_signal(signal.SIGINT)
    assert "working" not in terminal.last_screen(status=130)


def test_a_trace_dat_shows_its_share_while_it_is_written():
    noise, written = EventFormat("test:noise", "long values[500]"), Trace()
    for n in range(100):
        written.add(noise(values=[random.getrandbits(63) for _ in range(500)]), n + 1)
    source, sink = os.pipe()
    terminal = Terminal("convert", "--to", "dat", "-o", "-", written.write(), stdout=sink)
    os.close(sink)
    with open(source, "rb") as pipe:
        pipe.read(1)  # so the pass has ended, and the rest does not fit into the pipe
        time.sleep(1.1)
        pipe.read()
    assert terminal.last_screen() == ""
    assert re.search(SHARE, terminal.received)
