"""Gets spans through a handler."""

from __future__ import annotations

import json

from .analyses import START, Story
from .runner import run_script

_SCRIPT = """
    import json
    def span__KIND(event):
        common = {"end": event.ts, "pid": event.pid, "comm": event.comm, "cpu": event.cpu}
        stack = [frame.get("sym", {}).get("name") for frame in event.callchain]
        print(json.dumps({**event.fields, **common, "stack": stack}))
"""


def spans(kind: str, trace, *options) -> list[dict]:
    """The fields of each span, and `end`, `pid`, `comm`, `cpu` and `stack`.

    `trace` is a path or a Story. A story's times count from its START.
    """
    is_story = isinstance(trace, Story)
    arguments = trace.write() if is_story else [trace]
    rows = [
        json.loads(line)
        for line in run_script(_SCRIPT.replace("KIND", kind), *options, *arguments).lines
    ]
    for row in rows:
        assert row["start"] + row["duration"] == row["end"]
        row["start"] -= START * is_story
        row["end"] -= START * is_story
    assert [row["end"] for row in rows] == sorted(row["end"] for row in rows)
    return rows
