"""The perf.data of Android's simpleperf and of OpenHarmony's hiperf."""

import random
import struct
from collections import Counter
from pathlib import Path

import pytest
from support.events import TICK
from support.handlers import dump
from support.perfdata import KERNEL, KERNEL_MODE, USER, Part, PerfData, Type, padded
from support.perfdata_oracle import isolated
from support.pftrace import varint
from support.recordings import recording
from support.runner import kstrace

TEXT, MODULE, BASE = 0xFFFFFFC010000000, 0xFFFFFFC000800000, 0x70000000
KERNEL_FILE, MODULE_FILE, ELF_FILE, DEX_FILE = range(4)
KALLSYMS, SPLIT, SPLIT_END, TRACING_DATA = 32769, 32772, 32773, 32777


def sized(raw: bytes) -> bytes:
    return struct.pack("<I", len(raw)) + raw


def plain_file(path, kind, lowest, offset, symbols) -> bytes:
    raw = path.encode() + struct.pack("<xIQI", kind, lowest, len(symbols))
    raw += b"".join(struct.pack("<QI", *at) + name.encode() + b"\0" for *at, name in symbols)
    if kind == DEX_FILE:
        return sized(raw + struct.pack("<IQ", 1, 0x28))
    return sized(raw + (b"" if offset is None else struct.pack("<Q", offset)))


def message(*fields) -> bytes:
    """As in proto3, a zero is left out."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
        if value not in (0, None)
    )


def protobuf_file(path, kind, lowest, offset, symbols) -> bytes:
    fields = [(1, path.encode()), (2, kind), (3, lowest), (99, b"a later field")]
    fields += [(4, message((1, at), (2, size), (3, name.encode()))) for at, size, name in symbols]
    if offset is not None:
        fields.append((6 if kind == ELF_FILE else 7, message((1, offset))))
    return sized(message(*fields))


def names(path, *options, status=0) -> list:
    result = dump(path, *options, env=isolated(), status=status)
    assert status or not result.stderr
    return [(top.get("symbol"), top.get("symoff")) for top in result.samples]


def android(feature=128, encode=plain_file) -> PerfData:
    data = PerfData(architecture="aarch64")
    clock = data.counter()
    data.kernel_map(0, 2**64 - 1, "[kernel.kallsyms]")
    data.kernel_map(MODULE, 0x4000, "/vendor/wlan.ko")
    data.mmap(1, BASE, 0x1000, "/system/lib64/liba.so", offset=0x3000)
    data.mmap(1, BASE + 0x1000, 0x1000, "/system/lib64/libold.so", offset=0x2000)
    data.mmap(1, BASE + 0x2000, 0x1000, "/data/base.vdex", offset=0x1000, executable=False)
    data.mmap(1, BASE + 0x3000, 0x1000, "/system/lib64/libzero.so")
    jit = data.pack("iiQQQ24xII", 1, 1, BASE + 0x4000, 0x100, 0x500, 0x4005, 0) + padded("/jit:1-2")
    data.side(Type.MMAP2, jit, 2)
    files = [
        (
            "[kernel.kallsyms]",
            KERNEL_FILE,
            0,
            None,
            [(MODULE + 0x100, 16, "probe"), (TEXT, 16, "idle")],
        ),
        ("/vendor/wlan.ko", MODULE_FILE, 0x20, 0x1000, [(0x30, 16, "transmit")]),
        ("/system/lib64/liba.so", ELF_FILE, 0x13000, 0x3000, [(0x13010, 16, "_ZN1a1bEv")]),
        ("/system/lib64/libold.so", ELF_FILE, 0x9000, None, [(0x9010, 16, "old")]),
        ("/data/base.vdex", DEX_FILE, 0, None, [(0x1010, 16, "java.lang.Thread.run")]),
        ("/system/lib64/libzero.so", ELF_FILE, 0, 0, [(0, 16, "first")]),
        ("/jit:1-2", ELF_FILE, BASE + 0x4000, 0x40, [(BASE + 0x4000, 16, "Compiled.method")]),
    ]
    data.features[feature] = b"".join(encode(*file) for file in files)
    for time, ip in enumerate([TEXT + 1, MODULE + 0x102, MODULE + 0x1013], 1):
        data.sample(clock, time, ip=ip, mode=KERNEL_MODE)
    for time, offset in enumerate([0x14, 0x20, 0x1015, 0x2016, 0x3007, 0x4008], 10):
        data.sample(clock, time, ip=BASE + offset)
    return data


@pytest.mark.parametrize(("feature", "encode"), [(128, plain_file), (132, protobuf_file)])
def test_simpleperfs_symbols_name_every_kind_of_code(feature, encode):
    assert names(android(feature, encode).write()) == [
        ("idle", 1),
        ("probe", 2),
        ("transmit", 3),
        ("a::b", 4),
        (None, None),
        ("old", 5),
        ("java.lang.Thread.run", 6),
        ("first", 7),
        ("Compiled.method", 8),
    ]


def test_given_kallsyms_replaces_the_embedded_kernel_symbols():
    Path("kallsyms").write_text(f"{TEXT:x} T given\n")
    found = names(android().write(), "--kallsyms", "kallsyms", "--symfs", ".")
    assert (found[0], found[3]) == (("given", 1), ("a::b", 4))


@pytest.mark.parametrize(("feature", "encode"), [(128, plain_file), (132, protobuf_file)])
def test_truncated_symbols_cost_only_the_later_names(feature, encode):
    data = android(feature, encode)
    data.features[feature] = data.features[feature][:-3]
    assert names(data.write(), status=3)[-2:] == [("first", 7), (None, None)]


@pytest.mark.parametrize("feature", [128, 129, 132, 192, 197])
def test_changed_bytes_in_a_feature_cost_no_samples(feature):
    data, chance = (
        android(feature, protobuf_file if feature == 132 else plain_file),
        random.Random(feature),
    )
    if feature == 192:
        data.features[192] = struct.pack("<I", 1) + hiperf_file(
            "/system/lib64/liba.so", 3, 0, 0, [(0x3010, 8, "b")]
        )
    intact = data.features[feature]
    for _ in range(8):
        changed = bytearray(intact)
        changed[chance.randrange(len(changed))] = chance.choice([0, 0x7F, 0xFF])
        data.features[feature] = bytes(changed)
        result = kstrace("script", data.write(), env=isolated(), status=None)
        assert (result.status in (0, 3), len(result.lines)) == (True, 9)


def test_meta_info_names_the_events_and_the_recorder():
    data = PerfData()
    events = [data.counter("", 0, 0), data.counter("", 2, 47), data.counter("", 8, 3)]
    types = "sched:sched_switch,2,47\npmu/a=1,b=2/,8,3\ncpu-cycles,0,0"
    data.features[129] = (
        f"clockid\0perf\0event_type_info\0{types}\0simpleperf_version\0v1\0".encode()
    )
    for time, event in enumerate(events, 1):
        data.sample(event, time)
    result = dump(data.write())
    assert [top["ev_name"] for top in result.samples] == [
        "cpu-cycles",
        "sched:sched_switch",
        "pmu/a=1,b=2/",
    ]
    assert result.header["recorder"] == "simpleperf v1"


def add_with_data(data, kind, content, piece_size):
    body = sized(content) + bytes(-len(content) % 64)
    if not piece_size:
        data.add(kind, body)
        return
    size = 8 + len(body)
    whole = data.pack("IHH", kind, size >> 16, size & 0xFFFF) + body
    for start in range(0, size, piece_size):
        data.add(SPLIT, whole[start : start + piece_size])
    data.add(SPLIT_END)


@pytest.mark.parametrize("kind", [Type.TRACING_DATA, TRACING_DATA])
@pytest.mark.parametrize("piece_size", [None, 333])
def test_formats_and_kallsyms_come_in_records(kind, piece_size):
    data = PerfData()
    ticks = data.tracepoint(TICK)
    add_with_data(data, KALLSYMS, f"{TEXT:x} T idle\n".encode(), piece_size)
    add_with_data(data, kind, data.tracing_data(), piece_size)
    data.features[1] = b""
    data.kernel_map(0, 2**64 - 1, "[kernel.kallsyms]")
    data.sample(ticks, 1, ip=TEXT, mode=KERNEL_MODE, raw=TICK(n=7))
    result = dump(data.write(), sample=True, env=isolated())
    assert [(event.fields["n"], event.sample["symbol"]) for event in result.events] == [(7, "idle")]


def test_unknown_records_and_features_are_not_damage():
    data = PerfData()
    clock = data.counter()
    data.features.update({60: b"later", 255: b"\xff" * 9})
    for time, kind in enumerate([23, 100, 32775, 40000, 2**31 - 1], 1):
        data.add(kind, b"odd")
        data.sample(clock, time)
    assert len(dump(data.write()).samples) == 5


def hiperf_file(path, kind, code_address, code_offset, symbols) -> bytes:
    raw = sized(path.encode() + b"\0") + struct.pack("<IQQ", kind, code_address, code_offset)
    raw += sized(b"abcd\0") + struct.pack("<I", len(symbols))
    return raw + b"".join(
        struct.pack("<QI", *at) + sized(name.encode() + b"\0") for *at, name in symbols
    )


@pytest.mark.parametrize("elf_type", [2, 3])
def test_hiperfs_symbols_name_kernel_and_thumb_code(elf_type):
    data = PerfData(architecture="armv7l")
    clock = data.counter()
    data.kernel_map(0, 2**64 - 1, "[kernel.kallsyms]")
    data.mmap(1, BASE, 0x1000, "/system/bin/a", offset=0x3000)
    data.features[192] = (
        struct.pack("<I", 2)
        + hiperf_file("/system/bin/a", elf_type, 0x4040, 0x3040, [(0x4101, 8, "thumb")])
        + hiperf_file("[kernel.kallsyms]", 0, 2**64 - 1, 0, [(0xC0100000, 0, "idle")])
    )
    data.sample(clock, 1, ip=0xC0100004, mode=KERNEL_MODE)
    data.sample(clock, 2, ip=BASE + 0x100)
    assert names(data.write()) == [("idle", 4), ("thumb", 0)]
    assert dump("perf.data").samples[1]["dso_bid"] == "abcd"


def test_hiperfs_deduplicated_stacks_are_expanded():
    data = PerfData()
    clock = data.counter(extra=Part.CALLCHAIN)
    chain = [KERNEL, TEXT, USER, 0x1234]
    table = struct.pack("<IIII", 1, 7, 4096, len(chain))
    for index, ip in enumerate(chain, 10):
        caller = index + 1 if ip != chain[-1] else 0
        table += struct.pack("<IQ", index, ip % 2**40 | caller << 40 | ip >> 63 << 63)
    data.features[197] = table
    data.sample(clock, 1, pid=7)
    data.add(Type.SAMPLE, data.records.pop()[8:] + data.words(len(chain) << 23 | 10))
    data.sample(clock, 2, pid=7, callchain=[USER, 0x99])
    found = [[frame["ip"] for frame in top["callchain"]] for top in dump(data.write()).samples]
    assert found == [[TEXT, 0x1234], [0x99]]


def feature_of(path: Path, number: int) -> bytes:
    raw = path.read_bytes()
    earlier = int.from_bytes(raw[72:104], "little") % 2**number
    table = sum(struct.unpack_from("<QQ", raw, 40))
    start, size = struct.unpack_from("<QQ", raw, table + 16 * bin(earlier).count("1"))
    return raw[start : start + size]


def test_every_frame_of_a_real_simpleperf_recording_has_a_name():
    samples = dump(recording("simpleperf-callchain.data")).samples
    assert {top["ev_name"] for top in samples} == {"cpu-cycles"}
    assert all("sym" in frame for top in samples for frame in top["callchain"])
    listed = feature_of(recording("simpleperf-callchain.data"), 128)
    # The file has the symbols that simpleperf found in these callchains, each after its size.
    assert struct.pack("<QI", 0xFFFFFF8088E838CC, 0x28) + b"el0_svc_naked\0" in listed
    frames = [frame for top in samples for frame in top["callchain"]]
    inside = [frame for frame in frames if 0 <= frame["ip"] - 0xFFFFFF8088E838CC < 0x28]
    assert {frame["sym"]["name"] for frame in inside} == {"el0_svc_naked"}


def test_real_simpleperf_tracepoints_have_their_fields():
    events = dump(recording("simpleperf-tracepoint.data")).events
    assert {(event.name, event.fields["prev_comm"]) for event in events} == {
        ("sched:sched_switch", "sleep")
    }


def test_real_simpleperf_samples_fall_into_the_functions_that_it_lists():
    """The file lists func2 at 0x4004ed and main at 0x400501 to 0x400537."""
    samples = dump(recording("simpleperf-symbols.data")).samples
    in_program = [top for top in samples if top["dso"] == "/data/t2"]
    expected = ["func2" if top["sample"]["ip"] < 0x400501 else "main" for top in in_program]
    assert [top["symbol"] for top in in_program] == expected
    assert Counter(expected).keys() == {"func2", "main"}


def test_real_hiperf_recording_hits_the_symbols_that_it_lists():
    """hiperf stores only the symbols that it found in callchains, so they must be found again."""
    path = recording("hiperf.data")
    section, listed = memoryview(feature_of(path, 192)), set()

    def take(size):
        nonlocal section
        taken, section = bytes(section[:size]), section[size:]
        return taken

    def number():
        return int.from_bytes(take(4), "little")

    def text():
        return take(number())[:-1].decode()

    for _ in range(number()):
        dso, _, _ = text(), take(20), text()
        listed |= {(dso, take(12) and text()) for _ in range(number())}
    frames = [frame for top in dump(path).samples for frame in top["callchain"]]
    found = {(frame["dso"], frame["sym"]["name"]) for frame in frames if "sym" in frame}
    assert {name for dso, name in listed - found if dso == "[kernel.kallsyms]"} <= {"_einittext"}
    # hiperf leaves the Thumb bit in, so it gives a function's first address to the one before.
    assert found <= listed
    assert len(found) > 0.9 * len(listed)
