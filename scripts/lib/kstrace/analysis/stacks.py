"""Stacks and their weights."""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import Any

from kstrace._text import printable

Frame = tuple[str, str]  # its kind ("event", "task", "kernel" or "user"), and its name
Stack = tuple[Frame, ...]  # outermost first

# Frames that end nearly every stack of a tracepoint, and so tell nothing.
PLUMBING = re.compile(r"trace_event_raw_event_|__traceiter_|perf_trace_|(__|io_)?schedule(_|$)")


def _frame(ip: int, symbol: str | None, dso: str | None) -> Frame:
    is_kernel = ip >> 63 or (dso or "").startswith("[kernel")
    place = os.path.basename(dso or "unknown").strip("[]")
    return "kernel" if is_kernel else "user", symbol or f"[{place}]"


def frames_of(callchain: list[dict[str, Any]]) -> Stack:
    """A frame without a symbol is named after its file, so that such frames add up."""
    return tuple(
        _frame(frame["ip"], frame.get("sym", {}).get("name"), frame.get("dso"))
        for frame in reversed(callchain)
    )


def frames_of_sample(event: dict[str, Any]) -> Stack:
    """A sample that was recorded without a callchain still has its own function."""
    own = _frame(event["sample"]["ip"], event.get("symbol"), event.get("dso"))
    return frames_of(event["callchain"]) or (own,)


class Profile:
    """`source` says where the stacks are from, and `measure` is "samples", "events" or "time"."""

    def __init__(self, source: str, measure: str) -> None:
        self.source = source
        self.measure = measure
        self.weight_key = "total_ns" if measure == "time" else "count"
        self.notes: list[str] = []
        self._weights: dict[tuple[str, str, Stack], int] = {}
        self._frames: dict[Frame, Frame] = {}  # lets the stacks share one copy of each

    def __bool__(self) -> bool:
        return bool(self._weights)

    def add(self, task: str, frames: Stack, weight: int, event: str = "") -> None:
        try:
            self._weights[event, task, frames] += weight
        except KeyError:
            shared = tuple(self._frames.setdefault(frame, frame) for frame in frames)
            self._weights[event, task, shared] = weight

    def events(self) -> list[str]:
        return sorted({event for event, _, _ in self._weights} - {""})

    def stacks(self) -> list[tuple[Stack, int]]:
        """In order, each under its task. Several events do not add up: each is a root."""
        has_several = len(self.events()) > 1
        return sorted(
            ((*[("event", event)] * has_several, ("task", task), *frames), weight)
            for (event, task, frames), weight in self._weights.items()
        )

    def folded(self) -> list[str]:
        """The lines that flamegraph.pl and speedscope read."""
        lines: Counter[str] = Counter()
        for stack, weight in self.stacks():
            lines[printable(";".join(name.replace(";", ":") for _, name in stack))] += weight
        return [f"{line} {weight}" for line, weight in lines.items()]

    def innermost(self) -> list[dict[str, Any]]:
        """The weight of each function at the top of a stack, heaviest first."""
        skips = self.source in ("tracepoints", "off-cpu")
        weights: Counter[str] = Counter()
        for (_, _, frames), weight in self._weights.items():
            names = (name for _, name in reversed(frames) if not (skips and PLUMBING.match(name)))
            weights[next(names, frames[-1][1])] += weight
        return [{"function": name, self.weight_key: n} for name, n in weights.most_common()]

    def describe(self) -> dict[str, Any]:
        stacks = [
            {
                "event": event or None,
                "task": task,
                "frames": [name for _, name in frames],
                self.weight_key: weight,
            }
            for (event, task, frames), weight in sorted(self._weights.items())
        ]
        total = sum(self._weights.values())
        return {
            "source": self.source,
            self.weight_key: total,
            "stacks": stacks,
            "notes": self.notes,
        }
