"""Every event through the catch-all handler, fields as a dict."""

from collections import Counter
from typing import Any

seen: Counter[tuple[str, int]] = Counter()


def trace_unhandled(name: str, ctx: object, fields: dict[str, Any]) -> None:
    seen[name, fields["common_cpu"]] += 1


def trace_end() -> None:
    for (name, cpu), n in sorted(seen.items()):
        print(name, cpu, n)
