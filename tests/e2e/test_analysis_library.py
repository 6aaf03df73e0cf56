"""kstrace.Pairs and the analyses' statistics."""

import ast
import textwrap

from support import manual
from support.analyses import profile_totals
from support.recordings import recording
from support.runner import python, run_script


def check(source):
    python("-c", textwrap.dedent(source))


def test_pairs_count_all_that_stays_unmatched():
    check("""
        import kstrace
        pairs = kstrace.Pairs()
        assert pairs.exit("a", 5) is None
        pairs.enter("a", 10, "given up")
        pairs.enter("a", 20, "kept")
        pairs.enter("b", 20)
        assert "a" in pairs and pairs.peek("a") == "kept"
        assert pairs.exit("a", 50) == (30, "kept") and "a" not in pairs
        pairs.forget()
        assert pairs.exit("b", 60) is None
        pairs.enter("backwards", 70)
        assert pairs.exit("backwards", 69) is None
        pairs.enter("open", 80)
        assert (pairs.unmatched_entries, pairs.unmatched_exits) == (4, 3)
    """)


def test_nested_pairs_end_the_newest_entry():
    check("""
        import kstrace
        pairs = kstrace.Pairs(nested=True)
        for ts in 1, 2, 3:
            pairs.enter("a", ts, ts)
        pairs.drop("a")
        assert [pairs.exit("a", 10) for _ in range(3)] == [(8, 2), (9, 1), None]
        assert (pairs.unmatched_entries, pairs.unmatched_exits) == (1, 1)
    """)


def test_the_manuals_example_finds_what_trace_cmd_does():
    _, source = manual.sources("analyses.md")
    worst, _ = run_script(source, recording("sched.dat")).stdout.split(" unmatched")
    theirs = profile_totals(recording("sched.dat"), "softirq_entry:")
    # For SCHED, its profile pairs an entry on CPU 0 with an exit on CPU 3. These two are CPU 3's.
    sched = 12_623472064 - 12_622618501
    assert ast.literal_eval(worst) == {1: theirs["TIMER"][2], 7: sched, 9: theirs["RCU"][2]}


def test_many_durations_keep_exact_totals_and_close_percentiles():
    check("""
        import pickle, random
        from bisect import bisect_left
        from kstrace.analysis import Durations
        random.seed(1)
        values = [int(random.lognormvariate(12, 2)) for _ in range(200_000)]
        parts = [Durations(), Durations()]
        for index, value in enumerate(values):
            parts[index % 2].add(value)
        assert all(len(pickle.dumps(part)) < 8 * 60_000 for part in parts)
        whole = Durations.merge(parts)
        found, ranked = whole.summary(), sorted(values)
        assert (found["count"], found["total_ns"]) == (len(values), sum(values))
        assert found["max_ns"] == ranked[-1]
        assert 0.999 < found["p50_ns"] / ranked[99_999] <= 1
        assert 0.999 < found["p99_ns"] / ranked[197_999] <= 1
        for bucket in whole.histogram():
            start, end = (bisect_left(ranked, bucket[key]) for key in ("from_ns", "below_ns"))
            assert bucket["count"] == end - start
    """)


def test_durations_have_four_digits_in_the_right_unit():
    check("""
        from kstrace.analysis.text import Clock
        values = 999, 1000, 9_999_600, 999_949, 999_960, 13_644_802, 4321 * 10**9
        assert [Clock().duration(value) for value in values] == [
            "999 ns", "1.000 us", "10.00 ms", "999.9 us", "1.000 ms", "13.64 ms", "4321 s"
        ]
    """)
