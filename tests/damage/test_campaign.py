"""The first cases of the campaign; `make check-damage` runs them all."""

import pytest

from .campaign import judge
from .cases import make_case


@pytest.mark.parametrize("number", range(64))
def test_case(number):
    case = make_case(number)
    print(case)
    assert judge(case).startswith("status")
