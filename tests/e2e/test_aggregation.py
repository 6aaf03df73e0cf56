"""kstrace.Aggregation."""

import json
import random
from collections import defaultdict
from pathlib import Path

import pytest
from support.analyses import FORMATS, START, Story
from support.bulk import repeat_pages
from support.events import SYS_ENTER, SYS_EXIT
from support.formats import EventFormat
from support.runner import python, run_script
from support.tracedat import Trace

ITEM = EventFormat("test:item", "int n; char kind[8]; u64 size; s64 change; u16 list[2]")


def evaluate(story, setup, expression, **choice):
    """`setup` makes the aggregation `a`."""
    source = f"""if True:
        import json, sys, kstrace
        from kstrace import Aggregation
        try:
            a = {setup}
            kstrace.open(sys.argv[1]).aggregate(a, **{choice})
            print(json.dumps({expression}))
        except kstrace.UsageError as error:
            print(json.dumps(str(error)))
    """
    return json.loads(python("-c", source, story.write()[-1]).stdout)


def items(kind="trace.dat"):
    story = Story(kind, {7: "a", 8: "b"})
    for ts, (name, size, change, pid) in enumerate(
        [("x", 5, -1, 7), ("y", 2**64 - 1, 4, 8), ("x", 9, -3, 8), ("y", 7, 0, 8), ("x", 9, 2, 7)]
    ):
        story.add(ts, ITEM(n=ts, kind=name, size=size, change=change), cpu=ts % 2, pid=pid)
    return story


@pytest.mark.parametrize("kind", FORMATS)
def test_statistics_sums_and_worst_events(kind):
    setup = 'Aggregation("test:item", "kind", "size", sums="change", worst=2, keep=["n"])'
    shown = "[(g.key, g.count, g.total, g.min, g.max, g.sums, g.worst) for g in a]"
    x, y = evaluate(items(kind), setup, shown)
    assert x == [["x"], 3, 23, 5, 9, {"change": -2}, [{"size": 9, "n": 2}, {"size": 9, "n": 4}]]
    assert y[:6] == [["y"], 2, 2**64 + 6, 7, 2**64 - 1, {"change": 4}]


def test_common_columns_and_filters():
    setup = 'Aggregation("item", ["common_comm", "common_pid", "common_cpu"], filter="n > 0")'
    shown = "[(*g.key, g.count) for g in a]"
    assert evaluate(items(), setup, shown) == [["a", 7, 0, 1], ["b", 8, 0, 1], ["b", 8, 1, 2]]
    assert evaluate(items(), setup, shown, cpus=0, pids=8) == [["b", 8, 0, 1]]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ('"test:iten"', "did you mean test:item"),
        ('"item", "sise"', "test:item has no field 'sise'"),
        ('"item", "list"', "neither a number nor text"),
        ('"item", value="kind"', "is text"),
        ('"item", value="change"', "negative 'change'"),
        ('"item", filter="sise > 1"', "sise"),
        ('"item", worst=1', "needs a value"),
        ('"item", ["n"] * 40', "at most 32 columns"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    assert message in evaluate(items(), f"Aggregation({arguments})", "None")


def test_an_optional_event_may_be_missing():
    assert evaluate(items(), 'Aggregation("no:such", "x", optional=True)', "list(a)") == []


def test_more_groups_than_stay_in_memory():
    story, generator, expected = Story(), random.Random(1), defaultdict(list)
    for ts in range(50_000):
        key, size = generator.randrange(30_000), generator.randrange(10**9)
        story.add(ts, ITEM(n=key, size=size, change=-1))
        expected[key].append(size)
    setup = 'Aggregation("item", "n", "size", sums="change", worst=1)'
    shown = "[(*g.key, g.total, g.durations.percentile(50), g.sums, g.worst) for g in a]"
    assert evaluate(story, setup, shown) == [
        [key, sum(v), sorted(v)[(len(v) - 1) // 2], {"change": -len(v)}, [{"size": max(v)}]]
        for key, v in sorted(expected.items())
    ]


def test_keys_of_text_and_negative_numbers_are_merged_from_a_file_in_order():
    story, generator, expected = Story(), random.Random(3), defaultdict(list)
    for ts in range(40_000):
        key = generator.choice(["", "a", "ab", "é", "12345678"]), generator.randrange(-3000, 3000)
        story.add(ts, ITEM(n=ts, kind=key[0], change=key[1], size=ts % 3))
        expected[key].append({"size": ts % 3, "n": ts, "kind": key[0]})
    setup = 'Aggregation("item", ["kind", "change"], "size", worst=2, keep=["n", "kind"])'
    assert evaluate(story, setup, "[(*g.key, g.count, g.worst) for g in a]") == [
        [*key, len(events), sorted(events, key=lambda event: -event["size"])[:2]]
        for key, events in sorted(expected.items())
    ]


@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_filters_on_the_last_bytes_of_an_event(byte_order):
    layout = EventFormat(
        "test:last", "char name[20]; __data_loc char[] copy; s16 small; char tail[2]"
    )
    rows = [("sched_wakeup_new", -1, "x"), ("sched_wakeup", 255, "xy"), ("", 1, "")]
    trace = Trace(byte_order=byte_order)
    for ts, (name, small, tail) in enumerate(rows, 1):
        trace.add(layout(name=name, copy=name, small=small, tail=tail), ts)
    trace.write(Path("trace.dat"))
    expected = {
        'name == "sched_wakeup"': [255],
        'name != "sched_wakeup_new"': [1, 255],
        'name == ""': [1],
        'copy == "sched_wakeup"': [255],
        'copy != ""': [-1, 255],
        "small == -1": [-1],
        "small == 0xffff": [-1],
        "small != 1 && small < 0": [-1],
        'tail == "x"': [-1],
        'tail == "xy" || !(small != 1)': [1, 255],
        '!(small == 1 || tail == "x")': [255],
        '!(small > 0 && name != "") && (tail == "x" || tail == "xy" && small == 1)': [-1],
    }
    source = """if True:
        import json, sys, kstrace
        each = [kstrace.Aggregation("last", "small", filter=text) for text in sys.argv[1:]]
        kstrace.open("trace.dat").aggregate(*each)
        print(json.dumps([[group.key[0] for group in groups] for groups in each]))
    """
    assert json.loads(python("-c", source, *expected).stdout) == list(expected.values())


def test_percentiles_of_many_values_are_nearly_exact():
    source = """if True:
        import pickle, random, kstrace
        generator = random.Random(2)
        for count in 1000, 200_000:
            values = [generator.getrandbits(generator.randrange(1, 65)) for _ in range(count)]
            durations = kstrace.Durations()
            for value in values:
                durations.add(value)
            durations = pickle.loads(pickle.dumps(durations))
            values.sort()
            assert durations.summary()["total_ns"] == sum(values)
            for tenths in range(1, 1001, 37):
                exact = values[count * tenths // 1000 - 1]
                least = exact if count == 1000 else exact - exact // 1000
                assert least <= durations.percentile(tenths / 10) <= exact
        print("checked")
    """
    assert python("-c", source).lines == ["checked"]


def test_percentiles_do_not_depend_on_how_values_were_put_together():
    source = """if True:
        import kstrace
        values = range(10**6 + 1, 10**6 + 70_001)
        whole, *parts = (kstrace.Durations() for _ in range(4))
        whole.extend(values)
        for part, some in zip(parts, [values[:30_000], values[30_000:69_990], values[69_990:]]):
            part.extend(some)
        for each in whole, kstrace.Durations.merge(parts), kstrace.Durations.merge(parts[::-1]):
            print(*map(each.percentile, [0, 50, 99.99, 100]))
    """
    middle, high = 1_035_000 // 512 * 512, 1_069_993 // 1024 * 1024  # they keep eleven bits
    assert python("-c", source).lines == [f"1000001 {middle} {high} 1070000"] * 3


@pytest.mark.parametrize("times", [300, 4500])
def test_more_values_than_stay_in_memory(times):
    """The larger trace makes so many runs that they are merged during the pass."""
    story, generator, sizes = Story(compression="zstd"), random.Random(4), defaultdict(list)
    for ts in range(1000):
        key, size = ts if ts < 3 else 3 if ts < 15 else 4, generator.randrange(10**9)
        story.add(ts, ITEM(n=key, size=size, change=-1))
        sizes[key].append(size)
    repeat_pages(story.file, times, 1000)
    setup = 'Aggregation("item", "n", "size", sums="change", worst=1, keep="common_ts")'
    shown = "[(g.count, g.total, g.sums, g.worst, g.durations.percentile(50)) for g in a]"
    groups = evaluate(story, setup, shown)
    assert len(groups) == 5
    for first, values, (*exact, median) in zip([0, 1, 2, 3, 15], sizes.values(), groups):
        count, middle = len(values) * times, sorted(values)[(len(values) - 1) // 2]
        worst = {"size": max(values), "common_ts": START + first + values.index(max(values))}
        assert exact == [count, sum(values) * times, {"change": -count}, [worst]]
        assert middle - (middle // 1000 if count >= 65536 else 0) <= median <= middle


def calls(kind="trace.dat"):
    story = Story(kind, {7: "a"})
    for start, end in (0, 300), (400, 450), (500, 1000):
        story.add(start, SYS_ENTER(), pid=7)
        story.add(end, SYS_EXIT(), pid=7)
    return story


def test_clipping_shortens_spans_and_marks_them():
    setup = 'Aggregation("span:syscall", ["has_start", "has_end", "complete"], "duration", clip=%s)'
    shown, time = "[(*g.key, g.total) for g in a]", (START + 100, START + 600)
    assert evaluate(calls(), setup % False, shown, time=time) == [[1, 1, 1, 850]]
    assert evaluate(calls(), setup % True, shown, time=time) == [
        *([0, 1, 0, 200], [1, 0, 0, 100], [1, 1, 1, 50])
    ]
    assert evaluate(calls(), setup % '"duration"', shown, time=time) == [[1, 1, 1, 350]]


SCRIPT = """
    import kstrace
    calls = kstrace.Aggregation("span:syscall", "name", "duration", clip=True)
    kstrace.current().attach(calls)
    def trace_unhandled(name, context, fields):
        assert "span" not in name
    def trace_end():
        print([(group.count, group.total) for group in calls])
"""


def test_a_script_aggregates_a_pipe_within_the_commands_window():
    data = calls("perf.data").file.to_bytes(pipe=True)
    assert run_script(SCRIPT, "-i", "-", input=data).lines == ["[(3, 850)]"]
    assert run_script(SCRIPT, "--time", "5.0000001,", "-i", "-", input=data).lines == ["[(3, 750)]"]


def test_attaching_after_the_first_event_is_an_error():
    source = """
        import kstrace
        def raw_syscalls__sys_exit():
            kstrace.current().attach(kstrace.Aggregation("sys_enter"))
    """
    assert "before the first event" in run_script(source, *calls().write(), status=1).stderr
