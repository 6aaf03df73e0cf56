"""--filter, in the syntax of the kernel's filter files."""

import pytest
from support.events import TICK
from support.formats import EventFormat
from support.oracle import library_events
from support.recordings import recording
from support.runner import kstrace, run_script
from support.tracedat import Trace

THING = EventFormat(
    "test:thing", "int s; u32 u; s64 big; u64 huge; char name[8]; __data_loc char[] path; u8 raw[2]"
)
OWN = EventFormat("test:own", "int cpu; char comm[16]; char s[4]")
LIST_TIMES = "def trace_unhandled(name, context, fields): print(fields['common_ns'])"


@pytest.fixture
def things():
    trace = Trace()
    trace.comms.update({10: "ten", 11: "eleven"})
    first = THING(s=-1, u=2**32 - 1, big=-(2**63), huge=2**64 - 1, name="bash", path="/etc/passwd")
    trace.add(first, ts=1, pid=10)
    trace.add(THING(s=0, u=8, name=b"12345678", path="a b*"), ts=2, cpu=1, pid=11, flags=8)
    trace.add(THING(s=5, u=5, big=7, huge=7, name=b"sh\0ash", path=""), ts=3, cpu=2, pid=10)
    trace.add(OWN(cpu=1, comm="ten", s="5"), ts=4, cpu=2, pid=11)
    return trace.write()


def matching(path, *expressions) -> list[int]:
    options = [word for expression in expressions for word in ("--filter", expression)]
    return [int(line) for line in run_script(LIST_TIMES, *options, path).lines]


@pytest.mark.parametrize(
    ("expression", "times"),
    [
        ("s == -1", [1]),
        ("s<0", [1]),
        ("s <= 0", [1, 2]),
        ("s > -1", [2, 3]),
        ("s >= 5", [3]),
        ("s == 0xffffffff", [1]),
        ("u == -1", [1]),
        ("u == 0x1ffffffff", []),
        ("u > 5", [1, 2]),
        ("u > -1", [1, 2, 3]),
        ("u != 010", [1, 3]),
        ("u & 0x4", [1, 3]),
        ("big == -9223372036854775808", [1]),
        ("big < 18446744073709551615", [1, 2, 3]),
        ("huge > 9223372036854775807", [1]),
        ('name == "bash"', [1]),
        ("name == 'sh'", [3]),
        ("name != bash", [2, 3]),
        ("name == 12345678", [2]),
        ("name == bas", []),
        ("path == ''", [3]),
        ("path == 'a b*'", [2]),
        ("name ~ *sh", [1, 3]),
        ("name ~ ?a*h*", [1]),
        ("name ~ '[0-9]*[!7]'", [2]),
        ("name ~ '!b*'", [2, 3]),
        ("path ~ /*d", [1]),
        (r"path ~ '*\*'", [2]),
        ("path ~ '['", []),
        ("s == 0 || s < 0 && u == 5", [2]),
        ("(s == 0 || s < 0) && u > 8", [1]),
        ("!(u == 8) && !!u > 0", [1, 3]),
        ("!u == 8", [1, 3, 4]),
        ("common_pid == 11", [2, 4]),
        ("common_flags & 8", [2]),
        ("CPU == 2", [3, 4]),
        ("common_cpu == 2", [3, 4]),
        ("cpu == 1", [2, 4]),
        ("COMM == ten", [1, 3]),
        ("comm ~ t*", [1, 3, 4]),
        ("comm == eleven", [2]),  # as in the kernel, an event's own field hides the task's name
        ("COMM == eleven", [2, 4]),
        ("s == 5", [3, 4]),
        ("s == '5'", [4]),
    ],
)
def test_what_an_expression_selects(things, expression, times):
    assert matching(things, expression) == times


def test_several_expressions_must_all_hold(things):
    assert matching(things, "u > 5", "s >= 0") == [2]


@pytest.mark.parametrize(
    ("before", "after", "complaint"),
    [
        ("", "", "field's name"),
        ("u == 1 && ", "", "field's name"),
        ("u ", "= 1", "one of =="),
        ("u ", "&& u == 1", "one of =="),
        ("u == ", "", "a value"),
        ("name == ", '"bash', "never closed"),
        ("", "(u == 1", "never closed"),
        ("u == 1", ")", "never opened"),
        ("u == 1 ", "u == 2", "&& or ||"),
        ("path == 'é' || ", "nmae == x", "did you mean name?"),
        ("u == ", "five", "is a number"),
        ("u == ", "18446744073709551616", "64 bits"),
        ("u ", "~ 1", "is a number"),
        ("name ", "< 1", "is text"),
        ("", "raw == 1", "neither"),
        ("(" * 64, "(" * 5000, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_points_at_its_place(things, before, after, complaint):
    result = kstrace("script", "--filter", before + after, things, status=2)
    lines = result.stderr.splitlines()
    shown = lines.index(f"    {before}{after}")
    assert complaint in lines[shown - 1]
    assert lines[shown + 1] == f"    {' ' * len(before)}^"


def test_a_field_must_be_in_a_selected_event(things):
    assert "field u" in kstrace("script", "-e", "own", "--filter", "u > 0", things, status=2).stderr


def test_a_long_chain_needs_no_deep_stack():
    path = Trace().add(TICK(n=9999), ts=1).add(TICK(n=10000), ts=2).write()
    assert matching(path, "||".join(f"n=={n}" for n in range(10000))) == [1]


def test_a_glob_of_many_stars_does_not_hang():
    path = Trace().add(THING(path="a" * 3000), ts=1).write()
    assert matching(path, f"path ~ {'*a' * 100}b") == []


def test_a_real_recording():
    path = recording("sched.dat")
    expected = [
        event.ts % 10**9
        for event in library_events(path)
        if event.fields.get("prev_state", 0) & 1 and event.fields["next_comm"].startswith("swapper")
    ]
    assert matching(path, 'prev_state & 1 && next_comm ~ "swapper*"') == expected != []
