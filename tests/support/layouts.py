"""A trace with every kind of field and record, and the file layouts to write it in."""

from .events import PRINT, SCHED_SWITCH, SYS_ENTER, SYS_EXIT, TICK, kernel_stack
from .formats import EventFormat
from .tracedat import Trace

# Arguments for Trace. Debian's libtracecmd reads all but those with zlib.
LAYOUTS = {
    "v6": {"version": 6},
    "v6-32-bit": {"version": 6, "long_size": 4},
    "v6-big-endian": {"version": 6, "byte_order": "big"},
    "v6-64k-pages": {"version": 6, "page_size": 65536},
    "v6-32-bit-tools": {"version": 6, "user_long_size": 4},
    "v7": {},
    "v7-32-bit-big-endian": {"long_size": 4, "byte_order": "big"},
    "v7-8k-pages": {"page_size": 8192},
    "zstd": {"compression": "zstd", "pages_per_chunk": 2},
    "zstd-big-endian-16k-pages": {"compression": "zstd", "byte_order": "big", "page_size": 16384},
    "zlib": {"compression": "zlib", "pages_per_chunk": 2},
    "zlib-32-bit-big-endian": {"compression": "zlib", "long_size": 4, "byte_order": "big"},
}

NUMBERS = EventFormat(
    "test:numbers", "s8 a; u8 b; s16 c; u16 d; int e; u32 f; s64 g; u64 h; long i; void * j"
)
ARRAYS = EventFormat(
    "test:arrays",
    "char text[8]; __data_loc char[] far; __rel_loc char[] near; u8 mac[6]; s16 pair[2];"
    "__data_loc u8[] blob; __data_loc u32[] words; __rel_loc u64[] wide; struct key key:12",
)


def varied_trace(**layout) -> Trace:
    """Several pages on CPUs 0, 1 and 3 of five, and two instances."""
    trace = Trace(cpus=5, **layout)
    trace.comms.update({10: "ten", 11: "eleven"})
    trace.symbols.update({0xC0001000: "first", 0xC0002000: "second", 0xC0003000: "last"})
    ts = 5_000_000_000
    for n in range(120):
        cpu = (0, 1, 3)[n % 3]
        ts += 3_000_000_000 if n % 17 == 0 else 100  # the long gap needs a time extend
        if n in (40, 80):
            trace.ring(cpu).lose(n if n == 40 else None)
        elif n % 11 == 0:
            trace.ring(cpu).discard(ts - 1, size=4 + n % 5 * 4)
        for payload in _payloads(n):
            ts += n % 2  # ties, too
            trace.add(payload, ts, cpu, pid=10 + n % 2, absolute=n % 13 == 0)
        trace.add(TICK(n=n), ts + 1, cpu=n % 2, instance=("left", "right")[n % 4 // 2])
    return trace


def _payloads(n: int) -> list:
    return [
        NUMBERS(**dict.fromkeys("abcdefghij", n - 60)),
        ARRAYS(
            text=f"t{n}",
            far="far" * (n % 7),
            near=f"near {n}",
            mac=[n, 0, 255, 3, 4, 5],
            pair=[-n, n],
            blob=bytes(range(n % 9)),
            words=range(n % 4),
            wide=[2**63 + n],
            key=b"opaque\0key",
        ),
        SCHED_SWITCH(prev_comm="ten", prev_pid=10, prev_state=1, next_comm="eleven", next_pid=11),
        kernel_stack(*range(0xC0001000, 0xC0001001 + n % 12)),
        SYS_ENTER(id=n, args=[n, 1, 2, 3, 4, 2**32 - 1]),
        SYS_EXIT(id=n, ret=-n),
        PRINT(ip=0xC0002004, buf="x" * (3 * n) + "\n"),  # from 96 characters on, a long record
    ]
