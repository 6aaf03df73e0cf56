"""The `kstrace` command that pip installs: it becomes the program that the wheel carries."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_home", "kstrace")
    if sys.prefix != sys.base_prefix:
        # Scripts then see this environment's packages, whether or not it is active.
        os.environ["VIRTUAL_ENV"] = sys.prefix
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores, and exec would keep so
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, ["kstrace", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"kstrace: cannot run {program}: {error.strerror}")
