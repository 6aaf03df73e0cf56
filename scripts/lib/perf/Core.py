"""perf's Core module: nested dictionaries, and the names of flags and symbolic values."""

from __future__ import annotations

from collections import defaultdict

TYPE_CHECKING = False  # importing typing would slow down the start of every script
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

__all__ = [
    "EventHeaders",
    "autodict",
    "defaultdict",
    "define_flag_field",
    "define_flag_value",
    "define_symbolic_field",
    "define_symbolic_value",
    "flag_fields",
    "flag_str",
    "symbol_str",
    "symbolic_fields",
    "taskState",
    "trace_flag_str",
    "trace_flags",
]


def autodict() -> defaultdict[Any, Any]:
    """A dictionary in which a missing key holds another such dictionary."""
    return defaultdict(autodict)


# Both are indexed [event][field]["values"][number]; a flag field also has ["delim"].
flag_fields = autodict()
symbolic_fields = autodict()

trace_flags = {
    0x00: "NONE",
    0x01: "IRQS_OFF",
    0x02: "IRQS_NOSUPPORT",
    0x04: "NEED_RESCHED",
    0x08: "HARDIRQ",
    0x10: "SOFTIRQ",
}

_TASK_STATES = {0: "R", 1: "S", 2: "D", 64: "DEAD"}


def define_flag_field(event_name: str, field_name: str, delim: str) -> None:
    """Declares that a field holds flags, to be joined with delim."""
    flag_fields[event_name][field_name]["delim"] = delim


def define_flag_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    """Names one mask of a flag field."""
    flag_fields[event_name][field_name]["values"][value] = field_str


def define_symbolic_field(event_name: str, field_name: str) -> None:
    """Declares that a field's values have names."""
    symbolic_fields[event_name].setdefault(field_name, autodict())


def define_symbolic_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    """Names one value of a symbolic field."""
    symbolic_fields[event_name][field_name]["values"][value] = field_str


def _join_flags(names: Mapping[int, str], value: int, separator: str) -> str:
    if value == 0:
        return names.get(0, "")
    found = []
    for mask in sorted(names):
        if mask and value & mask == mask:
            found.append(names[mask])
            value &= ~mask
    return separator.join(found)


def flag_str(event_name: str, field_name: str, value: int) -> str:
    """The names of the flags set in value, lowest first. Bits without a name are left out."""
    field = flag_fields[event_name][field_name]
    delim = field.get("delim")
    return _join_flags(field["values"], value, f" {delim} " if delim else "")


def symbol_str(event_name: str, field_name: str, value: int) -> str:
    """The name of value, or "" if it has none."""
    names: Mapping[int, str] = symbolic_fields[event_name][field_name]["values"]
    return names.get(value, "")


def trace_flag_str(value: int) -> str:
    """The names of the bits in common_flags(context)."""
    return _join_flags(trace_flags, value, " | ")


def taskState(state: int) -> str:
    """perf's name for a prev_state. flag_str() knows the states of the traced kernel."""
    return _TASK_STATES.get(state, "Unknown")


class EventHeaders:
    """A handler's common arguments, kept together."""

    def __init__(
        self,
        common_cpu: int,
        common_secs: int,
        common_nsecs: int,
        common_pid: int,
        common_comm: str,
        common_callchain: list[dict[str, Any]],
    ) -> None:
        self.cpu = common_cpu
        self.secs = common_secs
        self.nsecs = common_nsecs
        self.pid = common_pid
        self.comm = common_comm
        self.callchain = common_callchain

    def ts(self) -> int:
        """The time in nanoseconds."""
        return self.secs * 1_000_000_000 + self.nsecs

    def ts_format(self) -> str:
        """The time in seconds, to the microsecond."""
        return f"{self.secs}.{self.nsecs // 1000:06d}"
