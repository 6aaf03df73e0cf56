"""A kstrace script that prints each call it gets as a line of JSON. See support.handlers.

Its arguments ask for what is costly: "sample" for the whole sample dict, "text" for context.text.
"""

import json
import sys

from perf_trace_context import common_flags

WITH_SAMPLE, WITH_TEXT = "sample" in sys.argv[1:], "text" in sys.argv[1:]
FIELD = ("name", "type", "offset", "size", "signed", "length", "kind", "element_size")
encode = json.JSONEncoder(default=lambda raw: {f"${type(raw).__name__}": raw.hex()}).encode


def emit(*call):
    sys.stdout.write(encode(call) + "\n")


def trace_begin():
    emit("trace_begin")


def trace_header(info):
    emit("trace_header", info)


def event_format(event_name, fields):
    emit("event_format", event_name, [{key: getattr(f, key) for key in FIELD} for f in fields])


def trace_lost(cpu, count, ts):
    emit("trace_lost", cpu, count, ts)


def trace_unhandled(event_name, context, fields, sample):
    emit(
        "trace_unhandled",
        sample["ev_name"],
        fields,
        context.instance,
        common_flags(context),
        sample if WITH_SAMPLE else None,
        context.text if WITH_TEXT else None,
    )


def process_event(sample):
    emit("process_event", sample)


def trace_end():
    emit("trace_end")
