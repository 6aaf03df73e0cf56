"""Prints the manual page of kstrace or of one command, from its --help, so that the two agree.

Arguments: the program, its version, and the command if any.
"""

import re
import subprocess
import sys

COMMANDS = ["script", "info", "convert"]
EXIT_STATUS = {
    "0": "Done.",
    "1": "Unreadable input, failed output, or the script raised an exception.",
    "2": "Wrong usage.",
    "3": "The trace is damaged. Its intact events were delivered.",
    "130": "Interrupted.",
}


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", "")
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def block(text: str) -> str:
    """Lines that are laid out stay as they are; prose is filled."""
    is_laid_out = any(line.startswith(" ") for line in text.splitlines())
    return f".PP\n.nf\n{escape(text)}\n.fi" if is_laid_out else f".PP\n{escape(text)}"


def main(program: str, version: str, *command: str) -> None:
    name = "-".join(["kstrace", *command])
    help_text = subprocess.check_output([program, *command, "--help"], text=True)
    usage, purpose, *rest = help_text.strip().split("\n\n")
    summary = " ".join(purpose.split()).split(". ")[0].rstrip(".")
    print(f'.TH {name.upper()} 1 "" "kstrace {version}" "kstrace"')
    print(f".SH NAME\n{escape(name)} \\- {escape(summary[0].lower() + summary[1:])}")
    print(f".SH SYNOPSIS\n.nf\n{escape(re.sub(r'(?m)^(usage:)? +', '', usage))}\n.fi")
    print(f".SH DESCRIPTION\n{escape(purpose)}")
    for paragraph in rest:
        heading, _, body = paragraph.partition("\n")
        if heading in ("commands:", "examples:"):
            print(f".SH {heading[:-1].upper()}")
            paragraph = body
        print(block(paragraph))
    print(".SH EXIT STATUS")
    for status, meaning in EXIT_STATUS.items():
        print(f".TP\n{status}\n{meaning}")
    others = [page for page in ["kstrace"] + [f"kstrace-{c}" for c in COMMANDS] if page != name]
    print(".SH SEE ALSO")
    print(", ".join(f"{escape(page)}(1)" for page in [*others, "trace-cmd-record", "perf-record"]))
    print(".PP\nThe manual is in share/doc/kstrace under the installation's prefix.")


if __name__ == "__main__":
    main(*sys.argv[1:])
