"""The prompt of `kstrace sql`, with history and completion if Python has its readline module."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import _kstrace

from . import schema
from .shell import COMMANDS, Shell, say

_HISTORY_LINES = 1000
_KEYWORDS = """AND AS ASC BETWEEN BY CASE CREATE CROSS DESC DISTINCT ELSE END EXISTS EXPLAIN FROM
GLOB GROUP HAVING IN IS JOIN LEFT LIKE LIMIT NOT NULL ON OR ORDER OVER PARTITION SELECT TABLE
THEN UNION USING VIEW WHEN WHERE WITH"""
_FUNCTIONS = "avg( count( group_concat( max( median( min( percentile( printf( round( sum( symbol("


def _candidates(shell: Shell, line: str, start: int) -> list[str]:
    before = line[:start]
    if before.strip() == "." and shell.is_between_statements():
        return [command[1:] for command in COMMANDS]
    tables = shell.database.tables(False) + schema.own_tables(shell.database)
    if re.search(r"(?i)(\bFROM|\bJOIN|\.schema|\.tables)\s+$", shell.pending + before):
        return tables
    columns = schema.columns_near(shell.database, shell.pending + line)
    if before.endswith("."):
        return columns
    # The table usually comes after its columns.
    columns = columns or [c.name for t in tables for c in schema.columns(shell.database, t)]
    return [*columns, *tables, *_KEYWORDS.split(), *_FUNCTIONS.split()]


def _enable_completion(readline: Any, shell: Shell) -> None:
    matches: list[str] = []

    def complete(word: str, index: int) -> str | None:
        if index == 0:
            names = _candidates(shell, readline.get_line_buffer(), readline.get_begidx())
            # Other names would need quotes, and might hold control characters.
            plain = {name for name in names if name.removesuffix("(").isidentifier()}
            matches[:] = sorted(name for name in plain if name.lower().startswith(word.lower()))
        return matches[index] if index < len(matches) else None

    readline.set_completer(complete)
    readline.set_completer_delims(" \t\n\"'`.,;()=<>+-*/|!%&~")
    is_libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")


def _history_path() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state, "kstrace", "sql-history")


def _enable_history(readline: Any) -> Callable[[], None]:
    """Returns a function that saves the latest line. A home that is read-only does no harm."""
    path = _history_path()
    readline.set_history_length(_HISTORY_LINES)
    with contextlib.suppress(OSError):
        readline.read_history_file(path)
    saved = readline.get_current_history_length()

    def save() -> None:
        nonlocal saved
        count = readline.get_current_history_length() - saved
        saved += count
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if path.exists() and hasattr(readline, "append_history_file"):
                readline.append_history_file(count, path)
            else:
                readline.write_history_file(path)

    return save


def _enable_editing(shell: Shell) -> Callable[[], None]:
    try:
        import readline
    except ImportError:
        say("warning: this Python lacks its readline module, so there is no history or completion")
        return lambda: None
    _enable_completion(readline, shell)
    return _enable_history(readline)


def _read_line(prompt: str) -> str:
    if sys.stdout.isatty():
        return input(prompt)
    print(prompt, end="", file=sys.stderr, flush=True)
    return input()


def run_prompt(shell: Shell, core: _kstrace.Trace) -> None:
    save_history = _enable_editing(shell)
    damage_reported = 0
    print("End a statement with a semicolon. Try .tables, .schema or .help.", file=sys.stderr)
    while not shell.has_quit:
        try:
            try:
                line = _read_line("sql> " if shell.is_between_statements() else "...> ")
            except EOFError:
                print(file=sys.stderr)
                line, shell.has_quit = ";", True
            save_history()
            shell.take_line(line)
            for note in core.damage()[damage_reported:]:
                say(f"damaged trace: {note}")
                damage_reported += 1
        except KeyboardInterrupt:
            shell.pending = ""
            sys.stdout.flush()
            print("\ninterrupted", file=sys.stderr)
        except (_kstrace.Error, UnicodeError, MemoryError) as error:
            shell.pending = ""
            say(str(error) or "out of memory")
