"""Self and children: how much of a profile was in each place, and how much in or below it."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import kstrace

Row = dict[str, Any]

UNKNOWN = "[unknown]"
FRAME_KEYS = ("symbol", "dso", "srcline")
# As in perf, `pid` is the thread.
TASK_KEYS = {"comm": "comm", "pid": "tid", "cpu": "cpu"}


def collect(keys: Sequence[str]) -> kstrace.Stacks:
    by = {"sampled", *(TASK_KEYS[key] for key in keys if key in TASK_KEYS)}
    by.update(["comm"] * ("pid" in keys) + ["line"] * ("srcline" in keys))
    return kstrace.collect_stacks(by=by, bare_tracepoints=True)


def is_named(symbol: str, name: str) -> bool:
    """A name may leave out the namespace."""
    return symbol == name or symbol.endswith(f"::{name}")


def _short_name(dso: str) -> str:
    """As in perf, a kernel module is [name], whether or not its file was recorded."""
    name = os.path.basename(dso)
    module = re.fullmatch(r"(.+)\.ko(\.\w+)?", name)
    return f"[{module[1].replace('-', '_')}]" if module else name


class Shares:
    """Adds up the stacks from collect(), with a row for each event and value of the keys.

    With `counts_children`, which takes more time, rows also have `children_samples`.
    """

    def __init__(
        self, stacks: kstrace.Stacks, keys: Sequence[str], counts_children: bool = False
    ) -> None:
        self._counts_children = counts_children
        self._stacks = stacks
        self._keys = keys
        self._frame_keys = [key for key in keys if key in FRAME_KEYS]
        self._task_keys = [key for key in keys if key in TASK_KEYS]
        self._places: dict[tuple[str, ...], int] = {}  # numbers are quicker to count
        # By event and task, then by place.
        self._sums: dict[tuple[Any, ...], tuple[Counter[int], ...]] = {}
        self._names: dict[int, Counter[str]] = defaultdict(Counter)

    def _place(self, frame: kstrace.Frame) -> int:
        values = {
            "symbol": frame.symbol,
            "dso": _short_name(frame.dso),
            "srcline": frame.path and f"{os.path.basename(frame.path)}:{frame.line}",
        }
        place = tuple(values[key] or UNKNOWN for key in self._frame_keys)
        return self._places.setdefault(place, len(self._places))

    def _add(self, stack: kstrace.Stack, running: int | None, active: set[int]) -> None:
        """A place counts once, however often it is on the stack."""
        owner = (stack.event, *[getattr(stack, TASK_KEYS[key]) for key in self._task_keys])
        if owner not in self._sums:
            self._sums[owner] = Counter(), Counter(), Counter(), Counter()
        own, children, samples, children_samples = self._sums[owner]
        period = stack.period
        for place in active:
            children[place] = children.get(place, 0) + period
        if self._counts_children:
            children_samples.update(dict.fromkeys(active, stack.samples))
        if running is not None:
            own[running] += period
            samples[running] += stack.samples
        if stack.tid is not None:
            self._names[stack.tid][stack.comm] += stack.samples

    def _take_rows(self) -> list[Row]:
        places = list(self._places)
        sums, self._sums = self._sums, {}
        rows = []
        for (event, *task), (own, children, samples, children_samples) in sums.items():
            for place, period in children.items():
                values = dict(zip([*self._task_keys, *self._frame_keys], [*task, *places[place]]))
                row = {"event": event, **{key: values[key] for key in self._keys}}
                if "pid" in row and "comm" not in row:
                    row["comm"] = self._names[row["pid"]].most_common(1)[0][0]
                figures = {"self": own[place], "children": period, "samples": samples[place]}
                if self._counts_children:
                    figures["children_samples"] = children_samples[place]
                rows.append({**row, **figures})
        return rows

    def all(self) -> list[Row]:
        for stack in self._stacks.merged(self._place):
            self._add(stack, stack.sampled, {*stack.frames, stack.sampled})
        return self._take_rows()

    def around(self, name: str, step: int) -> list[Row]:
        """A function's direct callers (`step` is -1), itself (0) or its direct callees (1).

        `children` is the time of those calls, and `self` the part that the called function ran.
        """

        def label(frame: kstrace.Frame) -> tuple[int, str, bool, bool]:
            return self._place(frame), frame.symbol, frame.is_inlined, is_named(frame.symbol, name)

        for stack in self._stacks.merged(label):
            frames = stack.frames
            real = max((i for i, frame in enumerate(frames) if not frame[2]), default=0)
            if frames[real][1] != stack.sampled[1]:  # as when only user frames were recorded
                frames, real = (*frames, stack.sampled), len(frames)
            calls = {
                max(i, i + step): frames[i + step][0]
                for i, frame in enumerate(frames)
                if frame[3] and 0 <= i + step < len(frames)
            }
            if step >= 0 and real in calls:
                calls[real] = stack.sampled[0]  # it has the line that ran
            if calls:
                self._add(stack, calls.get(real), set(calls.values()))
        return self._take_rows()
