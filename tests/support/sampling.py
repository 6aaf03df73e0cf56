"""With CASE_SEED set, each test runs only a quarter of its cases, which that text chooses."""

import math
import os
import random
import re
from collections import defaultdict

import pytest

SHARE = 1 / 4
# These need the sanitizers most, and are quick.
BAD_INPUT = re.compile(r"test_(\w*damage|\w*limits|campaign)")


@pytest.hookimpl(trylast=True)  # after -m and -k have chosen
def pytest_collection_modifyitems(config, items):
    seed = os.environ.get("CASE_SEED")
    if not seed:
        return
    tests = defaultdict(list)
    for item in items:
        tests[item.path.stem, item.originalname].append(item)
    kept = set()
    for (file, name), cases in tests.items():
        # The cases of that one are whole files, whose own runs choose again.
        is_whole = BAD_INPUT.fullmatch(file) or file == "test_in_sanitized_python"
        count = len(cases) if is_whole else math.ceil(len(cases) * SHARE)
        kept.update(random.Random(f"{seed} {file} {name}").sample(cases, count))
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]
