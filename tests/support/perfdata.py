"""Writes perf.data, as perf_event_open(2) and the kernel's perf.data-file-format.txt describe it.

data = PerfData(byte_order="big")
clock = data.counter("cpu-clock", extra=Part.CALLCHAIN)
data.comm(7, "worker")
data.sample(clock, time=1000, cpu=1, pid=7, ip=0x1234, callchain=[USER, 0x1234])
path = data.write(pipe=True, compression=2)
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from pathlib import Path

import zstandard

from .formats import Abi, EventFormat, Payload
from .metadata import Metadata

KERNEL, USER, USER_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640  # the marks in a callchain
KERNEL_MODE, USER_MODE = 1, 2
NO_DATA_SOURCE = 0x5080021

Part = IntFlag(
    "Part",
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER "
    "WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE "
    "CODE_PAGE_SIZE WEIGHT_STRUCT",
)
Read = IntFlag("Read", "TIME_ENABLED TIME_RUNNING ID GROUP LOST")
USUAL_PARTS = Part.IDENTIFIER | Part.IP | Part.TID | Part.TIME | Part.CPU | Part.PERIOD
BRANCH_CALL_STACK, BRANCH_HARDWARE_INDEX, BRANCH_COUNTERS = 1 << 11, 1 << 17, 1 << 19


class Type(IntEnum):
    MMAP = 1
    LOST = 2
    COMM = 3
    EXIT = 4
    THROTTLE = 5
    UNTHROTTLE = 6
    FORK = 7
    SAMPLE = 9
    MMAP2 = 10
    LOST_SAMPLES = 13
    SWITCH = 14
    SWITCH_CPU_WIDE = 15
    KSYMBOL = 17
    CALLCHAIN_DEFERRED = 22
    ATTR = 64
    TRACING_DATA = 66
    BUILD_ID = 67
    FINISHED_ROUND = 68
    ID_INDEX = 69
    AUXTRACE_INFO = 70
    AUXTRACE = 71
    THREAD_MAP = 73
    CPU_MAP = 74
    STAT_CONFIG = 75
    STAT = 76
    STAT_ROUND = 77
    FEATURE = 80
    COMPRESSED = 81
    COMPRESSED2 = 83


@dataclass
class Event:
    name: str
    id: int
    kind: int
    config: int
    parts: int
    period: int = 1
    read: int = 0
    branch_options: int = 0
    user_registers: int = 0
    interrupt_registers: int = 0
    clock: int | None = None
    defers: bool = False
    inherits: bool = False


def padded(text: str | bytes, unit=8) -> bytes:
    raw = (text.encode() if isinstance(text, str) else text) + b"\0"
    return raw + bytes(-len(raw) % unit)


class PerfData:
    """A recording in the making. Records are written in the order of the calls."""

    def __init__(self, long_size=8, byte_order="little", attr_size=128, architecture="x86_64"):
        self.abi = Abi(long_size, byte_order)
        self.pack = self.abi.pack
        self.attr_size, self.architecture = attr_size, architecture
        self.host, self.release, self.cpus = "testbox", "6.12.0", 4
        self.sample_id_all = True
        self.metadata = Metadata(self.abi)
        self.events: list[Event] = []
        self.records: list[bytes] = []
        self.build_ids: list[bytes] = []
        self.features: dict[int, bytes] = {}  # more of them, by number
        self.offsets: list[int] = []  # of the records; set by to_bytes(), unless it compresses

    def counter(self, name="cpu-clock", kind=1, config=0, parts=USUAL_PARTS, extra=0, **more):
        event = Event(name, 100 + len(self.events), kind, config, parts | extra, **more)
        self.events.append(event)
        return event

    def tracepoint(self, format: EventFormat, extra=0, **more) -> Event:
        config = self.metadata.declare(format)
        return self.counter(format.full_name, 2, config, extra=extra | Part.RAW, **more)

    def record(self, kind: int, body=b"", misc=0) -> bytes:
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind: int, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))

    def words(self, *values) -> bytes:
        return self.pack(f"{len(values)}Q", *values)

    def bits(self, *fields) -> bytes:
        """A word of C bit fields, each given as (first bit, width, value)."""
        big = self.abi.byte_order == "big"
        return self.words(sum(v << (64 - at - width if big else at) for at, width, v in fields))

    def sample(self, event: Event, time=0, cpu=0, pid=1, tid=None, mode=USER_MODE, **given):
        """`given` has the other parts: see _SAMPLE_PARTS."""
        given = {"id": event.id, **given, "time": time, "cpu": cpu, "pid": pid}
        given["tid"] = pid if tid is None else tid
        parts = [encode(self, event, given.get) for encode in _encoders(event.parts)]
        self.add(Type.SAMPLE, b"".join(parts), mode)

    def _callchain(self, ips) -> bytes:
        return self.words(len(ips), *ips)

    def _raw(self, raw: Payload | bytes, tid: int) -> bytes:
        if isinstance(raw, Payload):
            raw = self.metadata.encode(raw, tid)
        raw += bytes(-(len(raw) + 4) % 8)
        return self.pack("I", len(raw)) + raw

    def _values(self, event: Event, values, times) -> bytes:
        """`values` has (event, total, lost) for each counter."""

        def chosen(*pairs):
            return [value for bit, value in pairs if event.read & bit]

        times = chosen((Read.TIME_ENABLED, times[0]), (Read.TIME_RUNNING, times[1]))
        rows = [[total, *chosen((Read.ID, e.id), (Read.LOST, lost))] for e, total, lost in values]
        if event.read & Read.GROUP:
            return self.words(len(rows), *times, *(word for row in rows for word in row))
        return self.words(rows[0][0], *times, *rows[0][1:])

    def _branches(self, event: Event, branches) -> bytes:
        """Each is (from, to, letters, cycles): Mispredicted, Predicted, in a transaXion, Abort."""
        raw = self.words(len(branches))
        if event.branch_options & BRANCH_HARDWARE_INDEX:
            raw += self.words(5)
        for source, target, letters, cycles in branches:
            flags = [(bit, 1, letter in letters) for bit, letter in enumerate("MPXA")]
            raw += self.words(source, target) + self.bits(*flags, (4, 16, cycles))
        return raw + bytes(8 * len(branches) if event.branch_options & BRANCH_COUNTERS else 0)

    def side(self, kind: int, body: bytes, misc=0, time=0, cpu=0, pid=0, tid=None):
        """One of the kernel's other records, with the first event's trailer."""
        event = self.events[0]
        given = {"id": event.id, "stream_id": event.id, "time": time, "cpu": cpu, "pid": pid}
        given["tid"] = pid if tid is None else tid
        encoders = _trailer_encoders(event.parts if self.sample_id_all else 0)
        self.add(
            kind, body + b"".join([encode(self, event, given.get) for encode in encoders]), misc
        )

    def comm(self, pid, name, tid=None, exec=False, **when):
        body = self.pack("ii", pid, pid if tid is None else tid) + padded(name)
        self.side(Type.COMM, body, exec << 13, pid=pid, tid=tid, **when)

    def fork(self, pid, parent, tid=None, time=0, kind=Type.FORK, misc=0):
        body = self.pack("iiiiQ", pid, parent, pid if tid is None else tid, parent, time)
        self.side(kind, body, misc, time, pid=parent)

    def exit(self, pid, tid=None, time=0):
        self.fork(pid, 1, tid, time, Type.EXIT)

    def mmap(self, pid, start, size, path, offset=0, build_id=None, executable=True, **when):
        file_id = bytes(24)
        if build_id:
            file_id = bytes([len(build_id) // 2, 0, 0, 0]) + bytes.fromhex(build_id.ljust(40, "0"))
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + file_id
        body += self.pack("II", 5 if executable else 3, 2) + padded(str(path))
        misc = USER_MODE | (not executable) << 13 | bool(build_id) << 14
        self.side(Type.MMAP2, body, misc, pid=pid, **when)

    def kernel_map(self, start, size, name="[kernel.kallsyms]_text"):
        offset = start if name.startswith("[kernel.kallsyms]") else 0
        body = self.pack("iiQQQ", -1, 0, start, size, offset) + padded(name)
        self.side(Type.MMAP, body, KERNEL_MODE)

    def build_id(self, path, build_id: str, mode=USER_MODE) -> bytes:
        """Lists a file's build id in the header, and returns the entry."""
        raw = bytes.fromhex(build_id.ljust(40, "0")) + bytes([len(build_id) // 2, 0, 0, 0])
        body = self.pack("i", -1) + raw + padded(str(path), 64)
        self.build_ids.append(self.record(Type.BUILD_ID, body, mode | 1 << 15))
        return self.build_ids[-1]

    def user_frames(self, cookie, ips, **when):
        self.side(Type.CALLCHAIN_DEFERRED, self.words(cookie, len(ips), *ips), USER_MODE, **when)

    def lost(self, count, **when):
        self.side(Type.LOST, self.words(self.events[0].id, count), **when)

    def end_round(self):
        self.add(Type.FINISHED_ROUND)

    def attr(self, event: Event) -> bytes:
        has_clock = event.clock is not None
        flags = self.bits(
            (1, 1, event.inherits),
            (18, 1, self.sample_id_all),
            (24, 1, 1),
            (25, 1, has_clock),
            (38, 1, event.defers),
        )
        raw = self.pack("II", event.kind, self.attr_size)
        raw += self.words(event.config, event.period, event.parts, event.read) + flags + bytes(24)
        raw += self.pack("QQIi", event.branch_options, event.user_registers, 0, event.clock or 0)
        raw += self.words(event.interrupt_registers)
        return raw.ljust(self.attr_size, b"\0")[: self.attr_size]

    def _text(self, text: str) -> bytes:
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def tracing_data(self) -> bytes:
        start = b"\x17\x08Dtracing0.6\0" + bytes([self.abi.byte_order == "big", self.abi.long_size])
        raw = start + self.pack("I", 4096) + b"".join(self.metadata.parts())
        return raw + bytes(-len(raw) % 8)

    def _features(self, compression) -> dict[int, bytes]:
        names = self.pack("II", len(self.events), self.attr_size) + b"".join(
            self.attr(event) + self.pack("I", 1) + self._text(event.name) + self.words(event.id)
            for event in self.events
        )
        features = {
            1: self.tracing_data() if self.metadata.ids else b"",
            2: b"".join(self.build_ids),
            3: self._text(self.host),
            4: self._text(self.release),
            5: self._text("6.12"),
            6: self._text(self.architecture),
            7: self.pack("II", self.cpus, self.cpus),
            12: names,
            27: self.pack("5I", 0, 1, 1, 4, 1 << 20) if compression else b"",
            **self.features,
        }
        return {number: raw for number, raw in sorted(features.items()) if raw}

    def _compressed(self, generation: int, chunk_size: int) -> bytes:
        """One zstd stream for the kernel's records, split without regard to where they end."""
        stream, compressed, waiting = zstandard.ZstdCompressor().compressobj(), [], []

        def flush():
            plain = b"".join(waiting)
            waiting.clear()
            for at in range(0, len(plain), chunk_size):
                raw = stream.compress(plain[at : at + chunk_size])
                raw += stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
                if generation == 2:
                    raw = self.words(len(raw)) + raw + bytes(-len(raw) % 8)
                compressed.append(
                    self.record((Type.COMPRESSED, Type.COMPRESSED2)[generation - 1], raw)
                )

        for record in self.records:
            if int.from_bytes(record[:4], self.abi.byte_order) < Type.ATTR:
                waiting.append(record)
            else:
                flush()
                compressed.append(record)
        flush()
        return b"".join(compressed)

    def pipe_header(self, compression=None) -> bytes:
        raw = self.words(0x32454C4946524550, 16)
        for event in self.events:
            raw += self.record(Type.ATTR, self.attr(event) + self.words(event.id))
        features = self._features(compression)
        tracing_data, build_ids = features.pop(1, b""), features.pop(2, b"")
        for number, content in features.items():
            raw += self.record(Type.FEATURE, self.words(number) + content)
        if tracing_data:
            raw += self.record(Type.TRACING_DATA, self.pack("II", len(tracing_data), 0))
        return raw + tracing_data + build_ids

    def _file_parts(self, data_size: int, compression) -> tuple[bytes, bytes]:
        """What comes before the data and after it."""
        ids = self.words(*(event.id for event in self.events))
        attrs = b"".join(
            self.attr(event) + self.words(104 + 8 * index, 8)
            for index, event in enumerate(self.events)
        )
        data_start = 104 + len(ids) + len(attrs)
        features = self._features(compression)
        table, place = b"", data_start + data_size + 16 * len(features)
        for content in features.values():
            table += self.words(place, len(content))
            place += len(content)
        bitmap, size = sum(1 << number for number in features), self.abi.long_size
        header = self.words(0x32454C4946524550, 104, self.attr_size + 16, 104 + len(ids))
        header += self.words(len(attrs), data_start, data_size, 0, 0)
        header += b"".join(self.abi.number(bitmap >> at, size) for at in range(0, 256, 8 * size))
        return header + ids + attrs, table + b"".join(features.values())

    def data_section(self, compression=None, chunk_size=1000) -> bytes:
        return self._compressed(compression, chunk_size) if compression else b"".join(self.records)

    def to_bytes(self, pipe=False, compression=None, chunk_size=1000) -> bytes:
        """`compression` is the generation of compressed records: 1 or 2."""
        data = self.data_section(compression, chunk_size)
        head, tail = (
            (self.pipe_header(compression), b"")
            if pipe
            else self._file_parts(len(data), compression)
        )
        self.offsets = [len(head)]
        for record in self.records:
            self.offsets.append(self.offsets[-1] + len(record))
        return head + data + tail

    def write(self, name="perf.data", **layout) -> Path:
        path = Path(name).resolve()
        path.write_bytes(self.to_bytes(**layout))
        return path


def _word(name: str, default=0):
    return lambda data, event, get: data.words(get(name, default))


def _registers(name: str):
    return lambda data, event, get: (
        data.words(data.abi.long_size // 4, *get(name)) if get(name) else data.words(0)
    )


def _sized(name: str, tail: bool):
    def encode(data, event, get):
        raw = get(name, b"")
        return data.words(len(raw)) + raw + data.words(len(raw)) * (tail and bool(raw))

    return encode


# In the order of a sample. `get` looks in the arguments of PerfData.sample().
_SAMPLE_PARTS = [
    (Part.IDENTIFIER, _word("id")),
    (Part.IP, _word("ip")),
    (Part.TID, lambda data, event, get: data.pack("ii", get("pid"), get("tid"))),
    (Part.TIME, _word("time")),
    (Part.ADDR, _word("addr")),
    (Part.ID, _word("id")),
    (Part.STREAM_ID, _word("stream_id")),
    (Part.CPU, lambda data, event, get: data.pack("iI", get("cpu"), 0)),
    (Part.PERIOD, _word("period", 1)),
    (Part.READ, lambda data, event, get: data._values(event, get("values"), get("times", (0, 0)))),
    (Part.CALLCHAIN, lambda data, event, get: data._callchain(get("callchain", ()))),
    (Part.RAW, lambda data, event, get: data._raw(get("raw", b""), get("tid"))),
    (Part.BRANCH_STACK, lambda data, event, get: data._branches(event, get("branches", ()))),
    (Part.REGS_USER, _registers("user_registers")),
    (Part.STACK_USER, _sized("stack", tail=True)),
    (Part.WEIGHT | Part.WEIGHT_STRUCT, _word("weight")),
    (Part.DATA_SRC, _word("data_source", NO_DATA_SOURCE)),
    (Part.TRANSACTION, _word("transaction")),
    (Part.REGS_INTR, _registers("interrupt_registers")),
    (Part.PHYS_ADDR, _word("phys_addr")),
    (Part.CGROUP, _word("cgroup")),
    (Part.DATA_PAGE_SIZE, _word("page_size", 4096)),
    (Part.CODE_PAGE_SIZE, _word("page_size", 4096)),
    (Part.AUX, _sized("aux", tail=False)),
]


@functools.cache
def _encoders(parts: int) -> list:
    return [encode for bit, encode in _SAMPLE_PARTS if parts & bit]


@functools.cache
def _trailer_encoders(parts: int) -> list:
    order = Part.TID, Part.TIME, Part.ID, Part.STREAM_ID, Part.CPU, Part.IDENTIFIER
    return [dict(_SAMPLE_PARTS)[bit] for bit in order if parts & bit]
