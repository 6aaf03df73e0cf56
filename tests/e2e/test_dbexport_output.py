"""An export appears whole or not at all, and an expected failure is one line."""

import os
import signal
from pathlib import Path

import pytest
from support import postgres
from support.databases import SQLite
from support.events import FUNCGRAPH_ENTRY, TICK, kernel_stack
from support.recordings import recording
from support.runner import BUILD, finish, kstrace, wait_until, write_script
from support.specimens import small_perf_stat
from support.tracedat import Trace

FORCE = ("--", "--force")


def ticks(*numbers) -> Path:
    trace = Trace()
    for ts, n in enumerate(numbers):
        trace.add(TICK(n=n), ts=ts)
    return trace.write()


def stored(db) -> list[int]:
    return [n for (n,) in db.query("SELECT n FROM test__tick ORDER BY sample_id")]


def assert_one_line(result, *words):
    [line] = result.stderr.splitlines()
    assert line.startswith("kstrace: ")
    assert all(word in line for word in words), line
    assert result.stdout == ""


def with_additions(db, source: str):
    """Makes `db` run a copy of its exporter with more code at the end."""
    original = (BUILD / "scripts" / "python" / f"{db.script}.py").read_text()
    db.script = write_script(original + source, "exporter.py")


def test_only_force_replaces_an_export(db):
    assert_one_line(db.export(recording("sched.dat")), "6798 samples", db.name)
    assert_one_line(db.export(ticks(1), status=1), db.name, "--force")
    assert db.value("SELECT count(*) FROM samples") == 6799
    db.export(ticks(2, 3), *FORCE)
    assert stored(db) == [2, 3]
    with pytest.raises(Exception, match="sched__sched_switch"):
        db.query("SELECT * FROM sched__sched_switch")
    assert len(db.remains()) == 1


ENDINGS = {
    "exception": ("raise ValueError", 1),
    "exit": ("sys.exit(7)", 7),
    "Ctrl-C": ("os.kill(os.getpid(), signal.SIGINT)", 130),
    "SIGTERM": ("os.kill(os.getpid(), signal.SIGTERM)", 143),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_early_end_leaves_things_as_they_were(db, ending):
    statement, status = ENDINGS[ending]
    source = f"import os, signal, sys\ndef test__tick(n):\n    if n == 9000: {statement}\n"
    with_additions(db, source)
    long = ticks(*range(10_000)).rename("long.dat")
    result = db.export(long, status=status)
    assert ("Traceback" in result.stderr) == (ending == "exception")
    assert db.remains() == []
    db.export(ticks(5))
    db.export(long, *FORCE, status=status)
    assert stored(db) == [5]
    assert len(db.remains()) == 1


def test_ctrl_c_breaks_off_a_statement_at_the_end(db):
    endless = "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT max(n) FROM r"
    source = f"""
from kstrace.dbexport import schema
def last_statements(hex_of):
    open("begun", "w").close()
    yield {endless!r}
schema.last_statements = last_statements
"""
    with_additions(db, source)
    process = db.start(ticks(1))
    wait_until(Path("begun").exists)
    process.send_signal(signal.SIGINT)
    assert finish(process, status=130).stderr == ""
    assert db.remains() == []


def test_a_damaged_trace_gives_its_intact_events(db):
    trace = Trace(version=6).add(TICK(n=1), ts=1)
    trace.ring().end_page()
    Path("cut.dat").write_bytes(trace.add(TICK(n=2), ts=2).to_bytes()[:-4090])
    assert "damaged" in db.export("cut.dat", status=3).stderr
    assert stored(db) == [1]
    assert db.metadata()["damaged"] == "true"


def test_calls_and_callchains_can_be_left_out(db):
    trace = Trace().add(FUNCGRAPH_ENTRY(func=0x1000), ts=1).add(kernel_stack(0x2000), ts=2).write()
    counts = "SELECT (SELECT max(id) FROM calls), (SELECT sign(max(call_path_id)) FROM samples)"
    for options, expected in {
        "-f": (1, 1),
        "--no-calls": (0, 1),
        "--no-callchains": (1, 0),
    }.items():
        db.export(trace, *FORCE, options)
        assert db.query(counts) == [expected]


def test_only_the_word_calls_brings_the_warning():
    assert "asks for calls" in SQLite().export(ticks(1), "all", "calls", "callchains").stderr


@pytest.mark.parametrize("name", ["export-to-sqlite", "export-to-postgresql"])
def test_usage(name, tmp_path):
    env = postgres.environment(tmp_path)
    assert "--force" in kstrace("script", "-s", name, "--", "--help", env=env).stdout
    assert "Export a trace" in next(x for x in kstrace("script", "-l").lines if name in x)
    for arguments in ([], [""], ["out", "branches"]):
        result = kstrace("script", "-s", name, ticks(1), *arguments, status=2, env=env)
        assert "usage:" in result.stderr
    assert os.listdir() == ["trace.dat"]


def test_force_replaces_nothing_but_a_database():
    trace = ticks(1)
    before = trace.read_bytes()
    assert_one_line(SQLite("trace.dat").export(trace, *FORCE, status=1), "not an SQLite database")
    assert_one_line(SQLite(".").export(trace, *FORCE, status=1), "not a file")
    assert trace.read_bytes() == before


def test_an_old_files_journal_goes_with_it():
    db = SQLite()
    db.export(ticks(1))
    Path(f"{db.name}-wal").write_bytes(b"stale")
    db.export(ticks(2), *FORCE)
    assert db.remains() == ["trace.db"]


def test_a_missing_directory():
    db = SQLite()
    Path("out").rmdir()
    assert_one_line(db.export(ticks(1), status=1), db.name, "No such file")


def test_a_full_disk():
    db = SQLite()
    assert_one_line(db.export(recording("sched.dat"), status=1, room=100_000), db.name, "disk")
    assert db.remains() == []


def test_no_server(tmp_path):
    command = ["script", "-s", "export-to-postgresql", ticks(1)]
    env = postgres.environment(tmp_path)
    result = kstrace(*command, "dbname=mine password=secret", status=1, env=env)
    assert_one_line(result, "mine", "connection")
    malformed = kstrace(*command, "password=secret secret", status=1, env=env)
    assert_one_line(malformed, "CONNINFO")
    assert "secret" not in result.stderr + malformed.stderr


def test_no_psycopg(tmp_path):
    Path("psycopg.py").write_text("raise ImportError('it is absent')")
    env = {**postgres.environment(tmp_path), "PYTHONPATH": tmp_path}
    result = kstrace("script", "-s", "export-to-postgresql", ticks(1), "mine", status=1, env=env)
    assert_one_line(result, "python3-psycopg")


def test_a_url_and_a_name_that_needs_quotes(server):
    server.name = "postgresql:///my%22%20trace%25s"
    server.export(ticks(4))
    server.name = 'my" trace%s'
    assert stored(server) == [4]


def test_other_tables_in_the_database_are_left_alone(server):
    server.on_server(f"CREATE DATABASE {server.name}")
    server.query("CREATE TABLE test__tick AS SELECT 9 AS n, 1 AS sample_id")
    assert_one_line(server.export(ticks(1), *FORCE, status=1), "test__tick", "exists")
    assert server.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [
        ("test__tick",)
    ]
    server.query("ALTER TABLE test__tick RENAME TO mine")
    server.export(ticks(1))
    server.export(ticks(2), *FORCE)
    server.query("CREATE VIEW my_view AS SELECT * FROM test__tick")
    assert_one_line(server.export(ticks(3), *FORCE, status=1), "my_view")
    assert (stored(server), server.value("SELECT n FROM mine")) == ([2], 9)


def test_rows_that_the_server_refuses(server):
    server.on_server(
        f"CREATE DATABASE {server.name} TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'"
    )
    trace = Trace().add(TICK(), ts=1)
    trace.comms[1] = "\N{SNOWMAN}"
    assert_one_line(server.export(trace.write(), status=1), "LATIN1")
    assert server.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


def test_a_connection_that_breaks(server):
    source = """
import os, time
def test__tick(n):
    while n == 0 and not os.path.exists("broken"):
        open("begun", "w").close()
        time.sleep(0.02)
"""
    with_additions(server, source)
    process = server.start(ticks(*range(20_000)))
    wait_until(Path("begun").exists)
    ending = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
    assert server.on_server(ending, server.name)
    Path("broken").touch()
    assert_one_line(finish(process, status=1), "connection")
    assert server.remains() == []


@pytest.mark.parametrize("name, cause", [("-", "standard output"), ("new/", "directory")])
def test_a_name_that_means_no_file_makes_none(name, cause):
    trace, target = ticks(1), SQLite("unused")
    target.name = name
    assert_one_line(target.export(trace, status=1), cause)
    assert not os.path.lexists(name.rstrip("/"))


def test_a_database_name_that_is_not_utf8_is_one_line(server):
    server.name = os.fsdecode(b"a\xff")
    assert_one_line(server.export(ticks(1), status=1), "not UTF-8")


def test_force_names_the_users_view_that_is_in_its_way(server):
    assert_one_line(server.export(ticks(1)), "exported 1 sample to")
    server.query("CREATE VIEW mine AS SELECT n FROM test__tick")
    result = server.export(ticks(2), *FORCE, status=1)
    assert_one_line(result, "first drop", "view mine")
    assert "CASCADE" not in result.stderr
    assert server.query("SELECT n FROM mine") == [(1,)]


def test_force_stays_in_the_first_schema_of_the_search_path(server):
    server.export(ticks(1))
    server.query("CREATE SCHEMA second")
    env = {"PGOPTIONS": "-c search_path=second,public"}
    server.export(ticks(2), env=env)
    server.query("DROP TABLE second.test__tick")
    server.export(ticks(3), *FORCE, env=env)
    assert stored(server) == [1]
    assert server.query("SELECT n FROM second.test__tick") == [(3,)]


def test_readings_are_not_left_out_silently(db):
    assert db.export(small_perf_stat().write()).stderr.count("are left out") == 1
