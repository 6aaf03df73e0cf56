"""What an analysis says when the trace or its filters leave it without the events it needs."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import NoReturn

import kstrace
from kstrace.analysis.run import Run

CPU_FILTERS = ("cpu",)
TASK_FILTERS = ("pid", "tid", "comm")
FILTERS = ("event", "instance", "time", "filter", "symbols", "dsos", *CPU_FILTERS, *TASK_FILTERS)


def _given(filters: Iterable[str]) -> str:
    """The filter options among `filters` that the user gave."""
    return " and ".join(kstrace.current().filter_flags(*filters))


class MissingEvents(Run):
    """A part of Analysis."""

    def require_fields(self, event: str, numbers: str, texts: str = "") -> None:
        """Ends the run with one line if the trace has the event, but not with these fields."""
        needed = dict.fromkeys(numbers.split(), "integer") | dict.fromkeys(texts.split(), "text")
        for fields in kstrace.current().formats_of(event):
            kinds = {field.name: field.kind for field in fields}
            lacking = [
                f"{name} as {'text' if kind == 'text' else 'a number'}" if name in kinds else name
                for name, kind in needed.items()
                if kinds.get(name) != kind
            ]
            if lacking:
                own = ", ".join(name for name in kinds if not name.startswith("common_"))
                self.say(
                    f"{event} lacks fields that this analysis needs: {', '.join(lacking)}. "
                    f"In this trace it has {own or 'none'}"
                )
                sys.exit(1)

    def accepts_none(self, what: str, *events: str) -> bool:
        """Whether finding no `what` is a result, and not a sign that `events` were not recorded.

        A perf.data describes only what was recorded. Other formats may describe any event, so
        there it is a result only in a comparison, and with a warning.
        """
        if self.status != "done" or not all(map(kstrace.current().formats_of, events)):
            return False
        is_recorded = all(each["format"] == "perf.data" for each in self.info["inputs"])
        given = _given(FILTERS)
        if not (self.has_baseline or self.is_baseline or (is_recorded and not given)):
            return False
        among = f" among the events selected by {given}" if given else ""
        doubt = f", which counts as 0 and is right only if you recorded {' and '.join(events)}"
        self.say(
            f"found no {what}{among}" if is_recorded else f"warning: found no {what}{among}{doubt}"
        )
        return True

    def fail_for_lack_of(
        self, what: str, commands: Iterable[str], *, is_filtered: bool = True
    ) -> NoReturn:
        """Ends the run. Unless a filter may be the cause, it says how to record what is lacking."""
        if self.status == "failed":
            sys.exit(1)  # kstrace tells the cause
        if self.lost["gaps"]:
            self.say(self._describe_losses())
        if self.status != "done":
            self.fail(f"the part of the trace that was read has no {what}")
        if unusable := kstrace.current().unpairable_events:
            advice = ". Give their formats with --formats" * (self.info["format"] == "text")
            self.fail(f"cannot use {', '.join(unusable)} without the fields they lack{advice}")
        listed = "".join(f"\n    {command}" for command in commands)
        given = _given(FILTERS)
        if is_filtered and given and self.info["format"] != "live":
            self.fail(f"found no {what} among the events selected by {given}")
        self.fail(f"found no {what}. To record them:{listed}")

    def fail_for_lack_of_events(self, *events: str) -> NoReturn:
        options = " ".join(f"-e '{name}'" if "*" in name else f"-e {name}" for name in events)
        commands = [f"trace-cmd record {options} sleep 10", f"perf record -a {options} sleep 10"]
        if self.info["format"] == "live":
            commands = [f"kstrace script --live {options} -s {self.name}"]
        self.fail_for_lack_of(f"events to pair ({', '.join(events)})", commands)

    def warn_of_split_pairs(self, *, cpus: bool = False, tasks: bool = False) -> None:
        """For an analysis whose entry and exit may be on different CPUs, or in different tasks."""
        if given := _given(CPU_FILTERS * cpus + TASK_FILTERS * tasks):
            self.say(
                f"warning: {given} can hide one half of a pair of events; the other half is then "
                "ignored, or paired with the wrong event, which gives too long a time"
            )
