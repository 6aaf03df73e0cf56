"""kstrace.perf beside the module of perf 7.3."""

import ast
import lzma
import os
import re
from pathlib import Path

import pytest
from support.perfdata_oracle import isolated
from support.recordings import DATA, shared
from support.runner import ROOT, kstrace, python, sanitizer_libraries, write_script
from support.specimens import small_perf_stat

SCRIPT = ROOT / "tests" / "support" / "session_script.py"
FIELDS = (
    "common_pid common_flags prev_pid prev_prio prev_state next_comm pid target_cpu id args ret"
)
# perf's module takes the kernel's symbols, and with them its map, from the machine that it runs on.
OF_KERNEL_SYMBOLS = ["symbol", "sym_start", "sym_end", "map_start", "map_end", "map_pgoff"]
KERNEL_START = 1 << 63


def new_python(*arguments):
    if not os.environ.get("NEW_PERF"):
        pytest.skip("needs perf 7.3: run `make check-new-perf`, or set NEW_PERF")
    return kstrace(*arguments, binary=Path(os.environ["NEW_PERF"]).with_name("python3"))


def our_python(*arguments):
    return python("-m", "kstrace.perf", *arguments, env=isolated())


def records(run, path) -> list[dict]:
    found = [ast.literal_eval(line) for line in run(SCRIPT, path, *FIELDS.split()).lines]
    return sorted(found, key=lambda seen: (seen.get("sample_time"), seen.get("sample_cpu")))


def without_kernel_symbols(sample: dict) -> dict:
    if sample["sample_ip"] >= KERNEL_START:
        sample.update(dict.fromkeys(OF_KERNEL_SYMBOLS))
    sample["callchain"] = [
        node if node[0] < KERNEL_START else node[0] for node in sample["callchain"]
    ]
    return sample


def assert_same_samples(path):
    expected, ours = records(new_python, path), records(our_python, path)
    assert len(ours) == len(expected) > 10
    for sample, perfs in zip(ours, expected):
        # perf forgets a thread at its exit.
        if not perfs["thread"] or re.fullmatch(r":-?\d+", perfs["thread"][3]):
            sample["thread"] = perfs["thread"]
        assert without_kernel_symbols(sample) == without_kernel_symbols(perfs)


@pytest.mark.parametrize("name", ["cpu-clock", "stacks", "zstd", "faults"])
def test_fixture(name):
    compressed = DATA / "perf" / f"{name}.perf.data.xz"
    Path("perf.data").write_bytes(lzma.decompress(compressed.read_bytes()))
    assert_same_samples("perf.data")


@pytest.mark.parametrize("name", ["everyday/threads", "recorded/syscalls", "everyday/idle-stacks"])
def test_shared_recording(name):
    assert_same_samples(shared(f"traces/{name}.perf.data"))


def test_counters():
    path = small_perf_stat().write()
    expected = new_python(SCRIPT, path).lines
    assert len(expected) == 3
    assert our_python(SCRIPT, path).lines == expected


def test_constants_and_system_calls():
    listing = "import perf; print({n: getattr(perf, n) for n in dir(perf) if n.isupper()})"
    calls = "print([perf.syscall_name(n, elf_machine=m) for m in (3, 62, 183) for n in range(30)])"
    script = write_script(f"{listing}\n{calls}")
    (perfs, perfs_calls), (ours, our_calls) = (
        map(ast.literal_eval, run(script).lines) for run in (new_python, our_python)
    )
    assert perfs.items() <= ours.items()
    assert our_calls == perfs_calls


@pytest.mark.skipif(bool(sanitizer_libraries()), reason="perf's Python cannot preload them")
def test_benchmark_on_a_small_recording():
    new_python("--version")
    env = {"BENCH_ONLY": "session", "BENCH_RUNS": 1, "BENCH_NEW_PERF": os.environ["NEW_PERF"]}
    env["BENCH_PERF"] = shared("traces/recorded/syscalls.perf.data")
    assert python(ROOT / "tests/bench/run.py", env=env).stdout.count("x  goal 3x") == 2
