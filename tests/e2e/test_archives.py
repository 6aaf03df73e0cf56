"""Traces and kallsyms files that are compressed, or in an archive."""

import bz2
import gzip
import lzma
import os
import random
import re
import subprocess
import tarfile
import zipfile
import zlib
from functools import partial
from pathlib import Path

import pytest
import zstandard
from support.archives import tar, tool, zipped
from support.events import TICK, kernel_stack
from support.perfdata import PerfData
from support.runner import BINARY, kstrace, run_script
from support.tracedat import Trace

SHOW = "def test__tick(n): print(n)"
NUMBERS = [str(n) for n in range(3000)]
TEXT = 0xFFFFFFFF81000000
CLUTTER = {
    "bug 17/": b"",
    "bug 17/README.md": b"# Steps\n",
    "bug 17/empty": b"",
    "bug 17/run": b"2",
    "bug 17/dmesg.gz": gzip.compress(b"[0.0] Linux\n" * 50)[:-9],
    "__MACOSX/bug 17/._trace.dat": b"\0\5\x16\7\0\2\0\0Mac OS X        ",
}


ARCHIVES = {
    "tar": tar,
    "gnu tar": partial(tar, format=tarfile.GNU_FORMAT),
    "tar.gz": partial(tar, mode="w:gz"),
    "stored tar.gz": lambda files: gzip.compress(tar(files), 0),
    "tar.bz2": partial(tar, mode="w:bz2"),
    "tar.xz": partial(tar, mode="w:xz"),
    "tar.zst": lambda files: zstandard.compress(tar(files)),
    "tar.lz4": lambda files: tool("lz4")(tar(files)),
    "zip": zipped,
    "stored zip": partial(zipped, method=zipfile.ZIP_STORED),
    "tar.gz in zip": lambda files: zipped({"artifact.tar.gz": tar(files, "w:gz")}),
}
WRAPPERS = {
    "bzip2": bz2.compress,
    "bzip2 in parts": lambda data: bz2.compress(data[:9]) + bz2.compress(data[9:]),
    "lz4": tool("lz4"),
    "legacy lz4": tool("lz4", "-l"),
    "zstd --long": tool("zstd", "--long"),
    "zstd --long=31": tool("zstd", "--long=31"),
    "gzip with zero padding": lambda data: gzip.compress(data) + bytes(200_000),
    "tar.gz with zero padding": lambda data: tar({"a": data}, "w:gz") + bytes(777),
    "zip from a pipe": tool("zip", "-q", "-", "-"),
    "gzip in tar": lambda data: tar({"trace.dat.gz": gzip.compress(data)}),
    **{
        name: lambda data, pack=pack: pack({**CLUTTER, "bug 17/größe": data, "z.txt": b"end\n"})
        for name, pack in ARCHIVES.items()
    },
}


@pytest.fixture(scope="module")
def data():
    trace = Trace(version=6)
    for n in range(len(NUMBERS)):
        trace.add(TICK(n=n), ts=n + 1)
    return trace.to_bytes()


def saved(content, name="input"):
    Path(name).write_bytes(content)
    return name


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_file_and_a_pipe_need_no_other_program(wrapper, data):
    content = WRAPPERS[wrapper](data)
    env = {"PATH": "/nonexistent", "LC_ALL": "C"}
    from_file = run_script(SHOW, saved(content), env=env)
    assert (from_file.lines, from_file.stderr) == (NUMBERS, "")
    assert run_script(SHOW, "-", input=content).lines == NUMBERS


def test_data_after_gzips_zero_padding_is_damage(data):
    content = gzip.compress(data) + bytes(512) + gzip.compress(b"more")
    assert "damaged" in kstrace("info", saved(content), status=3).stderr


def test_a_sparse_file_in_a_tar():
    trace = Trace(version=6, page_size=65536).add(TICK(n=7), ts=1).write("dense")
    subprocess.run(["cp", "--sparse=always", trace, "sparse"], check=True)
    subprocess.run(["tar", "-Scf", "input", "sparse"], check=True)
    if os.path.getsize("input") >= os.path.getsize("dense"):
        pytest.skip("this file system has no holes")
    assert run_script(SHOW, "input").lines == ["7"]


@pytest.mark.parametrize("archive", ["tar.gz", "zip"])
def test_several_traces_or_none_are_refused_by_name(archive, data):
    pack = ARCHIVES[archive]
    several = saved(pack({"before.dat": data, "README": b"hi", "after\x1b.dat": data}))
    message = kstrace("info", several, status=1).stderr
    assert "holds 2 traces" in message
    assert r"before.dat, after\x1b.dat" in message
    none = saved(pack({"README": b"hi", "logs/": b"", "logs/dmesg": b"Linux"}))
    assert "holds no trace, only: README, logs/dmesg" in kstrace("info", none, status=1).stderr


def test_an_empty_zip():
    assert "holds no trace" in kstrace("info", saved(zipped({})), status=1).stderr


def test_an_encrypted_zip(data):
    subprocess.run(["zip", "-qP", "secret", "input.zip", saved(data, "trace.dat")], check=True)
    assert "trace.dat: it is encrypted" in kstrace("info", "input.zip", status=1).stderr


def test_nesting_has_a_limit(data):
    compressed = archived = data
    for _ in range(9):
        compressed, archived = gzip.compress(compressed), zipped({"inner": archived})
    assert "limit is 8 layers" in kstrace("info", saved(compressed), status=1).stderr
    assert "limit is 2 nested" in kstrace("info", saved(archived), status=1).stderr


@pytest.mark.parametrize(
    ("compress", "decoder"),
    [(gzip.compress, partial(zlib.decompressobj, 31)), (lzma.compress, lzma.LZMADecompressor)],
)
def test_a_truncated_file_gives_all_that_can_be_decompressed(compress, decoder, data):
    truncated = compress(data)[:-500]
    expected = run_script(SHOW, saved(decoder().decompress(truncated)), status=3).lines
    result = run_script(SHOW, saved(truncated), status=3)
    assert result.lines == expected != []
    assert f"truncated at byte {len(truncated)}" in result.stderr


@pytest.mark.parametrize("archive", ["tar", "tar.gz", "tar.xz", "zip", "stored zip"])
def test_a_truncated_archive_gives_the_events_before(archive, data):
    content = ARCHIVES[archive]({"trace.dat": data})
    result = run_script(SHOW, saved(content[: len(content) * 2 // 3]), status=3)
    assert len(result.lines) > 500
    assert result.lines == NUMBERS[: len(result.lines)]
    assert "truncated" in result.stderr


@pytest.mark.parametrize("compress", [bz2.compress, tool("lz4", "-B4")])
def test_truncated_bzip2_and_lz4_are_reported(compress, data):
    content = compress(data + bytes(100_000)) + compress(random.Random(1).randbytes(300_000))
    result = run_script(SHOW, saved(content[:-1000]), status=3)
    assert result.lines == NUMBERS
    assert "compressed file is truncated" in result.stderr


@pytest.mark.parametrize(
    "wrap",
    [partial(gzip.compress, compresslevel=0), WRAPPERS["stored tar.gz"], WRAPPERS["stored zip"]],
)
def test_a_changed_byte_fails_the_checksum(wrap):
    content = wrap(Trace(version=6).add(TICK(n=0x41424344), ts=1).to_bytes())
    assert content.count(b"DCBA") == 1
    assert "damaged" in run_script(SHOW, saved(content.replace(b"DCBA", b"ECBA")), status=3).stderr


@pytest.mark.parametrize("wrapper", ["bzip2", "lz4", "zstd --long", "tar.xz", "tar.bz2", "zip"])
@pytest.mark.parametrize("fault", ["truncated", "corrupt"])
def test_damage_is_blamed_on_the_compression(wrapper, fault, data):
    content = WRAPPERS[wrapper](data)
    middle = len(content) // 2
    rest = bytes([content[middle] ^ 0x10]) + content[middle + 1 :] if fault == "corrupt" else b""
    result = run_script(SHOW, "-", input=content[:middle] + rest, status=None)
    assert re.search("(compressed file|archive) is (truncated|damaged)", result.stderr)
    assert result.status == 3 if result.lines else result.status in (1, 3)


@pytest.mark.parametrize("wrapper", ["bzip2", "lz4", "zstd --long=31", "tar.gz", "zip"])
def test_kallsyms(wrapper):
    trace = Trace().add(TICK(), 1).add(kernel_stack(TEXT + 4), 2).write()
    symbols = saved(WRAPPERS[wrapper](f"{TEXT:x} T given\n{TEXT + 64:x} T end\n".encode()))
    source = "def test__tick(common_callchain): print(common_callchain[0]['sym']['name'])"
    assert run_script(source, "--kallsyms", symbols, trace).lines == ["given"]


def test_kallsyms_from_a_terminal_is_found_in_an_archive():
    trace = Trace().add(TICK(), 1).add(kernel_stack(TEXT + 4), 2).write()
    text = f"$ cat /proc/kallsyms\r\n\r\n {TEXT:x}  T given \r\n{TEXT + 64:x} T end\r\n"
    symbols = saved(WRAPPERS["zip"](text.encode()))
    source = "def test__tick(common_callchain): print(common_callchain[0]['sym']['name'])"
    assert run_script(source, "--kallsyms", symbols, trace).lines == ["given"]


def test_the_highest_zstd_level_inside_a_trace(monkeypatch):
    """A stream of unknown size declares the level's whole window, 128 MiB."""
    highest = zstandard.ZstdCompressor(level=22)
    monkeypatch.setattr(zstandard, "ZstdCompressor", lambda: highest)

    def as_stream(block):
        stream = highest.compressobj()
        return stream.compress(block) + stream.flush()

    monkeypatch.setattr(zstandard, "compress", as_stream)
    assert zstandard.get_frame_parameters(as_stream(b"x")).window_size == 128 << 20
    trace = Trace(compression="zstd").add(TICK(n=1), ts=1)
    assert run_script(SHOW, trace.write()).lines == ["1"]
    perf = PerfData()
    perf.sample(perf.tracepoint(TICK), time=1, raw=TICK(n=2))
    assert run_script(SHOW, perf.write(compression=1)).lines == ["2"]


def test_libarchive_is_not_loaded_at_the_start():
    assert "libarchive" not in subprocess.check_output(["ldd", BINARY], text=True)


def test_python_can_load_its_own_libraries_after_an_archive():
    """libarchive and conda's sqlite3 both need libstdc++, and the system's is too old for that."""
    Trace().add(TICK(n=7), 1000).write("trace.dat")
    with zipfile.ZipFile("trace.zip", "w") as archive:
        archive.write("trace.dat")
    script = """
        import sqlite3
        def test__tick(n):
            print(*sqlite3.connect(":memory:").execute("SELECT 6 * ?", [n]).fetchone())
    """
    assert run_script(script, "trace.zip").stdout == "42\n"
