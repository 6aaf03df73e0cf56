"""Tells a script's helper functions from its callbacks: the script itself refers to a helper."""

from __future__ import annotations

import dis
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType

_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR")
_IGNORED = ("EXTENDED_ARG", "DUP_TOP", "COPY")  # the last two are in `name.attribute += 1`


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _loads(code: CodeType, name: str) -> bool:
    """Whether it may call `name`. Using an attribute of it, such as a counter, is no call."""
    # co_names also has the names of attributes, and of variables that are only assigned.
    if name not in code.co_names:
        return False
    steps = [step for step in dis.get_instructions(code) if step.opname not in _IGNORED]
    return any(
        step.opname in _LOADS and step.argval == name and following.opname not in _ATTRIBUTES
        for step, following in zip(steps, steps[1:])
    )


def _own(script: CodeType, name: str, function: object) -> Iterator[object]:
    """The function's code, also where a decorator hides it, and the code inside it."""
    yield getattr(function, "__code__", None)
    for constant in script.co_consts:
        if isinstance(constant, CodeType) and constant.co_name == name:
            yield constant
            yield from _nested(constant)


def _imported(values: Iterable[object], name: str, function: object) -> Iterator[CodeType]:
    """The code of the functions for which `name` means `function`, wherever they were defined."""
    for value in values:
        if type(value) is FunctionType and value.__globals__.get(name) is function:
            yield value.__code__
            yield from _nested(value.__code__)


def is_used(name: str, script: CodeType, namespace: dict[str, object], at_top_level: bool) -> bool:
    """Whether another function of the script refers to this one, or optionally its top level."""
    function = namespace.get(name)
    own = list(_own(script, name, function))
    users = [*_nested(script), *_imported(list(namespace.values()), name, function)]
    if at_top_level:
        users.append(script)
    return any(_loads(code, name) for code in users if code not in own)
