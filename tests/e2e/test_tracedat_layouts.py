"""Every layout of trace.dat gives the events that were written into it, in time order."""

import pytest
from support.events import FUNCGRAPH_ENTRY, FUNCGRAPH_EXIT, PRINT, SCHED_SWITCH, TICK
from support.formats import EventFormat
from support.handlers import dump, handler_events
from support.layouts import LAYOUTS, varied_trace
from support.oracle import library_events
from support.records import assert_same, fold_stacks
from support.tracedat import Trace

VERSIONS = ["v6", "v7", "zstd"]


def check(trace, reader):
    assert_same(handler_events("--reader", reader, trace.write()), fold_stacks(trace.records()))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout, reader):
    trace = varied_trace(**LAYOUTS[layout])
    result = dump("--reader", reader, trace.write())
    records = trace.records()
    assert_same(result.events, fold_stacks(records))
    first, second = (record for record in records if record.lost)
    assert result.losses == [(first.cpu, 40, first.ts), (second.cpu, None, second.ts)]
    assert result.stderr == ""


@pytest.mark.parametrize("layout", VERSIONS)
def test_hundreds_of_cpus_some_without_data(layout, reader):
    trace = Trace(cpus=600, **LAYOUTS[layout])
    for n in range(1500):
        cpu = n * 7 % 512
        if cpu % 5:
            trace.add(TICK(n=n), ts=1000 + n // 3, cpu=cpu)
    check(trace, reader)


@pytest.mark.parametrize("layout", VERSIONS)
def test_only_the_last_cpu_of_an_instance_has_data(layout, reader):
    check(Trace(**LAYOUTS[layout]).add(TICK(n=1), ts=5, cpu=7, instance="only"), reader)


@pytest.mark.parametrize("layout", VERSIONS)
def test_no_events(layout, reader):
    trace = Trace(cpus=2, **LAYOUTS[layout])
    trace.declare(TICK)
    result = dump("--reader", reader, trace.write())
    assert result.calls == ["trace_begin", "trace_header", "trace_end"]


def test_ties_keep_each_cpus_order_lower_cpu_first(reader):
    trace = Trace()
    for n, cpu in enumerate([2, 0, 1, 0, 2, 1]):
        trace.add(TICK(n=n), ts=500, cpu=cpu)
    events = handler_events("--reader", reader, trace.write())
    assert [event.fields["n"] for event in events] == [1, 3, 2, 5, 0, 4]


def test_many_chunks_on_unevenly_busy_cpus(reader):
    trace = Trace(compression="zstd", pages_per_chunk=1)
    for n in range(12000):
        trace.add(TICK(n=n), ts=n * 10, cpu=0 if n % 1000 else 1 + n % 3)
    check(trace, reader)


def test_records_of_every_length_up_to_a_full_page(reader):
    trace = Trace()
    for ts, length in enumerate([*range(0, 130), 4055]):
        trace.add(PRINT(buf="x" * length), ts)
    check(trace, reader)


def test_a_page_with_nothing_but_discarded_records(reader):
    trace = Trace().add(TICK(n=1), ts=10)
    trace.ring().end_page()
    trace.ring().discard(ts=20)
    trace.ring().end_page()
    check(trace.add(TICK(n=2), ts=30), reader)


def test_time_that_steps_back_on_one_cpu_loses_nothing(reader):
    trace = Trace()
    for n, ts in enumerate([100, 300, 200, 400]):
        trace.add(TICK(n=n), ts)
    check(trace, reader)


def test_high_event_ids(reader):
    trace = Trace()
    trace.declare(TICK, event_id=65535)
    check(trace.add(TICK(n=1), ts=1), reader)


def test_a_traced_call_that_spans_a_task_switch(reader):
    trace = Trace()
    trace.add(FUNCGRAPH_ENTRY(func=0x1000), ts=10, pid=5)
    trace.add(SCHED_SWITCH(prev_pid=5, next_pid=6), ts=20, pid=5)
    trace.add(FUNCGRAPH_ENTRY(func=0x2000), ts=30, pid=6)
    trace.add(FUNCGRAPH_EXIT(func=0x2000, calltime=29, rettime=39), ts=40, pid=6)
    trace.add(FUNCGRAPH_EXIT(func=0x1000, calltime=9, rettime=49), ts=50, cpu=1, pid=5)
    check(trace, reader)


@pytest.mark.parametrize("layout", VERSIONS)
def test_options_of_newer_recorders_are_passed_over(layout, reader):
    trace = Trace(**LAYOUTS[layout]).option(24, "last boot").option(999, b"\xff" * 7)
    check(trace.cpustat(0).add(TICK(n=1), ts=1), reader)


@pytest.mark.parametrize("version", [6, 7])
@pytest.mark.parametrize(
    ("option", "arguments", "times"),
    [
        ("date", [1_700_000_000_000_000], [17 * 10**17 + 10_000, 17 * 10**17 + 20_000]),
        ("offset", [-500], [9_500, 19_500]),
        ("tsc2nsec", [3, 1], [15_000, 30_000]),
        ("time_shift", [[[(0, 700)], [(0, 900)]]], [10_700, 20_900]),
    ],
    ids=["date", "offset", "tsc2nsec", "time_shift"],
)
def test_options_that_move_time(option, arguments, times, version, reader):
    trace = Trace(version).add(TICK(), ts=10_000).add(TICK(), ts=20_000, cpu=1)
    path = getattr(trace, option)(*arguments).write()
    assert [event.ts for event in library_events(path)] == times
    assert [event.ts for event in handler_events("--reader", reader, path)] == times


def test_a_date_moves_instances_too(reader):
    trace = Trace().date(1000).add(TICK(n=1), ts=10, instance="other").add(TICK(n=2), ts=20)
    events = handler_events("--reader", reader, trace.write())
    assert [event.ts for event in events] == [1_000_010, 1_000_020]


def test_a_guests_drifting_clock_is_corrected_as_by_the_library():
    corrections = [[(0, 1000), (5000, 3000), (10_000, 3500)], [(0, -50), (10_000, 50)]]
    trace = Trace().time_shift(corrections, interpolate=True)
    for n in range(1, 40):
        trace.add(TICK(n=n), ts=n * 300, cpu=n % 2)
    expected = library_events(trace.write())
    assert expected != trace.records()
    assert_same(handler_events("trace.dat"), expected)


def test_host_and_guest_merge_and_keep_their_own_formats_and_names(reader):
    guest_tick = EventFormat("test:tick", "char label[8]; long n")
    host, guest = Trace(), Trace(version=6, long_size=4, byte_order="big")
    host.comms[1], guest.comms[1] = "on-host", "in-guest"
    host.add(TICK(n=1), ts=1000).add(TICK(n=3), ts=3000)
    guest.time_shift([[(0, 1900)]]).add(guest_tick(label="guest", n=2), ts=100)
    result = dump("--reader", reader, "-i", host.write("host"), "-i", guest.write("guest"))
    assert [(event.ts, event.comm, event.fields) for event in result.events] == [
        (1000, "on-host", {"n": 1}),
        (2000, "in-guest", {"label": "guest", "n": 2}),
        (3000, "on-host", {"n": 3}),
    ]
    assert [each["long_size"] for each in result.header["inputs"]] == [8, 4]
