"""The guest's main program: runs each check_* function in an empty directory of its own."""

import os
import sys
import tempfile
import time
import traceback

import endings
import events
import library
import recording
import tools


def passes(check, before) -> bool:
    os.chdir(tempfile.mkdtemp())
    try:
        check()
        tools.assert_equal(tools.tracing_state(), before)
    except Exception:
        traceback.print_exc()
        return False
    finally:
        tools.end_processes()
    return True


def main(words):
    if os.getppid() != 1 or not os.path.exists("/checks/run.py"):
        sys.exit("These checks trace the kernel; run them with `make check-guest`.")
    checks = [
        check
        for module in (events, endings, library, recording)
        for name, check in vars(module).items()
        if name.startswith("check_") and (not words or any(word in name for word in words))
    ]
    if not checks:
        sys.exit(f"No check has {' or '.join(words)} in its name.")
    print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs")
    tools.trace_as_somebody_else()
    failed = 0
    for check in checks:
        began = time.monotonic()
        has_passed = passes(check, tools.tracing_state())
        failed += not has_passed
        name = check.__name__[len("check_") :].replace("_", " ")
        print(f"{'PASS' if has_passed else 'FAIL'} {name} ({time.monotonic() - began:.0f} s)")
    print(f"{len(checks) - failed} passed, {failed} failed")


if __name__ == "__main__":
    main(sys.argv[1:])
