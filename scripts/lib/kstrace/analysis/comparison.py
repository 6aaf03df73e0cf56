"""Matches the rows of a report with those of its baseline."""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from operator import itemgetter
from typing import Any

from kstrace.analysis.text import Clock, Column, Number

Row = dict[str, Any]

BUCKET_KEYS = ("from_ns", "below_ns")


@functools.cache
def _needs_values(key: str) -> bool:
    """Whether a row without any value has no such figure. Its other numbers are 0."""
    return bool(re.match(r"(mean|min|max|p\d+)_|pid$", key))


def _threads(rows: Iterable[Row]) -> dict[str, set[int]]:
    pids: dict[str, set[int]] = defaultdict(set)
    for row in rows:
        if row.get("pid") is not None:
            pids[row.get("task", row.get("comm"))].add(row["pid"])
    return pids


def _match_threads(rows: Sequence[Row], old_rows: Sequence[Row]) -> dict[tuple[str, int], int]:
    """The baseline's pid for each name and pid.

    Threads of one name match in the order of their pids, unless they are evidently the same ones.
    """
    old_threads, matches = _threads(old_rows), {}
    for name, pids in _threads(rows).items():
        old = old_threads[name]
        are_same = pids <= old or old <= pids
        pairs = ((pid, pid) for pid in pids & old) if are_same else zip(sorted(pids), sorted(old))
        matches.update({(name, pid): old_pid for pid, old_pid in pairs})
    return matches


def _identities(
    rows: Iterable[Row], keys: Sequence[str], pids: Iterable[Any]
) -> list[tuple[Hashable, int]]:
    """Rows that are alike in everything match in their order."""
    seen: Counter[Hashable] = Counter()
    identities: list[tuple[Hashable, int]] = []
    for row, pid in zip(rows, pids):
        values = (row.get(key) for key in keys)
        alike = (pid, *(tuple(value) if isinstance(value, list) else value for value in values))
        identities.append((alike, seen[alike]))
        seen[alike] += 1
    return identities


def _emptied(old: Row, keys: Sequence[str]) -> Row:
    """This trace's row for something that only the baseline has."""

    def empty(key: str, value: Any) -> Any:
        if key in keys or value is None or isinstance(value, str):
            return value
        return None if _needs_values(key) else type(value)()

    return {key: empty(key, value) for key, value in old.items()}


def with_baseline(rows: Sequence[Row], old_rows: Sequence[Row], keys: Sequence[str]) -> list[Row]:
    """Each row with the key `baseline`, and then the rows that only the baseline has."""
    keys = [key for key in keys if key != "pid"]
    threads = _match_threads(rows, old_rows)
    old_pids = (row.get("pid") for row in old_rows)
    pids = (
        None
        if row.get("pid") is None
        else threads.get((row.get("task", row.get("comm")), row["pid"]), "new")
        for row in rows
    )
    left = dict(zip(_identities(old_rows, keys, old_pids), old_rows))
    matched = [
        {**row, "baseline": left.pop(identity, None)}
        for row, identity in zip(rows, _identities(rows, keys, pids))
    ]
    return matched + [{**_emptied(old, keys), "baseline": old} for old in left.values()]


def before(row: Row, key: str) -> Any:
    if row["baseline"]:
        return row["baseline"].get(key)
    return None if _needs_values(key) else 0


def _is_unknown(row: Row, key: str) -> bool:
    """Whether one of the traces does not tell the figure, which is not the same as 0."""
    return None in (row.get(key), before(row, key))


def change(row: Row, key: str) -> int:
    if _is_unknown(row, key):
        return 0
    return (row.get(key) or 0) - (before(row, key) or 0)


def compare(
    rows: Sequence[Row], old_rows: Sequence[Row], keys: Sequence[str], measure: str
) -> list[Row]:
    """Largest change first, in either direction. A histogram keeps the order of its buckets."""
    if all("from_ns" in row for row in [*rows[:1], *old_rows[:1]]):
        return sorted(with_baseline(rows, old_rows, BUCKET_KEYS), key=itemgetter("from_ns"))

    def size(row: Row) -> tuple[int, int]:
        """Rows without a change to show come last, by the figure that they have."""
        if _is_unknown(row, measure):
            return 1, -(row.get(measure) or before(row, measure) or 0)
        return 0, -abs(change(row, measure))

    return sorted(with_baseline(rows, old_rows, keys), key=size)


def explain_unfit_keys(rows: Sequence[Row], keys: Sequence[str]) -> str | None:
    """Why the keys cannot identify these rows, which would then match by their positions."""
    if not rows or "from_ns" in rows[0]:
        return None
    texts = [key for key, value in rows[0].items() if type(value) is str and key not in keys]
    named = f"keys={list(keys)}"
    if not any(key in rows[0] for key in (*keys, "pid")) and (texts or len(rows) > 1):
        return f"its rows have none of {named}; they have {', '.join(rows[0])}"
    first: dict[Hashable, Row] = {}
    pids = (row.get("pid") for row in rows) if texts else ()
    for row, (alike, _) in zip(rows, _identities(rows, keys, pids)):
        other = first.setdefault(alike, row)
        if differing := [key for key in texts if row.get(key) != other.get(key)]:
            return f"some of its rows agree in {named}; add {differing[0]!r}, in which they differ"
    return None


def is_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def compare_reports(
    report: Row, old: Row, keys: Sequence[str], measure: str, cases: Sequence[str]
) -> Row:
    """The report's own `baseline` has what is not in the rows."""
    report, old = dict(report), dict(old)
    for name, rows in report.items():
        old_rows = old.get(name, [])
        if not (is_rows(rows) and is_rows(old_rows)) or name == "notes":
            continue
        if name in cases:
            report[name] = with_baseline(rows, old_rows, keys)[: len(rows)]
        else:
            report[name] = compare(rows, old_rows, keys, measure)
            old.pop(name, None)
    return {**report, "baseline": old}


def _relative(row: Row, key: str) -> str:
    old = before(row, key)
    if not row["baseline"]:
        return "new"
    if row.get(key) is None and old is not None and _needs_values(key):
        return "gone"
    return f"{change(row, key) / old:+.1%}" if old and not _is_unknown(row, key) else "-"


def _pid(row: Row) -> str:
    pid, old = row["pid"], before(row, "pid")
    return str(pid) if old in (None, pid) else f"{'-' if pid is None else pid} (was {old})"


def table_of_changes(
    columns: Sequence[Column], rows: Sequence[Row], keys: Sequence[str], key: str, clock: Clock
) -> tuple[list[Column], list[Row]]:
    """Before, after and change in `key`, and the counts, take the place of the figures."""
    unit = "_ns" if key.endswith("_ns") else ""
    names = [column for column in columns if column.key in keys or column.key == "pid"]
    first = [name for name, column in zip(names, columns) if name == column]
    shown = first[:]
    shown += [Column(name, name + unit) for name in ("before", "after")]
    shown += [Column("change", "change"), Column("%", "relative")]
    for column in columns:
        if column.key == "count" != key:
            shown += [Column(f"{column.heading} before", "count_before"), Column("after", "count")]

    def cells(row: Row) -> Row:
        size = change(row, key)
        sign = "-" if size < 0 else "+" if size else ""
        amount = clock.aligned_duration(abs(size)) if unit else abs(size)
        return {
            **row,
            **({"pid": _pid(row)} if "pid" in row else {}),
            "before" + unit: before(row, key),
            "after" + unit: row[key],
            "change": None if _is_unknown(row, key) else Number(f"{sign}{amount}"),
            "relative": Number(_relative(row, key)),
            "count_before": before(row, "count"),
        }

    return shown + names[len(first) :], [cells(row) for row in rows]
