"""What kstrace.perf gives a script's callbacks, on traces that the tests write."""

import ast
import gzip
import textwrap
from pathlib import Path

import pytest
from support import events
from support.events import SCHED_SWITCH, SCHED_WAKING, SYS_ENTER, TICK
from support.formats import EventFormat
from support.perfdata import KERNEL, KERNEL_MODE, USER, USUAL_PARTS, Part, PerfData, Type
from support.runner import kstrace, python, write_script
from support.stack_dumps import SOURCE, Dump, line_of
from support.tracedat import Trace

TEXT = 0xFFFFFFFF81000000
NOT_RECORDED = 2**64 - 1
PREAMBLE = """
import sys
from kstrace import perf

def show(*values):
    print(repr(values[0] if len(values) == 1 else values))

def members(value, names):
    return tuple(getattr(value, name) for name in names.split())

def describe(thread):
    return thread and (thread.pid, thread.tid, thread.ppid, thread.comm())

def run(**arguments):
    global session
    session = perf.session(perf.data(sys.argv[1]), **arguments)
    session.process_events()
"""


def run(source, path, **options):
    return python(write_script(PREAMBLE + textwrap.dedent(source)), path, **options)


def shown(source, path, **options):
    return [ast.literal_eval(line) for line in run(source, path, **options).lines]


def of_samples(expression, path, more="", **options):
    return shown(f"run(sample=lambda s: show({expression}), {more})", path, **options)


def ticks(count=3):
    data = PerfData()
    event = data.tracepoint(TICK)
    for n in range(count):
        data.sample(event, 10 + n, raw=TICK(n=n))
    return data


@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_sample_has_what_was_recorded(byte_order):
    data = PerfData(byte_order=byte_order)
    parts = Part.ADDR | Part.STREAM_ID | Part.WEIGHT | Part.DATA_SRC | Part.PHYS_ADDR
    cycles = data.counter("cycles:P", 0, 5, extra=parts | Part.TRANSACTION, period=4000)
    given = dict(ip=11, addr=12, stream_id=13, period=14, weight=15, phys_addr=16)
    data.sample(cycles, 1000, 2, 7, 8, data_source=17, transaction=18, **given)
    names = "time cpu pid tid id ip addr stream_id period weight phys_addr data_src"
    names = " ".join(f"sample_{name}" for name in names.split()) + " transaction type"
    of_evsel = "members(s.evsel, 'type config size sample_period sample_type ids')"
    assert of_samples(f"members(s, {names!r}), str(s.evsel), {of_evsel}", data.write()) == [
        (
            (1000, 2, 7, 8, cycles.id, 11, 12, 13, 14, 15, 16, 17, 18, 9),
            "evsel(cycles:P)",
            (0, 5, 128, 4000, cycles.parts, [cycles.id]),
        )
    ]


def test_what_was_not_recorded_has_perfs_values():
    data = PerfData()
    data.sample(data.counter(parts=USUAL_PARTS & ~Part.CPU & ~Part.IDENTIFIER), 5)
    names = "sample_cpu sample_id sample_stream_id callchain brstack dso symbol sym_offset raw_buf"
    assert of_samples(f"members(s, {names!r})", data.write()) == [
        (2**32 - 1, NOT_RECORDED, NOT_RECORDED, None, None, None, None, None, b"")
    ]


def test_fields_are_attributes_as_in_perf():
    mixed = EventFormat("test:mixed", "int narrow; long wide; u16 pair[2]; char type[8]")
    data = PerfData()
    payload = mixed(narrow=-1, wide=-2, pair=[1, 2], type="own")
    data.sample(data.tracepoint(mixed), 1, pid=7, raw=payload)
    seen = "members(s, 'narrow wide type common_pid'), repr(s.pair), hasattr(s, 'next_pid')"
    assert of_samples(seen, data.write()) == [
        ((2**32 - 1, -2, "own", 7), r"bytearray(b'\x01\x00\x02\x00')", False)
    ]


def switching_trace():
    trace = Trace()
    trace.comms[7] = "shell"
    trace.add(SCHED_WAKING(comm="worker", pid=8, prio=120), ts=10**9, cpu=1, pid=7)
    switch = SCHED_SWITCH(prev_comm="shell", prev_pid=7, next_comm="worker", next_pid=8)
    return trace.add(switch, ts=2 * 10**9, cpu=0, pid=7).write()


def as_source(kind):
    path = switching_trace()
    if kind == "gzip":
        Path("compressed").write_bytes(gzip.compress(Path(path).read_bytes()))
        return "compressed"
    if kind == "perfetto":
        kstrace("convert", "--to", "perfetto", "-o", "trace.pftrace", path)
        return "trace.pftrace"
    if kind == "text":
        Path("trace.txt").write_text(
            "shell-7 [001] ..... 1.000000: sched_waking: comm=worker pid=8 prio=120 target_cpu=0\n"
            "shell-7 [000] ..... 2.000000: sched_switch: prev_comm=shell prev_pid=7 prev_prio=0 "
            "prev_state=R ==> next_comm=worker next_pid=8 next_prio=0\n"
        )
        return "trace.txt"
    return path


@pytest.mark.parametrize("kind", ["trace.dat", "gzip", "perfetto", "text"])
def test_other_sources(kind):
    seen = """(str(s.evsel), s.evsel.type == perf.TYPE_TRACEPOINT,
        members(s, 'sample_time sample_cpu sample_tid'), getattr(s, 'next_pid', None),
        [session.find_thread(tid).comm() for tid in (7, 8)])"""
    assert of_samples(seen, as_source(kind)) == [
        ("evsel(sched:sched_waking)", True, (10**9, 1, 7), None, ["shell", "worker"]),
        ("evsel(sched:sched_switch)", True, (2 * 10**9, 0, 7), 8, ["shell", "worker"]),
    ]


@pytest.mark.parametrize("kind", ["trace.dat", "perfetto", "text"])
def test_ids_tell_events_apart_in_every_source(kind):
    (first, first_ids), (second, second_ids) = of_samples(
        "s.sample_id, s.evsel.ids", as_source(kind)
    )
    assert first != second and (first_ids, second_ids) == ([first], [second])


def test_samples_in_perf_scripts_text():
    Path("perf.txt").write_text(
        "db 7 [001] 1.000000: 250 cpu-clock: \n"
        "\t1204 parse+0x4 (/bin/db)\n\t1108 main+0x8 (/bin/db)\n\n"
    )
    seen = "str(s.evsel), s.evsel.type, s.sample_period, [(n.symbol, n.dso) for n in s.callchain]"
    assert of_samples(seen, "perf.txt") == [
        ("evsel(cpu-clock)", -1, 250, [("parse", "/bin/db"), ("main", "/bin/db")])
    ]


def test_pipes():
    piped = ticks().to_bytes(pipe=True)
    assert of_samples("s.n", "-", input=piped) == [0, 1, 2]
    source = "perf.session(perf.data(fd=0), sample=lambda s: show(s.n)).process_events()"
    assert shown(source, "", input=piped) == [0, 1, 2]


def test_samples_outlive_their_session():
    source = """
        kept = []
        run(sample=lambda s: s.n % 2 and kept.append(s))
        del session
        show([(s.n, s.sample_time, str(s.evsel)) for s in kept])
    """
    expected = [(n, 10 + n, "evsel(test:tick)") for n in range(1, 10000, 2)]
    assert shown(source, ticks(10000).write()) == [expected]


def kernel_samples():
    Path("kallsyms").write_text(
        f"{TEXT:x} T _text\n{TEXT + 0x100:x} T outer\n{TEXT + 0x200:x} T inner\n"
        f"{TEXT + 0x300:x} T _etext\n"
    )
    data = PerfData()
    clock = data.counter(extra=Part.CALLCHAIN)
    data.kernel_map(TEXT, 0x1000)
    chain = [KERNEL, TEXT + 0x204, TEXT + 0x108, USER, 0x999]
    data.sample(clock, 1, mode=KERNEL_MODE, ip=TEXT + 0x204, callchain=chain)
    return data.write()


KERNEL_FRAMES = [
    (TEXT + 0x204, "inner", "[kernel.kallsyms]", 4),
    (TEXT + 0x108, "outer", "[kernel.kallsyms]", 8),
]
NODES = "[members(node, 'ip symbol dso sym_offset') for node in s.callchain or ()]"


@pytest.mark.parametrize(
    "more, env", [("kallsyms='kallsyms'", {}), ("", {"PERF_SYMBOL_KALLSYMS": "kallsyms"})]
)
def test_kernel_symbols(more, env):
    seen = f"members(s, 'symbol dso sym_start sym_end sym_offset'), {NODES}"
    assert of_samples(seen, kernel_samples(), more, env=env) == [
        (
            ("inner", "[kernel.kallsyms]", TEXT + 0x200, TEXT + 0x300, 4),
            [*KERNEL_FRAMES, (0x999, "[unknown]", "[unknown]", None)],
        )
    ]


def test_stack_records_become_callchains():
    trace = Trace()
    trace.symbols = {TEXT + 0x100: "outer", TEXT + 0x200: "inner", TEXT + 0x300: "_etext"}
    trace.add(TICK(n=1), 1).add(events.kernel_stack(TEXT + 0x204, TEXT + 0x108), 2)
    assert of_samples(f"s.symbol, {NODES}", trace.write()) == [("inner", KERNEL_FRAMES)]


def test_program_in_a_symfs():
    stack = Dump("-g")
    data, main = stack.recording(), stack.address_of(stack.offsets()["main"])
    stack.add_sample(data, ip=main, stack=b"")
    first_word = stack.path.read_bytes()[stack.offsets()["main"] :][:16]
    moved = Path("root", *stack.path.parts[1:])
    moved.parent.mkdir(parents=True)
    stack.path.rename(moved)
    source = """
        kept = []
        run(sample=kept.append, symfs="root")
        unwound, s = kept
        show(members(s, "symbol sym_offset dso_long_name dso_bid"), s.insn(), s.srccode()[0])
        show([unwound.srccode(n.ip - 1)[1:] for n in unwound.callchain if n.symbol == "main"])
        show(s.srccode(1))
    """
    (place, instruction, file), callers, nowhere = shown(source, data.write())
    assert place == ("main", 0, str(stack.path), stack.build_id)
    assert instruction and first_word.startswith(instruction)
    assert file == str(SOURCE)
    assert callers == [(line_of("main"), SOURCE.read_text().splitlines()[line_of("main") - 1])]
    assert nowhere == (None, 0, None)


def test_branch_stack():
    data = PerfData()
    cycles = data.counter(extra=Part.BRANCH_STACK)
    data.sample(cycles, 1, branches=[(1, 2, "MX", 30), (3, 4, "PA", 0)])
    seen = "[members(b, 'from_ip to_ip mispred predicted in_tx abort cycles') for b in s.brstack]"
    assert of_samples(seen, data.write()) == [
        [(1, 2, True, False, True, False, 30), (3, 4, False, True, False, True, 0)]
    ]


def test_threads_are_as_far_as_the_trace_has_been_read():
    data = PerfData()
    clock = data.counter()
    data.comm(7, "shell")
    data.sample(clock, 1, pid=7)
    data.fork(8, 7, time=2)
    data.sample(clock, 3, pid=7)
    data.comm(8, "make", exec=True, time=4)
    data.fork(8, 8, tid=9, time=5)
    data.exit(8, 9, time=6)
    data.sample(clock, 7, pid=7)
    seen = "[describe(session.find_thread(*ids)) for ids in [(7,), (8,), (8, 9), (-1, 9)]]"
    shell, helper = (7, 7, -1, "shell"), (8, 9, 8, "make")
    assert of_samples(seen, data.write()) == [
        [shell, None, None, None],
        [shell, (8, 8, 7, "shell"), None, None],
        [shell, (8, 8, 7, "make"), helper, helper],
    ]


def test_context_switches():
    data = PerfData()
    data.counter()
    data.side(Type.SWITCH, b"", time=10, cpu=2, pid=7, tid=8)
    data.side(Type.SWITCH_CPU_WIDE, data.pack("ii", 3, 4), 3 << 13, 20, 1, 7, 8)
    names = "type misc sample_time sample_cpu sample_pid sample_tid next_prev_pid next_prev_tid"
    assert shown(f"run(context_switch=lambda e: show(members(e, {names!r})))", data.write()) == [
        (14, 0, 10, 2, 7, 8, None, None),
        (15, 3 << 13, 20, 1, 7, 8, 3, 4),
    ]


def test_a_context_switch_has_the_event_that_reported_it():
    data = PerfData()
    dummy = data.counter("dummy:u", config=9, extra=Part.IDENTIFIER | Part.STREAM_ID)
    clock = data.counter(extra=Part.IDENTIFIER | Part.STREAM_ID)
    for time in range(1, 5):
        data.side(Type.SWITCH, b"", time=time)
        data.events.reverse()  # side() takes the first
    source = """
        run(context_switch=lambda e: show(str(e.evsel), e.evsel.config, e.evsel.ids,
                                          e.sample_id, e.sample_stream_id))
    """
    assert shown(source, data.write()) == 2 * [
        ("evsel(dummy:u)", 9, [dummy.id], dummy.id, dummy.id),
        ("evsel(cpu-clock)", 0, [clock.id], clock.id, clock.id),
    ]


def test_counters_give_their_totals():
    data = PerfData()
    counter = data.counter("cs", config=3, parts=Part.IDENTIFIER)
    data.add(Type.STAT_CONFIG, data.words(1, 0, 1))  # perf stat shows sums
    expected = []
    for interval in (1, 2):
        for cpu, thread in [(0, 0), (1, 1)]:
            values = counter.id, cpu, thread, 10 * interval + cpu, 5 * interval, 4 * interval
            data.add(Type.STAT, data.pack("QIIQQQ", *values))
            expected.append(("cs", (76, *values, None, 0)))
        data.add(Type.STAT_ROUND, data.words(interval - 1, 1000 * interval))
        expected.append((None, (77, 1000 * interval, interval - 1, None, 0)))
    source = """
        NAMES = {perf.RECORD_STAT: "type id cpu thread val ena run evsel sample_id",
                 perf.RECORD_STAT_ROUND: "type time stat_round_type evsel sample_id"}
        run(stat=lambda event, name: show(name, members(event, NAMES[event.type])))
    """
    assert shown(source, data.write()) == expected


def graph_trace():
    def enter(function, depth):
        return events.FUNCGRAPH_ENTRY(func=TEXT + function, depth=depth)

    def leave(function, depth):
        return events.FUNCGRAPH_EXIT(func=TEXT + function, depth=depth)

    trace = Trace()
    trace.symbols = {TEXT: "outer", TEXT + 16: "inner", TEXT + 32: "_etext"}
    trace.comms[7] = "worker"
    for ts, payload in enumerate([leave(16, 0), enter(0, 0), enter(16, 1), leave(16, 1)], 1):
        trace.add(payload, 10 * ts, pid=7)
    return trace.write()


def test_calls_of_the_graph_tracer():
    source = """
        NAMES = "db_id parent_id comm tid call_time return_time call_ref return_ref flags"
        run(call_return=lambda c: show([node.symbol for node in c.call_path], members(c, NAMES)))
    """
    assert shown(source, graph_trace()) == [
        (["inner"], (1, 0, "worker", 7, 10, 10, 0, 1, 1)),
        (["outer", "inner"], (3, 2, "worker", 7, 30, 40, 3, 4, 0)),
        (["outer"], (2, 0, "worker", 7, 20, 40, 2, 0, 2)),
    ]


@pytest.mark.parametrize("callback", ["sample", "call_return"])
def test_an_exception_ends_the_pass_and_reaches_the_script(callback):
    source = f"""
        def fail(event):
            show("called")
            raise KeyError(event)
        try:
            run({callback}=fail)
        except KeyError as error:
            show(type(error.args[0]).__name__)
    """
    kind = "sample_event" if callback == "sample" else callback
    assert shown(source, graph_trace()) == ["called", kind]


@pytest.mark.parametrize(
    "machine, expected",
    [
        ({"architecture": "x86_64"}, (62, True, "write", 1)),
        ({"architecture": "aarch64"}, (183, True, "io_destroy", 64)),
        ({"architecture": "armv7l", "long_size": 4}, (40, False, "exit", 4)),
    ],
)
def test_system_calls_are_named_for_the_traced_machine(machine, expected):
    data = PerfData(**machine)
    data.sample(data.tracepoint(SYS_ENTER), 1, raw=SYS_ENTER(id=1))
    seen = """session.e_machine, session.is_64_bit, perf.syscall_name(s.id, session.e_machine),
        perf.syscall_id("write", elf_machine=session.e_machine)"""
    assert of_samples(seen, data.write()) == [expected]


def test_names_of_errors():
    source = "show([perf.arch_strerrno(n, 62) for n in (2, -11, 9999)], perf.syscall_name(9999))"
    assert shown(source, "") == [(["ENOENT", "EAGAIN", None], None)]


def test_bad_input_is_an_os_error_with_its_cause():
    source = """
        try:
            run(sample=lambda s: show(s.n))
        except OSError as error:
            show(str(error))
    """
    assert "No such file" in shown(source, "absent")[0]
    Path("noise").write_bytes(bytes(range(256)))
    assert "noise" in shown(source, "noise")[0]
    Path("cut").write_bytes(ticks().to_bytes(pipe=True)[:-8])
    *intact, error = shown(source, "cut")
    assert intact == [0, 1] and error.startswith("damaged trace")


def test_lost_events_get_a_warning():
    data = ticks()
    data.lost(5, time=20)
    assert "lost 5 event" in run("run(sample=id)", data.write()).stderr


@pytest.mark.parametrize("make", [kernel_samples, switching_trace, graph_trace])
def test_sessions_leave_no_objects_behind(make):
    source = """
        import gc, warnings
        warnings.simplefilter("ignore")

        def count_after(sessions):
            for _ in range(sessions):
                kept = []
                run(sample=kept.append, call_return=kept.append)
                for event in kept:
                    members(event, " ".join(n for n in dir(event) if n[0] != "_"))
            gc.collect()
            getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
            return sys.getallocatedblocks()

        before = count_after(10)
        show(count_after(50) - before)
    """
    assert shown(source, make())[0] < 25
