"""Runs statements and dot commands, as their lines come."""

from __future__ import annotations

import fnmatch
import re
import sys

import _kstrace
from _kstrace import UsageError

from .._text import printable

HELP = """\
End a statement with a semicolon. Tab completes names, and Ctrl-C stops a query.
.tables [PATTERN]      list the tables, except for events that were not recorded
.schema [TABLE]        show a table's columns, or those of all
.mode table|csv|json   choose how to print results
.help                  show this
.quit                  leave; so does Ctrl-D"""
COMMANDS = re.findall(r"^\.\w+", HELP, re.MULTILINE)
_FORMATS = ("table", "csv", "json")
_ONLY_COMMENTS = re.compile(r"(?:\s|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*")


def say(message: str) -> None:
    sys.stdout.flush()
    print(f"kstrace: {printable(message)}", file=sys.stderr, flush=True)


def _identifier(name: str) -> str:
    return name if name.isidentifier() else printable('"' + name.replace('"', '""') + '"')


class Shell:
    def __init__(self, core: _kstrace.Trace, format: str, shows_statistics: bool) -> None:
        self.database = _kstrace.Database(core)
        self.pending = ""  # the lines of a statement that has not ended
        self.has_quit = False
        self._format = format
        self._shows_statistics = shows_statistics
        self._losses_reported: str | None = None

    def take_line(self, line: str) -> None:
        if "\0" in line or re.search("[\ud800-\udfff]", line):
            raise UsageError("a query must be text in UTF-8")
        if line.lstrip().startswith(".") and self.is_between_statements():
            self.pending = ""
            self._run_command(*line.strip().rstrip(";").split())
            return
        self.pending += line + "\n"
        if ";" in line and self.database.is_complete(self.pending):
            self.run_pending()

    def is_between_statements(self) -> bool:
        return bool(_ONLY_COMMENTS.fullmatch(self.pending))

    def run_pending(self) -> None:
        text, self.pending = self.pending.strip(), ""
        while text:
            try:
                rest = self.database.print(text, self._format, sys.stdout.buffer.write)
            except UsageError as error:
                from .mistakes import explain

                raise UsageError(explain(self.database, text, str(error))) from None
            if rest is None:
                return
            text = rest
            self._report()

    def _report(self) -> None:
        sys.stdout.flush()
        if self._shows_statistics:
            say(", ".join(f"{name}: {n}" for name, n in self.database.statistics().items()))
        if (losses := self.database.describe_losses()) != self._losses_reported:
            say(f"warning: the recording lost {losses}")
            self._losses_reported = losses

    def _run_command(self, name: str, *words: str) -> None:
        name, argument = name.lower(), " ".join(words).strip("'\"")
        if name in (".quit", ".exit"):
            self.has_quit = True
        elif name == ".help":
            print(HELP)
        elif name == ".tables":
            print(*map(_identifier, self._matching_tables(argument)), sep="\n")
        elif name == ".schema":
            self._show_schema(argument)
        elif name != ".mode":
            raise UsageError(f"unknown command {name}; the commands are {', '.join(COMMANDS)}")
        elif argument.lower() in _FORMATS:
            self._format = argument.lower()
        else:
            raise UsageError(f".mode takes table, csv or json, not {argument!r}")
        sys.stdout.flush()

    def _matching_tables(self, pattern: str) -> list[str]:
        from . import schema

        names = self.database.tables(False) + schema.own_tables(self.database)
        pattern = f"*{pattern.lower().replace('%', '*').replace(':', '__')}*"
        return sorted(name for name in names if fnmatch.fnmatchcase(name.lower(), pattern))

    def _show_schema(self, wanted: str) -> None:
        from . import mistakes, schema

        exact = [t for t in schema.all_tables(self.database) if t.lower() == wanted.lower()]
        tables = exact or self._matching_tables(wanted)
        if not tables:
            advice = mistakes.advise_on_table(self.database, wanted)
            raise UsageError(f"no such table: {wanted}; {advice}")
        for table in tables:
            lines = (
                f"  {_identifier(name)} {type}".rstrip() + " HIDDEN" * is_hidden
                for name, type, is_hidden in schema.columns(self.database, table)
            )
            print(f"CREATE TABLE {_identifier(table)} (", ",\n".join(lines), ");", sep="\n")
