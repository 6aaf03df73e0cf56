"""A damaged trace gives its intact events and status 3; it never crashes or passes for whole."""

import random
from pathlib import Path

import pytest
from support.events import KERNEL_STACK, TICK
from support.formats import EventFormat
from support.handlers import dump
from support.layouts import LAYOUTS, varied_trace
from support.oracle import library_events
from support.recordings import recording
from support.runner import kstrace
from support.tracedat import Option, Trace

PAGES, PER_PAGE = 4, 10
ALL = list(range(2 * PAGES * PER_PAGE))
LOCATED = EventFormat("test:located", "__data_loc char[] far; __rel_loc char[] near")


@pytest.fixture(params=["v6", "v7", "zstd", "zlib"])
def paged(request):
    """Two CPUs with a chunk for each page. CPU 0 has the even numbers."""
    trace = Trace(**{**LAYOUTS[request.param], "pages_per_chunk": 1})
    for n in ALL:
        trace.add(TICK(n=n), ts=1000 + n, cpu=n % 2)
        if n // 2 % PER_PAGE == PER_PAGE - 1:
            trace.ring(n % 2).end_page()
    return trace


def on_pages(cpu, *pages):
    return {n for n in ALL if n % 2 == cpu and n // 2 // PER_PAGE in pages}


def read(data, reader="pages", status=3):
    """Returns the numbers that were delivered, and the run."""
    Path("damaged.dat").write_bytes(data)
    result = dump("--reader", reader, "damaged.dat", status=status)
    if result.status:
        assert "damaged.dat" in result.stderr
    if result.status == 3:
        assert result.calls[-1] == "trace_end"
    return [event.fields.get("n") for event in result.events], result


@pytest.mark.parametrize("into_page", [0, 12])
def test_a_file_truncated_in_its_data(paged, into_page, reader):
    data = paged.to_bytes()
    numbers, _ = read(data[: paged.extents["", 1][2].start + into_page], reader)
    assert numbers == sorted(set(ALL) - on_pages(1, 2, 3))


def test_a_file_truncated_in_its_formats(paged, reader):
    _, result = read(paged.to_bytes()[:400], reader, status=1)
    assert result.calls == []


def test_no_truncated_file_passes_for_the_whole_trace(paged):
    data = paged.to_bytes()
    data_end = paged.extents["", 1][-1].stop
    for length in [5, 14, 20, 30, *range(100, 1500, 350), *range(1500, data_end, data_end // 5)]:
        numbers, result = read(data[:length], status=None)
        assert result.status in (1, 3), length
        assert numbers == sorted(set(numbers) & set(ALL)), length


@pytest.mark.parametrize("name", ["sched.dat", "sched-v6.dat"])
def test_a_real_file_that_is_truncated(name, reader):
    whole = library_events(recording(name))
    _, result = read(recording(name).read_bytes()[:-6000], reader)
    assert len(result.events) < len(whole)
    assert [event for event in result.events if event.cpu < 3] == [e for e in whole if e.cpu < 3]


def test_a_bad_page_or_chunk_costs_only_its_own_events(paged, reader):
    data = bytearray(paged.to_bytes())
    start = paged.extents["", 0][1].start
    data[start + 8 : start + 12] = b"\xff\xff\xff\x03"  # a page's length, or a chunk's magic
    numbers, result = read(data, reader)
    assert numbers == sorted(set(ALL) - on_pages(0, 1))
    assert "CPU 0" in result.stderr


def test_a_zeroed_page_is_reported(reader):
    trace = Trace()
    for n in range(3):
        trace.add(TICK(n=n), ts=1000 + n).ring().end_page()
    data = bytearray(trace.to_bytes())
    page = trace.extents["", 0][1]
    data[page.start : page.stop] = bytes(len(page))
    assert read(data, reader)[0] == [0, 2]


def test_a_record_that_runs_past_its_page(reader):
    trace = Trace()
    for n in range(4):
        trace.add(TICK(n=n), ts=n)
        if n == 2:
            trace.ring().end_page()
    data = bytearray(trace.to_bytes())
    second_record = trace.extents["", 0][0].start + 16 + 16
    data[second_record : second_record + 8] = trace.abi.pack("II", 0, 0x7FFFFFF0)
    assert read(data, reader)[0] == [0, 3]


def test_padding_with_a_length_hides_no_later_record(reader):
    trace = Trace().add(TICK(n=0), ts=1).add(TICK(n=1), ts=2).add(TICK(n=2), ts=3)
    data = bytearray(trace.to_bytes())
    second_record = trace.extents["", 0][0].start + 16 + 16
    data[second_record : second_record + 8] = trace.abi.pack("II", 29, 12)  # padding, delta 0
    assert read(data, reader, status=0)[0] == [0, 2]


def with_location(record, offset, location):
    return record[:offset] + location.to_bytes(4, "little") + record[offset + 4 :]


BAD_RECORDS = {
    "unknown id": lambda trace: b"\x99\x99" + trace.encode(TICK())[2:],
    "no common fields": lambda trace: trace.encode(TICK())[:4],
    "shorter than its fields": lambda trace: trace.encode(TICK())[:8],
    "data_loc starts outside": lambda t: with_location(t.encode(LOCATED()), 8, 0x0004_4000),
    "data_loc ends outside": lambda t: with_location(t.encode(LOCATED()), 8, 0x0100_0010),
    "rel_loc ends outside": lambda t: with_location(t.encode(LOCATED()), 12, 0x0004_0004),
}


@pytest.mark.parametrize("fault", BAD_RECORDS)
def test_a_bad_record_is_skipped_and_reported(fault, reader):
    trace = Trace().add(TICK(n=1), ts=1, cpu=2)
    trace.ring(2).add(2, BAD_RECORDS[fault](trace))
    numbers, result = read(trace.add(TICK(n=3), ts=3, cpu=2).to_bytes(), reader)
    assert numbers == [1, 3]
    assert "CPU 2" in result.stderr


@pytest.mark.parametrize("size", [-1, 1000])
def test_a_stack_never_gives_frames_from_beyond_its_record(size):
    trace = Trace().add(TICK(n=1), 1).add(KERNEL_STACK(size=size, caller=[7]), 2).add(TICK(n=2), 3)
    numbers, result = read(trace.to_bytes(), status=None)
    assert result.status in (0, 3)
    assert numbers == [1, 2]
    assert result.events[0].ips in ([], [7])


@pytest.mark.parametrize("command", [["script"], ["info"]], ids=str)
def test_other_commands_report_damage_too(command):
    trace = Trace().add(TICK(n=1), ts=1)
    trace.ring().add(2, BAD_RECORDS["unknown id"](trace))
    result = kstrace(*command, trace.write(), status=3)
    assert "tick" in result.stdout
    assert "trace.dat" in result.stderr


@pytest.mark.parametrize("layout", ["v6", "v7-32-bit-big-endian", "zstd"])
def test_changed_bytes_never_crash(layout, reader):
    trace = varied_trace(**LAYOUTS[layout])
    data = trace.to_bytes()
    used = [at for at, byte in enumerate(data) if byte]
    chooser = random.Random(layout + reader)
    for _ in range(15):
        changed = bytearray(data)
        for at in chooser.sample(used[:4000], 1) + chooser.sample(used, 3):
            changed[at] = chooser.randrange(256)
        Path("changed.dat").write_bytes(changed)
        assert kstrace("script", "--reader", reader, "changed.dat", status=None).status in (0, 1, 3)


@pytest.mark.parametrize(("extra", "status"), [(0, 0), (4, 1), (8, 1), (16, 0)])
def test_a_time_shift_has_a_fraction_for_every_sample_or_for_none(extra, status):
    trace = Trace().add(TICK(n=1), ts=1).time_shift([[(0, 5), (2000, 9)]])
    option, data = trace.options.pop()
    numbers, _ = read(trace.option(option, data + bytes(extra)).to_bytes(), status=status)
    assert numbers == ([] if status else [1])


def test_a_time_shift_without_samples():
    trace = Trace().add(TICK(n=1), ts=1)
    trace.option(Option.TIME_SHIFT, trace.abi.pack("QIII", 1, 1, 1, 0))
    assert "a CPU without samples" in read(trace.to_bytes(), status=1)[1].stderr


@pytest.mark.parametrize("pattern", ["tick", "test:tick", "test/*"])
def test_naming_an_event_with_a_damaged_format_gives_the_fault(pattern):
    data = Trace(**LAYOUTS["v6"]).add(TICK(n=1), ts=1).to_bytes()
    Path("trace.dat").write_bytes(data.replace(b"print fmt", b"pr#nt fmt"))
    result = kstrace("script", "-e", pattern, status=1)
    assert "trace.dat: test:tick cannot be read: the format of test:tick" in result.stderr


def test_naming_an_instance_lost_to_truncation_names_the_damage():
    data = recording("instances.dat").read_bytes()
    Path("trace.dat").write_bytes(data[: len(data) - 20_000])
    result = kstrace("info", "--instance", "irqs", status=1)
    assert "The trace is damaged: trace.dat" in result.stderr and "byte" in result.stderr
