"""Each allocation of a run fails in turn. The run must then be an error, or lack nothing."""

import gzip
import itertools
import shutil
import subprocess
from pathlib import Path

import pytest
from support import runner
from support.runner import kstrace, python, sanitizer_libraries
from support.specimens import KERNEL_TEXT, small_perf_data, small_trace
from support.workers import write_chunks, write_stack_dumps, write_zstd_stream

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(bool(sanitizer_libraries()), reason="a sanitizer has its own malloc"),
]

READ_EVERYTHING = """
import kstrace
try:
    trace = kstrace.open("trace", kallsyms="kallsyms")
    events = list(trace.events())
    print(trace.info, [(event, event.text, event.callchain) for event in events], trace.losses)
except MemoryError:
    raise SystemExit("out of memory")
"""


@pytest.fixture(scope="module")
def failing_malloc(tmp_path_factory):
    library = tmp_path_factory.mktemp("malloc") / "failing_malloc.so"
    source = Path(runner.__file__).with_name("failing_malloc.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


def with_a_program():
    """A sample lies in a real ELF file, whose symbols libelf reads."""
    data = small_perf_data()
    data.mmap(10, 0x800000, 1 << 20, shutil.which("true"))
    data.sample(data.events[0], 2000, pid=10, ip=0x802020, callchain=[0x802020])
    return data.to_bytes()


def without_uname():
    """Its architecture is told from its symbols."""
    trace = small_trace(version=6, uname=None)
    trace.symbols[KERNEL_TEXT + 512] = "startup_64"
    return trace.to_bytes()


TRACES = {
    "version 6": without_uname,
    "zstd": lambda: small_trace(compression="zstd").to_bytes(),
    "cut": lambda: small_trace(compression="zlib").to_bytes()[:-200],
    "perf.data": with_a_program,
    "compressed pipe": lambda: gzip.compress(small_perf_data().to_bytes(pipe=True, compression=2)),
}
SYMBOLS = ["--kallsyms", "kallsyms"]
COMMANDS = {
    "info": ["info", "--json", "--filter", "prev_pid == 10"],
    "print": ["script", *SYMBOLS],
    "generate": ["script", "-g", "python", "-o", "-"],
    "ctf": ["convert", "--to", "ctf", "-o", "out"],
}


def outcome(result):
    files = {path.name: path.read_bytes() for path in Path().glob("out*/*")}
    shutil.rmtree("out", ignore_errors=True)
    return result.status, result.stdout, result.stderr, files


def fail_each_allocation(run, library, step=1):
    Path("kallsyms").write_text(f"{KERNEL_TEXT:x} T given\n")
    whole = outcome(run({}))
    assert whole[0] in (0, 3)
    for number in itertools.count(1, step):
        spoilt = outcome(run({"LD_PRELOAD": library, "FAILING_ALLOCATION": number}))
        if not Path("refused").exists():
            assert spoilt == whole and number > 20
            return
        Path("refused").unlink()
        if spoilt != whole:
            status, stdout, stderr, files = spoilt
            assert status == 1 and files in ({}, whole[3]), (number, stderr)
            assert "out of memory" in stderr and "Traceback" not in stderr, (number, stderr)
            assert whole[1].startswith(stdout), number


@pytest.mark.parametrize("trace", TRACES)
@pytest.mark.parametrize("command", COMMANDS)
def test_commands(command, trace, failing_malloc):
    Path("trace").write_bytes(TRACES[trace]())
    fail_each_allocation(
        lambda env: kstrace(*COMMANDS[command], "trace", env=env, status=None), failing_malloc
    )


@pytest.mark.parametrize("write", [write_chunks, write_zstd_stream, write_stack_dumps])
def test_workers(write, failing_malloc):
    write(Path("trace"))
    command = ["script", "--no-inline", *SYMBOLS, "--pid", "1,1000", "trace"]
    fail_each_allocation(
        lambda env: kstrace(*command, env={**env, "KSTRACE_THREADS": 8}, status=None),
        failing_malloc,
        step=5,
    )


LOAD_COLUMNS = """
import kstrace
try:
    table = kstrace.open("trace").load("sched_switch")
    print([hash(tuple(table[name].tolist())) for name in table])
except MemoryError:
    raise SystemExit("out of memory")
"""


def test_workers_that_fill_columns(failing_malloc):
    write_chunks(Path("trace"))
    fixed = {"KSTRACE_THREADS": 8, "PYTHONHASHSEED": 0}
    fail_each_allocation(
        lambda env: python("-Wignore", "-c", LOAD_COLUMNS, env={**env, **fixed}, status=None),
        failing_malloc,
        step=29,
    )


def test_the_module(failing_malloc):
    Path("trace").write_bytes(with_a_program())
    fail_each_allocation(
        lambda env: python("-Wignore", "-c", READ_EVERYTHING, env=env, status=None), failing_malloc
    )


def test_a_thread_without_room_for_an_arena_still_has_memory():
    """glibc wants 128 MiB of addresses for one, and otherwise leaves ENOMEM after each malloc."""
    source = """
import kstrace, resource, threading
(event,) = kstrace.open("trace").events("sched_switch")
# This one takes the arena that the reading thread has left.
threading.Thread(target=lambda: [bytes(4096), threading.Event().wait()], daemon=True).start()
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + (48 << 20),) * 2)
threading.Thread(target=lambda: print(event.text, event.callchain[0]["sym"]["name"])).start()
"""
    Path("trace").write_bytes(small_trace(rounds=1).to_bytes())
    (line,) = python("-c", source, env={"MALLOC_ARENA_MAX": 64}).lines
    assert line.startswith("prev_comm=ten ") and line.endswith(" first")
