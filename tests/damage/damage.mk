# make check-damage           the seeded campaign of damaged files, under the sanitizers
# make check-damage-parquet   its cases that need pyarrow, on the Python of `make check-conda`
#
# DAMAGE_CASES=4711 or DAMAGE_CASES=100-199 picks cases, and DAMAGE_COMMANDS='ctf threads' those
# of some commands. `make check` runs the first few.

DAMAGE_CASES ?= 0-4999

.PHONY: check-damage check-damage-parquet

check-damage: install-check-packages
	@+$(BUILD_ALL) BUILD=build-asan SANITIZE=address,undefined CFLAGS='-O1 -g1'
	KSTRACE_BUILD=build-asan PYTHONPATH=tests $(PYTHON) -m damage.campaign $(DAMAGE_CASES) \
		$(DAMAGE_COMMANDS)

# The sanitizers would load the system's libstdc++, which is too old for that pyarrow.
# Leaks are not checked: that Python frees little at its exit, and its stacks do not show whose they are.
check-damage-parquet: install-build-packages conda-environment
	@+$(BUILD_ALL) PYTHON='$(CONDA_ENVIRONMENT)/bin/python' BUILD=build-conda-asan \
		SANITIZE=address,undefined
	LD_LIBRARY_PATH='$(CONDA_ENVIRONMENT)/lib' KSTRACE_BUILD=build-conda-asan PYTHONPATH=tests \
		ASAN_OPTIONS=detect_leaks=0 '$(CONDA_ENVIRONMENT)/bin/python' -m damage.campaign $(DAMAGE_CASES) parquet
