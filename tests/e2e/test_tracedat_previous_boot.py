"""Events of a persistent ring buffer get the names that their addresses had in their own boot."""

from pathlib import Path

import pytest
from support.events import TICK, kernel_stack
from support.formats import EventFormat
from support.handlers import dump
from support.layouts import LAYOUTS
from support.runner import kstrace
from support.tracedat import Option, Trace

NOW, BEFORE = 0xFFFFFFFF81000000, 0xFFFFFFFF9A000000
MODULES = 0xFFFFFFFFC0000000
SYMBOLS = {
    NOW: "_text",
    NOW + 0x100: "schedule",
    NOW + 0x200: "_etext",
    MODULES + 0x1000: "ext4_read\t[ext4]",
    MODULES + 0x1100: "ext4_write\t[ext4]",
    MODULES + 0x5000: "tun_open\t[tun]",
    MODULES + 0x9000: "new_init\t[new]",
}
PROC_MODULES = (
    f"new 4096 0 - Live {MODULES + 0x9000:#x}\n"
    f"tun 4096 0 - Live {MODULES + 0x5000:#x} (OE)\n"
    f"ext4 16384 1 jbd2,mbcache, Live {MODULES + 0x1000:#x}\n"
)
# ext4 and tun were in each other's place, and a module that is gone now followed ext4.
LAST_BOOT = (
    f"{BEFORE:x}\t[kernel]\n{MODULES + 0x5000:x}\text4\n"
    f"{MODULES + 0x1000:x}\ttun\n{MODULES + 0x6000:x}\tgone\n"
)


def extracted(*addresses, info=LAST_BOOT, layout="v7"):
    trace = Trace(**LAYOUTS[layout]).option(Option.LAST_BOOT_INFO, f"boot_map:{info}")
    trace.symbols.update(SYMBOLS)
    trace.modules = PROC_MODULES
    trace.add(TICK(), ts=1, instance="boot_map")
    return trace.add(kernel_stack(*addresses), ts=2, instance="boot_map")


def names(trace, *options, warning=""):
    result = dump(*options, trace.write())
    assert warning in result.stderr and bool(warning) == bool(result.stderr)
    return [
        f"{frame['sym']['name']}+{frame['sym_off']}" if "sym" in frame else None
        for event in result.events
        for frame in event.callchain
    ]


@pytest.mark.parametrize("layout", ["v7", "zstd", "zstd-big-endian-16k-pages"])
def test_the_kernel_and_each_module_have_their_own_shift(layout):
    trace = extracted(BEFORE + 0x104, MODULES + 0x5108, MODULES + 0x1002, layout=layout)
    assert names(trace) == ["schedule+4", "ext4_write+8", "tun_open+2"]


def test_addresses_that_only_one_boot_had_get_no_name():
    assert names(extracted(NOW + 0x104, MODULES + 0x6004, MODULES + 0x9004)) == [None] * 3


def test_version_6_has_no_list_of_modules():
    assert names(extracted(BEFORE + 0x104, MODULES + 0x5008, layout="v6")) == ["schedule+4", None]


def test_the_delta_of_linux_6_12():
    info = f"text delta:\t{NOW - BEFORE}\ndata delta:\t{NOW - BEFORE}\n"
    assert names(extracted(BEFORE + 0x104, MODULES + 0x5008, info=info)) == ["schedule+4", None]


@pytest.mark.parametrize("info", ["# Current\n", "text delta:\t0\ndata delta:\t0\n"])
def test_a_buffer_of_the_current_boot(info):
    trace = extracted(NOW + 0x104, MODULES + 0x5008, info=info)
    assert names(trace) == ["schedule+4", "tun_open+8"]


def test_a_field_is_printed_with_its_name():
    called = EventFormat("test:called", "unsigned long ip", '"%ps", REC->ip')
    trace = extracted(1).add(called(ip=BEFORE + 0x104), ts=3, instance="boot_map")
    assert kstrace("script", "-e", "called", trace.write()).stdout.split()[-1] == "schedule"


def test_two_boots_in_one_file_name_no_address_wrongly():
    trace = extracted(BEFORE + 0x104, MODULES + 0x5008)
    trace.add(TICK(), ts=5).add(kernel_stack(NOW + 0x108, MODULES + 0x9001), ts=6)
    expected = ["schedule+4", None, "schedule+8", "new_init+1"]
    assert names(trace, warning="several boots") == expected


@pytest.mark.parametrize(("text", "module"), [(BEFORE, "own+8"), (NOW + 0x200000, None)])
def test_kallsyms_of_another_boot(text, module):
    lines = [
        f"{text:x} T _text",
        f"{text + 0x100:x} T other",
        f"{MODULES + 0x5000:x} t own\t[ext4]",
    ]
    Path("symbols").write_text("\n".join(lines))
    trace = extracted(BEFORE + 0x104, MODULES + 0x5008)
    assert names(trace, "--kallsyms", "symbols") == ["other+4", module]


def test_without_the_start_of_the_kernel_there_are_no_names():
    trace = extracted(NOW + 0x104)
    del trace.symbols[NOW]
    assert names(trace, warning="lacks the symbol _text") == [None]


@pytest.mark.parametrize(
    ("start", "size", "warning"),
    [(NOW, 0x200, ""), (BEFORE, 0x200, "from another boot"), (NOW, 0x300, "from another kernel")],
)
def test_given_symbols_are_compared_with_the_files_own(start, size, warning):
    trace = Trace().add(TICK(), ts=1).add(kernel_stack(NOW + 0x104), ts=2)
    trace.symbols.update({NOW: "_stext", NOW + 0x100: "schedule", NOW + 0x200: "_etext"})
    Path("ks").write_text(f"{start:x} T _stext\n{start + size:x} T _etext\n")
    messages = kstrace("script", "--kallsyms", "ks", trace.write()).stderr
    assert warning in messages and bool(messages) == bool(warning)
