"""Lets a plain Python import a script, as the workers of multiprocessing do when they are spawned.

Inside kstrace the built-in module of this name comes first.
"""

from __future__ import annotations

perf_script_context = None


def _refuse(*arguments: object) -> None:
    raise RuntimeError("perf_trace_context works only in the process that runs the handlers")


common_pc = common_flags = common_lock_depth = _refuse
perf_sample_insn = perf_sample_srcline = perf_sample_srccode = _refuse
perf_set_itrace_options = perf_config_get = _refuse
