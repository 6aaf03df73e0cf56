"""kstrace.live() in a plain Python."""

import signal

from tools import assert_equal, finish, python, results, spawn


def check_the_library_yields_switches():
    program = python("""
        import kstrace
        for event in kstrace.live("sched:sched_switch"):
            print((type(event.prev_comm).__name__, type(event.next_comm).__name__))
            break
    """)
    assert_equal(results(spawn(program)), [("str", "str")])


def check_the_library_traces_from_the_call_on():
    program = python("""
        import kstrace
        with kstrace.live("ftrace:print") as live:
            with open(live.folder + "/trace_marker", "wb", buffering=0) as marker:
                for n in range(1000):
                    marker.write(b"%d" % n)
            live.stop()
            kept = list(live)
        print([int(event.buf) for event in kept])
    """)
    assert_equal(results(spawn(program))[0], list(range(1000)))


def check_exit_of_the_library_on_signals():
    program = python("""
        import kstrace
        live = kstrace.live("ftrace:print")
        print(flush=True)
        list(live)
    """)
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        process = spawn(program)
        process.stdout.readline()
        process.send_signal(number)
        finish(process, -number)
