"""What live mode asks of tracefs, how it ends, and what it says when it cannot start."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from support import runner
from support.events import TICK
from support.tracefs import Tracefs

BRIEFLY = ("--duration", "1ms")
STATUS = """
    def test__tick(n): print(n)
    def trace_end(): print(perf_script_context.status)
"""


def enabled(tracefs):
    switches = tracefs.instance.glob("events/*/*/enable")
    return {switch.parent.name for switch in switches if switch.read_text() == "1"}


def test_only_the_named_events_and_those_that_name_tasks_are_enabled(tracefs):
    tracefs.run("-e", "sched:*waking,print", *BRIEFLY)
    assert enabled(tracefs) == {"sched_waking", "task_rename"}
    assert tracefs.setting("tracing_on") == "010"
    assert tracefs.setting("trace_clock") == "mono"
    assert tracefs.is_clean()


@pytest.mark.parametrize("given, kb", [("8", "8"), ("512K", "512"), ("1.5m", "1536")])
def test_buffer_size(tracefs, given, kb):
    tracefs.run("-e", "tick", "--buffer-size", given, *BRIEFLY)
    assert tracefs.setting("buffer_size_kb") == kb


def test_cpus_become_a_mask_of_several_words(shim):
    tracefs = Tracefs(shim, cpus=40)
    tracefs.run("-e", "tick", "-C", "0,4-5,33", *BRIEFLY)
    assert tracefs.setting("tracing_cpumask") == "2,00000031"


def test_the_filter_goes_to_the_kernel_but_not_for_names(tracefs):
    tracefs.run("-e", "sched_waking,task_rename", "--filter", "pid > 1", *BRIEFLY)
    assert tracefs.setting("events/sched/sched_waking/filter") == "(pid > 1)"
    assert tracefs.setting("events/task/task_rename/filter") == ""


def test_a_filter_that_the_kernel_refuses_still_holds(tracefs):
    (tracefs.instance / "events/test/tick/filter").unlink()
    tracefs.add(0, [(n, TICK(n=n)) for n in (1, 2, 3)])
    result = tracefs.run_script(STATUS, "-e", "tick", "--filter", "n != 2", *BRIEFLY)
    assert result.lines == ["1", "3", "done"]
    assert "the kernel refuses the filter for test:tick" in result.stderr


def test_a_command_is_traced_with_its_children_and_finds_the_instance(tracefs):
    result = tracefs.run("-e", "tick", "--", "sh", "-c", 'echo $$; ls "$KSTRACE_INSTANCE"')
    assert tracefs.setting("set_event_pid").split() == result.lines[:1]
    assert tracefs.setting("options/event-fork") == "1"
    assert "tracing_on" in result.lines


def test_a_command_inherits_neither_our_files_nor_our_signal_settings(tracefs):
    probe = ("sh", "-c", "ls /proc/$$/fd; grep -E '^Sig(Ign|Blk)' /proc/self/status")
    alone = subprocess.check_output(probe, text=True, stdin=subprocess.DEVNULL)
    assert tracefs.run_script("", "-e", "tick", "--", *probe).stdout == alone


def test_with_all_tasks_only_our_own_threads_are_left_out(tracefs):
    result = tracefs.run("-e", "tick", "-a", "--", "sh", "-c", "ls /proc/$PPID/task")
    assert set(result.lines) <= set(tracefs.setting("set_event_notrace_pid").split())
    assert len(result.lines) >= 3
    assert tracefs.setting("set_event_pid") == ""
    assert tracefs.setting("options/event-fork") == "0"


def test_trace_self(tracefs):
    tracefs.run("-e", "tick", "--trace-self", *BRIEFLY)
    assert tracefs.setting("set_event_notrace_pid") == ""


@pytest.mark.parametrize("option", ["--pid", "--tid"])
def test_pid_takes_every_thread_and_tid_one(tracefs, option):
    is_over = threading.Event()
    thread = threading.Thread(target=is_over.wait, daemon=True)
    thread.start()
    tracefs.run("-e", "tick", option, os.getpid(), *BRIEFLY)
    is_over.set()
    chosen = set(map(int, tracefs.setting("set_event_pid").split()))
    assert os.getpid() in chosen
    assert (thread.native_id in chosen) == (option == "--pid")


def test_arg_goes_to_the_script_and_the_rest_to_the_command(tracefs):
    script = "import sys; print(sys.argv[1:], flush=True)"
    result = tracefs.run_script(
        script, "-e", "tick", "--arg", "--top", "--arg=5", "--", "echo", "x"
    )
    assert result.lines == ["['--top', '5']", "x"]


def test_a_failed_command_is_a_warning(tracefs):
    assert "sh ended with status 7" in tracefs.run("-e", "tick", "--", "sh", "-c", "exit 7").stderr


def test_a_command_that_outlasts_the_duration_is_ended(tracefs):
    tracefs.run("-e", "tick", "--duration", "0.1", "--", "sleep", "1000")
    assert not Path("/proc", tracefs.setting("set_event_pid").strip()).exists()


def test_the_command_does_not_run_if_the_script_is_broken(tracefs):
    tracefs.run_script("def broken(", "-e", "tick", "--", "touch", "ran", status=1)
    assert not Path("ran").exists()
    assert tracefs.is_clean()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_is_the_normal_end_after_all_events(tracefs, number):
    process = tracefs.start("-s", runner.write_script(STATUS), "-e", "tick")
    tracefs.add(0, [(time.monotonic_ns() + 3600 * 10**9, TICK(n=1))])
    process.send_signal(number)
    assert runner.finish(process).lines == ["1", "done"]
    assert tracefs.is_clean()


def signal_until_it_ends(process):
    for _ in range(200):
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(0.5)
    process.kill()


def test_a_second_signal_drops_the_events_that_wait(tracefs):
    script = """
        import time
        def test__tick(n): time.sleep(0.01)
        def trace_end(): print(perf_script_context.status)
    """
    tracefs.add(0, [(n + 1, TICK(n=n)) for n in range(20000)])
    process = tracefs.start("-s", runner.write_script(script), "-e", "tick")
    process.send_signal(signal.SIGINT)
    runner.wait_until(tracefs.is_clean)
    time.sleep(0.4)  # sooner, it would count as an echo of the first
    process.send_signal(signal.SIGINT)
    assert runner.finish(process, status=130).lines == ["interrupted"]


def test_more_signals_kill_a_stuck_script_and_leave_no_instance(tracefs):
    script = "import time\nprint(flush=True)\ntime.sleep(1000)"
    arguments = ("script", "--live", "-s", runner.write_script(script), "-e", "tick")
    with runner.start(*arguments, env=tracefs.env) as process:
        process.stdout.readline()
        assert signal_until_it_ends(process) == -signal.SIGINT
    assert tracefs.is_clean()


@pytest.mark.parametrize("body, status", [("1 / 0", 1), ("raise SystemExit(9)", 9)])
def test_a_script_that_ends_the_run_leaves_no_instance(tracefs, body, status):
    tracefs.add(0, [(1, TICK())])
    tracefs.run_script(f"def test__tick(n): {body}", "-e", "tick", status=status)
    assert tracefs.is_clean()


def test_a_crash_leaves_no_instance(tracefs):
    tracefs.add(0, [(1, TICK())])
    script = runner.write_script("import os\ndef test__tick(n): os.abort()")
    with tracefs.start("-s", script, "-e", "tick") as process:
        assert process.wait(runner.TIMEOUT) == -signal.SIGABRT
    assert tracefs.is_clean()


def test_a_closed_stdout_ends_the_run_quietly(tracefs):
    process = tracefs.start("-s", runner.write_script(STATUS), "-e", "tick")
    process.stdout.close()
    tracefs.add(0, [(1, TICK())])
    assert process.wait(runner.TIMEOUT) == 0
    assert process.stderr.read() == b""
    assert tracefs.is_clean()


def test_only_the_instances_of_dead_runs_are_removed(tracefs):
    kept = {"mine", "kstrace-mine", "kstrace-99999999-x", f"kstrace-{os.getpid()}-0"}
    for name in {*kept, "kstrace-99999999-0"}:
        (tracefs.top / "instances" / name).mkdir()
    tracefs.run("-e", "tick", *BRIEFLY)
    assert set(os.listdir(tracefs.top / "instances")) == kept


def test_a_skeleton_needs_no_instance_and_runs(tracefs):
    tracefs.run("-g", "python", "-e", "tick")
    assert tracefs.instance.name == "new"
    assert "task__task_rename" not in Path("kstrace-script.py").read_text()
    tracefs.add(0, [(1, TICK(n=42))])
    assert "n=42" in tracefs.run("-s", "kstrace-script.py", "-e", "tick", *BRIEFLY).stdout


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("", 2, "needs the events to trace"),
        ("-e sched_swich", 2, "did you mean sched:sched_switch?"),
        ("-e nothing:like_it", 2, "available_events lists this kernel's events"),
        ("-e tick trace.dat", 2, "a command goes after --"),
        ("-e tick --duration soon", 2, "--duration takes a time"),
        ("-e tick --interval 0", 2, "--interval takes a time"),
        ("-e tick --duration nan", 2, "--duration takes a time"),
        ("-e tick --buffer-size -1", 2, "--buffer-size takes a size"),
        ("-e tick --filter m==1", 2, "filter"),
        ("-e tick --instance top", 2, "an instance of its own"),
        ("-e tick --arg 1", 2, "--arg needs -s"),
        ("-e tick -C 3", 2, "none of the chosen CPUs exists"),
        ("-e tick -a --pid 1", 2, "not both"),
        ("-e tick --pid 99999999", 1, "there is no process 99999999"),
        ("-e tick -- ./missing", 1, "cannot run ./missing: No such file"),
    ],
)
def test_what_cannot_work_is_explained(tracefs, arguments, status, message):
    assert message in tracefs.run(*arguments.split(), status=status).stderr
    assert tracefs.is_clean()


def test_a_live_option_needs_live():
    assert "--stacks needs --live" in runner.kstrace("script", "--stacks", status=2).stderr


def test_a_directory_that_is_no_tracefs_has_no_fallback(tmp_path):
    env = {"KSTRACE_TRACEFS": tmp_path}
    result = runner.kstrace("script", "--live", "-e", "test:tick", env=env, status=1)
    assert f"there is no tracefs at {tmp_path}" in result.stderr
    assert "mount -t tracefs" in result.stderr
