"""Names come from stripped binaries' debug files, servers, JIT compilers and trace-cmd's maps."""

import lzma
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from support.events import TICK, user_stack
from support.handlers import dump
from support.perfdata import USER, Part, PerfData
from support.perfdata_oracle import isolated
from support.runner import BINARY, ROOT, kstrace
from support.stack_dumps import BUILD_ID, CALLS, INLINED_CALLS, Dump, names, own_names, tool
from support.tracedat import Trace

NO_TABLES = ["-g", "-fno-asynchronous-unwind-tables"]
MONOTONIC = 1
PROCESS_MAPS = 10


def calls(path, *options, **env) -> list:
    return own_names(dump(path, *options, env=isolated(**env)).samples[0]["callchain"])[:-1]


def symbols_at(stack: Dump, offsets) -> list:
    data = stack.recording()
    for offset in offsets:
        stack.add_sample(data, ip=stack.address_of(offset))
    return [top.get("symbol") for top in dump(data.write(), "-G").samples[1:]]


@pytest.mark.parametrize("build_id", [BUILD_ID, None])
def test_linked_debug_file_has_symbols_tables_and_inlined_calls(build_id):
    stack = Dump(*NO_TABLES, build_id=build_id)
    tool("objcopy", "--only-keep-debug", stack.path, "program.debug")
    tool("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", stack.path)
    assert calls(stack.write()) == INLINED_CALLS
    if not build_id:
        with Path("program.debug").open("ab") as file:
            file.write(b"another checksum")
        assert not any(calls("perf.data"))


@pytest.mark.parametrize("is_truncated", [False, True])
def test_minidebuginfo(is_truncated):
    stack = Dump()
    tool("objcopy", "--only-keep-debug", stack.path, "mini")
    compressed = lzma.compress(Path("mini").read_bytes())
    Path("mini").write_bytes(compressed[:-100] if is_truncated else compressed)
    tool("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini", stack.path)
    assert calls(stack.write()) == ([None] * len(CALLS) if is_truncated else CALLS)


@pytest.mark.parametrize("target", ["x86-64", "i386"])
@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-fcf-protection", "-Wl,-z,ibtplt"]], ids=str)
def test_stubs_are_named_as_by_objdump(target, flags):
    stack = Dump(*flags, target=target)
    stubs = {name: at for name, at in stack.offsets().items() if name.endswith("@plt")}
    assert "qsort@plt" in stubs and ("__cxa_finalize@plt" in stubs or flags == ["-no-pie"])
    assert symbols_at(stack, stubs.values()) == list(stubs)


def test_stub_of_a_function_that_is_chosen_at_run_time():
    Path("chosen.c").write_text("""
        static void fast(void) {}
        static void *choose(void) { return fast; }
        void copy(void) __attribute__((ifunc("choose")));
        void user(void) { copy(); }
    """)
    stack = Dump("chosen.c", "-rdynamic")
    (stub,) = (at for name, at in stack.offsets().items() if name.startswith("*ABS*"))
    assert symbols_at(stack, [stub]) == ["copy@plt"]


def test_ocaml_names():
    known = {"camlStdlib__list__$40_123": "Stdlib.list.@_123", "caml_alloc": "caml_alloc"}
    Path("ocaml.c").write_text("".join(f"void {name}(void) {{}}\n" for name in known))
    stack = Dump("ocaml.c")
    assert symbols_at(stack, [stack.offsets()[name] for name in known]) == list(known.values())


def with_debuginfod(path, directory: str):
    """Prints the trace, with a server for that directory, or with none on the port for ""."""
    if subprocess.call(["unshare", "-rn", "true"]):
        pytest.skip("needs network namespaces")
    wrapper = [
        "-rn",
        sys.executable,
        ROOT / "tests/support/with_debuginfod.py",
        directory,
        BUILD_ID,
    ]
    return kstrace(*wrapper, BINARY, "script", path, binary="/usr/bin/unshare", env=isolated())


def printed_calls(result) -> list[str]:
    return re.findall(r"^\t *\w+ (\w+)\+\w+ \(\S+/program\)", result.stdout, re.MULTILINE)[:-1]


def test_debuginfod_has_the_binary_and_its_debug_file():
    stack = Dump(*NO_TABLES)
    path = stack.write()
    Path("served").mkdir()
    tool("objcopy", "--only-keep-debug", stack.path, "served/program.debug")
    tool("strip", stack.path, "-o", "served/program")
    stack.path.unlink()
    assert not any(calls(path))
    result = with_debuginfod(path, "served")
    assert (printed_calls(result), result.stderr) == (INLINED_CALLS, "")


def test_debuginfod_that_cannot_be_reached_is_reported_once():
    result = with_debuginfod(Dump().write(), "")
    assert printed_calls(result) == CALLS
    assert result.stderr.count("nothing more is downloaded from DEBUGINFOD_URLS") == 1


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-fuse-ld=lld"]], ids=str)
def test_user_stacks_of_a_trace_dat_with_process_maps(flags, reader):
    stack = Dump(*flags)
    offsets = stack.offsets()
    ips = [stack.address_of(offsets[name]) + 1 for name in CALLS]
    lines = [f"1f {len(stack.maps):x} {stack.path}"]
    lines += [f"{start:x} {end:x} {path}" for start, end, _, path in stack.maps]
    trace = Trace().option(PROCESS_MAPS, "\n".join(lines) + "\n")
    for pid in 31, 32:
        trace.add(TICK(), pid, pid=pid).add(user_stack(*ips, 0x10), pid, pid=pid)
    mapped, other = dump("--reader", reader, trace.write()).events
    assert names(mapped.callchain) == [*CALLS, None]
    assert [frame["sym_off"] for frame in mapped.callchain[:-1]] == [1] * len(CALLS)
    assert other.callchain == [{"ip": ip} for ip in [*ips, 0x10]]


class Jitdump:
    """As jitdump-specification.txt describes it."""

    def __init__(self, order="<", flags=0):
        self.order, self.path = order, Path("jit-7.dump").resolve()
        self.bytes = struct.pack(f"{order}6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 0, flags)

    def add(self, kind, time, *words, tail=b""):
        body = struct.pack(f"{self.order}2I{len(words)}Q", 7, 7, *words) + tail
        self.bytes += struct.pack(f"{self.order}2IQ", kind, 16 + len(body), time) + body

    def load(self, time, address, size, index, name):
        self.add(0, time, address, address, size, index, tail=name.encode() + bytes(1 + size))

    def names_at(self, samples, clock=MONOTONIC) -> tuple[list, str]:
        self.path.write_bytes(self.bytes)
        data = PerfData()
        data.counter(extra=Part.CALLCHAIN, clock=clock)
        data.mmap(7, 0x1000, 0x1000, self.path)
        data.mmap(7, 0x10000, 0x10000, "//anon")
        for when, ip in samples:
            data.sample(data.events[0], when, pid=7, ip=ip, callchain=[USER, ip])
        result = dump(data.write())
        found = [top.get("symbol") for top in result.samples]
        assert found == [names(top["callchain"])[0] for top in result.samples]
        return found, result.stderr


def busy_compiler(**layout) -> Jitdump:
    jit = Jitdump(**layout)
    jit.load(10, 0x10000, 0x2000, 1, "first")
    jit.load(10, 0x13000, 0x10, 2, "lasting")
    jit.add(2, 10, 0)
    jit.load(20, 0x11000, 0x100, 3, "second")
    jit.add(1, 30, 0x15000, 0x11000, 0x15000, 0x100, 3)
    jit.load(40, 0x16000, 0x100, 4, "incomplete")
    jit.bytes = jit.bytes[:-1]
    return jit


@pytest.mark.parametrize("order", "<>")
def test_jitdump_names_what_was_at_an_address_then(order):
    samples = [(5, 0x11010), (15, 0x11010), (25, 0x11010), (26, 0x15010), (35, 0x15010)]
    found = busy_compiler(order=order).names_at([*samples, (45, 0x13000), (46, 0x13010)])
    assert found == ([None, "first", "second", None, "second", "lasting", None], "")


@pytest.mark.parametrize(("clock", "flags"), [(None, 0), (MONOTONIC, 1)])
def test_jitdump_with_another_clock_names_only_what_is_certain(clock, flags):
    found, warnings = busy_compiler(flags=flags).names_at([(1, 0x13000), (2, 0x11010)], clock)
    assert found == ["lasting", None] and "record with -k mono" in warnings


def test_jitdump_that_is_none_is_named():
    jit = Jitdump()
    jit.bytes = b"some text" * 10
    found, warnings = jit.names_at([(1, 0x10000)])
    assert found == [None] and re.search(r"jit-7.dump: it is not a jitdump file", warnings)
