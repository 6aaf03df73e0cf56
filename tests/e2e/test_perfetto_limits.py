"""The limits on a Perfetto trace's callstacks, as Documentation/formats.md lists them."""

import pytest
from support.pftrace import field, packet, sample, sample_defaults, varint, write
from support.texts import calls

DEPTH, NAMES, BINARIES, IDS, MEMORY = 8192, 200_000, 16_384, 4_194_304, 256 << 20
FUNCTION, FRAME, CALLSTACK, PATH, MAPPING = 5, 6, 7, 17, 19
FIRST = 100  # the ids below are left to sample_defaults()


def interned(*entries: bytes) -> bytes:
    return packet({13: 2, 12: b"".join(entries)}, sequence=2)


def read(*packets: bytes, **options):
    return calls("--max-stack", 2 * DEPTH, "-i", write(sample_defaults(), *packets), **options)


@pytest.mark.parametrize("depth", [DEPTH, DEPTH + 1])
def test_a_deep_callstack_keeps_its_innermost_frames(depth):
    stack = field(CALLSTACK, {1: FIRST, 2: bytes([1, *[2] * (depth - 2), 3])})
    (call,) = read(interned(stack), sample(1, FIRST))
    assert call.functions == ["vfs_read", *["work"] * (depth - 2), "main"][:DEPTH]


def test_frames_in_too_many_binaries_have_no_name():
    entries = [
        field(PATH, {1: n, 2: f"lib{n}"})
        + field(MAPPING, {1: n, 7: n})
        + field(FRAME, {1: n, 2: 1, 3: n, 4: 8})
        + field(CALLSTACK, {1: n, 2: n})
        for n in range(FIRST, FIRST + BINARIES)
    ]
    found = read(interned(*entries), sample(1, FIRST), sample(2, FIRST + BINARIES - 1))
    assert [call.frames for call in found] == [[(8, "main", f"/lib{FIRST}")], [(8, None, None)]]
    assert f"and {BINARIES} binaries" in found.stderr


@pytest.mark.long
@pytest.mark.parametrize("are_names_distinct", [True, False], ids=["functions", "addresses"])
def test_frames_past_the_limit_have_no_name(are_names_distinct):
    ids = range(FIRST, FIRST + NAMES)
    entries = [
        field(FUNCTION, {1: n, 2: f"f{n if are_names_distinct else FIRST}"})
        + field(FRAME, {1: n, 2: n, 3: 1, 4: n})
        for n in ids
    ]
    stack = field(CALLSTACK, {1: FIRST, 2: [ids[-1], ids[0]]})
    found = read(interned(*entries, stack), sample(1, FIRST))
    assert [frame[:2] for frame in found[0].frames] == [(FIRST, f"f{FIRST}"), (ids[-1], None)]
    assert f"the limits are {NAMES} names" in found.stderr


def assert_only_the_last_callstack_is_missing(packets: list[bytes]):
    last = interned(field(CALLSTACK, {1: FIRST - 1, 2: 2}))
    found = read(*packets, last, sample(1, 1), sample(2, FIRST - 1), status=3)
    assert [(call.ts, call.functions) for call in found] == [(1, ["work", "main"])]
    assert "1 callstacks are missing: the limits are 4,194,304" in found.stderr


@pytest.mark.long
def test_too_many_ids():
    def functions(first: int) -> bytes:
        """Their ids take four bytes each, and their names are empty."""
        return b"".join(b"\x2a\x05\x08" + varint(n) for n in range(first, first + IDS // 4))

    assert_only_the_last_callstack_is_missing(
        [interned(functions(IDS + part * IDS // 4)) for part in range(4)]
    )


@pytest.mark.long
def test_callstacks_that_take_too_much_memory():
    def stack(number: int) -> bytes:
        frames = bytes(1 + (number >> bit & 1) for bit in range(16)).ljust(DEPTH, b"\1")
        return interned(field(CALLSTACK, {1: FIRST + number, 2: frames}))

    assert_only_the_last_callstack_is_missing([stack(n) for n in range(MEMORY // (8 * DEPTH))])
