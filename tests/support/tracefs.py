"""An ordinary directory that stands in for tracefs, for one live run. No kernel is traced.

Its trace_pipe_raw files hold pages that the test writes, and the removed instance is kept, so that
the test can see what kstrace asked of the kernel.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

import pytest

from . import events, runner
from .formats import Abi
from .metadata import Metadata
from .ringbuffer import RingBuffer

PAGE_SIZE = 4096
FORMATS = (
    events.TICK,
    events.SCHED_SWITCH,
    events.SCHED_WAKING,
    events.TASK_RENAME,
    events.PRINT,
    events.KERNEL_STACK,
)
_OPTIONS = "disable_on_free overwrite markers stacktrace userstacktrace event-fork"
_FILES = (
    "tracing_on free_buffer trace_clock buffer_size_kb tracing_cpumask "
    "set_event_pid set_event_notrace_pid"
)


def build_shim(directory: Path) -> Path:
    library = directory / "tracefs_instances.so"
    source = Path(__file__).with_name("tracefs_instances.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


def _write(path: Path, content=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


class Tracefs:
    def __init__(self, shim: Path, cpus=3):
        self.top = Path("tracefs").resolve()
        self.metadata = Metadata(Abi(byte_order=sys.byteorder), PAGE_SIZE)
        self.env = {
            "KSTRACE_TRACEFS": self.top,
            "LD_PRELOAD": shim,
            "ASAN_OPTIONS": runner.environment()["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
        }
        new = self.top / "new"
        for directory in ("instances", "removed"):
            (self.top / directory).mkdir(parents=True)
        _write(
            self.top / "events/header_page",
            b"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
            b"\tfield: char data;\toffset:16;\tsize:%d;\tsigned:0;\n" % (PAGE_SIZE - 16),
        )
        for event in FORMATS:
            place = Path("events", event.system, event.name)
            text = event.text(self.metadata.abi, self.metadata.declare(event))
            _write(self.top / place / "format", text)
            if event.system != "ftrace":
                _write(self.top / place.parent / "enable")
                _write(new / place / "enable")
                _write(new / place / "filter")
        for name in _FILES.split() + [f"options/{option}" for option in _OPTIONS.split()]:
            _write(new / name)
        for cpu in range(cpus):
            _write(new / f"per_cpu/cpu{cpu}/trace_pipe_raw")
            self.set_overrun(cpu, 0)

    @property
    def instance(self) -> Path:
        """Where the one instance is now."""
        return next(self.top.glob("**/tracing_on")).parent

    def setting(self, name: str) -> str:
        return (self.instance / name).read_text()

    def set_overrun(self, cpu: int, count: int):
        text = b"entries: 0\noverrun: %d\ncommit overrun: 0\ndropped events: 0\n" % count
        _write(self.instance / f"per_cpu/cpu{cpu}/stats", text)

    def add(self, cpu: int, records, lost=0, pid=0):
        """Appends pages with the (ts, payload) pairs. `lost` is None for a gap without a count."""
        ring = RingBuffer(self.metadata.abi, PAGE_SIZE)
        if lost != 0:
            ring.lose(lost)
        for ts, payload in records:
            ring.add(ts, self.metadata.encode(payload, pid))
        self.add_bytes(cpu, b"".join(ring.pages()))

    def add_bytes(self, cpu: int, pages: bytes):
        with open(self.instance / f"per_cpu/cpu{cpu}/trace_pipe_raw", "ab") as pipe:
            pipe.write(pages)

    def start(self, *args, **options) -> subprocess.Popen:
        """Returns once tracing is on."""
        switch = (self.instance / "tracing_on").open()
        process = runner.start("script", "--live", *args, env=self.env, **options)
        with switch:
            runner.wait_until(lambda: "1" in switch.read() or process.poll() is not None)
        return process

    def run(self, *args, **options) -> runner.Result:
        return runner.kstrace("script", "--live", *args, env=self.env, **options)

    def run_script(self, source: str, *args, **options) -> runner.Result:
        return self.run("-s", runner.write_script(source), *args, **options)

    def python_environment(self) -> dict:
        """For a plain Python that calls kstrace.live()."""
        preload = " ".join([*runner.sanitizer_libraries(), str(self.env["LD_PRELOAD"])])
        return {**runner.python_environment(), **self.env, "LD_PRELOAD": preload}

    def is_clean(self) -> bool:
        return not any((self.top / "instances").iterdir())


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    return build_shim(tmp_path_factory.mktemp("shim"))


@pytest.fixture
def tracefs(shim, work_in_tmp_path):
    return Tracefs(shim)


@pytest.fixture(autouse=True)
def no_real_tracefs(monkeypatch, tmp_path):
    """A run that is not given the stand-in must not find the machine's own tracefs."""
    monkeypatch.setenv("KSTRACE_TRACEFS", str(tmp_path / "nothing"))
