"""Which callback gets what, and when."""

import pytest
from support.events import SCHED_WAKING, TICK, kernel_stack
from support.formats import EventFormat
from support.handlers import dump
from support.recordings import recording
from support.runner import kstrace, run_script, write_script
from support.tracedat import Trace


@pytest.fixture
def two_kinds():
    return Trace().add(TICK(n=1), 1).add(SCHED_WAKING(pid=5), 2).add(TICK(n=2), 3).write()


def test_order_of_calls(two_kinds):
    assert dump(two_kinds).calls == [
        "trace_begin",
        "trace_header",
        *["event_format", "trace_unhandled"] * 2,
        "trace_unhandled",
        "trace_end",
    ]


def test_a_script_without_handlers(two_kinds):
    result = run_script("print('loaded')", two_kinds)
    assert (result.stdout, result.stderr) == ("loaded\n", "")


def test_a_named_handler_comes_before_trace_unhandled_and_that_before_process_event(two_kinds):
    source = """
        def test__tick(n): print("tick", n)
        def trace_unhandled(name, context, fields): print("unhandled", name)
        def process_event(sample): print("process_event")
    """
    lines = run_script(source, two_kinds).lines
    assert lines == ["tick 1", "unhandled sched__sched_waking", "tick 2"]


def test_process_event_gets_the_tracepoints_left_over(two_kinds):
    source = """
        def test__tick(n): print("tick", n)
        def process_event(sample): print(sample["ev_name"], sample["sample"]["time"])
    """
    assert run_script(source, two_kinds).lines == ["tick 1", "sched:sched_waking 2", "tick 2"]


HELPER = "def process_event(what, n): print(what, n)\n"
CALLERS = {
    "handler": "def test__tick(n): process_event('tick', n)",
    "lambda": "test__tick = lambda n: [process_event('tick', each) for each in [n]]",
    "method": "class A:\n def on(self, n): process_event('tick', n)\ntest__tick = A().on",
    "decorated": "def wrap(f): return lambda n: f(n)\n"
    "@wrap\ndef test__tick(n): process_event('tick', n)",
}


@pytest.mark.parametrize("caller", CALLERS)
def test_a_helper_named_process_event_gets_no_tracepoints(caller, two_kinds):
    result = run_script(HELPER + CALLERS[caller], two_kinds)
    assert (result.lines, result.stderr) == (["tick 1", "tick 2"], "")


@pytest.mark.parametrize("caller", ["def trace_end():", "def never_called():"])
def test_a_script_learns_why_its_only_handler_was_taken_for_a_helper(caller, two_kinds):
    source = f"def process_event(sample): assert not sample\n{caller} process_event(None)"
    stderr = run_script(source, two_kinds).stderr
    assert "no event handler was called" in stderr and "calls process_event() itself" in stderr


def test_a_helper_that_cannot_take_a_sample_gets_no_warning(two_kinds):
    result = run_script(HELPER + "def trace_end(): process_event('end', 0)", two_kinds)
    assert (result.lines, result.stderr) == (["end 0"], "")


def test_a_helper_named_process_event_may_be_imported_with_its_caller(two_kinds):
    write_script(HELPER + CALLERS["handler"], "library.py")
    assert run_script("from library import *", two_kinds).lines == ["tick 1", "tick 2"]


@pytest.mark.parametrize(
    "rest",
    [
        "class A:\n def process_event(self): pass\n def on(self): self.process_event()",
        "def trace_begin():\n global process_event\n process_event = show",
        "def process_event(sample, again=False): process_event(sample) if again else show(sample)",
        "callbacks = [process_event]",
        "def trace_begin(): process_event.count = 0\ndef trace_end(): process_event.count += 1",
        "def wrap(f): return lambda sample, *rest: f(sample, *rest)\n@wrap\n"
        "def process_event(s, depth=1): [process_event(s, 0) for _ in [0]] if depth else show(s)",
    ],
    ids=["method", "assigned", "recursive", "top level", "attribute", "decorated"],
)
def test_other_uses_of_its_name_do_not_make_process_event_a_helper(rest, two_kinds):
    source = "def show(sample): print(sample['sample']['time'])\n"
    source += "def process_event(sample): show(sample)\n"
    assert run_script(source + rest, two_kinds).lines == ["1", "2", "3"]


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbfif 1:\r\n    print(ascii('\xc3\xa9'))\r\n    ",
        b"# coding: latin-1\nprint(ascii('\xe9'))",
    ],
)
def test_a_script_is_decoded_as_python_does(source, two_kinds):
    result = kstrace("script", "-s", "/dev/stdin", two_kinds, input=source)
    assert result.lines == [ascii("\xe9")]


def test_a_script_with_a_null_byte_is_not_run_in_part(two_kinds):
    result = run_script("print(1)\n\0print(2)", two_kinds, status=1)
    assert not result.lines
    assert "null byte" in result.stderr


def test_handlers_are_looked_up_after_trace_begin(two_kinds):
    source = """
        def test__tick(n): print("replaced")
        def trace_begin():
            globals()["test__tick"] = lambda n: print(n)
    """
    assert run_script(source, two_kinds).lines == ["1", "2"]


def test_a_handler_may_delete_itself(two_kinds):
    source = """
        def test__tick(n):
            globals().pop("test__tick", None)
            print(n)
    """
    assert run_script(source, two_kinds).lines == ["1", "2"]


def test_trace_header(reader):
    trace = Trace(
        compression="zstd",
        long_size=4,
        byte_order="big",
        page_size=8192,
        cpus=3,
        clock="mono",
        uname="Linux board 5.10.1 armv7l",
    )
    trace.add(TICK(), ts=1, instance="extra")
    header = dump("--reader", reader, trace.write()).header
    expected = {
        "path": str(trace.write()),
        "format": "trace.dat",
        "version": 7,
        "host": "board",
        "kernel": "5.10.1",
        "architecture": "armv7l",
        "clock": "mono",
        "clock_is_time": True,
        "cpus": 3,
        "long_size": 4,
        "page_size": 8192,
        "byte_order": "big",
        "compression": "zstd",
        "wall_clock_offset": None,
    }
    assert {key: header[key] for key in expected} == expected
    assert "3.1.6" in header["recorder"]
    assert "extra" in header["instances"]
    assert [{key: each[key] for key in expected} for each in header["inputs"]] == [expected]


def test_trace_header_has_none_for_what_is_unknown():
    header = dump(Trace(version=6, uname=None).add(TICK(), ts=1).write()).header
    assert [header[key] for key in ("host", "kernel", "architecture", "recorder")] == [None] * 4


@pytest.mark.parametrize("version", [6, 7])
def test_trace_header_tells_of_the_clock(version):
    header = dump(Trace(version, clock="counter").add(TICK(), ts=1).write()).header
    assert (header["clock"], header["clock_is_time"]) == ("counter", False)


def test_a_timestamp_plus_the_wall_clock_offset_is_the_time_of_day():
    result = dump(Trace().date(1_700_000_000_000_000).add(TICK(), ts=1).write())
    assert result.events[0].ts + result.header["wall_clock_offset"] == 17 * 10**17 + 1


def test_event_format():
    event = EventFormat(
        "test:all", "int a; char b[16]; __data_loc char[] c; u8 d[4]; s16 e[2]; u32 f[]"
    )
    fields = dump(Trace().add(event(), ts=1).write()).formats["test__all"]
    types = [field.pop("type") for field in fields]
    assert [tuple(field.values()) for field in fields] == [
        ("a", 8, 4, True, None, "integer", 4),
        ("b", 12, 16, False, 16, "text", 1),
        ("c", 28, 4, False, 0, "text", 1),
        ("d", 32, 4, False, 4, "bytes", 1),
        ("e", 36, 4, True, 2, "array", 2),
        ("f", 40, 0, False, 0, "array", 4),
    ]
    assert types[0] == "int"
    assert all(base in text for base, text in zip(["char", "char", "u8", "s16", "u32"], types[1:]))


def test_a_field_is_a_named_tuple():
    source = "def event_format(name, fields): print(*fields[0]._asdict()); print(*fields[0])"
    assert run_script(source, Trace().add(TICK(), ts=1).write()).lines == [
        "name type offset size signed length kind element_size",
        "n int 8 4 True None integer 4",
    ]


@pytest.fixture
def lossy():
    trace = Trace().add(TICK(n=1), ts=10)
    trace.ring(1).lose(1234)
    trace.add(TICK(n=2), ts=20, cpu=1)
    trace.ring(0).lose(None)
    return trace.add(TICK(n=3), ts=30).write()


def test_trace_lost_comes_before_the_event_after_the_gap(lossy, reader):
    source = """
        def test__tick(n): print(n)
        def trace_lost(cpu, count, ts): print("lost", cpu, count, ts)
    """
    result = run_script(source, "--reader", reader, lossy)
    assert result.lines == ["1", "lost 1 1234 20", "2", "lost 0 None 30", "3"]
    assert result.stderr == ""


def test_the_context_tells_where_a_gap_began():
    trace = Trace()
    for ts in 10, 30:
        trace.ring(0).lose(5)
        trace.add(TICK(), ts)
    source = "def trace_lost(cpu, count, ts): print(perf_script_context.lost_since, ts)"
    assert run_script(source, trace.write()).lines == ["None 10", "10 30"]


def test_the_context_sums_the_losses(lossy):
    source = "def trace_end(): print(perf_script_context.lost)"
    expected = {"gaps": 2, "events": 1234, "gaps_of_unknown_size": 1}
    assert run_script(source, lossy).lines == [str(expected)]


def test_losses_are_told_even_if_the_next_event_is_not_wanted(lossy, reader):
    source = "def trace_lost(cpu, count, ts): print(count)"
    assert run_script(source, "--reader", reader, lossy).lines == ["1234", "None"]


def test_without_trace_lost_losses_are_summed_up(lossy):
    result = run_script("def test__tick(n): print(n)", lossy)
    assert result.lines == ["1", "2", "3"]
    assert "lost" in result.stderr
    assert "1234" in result.stderr


def test_losses_of_a_real_recording_are_summed_up():
    assert "3446" in run_script("", recording("lost.dat")).stderr


def test_the_sample_dict():
    trace = Trace()
    trace.comms[7] = "worker"
    trace.add(TICK(n=-2), ts=5_000_000_001, cpu=3, pid=7)
    trace.add(kernel_stack(0x1234), ts=5_000_000_002, cpu=3, pid=7)
    top = dump(trace.write(), sample=True).events[0].sample
    assert (top["ev_name"], top["comm"]) == ("test:tick", "worker")
    assert top["raw_buf"] == trace.encode(TICK(n=-2), pid=7)
    assert (type(top["raw_buf"]), type(top["attr"])) == (bytes, bytes)
    assert [frame["ip"] for frame in top["callchain"]] == [0x1234]
    assert (top["brstack"], top["brstacksym"], top["iregs"], top["uregs"]) == ([], [], "", "")

    sample = top["sample"]
    expected = {"pid": 7, "tid": 7, "cpu": 3, "time": 5_000_000_001, "period": 1, "cpumode": 1}
    assert {key: sample[key] for key in expected} == expected
    assert {"ip", "values", "datasrc", "datasrc_decode"} <= set(sample)
    assert [sample[key] for key in ("addr", "phys_addr", "weight", "transaction")] == [0] * 4


def test_dicts_and_lists_are_the_real_types(two_kinds):
    source = """
        import json, pickle
        def trace_unhandled(name, context, fields, top):
            assert type(fields) is type(top) is type(top["sample"]) is dict
            assert type(fields["common_callchain"]) is type(top["callchain"]) is list
            assert pickle.loads(pickle.dumps(top)) == top
            print(json.loads(json.dumps(top["sample"]))["time"])
    """
    assert run_script(source, two_kinds).lines == ["1", "2", "3"]
