"""A live filter selects what it selects in a file: the kernel gets only what it reads as we do."""

import pytest
from support.events import TICK
from support.formats import EventFormat

BRIEFLY = ("--duration", "1ms")


@pytest.mark.parametrize(
    ("expression", "for_the_kernel"),
    [
        ('COMM == "swapper"', ""),
        ('COMM != "swapper" && pid > 1', "((pid > 1))"),
        ('common_comm == "sh" || pid > 1', ""),
        ('!(COMM == "sh" && pid > 1)', ""),
        ('!(COMM == "sh" || pid > 1)', "(!(pid > 1))"),
        ("pid == 0x10 || prio < -1 && !pid & 1", "((pid == 16) || ((prio < -1) && !(pid & 1)))"),
        ("common_cpu >= 1", "(CPU >= 1)"),
        ("CPU & 1", ""),
        ("pid < 4294967296", ""),
        ("pid < 2147483647", "(pid < 2147483647)"),
        ("common_flags > -1", ""),
        ("common_hardirq == 1 && pid > 1", "((pid > 1))"),
        ("comm == sh", '(comm == "sh")'),
        ("comm != 'a\"b'", "(comm != 'a\"b')"),
        ('comm != "longer than the field"', ""),
        ('comm ~ "kworker*"', '(comm ~ "kworker*")'),
        ('comm ~ "*work*"', '(comm ~ "*work*")'),
        ('!comm ~ "*work*"', ""),
        ('comm ~ "*sh"', ""),
        ('comm ~ "7z*"', ""),
    ],
)
def test_what_the_kernel_gets(tracefs, expression, for_the_kernel):
    result = tracefs.run("-e", "sched_waking", "--filter", expression, *BRIEFLY)
    assert tracefs.setting("events/sched/sched_waking/filter") == for_the_kernel
    assert tracefs.setting("events/sched/sched_waking/enable") == "1"
    assert result.stderr == ""


def test_each_event_gets_the_comparisons_of_its_own_fields(tracefs):
    filters = "--filter", "n == 1 || pid == 2", "--filter", "CPU == 0"
    tracefs.run("-e", "tick,sched_waking,sched_switch", *filters, *BRIEFLY)
    assert tracefs.setting("events/test/tick/filter") == "((n == 1)) && (CPU == 0)"
    assert tracefs.setting("events/sched/sched_waking/filter") == "((pid == 2)) && (CPU == 0)"
    assert tracefs.setting("events/sched/sched_switch/enable") == ""


def test_kstrace_applies_the_rest(tracefs):
    tracefs.add(0, [(1, TICK(n=1))], pid=0)
    tracefs.add(1, [(2, TICK(n=2))], pid=1)
    arguments = "-e", "tick", "--filter", 'COMM == "swapper"', *BRIEFLY
    assert tracefs.run_script("def test__tick(n): print(n)", *arguments).lines == ["1"]


@pytest.mark.parametrize(
    ("expression", "for_the_kernel"),
    [
        ("key != a", ""),
        ("path == a", '(path == "a")'),
        ("path != a", ""),
        ("!path != a", '!(path != "a")'),
    ],
)
def test_binary_and_dynamic_text(tracefs, expression, for_the_kernel):
    fields, print_fmt = "char key[8]; __data_loc char[] path", '"%s", __print_hex(REC->key, 8)'
    text = EventFormat("test:tick", fields, print_fmt).text(tracefs.metadata.abi, 999)
    (tracefs.top / "events/test/tick/format").write_bytes(text)
    tracefs.run("-e", "tick", "--filter", expression, *BRIEFLY)
    assert tracefs.setting("events/test/tick/filter") == for_the_kernel
