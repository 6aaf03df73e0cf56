"""Tells kstrace's memory leaks from CPython's in a LeakSanitizer report.

CPython and its modules do not free everything when they end. Suppressions cannot sort that out:
they match any frame, and our code is both called by Python and calls it. The allocating frame can.
"""

import re

_START_OR_END = re.compile(
    r"((?:\n=+\n)*==\d+==ERROR: LeakSanitizer: detected memory leaks\n"
    r"|SUMMARY: \w+: \d+ byte\(s\) leaked in .*\n)"
)
_OTHER_ERROR = re.compile(r"^.*(?:ERROR: AddressSanitizer|: runtime error: ).*\n", re.MULTILINE)
_DIRECT_LEAK = re.compile(r"^Direct leak .*\n(?: +#.*\n)+", re.MULTILINE)
_ALLOCATOR = re.compile(r"libsanitizer|/libasan\.|/libc\.so| \S*(stdio-common|libio|string)/")
_OURS = re.compile(r"\b(src|include)/\S+\.[ch]:\d|/lib(dw|elf|trace\w+|zstd|archive)[.-]")
_LEAKY_PARSER = " in tep_parse_event "  # libtraceevent loses a token when a format is malformed


def without_reports(stderr: str) -> str:
    """The reports of several processes may overlap, and a killed one leaves its own unfinished."""
    kept, unfinished = [], 0
    for index, part in enumerate(_START_OR_END.split(stderr)):
        if index % 2:
            unfinished += -1 if part.startswith("SUMMARY") else 1
        else:
            kept += _OTHER_ERROR.findall(part) if unfinished else [part]
    return "".join(kept)


def ours(stderr: str) -> list[str]:
    """The stacks of the lost blocks that kstrace, or a library that it calls, allocated."""
    return [
        leak
        for leak in _DIRECT_LEAK.findall(stderr)
        if _OURS.search(_allocating_frame(leak)) and _LEAKY_PARSER not in leak
    ]


def _allocating_frame(leak: str) -> str:
    return next((frame for frame in leak.splitlines()[1:] if not _ALLOCATOR.search(frame)), "")
