"""How traces are named, found and decompressed, and whether several belong together."""

import gzip
import json
import lzma
from pathlib import Path

import pytest
import zstandard
from support.events import TICK
from support.handlers import handler_events
from support.layouts import varied_trace
from support.perfdata import PerfData
from support.recordings import recording
from support.records import assert_same, fold_stacks
from support.runner import kstrace, run_script
from support.tracedat import Trace

COMPRESSORS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "xz": lzma.compress,
    "zstd": zstandard.compress,
}
TEXT = 0xFFFFFFFF81000000
COMPRESSED = ["gzip", "xz", "zstd"]
SHOW = "import sys\ndef test__tick(n): print(n, sys.argv[1:])"


@pytest.fixture(scope="module")
def varied():
    trace = varied_trace()
    return trace.to_bytes(), fold_stacks(trace.records())


def tick(n, name):
    return Trace().add(TICK(n=n), ts=n).write(name)


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_the_content_decides_the_format(compressor, varied, reader):
    data, events = varied
    Path("perf.data").write_bytes(COMPRESSORS[compressor](data))
    assert_same(handler_events("--reader", reader, "perf.data"), events)


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_a_pipe(compressor, varied, reader):
    data, events = varied
    assert_same(
        handler_events("--reader", reader, "-", input=COMPRESSORS[compressor](data)), events
    )


@pytest.mark.parametrize("compressor", COMPRESSED)
def test_a_file_compressed_in_several_parts(compressor, varied):
    data, events = varied
    Path("compressed").write_bytes(
        COMPRESSORS[compressor](data[:5000]) + COMPRESSORS[compressor](data[5000:])
    )
    assert_same(handler_events("compressed"), events)


@pytest.mark.parametrize("compressor", COMPRESSED)
def test_a_compressed_file_that_is_truncated_is_reported(compressor, varied):
    Path("partial.bin").write_bytes(COMPRESSORS[compressor](varied[0])[:-500])
    result = run_script("", "partial.bin", status=None)
    assert result.status in (1, 3)
    assert "partial.bin" in result.stderr


def test_standard_input_redirected_from_a_file():
    with tick(1, "file").open("rb") as file:
        assert run_script(SHOW, "-i", "-", stdin=file).lines == ["1 []"]


def test_a_pipe_that_has_a_name():
    data = tick(1, "file").read_bytes()
    assert run_script(SHOW, "/dev/stdin", input=data).lines == ["1 []"]


def test_decompressing_leaves_no_file_behind(tmp_path):
    (tmp_path / "temp").mkdir()
    data = gzip.compress(tick(1, "file").read_bytes())
    assert run_script(SHOW, "-", input=data, env={"TMPDIR": tmp_path / "temp"}).lines == ["1 []"]
    assert not list((tmp_path / "temp").iterdir())


def test_the_default_is_trace_dat_then_perf_data():
    assert "trace.dat" in run_script(SHOW, status=1).stderr
    tick(2, "perf.data")
    assert run_script(SHOW).lines == ["2 []"]
    tick(1, "trace.dat")
    assert run_script(SHOW).lines == ["1 []"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("two", ["2 []"]),
        ("two a b", ["2 ['a', 'b']"]),
        ("two -C 0", ["2 []"]),
        ("-i two three", ["2 ['three']"]),
        ("three -i two", ["2 ['three']"]),
        ("-- two", ["1 ['two']"]),
        ("two a -- -x --help --", ["2 ['a', '-x', '--help', '--']"]),
        ("-i three -i two", ["2 []", "3 []"]),
    ],
)
def test_operands(arguments, expected):
    for n, name in enumerate(["trace.dat", "two", "three"], start=1):
        tick(n, name)
    assert run_script(SHOW, *arguments.split()).lines == expected


def test_a_name_that_is_not_utf_8():
    source = "def trace_header(info): print(ascii(info['path'])[-5:])\n" + SHOW
    assert run_script(source, tick(1, "odd\udcff.dat")).lines == [".dat'", "1 []"]


def test_inputs_with_unlike_clocks_get_a_warning():
    inputs = ["-i", recording("clock-counter.dat"), "-i", recording("sched.dat")]
    assert "no meaningful order" in kstrace("info", *inputs).stderr


def test_a_script_without_its_option_gets_a_hint():
    assert "needs -s" in kstrace("script", "handler.py", "trace.dat", status=2).stderr


def dat(name, text=TEXT, uname="Linux testbox 6.12.0 x86_64", date=None, **options):
    trace = Trace(uname=uname, **options)
    trace.symbols.update({text: "_stext", text + 0x1000: "_etext"})
    if date:
        trace.date(date)
    return trace.add(TICK(), ts=1).write(name)


def perf_data(name, text=TEXT, clock=None):
    data = PerfData()
    event = data.counter(clock=clock)
    data.kernel_map(text, 0x1000)
    data.sample(event, time=2)
    return data.write(name)


@pytest.mark.parametrize(
    ("write", "options", "expected"),
    [
        (dat, {}, ""),
        (dat, {"clock": "global"}, ""),
        (perf_data, {}, ""),
        (dat, {"clock": "mono"}, "first uses the clock local and"),
        (dat, {"date": 17 * 10**14}, "second uses realtime"),
        (perf_data, {"clock": 1}, "second uses mono"),
        (dat, {"uname": "Linux other 6.12.0 x86_64"}, "different boots (their host names"),
        (dat, {"uname": "Linux testbox 6.1.0 x86_64"}, "different boots (their kernel versions"),
        (dat, {"text": TEXT + (2 << 20)}, "different boots (their kernel addresses"),
        (perf_data, {"text": TEXT + (2 << 20)}, "different boots (their kernel addresses"),
    ],
)
def test_inputs_from_different_clocks_or_boots(write, options, expected):
    result = kstrace("info", "--json", "-i", dat("first"), "-i", write("second", **options))
    assert json.loads(result.stdout)["events"] == 2
    assert expected in result.stderr
    assert len(result.stderr.splitlines()) == bool(expected)


def test_the_time_of_day_is_comparable_across_boots():
    first, second = dat("a", date=17 * 10**14), dat("b", text=TEXT << 1 & 2**64 - 1, date=10**15)
    assert kstrace("info", "-i", first, "-i", second).stderr == ""
