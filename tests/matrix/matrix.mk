# make check-recordings   records everyday options of perf and trace-cmd on three kernels in QEMU, and
#                         compares kstrace with each recorder's own reader. KERNELS='6.1' and
#                         RECIPES='perf-pipe dat-date' pick some. What is recorded already is kept.

# With KERNELS or RECIPES, some tests have no case, which pytest must then allow.

.PHONY: check-recordings

check-recordings: unpack-new-perf
	@packaging/debian-packages install $(sort $(BUILD_PACKAGES) $(CHECK_PACKAGES) $(GUEST_PACKAGES))
	@+$(BUILD_ALL)
	@export KSTRACE_BUILD=$(BUILD) NEW_PERF='$(NEW_PERF)' KERNELS='$(KERNELS)' RECIPES='$(RECIPES)'; \
		PYTHONPATH=tests:tests/guest $(PYTHON) -B -m matrix.record && \
		$(PYTHON) -m pytest $(PYTEST_JOBS) -o empty_parameter_set_mark=skip tests/matrix/compare.py
