"""Event formats and payloads, built from C-like declarations.

    OPEN = EventFormat("fs:open", "int fd; __data_loc char[] path; u64 how[3]; char rest[]")
    OPEN(fd=-1, path="/etc").encode(Abi(), event_id=300, pid=1)

An opaque field gives its size after a colon: "struct timespec when:16".
"""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass
from typing import NamedTuple

from .records import decode_text

_SIZES = {
    1: ("char", "signed char", "unsigned char", "bool", "u8", "s8", "__u8"),
    2: ("short", "unsigned short", "u16", "s16", "__u16"),
    4: ("int", "unsigned int", "pid_t", "dev_t", "u32", "s32", "__u32"),
    8: ("long long", "unsigned long long", "u64", "s64", "__u64"),
}
_SIGNED = {"signed char", "short", "int", "long", "long long", "pid_t", "s8", "s16", "s32", "s64"}
_BYTES = {"signed char", "unsigned char", "u8", "s8", "__u8"}
_DECLARATION = re.compile(
    r"(?:(?P<loc>__data_loc|__rel_loc) )?(?P<type>.+?)(?:\[\])? (?P<name>\w+)"
    r"(?:\[(?P<count>\d*)\])?(?::(?P<size>\d+))?"
)
_COMMON = (
    "unsigned short common_type; unsigned char common_flags;"
    "unsigned char common_preempt_count; int common_pid"
)


def align(number: int, unit: int) -> int:
    return number + -number % unit


class Abi(NamedTuple):
    """The traced machine's word size and byte order."""

    long_size: int = 8
    byte_order: str = "little"

    def pack(self, layout: str, *values) -> bytes:
        return struct.pack(("<" if self.byte_order == "little" else ">") + layout, *values)

    def number(self, value: int, size: int) -> bytes:
        return (value % (1 << 8 * size)).to_bytes(size, self.byte_order)

    def size_of(self, c_type: str) -> int:
        if c_type.endswith("*") or c_type in ("long", "unsigned long", "size_t"):
            return self.long_size
        return {name: size for size, names in _SIZES.items() for name in names}[c_type]


class Field:
    """A declaration, placed at the first suitably aligned offset from `start`."""

    def __init__(self, declaration: str, abi: Abi, start: int):
        parts = _DECLARATION.fullmatch(declaration)
        self.abi, self.name, self.loc = abi, parts["name"], parts["loc"]
        self.declaration = declaration.split(":")[0]
        self.signed = parts["type"] in _SIGNED
        self.trailing = parts["count"] == ""
        self.element_size = 1 if parts["size"] else abi.size_of(parts["type"])
        if parts["size"]:
            self.kind, self.size = "bytes", int(parts["size"])
        elif not self.loc and parts["count"] is None:
            self.kind, self.size = "integer", self.element_size
        else:
            plain = "text" if parts["type"] == "char" else "array"
            self.kind = "bytes" if parts["type"] in _BYTES else plain
            self.size = 4 if self.loc else self.element_size * int(parts["count"] or 0)
        self.offset = align(start, 4 if self.loc else self.element_size)

    def line(self) -> str:
        return (
            f"\tfield:{self.declaration};\toffset:{self.offset};"
            f"\tsize:{self.size};\tsigned:{self.signed:d};\n"
        )

    def encode(self, value, elastic=False) -> bytes:
        """The field's content. Text may be str or bytes; None stands for zero or empty."""
        if self.kind == "integer":
            return self.abi.number(value or 0, self.size)
        if self.kind == "array":
            raw = b"".join(self.abi.number(item, self.element_size) for item in value or ())
        else:
            raw = value.encode() if isinstance(value, str) else bytes(value or b"")
        if self.loc or self.trailing or elastic:
            # As in the kernel, a str ends in a NUL. Give bytes to leave it out.
            ended = self.kind == "text" and not isinstance(value, bytes)
            return raw + b"\0" * ended
        assert len(raw) <= self.size, f"{value!r} does not fit {self.declaration}"
        return raw.ljust(self.size, b"\0")

    def value(self, raw: bytes):
        """What a handler gets for this content."""
        if self.kind == "text":
            return decode_text(raw)
        if self.kind == "bytes":
            return bytearray(raw)
        step = self.element_size
        numbers = [
            int.from_bytes(raw[at : at + step], self.abi.byte_order, signed=self.signed)
            for at in range(0, len(raw), step)
        ]
        return numbers[0] if self.kind == "integer" else numbers


def _lay_out(declarations: str, abi: Abi, start: int) -> list[Field]:
    fields = []
    for declaration in filter(None, map(str.strip, declarations.split(";"))):
        fields.append(Field(declaration, abi, start))
        start = fields[-1].offset + fields[-1].size
    return fields


class EventFormat:
    """An event type. Calling it with field values gives a Payload.

    With `elastic`, the last array holds as many items as are given, whatever it declares.
    """

    def __init__(self, name: str, fields: str, print_fmt: str | None = None, elastic=False):
        self.full_name = name
        self.system, self.name = name.split(":", 1)
        self.declarations, self.print_fmt, self.elastic = fields, print_fmt, elastic
        self._layouts = {}

    def __call__(self, /, **values) -> Payload:
        return Payload(self, values)

    def fields(self, abi: Abi) -> list[Field]:
        if abi not in self._layouts:
            self._layouts[abi] = _lay_out(self.declarations, abi, start=8)
        return self._layouts[abi]

    def text(self, abi: Abi, event_id: int) -> bytes:
        """The event's `format` file."""
        common = "".join(field.line() for field in _lay_out(_COMMON, abi, start=0))
        own = "".join(field.line() for field in self.fields(abi))
        print_fmt = self.print_fmt or self._default_print_fmt(abi)
        text = f"name: {self.name}\nID: {event_id}\nformat:\n{common}\n{own}\n"
        return f"{text}print fmt: {print_fmt}\n".encode()

    def _default_print_fmt(self, abi: Abi) -> str:
        """name=value for each integer and text field."""
        labels, arguments = [], []
        for field in self.fields(abi):
            if field.kind == "integer":
                width = {1: "hh", 2: "h", 4: "", 8: "ll"}[field.size]
                labels.append(f"{field.name}=%{width}{'d' if field.signed else 'u'}")
                arguments.append(f"REC->{field.name}")
            elif field.kind == "text":
                access = {None: "REC->%s", "__data_loc": "__get_str(%s)"}
                labels.append(f"{field.name}=%s")
                arguments.append(access.get(field.loc, "__get_rel_str(%s)") % field.name)
        return ", ".join([f'"{" ".join(labels)}"', *arguments])


@dataclass
class Payload:
    format: EventFormat
    given: dict

    def _contents(self, abi: Abi) -> list[tuple[Field, bytes]]:
        fields, left, contents = self.format.fields(abi), dict(self.given), []
        elastic = self.format.elastic and fields[-1]
        for field in fields:
            raw = field.encode(left.pop(field.name, None), field is elastic)
            if field.trailing:  # it reaches to the record's end, which is a multiple of 4
                raw += bytes(-(field.offset + len(raw)) % 4)
            contents.append((field, raw))
        assert not left, f"{self.format.full_name} has no field {set(left)}"
        return contents

    def encode(self, abi: Abi, event_id: int, pid=0, flags=0, preempt_count=0) -> bytes:
        """The record as the kernel lays it out, padded to a multiple of 4 bytes."""
        record, dynamic = abi.pack("HBBi", event_id, flags, preempt_count, pid), []
        for field, raw in self._contents(abi):
            if field.loc:
                dynamic.append((field, raw))
            record = record.ljust(field.offset, b"\0") + (bytes(4) if field.loc else raw)
        for field, raw in dynamic:
            end = field.offset + 4
            location = len(raw) << 16 | len(record) - (end if field.loc == "__rel_loc" else 0)
            record = record[: field.offset] + abi.pack("I", location) + record[end:] + raw
        return record + bytes(-len(record) % 4)

    def values(self, abi: Abi) -> dict:
        """The field values that a handler should get."""
        return {field.name: field.value(raw) for field, raw in self._contents(abi)}
