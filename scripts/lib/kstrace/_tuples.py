"""The small records that the API hands out."""

from __future__ import annotations

from typing import NamedTuple


class Field(NamedTuple):
    """A field of an event."""

    name: str
    type: str  # in C, as the kernel's format has it
    offset: int  # in bytes, within the record, as is the size
    size: int
    signed: bool
    length: int | None  # None for a scalar, 0 for an array whose length varies
    kind: str  # "integer", "text", "bytes" or "array"
    element_size: int


class Loss(NamedTuple):
    """A gap in the recording: events that the kernel or the recorder dropped."""

    cpu: int
    count: int | None  # type: ignore[assignment]  # None if unknown
    ts: int  # of the record after the gap
    since: int  # the time of the CPU's last record before it; 0 if unknown
    instance: str
