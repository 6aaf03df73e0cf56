"""The intact files that the campaign damages. The end of a name tells the format."""

from __future__ import annotations

import bz2
import functools
import gzip
import lzma
import tempfile
from pathlib import Path

import zstandard
from support import pftrace
from support.archives import tar, tool, zipped
from support.layouts import LAYOUTS, varied_trace
from support.recordings import DATA, SHARED, recording
from support.specimens import small_perf_data, small_perf_directory, small_story
from support.stack_dumps import Dump
from support.text_specimens import graph_text, kernel_text, perf_text, report_text

from .anatomy import dissect, dissect_compressed, dissect_records, dissect_text


@functools.cache
def _binaries() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


def _stack_dumps() -> bytes:
    dump = Dump("-g", directory=_binaries().name)
    data = dump.recording()
    dump.add_sample(data)
    return data.to_bytes()


def _perfetto_samples() -> bytes:
    later = [pftrace.sample(3000 + n, 1 + n % 3, cpu=n % 2) for n in range(10)]
    return b"".join(pftrace.sample_packets() + later)


def _gzip(data: bytes) -> bytes:
    return gzip.compress(data, mtime=0)


# Each has a checksum over the whole trace.
COMPRESSORS = {
    "gz": _gzip,
    "xz": lzma.compress,
    "bz2": bz2.compress,
    "zst": lambda data: zstandard.ZstdCompressor(write_checksum=True).compress(data),
    "lz4": tool("lz4"),
    "zip": lambda data: zipped({"notes.txt": b"notes", "trace": data}),
    "tar": lambda data: tar({"notes.txt": b"notes", "trace.gz": _gzip(data)}),
    "tgz": lambda data: _gzip(tar({"notes.txt": b"notes", "trace": data})),
}
_DIRECTORIES = {"threads": None, "packed-threads": 2}
WRITTEN = {
    **{
        f"{name}.dat": lambda name=name: varied_trace(**LAYOUTS[name]).to_bytes()
        for name in ("v6", "v7", "v7-32-bit-big-endian", "zlib")
    },
    "story.dat": lambda: small_story(rounds=3).file.to_bytes(),
    "story.data": lambda: small_story("perf.data", rounds=3).file.to_bytes(),
    "plain.data": lambda: small_perf_data(20).to_bytes(),
    "every-part.data": lambda: small_perf_data(20, True, byte_order="big").to_bytes(),
    "packed-pipe.data": lambda: small_perf_data(20).to_bytes(pipe=True, compression=2),
    "dwarf.data": _stack_dumps,
    **{
        f"{name}/{file}": lambda file=file, how=compression: small_perf_directory(20, how)[file]
        for name, compression in _DIRECTORIES.items()
        for file in ("data", "data.0")
    },
    "plain.pftrace": lambda: b"".join(pftrace.varied_packets(10)),
    "zlib.pftrace": lambda: b"".join(map(pftrace.compressed, pftrace.varied_packets(10))),
    "exported.pftrace": lambda: b"".join(pftrace.exported_packets()),
    "samples.pftrace": _perfetto_samples,
    "kernel.txt": lambda: kernel_text(10),
    "graph.txt": lambda: graph_text(30),
    "report.txt": lambda: report_text(30),
    "perf.txt": lambda: perf_text(30),
    **{
        f"{inner}.{suffix}": lambda inner=inner, pack=pack: pack(intact(inner))
        for (suffix, pack), inner in zip(
            COMPRESSORS.items(), ["v7.dat", "plain.data", "plain.pftrace", "kernel.txt"] * 2
        )
    },
}
RECORDED = [
    *("sched.dat", "stacks.dat", "probes.dat", "odd-names.dat"),
    *("sched-v6.dat", "sched-v6.dat", "instances.dat", "lost.dat", "funcgraph.dat"),
    *(f"{name}.perf.data" for name in ("stacks", "odd-names", "cpu-clock", "pipe", "zstd")),
]
ALL = [*WRITTEN, *RECORDED]
STORIES = ["story.dat", "story.data"]
PROFILES = [*STORIES, "plain.data", "every-part.data", "dwarf.data", "samples.pftrace", "perf.txt"]


def is_compressed(name: str) -> bool:
    return name.rpartition(".")[2] in COMPRESSORS


@functools.cache
def intact(name: str) -> bytes | None:
    if name in WRITTEN:
        return WRITTEN[name]()
    return recording(name).read_bytes() if SHARED.exists() or (DATA / name).exists() else None


@functools.cache
def parts_of(name: str) -> dict[str, list[range]]:
    if is_compressed(name):
        return dissect_compressed(intact(name))
    if name.endswith("/data.0"):
        return dissect_records(intact(name))
    return dissect_text(intact(name)) if name.endswith(".txt") else dissect(intact(name))


def save(name: str, data: bytes, path: Path):
    """Writes `data` as the named file. One of a directory gets the others beside it."""
    directory, _, file = name.rpartition("/")
    if not directory:
        path.write_bytes(data)
        return
    path.mkdir()
    for each, content in {**small_perf_directory(20, _DIRECTORIES[directory]), file: data}.items():
        (path / each).write_bytes(content)
