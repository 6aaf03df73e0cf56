"""kstrace cpus."""

from pathlib import Path

import matplotlib.image
import pytest
from support.analyses import FORMATS, PREEMPTED, START, Story, analyze, figures, pick
from support.events import CPU_FREQUENCY, CPU_IDLE, SCHED_SWITCH, SCHED_WAKING, TICK
from support.recordings import recording

NAMES = {7: "app", 8: "other"}
AWAKE = 2**32 - 1
EXITED = 0x10


def busy_cpus(kind="trace.dat"):
    story = Story(kind, NAMES)
    story.switch(0, 0, 7)
    story.add(0, CPU_FREQUENCY(cpu_id=0, state=1000))
    story.switch(0, 0, 8, cpu=1)
    story.switch(1050, 8, 0, cpu=1)
    story.add(1100, CPU_IDLE(cpu_id=1, state=2), cpu=1)
    story.wake(4000, 8, by=7)
    story.add(5000, CPU_FREQUENCY(cpu_id=0, state=3000), cpu=0, pid=7)
    story.switch(6000, 7, 8, state=PREEMPTED)
    story.add(9000, CPU_IDLE(cpu_id=1, state=AWAKE), cpu=1)
    story.switch(9500, 0, 7, cpu=1)
    story.add(20000, TICK())
    return story


@pytest.mark.parametrize("kind", FORMATS)
def test_cpus(kind):
    report = figures("cpus", busy_cpus(kind))
    keys = "cpu", "total_ns", "load", "waiting_ns", "idle_state_ns", "mean_khz"
    assert pick(report["cpus"], *keys) == [
        (0, 20000, 1, 2000, 0, 2500),
        (1, 11550, 0.5775, 3500, 7900, None),
    ]
    assert report["edges_ns"] == list(range(START, START + 20001, 100))
    assert report["cpus"][1]["busy_steps_ns"] == [100] * 10 + [50] + [0] * 84 + [100] * 105
    assert report["cpus"][0]["khz_steps"] == [1000] * 50 + [3000] * 150
    assert pick(report["idle_states"], "cpu", "state", "total_ns") == [(1, 2, 7900)]
    assert pick(report["frequencies"], "khz", "total_ns") == [(1000, 5000), (3000, 15000)]


def test_cpus_in_a_window_for_a_task_and_in_pictures():
    report = figures("cpus", ["--time=5.000001,5.000011", *busy_cpus().write()])
    assert pick(report["cpus"], "load", "mean_khz") == [(1, 2200), (0.155, None)]
    report = figures("cpus", ["-capp", *busy_cpus().write()])
    assert pick(report["cpus"], "total_ns") == [(6000,), (10500,)]
    assert f"  ##={'_' * 20}:{'#' * 26}\n" in analyze("cpus", busy_cpus(), "--plot=cpus.png").stdout
    assert Path("cpus.png").read_bytes().startswith(b"\x89PNG")


def test_cpus_warns_of_a_per_task_recording():
    story = Story("perf.data", NAMES)
    for ts in range(0, 100, 10):
        story.switch(ts, 7, 8)
    assert "Was only one command recorded?" in analyze("cpus", story).stderr
    assert analyze("cpus", busy_cpus()).stderr == ""


def test_cpus_does_not_blame_instances_for_a_per_task_recording():
    path = recording("everyday/dwarf-switch.perf.data")
    assert "Was only one command recorded?" in analyze("cpus", path, status=1).stderr


def test_a_cpu_without_events_is_not_called_idle():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.add(50, TICK(), cpu=1)
    report = figures("cpus", story)
    assert pick(report["cpus"], "cpu") == [(0,)] and 1 in report["silent_cpus"]


def window(start, end):
    return f"--time=5.{start:09},5.{end:09}"


def test_a_cpu_that_was_only_the_target_of_a_wakeup_is_not_called_idle():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.add(10, SCHED_WAKING(comm="other", pid=8, target_cpu=1), pid=7)
    story.switch(100, 7, 0)
    assert pick(figures("cpus", story)["cpus"], "cpu") == [(0,)]


def overwritten(kind="trace.dat"):
    """CPU 0 has no events before 600, and runs app for half of the rest."""
    story = Story(kind, NAMES)
    story.switch(0, 0, 8, cpu=1)
    story.lose(600, 50)
    story.switch(600, 0, 7)
    story.switch(800, 7, 0)
    story.switch(1000, 8, 0, cpu=1)
    return story


@pytest.mark.parametrize("kind", FORMATS)
def test_overwritten_time_is_unknown(kind):
    keys = "cpu", "total_ns", "unknown_ns", "load"
    report = figures("cpus", overwritten(kind))
    assert pick(report["cpus"], *keys) == [(0, 200, 600, 0.5), (1, 1000, 0, 1)]
    assert report["cpus"][0]["known_steps_ns"] == [0] * 600 + [1] * 400
    assert f"  {'?' * 30}{'#' * 10}{'_' * 10}\n" in analyze("cpus", overwritten(kind)).stdout
    report = figures("cpus", [window(100, 300), *overwritten(kind).write()])
    assert pick(report["cpus"], *keys) == [(0, None, 200, None), (1, 200, 0, 1)]
    assert 0 not in report["silent_cpus"]


def test_the_gap_of_another_cpu_does_not_make_a_busy_one_idle():
    story = Story(names=NAMES)
    story.add(0, TICK(), cpu=1, pid=8)
    story.lose(600, 50)
    story.add(600, TICK(), pid=7)
    story.lose(700, 50, cpu=2)
    story.add(700, TICK(), cpu=2)
    story.switch(800, 7, 0)
    story.switch(1000, 8, 0, cpu=1)
    assert pick(figures("cpus", story)["cpus"], "total_ns") == [(200,), (1000,), (None,)]


def test_an_idle_state_reaches_back_to_the_gap_of_its_own_cpu():
    story = Story(names=NAMES)
    story.add(0, TICK(), cpu=1)
    for ts, cpu in (600, 0), (700, 2):
        story.lose(ts, 50, cpu=cpu)
        story.add(ts, TICK(), cpu=cpu)
    for cpu in 0, 1:
        story.add(1000, CPU_IDLE(cpu_id=cpu, state=AWAKE), cpu=cpu)
    assert pick(figures("cpus", story)["idle_states"], "cpu", "total_ns") == [(0, 400), (1, 1000)]


def test_overwritten_time_is_gray_in_the_picture():
    def gray_share(story):
        analyze("cpus", story, "--plot=cpus.png", "--force")
        pixels = (255 * matplotlib.image.imread("cpus.png")[..., :3]).round()
        return (pixels == (0xA5, 0xAD, 0xB6)).all(axis=2).mean()

    assert gray_share(overwritten()) > 0.1 > 0.01 > gray_share(busy_cpus())


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("moves", [False, True])
def test_a_gap_is_neither_busy_nor_in_an_idle_state(kind, moves):
    story = Story(kind, NAMES)
    story.switch(0, 0, 7)
    story.add(0, CPU_IDLE(cpu_id=1, state=2), cpu=1)
    story.add(100, TICK(), pid=7)
    story.add(200, TICK(), cpu=1)
    if moves:  # which ends the run before the gap is known
        story.switch(300, 0, 7, cpu=2)
    story.lose(500, 9)
    story.switch(500, 0, 8)
    story.lose(700, 9, cpu=1)
    story.add(700, TICK(), cpu=1)
    story.switch(1000, 8, 0)
    rows = figures("cpus", story)["cpus"][:2]
    # No switch ever tells what CPU 1 did after its gap.
    assert pick(rows, "total_ns", "unknown_ns", "idle_state_ns") == [
        (600, 400, 0),
        (None, 800, 200),
    ]
    assert rows[0]["load"] == 1


def after_a_gap(kind, switches_at=None):
    """CPU 0 is busy until 100, and loses events from 200 to 400. CPU 1 is always busy."""
    story = Story(kind, {**NAMES, 9: "third"})
    story.switch(0, 0, 7)
    story.switch(0, 0, 8, cpu=1)
    story.switch(100, 7, 0)
    story.add(200, TICK())
    story.lose(400, 9)
    story.add(400, TICK())
    if switches_at:
        story.switch(switches_at, 0, 9)
    story.switch(1000, 8, 0, cpu=1)
    return story


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    "options, without_switch, with_switch",
    [
        ([], 800, 200),
        (["--tid=7"], 800, 200),
        (["-capp"], 800, 200),
        ([window(0, 700)], 500, 200),
        ([window(500, 700)], 200, 0),
        ([window(0, 150), window(500, 700)], 200, 0),
    ],
)
def test_only_a_switch_ends_the_unknown_time(kind, options, without_switch, with_switch):
    for switches_at, expected in (None, without_switch), (900, with_switch):
        report = figures("cpus", [*options, *after_a_gap(kind, switches_at).write()])
        assert dict(pick(report["cpus"], "cpu", "unknown_ns")).get(0, 0) == expected
        assert not (expected and 0 in report["silent_cpus"])


def test_a_filtered_pipe_cannot_tell_where_the_unknown_time_ends():
    data = after_a_gap("perf.data").file.to_bytes(pipe=True)
    said = analyze("cpus", [window(500, 700), "-i", "-"], input=data).stderr
    assert "which time is unknown" in said


def test_the_time_between_two_gaps_is_unknown_without_a_switch():
    story = after_a_gap("trace.dat")
    story.add(500, TICK())
    story.lose(600, 9)
    story.switch(600, 0, 9)
    assert pick(figures("cpus", story)["cpus"], "total_ns", "unknown_ns")[0] == (500, 400)


def test_events_that_were_dropped_after_a_switch():
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(100, 7, 0)
    story.add(1000, TICK(), cpu=1)
    story.file.cpustat(0, dropped=5)
    assert pick(figures("cpus", story)["cpus"], "load", "unknown_ns") == [(1, 900)]


@pytest.mark.parametrize("event", [TICK(), SCHED_SWITCH(next_pid=7)])
@pytest.mark.parametrize("options", [[], [window(0, 100), window(100, 900)]])
def test_the_loss_of_an_unused_instance_does_not_count(event, options):
    story = Story(names=NAMES)
    story.switch(0, 0, 7)
    story.switch(100, 7, 8)
    story.switch(900, 8, 0)
    story.file.add(event, START, instance="other")
    story.file.ring(0, "other").lose(5)
    story.file.add(TICK(), START + 600, instance="other")
    rows = figures("cpus", [*options, *story.write()])["cpus"]
    assert pick(rows, "load", "unknown_ns") == [(1, 0)]


def inputs_of(*stories):
    return [word for n, story in enumerate(stories) for word in ("-i", story.write(f"p{n}")[-1])]


def half_busy(start, kind="trace.dat"):
    story = Story(kind, NAMES)
    story.switch(start, 0, 7)
    story.switch(start + 50, 7, 0)
    story.add(start + 100, TICK())
    return story


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    "options, unknown", [([], 9900), (["--tid=7"], 9900), ([window(0, 5000)], 4900)]
)
def test_a_hole_between_inputs_is_unknown(kind, options, unknown):
    report = figures("cpus", [*options, *inputs_of(half_busy(0, kind), half_busy(10000, kind))])
    assert pick(report["cpus"], "load", "unknown_ns") == [(0.5, unknown)]
    assert "in no input" in report["notes"][0]


def test_a_cpu_is_unknown_in_an_input_without_its_switches():
    first = half_busy(0)
    first.switch(0, 0, 8, cpu=1)
    rows = figures("cpus", inputs_of(first, half_busy(10000)))["cpus"]
    assert pick(rows, "load", "unknown_ns") == [(0.5, 9900), (1, 10000)]


def test_a_longer_recording_of_other_events_is_no_idle_time():
    beside = Story(names=NAMES)
    for ts in range(0, 5001, 10):
        beside.add(ts, TICK(), cpu=1)
    rows = figures("cpus", inputs_of(half_busy(2000), beside))["cpus"]
    assert pick(rows, "load", "unknown_ns") == [(0.5, 4900)]


def test_the_time_between_other_machines_is_unknown():
    first, second = half_busy(0), half_busy(10000)
    second.file.clock = "mono"
    rows = figures("cpus", inputs_of(first, second))["cpus"]
    assert pick(rows, "load", "unknown_ns") == [(0.5, 9900)]


def test_a_wait_counts_in_a_window_without_a_wakeup():
    report = figures("cpus", [window(7000, 8000), *busy_cpus().write()])
    assert pick(report["cpus"], "cpu", "waiting_ns") == [(0, 0), (1, 1000)]
    assert report["notes"] == []


def test_the_lack_of_wakeups_is_told():
    story = Story(names=NAMES)
    story.switch(0, 7, 8)
    story.switch(10, 8, 7, state=PREEMPTED)
    story.switch(40, 7, 8)
    report = figures("cpus", story)
    assert pick(report["cpus"], "waiting_ns") == [(30,)] and "sched_waking" in report["notes"][0]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("option", ["--tid=8", "-cother", "-C1"])
@pytest.mark.parametrize("time, length", [([], 1000), ([window(200, 700)], 500)])
def test_a_filter_does_not_shorten_the_interval(kind, option, time, length):
    story = Story(kind, NAMES)
    story.switch(0, 0, 7)
    story.switch(400, 0, 8, cpu=1)
    story.switch(500, 8, 0, cpu=1, state=EXITED)
    story.switch(1000, 7, 0)
    report = figures("cpus", [option, *time, *story.write()])
    assert (report["length_ns"], pick(report["cpus"], "load")) == (length, [(100 / length,)])


@pytest.mark.parametrize("kind", FORMATS)
def test_a_pipe_among_the_inputs_tells_that_it_hides_holes(kind):
    data = half_busy(10000, "perf.data").file.to_bytes(pipe=True)
    inputs = inputs_of(half_busy(0, kind))
    said = analyze("cpus", [*inputs, "-i", "-"], input=data).stderr
    assert "time that is in no input counts as idle" in said
    assert not analyze("cpus", ["-i", "-"], input=data).stderr
    Path("saved").write_bytes(data)
    report = figures("cpus", [*inputs, "-i", "saved"])
    assert pick(report["cpus"], "load", "unknown_ns") == [(0.5, 9900)]


def test_a_pipe_tells_that_a_filter_may_shorten_the_interval():
    data = overwritten("perf.data").file.to_bytes(pipe=True)
    assert "lives" in analyze("cpus", ["--tid=7", "-i", "-"], input=data).stderr
    rows = figures("cpus", ["-i", "-"], input=data)["cpus"]
    assert pick(rows, "unknown_ns", "load") == [(600, 0.5), (0, 1)]


def test_the_time_between_windows_does_not_count():
    report = figures("cpus", [window(0, 1000), window(15000, 16000), *busy_cpus().write()])
    assert (report["length_ns"], pick(report["cpus"], "load")) == (2000, [(1,), (1,)])


def test_a_task_does_not_own_the_frequencies_that_it_set():
    report = figures("cpus", ["--tid=7", *busy_cpus().write()])
    assert report["frequencies"] == [] and report["cpus"][0]["mean_khz"] is None


def test_cpus_does_not_add_up_two_recordings_of_one_cpu():
    (path,) = busy_cpus().write()
    assert "same CPU" in analyze("cpus", ["-i", path, "-i", path], status=1).stderr


def test_baseline_and_missing_events():
    story = Story(names=NAMES)
    story.add(0, TICK())
    assert "-e sched:sched_switch" in analyze("cpus", story, status=1).stderr
    story.switch(100, 7, 0)
    Path(story.write()[0]).rename("old")
    row = figures("cpus", busy_cpus(), "--baseline=old")["cpus"][0]
    assert (row["cpu"], row["baseline"]["total_ns"], row["total_ns"]) == (0, 100, 20000)
    assert "+19.90 us" in analyze("cpus", busy_cpus(), "--baseline=old").stdout


def test_an_unknown_figure_is_not_compared_as_zero():
    Path(busy_cpus().write()[0]).rename("old")
    result = analyze("cpus", [window(100, 300), *overwritten().write()], "--baseline=old")
    assert ["0", "200", "ns", "-", "-", "-"] in [line.split() for line in result.lines]
