"""Many traces on a real cluster: two worker processes on loopback."""

import os
import re
from collections import Counter
from pathlib import Path

import distributed
import pandas
import pytest
from support import manual
from support.events import SCHED_SWITCH, SYS_ENTER, SYS_EXIT, TICK
from support.formats import EventFormat
from support.library import IN_PROCESS, kstrace, plain
from support.perfdata import PerfData
from support.tracedat import Trace
from support.windows import random_perf_data, random_trace

pytestmark = IN_PROCESS


@pytest.fixture(scope="module", autouse=True)
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path_factory.mktemp("dask")),
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def fleet():
    """Twenty traces, every fifth a perf.data. Gives the sums of next_pid by path and task."""
    sums = Counter()
    for host in range(20):
        path, dat, perf = f"host{host:02}.trace", Trace(), PerfData()
        event = perf.tracepoint(SCHED_SWITCH)
        for n in range(30 + host):
            task = f"task{(n + host) % (3 + host % 4)}"
            payload = SCHED_SWITCH(next_comm=task, next_pid=n * host)
            dat.add(payload, ts=n, cpu=n % 2)
            perf.sample(event, n, n % 2, raw=payload)
            sums[path, task] += n * host
        (dat if host % 5 else perf).write(path)
    return sums


def test_twenty_traces_aggregate_as_in_a_loop(fleet):
    looped = Counter()
    for path in sorted({path for path, _ in fleet}):
        table = kstrace.open(path).load("sched_switch")
        for task, pid in zip(table.next_comm, table.next_pid):
            looped[path, task] += pid
    frame = kstrace.dask.read("host*.trace", "sched:sched_switch")
    assert frame.npartitions == 20
    sums = frame.groupby(["trace", "next_comm"]).next_pid.sum().compute()
    assert sums.to_dict() == dict(looped) == dict(fleet)
    chosen = kstrace.dask.read("host*.trace", cpus=iter([1]), time=(0, 9))
    assert len(chosen) == 20 * 5


def test_map_runs_on_the_workers(fleet, client):
    def analyse(trace):
        return os.getpid(), int(trace.load("sched_switch").next_pid.sum())

    results = kstrace.dask.map(analyse, sorted(Path().glob("host*")))
    expected = Counter()
    for (path, _), total in fleet.items():
        expected[path] += total
    assert {path: total for path, (_, total) in results.items()} == dict(expected)
    assert {pid for pid, _ in results.values()} <= set(client.run(os.getpid).values())
    with pytest.raises(kstrace.Error, match=r"host03\.trace: ZeroDivisionError"):
        kstrace.dask.map(lambda trace: 1 / 0, "host03.trace")


def test_the_manuals_example(fleet, client):
    (source,) = [source for source in manual.sources("python-api.md") if "dask" in source]
    source, count = re.subn(r"Client\(.*\)", f"Client({client.scheduler.address!r})", source)
    assert count == 1
    names = {}
    exec(source.replace("/traces/*.dat", "host*.trace"), names)
    with names["client"]:
        assert len(names["frame"]) == sum(30 + host for host in range(20))


def test_a_damaged_trace_is_named(fleet):
    path = Path("host07.trace")
    trace = Trace(version=6).add(SCHED_SWITCH(), ts=1).add(SCHED_SWITCH(), ts=2, cpu=1)
    path.write_bytes(trace.to_bytes()[:-4090])
    with pytest.raises(kstrace.DamageError, match=r"host07\.trace"):
        kstrace.dask.read("host*", "sched_switch").compute()
    with pytest.raises(kstrace.DamageError, match=r"host07\.trace"):
        kstrace.dask.map(lambda trace: len(trace.load()), "host*")
    frame = kstrace.dask.read("host*", "sched_switch", allow_damage=True)
    assert len(frame[frame.trace == "host07.trace"]) == 1


def test_kernels_that_differ_give_the_union():
    old = EventFormat("test:e", "short n; u64 gone; int big; char name[4]; u8 mac[2]")
    new = EventFormat("test:e", "int n; int cpu; u64 big; u16 pair[2]")
    payload = old(n=-1, gone=2**64 - 1, big=-1, name="abc", mac=b"\xff\0")
    Trace().add(payload, ts=1, cpu=2).write("a.dat")
    payload = new(n=70000, cpu=9, big=2**64 - 1, pair=[1, 2])
    Trace().add(payload, ts=2, cpu=3, instance="own").write("b.dat")
    Trace().add(TICK(), ts=3).write("c.dat")
    frame = kstrace.dask.read("*.dat", "e").compute().drop(columns=["event", "offset"])
    null = pandas.NA
    assert {name: plain(frame[name].tolist()) for name in frame} == {
        "trace": ["a.dat", "b.dat"],
        "ts": [1, 2],
        "common_cpu": [2, 3],
        "pid": [1, 1],
        "instance": ["", "own"],
        "n": [-1, 70000],
        "gone": [2**64 - 1, null],
        "big": [-1, 2**64 - 1],
        "name": ["abc", None],
        "mac": [b"\xff\0", None],
        "cpu": [null, 9],
        "pair": [None, [1, 2]],
    }
    assert [str(frame[name].dtype) for name in ("n", "gone", "cpu")] == ["int32", "UInt64", "Int32"]
    assert list(kstrace.dask.read("*.dat", "e", fields=["gone"]).compute())[-2:] == [
        "gone",
        "instance",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"paths": "*.none", "event": "tick"}, r"no file matches \*\.none"),
        ({"paths": ["absent.dat"], "event": "tick"}, r"cannot open .*absent\.dat"),
        ({"paths": "*.dat", "event": "tock"}, "did you mean test:tick"),
        ({"paths": "*.dat", "event": "tick", "fields": "m"}, "no field 'm' in any"),
    ],
)
def test_mistakes(arguments, message):
    Trace().add(TICK(), ts=1).write("a.dat")
    with pytest.raises(kstrace.Error, match=message):
        kstrace.dask.read(**arguments)


@pytest.mark.parametrize(
    "choice",
    [
        {"fields": ["common_comm", "common_callchain"]},
        {"event": "tick", "fields": ["n", "common_comm"], "cpus": [0, 3]},
        {"fields": "common_comm", "time": "50%-70%,10%-20%,15%-30%"},
    ],
    ids=["all", "event", "percent"],
)
@pytest.mark.parametrize("make", [random_trace, random_perf_data])
def test_slices_of_one_trace_give_what_one_pass_gives(make, choice, recwarn):
    path = make(8).write()
    frame = kstrace.dask.read(path, blocksize=path.stat().st_size // 12, **choice)
    assert frame.npartitions in (12, 13) or ("time" in choice and frame.npartitions > 4)
    got, table = frame.compute(), kstrace.open(path).load(**choice)
    assert len(table) > 200
    for name in table:
        assert plain(got[name]) == plain(table[name]), name


@pytest.mark.parametrize("time", [None, "20%-40%,60%-80%"])
def test_a_span_that_crosses_slices_comes_once(time):
    trace = Trace()
    for pid in range(1, 41):
        trace.add(SYS_ENTER(), ts=pid, pid=pid)
    for pid in range(1, 41):
        trace.add(SYS_EXIT(), ts=100 * pid, pid=pid)
    path = trace.write()
    frame = kstrace.dask.read(path, "span:syscall", time=time, blocksize=path.stat().st_size // 8)
    assert frame.npartitions > 3
    assert frame.compute().pid.tolist() == list(range(9 if time else 1, 41))


@pytest.mark.parametrize("scheduler", ["sync", "threads"])
def test_slices_share_one_open_trace_until_the_computation_ends(scheduler, monkeypatch):
    def write(first):
        trace = Trace()
        for n in range(40):
            trace.add(TICK(n=first + n), ts=1 + n)
        return trace.write()

    path = write(0)
    frame = kstrace.dask.read(path, "tick", blocksize=path.stat().st_size // 8)
    opened, original = [], kstrace._trace.open
    monkeypatch.setattr(
        kstrace._trace, "open", lambda *a, **k: opened.append(a) or original(*a, **k)
    )
    assert frame.compute(scheduler=scheduler).n.tolist() == list(range(40))
    assert frame.npartitions >= 8 and len(opened) == 1
    path.unlink()
    write(100)
    assert frame.compute(scheduler=scheduler).n.tolist() == list(range(100, 140))


def test_blocksize_with_a_unit_and_more_slices_than_times():
    path = Trace().add(TICK(n=1), ts=5).add(TICK(n=2), ts=7).write()
    assert kstrace.dask.read(path, "tick", blocksize="1kB").compute().n.tolist() == [1, 2]


def test_wrong_arguments_are_refused_before_any_work():
    with pytest.raises(kstrace.UsageError, match="one event"):
        kstrace.dask.read("absent.dat", ["sched_switch"])
    with pytest.raises(kstrace.UsageError, match="time range"):
        kstrace.dask.read("absent.dat", "sched_switch", time=5)
    for blocksize in 0, "large":
        with pytest.raises(kstrace.UsageError, match="blocksize"):
            kstrace.dask.read("absent.dat", blocksize=blocksize)
