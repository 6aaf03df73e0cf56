"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support import manual
from support.analyses import one_pair
from support.databases import SQLite
from support.events import SYS_ENTER
from support.library import conda_package
from support.perfdata import PerfData
from support.recordings import DAT_RECORDS, recording
from support.runner import python, write_script
from support.stack_dumps import Dump

PAGES = list(manual.PAGES.values())
PLAIN_PAGES = [
    "perf-script.md",
    "perfetto.md",
    "printing.md",
    "text-traces.md",
    "spans.md",
    "README.md",
    "tutorial.md",
    "command-line.md",
    "handlers.md",
]
# Other pages with examples: the kinds of their blocks that a test here, or of their topic, runs.
OTHER_PAGES = {
    "analyses.md": {"sh", "text", 'python title="softirq-time.py"', 'python title="softirqs.py"'},
    "ctf.md": {"sh", "python"},
    "db-export.md": {"sh", "python", "sql"},
    "live.md": {"python"},
    "profiling.md": {"sh", 'python title="callers.py"', 'python title="hottest.py"'},
    "python-api.md": {"sh", "python"},
    "sql.md": {"sh", "python", "sql"},
}
EVENTS = DAT_RECORDS["sched.dat"]


@pytest.fixture
def demo():
    Path("trace.dat").symlink_to(recording("sched.dat"))


@pytest.mark.parametrize("page", manual.PAGES)
def test_no_example_is_without_a_test(page):
    """An indented command is a synopsis, or needs root and has a test that stands in for that."""
    kinds = {kind for kind, _ in manual.blocks(page)}
    if page in PLAIN_PAGES:
        assert {kind.partition("=")[0] for kind in kinds} <= {"sh", "text", "python title"}
    else:
        assert kinds == OTHER_PAGES.get(page, set())
    if page not in ("command-line.md", "perf-script.md"):
        assert [line for line in manual.indented_commands(page) if "sudo " not in line] == []


@pytest.mark.parametrize("page", PLAIN_PAGES)
def test_commands(page, demo):
    manual.run_commands(page)


def test_commands_of_the_analyses():
    Path(one_pair(task="worker-old").write()[0]).rename("before.dat")
    one_pair().write()
    data = PerfData()
    clock = data.counter()
    data.comm(7, "worker")
    data.sample(clock, time=1, pid=7, ip=0x1000)
    data.write()
    manual.run_commands("analyses.md")
    assert Path("stacks.folded").read_text() == "worker;[unknown] 1\n"


def test_commands_of_profiling():
    Dump("-g").write()
    shutil.copy("perf.data", "before.data")
    Path("trace.dat").symlink_to(recording("stacks.dat"))
    manual.run_commands("profiling.md")
    assert "inlined_inner" in Path("flame.html").read_text()


def test_commands_of_ctf(demo):
    one_pair("perf.data").write()
    manual.run_commands("ctf.md")
    lines = Path("trace.jsonl").read_text().splitlines()
    assert sum(json.loads(line)["type"] == "event" for line in lines) == EVENTS


def test_commands_of_db_export(demo, server):
    server.name = "mytrace"
    manual.run_commands("db-export.md", server.env)
    for database in server, SQLite("out.db"):
        assert database.value("SELECT count(*) FROM samples WHERE id > 0") == EVENTS


def test_commands_of_parquet(demo):
    conda_package("pyarrow")
    manual.run_commands("python-api.md")
    assert Path("tables/sched__sched_switch.parquet").exists()


def test_commands_that_follow_perf_record():
    """Written files stand in for the recordings."""
    from_file, from_pipe = manual.indented_commands("perf-script.md")
    data = PerfData()
    data.sample(data.tracepoint(SYS_ENTER), time=1, raw=SYS_ENTER(id=1))
    data.write()
    assert re.search(r"^write +1$", manual.shell(from_file).stdout, re.MULTILINE)
    piped = one_pair("perf.data").file.to_bytes(pipe=True)
    assert manual.shell(from_pipe.partition("|")[2], input=piped).stdout.startswith("worker;")


@pytest.mark.parametrize("with_arrow", [False, True])
def test_the_python_api_from_top_to_bottom(demo, with_arrow):
    """test_dask.py has the example that needs a cluster."""
    sources = [source for source in manual.sources("python-api.md") if "dask" not in source]
    if with_arrow:
        for name in "pyarrow", "polars", "duckdb":
            conda_package(name)
    else:
        sources = [source for source in sources if "pyarrow" not in source]
    result = python(write_script("\n".join(sources)))
    assert result.stderr == ""
    assert "sched:sched_switch" in result.stdout
    assert json.loads(Path("view.json").read_text())["Markers"]["markA"]["isSet"]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"Documentation/{page.name}" not in readme] == []
