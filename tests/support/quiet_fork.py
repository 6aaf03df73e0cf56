"""Makes os.fork() wait until all other threads sleep; see runner.before_forking()."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

LOOKS = 5  # in a row, because one thread may wake another between two files


def is_another_thread_awake() -> bool:
    for task in Path("/proc/self/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # it has ended
            is_asleep = "\nState:\tS" in (task / "status").read_text()
            if not is_asleep and int(task.name) != threading.get_native_id():
                return True
    return False


def wait_for_quiet():
    looks = 0
    while looks < LOOKS:
        time.sleep(0.001)
        looks = 0 if is_another_thread_awake() else looks + 1


os.register_at_fork(before=wait_for_quiet)
