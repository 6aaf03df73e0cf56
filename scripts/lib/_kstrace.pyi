"""The C core of the kstrace package. Users call the package, not this.

A type of event is known here by its index in Trace.types().
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar, final

from kstrace._durations import Durations
from kstrace._tuples import Field
from kstrace.perf._events import evsel
from typing_extensions import TypeAlias

VERSION: str
EVENT_OVERFLOW: int
# Only inside the kstrace program: the command's name, and its options for reading the trace.
command_line: tuple[str | None, list[tuple[str, str | None]]]

# (criterion, text): event, cpu, pid, tid, common_pid, comm, instance, time, timestamp or filter.
_Conditions: TypeAlias = tuple[tuple[str, str], ...]
# (type or None, how many columns are the common ones, the columns)
_Table: TypeAlias = tuple[int | None, int, list[Column]]
_SqlValue: TypeAlias = int | float | str | bytes | None
_Named = TypeVar("_Named", bound=Named)

class Error(Exception): ...
class UsageError(Error, ValueError): ...
class DamageError(Error): ...
class TraceWarning(UserWarning): ...

class Distribution:
    def add(self, duration: int) -> None: ...
    def extend(self, durations: Iterable[int]) -> None: ...
    def update(self, other: Distribution, /) -> None: ...
    def _totals(self) -> tuple[int, int, int, int]:
        """Count, total, least and greatest."""
    def _at_rank(self, rank: int, /) -> int: ...
    def _count_bits(self) -> list[int]: ...

@final
class Group:
    key: tuple[Any, ...]
    first: int
    last: int
    count: int
    total: int
    min: int
    max: int
    durations: Durations
    sums: dict[str, int]
    worst: list[dict[str, Any]]

@final
class Aggregator:
    """`columns` has the keys, the value, the sums and what is kept."""

    def __new__(
        cls,
        trace: Trace,
        event: str,
        is_optional: bool,
        filter: str | None,
        columns: tuple[str, ...],
        key_count: int,
        has_value: bool,
        sum_count: int,
        has_percentiles: bool,
        worst_count: int,
        windows: tuple[tuple[int, int], ...],
        marks_clipped: bool,
        durations_type: type[Durations],
        /,
    ) -> Aggregator: ...
    def groups(self) -> Iterator[Group]: ...
    def clear(self) -> None: ...
    def attach(self) -> None: ...

@final
class Column:
    """Lends its values, or a text's codes, through the buffer protocol."""

    def describe(self) -> tuple[str, str, str, int, int]:
        """Name, kind, NumPy's name of the type, elements per row (0 if they vary), rows."""
    def offsets(self) -> Column:
        """Lends the bounds of rows that vary, as int64."""
    def nulls(self) -> bytes | None:
        """A flag for each row; None if no row is null."""
    def texts(self) -> list[str]: ...
    def take(self, rows: Any, /) -> Column:
        """A copy of these rows; `rows` is a buffer of int64."""

@final
class Database:
    """SQLite with the tables of a trace. For one thread at a time, except for stop()."""

    def __new__(cls, trace: Trace, /) -> Database: ...
    def collect(
        self, query: str, parameters: tuple[tuple[str | None, _SqlValue], ...], /
    ) -> list[Column]:
        """The result of one statement. Either all parameters have a name, or none has."""
    def print(self, text: str, format: str, write: Callable[[bytes], object], /) -> str | None:
        """Runs the first statement, as table, csv or json. Gives the rest, or None without one."""
    def tables(self, lists_absent: bool, /) -> list[str]:
        """Leaving out the events that were not recorded takes one pass."""
    def statistics(self) -> dict[str, int]:
        """What the latest statement took."""
    def describe_losses(self) -> str | None: ...
    def is_complete(self, text: str, /) -> bool:
        """Whether the text ends with the semicolon of a statement."""
    def stop(self) -> None:
        """Makes the running statement fail, and all later ones."""

@final
class Output:
    """A file that appears complete or not at all. It keeps the mode of the one that it replaces."""

    def __new__(cls, path: bytes, /) -> Output: ...
    def temporary_path(self) -> str:
        """The empty file to write to."""
    def commit(self) -> None: ...
    def close(self) -> None:
        """Removes what was written, unless it was committed."""

@final
class Pass:
    """One reading of a trace. It starts when it is first read, at the latest."""

    def __iter__(self) -> Pass: ...
    def __next__(self) -> Event: ...
    def start(self) -> None: ...
    def read(self, rows: int, /) -> list[_Table]:
        """Tables with so many rows in all; with fewer only at the end."""
    def load_during(self, function: Callable[[], None], /) -> None:
        """If the pass is long, calls the function while a thread loads rows for read()."""
    def fill(self, stacks: Stacks, /) -> None:
        """Adds all events of a pass that has not begun."""
    def feed(self, aggregators: tuple[Aggregator, ...], /) -> None:
        """Reads to the end, and only the events that they need."""
    def deliver(
        self,
        make_evsel: Callable[[str, int, int, bytes | None, bytes | None], evsel],
        on_thread: Callable[[int, int, str, int | None], None],
        on_sample: Callable[[sample_event], object] | None,
        on_switch: Callable[..., None] | None,
        on_stat: Callable[[str, int, int, int, int, int, int], None] | None,
        on_round: Callable[[int, int], None] | None,
        on_call: Callable[..., None] | None,
        /,
    ) -> None:
        """Runs the callbacks of a kstrace.perf session over a pass that has not begun."""
    def limit_bytes(self, limit: int, /) -> None:
        """read() then also stops at about this size of records. It has no rows at the end."""
    def losses(self) -> list[tuple[int, int | None, int, int, str]]: ...
    def describe_losses(self) -> str | None: ...
    def close(self) -> None: ...

@final
class Stacks:
    def __new__(
        cls, trace: Trace, keys: int, weight: str | None, tracepoints_need_callchains: bool, /
    ) -> Stacks: ...
    @staticmethod
    def period_is_time(event: str, /) -> bool: ...
    def join_script(self, events: str | None, /) -> None:
        """The script's own pass then fills it."""
    def follow_sleeps(self, windows: tuple[tuple[int, int], ...], /) -> None:
        """It then weights the sleeps that lie in the windows by their time off the CPU."""
    def finish_sleeps(self) -> tuple[int, int, int, int, int]: ...
    def frames(self) -> list[tuple[str, str, bool, bool, str, int, int]]: ...
    def events(self) -> list[tuple[str, int, int, bool]]: ...
    def sorted(self, labels: tuple[Any, ...], ranks: bytes, /) -> Iterator[tuple[Any, ...]]:
        """Each frame has a label, and a rank as a uint32. Equal ranks make frames equal."""

@final
class RowPacker:
    """A db-export callback. kstrace packs the rows of its added tables instead of calling it."""

    def __new__(
        cls, function: Callable[..., None], on_growth: Callable[[int], None], encoding: str, /
    ) -> RowPacker:
        """`on_growth` is told now and then how many bytes of rows were added."""
    def __call__(self, *arguments: Any) -> None: ...
    def add_table(self, number: int, types: list[str], defaults: list[int], /) -> None:
        """The number is an evsel id for fields_table, and 0 for any other callback.

        `defaults` is empty, or has one for each column. Rows leave out a column that has no other.
        """
    def take(self) -> list[tuple[int, list[int], bytes, range]]:
        """For each table with rows: its number, the columns' places, the rows, and their keys.

        The range is empty unless the keys are consecutive.
        """

def show_progress(text: str, /) -> None:
    """Puts a few words on the command's progress line, if that is on and due to change."""

def offer_rows_function(is_offered: bool, /) -> bool:
    """Whether new connections of the system's SQLite get kstrace_rows(). False if it is missing."""

@final
class SqlNamer:
    """Hands out names that either database takes, and that differ by more than their case."""

    def take(self, *wanted: str) -> list[str]: ...

@final
class TableLabels:
    def __new__(cls, trace: Trace, type: int, /) -> TableLabels: ...
    def fields(self) -> list[tuple[str, str, bool]]:
        """Each with labels: its name, that of its column of labels, and if they need the trace."""
    def column(
        self, field: str, name: str, table: tuple[Column, ...], trace: Trace = ..., /
    ) -> Column:
        """A text column, whose code is -1 in the rows that have no label."""

@final
class Trace:
    def header(self) -> dict[str, Any]: ...
    def types(self, start: int, /) -> list[tuple[str, int]]:
        """The name and the id of each, from this index on."""
    def open_alike(self, path: bytes, /) -> Trace:
        """Opens a file with this trace's symbols and formats, but without its filters."""
    def look_ahead(self) -> None:
        """Starts what lets passes skip to their windows. At most once, before any pass."""

    def grows(self) -> bool:
        """Whether a pass may find more types."""
    def write_dat(self, fd: int, /) -> None: ...
    def is_span(self, type: int, /) -> bool: ...
    def fields(self, type: int, /) -> list[Field]: ...
    def has_column(self, type: int | None, name: str, /) -> bool: ...
    def match(self, pattern: str, /) -> list[int]: ...
    def filter_option(self, criterion: str, /) -> str | None:
        """Such as "-C", if the command line has such a condition."""
    def unpairable_types(self) -> list[int]:
        """Those that a pass has not made spans from, because they lack fields."""
    def max_stack(self) -> int: ...
    def time_span(self) -> tuple[int, int]: ...
    def span_times(self, type: int, /) -> list[tuple[str, int, int]]:
        """Each instance that has a part in that kind of span, and the time of its recording."""
    def time_windows(self) -> list[tuple[int, int]]:
        """Those of the command line's --time."""
    def warnings(self) -> list[str]: ...
    def damage(self) -> list[str]: ...
    def add_damage(self, text: str, /) -> None: ...
    def symbol(self, address: int, /) -> str | None: ...
    def events(self, conditions: _Conditions, named: tuple[int, ...], /) -> Pass:
        """A stack type that is `named` also gives the records that became callchains."""
    def tables(
        self,
        conditions: _Conditions,
        named: tuple[int, ...],
        fields: tuple[str, ...],
        by_type: bool,
        /,
    ) -> Pass:
        """Likewise, and each named type has a table even without rows."""
    def stop_passes(self) -> None: ...
    def can_fetch(self) -> bool: ...
    def fetch_value(self, offset: int, field: str, /) -> Any: ...
    def fetch_tables(self, offsets: Any, field: str, /) -> list[_Table]:
        """`offsets` is a buffer of int64. Only the tables' offsets and that field hold."""

@final
class Event:
    name: str
    ts: int
    cpu: int
    pid: int
    comm: str
    callchain: list[dict[str, Any]]
    text: str
    instance: str
    kernel_depth: int
    fields: dict[str, Any]
    common_irqs_off: int
    common_need_resched: int
    common_hardirq: int
    common_softirq: int
    common_nmi: int
    common_preempt_depth: int
    common_migrate_disable: int
    def label(self, name: str, /) -> str | None: ...
    def labels(self) -> dict[str, str | None]: ...
    def raw(self, name: str, /) -> bytes: ...
    def __getattr__(self, name: str) -> Any: ...
    def __getitem__(self, name: str) -> Any: ...
    def __contains__(self, name: str) -> bool: ...

class Named:
    """str() and repr() give the text."""

    def __new__(cls: type[_Named], text: str, /) -> _Named: ...

class callchain_node(NamedTuple):
    ip: int
    symbol: str
    dso: str
    sym_offset: int | None

class branch_entry(NamedTuple):
    from_ip: int
    to_ip: int
    mispred: bool
    predicted: bool
    in_tx: bool
    abort: bool
    cycles: int
    type: int

@final
class sample_event:
    evsel: evsel
    type: int
    sample_pid: int
    sample_tid: int
    sample_time: int
    sample_cpu: int
    sample_id: int
    sample_stream_id: int
    sample_period: int
    sample_ip: int
    sample_addr: int
    sample_phys_addr: int
    sample_weight: int
    sample_data_src: int
    sample_insn_count: int
    sample_cyc_count: int
    branch_type: int
    in_tx: int
    flags: int
    machine_pid: int
    vcpu: int
    transaction: int
    raw_buf: bytes
    callchain: tuple[callchain_node, ...] | None
    brstack: tuple[branch_entry, ...] | None
    dso: str | None
    dso_long_name: str | None
    dso_bid: str | None
    symbol: str | None
    addr_dso: str | None
    addr_symbol: str | None
    map_start: int | None
    map_end: int | None
    map_pgoff: int | None
    sym_start: int | None
    sym_end: int | None
    sym_offset: int | None
    addr_sym_offset: int | None
    def srccode(self, addr: int = ..., /) -> tuple[str | None, int, str | None]: ...
    def insn(self) -> bytes | None: ...
    def __getattr__(self, name: str) -> Any: ...

def open(
    paths: tuple[bytes, ...],
    kallsyms: bytes,
    symfs: bytes,
    inline: bool | None = ...,
    srcline: bool = ...,
    formats: bytes = ...,
    vmlinux: bytes = ...,
    /,
) -> Trace: ...
def open_live(
    events: str | None,
    cpus: str | None,
    pids: str | None,
    filter: str | None,
    command: tuple[bytes, ...],
    nanoseconds: int,
    buffer_kb: int,
    all_tasks: bool,
    trace_self: bool,
    stacks: bool,
    /,
) -> Trace: ...
def wait_for_live(trace: Trace, /) -> str:
    """After Pass.start(): returns the instance's directory once the kernel is tracing."""

def stop_live(trace: Trace, /) -> None: ...
def abandon_live(trace: Trace, /) -> None:
    """Removes the instance, for a process that is about to die."""

def percent_spans(text: str, whole: tuple[int, int], /) -> list[tuple[int, int]]: ...
def export_arrow(columns: Sequence[Column], /) -> object: ...
def current() -> Trace | None: ...
def syscall_number(name: str, architecture: str, /) -> int: ...
def errno_name(number: int, architecture: str | None, /) -> str | None: ...
def syscall_name(number: int, architecture: str | None = None, /) -> str | None: ...
