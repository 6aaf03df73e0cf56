"""What the ready-made scripts use to print and to write files. Any script may use it."""

from _kstrace import Output, RowPacker, SqlNamer, offer_rows_function, show_progress

from ._command_line import command_name, report_damage, trace_options
from ._files import new_output
from ._optional import require
from ._stdout import guard_stdout
from ._text import counted, printable

__all__ = [
    "Output",
    "RowPacker",
    "SqlNamer",
    "command_name",
    "counted",
    "guard_stdout",
    "new_output",
    "offer_rows_function",
    "printable",
    "report_damage",
    "require",
    "show_progress",
    "trace_options",
]
