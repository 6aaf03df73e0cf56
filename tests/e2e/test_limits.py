"""The limits of Documentation/formats.md, and a machine that runs out of memory or disk."""

import gzip
import json
import os
from pathlib import Path

import pytest
import zstandard
from support.bulk import write_perf_data, write_trace
from support.events import TICK, kernel_stack
from support.formats import EventFormat
from support.handlers import dump
from support.perfdata import PerfData, Type
from support.runner import kstrace, python, sanitizer_libraries, within, write_script
from support.tracedat import Option, Trace

MIB = 1 << 20
CPUS, INSTANCES, TYPES, FIELDS, SECTION = 16384, 4096, 262144, 1024, 256 * MIB
EXTENTS, PRINT_FORMAT, KALLSYMS = 65536, 256 << 10, 1024 * MIB


def info(data, status=0, memory=250 * MIB):
    """By default, with too little memory for a section or chunk at its limit."""
    Path("trace").write_bytes(data)
    return kstrace("info", "--json", "trace", status=status, **within(memory))


def count_of(result):
    return json.loads(result.stdout)["events"]


def with_word(data, at, value):
    return data[:at] + value.to_bytes(4, "little") + data[at + 4 :]


@pytest.mark.parametrize(("version", "status"), [(6, 1), (7, 3)])
def test_cpus(version, status):
    def on_cpu(cpu):
        return Trace(version).add(TICK(), 1).add(TICK(), 2, cpu).to_bytes()

    assert count_of(info(on_cpu(CPUS - 1))) == 2
    assert f"the limit is {CPUS}" in info(on_cpu(CPUS), status).stderr


def test_events_on_every_cpu():
    trace = Trace(compression="zstd", page_size=256)
    for cpu in range(CPUS):
        trace.add(TICK(), 1 + cpu, cpu)
    assert count_of(info(trace.to_bytes())) == CPUS


@pytest.mark.parametrize("version", [6, 7])
def test_instances(version):
    trace = Trace(version, page_size=64)
    for n in range(INSTANCES - 1):
        trace.add(TICK(), 1 + n, instance=f"i{n}")
    assert count_of(info(trace.to_bytes())) == INSTANCES - 1
    trace.add(TICK(), 1, instance="last")
    assert f"the limit is {INSTANCES} instances" in info(trace.to_bytes(), 3).stderr


@pytest.mark.parametrize("version", [6, 7])
def test_cpus_with_data_over_all_instances(version):
    trace = Trace(version, page_size=64)
    for n in range(EXTENTS):
        trace.add(TICK(), 1 + n, cpu=n % 4096, instance=f"i{n // 4096}")
    assert count_of(info(trace.to_bytes())) == EXTENTS
    result = info(trace.add(TICK(), 1, instance="last").to_bytes(), 3)
    assert f"the limit is {EXTENTS} CPUs with data" in result.stderr
    assert count_of(result) == EXTENTS


def test_event_types():
    def with_formats(count):
        trace = Trace(6).add(TICK(), 1)
        parts = trace.parts()
        parts[1] = trace.abi.pack("I", count - 1) + bytes(8 * (count - 1))
        trace.parts = lambda: parts
        return trace.to_bytes()

    assert count_of(info(with_formats(TYPES))) == 1
    assert f"the limit is {TYPES} event types" in info(with_formats(TYPES + 1), 1).stderr


def test_fields():
    def with_fields(count):
        event = EventFormat("test:wide", "; ".join(f"u8 f{n}" for n in range(count)))
        return Trace().add(event(**{f"f{count - 1}": 7}), 1)

    trace = with_fields(FIELDS)
    assert dump(trace.write()).events == trace.records()
    assert f"more than {FIELDS} fields" in info(with_fields(FIELDS + 1).to_bytes(), 3).stderr


def test_page_size():
    data = Trace(6).add(TICK(), 1).to_bytes()
    for size in 32, 128 * MIB:
        assert "64 MiB" in info(with_word(data, 14, size), 1).stderr
    trace = Trace(compression="zstd", page_size=64 * MIB).add(TICK(), 1)
    assert count_of(info(trace.to_bytes(), memory=400 * MIB)) == 1


def test_pages_smaller_than_this_machines(reader):
    trace = Trace(page_size=64)
    for n in range(20):
        trace.add(TICK(n=n), 1 + n, cpu=n % 3)
    assert dump("--reader", reader, trace.write()).events == trace.records()


def test_section_size():
    trace = Trace(compression="zstd").add(TICK(), 1)
    parts = trace.parts()
    parts[-1] = trace.abi.pack("Q", SECTION - 8) + b"1 one\n".ljust(SECTION - 8, b"\0")
    trace.parts = lambda: parts
    assert dump(trace.write()).events[0].comm == "one"

    data = Trace(compression="zstd").add(TICK(), 1).to_bytes()
    first = data.index(bytes([Option.HEADER_INFO, 0, 1, 0]))
    assert "the limit is 256 MiB" in info(with_word(data, first + 20, SECTION + 1), 1).stderr


def test_chunk_size():
    trace = Trace(compression="zstd", page_size=SECTION // 4, pages_per_chunk=4)
    for n in range(4):
        trace.add(TICK(), 1 + n).ring().end_page()
    assert count_of(info(trace.to_bytes(), memory=800 * MIB)) == 4

    trace = Trace(compression="zstd").add(TICK(), 1).add(TICK(), 2, cpu=1)
    data = trace.to_bytes()
    result = info(with_word(data, trace.extents["", 0][0].start + 4, SECTION + 1), 3)
    assert "the limit is 256 MiB" in result.stderr
    assert count_of(result) == 1


def test_size_of_the_formats_in_a_perf_file():
    def with_size(size):
        data = PerfData()
        data.sample(data.tracepoint(TICK), time=1, raw=TICK())
        parts = data.metadata.parts()
        start = 20  # the magic, the version and the machine's sizes
        data.metadata.parts = lambda: [b"".join(parts).ljust(size - start, b"\0")]
        return data.to_bytes()

    assert count_of(info(with_size(SECTION), memory=800 * MIB)) == 1
    assert "the limit is 256 MiB" in info(with_size(SECTION + 8), 3).stderr


def test_size_of_the_formats_in_a_perf_pipe():
    data = PerfData()
    data.counter()
    data.add(Type.TRACING_DATA, data.pack("II", SECTION + 8, 0))
    assert "the limit is 256 MiB" in info(data.to_bytes(pipe=True), 1).stderr


def test_stack_depth():
    frames = list(range(1, 8001))
    path = Trace(page_size=65536).add(TICK(), 1).add(kernel_stack(*frames), 1).write()
    assert dump(path).events[0].ips == frames[:127]
    for most in 1_000_000, 1_000_001:
        assert dump("--max-stack", most, path).events[0].ips == frames


def test_inputs():
    path = Trace().add(TICK(), 1).write()
    assert count_of(kstrace("info", "--json", *["-i", path] * 128, **within(250 * MIB))) == 128
    assert "128" in kstrace("info", *["-i", path] * 129, status=2).stderr


def nested(text, depth):
    return "(" * depth + text + ")" * depth


def test_nesting_of_a_filter():
    path = Trace().add(TICK(), 1).write()
    assert len(kstrace("script", "--filter", nested("n == 0", 64), path).lines) == 1
    for depth in 65, 50000:
        result = kstrace("script", "--filter", nested("n == 0", depth), path, status=2)
        assert "the limit is 64 nested" in result.stderr


def text_by(print_format):
    event = EventFormat("test:e", "int n", print_format)
    (line,) = kstrace("script", Trace().add(event(n=7), 1).write()).lines
    return line.split()[-1]


def test_size_of_a_print_format():
    def of_size(size):
        return '"<%d>",' + "REC->n".rjust(size - len('"<%d>",'))

    assert text_by(of_size(PRINT_FORMAT - len(" \n"))) == "<7>"
    assert text_by(of_size(PRINT_FORMAT - len(" \n") + 1)) == "n=7"


def test_nesting_of_a_print_format():
    """The field itself is the innermost level."""
    assert text_by('"<%d>", ' + nested("REC->n", 127)) == "<7>"
    assert text_by('"<%d>", ' + nested("REC->n", 128)) == "n=7"


@pytest.mark.long
def test_size_of_a_kallsyms_file():
    """The symbol comes last, so that it is found only if all is read."""
    symbols = b"\n1000 T inside\n2000 T beyond\n"
    filler = zstandard.compress(bytes(MIB))
    last = zstandard.compress(symbols.rjust(MIB, b"\0"))
    compressed = filler * (KALLSYMS // MIB - 1) + last
    event = EventFormat("test:e", "u64 at", '"%ps", REC->at')
    arguments = "script", "--kallsyms", "kallsyms", Trace().add(event(at=0x1004), 1).write()
    Path("kallsyms").write_bytes(compressed)
    assert kstrace(*arguments).stdout.endswith(" inside\n")
    Path("kallsyms").write_bytes(compressed + zstandard.compress(b"\n"))
    assert "the limit of 1 GiB" in kstrace(*arguments, status=1).stderr


# It sets the limit itself, because CPython 3.11 can loop for ever if memory runs out in an import.
COUNTER = """
    import resource, sys
    events = 0
    def trace_unhandled(name, context, fields, sample):
        global events
        events += 1
    def trace_end():
        print(events)
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + int(sys.argv[1]),) * 2)
"""


def count_in(size):
    return kstrace("info", "--json", "trace", status=None, **within(24 * MIB + size))


def handle_in(size):
    return kstrace("script", "-s", write_script(COUNTER), "trace", "--", size, status=None)


@pytest.mark.parametrize("write", [write_trace, write_perf_data])
@pytest.mark.parametrize("run", [count_in, handle_in])
@pytest.mark.long
def test_too_little_memory_gives_an_error_and_no_short_result(write, run):
    if sanitizer_libraries():
        pytest.skip("a sanitizer needs all the address space")
    events = write(Path("trace"), 40_000, cpus=64, stacks_and_gaps=True)
    failures = 0
    for size in range(2 * MIB, 226 * MIB, 2 * MIB):
        result = run(size)
        if result.status == 0:
            break
        if result.status != 127:  # the dynamic loader's
            assert result.status == 1
            assert any(word in result.stderr.lower() for word in ("memory", "thread")), (
                result.stderr
            )
            failures += 1
    assert failures
    assert (count_of(result) if run is count_in else int(result.stdout)) == events


@pytest.mark.long
def test_printing_with_too_little_memory_prints_nothing_else():
    """This format takes some megabytes to parse, and must not pass for an unusable one."""
    if sanitizer_libraries():
        pytest.skip("a sanitizer needs all the address space")
    labels = ", ".join(f'{{{n}+1,"L"}}' for n in range(17_000))
    event = EventFormat("test:wide", "int n", f'"%s", __print_symbolic(REC->n, {labels})')
    path = Trace().add(event(n=1), 1).write()
    for size in range(24 * MIB, 250 * MIB, MIB // 2):
        result = kstrace("script", path, status=None, **within(size))
        if result.status == 0:
            break
        assert result.status in (1, 127)
    assert result.stdout.endswith(" L\n")


def test_columns_that_do_not_fit_raise_memory_error():
    if sanitizer_libraries():
        pytest.skip("a sanitizer needs all the address space")
    source = """
        import resource, kstrace, numpy
        trace = kstrace.open("trace")
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + (40 << 20), -1))
        try:
            trace.load()
        except MemoryError:
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
            print(len(trace.load()))
    """
    events = write_trace(Path("trace"), 3_000_000)
    assert python(write_script(source)).lines == [str(events)]


WRITERS = {
    "print": ["script", "trace"],
    "jsonl": ["script", "-s", "export-to-jsonl", "trace"],
    "sqlite": ["script", "-s", "export-to-sqlite", "trace", "out.db"],
    "ctf": ["convert", "--to", "ctf", "-o", "ctf", "trace"],
    "temporary file": ["info", "trace.gz"],
    "copy for libtracecmd": ["info", "guest"],
}


@pytest.mark.parametrize("room", [0, 100_000])
@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk_is_an_error_and_leaves_no_output(writer, room):
    write_trace(Path("trace"), 100_000)
    Path("trace.gz").write_bytes(gzip.compress(Path("trace").read_bytes(), 1))
    guest = Trace().time_shift([[(0, 5)]])
    for n in range(30):
        guest.add(TICK(n=n), ts=1 + n).ring().end_page()
    guest.write("guest")
    with open("stdout", "wb") as stdout:
        result = kstrace(*WRITERS[writer], status=1, stdout=stdout, env={"TMPDIR": "."}, room=room)
    (line,) = result.stderr.splitlines()
    assert "File too large" in line or "disk I/O error" in line
    assert sorted(os.listdir()) == ["guest", "stdout", "trace", "trace.gz"]
