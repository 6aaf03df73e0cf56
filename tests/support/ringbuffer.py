"""One CPU's ring buffer pages, as the kernel fills them."""

from __future__ import annotations

from dataclasses import dataclass, field

from .formats import Abi

_LONG_RECORD, _MAX_SHORT, _PADDING, _TIME_EXTEND, _TIME_STAMP = 0, 28, 29, 30, 31
_DELTA_BITS = 27
_MISSED_EVENTS, _MISSED_STORED = 1 << 31, 1 << 30


@dataclass
class _Page:
    ts: int
    lost: int  # -1 if not counted
    body: bytearray = field(default_factory=bytearray)


class RingBuffer:
    def __init__(self, abi: Abi, page_size: int):
        self.abi, self.page_size = abi, page_size
        self.lost = 0  # to be noted on the next page
        self._pages: list[_Page] = []
        self._page_is_open = False
        self._now = 0

    def add(self, ts: int, data: bytes, absolute=False):
        """Appends a record. With `absolute`, a time stamp goes before it instead of a delta."""
        words = len(data) // 4
        if 0 < words <= _MAX_SHORT:
            self._append(ts, words, data, absolute)
        else:
            self._append(ts, _LONG_RECORD, self.abi.pack("I", len(data) + 4) + data, absolute)

    def discard(self, ts: int, size=12):
        """Appends what the kernel leaves of a record that a filter refused.

        Its delta is never 0, which would mean that the rest of the page is padding.
        """
        assert not self._page_is_open or ts > self._now
        if not self._page_is_open or (ts - self._now) >> _DELTA_BITS:
            self._append(ts - 1, _TIME_EXTEND, bytes(4), False)
        self._append(ts, _PADDING, self.abi.pack("I", size).ljust(size, b"\xee"), False)

    def lose(self, count: int | None):
        """The next record starts a page that reports lost events."""
        self.lost = -1 if count is None else count
        self.end_page()

    def end_page(self):
        self._page_is_open = False

    def pages(self) -> list[bytes]:
        return [self._encode(page) for page in self._pages]

    def _append(self, ts: int, type_len: int, data: bytes, absolute: bool):
        entry = self._entry(ts, type_len, data, absolute) if self._page_is_open else None
        if entry is None or len(entry) > self._room():
            self._pages.append(_Page(ts, self.lost))
            self._page_is_open, self._now, self.lost = True, ts, 0
            entry = self._entry(ts, type_len, data, absolute)
            assert len(entry) <= self._room(), "the record is larger than a page"
        self._pages[-1].body += entry
        self._now = ts

    def _room(self) -> int:
        page = self._pages[-1]
        count_size = self.abi.long_size if page.lost > 0 else 0
        return self.page_size - 8 - self.abi.long_size - count_size - len(page.body)

    def _entry(self, ts: int, type_len: int, data: bytes, absolute: bool) -> bytes:
        delta = ts - self._now
        if absolute or delta < 0:
            return self._time(_TIME_STAMP, ts) + self._header(type_len, 0) + data
        if delta >> _DELTA_BITS:
            return self._time(_TIME_EXTEND, delta) + self._header(type_len, 0) + data
        return self._header(type_len, delta) + data

    def _time(self, kind: int, value: int) -> bytes:
        high, low = divmod(value, 1 << _DELTA_BITS)
        return self._header(kind, low) + self.abi.pack("I", high)

    def _header(self, type_len: int, delta: int) -> bytes:
        """C bit fields start at the other end of the word on a big-endian machine."""
        if self.abi.byte_order == "big":
            return self.abi.pack("I", type_len << _DELTA_BITS | delta)
        return self.abi.pack("I", delta << 5 | type_len)

    def _encode(self, page: _Page) -> bytes:
        commit, count = len(page.body), b""
        if page.lost:
            commit |= _MISSED_EVENTS
        if page.lost > 0:
            commit |= _MISSED_STORED
            count = self.abi.number(page.lost, self.abi.long_size)
        head = self.abi.pack("Q", page.ts) + self.abi.number(commit, self.abi.long_size)
        return (head + page.body + count).ljust(self.page_size, b"\0")
