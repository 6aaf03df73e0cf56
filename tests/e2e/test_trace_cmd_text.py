"""--format trace-cmd, against trace-cmd report and against traces that the tests write."""

import re

import pytest
from support.events import (
    FUNCGRAPH_ENTRY,
    FUNCGRAPH_EXIT,
    SCHED_SWITCH,
    SCHED_WAKEUP_WITH_SUCCESS,
    TICK,
    kernel_stack,
    user_stack,
)
from support.formats import EventFormat
from support.recordings import DAT_RECORDS, recording
from support.records import assert_same
from support.runner import kstrace, printed_by
from support.tracedat import Trace

CODE = 0xFFFFFFFF81000000
# trace-cmd loses most saved names in these recordings, and the first line of "two\nlines".
TASK = re.compile(rb"(?m)^( *\w+: )?(?: *two\n)?.*?(?=-\d+ +(?:\[\d{3}\]|\d+[-.d]))")
# What else trace-cmd 3.1.6 gets wrong. tests/e2e/test_printing.py has the reasons.
WRONG_IN_TRACE_CMD = re.compile(
    rb"(?<= page=)\S+(?= pfn=)|(?<= age=)\S+|(?<= how=)\S+|(?<= idx=)\d+ flags=\S*"
    rb"|(?<=clockid=)\w+ mode=\S+|(?<=state=)(?:0x\w+|TCP_\w+)|length = \S+ error = \S+"
    rb"|(?<= )(?:0x\d|none|rt|be|idle)(?=,\d+,\d \[)"
)
LETTERS_OF_PLUGIN = {b"W": b"I", b"Z": b"X", b"X": b"Z"}


def ours(*arguments) -> bytes:
    return kstrace("script", "--format", "trace-cmd", *arguments).raw_stdout


def theirs(*arguments) -> bytes:
    text = printed_by("trace-cmd", "report", *arguments)
    return re.sub(rb"(?<=\] )[WZX](?= ==> )", lambda state: LETTERS_OF_PLUGIN[state[0]], text)


def comparable(text: bytes) -> list[bytes]:
    return WRONG_IN_TRACE_CMD.sub(b"", TASK.sub(rb"\1", text)).split(b"\n")


# trace-cmd refuses the one, and the twin of the other has the same events in a sixth of the size.
RECORDINGS = [name for name in DAT_RECORDS if name not in ("x64-amdgpu-opt8.dat", "mixed.dat")]


@pytest.mark.parametrize("name", [*RECORDINGS, "twins/mixed.dat", "everyday/locks.dat"])
def test_recordings(name):
    assert_same(comparable(ours(recording(name))), comparable(theirs(recording(name))))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("instances.dat", "-l"),
        ("instances.dat", "-l -R"),
        ("instances.dat", "--ts-diff"),
        ("sched.dat", "-t --ts-diff"),
        ("sched.dat", "--align-ts"),
        ("syscalls.dat", "-R"),
        ("probes.dat", "-R"),
        ("stacks.dat", "-N"),
        ("funcgraph.dat", "-N"),
        ("funcgraph.dat", "-O fgraph:tailprint -O depth"),
        ("function.dat", "-O parent -O offset"),
        ("function.dat", "-O indent=0"),
    ],
)
def test_options(name, options):
    arguments = *options.split(), recording(name)
    assert_same(comparable(ours(*arguments)), comparable(theirs(*arguments)))


def named_trace(**layout) -> Trace:
    trace = Trace(**layout)
    trace.comms = {1: "init", 7: "a-rather-long"}
    trace.symbols = {CODE + 0x100 * i: name for i, name in enumerate(["outer", "inner", "end"])}
    return trace


def call(trace, ts, function, depth, **where):
    trace.add(FUNCGRAPH_ENTRY(func=CODE + 0x100 * function, depth=depth), ts, **where)


def leave(trace, ts, function, depth, duration, **where):
    times = {"calltime": 5, "rettime": 5 + duration}
    trace.add(FUNCGRAPH_EXIT(func=CODE + 0x100 * function, depth=depth, **times), ts, **where)


@pytest.mark.parametrize("options", ["", "-l", "-R", "-t"])
@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_whole_lines_with_names_and_durations(options, byte_order):
    trace = named_trace(byte_order=byte_order)
    for i, duration in enumerate([1, 10_000, 10_001, 100_001, 1_000_001, 999_999_999, 2 * 10**9]):
        call(trace, 1000 * i + 1, 0, 0, pid=7, flags=0x1D, preempt_count=0x21)
        call(trace, 1000 * i + 2, 1, 1, pid=7)
        if i == 1:
            trace.add(TICK(n=i), 1000 * i + 3, cpu=1, pid=0)
        leave(trace, 1000 * i + 499, 1, 1, duration, pid=7)
        leave(trace, 1000 * i + 500, 0, 0, duration, pid=7)
    trace.add(SCHED_WAKEUP_WITH_SUCCESS(comm="init", pid=1, prio=120, success=1), 8000, pid=9)
    call(trace, 9000, 0, 0)
    arguments = *options.split(), trace.write()
    assert ours(*arguments) == theirs(*arguments)


def test_plugins_without_symbols():
    fields = "void * hrtimer; s64 now; void * function"
    expiry = EventFormat("timer:hrtimer_expire_entry", fields)
    free = EventFormat("kmem:kfree", "unsigned long call_site; const void * ptr")
    trace = Trace().add(expiry(hrtimer=CODE, now=5, function=0x1234), 1000)
    path = trace.add(free(call_site=CODE, ptr=8), 2000).write()
    assert ours(path) == theirs(path)


def test_futex_operations():
    names = ("uaddr", "op", "val", "utime", "uaddr2", "val3")
    futex = EventFormat("syscalls:sys_enter_futex", "; ".join(f"u64 {name}" for name in names))
    trace = Trace()
    for op in [*range(14), 0x80, 0x189]:
        trace.add(futex(uaddr=10, op=op, val=11, utime=12, uaddr2=13, val3=14), 1000 + op)
    assert ours(trace.write()) == theirs("trace.dat")


def test_several_files():
    first = named_trace().add(TICK(n=1), 1000).write("a.dat")
    second = named_trace().add(TICK(n=2), 2000, cpu=1).write("longer.dat")
    assert ours("-i", first, "-i", second) == theirs("-i", first, "-i", second)


def test_states_have_the_kernels_letters():
    trace = Trace()
    for state in (0x10, 0x20, 0x80):
        trace.add(SCHED_SWITCH(prev_state=state), state)
    assert re.findall(rb"(\w) ==>", ours(trace.write())) == [b"X", b"Z", b"I"]


def test_names_after_one_with_a_newline():
    trace = Trace().add(TICK(n=1), 1000, pid=2)
    trace.comms = {1: "two\nlines", 2: "later"}
    assert b" later-2 " in ours(trace.write())


def test_aligned_times_count_from_any_instance_whatever_is_selected():
    trace = Trace().add(TICK(n=1), 5000, instance="early")
    trace.add(TICK(n=2), 7000).add(TICK(n=3), 10_000).write()
    text = ours("--align-ts", "--ts-diff", "trace.dat")
    assert re.findall(rb"(0\.\d+): +(\S+)", text) == [
        (b"0.000000", b"tick:"),
        (b"0.000002", b"(+2)"),
        (b"0.000005", b"(+3)"),
    ]
    assert re.findall(rb"0\.\d+", ours("--align-ts", "--time", "0.000003,", "trace.dat")) == [
        b"0.000005"
    ]


def test_stacks_stay_with_the_events_that_a_filter_selects():
    trace = named_trace()
    for n in (0, 1):
        trace.add(TICK(n=n), 1000 + 10 * n).add(kernel_stack(CODE + 0x100 * n), 1001 + 10 * n)
    path = trace.add(user_stack(0x4000), 1012).write()
    frames = re.compile(rb"(?m)^=> (.*)")
    expected = [b"inner (ffffffff81000100)", b"4000"]
    assert frames.findall(ours("-e", "tick", "--filter", "n == 1", path)) == expected
    assert b"stack" not in ours("-G", path)


def test_each_option_selects_the_format():
    path = Trace().add(TICK(n=1), 1000).write()
    for option in ("--latency", "-t", "-R", "-N", "--ts-diff", "--align-ts", "-Oparent"):
        assert kstrace("script", option, path).lines[0] == "cpus=1"
    assert ours("-l", path) == ours("--latency", path) != ours(path)
    for option in ("-t", "-Oparent"):
        short, long = (kstrace("script", name, option, path) for name in ("-l", "--latency"))
        assert short.lines == long.lines


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-t --format perf", "-t needs --format trace-cmd"),
        ("-R --format ftrace", "-R needs --format trace-cmd"),
        ("-t --ns", "-t and --ns belong to different formats"),
        ("-t -s flame", "-t is for printing events"),
        ("-O nothing", "-O has no option 'nothing'; it has irq-info"),
        ("-O record-tgid", "-O record-tgid does not go with --format trace-cmd"),
        ("-O depth --format ftrace", "-O depth does not go with --format ftrace"),
    ],
)
def test_mistakes(arguments, message):
    path = Trace().add(TICK(n=1), 1000).write()
    assert message in kstrace("script", *arguments.split(), path, status=2).stderr
