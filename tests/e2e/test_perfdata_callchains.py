"""Callchains that are not in their sample's usual place: deferred, or in an off-CPU payload."""

import pytest
from support.handlers import dump
from support.perfdata import KERNEL, KERNEL_MODE, USER, USER_DEFERRED, Part, PerfData
from support.recordings import recording
from support.runner import run_script

TEXT = 0xFFFFFFFF81000000
COOKIES = 0x300000002 + 0x700000002


class Deferring(PerfData):
    def __init__(self, **how):
        super().__init__(**how)
        self.clock = self.counter(extra=Part.CALLCHAIN, defers=True)

    def in_kernel(self, time, tid, cookie, cpu=0):
        chain = [KERNEL, TEXT + time, USER_DEFERRED, cookie]
        self.sample(self.clock, time, cpu, 1, tid, KERNEL_MODE, callchain=chain)

    def in_user(self, time, tid, depth=1):
        self.sample(self.clock, time, 0, 1, tid, callchain=[USER, *[0x999] * depth])


def chains(*args, **how) -> list[tuple]:
    return [
        (top["sample"]["time"], [frame["ip"] for frame in top["callchain"]])
        for top in dump(*args, **how).samples
    ]


def two_threads(**how) -> Deferring:
    data = Deferring(**how)
    data.in_kernel(1, 7, cookie=5)
    data.in_kernel(2, 8, cookie=5)
    data.in_user(3, 9)
    data.in_kernel(4, 7, cookie=5, cpu=1)
    data.end_round()
    data.user_frames(5, [0x700, 0x701], time=9, cpu=2, pid=1, tid=7)
    data.user_frames(5, [0x800], time=6, pid=1, tid=8)
    return data


@pytest.mark.parametrize("byte_order", ["little", "big"])
@pytest.mark.parametrize("layout", [{}, {"pipe": True}, {"compression": 2}], ids=str)
def test_samples_get_their_threads_frames_and_stay_in_order(byte_order, layout):
    assert chains("-", input=two_threads(byte_order=byte_order).to_bytes(**layout)) == [
        (1, [TEXT + 1, 0x700, 0x701]),
        (2, [TEXT + 2, 0x800]),
        (3, [0x999]),
        (4, [TEXT + 4, 0x700, 0x701]),
    ]


@pytest.mark.parametrize("choice", [["-C", "1"], ["--time", "0.000000004,0.000000005"]])
def test_frames_outside_the_selection_still_count(choice):
    assert chains(*choice, two_threads().write()) == [(4, [TEXT + 4, 0x700, 0x701])]


@pytest.mark.parametrize("depth", [1, 2])
def test_max_stack_counts_both_parts(depth):
    assert chains("--max-stack", depth, two_threads().write())[0][1] == [TEXT + 1, 0x700][:depth]


def test_sample_whose_frames_never_come_keeps_its_kernel_frames():
    data = Deferring()
    data.in_kernel(1, 7, cookie=1)
    data.in_kernel(2, 7, cookie=2)
    data.lost(3, time=3)
    data.user_frames(3, [0x700], time=4, pid=1, tid=7)
    data.in_kernel(5, 7, cookie=4)
    path = data.write()
    assert chains(path) == [(time, [TEXT + time]) for time in (1, 2, 5)]
    assert dump(path).losses == [(0, 3, 3)]


def test_frames_are_looked_up_in_the_program_that_the_thread_returns_to():
    data = Deferring()
    data.mmap(1, 0x1000, 0x1000, "[old]")
    data.in_kernel(1, 1, cookie=1)
    data.mmap(1, 0x1000, 0x1000, "[new]", time=2)
    data.user_frames(1, [0x1000], time=3, pid=1)
    assert dump(data.write()).samples[0]["callchain"][1]["dso"] == "[new]"


def test_long_sleep_outlasts_the_memory_for_waiting_events():
    data, count = Deferring(), 12000
    data.in_kernel(1, 7, cookie=1)
    for time in range(2, count):
        data.in_user(time, 8, depth=100)
    data.user_frames(1, [0x700], time=count, pid=1, tid=7)
    source = "def process_event(top): print(top['sample']['time'], top['callchain'][-1]['ip'])"
    expected = [f"1 {0x700}", *(f"{time} {0x999}" for time in range(2, count))]
    assert run_script(source, data.write()).lines == expected


def test_frames_beyond_their_record_are_damage():
    data = Deferring()
    data.in_kernel(1, 7, cookie=1)
    data.side(22, data.words(1, 2, 0x700), time=2, pid=1, tid=7)
    assert chains(data.write(), status=3) == [(1, [TEXT + 1])]


def test_real_recording_has_the_frames_that_perf_prints():
    """The figures are those of perf 7.3: `perf script -F time,ip`, less two unmatched cookies."""
    found = chains(recording("newer/deferred.perf.data"))
    ips = [ip for _, chain in found for ip in chain]
    assert (len(found), len(ips), sum(ips) % 2**64) == (239, 1237 - 2, 74637538093206039 - COOKIES)


DEPTHS = """
    def process_event(top): print(perf_script_context.kernel_depth, len(top["callchain"]))
"""


def test_kernel_frames_are_those_that_the_trace_marks_so():
    data = PerfData(long_size=4, architecture="armv7l")
    clock = data.counter(extra=Part.CALLCHAIN)
    data.sample(clock, 1, callchain=[KERNEL, 0xBF000010, 0xC0008000, USER, 0xB6F00000])
    data.sample(clock, 2, callchain=[USER, 0xFFFFFFFFFF600000])
    data.sample(clock, 3)
    assert run_script(DEPTHS, data.write()).lines == ["2 3", "0 1", "0 0"]
    assert run_script(DEPTHS, two_threads().write()).lines == ["1 3", "1 2", "0 1", "1 3"]


def test_kernel_frames_of_a_trace_dat_are_those_of_its_kernel_stack():
    source = """
        def trace_unhandled(name, context, fields):
            event = context.event
            print(event.kernel_depth, sum(frame["ip"] >= 2**63 for frame in event.callchain))
    """
    rows = [line.split() for line in run_script(source, recording("stacks.dat")).lines]
    assert len(rows) == 1126
    assert all(depth == in_upper_half != "0" for depth, in_upper_half in rows)


def off_cpu(event_name="offcpu-time", **how) -> PerfData:
    """A long sleep as perf's BPF program reports it, and then a sum as perf itself writes it."""
    data = PerfData(**how)
    event = data.counter(event_name, 1, 10, extra=Part.RAW)
    data.comm(40, "sleeper", tid=41)
    data.mmap(40, 0x1000, 0x1000, "[program]")
    rest = data.words(3, USER, 0x1004, 0x1008, 0)
    data.sample(event, 5, pid=0, mode=KERNEL_MODE, raw=data.words(40 << 32 | 41, 700) + rest)
    data.sample(event, 2**64 - 2**32, pid=0, period=0, raw=data.words(41 << 32 | 40, 90) + rest)
    return data


@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_off_cpu_samples_take_their_values_from_the_payload(byte_order):
    samples = dump(off_cpu(byte_order=byte_order).write()).samples
    assert [top["sample"]["period"] for top in samples] == [700, 90]
    for top in samples:
        assert [top["sample"][key] for key in ("pid", "tid", "ip")] == [40, 41, 0x1004]
        assert (top["comm"], top["dso"]) == ("sleeper", "[program]")
        assert [frame["ip"] for frame in top["callchain"]] == [0x1004, 0x1008]


def test_other_bpf_output_keeps_its_own_values():
    assert [top["sample"]["pid"] for top in dump(off_cpu("bpf-output").write()).samples] == [0, 0]


def test_off_cpu_payload_that_is_too_short_is_damage():
    data = off_cpu()
    data.sample(data.events[0], 6, raw=data.words(1, 1, 9, USER))
    assert len(dump(data.write(), status=3).samples) == 2
