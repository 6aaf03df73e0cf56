"""A table's first and last rows, and a trace's header, for the terminal and for notebooks."""

from __future__ import annotations

import html
from typing import Any

from ._column import Column
from ._text import printable

_EDGE_ROWS = 5
_CELL_WIDTH = 32
_INPUT_KEYS = ("path", "format", "recorder", "host", "kernel", "architecture", "cpus", "clock")


def _cell(column: Column, row: int) -> str:
    value = column.item(row)
    text = printable(value.hex() if isinstance(value, bytearray) else str(value))
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 3] + "..."


def _grid(columns: list[Column]) -> list[list[str]]:
    """Two lines of headings, then the rows."""
    count = columns[0].rows if columns else 0
    is_truncated = count > 2 * _EDGE_ROWS
    rows = [*range(_EDGE_ROWS), *range(count - _EDGE_ROWS, count)] if is_truncated else range(count)
    lines = [[str(row), *(_cell(column, row) for column in columns)] for row in rows]
    if is_truncated:
        lines.insert(_EDGE_ROWS, ["..."] * (len(columns) + 1))
    names = ["", *(printable(column.name) for column in columns)]
    return [names, ["", *(column.type_name for column in columns)], *lines]


def as_text(title: str, columns: list[Column]) -> str:
    grid = _grid(columns)
    widths = [max(map(len, cells)) for cells in zip(*grid)]
    lines = ("  ".join(cell.rjust(width) for cell, width in zip(line, widths)) for line in grid)
    return "\n".join([printable(title), *lines])


def _html_rows(lines: list[list[str]], tag: str) -> str:
    rows = ("".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in line) for line in lines)
    return "".join(f"<tr>{row}</tr>" for row in rows)


def _html_table(title: str, headings: list[list[str]], rows: list[list[str]]) -> str:
    # Without the class, Jupyter would typeset what stands between two dollar signs.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(title)}</caption>'
        f"<thead>{_html_rows(headings, 'th')}</thead>"
        f"<tbody>{_html_rows(rows, 'td')}</tbody></table>"
    )


def as_html(title: str, columns: list[Column]) -> str:
    grid = _grid(columns)
    return _html_table(printable(title), grid[:2], grid[2:])


def trace_as_html(title: str, inputs: list[dict[str, Any]]) -> str:
    """What the files say about themselves. Counting their events would take a pass."""
    keys = [key for key in _INPUT_KEYS if any(item.get(key) for item in inputs)]
    rows = [[printable(str(item.get(key) or "")) for key in keys] for item in inputs]
    return _html_table(title, [keys], rows)
