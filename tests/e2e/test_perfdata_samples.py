"""Every part of a sample and every other record, in every layout of the file."""

import struct
import time

import pytest
from support.events import SYS_EXIT, TICK
from support.handlers import dump
from support.perfdata import (
    BRANCH_CALL_STACK,
    BRANCH_COUNTERS,
    BRANCH_HARDWARE_INDEX,
    KERNEL,
    KERNEL_MODE,
    USER,
    USUAL_PARTS,
    Part,
    PerfData,
    Read,
    Type,
)
from support.perfdata_oracle import assert_as_perf, kstrace_calls, kstrace_samples
from support.runner import kstrace, run_script

TEXT = 0xFFFFFFFF81000000
EVERY_PART = Part(2**24 - 1) & ~(Part.READ | Part.STACK_USER | Part.AUX)
MACHINES = {
    "64-bit": {},
    "big-endian": {"byte_order": "big"},
    "32-bit": {"long_size": 4},
    "32-bit-big-endian": {"long_size": 4, "byte_order": "big"},
    "short-attr": {"attr_size": 104},
    "long-attr": {"attr_size": 160},
}
LAYOUTS = {
    "file": {},
    "pipe": {"pipe": True},
    "zstd": {"compression": 1, "chunk_size": 100},
    "zstd2-pipe": {"pipe": True, "compression": 2, "chunk_size": 37},
}


def full_recording(**machine) -> PerfData:
    data = PerfData(**machine)
    registers = {"user_registers": 0b101, "interrupt_registers": 1 << 8}
    clock = data.counter(parts=EVERY_PART, branch_options=BRANCH_HARDWARE_INDEX, **registers)
    exits = data.tracepoint(SYS_EXIT)
    data.kernel_map(TEXT, 0x1000)
    data.comm(7, "worker")
    data.mmap(7, 0x1000, 0x1000, "/no/such/program")
    data.sample(
        exits, 2000, cpu=2, pid=7, ip=TEXT + 8, mode=KERNEL_MODE, raw=SYS_EXIT(id=3, ret=-2)
    )
    data.sample(
        clock, 1000, cpu=1, pid=7, ip=0x1010, addr=11, stream_id=12, period=13, raw=b"raw!",
        callchain=[KERNEL, TEXT + 16, USER, 0x1020, 0x9000],
        branches=[(0x1001, TEXT + 2, "MX", 300), (0x9000, 0x1004, "PA", 0)],
        user_registers=[0xA, 0xC], interrupt_registers=[0x1010],
        weight=14, data_source=0x68100142, transaction=15, phys_addr=16,
    )  # fmt: skip
    return data


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("machine", MACHINES)
def test_every_part_is_read(machine, layout):
    path = full_recording(**MACHINES[machine]).write(**LAYOUTS[layout])
    (_, top), (_, name, fields, _) = kstrace_calls(path)
    assert top["sample"] == {
        "pid": 7, "tid": 7, "cpu": 1, "ip": 0x1010, "time": 1000, "period": 13, "phys_addr": 16,
        "addr": 11, "values": [(0, 0, 0)], "weight": 14, "transaction": 15, "datasrc": 0x68100142,
        "datasrc_decode": "|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A",
        "cpumode": 2, "id": 100, "stream_id": 12, "ins_lat": 0,
    }  # fmt: skip
    assert (top["ev_name"], top["comm"], top["raw_buf"]) == ("cpu-clock", "worker", b"raw!")
    assert (top["dso"], top["dso_map_start"], top["dso_map_end"]) == (
        "/no/such/program",
        4096,
        8192,
    )
    assert top["callchain"] == [
        {"ip": TEXT + 16, "dso": "[kernel.kallsyms]"},
        {"ip": 0x1020, "dso": "/no/such/program"},
        {"ip": 0x9000},
    ]
    assert [list(branch.values()) for branch in top["brstack"]] == [
        [0x1001, TEXT + 2, True, False, True, False, 300, "/no/such/program", "[kernel.kallsyms]"],
        [0x9000, 0x1004, False, True, False, True, 0, "[unknown]", "/no/such/program"],
    ]
    assert (top["iregs"], top["uregs"]) == ("   IP:0x1010 ", "   AX:0xa    CX:0xc ")
    assert struct.unpack_from("=IIQQQ", top["attr"])[2:] == (0, 1, EVERY_PART)
    assert len(top["attr"]) == max(128, MACHINES[machine].get("attr_size", 0))
    assert (name, fields["id"], fields["ret"], fields["common_pid"]) == (
        "raw_syscalls__sys_exit",
        3,
        -2,
        7,
    )


@pytest.mark.parametrize("machine", ["64-bit", "short-attr"])
@pytest.mark.parametrize("layout", ["file", "zstd"])
def test_every_part_is_as_under_perf(machine, layout, tmp_path):
    path = full_recording(**MACHINES[machine]).write(**LAYOUTS[layout])
    assert_as_perf(path, "--symfs", tmp_path)


def test_big_endian_attr_is_given_in_our_byte_order():
    attrs = [
        kstrace_samples(full_recording(byte_order=o).write())[0]["attr"] for o in ("little", "big")
    ]
    assert attrs[0] == attrs[1]


def test_oldest_attr_and_no_ids():
    data = PerfData(attr_size=64)
    cycles = data.counter("cycles", kind=0, parts=Part.IP | Part.TID | Part.TIME, period=4000)
    data.sample(cycles, 5, ip=6)
    sample = kstrace_samples(data.write())[0]["sample"]
    assert (sample["ip"], sample["time"], sample["period"], sample["cpu"]) == (6, 5, 4000, -1)


def test_samples_without_time_keep_the_order_of_the_file():
    data = PerfData()
    clock = data.counter(parts=Part.IP | Part.TID | Part.CPU)
    for ip, name in enumerate("abc"):
        data.comm(1, name)
        data.sample(clock, ip=ip, cpu=3 - ip)
    got = [
        (s["comm"], s["sample"]["ip"], s["sample"]["time"]) for s in kstrace_samples(data.write())
    ]
    assert got == [("a", 0, 0), ("b", 1, 0), ("c", 2, 0)]


def test_names_without_time_take_their_place_among_samples():
    data = PerfData()
    data.sample_id_all = False
    clock = data.counter()
    for when, name in enumerate("abc", 1):
        data.comm(1, name)
        data.sample(clock, when, cpu=when % 2)
    assert [sample["comm"] for sample in kstrace_samples(data.write())] == ["a", "b", "c"]


def test_data_sources_are_worded_as_by_perf():
    data = PerfData()
    loads = data.counter(extra=Part.DATA_SRC)
    sources = [0, *(1 << bit for bit in range(47)), *(level << 33 for level in range(16))]
    sources += [hops << 43 | 1 << 37 | 2 << 33 | 1 << 8 for hops in range(5)]
    sources += [0x940, 0x600000180, 0xC000300000, 0x38000000, 6 << 40, 7 << 40, 0x24000000]
    sources += [0x1E05080021, 0x120]
    for when, source in enumerate(sources, 1):
        data.sample(loads, when, data_source=source)
    assert_as_perf(data.write())


@pytest.mark.parametrize(
    "architecture", ["x86_64", "i686", "aarch64", "armv7l", "ppc64le", "s390x", "mips64"]
)
def test_registers_are_named_as_by_perf(architecture):
    data = PerfData(architecture=architecture)
    clock = data.counter(extra=Part.REGS_INTR, interrupt_registers=2**64 - 1)
    data.sample(clock, 1, interrupt_registers=range(64))
    assert_as_perf(data.write())


def test_sample_without_registers_and_with_a_split_weight():
    data = PerfData()
    parts = Part.REGS_USER | Part.WEIGHT_STRUCT | Part.BRANCH_STACK
    loads = data.counter(extra=parts, user_registers=7, branch_options=BRANCH_COUNTERS)
    data.sample(loads, 1, weight=9 << 48 | 8 << 32 | 7, branches=[(1, 2, "", 3)])
    (top,) = kstrace_samples(data.write())
    assert (top["uregs"], top["sample"]["weight"], top["sample"]["ins_lat"]) == ("", 7, 8)
    assert top["brstack"][0]["cycles"] == 3


def group_recording(read, **machine) -> PerfData:
    data = PerfData(**machine)
    leader = data.counter("cycles", 0, 0, extra=Part.READ, read=read)
    member = data.counter("instructions", 0, 1, extra=Part.READ, read=read, period=0)
    for when, (cycles, instructions) in enumerate([(10, 5), (30, 5), (35, 12)], 1):
        values = [(leader, cycles, 1), (member, instructions, 2)]
        data.sample(leader, when, values=values, times=(100 * when, 90 * when))
    return data


@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_group_gives_an_event_of_each_counter_that_advanced(byte_order):
    samples = kstrace_samples(group_recording(Read(31), byte_order=byte_order).write())
    assert [(top["ev_name"], top["sample"]["period"]) for top in samples] == [
        ("cycles", 10), ("instructions", 5), ("cycles", 20), ("cycles", 5), ("instructions", 7),
    ]  # fmt: skip
    last = samples[-1]["sample"]
    assert last["values"] == [(100, 35, 1), (101, 12, 2)]
    assert (last["time_enabled"], last["time_running"]) == (300, 270)


@pytest.mark.parametrize(
    "read", [Read(31), Read.GROUP | Read.ID, Read.ID | Read.TIME_RUNNING | Read.LOST]
)
def test_read_values_are_as_under_perf(read):
    assert_as_perf(group_recording(read).write())


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize(("owner", "periods"), [(7, [10, 30, 25]), (2**64 - 1, [10, 20, 5])])
def test_inherited_counter_counts_per_thread_unless_it_is_a_cpus(owner, periods, pipe):
    data = PerfData()
    clock = data.counter(extra=Part.READ, read=Read.ID, inherits=True)
    data.add(Type.ID_INDEX, data.words(1, clock.id, 0, 0, owner))
    for when, (tid, value) in enumerate([(7, 10), (8, 30), (7, 35)], 1):
        data.sample(clock, when, pid=7, tid=tid, values=[(clock, value, 0)])
    assert [top["sample"]["period"] for top in kstrace_samples(data.write(pipe=pipe))] == periods


def test_member_of_a_group_can_be_selected_alone():
    samples = kstrace_samples(group_recording(Read(31)).write(), "-e", "instructions")
    assert [top["sample"]["period"] for top in samples] == [5, 7]


def test_large_group_spans_batches():
    data = PerfData()
    read = Read.GROUP | Read.ID
    group = [data.counter(f"c{n}", 4, n, extra=Part.READ, read=read) for n in range(300)]
    for when in range(1, 21):
        data.sample(group[0], when, values=[(event, when, 0) for event in group])
    source = "def process_event(top): print(top['ev_name'], top['sample']['period'])"
    assert run_script(source, data.write()).lines == [f"c{n} 1" for n in range(300)] * 20


def test_recorded_calls_stand_for_the_user_stack():
    data = PerfData()
    cycles = data.counter(
        "cycles", 0, extra=Part.CALLCHAIN | Part.BRANCH_STACK, branch_options=BRANCH_CALL_STACK | 1
    )
    calls = [(0x20, 0x10, "P", 0), (0x30, 0x18, "P", 0)]
    data.sample(cycles, 1, callchain=[KERNEL, TEXT, USER, 0x14], branches=calls)
    (top,) = kstrace_samples(data.write())
    assert [frame["ip"] for frame in top["callchain"]] == [TEXT, 0x10, 0x20, 0x30]


def test_page_fault_has_the_place_of_its_address(tmp_path):
    data = PerfData()
    faults = data.counter("page-faults", config=2, extra=Part.ADDR)
    data.mmap(1, 0x1000, 0x1000, "/no/such/table", executable=False)
    data.sample(faults, 1, addr=0x1800)
    data.sample(faults, 2, addr=0x5000)
    calls = assert_as_perf(data.write(), "--symfs", tmp_path)
    assert [top["sample"].get("addr_dso") for _, top in calls] == ["/no/such/table", None]


def side_recording(**machine) -> PerfData:
    data = PerfData(**machine)
    data.sample(data.counter(), 1)
    where = {"cpu": 2, "pid": 7, "tid": 8}
    data.side(Type.SWITCH, b"", 0, time=10, **where)
    data.side(Type.SWITCH_CPU_WIDE, data.pack("ii", 3, 4), 3 << 13, time=20, **where)
    data.side(Type.THROTTLE, data.words(29, 100, 101), time=30, **where)
    data.side(Type.UNTHROTTLE, data.words(39, 100, 101), time=40, **where)
    return data


@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_switches_and_throttling(byte_order):
    assert kstrace_calls(side_recording(byte_order=byte_order).write())[1:] == [
        ("context_switch", 10, 2, 7, 8, -1, -1, -1, False, False, 0, -1),
        ("context_switch", 20, 2, 7, 8, 3, 4, -1, True, True, 0, -1),
        ("throttle", 29, 100, 101, 2, 7, 8),
        ("unthrottle", 39, 100, 101, 2, 7, 8),
    ]


def test_switches_and_throttling_are_as_under_perf():
    assert_as_perf(side_recording().write())


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_counts_by_cpu_and_thread_are_gains(layout):
    data = PerfData()
    switches = data.counter("cs", config=3, parts=Part.IDENTIFIER)
    data.add(Type.THREAD_MAP, data.words(2, 70) + bytes(16) + data.words(71) + bytes(16))
    data.add(Type.STAT_CONFIG, data.words(1, 0, 0))
    for interval in (1, 2):
        for cpu, thread in [(1, 1), (0, 1), (0, 0)]:
            total = interval**2 * (10 + cpu + 2 * thread)
            data.add(
                Type.STAT,
                data.pack("QIIQQQ", switches.id, cpu, thread, total, 5 * interval, 4 * interval),
            )
        data.add(Type.STAT_ROUND, data.words(0, 1000 * interval))
    assert kstrace_calls(data.write(**LAYOUTS[layout]))[4:] == [
        ("stat__cs", 0, 70, 2000, 30, 5, 4),
        ("stat__cs", 0, 71, 2000, 36, 5, 4),
        ("stat__cs", 1, 71, 2000, 39, 5, 4),
        ("stat__interval", 2000),
    ]


def test_losses_are_counted_once():
    data = PerfData()
    ticks = data.tracepoint(TICK)
    data.sample(ticks, 10, raw=TICK(n=1))
    data.lost(5, time=20, cpu=1)
    data.side(Type.LOST_SAMPLES, data.words(2), time=25, cpu=3)
    data.sample(ticks, 30, raw=TICK(n=2))
    data.side(Type.LOST_SAMPLES, data.words(9))  # perf's sum: those five and four at the end
    result = dump(data.write())
    assert result.losses == [(1, 5, 20), (3, 2, 25), (-1, 4, 30)]
    assert [event.fields["n"] for event in result.events] == [1, 2]


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_hardware_trace_gets_one_warning_and_the_rest_is_delivered(layout):
    data = PerfData()
    ticks = data.tracepoint(TICK)
    data.add(Type.AUXTRACE_INFO, data.words(1))
    for n in range(3):
        data.sample(ticks, n + 1, raw=TICK(n=n))
        payload = data.records[-1] * 4000 * n  # it must not be taken for records
        data.records.append(
            data.record(Type.AUXTRACE, data.words(len(payload), 0, 0, 0, 0)) + payload
        )
    result = dump(data.write(**LAYOUTS[layout]))
    assert [event.fields["n"] for event in result.events] == [0, 1, 2]
    assert result.stderr.count("hardware trace is not decoded") == 1


def test_stack_dumps_without_registers_are_passed_over():
    data = PerfData()
    parts = Part.CALLCHAIN | Part.REGS_USER | Part.STACK_USER | Part.WEIGHT
    clock = data.counter(extra=parts, user_registers=1)
    for n, size in enumerate([65000, 0, 8192]):
        data.sample(clock, 9 - n, callchain=[KERNEL, TEXT], stack=bytes(size), weight=n)
    result = dump(data.write())
    assert [top["sample"]["weight"] for top in result.samples] == [2, 1, 0]
    assert all(top["callchain"] == [{"ip": TEXT}] for top in result.samples)
    assert not result.stderr


def test_newer_records_and_parts_get_a_warning():
    data = PerfData()
    clock = data.counter(parts=int(USUAL_PARTS) | 1 << 40)
    data.side(40, bytes(8))
    data.add(Type.SAMPLE, data.words(clock.id, 0x1234, 0, 1, 0, 1, 99, 99))
    result = dump(data.write())
    assert [top["sample"]["ip"] for top in result.samples] == [0x1234]
    assert "unknown type 40" in result.stderr
    assert "too new" in result.stderr


def test_recorded_clock_is_named():
    data = PerfData()
    data.sample(data.counter(clock=time.CLOCK_MONOTONIC_RAW), 1)
    data.features[29] = data.pack("IIQQ", 1, time.CLOCK_MONOTONIC_RAW, 10**18 + 500, 500)
    header = dump(data.write()).header
    assert (header["clock"], header["wall_clock_offset"]) == ("mono_raw", 10**18)


CHANGES = [
    "pass",
    "top.clear()",
    "top['sample']['pid'] = 'x'; top['mine'] = 1",
    "top['sample']['values'].append(1); top['callchain'].append(2); top['brstack'].append(3)",
    "top['sample']['values'][0] = None; del top['comm']; top['comm'] = 'moved'",
    "top['sample'] = dict(top['sample'])",
]
PARTS = [
    "None",
    "top",
    "top['sample']",
    "top['sample']['values']",
    "top['callchain']",
    "top.values()",
]


@pytest.mark.parametrize("kept", PARTS)
def test_what_a_handler_keeps_or_changes_stays_its_own(kept):
    data = PerfData()
    clock = data.counter()
    for n in range(4 * len(CHANGES)):
        data.sample(clock, n + 1, pid=n // 5)
    source = f"""
        kept = []
        def process_event(top):
            print(top)
            part = {kept} if len(kept) % 4 < 2 else None
            exec({CHANGES!r}[len(kept) // 4] if len(kept) % 2 else "")
            if isinstance(part, list):
                part.append(len(kept))
            kept.append((part, repr(part)))
        def trace_end():
            assert all(repr(part) == text for part, text in kept)
            assert all(part[-1] == n for n, (part, _) in enumerate(kept) if isinstance(part, list))
    """
    path = data.write()
    assert run_script(source, path).lines == [repr(top) for top in kstrace_samples(path)]


@pytest.mark.parametrize("window", ["0,5", "1,", "50%/2"])
def test_samples_without_times_cannot_be_selected_by_time(window):
    data = PerfData()
    data.sample(data.counter(parts=USUAL_PARTS & ~Part.TIME), time=0, ip=TEXT)
    path = data.write()
    assert len(kstrace("script", path).lines) == 1
    assert "has no timestamps" in kstrace("script", "--time", window, path, status=1).stderr
