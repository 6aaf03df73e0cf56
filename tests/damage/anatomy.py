"""Finds the parts of an intact file, so that damage can be aimed and its outcome judged.

Most bytes of a recording are symbols and payloads: without aim, few changes would hit framing.
"""

from __future__ import annotations

import re
from collections import defaultdict

from support.perfdata import Type
from support.tracedat import Option

_PARTS = ("formats", "formats", "formats", "names", "names", "names")


def _require(condition):
    if not condition:
        raise ValueError("the file breaks a rule of its format")


class _Dissection:
    def __init__(self, data: bytes, big_endian: bool):
        self.data, self.order, self.at = data, "big" if big_endian else "little", 0
        self.parts: dict[str, list[range]] = defaultdict(list)

    def peek(self, at: int, size: int) -> int:
        return int.from_bytes(self.data[at : at + size], self.order)

    def take(self, part: str, size: int):
        _require(size >= 0 and self.at + size <= len(self.data))
        if size:
            self.parts[part].append(range(self.at, self.at + size))
        self.at += size

    def number(self, part: str, size: int) -> int:
        self.take(part, size)
        return self.peek(self.at - size, size)

    def string(self, part: str) -> bytes:
        text = self.data[self.at : self.data.index(0, self.at)]
        self.take(part, len(text) + 1)
        return text

    def tracing_start(self) -> bytes:
        self.take("header", 10)
        version = self.string("header")
        self.take("header", 1)
        self.long_size, self.page_size = self.number("header", 1), self.number("header", 4)
        return version

    def tracing_part(self, index: int):
        if index == 0:
            for _ in range(2):
                self.string("sizes")
                self.take("formats", self.number("sizes", 8))
        elif index == 1:
            self.formats()
        elif index == 2:
            for _ in range(self.number("sizes", 4)):
                self.string("sizes")
                self.formats()
        else:
            self.take("names", self.number("sizes", 8 if index == 5 else 4))

    def formats(self):
        for _ in range(self.number("sizes", 4)):
            self.take("formats", self.number("sizes", 8))

    def tracing_data(self):
        for index in range(len(_PARTS)):
            self.tracing_part(index)


class _TraceDat(_Dissection):
    def dissect(self):
        self.extents: list[range] = []
        self.version6() if self.tracing_start() == b"6" else self.version7()
        extents = sorted(filter(None, self.extents), key=lambda extent: extent.start)
        _require(all(a.stop <= b.start for a, b in zip(extents, extents[1:])))

    def option(self) -> tuple[int, int]:
        """Returns the id, and where the content starts."""
        option, size = self.number("options", 2), self.number("options", 4)
        self.take("CPU table" if option == Option.BUFFER else "options", size)
        return option, self.at - size

    def version6(self):
        self.tracing_data()
        cpus, instances = self.number("CPU table", 4), []
        self.take("options", 10)
        while self.peek(self.at, 2):
            option, start = self.option()
            instances += [self.peek(start, 8)] * (option == Option.BUFFER)
        for start in [self.at + 2, *instances]:
            self.at = start
            self.take("CPU table", 10)
            table = [
                (self.number("CPU table", 8), self.number("CPU table", 8)) for _ in range(cpus)
            ]
            for offset, size in table:
                self.pages(offset, size)

    def version7(self):
        self.compression = self.string("header").decode()
        self.string("header")
        self.take("header", 8)
        while self.at < len(self.data):
            section, is_compressed = self.number("sizes", 2), self.number("sizes", 2)
            self.take("sizes", 4)
            end = self.number("sizes", 8) + self.at
            if section == Option.DONE:
                self.options(end)
            elif Option.HEADER_INFO <= section <= Option.CMDLINES:
                index = section - Option.HEADER_INFO
                self.compressed("sizes", _PARTS[index]) if is_compressed else self.tracing_part(
                    index
                )
            self.at = end

    def options(self, end: int):
        while self.at < end:
            option, start = self.option()
            if option != Option.BUFFER:
                continue
            after, table = self.at, self.data.index(0, self.data.index(0, start + 8) + 1) + 9
            for entry in range(table, after, 20):
                read = self.pages if self.compression == "none" else self.chunks
                read(self.peek(entry + 4, 8), self.peek(entry + 12, 8))
            self.at = after

    def compressed(self, frame: str, content: str):
        size = self.number(frame, 4)
        self.take(frame, 4)
        self.take(content, size)

    def chunks(self, offset: int, size: int):
        self.at = offset
        for _ in range(self.number("chunk header", 4) if size else 0):
            self.compressed("chunk header", f"{self.compression} data")
        _require(self.at - offset - size in (0, 4))
        self.extents.append(range(offset, offset + size))

    def pages(self, offset: int, size: int):
        self.extents.append(range(offset, offset + size))
        _require(not size or offset + size <= len(self.data))
        for page in range(offset, offset + size, self.page_size):
            self.at = page
            self.take("page header", 8)
            end = self.number("page header", self.long_size) % (1 << 27) + self.at
            while self.at < end:
                self.record(end)
            _require(self.at == end <= min(page + self.page_size, offset + size))

    def record(self, page_end: int):
        header = self.number("record header", 4)
        kind, delta = divmod(header, 1 << 27) if self.order == "big" else divmod(header, 32)[::-1]
        if kind == 29 and not delta and not 0 < self.peek(self.at, 4) <= page_end - self.at:
            self.at = page_end  # padding that fills the page
            return
        word = 0 if 0 < kind < 29 else self.number("record header", 4)
        self.take(
            "payload", 4 * kind if 0 < kind < 29 else word - 4 + -word % 4 if kind < 30 else 0
        )


class _PerfData(_Dissection):
    def dissect(self):
        if self.peek(8, 8) == 16:
            self.take("header", 16)
            return self.records(len(self.data))
        start, size = self.peek(40, 8), self.peek(48, 8)
        self.take("header", 104)
        self.take("attributes", start - 104)
        self.records(start + size)
        features = bin(int.from_bytes(self.data[72:104], "big")).count("1")
        table = [(self.number("sizes", 8), self.number("sizes", 8)) for _ in range(features)]
        for offset, size in table:
            self.at = offset
            self.feature(size)

    def feature(self, size: int):
        end = self.at + size
        if self.data.startswith(b"\x17\x08Dtracing", self.at):
            self.tracing_start()
            self.tracing_data()
        else:
            self.take("features", size)
        self.at = end

    def records(self, end: int):
        contents = {
            Type.ATTR: "attributes",
            Type.FEATURE: "features",
            Type.TRACING_DATA: "sizes",
            Type.COMPRESSED: "zstd data",
            Type.COMPRESSED2: "zstd data",
        }
        while self.at < end:
            start, kind, size = self.at, self.peek(self.at, 4), self.peek(self.at + 6, 2)
            self.take("record header", 8)
            self.take(contents.get(kind, "payload"), size - 8)
            if kind == Type.TRACING_DATA:
                self.feature(self.peek(start + 8, 4))


class _Perfetto(_Dissection):
    def varint(self, part: str) -> int:
        size = 1
        while self.peek(self.at + size - 1, 1) > 127:
            size += 1
        digits = self.data[self.at : self.at + size]
        self.take(part, size)
        return sum((digit & 127) << 7 * place for place, digit in enumerate(digits))

    def message(self, name: str, end: int):
        inner = {("trace", 1): "packet", ("packet", 1): "bundle", ("bundle", 2): "event"}
        while self.at < end:
            number, kind = divmod(self.varint(f"{name} tag"), 8)
            _require(number and kind in (0, 1, 2, 5))
            if kind == 0:
                self.varint(f"{name} number")
                continue
            size = self.varint(f"{name} size") if kind == 2 else {1: 8, 5: 4}[kind]
            if kind == 2 and (name, number) in inner:
                self.message(inner[name, number], self.at + size)
            else:
                self.take(f"{name} content", size)
        _require(self.at == end)

    def dissect(self):
        self.message("trace", len(self.data))


def dissect(data: bytes) -> dict[str, list[range]]:
    """Where each kind of part lies. Padding is in none."""
    is_dat = data.startswith(b"\x17\x08D")
    file = _TraceDat(data, data[12] == 1) if is_dat else _PerfData(data, data[0] == ord("2"))
    if data.startswith(b"\n"):
        file = _Perfetto(data, False)
    file.dissect()
    return dict(file.parts)


def is_well_formed(data: bytes) -> bool:
    """Whether a file's sections, pages, records or messages still fit each other."""
    try:
        dissect(data)
    except ValueError:
        return False
    return True


def dissect_text(data: bytes) -> dict[str, list[range]]:
    patterns = {"line start": rb"(?m)^.", "line": rb"(?m)(?<=^.).+", "line end": rb"\n"}
    return {
        part: [range(*found.span()) for found in re.finditer(pattern, data)]
        for part, pattern in patterns.items()
    }


def dissect_records(data: bytes) -> dict[str, list[range]]:
    """For a data.N of a perf.data directory, which has no header."""
    file = _PerfData(data, False)
    file.records(len(data))
    return dict(file.parts)


def dissect_compressed(data: bytes) -> dict[str, list[range]]:
    """Headers, sizes and checksums are at the ends of a compressed file or an archive."""
    end = len(data.rstrip(b"\0"))
    return {"start": [range(32)], "middle": [range(32, end - 32)], "end": [range(end - 32, end)]}
