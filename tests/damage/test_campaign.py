"""The first case of each command; `make check-damage` runs them all."""

import json
import re
from pathlib import Path

import pytest
from support.runner import kstrace

from .campaign import judge
from .cases import make_case
from .commands import NAMES, NEEDS, available_commands
from .files import WRITTEN, intact, save


@pytest.fixture(scope="module")
def commands():
    with available_commands() as available:
        yield available


@pytest.mark.parametrize("number", range(len(NAMES)))
def test_case(number, commands):
    case = make_case(number)
    print(case)
    if case.command not in commands:
        pytest.skip(f"needs {NEEDS[case.command]}")
    assert judge(case, commands[case.command]).startswith("status")


def choices(pattern: str, *arguments, status=2) -> set[str]:
    """The list, such as "a, b or c", with which kstrace refuses the arguments."""
    return set(
        re.split(", | or ", re.search(pattern, kstrace(*arguments, status=status).stderr)[1])
    )


def test_it_has_every_command_script_and_output():
    commands = set(re.findall(r"^  ([a-z]+)   ", kstrace("--help").stdout, re.MULTILINE))
    scripts = {line.split()[0] for line in kstrace("script", "-l").lines}
    formats = choices("takes (.*), not", "convert", "--to", "?")
    layouts = choices("takes (.*), not", "script", "--format", "?")
    assert {"script", "convert", "sql"} < commands and "flame" in scripts and "kstrace" in layouts
    printers = {f"print-{layout}" for layout in layouts - {"kstrace"}}
    assert (commands - {"script", "convert"} | scripts | formats | printers) - set(NAMES) == set()


def test_it_has_every_input_format():
    Path("unknown").write_bytes(bytes(range(100)))
    known = choices("this is not a (.*) file", "info", "unknown", status=1)
    found = set()
    for suffix, name in {Path(name).suffix: name for name in reversed(WRITTEN)}.items():
        save(name, intact(name), path := Path(f"input{suffix}"))
        found.add(json.loads(kstrace("info", "--json", path).stdout)["format"])
    assert {name.lower().split()[0] for name in known} == {name.lower() for name in found}
