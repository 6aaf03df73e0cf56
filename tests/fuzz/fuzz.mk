# make fuzz   runs each libFuzzer target for FUZZ_SECONDS; FUZZ_TARGETS picks some
#
# A finding is left in build-fuzz/findings/; build-fuzz/fuzz-TARGET FILE shows it again.

FUZZ_PACKAGES := clang lld libclang-rt-14-dev python3-pytest python3-zstandard lz4
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= tracedat perfdata perfetto text archive format expression unwind spans sinks sql

# With blocks of no size, each allocation of an arena is one that AddressSanitizer watches.
# Small batches are quick to allocate, and small inputs fill them.
FUZZ_BUILD := BUILD=build-fuzz CC=clang CFLAGS='-O1 -g' \
	CPPFLAGS='-DKS_ARENA_BLOCK_SIZE=0 -DKS_BATCH_RECORDS=32' \
	SANITIZE=fuzzer-no-link,address,undefined
# With so many features, the entropic schedule takes more time than the inputs do.
# Some targets run only a few hundred inputs a second, so inputs must grow sooner than by default.
FUZZ_OPTIONS := -timeout=20 -rss_limit_mb=2048 -malloc_limit_mb=1100 -max_len=32768 \
	-entropic=0 -len_control=10 -print_final_stats=1
FUZZ_OBJECTS := $(call objects,tests/fuzz)
FUZZ_SHARED := $(patsubst %.h,$(BUILD)/objects/%.o,$(wildcard tests/fuzz/*.h))

.PHONY: fuzz fuzz-build

fuzz-build:
	@packaging/debian-packages install $(sort $(BUILD_PACKAGES) $(FUZZ_PACKAGES))
	@$(MAKE) --no-print-directory -j$$(nproc) $(FUZZ_BUILD) $(FUZZ_TARGETS:%=build-fuzz/fuzz-%)
	@mkdir -p build-fuzz/findings $(FUZZ_TARGETS:%=build-fuzz/corpus/%)
	@PYTHONPATH=tests $(PYTHON) tests/fuzz/seeds.py build-fuzz/seeds

# An archive may ask for a window of 2 GiB, as `zstd --long=31` does.
fuzz: fuzz-build
	@set -e; for target in $(FUZZ_TARGETS); do \
		build-fuzz/fuzz-$$target $(FUZZ_OPTIONS) -max_total_time=$(FUZZ_SECONDS) \
			$$([ $$target = archive ] && echo -malloc_limit_mb=2100) \
			-dict=tests/fuzz/words.dict -artifact_prefix=build-fuzz/findings/$$target- \
			build-fuzz/corpus/$$target build-fuzz/seeds/$$target; \
	done

$(BUILD)/fuzz-%: $(BUILD)/objects/tests/fuzz/%.o $(FUZZ_SHARED) $(CORE_OBJECTS)
	@echo "LINK $@"
	@$(CC) $(KS_CFLAGS) -fsanitize=fuzzer $(KS_LDFLAGS) $^ $(LIBRARY_LIBS) -o $@

.SECONDARY: $(FUZZ_OBJECTS)
-include $(FUZZ_OBJECTS:.o=.d)
