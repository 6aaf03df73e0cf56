"""Loads every column of a trace and prints the number of records. Its statuses are kstrace's."""

import sys

import kstrace

try:
    with kstrace.open(sys.argv[1]) as trace:
        ids = trace.load()["event"]
        for table in trace.load(["*"]).values():
            assert {len(table[column]) for column in table} == {len(table)}
        print((ids != kstrace.EVENT_OVERFLOW).sum())
except (kstrace.Error, OSError) as error:
    print(error, file=sys.stderr)
    sys.exit(3 if isinstance(error, kstrace.DamageError) else 1)
