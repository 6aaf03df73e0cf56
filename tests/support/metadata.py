"""The tracing metadata: event formats, symbols, printk formats and saved task names.

trace.dat version 6 and perf.data's tracing data hold these parts in the same order and form.
"""

from __future__ import annotations

from .formats import Abi, EventFormat, Payload

_HEADER_EVENT = b"""\
# compressed entry header
\ttype_len    :    5 bits
\ttime_delta  :   27 bits
\tarray       :   32 bits

\tpadding     : type == 29
\ttime_extend : type == 30
\ttime_stamp : type == 31
\tdata max type_len  == 28
"""


class Metadata:
    def __init__(self, abi: Abi, page_size=4096):
        self.abi, self.page_size = abi, page_size
        self.ids: dict[EventFormat, int] = {}
        self.symbols: dict[int, str] = {}  # address: "name" or "name\t[module]"
        self.printk: dict[int, str] = {}  # address: format, escaped as in C
        self.comms: dict[int, str | bytes] = {}  # pid: saved name

    def declare(self, event: EventFormat, event_id: int | None = None) -> int:
        """Puts a format in the file, whether or not a record has it, and returns its id."""
        return self.ids.setdefault(event, event_id or 300 + len(self.ids))

    def encode(self, payload: Payload, pid=0, flags=0, preempt_count=0) -> bytes:
        return payload.encode(self.abi, self.declare(payload.format), pid, flags, preempt_count)

    def parts(self) -> list[bytes]:
        """Headers, ftrace's formats, other formats, kallsyms, printk formats, task names."""
        symbols = "".join(
            f"{address:0{2 * self.abi.long_size}x} T {name}\n"
            for address, name in sorted(self.symbols.items())
        )
        printk = "".join(f'{address:#x} : "{text}"\n' for address, text in self.printk.items())
        comms = b"".join(
            b"%d %s\n" % (pid, name.encode() if isinstance(name, str) else name)
            for pid, name in self.comms.items()
        )
        return [
            self._headers(),
            self._formats("ftrace"),
            self._systems(),
            self._sized("I", symbols.encode()),
            self._sized("I", printk.encode()),
            self._sized("Q", comms),
        ]

    def _sized(self, size_layout: str, data: bytes) -> bytes:
        return self.abi.pack(size_layout, len(data)) + data

    def _headers(self) -> bytes:
        start = 8 + self.abi.long_size
        page = (
            "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            f"\tfield: local_t commit;\toffset:8;\tsize:{self.abi.long_size};\tsigned:1;\n"
            "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
            f"\tfield: char data;\toffset:{start};\tsize:{self.page_size - start};\tsigned:0;\n"
        )
        return (
            b"header_page\0"
            + self._sized("Q", page.encode())
            + b"header_event\0"
            + self._sized("Q", _HEADER_EVENT)
        )

    def _formats(self, system: str) -> bytes:
        texts = [
            event.text(self.abi, event_id)
            for event, event_id in self.ids.items()
            if event.system == system
        ]
        return self.abi.pack("I", len(texts)) + b"".join(self._sized("Q", text) for text in texts)

    def _systems(self) -> bytes:
        systems = sorted({event.system for event in self.ids} - {"ftrace"})
        blocks = (system.encode() + b"\0" + self._formats(system) for system in systems)
        return self.abi.pack("I", len(systems)) + b"".join(blocks)
