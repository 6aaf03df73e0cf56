"""What the tests share.

runner        runs the binary
recordings    finds real recordings
records       the Record that the writer, the oracle and the handlers all produce
formats       event formats and payloads, from C-like field declarations
events        the kernel's common events, ready to use
metadata      the tracing metadata that trace.dat and perf.data both carry
ringbuffer    the kernel's ring buffer pages
tracedat      writes trace.dat
layouts       a varied trace, in each layout of trace.dat
oracle        reads trace.dat through libtracecmd
handlers      runs a script that reports all that handlers get
specimens     small files with a little of everything
bulk          writes millions of events cheaply
babeltrace    reads CTF through babeltrace2
postgres      runs a PostgreSQL server
databases     exports to SQLite or PostgreSQL, and queries the result
"""
