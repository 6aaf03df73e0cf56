"""kstrace cpus."""

from pathlib import Path

import pytest
from support.analyses import FORMATS, PREEMPTED, START, Story, analyze, figures, pick
from support.events import TICK
from support.recordings import recording
from support.spans import CPU_FREQUENCY, CPU_IDLE

NAMES = {7: "app", 8: "other"}
AWAKE = 2**32 - 1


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
    assert report["cpus"][0]["waiting_ns"] is None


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
