"""Writes trace.dat, versions 6 and 7, as trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5) describe it.

trace = Trace(version=6, byte_order="big")
trace.comms[7] = "worker"
trace.add(SCHED_WAKING(comm="shell", pid=8), ts=1000, cpu=1, pid=7)
path = trace.write()          # trace.records() is what a reader must find in it
"""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

import zstandard

from .formats import Abi, Payload
from .metadata import Metadata
from .records import Record, merge
from .ringbuffer import RingBuffer


class Option(IntEnum):
    """Ids of options, and of the sections that they point to."""

    DONE = 0
    DATE = 1
    CPUSTAT = 2
    BUFFER = 3
    TRACECLOCK = 4
    UNAME = 5
    OFFSET = 7
    CPUCOUNT = 8
    VERSION = 9
    TRACEID = 11
    TIME_SHIFT = 12
    GUEST = 13
    TSC2NSEC = 14
    STRINGS = 15
    HEADER_INFO = 16
    FTRACE_EVENTS = 17
    EVENT_FORMATS = 18
    KALLSYMS = 19
    PRINTK = 20
    CMDLINES = 21
    LAST_BOOT_INFO = 24
    MODULES_FILE = 25
    NAME_PERIODS = 0x4B53  # kstrace's own


class Trace(Metadata):
    """A recording in the making. `cpus` grows to hold the CPUs that get records."""

    def __init__(
        self,
        version=7,
        compression="none",
        long_size=8,
        byte_order="little",
        page_size=4096,
        cpus=1,
        clock="local",
        uname="Linux testbox 6.12.0 x86_64",
        user_long_size=None,
        pages_per_chunk=10,
    ):
        assert version == 7 or compression == "none"
        super().__init__(Abi(long_size, byte_order), page_size)
        self.version, self.compression, self.cpus, self.clock = version, compression, cpus, clock
        self.user_long_size = user_long_size or long_size
        self.pages_per_chunk = pages_per_chunk
        self.options: list[tuple[int, bytes]] = []
        self.modules: str | None = None  # /proc/modules, in version 7
        self.instances: dict[str, dict[int, RingBuffer]] = {"": {}}
        # Set by to_bytes(), for tests that damage the file: where the pages or chunks lie.
        self.extents: dict[tuple[str, int], list[range]] = {}
        self._added = defaultdict(list)
        if uname:  # trace-cmd writes both; other tools neither
            self.option(Option.UNAME, uname).option(Option.VERSION, "3.1.6")

    def ring(self, cpu=0, instance="") -> RingBuffer:
        """A CPU's buffer: for lose(), discard(), end_page(), and add() of arbitrary bytes."""
        self.cpus = max(self.cpus, cpu + 1)
        rings = self.instances.setdefault(instance, {})
        if cpu not in rings:
            rings[cpu] = RingBuffer(self.abi, self.page_size)
        return rings[cpu]

    def add(
        self,
        payload: Payload,
        ts: int,
        cpu=0,
        pid=1,
        flags=0,
        preempt_count=0,
        instance="",
        absolute=False,
    ) -> Trace:
        ring = self.ring(cpu, instance)
        self._added[instance, cpu].append((payload, ts, pid, flags, ring.lost))
        ring.add(ts, self.encode(payload, pid, flags, preempt_count), absolute)
        return self

    def records(self) -> list[Record]:
        """All that add() was given, in time order. Options that move time are not applied."""
        return merge(
            self._records_of(instance, cpu)
            for instance, rings in self.instances.items()
            for cpu in sorted(rings)
        )

    def _records_of(self, instance: str, cpu: int) -> Iterator[Record]:
        for payload, ts, pid, flags, lost in self._added[instance, cpu]:
            name, values = payload.format.full_name, payload.values(self.abi)
            yield Record(name, ts, cpu, pid, values, instance, flags, lost=lost)

    def option(self, option: int, data: str | bytes) -> Trace:
        """Adds any option; text gets its NUL."""
        self.options.append((option, data.encode() + b"\0" if isinstance(data, str) else data))
        return self

    def date(self, microseconds: int) -> Trace:
        return self.option(Option.DATE, hex(microseconds))

    def offset(self, nanoseconds: int) -> Trace:
        return self.option(Option.OFFSET, str(nanoseconds))

    def tsc2nsec(self, multiplier: int, shift: int, offset=0) -> Trace:
        return self.option(Option.TSC2NSEC, self.abi.pack("IIQ", multiplier, shift, offset))

    def cpustat(self, cpu: int, overrun=0, dropped=0) -> Trace:
        text = f"CPU: {cpu}\nentries: 0\noverrun: {overrun}\ncommit overrun: 0\nbytes: 0\n"
        return self.option(Option.CPUSTAT, f"{text}dropped events: {dropped}\nread events: 0\n")

    def time_shift(self, corrections, peer=1, interpolate=False) -> Trace:
        """Makes this a guest's trace. `corrections` has a list of (time, offset) per CPU."""
        data = self.abi.pack("QII", peer, interpolate, len(corrections))
        for samples in corrections:
            times, offsets = zip(*samples)
            count = len(samples)
            data += self.abi.pack(f"I{3 * count}q", count, *times, *offsets, *[1] * count)
        return self.option(Option.TIME_SHIFT, data)

    def to_bytes(self) -> bytes:
        return bytes((_Version6 if self.version == 6 else _Version7)(self).build())

    def write(self, path="trace.dat") -> Path:
        path = Path(path).resolve()
        path.write_bytes(self.to_bytes())
        return path


class _File:
    """What both versions share."""

    def __init__(self, trace: Trace):
        self.trace, self.pack = trace, trace.abi.pack
        self.out = bytearray(b"\x17\x08Dtracing%d\0" % trace.version)
        big_endian = trace.abi.byte_order == "big"
        self.out += self.pack("BBI", big_endian, trace.user_long_size, trace.page_size)
        self.clock_file = f"[{trace.clock}] other\n".encode()

    def option(self, option: int, data: bytes) -> bytes:
        return self.pack("HI", option, len(data)) + data

    def general_options(self) -> bytes:
        options = [(Option.TRACECLOCK, self.clock_file + b"\0"), *self.trace.options]
        return b"".join(self.option(*option) for option in options)

    def patch(self, at: int, *values: int):
        self.out[at : at + 8 * len(values)] = self.pack(f"{len(values)}Q", *values)

    def cpu_data(self, instance: str, cpu: int, blocks: list[bytes], head=b"") -> tuple[int, int]:
        """Appends pages or chunks at a page boundary. The size leaves `head` out."""
        self.out += bytes(-len(self.out) % self.trace.page_size)
        offset = len(self.out)
        self.out += head
        extents = self.trace.extents[instance, cpu] = []
        for block in blocks:
            extents.append(range(len(self.out), len(self.out) + len(block)))
            self.out += block
        return offset, sum(map(len, blocks))


class _Version6(_File):
    def build(self) -> bytearray:
        self.out += b"".join(self.trace.parts()) + self.pack("I", self.trace.cpus)
        self.out += b"options  \0" + self.general_options()
        links = {}
        for instance in filter(None, self.trace.instances):
            links[instance] = len(self.out) + 6
            self.out += self.option(Option.BUFFER, bytes(8) + instance.encode() + b"\0")
        self.out += self.pack("H", Option.DONE)
        for instance in self.trace.instances:
            if instance:
                self.patch(links[instance], len(self.out))
            self.flyrecord(instance)
        return self.out

    def flyrecord(self, instance: str):
        self.out += b"flyrecord\0"
        table = len(self.out)
        self.out += bytes(16 * self.trace.cpus)
        self.out += self.pack("Q", len(self.clock_file)) + self.clock_file
        for cpu in range(self.trace.cpus):
            ring = self.trace.instances[instance].get(cpu)
            self.patch(
                table + 16 * cpu, *self.cpu_data(instance, cpu, ring.pages() if ring else [])
            )


class _Version7(_File):
    def __init__(self, trace: Trace):
        super().__init__(trace)
        self.compressed = trace.compression != "none"
        self.strings = bytearray()
        self.out += trace.compression.encode() + (b"\x001.0\0" if self.compressed else b"\0\0")
        self.link = len(self.out)  # where the next options section's offset goes
        self.out += bytes(8)

    def build(self) -> bytearray:
        pointers = b""
        for section, data in zip(
            range(Option.HEADER_INFO, Option.CMDLINES + 1), self.trace.parts()
        ):
            pointers += self.option(section, self.pack("Q", len(self.out)))
            self.section(section, Option(section).name.lower(), data, self.compressed)
        if self.trace.modules is not None:
            pointers += self.option(Option.MODULES_FILE, self.pack("Q", len(self.out)))
            text = self.trace.modules.encode()
            self.section(Option.MODULES_FILE, "modules", text, self.compressed)
        cpu_count = self.option(Option.CPUCOUNT, self.pack("I", self.trace.cpus))
        self.options_section(pointers + self.general_options() + cpu_count)
        for instance in self.trace.instances:
            self.options_section(self.option(Option.BUFFER, self.flyrecord(instance)))
        self.section(Option.STRINGS, "strings", self.strings, self.compressed)
        return self.out

    def compress(self, data: bytes) -> bytes:
        compressed = (zlib if self.trace.compression == "zlib" else zstandard).compress(bytes(data))
        return self.pack("II", len(compressed), len(data)) + compressed

    def section_header(self, section: int, description: str, compressed: bool) -> int:
        """Returns where the content starts, for end_section()."""
        self.out += self.pack("HHIQ", section, compressed, len(self.strings), 0)
        self.strings += description.encode() + b"\0"
        return len(self.out)

    def end_section(self, start: int):
        self.patch(start - 8, len(self.out) - start)

    def section(self, section: int, description: str, data: bytes, compressed: bool):
        start = self.section_header(section, description, compressed)
        self.out += self.compress(data) if compressed else data
        self.end_section(start)

    def options_section(self, options: bytes):
        self.patch(self.link, len(self.out))
        self.section(Option.DONE, "options", options + self.option(Option.DONE, bytes(8)), False)
        self.link = len(self.out) - 8

    def flyrecord(self, instance: str) -> bytes:
        """Appends an instance's data and returns its BUFFER option."""
        offset = len(self.out)
        start = self.section_header(Option.BUFFER, f"buffer flyrecord {instance}", self.compressed)
        table = [
            self.pack("IQQ", cpu, *self.cpu_pages(instance, cpu, pages))
            for cpu, ring in sorted(self.trace.instances[instance].items())
            if (pages := ring.pages())
        ]
        self.end_section(start)
        names = f"{instance}\0{self.trace.clock}\0".encode()
        sizes = self.pack("II", self.trace.page_size, len(table))
        return self.pack("Q", offset) + names + sizes + b"".join(table)

    def cpu_pages(self, instance: str, cpu: int, pages: list[bytes]) -> tuple[int, int]:
        if not self.compressed:
            return self.cpu_data(instance, cpu, pages)
        step = self.trace.pages_per_chunk
        chunks = [
            self.compress(b"".join(pages[at : at + step])) for at in range(0, len(pages), step)
        ]
        return self.cpu_data(instance, cpu, chunks, head=self.pack("I", len(chunks)))
