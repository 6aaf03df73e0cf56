"""Settings and fixtures for every test."""

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    """Each test runs in an empty folder of its own, so relative names are safe to write."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["pages", "libtracecmd"])
def reader(request):
    """Runs a test once with each trace.dat reader; the value is for --reader."""
    return request.param
