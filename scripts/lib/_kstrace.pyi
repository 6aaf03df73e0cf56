"""The C core of the kstrace package."""

from typing import Any, NamedTuple, final

VERSION: str

class Error(Exception): ...

class Field(NamedTuple):
    name: str
    type: str
    offset: int
    size: int
    signed: bool
    length: int | None
    kind: str
    element_size: int

@final
class Trace: ...

@final
class Event:
    name: str
    ts: int
    cpu: int
    pid: int
    comm: str
    callchain: list[dict[str, Any]]
    text: str
    instance: str
    fields: dict[str, Any]
    def __getattr__(self, name: str) -> Any: ...
    def __getitem__(self, name: str) -> Any: ...
    def __contains__(self, name: str) -> bool: ...

def current() -> Trace | None: ...
def syscall_name(number: int, architecture: str | None = None, /) -> str | None: ...
