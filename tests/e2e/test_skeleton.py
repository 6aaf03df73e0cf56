"""kstrace script -g python writes a script that runs as it is."""

import ast
from pathlib import Path

import pytest
from support.events import SCHED_SWITCH, SCHED_WAKING, SOFTIRQ_ENTRY, TICK, kernel_stack
from support.formats import EventFormat
from support.layouts import varied_trace
from support.recordings import DAT_RECORDS, recording
from support.runner import kstrace
from support.tracedat import Trace

SKELETON = Path("kstrace-script.py")


def generate(*arguments, **options):
    return kstrace("script", "-g", "python", *arguments, **options)


def generate_and_run(path, *options):
    generate(path)
    return kstrace("script", "-s", SKELETON, *options, path)


def functions(source):
    nodes = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    return {node.name: [parameter.arg for parameter in node.args.args] for node in nodes}


def handlers(source):
    return {name: parameters for name, parameters in functions(source).items() if "__" in name}


@pytest.fixture
def path():
    trace = Trace()
    trace.declare(SCHED_WAKING)
    trace.symbols.update({0xFFFFFFFF81000000: "some_function", 0xFFFFFFFF81001000: "end"})
    trace.add(SCHED_SWITCH(prev_comm="a", prev_pid=1, prev_state=3, next_comm="b"), ts=1)
    trace.add(kernel_stack(0xFFFFFFFF81000004), ts=2)
    return trace.add(SOFTIRQ_ENTRY(vec=3), ts=3).write()


def test_one_handler_for_each_event_that_occurs(path):
    result = generate(path)
    assert result.stdout == ""
    assert SKELETON.name in result.stderr
    source = SKELETON.read_text()
    assert set(handlers(source)) == {"sched__sched_switch", "irq__softirq_entry"}
    assert ", ".join(handlers(source)["irq__softirq_entry"]) == (
        "event_name, context, common_cpu, common_secs, common_nsecs, common_pid, common_comm, "
        "common_callchain, vec, perf_sample_dict"
    )
    assert len(functions(source)["trace_unhandled"]) == 4
    assert {"trace_begin", "trace_end", "get_dict_as_string"} <= set(functions(source))


def test_with_e_one_handler_for_each_event_that_matches(path):
    source = generate("-e", "sched:*", "-o", "-", path).stdout
    assert set(handlers(source)) == {"sched__sched_switch", "sched__sched_waking"}
    assert not SKELETON.exists()


def test_it_decodes_flags_and_symbols_and_prints_callchains(path):
    result = generate_and_run(path)
    assert "prev_state=S | D" in result.stdout
    assert "vec=NET_RX" in result.stdout
    assert "some_function" in result.stdout
    assert result.stderr == ""


def test_its_trace_unhandled_prints_other_events(path):
    generate(path)
    other = Trace().add(TICK(n=77), ts=1).write("other.dat")
    output = kstrace("script", "-s", SKELETON, other).stdout
    assert "test__tick" in output
    assert "n=77" in output


@pytest.mark.parametrize("name", DAT_RECORDS)
def test_it_runs_on_a_real_recording(name):
    # In the large ones a single CPU has enough events.
    options = ["-C", "0"] if DAT_RECORDS[name] > 10_000 else []
    result = generate_and_run(recording(name), *options)
    assert "warning" not in result.stderr.lower() or "lost" in name
    printed = result.stdout.count("Sample: {")
    expected = 1126 if name == "stacks.dat" else DAT_RECORDS[name]
    assert 0 < printed < expected if options else printed == expected


def test_it_runs_on_every_kind_of_field():
    assert "near=near 119" in generate_and_run(varied_trace().write()).stdout


def test_fields_named_like_what_the_script_uses():
    names = ["from", "class", "class_", "None", "print", "context", "event_name", "common_cpu"]
    names += ["perf_sample_dict", "print_header", "flag_str", "get_dict_as_string", "str", "frame"]
    event = EventFormat("test:clash", ";".join(f"int {name}" for name in names))
    values = {name: 100 + n for n, name in enumerate(names)}
    result = generate_and_run(Trace().add(event(**values), 1).add(kernel_stack(1), 2).write())
    assert [name for name in names if f"{name}={values[name]}" not in result.stdout] == []
    assert result.stderr == ""


@pytest.mark.parametrize(
    "system", ["9p", "xhci-hcd", "a.b", 'q"""\'\\', "x\nraise SystemExit(9)#", "%s{x}"]
)
def test_text_from_the_trace_stays_text(system):
    trace = Trace(uname=f"Linux {system} 6.1 x86_64")
    trace.add(EventFormat(f"{system}:odd", "int n")(n=5), ts=1)
    result = generate_and_run(trace.write('"""\nraise SystemExit(9)\n\\N.dat'))
    assert "n=5" in result.stdout
    assert len(handlers(SKELETON.read_text())) == 1


def test_an_existing_file_is_replaced_only_with_force(path):
    Path("mine.py").write_text("precious")
    assert "--force" in generate("-o", "mine.py", path, status=1).stderr
    assert Path("mine.py").read_text() == "precious"
    generate("-o", "mine.py", "--force", path)
    assert handlers(Path("mine.py").read_text())
    assert sorted(file.name for file in Path().iterdir()) == ["mine.py", "trace.dat"]


@pytest.mark.parametrize("name", ["trace.dat", "link.dat", "-"])
def test_force_spares_the_trace(path, name):
    content = Path(path).read_bytes()
    Path("link.dat").symlink_to(path)
    with open(path, "rb") as stdin:
        result = kstrace("script", "-g", "python", "-f", "-o", path, name, stdin=stdin, status=2)
    assert "is the trace itself" in result.stderr
    assert Path(path).read_bytes() == content


def test_an_output_that_cannot_be_written(path):
    assert "absent/out.py" in generate("-o", "absent/out.py", path, status=1).stderr


def test_without_a_trace_it_says_what_it_needs():
    result = generate(status=1)
    assert "trace.dat" in result.stderr
    assert not list(Path().iterdir())


def test_counter_readings_get_handlers():
    lines = generate_and_run(recording("stat.perf.data")).lines
    assert [line.split()[0] for line in lines[1:-1]] == ["cpu_clock", "cs"] * 2
