"""Addresses get the names that binutils and perf give them, and never a wrong file's."""

import os
import re
from pathlib import Path

import pytest
from support.events import TICK
from support.handlers import dump
from support.perfdata import KERNEL_MODE, Part, PerfData, Type
from support.perfdata_oracle import assert_as_perf, isolated, kstrace_samples
from support.recordings import recording, symbol_options
from support.runner import kstrace, run_script
from support.stack_dumps import tool

BUILD_ID = "0123456789abcdef0123456789abcdef01234567"
CPP_NAME = "_ZN5space5Thing4workEi"
RUST_NAME = "_ZN4core3fmt5write17h0123456789abcdefE"
RUST_V0_NAME = "_RNvCs1234_7mycrate4spin"
SOURCE = f"""
    int puts(const char *);
    static int hidden(int n) {{ return n + 1; }}
    int exported(int n) {{ return hidden(n) + puts(""); }}
    int {CPP_NAME}(void) {{ return 2; }}
    int {RUST_NAME}(void) {{ return 3; }}
    int {RUST_V0_NAME}(void) {{ return 4; }}
    int main(void) {{ return exported(1); }}
"""
NAMES = {
    "hidden": "hidden",
    "exported": "exported",
    CPP_NAME: "space::Thing::work",
    RUST_NAME: "core::fmt::write",
    RUST_V0_NAME: "mycrate::spin",
}
BASE = 0x7F0000000000


class Program:
    """A compiled file, and its functions' places in it according to objdump."""

    def __init__(self, *flags, build_id=BUILD_ID):
        self.path = Path("program").resolve()
        Path("program.c").write_text(SOURCE)
        tool(
            "cc",
            "-O0",
            "-rdynamic",
            f"-Wl,--build-id=0x{build_id}",
            *flags,
            "program.c",
            "-o",
            self.path,
        )
        listed = re.findall(
            r"^\w+ <(\S+)> \(File Offset: (\w+)\):", tool("objdump", "-dF", self.path), re.M
        )
        self.offsets = {name: int(offset, 16) for name, offset in listed}

    def recording(self, names=NAMES, path=None, build_id=BUILD_ID, in_mapping=False) -> Path:
        data, path = PerfData(), path or self.path
        clock = data.counter(extra=Part.BRANCH_STACK)
        data.mmap(1, BASE + 0x100, 0x100000, path, 0x100, build_id if in_mapping else None)
        if build_id and not in_mapping:
            data.build_id(path, build_id)
        for time, name in enumerate(names, 1):
            ip = BASE + self.offsets[name] + 2
            data.sample(clock, time, ip=ip, branches=[(ip, 1, "P", 0)])
        return data.write()

    def move(self, place) -> Path:
        Path(place).parent.mkdir(parents=True, exist_ok=True)
        return self.path.rename(place)


def symbols(path, *options) -> list:
    return [top.get("symbol") for top in kstrace_samples(path, *options)]


@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-no-pie"], ["-fPIC", "-shared"]], ids=str)
def test_functions_are_named_and_demangled(flags):
    samples = kstrace_samples(Program(*flags).recording())
    assert [(top["symbol"], top["symoff"]) for top in samples] == [
        (name, 2) for name in NAMES.values()
    ]
    assert samples[0]["dso_bid"] == BUILD_ID
    assert samples[0]["brstacksym"][0]["from"] == "hidden+0x2"


@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-no-pie"]], ids=str)
def test_functions_are_named_as_by_perf(flags):
    assert_as_perf(Program(*flags).recording(["hidden", "exported", "main"]))


def test_file_without_a_recorded_build_id_gives_its_own_as_under_perf():
    ((_, top),) = assert_as_perf(Program().recording(["hidden"], build_id=None))
    assert top["dso_bid"] == BUILD_ID


@pytest.mark.parametrize("is_this_machine", [True, False])
def test_our_vdso_names_only_that_of_the_running_kernel(is_this_machine):
    data = PerfData()
    if is_this_machine:
        data.host, data.release = os.uname().nodename, os.uname().release
    clock = data.counter()
    data.mmap(1, BASE, 0x4000, "[vdso]")
    for offset in range(0, 0x4000, 4):
        data.sample(clock, offset + 1, ip=BASE + offset)
    assert any("clock_gettime" in str(name) for name in symbols(data.write())) == is_this_machine


@pytest.mark.parametrize("order", [1, -1])
def test_each_process_has_the_vdso_of_its_word_size(order):
    data = PerfData()
    clock = data.counter()
    vdsos = [("[vdso]", BASE, "aa" * 20), ("[vdso32]", 0xF7F00000, "bb" * 20)][::order]
    for pid, (name, start, build_id) in enumerate(vdsos, 1):
        program = Program(f"-Dhidden=in_{name[1:-1]}", build_id=build_id)
        program.move(f".debug/.build-id/{build_id[:2]}/{build_id[2:]}/vdso")
        data.build_id(name, build_id)
        data.mmap(pid, start, 0x10000, "[vdso]")
        data.sample(clock, pid, pid=pid, ip=start + program.offsets[f"in_{name[1:-1]}"])
    found = [(top["dso"], top["symbol"]) for top in kstrace_samples(data.write())]
    assert found == [("[vdso]", "in_vdso"), ("[vdso]", "in_vdso32")][::order]


def test_our_vdso_does_not_name_that_of_a_32_bit_process():
    data = PerfData()
    data.host, data.release = os.uname().nodename, os.uname().release
    clock = data.counter()
    data.mmap(1, BASE, 0x4000, "[vdso]")
    data.mmap(2, 0xF7F00000, 0x4000, "[vdso]")
    for offset in range(0, 0x4000, 16):
        data.sample(clock, offset + 1, pid=2, ip=0xF7F00000 + offset)
    assert set(symbols(data.write())) == {None}


def test_stub_is_named_after_its_target():
    assert symbols(Program().recording(["puts@plt"])) == ["puts@plt"]


def test_stripped_file_has_its_exported_names():
    program = Program()
    tool("strip", program.path)
    assert symbols(program.recording(["hidden", "exported"])) == [None, "exported"]


@pytest.mark.parametrize(
    "place",
    [
        f"usr/lib/debug/.build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}.debug",
        "usr/lib/debug/bin/program.debug",
        "bin/.debug/linked",
        "bin/linked",
    ],
)
@pytest.mark.parametrize("flag", ["-pie", "-no-pie"])
def test_separate_debug_file_is_found_under_symfs(place, flag):
    program = Program(flag)
    tool("objcopy", "--only-keep-debug", program.path, "linked")
    tool("objcopy", "--strip-all", "--add-gnu-debuglink=linked", program.path)
    program.move("root/bin/program")
    Path("root", place).parent.mkdir(parents=True, exist_ok=True)
    Path("linked").rename(Path("root", place))
    assert symbols(program.recording(["hidden"], "/bin/program"), "--symfs", "root") == ["hidden"]


def test_debug_file_of_another_build_is_not_used():
    Program(build_id="ff" * 20).move("root/usr/lib/debug/bin/program.debug")
    program = Program()
    tool("strip", program.move("root/bin/program"))
    path = program.recording(["hidden"], "/bin/program", build_id=None)
    assert symbols(path, "--symfs", "root") == [None]


def test_perfs_cache_has_the_file_that_was_since_rebuilt():
    program = Program()
    program.move(f".debug/.build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}/elf")
    Program("-Dhidden=renamed", build_id="ff" * 20)
    assert symbols(program.recording(["hidden"])) == ["hidden"]


@pytest.mark.parametrize("in_mapping", [False, True])
def test_file_with_another_build_id_is_never_used(in_mapping):
    result = dump(Program().recording(build_id="ff" * 20, in_mapping=in_mapping), env=isolated())
    assert [top.get("symbol") for top in result.samples] == [None] * len(NAMES)
    assert result.stderr.count(f"its build id is {BUILD_ID}, but {'ff' * 20} was recorded") == 1


def test_short_build_id_matches_its_padded_form():
    path = Program(build_id="ab" * 16).recording(["hidden"], build_id="ab" * 16 + "00" * 4)
    assert symbols(path) == ["hidden"]


def test_build_id_may_come_late_in_a_pipe():
    program, data = Program(), PerfData()
    clock = data.counter()
    data.mmap(1, BASE, 0x100000, program.path)
    data.build_id(program.path, "ff" * 20)
    data.records.append(data.build_ids.pop())
    data.sample(clock, 1, ip=BASE + program.offsets["hidden"])
    assert symbols(data.write(pipe=True)) == [None]


@pytest.mark.parametrize("kind", ["missing", "text", "cut", "fifo"])
def test_unusable_file_gives_no_names(kind):
    program = Program()
    content = program.path.read_bytes()
    program.path.unlink()
    if kind == "fifo":
        os.mkfifo(program.path)
    elif kind != "missing":
        program.path.write_bytes(content[:2000] if kind == "cut" else b"#!/bin/sh\n")
    assert symbols(program.recording(["hidden"])) == [None]


def test_symbols_are_not_sought_unless_the_script_can_see_them():
    data = PerfData()
    ticks = data.tracepoint(TICK)
    data.mmap(1, 0x1000, 0x1000, "/no/such/file")
    data.sample(ticks, 1, ip=0x1000, raw=TICK(n=1))
    path = data.write()
    assert run_script("def test__tick(n): pass", path).stderr == ""
    stderr = run_script("def test__tick(perf_sample_dict): pass", path).stderr
    assert "no symbols for /no/such/file" in stderr


@pytest.mark.parametrize("ending", ["\n", "\r\n", " \t\n\n"], ids=repr)
def test_jit_map_names_anonymous_code(ending):
    Path("root/tmp").mkdir(parents=True)
    lines = ["5000 20 LazyCompile:*run app.js:1", "nonsense", "5020 10 ", "0x5100\t0x10  last"]
    Path("root/tmp/perf-77.map").write_text(ending.join(lines))
    data = PerfData()
    clock = data.counter()
    data.mmap(77, 0x5000, 0x1000, "//anon", offset=0x5000)
    for time, ip in enumerate([0x5004, 0x5020, 0x510F], 1):
        data.sample(clock, time, pid=77, ip=ip)
    samples = kstrace_samples(data.write(), "--symfs", "root")
    assert [top.get("symbol") for top in samples] == ["LazyCompile:*run app.js:1", None, "last"]
    assert samples[0]["dso"] == "/tmp/perf-77.map"


TEXT, MODULE = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000


def write_kallsyms(path="kallsyms", text=TEXT):
    lines = [
        (text, "T _text"),
        (text, "T startup"),
        (text + 0x100, "t work"),
        (text + 0x200, "T _etext"),
        (MODULE, "t first\t[dm_mod]"),
        (MODULE + 0x40, "T dm_get\t[dm_mod]"),
    ]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{address:016x} {rest}\n" for address, rest in lines))
    return Path(path).resolve()


def kernel_recording(*ips) -> PerfData:
    data = PerfData()
    clock = data.counter()
    data.build_id("[kernel.kallsyms]", BUILD_ID, KERNEL_MODE)
    data.kernel_map(TEXT, 0x200)
    data.kernel_map(MODULE, 0x1000, "/lib/modules/6.12.0/kernel/dm-mod.ko.xz")
    body = data.pack("QIHH", MODULE + 0x8000, 0x20, 1, 0) + b"bpf_prog_1_run\0\0"
    data.side(Type.KSYMBOL, body, time=1)
    for time, ip in enumerate(ips, 2):
        data.sample(clock, time, ip=ip, mode=KERNEL_MODE)
    return data


def test_kernel_modules_and_bpf_programs():
    path = kernel_recording(TEXT + 4, TEXT + 0x104, MODULE + 0x44, MODULE + 0x8004).write()
    samples = kstrace_samples(path, "--kallsyms", write_kallsyms())
    assert [(top["dso"], top["symbol"], top["symoff"]) for top in samples] == [
        ("[kernel.kallsyms]", "startup", 4),
        ("[kernel.kallsyms]", "work", 4),
        ("[dm_mod]", "dm_get", 4),
        ("bpf_prog_1_run", "bpf_prog_1_run", 4),
    ]
    assert_as_perf(path, "--kallsyms", write_kallsyms())


def test_kallsyms_of_another_boot_names_the_kernel_but_not_its_modules():
    path = kernel_recording(TEXT + 0x104, MODULE + 0x44).write()
    assert symbols(path, "--kallsyms", write_kallsyms(text=TEXT + 0x2000000)) == ["work", None]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t\n\n"),
        lambda text: text.expandtabs(),
        lambda text: "\ufeff" + text.replace("\n", "\n  "),
    ],
    ids=["crlf", "cr", "trailing", "expanded", "indented"],
)
@pytest.mark.parametrize("moved", [0, 0x2000000])
def test_kallsyms_with_other_blanks_gives_the_same_names(change, moved):
    kallsyms = write_kallsyms(text=TEXT + moved)
    kallsyms.write_text(change(kallsyms.read_text()))
    path = kernel_recording(TEXT + 0x104, MODULE + 0x44).write()
    assert symbols(path, "--kallsyms", kallsyms) == ["work", None if moved else "dm_get"]


@pytest.mark.parametrize("moved", [0, 0x2000000])
@pytest.mark.parametrize(
    ("ends", "is_proved"),
    [
        ({"_etext": 0x200, "_edata": 0x400, "_end": 0x800}, False),
        ({"_etext": 0x180, "_edata": 0x200, "_end": 0x800}, False),
        ({"_etext": 0x280, "_edata": 0x400, "_end": 0x800}, True),
        ({"_etext": 0x180, "_edata": 0x1C0, "_end": 0x800}, True),
        ({"_etext": 0x280}, True),
        ({"_etext": 0x180}, False),  # a file of only the functions
        ({"_etext": 0x140, "_edata": 0x180, "_end": 0x1C0}, False),  # a map up to the first module
    ],
)
def test_kallsyms_of_a_kernel_of_another_size_gets_a_warning(ends, is_proved, moved):
    offsets = {"_text": 0, "work": 0x100, **ends}
    Path("ks").write_text(
        "".join(f"{TEXT + moved + at:x} T {name}\n" for name, at in offsets.items())
    )
    result = kstrace("profile", "--kallsyms", "ks", kernel_recording(TEXT + 0x104).write())
    assert "work" in result.stdout
    assert ("the kallsyms file is from another kernel" in result.stderr) == is_proved


def test_kallsyms_as_powershell_saves_it():
    Path("ks").write_bytes(write_kallsyms().read_text().encode("utf-16"))
    path = kernel_recording(TEXT + 0x104).write()
    assert "ks is in UTF-16" in kstrace("script", "--kallsyms", "ks", path).stderr


def test_kernel_reaches_as_far_as_its_symbols():
    kallsyms = write_kallsyms()
    with kallsyms.open("a") as lines:
        lines.write(f"{TEXT + 0x5000:x} T start_kernel\n{TEXT + 0x6000:x} D _end\n")
    path = kernel_recording(TEXT + 4, TEXT + 0x5004, TEXT + 0x100000, TEXT - 8).write()
    assert [
        (top.get("dso"), top.get("symbol"))
        for _, top in assert_as_perf(path, "--kallsyms", kallsyms)
    ][1:] == [
        ("[kernel.kallsyms]", "start_kernel"),
        (None, None),
        (None, None),
    ]


def test_idle_stacks_end_in_start_kernel():
    name = "everyday/idle-stacks.perf.data"
    samples = kstrace_samples(recording(name), *symbol_options(name))
    frames = [frame for top in samples for frame in top["callchain"] if "sym" in frame]
    assert sum(frame["sym"]["name"] == "start_kernel" for frame in frames) == 53


def test_kallsyms_is_found_in_perfs_cache():
    write_kallsyms(f".debug/.build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}/kallsyms")
    assert symbols(kernel_recording(TEXT + 0x104).write()) == ["work"]


@pytest.mark.parametrize(("build_id", "expected"), [(BUILD_ID, "hidden"), ("ff" * 20, None)])
def test_vmlinux_is_used_only_with_the_recorded_build_id(build_id, expected):
    program = Program("-Dexported=_text", build_id=build_id)
    program.move("root/usr/lib/debug/boot/vmlinux-6.12.0")
    distance = program.offsets["hidden"] - program.offsets["_text"]
    data = PerfData()
    clock = data.counter()
    data.build_id("[kernel.kallsyms]", BUILD_ID, KERNEL_MODE)
    data.side(
        Type.MMAP,
        data.pack("iiQQQ", -1, 0, 0, 0, TEXT) + b"[kernel.kallsyms]_text\0\0",
        KERNEL_MODE,
    )
    data.sample(clock, 1, ip=TEXT + distance, mode=KERNEL_MODE)
    assert symbols(data.write(), "--symfs", "root") == [expected]
    assert symbols(data.write(), "-k", "root/usr/lib/debug/boot/vmlinux-6.12.0") == [expected]
    profile = kstrace("profile", "-k", "root/usr/lib/debug/boot/vmlinux-6.12.0", data.write())
    assert ("hidden" in profile.stdout) == bool(expected)


def test_running_kernel_is_not_taken_for_the_recorded_one():
    data = kernel_recording(TEXT + 0x104)
    data.host, data.release = os.uname().nodename, os.uname().release
    result = dump(data.write(), env=isolated())
    assert "symbol" not in result.samples[0]
    assert "--kallsyms" in result.stderr


@pytest.mark.parametrize("option", ["--kallsyms", "--symfs"])
def test_missing_source_of_symbols_is_an_error(option):
    result = dump(option, "absent", kernel_recording(TEXT).write(), status=1)
    assert "cannot open absent" in result.stderr


@pytest.mark.parametrize(
    ("option", "given", "hint"),
    [
        ("-S", "dm_g", "; did you mean dm_get?"),
        ("-S", "wokr", ""),
        ("-S", "startups", "; did you mean startup?"),
        ("--dsos", "dm_mod", "; did you mean [dm_mod]?"),
        ("--dsos", "libc", ""),
    ],
)
def test_a_place_without_samples_is_blamed_on_its_option(option, given, hint):
    path = kernel_recording(TEXT + 4, MODULE + 0x44).write()
    result = kstrace("profile", "--kallsyms", write_kallsyms(), option, given, path, status=1)
    failure, warning = result.stderr.splitlines()
    assert failure.endswith(f"among the events selected by {option}")
    assert warning.endswith(f" {given}{hint}")
