"""Each command and each source, for several batches. `make check-threads` watches for races."""

import gzip
from pathlib import Path

import pytest
from damage.commands import NAMES, NEEDS, available_commands
from support import pftrace
from support.specimens import small_perf_data, small_perf_directory, small_story
from support.stack_dumps import Dump
from support.text_specimens import graph_text, kernel_text, perf_text

EVENTS = 9000  # more than two batches


def stack_dumps() -> bytes:
    dump = Dump("-g")
    data = dump.recording()
    data.records += data.records[-1:] * 200  # their stacks fill batches sooner
    return data.to_bytes()


def perfetto() -> bytes:
    samples = [pftrace.sample(10 * n, 1 + n % 3, cpu=n % 2) for n in range(1, EVENTS // 2)]
    packets = [*pftrace.varied_packets(EVENTS // 32), pftrace.sample_defaults(), *samples]
    return pftrace.compressed(*packets)


# A file or the files of a directory, and the number of events that it has at least.
SOURCES = {
    "compressed perf.data": (lambda: small_perf_data(EVENTS // 3).to_bytes(compression=2), EVENTS),
    "perf.data directory": (lambda: small_perf_directory(EVENTS // 3), EVENTS),
    "stack dumps": (stack_dumps, 201),
    "perfetto": (perfetto, EVENTS),
    "gzip of text": (lambda: gzip.compress(kernel_text(EVENTS // 10)), EVENTS),
    "graph text": (lambda: graph_text(EVENTS // 4), EVENTS),
    "perf text": (lambda: perf_text(EVENTS // 2), EVENTS),
}


@pytest.fixture(autouse=True)
def with_workers(monkeypatch):
    monkeypatch.setenv("KSTRACE_THREADS", "4")


@pytest.fixture(scope="module")
def commands():
    with available_commands() as available:
        yield available


@pytest.fixture(scope="module")
def story():
    return small_story(rounds=EVENTS // 25, compression="zstd").file.to_bytes()


def assert_reads_all(command, least: int):
    run, events = command(Path("input").resolve())
    assert run.status == 0, run.stderr
    assert run.raw_stdout if events is None else events >= least


@pytest.mark.parametrize("name", NAMES)
def test_command(name, commands, story):
    if name not in commands:
        pytest.skip(f"needs {NEEDS[name]}")
    Path("input").write_bytes(story)
    assert_reads_all(commands[name], EVENTS)


@pytest.mark.parametrize("source", SOURCES)
def test_source(source, commands):
    make, events = SOURCES[source]
    content = make()
    files = content if isinstance(content, dict) else {"": content}
    for name, data in files.items():
        Path("input", name).parent.mkdir(exist_ok=True)
        Path("input", name).write_bytes(data)
    for name in "handlers", "print", "sql", "perfetto":
        assert_reads_all(commands[name], events)
