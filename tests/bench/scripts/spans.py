"""Sums the time in each state of a thread, with a handler for every span."""

from collections import Counter

totals: Counter[str] = Counter()


def span__thread(state: str, duration: int) -> None:
    totals[state] += duration


def trace_end() -> None:
    print(totals.most_common())
