"""Includes run one way. A source file and the headers of its name count as one module."""

import graphlib
import re
from pathlib import Path

import pytest
from support.runner import ROOT

# A directory may use itself and those on a lower level.
LEVELS = {
    "base": 0,
    "model": 1,
    "symbols": 2,
    "print": 2,
    "source": 3,
    "stream": 4,
    "sink": 5,
    "python": 6,
    "cli": 7,
}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)


def read_includes(root: Path) -> dict[str, set[str]]:
    """By file, named as an #include would without "kstrace/"."""
    includes = {}
    for top in root / "src", root / "include/kstrace":
        for path in sorted(top.rglob("*.[ch]")):
            names = {name.removeprefix("kstrace/") for name in INCLUDE.findall(path.read_text())}
            includes.setdefault(str(path.relative_to(top)), set()).update(names)
    return includes


def directory_of(name):
    return name.rpartition("/")[0]


def module_of(name):
    return name[:-2]


def find_circle(includes, group):
    graph = {}
    for name, included in includes.items():
        uses = {group(other) for other in included if other in includes} - {group(name)}
        graph.setdefault(group(name), set()).update(uses)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return " -> ".join(reversed(error.args[1]))
    return None


def upward_includes(includes):
    def is_upward(own, other):
        return own != other and LEVELS[other] >= LEVELS[own]

    return [
        f"{name} includes {other}"
        for name, included in includes.items()
        for other in sorted(included)
        if other in includes and is_upward(name.split("/")[0], other.split("/")[0])
    ]


@pytest.fixture(scope="module")
def includes():
    return read_includes(ROOT)


def test_every_directory_has_a_level(includes):
    assert {name.split("/")[0] for name in includes} == set(LEVELS)


def test_no_include_goes_upward(includes):
    assert upward_includes(includes) == []


def test_no_source_uses_another(includes):
    def source_of(name):
        return name.split("/")[1] if re.match(r"source/\w+/", name) else None

    uses = {(source_of(name), source_of(other)) for name in includes for other in includes[name]}
    shared = {other for own, other in uses if own and other and own != other}
    assert shared == {"ring", "known_events", "named_frames"}


@pytest.mark.parametrize("group", [module_of, directory_of])
def test_no_circle(includes, group):
    assert find_circle(includes, group) is None


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        (r"Python\.h", ("python/",)),
        (r"(libelf|gelf|elf|dwarf|elfutils/.*)\.h", ("symbols/", "source/")),
        (r"(traceevent/)?event-parse\.h", ("print/", "source/")),
    ],
)
def test_libraries_stay_in_their_directories(includes, headers, allowed):
    users = [name for name in includes if any(re.fullmatch(headers, h) for h in includes[name])]
    assert users and [name for name in users if not name.startswith(allowed)] == []


def test_faults_are_found(tmp_path):
    files = {
        "src/base/a.c": "kstrace/base/b.h",
        "src/base/b.c": "base/a.h",
        "src/base/a.h": "stdio.h",
        "include/kstrace/base/b.h": "stdio.h",
        "src/print/text.c": "symbols/elf.h",
        "src/symbols/elf.h": "base/a.h",
    }
    for name, included in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    includes = read_includes(tmp_path)
    assert set(find_circle(includes, module_of).split(" -> ")) == {"base/a", "base/b"}
    assert upward_includes(includes) == ["print/text.c includes symbols/elf.h"]
