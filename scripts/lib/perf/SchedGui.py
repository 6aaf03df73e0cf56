"""Stands in for perf's SchedGui module, so that a script that needs it learns why it fails."""

raise ImportError("perf's SchedGui module is unsupported in kstrace", name="SchedGui")
