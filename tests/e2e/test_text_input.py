"""Text that the tests write: each layout of a line, typing, pasting, and bad input."""

import gzip
import json
from pathlib import Path

import pytest
from support.runner import kstrace, python, run_script
from support.texts import calls, calls_of_text

SWITCH = (
    "sched_switch: prev_comm=a b=1 [2]-3 prev_pid=7 prev_prio=120 prev_state={} ==> "
    "next_comm=sh next_pid=9 next_prio=-1"
)
HEADER = "# tracer: nop\n#\n"


def line(body, time="10.000001", task="sh-9", cpu=1, flags="d.h1."):
    return f"{task:>22} [{cpu:03}] {flags} {time:>12}: {body}\n"


def lines(*bodies):
    return "".join(line(body, f"10.{number:06}") for number, body in enumerate(bodies))


def fields_of(*bodies, **options):
    return [call.fields for call in calls_of_text(lines(*bodies), **options)]


@pytest.mark.parametrize(
    "heading, comm, cpu, ts, flags",
    [
        ("  a-1 [2] x=-7     [003] dNh2. 5.000001:", "a-1 [2] x=", 3, 5000001000, (0x2D, 2)),
        ("   sh-7  (    5) [003] ..s.1 5.000001:", "sh", 3, 5000001000, (0x10, 0x10)),
        ("   sh-7  (-----) [003] d..1 5.000001:", "sh", 3, 5000001000, (1, 1)),
        ("   sh-7  [1003] 18446744072.999999999:", "sh", 1003, 18446744072999999999, (0, 0)),
        ("   sh-7  [003] d..h1.. 5.000001:", "sh", 3, 5000001000, (9, 1)),
        ("   sh-7  [003] ..... 123456789012:", "sh", 3, 123456789012, (0, 0)),
        ("   sh-7  [003]157479600006297:", "sh", 3, 157479600006297, (0, 0)),
        ("      sh-7     3d..2.157479600006297:", "sh", 3, 157479600006297, (1, 2)),
        ("   sh-7  [003] 5.000001: (+157)  ", "sh", 3, 5000001000, (0, 0)),
        ("      sh-7         3d.Z1. 1234us+:", "sh", 3, 1234000, (0x49, 1)),
        ("[ 99.123456]       sh-7        13d.... 1234us :", "sh", 13, 1234000, (1, 0)),
        ("Web Content 5/7 [003] 5.000001:  power:", "Web Content", 3, 5000001000, (0, 0)),
    ],
)
def test_headings(heading, comm, cpu, ts, flags):
    joint = "" if heading.endswith("power:") else " "
    (call,) = calls_of_text(f"{heading}{joint}cpu_idle: state=4294967295 cpu_id=3\n")
    assert (call.comm, call.tid, call.cpu, call.ts, call.flags) == (comm, 7, cpu, ts, flags)
    assert (call.name, call.fields) == ("power__cpu_idle", {"state": 2**32 - 1, "cpu_id": 3})


@pytest.mark.parametrize(
    "states",
    [{"R": 0, "S": 1, "I": 128, "R+": 256}, {"S": 1, "D|K": 130, "R+": 2048, "x": 64}],
    ids=["current", "before 4.14"],
)
def test_task_states(states):
    read = calls_of_text(lines(*map(SWITCH.format, states)))
    assert {call.labels["prev_state"]: call.fields["prev_state"] for call in read} == states
    assert {(call.fields["prev_comm"], call.fields["next_prio"]) for call in read} == {
        ("a b=1 [2]-3", -1)
    }


def test_a_field_has_one_type_over_the_whole_file():
    first, second = fields_of(
        "mine: dev 8,0 n=1 late=2 big=1 at=0000000000000010 mask=0x1f wait=5 [ns] "
        'who=a b, q="x y=1"',
        "mine: n=-1 late=none big=18446744073709551615 at=ffff8c0039c26418 n=3 extra=7",
    )
    assert first == dict(
        n=1,
        late="2",
        big=1,
        at=16,
        mask=31,
        wait=5,
        who="a b",
        q="x y=1",
        extra=0,
        text="dev 8,0 [ns]",
    )
    assert second == dict(
        n=-1,
        late="none",
        big=2**64 - 1,
        at=0xFFFF8C0039C26418,
        mask=0,
        wait=0,
        who="",
        q="",
        extra=7,
        text="n=3",
    )


def test_a_number_of_doubtful_base_is_a_string():
    assert fields_of(
        "tcp_probe: mark=0x10 snd_cwnd=10 sock_cookie=1001",
        "mine: address=050 mode=0644 cpu=012 zero=0",
        "mm_filemap_fault: ino=21",
        "writeback_single_inode: ino=21",
    ) == [
        dict(mark=16, snd_cwnd=10, sock_cookie="1001"),
        dict(address="050", mode="0644", cpu=12, zero=0),
        dict(ino="21"),
        dict(ino=21),
    ]


def test_the_kernels_option_fields():
    read = fields_of("sys_exit: id=0x1 (1) ret=0xfffffffffffffffe (-2)", "a: n=0x10 (16) s=b (1)")
    assert read == [dict(id=1, ret=-2), dict(n=16, s="b (1)")]


def test_trace_cmds_kmem_plugin_is_no_kprobe():
    read = calls_of_text(
        lines("kmem_cache_free: (fput+0xa4) call_site=fput+0xa4", "mine: (fput+0x0/0x10) n=1")
    )
    assert [call.name for call in read] == ["kmem__kmem_cache_free", "kprobes__mine"]


@pytest.mark.parametrize(
    "text, function, reason",
    [
        ("rx_sk=(nil) protocol=2048 location=icmp_rcv+0x1f1 reason: NO_SOCKET", "icmp_rcv", None),
        ("protocol=2048 location=icmp_rcv+0x1f1/0x360 reason: NO_SOCKET", "icmp_rcv", None),
        ("protocol=2048 location=ffffffff9f579011", "0xffffffff9f579011", "[unknown]"),
    ],
)
def test_dropped_packets(text, function, reason):
    Path("a.txt").write_text(line(f"kfree_skb: skbaddr=0000000012345678 {text}"))
    assert json.loads(kstrace("packet-drops", "--json", "a.txt").stdout)["functions"] == [
        dict(reason=reason or "NO_SOCKET", function=function, protocol="IPv4", count=1)
    ]


def test_page_faults():
    Path("a.txt").write_text(line("page_fault_kernel: address=0x7f00 ip=clear_user error_code=0x2"))
    (row,) = json.loads(kstrace("page-faults", "--json", "a.txt").stdout)["functions"]
    assert (row["function"], row["count"]) == ("clear_user", 1)


def test_a_vendors_layout_is_read_as_pairs():
    (call,) = calls_of_text(line("sched_wakeup: comm=a pid=3 prio=1 target_cpu=002 state=W"))
    assert call.name == "sched__sched_wakeup"
    assert call.fields == dict(comm="a", pid=3, prio=1, target_cpu=2, state="W")


def test_system_call_arguments_are_hex_unless_the_kernel_marks_hex():
    assert fields_of("sys_dup2(oldfd: 10, newfd: b)")[0]["oldfd"] == 16
    assert fields_of("sys_dup2(oldfd: 10, newfd: 0xb)")[0]["oldfd"] == 10
    assert fields_of("sys_close -> 0xfffffffffffffff7")[0]["ret"] == -9


def test_the_pairs_that_trace_cmd_falls_back_to():
    raw = [
        "cpu_idle: [FAILED TO PARSE] cpu_id=2 state=0x10",
        "sys_enter_close: __syscall_nr=3 fd=7",
    ]
    assert [list(fields.items()) for fields in fields_of(*raw)] == [
        [("state", 16), ("cpu_id", 2)],
        [("__syscall_nr", 3), ("fd", 7)],
    ]


def test_a_string_that_a_field_points_to_is_its_label():
    read = calls_of_text(lines('ipi_entry: (Function "call")', "ipi_entry: (Timer)"))
    assert [call.labels["reason"] for call in read] == ['Function "call"', "Timer"]


def test_a_stack_finds_its_event_across_other_cpus_and_interrupts():
    idle = "cpu_idle: state={} cpu_id=0".format
    text = (
        line(idle(1), flags=".....")
        + line(idle(2), cpu=0) * 3000
        + line(idle(3))
        + line("<stack trace>\n => in_irq+0x10/0x20 [mod]")
        + line("<stack trace>\n => inner\n => outer", flags=".....")
        + line("<user stack trace>\n =>  <00007f0000001000>\n => ??", flags=".....")
    )
    read = calls_of_text(line(idle(2), cpu=0) * 2000 + text)
    stacks = {call.fields["state"]: call.frames for call in read}
    assert [frame[1:] for frame in stacks[3]] == [("in_irq", "[mod]")]
    assert [frame[1] for frame in stacks[1]] == ["inner", "outer", None]
    assert (stacks[1][2][0], stacks[2], len(read)) == (0x7F0000001000, [], 5002)


def test_kallsyms_give_real_addresses():
    Path("kallsyms").write_text("ffffffff81000000 T first\nffffffff81000100 T second\n")
    (call,) = calls_of_text(line("second <-first+0x8/0x100"), "--kallsyms", "kallsyms")
    assert call.fields == {"ip": 0xFFFFFFFF81000100, "parent_ip": 0xFFFFFFFF81000008}


def test_lost_events():
    text = line("a: n=1") + "CPU:1 [LOST 12 EVENTS]\n" + line("a: n=2", "11.000000")
    read = calls_of_text(text + "CPU:0 [LOST EVENTS]\n")
    assert [(call.name, call.cpu, call.ts // 10**9, *call.fields.values()) for call in read] == [
        ("unknown__a", 1, 10, 1),
        ("lost", 1, 11, 12),
        ("unknown__a", 1, 11, 2),
        ("lost", 0, 11, None),
    ]


GRAPH = """\
 0)               |  outer() {
 1)   0.500 us    |  other();
 0)   1.250 us    |    leaf [mod]();
 0)               |    /* B|5|step */
 0) + 12.000 us   |  } /* ret=0x0 */
 ------------------------------------------
 0)     sh-5      =>    cat-6
 ------------------------------------------

 0) ! 300.000 us  |  } /* slept */
"""


def test_a_graph_without_times_or_tasks():
    read = calls_of_text(GRAPH)
    assert "funcgraph-abstime" in read.stderr
    returns = [call for call in read if call.name == "ftrace__funcgraph_exit"]
    assert [
        (call.labels["func"], call.tid, call.fields["depth"], call.ts - call.fields["calltime"])
        for call in returns
    ] == [
        ("other", 0, 0, 500),
        ("leaf", 5, 1, 1250),
        ("outer", 5, 0, 12000),
        ("slept", 6, 0, 300000),
    ]
    assert [call.fields["buf"] for call in read if "print" in call.name] == ["B|5|step\n"]


def test_a_graphs_arrows_mark_interrupts():
    calls = ["==========> |", "1.000 us |  handle();", "<========== |", "1.000 us |  work();"]
    read = calls_of_text("".join(f"{n}.000000 | 0) {call}\n" for n, call in enumerate(calls)))
    assert [(c.labels["func"], c.flags[0]) for c in read] == [("handle", 8)] * 2 + [("work", 0)] * 2


def test_without_flags_interrupt_events_give_the_context():
    contexts = {
        "softirq_entry: vec=1 [action=TIMER]": 0x10,
        "irq_handler_entry: irq=4 name=tty": 0x18,
        "irq_handler_exit: irq=4 ret=handled": 0x18,
        "a: n=1": 0x10,
        "softirq_exit: vec=1 [action=TIMER]": 0x10,
        "local_timer_entry: vector=236": 0x08,  # its exit was not traced
        "a: n=2": 0,
    }
    read = calls_of_text("".join(line(body, flags="") for body in contexts))
    assert [call.flags[0] for call in read] == list(contexts.values())


def in_instance(name, text):
    return f"{name + ':' if name else '':>6} {text}"


def instance_line(name, microseconds, body):
    return in_instance(name, f"{'sh':>16}-9 [001] 1.{microseconds:06}: {body}\n")


@pytest.mark.parametrize("loser, flags", [("irqs", 0), ("other", 0x08)])
def test_an_interrupt_spans_instances_until_its_own_loses_events(loser, flags):
    text = (
        instance_line("irqs", 1, "irq_handler_entry: irq=4 name=tty")
        + instance_line("other", 2, "a: n=1")
        + in_instance(loser, "CPU:1 [5 EVENTS DROPPED]\n")
        + instance_line("other", 3, "a: n=2")
        + instance_line("irqs", 4, "irq_handler_exit: irq=4 ret=handled")
    )
    assert [c.flags[0] for c in calls_of_text(text) if c.name == "unknown__a"] == [0x08, flags]


def test_a_gap_begins_at_the_last_event_of_its_own_instance():
    Path("a.txt").write_text(
        instance_line("one", 1, "a: n=1")
        + instance_line("", 7, "a: n=2")
        + in_instance("one", "CPU:1 [5 EVENTS DROPPED]\n")
        + instance_line("one", 9, "a: n=3")
    )
    script = "import kstrace; print(*(gap.since for gap in kstrace.open('a.txt').losses))"
    assert python("-c", script).lines == ["1000001000"]


def test_each_instance_has_a_graph_of_its_own():
    Path("a.txt").write_text(
        instance_line("one", 1, "funcgraph_entry:            |  outer() {")
        + instance_line("two", 2, "funcgraph_entry:            |  inner() {")
        + instance_line("two", 5, "funcgraph_exit:    3.000 us |  }")
        + instance_line("one", 10, "funcgraph_entry: 20.000 us |    leaf();")
        + instance_line("two", 15, "a: n=1")
        + instance_line("one", 41, "funcgraph_exit:  40.000 us |  }")
    )
    returns = [call for call in calls("a.txt") if call.name == "ftrace__funcgraph_exit"]
    assert [(call.labels["func"], call.ts - 10**9) for call in returns] == [
        ("inner", 5000),
        ("leaf", 30000),
        ("outer", 41000),
    ]


def test_text_that_cannot_show_interrupts_gets_a_warning():
    def warns(*bodies, flags=""):
        assert calls_of_text("".join(line(body, flags=flags) for body in bodies)).stderr == ""
        spans = kstrace("script", "-e", "span:thread", "trace.txt")
        return spans.stderr.count("look like those of the task that it interrupted")

    waking = "sched_waking: comm=a pid=3 prio=1 target_cpu=002"
    assert warns(waking, waking.replace("waking", "wakeup")) == 1
    assert kstrace("info", "trace.txt").stderr == ""
    assert "no flags that tell" not in calls_of_text(GRAPH).stderr
    assert "no flags that tell" in kstrace("function-profile", "trace.txt").stderr
    assert not warns(waking, flags=".....")
    assert not warns(waking, "local_timer_entry: vector=236", "local_timer_exit: vector=236")
    assert not warns(SWITCH.format("S").replace("prev_pid=7", "prev_pid=9"))


IP = f" {0x4010:16x} f(int (*)(char))+0x10 (/opt/a (deleted))"
DATA = f"{0x7000:16x} table+0x8 (/lib/b.so)"


@pytest.mark.parametrize(
    "columns, data",
    [
        (IP, None),
        (DATA + IP, (0x7000, "/lib/b.so")),
        (f"{DATA}\n\t{IP}\n", (0x7000, "/lib/b.so")),
        (f"{0x7000:16x} {0x68100142:16x} |OP LOAD|LVL L1 hit{31:16}{IP}{0x9000:16x}", None),
        (f"{IP} => {DATA}", None),
        (f"{IP} insn: 48 89 e5", None),
    ],
    ids=["default", "addr", "addr and callchain", "perf mem", "branch", "insn"],
)
def test_perfs_other_columns(columns, data):
    Path("a.txt").write_text(f"a 7 5.000001: 1 faults: {columns}\n")
    script = """
def process_event(event):
    sample = event["sample"]
    data = (sample["addr"], sample["addr_dso"]) if sample["addr"] else None
    print((sample["ip"], event["symbol"], event["dso"], data))
"""
    expected = 0x4010, "f(int (*)(char))", "/opt/a (deleted)", data
    assert run_script(script, "-i", "a.txt").lines == [repr(expected)]


def test_perfs_ip_after_a_tracepoint():
    plain = f"a 7 [000] 5.000001: sched:{SWITCH.format('D')}"
    read = calls_of_text(f"{plain} ffffffffa1b2510d __schedule+0x1 ([kernel.kallsyms])\n")
    assert read == calls_of_text(plain)
    assert read[0].fields["prev_state"] == 2


def test_inlined_frames():
    Path("a.txt").write_text(
        "a 7 5.000001: 1 cycles:\n\t12 f(int)+0x2 (inlined)\n"
        "\t12 g+0x2 (/a) (inlined)\n\t12 h+0x2 (/a)\n"
    )
    assert [text.strip() for text in kstrace("script", "a.txt").lines[1:4]] == [
        "12 f(int)+0x2 (/a) (inlined)",
        "12 g+0x2 (/a) (inlined)",
        "12 h+0x2 (/a)",
    ]


def test_a_dump_at_the_end_of_a_long_kernel_log():
    log = "[    0.123456] pci 0000:00:01.0: enabled\n" * 2000 + each_line(
        "[  812.000123] {}".format
    )
    for read in calls_of_text(log), calls("-i", "-", input=log.encode()):
        assert read == calls_of_text(CLEAN)
        assert "2000 lines are not events" in read.stderr


@pytest.mark.parametrize(
    "printed, handler",
    [
        ("probe:peek: (ffffffff81000010) n=3", "probe__peek"),
        ("probe:up: (ffffffff81000010 <- ffffffff81000020) n=3", "probe__up"),
        ("app:keep: n=3", "app__keep"),
        ("renamed: n=3", "unknown__renamed"),  # perf record -e app:keep/name=renamed/
    ],
)
def test_a_tracepoint_whose_name_could_be_a_counters(printed, handler):
    (call,) = calls_of_text(f"sh 7 [001] 5.000001: {printed}\n")
    assert (call.name, call.fields["n"]) == (handler, 3)


@pytest.mark.parametrize(
    "name",
    ["cycles:u:pp", "cycles:uX", "mem:0x1000:u", "mem:0x1000:rw", "mem:4096", "cpu/name=a:b1/"],
)
def test_a_counter_may_have_several_colons(name):
    (call,) = calls_of_text(f"sh 7 [001] 5.000001: 250 {name}: 1234 work+0x4 (/bin/sh)\n")
    assert (call.name, call.fields["period"]) == (name, 250)


def test_perf_callchains():
    (call,) = calls_of_text(
        "my app  7 [001]  5.000001:     250 cycles:u: \n"
        "\tffffffff81000010 work+0x10 ([kernel.kallsyms])\n"
        "\t            1234 ns::f(int, char)+0x4 (/opt/a (deleted))\n"
        "  a.cc:12\n"
        "\t               8 [unknown] ([unknown])\n\n"
    )
    assert (call.name, call.comm, call.fields["period"]) == ("cycles:u", "my app", 250)
    assert call.frames == [
        (0xFFFFFFFF81000010, "work", "[kernel.kallsyms]"),
        (0x1234, "ns::f(int, char)", "/opt/a (deleted)"),
        (8, None, None),
    ]


@pytest.mark.parametrize(
    ("binary", "is_kernel"),
    [
        ("/lib/modules/6.1.0/kernel/fs/xfs/xfs.ko", True),
        ("/lib/modules/6.1.0/kernel/fs/xfs/xfs.ko.zst", True),
        ("/usr/lib/debug/boot/vmlinux-6.1.0", True),
        ("bpf_prog_6deef7357e7b4530_filter", True),
        ("/data/app/org.koreader.launcher/lib/libluajit.so", False),
        ("/usr/lib/libapp.kotlin.so", False),
        ("/opt/vmlinux-tools/extract", False),
    ],
)
def test_a_binarys_name_tells_whether_it_is_the_kernels(binary, is_kernel):
    Path("a.txt").write_text(f"app 7 [001] 5.000001: 1 cycles:\n\t 1234 work+0x4 ({binary})\n")
    result = run_script("def process_event(sample): print(sample['sample']['cpumode'])", "a.txt")
    assert result.lines == ["1" if is_kernel else "2"]


def test_lines_out_of_order_are_sorted():
    text = line("a: n=2", "2.000000") + line("a: n=1", "1.000000") + line("a: n=3", "2.000000")
    assert [call.fields["n"] for call in calls_of_text(text)] == [1, 2, 3]


def test_instances_and_windows():
    text = "".join(
        f"{prefix:>7}{'sh':>16}-9 [000] {n}.000000: a: n={n}\n"
        for n, prefix in enumerate(["one: ", "", "other: ", "one: ", "one: "])
    )
    read = calls_of_text(text, "--instance", "one", "--time", "1,3.5")
    assert [(call.comm, call.fields["n"]) for call in read] == [("sh", 3)]


CLEAN = HEADER + lines(
    SWITCH.format("S"),
    "<stack trace>\n => schedule",
    "tracing_mark_write: B|9|draw",
    "mine: n=1 who=x",
    "workqueue_activate_work: work struct 00000000deadbeef function=flush ",
)


def each_line(change):
    return "".join(change(text) + "\n" for text in CLEAN.splitlines())


SAVED = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "adb's CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "byte order mark": "\ufeff" + CLEAN.removeprefix(HEADER),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "trimmed": each_line(str.strip),
    "padded": each_line("    {}  \t".format),
    "single spaces": each_line(lambda text: " ".join(text.split())),
    "quoted mail": each_line("> {}".format),
    "mail quoted twice": each_line(">> {}".format),
    "wrapped mail": CLEAN.replace("switch: ", "switch:\n").replace(" next_pid", "\nnext_pid"),
    "web page": CLEAN.replace("  ", "\xa0 "),
    "web page without plain spaces": CLEAN.replace(" ", "\xa0"),
    "grep --color": CLEAN.replace("mine", "\x1b[01;31m\x1b[Kmine\x1b[m\x1b[K"),
    "dmesg --color": each_line("\x1b[32m[  812.000123] \x1b[0m{}".format),
    "dmesg": each_line("[  812.000123] {}".format),
    "dmesg -r with callers": each_line("<0>[  812.000123][  T177] {}".format),
    "dmesg -T": each_line("[Sat Dec 26 20:34:54 2026] {}".format),
    "journal": each_line("Dec 26 20:34:54 box kernel: {}".format),
    "gzip": gzip.compress(CLEAN.encode()),
    "systrace": "<!DOCTYPE html>\n<script>var a = 1;</script>\n"
    '<script class="trace-data">\n{"json": 1}'
    f'</script>\n<script class="trace-data" type="application/text">\n{CLEAN}  </script>\n',
    "old systrace": '<html>\n<script>\nvar linuxPerfData = "\\\n'
    + each_line("{}\\n\\".format)
    + '\\n";\n</script>\n',
}


@pytest.mark.parametrize("way", SAVED)
def test_text_as_it_is_saved(way):
    read = calls_of_text(SAVED[way])
    assert (read, read.stderr) == (calls_of_text(CLEAN), "")
    assert [call.functions for call in read] == [["schedule"], [], [], []]


def test_greps_prefix_is_no_part_of_a_name():
    text = "".join(
        f"{prefix}{comm:>16}-{n} [000] 1.000000: a: n=1\n"
        for n, (prefix, comm) in enumerate([("12:", "sh"), ("a.txt-", "x: y"), ("", "a: b")], 1)
    )
    assert [call.comm for call in calls_of_text(text)] == ["sh", "x: y", "a: b"]


def test_a_markers_own_colours_and_spaces_stay():
    marker = "\x1b[31mred\xa0\xa9"
    assert fields_of(f"tracing_mark_write: {marker}")[0]["buf"] == marker + "\n"


def test_decorations_across_blocks():
    text = line("a: s=\xa9").replace(" ", "\x1b[1m\xa0") * 3000
    assert [call.fields for call in calls_of_text(text)] == [{"s": "\xa9"}] * 3000


def test_from_a_pipe():
    assert calls("-i", "-", input=CLEAN.encode()) == calls_of_text(CLEAN)


def test_other_lines_are_counted():
    read = calls_of_text(f"\nroot@box:~# cat trace\n{CLEAN}^C\n")
    assert read == calls_of_text(CLEAN)
    assert "trace.txt: 2 lines are not events; the first is line 2" in read.stderr


@pytest.mark.parametrize("body", [SWITCH.format("S"), "sys_close(fd: 12)"])
def test_a_truncated_line_is_damage(body):
    read = calls_of_text(lines(body, body, body[:-2]), status=3)
    assert len(read) == 2
    assert "line 3 was skipped: it is truncated" in read.stderr


def test_odd_lines_after_thousands_of_usual_ones():
    usual = ["sched_process_wait: comm=sh pid=1 prio=1"] * 5000
    odd = ["sched_process_wait: comm=s\nh pid=2 prio=1", "sched_process_wait: comm=sh pid=x prio=1"]
    read = calls_of_text(lines(*usual, *odd, usual[0]), status=3)
    assert [call.fields["comm"] for call in read[4999:]] == ["sh", "s\nh", "sh"]
    assert "line 5003 was skipped" in read.stderr and "not an event" not in read.stderr


@pytest.mark.parametrize(
    "text, reason",
    [
        (HEADER, "a trace's header, but no events"),
        (HEADER + "sh-9 a: n=1\n", "no events: line 3 is the first"),
        (CLEAN.replace("\n", "\r"), "its lines end in CR alone"),
        ("# ====\ra 7 5.000001: 1 cycles:\r", "its lines end in CR alone"),
        (HEADER + "sh-7 3d...1157479600006297: a: n=1\n", "no events: line 3"),
        ("Dear all,\nthe trace is attached.\n", "this is text"),
    ],
)
def test_text_without_events_is_refused(text, reason):
    assert reason in calls_of_text(text, status=1).stderr


@pytest.mark.parametrize("size", [61 << 10, 1 << 20])
def test_the_limit_on_a_line(size):
    read = calls_of_text(lines("a: n=1", "a: n=" + "x" * size, "a: n=3"), status=3)
    assert [call.fields["n"] for call in read] == [1, 3]
    assert "line 2 was skipped: the limit is 60 KiB" in read.stderr


def test_the_limit_on_a_line_of_a_page():
    trace = lines("a: n=1", "a: n=" + "x" * (61 << 10), "a: n=3")
    read = calls_of_text(f'<html>\n<script class="trace-data">\n{trace}</script>\n', status=3)
    assert [call.fields["n"] for call in read] == [1, 3]
    assert "line 4 was skipped" in read.stderr


def test_zeros_in_place_of_lines_are_damage():
    read = calls_of_text(lines("a: n=1", "a: n=" + "\0" * 512 + "7", "a: n=3"), status=3)
    assert [call.fields["n"] for call in read] == [1, 3]
    assert "line 2 was skipped, for a run of NUL bytes" in read.stderr


def test_the_limit_on_event_names():
    Path("many.txt").write_text(lines(*(f"e{n}: n=1" for n in range(8193))))
    assert "the limit is 8192 event names" in kstrace("info", "many.txt", status=1).stderr


def test_keys_above_the_limit_are_text():
    (fields,) = fields_of("a: " + " ".join(f"k{n}={n}" for n in range(66)))
    assert (len(fields), fields["k63"], fields["text"]) == (65, 63, "k64=64 k65=65")


def test_info():
    Path("a.txt").write_text("# entries-in-buffer/entries-written: 1/5   #P:8\n" + line("a: n=1"))
    assert "format        text\n" in kstrace("info", "a.txt").stdout
    info = json.loads(kstrace("info", "--json", "a.txt").stdout)
    assert (info["events"], info["first_ts"]) == (1, 10_000_001_000)


FORMAT = """\
name: move
ID: 900
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:u32 dev;\toffset:8;\tsize:4;\tsigned:0;
\tfield:u16 mode;\toffset:12;\tsize:2;\tsigned:0;
\tfield:s16 hidden;\toffset:14;\tsize:2;\tsigned:1;
\tfield:u8 peer[4];\toffset:16;\tsize:4;\tsigned:0;

print fmt: "%d:%-3d [%s] %c to %pI4", REC->dev >> 8, REC->dev & 255, \
__print_flags(REC->mode & 7, "|", { 1, "A" }, { 2, "AB" }), REC->mode & 8 ? 'y' : 'n', REC->peer
"""


def test_formats_from_a_copy_of_tracefs():
    Path("copy/events/robot/move").mkdir(parents=True)
    Path("copy/events/robot/move/format").write_text(FORMAT)
    for path in "copy", "copy/events":
        read = calls_of_text(line("move: 2:3   [A|AB|0x4] y to 10.0.0.1"), "--formats", path)
        assert read[0].name == "robot__move"
        assert read[0].fields == dict(dev=515, mode=15, hidden=0, peer=b"\x0a\0\0\1")
        assert "so they are 0 or empty: move.hidden\n" in read.stderr
    read = calls_of_text(line("move: dev=1"), "--formats", "copy")
    assert (read[0].name, read[0].fields) == ("robot__move", {"dev": 1})
    assert "do not fit --formats, and were read without it: move" in read.stderr


def copy_formats(**texts):
    for name, text in texts.items():
        Path("copy/robot", name).mkdir(parents=True)
        Path("copy/robot", name, "format").write_bytes(text.encode())


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + FORMAT, *(FORMAT.replace("\n", end) for end in ("\r", "\r\r\n", "  \n"))],
    ids=["byte order mark", "CR", "CR CR LF", "trailing blanks"],
)
def test_a_format_as_editors_save_it(text):
    copy_formats(move=text)
    (call,) = calls_of_text(line("move: 2:3   [A|AB|0x4] y to 10.0.0.1"), "--formats", "copy")
    assert (call.name, call.fields["dev"]) == ("robot__move", 515)


def test_an_unusable_format_matters_if_the_text_has_its_event():
    copy_formats(move=FORMAT, stop="", turn="")
    stderr = calls_of_text(line("stop: n=10"), "--formats", "copy").stderr
    assert "is empty or malformed, so they were read without it: stop\n" in stderr


@pytest.mark.parametrize(
    "path, reason",
    [(".", "has no event formats"), ("trace.txt", "no event formats"), ("x", "cannot open x")],
)
def test_unusable_formats(path, reason):
    assert reason in calls_of_text(CLEAN, "--formats", path, status=1).stderr


@pytest.mark.parametrize(
    ("header", "name"),
    [("", "syscall(61)"), ("# arch : x86_64\n", "wait4"), ("# arch : aarch64\r\n", "getdents64")],
)
def test_system_calls_without_an_architecture_get_a_hint(header, name):
    calls = line("sys_enter: NR 61 (0, 0, 0, 0, 0, 0)") + line("sys_exit: NR 61 = 0")
    Path("a.txt").write_text(header + calls)
    result = kstrace("syscall-latency", "--json", "a.txt")
    assert [row["syscall"] for row in json.loads(result.stdout)["syscalls"]] == [name]
    assert ('put a line such as "# arch : x86_64"' in result.stderr) == (not header)


@pytest.mark.parametrize("layout, warns", [("trace-cmd", True), ("ftrace", True), ("perf", False)])
def test_stacks_without_binaries_under_samples_with_them_get_a_warning(layout, warns):
    Path("perf.txt").write_text(
        "app 7 [000] 5.000001: 1 cycles:\n\t1234 leaf+0x4 (/app)\n\t2234 main+0x4 (/app)\n\n"
    )
    Path("again.txt").write_text(kstrace("script", "--format", layout, "perf.txt").stdout)
    assert ("a function can count as two" in kstrace("profile", "again.txt").stderr) == warns
