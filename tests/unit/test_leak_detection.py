"""The tests' runner notices a leak in a sanitized program."""

import subprocess
from pathlib import Path

import pytest
from support import leaks
from support.runner import kstrace

PROGRAM = """
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments)
{
	for (int i = 0; i < 10; i++) {
		char *volatile copy = strdup(arguments[0]);

		if (count == 1)
			free(copy);
	}
	return 0;
}
"""


def test_a_leak_fails_a_run():
    Path("src").mkdir()
    Path("src/main.c").write_text(PROGRAM)
    subprocess.run(["cc", "-g", "-fsanitize=address", "src/main.c", "-o", "main"], check=True)
    assert kstrace(binary="./main").stderr == ""
    with pytest.raises(AssertionError, match=r"(?s)memory leak.*src/main\.c:8"):
        kstrace("leak", binary="./main")


RULER = "\n" + "=" * 65 + "\n"
START = "==7==ERROR: LeakSanitizer: detected memory leaks\n"
LEAK = "\nDirect leak of 8 byte(s) in 1 object(s) allocated from:\n    #0 0x1 in malloc\n\n"
END = "SUMMARY: AddressSanitizer: 8 byte(s) leaked in 1 allocation(s).\n"
OVERFLOW = "==8==ERROR: AddressSanitizer: heap-buffer-overflow\n"


@pytest.mark.parametrize(
    ("parts", "left"),
    [
        ([RULER, START, LEAK, END, "a\n", RULER, START, LEAK, END], "a\n"),
        ([RULER, START, LEAK, RULER, START, END, LEAK, END, "a\n"], "a\n"),
        ([RULER, RULER, START, START, LEAK, LEAK, END, END], ""),
        (["a\n", RULER, START, LEAK], "a\n"),
        ([RULER, START, OVERFLOW, LEAK, END], OVERFLOW),
    ],
    ids=["in turn", "overlapping", "at once", "killed", "another error"],
)
def test_the_reports_of_several_processes_are_taken_out(parts, left):
    assert leaks.without_reports("".join(parts)) == left
