"""Runs the kstrace binary. A hang, a signal or a sanitizer report fails the test."""

from __future__ import annotations

import functools
import os
import re
import resource
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

from . import leaks

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("KSTRACE_BUILD", "build")
BINARY = BUILD / "kstrace"
TIMEOUT = 120

_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")
# Settings of whoever runs the tests that would change what a script sees.
_NOT_INHERITED = ("PERF_EXEC_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "DEBUGINFOD_", "PYTHON")


@dataclass
class Result:
    status: int
    raw_stdout: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.raw_stdout.decode(errors="surrogateescape")

    @property
    def lines(self) -> list[str]:
        return self.stdout.splitlines()


@functools.cache
def sanitizer_libraries() -> list[str]:
    """What a plain Python must preload to import a sanitized build; nothing for other builds."""
    linked = subprocess.run(["ldd", BINARY], capture_output=True, text=True, timeout=TIMEOUT).stdout
    runtime = re.findall(r"/\S+/lib[at]san\.so\S*", linked)
    # Without libstdc++ at the start, the runtime fails on the first C++ exception of any module.
    return runtime and runtime + re.findall(r"/\S+/libstdc\+\+\.so\S*", linked)


def before_forking() -> str:
    """A line for a script that forks. A sanitizer's allocator, unlike libc's, stays locked in the
    child if another thread was in it, so there a fork must wait until the others sleep."""
    helper = str(Path(__file__).with_name("quiet_fork.py"))
    return f"import runpy; runpy.run_path({helper!r})" if sanitizer_libraries() else ""


def environment(extra=None) -> dict[str, str]:
    """The environment for a run. In `extra`, None removes a variable."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    env["LC_ALL"] = "C.UTF-8"
    # No test may trace the machine that it runs on.
    env.setdefault("KSTRACE_TRACEFS", "/nonexistent/tracefs")
    # A memory error aborts. A leak may be CPython's, so it leaves the status alone: see finish.
    env["ASAN_OPTIONS"] = (
        f"detect_leaks=1:exitcode=0:abort_on_error=1:{env.get('ASAN_OPTIONS', '')}"
    )
    env.setdefault("UBSAN_OPTIONS", "print_stacktrace=1")
    if sanitizer_libraries():
        env["PYTHONMALLOC"] = "malloc"  # so that the misuse of a Python object shows, too
    env.update(extra or {})
    return {k: str(v) for k, v in env.items() if v is not None}


def start(*args, env=None, binary=BINARY, room=None, **popen) -> subprocess.Popen:
    """Starts a run that the test wants to signal or cut off; end it with finish().

    With `room`, no file can grow beyond so many bytes, as on a full disk.
    """
    assert Path(binary).exists(), f"{binary} is missing: run make first"
    if room is not None:
        popen["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        # Python would keep a .pyc that was cut short, and every later run would fail on it.
        env = {**(env or {}), "PYTHONDONTWRITEBYTECODE": "1"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [str(binary), *map(str, args)]
    return subprocess.Popen(command, env=environment(env), **{**streams, **popen})


def within(size: int) -> dict:
    """Options for start(): as under `ulimit -v`, which a sanitizer's shadow memory rules out."""
    if sanitizer_libraries():
        return {}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))}


def finish(process, status=0, input=None, timeout=TIMEOUT) -> Result:
    """Waits for a run and checks its exit status, unless `status` is None."""
    try:
        stdout, stderr = process.communicate(input, timeout)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        raise AssertionError(f"{process.args} did not end in {timeout} s") from None
    messages = (stderr or b"").decode(errors="replace")
    result = Result(process.returncode, stdout or b"", leaks.without_reports(messages))
    story = f"{' '.join(process.args)}\n{result.stderr[-4000:]}"
    if leaked := leaks.ours(messages):
        raise AssertionError(f"memory leak: {story}\n{''.join(leaked)}")
    if result.status < 0:
        raise AssertionError(f"killed by signal {-result.status}: {story}")
    if _SANITIZER_REPORT.search(result.stderr):
        raise AssertionError(f"sanitizer report: {story}")
    if status is not None and result.status != status:
        raise AssertionError(f"exit status {result.status}, not {status}: {story}")
    return result


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def kstrace(*args, status=0, input=None, timeout=TIMEOUT, **options) -> Result:
    """Runs `kstrace ARGS`. `input` is piped in; other options are those of start()."""
    if input is not None:
        options["stdin"] = subprocess.PIPE
    return finish(start(*args, **options), status, input, timeout)


def printed_by(*command) -> bytes:
    """The output of another tool, which must succeed. kstrace itself goes through kstrace()."""
    return subprocess.check_output(list(map(str, command)), timeout=TIMEOUT)


def python_environment() -> dict[str, str | None]:
    """The extra variables with which a plain Python can `import kstrace` from the build."""
    preload = " ".join(sanitizer_libraries()) or None
    return {"PYTHONPATH": str(BUILD / "python"), "LD_PRELOAD": preload}


def python(*args, env=None, **options) -> Result:
    """Runs `python3 ARGS` in that environment; the options are those of kstrace()."""
    env = {**python_environment(), **(env or {})}
    return kstrace(*args, binary=sys.executable, env=env, **options)


def write_script(source: str, name="handler.py") -> Path:
    """Saves source, which may be indented, in the test's directory."""
    path = Path(name).resolve()
    path.write_text(textwrap.dedent(source), encoding="utf-8")
    return path


def run_script(source: str, *args, **options) -> Result:
    """Runs `kstrace script -s SOURCE ARGS`."""
    return kstrace("script", "-s", write_script(source), *args, **options)
