"""Stack records become their event's callchain."""

from pathlib import Path

import pytest
from support.events import SCHED_WAKING, TICK, kernel_stack, user_stack
from support.handlers import handler_events
from support.oracle import library_records
from support.recordings import recording
from support.records import HARDIRQ, NMI, SOFTIRQ
from support.runner import run_script
from support.tracedat import Trace

TEXT = 0xFFFFFFFF81000000


def chains(trace, *options):
    """Each event's short name and callchain."""
    events = handler_events(*options, trace.write())
    return [(event.name.split(":")[1], event.ips) for event in events]


@pytest.fixture
def both_stacks():
    trace = Trace().add(TICK(), 1).add(kernel_stack(TEXT + 0x110, TEXT + 4), 2)
    trace.symbols.update({TEXT: "outer", TEXT + 0x100: "inner", TEXT + 0x200: "end"})
    return trace.add(user_stack(0x400100, 0x400200), 3)


def test_kernel_frames_then_user_frames_without_zeros(both_stacks, reader):
    expected = [("tick", [TEXT + 0x110, TEXT + 4, 0x400100, 0x400200])]
    assert chains(both_stacks, "--reader", reader) == expected


def test_frames_have_perfs_keys(both_stacks, reader):
    [event] = handler_events("--reader", reader, both_stacks.write(), sample=True)
    inner, outer, user, _ = event.callchain
    assert set(inner["sym"]) == {"start", "end", "binding", "name"}
    assert (inner["sym"]["name"], inner["sym_off"]) == ("inner", 0x10)
    assert (inner["sym"]["start"], inner["sym"]["end"]) == (TEXT + 0x100, TEXT + 0x200)
    assert (outer["sym"]["name"], outer["dso"]) == ("outer", "[kernel.kallsyms]")
    assert user == {"ip": 0x400100}
    assert event.sample["callchain"] == event.callchain


def test_a_modules_frame_names_the_module():
    trace = Trace().add(TICK(), 1).add(kernel_stack(TEXT + 0x104), 2)
    trace.symbols.update({TEXT: "core", TEXT + 0x100: "ext4_read\t[ext4]", TEXT + 0x200: "end"})
    [frame] = handler_events(trace.write())[0].callchain
    assert (frame["sym"]["name"], frame["dso"]) == ("ext4_read", "[ext4]")


def test_kallsyms_replaces_the_files_symbols(both_stacks):
    Path("symbols").write_text(f"{TEXT:x} T other\n{TEXT + 0x1000:x} T end\n")
    [event] = handler_events("--kallsyms", "symbols", both_stacks.write())
    assert [frame["sym"]["name"] for frame in event.callchain[:2]] == ["other", "other"]


def test_kallsyms_with_hidden_addresses_gets_a_warning(both_stacks):
    Path("symbols").write_text("0000000000000000 T other\n")
    source = "def test__tick(common_callchain): print('sym' in common_callchain[0])"
    result = run_script(source, "--kallsyms", "symbols", both_stacks.write())
    assert result.lines == ["False"]
    assert (
        "the given kallsyms has no addresses: it is no copy of /proc/kallsyms, "
        "or the sysctl kernel.kptr_restrict hid them"
    ) in result.stderr


def test_hidden_addresses_in_the_trace_are_not_blamed_on_a_file():
    trace = Trace().add(TICK(), 1).add(kernel_stack(TEXT), 2)
    trace.symbols[0] = "hidden"
    source = "def test__tick(common_callchain): print('sym' in common_callchain[0])"
    result = run_script(source, trace.write())
    assert result.lines == ["False"]
    assert "the trace's own list of symbols has no addresses" in result.stderr


def test_missing_kallsyms_is_an_error(both_stacks):
    assert "absent" in run_script("", "--kallsyms", "absent", both_stacks.write(), status=1).stderr


@pytest.mark.parametrize("depth", [0, 1, 8, 46])
@pytest.mark.parametrize("long_size", [4, 8])
def test_a_kernel_stack_holds_size_frames(depth, long_size):
    ips = list(range(1, depth + 1))
    trace = Trace(long_size=long_size).add(TICK(), 1).add(kernel_stack(*ips), 2)
    assert chains(trace) == [("tick", ips)]


@pytest.mark.parametrize(
    ("options", "depth"),
    [([], 127), (["--max-stack", "3"], 3), (["--max-stack", "500"], 201), (["-G"], 0)],
)
def test_depth_options(options, depth):
    trace = Trace().add(TICK(), 1).add(kernel_stack(*range(1, 201)), 2).add(user_stack(201), 3)
    assert chains(trace, *options) == [("tick", list(range(1, depth + 1)))]


def test_a_stack_follows_its_event_on_its_cpu_not_in_merged_order(reader):
    trace = Trace().add(TICK(), 1).add(SCHED_WAKING(), 2, cpu=1)
    trace.add(kernel_stack(20), 3, cpu=1).add(TICK(), 4, cpu=1)
    trace.ring(0).end_page()
    trace.add(kernel_stack(10), 5)
    assert chains(trace, "--reader", reader) == [
        ("tick", [10]),
        ("sched_waking", [20]),
        ("tick", []),
    ]


@pytest.mark.parametrize("level", [HARDIRQ, SOFTIRQ, NMI | HARDIRQ])
def test_an_interrupt_between_an_event_and_its_stack(level, reader):
    trace = Trace().add(TICK(), 1)
    trace.add(SCHED_WAKING(), 2, flags=level).add(kernel_stack(20), 3, flags=level)
    trace.add(kernel_stack(10), 4).add(SCHED_WAKING(), 5, flags=level).add(user_stack(11), 6)
    expected = [("tick", [10, 11]), ("sched_waking", [20]), ("sched_waking", [])]
    assert chains(trace, "--reader", reader) == expected


def test_a_long_interrupt_between_an_event_and_its_stack(reader):
    trace = Trace(compression="zstd", pages_per_chunk=1).add(TICK(), 1)
    for ts in range(2, 302):
        trace.add(SCHED_WAKING(), ts, flags=SOFTIRQ)
    assert chains(trace.add(kernel_stack(10), 400), "--reader", reader)[0] == ("tick", [10])


@pytest.mark.parametrize(
    "where", [{"pid": 2}, {"cpu": 1}, {"flags": HARDIRQ}, {"instance": "other"}], ids=str
)
def test_a_stack_whose_event_is_missing_is_an_event(where, reader):
    trace = Trace().add(TICK(), 1).add(kernel_stack(10), 2, **where)
    tick, stack = handler_events("--reader", reader, trace.write())
    assert tick.ips == []
    assert (stack.name, stack.fields) == ("ftrace:kernel_stack", {"size": 1, "caller": [10]})


def test_a_stack_after_lost_events_is_not_given_to_the_event_before_them(reader):
    trace = Trace().add(TICK(), 1)
    trace.ring().lose(5)
    tick, stack = chains(trace.add(kernel_stack(10), 2), "--reader", reader)
    assert (tick, stack[0]) == (("tick", []), "kernel_stack")


def test_a_filtered_event_takes_its_stack_along():
    trace = Trace().add(TICK(), 1).add(SCHED_WAKING(), 2).add(kernel_stack(20), 3)
    trace.add(TICK(), 4).add(kernel_stack(10), 5)
    assert chains(trace, "-e", "tick") == [("tick", []), ("tick", [10])]
    assert chains(trace, "--time", "0.000000003,0.000000004") == [("tick", [10])]


def test_a_handler_of_their_name_gets_stack_records_too(both_stacks):
    source = """
        def trace_unhandled(name, context, fields): print(name, len(fields["common_callchain"]))
        def ftrace__kernel_stack(size, caller): print(size, caller)
    """
    lines = run_script(source, both_stacks.write()).lines
    assert lines == ["test__tick 4", f"2 {[TEXT + 0x110, TEXT + 4]}"]


def test_real_stacks():
    path = recording("stacks.dat")
    source = """
        events, frames, schedules = [], [], []
        def trace_unhandled(name, context, fields):
            events.append(name)
            symbols = [f["sym"]["name"] for f in fields["common_callchain"] if "sym" in f]
            if name == "sched__sched_switch":
                schedules.append("__schedule" in symbols)
        def ftrace__kernel_stack(caller): frames.extend(caller)
        def trace_end(): print(len(events), len(frames), set(schedules))
    """
    frames = sum(record.fields.get("size", 0) for record in library_records(path))
    assert run_script(source, path).stdout == f"1126 {frames} {{True}}\n"
