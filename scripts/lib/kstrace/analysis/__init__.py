"""What the ready-made analyses share. Documentation/analyses.md describes their reports."""

from kstrace._text import counted, printable
from kstrace.analysis.durations import Durations
from kstrace.analysis.report import Analysis, Row, largest_first
from kstrace.analysis.text import Column

__all__ = ["Analysis", "Column", "Durations", "Row", "counted", "largest_first", "printable"]
