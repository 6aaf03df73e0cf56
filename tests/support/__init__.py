"""What the tests share. Each module's first line says what it is for.

To run kstrace        runner, handlers, library, analyses, databases, manual
To write trace.dat    tracedat, on ringbuffer, metadata, formats and events
To write perf.data    perfdata
Ready inputs          layouts, specimens, bulk, recordings; tracefs stands in for a kernel
Other tools           oracle, libtrace, perfdata_oracle, babeltrace, readers, libkshark,
                      kernelshark, browser, postgres
To compare            records

A file named *_script.py is a script that kstrace or perf runs.
"""
