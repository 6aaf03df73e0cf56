"""Names and maps follow forks, execs and exits."""

import random

from support.perfdata import PerfData
from support.perfdata_oracle import assert_as_perf, kstrace_samples


def family() -> PerfData:
    data = PerfData()
    clock = data.counter()
    data.comm(10, "shell")
    data.mmap(10, 0x1000, 0x3000, "/no/shell")
    data.fork(20, 10, time=10)
    data.fork(10, 10, tid=11, time=11)
    data.comm(20, "child", exec=True, time=20)
    data.mmap(20, 0x2000, 0x1000, "/no/child", time=21)
    data.comm(10, "helper", tid=11, time=22)
    data.mmap(10, 0x8000, 0x1000, "/no/plugin", time=23)
    data.exit(20, time=30)
    data.fork(20, 10, time=40)
    for time, pid, tid, ip in [
        (12, 20, 20, 0x2800), (13, 10, 11, 0x2800),
        (24, 20, 20, 0x1800), (25, 20, 20, 0x2800), (26, 20, 20, 0x3800), (27, 20, 20, 0x8000),
        (28, 10, 11, 0x8000), (31, 20, 20, 0x2800), (41, 20, 20, 0x2800),
        (42, 0, 0, 0x2800), (43, 99, 99, 0x2800), (44, 10, 12, 0x2800),
    ]:  # fmt: skip
        data.sample(clock, time, pid=pid, tid=tid, ip=ip)
    return data


def test_names_and_maps_are_those_of_the_moment():
    got = [
        (top["comm"], top.get("dso"), top.get("dso_map_start"), top.get("map_pgoff"))
        for top in kstrace_samples(family().write())
    ]
    assert got == [
        ("shell", "/no/shell", 0x1000, 0),
        ("shell", "/no/shell", 0x1000, 0),
        ("child", "/no/shell", 0x1000, 0),
        ("child", "/no/child", 0x2000, 0),
        ("child", "/no/shell", 0x3000, 0x2000),
        ("child", None, None, None),
        ("helper", "/no/plugin", 0x8000, 0),
        ("child", "/no/child", 0x2000, 0),
        ("shell", "/no/shell", 0x1000, 0),
        ("swapper", None, None, None),
        (":99", None, None, None),
        (":12", "/no/shell", 0x1000, 0),
    ]


def test_names_and_maps_are_as_under_perf(tmp_path):
    assert_as_perf(family().write(), "--symfs", tmp_path)


def test_thread_keeps_its_maps_long_after_the_main_thread_has_exited():
    data = PerfData()
    clock = data.counter()
    data.comm(10, "server")
    data.mmap(10, 0x1000, 0x1000, "/no/server")
    data.fork(10, 10, tid=11, time=1)
    data.exit(10, time=2)
    for pid in range(100, 20_100):
        data.fork(pid, 1, time=pid)
        data.exit(pid, time=pid)
    data.sample(clock, 30_000, pid=10, tid=11, ip=0x1000)
    (top,) = kstrace_samples(data.write())
    assert (top["comm"], top["dso"]) == ("server", "/no/server")


def test_contradictory_history_still_gives_every_sample():
    data, chance = PerfData(), random.Random(4)
    clock = data.counter()
    for time in range(1, 20_000):
        pid, tid, parent = (chance.randrange(-1, 12) for _ in range(3))
        data.fork(pid, parent, tid, time)
        data.exit(pid, chance.randrange(-1, 12), time)
        data.mmap(parent, 0x1000 * (tid + 1), 0x1800, "[table]", time=time)
        if time % 10 == 0:
            data.sample(clock, time, pid=tid, tid=parent, ip=0x2000)
    samples = kstrace_samples(data.write())
    assert [top["sample"]["time"] for top in samples] == list(range(10, 20_000, 10))
