"""Work in which threads overlap for many batches. `make check-threads` watches it for races."""

import json

import pytest
from support.bulk import write_perf_data, write_trace
from support.runner import kstrace, python, run_script, write_script


@pytest.fixture(scope="module", params=[write_trace, write_perf_data], ids=["dat", "perf"])
def bulk(request, tmp_path_factory):
    """More events than the queue of batches holds, and their number."""
    path = tmp_path_factory.mktemp("threads") / "trace"
    return path, request.param(path, 80_000, stacks_and_gaps=True)


def test_names_and_symbols_are_used_while_the_reader_adds_them(bulk):
    path, events = bulk
    source = """
        events = 0
        def trace_unhandled(name, context, fields, sample):
            global events
            events += bool(context.text and sample["comm"])
        def trace_end():
            print(events)
    """
    assert run_script(source, path).lines == [str(events)]


def test_printing_with_a_filter(bulk):
    path, events = bulk
    assert kstrace("script", "-C", "1", path).stdout.count(" [001] ") == events // 4


def test_two_inputs(bulk):
    path, events = bulk
    report = json.loads(kstrace("info", "--json", "-i", path, "-i", path).stdout)
    assert report["events"] == 2 * events


def test_a_script_that_ends_while_the_reader_is_ahead(bulk):
    run_script("def sched__sched_waking(pid): raise SystemExit(7)", bulk[0], status=7)


def test_passes_over_one_trace_from_several_threads(bulk):
    path, events = bulk
    source = """
        import sys, warnings
        from concurrent.futures import ThreadPoolExecutor
        import kstrace

        def count(cpu):
            return len([(event.text, event.callchain) for event in trace.events(cpus=[cpu])])

        warnings.simplefilter("ignore")
        with kstrace.open(sys.argv[1]) as trace, ThreadPoolExecutor(4) as pool:
            print(*pool.map(count, range(4)))
    """
    assert python(write_script(source), path).stdout.split() == [str(events // 4)] * 4
