"""seeds.py DIRECTORY: writes each target's first inputs. Few are compressed, as that hides them."""

import bz2
import gzip
import lzma
import random
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

import zstandard
from support import events, pftrace
from support.archives import tar, tool, zipped
from support.formats import Abi, EventFormat
from support.layouts import ARRAYS, NUMBERS
from support.specimens import (
    small_perf_data,
    small_perf_directory,
    small_perf_stat,
    small_story,
    small_trace,
)
from support.text_specimens import graph_text, kernel_text, perf_text, report_text
from support.tracedat import Option
from unwind_seeds import unwind

# As in the targets.
NEXT_FILE, SINKS, STEP_SIZE, STEP_KINDS, QUESTION_SIZE = b"<file>", 15, 8, 39, 16
SYSTEMS = ["test", "ftrace", "sched", "syscalls", "raw_syscalls", "timer", "kmem", "irq"]

# The dialects print these in their own ways.
DIALECT_EVENTS = {
    "syscalls:sys_enter_futex": "int __syscall_nr; u32 * uaddr; int op; u32 val; void * utime; "
    "u32 * uaddr2; u32 val3",
    "syscalls:sys_enter_write": "int __syscall_nr; u64 fd; char * buf; __data_loc char[] __buf_val",
    "syscalls:sys_exit_write": "int __syscall_nr; long ret",
    "timer:hrtimer_expire_entry": "void * hrtimer; s64 now; void * function",
    "kmem:kfree": "unsigned long call_site; const void * ptr",
    "ftrace:raw_data": "unsigned int id; char buf[]",
}
PRINT_FORMATS = [
    '"%s %s", __print_hex(REC->mac, 6), __print_array(__get_dynamic_array(words), 2, 4)',
    '"%pM %pI4 %pI6c %pISpc %pUb", REC->mac, REC->key, REC->key, REC->key, REC->key',
    '"%*ph %.*s %s", 4, REC->key, REC->pair[0], REC->text, __get_bitmask(words)',
    "\"%d %c\", (u8)(REC->pair[1] << 2) / (REC->mac[0] % 3) + sizeof(int), REC->mac[1] ? 'a' : -1",
    '"%s", __print_hex_dump("", 1, 16, 1, __get_dynamic_array(blob), '
    "__get_dynamic_array_len(blob), true)",
]
EXPRESSIONS = [
    "small < -1 && (wide & 0x10 || !(common_pid == 7))",
    'name ~ "n*[A-Z]?*" || path != "/aaa" || COMM == task',
    "CPU & CPUS{0,2-3} && raw == 1",
    "test:ev*,test/event",
    "1.5,2.25",
    "0,2-3",
]


def tracedat():
    yield small_trace(version=6).date(5).cpustat(0).to_bytes()
    yield small_trace(version=6, long_size=4, byte_order="big").to_bytes()
    yield small_trace().tsc2nsec(3, 1).offset(-5).to_bytes()
    yield small_trace(long_size=4, byte_order="big").to_bytes()[:-200]
    periods = b"".join(Abi().pack("IQQ", pid, 0, 2**40) + b"before\0" for pid in range(3))
    yield small_trace().option(Option.NAME_PERIODS, periods).to_bytes()
    yield small_trace(compression="zstd").to_bytes()
    yield small_trace(compression="zlib").to_bytes()[:-200]
    yield small_trace(rounds=1).time_shift([[(0, 5), (2000, 9)]] * 3, interpolate=True).to_bytes()


def perfdata():
    for every_part in (False, True):
        yield small_perf_data(every_part=every_part).to_bytes()
        yield small_perf_data(every_part=every_part, byte_order="big").to_bytes(pipe=True)
    yield small_perf_data(long_size=4).to_bytes(compression=1)
    yield small_perf_data().to_bytes(pipe=True, compression=2)
    yield small_perf_stat().to_bytes()
    yield small_perf_stat().to_bytes(pipe=True)
    for compression in (None, 2):
        yield b"".join(NEXT_FILE + file for file in small_perf_directory(2, compression).values())


def texts():
    yield from (write(2) for write in (kernel_text, graph_text, report_text, perf_text))
    yield graph_text(2, has_times=False)
    yield b"TRACE:\n" + zlib.compress(kernel_text(1))
    yield kernel_text(1).decode().encode("utf-16")
    yield b'<html><script class="trace-data">\n' + kernel_text(1) + b"</script>"
    yield kernel_text(1).replace(b"  ", b"\x1b[1m\xc2\xa0 ").replace(b" next_pid", b"\nnext_pid")
    columns = f"{1:16x} d+0x8 (/a (b)) {2:16x} f(int)+0x1 ([c])"
    yield f"a 7 5.000001: 1 faults: {columns}\na 7 5.000002: a:b: n=0x1 (1) {columns}\n".encode()
    lines = ["01 02 {0x1,0x2}", "1:2 10.0.0.1 ::1 [::1]:80 00", "01 t 1", "1 a", "text=t far=f"]
    for text, line in zip(PRINT_FORMATS, lines):
        yield (
            EventFormat("test:a", ARRAYS.declarations, text).text(Abi(), 1) + b"\0" + line.encode()
        )
    line = (
        b"prev_comm=a prev_pid=1 prev_prio=1 prev_state=S|D+ ==> next_comm= next_pid=2 next_prio=1"
    )
    yield events.SCHED_SWITCH.text(Abi(), 1) + b"\0" + line


def perfetto():
    packets = pftrace.varied_packets(2)
    yield b"".join(packets)
    yield pftrace.compressed(*packets) + pftrace.compressed(packets[-1], algorithm="zstd")
    yield b"".join(pftrace.exported_packets())
    yield b"".join(pftrace.sample_packets())


def format_files():
    values = {"text": "t", "far": "far", "blob": b"\1\2", "words": [1, 2], "key": b"\2\0\0\x50"}
    known = [value for value in vars(events).values() if isinstance(value, EventFormat)]
    known += [EventFormat(*item) for item in DIALECT_EVENTS.items()]
    payloads = [
        *(event() for event in [NUMBERS, *known]),
        *(EventFormat("test:a", ARRAYS.declarations, text)(**values) for text in PRINT_FORMATS),
        events.BPRINT(fmt=0x10, buf=[7, 0x6968, *range(12)]),
    ]
    for payload in payloads:
        raw = payload.encode(Abi(), 1)
        system = SYSTEMS.index(payload.format.system) if payload.format.system in SYSTEMS else 0
        for dialect in range(4):
            yield (
                bytes([system << 2 | dialect << 6, len(raw)]) + raw + payload.format.text(Abi(), 1)
            )


def archives():
    content = b"\027" + bytes(range(100)) * 3
    files = {"notes/": b"", "notes/a.txt": b"text", "trace.dat": content}
    packers = [gzip.compress, lzma.compress, bz2.compress, zstandard.compress]
    for pack in [*packers, tool("lz4"), tool("lz4", "-l")]:
        yield from (pack(content), pack(content[:9]) + pack(content[9:]), pack(tar(files)))
    yield tar({"a" * 120: gzip.compress(content)}, format=tarfile.GNU_FORMAT)[:3072]
    yield tar({**files, "größe": content})[:6144]
    yield from (zipped(files), zipped(files, zipfile.ZIP_STORED))
    yield zipped({"inner.zip": zipped({"inner.tar.gz": tar(files, "w:gz")})})


def sinks():
    traces = [
        small_story(page_size=256).file.to_bytes(),
        small_story("perf.data").file.to_bytes(),
        small_trace(version=6).to_bytes(),
        small_perf_data(every_part=True).to_bytes(),
        small_perf_data().to_bytes(pipe=True),
        small_perf_stat().to_bytes(),
        b"".join(pftrace.varied_packets(1) + pftrace.sample_packets()),
        b"".join(pftrace.exported_packets()),
        *(write(2) for write in (kernel_text, graph_text, report_text, perf_text)),
    ]
    chooser = random.Random(0)
    for trace in traces:
        for sink in range(SINKS):
            yield bytes([sink, 0, 0]) + trace
            yield bytes([sink]) + chooser.randbytes(2) + trace


def stories(head_size: int):
    """Each has a few neighbouring kinds of events, and mostly small values."""
    chooser = random.Random(0)
    for first in [*range(STEP_KINDS), *[0] * 10] * 4:
        steps = [
            [first + chooser.randrange(4), chooser.randrange(256), chooser.randrange(20)]
            + [
                chooser.randrange(256) & chooser.choice([0x11, 0x33, 0xFF])
                for _ in range(3, STEP_SIZE)
            ]
            for _ in range(20)
        ]
        yield chooser.randbytes(head_size) + b"".join(map(bytes, steps))


def main(directory: Path):
    targets = {
        "tracedat": tracedat(),
        "perfdata": perfdata(),
        "perfetto": perfetto(),
        "text": texts(),
        "archive": archives(),
        "sinks": sinks(),
        "spans": stories(3),
        "sql": stories(QUESTION_SIZE),
        "format": format_files(),
        "unwind": unwind(),
        "expression": map(str.encode, EXPRESSIONS),
    }
    for target, seeds in targets.items():
        (directory / target).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (directory / target / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
