"""The names of the errors that system calls return."""

from __future__ import annotations

import errno
import platform

MAX_ERRNO = 4095
LAST_COMMON = 34
# These number their errors beyond LAST_COMMON in ways of their own.
OWN_NUMBERING = ("alpha", "mips", "parisc", "sparc")
# No program sees these, but the tracepoint does: it comes before a call is restarted.
KERNEL_ONLY = {
    512: "ERESTARTSYS",
    513: "ERESTARTNOINTR",
    514: "ERESTARTNOHAND",
    515: "ENOIOCTLCMD",
    516: "ERESTART_RESTARTBLOCK",
    517: "EPROBE_DEFER",
    524: "ENOTSUPP",
}
# Of two names for one number, the kernel's.
NAMES = {**errno.errorcode, errno.EDEADLK: "EDEADLK", errno.EOPNOTSUPP: "EOPNOTSUPP"}


def error_name(number: int, architecture: str | None) -> str:
    """Such as ENOENT for 2. The number itself where its name on the traced machine is unknown."""
    here, there = platform.machine(), architecture or ""
    differs = here != there and any(each.startswith(OWN_NUMBERING) for each in (here, there))
    name = None if differs and number > LAST_COMMON else NAMES.get(number)
    return KERNEL_ONLY.get(number) or name or str(number)
