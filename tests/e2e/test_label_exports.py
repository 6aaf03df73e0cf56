"""--labels in the exports, against the kernel's own text."""

import json
import re

from support.events import SOFTIRQ_ENTRY, SYS_EXIT
from support.formats import EventFormat
from support.recordings import recording
from support.runner import kstrace
from support.tracedat import Trace

CLASHING = EventFormat("test:clashing", "int ret; int ret_label; int labels")


def write_trace():
    trace = Trace().add(SYS_EXIT(id=2, ret=-2), ts=1).add(SYS_EXIT(id=-1, ret=3), ts=2)
    return trace.add(CLASHING(ret=-9, ret_label=7), ts=3, instance="other").write()


def states_in_kernel_text() -> list[str]:
    return re.findall(r" prev_state=(\S+)", recording("twins/request.txt").read_text())


def json_events(*arguments) -> list[dict]:
    lines = map(json.loads, kstrace("script", "-s", "export-to-jsonl", *arguments).lines)
    return [line for line in lines if line["type"] == "event"]


def test_json_lines_gain_one_key():
    path = write_trace()
    events = json_events(path, "--", "--labels")
    assert [event.pop("labels") for event in events] == [
        {"id": "open", "ret": "ENOENT"},
        {"id": None, "ret": None},
        {"ret": "EBADF"},
    ]
    assert events == json_events(path)


def test_json_lines_of_a_recording():
    events = json_events("-e", "sched_switch", recording("twins/request.dat"), "--", "--labels")
    assert [event["labels"]["prev_state"] for event in events] == states_in_kernel_text()


def test_databases_gain_columns(db):
    path = write_trace()
    db.export(path)
    assert db.columns("raw_syscalls__sys_exit") == ["sample_id", "id", "ret"]
    fields = db.fields()
    db.export(path, "--", "--labels", "--force")
    rows = db.query("SELECT id, id_label, ret_label FROM raw_syscalls__sys_exit ORDER BY sample_id")
    assert rows == [(2, "open", "ENOENT"), (-1, None, None)]
    assert db.query("SELECT ret_label, ret_label_2 FROM test__clashing") == [(7, "EBADF")]
    assert db.fields() == fields


def test_a_database_of_a_recording(db):
    db.export(recording("twins/request.dat"), "--", "--labels")
    rows = db.query("SELECT prev_state_label FROM sched__sched_switch ORDER BY sample_id")
    assert [state for (state,) in rows] == states_in_kernel_text()


def test_the_samples_of_a_counter_have_none(db):
    path = recording("cpu-clock.perf.data")
    db.export(path, "--", "--labels")
    assert db.value("SELECT count(*) FROM samples WHERE id > 0") == 62
    assert [event["labels"] for event in json_events(path, "--", "--labels")] == [{}] * 62


def test_jsonl_takes_labels_before_the_trace():
    path = Trace().add(SOFTIRQ_ENTRY(vec=3), 1).write()
    last = kstrace("export-to-jsonl", "--labels", path).lines[-1]
    assert json.loads(last)["labels"] == {"vec": "NET_RX"}
