"""Small files with a little of everything, as the start of fuzzing and of damage."""

from .analyses import Story, enter_everything, leave_everything
from .events import (
    BPRINT,
    CPU_FREQUENCY,
    CPU_IDLE,
    DROP,
    LOCK_BEGIN,
    LOCK_END,
    PRINT,
    SCHED_PROCESS_FORK,
    SCHED_SWITCH,
    SOFTIRQ_ENTRY,
    SOFTIRQ_EXIT,
    SOFTIRQ_RAISE,
    TICK,
    USER_FAULT,
    WORK_END,
    WORK_QUEUE,
    WORK_START,
    kernel_stack,
    user_stack,
)
from .layouts import ARRAYS
from .perfdata import KERNEL, KERNEL_MODE, USER, Part, PerfData, Read, Type, padded
from .records import HARDIRQ
from .tracedat import Trace

KERNEL_TEXT = 0xC0001000
_SWITCH = SCHED_SWITCH(prev_comm="ten", prev_pid=10, prev_state=1, next_comm="six", next_pid=6)
_ARRAYS = ARRAYS(text="t", far="far", near="near", blob=b"\1\2", words=[1, 2], wide=[3])


def small_trace(rounds=3, **layout) -> Trace:
    trace = Trace(cpus=3, **{"page_size": 256, "pages_per_chunk": 2, **layout})
    trace.comms[10] = "ten"
    trace.symbols.update({KERNEL_TEXT: "first", KERNEL_TEXT + 256: "last\t[module]"})
    trace.printk[0x10] = "%d and %s\\n"
    payloads = [
        _SWITCH,
        kernel_stack(KERNEL_TEXT + 1, KERNEL_TEXT + 257),
        user_stack(0x400000),
        _ARRAYS,
        BPRINT(ip=KERNEL_TEXT, fmt=0x10, buf=[7, 0x6968]),
    ]
    for n in range(rounds):
        ts, cpu = 1000 + (n << 28), n % 2 * 2
        if n == 2:
            trace.ring(cpu).lose(5)
        for payload in payloads:
            trace.add(payload, ts, cpu, pid=10, absolute=n == 1)
        trace.ring(cpu).discard(ts + 1)
        trace.add(TICK(n=n), ts + 2, cpu=1, flags=HARDIRQ, instance="other")
    return trace


def small_perf_data(rounds=2, every_part=False, **machine) -> PerfData:
    data = PerfData(**machine)
    parts = ~Part.WEIGHT_STRUCT & ~Part.RAW if every_part else Part.CALLCHAIN
    read = Read.GROUP | Read.ID | Read.TIME_ENABLED
    clock = data.counter(extra=parts, read=read, user_registers=3, interrupt_registers=1)
    switch = data.tracepoint(SCHED_SWITCH, extra=parts & (Part.ID | Part.STREAM_ID))
    fork = data.tracepoint(SCHED_PROCESS_FORK, extra=parts & (Part.ID | Part.STREAM_ID))
    data.kernel_map(KERNEL_TEXT, 4096)
    data.build_id("/bin/program", "abcd")
    data.comm(10, "ten", exec=True)
    data.mmap(10, 0x400000, 4096, "/bin/program", build_id="abcd")
    data.side(Type.KSYMBOL, data.pack("QIHH", 0xD000, 16, 1, 0) + padded("bpf_prog"))
    for n in range(rounds):
        time = 1000 + 100 * n
        data.fork(11 + n, 10, time=time)
        data.sample(
            clock,
            time + 20,
            pid=10,
            ip=0x400010,
            callchain=[KERNEL, KERNEL_TEXT + 1, USER, 0x400010],
            values=[(clock, 5 + n, 0)],
            branches=[(0x400000, 0x400020, "M", 3)],
            user_registers=[1, 2],
            stack=bytes(16),
        )
        data.sample(switch, time + 10, cpu=1, pid=10, mode=KERNEL_MODE, raw=_SWITCH)
        data.sample(fork, time + 30, cpu=1, pid=10, raw=SCHED_PROCESS_FORK(child_pid=11 + n))
        data.side(Type.SWITCH_CPU_WIDE, data.pack("ii", 6, 6), time=time + 40, pid=10)
        data.side(Type.THROTTLE, data.words(time, clock.id, 1), time=time + 50)
        data.exit(11 + n, time=time + 60)
        data.end_round()
    data.lost(3, time=1000 + 100 * rounds)
    return data


def small_perf_stat() -> PerfData:
    data = PerfData()
    clock = data.counter()
    data.add(Type.THREAD_MAP, data.words(1, 10) + b"ten".ljust(16, b"\0"))
    data.add(Type.CPU_MAP, data.pack("4H", 0, 2, 0, 1))
    data.add(Type.STAT_CONFIG, data.words(1, 0, 0))
    for cpu in range(2):
        data.add(Type.STAT, data.pack("QII3Q", clock.id, cpu, 0, 5, 6, 7))
    data.add(Type.STAT_ROUND, data.words(0, 1000))
    return data


def small_perf_directory(rounds=2, compression=None) -> dict[str, bytes]:
    """The files of `perf record --threads`, by name."""
    data = small_perf_data(rounds)
    data.features[24] = data.words(1)
    records, data.records = data.records, data.records[:4]
    files = {"data": data.to_bytes(compression=compression)}
    for half, data.records in enumerate([records[4::2], records[5::2]]):
        files[f"data.{half}"] = data.data_section(compression)
    return files


def small_story(kind="trace.dat", rounds=1, **layout) -> Story:
    """Every kind of span, and something for each ready-made analysis."""
    story = Story(kind, {7: "worker"}, **layout)
    work = {"work": 0x1000, "function": story.address("flush")}
    pairs = [
        (PRINT(buf="B|7|request\n"), PRINT(buf="E|7\n")),
        (SOFTIRQ_RAISE(vec=1), DROP(location=story.address("receive"), reason=3)),
        (SOFTIRQ_ENTRY(vec=1), SOFTIRQ_EXIT(vec=1)),
        (LOCK_BEGIN(lock_addr=0x2000, flags=32), LOCK_END(lock_addr=0x2000)),
        (WORK_QUEUE(**work), USER_FAULT(address=0x3000, ip=0x400010)),
        (WORK_START(**work), WORK_END(**work)),
        (CPU_IDLE(state=1), CPU_IDLE(state=2**32 - 1)),
        (CPU_FREQUENCY(state=800_000), CPU_FREQUENCY(state=900_000)),
    ]
    for ts in range(0, 1000 * rounds, 1000):
        for payload, _ in pairs:
            story.add(ts, payload, pid=7, stack="main;work" * (payload.format is LOCK_BEGIN))
        enter_everything(story, ts + 50)
        leave_everything(story, ts + 200)
        for _, payload in pairs:
            story.add(ts + 300, payload, pid=7)
    story.name_everything()
    return story
