"""`import kstrace` inside the tests' own process, and what the tests of columns share."""

import importlib
import json
import os
import sys
from pathlib import Path

import pytest

from . import runner
from .records import Record

sys.path.insert(0, str(runner.BUILD / "python"))
kstrace = importlib.import_module("kstrace")  # which loads the extension only when it is used

CAN_IMPORT = not runner.sanitizer_libraries() or "LD_PRELOAD" in os.environ
# For `pytestmark`.
IN_PROCESS = pytest.mark.skipif(not CAN_IMPORT, reason="test_in_sanitized_python.py runs these")


def conda_package(name: str):
    return pytest.importorskip(name, reason=f"needs {name}: `make check-conda` runs this")


def plain(value):
    """A column, or a value from one, as handlers get it."""
    if isinstance(value, bytes):
        return bytearray(value)
    if isinstance(value, list):
        return [plain(item) for item in value]
    return plain(value.tolist()) if hasattr(value, "tolist") else value


def values_of(table, name: str, kind: str) -> list:
    values = plain(table[name])
    return [bytearray(row) for row in values] if kind == "bytes" else values


def records_of(trace, tables: dict) -> list[Record]:
    """The rows of load([...]), in the order of the table of all records."""
    by_offset = {}
    for name, table in tables.items():
        formats = trace.formats[name]
        fields = {field.name: values_of(table, field.name, field.kind) for field in formats}
        common = {key: plain(table[key]) for key in dir(table) if key.startswith("common_")}
        for row, offset in enumerate(common["common_offset"]):
            own = {key: values[row] for key, values in common.items()}
            by_offset[offset] = Record(
                name,
                *(own[f"common_{key}"] for key in ("ts", "cpu", "pid")),
                {key: values[row] for key, values in fields.items()},
                own.get("common_instance", ""),
                own.get("common_flags", 0),
                own.get("common_callchain", []),
                comm=own.get("common_comm"),
            )
    assert len(by_offset) == sum(map(len, tables.values())), "offsets are unique"
    return [by_offset[offset] for offset in trace.load().offset.tolist() if offset in by_offset]


def libkshark(command: str, path) -> list:
    """The rows that support/libkshark.py reports."""
    program = Path(__file__).with_name("libkshark.py")
    runner.python(program, command, path, "rows.json", env={"LD_PRELOAD": None})
    return [tuple(row) for row in json.loads(Path("rows.json").read_text())]
