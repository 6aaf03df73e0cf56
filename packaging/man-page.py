"""Prints the manual page of kstrace or of one command, from its --help, so that the two agree.

Arguments: the program, its version, and the command if any.
"""

import re
import subprocess
import sys
import textwrap

COMMANDS = ["script", "info", "sql", "convert"]
WIDTH = 73  # of the text, on a terminal with 80 columns
EXIT_STATUS = {
    "0": "Done.",
    "1": "Unreadable input, failed output, or the script raised an exception.",
    "2": "Wrong usage.",
    "3": "The trace is damaged. Its intact events were delivered.",
    "130": "Interrupted.",
}
ENVIRONMENT = {
    "PERF_EXEC_PATH": "Its scripts and modules come before kstrace's own.",
    "VIRTUAL_ENV, CONDA_PREFIX": "Scripts see that environment's packages.",
    "KSTRACE_THREADS": "How many threads read a trace, 1 to 64. Default: the cores, up to 8.",
    "TMPDIR": "The directory for temporary files.",
}
# "  -e, --event LIST   its meaning", where only one space may follow the value's name.
VALUE = r"(?: [A-Z][A-Z_,=]*(?:\.[a-z]+)?| \{\S+\}| python)?"
OPTION = re.compile(rf" {{2,6}}((?:-\w{VALUE}, )?-[-\w]+{VALUE})(?: |$)")


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", "")
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def option_list(text: str) -> str:
    lines = []
    for line in text.splitlines():
        if option := OPTION.match(line):
            lines += [".TP", f"\\fB{escape(option[1])}\\fR"]
            line = line[option.end() :]
        if line.strip():
            lines.append(escape(line.strip()))
    return "\n".join([".PP", *lines])


def block(text: str) -> str:
    """Other lines that are laid out stay as they are, if they fit; prose is filled."""
    if any(map(OPTION.match, text.splitlines())):
        return option_list(text)
    is_laid_out = any(line.startswith(" ") for line in text.splitlines())
    if not is_laid_out:
        return f".PP\n{escape(text)}"
    if max(map(len, text.splitlines())) > WIDTH:
        return ".PP\n" + "\n.br\n".join(escape(text).splitlines())
    return f".PP\n.nf\n{escape(text)}\n.fi"


def synopsis(usage: str) -> str:
    forms = re.sub(r"(?m)^(usage:)? +", "", usage).splitlines()
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, forms))


def main(program: str, version: str, *command: str) -> None:
    name = "-".join(["kstrace", *command])
    help_text = subprocess.check_output([program, *command, "--help"], text=True)
    if not help_text.startswith("usage:"):
        help_text = f"usage: kstrace {command[0]} [options] [TRACE]\n\n{help_text}"
    usage, purpose, *rest = help_text.strip().split("\n\n")
    summary = " ".join(purpose.split()).split(". ")[0].rstrip(".")
    print(f'.TH {name.upper()} 1 "" "kstrace {version}" "kstrace"\n.nh\n.ad l')
    print(f".SH NAME\n{escape(name)} \\- {escape(summary[0].lower() + summary[1:])}")
    print(f".SH SYNOPSIS\n.nf\n{escape(synopsis(usage))}\n.fi")
    print(f".SH DESCRIPTION\n{escape(purpose)}")
    for paragraph in rest:
        heading, _, body = paragraph.partition("\n")
        if heading in ("commands:", "examples:"):
            print(f".SH {heading[:-1].upper()}")
            paragraph = textwrap.dedent(body) if heading == "examples:" else body
        print(block(paragraph))
    for heading, table in (("EXIT STATUS", EXIT_STATUS), ("ENVIRONMENT", ENVIRONMENT)):
        print(f".SH {heading}")
        for term, meaning in table.items():
            print(f".TP\n{term}\n{escape(meaning)}")
    others = [page for page in ["kstrace"] + [f"kstrace-{c}" for c in COMMANDS] if page != name]
    print(".SH SEE ALSO")
    print(", ".join(f"{escape(page)}(1)" for page in [*others, "trace-cmd-record", "perf-record"]))
    print(".PP\nThe manual is in share/doc/kstrace under the installation's prefix.")


if __name__ == "__main__":
    main(*sys.argv[1:])
