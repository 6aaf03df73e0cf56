"""A sanitized extension loads only into a Python that was started with the sanitizer's library."""

from pathlib import Path

import pytest
from support.library import CAN_IMPORT
from support.runner import ROOT, python

FILES = sorted(
    path.name
    for path in Path(__file__).parent.glob("test_*.py")
    if "\npytestmark = IN_PROCESS\n" in path.read_text()
)

if not CAN_IMPORT:

    @pytest.mark.parametrize("name", FILES)
    def test_in_a_sanitized_python(name, tmp_path):
        arguments = [
            "-m",
            "not long",
            "--capture=sys",
            f"--basetemp={tmp_path / 'inner'}",
            f"tests/e2e/{name}",
        ]
        run = python("-m", "pytest", *arguments, cwd=ROOT, status=None, timeout=900)
        assert run.status == 0, run.stdout[-4000:]
