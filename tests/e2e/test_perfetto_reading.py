"""Perfetto traces as input."""

import gzip
import json
from collections import Counter, defaultdict

import pytest
from support import pftrace
from support.databases import signed
from support.handlers import dump
from support.perfetto import perfetto_sql
from support.pftrace import bundle, compact_sched, event, generic, marker, packet, write
from support.recordings import recording
from support.runner import kstrace, run_script, within
from support.spans import spans

ANDROID = "android-startup.pftrace"


def rows(result):
    return [(e.ts, e.cpu, e.pid, e.name, e.fields) for e in result.events]


def test_typed_events_have_the_kernels_fields_in_its_order():
    trace = write(
        bundle(
            2,
            event(10, 5, 20, {1: "new", 2: 6, 3: -1, 5: 3}),
            event(20, 5, 329, {1: 257, 2: [2**64 - 100, 2, 3, 4, 5, 6]}),
            event(30, 5, 326, {1: "app", 2: -900, 3: 6}),
            event(40, 5, 45, {1: 0x10010300, 2: 8, 3: 16, 4: 8192, 5: "WS", 6: "dd", 7: ""}),
        )
    )
    fields = [list(e.fields.items()) for e in dump(trace).events]
    assert fields[0] == [("comm", "new"), ("pid", 6), ("prio", -1), ("target_cpu", 3)]
    assert fields[1] == [("id", 257), ("args", [2**64 - 100, 2, 3, 4, 5, 6])]
    assert fields[2] == [("pid", 6), ("comm", "app"), ("oom_score_adj", -900)]
    # The recorder wrote makedev(259, 65536).
    assert fields[3][:3] == [("dev", 259 << 20 | 65536), ("sector", 8), ("nr_sector", 16)]


def test_an_old_kernels_extra_field_and_task_states():
    switch = {1: "a", 2: 1, 3: 120, 4: 0x82, 5: "b", 6: 2, 7: 120}
    events = bundle(0, event(1, 1, 17, {1: "b", 2: 2, 3: 9, 4: 1, 5: 0}), event(2, 1, 4, switch))
    old = dump(write(pftrace.system_info("4.9.3"), events), text=True).events
    assert list(old[0].fields) == ["comm", "pid", "prio", "success", "target_cpu"]
    assert "prev_state=D|K " in old[1].text
    new = dump(write(pftrace.system_info("4.14.0"), events), text=True).events
    assert "prev_state=D|I " in new[1].text


def test_a_name_longer_than_the_kernels_is_kept():
    trace = write(bundle(0, event(1, 1, 20, {1: "n" * 40, 2: 6, 3: 1, 5: 3})))
    assert dump(trace).events[0].fields["comm"] == "n" * 40


def test_generic_events_get_their_system_from_the_configuration():
    config = packet({33: {2: {1: {1: "linux.ftrace", 100: {1: ["gpu/job", "mali/*"]}}}}})
    trace = write(
        config,
        bundle(
            0,
            generic(1, 9, "job", id=-4, address=2**63, name="é"),
            generic(2, 9, "job", name="b", id=1),
            generic(3, 9, "kvm_entry", vcpu=1),
            generic(4, 9, "mali_pm", on=1),
            generic(5, 9, "odd"),
        ),
    )
    assert [row[3:] for row in rows(dump(trace))] == [
        ("gpu:job", {"id": -4, "address": 2**63, "name": "é"}),
        ("gpu:job", {"id": 1, "address": 0, "name": "b"}),
        ("kvm:kvm_entry", {"vcpu": 1}),
        ("mali:mali_pm", {"on": 1}),
        ("unknown:odd", {}),
    ]


def test_a_descriptor_may_follow_its_events():
    descriptor = {1: "tick", 2: [{1: "step", 3: 1, 5: 3}, {1: "who", 3: 2, 5: 9}]}
    trace = write(
        bundle(0, event(1, 9, 65540, {1: -2, 2: "me"})),
        bundle(1, more={11: {1: 65540, 2: descriptor, 3: "demo"}}),
    )
    assert rows(dump(trace)) == [(1, 0, 9, "demo:tick", {"step": -2, "who": "me"})]


def test_compact_events_take_their_task_from_the_switch_before():
    scheduler = compact_sched(
        [(10, 0, 5, 110, "five"), (40, 2, 0, 120, "swapper/1"), (50, 0, 6, 100, "six")],
        [(5, 5, 1, 110, "five"), (20, 6, 3, 100, "six")],
    )
    rename = event(30, 5, 236, {1: 5, 2: "five", 3: "renamed", 4: 0})
    result = dump(write(bundle(1, rename, more={4: scheduler})), "-e", "sched:*")
    assert [(e.ts, e.pid, *e.fields.values()) for e in result.events] == [
        (20, 5, "six", 6, 100, 3),
        (40, 5, "renamed", 5, 110, 2, "swapper/1", 0, 120),
        (50, 0, "swapper/1", 0, 120, 0, "six", 6, 100),
    ]
    assert "2 scheduler events are skipped" in result.stderr


def test_skipped_compact_events_are_reported_for_a_window_too():
    scheduler = compact_sched([(n * 10**9, 1, n, 120, "a") for n in (1, 2, 9)])
    result = kstrace("script", "--time", "0,3", write(bundle(0, more={4: scheduler})))
    assert len(result.lines) == 1
    assert "1 scheduler events are skipped" in result.stderr


def test_after_a_loss_the_running_task_is_not_guessed():
    first = compact_sched([(10, 0, 5, 120, "a"), (20, 1, 6, 120, "b")])
    second = compact_sched([(70, 1, 8, 120, "d"), (80, 1, 9, 120, "e")])
    result = dump(write(bundle(0, more={4: first}), bundle(0, more={3: 1, 4: second})))
    assert [(e.ts, e.pid) for e in result.events] == [(20, 5), (80, 8)]
    assert result.losses == [(0, None, 70)]


def test_a_dropped_packet_is_a_loss_on_every_cpu_unless_it_is_the_first():
    trace = write(
        bundle(0, marker(1, 1, "a"), beside={42: 1}),
        bundle(1, marker(2, 1, "b")),
        bundle(0, marker(3, 1, "c"), beside={42: 1}),
        bundle(1, marker(4, 1, "d")),
    )
    assert dump(trace).losses == [(0, None, 3), (1, None, 4)]


def test_events_come_in_time_order():
    trace = write(
        bundle(1, marker(50, 1, "x"), marker(90, 1, "x")),
        bundle(0, marker(60, 1, "x"), marker(50, 1, "x")),
        bundle(1, marker(10, 1, "x"), marker(70, 1, "x")),
        bundle(0, marker(20, 1, "x"), sequence=2),
    )
    assert [(e.ts, e.cpu) for e in dump(trace).events] == [
        *((10, 1), (20, 0), (50, 0), (50, 1), (60, 0), (70, 1), (90, 1))
    ]
    assert len(dump(trace, "--time", "0.000000020,0.000000060").events) == 4


def test_pid_selects_the_first_wait_of_a_listed_thread():
    events = bundle(
        0,
        event(10, 0, 20, {1: "worker", 2: 8, 3: 120, 5: 0}),
        event(30, 0, 4, {1: "swapper/0", 2: 0, 3: 120, 4: 0, 5: "worker", 6: 8, 7: 120}),
        event(60, 8, 4, {1: "worker", 2: 8, 3: 120, 4: 1, 5: "swapper/0", 6: 0, 7: 120}),
    )
    trace = write(events, packet({2: {2: {1: 8, 2: "worker", 3: 7}}}))
    found = [(span["state"], span["duration"]) for span in spans("thread", trace, "--pid=7")]
    assert found == [("runnable", 20), ("running", 30)]
    assert "no process ids" not in kstrace("script", "--pid=7", trace).stderr
    assert "no process ids" in kstrace("script", "--pid=7", write(events)).stderr


def test_threads_have_names_and_processes():
    tree = {1: {1: 7, 3: ["/bin/server", "-v"]}, 2: {1: 8, 2: "worker", 3: 7}}
    events = [
        *(marker(1, 7, "x"), marker(2, 8, "x")),
        event(3, 8, 235, {1: 9, 2: "child", 3: 0x10000, 4: 0}),
        *(marker(4, 9, "x"), marker(5, 10, "x")),
    ]
    trace = write(bundle(0, *events), packet({2: tree}))
    names = [e.comm for e in dump(trace, "-e", "print").events]
    assert names == ["server", "worker", "child", "<...>"]
    assert [e.pid for e in dump(trace, "-e", "print", "--pid", "7").events] == [7, 8, 9]


def test_the_id_of_a_function_holds_until_the_names_are_cleared():
    def work(time, name=None):
        names = {12: {26: {1: 1, 2: name}}, 13: 1} if name else {}
        return bundle(time % 2, event(time, 1, 58, {1: 0xABC, 2: 1}), beside=names)

    script = "def workqueue__workqueue_execute_start(event): print(event.label('function'))"
    trace = write(work(4, "flush"), work(3), work(1, "reap"))
    assert run_script(script, trace).lines == ["reap", "flush", "flush"]


def test_spans_are_made_of_its_events():
    trace = write(pftrace.system_info(), *pftrace.varied_packets(1))
    found = spans("marker", trace)
    assert [(s["name"], s["start"], s["duration"], s["comm"]) for s in found] == [
        ("work", 1010, 50, "worker"),
        ("work", 2010, 50, "worker"),
    ]
    assert {s["name"] for s in spans("syscall", trace)} == {"write"}


@pytest.mark.parametrize("way", ["zlib", "zstd", "gzip", "pipe"])
def test_compressed_or_piped(way):
    packets = pftrace.varied_packets()
    expected = rows(dump(write(*packets)))
    assert len(expected) == 6 * 9 - 2
    if way == "pipe":
        result = dump("-i", "-", input=b"".join(packets))
    elif way == "gzip":
        result = dump(write(gzip.compress(b"".join(packets))))
    else:
        first = pftrace.compressed(*packets[:5], algorithm=way)
        result = dump(write(first, packets[5], pftrace.compressed(*packets[6:], algorithm=way)))
    assert rows(result) == expected


def test_what_is_skipped_is_named_once():
    unknown = [event(n, 1, 27 + n % 2, {1: 1}) for n in range(5)]
    trace = write(
        *(packet({11: {9: 1}}), packet({39: {}}), packet({11: {9: 2}})),
        bundle(0, *unknown, marker(9, 1, "x")),
        bundle(0, marker(10, 1, "x"), beside={98: 7}),
    )
    result = dump(trace)
    assert len(result.events) == 1
    skipped, uncovered = result.stderr.splitlines()
    assert skipped.endswith("skips: track events, Android's log, data of other machines")
    assert "5 events" in uncovered and "3 of number 27, 2 of number 28" in uncovered


def test_a_trace_without_ftrace_is_refused():
    run = kstrace("info", write(packet({11: {9: 1}})), status=1)
    assert "no ftrace events or samples, only track events" in run.stderr


def test_the_first_packet_may_be_large():
    trace = write(packet({39: bytes(100_000)}), bundle(0, marker(1, 1, "x")))
    assert len(dump(trace).events) == 1


def test_a_text_that_begins_with_a_newline_is_not_taken_for_one():
    run = kstrace("info", write(b"\n" + b" x" * 200), status=1)
    assert "packet" not in run.stderr


def test_truncation_keeps_the_whole_packets():
    first, second = bundle(0, marker(1, 1, "x")), bundle(0, marker(2, 1, "x"))
    result = dump(write(first, second[:-3]), status=3)
    assert len(result.events) == 1
    assert f"truncated: the file ends inside the packet at byte {len(first)}" in result.stderr


DAMAGE = {
    "are no packets": bytes(100),
    "an event is malformed": bundle(0, {2: 1, 3: {2: "no time"}}),
    "differ in length": bundle(0, more={4: {**compact_sched([(5, 0, 1, 1, "a")]), 3: b""}}),
    "no CPU below": bundle(2**40, marker(5, 1, "x")),
    "compressed twice": pftrace.compressed(pftrace.compressed(bundle(0))),
    "zlib": pftrace.field(1, {50: b"not deflated"}),
    "does not fit the field prio": bundle(0, event(5, 1, 20, {1: "a", 2: 1, 3: 2**40, 5: 0})),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_reading_goes_on_after_damage(message):
    trace = write(bundle(0, marker(1, 1, "x")), DAMAGE[message], bundle(0, marker(9, 1, "x")))
    result = dump(trace, status=3)
    assert message in result.stderr
    assert [e.ts for e in result.events] == [1, 9]
    assert [(cpu, time) for cpu, _, time in result.losses] == [(0, 9)]


def test_a_packet_past_the_limit_is_skipped():
    huge = packet({39: bytes(33 << 20)})
    for packets, message in (huge, "limit of 32 MiB"), (pftrace.compressed(huge), "more than"):
        trace = write(bundle(0, marker(1, 1, "x")), packets, bundle(0, marker(9, 1, "x")))
        result = dump(trace, status=3)
        assert message in result.stderr and len(result.events) == 2


def test_too_many_types_or_too_much_disorder():
    types = (bundle(0, event(n, 1, 1000 + n, {})) for n in range(8193))
    assert "the limit is 8192 types" in kstrace("info", write(*types), status=3).stderr
    backwards = (bundle(0, marker(70_000 - n, 1, "x")) for n in range(65_537))
    assert "more than 65536 sorted pieces" in kstrace("info", write(*backwards), status=1).stderr


def test_one_cpu_after_the_other_needs_no_more_memory():
    """Sorting it in memory would take more than the limit."""
    text = "x" * 60_000
    with open("big.pftrace", "wb") as file:
        for cpu in range(2):
            file.writelines(bundle(cpu, marker(2 * n + cpu, 1, text)) for n in range(2000))
    run = kstrace("info", "--json", "big.pftrace", **within(200 << 20))
    assert json.loads(run.stdout)["events"] == 4000


def test_android_has_the_events_and_values_of_perfettos_own_table():
    trace = recording(ANDROID)
    table = perfetto_sql(
        trace,
        """SELECT e.id, ts, cpu, tid, e.name, key, hex(coalesce(string_value, int_value))
        FROM ftrace_event e JOIN thread USING (utid) JOIN args USING (arg_set_id)""",
    )
    theirs = defaultdict(dict)
    for *head, key, value in table:
        theirs[tuple(head)][key] = value

    def row(time, cpu, tid, name, fields):
        # Perfetto has one idle task (0 in hex), with the name that any CPU gave it last.
        if fields.get("prev_pid") == 30:
            del fields["prev_comm"]
        fields.pop("ip", None)
        return time, cpu, tid, name.removeprefix("dpu_"), tuple(sorted(fields.items()))

    def hexadecimal(value):
        stored = signed(value) if isinstance(value, int) else value
        digits = str(stored).encode(errors="surrogateescape").hex().upper()
        return int(digits) if digits.isdigit() else digits

    expected = Counter(row(*head[1:], fields) for head, fields in theirs.items())
    found = Counter(
        row(*where, name.partition(":")[2], {k: hexadecimal(v) for k, v in fields.items()})
        for *where, name, fields in rows(dump(trace))
    )
    assert sum(found.values()) == 60598
    assert list(found - expected)[:3] == list(expected - found)[:3] == []
