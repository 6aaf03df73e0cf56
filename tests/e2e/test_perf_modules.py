"""Core, Util, EventClass and perf_trace_context, as perf's scripts use them."""

import ast

import pytest
from support.events import SCHED_SWITCH, SOFTIRQ_ENTRY, SYS_ENTER, TICK
from support.formats import EventFormat
from support.runner import run_script
from support.tracedat import Trace

PERF_PATH_LINE = """
import os, sys
sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")
"""
STAR_NAMES = {
    "perf_trace_context": """common_pc common_flags common_lock_depth perf_sample_insn
        perf_sample_srcline perf_sample_srccode perf_set_itrace_options perf_script_context
        perf_config_get""",
    "Core": """autodict defaultdict flag_fields symbolic_fields define_flag_field define_flag_value
        define_symbolic_field define_symbolic_value flag_str symbol_str trace_flags trace_flag_str
        taskState EventHeaders""",
    "Util": """NSECS_PER_SEC FUTEX_WAIT FUTEX_WAKE FUTEX_PRIVATE_FLAG FUTEX_CLOCK_REALTIME
        FUTEX_CMD_MASK avg nsecs nsecs_secs nsecs_nsecs nsecs_str add_stats clear_term syscall_name
        strerror os errno""",
    "EventClass": """EVTYPE_GENERIC EVTYPE_PEBS EVTYPE_PEBS_LL EVTYPE_IBS create_event PerfEvent
        PebsEvent PebsNHM""",
}


@pytest.fixture
def path():
    return Trace().add(TICK(n=1), ts=1).write()


def check(path, setup, expected):
    """`expected` maps expressions to the values, types included, that they have after `setup`."""
    source = setup + "".join(f"\nprint(repr({expression}))" for expression in expected)
    got = dict(zip(expected, run_script(source, path).lines))
    assert got == {expression: repr(value) for expression, value in expected.items()}


@pytest.mark.parametrize("prelude", ["", PERF_PATH_LINE], ids=["plain", "perf's path line"])
@pytest.mark.parametrize("module", STAR_NAMES)
def test_star_import(module, prelude, path):
    source = f"{prelude}\nnames = {{}}\nexec('from {module} import *', names)\nprint(list(names))"
    result = run_script(source, path)
    assert set(STAR_NAMES[module].split()) <= set(ast.literal_eval(result.stdout))
    assert result.stderr == ""


def test_sched_gui_is_unsupported(path):
    stderr = run_script("from SchedGui import *", path, status=1).stderr
    assert "ImportError" in stderr
    assert "unsupported" in stderr


def test_core(path):
    setup = """
from Core import *
counts = autodict()
try:
    counts[1][2] += 1
except TypeError:
    counts[1][2] = 1
define_flag_field("e", "f", "|")
for mask, name in {4: "C", 0: "NONE", 3: "AB", 1: "A"}.items():
    define_flag_value("e", "f", mask, name)
headers = EventHeaders(1, 2, 3456, 4, "comm", [])
"""
    expected = {
        "counts[1][2]": 1,
        "[flag_str('e', 'f', value) for value in (0, 7, 2, 12)]": ["NONE", "A | C", "", "C"],
        "(flag_str('e', 'other', 1), symbol_str('other', 'f', 0))": ("", ""),
        "[trace_flag_str(value) for value in (0, 9, 32)]": ["NONE", "IRQS_OFF | HARDIRQ", ""],
        "[taskState(state) for state in (0, 1, 2, 64, 3)]": ["R", "S", "D", "DEAD", "Unknown"],
        "(headers.cpu, headers.pid, headers.comm)": (1, 4, "comm"),
        "(headers.ts(), headers.ts_format())": (2_000_003_456, "2.000003"),
    }
    check(path, setup, expected)


def test_util(path):
    setup = "from Util import *\nstats = {}\nfor value in (2, 1, 9): add_stats(stats, 'k', value)"
    expected = {
        "stats": {"k": (1, 9, 4.0, 3)},
        "avg(3, 2)": 1.5,
        "nsecs(2, 5)": 2_000_000_005,
        "nsecs_secs(1_700_000_000_999_999_999)": 1_700_000_000,
        "nsecs_nsecs(2_000_000_005)": 5,
        "nsecs_str(2_000_000_005)": "    2.000000005",
        "nsecs_str(-5)": "   -0.000000005",
        "(strerror(-2), strerror(2), strerror(-512))": ("ENOENT", "ENOENT", "Unknown -512 errno"),
        "(FUTEX_WAKE | FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME) & FUTEX_CMD_MASK": 1,
    }
    check(path, setup, expected)


def test_event_class(path):
    setup = """
from EventClass import *
words = b"".join(n.to_bytes(8, "little") for n in range(22))
plain, pebs, load = (create_event("n", "c", "d", "s", words[:size]) for size in (8, 144, 176))
"""
    expected = {
        "(plain.ev_type, pebs.ev_type, load.ev_type)": (0, 1, 2),
        "(plain.name, plain.comm, plain.dso, plain.symbol)": ("n", "c", "d", "s"),
        "(pebs.flags, pebs.ip, pebs.ax, pebs.sp)": (0, 1, 2, 9),
        "(load.ip, load.status, load.dla, load.dse, load.lat)": (1, 18, 19, 20, 21),
        "PerfEvent.event_num": 3,
    }
    check(path, setup, expected)


@pytest.mark.parametrize(
    ("machine", "long_size", "number", "name"),
    [
        ("x86_64", 8, 1, "write"),
        ("aarch64", 8, 64, "write"),
        ("i686", 4, 4, "write"),
        ("armv7l", 4, 322, "openat"),
        ("riscv64", 8, 56, "openat"),
        ("s390x", 8, 288, "openat"),
        ("ppc64le", 8, 286, "openat"),
        ("x86_64", 8, 99999, "99999"),
        ("x86_64", 8, -1, "-1"),
        ("x86_64", 8, 2**32 + 1, "4294967297"),
        ("unheard-of", 8, 1, "1"),
    ],
)
def test_syscall_names_follow_the_trace(machine, long_size, number, name):
    trace = Trace(long_size=long_size, uname=f"Linux box 6.1 {machine}")
    source = "from Util import *\ndef raw_syscalls__sys_enter(id): print(syscall_name(id))"
    assert run_script(source, trace.add(SYS_ENTER(id=number), ts=1).write()).lines == [name]


@pytest.mark.parametrize("imports", ["*", "flag_str, symbol_str"])
def test_flags_and_symbols_come_from_the_print_format(imports):
    trace = Trace()
    for state in (0, 1, 0x82):
        trace.add(SCHED_SWITCH(prev_state=state), ts=1)
    trace.add(SOFTIRQ_ENTRY(vec=0), ts=2).add(SOFTIRQ_ENTRY(vec=3), 3).add(SOFTIRQ_ENTRY(vec=9), 4)
    source = f"""
        from Core import {imports}
        def sched__sched_switch(event_name, prev_state):
            print(flag_str(event_name, "prev_state", prev_state))
        def irq__softirq_entry(event_name, vec): print(symbol_str(event_name, "vec", vec))
    """
    assert run_script(source, trace.write()).lines == ["R", "S", "D | I", "HI", "NET_RX", ""]


def test_negative_and_unresolved_symbols_do_not_replace_zero():
    table = '{ 0, "OK" }, { -5, "EIO" }, { SOME_ENUM, "UNRESOLVED" }, { (1 << 4), "SHIFTED" }'
    event = EventFormat("test:code", "int code", f'"%s", __print_symbolic(REC->code, {table})')
    trace = Trace()
    for code in (0, -5, 16, -1):
        trace.add(event(code=code), ts=1)
    source = (
        "from Core import *\ndef test__code(code): print(symbol_str('test__code', 'code', code))"
    )
    assert run_script(source, trace.write()).lines == ["OK", "EIO", "SHIFTED", ""]


def test_a_scripts_own_define_functions_are_called_once():
    source = """
        def define_symbolic_field(event, field): print(event, field)
        def define_symbolic_value(event, field, value, text): print(value, text)
        def irq__softirq_entry(vec): pass
    """
    path = Trace().add(SOFTIRQ_ENTRY(), 1).add(SOFTIRQ_ENTRY(), 2).write()
    expected = ["irq__softirq_entry vec", "0 HI", "1 TIMER", "2 NET_TX", "3 NET_RX"]
    assert run_script(source, path).lines == expected


def test_modules_under_the_users_perf_exec_path_come_first(path, tmp_path):
    directory = tmp_path / "perf/scripts/python/Perf-Trace-Util/lib/Perf/Trace"
    directory.mkdir(parents=True)
    (directory / "Util.py").write_text("owner = 'user'")
    source = PERF_PATH_LINE + "import Core, Util\nprint(Util.owner, Core.taskState(1))"
    source += "\nprint(os.environ['PERF_EXEC_PATH'])"
    lines = run_script(source, path, env={"PERF_EXEC_PATH": tmp_path / "perf"}).lines
    assert lines == ["user S", str(tmp_path / "perf")]
