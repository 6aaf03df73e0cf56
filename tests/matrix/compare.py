"""Sound files are never called damaged, and give what their recorder's own reader finds in them."""

import re
import subprocess
from pathlib import Path

import pytest
from support import perf_text
from support.handlers import dump
from support.oracle import library_events
from support.perfdata_oracle import assert_as_perf, isolated
from support.records import assert_same
from support.runner import TIMEOUT, environment, kstrace

from .recipes import chosen_recipes
from .reports import report_lines
from .systems import chosen_systems

NOT_RECORDINGS = ("kallsyms", "log", "recipe", "status")
HARMLESS = re.compile("kstrace: warning: (no symbols for|the recording lost)")
PERF_OPTIONS = {
    "perf-addresses": ["-F", "+addr,+data_src,+weight,+phys_addr,+data_page_size"],
    "perf-registers": ["-F", "+iregs,+uregs"],
    "perf-pipe": ["-G"],  # perf prints less of a pipe's frames
    "perf-tracepoint-group": ["-F", "tid,time,event,period"],  # perf gives all the leader's fields
    "perf-deferred": ["-F", "tid,time,event,ip"],
    "perf-lost": ["--show-lost-events"],
    "perf-switch-events": ["--show-switch-events"],
    "perf-namespaces": ["--show-namespace-events", "--show-cgroup-events"],
}
# See the differences in Documentation/perf-script.md: no time, `uregs`, a counted tracepoint.
OTHER_CALLS = (
    "perf-per-thread",
    "perf-no-inherit",
    "perf-terms",
    "perf-dwarf",
    "perf-tracepoint-group",
)
NO_TIME = "18446744073.709551615"
# perf 7.3 cannot parse this format, and prints whatever follows the written bytes.
UNPARSED_BY_PERF = re.compile(r"(?s)(?<=sys_enter_write:).*?(?=sys_exit_write:)")
COOKIE = re.compile(r"(?m)\n\t +[0-9a-f]{1,9}$")  # perf's frame for user frames that never came
# trace-cmd -R prints a string that is pointed to as its address, one that faulted as the bytes
# after it, no function arguments, and no space before a long time. libtracecmd checks these values.
WITHOUT_FIELDS = ("dat-clocks", "dat-all-events", "dat-probes", "dat-arguments")
PLT_STUB = re.compile(r"\S*@plt(\+0x\w+)?|(?<= )(_init|\.plt)\+0x\w+")
UNKNOWN_FRAME = re.compile(r"\n\t.*\(\[unknown\]\)")
AFTER_EXIT = re.compile(r"(?m)^ *:\d+ .*(\n\t.*)*")
USER_SYMBOL = re.compile(r"(?m)( [0-9a-f]{12}) .*")
# perf 6.1 keeps a task's name after its exit, and prints a frame's address as a file offset.
FIRST_WORD = re.compile(r"^\S+ ")


def cases(recorder=""):
    return [
        pytest.param(system, name, id=f"{system.version}-{name}")
        for system in chosen_systems()
        for name in chosen_recipes(system.version)
        if name.startswith(recorder)
    ]


def recordings(system, name) -> list[Path]:
    directory = system.directory / name
    assert (directory / "status").read_text() == "0\n", (directory / "log").read_text()
    paths = [path for path in sorted(directory.iterdir()) if path.name not in NOT_RECORDINGS]
    assert paths
    return paths


def run(system, program, *arguments) -> subprocess.CompletedProcess:
    command = [*system.command(program), *arguments]
    done = subprocess.run(
        command, capture_output=True, env=environment(isolated()), timeout=TIMEOUT
    )
    assert done.returncode == 0, done.stderr
    return done


def read_by(system, program, *arguments) -> str:
    return run(system, program, *arguments).stdout.decode(errors="surrogateescape")


def has_late_events(system, path) -> bool:
    """perf writes some on a busy machine, and delivers them out of order. kstrace sorts them."""
    return b"out of order" in run(system, "perf", "script", "-f", "-i", path).stderr


def symbol_options(system, name) -> list:
    return [
        "--kallsyms",
        system.directory / name / "kallsyms",
        "--symfs",
        system.directory / "symfs",
    ]


def comparable(lines: list[str], system, name) -> list[str]:
    """Without the padding, and without the differences that Documentation/printing.md lists."""
    text = PLT_STUB.sub("@plt", "\n".join(lines)).replace(NO_TIME, "0.000000000")
    text = UNPARSED_BY_PERF.sub("", text)
    if name == "perf-deferred":
        text = "\n\n".join(sorted(COOKIE.sub("", text).strip("\n").split("\n\n")))
    if system.version != "6.1":
        text = AFTER_EXIT.sub(lambda sample: USER_SYMBOL.sub(r"\1", sample[0]), text)
    if name == "perf-dwarf":
        text = UNKNOWN_FRAME.sub("", text)
    lines = [" ".join(line.split()) for line in text.split("\n")]
    return [FIRST_WORD.sub("", line) for line in lines] if system.version == "6.1" else lines


def cut_like(ours: list[str], perfs: list[str]) -> list[str]:
    """Our samples, each with no more frames than perf has, whose unwinder gives up earlier."""
    mine, theirs = ("\n".join(lines).strip().split("\n\n") for lines in (ours, perfs))
    assert len(mine) == len(theirs)
    kept = (a.split("\n")[: b.count("\n") + 1] for a, b in zip(mine, theirs))
    return [line for sample in kept for line in (*sample, "")]


@pytest.mark.parametrize(("system", "name"), cases())
def test_no_damage_is_reported(system, name):
    for path in recordings(system, name):
        warnings = kstrace("script", "-G", path, env=isolated()).stderr.splitlines()
        assert [line for line in warnings if not HARMLESS.match(line)] == []
        assert kstrace("info", path).stderr == ""


@pytest.mark.parametrize(("system", "name"), cases())
def test_a_copy_as_trace_dat_has_the_same_events(system, name):
    def tracepoints(path):
        events = dump(path, env=isolated()).events
        kept = [event for event in events if not event.name.startswith("perf:")]
        return sorted(
            (e.ts, e.name, e.instance, str(e.fields), [*filter(None, e.ips)]) for e in kept
        )

    for path in recordings(system, name):
        kstrace("convert", "--to", "dat", "-o", "copy.dat", "--force", path, env=isolated())
        assert_same(tracepoints("copy.dat"), tracepoints(path))


@pytest.mark.parametrize(("system", "name"), cases("perf"))
def test_samples_are_those_of_perf_script(system, name):
    if system.version == "7.3" and name in ("perf-stat", "perf-intervals"):
        pytest.skip("perf 7.3 refuses the files of its own `perf stat record`")
    options = [*symbol_options(system, name), "--ns", "--no-inline", *PERF_OPTIONS.get(name, [])]
    samples = 0
    for path in map(perf_text.without_plugins, recordings(system, name)):
        expected = read_by(system, "perf", "script", "-f", "-i", path, *options).splitlines()
        got = perf_text.ours(path, *options)[:-1]
        got, expected = comparable(got, system, name), comparable(expected, system, name)
        if name == "perf-dwarf":
            got = cut_like(got, expected)
        if got != expected and has_late_events(system, path):
            got, expected = sorted(got), sorted(expected)
        assert_same(got, expected)
        samples += len(expected)
    assert samples or name == "perf-lock"  # the kernel's locks may see no contention


@pytest.mark.parametrize(
    ("system", "name"),
    [c for c in cases("perf") if c.values[0].version == "6.1" and c.values[1] not in OTHER_CALLS],
)
def test_handlers_get_what_they_get_from_perf(system, name):
    largest = max(recordings(system, name), key=lambda path: path.stat().st_size)
    if name == "perf-lock" and not read_by(system, "perf", "script", "-f", "-i", largest):
        pytest.skip("the kernel's locks saw no contention")
    if has_late_events(system, largest):
        pytest.skip("perf delivers some of these events out of order")
    # No programs: perf 6.1 misnames their PLT stubs, and looks for build ids outside --symfs.
    assert_as_perf(largest, "--kallsyms", largest.with_name("kallsyms"), "--symfs", Path.cwd())


@pytest.mark.parametrize(("system", "name"), cases("dat"))
def test_handlers_get_what_libtracecmd_finds(system, name, reader):
    for path in recordings(system, name):
        assert_same(dump("--reader", reader, path).events, library_events(path))


@pytest.mark.parametrize(("system", "name"), cases("dat"))
def test_events_are_those_of_trace_cmd_report(system, name):
    layout, part = ("-N", slice(-1)) if name in WITHOUT_FIELDS else ("-R", slice(None))
    for path in recordings(system, name):
        expected = report_lines(read_by(system, "trace-cmd", "report", layout, "-t", "-i", path))
        got = report_lines(kstrace("script", layout, "-t", path).stdout)
        assert_same([event[part] for event in got], [event[part] for event in expected])
        assert expected
