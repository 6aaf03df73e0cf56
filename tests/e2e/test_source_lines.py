"""Inlined frames and source lines are those of the program's source, in every output."""

import ast
import os
import re
import shutil
import sqlite3
from pathlib import Path

import pytest
from support.babeltrace import read_ctf
from support.handlers import dump
from support.perfdata import KERNEL, KERNEL_MODE, USER, Part, PerfData
from support.perfdata_oracle import perf
from support.runner import kstrace, python, run_script, write_script
from support.stack_dumps import (
    BUILD_ID,
    CALLS,
    INLINED_CALLS,
    SOURCE,
    TARGETS,
    Dump,
    everyday_chains,
    line_of,
    names,
    tool,
)

LINES = [f"stack_dump.c:{line_of(name)}" for name in INLINED_CALLS[2:]]


def chain_of(path, *options) -> list[dict]:
    return dump(path, *options).samples[0]["callchain"][: len(INLINED_CALLS)]


def assert_complete(chain):
    assert names(chain) == INLINED_CALLS
    assert [frame.get("inlined") for frame in chain] == [None, None, True, True, None, None, None]
    assert [frame["sym_srcline"] for frame in chain[2:]] == LINES
    assert chain[2]["ip"] == chain[3]["ip"] == chain[4]["ip"]


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("x86-64", []),
        ("x86-64", ["-gdwarf-4", "-no-pie"]),
        ("x86-64", ["-gz", "-fuse-ld=lld"]),
        ("x86-64", ["-gsplit-dwarf"]),
        ("x86-64", ["-flto"]),
        ("arm", []),
    ],
    ids=str,
)
def test_inlined_calls_and_their_lines(target, flags):
    assert_complete(chain_of(Dump("-g", *flags, target=target).write(), "--srcline"))


def test_defaults_and_options():
    stack = Dump("-g")
    path = stack.write()
    default = chain_of(path)
    assert names(default) == INLINED_CALLS
    assert not any("sym_srcline" in frame for frame in default)
    plain = chain_of(path, "--no-inline", "--srcline")[:5]
    assert names(plain) == CALLS
    assert plain[2]["sym_srcline"] == LINES[0]
    assert names(chain_of(path, "--max-stack", 3)) == INLINED_CALLS[:5]

    # The kernel records return addresses, which belong to the instruction after the call.
    returns = [plain[0]["ip"], *(frame["ip"] + 1 for frame in plain[1:])]
    recorded = stack.write(callchain=[USER, *returns])
    assert names(chain_of(recorded)) == CALLS
    assert_complete(chain_of(recorded, "--inline", "--srcline"))


def test_text_flame_and_database():
    path = Dump("-g").write()
    text = kstrace("script", "--srcline", path).stdout
    assert re.search(rf" inlined_outer\+0x\w+ \(\S+\) \(inlined\) {LINES[1]}\n", text)
    assert re.search(rf" large\+0x\w+ \(\S+\) {LINES[2]}\n", text)
    folded = kstrace("script", "-s", "flame", path).stdout
    assert folded.endswith(";".join(reversed(INLINED_CALLS)) + " 1\n")
    kstrace("script", "-s", "export-to-sqlite", path, "--", "out.db", "all", "callchains")
    query = "SELECT name FROM call_paths p JOIN symbols s ON s.id = symbol_id ORDER BY p.id DESC"
    rows = sqlite3.connect("out.db").execute(query).fetchall()
    assert [name for (name,) in rows][:7] == INLINED_CALLS


def test_ctf_has_each_address_once():
    stack = Dump("-g")
    path = stack.write()
    kstrace("convert", "--to", "ctf", "-o", "out", path)
    (event,) = read_ctf("out")
    addresses = event.fields["perf_callchain"]
    assert addresses == [frame["ip"] for frame in dump(path, "--no-inline").samples[0]["callchain"]]
    assert len(set(addresses[: len(CALLS)])) == len(CALLS)


def test_python_api():
    Dump("-g").write()
    script = """
        import kstrace
        plain = kstrace.open("perf.data", inline=False)
        whole = kstrace.open("perf.data", srcline=True)
        chains = [next(iter(trace.events())).callchain for trace in (plain, whole)]
        column = whole.load("cpu-clock", fields=["common_callchain"])["common_callchain"]
        print([*chains, [int(ip) for ip in column[0]]])
    """
    plain, whole, addresses = ast.literal_eval(python(write_script(script)).stdout)
    assert names(plain)[:5] == CALLS
    assert_complete(whole[:7])
    assert addresses == [frame["ip"] for frame in whole]


def test_stacks_by_line_leave_later_passes_alone():
    Dump("-g").write()
    script = """
        import kstrace
        trace = kstrace.open("perf.data")
        lines = [frame.line for frame in trace.stacks(by="line").frames]
        print([lines, next(iter(trace.events())).callchain])
    """
    lines, later = ast.literal_eval(python(write_script(script)).stdout)
    assert {line_of(name) for name in INLINED_CALLS[2:]} <= set(lines)
    assert later and not any("sym_srcline" in frame for frame in later)


@pytest.mark.parametrize("is_relative", [False, True])
def test_debug_file_that_shares_its_dwarf_with_others(is_relative):
    stack = Dump("-g")
    debug = Path(f"root/usr/lib/debug/.build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}.debug")
    shared = Path("root/usr/lib/debug/shared.debug")
    debug.parent.mkdir(parents=True)
    for copy in debug, "other.debug":
        tool("objcopy", "--only-keep-debug", stack.path, copy)
    link = "../../shared.debug" if is_relative else "/usr/lib/debug/shared.debug"
    tool("dwz", "-m", shared, "-M", link, debug, "other.debug")
    tool("strip", stack.path)
    for *_, path in stack.maps:
        Path(f"root{path}").parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, f"root{path}")
    assert_complete(chain_of(stack.write(), "--srcline", "--symfs", "root"))
    shared.unlink()
    result = dump("perf.data", "--symfs", "root")
    assert names(result.samples[0]["callchain"])[:5] == CALLS
    assert f"its debug file needs {link}" in result.stderr


def test_shared_dwarf_is_found_after_a_search_for_unwind_tables():
    stack = Dump("-g", "-fno-asynchronous-unwind-tables")
    tool("objcopy", "--remove-section", ".debug_frame", stack.path)
    shutil.copy(stack.path, "other")
    tool("dwz", "-m", "shared.debug", "-M", "shared.debug", stack.path, "other")
    result = dump(stack.write(), "--srcline")
    assert "its debug file needs" not in result.stderr
    assert result.samples[0]["callchain"][0]["sym_srcline"].startswith("stack_dump.c:")


def test_kernel_that_was_moved():
    source = "static inline int inner(int n) { return n * n * n; }\n"
    Path("kernel.c").write_text(source + "int _text(int n) { return inner(n); }\n")
    vmlinux = Path("root/boot/vmlinux-6.12.0")
    vmlinux.parent.mkdir(parents=True)
    flags = ["-g", "-O2", "-nostdlib", "-static", f"-Wl,--build-id=0x{BUILD_ID},-e,_text"]
    tool("cc", *flags, "-Wl,-Ttext-segment=0xffffffff81000000", "kernel.c", "-o", vmlinux)
    data, text = PerfData(), 0xFFFFFFFFA0000000
    data.counter(extra=Part.CALLCHAIN)
    data.kernel_map(text, 0x1000)
    data.build_id("[kernel.kallsyms]", BUILD_ID, KERNEL_MODE)
    data.sample(data.events[0], 1, mode=KERNEL_MODE, ip=text + 2, callchain=[KERNEL, text + 2])
    chain = chain_of(data.write(), "--symfs", "root", "--inline", "--srcline")
    assert names(chain) == ["inner", "_text"]
    assert [frame["sym_srcline"] for frame in chain] == ["kernel.c:1", "kernel.c:2"]
    script = "def process_event(sample): print(perf_script_context.kernel_depth)"
    assert run_script(script, "perf.data", "--symfs", "root", "--inline").stdout == "2\n"


@pytest.mark.parametrize("name", ["dwarf", "dwarf-after"])
def test_inlined_frames_and_lines_are_perfs(name):
    """perf also reads debug files outside --symfs, so only the program's frames count."""
    inlined = 0
    for chains in zip(*everyday_chains(name, ours=["--srcline"])):
        ours, perfs = ([f for f in c if f.get("dso") == "/usr/bin/optimised"] for c in chains)
        assert len(ours) == len(perfs) or not perfs
        hosts = {frame["ip"]: frame["sym"]["name"] for frame in ours}
        for mine, theirs in zip(ours, perfs):
            assert mine["ip"] == theirs["ip"]
            assert mine.get("sym_srcline", "??:0") == theirs.get("sym_srcline", "??:0")
            # addr2line gives the real function's name to an inlined one without a linkage name.
            if "inlined" in mine:
                assert theirs["sym"]["name"] in (mine["sym"]["name"], hosts[mine["ip"]])
                inlined += 1
    assert inlined > 500


ASK_CONTEXT = """
    from perf_trace_context import perf_sample_insn, perf_sample_srccode, perf_sample_srcline
    def process_event(sample):
        functions = perf_sample_srcline, perf_sample_srccode, perf_sample_insn
        print([function(perf_script_context) for function in functions])
"""


@pytest.mark.parametrize("target", [name for name in TARGETS if name != "arm"])
def test_instructions_are_objdumps(target):
    stack = Dump(target=target)
    listing = stack.binutils("objdump", "-dF", "--insn-width=16", "--disassemble=main", stack.path)
    data, offset, expected = stack.recording(), stack.offsets()["main"], []
    for words in re.findall(r"^ *\w+:\t([\w ]+)\t", listing, re.MULTILINE):
        expected.append(b"".join(bytes.fromhex(word)[::-1] for word in words.split()))
        stack.add_sample(data, ip=stack.address_of(offset))
        offset += len(expected[-1])
    answers = list(map(ast.literal_eval, run_script(ASK_CONTEXT, data.write()).lines[1:]))
    assert len(expected) > 20
    assert answers == [[(None, 0), (None, 0, None), code] for code in expected]


def test_line_and_its_text_are_as_in_perf():
    stack = Dump("-g")
    lines = SOURCE.read_text().splitlines()
    line = lines.index("\t\t__builtin_trap();") + 1
    expected = [(str(SOURCE), line), (str(SOURCE), line, lines[line - 1]), b"\x0f\x0b"]
    assert run_script(ASK_CONTEXT, stack.write()).stdout == f"{expected}\n"
    assert perf("script", "-f", "-G", "-s", "handler.py").decode() == f"{expected}\n"


@pytest.mark.parametrize("kind", ["CRLF", "missing", "pipe", "shorter"])
def test_source_file_as_it_is_now(kind):
    stack = Dump("-g", f"-fdebug-prefix-map={SOURCE.parent}={Path.cwd()}")
    if kind == "pipe":
        os.mkfifo(SOURCE.name)
    elif kind != "missing":
        text = SOURCE.read_bytes().replace(b"\n", b"\r\n")
        Path(SOURCE.name).write_bytes(text if kind == "CRLF" else text[:100])
    _, (path, _, text), _ = ast.literal_eval(run_script(ASK_CONTEXT, stack.write()).stdout)
    assert path == str(Path(SOURCE.name).resolve())
    assert text == ("\t\t__builtin_trap();" if kind == "CRLF" else None)
