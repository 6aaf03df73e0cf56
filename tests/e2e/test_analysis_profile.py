"""profile."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support.analyses import Story, pick
from support.events import TICK
from support.perfdata import PerfData
from support.perfdata_oracle import perf
from support.recordings import recording, symbol_options
from support.runner import kstrace
from support.samples import sampled

FIGURES = "self", "children", "samples"
SAMPLES = [
    ("main;serve;parse;parse;copy", 100),
    ("main;serve;parse", 200, {"cpu": 1}),
    ("main;serve;hash", 400, {"pid": 8}),
    ("main;parse;copy", 250, {"pid": 8}),
    ("main;serve", 50, {"at": "lock"}),
]


def report(*arguments) -> dict:
    return json.loads(kstrace("profile", "--json", *arguments).stdout)


def everyday(*names) -> list:
    paths = [f"everyday/{name}.perf.data" for name in names]
    return [*symbol_options(paths[0]), *map(recording, paths)]


def test_self_and_children_count_a_recursion_once():
    found = report(*sampled(*SAMPLES))

    assert found["total"] == 1000
    assert {row["dso"] for row in found["rows"]} == {"[kernel.kallsyms]"}
    assert pick(found["rows"], "symbol", *FIGURES) == [
        ("hash", 400, 400, 1),
        ("copy", 350, 350, 2),
        ("parse", 200, 550, 1),
        ("lock", 50, 50, 1),
        ("main", 0, 1000, 0),
        ("serve", 0, 750, 0),
    ]
    assert kstrace("profile", "--children", "--top", "3", *sampled(*SAMPLES)).lines == [
        "cpu-clock, 5 samples, 1.000 us (3 of 6; --top 0 shows all)",
        "  self  children  samples  dso                symbol",
        " 0.00%   100.00%        0  [kernel.kallsyms]  main",
        " 0.00%    75.00%        0  [kernel.kallsyms]  serve",
        "20.00%    55.00%        1  [kernel.kallsyms]  parse",
        "",
    ]


@pytest.mark.parametrize(
    ("keys", "names", "expected"),
    [
        ("comm", ["comm"], [("web", 650, 650, 2), ("db", 350, 350, 3)]),
        (
            "PID, cpu",
            ["pid", "cpu"],
            [(8, 0, 650, 650, 2), (7, 1, 200, 200, 1), (7, 0, 150, 150, 2)],
        ),
        ("srcline", ["srcline"], [("[unknown]", 1000, 1000, 5)]),
    ],
)
def test_sort_keys(keys, names, expected):
    assert pick(report("--sort", keys, *sampled(*SAMPLES))["rows"], *names, *FIGURES) == expected


def test_callers_and_callees():
    found = report("--callers", "parse", "--callees", "parse", *sampled(*SAMPLES))

    assert [pick(found[name], "symbol", *FIGURES) for name in ("rows", "callers", "callees")] == [
        [("parse", 200, 550, 1)],
        [("serve", 200, 300, 1), ("main", 0, 250, 0), ("parse", 0, 100, 0)],
        [("copy", 350, 350, 2), ("parse", 0, 100, 0)],
    ]
    found = report("--callers", "lock", *sampled(*SAMPLES))
    assert pick(found["callers"], "symbol", *FIGURES) == [("serve", 50, 50, 1)]


def test_each_event_has_its_own_table():
    trace = sampled(("main;hash", 30), ("main;copy", 7, {"event": "cycles"}))

    titles = [line for line in kstrace("profile", *trace).lines if "1 sample" in line]
    found = report(*trace)

    assert titles == ["cpu-clock, 1 sample, 30 ns", "cycles, 1 sample, 7 events"]
    assert found["total"] is None
    assert pick(found["events"], "event", "total") == [("cpu-clock", 30), ("cycles", 7)]
    assert pick(found["rows"], "event", "symbol", "self")[::2] == [
        ("cpu-clock", "hash", 30),
        ("cycles", "copy", 7),
    ]


def test_mistakes():
    trace = sampled(*SAMPLES)
    story = Story()
    story.add(0, TICK())

    assert (
        "did you mean parse?" in kstrace("profile", "--callers", "prase", *trace, status=1).stderr
    )
    assert "not a list of symbol" in kstrace("profile", "-s", "file", *trace, status=2).stderr
    assert "perf record -g" in kstrace("profile", *story.write(), status=1).stderr


def test_baseline_with_a_function_and_an_event_that_are_gone():
    sampled(("main;hash", 100), ("main;idle", 30), ("lock", 9, {"event": "cycles"}), path="old")
    trace = [*sampled(("main;hash", 2100)), "--baseline", "old", "-s", "symbol"]

    assert [" ".join(line.split()) for line in kstrace("profile", *trace).lines if line] == [
        "cpu-clock, 1 sample, 2.100 us (before: 2 samples, 130 ns): change in self",
        "before after change % samples before after symbol",
        "100 ns 2.100 us +2.000 us +2000.0% 1 1 hash",
        "30 ns 0 ns -30 ns -100.0% 1 0 idle",
        "0 ns 0 ns 0 ns - 0 0 main",
        "Only in the baseline: cycles, 1 sample, 9 events: change in self",
        "before after change % samples before after symbol",
        "9 0 -9 -100.0% 1 0 lock",
    ]
    (caller,) = report(*trace, "--callers", "idle")["callers"]
    assert (caller["symbol"], caller["children"], caller["baseline"]["children"]) == ("main", 0, 30)


def test_the_function_with_more_work_comes_first():
    *options, before, after = everyday("dwarf", "dwarf-after")

    first = report(*options, "--baseline", before, after)["rows"][0]

    assert first["symbol"] == "app::hash_all"
    assert first["self"] > 2 * first["baseline"]["self"]


def perf_report(arguments, sort, *options) -> list[list[str]]:
    """Children, self, and the sort keys."""
    *symbols, path = arguments
    layout = ["--stdio", "-q", "-g", "none", "-t", "\x01", "--sort", sort, "--children"]
    lines = perf("report", "-f", "-i", path, *symbols, *layout, *options).decode().split("\n")
    rows = [[cell.strip() for cell in line.split("\x01")] for line in lines if line.strip()]
    return [row if row[1].endswith("%") else [row[0], *row] for row in rows]


def assert_shares(found: dict, key: str, expected: list[tuple[str, str, str]], least: int):
    """Only names that perf has once can be compared: it has a row for each static function."""
    ours = {str(row[key]): row for row in found["rows"]}
    counts = Counter(name for _, _, name in expected)
    rows = [row for row in expected if counts[row[2]] == 1]
    assert len(rows) >= least
    for children, own, name in rows:
        shares = [100 * ours[name][figure] / found["total"] for figure in ("children", "self")]
        assert shares == pytest.approx([float(children[:-1]), float(own[:-1])], abs=0.01), name


@pytest.mark.parametrize(
    "name", ["cpu-clock.perf.data", "threads", "faults", "idle-stacks", "dwarf"]
)
def test_functions_have_the_shares_of_perf_report(name):
    trace = [*symbol_options(name), recording(name)] if "." in name else everyday(name)
    rows = [(*row[:2], row[2][4:]) for row in perf_report(trace, "sym", "--no-inline")]
    # perf has a row for each unknown address, and perf 6.1 names PLT entries differently.
    named = [row for row in rows if not row[2].startswith("0") and not row[2].endswith("@plt")]

    assert_shares(report("--no-inline", "-s", "sym", *trace), "symbol", named, least=5)


@pytest.mark.parametrize("name", ["armv7-cycles.data", "x64-callchain-3.8.data"])
@pytest.mark.parametrize("key", ["comm", "pid", "dso", "cpu"])
def test_varying_periods_have_the_shares_of_perf_report(name, key):
    trace = [recording(name)]
    rows = perf_report(trace, key)
    if key in ("pid", "cpu"):
        rows = [[*row[:2], str(int(row[2].split(":")[0]))] for row in rows]

    assert_shares(report("-s", key, *trace), key, rows, least=1)


def test_source_lines_have_the_shares_of_perf_report():
    trace = everyday("dwarf")
    rows = perf_report(
        trace,
        "srcline",
        "--no-children",
        "--no-inline",
        "--dsos",
        "optimised",
        "--percentage",
        "absolute",
    )
    expected = {row[2]: float(row[1][:-1]) for row in rows if row[2].startswith("optimised.cc:")}

    found = report("-s", "srcline", *trace)

    ours = {row["srcline"]: 100 * row["self"] / found["total"] for row in found["rows"]}
    assert len(expected) > 2
    assert {line: ours[line] for line in expected} == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("command", ["profile", "flame"])
@pytest.mark.parametrize(
    "flags, elsewhere, warns", [(["-s"], 198, True), (["-s"], 199, False), ([], 0, False)]
)
def test_a_stripped_binary_with_a_hundredth_of_the_samples_is_named(
    command, flags, elsewhere, warns
):
    program = Path("program").resolve()
    source = "int main(void) { return 0; }"
    subprocess.run(["cc", *flags, "-o", program, "-xc", "-"], input=source, text=True, check=True)
    data = PerfData()
    clock = data.counter()
    data.mmap(1, 0x400000, 1 << 16, program)
    # No symbol covers the ELF header, stripped or not.
    for time, ip in enumerate([0x400010] * 2 + [0x900000] * elsewhere):
        data.sample(clock, time + 1, ip=ip)
    warning = f"{program} is stripped, so some samples have no function name"
    assert (warning in kstrace(command, data.write()).stderr) == warns


def test_sorting_by_a_cpu_that_was_not_recorded_warns():
    path = recording("recorded/samples.perf.data")
    assert "--sample-cpu" in kstrace("profile", path, "--sort=cpu").stderr


@pytest.mark.parametrize("form", ["perf script", "perf", "kstrace", "perfetto"])
def test_copies_with_inlined_frames_give_self_time_to_the_real_function(form):
    *symbols, path = trace = everyday("dwarf")
    if form == "perf script":
        Path("copy").write_bytes(perf("script", "-f", "-i", path, *symbols))
    elif form == "perfetto":
        kstrace("convert", "--to", form, "-o", "copy", *trace)
    else:
        Path("copy").write_text(kstrace("script", "--format", form, *trace).stdout)
    rows = perf_report(trace, "sym", "--no-inline")
    expected = {row[2][4:]: float(row[1][:-1]) for row in rows if row[2][4:].startswith("app::")}

    found = report("-s", "symbol", "copy")

    own = Counter()
    for row in found["rows"]:
        own[re.sub(r"\([^()]*\)$", "", row["symbol"])] += 100 * row["self"] / found["total"]
    assert expected["app::hash_all"] > 10
    assert {name: own[name] for name in expected} == pytest.approx(expected, abs=0.01)
    binaries = [row for row in perf_report(trace, "dso") if row[2] == "optimised"]
    assert_shares(report("-s", "dso", "copy"), "dso", binaries, least=1)


@pytest.mark.parametrize("event", ["7 cpu-clock:", "test:tick: n=1"])
@pytest.mark.parametrize("is_converted", [False, True])
def test_inlined_frames_of_perfs_text_take_their_binary_and_no_depth(event, is_converted):
    stacks = [
        ["10 mix+0x1 (inlined)", "10 hash+0x1 (/bin/db)", "20 main+0x2 (/bin/db)"],
        ["30 sort+0x3 (/bin/db)", "30 swap+0x3 (inlined)", "20 main+0x2 (/bin/db)"],
        ["40 pick+0x4 (inlined)", "40 __GI_copy+0x4 (inlined)", "20 main+0x2 (/bin/db)"],
    ]
    path = Path("copy")
    path.write_text(
        "".join(
            f"db 7 [000] 1.00000{ts}: {event}\n" + "".join(f"\t{each}\n" for each in stack) + "\n"
            for ts, stack in enumerate(stacks)
        )
    )
    if is_converted:
        kstrace("convert", "--to", "perfetto", "-o", path := "copy.pftrace", "copy")

    rows = report("--max-stack", "2", path)["rows"]

    assert sorted(pick(rows, "symbol", "dso", "samples")) == [
        ("__GI_copy", "[unknown]", 1),
        ("hash", "db", 1),
        ("main", "db", 0),
        ("mix", "db", 0),
        ("pick", "[unknown]", 0),
        ("sort", "db", 1),
        ("swap", "db", 0),
    ]
    assert len({row["children"] for row in rows if row["symbol"] != "main"}) == 1
    assert max(row["children"] for row in rows) == 3 * rows[0]["self"]


def test_a_converted_trace_dat_keeps_periods_and_sampled_functions():
    trace = sampled(*SAMPLES, ("", 9, {"at": "idle"}))
    kstrace("convert", "--to", "dat", "-o", "copy.dat", *trace)

    assert pick(report("copy.dat")["rows"], "symbol", "self")[:5] == [
        *(("hash", 400), ("copy", 350), ("parse", 200), ("lock", 50), ("idle", 9))
    ]
    assert kstrace("profile", "copy.dat").lines[0] == "perf:cpu_clock, 6 samples, 1.009 us"
    flame = json.loads(kstrace("flame", "--json", "copy.dat").stdout)
    assert (flame["source"], flame["count"], flame["period"]) == ("samples", 6, 1009)


def test_filtered_shares_are_relative_and_the_heading_says_so():
    trace = everyday("dwarf")
    rows = perf_report(
        trace, "sym", "--no-children", "--no-inline", "-d", "optimised", "--percentage", "relative"
    )
    (share,) = [row[1] for row in rows if row[2].endswith(" app::hash_all")]

    lines = kstrace("profile", "--dsos", "optimised", *trace).lines

    assert " selected by --dsos" in lines[0]
    assert (lines[2].split()[0], lines[2].split()[-1]) == (share, "app::hash_all")


def test_a_comparison_by_children_counts_their_samples():
    sampled(("main;hash", 100), ("main;parse;parse", 30), path="old")
    trace = [*sampled(*SAMPLES), "--baseline", "old", "-s", "symbol"]

    for option in "--children", "--compare=children":
        lines = kstrace("profile", option, *trace).lines
        counts = {line.split()[-1]: line.split()[-3:-1] for line in lines[2:] if line}
        assert (counts["main"], counts["parse"]) == (["2", "5"], ["1", "3"])
