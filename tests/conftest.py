"""Settings and fixtures for every test."""

import gc
import os
import re
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")
pytest_plugins = ["support.databases", "support.sampling", "support.tracefs"]

# A make that a test runs is no part of the one that runs the tests.
for variable in "MAKEFLAGS", "MFLAGS", "MAKELEVEL":
    os.environ.pop(variable, None)

# Background jobs and nohup ignore these, and so would every kstrace that a test wants to stop.
for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


def pytest_collection_finish():
    """Thousands of tests, pandas and Dask stay to the end: the collector need not search them."""
    gc.freeze()


@pytest.fixture
def tmp_path(request, tmp_path_factory):
    """pytest's own lists all earlier tests' directories to number the next, which is quadratic."""
    name = re.sub(r"\W", "_", request.node.name)[:30]
    return Path(tempfile.mkdtemp(prefix=name, dir=tmp_path_factory.getbasetemp()))


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    """Each test runs in an empty directory of its own, so relative names are safe to write."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["pages", "libtracecmd"])
def reader(request):
    """Runs a test once with each trace.dat reader; the value is for --reader."""
    return request.param


@pytest.fixture
def closed_pipe():
    """A stdout whose reader has gone away, as after `| head`."""
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "wb") as pipe:
        yield pipe
