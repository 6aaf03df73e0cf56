"""perf's EventClass module: samples as objects, with Intel PEBS records taken apart."""

from __future__ import annotations

import struct

__all__ = [
    "EVTYPE_GENERIC",
    "EVTYPE_IBS",
    "EVTYPE_PEBS",
    "EVTYPE_PEBS_LL",
    "PebsEvent",
    "PebsNHM",
    "PerfEvent",
    "create_event",
    "struct",
]

EVTYPE_GENERIC = 0
EVTYPE_PEBS = 1
EVTYPE_PEBS_LL = 2
EVTYPE_IBS = 3

_PEBS_SIZE = 144
_PEBS_LL_SIZE = 176


class PerfEvent:
    """Any sample. event_num counts the objects made, those of subclasses too."""

    event_num = 0

    def __init__(
        self,
        name: str,
        comm: str,
        dso: str,
        symbol: str,
        raw_buf: bytes,
        ev_type: int = EVTYPE_GENERIC,
    ) -> None:
        self.name = name
        self.comm = comm
        self.dso = dso
        self.symbol = symbol
        self.raw_buf = raw_buf
        self.ev_type = ev_type
        PerfEvent.event_num += 1

    def show(self) -> None:
        """Prints the sample on one line."""
        print(
            f"PMU event: name={self.name:>12}, symbol={self.symbol:>24}, "
            f"comm={self.comm:>8}, dso={self.dso:>12}"
        )


class PebsEvent(PerfEvent):
    """A PEBS sample, which starts with the flags, the instruction pointer and the registers."""

    pebs_num = 0

    def __init__(
        self,
        name: str,
        comm: str,
        dso: str,
        symbol: str,
        raw_buf: bytes,
        ev_type: int = EVTYPE_PEBS,
    ) -> None:
        super().__init__(name, comm, dso, symbol, raw_buf, ev_type)
        words = struct.unpack_from("<10Q", raw_buf)
        self.flags, self.ip = words[:2]
        self.ax, self.bx, self.cx, self.dx, self.si, self.di, self.bp, self.sp = words[2:]
        PebsEvent.pebs_num += 1


class PebsNHM(PebsEvent):
    """A PEBS load latency sample: adds the status, data address, data source and latency."""

    pebs_nhm_num = 0

    def __init__(
        self,
        name: str,
        comm: str,
        dso: str,
        symbol: str,
        raw_buf: bytes,
        ev_type: int = EVTYPE_PEBS_LL,
    ) -> None:
        super().__init__(name, comm, dso, symbol, raw_buf, ev_type)
        self.status, self.dla, self.dse, self.lat = struct.unpack_from("<4Q", raw_buf, _PEBS_SIZE)
        PebsNHM.pebs_nhm_num += 1


def create_event(name: str, comm: str, dso: str, symbol: str, raw_buf: bytes) -> PerfEvent:
    """Makes the object for a sample. Only the size of raw_buf tells its kind."""
    if len(raw_buf) == _PEBS_SIZE:
        return PebsEvent(name, comm, dso, symbol, raw_buf)
    if len(raw_buf) == _PEBS_LL_SIZE:
        return PebsNHM(name, comm, dso, symbol, raw_buf)
    return PerfEvent(name, comm, dso, symbol, raw_buf)
