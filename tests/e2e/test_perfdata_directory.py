"""The directories that `perf record --threads` and `--kcore` write."""

import shutil
from pathlib import Path

import pytest
from support.handlers import dump
from support.perfdata import KERNEL_MODE, PerfData
from support.perfdata_oracle import assert_as_perf, isolated
from support.recordings import recording
from support.runner import kstrace, python, run_script

CPUS, SAMPLES = 12, 300
EXPECTED = [(time, time % CPUS, "late" if time > 100 else "early") for time in range(1, SAMPLES)]
REAL = "everyday/threads.perf.data"


def write_threads(compression=None) -> Path:
    """Each CPU has a file, and the last of them renames the task that all of them sample."""
    directory, data = Path("perf.data"), PerfData()
    directory.mkdir()
    clock = data.counter()
    data.features[24] = data.words(1)
    data.comm(1, "early")
    data.write(directory / "data", compression=compression)
    for cpu in range(CPUS):
        data.records.clear()
        for time in range(cpu or CPUS, SAMPLES, CPUS):
            data.sample(clock, time, cpu)
            data.end_round()
        if cpu == CPUS - 1:
            data.comm(1, "late", time=100, cpu=cpu)
        (directory / f"data.{cpu}").write_bytes(data.data_section(compression))
    (directory / f"data.{CPUS}").touch()
    return directory


def seen(result) -> list[tuple]:
    return [(top["sample"]["time"], top["sample"]["cpu"], top["comm"]) for top in result.samples]


@pytest.mark.parametrize("compression", [None, 1, 2])
def test_files_are_merged_by_time(compression):
    result = dump(write_threads(compression))
    assert (seen(result), result.stderr) == (EXPECTED, "")


@pytest.mark.parametrize("name", [[], ["perf.data/"], ["-i", "link"], ["perf.data/data"]], ids=str)
def test_every_name_of_the_directory_works(name):
    Path("link").symlink_to(write_threads())
    assert seen(dump(*name)) == EXPECTED


@pytest.mark.parametrize("compression", [None, 2])
def test_window_takes_its_part_of_every_file(compression):
    result = dump("--time", "0.000000150,0.000000180", write_threads(compression))
    assert seen(result) == [row for row in EXPECTED if 150 <= row[0] <= 180]


def test_backup_of_a_data_file_is_not_read():
    directory = write_threads()
    shutil.copy(directory / "data.1", directory / "data.1.bak")
    assert seen(dump(directory)) == EXPECTED


def test_missing_file_is_damage():
    directory = write_threads()
    (directory / "data.3").unlink()
    result = dump(directory, status=3)
    assert seen(result) == [row for row in EXPECTED if row[1] != 3]
    assert "data.3 is missing" in result.stderr


def test_truncated_file_loses_only_its_last_record():
    path = write_threads() / "data.2"
    path.write_bytes(path.read_bytes()[:-20])
    result = dump(path.parent, status=3)
    assert seen(result) == [row for row in EXPECTED if row[0] != 290]
    assert f"byte {24 * 64} of data.2" in result.stderr


def test_directory_of_a_killed_perf_has_its_samples():
    header = write_threads() / "data"
    raw = header.read_bytes()
    start, size = (int.from_bytes(raw[at : at + 8], "little") for at in (40, 48))
    header.write_bytes(raw[:48] + bytes(8) + raw[56 : start + size])
    assert seen(dump(header.parent, status=3)) == EXPECTED


def test_header_without_its_files_is_refused():
    header = write_threads() / "data"
    assert "name the directory" in dump("-", input=header.read_bytes(), status=1).stderr
    Path("alone").mkdir()
    shutil.copy(header, "alone")
    assert "data.0, data.1 and so on, which are missing" in dump("alone", status=1).stderr


def test_kcore_directory_brings_the_kernels_symbols():
    Path("perf.data/kcore_dir").mkdir(parents=True)
    Path("perf.data/kcore_dir/kallsyms").write_text("c1000000 T _text\nc1000100 t work\n")
    data = PerfData()
    clock = data.counter()
    data.features[24] = data.words(0)
    data.kernel_map(0xC1000000, 0x1000)
    data.sample(clock, 1, ip=0xC1000104, mode=KERNEL_MODE)
    data.write("perf.data/data")
    assert [top["symbol"] for top in dump(env=isolated()).samples] == ["work"]


def test_real_directory_is_as_under_perf(tmp_path):
    assert len(assert_as_perf(recording(REAL), "--symfs", tmp_path)) == 1838


def test_commands_and_the_library_read_it():
    path = write_threads()
    count = len(EXPECTED)
    assert len(kstrace("script", path).lines) == count
    assert str(count) in kstrace("info", path).stdout
    source = "import kstrace; print(len(kstrace.open('perf.data').load('cpu-clock')))"
    assert python("-c", source).lines == [str(count)]
    source = "def process_event(top): print(top['sample']['time'])"
    assert run_script(source, "-C", "5", path).lines == [str(t) for t in range(5, SAMPLES, CPUS)]


@pytest.mark.parametrize("kind", ["gztar", "zip"])
def test_an_archive_of_the_directory_must_be_unpacked(kind):
    archive = shutil.make_archive("recording", kind, ".", write_threads())
    assert "unpack it first" in kstrace("script", archive, status=1).stderr
