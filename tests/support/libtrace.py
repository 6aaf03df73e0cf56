"""Reads a trace.dat with libtracecmd and libtraceevent: python3 -m support.libtrace TRACE OUT.

A program of its own, because the libraries crash on some files. support.oracle runs it.
"""

import ctypes
import pickle
import re
import sys
from ctypes import POINTER, c_char_p, c_int, c_longlong, c_uint, c_ulong, c_ulonglong, c_void_p

from .records import Record, decode_text, merge

_NO_PLUGINS = 1
_ARRAY, _SIGNED, _DYNAMIC, _RELATIVE = 1, 4, 16, 256
_BYTE_TYPES = re.compile(r"(__)?[us]8|u?int8_t|(un)?signed char")


class _Record(ctypes.Structure):
    _fields_ = (
        ("ts", c_ulonglong),
        ("offset", c_ulonglong),
        ("missed_events", c_longlong),
        ("record_size", c_int),
        ("size", c_int),
        ("data", c_void_p),
    )


class _Field(ctypes.Structure):
    _fields_ = (
        ("next", c_void_p),
        ("event", c_void_p),
        ("type", c_char_p),
        ("name", c_char_p),
        ("alias", c_char_p),
        ("offset", c_int),
        ("size", c_int),
        ("arraylen", c_uint),
        ("elementsize", c_uint),
        ("flags", c_ulong),
    )


class _Event(ctypes.Structure):
    _fields_ = (
        ("tep", c_void_p),
        ("name", c_char_p),
        ("id", c_int),
        ("flags", c_int),
        ("nr_common", c_int),
        ("nr_fields", c_int),
        ("common_fields", c_void_p),
        ("fields", c_void_p),
        ("print_format", c_void_p),
        ("print_args", c_void_p),
        ("print_cache", c_void_p),
        ("system", c_char_p),
    )


def _load_library():
    library = ctypes.CDLL("libtracecmd.so.1")  # which brings libtraceevent's functions along
    record = POINTER(_Record)
    for name, result, *arguments in (
        ("tracecmd_open", c_void_p, c_char_p, c_int),
        ("tracecmd_get_tep", c_void_p, c_void_p),
        ("tracecmd_buffer_instances", c_int, c_void_p),
        ("tracecmd_buffer_instance_name", c_char_p, c_void_p, c_int),
        ("tracecmd_buffer_instance_handle", c_void_p, c_void_p, c_int),
        ("tracecmd_read_data", record, c_void_p, c_int),
        ("tracecmd_free_record", None, record),
        ("tep_get_cpus", c_int, c_void_p),
        ("tep_is_file_bigendian", ctypes.c_bool, c_void_p),
        ("tep_find_event", POINTER(_Event), c_void_p, c_int),
        ("tep_data_type", c_int, c_void_p, record),
        ("tep_data_pid", c_int, c_void_p, record),
        ("tep_data_flags", c_int, c_void_p, record),
    ):
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


class FieldReader:
    """Decodes a field where libtraceevent found it, by the manual's table of values."""

    def __init__(self, field, byte_order):
        self.name, self.byte_order = field.name.decode(), byte_order
        self.offset, self.size, self.flags = field.offset, field.size, field.flags
        self.element_size = field.elementsize or 1
        c_type = re.sub(r"__data_loc|__rel_loc|const |\[.*\]", "", field.type.decode()).strip()
        opaque = c_type.startswith(("struct ", "union ")) and "*" not in c_type
        if not self.flags & (_ARRAY | _DYNAMIC) and self.size:
            self.convert = self.number if self.size in (1, 2, 4, 8) and not opaque else bytearray
        elif c_type == "char":
            self.convert = decode_text
        elif opaque or _BYTE_TYPES.fullmatch(c_type):
            self.convert = bytearray
        else:
            self.convert = self.numbers
            # The library knows no element size for `u64 how[]` or for old kernels' `u32 buf`.
            bits = re.fullmatch(r"_*[us](16|32|64)", c_type)
            self.element_size = int(bits[1]) // 8 if bits else self.element_size

    def number(self, raw):
        return int.from_bytes(raw, self.byte_order, signed=bool(self.flags & _SIGNED))

    def numbers(self, raw):
        step = self.element_size
        return [self.number(raw[at : at + step]) for at in range(0, len(raw) - step + 1, step)]

    def read(self, data):
        start, size = self.offset, self.size or len(data)
        if self.flags & _DYNAMIC:
            location = int.from_bytes(data[start : start + 4], self.byte_order)
            base = start + 4 if self.flags & _RELATIVE else 0
            start, size = base + (location & 0xFFFF), location >> 16
        return self.convert(data[start : start + size])


class Reader:
    def __init__(self, path):
        self.lib = _load_library()
        self.top = self.lib.tracecmd_open(path.encode(), _NO_PLUGINS)
        if not self.top:
            sys.exit(f"libtracecmd refuses {path}")
        self.tep = self.lib.tracecmd_get_tep(self.top)
        self.byte_order = "big" if self.lib.tep_is_file_bigendian(self.tep) else "little"
        self.formats = {}

    def records(self):
        cpus = range(self.lib.tep_get_cpus(self.tep))
        return merge(
            [list(self.cpu_records(*buffer, cpu)) for buffer in self.buffers() for cpu in cpus]
        )

    def buffers(self):
        yield "", self.top
        for index in range(self.lib.tracecmd_buffer_instances(self.top)):
            name = self.lib.tracecmd_buffer_instance_name(self.top, index).decode()
            yield name, self.lib.tracecmd_buffer_instance_handle(self.top, index)

    def cpu_records(self, instance, handle, cpu):
        while pointer := self.lib.tracecmd_read_data(handle, cpu):
            record = pointer.contents
            name, fields = self.format(self.lib.tep_data_type(self.tep, pointer))
            data = ctypes.string_at(record.data, record.size)
            values = {field.name: field.read(data) for field in fields}
            if name == "ftrace:kernel_stack" and "size" in values:
                caller = fields[-1]
                values["caller"] = caller.numbers(data[caller.offset :])[: values["size"]]
            pid = self.lib.tep_data_pid(self.tep, pointer)
            flags = self.lib.tep_data_flags(self.tep, pointer)
            lost = record.missed_events
            yield Record(name, record.ts, cpu, pid, values, instance, flags, lost=lost)
            self.lib.tracecmd_free_record(pointer)

    def format(self, event_id):
        if event_id not in self.formats:
            event = self.lib.tep_find_event(self.tep, event_id).contents
            fields, address = [], event.fields
            while address:
                field = _Field.from_address(address)
                fields.append(FieldReader(field, self.byte_order))
                address = field.next
            self.formats[event_id] = f"{event.system.decode()}:{event.name.decode()}", fields
        return self.formats[event_id]


if __name__ == "__main__":
    with open(sys.argv[2], "wb") as output:
        pickle.dump(Reader(sys.argv[1]).records(), output)
