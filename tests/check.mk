# make check              the tests but the long ones; TESTS='tests/e2e/test_info.py -x' picks others
# make check-long         the tests marked `long`
# make check-sanitizers   `make check` under AddressSanitizer and UndefinedBehaviorSanitizer
# make bench              the benchmark; tests/bench/run.py lists its variables
#
# Other makefiles add to the package lists, so only recipes may read them.

CHECK_PACKAGES += python3-pytest python3-pytest-xdist python3-venv python3-zstandard trace-cmd
CHECK_PACKAGES += lz4 zip zstd
BENCH_PACKAGES += linux-perf trace-cmd zstd python3-zstandard

BUILD_ALL = $(MAKE) --no-print-directory -j$$(nproc) all
# A Python other than the distribution's may have pytest without xdist. After a worker has died,
# xdist may wait for ever for the one that replaces it.
PYTEST_JOBS = $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses=auto --dist=$(DIST) \
	--max-worker-restart=0)
DIST = loadgroup

.PHONY: check check-long check-sanitizers bench install-check-packages

install-check-packages:
	@packaging/debian-packages install $(sort $(BUILD_PACKAGES) $(CHECK_PACKAGES))

# With all tests, one process takes a whole file, so that only one starts its server or browser.
check: DIST = $(if $(TESTS),loadgroup,loadfile)
check: install-check-packages
	@+$(BUILD_ALL)
	KSTRACE_BUILD=$(BUILD) $(PYTHON) -m pytest $(PYTEST_JOBS) $(or $(TESTS),-m 'not long')

check-long:
	@$(MAKE) --no-print-directory check TESTS='-m long'

check-sanitizers:
	@$(MAKE) --no-print-directory check BUILD=build-asan SANITIZE=address,undefined CFLAGS='-O1 -g1'

bench: unpack-new-perf
	@packaging/debian-packages install $(sort $(BUILD_PACKAGES) $(BENCH_PACKAGES))
	@+$(BUILD_ALL)
	@KSTRACE_BUILD=$(BUILD) BENCH_NEW_PERF='$(NEW_PERF)' $(PYTHON) tests/bench/run.py
