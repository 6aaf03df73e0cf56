"""Builds and runs address_space_test.c."""

import subprocess

from support.runner import ROOT, kstrace

BASE = "arena", "buffer", "error", "notes", "table", "thread", "vector"
SOURCES = [
    "tests/unit/address_space_test.c",
    "src/symbols/address_space.c",
    "src/symbols/map_set.c",
    *(f"src/base/{name}.c" for name in BASE),
]


def test_address_spaces_agree_with_a_naive_model(tmp_path):
    program = tmp_path / "address_space_test"
    flags = ["-O1", "-D_GNU_SOURCE", "-Iinclude", "-pthread", "-fsanitize=address,undefined"]
    subprocess.run(["cc", *flags, *SOURCES, "-o", program], cwd=ROOT, check=True)
    for seed in range(1, 6):
        kstrace(seed, binary=program, status=0)
