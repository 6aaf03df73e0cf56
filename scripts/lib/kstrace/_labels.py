"""The labels of a table's columns."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import _kstrace

from ._column import Column
from ._reader import Reader


class EventLabels:
    """Which fields of one event have labels. All its tables share this."""

    def __init__(self, core: _kstrace.Trace, index: int) -> None:
        self.core = _kstrace.TableLabels(core, index)
        described = self.core.fields()
        self.column_names = {field: name for field, name, _ in described}
        self.needing_trace = {field for field, _, needs_trace in described if needs_trace}


class Labels:
    """Holds the trace, and with it the open file, only for a column that needs its symbols."""

    def __init__(self, event: EventLabels, reader: Reader, columns: Collection[str]) -> None:
        self._event = event
        self._reader = None if event.needing_trace.isdisjoint(columns) else reader
        self.fields = [name for name in columns if name in event.column_names]

    def column(self, field: str, columns: Mapping[str, Column]) -> Column:
        memory = tuple(column.memory for column in columns.values())
        arguments = field, self._event.column_names[field], memory
        if self._reader is None or field not in self._event.needing_trace:
            return Column(self._event.core.column(*arguments))
        core = self._reader.open_core
        if core is None:
            raise _kstrace.UsageError(
                f"the labels of {field} are in the trace's symbols; get them before closing it"
            )
        return Column(self._event.core.column(*arguments, core))
