"""The prompt of `kstrace sql`, on a pseudo-terminal."""

import fcntl
import os
import select
import termios
from pathlib import Path

import pytest
from support.events import SCHED_SWITCH, TICK
from support.runner import TIMEOUT, finish, start
from support.tracedat import Trace


class Terminal:
    def __init__(self):
        self.master, slave = os.openpty()
        self.unread = ""
        self.process = start(
            "sql",
            "--json",
            env={"XDG_STATE_HOME": Path("state").resolve(), "TERM": "dumb", "INPUTRC": os.devnull},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.expect("sql> ")

    def expect(self, text):
        while text not in self.unread:
            assert select.select([self.master], [], [], TIMEOUT / 4)[0], (text, self.unread)
            self.unread += os.read(self.master, 4096).decode()
        self.unread = self.unread.partition(text)[2]

    def type(self, keys, *expected):
        os.write(self.master, keys.encode())
        for text in expected:
            self.expect(text)

    def leave(self, keys="\x04"):
        self.type(keys)
        finish(self.process)


@pytest.fixture
def open_terminal():
    Trace().add(TICK(n=5), 1).add(SCHED_SWITCH(next_prio=77), 2).write()
    terminals = []
    yield lambda: terminals.append(Terminal()) or terminals[-1]
    for terminal in terminals:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.master)


def test_statements_commands_and_mistakes(open_terminal):
    terminal = open_terminal()
    terminal.type("SELECT n\r", "...> ")
    terminal.type("FROM test__tick;\r", '[{"n": 5}]', "sql> ")
    terminal.type("SELECT * FROM tick;\r", "did you mean test__tick?", "sql> ")
    terminal.type(".tables\r", "sched__sched_switch", "sql> ")
    terminal.type(".schema test__tick\r", "n INTEGER", "sql> ")
    terminal.leave(".quit\r")


def test_completion(open_terminal):
    terminal = open_terminal()
    terminal.type("sele\t next_pr\t FROM sch\t;\r", '[{"next_prio": 77}]', "sql> ")
    terminal.type(".sch\t test\t\r", "CREATE TABLE test__tick", "sql> ")
    terminal.leave()


def test_history_outlasts_the_program(open_terminal):
    terminal = open_terminal()
    terminal.type("SELECT 6 * 7 AS a;\r", '"a": 42', "sql> ")
    terminal.type("SELECT 1 AS b;\r", '"b": 1', "sql> ")
    terminal.type("\x1b[A\r", '"b": 1', "sql> ")
    terminal.leave()
    terminal = open_terminal()
    terminal.type("\x1b[A\x1b[A\r", '"a": 42', "sql> ")
    terminal.leave()


def test_ctrl_c_stops_the_query_and_keeps_the_prompt(open_terminal):
    terminal = open_terminal()
    endless = (
        "WITH c(n) AS (SELECT n FROM test__tick UNION ALL SELECT n FROM c) SELECT sum(n) FROM c"
    )
    terminal.type(f"CREATE TABLE kept AS SELECT 9 AS k; SELECT 1 AS a; {endless};\r", '"a": 1')
    terminal.type("\x03", "interrupted", "sql> ")
    terminal.type("SELECT k + n AS s FROM kept, test__tick;\r", '[{"s": 14}]', "sql> ")
    terminal.leave()
