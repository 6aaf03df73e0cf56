"""A script can learn the command line's filters, and read without them."""

import ast

import pytest
from support.analyses import START, Story
from support.events import SYS_ENTER
from support.runner import run_script
from support.tracedat import Trace

END = 2**64 - 1


def printed(expression, *arguments):
    script = f"""
        import kstrace
        from kstrace.analysis import Window
        def trace_end():
            trace = kstrace.current()
            print({expression})
    """
    return ast.literal_eval(run_script(script, *arguments).stdout)


def three_calls():
    story = Story(names={7: "db", 8: "web"})
    for ts, pid in (0, 7), (500, 8), (1000, 7):
        story.add(ts, SYS_ENTER(), cpu=pid - 7, pid=pid)
    return story.write()


@pytest.mark.parametrize(
    "option", ["--tid=8", "--comms=web", "--cpu=1", "--time=40%-60%", "--filter=common_pid == 8"]
)
def test_the_whole_trace_is_there_beside_the_filtered_one(option):
    expression = (
        "[[event.pid for event in each.events(pids=pids)] for each, pids in "
        "[(trace, None), (trace.unfiltered(), None), (trace.unfiltered(), 7), (trace, None)]]"
    )
    assert printed(expression, option, *three_calls()) == [[8], [7, 8, 7], [7, 7], [8]]


def test_the_flags_of_the_filters():
    names = "'time', 'pid', 'comm', 'cpu'"
    expression = f"[each.filter_flags({names}) for each in (trace, trace.unfiltered('comm'))]"
    flags = printed(expression, "--cpu=0", "--comms=db", "--time=0%-50%", *three_calls())
    assert flags == [["--time", "-c", "-C"], ["--time", "-C"]]


@pytest.mark.parametrize("options, depth", [([], 127), (["--max-stack=3"], 3), (["-G"], 0)])
def test_the_depth_of_callchains(options, depth):
    assert printed("trace.max_stack", *options, *three_calls()) == depth


def test_the_choice_of_instances_stays():
    trace = Trace()
    trace.add(SYS_ENTER(), 10, pid=7)
    trace.add(SYS_ENTER(), 20, pid=8, instance="other")
    expression = (
        "[event.pid for event in trace.unfiltered().events()] + "
        "[trace.unfiltered().is_filtered_by(name) for name in ('instance', 'tid')]"
    )
    assert printed(expression, "--instance=other", "--tid=7", trace.write()) == [8, True, False]


@pytest.mark.parametrize(
    ("times", "windows", "overlap"),
    [
        ([], [(0, END)], 1000),
        (["5.0000007,"], [(START + 700, END)], 300),
        (["5.0000003,5.0000006", ",5.0000004"], [(0, START + 600)], 600),
        (["5.0000009,6", "5,5.0000001"], [(START, START + 100), (START + 900, 6 * 10**9)], 200),
    ],
)
def test_windows(times, windows, overlap):
    expression = (
        "[trace.time_windows, trace.unfiltered().time_windows, "
        f"Window().overlap({START}, {START + 1000})]"
    )
    options = [f"--time={time}" for time in times]
    assert printed(expression, *options, *three_calls()) == [windows, [(0, END)], overlap]
