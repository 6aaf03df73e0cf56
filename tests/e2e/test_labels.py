"""event.label(), against the kernel's own text of the same events."""

import re
from pathlib import Path

import pytest
from support.events import SCHED_SWITCH, SYS_EXIT
from support.formats import EventFormat
from support.library import IN_PROCESS
from support.library import kstrace as library
from support.recordings import recording
from support.runner import kstrace, run_script
from support.tracedat import Trace

pytestmark = IN_PROCESS

# The kernel adds a function's size and module, which a trace's symbols do not tell.
IN_KERNEL_TEXT = [
    ("twins/request", "sched:sched_switch", "prev_state", r" prev_state=(\S+)"),
    ("twins/mixed", "sched:sched_switch", "prev_state", r" prev_state=(\S+)"),
    ("twins/request", "irq:softirq_entry", "vec", r"softirq_entry: .*action=(\w+)"),
    ("twins/mixed", "timer:hrtimer_start", "function", r"hrtimer_start: .* function=(\S+)"),
    ("twins/mixed", "timer:hrtimer_start", "mode", r"hrtimer_start: .* mode=(\S+)"),
    ("twins/mixed", "timer:timer_start", "flags", r" timer_start: .* flags=(\S*)"),
    ("twins/mixed", "kmem:kmalloc", "call_site", r" kmalloc: call_site=([^/]+)"),
    ("twins/mixed", "kmem:kmalloc", "gfp_flags", r" kmalloc: .* gfp_flags=(\S+)"),
    ("twins/mixed", "kmem:rss_stat", "member", r"rss_stat: .* type=(\S+)"),
    (
        "twins/mixed",
        "sock:inet_sock_set_state",
        "newstate",
        r"inet_sock_set_state: .* newstate=(\S+)",
    ),
    ("twins/function", "ftrace:function", "ip", r": (\S+) <-"),
    ("twins/function", "ftrace:function", "parent_ip", r" <-(\S+)"),
    ("newer/binary", "syscalls:sys_enter_openat", "flags", r"sys_openat\(.*flags: ([\w|]+)"),
    ("newer/binary", "syscalls:sys_enter_*", "__syscall_nr", r": sys_(\w+)\("),
]


@pytest.mark.parametrize(("twin", "event", "field", "pattern"), IN_KERNEL_TEXT)
def test_labels_are_what_the_kernel_prints(twin, event, field, pattern):
    expected = re.findall(pattern, recording(f"{twin}.txt").read_text())
    trace = library.open(recording(f"{twin}.dat"))
    assert [each.label(field) for each in trace.events(event)] == expected != []


def test_raw_system_calls_have_the_names_of_their_own_events():
    pairs = r"sys_(\w+)\(.*\n.* sys_enter: NR (\d+)|sys_enter: NR (\d+).*\n.* sys_(\w+)\("
    found = re.findall(pairs, recording("twins/mixed.txt").read_text())
    expected = {int(a or b): name or other for name, a, b, other in found}
    events = library.open(recording("twins/mixed.dat")).events("raw_syscalls:*")
    got = {event.id: event.label("id") for event in events}
    # The kernel's functions for a few calls have other names than the calls.
    expected = {number: re.sub("^new(?!fstatat)", "", name) for number, name in expected.items()}
    assert len(expected) > 20
    assert {number: got[number] for number in expected} == expected


def labels_of(event: EventFormat, field: str, values, **layout) -> list:
    trace = Trace(**layout)
    trace.symbols.update({0x1000: "first", 0x2000: "second", 0x3000: "end"})
    trace.printk[0x9000] = "Start context switch"
    for ts, value in enumerate(values, 1):
        trace.add(event(**(value if isinstance(value, dict) else {field: value})), ts=ts)
    return [each.label(field) for each in library.open(trace.write()).events()]


@pytest.mark.parametrize(
    ("machine", "long_size", "expected"),
    [
        ("x86_64", 8, ["read", "uname", None, None]),
        ("aarch64", 8, ["io_setup", "read", None, None]),
        ("armv7l", 4, ["restart_syscall", "dup2", None, "set_tls"]),
        ("vax", 4, [None] * 4),
    ],
)
def test_system_calls_are_those_of_the_traced_architecture(machine, long_size, expected):
    layout = {"uname": f"Linux box 6.12.0 {machine}", "long_size": long_size}
    assert labels_of(SYS_EXIT, "id", [0, 63, -1, 0xF0005], **layout) == expected


def test_negative_results_are_errno_names():
    values = [0, 2, -2, -11, -110, -512, -516, -4000, -(2**63)]
    names = ["ENOENT", "EAGAIN", "ETIMEDOUT", "ERESTARTSYS", "ERESTART_RESTARTBLOCK"]
    assert labels_of(SYS_EXIT, "ret", values) == [None, None, *names, None, None]
    assert labels_of(SYS_EXIT, "ret", [-2, -110], uname="Linux box 6.1 mips64") == ["ENOENT", None]
    assert labels_of(EventFormat("test:wake", "int cpu"), "cpu", [-2]) == [None]


FLAGS = '__print_flags(REC->n, "|", { 1, "A" }, { 2, "B" })'
FORMATS = {
    f'"n=%d [%-8s]", REC->n, {FLAGS}': ["", "A", "A|B", "0x1000"],
    f'"%s%s", {FLAGS}, REC->n & 2 ? "+" : ""': ["", "A", "A|B+", "0x1000"],
    '"%s", __print_symbolic(REC->n, { 0, "ZERO" }, { 3, "THREE" })': [
        "ZERO",
        "0x1",
        "THREE",
        "0x1000",
    ],
    '"%s", REC->n ? "on " : " off"': ["off", "on", "on", "on"],
    "\"%c%c\", REC->n & 1 ? 'r' : '-', REC->n & 2 ? 'w' : '-'": ["--", "r-", "rw", "--"],
    '"%ps", (void *)REC->n': ["0x0", "0x1", "0x3", "first"],
    '"%pS", REC->n + 4': ["0x4", "0x5", "0x7", "first+0x4"],
    f'"%s %u", {FLAGS}, in_kernel(REC->n)': ["", "A", "A|B", "0x1000"],
    '"%s", 1 / REC->n ? "one" : "more"': [None, "one", "more", "more"],
    '"%d error%s", REC->n, REC->n == 1 ? "" : "s"': [None] * 4,
    '"read=%s write=%s", REC->n & 1 ? "y" : "n", REC->n & 2 ? "y" : "n"': [None] * 4,
    '"%s", REC->n > REC->other ? "more" : "less"': [None] * 4,
    '"%s", __print_symbolic(REC->n, { SOME_ENUM, "SOME" })': [None] * 4,
    '"%s", REC->n ? REC->name : "none"': [None] * 4,
}


@pytest.mark.parametrize("text", FORMATS)
def test_the_part_of_a_format_that_is_the_label(text):
    event = EventFormat("test:event", "unsigned long n; int other; char name[4]", text)
    assert labels_of(event, "n", [0, 1, 3, 0x1000]) == FORMATS[text]


def test_a_label_that_depends_on_another_field():
    lists = [f'__print_symbolic(REC->reason, {{ 1, "{name}" }})' for name in ("VMX", "SVM")]
    text = f'"%s", REC->isa == 1 ? {lists[0]} : {lists[1]}'
    event = EventFormat("kvm:kvm_exit", "u32 reason; u32 isa", text)
    values = [{"reason": 1, "isa": 1}, {"reason": 1, "isa": 2}]
    assert labels_of(event, "reason", values, byte_order="big") == ["VMX", "SVM"]
    assert labels_of(event, "isa", values) == [None, None]


def test_probes_and_kernel_strings():
    probe = EventFormat("kprobes:open", "unsigned long __probe_ip", '"(%lx)", REC->__probe_ip')
    assert labels_of(probe, "__probe_ip", [0x2004, 5]) == ["second", None]
    rcu = EventFormat("rcu:rcu_utilization", "const char * s", '"%s", REC->s')
    assert labels_of(rcu, "s", [0x9000]) == ["Start context switch"]


def test_all_labels_of_an_event():
    (event,) = library.open(Trace().add(SYS_EXIT(id=2, ret=3), ts=1).write()).events()
    assert (event.labels(), event.ret) == ({"id": "open", "ret": None}, 3)
    assert event.label("common_pid") is None
    with pytest.raises(KeyError, match="no field 'result'"):
        event.label("result")


def test_a_generated_script_shows_how_to_get_each_label():
    hiding = EventFormat("test:hiding", "int label; int ret")
    trace = Trace().add(SCHED_SWITCH(prev_state=2), ts=1).add(SYS_EXIT(id=1, ret=-9), ts=2)
    path = trace.add(hiding(ret=-2), ts=3).write()
    kstrace("script", "-g", "python", path)
    (script,) = Path().glob("*.py")
    edited = re.sub(r'(?m)": .*its label is (.*)$', r'": \1,', script.read_text())
    got = re.findall(r"(?:prev_state|\bid|ret)=([A-Za-z]+)", run_script(edited, path).stdout)
    assert got == ["D", "write", "EBADF", "ENOENT"]
