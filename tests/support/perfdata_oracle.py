"""Runs one script under `perf script` and under kstrace, and compares what its handlers got."""

from __future__ import annotations

import pickle
import subprocess
from pathlib import Path

import pytest

from .records import decode_text
from .runner import TIMEOUT, environment, kstrace

SCRIPT = Path(__file__).with_name("perfdata_script.py")
PERF_EXEC_PATH = Path("/usr/lib/perf-core")


class PerfFailed(Exception):
    pass


def isolated(**more) -> dict:
    """Settings that keep the user's build-id cache and perf's settings out of a run."""
    return {"HOME": Path.cwd(), "CALLS": "calls.pickle", "DEBUGINFOD_URLS": None, **more}


def perf(*args, **env) -> bytes:
    """The output of `perf ARGS`. Skips the test unless it is perf 6.1, the baseline for scripts."""
    if not subprocess.check_output(["perf", "--version"]).startswith(b"perf version 6.1."):
        pytest.skip("needs perf 6.1")
    command, env = ["perf", *map(str, args)], environment(isolated(**env))
    done = subprocess.run(command, capture_output=True, env=env, timeout=TIMEOUT, check=False)
    if done.returncode:
        raise PerfFailed(f"status {done.returncode}: {done.stderr.decode(errors='replace')}")
    return done.stdout


def _take_calls() -> list[tuple]:
    path = Path("calls.pickle")
    calls = pickle.loads(path.read_bytes())
    path.unlink()
    return calls


def perf_calls(path, *options) -> list[tuple]:
    perf("script", "-f", "-i", path, "-s", SCRIPT, *options)
    return _take_calls()


def kstrace_calls(path, *options, **how) -> list[tuple]:
    kstrace("script", "-i", path, "-s", SCRIPT, *options, env=isolated(), **how)
    return _take_calls()


def kstrace_samples(path, *options, **how) -> list[dict]:
    """The sample dict of every event."""
    return [call[-1] for call in kstrace_calls(path, *options, **how) if type(call[-1]) is dict]


def _with_stable_type(ours, perfs):
    """perf chooses between str and bytearray by the content, and kstrace by the format."""
    if isinstance(ours, str) and isinstance(perfs, bytearray):
        return decode_text(bytes(perfs))
    if isinstance(ours, bytearray) and isinstance(perfs, str):
        return ours if decode_text(bytes(ours)) == perfs else perfs
    return perfs


def _assert_equal(ours, perfs, place: str):
    assert type(ours) is type(perfs), f"{place}: {ours!r}, but perf gives {perfs!r}"
    if isinstance(ours, dict):
        assert list(ours) == list(perfs), f"{place}: the keys differ"
        for key in ours:
            _assert_equal(ours[key], _with_stable_type(ours[key], perfs[key]), f"{place}[{key!r}]")
    elif isinstance(ours, (list, tuple)):
        for index, (left, right) in enumerate(zip(ours, perfs)):
            _assert_equal(left, right, f"{place}[{index}]")
        assert len(ours) == len(perfs), f"{place}: the lengths differ"
    else:
        assert ours == perfs, f"{place}: {ours!r}, but perf gives {perfs!r}"


def assert_as_perf(path, *options) -> list[tuple]:
    """Both tools make the same calls, down to types and the order of keys. Returns the calls."""
    perfs = perf_calls(path, *options)
    ours = kstrace_calls(path, "--perf-values", *options)
    _assert_equal(ours, perfs, "calls")
    assert ours, "no handler was called"
    return ours
