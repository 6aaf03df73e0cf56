"""Millions of events: all arrive, in bounded memory."""

import pytest
from support.recordings import SHARED
from support.runner import BINARY, run_script

BIG = SHARED / "bench" / "big.dat"

SOURCE = """
    events = last = 0
    def trace_unhandled(name, context, fields, top):
        global events, last
        assert top["sample"]["time"] >= last
        events, last = events + 1, top["sample"]["time"]
    def trace_end():
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        print(events, int(status["VmHWM"].split()[0]) * 1024)
"""


@pytest.mark.skipif(not BIG.exists(), reason="needs ../shared/bench/big.dat")
def test_all_events_in_order_within_100_mb():
    if b"__asan_init" in BINARY.read_bytes():
        pytest.skip("AddressSanitizer's own memory would be counted")
    events, peak = map(int, run_script(SOURCE, BIG).stdout.split())
    assert events == 3_911_730
    assert peak <= 100_000_000
