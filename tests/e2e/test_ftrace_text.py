"""--format ftrace, against the kernel's text of the same buffer; and reading both layouts back."""

import re
from pathlib import Path

import pytest
from support.events import FUNCGRAPH_ENTRY, FUNCGRAPH_EXIT, PRINT, TICK
from support.formats import EventFormat
from support.recordings import recording
from support.records import assert_same
from support.runner import kstrace, printed_by
from support.texts import calls, calls_of_text
from support.tracedat import Trace

CODE = 0xFFFFFFFF81000000
# For each twin: its options, and what a trace.dat does not hold.
TWINS = {
    "twins/request": ("record-tgid", rb"(?<=\()[ \d-]{7}(?=\) \[)"),
    "twins/odd-names": ("noirq-info", None),
    "twins/mixed": (None, rb"(?<= page=)\S+|(?<= age=)\S+"),
    "twins/stacks": (None, None),
    "twins/function": (None, None),
    "twins/funcgraph": (None, None),
    "twins/lost": (None, None),
    "newer/binary": (None, None),
    "newer/string-array": (None, None),
}


def ours(*arguments) -> bytes:
    return kstrace("script", "--format", "ftrace", *arguments).raw_stdout


@pytest.mark.parametrize("twin", TWINS)
def test_twins(twin):
    option, unknown = TWINS[twin]
    texts = [
        ours(*(["-O", option] if option else []), recording(f"{twin}.dat")),
        recording(f"{twin}.txt").read_bytes(),
    ]
    assert_same(*((re.sub(unknown, b"", text) if unknown else text).split(b"\n") for text in texts))


def test_the_twin_whose_kernel_printed_other_times():
    texts = ours(recording("twins/synthetic.dat")), recording("twins/synthetic.txt").read_bytes()
    assert_same(*(sorted(re.sub(rb"\d+\.\d{6}:", b"", text).split(b"\n")) for text in texts))


def test_dropped_events_get_a_line():
    before, after = ours(recording("newer/dropped.dat")).split(b"CPU:1 [LOST 24 EVENTS]\n")
    assert before + after == recording("newer/dropped.txt").read_bytes()


def test_text_with_process_ids_prints_as_it_was():
    path = recording("request.txt.xz")
    heading = re.compile(rb"-\d+ +\(.{7}\) \[\d+\] \S+ +\S+ \w+")
    expected = heading.findall(printed_by("xz", "-dc", path))
    assert len(expected) > 1000
    assert_same(heading.findall(ours("-O", "record-tgid", path)), expected)


def test_flags():
    cases = {0x81: "D..", 0x80: "b..", 0x24: ".N.", 0x20: ".p.", 0x02: ".l.", 0x26: ".B."}
    cases |= {0x18: "..H", 0x10: "..s", 0x48: "..Z", 0x40: "..z"}
    trace = Trace()
    for ts, flags in enumerate(cases):
        trace.add(TICK(n=1), 1000 + ts, flags=flags, preempt_count=0x1A)
    printed = re.findall(r"\[000\] (\S+)", ours(trace.write()).decode())
    assert printed == [f"{letters}a1" for letters in cases.values()]


def test_a_return_probe_names_its_caller_first():
    probe = EventFormat(
        "kprobes:back",
        "unsigned long __probe_func; unsigned long __probe_ret_ip; s64 ret",
        '"(%lx <- %lx) ret=%Ld", REC->__probe_func, REC->__probe_ret_ip, REC->ret',
    )
    trace = Trace()
    trace.symbols = {CODE: "caller", CODE + 0x40: "callee\t[mod]", CODE + 0x80: "end\t[mod]"}
    trace.symbols[CODE + 0x30] = "other"
    trace.add(probe(__probe_func=CODE + 0x40, __probe_ret_ip=CODE + 5, ret=-2), 1000)
    assert ours(trace.write()).endswith(b": back: (caller+0x5/0x30 <- callee [mod]) ret=-2\n")


def graph(instance="") -> Trace:
    trace = Trace()
    trace.symbols = {CODE: "outer", CODE + 0x100: "inner", CODE + 0x200: "end"}
    where = {"instance": instance}
    trace.add(FUNCGRAPH_ENTRY(func=CODE + 0x100, depth=1), 1000, **where)
    trace.add(PRINT(ip=CODE, buf="hello\n"), 2000, cpu=1)
    trace.add(FUNCGRAPH_EXIT(func=CODE + 0x100, depth=1, rettime=12_345_678), 3000, **where)
    trace.add(FUNCGRAPH_EXIT(func=CODE, depth=0, rettime=1_234_567_890), 4000, **where)
    return trace


def test_a_graph_in_the_kernels_default_columns():
    assert ours("-O", "nofuncgraph-abstime,nofuncgraph-proc", graph().write()).decode() == (
        "# tracer: function_graph\n"
        "#\n"
        "# CPU  DURATION                  FUNCTION CALLS\n"
        "# |     |   |                     |   |   |   |\n"
        " 0) * 12345.67 us |    inner();\n"
        " 1)               |  /* hello */\n"
        " 0) $ 1234567 us  |  } /* outer */\n"
    )


def test_a_call_does_not_wait_for_ever_for_its_return():
    trace = Trace().add(FUNCGRAPH_ENTRY(func=CODE, depth=0), 1000)
    for ts in range(6000):
        trace.add(PRINT(ip=CODE, buf="x" * 3000), 2000 + ts, cpu=1)
    lines = ours(trace.add(FUNCGRAPH_EXIT(func=CODE), 9000).write()).splitlines()[4:]
    assert len(lines) == 6002
    assert lines[0].endswith(b"() {") and lines[-1].endswith(b"|  }")


def test_a_graph_of_several_instances_reads_back():
    Path("graph.txt").write_bytes(ours(graph("calls").write()))
    names = [call.name for call in calls("--instance", "calls", "graph.txt")]
    assert [name.rsplit("_", 1)[1] for name in names] == ["entry", "exit", "exit"]


def test_a_pipe_is_counted_and_its_losses_are_reported_once():
    trace = Trace()
    trace.ring().lose(5)
    trace.add(TICK(n=1), 1000).ring().lose(7)
    data = trace.add(TICK(n=2), 2000).to_bytes()
    result = kstrace("script", "--format", "ftrace", "-", input=data)
    assert "entries-written: 2/7 " in result.stdout
    assert "CPU:0 [LOST 7 EVENTS]" in result.lines
    assert "lost 12 events" in result.stderr


def test_a_later_cpus_loss_is_not_put_on_the_first_line():
    trace = Trace().add(TICK(n=1), 1000)
    trace.ring(1).lose(5)
    read = calls_of_text(ours(trace.add(TICK(n=2), 2000, cpu=1).write()))
    assert [(call.cpu, call.fields) for call in read if call.name == "lost"] == [(1, {"count": 5})]


@pytest.mark.parametrize("layout", ["--format=ftrace", "--align-ts"])
def test_live_mode_needs_no_first_pass(tracefs, layout):
    result = tracefs.run("-e", "sched_waking", layout, "--duration", "1ms")
    assert result.lines[0].startswith(("# tracer: nop", "cpus="))
    assert "entries-in-buffer" not in result.stdout


def summary(events):
    def key(call):
        return call.cpu, call.tid

    return [
        (*key(call), call.name.split("__")[-1], call.functions) for call in sorted(events, key=key)
    ]


@pytest.mark.parametrize("layout", ["ftrace", "trace-cmd", "trace-cmd -l --ts-diff"])
@pytest.mark.parametrize(
    "name", ["stacks.dat", "instances.dat", "funcgraph.dat", "lost.dat", "stacks.perf.data"]
)
def test_reading_back(name, layout):
    text = kstrace("script", "--format", *layout.split(), recording(name)).raw_stdout
    read = calls_of_text(text)
    assert "not events" not in read.stderr
    assert_same(summary(read), summary(calls(recording(name))))


@pytest.mark.parametrize("layout", ["ftrace", "trace-cmd -O irq-info", "trace-cmd -l -R"])
def test_a_perfetto_trace_reads_back_with_its_fields(layout):
    kstrace("convert", "--to", "perfetto", "-o", "t.pftrace", recording("sched.dat"))
    text = kstrace("script", "--format", *layout.split(), "t.pftrace").raw_stdout

    def switches(events):
        chosen = [call for call in events if call.name.endswith("sched_switch")]
        return [
            ({**call.fields, "prev_state": call.fields["prev_state"] & 0xFF}, call.flags[0] & 0x1D)
            for call in sorted(chosen, key=lambda call: call.cpu)
        ]

    assert_same(switches(calls_of_text(text)), switches(calls(recording("sched.dat"))))
