"""Users copy the ready-made scripts, so those of a release keep running on later versions."""

import ast
import json
import re
from pathlib import Path

import pytest
from support.analyses import FORMATS, analyze, figures, one_pair, two_counters
from support.recordings import DATA
from support.runner import ROOT, kstrace, run_script

RELEASED = DATA / "scripts-0.1.0"
PAIR_NS = 2_000_000_000
ANALYSES = {
    "block-latency": [],
    "flame": ["--off-cpu"],
    "function-profile": [],
    "irq-latency": [],
    "syscall-latency": [],
    "wakeup-latency": [],
}


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("name", ANALYSES)
def test_an_analysis(name, kind):
    script, story = RELEASED / f"{name}.py", one_pair(kind)
    report = figures(script, story, *ANALYSES[name])
    assert (report["functions"][0] if name == "function-profile" else report)["total_ns"] == PAIR_NS
    text = analyze(script, story, *ANALYSES[name])
    assert re.search(str(PAIR_NS) if name == "flame" else r"\b2\.0+ +s\b", text.stdout)
    assert "warning" not in text.stderr


def test_flame_counts_samples_and_writes_its_page():
    story = ["-e", "cycles", *two_counters().write()]
    lines = analyze(RELEASED / "flame.py", story).lines
    assert sorted(lines) == ["db;copy 2", "db;read 1"]
    assert "copy" in analyze(RELEASED / "flame.py", story, "-o", "out.html").stdout
    assert "read" in Path("out.html").read_text()


def test_wakeup_latency_writes_its_plot_and_session():
    options = ["--plot", "out.png", "--session", "out.json"]
    analyze(RELEASED / "wakeup-latency.py", one_pair(), *options)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(Path("out.json").read_text())["Markers"]["markA"]["isSet"]


def test_export_to_jsonl():
    lines = analyze(RELEASED / "export-to-jsonl.py", DATA / "probes.dat").lines
    assert sum(json.loads(line)["type"] == "event" for line in lines) == 71


def test_a_database_exporter(db):
    script = RELEASED / f"{db.script}.py"
    kstrace("script", "-s", script, DATA / "probes.dat", db.name, env=db.env)
    assert db.query("SELECT count(*) FROM samples WHERE id > 0") == [(71,)]


def test_durations_take_their_arguments_by_name_too():
    source = """
        from kstrace.analysis import Durations
        durations = Durations()
        durations.add(duration=3)
        durations.extend(durations=[40, 500])
        for wrong in "add()", "add(value=1)", "add(1, duration=1)", "extend(duration=[1])":
            try:
                eval(f"durations.{wrong}")
            except TypeError as error:
                print(error)
        print(Durations.merge(parts=[durations]).summary()["total_ns"])
    """
    refusals = [f"expected one argument, '{name}'" for name in [*["duration"] * 3, "durations"]]
    assert run_script(source, DATA / "probes.dat").lines == [*refusals, "543"]


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module != "__future__":
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def private_attributes(source):
    """Those that the source does not define, apart from the methods of named tuples."""
    nodes = list(ast.walk(ast.parse(source)))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {
        node.attr
        for node in attributes
        if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
    }
    used = {node.attr for node in attributes if re.match("_[a-z]", node.attr)}
    return used - own - {"_asdict", "_fields", "_make", "_replace"}


DIRECTORIES = ["scripts", "scripts/lib/kstrace/analysis", "scripts/lib/kstrace/dbexport"]


def test_todays_scripts_and_their_libraries_import_nothing_private():
    paths = [path for directory in DIRECTORIES for path in (ROOT / directory).glob("*.py")]
    names = {(path.name, name) for path in paths for name in imported_names(path)}
    assert ("flame.py", "kstrace.analysis.Analysis") in names
    assert [each for each in names if re.search(r"(^|\.)_[a-z]", each[1])] == []


@pytest.mark.parametrize("directory", DIRECTORIES)
def test_todays_scripts_and_their_libraries_use_no_private_attribute(directory):
    source = "".join(path.read_text() for path in (ROOT / directory).glob("*.py"))
    assert private_attributes(source) == set()
    assert private_attributes(source + "kstrace.current()._core") == {"_core"}
