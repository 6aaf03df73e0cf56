"""Prints one recording with `perf script` and with `kstrace script --format perf`."""

from __future__ import annotations

import lzma
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from .perfdata_oracle import isolated, perf
from .recordings import DATA
from .runner import TIMEOUT, environment, kstrace

_FORMAT_NAME = re.compile(rb"name: ([a-z])(\w+\nID: \d)")


def _decode(text: bytes) -> list[str]:
    return text.decode(errors="surrogateescape").split("\n")


def ours(path, *options) -> list[str]:
    arguments = ["script", "--format", "perf", "-i", path, *options]
    return _decode(kstrace(*arguments, env=isolated()).raw_stdout)


def old_perf(path, *options) -> list[str]:
    """perf 6.1's lines."""
    return _decode(perf("script", "-f", "-i", path, *options))


def _run_new_perf(*arguments) -> subprocess.CompletedProcess:
    if not os.environ.get("NEW_PERF"):
        pytest.skip("needs perf 7.3: run `make check-new-perf`, or set NEW_PERF")
    command = [os.environ["NEW_PERF"], "script", *map(str, arguments)]
    env = environment(isolated())
    return subprocess.run(command, capture_output=True, env=env, timeout=TIMEOUT, check=False)


def new_perf(path, *options) -> list[str]:
    """perf 7.3's lines. Skips the test unless NEW_PERF names that program."""
    done = _run_new_perf("-f", "-i", path, *options)
    assert done.returncode == 0, done.stderr
    return _decode(done.stdout)


def new_perf_usage() -> str:
    return _run_new_perf("-h").stderr.decode()


def words(lines: list[str]) -> list[list[str]]:
    """Without the padding, since perf 6.1's columns for ids are narrower."""
    return [line.split() for line in lines]


def without_plugins(source: Path) -> Path:
    """A copy whose formats have capitalized names, so that perf's plugins do not print them."""
    copy = Path(source.name.removesuffix(".xz"))
    header = copy
    if source.is_dir():
        shutil.copytree(source, copy, copy_function=shutil.copyfile)
        source, header = source / "data", copy / "data"
    raw = source.read_bytes()
    raw = lzma.decompress(raw) if source.suffix == ".xz" else raw
    header.write_bytes(_FORMAT_NAME.sub(lambda found: b"name: " + found[1].upper() + found[2], raw))
    return copy


def fixture(name: str) -> Path:
    if name != "threads":
        return without_plugins(DATA / "perf" / f"{name}.perf.data.xz")
    with tarfile.open(DATA / "perf" / "threads.perf.data.tar.xz") as archive:
        archive.extractall()
    return Path("threads.perf.data")
