"""Damage is named with its place, and the intact events are delivered."""

import random
from pathlib import Path

import pytest
from support.events import TICK
from support.formats import EventFormat
from support.handlers import dump
from support.perfdata import KERNEL, USER, Part, PerfData, Type
from support.runner import kstrace

COUNT = 10


def ticks() -> PerfData:
    data = PerfData()
    event = data.tracepoint(TICK, extra=Part.CALLCHAIN)
    for n in range(COUNT):
        data.sample(event, n + 1, callchain=[USER, 0x1000], raw=TICK(n=n))
    return data


def read(raw: bytes, status=3, piped=False):
    if piped:
        return dump("-", input=bytes(raw), status=status)
    Path("perf.data").write_bytes(raw)
    return dump("perf.data", status=status)


def numbers(result) -> list[int]:
    assert result.calls[-1] == "trace_end"
    return [event.fields["n"] for event in result.events]


def changed(raw: bytes, offset: int, new: bytes) -> bytes:
    return raw[:offset] + new + raw[offset + len(new) :]


@pytest.mark.parametrize("piped", [False, True])
def test_truncated_pipe(piped):
    data = ticks()
    result = read(data.to_bytes(pipe=True)[: data.offsets[7] + 20], piped=piped)
    assert numbers(result) == list(range(7))
    assert f"the record at byte {data.offsets[7]} is truncated" in result.stderr


def test_truncated_file_gives_its_events_without_their_formats():
    data = ticks()
    result = read(data.to_bytes()[: data.offsets[7] + 20])
    assert [top["sample"]["time"] for top in result.samples] == list(range(1, 8))
    assert result.samples[0]["ev_name"] == "tracepoint-300"
    assert f"truncated at byte {data.offsets[7] + 20}" in result.stderr


def test_file_truncated_after_its_formats_is_read_whole():
    result = read(ticks().to_bytes()[:-30])
    assert numbers(result) == list(range(COUNT))
    assert "truncated at byte" in result.stderr


def test_recording_that_perf_never_finished():
    data = PerfData()
    clock = data.counter()
    for time in (3, 1, 2):
        data.sample(clock, time)
    result = read(changed(data.to_bytes(), 48, bytes(8))[: data.offsets[-1]])
    assert [(top["ev_name"], top["sample"]["time"]) for top in result.samples] == [
        ("cpu-clock", time) for time in (1, 2, 3)
    ]
    assert f"perf never finished it: it ends at byte {data.offsets[-1]}" in result.stderr


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize(
    ("offset", "new", "complaint"),
    [
        (0, b"\xff" * 6 + b"\x10\0", "has an impossible type or size; 96 bytes were skipped"),
        (0, bytes(96), "has an impossible type or size; 96 bytes were skipped"),
        (6, bytes(2), "has an impossible type or size; 96 bytes were skipped"),
        (6, b"\x61\0", "has an impossible type or size; 96 bytes were skipped"),
        (8, b"\x63", "belongs to no event that the header describes"),
        (40, b"\xff\xff\xff\x7f", "names the impossible CPU 2147483647"),
        (56, b"\xff" * 8, "is a sample whose fields do not add up to its size"),
        (80, b"\xff\xff", "is a sample whose fields do not add up to its size"),
        (80, b"\x08", "is too short for the fields of test:tick"),
    ],
)
def test_one_bad_record_costs_no_other(offset, new, complaint, pipe):
    data = ticks()
    data.counter("another")
    result = read(changed(data.to_bytes(pipe=pipe), data.offsets[4] + offset, new), piped=pipe)
    assert numbers(result) == [0, 1, 2, 3, 5, 6, 7, 8, 9]
    assert f"the record at byte {data.offsets[4]} {complaint}" in result.stderr
    assert len(result.losses) == 1


def test_size_that_swallows_the_next_record_is_noticed():
    data = ticks()
    result = read(changed(data.to_bytes(), data.offsets[4] + 6, data.pack("H", 192)))
    assert numbers(result)[-4:] == [6, 7, 8, 9]
    assert f"the record at byte {data.offsets[4]} is a sample whose fields" in result.stderr


@pytest.mark.parametrize("kind", [Type.COMM, Type.FORK, Type.MMAP2, Type.LOST, Type.KSYMBOL])
def test_side_record_without_a_body(kind):
    data = ticks()
    data.side(kind, b"", time=5)
    result = read(data.to_bytes())
    assert numbers(result) == list(range(COUNT))
    assert f"the record at byte {data.offsets[COUNT]} is too short" in result.stderr


@pytest.mark.parametrize("compression", [1, 2])
def test_bad_compressed_record_leaves_those_before_it(compression):
    data = ticks()
    whole = data.to_bytes(pipe=True, compression=compression)
    body = b"\xff" * 16 if compression == 1 else data.words(16) + b"\xff" * 16
    result = read(whole + data.record((Type.COMPRESSED, Type.COMPRESSED2)[compression - 1], body))
    assert numbers(result) == list(range(COUNT))
    assert f"compressed records from byte {len(whole)} on cannot be decompressed" in result.stderr


def test_compressed_data_that_ends_within_a_record():
    data = ticks()
    data.records[-1] = data.records[-1][:50]
    result = read(data.to_bytes(compression=1))
    assert numbers(result) == list(range(COUNT - 1))
    assert "is truncated" in result.stderr


def test_bad_format_costs_only_its_own_fields():
    data = ticks()
    data.sample(data.tracepoint(EventFormat("test:huge", "char text[99999999]")), 99)
    result = read(data.to_bytes())
    assert numbers(result) == list(range(COUNT))
    assert [top["ev_name"] for top in result.samples] == ["test:huge"]
    assert "the format of test:huge" in result.stderr


@pytest.mark.parametrize(
    ("offset", "value", "complaint"),
    [
        (8, 20, "its header has the impossible size 20"),
        (16, 0, "impossible size for events' attributes"),
        (24, 2**63, "the list of events is truncated"),
        (32, 0, "it describes no events"),
        (40, 2**40, f"its data section begins at byte {2**40}"),
        (104 + 8 + 128 + 8, 2**62, "an event's list of ids is truncated"),
    ],
)
def test_unusable_header_is_refused(offset, value, complaint):
    data = ticks()
    assert complaint in read(changed(data.to_bytes(), offset, data.words(value)), status=1).stderr


@pytest.mark.parametrize("layout", [{}, {"pipe": True}, {"compression": 2}], ids=str)
def test_changed_bytes_never_crash_or_hang(layout):
    data, chance = ticks(), random.Random(3)
    clock = data.counter(
        extra=Part.CALLCHAIN | Part.BRANCH_STACK | Part.REGS_INTR, interrupt_registers=3
    )
    data.comm(1, "name", time=2)
    data.fork(2, 1, time=3)
    data.mmap(1, 0x1000, 0x1000, "/no/such/file", time=4)
    data.sample(
        clock, 5, callchain=[KERNEL, 1], branches=[(1, 2, "P", 3)], interrupt_registers=[1, 2]
    )
    whole = data.to_bytes(**layout)
    for _ in range(25):
        raw = bytearray(whole)
        for _ in range(6):
            raw[chance.randrange(8, len(raw))] = chance.choice([0, 1, 8, 0x7F, 0xFF])
        Path("perf.data").write_bytes(raw)
        result = kstrace("script", "perf.data", status=None)
        assert result.status in (0, 1, 3)
        assert result.stderr or result.status == 0


@pytest.mark.parametrize("kind", [41, 127, 128, 40000, 2**31 - 1])
@pytest.mark.parametrize("size", [0, 3, 96])
def test_a_record_of_an_unknown_type_is_no_damage(kind, size):
    data = ticks()
    data.records.insert(4, data.record(kind, bytes(size)))
    result = read(data.to_bytes(), status=0)
    assert numbers(result) == list(range(COUNT))
    assert f"records of the unknown type {kind} were skipped" in result.stderr


def test_a_record_whose_bytes_would_also_make_a_sample_is_no_damage():
    data = ticks()
    data.records.insert(4, changed(data.records[4], 0, bytes([Type.THROTTLE])))
    result = read(data.to_bytes(), status=0)
    assert (numbers(result), result.stderr) == (list(range(COUNT)), "")


@pytest.mark.parametrize("number", [24, 27, 29, 32])
def test_the_empty_feature_that_ends_the_header_of_a_pipe_is_no_damage(number):
    data = ticks()
    data.records.insert(0, data.record(Type.FEATURE, data.words(number)))
    assert numbers(read(data.to_bytes(pipe=True), status=0)) == list(range(COUNT))


def test_a_pipe_that_ends_just_before_its_formats():
    data = ticks()
    raw = data.to_bytes(pipe=True)
    cut = raw.index(data.pack("IHH", Type.TRACING_DATA, 0, 16))
    assert f"tracepoint 300 is missing before byte {cut}" in read(raw[:cut]).stderr


def test_the_largest_cpu_number_is_damage():
    data = PerfData()
    data.sample(data.tracepoint(TICK), 1, cpu=2**31 - 1, raw=TICK(n=7))
    assert numbers(read(data.to_bytes())) == []


@pytest.mark.parametrize("option", [("-e", "test:tick"), ("--filter", "n > 3")])
def test_a_filter_for_events_lost_to_truncation_names_the_damage(option):
    data = ticks()
    raw = data.to_bytes()
    end = data.offsets[-1] - 3
    Path("perf.data").write_bytes(raw[:end])
    assert f"truncated at byte {end}" in kstrace("script", *option, status=1).stderr


def test_a_zeroed_list_of_sections_is_named_with_its_place():
    data = ticks()
    raw = data.to_bytes()
    start = data.offsets[-1]
    complaints = read(changed(raw, start, bytes(32))).stderr
    assert f"impossible entry at byte {start}" in complaints and "truncated" not in complaints
