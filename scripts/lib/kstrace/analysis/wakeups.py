"""Every wait of a woken task for a CPU, as a NumPy array."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kstrace.analysis.durations import EXACT_COUNT, Durations
from kstrace.analysis.woken import TaskChoice, WokenTasks, events_counted_with, waits_after

Array = Any  # NumPy's own types differ too much between its releases

FIELDS = ["start", "duration", "common_comm", "wakeup_event"]
WAKEUP = np.dtype(
    [
        *[("pid", "i4"), ("name", "i4"), ("ts", "i8"), ("latency", "i8"), ("cpu", "i2")],
        ("wakeup_offset", "i8"),
    ]
)


def _durations(latencies: Array) -> Durations:
    durations = Durations()
    for start in range(0, len(latencies), EXACT_COUNT):
        durations.extend(latencies[start : start + EXACT_COUNT].tolist())
    return durations


class Wakeups:
    """`rows` has a WAKEUP for each wait that WokenTasks counts."""

    def __init__(self, trace: Any, event: str, tasks: Sequence[str] | None = ()) -> None:
        self.event = event
        self._trace, self._tasks = trace, tasks or ()
        self._codes: dict[str, int] = {}
        self._has_event = False
        waits = waits_after(*events_counted_with(event))
        parts = list(map(self._rows_of, trace.batches("span:thread", fields=FIELDS, filter=waits)))
        self.rows = np.concatenate([np.empty(0, WAKEUP), *(parts if self._has_event else [])])
        self.names = list(self._codes)  # a row's "name" is an index into these

    def _rows_of(self, spans: Any) -> Array:
        codes, texts = spans.codes("wakeup_event")
        self._has_event |= any(f"sched:{texts[code]}" == self.event for code in np.unique(codes))
        codes, texts = spans.codes("common_comm")
        ours = [self._codes.setdefault(text, len(self._codes)) for text in texts]
        rows = np.empty(len(spans), WAKEUP)
        rows["name"], rows["wakeup_offset"] = np.array(ours, "i4")[codes], spans["common_offset"]
        rows["pid"], rows["cpu"] = spans["common_pid"], spans["common_cpu"]
        rows["ts"], rows["latency"] = spans["start"], spans["duration"]
        starts, ends = spans["start"].astype("u8"), spans["common_ts"].astype("u8")
        is_kept = np.zeros(len(rows), bool)
        for first, last in self._trace.time_windows:
            is_kept |= (starts >= np.uint64(first)) & (ends <= np.uint64(last))
        if self._tasks:
            choice = TaskChoice(self._tasks)
            names = [self._codes.get(name, -1) for name in choice.names]
            is_kept &= np.isin(rows["pid"], list(choice.pids)) | np.isin(rows["name"], names)
        return rows[is_kept]

    @functools.cached_property
    def _counts(self) -> WokenTasks:
        counts = WokenTasks(self._tasks, trace=self._trace)
        self._trace.aggregate(*counts.aggregations)
        counts.summarize(self.event, bool(self._trace.losses))
        return counts

    @property
    def unmatched_entries(self) -> int:
        return self._counts.unmatched_entries

    @property
    def unmatched_exits(self) -> int:
        return self._counts.unmatched_exits

    def durations(self) -> Durations:
        return _durations(self.rows["latency"])

    def by_task(self) -> list[tuple[int, str, Durations]]:
        """Each pid, with its name when it was last woken."""
        rows = self.rows[np.argsort(self.rows["pid"], kind="stable")]
        starts = np.unique(rows["pid"], return_index=True)[1]
        return [
            (int(own["pid"][0]), self.names[own["name"][-1]], _durations(own["latency"]))
            for own in np.split(rows, starts)[1:]
        ]

    def worst(self, count: int) -> Array:
        return self.rows[np.argsort(-self.rows["latency"], kind="stable")[:count]]

    def cases(self, count: int) -> Iterator[dict[str, Any]]:
        """The worst, as WokenTasks has them."""
        for pid, name, start, latency, cpu, offset in self.worst(count).tolist():
            task = {"common_pid": pid, "common_comm": self.names[name], "common_cpu": cpu}
            yield {**task, "common_offset": offset, "start": start, "duration": latency}
