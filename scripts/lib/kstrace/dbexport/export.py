"""Turns a script's db-export callbacks into batches of rows for a database."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from kstrace import Event
from kstrace.dbexport import schema
from kstrace.dbexport.database import Database, Job, as_signed
from kstrace.dbexport.events import MAX_FIELDS_PER_TABLE, tables_of_event
from kstrace.dbexport.schema import Table
from kstrace.scripting import RowPacker, SqlNamer

if TYPE_CHECKING:
    from kstrace import Field

Values = list[Any]

_SAMPLES = schema.PERF_TABLES["sample_table"]
_BATCH_VALUES = 8192 * len(_SAMPLES.columns)
# The size of events that can exceed this is counted, so that a batch of them stays small too.
_LIGHT_EVENT_BYTES = 128
_BATCH_PACKED_BYTES = 3 << 20
_BATCH_WEIGHT = 500_000  # fields, and the elements and characters in them


class _Event(NamedTuple):
    parts: list[Values]  # the waiting values of each of its tables
    sequences: list[int]  # the places of the fields that have a length


def _narrowed(table: Table, places: list[int]) -> Table:
    return table._replace(columns=tuple(table.columns[place] for place in places))


def _without_defaults(table: Table, values: Values, defaults: list[int]) -> tuple[Table, Values]:
    """Most of a sample is about hardware that few traces use, and costs most of the time."""
    width = len(table.columns)
    rows = len(values) // width
    columns = [values[place::width] for place in range(width)]
    kept = [0, *(place for place in range(1, width) if columns[place] != [defaults[place]] * rows)]
    narrow = [0] * (rows * len(kept))
    for new_place, place in enumerate(kept):
        narrow[new_place :: len(kept)] = columns[place]
    return _narrowed(table, kept), narrow


def _without_nuls(texts: list[str]) -> list[str]:
    """PostgreSQL refuses the NULs of a binary field, and SQLite's functions stop at the first."""
    if "\0" not in "".join(texts):
        return texts
    return [text.replace("\0", r"\x00") for text in texts]


class Export:
    """Rows wait in one flat list of values per table, which is the cheapest to fill and to send."""

    def __init__(
        self, database: Database, submit: Callable[[list[Job]], None], with_labels: bool = False
    ) -> None:
        self.samples = 0  # that were sent
        self.gaps = 0
        self._database = database
        self._submit = submit
        self._jobs: list[Job] = []
        self._waiting: list[tuple[Table, Values]] = []
        self._add_row = {table: self._row_adder(table) for table in schema.TABLES}
        self._table_names = SqlNamer()
        self._latest_format: tuple[str, Sequence[Field]] = ("", ())
        self._events: dict[int, _Event] = {}  # by evsel id, as is the next
        self._light_values: dict[int, Values] = {}
        self._with_labels = with_labels
        self._labelled: dict[int, list[str]] = {}  # the fields that have labels, by evsel id
        self._weight = 0
        self._packed: dict[RowPacker, dict[int, Table]] = {}  # each one's tables, by their numbers
        self._packed_bytes = 0
        self._fields_packer: RowPacker | None = None
        self._sample_defaults = list(map(database.default_of, _SAMPLES.columns))
        for callback, row in schema.UNKNOWN_ROWS.items():
            table = schema.PERF_TABLES[callback]
            # Any other value would lengthen every sample. complete() makes zeros of the defaults.
            self._add_row[table](*(self._sample_defaults if table is _SAMPLES else row))

    def callbacks(self, header: dict[str, Any], context: Any) -> dict[str, Callable[..., None]]:
        """The functions that the script must have, by name."""
        callbacks = {name: self._add_row[table] for name, table in schema.PERF_TABLES.items()}
        callbacks["event_format"] = self._event_format
        callbacks["trace_lost"] = self._trace_lost
        callbacks["fields_table"] = self._fields_table
        if any(name for facts in header["inputs"] for name in facts["instances"]):
            callbacks["fields_table"] = functools.partial(self._fields_and_instance, context)
        if self._with_labels:
            add = callbacks["fields_table"]
            callbacks["fields_table"] = functools.partial(self._fields_and_labels, context, add)
        # A subclass may want to see or change the rows.
        if type(self) is Export and (encoding := self._database.packing()):
            self._add_packers(callbacks, encoding)
        return callbacks

    def _add_packers(self, callbacks: dict[str, Callable[..., None]], encoding: str) -> None:
        """The tables that grow with the trace are filled without Python, where that is possible."""
        for name, table in schema.PERF_TABLES.items():
            if all(column.type != "text" for column in table.columns):
                packer = callbacks[name] = RowPacker(callbacks[name], self._note_packed, encoding)
                self._pack(packer, 0, table)
        if callbacks["fields_table"] == self._fields_table:
            self._fields_packer = RowPacker(self._fields_table, self._note_packed, encoding)
            callbacks["fields_table"] = self._fields_packer

    def _pack(self, packer: RowPacker, number: int, table: Table) -> None:
        defaults = self._sample_defaults if table is _SAMPLES else []
        packer.add_table(number, [column.type for column in table.columns], defaults)
        self._packed.setdefault(packer, {})[number] = table

    def _note_packed(self, size: int) -> None:
        self._packed_bytes += size
        if self._packed_bytes >= _BATCH_PACKED_BYTES:
            self.flush()

    def add_metadata(self, input_number: int, facts: dict[str, object]) -> None:
        for name, value in facts.items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            self._add_row[schema.METADATA](input_number, name, None if value is None else text)

    def flush(self) -> None:
        for table, waiting in self._waiting:
            if waiting:
                self._jobs += self._prepare(table, waiting)
                waiting.clear()
        for packer, tables in self._packed.items():
            for number, places, rows, keys in packer.take():
                table = tables[number]
                if table is _SAMPLES:
                    self.samples = keys[-1]
                self._jobs += self._database.prepare_packed(_narrowed(table, places), rows, keys)
        jobs, self._jobs, self._weight, self._packed_bytes = self._jobs, [], 0, 0
        if jobs:
            self._submit(jobs)

    def _prepare(self, table: Table, waiting: Values) -> list[Job]:
        width = len(table.columns)
        if table is _SAMPLES:
            self.samples = waiting[-width]
            narrow = _without_defaults(table, waiting, self._sample_defaults)
            return self._database.prepare_rows(*narrow)
        values = waiting.copy()
        for place, column in enumerate(table.columns):
            if column.is_unsigned_64 and column.type != "array":
                values[place::width] = as_signed(values[place::width])
            elif column.type == "text" and not column.may_be_null:
                values[place::width] = _without_nuls(values[place::width])
        return self._database.prepare_rows(table, values)

    def _create(self, table: Table) -> Values:
        self._jobs.append(functools.partial(self._database.create_table, table))
        self._waiting.append((table, []))
        return self._waiting[-1][1]

    def _row_adder(self, table: Table) -> Callable[..., None]:
        values = self._create(table)

        def add_row(*row: object) -> None:
            values.extend(row)
            if len(values) >= _BATCH_VALUES:
                self.flush()

        return add_row

    def _event_format(self, event_name: str, fields: Sequence[Field]) -> None:
        self._latest_format = event_name, fields

    def _fields_table(self, sample_id: int, evsel_id: int, fields: tuple[Any, ...]) -> None:
        """A light event's row comes with a sample, whose table decides when to flush."""
        values = self._light_values.get(evsel_id)
        if values is None:
            self._add_weighed(sample_id, evsel_id, fields)
        else:
            values.append(sample_id)
            values.extend(fields)

    def _fields_and_instance(
        self, context: Any, sample_id: int, evsel_id: int, fields: tuple[Any, ...]
    ) -> None:
        self._fields_table(sample_id, evsel_id, fields)
        if context.instance:
            self._add_row[schema.SAMPLE_INSTANCES](sample_id, context.instance)

    def _fields_and_labels(
        self,
        context: Any,
        add: Callable[..., None],
        sample_id: int,
        evsel_id: int,
        fields: tuple[Any, ...],
    ) -> None:
        labelled = self._labelled.get(evsel_id)
        if labelled is None:
            labelled = self._labelled[evsel_id] = list(Event.labels(context.event))
        if labelled:
            fields += tuple(map(Event.labels(context.event).get, labelled))
        add(sample_id, evsel_id, fields)

    def _add_weighed(self, sample_id: int, evsel_id: int, fields: tuple[Any, ...]) -> None:
        event = self._events.get(evsel_id) or self._add_event_tables(evsel_id)
        for part, values in enumerate(event.parts):
            start = part * MAX_FIELDS_PER_TABLE
            values.extend((sample_id, *fields[start : start + MAX_FIELDS_PER_TABLE]))
        self._weight += len(fields)
        for place in event.sequences:
            self._weight += len(fields[place])
        if self._weight >= _BATCH_WEIGHT:
            self.flush()

    def _add_event_tables(self, evsel_id: int) -> _Event:
        """For an event's first occurrence, right before which its format was described."""
        name, fields = self._latest_format
        tables = tables_of_event(name, fields, self._table_names, self._labelled.get(evsel_id, ()))
        sequences = [place for place, field in enumerate(fields) if field.kind != "integer"]
        event = self._events[evsel_id] = _Event(list(map(self._create, tables)), sequences)
        is_fixed = all(field.length != 0 for field in fields)
        if is_fixed and sum(field.size or 1 for field in fields) <= _LIGHT_EVENT_BYTES:
            self._light_values[evsel_id] = event.parts[0]
        if self._fields_packer and len(tables) == 1:
            self._pack(self._fields_packer, evsel_id, tables[0])
        self._describe(evsel_id, fields, tables)
        return event

    def _describe(self, evsel_id: int, fields: Sequence[Field], tables: list[Table]) -> None:
        for table in tables:
            self._add_row[schema.EVENT_TABLES](evsel_id, table.name)
        homes = [(table.name, column.name) for table in tables for column in table.columns[1:]]
        for position, (field, home) in enumerate(zip(fields, homes), start=1):
            described = field.name, field.type, field.kind, int(field.signed), field.element_size
            self._add_row[schema.EVENT_FIELDS](evsel_id, position, *described, *home)

    def _trace_lost(self, cpu: int, count: int | None, ts: int) -> None:
        self.gaps += 1
        self._add_row[schema.LOSSES](self.gaps, *as_signed([ts]), cpu, count)
