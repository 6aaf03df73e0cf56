"""The fuzzers are run by hand, so a change of an interface could break them unseen."""

import re
import subprocess

from support.runner import ROOT

SOURCES = sorted((ROOT / "tests/fuzz").glob("*.c"))


def test_they_compile():
    flags = ["-fsyntax-only", "-Wall", "-Werror", "-D_GNU_SOURCE", "-Iinclude", "-Isrc"]
    subprocess.run(["cc", *flags, *SOURCES], cwd=ROOT, check=True)


def test_make_fuzz_runs_them_all():
    listed = re.search(r"FUZZ_TARGETS \?= (.*)", (ROOT / "tests/fuzz/fuzz.mk").read_text())[1]
    targets = [path.stem for path in SOURCES if "LLVMFuzzerTestOneInput" in path.read_text()]
    assert sorted(listed.split()) == targets
