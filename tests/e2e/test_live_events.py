"""Live mode's order, losses, names, stacks and ticks, from pages that the test writes."""

import ast
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import events, runner
from support.events import TICK

LOG = """
    def test__tick(n, common_cpu):
        print((n, common_cpu))
    def trace_lost(cpu, count, ts):
        print(("lost", cpu, count))
"""
ONCE = ("-e", "test:tick", "--", "true")


def parsed(result):
    return [ast.literal_eval(line) for line in result.lines]


def ticks(*numbers):
    return [(1000 + n, TICK(n=n)) for n in numbers]


def test_cpus_are_merged_by_time_over_many_pages(tracefs):
    cpu_of = [n * n // 7 % 3 for n in range(20000)]
    for cpu in range(3):
        tracefs.add(cpu, ticks(*(n for n, own in enumerate(cpu_of) if own == cpu)))
    assert parsed(tracefs.run_script(LOG, *ONCE)) == list(enumerate(cpu_of))


def test_the_lower_cpu_wins_a_tie(tracefs):
    for cpu in (2, 0, 1):
        tracefs.add(cpu, ticks(5))
    assert parsed(tracefs.run_script(LOG, *ONCE)) == [(5, 0), (5, 1), (5, 2)]


def test_an_event_reaches_a_pipe_while_all_else_is_quiet(tracefs):
    process = tracefs.start("-s", runner.write_script(LOG), "-e", "tick")
    tracefs.add(1, [(time.monotonic_ns(), TICK(n=1))])
    assert process.stdout.readline() == b"(1, 1)\n"
    process.send_signal(signal.SIGINT)
    runner.finish(process)


def test_an_event_waits_for_older_ones_of_other_cpus(tracefs):
    future = time.monotonic_ns() + 3600 * 10**9
    tracefs.add(0, [(1000, TICK(n=0)), (future, TICK(n=2))])
    process = tracefs.start("-s", runner.write_script(LOG), "-e", "tick")
    assert process.stdout.readline() == b"(0, 0)\n"
    tracefs.add(1, [(time.monotonic_ns(), TICK(n=1))])
    assert process.stdout.readline() == b"(1, 1)\n"
    process.send_signal(signal.SIGINT)
    assert parsed(runner.finish(process)) == [(2, 0)]


def test_an_event_that_comes_too_late_is_delivered_with_a_warning(tracefs):
    tracefs.add(0, ticks(9))
    process = tracefs.start("-s", runner.write_script(LOG), "-e", "tick")
    assert process.stdout.readline() == b"(9, 0)\n"
    tracefs.add(1, ticks(1))
    process.send_signal(signal.SIGINT)
    result = runner.finish(process)
    assert parsed(result) == [(1, 1)]
    assert "1 event(s) came after later ones" in result.stderr


@pytest.mark.parametrize(
    "stored, overrun, reported",
    [
        ([7, 3], 10, [7, 3]),
        ([7, None], 10, [7, 3]),
        # The statistics are ahead of the pages: the first gap takes what the second lost.
        ([None, 3], 10, [10, None]),
    ],
)
def test_a_gap_without_a_count_gets_it_from_the_statistics(tracefs, stored, overrun, reported):
    tracefs.set_overrun(2, overrun)
    expected = []
    for n, (count, shown) in enumerate(zip(stored, reported)):
        tracefs.add(2, ticks(n), lost=count)
        expected += [("lost", 2, shown), (n, 2)]
    assert parsed(tracefs.run_script(LOG, *ONCE)) == expected


def test_losses_that_no_page_tells_of_come_last(tracefs):
    tracefs.set_overrun(0, 4)
    tracefs.add(0, ticks(1))
    tracefs.add(1, ticks(2))
    assert parsed(tracefs.run_script(LOG, *ONCE)) == [(1, 0), (2, 1), ("lost", 0, 4)]


def test_without_trace_lost_the_user_hears_of_losses(tracefs):
    tracefs.set_overrun(0, 41)
    tracefs.add(0, ticks(1), lost=None)
    assert "lost 41 events" in tracefs.run_script("def test__tick(n): pass", *ONCE).stderr


def test_a_bad_page_is_damage_and_the_next_is_read(tracefs):
    tracefs.add_bytes(0, b"\xff" * 4096)
    tracefs.add(0, ticks(1))
    result = tracefs.run_script(LOG, *ONCE, status=3)
    assert parsed(result) == [("lost", 0, None), (1, 0)]
    assert "a page of CPU 0" in result.stderr


def test_kept_events_outlive_their_pages_and_the_instance(tracefs):
    tracefs.add(0, ticks(*range(5000)))
    script = """
        kept = []
        def test__tick(event): kept.append(event)
        def trace_end(): print([event.n for event in kept])
    """
    assert parsed(tracefs.run_script(script, *ONCE)) == [list(range(5000))]


def test_names_come_from_proc_and_then_from_renames_that_were_not_asked_for(tracefs):
    pid, name = os.getpid(), Path("/proc/self/comm").read_text()[:-1]
    rename = events.TASK_RENAME(pid=pid, oldcomm=name, newcomm=b"new\xff")
    tracefs.add(0, [(1, TICK()), (2, rename), (3, TICK())], pid=pid)
    script = "def trace_unhandled(name, context, fields): print(repr(fields['common_comm']))"
    assert parsed(tracefs.run_script(script, *ONCE)) == [name, "new\\xff"]


def test_a_task_whose_birth_was_not_seen_is_looked_up(tracefs):
    script = runner.write_script("def test__tick(common_comm): print(common_comm)")
    tracefs.add(0, ticks(0))
    process = tracefs.start("-s", script, "-e", "tick")
    assert process.stdout.readline() == b"swapper\n"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as newcomer:
        newcomer.stdin.write(b"\n")
        newcomer.stdin.flush()
        newcomer.stdout.readline()
        tracefs.add(0, ticks(1), pid=newcomer.pid)
        process.send_signal(signal.SIGINT)
        assert runner.finish(process).lines == ["cat"]


def test_a_stack_on_the_next_page_becomes_the_callchain(tracefs):
    Path("kallsyms").write_text("1000 T inner\n2000 T outer\n3000 T last\n")
    tracefs.add(0, ticks(1))
    tracefs.add(0, [(1002, events.kernel_stack(0x1004, 0x2008))])
    script = "def test__tick(common_callchain): print([f['sym']['name'] for f in common_callchain])"
    result = tracefs.run_script(script, "--stacks", "--kallsyms", "kallsyms", *ONCE)
    assert parsed(result) == [["inner", "outer"]]
    assert tracefs.setting("options/stacktrace") == "1"


def test_trace_interval_is_called_between_the_events_around_it(tracefs):
    tracefs.add(0, [(1, TICK(n=1)), (time.monotonic_ns() + 3600 * 10**9, TICK(n=2))])
    script = runner.write_script(LOG + "    def trace_interval(): print(None)")
    process = tracefs.start("-s", script, "-e", "tick", "--interval", "10ms", bufsize=0)
    assert [process.stdout.readline() for _ in range(4)] == [b"(1, 0)\n"] + [b"None\n"] * 3
    process.send_signal(signal.SIGINT)
    *between, last = parsed(runner.finish(process))
    assert last == (2, 0) and not any(between)


def test_a_quiet_run_sleeps_between_its_rounds(tracefs):
    script = """
        import time
        def reads(): return int(open("/proc/self/io").read().split()[5])
        def trace_begin():
            global began
            began = time.monotonic(), reads()
        def trace_interval():
            global began
            now = time.monotonic(), reads()
            print((now[0] - began[0], now[1] - began[1]))
            began = now
    """
    if not os.path.exists("/proc/self/io"):
        pytest.skip("this kernel does not count a process's reads")
    result = tracefs.run_script(script, "-e", "tick", "--interval", "0.2", "--duration", "0.4")
    seconds, reads = parsed(result)[1]
    assert reads <= 3 * (seconds / 0.02 + 10)  # three CPUs, a round in 20 ms


def test_what_a_slow_script_has_not_taken_stays_in_the_kernel(tracefs):
    tracefs.add(0, ticks(*range(255)))
    page = (tracefs.instance / "per_cpu/cpu0/trace_pipe_raw").read_bytes()
    tracefs.add_bytes(0, page * 2000)
    script = """
        import glob, os, time
        def test__tick(n):
            time.sleep(0.5)
            for link in glob.glob("/proc/self/fd/*"):
                if os.path.realpath(link).endswith("cpu0/trace_pipe_raw"):
                    print(os.lseek(int(os.path.basename(link)), 0, os.SEEK_CUR))
            raise SystemExit
    """
    (position,) = parsed(tracefs.run_script(script, "-e", "tick"))
    assert len(page) == 4096 and position < 300 * len(page)


def test_without_a_script_the_events_are_printed(tracefs):
    tracefs.add(1, ticks(42))
    (line,) = tracefs.run(*ONCE).lines
    assert "[001]" in line and line.endswith("n=42")


def test_a_script_can_read_the_trace_itself_but_only_once(tracefs):
    tracefs.add(0, ticks(1, 2))
    script = """
        import kstrace
        print([event.n for event in kstrace.current().events()])
        try:
            list(kstrace.current().events())
        except kstrace.Error as error:
            print(repr(str(error)))
    """
    lines = parsed(tracefs.run_script(script, *ONCE))
    assert lines == [[1, 2], "a live trace can be read only once"]


def test_the_header_describes_this_machine(tracefs):
    script = "def trace_header(info): print((info['format'], info['kernel'], info['cpus']))"
    assert parsed(tracefs.run_script(script, *ONCE)) == [("live", os.uname().release, 3)]
