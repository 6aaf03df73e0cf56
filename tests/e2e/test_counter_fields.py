"""A counter's ip, addr and period in filters and aggregations."""

import pytest
from support.analyses import figures
from support.library import IN_PROCESS
from support.library import kstrace as library
from support.perfdata import Part, PerfData
from support.runner import kstrace, run_script

HIGH = 0x7F00_0000_0000
SAMPLES = [(0x1000, 0x10, 1), (0x1000, HIGH + 8, 20), (0x2000, HIGH + 16, 300)]
FILTERS = [
    (f"addr > {HIGH:#x}", [20, 300]),
    ("ip == 0x1000", [1, 20]),
    ("!(period == 20) && ip != 0", [1, 300]),
]


@pytest.fixture
def faults():
    data = PerfData()
    counter = data.counter("page-faults", config=2, extra=Part.ADDR)
    data.comm(7, "db")
    for time, (ip, addr, period) in enumerate(SAMPLES, 1):
        data.sample(counter, time=time, pid=7, ip=ip, addr=addr, period=period)
    return data.write()


@pytest.mark.parametrize(("expression", "periods"), FILTERS)
def test_filters_of_the_command(faults, expression, periods):
    trace = [faults, "--filter", expression]
    assert figures("page-faults", trace)["count"] == sum(periods)
    assert figures("flame", trace)["period"] == sum(periods)
    query = "SELECT 'rows:' || count(*) FROM page_faults"
    assert f"rows:{len(periods)}" in kstrace("sql", *trace, query).stdout


@IN_PROCESS
@pytest.mark.parametrize(("expression", "periods"), FILTERS)
def test_filters_of_the_library(faults, expression, periods):
    with library.open(faults) as trace:
        assert trace.load("page-faults", filter=expression).period.tolist() == periods
        assert len(trace.load(filter=expression)) == len(periods)
        counts = library.Aggregation("page-faults", filter=expression)
        trace.aggregate(counts)
    assert [group.count for group in counts] == [len(periods)]


def test_columns_of_an_aggregation(faults):
    source = """
        import kstrace
        by_ip = kstrace.Aggregation("page-faults", ["ip"], "period", sums=["addr"])
        kstrace.current().attach(by_ip)
        def trace_end():
            for group in by_ip:
                print(*group.key, group.total, group.sums["addr"])
    """
    assert run_script(source, faults).lines == [f"4096 21 {HIGH + 24}", f"8192 300 {HIGH + 16}"]
