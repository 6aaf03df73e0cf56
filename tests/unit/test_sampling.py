"""CI runs a sample of the cases in its slowest goals: see support/sampling.py."""

import sys
from collections import Counter
from pathlib import Path

from support.runner import ROOT, kstrace

TESTS = """
import pytest
def test_plain(): pass
@pytest.mark.parametrize("case", range(2))
def test_few(case): pass
@pytest.mark.parametrize("case", range(40))
def test_many(case): pass
"""


def chosen(seed, file="test_sound.py") -> list[str]:
    Path(file).write_text(TESTS)
    arguments = ["-m", "pytest", "-p", "support.sampling", "--collect-only", "-q", file]
    env = {"CASE_SEED": seed, "PYTHONPATH": ROOT / "tests", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    lines = kstrace(*arguments, binary=sys.executable, env=env).lines
    return [line.partition("::")[2] for line in lines if "::" in line]


def test_a_seed_chooses_a_quarter_of_the_cases_of_every_test():
    cases = chosen("a")
    counts = Counter(case.partition("[")[0] for case in cases)
    assert counts == {"test_plain": 1, "test_few": 1, "test_many": 10}
    assert chosen("a") == cases != chosen("b")


def test_all_cases_run_without_a_seed_and_for_bad_input():
    assert len(chosen(None)) == len(chosen("a", "test_tracedat_damage.py")) == 43
