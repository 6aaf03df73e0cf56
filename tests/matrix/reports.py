"""The events in the text of `trace-cmd report -t`, whatever the version that printed it."""

import re

HEADING = re.compile(
    r"(?m)^(?:\s*(\w+): )?.*?-(\d+) +\[(\d+)\](?:-\w+)? *"
    r"(?:[.a-zA-Z]\S{4} *)?([\d.]+): (\w+): *(.*)"
)


def report_lines(report: str) -> list[tuple]:
    """trace-cmd takes the boot clock for a counter, and prints eight frames of every stack.

    Its versions differ in which numbers are hex, and in whether an address follows a function.
    """
    report = re.sub(r"(?<==)0x[0-9a-f]+\b", lambda number: str(int(number[0], 16)), report)
    report = re.sub(r" \(0x[0-9a-f]+\)", "", report)
    return [
        (instance, pid, cpu, int(time.replace(".", "")), event, "" if "_stack" in event else text)
        for instance, pid, cpu, time, event, text in HEADING.findall(report)
    ]
