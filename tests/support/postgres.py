"""A PostgreSQL server of our own: in a temporary directory, on a Unix socket, and never as root.

The benchmark uses it too, so it does not import pytest.
"""

from __future__ import annotations

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

USER = "tester"
PORT = "5432"  # only a part of the socket's name


def find_programs() -> Path | None:
    """The directory with initdb, which Debian keeps off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return Path(found[-1]).resolve().parent if found[-1] else None


def environment(socket_directory: Path | str) -> dict[str, str | None]:
    """Variables that lead libpq to that directory and nowhere else; None is for one to remove."""
    inherited = dict.fromkeys(name for name in os.environ if name.startswith("PG"))
    ours = {"PGHOST": str(socket_directory), "PGPORT": PORT, "PGUSER": USER}
    return {**inherited, **ours, "PGPASSFILE": f"{socket_directory}/no-passwords"}


def _unprivileged(directory: str) -> dict:
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(directory, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _wait_until_ready(programs: Path, directory: str, process: subprocess.Popen, env: dict):
    ask = [programs / "pg_isready", "-q", "-h", directory, "-p", PORT, "-U", USER, "-d", "postgres"]
    deadline = time.monotonic() + 60
    while subprocess.run(ask, env=env, check=False).returncode:
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"PostgreSQL did not start: {Path(directory, 'log').read_text()}")
        time.sleep(0.05)


@contextlib.contextmanager
def server(programs: Path, *settings: str) -> Iterator[Path]:
    """Runs a new server with these "name=value" settings, and gives its socket's directory."""
    with tempfile.TemporaryDirectory(prefix="kstrace-pg-") as directory:
        env = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
        how = {"cwd": directory, "env": env, **_unprivileged(directory)}
        initdb = [programs / "initdb", "-D", "data", "-U", USER, "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(initdb, stdout=subprocess.DEVNULL, check=True, **how)
        command = [programs / "postgres", "-D", "data", "-k", directory, "-p", PORT]
        command += [f"--{setting}" for setting in ("listen_addresses=", *settings)]
        with open(Path(directory, "log"), "w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, **how)
        try:
            _wait_until_ready(programs, directory, process, env)
            yield Path(directory)
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()
