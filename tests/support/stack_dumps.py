"""Real stack dumps of stack_dump.c, on any architecture, in a perf.data that the test writes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from .perfdata import Part, PerfData
from .perfdata_oracle import kstrace_calls, perf_calls
from .recordings import recording, symbol_options
from .runner import printed_by

SOURCE = Path(__file__).with_name("stack_dump.c")
BUILD_ID = "00112233445566778899aabbccddeeff00112233"
# The functions of a run without arguments, innermost first.
CALLS = ["leaf", "realigned", "large", "compare", "main"]
INLINED_CALLS = [*CALLS[:2], "inlined_inner", "inlined_outer", *CALLS[2:]]


@dataclass(frozen=True)
class Target:
    triplet: str
    emulator: str
    uname: str
    word_size: int
    pc: int  # these three are perf's numbers of registers
    sp: int
    fp: int


TARGETS = {
    "x86-64": Target("x86_64-linux-gnu", "qemu-x86_64", "x86_64", 8, 8, 7, 6),
    "i386": Target("i686-linux-gnu", "qemu-i386", "i686", 4, 8, 7, 6),
    "arm64": Target("aarch64-linux-gnu", "qemu-aarch64", "aarch64", 8, 32, 31, 29),
    "arm": Target("arm-linux-gnueabihf", "qemu-arm", "armv7l", 4, 15, 13, 11),
    "riscv64": Target("riscv64-linux-gnu", "qemu-riscv64", "riscv64", 8, 0, 2, 8),
}


def tool(*command) -> str:
    return printed_by(*command).decode()


def line_of(function: str) -> int:
    """The line of the call that is marked as being in that function."""
    lines = SOURCE.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if f"/* in {function} */" in line)


class Dump:
    """Compiles the program into ./program and runs it. A test may then change any attribute."""

    def __init__(self, *flags, target="x86-64", arguments=(), build_id=BUILD_ID, directory="."):
        self.target, self.path = TARGETS[target], Path(directory, "program").resolve()
        self.uname, self.build_id = self.target.uname, build_id
        link = f"-Wl,--build-id={f'0x{build_id}' if build_id else 'none'}"
        self.binutils(
            "gcc", "-O2", "-fno-reorder-blocks-and-partition", link, *flags, SOURCE, "-o", self.path
        )
        root = Path("/usr", self.target.triplet)
        # Without the setting, the loader would take this machine's C library for i386.
        libraries = ["-L", root, "-E", f"LD_LIBRARY_PATH={root}/lib"] if root.exists() else []
        lines = tool(self.target.emulator, *libraries, self.path, *arguments).splitlines()
        self.registers = [int(word, 16) for word in lines[1].split()]
        self.stack = bytes.fromhex(lines[2])
        found = re.findall(r"^(\w+)-(\w+) r-.p (\w+) \S+ \S+ +(/.*)", "\n".join(lines[3:]), re.M)
        self.maps = [(*(int(word, 16) for word in words), path) for *words, path in found]
        trampoline = int(lines[0], 16)
        if trampoline and "vdso_sigreturn" in self.offsets():
            offset = self.offsets()["vdso_sigreturn"]
            self.maps.append((trampoline, trampoline + 8, offset, str(self.path)))

    def binutils(self, name: str, *arguments) -> str:
        return tool(f"{self.target.triplet}-{name}", *arguments)

    def offsets(self) -> dict[str, int]:
        """Where objdump finds each function and stub in the file."""
        listing = self.binutils("objdump", "-dF", self.path)
        found = re.findall(r"^\w+ <(\S+)> \(File Offset: (\w+)\):", listing, re.M)
        return {name: int(offset, 16) for name, offset in found}

    def address_of(self, offset: int) -> int:
        """In the program's code, whose first page the file's first mapping may have too."""
        own = [entry for entry in self.maps if entry[3] == str(self.path)]
        return next(
            start + offset - first
            for start, end, first, _ in own[1:] + own[:1]
            if first <= offset < first + end - start
        )

    def recording(self, **sample) -> PerfData:
        data = PerfData(self.target.word_size, architecture=self.uname)
        mask = 2 ** len(self.registers) - 1
        data.counter(extra=Part.CALLCHAIN | Part.REGS_USER | Part.STACK_USER, user_registers=mask)
        for start, end, offset, path in self.maps:
            data.mmap(1, start, end - start, path, offset)
        if self.build_id:
            data.build_id(self.path, self.build_id)
        self.add_sample(data, **sample)
        return data

    def add_sample(self, data: PerfData, **sample):
        stack = self.stack[: len(self.stack) // 8 * 8]
        given = {"ip": self.registers[self.target.pc], "user_registers": self.registers}
        data.sample(data.events[0], len(data.records), **{**given, "stack": stack, **sample})

    def write(self, **sample) -> Path:
        return self.recording(**sample).write()


def names(chain: list[dict]) -> list:
    return [frame.get("sym", {}).get("name") for frame in chain]


def own_names(chain: list[dict]) -> list:
    """The functions that are not the C library's."""
    return names([frame for frame in chain if frame.get("dso", "").endswith("/program")])


def everyday_chains(name: str, *options, ours=()) -> list[list[list[dict]]]:
    """The callchains of a shared recording: kstrace's, which also gets `ours`, and perf's."""
    path = f"everyday/{name}.perf.data"
    common = [recording(path), *symbol_options(path), *options]
    return [
        [call[-1]["callchain"] for call in calls if type(call[-1]) is dict]
        for calls in (kstrace_calls(*common, *ours), perf_calls(*common))
    ]
