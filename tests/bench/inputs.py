"""Finds the binary, the recordings and the scripts, and counts the recordings' events."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from measure import Job

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RELEASE = "7958727"
SAMPLES = "samples.perf.data"


class Unavailable(Exception):
    """A suite cannot run; the message says what it lacks."""


@dataclass
class Recording:
    path: Path
    events: int


def output_of(*command: str | Path) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise Unavailable(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise Unavailable(f"{' '.join(map(str, command))}: {done.stderr.strip()}")
    return done.stdout


class Inputs:
    """Each recording is looked for when a suite first asks for it."""

    def __init__(self) -> None:
        self.build = ROOT / (os.environ.get("KSTRACE_BUILD") or "build")
        self.kstrace = self.build / "kstrace"
        self.directory = Path(os.environ.get("BENCH_DIR") or ROOT.parent / "shared/bench").resolve()

    @cached_property
    def dat(self) -> Recording:
        path = self._find("BENCH_DAT", "big.dat")
        info = json.loads(output_of(self.kstrace, "info", "--json", path))
        return self._recording(path, info["events"])

    @cached_property
    def perf(self) -> Recording:
        return self._perf_recording(self._find("BENCH_PERF", "big.perf.data"))

    @cached_property
    def samples(self) -> Recording:
        given = os.environ.get("BENCH_SAMPLES")
        return self._perf_recording(Path(given).resolve() if given else self.small(SAMPLES))

    @cached_property
    def dwarf(self) -> Recording:
        return self._perf_recording(self._find("BENCH_DWARF", "dwarf-big.perf.data"))

    @cached_property
    def dwarf_symbols(self) -> list[str]:
        """The options that name that recording's addresses. perf reads no compressed kallsyms."""
        default = self.directory.parent / "traces/everyday"
        directory = Path(os.environ.get("BENCH_SYMBOLS") or default).resolve()
        kallsyms = self.build / "bench/kallsyms"
        kallsyms.parent.mkdir(parents=True, exist_ok=True)
        kallsyms.write_text(output_of("gzip", "-dc", directory / "kallsyms.gz"))
        return ["--symfs", str(directory / "symfs"), "--kallsyms", str(kallsyms)]

    @cached_property
    def release(self) -> Path:
        if given := os.environ.get("BENCH_RELEASE"):
            return Path(given).resolve()
        directory = self.build / "bench" / RELEASE
        program = directory / "build/kstrace"
        if not program.exists():
            directory.mkdir(parents=True, exist_ok=True)
            output_of("git", "-C", ROOT, "archive", "-o", directory / "source.tar", RELEASE)
            output_of("tar", "-C", directory, "-xf", directory / "source.tar")
            output_of("env", "-u", "MAKEFLAGS", "make", "-C", directory, f"-j{os.cpu_count()}")
        return program

    @cached_property
    def perf_programs(self) -> dict[str, str]:
        """Each perf by its version, such as 6.1: that in PATH, then the new one."""
        programs = filter(None, ["perf", os.environ.get("BENCH_NEW_PERF")])
        return {re.findall(r"\d+\.\d+", output_of(each, "--version"))[0]: each for each in programs}

    def perf_jobs(self, command: str, recording: Recording, *options: str | Path) -> list[Job]:
        """That command of each perf."""
        arguments = [*command.split(), "--force", "-i", recording.path, *options]
        return [
            Job(f"perf {version} {command}", [program, *arguments], recording.events)
            for version, program in self.perf_programs.items()
        ]

    def _perf_recording(self, path: Path) -> Recording:
        statistics = output_of("perf", "report", "--stats", "--force", "-i", path)
        samples = re.search(r"SAMPLE events:\s*(\d+)", statistics)
        return self._recording(path, int(samples[1]) if samples else 0)

    @contextmanager
    def temporary_directory(self) -> Iterator[Path]:
        """For generated inputs. It is in the build directory, since $TMPDIR may be in memory."""
        with tempfile.TemporaryDirectory(dir=self.build) as directory:
            yield Path(directory)

    @staticmethod
    def small(name: str) -> Path:
        path = (ROOT.parent / "shared/traces/recorded" / name).resolve()
        if not path.exists():
            raise Unavailable(f"{path} does not exist")
        return path

    def script(self, name: str) -> Path:
        """The script kept with the recordings, or else the project's copy."""
        return (
            self.directory / name if (self.directory / name).exists() else HERE / "scripts" / name
        )

    @staticmethod
    def _recording(path: Path, events: int) -> Recording:
        if not events:
            raise Unavailable(f"{path} has no events")
        return Recording(path, events)

    def _find(self, variable: str, name: str) -> Path:
        path = Path(os.environ.get(variable) or self.directory / name).resolve()
        packed = path.with_name(path.name + ".zst")
        if path.exists():
            return path
        if not packed.exists():
            raise Unavailable(f"{path} does not exist; name a recording with {variable}=FILE")
        decompressed = self.build / "bench" / path.name
        # zstd gives its output the time of its input, once the output is whole.
        if not decompressed.exists() or decompressed.stat().st_mtime != packed.stat().st_mtime:
            decompressed.parent.mkdir(parents=True, exist_ok=True)
            output_of("zstd", "--decompress", "--force", packed, "-o", decompressed)
        return decompressed
