"""An analysis names the cause if an event lacks its fields, or a baseline its names."""

from pathlib import Path

import pytest
from support.runner import kstrace, run_script


def write(name, *bodies, header=""):
    lines = (f"  sh-9 [001] ..... 10.{n:06}: {body}\n" for n, body in enumerate(bodies))
    Path(name).write_text(header + "".join(lines))
    return name


@pytest.mark.parametrize(
    "command, body, lacking",
    [
        ("wakeup-latency", "sched_waking: odd=1", "pid, prio, comm"),
        ("wakeup-latency", "sched_wakeup: odd=1 pid=x prio=1 comm=a", "pid as a number"),
        ("wakeup-latency", "sched_migrate_task: odd=1 pid=1", "orig_cpu"),
        ("critical-path --tid 9", "sched_switch: odd=1", "prev_pid"),
        ("critical-path --tid 9", "block_rq_complete: odd=1", "dev"),
        ("flame --off-cpu", "sched_switch: odd=1 prev_pid=1", "prev_state"),
        ("irq-latency", "softirq_raise: odd=1", "vec"),
        ("packet-drops", "kfree_skb: odd=1", "location, protocol"),
        ("page-faults", "page_fault_kernel: odd=1", "ip"),
    ],
)
def test_an_event_with_other_fields(command, body, lacking):
    run = kstrace(*command.split(), write("a.txt", body), status=1)
    (message,) = run.stderr.splitlines()
    event = body.partition(":")[0]
    assert f":{event} lacks fields that this analysis needs: {lacking}. " in message
    assert "In this trace it has odd" in message


@pytest.mark.parametrize(
    "command, body, field",
    [
        ("threads", "sched_switch: odd=1", "prev_pid"),
        ("cpus", "sched_switch: odd=1", "prev_pid"),
        ("block-latency", "block_rq_issue: odd=1", "dev"),
        ("irq-latency", "irq_handler_entry: odd=1", "irq"),
        ("lock-contention", "contention_begin: odd=1", "lock_addr"),
        ("syscall-latency", "sys_enter: odd=1", "id"),
        ("workqueue-latency", "workqueue_execute_start: odd=1", "work"),
    ],
)
def test_a_span_whose_events_have_other_fields(command, body, field):
    said = kstrace(command, write("a.txt", body), status=1).stderr
    assert f":{body.partition(':')[0]} without the fields" in said and "--formats" in said
    assert f"such as {field}," in said and "To record" not in said


def test_a_script_learns_which_events_gave_no_spans():
    source = """
        import kstrace
        trace = kstrace.current()
        print(trace.unpairable_events)
        list(trace.events("span:thread"))
        print(trace.unpairable_events)
    """
    path = write("a.txt", "sched_switch: odd=1", "block_rq_issue: odd=1")
    assert run_script(source, path).lines == ["[]", "['sched:sched_switch']"]


def test_a_script_gets_the_fields_of_an_event_in_each_input():
    source = """
        import kstrace
        for event in "sched:sched_switch", "sched:absent":
            print([fields[-1].name for fields in kstrace.current().formats_of(event)])
    """
    first, second = write("a.txt", "sched_switch: odd=1"), write("b.txt", "sched_switch: even=2")
    assert run_script(source, "-i", first, "-i", second).lines == ["['odd', 'even']", "[]"]


def test_system_calls_with_names_and_without():
    call = "sys_enter: NR 61 (0, 0, 0, 0, 0, 0)", "sys_exit: NR 61 = 0"
    named, numbered = write("a.txt", *call, header="# arch : x86_64\n"), write("b.txt", *call)

    def messages(trace, baseline):
        return kstrace("syscall-latency", trace, "--baseline", baseline).stderr

    assert "calls of the baseline have only numbers" in messages(named, numbered)
    assert "calls of the trace have only numbers" in messages(numbered, named)
    assert "matches" not in messages(named, named) + messages(numbered, numbered)
