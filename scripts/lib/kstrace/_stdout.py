"""Standard output for the ready-made scripts, whose fault a full disk is not."""

from __future__ import annotations

import io
import os
import sys
from typing import Any


class _File(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            raise  # kstrace ends the run quietly
        except OSError as error:
            # What is still buffered must not fail again when Python ends.
            with open(os.devnull, "wb") as null:
                os.dup2(null.fileno(), self.fileno())
            sys.exit(f"kstrace: standard output: cannot write: {error.strerror}")


def guard_stdout() -> None:
    """From now on a failed write ends the run in one line, and no character fails to encode."""
    old = sys.stdout
    if not isinstance(old, io.TextIOWrapper):
        return
    old.flush()
    sys.stdout = io.TextIOWrapper(
        io.BufferedWriter(_File(old.fileno(), "w", closefd=False)),
        encoding=old.encoding,
        errors="backslashreplace",
        line_buffering=old.line_buffering or old.write_through,
    )
