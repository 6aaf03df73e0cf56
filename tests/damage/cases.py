"""A case's number decides its file, its damage and its command."""

from __future__ import annotations

import random
from dataclasses import dataclass

from .commands import NAMES, files_for
from .files import STORIES, WRITTEN, intact, parts_of


@dataclass
class Case:
    number: int
    file: str
    command: str
    kind: str  # "cut", "zeroed" or "changed"
    part: str
    at: int
    new: bytes  # what stands at `at` now

    def damaged(self) -> bytes:
        data = intact(self.file)
        rest = b"" if self.kind == "cut" else data[self.at + len(self.new) :]
        return data[: self.at] + self.new + rest

    def parts_hit(self) -> set[str]:
        end = self.at + len(self.new)
        return {
            part
            for part, spans in parts_of(self.file).items()
            if any(span.start < end and self.at < span.stop for span in spans)
        }

    def __str__(self):
        old = intact(self.file)[self.at]
        how = {"cut": "", "zeroed": f" for {len(self.new)}"}.get(
            self.kind, f" from {old:02x} to {self.new.hex()}"
        )
        return (
            f"case {self.number}: {self.command} on {self.file}, "
            f"{self.kind} at byte {self.at}{how} ({self.part})"
        )


def make_case(number: int) -> Case:
    """Without ../shared, its recordings give way to written files."""
    chooser = random.Random(number)
    command = NAMES[number % len(NAMES)]
    file, stand_in = chooser.choice(files_for(command)), chooser.choice([*WRITTEN])
    file = file if intact(file) else stand_in
    data, parts = intact(file), parts_of(file)
    # What analyses add to the readers is their use of the values.
    part = chooser.choice(sorted(parts) + ["payload"] * len(parts) * (file in STORIES))
    at = chooser.choice(chooser.choice(parts[part]))
    kind = chooser.choice(["cut", "zeroed", "changed", "changed", "changed"])
    new = b""
    if kind == "zeroed":
        size = chooser.choice([8, 64, 512, 4096])
        at -= at % size
        new = bytes(min(size, len(data) - at))
    elif kind == "changed":
        flips = [1 << chooser.randrange(8), chooser.randrange(1, 256), data[at] or 255]
        new = bytes([data[at] ^ chooser.choice(flips)])
    return Case(number, file, command, kind, part, at, new)
