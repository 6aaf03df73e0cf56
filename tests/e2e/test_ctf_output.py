"""The directory of `kstrace convert` appears whole or not at all."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from support.babeltrace import read_ctf
from support.events import TICK
from support.recordings import recording
from support.runner import TIMEOUT, finish, kstrace, start, wait_until
from support.tracedat import Trace


def ticks(count: int) -> Trace:
    trace = Trace(version=6)
    for n in range(count):
        trace.add(TICK(n=n), ts=1 + n)
    return trace


def test_perfs_spelling():
    result = kstrace("convert", "--to-ctf", "out/", "-i", ticks(3).write())
    assert len(read_ctf("out")) == 3
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["-o", "out"], "--to"),
        (["--to", "ctf"], "-o"),
        (["--to", "xml", "-o", "out"], "xml"),
        (["--to-ctf", "out", "trace.dat", "more"], "more"),
    ],
)
def test_wrong_usage(args, complaint):
    ticks(1).write()
    assert complaint in kstrace("convert", *args, status=2).stderr
    assert os.listdir() == ["trace.dat"]


def test_an_earlier_output_is_replaced_only_with_force():
    kstrace("convert", "--to-ctf", "out", ticks(1).add(TICK(), ts=5, cpu=1).write())
    assert "--force" in kstrace("convert", "--to-ctf", "out", ticks(3).write(), status=1).stderr
    assert len(read_ctf("out")) == 2
    kstrace("convert", "--to-ctf", "out", "--force")
    assert len(read_ctf("out")) == 3
    assert sorted(os.listdir()) == ["out", "trace.dat"]


@pytest.mark.parametrize(
    "name", ["thesis.tex", "metadata", "metadata/notes", "perf_stream_0", "perf_stream_0/notes"]
)
def test_force_spares_a_directory_with_other_content(name):
    kept = Path("out", name)
    kept.parent.mkdir(parents=True)
    kept.write_text("precious")
    result = kstrace("convert", "--to-ctf", "out", "--force", ticks(1).write(), status=1)
    assert name.split("/")[0] in result.stderr
    assert kept.read_text() == "precious"
    assert sorted(os.listdir()) == ["out", "trace.dat"]


def test_force_replaces_what_perf_wrote():
    convert = ["perf", "data", "convert", "--force", "--to-ctf", "out", "-i"]
    subprocess.run([*convert, recording("sched.perf.data")], check=True, capture_output=True)
    kstrace("convert", "--to-ctf", "out", "--force", ticks(3).write())
    assert len(read_ctf("out")) == 3


def test_an_unreadable_input_leaves_nothing():
    Path("trace.dat").write_text("no trace")
    kstrace("convert", "--to-ctf", "out", status=1)
    assert os.listdir() == ["trace.dat"]


def test_a_truncated_trace_gives_its_intact_events_and_status_3():
    Path("trace.dat").write_bytes(ticks(1000).to_bytes()[:-5000])
    kstrace("convert", "--to-ctf", "out", status=3)
    numbers = [event.fields["n"] for event in read_ctf("out")]
    assert 500 <= len(numbers) < 1000
    assert numbers == list(range(len(numbers)))


@pytest.mark.parametrize("count", [1, 5000], ids=["in the metadata", "in a stream"])
def test_a_failed_write_leaves_the_earlier_output_and_no_other(count):
    """A limit on the size of files fails a write midway, as a full disk does."""

    kstrace("convert", "--to-ctf", "out", ticks(2).write())
    ticks(count).write()
    result = kstrace("convert", "--to-ctf", "out", "--force", status=1, room=1000)
    assert "cannot write: File too large" in result.stderr
    assert sorted(os.listdir()) == ["out", "trace.dat"]
    assert len(read_ctf("out")) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_directory(number):
    data = recording("pipe.perf.data").read_bytes()
    process = start("convert", "--to-ctf", "out", "-", stdin=subprocess.PIPE)
    process.stdin.write(data[:-100])  # The pipe stays open, so the work cannot end by itself.
    process.stdin.flush()
    wait_until(lambda: os.listdir() or process.poll() is not None)
    assert os.listdir() not in ([], ["out"])
    process.send_signal(number)
    process.wait(TIMEOUT)
    finish(process, status=128 + number)
    assert os.listdir() == []
