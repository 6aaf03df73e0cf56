"""What the tests share. Each module's first line says what it is for.

To run kstrace        runner, leaks, handlers, texts, library, analyses, spans, sql, databases,
                      manual, installed, linking
To write trace.dat    tracedat, on ringbuffer, metadata, formats and events
To write the others   perfdata, pftrace
Ready inputs          layouts, specimens, text_specimens, samples, stack_dumps, windows, bulk,
                      growth, workers, archives, sql_queries, recordings; tracefs stands in for
                      a kernel
Other tools           oracle, libtrace, perfdata_oracle, perf_text, perfetto, babeltrace, readers,
                      libkshark, kernelshark, browser, postgres, with_debuginfod
To compare            records

A file named *_script.py is a script that kstrace or perf runs.
"""
