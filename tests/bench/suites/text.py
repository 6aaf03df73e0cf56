"""count.py on big.dat's text, beside big.dat itself.

The text may take three times as long, so the goal is a ratio of 1/3. It needs less than 100 MB at
any size. The text takes 450 MB in the build directory.
"""

import subprocess
from collections.abc import Iterator

from inputs import Inputs
from measure import Comparison, Job


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    dat = inputs.dat
    count = [inputs.kstrace, "script", "-s", inputs.script("count.py"), "-i"]
    with inputs.temporary_directory() as directory:
        with open(directory / "text", "wb") as out:
            subprocess.run([inputs.kstrace, "script", dat.path], stdout=out, check=True)
        yield Comparison(
            "count.py on text",
            [Job("kstrace on trace.dat", [*count, dat.path], dat.events)],
            [Job("its text", [*count, directory / "text"], dat.events, 0.33)],
        )
