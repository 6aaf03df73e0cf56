# make check-threads   the tests that keep our threads busiest, under ThreadSanitizer

THREAD_TESTS := $(addprefix tests/e2e/test_,$(addsuffix .py,races workers races_everywhere exit_status \
	columns_background perfdata_order perfdata_survey aggregation progress live_control \
	live_events)) tests/unit/test_new_format.py

.PHONY: check-threads

check-threads:
	@$(MAKE) --no-print-directory check BUILD=build-tsan SANITIZE=thread CFLAGS='-O1 -g1' \
		TESTS='$(or $(TESTS),-m "not long" $(THREAD_TESTS))'
