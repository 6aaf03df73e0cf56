"""Writes a perf.data with samples in kernel functions, for the tests of profiles."""

from __future__ import annotations

from .analyses import START, TEXT, Story
from .perfdata import KERNEL, KERNEL_MODE, Part

FUNCTIONS = ["main", "serve", "parse", "hash", "copy", "lock", "idle"]


def sampled(*samples, path="perf.data") -> list:
    """kstrace's arguments for a recording whose samples are (folded stack, period, more).

    `more` is a dict for PerfData.sample(), where `event` is a name and `at` a function.
    Every such recording has the same symbols, and the tasks db (7) and web (8).
    """
    story = Story("perf.data")
    data, events = story.file, {}
    for function in FUNCTIONS:
        story.address(function)
    samples = [(stack, period, dict(*more)) for stack, period, *more in samples]
    for _, _, more in samples:
        if (name := more.setdefault("event", "cpu-clock")) not in events:
            events[name] = data.counter(name, config=len(events), extra=Part.CALLCHAIN)
    data.kernel_map(TEXT, 1 << 20)
    data.comm(7, "db")
    data.comm(8, "web")
    for ts, (stack, period, more) in enumerate(samples):
        ips = [story.address(name) + 4 + ts % 8 for name in reversed(stack.split(";")) if name]
        ip = story.address(more.pop("at")) + 4 if "at" in more else ips[0]
        parts = {"pid": 7, "ip": ip, "callchain": ips and [KERNEL, *ips], "period": period, **more}
        data.sample(events[parts.pop("event")], START + ts, mode=KERNEL_MODE, **parts)
    return story.write(path)
