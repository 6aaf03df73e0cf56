"""The manual's examples run, and its links lead somewhere.

In a page listed here, a block marked `python title="NAME"` is saved as NAME and each line of a
block marked `sh` is run, in a folder where trace.dat is the demo's recording; a block
marked `text` is what the last line printed. Other pages' examples are run by their topics' tests.
"""

import os
import re
from pathlib import Path

import pytest
from support.runner import BUILD, ROOT, kstrace

PAGES = [ROOT / "README.md", *sorted((ROOT / "Documentation").glob("*.md"))]
RUN_HERE = ["README.md", "tutorial.md", "command-line.md", "handlers.md"]


@pytest.mark.parametrize("page", [p for p in PAGES if p.name in RUN_HERE], ids=lambda p: p.name)
def test_examples_run(page):
    Path("trace.dat").symlink_to(ROOT / "tests/data/sched.dat")
    path = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    outputs = []
    for kind, body in re.findall(r"^```(.+)\n((?:.*\n)*?)```$", page.read_text(), re.MULTILINE):
        if title := re.fullmatch(r'python title="(.+)"', kind):
            Path(title[1]).write_text(body)
        elif kind == "sh":
            for line in body.splitlines():
                result = kstrace("-o", "pipefail", "-c", line, binary="/bin/bash", env=path)
                assert "warning" not in result.stderr, line
                outputs.append(result.stdout + result.stderr)
        elif kind == "text":
            assert body in outputs[-1]
    assert outputs
    assert all(outputs)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"Documentation/{page.name}" not in readme] == []
