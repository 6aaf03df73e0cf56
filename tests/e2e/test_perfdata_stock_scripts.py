"""perf's own scripts, as the distribution installs them, run unchanged."""

import json

import pytest
from support.oracle import library_events
from support.perfdata_oracle import PERF_EXEC_PATH, PerfFailed, isolated, perf
from support.recordings import recording, symbol_options
from support.runner import kstrace

FLAMEGRAPH = ["flamegraph", "-f", "json", "-o", "-"]
WORKING = [
    (["syscall-counts"], "syscalls.perf.data"),
    (["syscall-counts-by-pid"], "syscalls.perf.data"),
    (["failed-syscalls-by-pid"], "syscalls.perf.data"),
    (["futex-contention"], "syscalls.perf.data"),
    (["compaction-times"], "net.perf.data"),
    (["stackcollapse"], "cpu-clock.perf.data"),
    (["stackcollapse"], "samples.perf.data"),
    (FLAMEGRAPH, "cpu-clock.perf.data"),
    (FLAMEGRAPH, "samples.perf.data"),
]
each_working_script = pytest.mark.parametrize(
    ("script", "name"), WORKING, ids=[f"{script[0]}-{name}" for script, name in WORKING]
)


def command(script, name) -> list:
    path = PERF_EXEC_PATH / "scripts" / "python" / f"{script[0]}.py"
    symbols = symbol_options(name) if name.endswith(".data") else []
    return ["-i", recording(name), *symbols, "-s", path, "--", *script[1:]]


def under_perf(script, name) -> bytes:
    return perf("script", "-f", *command(script, name), PERF_EXEC_PATH=PERF_EXEC_PATH)


def under_kstrace(script, name, modules=PERF_EXEC_PATH):
    return kstrace("script", *command(script, name), env=isolated(PERF_EXEC_PATH=modules))


@each_working_script
def test_output_is_the_same(script, name):
    expected = under_perf(script, name)
    assert expected
    assert under_kstrace(script, name).raw_stdout == expected


def counts_in(lines) -> list:
    return [line.split()[-1:] for line in lines if "syscall: " not in line]


@each_working_script
def test_script_runs_with_our_modules(script, name):
    ours = under_kstrace(script, name, modules=None).lines
    perfs = under_kstrace(script, name).lines[-len(ours) :]
    # perf's Util may begin with a hint to install a module; ours knows the system calls' names.
    assert len(ours) > 0
    if script[0] == "futex-contention":  # and ours gives a true mean
        assert [line.split(",")[0] for line in ours] == [line.split(",")[0] for line in perfs]
    else:
        assert counts_in(ours) == counts_in(perfs)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("netdev-times", "     lo  1090 "),
        ("net_dropmonitor", "LOCATION"),
        ("check-perf-trace", "kmem__kmalloc"),
    ],
)
def test_script_for_an_older_kernel_fails_under_perf_alone(script, expected):
    with pytest.raises(PerfFailed, match="TypeError"):
        under_perf([script], "net.perf.data")
    assert expected in under_kstrace([script], "net.perf.data").stdout


def samples_in(folded_stacks) -> int:
    return sum(int(line.rsplit(" ", 1)[1]) for line in folded_stacks)


def test_stackcollapse_folds_tracepoints_which_perf_does_not():
    assert under_perf(["stackcollapse"], "stacks.perf.data") == b""
    lines = under_kstrace(["stackcollapse"], "stacks.perf.data").lines
    assert samples_in(lines) == 532
    assert any(";schedule;__schedule " in line for line in lines)


def test_stackcollapse_runs_on_trace_dat():
    lines = under_kstrace(["stackcollapse"], "stacks.dat").lines
    assert samples_in(lines) == 1126
    assert any(";schedule;" in line for line in lines)


def test_flamegraph_runs_on_trace_dat():
    def total(node):
        return node["v"] + sum(map(total, node["c"]))

    assert total(json.loads(under_kstrace(FLAMEGRAPH, "stacks.dat").stdout)) == 1126


def test_syscall_counts_runs_on_trace_dat():
    entries = [
        e for e in library_events(recording("syscalls.dat")) if e.name.endswith(":sys_enter")
    ]
    lines = under_kstrace(["syscall-counts"], "syscalls.dat").lines
    table = lines[next(n for n, line in enumerate(lines) if line.startswith("---")) + 1 :]
    assert sum(int(line.split()[-1]) for line in table) == len(entries) > 0
    assert len(table) == len({entry.fields["id"] for entry in entries})


def test_scripts_name_a_trace_dats_calls_and_errors_with_our_modules():
    events = library_events(recording("syscalls.dat"))
    futexes = sum(e.name == "raw_syscalls:sys_enter" and e.fields["id"] == 202 for e in events)
    counts = under_kstrace(["syscall-counts"], "syscalls.dat", modules=None)
    assert ["futex", str(futexes)] in [line.split() for line in counts.lines]
    failed = under_kstrace(["failed-syscalls-by-pid"], "syscalls.dat", modules=None).stdout
    assert "syscall: openat" in failed and "err = ENOENT" in failed
