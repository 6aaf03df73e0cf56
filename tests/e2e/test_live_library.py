"""kstrace.live(), on a directory that stands in for tracefs."""

import signal
import sys
import textwrap

import pytest
from support import runner
from support.events import TICK


def start(tracefs, source):
    program = runner.write_script("import kstrace, os\n" + textwrap.dedent(source))
    return runner.start(program, binary=sys.executable, env=tracefs.python_environment())


def run(tracefs, source, status=0):
    result = runner.finish(start(tracefs, source), status)
    assert tracefs.is_clean()
    return result


def test_events_come_until_the_command_ends_and_can_be_kept(tracefs):
    for cpu in range(3):
        tracefs.add(cpu, [(n + 1, TICK(n=n)) for n in range(cpu, 3000, 3)])
    source = """
        events = list(kstrace.live("test:tick", command=["true"]))
        print([event.n for event in events])
    """
    assert run(tracefs, source).lines == [str(list(range(3000)))]


def test_tracing_is_on_from_the_call_to_the_end_of_the_block(tracefs):
    source = """
        with kstrace.live(["tick"], cpus=[0, 2], buffer_kb=64, stacks=True, filter="n > 1") as live:
            print(open(live.folder + "/tracing_on").read())
        print(os.path.exists(live.folder), list(live))
    """
    assert run(tracefs, source).lines == ["01", "False []"]
    names = "tracing_cpumask", "buffer_size_kb", "options/stacktrace", "events/test/tick/filter"
    assert list(map(tracefs.setting, names)) == ["5", "64", "1", "(n > 1)"]


def test_leaving_the_loop_removes_the_instance(tracefs):
    tracefs.add(0, [(1, TICK())])
    source = """
        for event in kstrace.live("tick"):
            break
        print(os.listdir("tracefs/instances"))
    """
    assert run(tracefs, source).lines == ["[]"]


@pytest.mark.parametrize("asks", [True, False])
def test_losses_are_a_warning_unless_they_were_asked_for(tracefs, asks):
    tracefs.set_overrun(1, 5)
    tracefs.add(1, [(9, TICK())], lost=None)
    source = f"""
        live = kstrace.live("tick")
        live.stop()
        next(live)
        if {asks}:
            print([(loss.cpu, loss.count, loss.ts) for loss in live.losses])
        assert not list(live) and len(live.losses) == 1
    """
    result = run(tracefs, source)
    assert result.lines == ["[(1, 5, 9)]"] * asks
    assert ("lost 5 events" in result.stderr) != asks


def test_an_exception_leaves_no_instance(tracefs):
    assert "ZeroDivision" in run(tracefs, "live = kstrace.live('tick'); 1 / 0", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_python_as_usual_and_leaves_no_instance(tracefs, number):
    with start(tracefs, "live = kstrace.live('tick'); print(flush=True); list(live)") as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(runner.TIMEOUT) == -number
    assert tracefs.is_clean()


def test_a_forked_child_leaves_the_instance_alone(tracefs):
    source = f"""
        {runner.before_forking()}
        with kstrace.live("tick") as live:
            if not os.fork():
                raise SystemExit
            os.wait()
            print(open(live.folder + "/tracing_on").read())
    """
    assert run(tracefs, source).lines == ["01"]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("'tikc'", "UsageError: no event matches 'tikc'; did you mean test:tick?"),
        ("[]", "UsageError: live mode needs the events"),
        ("'tick', command='ls -l'", "UsageError: a command is a list of words"),
        ("'tick', duration=-1", "UsageError: a duration cannot be -1 seconds"),
        ("'tick', buffer_kb=0", "UsageError: a buffer cannot have 0 KiB"),
        ("'tick', command=['./missing']", "cannot run ./missing"),
    ],
)
def test_what_cannot_work_is_explained(tracefs, arguments, message):
    assert message in run(tracefs, f"list(kstrace.live({arguments}))", status=1).stderr
