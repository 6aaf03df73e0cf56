"""Stack dumps give the calls that the program made, on each architecture and as in perf."""

import re
from pathlib import Path

import pytest
from support.handlers import dump
from support.perfdata import KERNEL, KERNEL_MODE, USER, Part, PerfData
from support.runner import kstrace
from support.stack_dumps import CALLS, TARGETS, Dump, everyday_chains, names, own_names

EH_FRAME = ["-fasynchronous-unwind-tables", "-fomit-frame-pointer"]
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
DEBUG_FRAME = [*NO_TABLES, "-g", "-fomit-frame-pointer"]
FRAME_POINTERS = [*NO_TABLES, "-fno-omit-frame-pointer"]


def unwind(path, *options) -> tuple[list[dict], str]:
    """The first callchain, and the warnings."""
    result = dump(path, "--no-inline", *options)
    return result.samples[0]["callchain"], result.stderr


def assert_whole(stack: Dump, calls=CALLS):
    chain, warnings = unwind(stack.write())
    assert (own_names(chain), warnings) == ([*calls, "_start"], "")
    assert chain[0]["ip"] == stack.registers[stack.target.pc]


@pytest.mark.parametrize("flags", [EH_FRAME, DEBUG_FRAME], ids=["tables", "debug_frame"])
@pytest.mark.parametrize("target", TARGETS)
def test_calls_are_found_without_frame_pointers(target, flags):
    assert_whole(Dump(*flags, target=target))


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("x86-64", ["-no-pie"]),
        ("x86-64", ["-fuse-ld=lld"]),
        ("arm", ["-marm", *EH_FRAME]),
        ("arm64", ["-mbranch-protection=pac-ret+leaf"]),
        ("arm64", ["-mbranch-protection=pac-ret+b-key", *DEBUG_FRAME]),
    ],
    ids=str,
)
def test_other_layouts_and_signed_return_addresses(target, flags):
    stack = Dump(*flags, target=target)
    if target == "arm64":
        words = memoryview(stack.stack).cast("Q")
        start, end, *_ = stack.maps[0]
        assert any(word >> 48 and start <= word % 2**48 < end for word in words)
    assert_whole(stack)


@pytest.mark.parametrize("kind", ["plain", "rt"])
@pytest.mark.parametrize("target", TARGETS)
def test_signal_handler_and_callback_of_the_c_library(target, kind):
    chain, warnings = unwind(Dump(*EH_FRAME, target=target, arguments=[kind]).write())
    found = [name for name in own_names(chain) if name != "vdso_sigreturn"]
    assert (found, warnings) == (["leaf", "realigned", "handler", *CALLS[2:], "_start"], "")
    assert {"raise", "gsignal"} & set(names(chain))


@pytest.mark.parametrize("target", TARGETS)
def test_frame_pointers_stand_in_for_missing_tables(target):
    stack = Dump(*FRAME_POINTERS, "-O0", *["-marm"] * (target == "arm"), target=target)
    # A leaf need not save its return address, so begin in its caller.
    fp, word = stack.target.fp, stack.target.word_size
    if target != "arm64":
        at = stack.registers[fp] - stack.registers[stack.target.sp] - 8 * (target == "riscv64")
        stack.registers[fp] = int.from_bytes(stack.stack[at : at + word], "little")
    stack.registers[stack.target.pc] = stack.address_of(stack.offsets()["realigned"]) + 32
    assert own_names(unwind(stack.write())[0])[:4] == CALLS[1:]


@pytest.mark.parametrize(
    ("target", "flags"),
    [*((target, []) for target in TARGETS), ("x86-64", ["-Wl,--no-ld-generated-unwind-info"])],
    ids=str,
)
def test_stub_of_a_library_call(target, flags):
    """The leaf has no frame, so its stack is as that of a stub."""
    stack = Dump(*EH_FRAME, *flags, target=target)
    stub = stack.address_of(stack.offsets()["qsort@plt"])
    stack.registers[stack.target.pc] = stub
    assert_whole(stack, ["qsort@plt", *CALLS[1:]])
    if target == "x86-64":
        stack.registers[stack.target.pc] = stub + 11  # it has pushed the function's number
        stack.registers[stack.target.sp] -= 8
        stack.stack = bytes(8) + stack.stack
        assert_whole(stack, ["qsort@plt", *CALLS[1:]])


@pytest.mark.parametrize(("target", "kernel"), [("i386", "x86_64"), ("arm", "aarch64")])
def test_32_bit_program_on_a_64_bit_kernel(target, kernel):
    stack = Dump(*EH_FRAME, target=target)
    stack.uname = kernel
    assert_whole(stack)


def test_thunk_that_gets_the_program_counter():
    stack = Dump(target="i386")
    stack.registers[8] = stack.address_of(stack.offsets()["__x86.get_pc_thunk.bx"])
    assert_whole(stack, ["__x86.get_pc_thunk.bx", *CALLS[1:]])


def test_tables_that_only_the_debug_file_has():
    """As with Debian's C library for 32-bit Arm."""
    stack = Dump("-g", target="arm")
    stack.binutils("objcopy", "--only-keep-debug", stack.path, "program.debug")
    stack.binutils("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", stack.path)
    assert_whole(stack)
    Path("program.debug").unlink()
    assert "1: code has no unwind tables" in unwind("perf.data")[1]


def test_system_call_that_starts_a_thread():
    """As in glibc, the table ends before it."""
    code = ".text; clone: .cfi_startproc; nop; .cfi_endproc; syscall; ret; .size clone, 4"
    Path("clone.s").write_text(f'{code}; .section .note.GNU-stack, "", @progbits\n')
    stack = Dump("clone.s")
    stack.registers[8] = stack.address_of(stack.offsets()["clone"]) + 3
    stack.registers[0] = 2**64 - 38  # while the call lasts
    assert_whole(stack, ["clone", *CALLS[1:]])
    stack.registers[0] = 0
    chain, warnings = unwind(stack.write())
    assert (names(chain), warnings) == (["clone"], "")


def test_user_frames_follow_the_kernels_up_to_the_limit():
    path = Dump().write(mode=KERNEL_MODE, callchain=[KERNEL, 2**64 - 2**30])
    assert names(unwind(path)[0])[:6] == [None, *CALLS]
    chain, warnings = unwind(path, "--max-stack", 3)
    assert (names(chain), warnings) == ([None, *CALLS[:2]], "")


def test_recorded_user_frames_are_not_repeated():
    assert unwind(Dump().write(callchain=[USER, 0x10, 0x20]))[0] == [{"ip": 0x10}, {"ip": 0x20}]


def test_one_note_counts_the_selected_chains_by_cause():
    stack = Dump()
    data = stack.recording()
    for _ in range(3):
        stack.add_sample(data, stack=stack.stack[:512])
    data.mmap(1, 0x10000, 0x1000, "/no/such/library")
    data.mmap(1, 0x20000, 0x1000, stack.path, build_id="ab" * 20)
    data.mmap(1, 0x30000, 0x1000, "//anon")
    for pc in 0x10010, 0x10010, 0x20010, 0x30010, 0x40010:
        stack.add_sample(data, user_registers=[1] * 8 + [pc])
    stack.add_sample(data, tid=2, stack=stack.stack[:512])
    result = dump(data.write(), "--no-inline", "--tid", 1)
    assert names(result.samples[1]["callchain"]) == CALLS[:3]
    assert result.stderr.count("8 of 9 DWARF callchains end early") == 1
    assert re.findall(r"(\d+): ([^;,\n]*)", result.stderr.partition("end early")[2]) == [
        ("2", "a binary is missing"),
        ("1", "a binary's build id differs"),
        ("3", "the stack dump is too small"),
        ("1", "code has no unwind tables or frame pointers"),
        ("1", "the stack could not be read or made no sense"),
    ]
    assert "/no/such/library" in result.stderr
    assert dump("perf.data", "--tid", 2).stderr.count("warning") == 1


def test_the_note_is_not_crowded_out_by_those_of_missing_binaries():
    stack = Dump()
    data = stack.recording()
    for number in range(1, 31):
        data.mmap(1, number << 16, 0x1000, f"/no/such/library{number}")
        stack.add_sample(data, user_registers=[1] * 8 + [number << 16])
    warnings = unwind(data.write())[1]
    assert "30: a binary is missing" in warnings and "more files have no symbols" in warnings


def test_unknown_architecture_is_named_as_the_cause():
    stack = Dump()
    stack.uname = "s390x"
    chain, warnings = unwind(stack.write())
    assert not chain and "1: the architecture cannot be unwound" in warnings


def without_features(stack: Dump, mask: int):
    """The result for a file that is truncated in its last sample, and has those registers."""
    data = PerfData(stack.target.word_size)
    data.counter(extra=Part.CALLCHAIN | Part.REGS_USER | Part.STACK_USER, user_registers=mask)
    for start, end, offset, path in stack.maps:
        data.mmap(1, start, end - start, path, offset)
    registers = [
        value for bit, value in enumerate([*stack.registers, *[0] * 32]) if mask >> bit & 1
    ]
    for _ in range(2):
        stack.add_sample(data, user_registers=registers)
    whole, records = data.to_bytes(), data.data_section()
    Path("perf.data").write_bytes(whole[: whole.index(records) + len(records) - 8])
    return dump("perf.data", "--no-inline", status=3)


@pytest.mark.parametrize(
    ("target", "mask"), [("x86-64", 0xFF0FFF), ("arm64", 2**33 - 1), ("arm64", 2**46 + 2**33 - 1)]
)
def test_the_registers_tell_the_architecture_of_a_truncated_file(target, mask):
    result = without_features(Dump(*EH_FRAME, target=target), mask)
    assert own_names(result.samples[0]["callchain"]) == [*CALLS, "_start"]
    assert "architecture" not in result.stderr


def test_truncation_is_named_as_the_cause_if_the_registers_fit_several_architectures():
    result = without_features(Dump(target="arm"), 0xFFFF)
    assert not result.samples[0]["callchain"]
    assert "it is truncated" in result.stderr and "--call-graph fp" not in result.stderr
    assert "not unwound, because the end of the file, which names the" in result.stderr


def test_truncated_file_is_not_said_to_be_from_another_kernel():
    data = PerfData()
    event = data.counter(extra=Part.CALLCHAIN)
    data.kernel_map(0xFFFFFFFF81000000, 0x1000)
    data.sample(event, 1, ip=0xFFFFFFFF81000010, mode=KERNEL_MODE, callchain=[KERNEL])
    whole, records = data.to_bytes(), data.data_section()
    Path("perf.data").write_bytes(whole[: whole.index(records) + len(records)])
    warnings = kstrace("profile", "perf.data", status=3).stderr
    assert "does not identify its kernel" in warnings and "another kernel" not in warnings


def test_nothing_is_unwound_for_a_sink_without_callchains():
    stack = Dump()
    path = stack.write()
    stack.path.unlink()
    warnings = kstrace("convert", "--to", "ctf", "-o", "ctf", path).stderr
    assert "end early" in warnings and str(stack.path) in warnings
    assert kstrace("info", path).stderr == ""
    assert "end early" not in kstrace("script", "-G", path).stderr


def test_frame_pointer_that_points_to_itself_ends_the_chain():
    stack = Dump()
    sp, code = stack.registers[7], 0x30010
    stack.maps.append((0x30000, 0x31000, 0, "//anon"))
    stack.registers[6], stack.registers[8] = sp, code
    stack.stack = sp.to_bytes(8, "little") + code.to_bytes(8, "little")
    chain, warnings = unwind(stack.write(), "--max-stack", 10**9)
    assert [frame["ip"] for frame in chain] == [code, code - 1] and "1 of 1" in warnings


@pytest.mark.parametrize(
    "directives",
    [
        ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff",  # an expression that jumps to itself
        ".cfi_escape 0x0f, 4, 0x30, 0x2f, 0xfc, 0xff",  # one that pushes for ever
        ".cfi_escape 0x0f, 3, 0x31, 0x30, 0x1b",  # one that divides by zero
        ".cfi_def_cfa 500, 8",
        ".cfi_def_cfa_offset 0; .cfi_register rip, rip",
        ".cfi_signal_frame; .cfi_def_cfa_offset 0; .cfi_register rip, rip",
    ],
)
def test_senseless_tables_end_the_chain(directives):
    code = f".text; odd: .cfi_startproc; {directives}; nop; nop; .cfi_endproc; .size odd, 2"
    Path("odd.s").write_text(f'{code}; .section .note.GNU-stack, "", @progbits\n')
    stack = Dump("odd.s")
    stack.registers[8] = stack.address_of(stack.offsets()["odd"]) + 1
    chain, warnings = unwind(stack.write(), "--max-stack", 10**9)
    assert set(names(chain)) == {"odd"} and len(chain) < len(stack.stack)
    assert "1 of 1 DWARF callchains end early" in warnings


def agrees(ours: list[int], perfs: list[int]) -> bool:
    """perf 6.1 adds -1 where a dump is too small, and takes one from a signal's return address."""
    perfs = [ip for ip in perfs if ip != 2**64 - 1]
    differences = [mine - ip for mine, ip in zip(ours, perfs) if mine != ip]
    return len(ours) >= len(perfs) and differences in ([], [1])


@pytest.mark.parametrize("name", ["dwarf", "dwarf-after", "dwarf-switch"])
def test_chains_equal_perfs_or_extend_them(name):
    ours, perfs = (
        [[frame["ip"] for frame in chain] for chain in chains]
        for chains in everyday_chains(name, "--no-inline")
    )
    assert len(ours) == len(perfs) > 80
    assert sum(map(agrees, ours, perfs)) >= 0.99 * len(perfs)
