"""KernelShark's library as an oracle. It is a program, since the library may crash or print.

libkshark.py count TRACE        loads the matrix, for the benchmark
libkshark.py matrix TRACE OUT   writes its rows as JSON: [ts, cpu, pid, event, offset]
libkshark.py session FILE OUT   writes the session's rows: [ts, cpu, pid, event, stream, is shown]
"""

import json
import sys
from ctypes import (
    CDLL,
    POINTER,
    Structure,
    byref,
    c_int16,
    c_int32,
    c_int64,
    c_ssize_t,
    c_uint16,
    c_void_p,
)

SHOWN_IN_LIST = 1


class Entry(Structure):
    _fields_ = (
        ("next", c_void_p),
        ("visible", c_uint16),
        ("stream", c_int16),
        ("event", c_int16),
        ("cpu", c_int16),
        ("pid", c_int32),
        ("offset", c_int64),
        ("ts", c_int64),
    )


def start():
    library, context = CDLL("libkshark.so.2"), c_void_p()
    library.kshark_load_matrix.restype = library.kshark_import_all_dstreams.restype = c_ssize_t
    library.kshark_open_config_file.restype = c_void_p
    assert library.kshark_instance(byref(context))
    return library, context


def load_matrix(path):
    library, context = start()
    stream = library.kshark_open(context, path.encode())
    if stream < 0:
        sys.exit(f"libkshark does not open {path}")
    arrays = [POINTER(kind)() for kind in (c_int16, c_int16, c_int32, c_int64, c_int64)]
    count = library.kshark_load_matrix(context, stream, *map(byref, arrays))
    assert count >= 0
    return count, arrays


def matrix(path):
    count, (event, cpu, pid, offset, ts) = load_matrix(path)
    return list(zip(*(array[:count] for array in (ts, cpu, pid, event, offset))))


def session(path):
    library, context = start()
    document = library.kshark_open_config_file(path.encode(), b"kshark.config.session")
    assert document
    rows = POINTER(POINTER(Entry))()
    count = library.kshark_import_all_dstreams(context, c_void_p(document), byref(rows))
    if count <= 0:
        sys.exit(f"libkshark does not load {path}: {count}")
    entries = (row.contents for row in rows[:count])
    return [(e.ts, e.cpu, e.pid, e.event, e.stream, e.visible & SHOWN_IN_LIST) for e in entries]


if __name__ == "__main__":
    if sys.argv[1] == "count":
        print(load_matrix(sys.argv[2])[0])
    else:
        with open(sys.argv[3], "w") as output:
            json.dump({"matrix": matrix, "session": session}[sys.argv[1]](sys.argv[2]), output)
