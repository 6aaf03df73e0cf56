"""The two targets of db-export behind one interface. conftest.py offers their fixtures."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import uuid
from pathlib import Path

import pytest

from . import postgres
from .runner import finish, start


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def signed(number: int) -> int:
    return number - 2**64 if number >= 2**63 else number


class Target:
    script: str
    name: str
    env: dict

    def start(self, trace, *arguments, options=(), env=None, **how):
        command = ["script", "-s", self.script, *options, "-i", trace, self.name, *arguments]
        return start(*command, env={**self.env, **(env or {})}, **how)

    def export(self, trace, *arguments, status=0, **how):
        return finish(self.start(trace, *arguments, **how), status)

    def query(self, statement: str) -> list[tuple]:
        with contextlib.closing(self.connect()) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def value(self, statement: str):
        [(value,)] = self.query(statement)
        return value

    def columns(self, table: str) -> list[str]:
        with contextlib.closing(self.connect()) as connection:
            cursor = connection.execute(f"SELECT * FROM {quote(table)} LIMIT 0")
            return [column[0] for column in cursor.description]

    def metadata(self, number=0) -> dict:
        return dict(self.query(f"SELECT name, value FROM metadata WHERE input = {number}"))

    def fields(self) -> dict[int, dict]:
        """The fields of each sample as handlers get them, found through event_fields."""
        samples = {}
        with contextlib.closing(self.connect()) as connection:
            described = connection.execute(
                "SELECT table_name, column_name, name, kind, is_signed FROM event_fields "
                "ORDER BY evsel_id, position"
            ).fetchall()
            for (table,) in connection.execute("SELECT table_name FROM event_tables").fetchall():
                fields = [row[1:] for row in described if row[0] == table]
                columns = ", ".join(["sample_id", *(quote(field[0]) for field in fields)])
                for sample, *values in connection.execute(f"SELECT {columns} FROM {quote(table)}"):
                    restored = samples.setdefault(sample, {})
                    for (_, name, kind, is_signed), value in zip(fields, values):
                        restored[name] = self._restore(value, kind, is_signed)
        return samples

    def _restore(self, value, kind: str, is_signed: bool):
        if kind == "array":
            return [self._restore(item, "integer", is_signed) for item in self.array(value)]
        return value % 2**64 if kind == "integer" and not is_signed else value


class SQLite(Target):
    script = "export-to-sqlite"
    array = staticmethod(json.loads)

    def __init__(self, name="out/trace.db"):
        self.name, self.env = name, {}
        Path(name).parent.mkdir(exist_ok=True)

    def connect(self):
        return sqlite3.connect(self.name, isolation_level=None)

    def remains(self) -> list[str]:
        """What there is where the export goes."""
        return sorted(os.listdir(Path(self.name).parent))


class PostgreSQL(Target):
    script = "export-to-postgresql"
    array = staticmethod(list)

    def __init__(self, socket_directory: Path):
        self.name = f"trace_{uuid.uuid4().hex}"
        self.directory, self.env = socket_directory, postgres.environment(socket_directory)

    def connect(self, database=None):
        import psycopg

        place = {"host": str(self.directory), "port": postgres.PORT, "user": postgres.USER}
        place["hostaddr"] = ""  # or PGHOSTADDR would lead elsewhere
        return psycopg.connect(dbname=database or self.name, autocommit=True, **place)

    def on_server(self, statement: str, *values) -> list[tuple]:
        with self.connect("postgres") as server:
            cursor = server.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else []

    def remains(self) -> list[str]:
        found = self.on_server("SELECT datname FROM pg_database WHERE datname = %s", self.name)
        return [name for (name,) in found]


@pytest.fixture(scope="session")
def postgres_directory():
    pytest.importorskip("psycopg")
    programs = postgres.find_programs() or pytest.skip("needs PostgreSQL")
    with postgres.server(programs, "fsync=off") as directory:
        yield directory


@pytest.fixture
def server(postgres_directory, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    return PostgreSQL(postgres_directory)


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request):
    return SQLite() if request.param == "sqlite" else request.getfixturevalue("server")
