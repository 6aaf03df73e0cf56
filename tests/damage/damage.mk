# make check-damage   the seeded campaign of damaged files, under the sanitizers
#
# DAMAGE_CASES=4711 or DAMAGE_CASES=100-199 picks cases. `make check` runs the first few.

DAMAGE_CASES ?= 0-4999

.PHONY: check-damage

check-damage: install-check-packages
	@+$(BUILD_ALL) BUILD=build-asan SANITIZE=address,undefined
	KSTRACE_BUILD=build-asan PYTHONPATH=tests $(PYTHON) -m damage.campaign $(DAMAGE_CASES)
