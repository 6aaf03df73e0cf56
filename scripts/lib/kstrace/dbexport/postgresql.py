"""A PostgreSQL database, which is filled through COPY in one transaction."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any, ClassVar

from kstrace.dbexport import schema
from kstrace.dbexport.database import FORCE_HINT, Database, ExportError, Job
from kstrace.dbexport.late_columns import LateColumns
from kstrace.dbexport.schema import Column, Table, quote

try:
    import psycopg
    import psycopg.conninfo

    from kstrace.dbexport import postgresql_copy
    from kstrace.dbexport.postgresql_copy import Rows
    from kstrace.dbexport.postgresql_replace import EarlierExport
except ImportError as missing:
    raise ExportError(
        f"export-to-postgresql needs psycopg 3 ({missing}); "
        "install it with `apt install python3-psycopg` or `pip install psycopg`"
    ) from None

# Most samples have these, so they are the defaults while rows arrive: such rows end at `cpu`, and
# are a third shorter. That data source is perf's "not available".
_USUAL_VALUES = {"machine_id": 1, "period": 1, "data_src": 0x5080021}
_KEY_TYPE = "bigint NOT NULL"  # or adding the primary key would scan the table twice


class PostgreSQL(Database):
    types: ClassVar[dict[str, str]] = {"bytes": "bytea", "array": "bigint[]"}

    def __init__(self, conninfo: str, replace: bool) -> None:
        self.errors = (psycopg.Error, OSError)
        self._settings = _parse(conninfo)
        self._database = str(self._settings.get("dbname") or os.environ.get("PGDATABASE", ""))
        self.name = f"the database {self._database}" if self._database else "the default database"
        self._replace = replace
        self._unfinished: list[Table] = []  # complete() gives each its key and statistics
        self._held = postgresql_copy.HeldRows()
        self._earlier: EarlierExport
        self._connection: psycopg.Connection[Any]
        self._server: psycopg.Connection[Any] | None = None  # if the database must be created
        self._undo = contextlib.ExitStack()
        self._late = LateColumns(lambda text: self._connection.execute(text), self._define_column)

    def _connect(self, **changes: Any) -> psycopg.Connection[Any]:
        settings: dict[str, Any] = {**self._settings, "client_encoding": "UTF8", **changes}
        return psycopg.connect(autocommit=True, prepare_threshold=None, **settings)

    def reach(self) -> None:
        try:
            self._connection = self._connect()
        except psycopg.OperationalError as error:
            if self._database and not isinstance(error, psycopg.errors.ConnectionTimeout):
                self._server = self._server_without_database()
            if not self._server:
                raise

    def _server_without_database(self) -> psycopg.Connection[Any] | None:
        """libpq's errors have no code that tells a missing database from other failures."""
        query = "SELECT 1 FROM pg_database WHERE datname = %s::name"
        for other in ("postgres", "template1"):
            with contextlib.suppress(psycopg.OperationalError):
                server = self._connect(dbname=other)
                if not server.execute(query, [self._database]).fetchone():
                    return server
                server.close()
        return None

    def open(self) -> None:
        if self._server:
            with self._server as server:
                name = quote(self._database)
                server.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8'")
                self._undo.callback(self._drop_database, server.info.dbname)
            self._connection = self._connect()
        self._undo.callback(self._connection.close)
        self._connection.pgconn.nonblocking = 0
        self.execute("BEGIN")
        self._earlier = EarlierExport(self._connection, self.execute)
        if self._earlier.exists():
            if not self._replace:
                raise ExportError(f"it already contains an export; {FORCE_HINT}")
            self._earlier.drop(list(schema.views(self.hex_of)))

    def _drop_database(self, other: str) -> None:
        with self._connect(dbname=other) as server:
            server.execute(f"DROP DATABASE {quote(self._database)}")

    def execute(self, statement: str) -> None:
        self._late.add_all()
        self._connection.execute(statement)

    def create_table(self, table: Table) -> None:
        if self._is_subclass():
            self.execute(self.define(table))
        else:
            self._connection.execute(self.define(self._late.shortened(table), _KEY_TYPE))
        self._unfinished.append(table)

    def _is_subclass(self) -> bool:
        """One may want to see or change every statement and row, so it gets no shortcuts."""
        return type(self) is not PostgreSQL

    def prepare_rows(self, table: Table, values: list[Any]) -> list[Job]:
        return self._hold(Rows(table, "text", [postgresql_copy.as_text(table, values)]))

    def default_of(self, column: Column) -> int:
        return 0 if self._is_subclass() else _USUAL_VALUES.get(column.name, 0)

    def packing(self) -> str | None:
        return None if self._is_subclass() else "postgresql"

    def prepare_packed(self, table: Table, rows: bytes, keys: range) -> list[Job]:
        return self._hold(Rows(table, "binary", [rows]))

    def _hold(self, rows: Rows) -> list[Job]:
        self._held.add(rows)
        return [functools.partial(self._copy, rows) for rows in self._held.take_excess()]

    def release_rows(self) -> list[Job]:
        return [functools.partial(self._copy, rows) for rows in self._held.take_all()]

    def _copy(self, rows: Rows) -> None:
        self._late.add_for(rows.table)
        postgresql_copy.send(self._connection, rows)

    def hex_of(self, expression: str) -> str:
        return f"to_hex({expression})"

    def complete(self) -> None:
        self._earlier.restore_privileges()
        self.execute("SET LOCAL default_statistics_target = 20")  # a fifth of the usual work
        for table in self._unfinished.copy():
            name = quote(table.name)
            if table.has_key:
                self.execute(f"ALTER TABLE {name} ADD PRIMARY KEY ({table.columns[0].name})")
            if table.defaults_to_zero and not self._is_subclass():
                self._reset_defaults(name)
            self.execute(f"ANALYZE {name}")
            del self._unfinished[0]

    def steps_left(self) -> int:
        return len(self._unfinished) + 1  # and the commit

    def _reset_defaults(self, table: str) -> None:
        """Rows keep the values that they got from a default, so that of id 0 must be changed."""
        for column in _USUAL_VALUES:
            self.execute(f"ALTER TABLE {table} ALTER {column} SET DEFAULT 0")
        zeros = ", ".join(f"{column} = 0" for column in _USUAL_VALUES)
        self.execute(f"UPDATE {table} SET {zeros} WHERE id = 0")

    def publish(self) -> None:
        self.execute("COMMIT")
        self._connection.close()

    def interrupt(self) -> None:
        with contextlib.suppress(AttributeError, psycopg.Error):  # it is not open
            self._connection.cancel()

    def discard(self) -> None:
        self._undo.close()


def _parse(conninfo: str) -> dict[str, Any]:
    """As psql does: anything but a URL or a list of settings is a database's name."""
    if conninfo != conninfo.encode(errors="replace").decode():
        raise ExportError("CONNINFO is not UTF-8")
    if "=" not in conninfo and not conninfo.startswith(("postgresql://", "postgres://")):
        return {"dbname": conninfo}
    try:
        return dict(psycopg.conninfo.conninfo_to_dict(conninfo))
    except psycopg.Error:
        # libpq's own message quotes the text, and with it any password.
        raise ExportError("CONNINFO is neither a valid URL nor a valid connection string") from None
