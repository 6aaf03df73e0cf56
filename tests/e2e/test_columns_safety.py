"""Damage, Ctrl-C, threads, closing and memory."""

import errno
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import runner
from support.events import SCHED_WAKING, TICK
from support.layouts import ARRAYS
from support.library import IN_PROCESS, kstrace
from support.perfdata import PerfData
from support.specimens import small_perf_stat
from support.tracedat import Trace

pytestmark = IN_PROCESS
COUNT = 100_000  # more than a stream reads ahead


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    trace = Trace(compression="zstd")
    record = trace.encode(TICK(n=1), 1, 0, 0)
    for n in range(COUNT):
        trace.ring(n % 2).add(n, record)
    return trace.write(tmp_path_factory.mktemp("long") / "long.dat")


@pytest.fixture
def damaged():
    """600 events on each of two CPUs; the chunks of the second are garbage."""
    trace = Trace(compression="zstd")
    for n in range(1200):
        trace.add(TICK(n=n), ts=n + 1, cpu=n % 2)
    content = bytearray(trace.to_bytes())
    for chunk in trace.extents["", 1]:
        content[chunk.start + 8 : chunk.stop] = bytes(len(chunk) - 8)
    Path("damaged.dat").write_bytes(content)
    return "damaged.dat"


READINGS = {
    "load": lambda trace: len(trace.load("tick")),
    "batches": lambda trace: sum(map(len, trace.batches("tick", rows=100))),
    "events": lambda trace: len(list(trace.events())),
}


@pytest.mark.parametrize("reading", READINGS)
def test_damage_raises_every_time_or_warns(damaged, reading):
    trace = kstrace.open(damaged)
    for _ in range(2):
        with pytest.raises(kstrace.DamageError, match=r"damaged\.dat: CPU 1: .*allow_damage"):
            READINGS[reading](trace)
    with pytest.warns(kstrace.TraceWarning) as caught:
        assert READINGS[reading](kstrace.open(damaged, allow_damage=True)) == 600
    assert "damaged trace: damaged.dat: CPU 1" in str(caught[0].message)


def test_in_a_script_the_program_reports_damage(damaged):
    source = "import kstrace; print(len(kstrace.current().load('tick')))"
    run = runner.run_script(source, damaged, status=3)
    assert run.lines == ["600"] and run.stderr.count("damaged trace") == 1


def test_unreadable_files():
    with pytest.raises(kstrace.Error, match=r"cannot open absent\.dat") as caught:
        kstrace.open("absent.dat")
    assert caught.value.__cause__.errno == errno.ENOENT
    Path("text.dat").write_text("some words, and no trace")
    with pytest.raises(kstrace.Error, match=r"text\.dat: this is text"):
        kstrace.open("text.dat")
    with pytest.raises(kstrace.UsageError, match="no trace was named"):
        kstrace.open()


def test_closing_stops_readings_and_frees_the_file(long_trace):
    trace = kstrace.open(long_trace)
    readings = [trace.events(), trace.batches(rows=5), trace.events()]
    event, table = next(readings[0]), next(readings[1])
    trace.close()
    trace.close()
    for call in (*(item.__next__ for item in readings), trace.load, lambda: trace.info):
        with pytest.raises(kstrace.UsageError, match="the trace is closed"):
            call()
    assert (event.n, table.ts.tolist()) == (1, [0, 1, 2, 3, 4])

    files = len(os.listdir("/proc/self/fd"))
    with kstrace.open(long_trace) as trace:
        next(trace.events())
        trace.read_field(trace.load().offset[0], "n")
    assert len(os.listdir("/proc/self/fd")) <= files


def test_threads_share_a_trace_until_one_closes_it(long_trace):
    trace = kstrace.open(long_trace)
    offsets = trace.load().offset
    jobs = [*READINGS.values(), lambda trace: trace.read_field(offsets, "n").sum()] * 2
    all_have_read = threading.Barrier(len(jobs) + 1, timeout=runner.TIMEOUT)

    def work(job):
        first = job(trace)
        all_have_read.wait()
        with pytest.raises(kstrace.UsageError, match="the trace is closed"):
            while job(trace) == COUNT:
                pass
        return first

    with ThreadPoolExecutor(len(jobs)) as pool:
        results = pool.map(work, jobs)
        all_have_read.wait()
        trace.close()
        assert list(results) == [COUNT] * len(jobs)


def test_a_script_may_end_while_it_is_reading(long_trace):
    source = """
        import ctypes, kstrace, threading
        leaked = kstrace.current().events()
        next(leaked)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(leaked))
        def read():
            while True:
                started.set()
                kstrace.current().load()
        started = threading.Event()
        threading.Thread(target=read, daemon=True).start()
        started.wait()
        raise SystemExit(7)
    """
    assert runner.run_script(source, long_trace, status=7).stderr == ""


def test_a_forked_child_reads_anew_but_cannot_go_on(long_trace):
    source = f"""if True:
        import kstrace, os, sys
        {runner.before_forking()}
        trace = kstrace.open(sys.argv[1])
        events = trace.events()
        next(events)
        if os.fork():
            print(os.wait()[1], 1 + len(list(events)))
        else:
            try:
                list(events)
            except kstrace.UsageError as error:
                print(error, len(trace.load()), flush=True)
    """
    assert runner.python("-c", source, long_trace).lines == [
        f"a forked process cannot continue its parent's iterator {COUNT}",
        f"0 {COUNT}",
    ]


@pytest.mark.parametrize("call", ["trace.load()", "list(trace.events())"])
def test_other_threads_run_during_a_reading_and_ctrl_c_stops_it(call):
    """The pipe stays open, so the reading never ends by itself."""
    source = f"""if True:
        import kstrace, os, sys, threading, time
        trace = kstrace.open("-")
        def tell():
            while len(os.listdir("/proc/self/task")) < 3:
                time.sleep(0.01)
            print("reading", flush=True)
        threading.Thread(target=tell).start()
        try:
            {call}
        except KeyboardInterrupt:
            sys.exit(9)
    """
    data = PerfData()
    data.sample(data.counter(), time=1)
    child = runner.start(
        "-c",
        source,
        binary=sys.executable,
        env=runner.python_environment(),
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with child:
        child.stdin.write(data.to_bytes(pipe=True))
        child.stdin.flush()
        assert child.stdout.readline() == b"reading\n"
        child.send_signal(signal.SIGINT)
        assert child.wait(runner.TIMEOUT) == 9


@pytest.mark.skipif(bool(runner.sanitizer_libraries()), reason="a sanitizer has its own heap")
def test_loading_200_times_does_not_grow_memory():
    """It counts what malloc has handed out, in which even a small leak shows."""
    source = """if True:
        import ctypes, gc, kstrace, sys
        class Heap(ctypes.Structure):
            _fields_ = [("counts", ctypes.c_size_t * 10)]
        mallinfo = ctypes.CDLL(None).mallinfo2
        mallinfo.restype = Heap
        def load(times):
            for _ in range(times):
                trace = kstrace.open(sys.argv[1])
                for table in (trace.load(), *trace.load(["*"]).values()):
                    dict(table), table.__arrow_c_stream__()
                trace.read_field(table.offset, "text"), next(trace.events())
            gc.collect(), sys._clear_type_cache()
            counts = mallinfo().counts
            return counts[4] + counts[7]
        print(load(20), load(200), load(200))
    """
    trace = Trace()
    for n in range(500):
        trace.add(SCHED_WAKING(comm=f"task {n}"), ts=n).add(ARRAYS(far="x" * n), ts=n)
    env = {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    a, b, c = map(int, runner.python("-c", source, trace.write(), env=env).stdout.split())
    # Python enlarges its table of interned strings once, at a moment of its own.
    assert min(b - a, c - b) < 200 * 32  # less than the smallest block in each round


@pytest.mark.parametrize("read", [lambda trace: trace.load(), lambda trace: list(trace.events())])
def test_readings_are_not_left_out_silently(read):
    Path("perf.data").write_bytes(small_perf_stat().to_bytes())
    with pytest.warns(kstrace.TraceWarning, match="readings of `perf stat record` are left out"):
        assert len(read(kstrace.open("perf.data"))) == 0
