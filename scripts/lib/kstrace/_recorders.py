"""Turns what a script says that it needs into a command of trace-cmd or perf."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence

from _kstrace import UsageError

MARKERS, FUNCTION_GRAPH = "ftrace:print", "ftrace:funcgraph_exit"
TRACEFS = ("/sys/kernel/tracing", "/sys/kernel/debug/tracing")
# The words that are no events, and the options of perf and of trace-cmd for them.
FEATURES: dict[str, tuple[list[str] | None, list[str] | None]] = {
    "samples": (["-F", "999", "-g"], None),
    "callchains": (["-g"], ["-T"]),
    "addresses": (["-d"], None),
    MARKERS: (None, []),
    FUNCTION_GRAPH: (None, ["-p", "function_graph"]),
}
_QUOTES = "['\"]{3}"  # around a docstring


def alternatives(source: str) -> list[list[str]]:
    """The words of a script's paragraph "Record: a, b, or c.", or else of its "Needs:"."""
    for heading in "Record", "Needs":
        pattern = rf"(?:^|{_QUOTES})[ \t]*{heading}:(.*?)(?:\n\s*\n|{_QUOTES})"
        if found := re.search(pattern, source, re.MULTILINE | re.DOTALL):
            choices = re.split(r"(?<=[\s,])or\s", found[1].strip().removesuffix("."))
            words = ([w for w in re.findall(r"[^\s,]+", each) if w != "and"] for each in choices)
            return list(filter(None, words))
    return []


def _is_tracepoint(word: str) -> bool:
    return ":" in word and word not in FEATURES


def _events_directory() -> str | None:
    """None if it is not mounted or not readable. The recorder then has the last word."""
    roots = [root] if (root := os.environ.get("KSTRACE_TRACEFS")) else TRACEFS
    return next((f"{r}/events" for r in roots if os.access(f"{r}/events", os.R_OK)), None)


def missing_events(words: Sequence[str]) -> list[str]:
    """The tracepoints among the words that the running kernel lacks."""
    if not (directory := _events_directory()):
        return []
    return [
        word
        for word in filter(_is_tracepoint, words)
        if not glob.glob(f"{glob.escape(directory)}/{word.replace(':', '/')}")
    ]


def options_for(recorder: str, words: Sequence[str]) -> list[str]:
    options = []
    for word in words:
        if word in FEATURES:
            added = FEATURES[word][recorder != "perf"]
        elif _is_tracepoint(word):
            added = ["-e", word]
        else:  # a counter
            added = ["-e", word, "-c", "1"] if recorder == "perf" else None
        if added is None:
            raise UsageError(f"{recorder} cannot record {word}")
        options += added
    # An event's other half, such as a wakeup, may be in any task.
    return ["-a"] * (recorder == "perf" and any(map(_is_tracepoint, words))) + options
