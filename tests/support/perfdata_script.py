"""A script for both perf and kstrace that pickles every call it gets. See perfdata_oracle."""

import os
import pickle
import sys

READ_LOST = 1 << 4
calls = []
# Opened now: in a chroot, perf enters the mount namespace of a recorded pid and cannot come back.
output = open(os.environ["CALLS"], "wb")  # noqa: SIM115


def readable(sample):
    """Under perf a value's third item is NULL, and fatal to touch, unless losses were read."""
    if not int.from_bytes(sample["attr"][32:40], sys.byteorder) & READ_LOST:
        sample["sample"]["values"] = [(row[0], row[1], 0) for row in sample["sample"]["values"]]
    elif sample["sample"]["values"][0][0] == 0:
        sample["sample"]["values"] = [(0, 0, 0)]
    return sample


def trace_unhandled(event_name, context, fields, sample):
    calls.append(("trace_unhandled", event_name, fields, readable(sample)))


def process_event(sample):
    calls.append(("process_event", readable(sample)))


def recorder(name):
    return lambda *arguments: calls.append((name, *arguments))


for name in ("context_switch", "throttle", "unthrottle", "stat__cs", "stat__interval"):
    globals()[name] = recorder(name)


def trace_end():
    with output:
        pickle.dump(calls, output)
