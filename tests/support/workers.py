"""Inputs that are large enough for workers to start, for each of their jobs."""

import shutil
from pathlib import Path

from .bulk import write_trace
from .events import SCHED_WAKING
from .perfdata import PerfData
from .stack_dumps import Dump

PHASE = 150  # samples between two changes of the address space
DUMPS = 10 * PHASE
WAKINGS = 4000


def write_chunks(path: Path) -> int:
    return write_trace(path, 80_000, stacks_and_gaps=True)


def write_zstd_stream(path: Path, **layout) -> int:
    """As from `perf record -z`, of 4 MB. Event n wakes the pid n."""
    data = PerfData()
    event = data.tracepoint(SCHED_WAKING)
    for n in range(WAKINGS):
        raw = data.metadata.encode(SCHED_WAKING(comm="sleeper", pid=n), 1) + bytes(1000)
        data.sample(event, 1000 + n, raw=raw)
        if n % 300 == 299:
            data.end_round()
    data.write(path, **{"compression": 2, "chunk_size": 200_000, **layout})
    return WAKINGS


def program_of(sample: int) -> str:
    """The file that is mapped at that sample. Those that begin with "gone" do not exist."""
    phase = sample // PHASE
    return f"gone{phase}" if phase % 3 == 2 else f"copy{phase}"


def write_stack_dumps(path: Path, **layout) -> int:
    """The same dump again and again, while one file after another is mapped over the program."""
    dump = Dump("-g")
    data = dump.recording()
    data.records.pop()
    for n in range(DUMPS):
        if n % PHASE == 0:
            program = Path(program_of(n)).resolve()
            if program.name.startswith("copy"):
                shutil.copy(dump.path, program)
            for start, end, offset, mapped in dump.maps:
                if mapped == str(dump.path):
                    data.mmap(1, start, end - start, program, offset, time=len(data.records))
        dump.add_sample(data)
    data.write(path, **layout)
    return DUMPS
