"""A script for perf and kstrace that saves each db-export call in the file that $CALLS names."""

import os
import pickle

perf_db_export_mode = True
perf_db_export_calls = True
perf_db_export_callchains = True

TABLES = """evsel machine thread comm comm_thread dso symbol branch_type sample call_path
    call_return context_switch fields"""
rows = []
# Opened now: in a chroot, perf enters the mount namespace of a recorded pid and cannot come back.
output = open(os.environ["CALLS"], "wb")  # noqa: SIM115

for table in TABLES.split():
    globals()[f"{table}_table"] = lambda *row, table=table: rows.append((table, *row))


def trace_end():
    with output:
        pickle.dump(rows, output)
