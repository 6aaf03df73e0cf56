"""Builds and runs base_test.c, and holds the escaping of text to Python's decoder."""

import ast
import itertools
import json
import re
import subprocess

import pytest
from support.runner import ROOT, kstrace

UTF8, TERMINAL, LINES, QUOTED = range(4)
# Both sides of every bound in UTF-8's table of well-formed sequences.
EDGES = bytes.fromhex("000a225c7f808f909fa0bfc0c1c2dfe0e1ecedeeeff0f1f3f4f5ff")
RAW = b"".join(
    [
        *map(bytes, itertools.product(range(256), repeat=2)),
        *map(bytes, itertools.product(EDGES, repeat=4)),
        b"\xf0\x9f\x98",
    ]
)
TEXT = RAW.decode(errors="backslashreplace")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("unit") / "base_test"
    sources = [ROOT / "tests/unit/base_test.c", *sorted(ROOT.glob("src/base/*.c"))]
    flags = ["-D_GNU_SOURCE", "-Iinclude", "-Isrc", "-pthread", "-fsanitize=address,undefined"]
    libraries = ["-lzstd", "-lz", "-llzma"]
    subprocess.run(["cc", *flags, *sources, *libraries, "-o", path], cwd=ROOT, check=True)
    return path


def escaped(program, style) -> str:
    return kstrace("text", style, binary=program, input=RAW).raw_stdout.decode()


def assert_same_text(got, expected):
    """pytest would take minutes to show how two such texts differ."""
    for at in range(0, max(len(got), len(expected)), 200):
        assert got[at : at + 200] == expected[at : at + 200]


@pytest.mark.parametrize("name", ["table", "heap", "arena"])
def test_container(program, name):
    kstrace(name, binary=program, status=0)


def test_a_fork_waits_for_the_locks_of_other_threads(program):
    kstrace("fork", binary=program, status=0)


def test_utf8_is_what_python_decodes(program):
    assert_same_text(escaped(program, UTF8), TEXT)


@pytest.mark.parametrize("style", [TERMINAL, LINES])
def test_no_control_character_reaches_a_terminal(program, style):
    layout = {"\n": "\n", "\t": "\t"} if style == LINES else {"\n": r"\n", "\t": r"\t"}
    expected = re.sub("[\0-\x1f\x7f-\x9f]", lambda m: layout.get(m[0], f"\\x{ord(m[0]):02x}"), TEXT)
    # Those that change the direction of text, and the separators of lines and paragraphs.
    bidirectional = "[\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"
    expected = re.sub(bidirectional, lambda m: f"\\u{ord(m[0]):04x}", expected)
    assert_same_text(escaped(program, style), expected)


@pytest.mark.parametrize("read", [json.loads, ast.literal_eval])
def test_quoted_text_reads_back(program, read):
    assert_same_text(read(escaped(program, QUOTED)), TEXT)
