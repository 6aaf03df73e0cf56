"""Replaces an earlier export in a PostgreSQL database."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import psycopg

from kstrace.dbexport import schema
from kstrace.dbexport.database import ExportError
from kstrace.dbexport.schema import quote

_RELATIONS = """SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE n.nspname = current_schema()"""
_HAS_METADATA = """SELECT count(*) = 3 FROM pg_attribute
    WHERE attrelid = 'metadata'::regclass
    AND (attname IN ('input', 'value') OR attname = 'name' AND atttypid = 'text'::regtype)"""
# What other roles may do with the relations of the given names.
_PRIVILEGES = """SELECT relname, privilege_type, is_grantable,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace,
        aclexplode(coalesce(relacl, acldefault('r', relowner)))
    WHERE n.nspname = current_schema() AND relname = ANY(%s)
    AND grantee <> (SELECT oid FROM pg_roles WHERE rolname = current_user)"""


class EarlierExport:
    """In the connection's current schema. Statements that change it go through `execute`."""

    def __init__(self, connection: psycopg.Connection[Any], execute: Callable[[str], None]) -> None:
        self._connection = connection
        self._execute = execute
        self._dropped: set[str] = set()  # tables and views
        self._old_privileges: list[Any] = []

    def _values(self, query: str) -> list[Any]:
        return [row[0] for row in self._connection.execute(query)]

    def exists(self) -> bool:
        if not {"metadata", "event_tables"} <= set(self._values(_RELATIONS)):
            return False
        return bool(self._values(_HAS_METADATA)[0] and self._values(schema.IS_EXPORT)[0])

    def drop(self, views: list[str]) -> None:
        """Drops nothing but the export: any other name conflict is an error later."""
        existing = set(self._values(_RELATIONS))
        tables = [table.name for table in schema.TABLES]
        tables += self._values("SELECT table_name FROM event_tables")
        self._dropped = existing.intersection(tables + views)
        self._old_privileges = self._privileges()
        try:
            for kind, names in ("VIEW", views), ("TABLE", tables):
                # One that is missing here would be looked for in the search path's next schema.
                if present := existing.intersection(names):
                    self._execute(f"DROP {kind} {', '.join(map(quote, sorted(present)))}")
        except psycopg.errors.DependentObjectsStillExist as error:
            # The server's own advice, CASCADE, is not an option of ours.
            needs = (error.diag.message_detail or "").replace("\n", ", ")
            raise ExportError(f"first drop what depends on the earlier export: {needs}") from None

    def _privileges(self) -> list[Any]:
        return self._connection.execute(_PRIVILEGES, [list(self._dropped)]).fetchall()

    def restore_privileges(self) -> None:
        """A replaced table keeps its privileges, as a replaced file keeps its mode."""
        for name, role in {(name, role) for name, _, _, role in self._privileges()}:
            self._execute(f"REVOKE ALL ON {quote(name)} FROM {role}")
        existing = set(self._values(_RELATIONS))
        for name, privilege, is_grantable, role in self._old_privileges:
            if name in existing:
                option = " WITH GRANT OPTION" if is_grantable else ""
                self._execute(f"GRANT {privilege} ON {quote(name)} TO {role}{option}")
