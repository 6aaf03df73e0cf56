"""What holds for every output: it is complete or absent, and replacing it loses nothing else."""

import contextlib
import gzip
import os
import shutil
import signal
import sqlite3
import stat
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from support.analyses import one_pair
from support.databases import SQLite
from support.library import conda_package
from support.runner import finish, kstrace, python, start, wait_until


class Output(NamedTuple):
    arguments: list[str]  # they end with the option that the output's name follows
    name: str

    @property
    def path(self) -> Path:
        return Path("results", self.name)

    def command(self, *options, trace="trace.dat") -> list:
        return [self.arguments[0], "-i", trace, *self.arguments[1:], self.path, *options]

    def write(self, *options, **how):
        return kstrace(*self.command(*options), **how)

    def content(self) -> dict[str, bytes]:
        files = sorted(self.path.iterdir()) if self.path.is_dir() else [self.path]
        return {file.name: file.read_bytes() for file in files}

    def remove(self):
        shutil.rmtree(self.path) if self.path.is_dir() else self.path.unlink()


OUTPUTS = {
    "ctf": Output(["convert", "--to-ctf"], "out"),
    "parquet": Output(["convert", "--to", "parquet", "-o"], "out"),
    "dat": Output(["convert", "--to", "dat", "-o"], "out.dat"),
    "pprof": Output(["convert", "--to", "pprof", "-o"], "out.pb.gz"),
    "perfetto": Output(["convert", "--to", "perfetto", "-o"], "out.pftrace"),
    "generated": Output(["script", "-g", "python", "-o"], "out.py"),
    "sqlite": Output(["script", "-s", "export-to-sqlite", "--"], "out.db"),
    "flame": Output(["script", "-s", "flame", "--", "-o"], "out.html"),
    "plot": Output(["script", "-s", "wakeup-latency", "--", "--plot"], "out.png"),
    "session": Output(["script", "-s", "wakeup-latency", "--", "--session"], "out.json"),
}
PRINT_A_REPORT = ("out.html", "out.png", "out.json")
JSON_LINES = ["script", "-s", "export-to-jsonl", "trace.dat"]


def only(*kinds):
    return pytest.mark.parametrize("output", kinds, indirect=True)


# A plot takes a second to draw, and is written as a flame graph is.
all_but_the_plot = only(*(kind for kind in OUTPUTS if kind != "plot"))


@pytest.fixture(autouse=True)
def trace():
    Path("results").mkdir()
    story = one_pair()
    story.lose(3_000_000_000, 5)  # so that every run has something to say on stderr
    story.wake(3_000_000_000, 7)
    return story.write()[0]


@pytest.fixture(params=OUTPUTS)
def output(request):
    if request.param == "parquet":
        conda_package("pyarrow")
    return OUTPUTS[request.param]


def results() -> list[str]:
    return sorted(os.listdir("results"))


def mode(path) -> int:
    return stat.S_IMODE(os.stat(path).st_mode)


def closed(*descriptors) -> dict:
    return {"preexec_fn": lambda: [os.close(fd) for fd in descriptors]}


def write_foreign(output):
    """A file of the same kind, from another program."""
    path = output.path
    if path.suffix == ".db":
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE sales (n)")
    else:
        path.mkdir()
        (path / "metadata").write_text('/* CTF 1.8 */ env { tracer_name = "lttng-modules"; };')


@only("ctf", "parquet", "sqlite")
def test_force_spares_what_kstrace_did_not_write(output):
    write_foreign(output)
    before = output.content()
    for options in [], ["--force"]:
        (line,) = output.write(*options, status=1).stderr.splitlines()
        assert "did not write" in line and "use --force" not in line
    assert (output.content(), results()) == (before, [output.name])


def test_a_replaced_output_keeps_its_mode(output):
    output.write(umask=0o027)
    is_directory = output.path.is_dir()
    assert mode(output.path) == (0o750 if is_directory else 0o640)
    modes = {output.path: 0o600}
    if is_directory:
        modes = {output.path: 0o700, min(output.path.iterdir()): 0o604}
    for path, wanted in modes.items():
        path.chmod(wanted)
    inode = output.path.stat().st_ino
    output.write("--force", umask=0o022)
    assert output.path.stat().st_ino != inode
    assert {path: mode(path) for path in modes} == modes
    assert results() == [output.name]


@only("generated")
def test_a_replaced_output_keeps_its_acl(output):
    """Its mode shows the ACL's mask, which would otherwise become the group's rights."""
    owner, user, group, mask, other = 1, 2, 4, 0x10, 0x20
    entries = [(owner, 6, -1), (user, 4, 4242), (group, 0, -1), (mask, 4, -1), (other, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    output.write()
    try:
        os.setxattr(output.path, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("needs a file system with ACLs")
    output.write("--force")
    assert os.getxattr(output.path, "system.posix_acl_access") == acl


def test_a_session_that_python_saves_keeps_its_mode():
    Path("view.json").touch(0o600)
    python("-c", "import kstrace; kstrace.Session(kstrace.open('trace.dat')).save('view.json')")
    assert (mode("view.json"), "kshark" in Path("view.json").read_text()) == (0o600, True)


@only("generated", "sqlite")
def test_the_longest_name(output):
    output = output._replace(name="n" * 255)
    output.write()
    assert results() == [output.name]


@all_but_the_plot
def test_a_closed_or_full_stderr_changes_nothing(output, closed_pipe):
    assert output.write().stderr
    expected = output.content()
    with open("/dev/full", "wb") as full:
        for how in closed(0, 2), {"stderr": full}, {"stderr": closed_pipe}:
            output.remove()
            output.write(**how)
            assert (output.content(), results()) == (expected, [output.name])


@all_but_the_plot
def test_without_stdout_the_status_tells_whether_there_is_an_output(output, closed_pipe):
    output.write()
    expected = output.content()
    output.remove()
    with open("/dev/full", "wb") as full:
        for how in closed(0, 1, 2), {"stdout": full}:
            if output.name in PRINT_A_REPORT:
                output.write(status=1, **how)
            else:
                output.write(**how)
                assert output.content() == expected
                output.remove()
            assert results() == []
    output.write(stdout=closed_pipe)
    assert output.content() == expected


def test_json_lines_without_stderr_or_stdout():
    expected = kstrace(*JSON_LINES).stdout
    with open("/dev/full", "wb") as full:
        for how in closed(0, 2), {"stderr": full}:
            assert kstrace(*JSON_LINES, **how).stdout == expected
    assert "standard output" in kstrace(*JSON_LINES, status=1, **closed(1)).stderr
    kstrace(*JSON_LINES, status=1, **closed(0, 1, 2))


def test_postgresql_without_its_streams(server, trace):
    with open("/dev/full", "wb") as full:
        for how in closed(0, 1, 2), {"stderr": full}:
            server.export(trace, "--force", **how)
            assert server.value("SELECT count(*) FROM losses") == 1
            server.query("DELETE FROM losses")


@only("ctf", "parquet", "generated", "sqlite", "flame")
def test_no_room_for_a_temporary_file(output, trace):
    output.write()
    before = output.content()
    Path("trace.dat").write_bytes(gzip.compress(trace.read_bytes()))
    assert "TMPDIR" in output.write("--force", status=1, room=1000).stderr
    assert (output.content(), results()) == (before, [output.name])


@contextlib.contextmanager
def running(command, has_begun, **how):
    """A run that waits for the rest of its input. The caller gets it, and those bytes."""
    data = one_pair("perf.data").file.to_bytes(pipe=True)
    process = start(*command, stdin=subprocess.PIPE, **how)
    try:
        process.stdin.write(data[:-8])
        process.stdin.flush()
        wait_until(lambda: has_begun() or process.poll() is not None)
        assert has_begun()
        yield process, data[-8:]
    finally:
        if process.returncode is None:
            process.kill()
            process.communicate()


def is_writing() -> bool:
    return any(Path("results").glob("*/new"))


@only("ctf", "parquet", "generated", "sqlite")
def test_what_a_killed_run_left_is_removed_but_not_what_a_running_one_uses(output):
    with running(output.command(trace="-"), is_writing):
        (temporary,) = results()
        output.write()
        assert results() == [output.name, temporary]
    before = output.content()
    output.write("--force")
    assert (output.content(), results()) == (before, [output.name])


@only("session")
def test_what_a_killed_run_left_is_removed_with_the_staging_inside_it(output):
    outer = Path("results/out.json.kstrace-tmp-AAAAAA")
    for directory in outer, outer / "new.kstrace-tmp-BBBBBB":
        directory.mkdir()
        (directory / "kstrace.lock").touch()
    output.write()
    assert results() == [output.name]


@only("flame", "session")
def test_a_run_that_is_killed_before_its_report_is_printed(output):
    reading, writing = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writing, bytes(4096))
    os.set_blocking(writing, True)
    with running(output.command(), is_writing, stdout=writing) as (process, _):
        process.send_signal(signal.SIGKILL)
    os.close(reading)
    os.close(writing)
    assert len(results()) == 1 and not output.path.exists()
    output.write()
    assert results() == [output.name]


@only("generated")
def test_a_users_directory_with_a_temporary_name_stays(output):
    notes = Path("results/out.py.kstrace-tmp-backup/notes")
    notes.parent.mkdir()
    notes.write_text("precious")
    output.write()
    assert notes.read_text() == "precious"


@only("ctf", "sqlite")
def test_what_another_program_writes_during_the_run_stays(output):
    with running(output.command("--force", trace="-"), is_writing) as (process, rest):
        write_foreign(output)
        before = output.content()
        assert "did not write" in finish(process, 1, rest).stderr
    assert (output.content(), results()) == (before, [output.name])


def test_postgresql_after_a_killed_run(server, trace):
    command = ["script", "-s", server.script, "-i", "-", server.name]
    with running(command, server.remains, env=server.env):
        pass
    assert server.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []
    server.export(trace)
    assert server.value("SELECT count(*) FROM losses") == 1


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_force_spares_an_export_with_the_users_own_tables(trace, journal):
    db = SQLite()
    db.export(trace)
    with contextlib.closing(db.connect()) as connection:
        connection.executescript(f"PRAGMA journal_mode = {journal}; ANALYZE")
        connection.executescript("CREATE TABLE notes (text); CREATE VIEW mine AS SELECT 1")
        assert "(mine, notes)" in db.export(trace, "--force", status=1).stderr
        connection.executescript("DROP TABLE notes; DROP VIEW mine")
    db.export(trace, "--force")


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_force_spares_tables_that_only_look_like_an_export(kind, trace, request):
    db = SQLite() if kind == "sqlite" else request.getfixturevalue("server")
    if kind == "postgresql":
        db.on_server(f"CREATE DATABASE {db.name}")
    db.query("CREATE TABLE metadata (input integer, name text, value text)")
    db.query("CREATE TABLE event_tables AS SELECT 'sales' AS table_name")
    db.query("CREATE TABLE sales AS SELECT 9 AS n")
    db.export(trace, "--force", status=1)
    assert db.query("SELECT n FROM sales") == [(9,)]


def test_replaced_tables_keep_their_privileges(server, trace):
    server.export(trace)
    server.query('CREATE ROLE "A reader"')
    server.query('GRANT SELECT ON samples, samples_view TO "A reader" WITH GRANT OPTION')
    server.query("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC")
    query = """SELECT table_name, grantee, privilege_type, is_grantable
        FROM information_schema.table_privileges
        WHERE table_schema = 'public' AND grantee <> current_user ORDER BY 1"""
    server.export(trace, "--force")
    assert server.query(query) == [
        ("samples", "A reader", "SELECT", "YES"),
        ("samples_view", "A reader", "SELECT", "YES"),
    ]
