"""Traces and tables in a real Jupyter kernel."""

from pathlib import Path
from xml.etree import ElementTree

import nbclient
import nbformat
from support.formats import EventFormat
from support.runner import TIMEOUT, environment, python_environment
from support.tracedat import Trace

NOTE = EventFormat("test:note", "int n; __data_loc char[] text")
HOSTILE = "<script>alert(1)</script>&"


def cells_of(html):
    return [[cell.text or "" for cell in row] for row in ElementTree.fromstring(html).iter("tr")]


def test_a_notebook():
    trace = Trace(uname="Linux <b>host</b> 6.12.0 x86_64")
    for n in range(1000):
        trace.add(NOTE(n=n, text=HOSTILE), n)
    trace.write()
    sources = [
        "import kstrace\ntrace = kstrace.open('trace.dat')\ntrace",
        "trace.load('test:note')",
        "trace.sql('SELECT text, avg(n) AS mean, NULL AS none FROM test__note WHERE n < ?', [4])",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    env = environment({**python_environment(), "IPYTHONDIR": Path("ipython").resolve()})
    client = nbclient.NotebookClient(notebook, kernel_name="python3", timeout=TIMEOUT)
    client.execute(env=env)
    opened, loaded, queried = (cells_of(c.outputs[-1].data["text/html"]) for c in notebook.cells)
    header = dict(zip(*opened))
    assert [header[key] for key in ("path", "host", "kernel")] == [
        "trace.dat",
        "<b>host</b>",
        "6.12.0",
    ]
    assert len(loaded) == 13 and loaded[-1][-2:] == ["999", HOSTILE]
    assert queried == [
        ["", "text", "mean", "none"],
        ["", "str", "float64", "int64"],
        ["0", HOSTILE, "1.5", "None"],
    ]
