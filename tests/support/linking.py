"""Links C files of the tests with the objects of the build under test."""

from __future__ import annotations

import shlex
import subprocess
from pathlib import Path

from .runner import BUILD, ROOT


def link(program: Path, *sources: Path, without: tuple[str, ...]) -> Path:
    """Leaves out the objects whose path under src/ begins with one of `without`."""
    compiler, *words = shlex.split((BUILD / "objects/link-command").read_text())
    kept = [w for w in words if not w.partition("/objects/src/")[2].startswith(without)]
    flags = ["-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64", "-Iinclude", "-Isrc"]
    # The compiler's command may be several words, and libraries must follow what uses them.
    first_object = next(i for i, word in enumerate(kept) if word.endswith(".o"))
    kept[first_object:first_object] = [*flags, *map(str, sources)]
    subprocess.run([compiler, *kept, "-o", program], cwd=ROOT, check=True)
    return program
