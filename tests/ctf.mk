# The CTF tests read our output with Babeltrace, and compare it with that of perf's converter.
CHECK_PACKAGES += babeltrace2 linux-perf
