"""Workers decompress, unwind and fill columns. Nothing but the time depends on their number."""

import os
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest
from support.bulk import write_many_types, write_trace
from support.runner import (
    before_forking,
    finish,
    kstrace,
    python,
    sanitizer_libraries,
    start,
    write_script,
)
from support.specimens import small_trace
from support.stack_dumps import INLINED_CALLS
from support.workers import (
    DUMPS,
    WAKINGS,
    program_of,
    write_chunks,
    write_stack_dumps,
    write_zstd_stream,
)

COUNTS = 1, 2, 3, 8
WRITERS = {
    "chunks": write_chunks,
    "zstd stream": write_zstd_stream,
    "stack dumps": write_stack_dumps,
    "compressed dumps": partial(write_stack_dumps, compression=1, chunk_size=300_000),
}
FIND_WORKERS = """
import os, pathlib, signal, sys, time
def workers():
    found = []
    for task in pathlib.Path("/proc/self/task").iterdir():
        try:
            status = dict(line.split(":", 1) for line in (task / "status").read_text().splitlines())
        except OSError:
            continue
        if status["Name"].strip() == "kstrace-worker":
            found.append(status)
    return found
"""
# It takes callchains, and calls at_last_but(n) with n events to go.
HANDLER = """
left = int(sys.argv[1])
def process_event(sample):
    global left
    left -= 1
    at_last_but(left)
def trace_unhandled(name, context, fields, sample):
    if "stack" not in name:
        process_event(sample)
"""


def threads(count) -> dict:
    return {"KSTRACE_THREADS": count}


def outcome_for_any_count(run, *arguments, **options):
    outcomes = [run(*arguments, env=threads(count), **options) for count in COUNTS]
    assert all(outcome == outcomes[0] for outcome in outcomes)
    return outcomes[0]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Gives the path of an input and the number of its events, and writes it only once."""
    known = {}

    def get(name):
        if name not in known:
            directory = tmp_path_factory.mktemp("workers")
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(directory)
                known[name] = directory / "trace", WRITERS[name](directory / "trace")
        return known[name]

    return get


@pytest.fixture(params=WRITERS)
def recording(request, written):
    return written(request.param)


def script_arguments(source: str, recording) -> list:
    path, events = recording
    return ["script", "-s", write_script(FIND_WORKERS + HANDLER + source), path, "--", events]


def test_workers_start_and_block_signals(recording):
    source = """
def at_last_but(n):
    if n == 0:
        stopping = 1 << signal.SIGINT - 1 | 1 << signal.SIGTERM - 1 | 1 << signal.SIGALRM - 1
        print(len(workers()), all(int(w["SigBlk"], 16) & stopping == stopping for w in workers()))
"""
    for count, least, most in (1, 0, 0), (2, 0, 0), (3, 1, 1), (8, 1, 6):
        result = kstrace(*script_arguments(source, recording), env=threads(count))
        started, are_blocked = result.stdout.split()
        assert least <= int(started) <= most and are_blocked == "True"


COUNT_WORKERS = f"""{FIND_WORKERS}
import kstrace
events = kstrace.open(sys.argv[1]).events()
print(max(len(workers()) for n, _ in enumerate(events) if n % 9000 == 0))
"""


def test_a_small_trace_starts_none():
    path = small_trace(compression="zstd").write()
    assert python("-Wignore", "-c", COUNT_WORKERS, path, env=threads(8)).lines == ["0"]


@pytest.mark.parametrize("cores", [1, 2, 3])
@pytest.mark.parametrize("unset", [None, ""])
def test_the_default_follows_the_affinity_mask(written, cores, unset):
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    if len(allowed) < cores:
        pytest.skip(f"needs {cores} cores")
    pin = partial(os.sched_setaffinity, 0, allowed)
    arguments = "-Wignore", "-c", COUNT_WORKERS, written("chunks")[0]
    assert python(*arguments, env=threads(unset), preexec_fn=pin).lines == [str(int(cores == 3))]


@pytest.mark.parametrize("value", ["0", "-1", "65", "many", "4x", "2.5", " ", "9" * 30])
def test_a_bad_count_is_refused(value):
    result = kstrace("script", small_trace().write(), env=threads(value), status=2)
    assert "KSTRACE_THREADS must be a number from 1 to 64" in result.stderr and not result.stdout


def test_spaces_around_the_count_do_not_matter(written):
    path, _ = written("chunks")
    assert python("-Wignore", "-c", COUNT_WORKERS, path, env=threads(" 3\r")).lines == ["1"]


@pytest.mark.parametrize("options", [[], ["-C", "1,3"], ["--time", "20%-90%"]], ids=str)
def test_chunks(written, options):
    path, events = written("chunks")
    result = outcome_for_any_count(kstrace, "script", path, *options)
    if "--time" not in options:
        assert result.stdout.count(" [001] ") == events // 4


@pytest.mark.long
def test_256_cpus():
    events = write_trace(Path("trace"), 256 * 3 * 625, cpus=256)
    result = outcome_for_any_count(kstrace, "script", "-C", "255", "trace")
    assert len(result.lines) == events // 256


@pytest.mark.parametrize("layout", [{"compression": 1, "chunk_size": 777}, {"pipe": True}], ids=str)
def test_a_zstd_stream(layout):
    write_zstd_stream(Path("trace"), **layout)
    piped = {"input": Path("trace").read_bytes()} if "pipe" in layout else {}
    script = write_script("def sched__sched_waking(pid): print(pid)")
    result = outcome_for_any_count(
        kstrace, "script", "-s", script, "-" if piped else "trace", **piped
    )
    assert result.lines == [str(n) for n in range(WAKINGS)]


@pytest.mark.parametrize("name", ["stack dumps", "compressed dumps"])
def test_each_dump_is_unwound_in_the_address_space_of_its_time(written, name):
    source = """
        def process_event(sample):
            own = [f for f in sample["callchain"] if "/workers" in f["dso"]]
            print(*{f["dso"].rpartition("/")[2] for f in own}, end=" ")
            print(*(f["sym"]["name"] for f in own if "sym" in f))
    """
    result = outcome_for_any_count(kstrace, "script", "-s", write_script(source), written(name)[0])
    programs = [program_of(n) for n in range(DUMPS)]
    assert [line.split() for line in result.lines] == [
        [program, *([*INLINED_CALLS, "_start"] if program.startswith("copy") else [])]
        for program in programs
    ]
    gone = sum(program.startswith("gone") for program in programs)
    assert f"{gone} of {DUMPS} DWARF callchains end early" in result.stderr


@pytest.mark.parametrize("harm", ["zeros", "truncation"])
def test_damage(recording, harm):
    data = bytearray(recording[0].read_bytes())
    at = len(data) * 3 // 4
    if harm == "zeros":
        size = min(len(data) // 20, 40_000)
        data[at : at + size] = bytes(size)
    else:
        del data[at:]
    Path("damaged").write_bytes(data)
    assert outcome_for_any_count(kstrace, "script", "damaged", status=3).stdout


LOAD = f"""{FIND_WORKERS}
import hashlib, kstrace
digest, rows, started = hashlib.sha256(), 0, 0
for tables in kstrace.open("trace").batches(["*"], rows=50_000):
    started = max(started, len(workers()))
    for name, table in tables.items():
        rows += len(table)
        digest.update(repr([(column, table[column].tolist()) for column in table]).encode())
        assert not name.startswith("test:") or set(table.name) <= {{name[5:]}}
print(rows, digest.hexdigest())
assert bool(started) == (int(os.environ["KSTRACE_THREADS"]) > 2)
"""


@pytest.mark.parametrize("write", [write_trace, partial(write_many_types, types=50)])
def test_columns(write):
    events = write(Path("compressed"), 80_000)
    # Without compression, only the columns can start workers.
    text = kstrace("script", "--format", "trace-cmd", "compressed").raw_stdout
    Path("trace").write_bytes(text)
    assert outcome_for_any_count(python, "-c", LOAD).stdout.split()[0] == str(events)


def test_a_script_that_stops_early(recording):
    source = "def at_last_but(n):\n    if n == int(sys.argv[1]) // 2: sys.exit(7)"
    for count in COUNTS:
        kstrace(*script_arguments(source, recording), env=threads(count), status=7)


def test_a_script_that_forks(recording, monkeypatch):
    # At the child's exit, a sanitizer would report the parent's threads and their memory.
    # ThreadSanitizer does so even in _exit(), for a thread that had ended before the fork.
    leave = "os._exit" if sanitizer_libraries() else "sys.exit"
    monkeypatch.setenv("TSAN_OPTIONS", "report_thread_leaks=0", prepend=":")
    source = f"""{FIND_WORKERS}
import kstrace
{before_forking()}
trace = kstrace.open(sys.argv[1])
for n, event in enumerate(trace.events()):
    if n == int(sys.argv[2]) // 2:
        if not os.fork():
            {leave}(5)
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
print(n + 1)
"""
    result = outcome_for_any_count(python, "-Wignore", "-c", source, *recording)
    assert result.lines == ["5", str(recording[1])]


@pytest.mark.skipif(bool(sanitizer_libraries()), reason="a sanitizer's allocator may stay locked")
@pytest.mark.parametrize("count", [2, 8])
def test_a_child_can_unwind_whatever_the_parents_threads_were_doing(count):
    write_stack_dumps(Path("dumps.data"))
    source = """
import kstrace, os, signal, sys
for _ in range(40):
    trace = kstrace.open("dumps.data")
    events = trace.events()
    next(events)
    if not os.fork():
        signal.alarm(60)
        print(len([event.callchain for event in trace.events()]), flush=True)
        os._exit(0)
    if os.wait()[1]:
        sys.exit("the child hung")
"""
    assert python("-Wignore", "-c", source, env=threads(count)).lines == [str(DUMPS)] * 40


def test_ctrl_c(recording):
    source = """
def at_last_but(n):
    if n == int(sys.argv[1]) // 2:
        print("halfway", flush=True)
    if n < int(sys.argv[1]) // 2:
        time.sleep(0.01)
def trace_end():
    print("ended early:", left > 0)
"""
    for count in COUNTS:
        process = start(*script_arguments(source, recording), env=threads(count))
        assert process.stdout.readline() == b"halfway\n"
        process.send_signal(signal.SIGINT)
        assert finish(process, status=130).lines == ["ended early: True"]


NO_WORKERS = """
#include <errno.h>
#include <pthread.h>
#include <dlfcn.h>
#include <unistd.h>
int pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *data)
{
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return gettid() == getpid() ? real(thread, how, run, data) : EAGAIN;
}
"""


@pytest.mark.skipif(bool(sanitizer_libraries()), reason="a sanitizer has its own pthread_create")
def test_without_room_for_a_worker_the_reader_does_the_work(recording):
    command = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", "no_workers.so", "-xc", "-"]
    subprocess.run(command, input=NO_WORKERS, text=True, check=True)
    env = {**threads(8), "LD_PRELOAD": Path("no_workers.so").resolve()}
    assert kstrace("script", recording[0], env=env) == kstrace("script", recording[0])
