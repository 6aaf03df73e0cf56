"""Labels, .function and CPUS{} in filters, on files and live."""

import re
from pathlib import Path

import pytest
from support.events import SCHED_SWITCH
from support.formats import EventFormat
from support.recordings import recording
from support.runner import kstrace
from support.tracedat import Trace


@pytest.mark.parametrize(
    ("twin", "event", "expression", "pattern"),
    [
        ("request", "sched_switch", 'prev_state == "D"', " prev_state=D "),
        ("request", "sched_switch", "prev_state == R+", r" prev_state=R\+ "),
        ("request", "sched_switch", "prev_state != S", " prev_state=(?!S )"),
        ("request", "sched_switch", 'prev_state ~ "R*"', " prev_state=R"),
        ("request", "softirq_entry", 'vec == "SCHED"', "softirq_entry: .*=SCHED"),
        ("mixed", "sys_exit", 'id == "openat"', " sys_openat -> "),
        ("mixed", "sys_exit", "ret == ECHILD", r"sys_exit: NR \d+ = -10$"),
        ("mixed", "sys_exit", 'ret ~ "E*"', r"sys_exit: NR \d+ = -"),
        ("mixed", "kmalloc", "gfp_flags & __GFP_ZERO", " kmalloc: .*__GFP_ZERO"),
        (
            "mixed",
            "kmalloc",
            "gfp_flags == 'GFP_KERNEL|__GFP_ZERO'",
            r" kmalloc: .*=GFP_KERNEL\|__GFP_ZERO ",
        ),
        (
            "mixed",
            "hrtimer_start",
            "function == tick_nohz_handler",
            "hrtimer_start: .*=tick_nohz_handler ",
        ),
        (
            "mixed",
            "kmem_cache_alloc",
            "call_site.function == vm_area_dup",
            r"_alloc: call_site=vm_area_dup\+",
        ),
        ("function", "function", "parent_ip.function != ksys_write", " <-(?!ksys_write$)"),
        ("request", "sched_waking", "target_cpu & CPUS{1,5-7}", "sched_waking: .* target_cpu=001"),
    ],
)
def test_as_many_events_as_in_the_kernels_text(twin, event, expression, pattern):
    expected = re.findall(pattern, recording(f"twins/{twin}.txt").read_text(), re.MULTILINE)
    run = kstrace("script", "-e", event, "--filter", expression, recording(f"twins/{twin}.dat"))
    assert len(run.lines) == len(expected) > 0


FIELDS = (
    "int n; u32 vec; int flags; long ret; unsigned long site; int target;"
    "__data_loc unsigned long[] mask"
)
TEXT = (
    '"n=%d %s %s %pS", REC->n, __print_symbolic(REC->vec, { 0, "HI" }, { 3, "NET_RX" }), '
    '__print_flags(REC->flags, "|", { 3, "AB" }, { 1, "A" }, { 2, "B" }, { 4, "C" }), REC->site'
)
EVENT = EventFormat("test:tick", FIELDS, TEXT)
EVENTS = [
    EVENT(n=0, vec=0, flags=0, ret=0, site=0x1000, target=0, mask=[1]),
    EVENT(n=1, vec=3, flags=1, ret=-2, site=0x1FFF, target=1, mask=[0b1100]),
    EVENT(n=2, vec=9, flags=7, ret=-9, site=0x2000, target=3, mask=[0b1110]),
    EVENT(n=3, vec=3, flags=20, ret=5, site=0x3010, target=-1, mask=[0]),
]
SELECTS = {
    "vec == NET_RX": "13",
    "vec != NET_RX": "02",
    "vec == '0x9'": "2",
    "flags == ''": "0",
    "flags == 'AB|C'": "2",
    "flags == 'C|0x10'": "3",
    "flags & A": "12",
    "flags & AB": "2",
    "!(flags & C)": "01",
    "ret == ENOENT": "1",
    "ret != ENOENT": "023",
    "ret ~ '*'": "12",
    "ret ~ '!EN*'": "023",
    "site == twice+0xfff": "1",
    "site.function == twice": "013",
    "site.function == 'once'": "2",
    "site.function != 0x1234": "23",
    "target & CPUS{0,2-3}": "02",
    "target == CPUS{1}": "1",
    "target != CPUS{1}": "023",
    "target == CPUS{0-1}": "",
    "target != CPUS{0-1}": "0123",
    "CPU & CPUS{1-2}": "12",
    "mask & CPUS{0-1}": "02",
    "mask == CPUS{ 2, 3 }": "1",
    "mask == CPUS{2,3,900}": "",
    "mask != CPUS{1-3}": "013",
}


def write_trace(**layout):
    trace = Trace(**layout)
    trace.symbols.update({0x1000: "twice", 0x2000: "once", 0x3000: "twice", 0x4000: "end"})
    for number, event in enumerate(EVENTS):
        trace.add(event, ts=1 + number, cpu=number)
    return trace.add(SCHED_SWITCH(), ts=9).write()


@pytest.mark.parametrize("layout", [{}, {"byte_order": "big", "long_size": 4}])
def test_what_each_form_selects(layout):
    path = write_trace(**layout)

    def selected(expression):
        run = kstrace("script", "-e", "tick", "--filter", expression, path)
        return "".join(re.findall(r" n=(\d)", run.stdout))

    assert {expression: selected(expression) for expression in SELECTS} == SELECTS


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("vec == NET_XR", 'vec has no label "NET_XR"; did you mean NET_RX?'),
        ("vec == hi", "did you mean HI?"),
        ("vec == TIMER", "made of: HI, NET_RX\n"),
        ("prev_state == SD", "made of: S, D, "),
        ("flags == 'C|A'", "made of: AB, A, B, C\n"),
        ("flags & D", 'flags has no label "D"'),
        ("ret == ENOTHING", "made of: EPERM, ENOENT, "),
        ("vec & HI", "& tests one flag"),
        ("vec < HI", "the labels of vec take ==, !=, ~ or &"),
        ("vec == 99999999999999999999", "at most 64 bits"),
        ("target > 1e7", "write an integer of at most 64 bits, with no fraction, exponent or unit"),
        ("site == once", "use site.function"),
        ("site.function == onze", "no such function; did you mean once?"),
        ("site.function > once", ".function takes == or !="),
        ("site.name == once", "expected .function"),
        ("vec.function == once", "vec cannot hold an address"),
        ("target < CPUS{1}", "CPUS{} follows a field and &, == or !="),
        ("target & CPUS{1", "never closed"),
        ("target & CPUS{1  2}", "not a list of numbers"),
        ("target & CPUS{}", "not a list of numbers"),
        ("prev_comm & CPUS{1}", "neither a number nor a mask of CPUs"),
    ],
)
def test_a_mistake_is_explained(expression, message):
    assert message in kstrace("script", "--filter", expression, write_trace(), status=2).stderr


def test_each_kernel_of_a_trace_has_its_own_labels():
    for name, value in ("a", 1), ("b", 2):
        event = EventFormat(
            "test:tick", "int n", f'"%s", __print_symbolic(REC->n, {{ {value}, "X" }})'
        )
        Trace().add(event(n=1), ts=1).add(event(n=2), ts=2).write(name)
    lines = kstrace("script", "-i", "a", "-i", "b", "--filter", "n == X").lines
    assert [(line[0], line.split(": ")[1][-1]) for line in lines] == [("a", "1"), ("b", "2")]


@pytest.mark.parametrize(
    ("expression", "for_the_kernel"),
    [
        ("vec == NET_RX", "(vec == 3)"),
        ("ret != ENOENT", "(ret != -2)"),
        ("flags & AB", "(flags & 3)"),
        ("!(flags & C)", "!(flags & 4)"),
        ("!(flags & AB)", ""),
        ("flags == 'AB|C'", ""),
        ("ret ~ '*'", ""),
        ("target & CPUS{0,2-3}", "((target >= 0 && target <= 0) || (target >= 2 && target <= 3))"),
        ("target != CPUS{1}", "!((target >= 1 && target <= 1))"),
        ("mask & CPUS{0-1}", ""),
        (
            "site.function == twice",
            "((site >= 4096 && site <= 8191) || (site >= 12288 && site <= 16383))",
        ),
    ],
)
def test_live(tracefs, expression, for_the_kernel):
    number = tracefs.metadata.declare(EVENT, 999)
    (tracefs.top / "events/test/tick/format").write_bytes(EVENT.text(tracefs.metadata.abi, number))
    tracefs.add(0, list(enumerate(EVENTS, 1)))
    Path("kallsyms").write_text("1000 t twice\n2000 T once\n3000 t twice\n4000 T end\n")
    options = "-e", "tick", "--kallsyms", "kallsyms", "--duration", "1ms"
    run = tracefs.run(*options, "--filter", expression)
    assert tracefs.setting("events/test/tick/filter") == for_the_kernel
    assert ("".join(re.findall(r" n=(\d)", run.stdout)), run.stderr) == (
        {**SELECTS, "!(flags & AB)": "013"}[expression],
        "",
    )
