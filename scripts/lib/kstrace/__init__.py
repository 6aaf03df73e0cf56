"""Kernel traces in Python: columns, events and KernelShark sessions.

Every handler script may import this, so its names are loaded only when they are first used.
"""

import sys

_HOMES = {
    "Pairs": "kstrace.pairing",
    "live": "kstrace._live",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'kstrace' has no attribute {name!r}")
    __import__(_HOMES[name])
    value = globals()[name] = getattr(sys.modules[_HOMES[name]], name)
    return value
