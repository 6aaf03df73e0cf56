"""The first cases of the campaign; `make check-damage` runs them all."""

import pytest

from .campaign import judge
from .cases import make_case
from .commands import NEEDS, available_commands


@pytest.fixture(scope="module")
def commands():
    with available_commands() as available:
        yield available


@pytest.mark.parametrize("number", range(64))
def test_case(number, commands):
    case = make_case(number)
    print(case)
    if case.command not in commands:
        pytest.skip(f"needs {NEEDS[case.command]}")
    assert judge(case, commands[case.command]).startswith("status")
